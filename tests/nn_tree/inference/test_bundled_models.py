import json
import shutil
from pathlib import Path

import pytest

from neural_algonometry.common.bundled_data import DATA_DIRECTORY
from nn_tree import Verifier, complete, evaluate, inspect, load_model, verify
from nn_tree.inference.loading import BUNDLED_MODELS

MODEL_NAMES = {"pretrained": "valueTree", "pretrained-lstm": "lstmTreeInpOut"}


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("run", "expected"), MODEL_NAMES.items())
def test_commands_name_the_bundled_model(run, expected, call):
    for main, *arguments in [
        (verify.main, "x + y = y + x"),
        (complete.main, "--top", 1, "x + _ = y + x"),
        (inspect.main, "verdict", "x + y = y + x"),
    ]:
        assert f"  {expected}: " in call(main, *arguments, "--run", run).out
        assert json.loads(call(main, *arguments, "--run", run, "--json").out)["model"] == expected


@pytest.mark.parametrize(("run", "expected"), MODEL_NAMES.items())
def test_python_results_name_the_bundled_model(run, expected):
    verifier = Verifier(run)
    for result in (verifier.verify("x = x"), verifier.verify("x = x for x > 0"), verifier.complete("x = _", 1)[0]):
        assert result.model == expected
        assert f"  {expected}: " in repr(result)


def test_input_column_named_model_is_kept_separate(call):
    Path("input.csv").write_text("equation,model\nx = x,custom\n")
    record = json.loads(call(verify.main, "--file", "input.csv", "--json").out)
    assert (record["model"], record["columns"]) == ("valueTree", {"model": "custom"})


def test_explicit_path_is_never_a_bundled_model(call):
    call(verify.main, "--run", "./pretrained-lstm", "x = x").assert_error("pretrained-lstm", "No such file")


def test_existing_path_takes_precedence(finished_run):
    assert load_model("pretrained-lstm").num_hidden != load_model(finished_run).num_hidden
    shutil.copytree(finished_run, "pretrained-lstm")
    assert load_model("pretrained-lstm").num_hidden == load_model(finished_run).num_hidden
    shutil.copy(finished_run / "best.params", "pretrained")
    assert load_model("pretrained").name == "lstmTreeInpOut"


def test_bundled_model_is_never_overwritten(call, monkeypatch):
    monkeypatch.setitem(BUNDLED_MODELS, "pretrained-lstm", shutil.copy(BUNDLED_MODELS["pretrained-lstm"], "copy.png"))
    for main, *arguments in [(verify.main, "x = x"), (inspect.main, "verdict", "x = x")]:
        call(main, *arguments, "--run", "pretrained-lstm", "--plot", "copy.png", "--force").assert_error("an input")


def test_pretrained_lstm_accuracy_matches_the_model_card(call):
    outcome = call(evaluate.main, "--run", "pretrained-lstm", "--data", DATA_DIRECTORY / "textbook.jsonl", "--json")
    accuracy = json.loads(outcome.out)["symbolic_accuracy"]
    card = (DATA_DIRECTORY.parent / "docs" / "model-card.md").read_text(encoding="utf-8")
    (row,) = (line for line in card.splitlines() if line.startswith("| `data/textbook.jsonl` |"))
    assert row.endswith(f"| {100 * accuracy:.2f} |")
