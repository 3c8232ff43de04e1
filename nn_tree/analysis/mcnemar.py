"""McNemar's test of the accuracy difference between two models on the same equations."""

import math
from bisect import bisect_left
from statistics import NormalDist
from typing import NamedTuple

from ..runs.run_directory import Record

SIGNIFICANCE_LEVEL = 0.05
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE_LEVEL / 2)
_RESOLUTION = 10**9  # bisection steps per unit of accuracy difference


class PairedTest(NamedTuple):
    """The 2x2 table of the two models' correct and wrong predictions, with McNemar's test of it."""

    both_right: int
    only_first: int
    only_second: int
    both_wrong: int

    @property
    def equations(self) -> int:
        return sum(self)

    @property
    def accuracies(self) -> tuple[float, float]:
        first, second = self.both_right + self.only_first, self.both_right + self.only_second
        return first / self.equations, second / self.equations

    @property
    def difference(self) -> float:
        """The first model's accuracy minus the second's."""
        return (self.only_first - self.only_second) / self.equations

    @property
    def p_value(self) -> float:
        """The exact two-sided p-value: the binomial test of the discordant pairs with probability 1/2."""
        discordant_count, min_count = self.only_first + self.only_second, min(self.only_first, self.only_second)
        log_scale = math.lgamma(discordant_count + 1) - discordant_count * math.log(2)
        tail = (
            math.exp(log_scale - math.lgamma(k + 1) - math.lgamma(discordant_count - k + 1))
            for k in range(min_count + 1)
        )
        return 1.0 if discordant_count - 2 * min_count <= 1 else 2 * math.fsum(tail)

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    @property
    def interval(self) -> tuple[float, float]:
        """Tango's 95% score interval for `difference`, continuity-corrected to agree with the exact test."""
        return (
            _compute_lower_limit(self.only_first, self.only_second, self.equations),
            -_compute_lower_limit(self.only_second, self.only_first, self.equations),
        )

    def to_dict(self) -> Record:
        """Return the fields that `--json` prints."""
        derived = ("equations", "accuracies", "difference", "interval", "p_value", "significant")
        return {name: getattr(self, name) for name in (*self._fields, *derived)}


def _compute_lower_limit(wins: int, losses: int, count: int) -> float:
    """Return the lower confidence limit of (`wins` - `losses`) / `count`, by bisection on Tango's score statistic."""

    def is_plausible(step: int) -> bool:
        difference = step / _RESOLUTION
        # The maximum-likelihood loss probability, given `difference`, is the root of a quadratic.
        linear = (2 * count - wins + losses) * difference - wins - losses
        discriminant = linear**2 + 8 * count * losses * difference * (1 - difference)
        loss_probability = (math.sqrt(max(discriminant, 0)) - linear) / (4 * count)
        variance = count * (2 * loss_probability + difference * (1 - difference))
        return wins - losses - count * difference - 1 <= _Z * math.sqrt(max(variance, 0))

    steps = range(-_RESOLUTION, _RESOLUTION + 1)
    return steps[bisect_left(steps, True, key=is_plausible)] / _RESOLUTION
