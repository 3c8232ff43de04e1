"""Equations for which a model gives no probability."""

import numpy as np

from neural_algonometry import parse_equation
from neural_algonometry.formats.examples import Example
from nn_tree import Verifier, load_model, score_model
from nn_tree.analysis.comparison import Comparison
from nn_tree.models.interface import NAN_REASON, Model

EXAMPLES = [Example(parse_equation(text), 1) for text in ("x = x", "x + y = y + x", "x * y = y * x")]


class PartlyNaN(Model):
    reads_numbers = decodes = True

    def logits(self, equations):
        return np.array([1.0 if equation.size == 3 else np.nan for equation in equations])

    def values(self, expressions):
        return np.full(len(expressions), np.nan)


def test_a_comparison_counts_nan_outputs():
    scored = score_model(PartlyNaN(), EXAMPLES)
    comparison = Comparison(scored, scored)
    assert "B outputs NaN for 2 of 3 equations" in comparison.conclusion
    assert f"Left out by A: 2: {NAN_REASON}" in repr(comparison)
    assert "2 NaN outputs excluded" in repr(scored)


def test_a_decoded_nan_is_counted():
    assert score_model(PartlyNaN(), [Example(parse_equation("sin(0.52) = 0.50"), 1)]).left_out == {NAN_REASON: 1}


def test_probabilities_are_nan_where_the_verifier_gives_none(finished_run, caplog):
    equations = list(map(parse_equation, ["x = x", "sin(0.52) = 0.50", "sin(1.00) = 0.8"]))
    for model in (PartlyNaN(), load_model(finished_run)):
        expected = np.array([result.probability for result in Verifier(model).verify_all(equations)], dtype=float)
        assert np.isnan(expected).any()
        np.testing.assert_array_equal(model.probabilities(equations), expected)
    assert "does not verify them" in caplog.text
