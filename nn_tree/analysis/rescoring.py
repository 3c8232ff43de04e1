"""Test metrics recomputed from a run's stored predictions, under the paper's scoring rules.

The paper most likely counts an equation that SymPy leaves undecided as a miss, whatever its label, and its majority
class is that of the test equations. A run's own metrics count the first as false, and use the training majority.
"""

import json
from collections.abc import Sequence

import numpy as np

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation

from ..models.baselines.sympy_verdicts import UNDECIDED_LOGIT
from ..models.interface import Model, Scores, compute_probabilities
from ..models.registry import get_model_entry
from ..runs.run_directory import Record, RunFolder
from .published import should_count_decimal_trees
from .scoring import score_model
from .training_twins import load_twins


class _StoredPredictions(Model):
    """A model that returns the given `logits` for the given `equations`."""

    reads_numbers = reads_any_decimal = True

    def __init__(self, equations: Sequence[EquationTree], logits: Scores) -> None:
        self._logits = dict(zip(equations, logits, strict=True))

    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        return np.array([self._logits[equation] for equation in equations])


def score_by_paper_rules(run: RunFolder) -> Record:
    """Return the test metrics of the finished `run` under the paper's scoring rule for its model."""
    config = run.config()
    entry = get_model_entry(config["settings"]["model"])
    rows = map(json.loads, run.predictions_file.read_text(encoding="utf-8").splitlines())
    scored_rows = [row for row in rows if row["probability"] is not None]
    equations = [parse_equation(row["equation"]) for row in scored_rows]
    probabilities, labels = (np.array([row[key] for row in scored_rows]) for key in ("probability", "label"))
    predictions = probabilities > 0.5
    if entry.abstains:
        is_undecided = np.isclose(probabilities, compute_probabilities(np.array(UNDECIDED_LOGIT)))
        predictions = np.where(is_undecided, labels == 0, predictions)
    elif entry.is_majority:
        is_numeric = np.array([equation.isNumeric() for equation in equations], dtype=bool)
        for mask in (is_numeric, ~is_numeric):
            predictions[mask] = 2 * labels[mask].sum() > mask.sum()
    model = _StoredPredictions(equations, np.where(predictions, 1.0, -1.0))
    examples = list(map(Example, equations, labels.tolist()))
    return score_model(
        model, examples, load_twins(run), counts_decimal_trees=should_count_decimal_trees(config)
    ).figures
