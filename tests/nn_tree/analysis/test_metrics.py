import numpy as np
import pytest
from sklearn import metrics as reference

from neural_algonometry import Example, parse_equation
from nn_tree import score_model
from nn_tree.analysis.training_twins import compute_twin_fingerprints
from nn_tree.models.interface import Model

RNG = np.random.default_rng(0)
LABELS = RNG.random(40) < 0.4
LOGITS = np.round(LABELS + RNG.normal(size=40) - 0.5)  # with ties, and with zeros, which count as false


class ScriptedModel(Model):
    def __init__(self, answers, **abilities):
        self.answers = answers
        vars(self).update(abilities)

    def logits(self, equations):
        return np.array([self.answers[equation] for equation in equations])

    values = logits


def test_metrics_match_scikit_learn():
    equations = [parse_equation(f"{'sin(x)' if n % 2 else 'x'} = {n}") for n in range(40)]
    model = ScriptedModel(dict(zip(equations, LOGITS, strict=True)))
    figures = score_model(model, list(map(Example, equations, LABELS.astype(float)))).figures
    assert figures["auc"] == pytest.approx(reference.roc_auc_score(LABELS, LOGITS))
    table = reference.precision_recall_fscore_support(LABELS, LOGITS > 0)
    for column, name in enumerate(("false", "true")):
        expected = {key: row[column] for key, row in zip(("precision", "recall", "f1", "count"), table, strict=True)}
        assert figures["by_class"][name] == pytest.approx(expected)
    right = (LOGITS > 0) == LABELS
    assert {depth: row["accuracy"] for depth, row in figures["by_depth"].items()} == {
        "1": right[::2].mean(),
        "2": right[1::2].mean(),
    }


def test_unseen_accuracy_excludes_twins_of_training_equations():
    twin, fresh = parse_equation("2 + y = sin(y)"), parse_equation("cos(x) = x")
    trained_on = compute_twin_fingerprints([parse_equation("sin(x) = x + 2")])
    figures = score_model(
        ScriptedModel({twin: -1, fresh: 1}), [Example(twin, 0), Example(fresh, 0)], trained_on
    ).figures
    assert (figures["symbolic_accuracy"], figures["unseen_accuracy"], figures["auc"]) == (0.5, 0, None)


def test_numeric_mse_is_over_true_function_evaluations_alone():
    rows = {"sin(-0.52) = -0.50": 1, "sin(0.52) = 0.90": 0, "2*10**0 + 5*10**-1 = 2.50": 1}
    examples = [Example(parse_equation(text), label) for text, label in rows.items()]
    model = ScriptedModel({example.equation.args[0]: 0.25 for example in examples}, reads_numbers=True, decodes=True)
    figures = score_model(model, examples).figures
    assert figures["numeric_mse"] == 0.75**2
    assert (figures["accuracy"], figures["counts"]["not_scored"]) == (None, 1)
