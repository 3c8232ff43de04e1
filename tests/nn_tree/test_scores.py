import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import InputError
from nn_tree import RunFolder, Settings, compare_scores, evaluate, evaluate_scores, export_splits, train_model
from nn_tree.training.presets import PRESETS

# Predicts true if both sides have the same tokens. It runs isolated, without site-packages.
OUTSIDE_MODEL_SCRIPT = """
import json, sys
print("id,probability")
for row in map(json.loads, open(sys.argv[1])):
    tokens = row["tokens"][1:]
    print(row["id"], 0.9 if all(tokens.count(token) % 2 == 0 for token in tokens) else 0.2, sep=",")
"""
LABELS = "id,equation,label\na,x = x,1\nb,x + 1 = x,0\nc,x*1 = x,1\nd,x = x,1\ne,2*x = x,0\n"
PROBABILITIES = {"a": 0.9, "b": 0.25, "c": 0.4, "d": 0.9, "e": 0.0}


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def exported(tmp_path_factory, small_data):
    """The directory with the splits of `finished_run`."""
    directory = tmp_path_factory.mktemp("exported")
    export_splits(Settings.of(data=small_data, test_fraction=0.25, dev_fraction=0.125), directory)
    return directory


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    (path := tmp_path_factory.mktemp("labels") / "labels.csv").write_text(LABELS)
    return path


@pytest.fixture
def write_scores(tmp_path):
    def write(text, name="scores.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_an_outside_model_is_scored_and_compared_with_a_run(call, exported, finished_run, tmp_path):
    command = [sys.executable, "-I", "-S", "-c", OUTSIDE_MODEL_SCRIPT, exported / "test.jsonl"]
    (scores := tmp_path / "scores.csv").write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    rows, run_rows = read_rows(exported / "test.jsonl"), read_rows(RunFolder(finished_run).predictions_file)
    is_correct = [
        line.endswith("0.9") == row["label"] for line, row in zip(scores.read_text().split()[1:], rows, strict=True)
    ]
    printed = json.loads(call(evaluate.main, "--scores", scores, "--data", exported, "--json").out)
    assert 0.5 < printed["accuracy"] == sum(is_correct) / len(rows) < 1
    pairs = [
        (outside, (row["probability"] > 0.5) == row["label"])
        for outside, row in zip(is_correct, run_rows, strict=True)
        if row["probability"] is not None
    ]
    for data in (None, exported):
        test = compare_scores(scores, finished_run, data).test
        assert (test.only_first, test.only_second) == (pairs.count((True, False)), pairs.count((False, True)))
    report = call(evaluate.main, "--run", finished_run, "--scores", scores).out
    assert f"only A on {test.only_second}, only B on {test.only_first}" in report
    assert "B: 24 rows for the 24 equations" in report
    assert "McNemar's exact test" in report


def assert_same_output(call, run, *flags):
    """Assert that the stored predictions of `run` give its own metrics and report through `--scores`."""
    commands = ["--run", run], ["--scores", RunFolder(run).predictions_file, *flags]
    expected, actual = (json.loads(call(evaluate.main, *command, "--json").out) for command in commands)
    assert actual.pop("coverage")["unknown"] == 0
    assert actual | {"model": expected["model"]} == expected
    expected_lines, actual_lines = (
        [line.split() for line in call(evaluate.main, *command).out.splitlines()[2:]] for command in commands
    )
    assert [
        line for line in actual_lines if line[1:3] != ["rows", "for"] and line[:1] != ["Missing,"]
    ] == expected_lines
    return expected


def test_the_predictions_of_a_run_give_its_tables(call, exported, finished_run):
    metrics = assert_same_output(call, finished_run, "--data", exported, "--missing", "exclude")
    assert metrics["unseen_accuracy"] is not None


def test_the_tables_match_where_decimal_trees_count_as_function_evaluations(call, small_data, tmp_path):
    trees = [{"equation": f"{n}.5 = {n} + 5*10**-1", "label": 1} for n in (0, 1, 2) * 4]
    data = write_rows(tmp_path / "data.jsonl", read_rows(small_data) + trees)
    shared = {"data": data, "split": "authors", "test_fraction": 0.5}
    export_splits(Settings.of(**shared), tmp_path / "splits")
    run = train_model(Settings.of(model="majority", **shared), tmp_path / "majority")
    assert assert_same_output(call, run.path, "--data", tmp_path / "splits")["counts"]["decimal_expansion"] == 0
    assert any("10**-1" in row["equation"] for row in read_rows(run.predictions_file))


def test_a_value_without_a_probability_has_a_squared_error(tmp_path):
    rows = [
        {"equation": "0.11 + 1.02 = 1.13", "label": 1, "probability": None, "value": 1.63},
        {"equation": "x = x", "label": 1, "probability": 0.7},
    ]
    metrics = evaluate_scores(write_rows(tmp_path / "values.jsonl", rows), missing="exclude").figures
    assert metrics["numeric_mse"] == pytest.approx(0.25)


def test_a_preset_means_its_test_split(exported, finished_run, small_data, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "paper", {"data": str(small_data), "test_fraction": 0.25, "dev_fraction": 0.125})
    rows = [{"id": row["id"], "probability": row["depth"] / 5} for row in read_rows(exported / "test.jsonl")]
    scores = write_rows(tmp_path / "scores.jsonl", rows)
    assert evaluate_scores(scores, "paper").figures == evaluate_scores(scores, exported).figures
    assert compare_scores(scores, finished_run, "paper").test == compare_scores(scores, finished_run).test


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,probability\ne,0\nd,.9\nc,4e-1\nb,0.25\na,0.9"),
        ("a.csv", '\ufeffResults\r\n\r\nProbability ; ID\r\n0,9;a\r\n0,25;"b"\r\n;\r\n0,4;c\r\n0,9;d\r\n0;e\r\n'),
        ("a.csv", ",id,probability\n0,a,0.9\n1,b,0.25\n,id,probability\n2,c,0.4\n3,d,0.9\n4,e,0.0\n"),
        ("a.tsv", "equation\tprobability\nx=x\t0.9\nx+1=x\t0.25\nx \\cdot 1 = x\t0.4\n2*x = x\t0\n"),
        ("a.csv", "id,equation,probability\n1,x=x,0.9\n2,x+1=x,0.25\n3,x*1=x,0.4\n4,x=x,0.9\n5,2*x=x,0\n"),
        ("a.json", json.dumps([{"id": key, "probability": value} for key, value in PROBABILITIES.items()], indent=1)),
        ("a.jsonl", "\n".join(json.dumps({"ID": key, "Probability": str(p)}) for key, p in PROBABILITIES.items())),
    ],
)
def test_every_format_gives_the_same_probabilities(write_scores, labels, name, text):
    evaluation = evaluate_scores(write_scores(text, name), labels)
    assert [row["probability"] for row in evaluation.predictions()] == pytest.approx(list(PROBABILITIES.values()))
    assert not (evaluation.coverage.missing or evaluation.coverage.repeated or evaluation.coverage.unknown)


def test_missing_repeated_and_unknown_rows_are_counted(call, write_scores, labels):
    scores = write_scores("id,probability\na,0.9\na,0.1\nz,0.5\nb,0.2\nb,0.2\nc,\ne,0.8\n")
    flags = "--scores", scores, "--data", labels
    printed = json.loads(call(evaluate.main, *flags, "--json").out)
    counts = {"rows": 7, "equations": 5, "missing": 2, "repeated": 2, "conflicting": 1, "unknown": 1}
    assert printed["coverage"] == {**counts, "missing_rule": "wrong"}
    assert (printed["accuracy"], printed["errors"]["count"]) == (2 / 5, 3)
    assert [mistake["place"] for mistake in printed["mistakes"]] == ["line 6"]
    report = call(evaluate.main, *flags).out
    assert "2 missing, 2 repeated, 1 unknown" in report
    assert f"Missing, and counted as errors (in {labels}): line 4; line 5" in report
    excluded = json.loads(call(evaluate.main, *flags, "--missing", "exclude", "--json").out)
    assert (excluded["accuracy"], sum(excluded["left_out"].values())) == (2 / 3, 2)


def test_the_copies_of_an_equation_take_its_rows_in_order(write_scores, labels):
    evaluation = evaluate_scores(write_scores("equation,probability\nx=x,0.9\nx=x,0.2\nx=x,0.6\n"), labels)
    assert [row["probability"] for row in evaluation.predictions()] == pytest.approx([0.9, None, None, 0.2, None])
    assert evaluation.coverage.repeated == ["line 4"]


def test_without_data_the_rows_are_the_test_set(write_scores, caplog):
    scores = write_scores("equation,label,probability\nx=x,1,0.9\nx=x,0,0.9\nx=1,0,0.1\nx=2,0,\n")
    evaluation = evaluate_scores(scores)
    assert (evaluation.figures["accuracy"], evaluation.coverage.repeated) == (0.5, ["line 3"])
    assert "line 2 and line 3: one equation has conflicting labels" in caplog.text
    comparison = compare_scores(scores, write_scores("equation,probability\nx=2,0.1\nx=1,0.1\n", "other.csv"))
    assert (comparison.test.only_first, comparison.test.only_second) == (1, 1)
    assert [run["coverage"]["missing"] for run in comparison.to_dict()["runs"]] == [1, 2]


@settings(max_examples=40)
@given(st.lists(st.floats(0, 1), min_size=5, max_size=5), st.sets(st.sampled_from("abcde"), max_size=4))
def test_omitting_rows_raises_no_metric(labels, probabilities, omitted_ids):
    def compute_metrics(excluded_ids):
        rows = [{"id": key, "probability": p} for key, p in zip("abcde", probabilities, strict=True)]
        path = write_rows(labels.with_name("subset.jsonl"), [row for row in rows if row["id"] not in excluded_ids])
        metrics = evaluate_scores(path, labels).figures
        by_class = [row[name] or 0 for row in metrics["by_class"].values() for name in ("precision", "recall", "f1")]
        return [metrics["accuracy"], metrics["auc"], *by_class]

    assert all(a <= b + 1e-12 for a, b in zip(compute_metrics(omitted_ids), compute_metrics(()), strict=True))


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ("id,probability\na,0.5\nb,85", ["line 3", "'85' is outside 0 to 1", "percentage"]),
        ("id,probability\na,-2.5", ["line 2", "outside 0 to 1", "sigmoid"]),
        ("equation,probability\nx = x,85%", ["line 2", "is a percentage"]),
        ("id,probability\na,nan", ["line 2", "is NaN"]),
        ('{"id": "a", "probability": 1}\n{"id": "b", "probability": NaN}', ["line 2", "is NaN"]),
        ('{"id": "a", "probability": [0.1, 0.9]}', ["line 1", "not a number"]),
        ('{"id": "a", "probability": true}', ["line 1", "not a number"]),
        ('{"id": "a", "probability": 1}\n{"id": "b", "prob', ["line 2", "truncated"]),
        ('{"probability": 0.5}', ["line 1", "neither an 'equation' nor an 'id'"]),
        ("id,probability\na,0,5", ["line 2", "3 cells"]),
        ("id,score\na,0.5", ["line 2", "'probability'", "'score'"]),
        ("id,probability,Probability\na,0.5,0.4", ["two columns"]),
        ("equation,probability,Probability\nx=x,0.5,0.4", ["two columns"]),
        ("name,probability\na,0.5", ["line 1", "an 'equation' or 'id' column"]),
        ("id,probability\n", ["no scores"]),
        ("id,probability\na,\n", ["no row has a probability"]),
        ("id,probability\nq,0.5\nr,0.5", ["line 2", "'q' is not in", "--data"]),
        ("id,probability,label\na,0.5,1\nb,0.5,1", ["line 3", "label 1 conflicts with the label 0", "csv, line 3"]),
        ("equation,probability,label\nx=x,0.5,0", ["line 2", "label 0 conflicts with the label 1"]),
        ("id,equation,probability\nb,x = x,0.5", ["line 2", "'b' belongs to another equation"]),
        ("equation,probability\nx = (,0.5", ["line 2"]),
    ],
)
def test_an_invalid_file_is_rejected_with_its_line(call, write_scores, labels, text, fragments):
    call(evaluate.main, "--scores", write_scores(text), "--data", labels).assert_error("scores.csv", *fragments)


def test_invalid_arguments_are_rejected(call, write_scores, labels, tmp_path):
    scores = write_scores("id,probability\na,0.5")
    call(evaluate.main, "--scores", scores).assert_error("line 2", "no equation", "--data")
    call(evaluate.main, "--scores", scores, "--data", tmp_path).assert_error("test.jsonl")
    call(evaluate.main, "--scores", scores, "--predictions", scores, "--force").assert_error("an input")
    call(evaluate.main, *["--scores", scores] * 3).assert_error("not 3 times")
    call(evaluate.main, "--data", labels, "--missing", "exclude").assert_error("only to --scores")
    with pytest.raises(InputError, match="missing must be one of wrong, exclude"):
        evaluate_scores(scores, labels, missing="skip")
