"""Loading MXNet."""

import pytest

pytestmark = pytest.mark.needs_mxnet

CHECK_SIDE_EFFECTS = """
import os
from nn_tree import mx
import sklearn

assert mx.nd.ones(2).sum().asscalar() == 2
assert "MXNET_LIBRARY_PATH" not in os.environ and os.environ["OMP_NUM_THREADS"] == "2"
"""
AFTER_SCIKIT_LEARN = """
import os
os.environ.pop("OMP_NUM_THREADS", None)
import sklearn, threadpoolctl
from nn_tree import mx

print({pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "openmp"})
"""


def test_loading_mxnet_prints_nothing_keeps_the_environment_and_leaves_no_files(run_python, tmp_path):
    result = run_python("-W", "error", "-c", CHECK_SIDE_EFFECTS, env={"TMPDIR": str(tmp_path), "OMP_NUM_THREADS": "2"})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())


def test_mxnet_uses_one_thread_even_if_scikit_learn_was_imported_first(run_python):
    result = run_python("-c", AFTER_SCIKIT_LEARN)
    assert result.stdout == "{1}\n", result.stderr
