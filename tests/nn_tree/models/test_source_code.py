"""The digest of a class that is defined in a notebook includes the names of its base classes."""

import pytest

import nn_tree
from nn_tree.models.source_code import compute_source_digest


@pytest.mark.parametrize(
    ("name", "base_name", "attributes", "expected_prefix"),
    [
        ("A", "lstmTreeInpOut", {"K": 3}, "bb9ae305"),
        ("E", "bestTree", {}, "c1f66f57"),
        ("G", "lstmSequence", {}, "27805990"),
        ("S", "smuTreeSequel", {}, "72c318a1"),
        ("V", "valueTree", {}, "9a4b36e5"),
    ],
)
def test_a_notebook_subclass_keeps_the_digest_that_older_runs_store(name, base_name, attributes, expected_prefix):
    subclass = type(name, (getattr(nn_tree, base_name),), {"__module__": "__main__", **attributes})
    assert compute_source_digest(subclass, legacy=True).startswith(expected_prefix)
