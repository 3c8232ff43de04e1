import numpy as np
import pytest

from neural_algonometry import Example, Function, InputError, parse_equation, use_functions
from nn_tree import Comparison, Model, score_model
from nn_tree.analysis.training_twins import compute_twin_fingerprints

# The equation, its label, and the logits of two models.
ROWS = [
    ("sin(x) = sin(x)", 1, 2, 1),
    ("sin(x) + sin(y) = x", 0, 50, -1),
    ("x + y = y + x", 0, 60, 1),
    ("cos(x) = cos(x) = cos(x)", 1, 1, -3),
    ("x*1 = x", 1, -1, np.nan),
    ("tan(x) = x", 0, np.nan, 1),
    ("x = 1/0", 1, -0.5, 1),
]
EXAMPLES = [Example(parse_equation(text), label, f"line {n}") for n, (text, label, *_) in enumerate(ROWS, 1)]


class ScriptedModel(Model):
    def __init__(self, logits):
        self._logits = logits

    def logits(self, equations):
        return np.array(self._logits, dtype=float)


def score_scripted_model(column, twins=None):
    logits = [row[column] for row in ROWS for _ in range(row[0].count("="))]
    return score_model(ScriptedModel(logits), EXAMPLES, twins)


def test_an_equation_counts_once_under_each_of_its_functions_its_depth_and_its_size():
    errors = score_scripted_model(2).errors
    assert errors.total == (4, 6)
    assert {name: errors.by_function[name] for name in ("Add", "sin", "cos")} == {
        "Add": (2, 2),
        "sin": (1, 2),
        "cos": (0, 1),
    }
    assert not {"Equality", "Chain", "Symbol", "tan"} & set(errors.by_function)
    assert list(errors.by_function)[-2:] == ["sin", "cos"]
    assert errors.by_size == {"4-7": (4, 5), "8-11": (0, 1)}
    for depth, row in score_scripted_model(2).figures["by_depth"].items():
        assert errors.by_depth[int(depth)].rate == pytest.approx(1 - row["accuracy"])


def test_misclassifications_are_sorted_by_confidence_and_flag_labels_that_the_oracle_contradicts():
    errors = score_scripted_model(2).errors
    mistakes = errors.mistakes(None)
    assert [(each.place, each.label_is_wrong) for each in mistakes] == [
        ("line 3", True),
        ("line 2", False),
        ("line 5", False),
        ("line 7", False),
    ]
    assert set(mistakes[1].to_dict()["point"]) == {"x", "y"}
    assert mistakes[1].evidence.summary in repr(errors)
    assert repr(errors).count("the label is wrong") == 1
    assert (len(errors.mistakes(1)), errors.mistakes(0)) == (1, [])
    with pytest.raises(InputError, match="at least 0"):
        errors.mistakes(-1)


def test_two_models_are_compared_on_what_both_score():
    comparison = Comparison(
        score_scripted_model(2, compute_twin_fingerprints([parse_equation("sin(y) = sin(y)")])), score_scripted_model(3)
    )
    assert comparison.test == (1, 1, 2, 1)
    assert [[each.place for each in side] for side in comparison.mistakes()] == [["line 2", "line 7"], ["line 4"]]
    assert (comparison.seen_in_training, comparison.unseen_test) == ([1, None], (0, 1, 2, 1))
    assert "Chance could explain" in comparison.conclusion
    assert "only A makes (2 of 2)" in repr(comparison)


def test_the_better_model_is_named_in_either_order():
    good, bad = (score_model(ScriptedModel([logit] * 6), EXAMPLES[:1] * 6) for logit in (1, -1))
    for comparison in (Comparison(good, bad, ("good", "bad")), Comparison(bad, good, ("bad", "good"))):
        assert comparison.conclusion.startswith("good is more accurate than bad")


def test_unpaired_evaluations_are_rejected():
    with pytest.raises(InputError, match="same equations"):
        Comparison(score_scripted_model(2), score_model(ScriptedModel([1]), EXAMPLES[:1]))
    with pytest.raises(InputError, match="no equation is scored by both"):
        Comparison(*(score_model(ScriptedModel(logits), EXAMPLES[:2]) for logits in ([1, np.nan], [np.nan, 1])))


def test_a_user_defined_function_has_a_row_and_unjudged_labels_are_not_flagged():
    with use_functions(Function("wobble")):
        examples = [Example(parse_equation("wobble(x) = x"), label) for label in (0, 1)]
        errors = score_model(ScriptedModel([1, -1]), examples).errors
        assert errors.by_function == {"wobble": (2, 2)}
        assert [mistake.label_is_wrong for mistake in errors.mistakes()] == [False, False]
