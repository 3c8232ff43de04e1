"""Counterexample search: the points and precisions at which the sides of an equality are compared for a verdict."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..expressions.operators import OPERATORS
from ..numeric.array_evaluator import find_candidate_points
from ..numeric.precision import Float64Backend
from ..numeric.sample_points import (
    GENERIC_POINTS,
    MODERATE_POINTS,
    SPECIAL_POINTS,
    Sample,
    SamplePoints,
    get_coordinates,
    is_special_point,
)
from ..numeric.terms import Term
from ..numeric.work_budget import COST_FACTORS, DEFAULT_BUDGET
from .breakpoints import MAX_VARIABLES, find_breakpoints, find_cut_arguments, sample_around_breakpoints
from .domain import Domain
from .overflow import generalize_comparison
from .side_comparison import UNDECIDED, Comparison, Outcome

_HIGH_PRECISIONS = tuple(COST_FACTORS)[1:]
# Maximum number of points to recheck where exactly one side is finite. Smallest magnitudes come first, since larger
# ones usually overflow.
_MAX_ONE_SIDED_POINTS = 3
_MAX_SCAN_RANGE_BITS = 12  # with a greater `Ball.range_bits`, the float64 scan may miss a difference


class Verdict(str, enum.Enum):
    """The truth value of an equation. In a boolean context, only TRUE is true."""

    TRUE = "true"
    FALSE = "false"
    UNDEFINED = "undefined"  # also if the values cannot be computed

    def __str__(self) -> str:
        return self.value

    def __bool__(self) -> bool:
        return self is Verdict.TRUE


SearchStrategy = Callable[[Comparison], set[Outcome]]


def decide_equality(
    comparison: Comparison, strategy: SearchStrategy, variable_count: int = 0, domain: Domain | None = None
) -> Verdict:
    """Return the verdict on `comparison`, from the outcomes of `strategy` and those around breakpoints."""
    outcomes = strategy(comparison)
    if outcomes.issubset(UNDECIDED) and (generalization := generalize_comparison(comparison)):
        if _derive_verdict(strategy(generalization.comparison)) is Verdict.TRUE:
            return Verdict.TRUE
        if generalization.is_refuted():
            return Verdict.FALSE
    if (comparison.left.is_piecewise or comparison.right.is_piecewise) and _derive_verdict(
        outcomes
    ) is not Verdict.FALSE:
        _compare_around_breakpoints(comparison, variable_count, domain, outcomes)
    return _derive_verdict(outcomes)


def search_minimal_points(comparison: Comparison) -> set[Outcome]:
    """Return the outcomes at as few points as suffice. A difference may be shown in float64, but not an agreement."""
    if isinstance(comparison.sample, SamplePoints):
        return search_many_points(comparison)
    first_outcome = comparison.compare_at(MODERATE_POINTS[0], Float64Backend.bits)
    if first_outcome is Outcome.DIFFER or (first_outcome is Outcome.AGREE and comparison.left is comparison.right):
        return {first_outcome}
    if comparison.left.is_piecewise or comparison.right.is_piecewise:
        return _search_piecewise(comparison)
    return {compare_adaptively(comparison) if first_outcome in UNDECIDED else first_outcome}


def search_many_points(comparison: Comparison) -> set[Outcome]:
    """Return the outcomes at high precision, at evenly spaced sample points and at the scan's candidates."""
    outcomes = {compare_adaptively(comparison)}
    if comparison.has_variables and Outcome.DIFFER not in outcomes:
        differing, not_finite, one_sided = comparison.scan_points()
        undefined_points = (*one_sided[:_MAX_ONE_SIDED_POINTS], *subsample_evenly(not_finite, 6))
        if isinstance(comparison.sample, SamplePoints):  # at integers, rounding error makes most points candidates
            undecided_points = _screen_points(comparison, differing, outcomes)
            points = (*undecided_points, *comparison.moderate_points, *subsample_evenly(comparison.generic_points, 20))
        else:
            points = (*subsample_evenly(GENERIC_POINTS[1:], 20), *SPECIAL_POINTS[:3], *differing)
        _compare_until_false(comparison, dict.fromkeys((*points, *undefined_points)), outcomes)
        _retry_at_finite_points(comparison, not_finite, outcomes)
    return outcomes


def _derive_verdict(outcomes: set[Outcome]) -> Verdict:
    if Outcome.DIFFER in outcomes:
        return Verdict.FALSE
    if Outcome.AGREE in outcomes:
        return Verdict.FALSE if Outcome.ONE_UNDEFINED in outcomes else Verdict.TRUE
    return Verdict.UNDEFINED


def compare_adaptively(comparison: Comparison) -> Outcome:
    """Return the outcome at the moderate point that the lowest precision decides, or else with a relaxed zero test."""
    points = comparison.moderate_points if comparison.has_variables else MODERATE_POINTS[:1]
    fallback_point, fallback_bits = points[0], Float64Backend.bits
    for level, bits in enumerate(_HIGH_PRECISIONS):
        affordable_count = comparison.count_affordable_comparisons(bits)
        if affordable_count < 2:  # one is reserved for the relaxed comparison
            break
        for point in points[: max(1, min(len(points) >> level, affordable_count // 8))]:
            outcome = _compare_at_point(comparison, point, bits)
            if outcome not in UNDECIDED:
                return outcome
            if outcome is Outcome.CLOSE or fallback_bits < bits:
                fallback_point, fallback_bits = point, bits
    return _compare_at_point(comparison, fallback_point, fallback_bits, is_relaxed=True)


def _search_piecewise(comparison: Comparison) -> set[Outcome]:
    """Return the outcomes over all sample points, for sides that may agree in one region and differ in another."""
    differing, not_finite, one_sided = comparison.scan_points()
    outcomes: set[Outcome] = set()
    candidates = (
        *subsample_evenly(differing, 32),
        *one_sided[:_MAX_ONE_SIDED_POINTS],
        *subsample_evenly(not_finite, 6),
    )
    undecided_points = _screen_points(comparison, candidates, outcomes)
    if Outcome.DIFFER in outcomes:
        return outcomes
    outcomes.add(compare_adaptively(comparison))
    is_scan_unreliable = comparison.last_range_bits > _MAX_SCAN_RANGE_BITS
    _compare_until_false(
        comparison, (*undecided_points, *(MODERATE_POINTS[1:] if is_scan_unreliable else ())), outcomes
    )
    _retry_at_finite_points(comparison, not_finite, outcomes)
    return outcomes


def _compare_around_breakpoints(
    comparison: Comparison, variable_count: int, domain: Domain | None, outcomes: set[Outcome]
) -> None:
    """Add to `outcomes` those in the intervals that are too narrow for the seeded points."""
    is_defined = Outcome.AGREE in outcomes
    sides = _strip_common_context(comparison) if is_defined else (comparison.left, comparison.right)
    if is_defined and sides[0] is sides[1]:
        return
    if not (points := sample_breakpoint_intervals(sides, comparison.sample, variable_count, domain)):
        return

    inner = Comparison(*sides, None, points, DEFAULT_BUDGET // 8)
    differing, not_finite, one_sided = inner.scan_points()
    inner_outcomes = {Outcome.AGREE}
    candidates = (*subsample_evenly(differing, 12), *one_sided[:_MAX_ONE_SIDED_POINTS])
    _compare_until_false(inner, subsample_evenly(_screen_points(inner, candidates, inner_outcomes), 2), inner_outcomes)
    outer = Comparison(comparison.left, comparison.right, None, points, DEFAULT_BUDGET // 4)
    outer.mismatch_points = comparison.mismatch_points
    if inner.mismatch_points:
        inner_mismatches = (point for _, point in inner.mismatch_points.values())
        _compare_until_false(outer, (*inner_mismatches, *subsample_evenly(differing, 6)), outcomes)
    _retry_at_finite_points(outer, not_finite, outcomes)


def sample_breakpoint_intervals(
    sides: tuple[Term, Term], sample: Sample, variable_count: int, domain: Domain | None
) -> SamplePoints | None:
    """Return points of `domain` at and between the breakpoints of `sides`, or None if there are none to add."""
    arguments = find_cut_arguments(sides)
    if not arguments or variable_count > MAX_VARIABLES:
        return None
    base_points = np.array([get_coordinates(sample, variable)[:2] for variable in range(variable_count)])
    if domain:
        arguments += domain.cut_arguments
    points = sample_around_breakpoints(find_breakpoints(arguments, tuple(base_points[:, 0].tolist())), base_points)
    return domain.filter_points(points) if points and domain else points


def _strip_common_context(comparison: Comparison) -> tuple[Term, Term]:
    """Return A and B for sides f(A) and f(B). These differ only where A and B do, so f's breakpoints are irrelevant."""
    left, right = comparison.left, comparison.right
    while left is not right and left.func == right.func:
        left_args, right_args = left.args, right.args
        is_commutative = left.func in OPERATORS and OPERATORS[left.func].is_commutative
        if is_commutative and (left_args[0] is right_args[1] or left_args[1] is right_args[0]):
            right_args = right_args[::-1]
        unequal_pairs = [pair for pair in zip(left_args, right_args, strict=True) if pair[0] is not pair[1]]
        if len(unequal_pairs) != 1:
            break
        left, right = unequal_pairs[0]
    if left is comparison.left or left is right:
        return left, right
    # If A and B differ at many points, f is not injective, as in |A| = |-A|, and must be kept.
    differing_count = len(find_candidate_points(left, right, comparison.sample).differing)
    if differing_count > len(comparison.generic_points) // 8:
        return comparison.left, comparison.right
    return left, right


def _screen_points(comparison: Comparison, points: Sequence[int], outcomes: set[Outcome]) -> Sequence[int]:
    """Compare at `points` in float64 until the sides differ. Return up to ten points with an UNKNOWN outcome."""
    undecided_points = []
    max_point_count = max(
        2, comparison.count_affordable_comparisons(Float64Backend.bits) // 8
    )  # most of the budget is for high precision
    for point in subsample_evenly(points, max_point_count):
        outcome = _compare_at_point(comparison, point, Float64Backend.bits)
        outcomes.add(outcome)
        if outcome is Outcome.DIFFER:
            return ()
        if outcome is Outcome.UNKNOWN:
            undecided_points.append(point)
    return subsample_evenly(undecided_points, 10)


def _retry_at_finite_points(comparison: Comparison, not_finite: list[int], outcomes: set[Outcome]) -> None:
    """If `outcomes` imply UNDEFINED, add those at generic points that are not in `not_finite`."""
    if _derive_verdict(outcomes) is Verdict.UNDEFINED:
        finite_points = sorted(set(comparison.generic_points) - set(not_finite))
        _compare_until_false(comparison, subsample_evenly(finite_points, 6), outcomes)


def _compare_until_false(comparison: Comparison, points: Iterable[int], outcomes: set[Outcome]) -> None:
    """Add to `outcomes` the high-precision outcome at each of `points`, until they imply FALSE."""
    for point in points:
        if _derive_verdict(outcomes) is Verdict.FALSE:
            break
        outcome = _compare_at_point(comparison, point, _HIGH_PRECISIONS[0])
        if outcome is Outcome.UNKNOWN or (outcome is Outcome.CLOSE and point in MODERATE_POINTS):
            outcome = _compare_at_point(comparison, point, _HIGH_PRECISIONS[1])
        outcomes.add(outcome)


def _compare_at_point(comparison: Comparison, point: int, bits: int, *, is_relaxed: bool = False) -> Outcome:
    """Return the outcome at `point`, or CLOSE where a special point does not support a verdict.

    A pole at a special point is isolated, and agreement there counts only if the point was selected for the equation.
    """
    outcome = comparison.compare_at(point, bits, is_relaxed=is_relaxed)
    if outcome in (Outcome.DIFFER, Outcome.UNKNOWN) or not is_special_point(comparison.sample, point):
        return outcome
    return outcome if outcome is Outcome.AGREE and isinstance(comparison.sample, SamplePoints) else Outcome.CLOSE


def subsample_evenly(points: Sequence[int], count: int) -> Sequence[int]:
    """Return at most `count` of `points`, evenly spaced from the first to the last."""
    if len(points) <= count:
        return points
    return [points[step * (len(points) - 1) // (count - 1)] for step in range(count)]
