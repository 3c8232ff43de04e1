"""Run directories and weights that release 1.0.0 wrote.

Its `train` made both runs with the same settings, and Ctrl-C stopped one in its second epoch of four. Its `load_model`
gave probabilities.json. Afterwards, the directory in the data's absolute path was changed to /home/user/project, and
the plot and the checkpoint of the finished run were deleted to save space.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry import read_examples
from nn_tree import RunFolder, evaluate, load_model, load_weights, save_weights, train
from nn_tree.engines.engine_registry import FAST_ENGINE, REFERENCE_ENGINE, get_engine
from tests.nn_tree.harness import assert_same_weights

STORED = Path(__file__).parents[2] / "cases" / "release_1.0.0"
FINISHED = RunFolder(STORED / "finished")


@pytest.fixture(autouse=True)
def working_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


@pytest.mark.parametrize("bare", [False, True], ids=["directory", "params"])
@pytest.mark.parametrize("run", ["interrupted", "finished"])
def test_its_weights_give_the_same_probabilities(run, bare):
    model = load_model(shutil.copy(RunFolder(run).weights_file, "bare.params") if bare else run)
    probabilities = model.probabilities([example.equation for example in read_examples("equations.jsonl")])
    np.testing.assert_allclose(
        probabilities, json.loads(Path("probabilities.json").read_bytes())[run], rtol=0, atol=1e-6
    )


def test_its_weights_are_saved_again_byte_for_byte():
    save_weights("again.params", load_weights(FINISHED.weights_file))
    assert Path("again.params").read_bytes() == FINISHED.weights_file.read_bytes()


def test_a_finished_run_is_shown_and_scores_as_it_did(call):
    assert "on the mxnet engine" in call(train.main, "--resume", "--out", "finished").out
    scored = json.loads(call(evaluate.main, "--run", "finished", "--data", FINISHED.predictions_file, "--json").out)
    for metric in ("accuracy", "unseen_accuracy", "function_evaluation_accuracy", "auc"):
        assert scored[metric] == pytest.approx(FINISHED.results()["test"][metric])


def test_an_interrupted_run_resumes_to_the_weights_that_it_would_have_had(call, engine, caplog):
    assert call(train.main, "--resume", "--out", "interrupted", "--engine", engine).status == 0
    run = RunFolder("interrupted")
    assert "Resuming after epoch 1" in caplog.text
    assert_same_weights(load_weights(run.weights_file), load_weights(FINISHED.weights_file), atol=1e-5)
    assert run.results()["test"]["accuracy"] == FINISHED.results()["test"]["accuracy"]
    assert run.results()["engine"] == engine
    earlier = [(entry["engine"], entry["last_epoch"]) for entry in run.config().get("earlier_engines", ())]
    assert earlier == ([] if engine == REFERENCE_ENGINE else [(REFERENCE_ENGINE, 1)])


def test_an_interrupted_run_stays_on_mxnet_wherever_it_loads(call, caplog):
    assert call(train.main, "--resume", "--out", "interrupted").status == 0
    assert RunFolder("interrupted").results()["engine"] == (
        REFERENCE_ENGINE if get_engine(REFERENCE_ENGINE).is_available() else FAST_ENGINE
    )
    assert ("does not load here" in caplog.text) != get_engine(REFERENCE_ENGINE).is_available()
