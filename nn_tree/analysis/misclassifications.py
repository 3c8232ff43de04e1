"""Equations whose prediction differs from their label, with the oracle's evidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.truth.evidence import Evidence
from neural_algonometry.truth.oracle import Verdict

from ..models.interface import Scores, compute_probabilities
from ..runs.run_directory import Record

Mask = NDArray[np.bool_]

DEFAULT_MISTAKE_LIMIT = 5


class Misclassification(NamedTuple):
    """An example whose prediction differs from its label."""

    place: str  # the source location, as in "line 7"
    equation: EquationTree
    label: bool
    probability: float  # the model's, that the equation is true
    evidence: Evidence

    @property
    def label_is_wrong(self) -> bool:
        """Whether the oracle's verdict agrees with the model. False if the verdict is neither true nor false."""
        return self.evidence.verdict is (Verdict.FALSE if self.label else Verdict.TRUE)

    def to_dict(self) -> Record:
        """Return the fields that `--json` prints."""
        row = {"place": self.place, "equation": str(self.equation), "label": int(self.label)}
        return {
            **row,
            "probability": self.probability,
            "label_is_wrong": self.label_is_wrong,
            **self.evidence.to_dict(),
        }

    def __repr__(self) -> str:
        oracle_result = ", ".join(filter(None, (str(self.evidence.verdict), self.evidence.summary)))
        summary = f"label: {str(self.label).lower():<5}  model: {self.probability:.4f}  oracle: {oracle_result}"
        return f"{self.place}: {self.equation}\n    {summary}{'  <- the label is wrong' if self.label_is_wrong else ''}"


def select_by_confidence(
    examples: Sequence[Example], logits: Scores, mask: Mask, limit: int | None
) -> list[Misclassification]:
    """Return the `limit` (None: all) examples in `mask` with the largest absolute `logits`. Only those are judged."""
    if limit is not None and limit < 0:
        raise InputError(f"limit, the number of mistakes, must be at least 0, not {limit}")
    rows = np.flatnonzero(mask & ~np.isnan(logits))  # a missing score is an error with no output to list
    rows = rows[np.argsort(-np.abs(logits[rows]), kind="stable")][:limit]  # probabilities would tie at 0 and 1
    mistakes = []
    for row, prediction in zip(rows.tolist(), compute_probabilities(logits[rows]).tolist(), strict=True):
        equation, label, location, _ = examples[row]
        mistakes.append(
            Misclassification(location or f"examples[{row}]", equation, bool(label), prediction, Evidence(equation))
        )
    return mistakes


def format_misclassifications(title: str, mistakes: Sequence[Misclassification], total: int) -> list[str]:
    """Return one paragraph that lists `mistakes` out of `total` under `title`, or no paragraph if there are none."""
    return ["\n".join([f"{title} ({len(mistakes):,} of {total:,}):", *map(repr, mistakes)])] if mistakes else []
