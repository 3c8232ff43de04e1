"""The effect of "+ data": the accuracy difference between paired runs with and without function evaluations."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy import stats

from .row_results import RowResult


class PairedEffect(NamedTuple):
    """Symbolic test accuracies in percent, one for each seed. Equal indices have the same seed and equations."""

    label: str
    train_fraction: float
    without_data: list[float]
    with_data: list[float]
    color: str | None

    @property
    def differences(self) -> list[float]:
        return [after - before for before, after in zip(self.without_data, self.with_data, strict=True)]

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% confidence interval of the mean difference; None for a single seed."""
        differences = self.differences
        if len(differences) < 2:
            return None
        radius = float(stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences))
        return statistics.fmean(differences) - radius, statistics.fmean(differences) + radius


def compute_paired_effects(results: Sequence[RowResult]) -> list[PairedEffect]:
    """Pair consecutive `results`: a model without function evaluations, and then the same model with them."""
    effects = []
    for pair in zip(results[::2], results[1::2], strict=True):
        without_data, with_data = (
            [100 * test["symbolic_accuracy"] for test in result.read_test_metrics()] for result in pair
        )
        row = pair[0].row
        effects.append(PairedEffect(row.label, row.settings.train_fraction, without_data, with_data, row.entry.colour))
    return effects
