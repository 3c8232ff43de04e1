"""Compare the two sides of one equality at given points and precisions, within a work budget."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from fractions import Fraction

from ..numeric.array_evaluator import CandidatePoints, find_candidate_points
from ..numeric.balls import Arithmetic, Ball, EvaluationError, Failure, evaluate_ball, get_arithmetic
from ..numeric.sample_points import (
    GENERIC_POINTS,
    MODERATE_POINTS,
    SPECIAL_POINTS,
    Sample,
    SamplePoints,
    is_special_point,
)
from ..numeric.terms import Term
from ..numeric.work_budget import COST_FACTORS, DEFAULT_BUDGET, count_affordable_evaluations

_SCAN_COST_FACTOR = 3  # the work of a NumPy scan of all points, per unit of `Term.cost`
_MIN_CLOSE_BITS = 30  # of accuracy in both sides, for an undecided comparison to be CLOSE


class Outcome(enum.Enum):
    """The result of comparing two sides at one point."""

    AGREE = enum.auto()
    DIFFER = enum.auto()
    ONE_UNDEFINED = enum.auto()
    BOTH_UNDEFINED = enum.auto()
    CLOSE = enum.auto()  # equal at this precision, which does not exclude a smaller difference
    UNKNOWN = enum.auto()


UNDECIDED = (Outcome.CLOSE, Outcome.UNKNOWN)


def classify_failure(left: Ball | Failure, right: Ball | Failure) -> Outcome:
    """Return the outcome at a point where at least one of `left` and `right` is a `Failure`."""
    if any(isinstance(side, Failure) and side is not Failure.UNDEFINED for side in (left, right)):
        return Outcome.UNKNOWN  # a higher precision may give that side a value, even if the other is undefined
    return Outcome.BOTH_UNDEFINED if left is right else Outcome.ONE_UNDEFINED


class Comparison:
    """The claim that `left` and `right` are equal, or differ by at most `tolerance`, at the points of `sample`.

    `remaining_budget` is the remaining work budget, which each comparison reduces.
    """

    def __init__(
        self, left: Term, right: Term, tolerance: Fraction | None, sample: Sample = None, budget: int = DEFAULT_BUDGET
    ) -> None:
        self.left, self.right, self.tolerance, self.sample = left, right, tolerance, sample
        self.remaining_budget = budget
        self.cost = left.cost + (right.cost if right is not left else 0)
        self.has_variables = left.has_variables or right.has_variables
        self._has_gamma = left.has_gamma or right.has_gamma
        self.last_range_bits = 0.0  # `Ball.range_bits` of the most recently compared values
        # The first point with the outcome DIFFER, and the first generic one with ONE_UNDEFINED.
        self.mismatch_points: dict[Outcome, tuple[Sample, int]] = {}
        self.has_agreement = False  # whether both sides were defined and equal at some point
        self._compared_points: set[int] = set()
        self._is_scanned = False
        self.generic_points: Sequence[int] = range(len(sample)) if isinstance(sample, SamplePoints) else GENERIC_POINTS
        self.moderate_points = self.generic_points[: len(MODERATE_POINTS)]

    def count_points(self) -> int:
        """Return the number of points of `sample` at which the sides have been compared."""
        if not self.has_variables:
            return 1
        if self._is_scanned:
            return len(self.sample) if isinstance(self.sample, SamplePoints) else SPECIAL_POINTS.stop
        return len(self._compared_points)

    def count_affordable_comparisons(self, bits: int) -> int:
        """Return how many more comparisons at a precision of `bits` the remaining budget covers."""
        return count_affordable_evaluations(self.remaining_budget, self.cost, bits, self._has_gamma)

    def scan_points(self) -> CandidatePoints:
        """Compare the sides at all points with NumPy, and charge that to the budget."""
        self.remaining_budget = max(0, self.remaining_budget - self.cost * _SCAN_COST_FACTOR)
        self._is_scanned = True
        return find_candidate_points(self.left, self.right, self.sample)

    def compare_at(self, point: int, bits: int, *, is_relaxed: bool = False) -> Outcome:
        """Compare the sides at index `point` with a precision of `bits`. Return UNKNOWN if the budget is exhausted."""
        outcome = self._compare_sides(point, bits, is_relaxed)
        self._compared_points.add(point)
        self.has_agreement |= outcome is Outcome.AGREE
        if outcome is Outcome.DIFFER or (outcome is Outcome.ONE_UNDEFINED and not is_special_point(self.sample, point)):
            self.mismatch_points.setdefault(outcome, (self.sample, point))
        return outcome

    def _compare_sides(self, point: int, bits: int, is_relaxed: bool) -> Outcome:
        if not count_affordable_evaluations(self.remaining_budget, self.cost, bits, self._has_gamma):
            return Outcome.UNKNOWN
        self.remaining_budget -= self.cost * COST_FACTORS[bits]
        arithmetic = get_arithmetic(bits, is_relaxed)
        left = evaluate_ball(self.left, arithmetic, self.sample, point)
        right = evaluate_ball(self.right, arithmetic, self.sample, point)
        if isinstance(left, Ball) and isinstance(right, Ball):
            self.last_range_bits = max(left.range_bits, right.range_bits)
            return Outcome.AGREE if self.left is self.right else self._compare_balls(left, right, arithmetic)
        return classify_failure(left, right)

    def _compare_balls(self, left: Ball, right: Ball, arithmetic: Arithmetic) -> Outcome:
        try:
            difference = arithmetic.subtract_balls(left, right)
            if self.tolerance:
                return Outcome.AGREE if arithmetic.is_within(difference, self.tolerance) else Outcome.DIFFER
            return Outcome.AGREE if arithmetic.is_zero(difference) else Outcome.DIFFER
        except EvaluationError:
            is_accurate = (
                max(left.log2_error, right.log2_error)
                < max(left.log2_magnitude, right.log2_magnitude, 0) - _MIN_CLOSE_BITS
            )
            return Outcome.CLOSE if is_accurate else Outcome.UNKNOWN
