"""The limit on the work of one evaluation or comparison.

Work is counted and not timed, so that a verdict never depends on the machine or on what was judged before.
"""

from __future__ import annotations

from .precision import Float64Backend

# Each precision in bits, with an upper bound on the microseconds that one unit of `Term.cost` takes at it.
COST_FACTORS = {Float64Backend.bits: 1, 320: 10, 1024: 25, 4096: 200, 16384: 2500}
DEFAULT_BUDGET = 700_000
_MAX_GAMMA_BITS = 1024  # the cost of the gamma function grows faster with the precision than `COST_FACTORS` does


def count_affordable_evaluations(budget: int, cost: int, bits: int, has_gamma: bool) -> int:
    """Return how many evaluations of terms with total `cost` fit in `budget` at a precision of `bits`."""
    return 0 if has_gamma and bits > _MAX_GAMMA_BITS else budget // (cost * COST_FACTORS[bits])
