import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from nn_tree import RunFolder, Verifier, compare_runs, evaluate, train
from nn_tree.runs.integrity import read_predictions


@pytest.fixture
def run(call, finished_run, small_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *flags: call(
        evaluate.main,
        *([] if "--run" in flags else ["--run", finished_run]),
        *([] if "--data" in flags else ["--data", small_data]),
        *flags,
    )


def test_a_new_process_reproduces_the_stored_test_metrics(run_python, finished_run, tmp_path):
    folder, again = RunFolder(finished_run), tmp_path / "again.jsonl"
    flags = "--run", finished_run, "--data", folder.predictions_file, "--predictions", again, "--json"
    result = run_python("-m", "nn_tree.evaluate", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    printed = json.loads(result.stdout)
    added = {name: printed[name] for name in ("errors", "mistakes")}
    assert printed == {"model": "lstmTreeInpOut", **folder.results()["test"], **added}
    assert not added.keys() & folder.results()["test"].keys()
    expected_rows = [{key: value for key, value in row.items() if key != "logit"} for row in read_predictions(folder)]
    assert list(map(json.loads, again.read_text().splitlines())) == expected_rows


def test_a_params_file_gives_the_same_metrics_without_unseen_accuracy(run, finished_run):
    whole, bare = (
        json.loads(run("--json", "--run", path).out) for path in (finished_run, finished_run / "best.params")
    )
    assert (bare["auc"], bare["by_depth"], bare["count"]) == (whole["auc"], whole["by_depth"], 95)
    assert bare["left_out"] == {"the network knows only decimals from -3.14 to 3.14": 1}  # 1.21 + 1.02 = 3.23
    assert (bare["unseen_accuracy"], bare["counts"]["unseen"]) == (None, 0)
    assert whole["counts"]["unseen"] < whole["counts"]["symbolic"]


def test_the_table_shows_the_metrics_and_the_roc_curve_is_drawn(run):
    figures, table = json.loads(run("--json").out), run("--roc", "new/roc.SVG").out
    true = figures["by_class"]["true"]
    rows = [line.split() for line in table.splitlines()]
    assert ["all", "95", *(f"{100 * figures[key]:.2f}" for key in ("accuracy", "precision", "recall", "f1"))] in rows
    assert ["true", "equations", "48", *(f"{100 * true[key]:.2f}" for key in ("precision", "recall", "f1"))] in rows
    assert f"{figures['auc']:.4f}" in table
    assert "<svg" in Path("new/roc.SVG").read_text()


def test_misclassifications_list_their_location_and_flag_a_wrong_label(run):
    Path("some.csv").write_text("equation,label\nx = x,1\nx + y = y + x,0\nsin(x) = cos(x),1\n")
    flags = "--run", "pretrained", "--data", "some.csv"
    printed = json.loads(run(*flags, "--json", "--mistakes", "all").out)
    assert {row["place"]: row["label_is_wrong"] for row in printed["mistakes"]} == {"line 3": True, "line 4": True}
    assert printed["errors"]["by_function"]["sin"] == {"errors": 1, "equations": 1, "rate": 1}
    assert "line 4: sin(x) = cos(x)\n" in run(*flags).out
    assert run(*flags, "--mistakes", 1).out.count("the label is wrong") == 1


def test_two_runs_are_compared_and_training_equations_bring_a_warning(run, finished_run, caplog):
    flags = "--run", finished_run, "--run", "pretrained"
    printed = json.loads(run(*flags, "--json", "--mistakes", "all", "--predictions", "both.jsonl").out)
    rows = map(json.loads, Path("both.jsonl").read_text().splitlines())
    answers = [(row["label"], [side["probability"] for side in row["runs"]]) for row in rows]
    right = Counter(tuple((p > 0.5) == label for p in pair) for label, pair in answers if None not in pair)
    test, (first, second) = printed["test"], printed["runs"]
    assert (test["only_first"], test["only_second"]) == (right[True, False], right[False, True])
    assert (len(second["mistakes"]), len(first["mistakes"])) == (right[True, False], right[False, True])
    assert printed["conclusion"].startswith("pretrained (valueTree) is more accurate")
    assert second["seen_in_training"] is None
    assert f"was trained on {first['seen_in_training']} of the {test['equations']}" in caplog.text
    assert "B is more accurate than A" in run(*flags).out


def test_without_data_runs_are_scored_on_the_test_equations_that_they_share(call, finished_run, tmp_path):
    run_metrics = json.loads(call(evaluate.main, "--run", finished_run, "--json").out)
    assert run_metrics["by_depth"] == RunFolder(finished_run).results()["test"]["by_depth"]
    copy = RunFolder(shutil.copytree(finished_run, tmp_path / "copy"))
    copy.predictions_file.write_text("".join(copy.predictions_file.read_text().splitlines(keepends=True)[:3]))
    copy.write_results(copy.results())
    assert len(compare_runs(finished_run, copy).first.examples) == 3
    copy.predictions_file.write_text('{"equation": "x = x", "label": 1}\n')
    copy.write_results(copy.results())
    call(evaluate.main, "--run", finished_run, "--run", copy.path).assert_error("--data", "in common")
    call(evaluate.main).assert_error("--data")


def test_a_run_named_pretrained_is_still_that_run(run, finished_run):
    shutil.copytree(finished_run, "pretrained")
    assert json.loads(run("--run", "pretrained", "--json").out)["model"] == "lstmTreeInpOut"


def test_numeric_equations_that_a_model_does_not_judge_are_counted_and_never_encoded(run, call, tiny):
    assert call(train.main, *tiny, "--model", "nnTree", "--out", "symbolic").status == 0
    Path("some.csv").write_text("equation,label\nsin(0.52) = 9999999.50,0\nx = x,1\n")
    assert "1: nnTree was not trained on function evaluations" in run("--run", "symbolic", "--data", "some.csv").out
    Path("none.csv").write_text("equation,label\nsin(0.52) = 0.50,1\n")
    run("--run", "symbolic", "--data", "none.csv").assert_error("none.csv", "nnTree does not judge")


def test_unsupported_rows_are_excluded_and_counted(run, finished_run):
    readable = ["x = x", "|x| = 3!", "x = x = y", "sin(0.52) = 0.50"]
    others = ["a+b+c = u+v+w", "sin(5.0) = -0.96", "sin(6.0) = -0.28", "sin(1) = 0.8", "x = x for x > 0"]
    Path("some.csv").write_text("equation,label\n" + "".join(f"{text},1\n" for text in readable + others))
    reasons = [answer.reason for answer in Verifier(finished_run).verify_all(readable + others)]
    figures = json.loads(run("--data", "some.csv", "--json", "--predictions", "answers.jsonl").out)
    assert (figures["count"], figures["counts"]["symbolic"], figures["counts"]["not_scored"]) == (4, 3, 5)
    assert figures["left_out"] == Counter(reasons[4:])
    assert [json.loads(line).get("reason") for line in Path("answers.jsonl").read_text().splitlines()] == reasons
    assert f"Left out of the accuracies: 5\n  2: {reasons[5]}\n" in run("--data", "some.csv").out


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (None, "No such file"),
        (lambda content: b"", "empty"),
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: b"PK\x03\x04" + content, "not an MXNet"),
    ],
)
@pytest.mark.parametrize("target", ["copy", "copy/best.params"])
def test_bad_weights_are_named(run, finished_run, damage, cause, target):
    weights = Path(shutil.copytree(finished_run, "copy"), "best.params")
    weights.write_bytes(damage(weights.read_bytes())) if damage else weights.unlink()
    run("--run", target).assert_error(weights, cause)


@pytest.mark.parametrize("name", ["config.json", "vocabulary.json", "training_twins.npy"])
@pytest.mark.parametrize("content", ["", "[]", "{}", '{"Pi": "x"}'])
def test_the_error_names_a_corrupt_file_in_the_run_directory(run, finished_run, name, content):
    Path(shutil.copytree(finished_run, "copy"), name).write_text(content)
    run("--run", "copy").assert_error(name)


@pytest.mark.parametrize(
    ("rows", "flags", "words"),
    [
        ("a+b+c = u+v+w,0", [], ["given.csv", "6 variables"]),
        ("x = x,1\nx = y,", [], ["given.csv, line 3", "label"]),
        ("x = x,1", ["--run", "."], ["not a run directory"]),
        ("x = x,1", ["--mistakes", "-1"], ["--mistakes", "whole number"]),
        ("x = x,1", ["--run", "a", "--run", "b", "--run", "c"], ["3 times"]),
        ("x = x,1", ["--run", "a", "--run", "b", "--roc", "roc.png"], ["one --run"]),
        ("x = x,1", ["--run", "pretrained", "--run", "absent"], ["absent"]),
        ("x = x,1", ["--data", "."], ["."]),
        ("x = x,1", ["--roc", "roc.png"], ["both true and false"]),
        ("x = x,1\nx = y,0", ["--roc", "roc.txt"], ["roc.txt", ".png"]),
        ("x = x,1", ["--predictions", "."], ["directory"]),
        ("x = x,1", ["--predictions", "./given.csv"], ["given.csv", "an input"]),
    ],
)
def test_invalid_input_is_rejected_and_nothing_is_written(run, rows, flags, words):
    content = f"equation,label\n{rows}\n"
    Path("given.csv").write_text(content)
    output_flags = [] if "--predictions" in flags else ["--predictions", "answers.jsonl"]
    run("--data", "given.csv", *output_flags, *flags).assert_error(*words)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"given.csv": content}
