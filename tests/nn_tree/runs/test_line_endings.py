"""A run that was started on a checkout with CRLF line endings resumes on one with LF, and conversely."""

import pytest

from neural_algonometry.common.bundled_data import BUNDLED_DATASETS
from nn_tree import train
from nn_tree.runs.run_directory import RunFolder


@pytest.mark.parametrize(("before", "after"), [(b"\r\n", b"\n"), (b"\n", b"\r\n")])
def test_a_run_resumes_after_a_bundled_dataset_changes_line_endings(
    call, tiny, small_data, tmp_path, monkeypatch, before, after
):
    dataset, run = tmp_path / "hard.jsonl", RunFolder(tmp_path / "run")
    monkeypatch.setitem(BUNDLED_DATASETS, "hard", dataset)
    dataset.write_bytes(small_data.read_bytes().replace(b"\n", before))
    assert call(train.main, "--data", "hard", "--model", "majority", "--out", run.path).status == 0
    expected = run.results()["test"]
    (run.path / "results.json").unlink()
    dataset.write_bytes(small_data.read_bytes().replace(b"\n", after))
    outcome = call(train.main, "--resume", "--out", run.path)
    assert outcome.status == 0, outcome.err
    assert run.results()["test"] == expected
