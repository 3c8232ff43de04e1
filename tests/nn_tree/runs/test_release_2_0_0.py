"""Run directories and weights that release 2.0.0 wrote.

Its `train` made two runs of a network with the same settings, of which Ctrl-C stopped one in its second epoch of four,
and one run of `valueTree`. Its `load_model` gave probabilities.json. Afterwards, the plot and the checkpoint of the
finished network were deleted to save space.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry import InputError, read_examples
from nn_tree import RunFolder, evaluate, load_model, load_weights, train
from nn_tree.engines.engine_registry import FAST_ENGINE
from tests.nn_tree.harness import assert_same_weights

STORED = Path(__file__).parents[2] / "cases" / "release_2.0.0"


@pytest.fixture(autouse=True)
def working_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


def assert_same_probabilities(model, run_name):
    probabilities = model.probabilities([example.equation for example in read_examples("equations.jsonl")])
    expected = json.loads(Path("probabilities.json").read_bytes())[run_name]
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("is_bare", [False, True], ids=["directory", "params"])
@pytest.mark.parametrize("run_name", ["interrupted", "finished", "value_tree"])
def test_its_weights_give_the_same_probabilities(run_name, is_bare):
    path = shutil.copy(RunFolder(run_name).weights_file, "bare.params") if is_bare else run_name
    assert_same_probabilities(load_model(path), run_name)


@pytest.mark.parametrize("run_name", ["finished", "value_tree"])
def test_a_finished_run_is_reported_and_has_the_same_metrics(call, run_name):
    run = RunFolder(run_name)
    assert f"Saved in {run_name}" in call(train.main, "--resume", "--out", run_name).out
    metrics = json.loads(call(evaluate.main, "--run", run_name, "--data", run.predictions_file, "--json").out)
    for name in ("accuracy", "unseen_accuracy", "function_evaluation_accuracy", "auc"):
        assert metrics[name] == pytest.approx(run.results()["test"][name])


def test_an_interrupted_run_resumes_to_the_weights_of_the_finished_one(call, engine, caplog):
    assert call(train.main, "--resume", "--out", "interrupted", "--engine", engine).status == 0
    run, expected = RunFolder("interrupted"), RunFolder("finished")
    assert "Resuming after epoch 1" in caplog.text
    assert_same_weights(load_weights(run.weights_file), load_weights(expected.weights_file), atol=1e-5)
    assert run.results()["test"]["accuracy"] == expected.results()["test"]["accuracy"]
    earlier = [(entry["engine"], entry["last_epoch"]) for entry in run.config().get("earlier_engines", ())]
    assert earlier == ([] if engine == FAST_ENGINE else [(FAST_ENGINE, 1)])


def test_an_unfinished_value_tree_is_fitted_again_with_its_recorded_settings(call):
    run = RunFolder("value_tree")
    expected = run.results()
    run.results_file.unlink()
    assert call(train.main, "--resume", "--out", run.path).status == 0
    assert run.results()["equations"] == expected["equations"]
    assert run.results()["test"]["accuracy"] == expected["test"]["accuracy"]


def test_truncated_predictions_are_detected_without_checksums():
    path = RunFolder("finished").predictions_file
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="it has 11 rows"):
        load_model("finished")
