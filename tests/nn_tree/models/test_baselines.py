import json

import numpy as np
import pytest

from neural_algonometry.common.errors import InputError
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation
from nn_tree import evaluate, train
from nn_tree.inference.loading import build_model
from nn_tree.models.baselines.count_classifiers import logisticCounts, mlpCounts
from nn_tree.models.baselines.majority import majority
from nn_tree.models.baselines.sympy_verdicts import sympyEq, sympySimplify


def make_examples(*rows):
    return [Example(parse_equation(text), label) for text, label in rows]


def predict_labels(model, *texts):
    logits = model.logits([parse_equation(text) for text in texts])
    assert np.isfinite(logits).all()
    return (logits > 0).tolist()


@pytest.mark.parametrize("model", ["majority", "logisticCounts", "mlpCounts"])
def test_loaded_baseline_reproduces_its_test_predictions(model, call, small_data, tmp_path):
    run, predictions = tmp_path / "run", tmp_path / "predictions.jsonl"
    assert call(train.main, "--model", model, "--data", small_data, "--out", run).status == 0
    assert (
        call(evaluate.main, "--run", run / "best.params", "--data", small_data, "--predictions", predictions).status
        == 0
    )
    reloaded = {row["equation"]: row["probability"] for row in map(json.loads, predictions.read_text().splitlines())}
    stored = list(map(json.loads, (run / "test_predictions.jsonl").read_text().splitlines()))
    assert stored
    assert [reloaded[row["equation"]] for row in stored] == pytest.approx([row["probability"] for row in stored])


@pytest.mark.parametrize(("labels", "expected"), [((1, 1, 0), True), ((1, 0, 0), False), ((1, 0), False), ((1,), True)])
def test_majority_predicts_the_modal_label_for_symbolic_and_numeric_equations(labels, expected):
    model = majority.fit(make_examples(*(("x = y", label) for label in labels)), [], 0)
    assert model.reads_numbers
    assert predict_labels(model, "x = x", "sin(2.50) = 0.60") == [expected, expected]


def test_majority_ignores_decimal_expansions():
    model = majority.fit(make_examples(("x = y", 0), *[("2.50 = 2*10**0 + 5*10**-1", 1)] * 3), [], 0)
    assert predict_labels(model, "x = x") == [False]


@pytest.mark.parametrize(("model_class", "proves_identity"), [(sympyEq, False), (sympySimplify, True)])
def test_undecided_sympy_result_is_classified_as_false(model_class, proves_identity):
    model = build_model(model_class.fit([], [], 0).weights)
    labels = predict_labels(model, "x + y = y + x", "1 = 2", "x = y", "sin(x)**2 + cos(x)**2 = 1")
    assert labels == [True, False, False, proves_identity]


def test_sympy_is_scored_with_undecided_as_false_and_as_a_miss(call, tmp_path):
    data = tmp_path / "few.csv"
    data.write_text("equation,label\nx = x,1\n1 = 2,0\nx = y,0\nsin(x)**2 + cos(x)**2 = 1,1\n")
    outcome = call(train.main, "--model", "sympyEq", "--data", data, "--test-data", data, "--out", tmp_path / "run")
    as_false, missed = (line.split() for line in outcome.out.splitlines() if line.startswith("symbolic"))
    assert (as_false[2:], missed[2:]) == (["75.00"], ["50.00"])
    assert json.loads((tmp_path / "run" / "results.json").read_text())["test"]["symbolic_accuracy"] == 0.75


LEAKY_EXAMPLES = (
    make_examples(*((f"{f}({v}) = {n}", f == "sin") for f in ("sin", "cos") for v in "xyz" for n in range(8))) * 10
)


@pytest.mark.parametrize("model_class", [logisticCounts, mlpCounts])
@pytest.mark.parametrize("dev", [LEAKY_EXAMPLES[:48], []], ids=["with dev", "without"])
def test_count_classifiers_learn_label_leakage_and_ignore_unknown_ngrams(model_class, dev):
    model = model_class.fit(LEAKY_EXAMPLES, dev, 0)
    assert predict_labels(model, "sin(x) = 9", "cos(x) = 9", "sin(y) = exp(pi)") == [True, False, True]
    assert predict_labels(model) == []


def test_dev_split_selects_the_regularization():
    train_set = make_examples(*[("sin(x) = 1", 1)] * 6, *[("cos(x) = 1", 0)] * 2)
    for label in (False, True):  # only a large penalty lets the bias exceed the weight of cos
        model = logisticCounts.fit(train_set, make_examples(("cos(x) = 1", label)), 0)
        assert predict_labels(model, "cos(x) = 1") == [label]


def test_seed_determines_the_mlp_weights():
    first, same, other = (
        mlpCounts.fit(LEAKY_EXAMPLES[:48], [], seed).weights["mlpCounts_0_weight"] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


def test_count_classifiers_reject_a_single_class():
    with pytest.raises(InputError, match="both true and false"):
        logisticCounts.fit(make_examples(("x = x", 1)), [], 0)


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [("0_bias", None, "missing"), ("0_weight", np.ones((2, 1)), "wrong shape"), ("features", np.ones(3), "no list")],
)
def test_invalid_weights_are_rejected(name, array, message):
    weights = {**logisticCounts.fit(LEAKY_EXAMPLES[:48], [], 0).weights, f"logisticCounts_{name}": array}
    with pytest.raises(InputError, match=message):
        build_model({key: value for key, value in weights.items() if value is not None})
