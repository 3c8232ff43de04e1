"""A run's stored test predictions, which can be scored without the code of its model."""

from collections.abc import Sequence

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples

from ..inference.loading import describe_code_change
from ..models.interface import Model, Scores, Vectors
from ..models.params_file import get_stored_functions, load_weights
from ..runs.integrity import read_predictions, validate_run
from ..runs.migrations import has_logits, read_logit
from ..runs.run_directory import RunFolder, write_json_lines
from .scoring import ScoredExamples, score_outputs
from .training_twins import load_twins

_UNRECORDED_REASON = "the run stored no prediction"


class ChangedModel(Model):
    """The name and weights of a run whose class has changed. Any computation raises InputError."""

    def __init__(self, run: RunFolder) -> None:
        validate_run(run)
        self._name, self._message = str(run.config()["settings"]["model"]), describe_code_change(run)
        self.weights, self.vocab = load_weights(run.weights_file), run.load_vocabulary()
        self.functions = get_stored_functions(self.weights)

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<Model {self.name}: its code has changed since the run>"

    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        raise InputError(self._message)

    def probabilities(self, equations: Sequence[EquationTree]) -> Scores:
        raise InputError(self._message)

    def values(self, expressions: Sequence[EquationTree]) -> Scores:
        raise InputError(self._message)

    def compute_embeddings(self, expressions: Sequence[EquationTree]) -> Vectors:
        raise InputError(self._message)


def save_predictions(run: RunFolder, scored: ScoredExamples) -> None:
    """Write the predictions of `scored` to `run` with their logits, since probabilities round to ties at 1."""
    logits = np.where(np.isnan(scored.logits), None, np.nan_to_num(scored.logits)).tolist()  # type: ignore[call-overload]
    rows = zip(scored.predictions(), logits, strict=True)
    write_json_lines(run.predictions_file, ({**row, "logit": logit} for row, logit in rows))


def has_stored_logits(run: RunFolder) -> bool:
    """Return whether `run` stored the logits of its test equations."""
    return run.is_finished and run.predictions_file.exists() and has_logits(read_predictions(run))


def score_stored_predictions(
    run: RunFolder, examples: Sequence[Example], functions: FunctionSet, *, counts_decimal_trees: bool
) -> ScoredExamples:
    """Score the predictions that `run` stored for `examples`, a subset of its test examples parsed with `functions`."""
    keys = (example[:2] for example in read_examples(run.predictions_file, functions=functions))
    stored_rows = dict(zip(keys, read_predictions(run), strict=True))
    rows = [stored_rows[example[:2]] for example in examples]
    logits = np.array([read_logit(row) for row in rows], dtype=float)
    values = np.array([row.get("value") for row in rows], dtype=float)
    reasons = [row.get("reason", _UNRECORDED_REASON if row["probability"] is None else None) for row in rows]
    return score_outputs(examples, logits, values, reasons, load_twins(run), counts_decimal_trees=counts_decimal_trees)
