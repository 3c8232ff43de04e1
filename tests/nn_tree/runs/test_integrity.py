"""Damaged run directories, with and without recorded checksums."""

import shutil

import pytest

from neural_algonometry.common.errors import InputError
from nn_tree import evaluate, load_model, load_weights
from nn_tree.runs.run_directory import RunFolder, write_json


@pytest.fixture
def run(finished_run, tmp_path):
    return RunFolder(shutil.copytree(finished_run, tmp_path / "run"))


def drop_last_line(text):
    return "".join(text.splitlines(keepends=True)[:-1])


CORRUPTIONS = [
    ("test_predictions.jsonl", drop_last_line),
    ("test_predictions.jsonl", lambda text: text.replace('"label": 1', '"label": 0', 1)),
    ("vocabulary.json", lambda text: text.replace("Integer_2", "Integer_22")),
    ("metrics.jsonl", drop_last_line),
    ("curves.json", lambda text: text[:50]),
]


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize(("name", "corrupt"), CORRUPTIONS)
def test_a_damaged_file_is_rejected(call, run, name, corrupt, has_checksums):
    if not has_checksums:
        write_json(run.results_file, run.results())
    load_model(run)
    (run.path / name).write_text(corrupt((run.path / name).read_text()))
    call(evaluate.main, "--run", run.path).assert_error(name)


@pytest.mark.parametrize("name", ["config.json", "results.json"])
def test_an_altered_record_is_rejected(run, name):
    (run.path / name).write_text((run.path / name).read_text().replace('"numpy"', '"numpi"'))
    with pytest.raises(InputError, match=f"{name}.*checksum"):
        load_model(run)


def test_a_missing_file_is_rejected(run):
    run.twins_file.unlink()
    with pytest.raises(InputError, match="missing"):
        load_model(run)


def test_crlf_line_endings_are_accepted(run):
    for path in run.path.glob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_model(run).name == "lstmTreeInpOut"


def test_an_unknown_split_is_an_input_error(run):
    with pytest.raises(InputError, match="split must be one of train, dev, not 'trian'"):
        run.curves("trian")


def test_loaded_weights_display_a_summary(run):
    weights = load_weights(run.weights_file)
    assert repr(weights).startswith(f"<Weights: {len(weights)} arrays")
    assert pytest.importorskip("IPython.lib.pretty").pretty(weights) == repr(weights)
