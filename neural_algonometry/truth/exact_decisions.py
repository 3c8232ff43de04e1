"""Combine the prover with the counterexample search.

Float64 refutes most false equations at one point, and one normal form proves most true ones. The rest are sampled.
If no sample refutes a piecewise equation, the prover splits it into pieces, and the sides are compared in each piece
that it cannot prove.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import NamedTuple

from ..algebra.prover.claims import Claim, PiecePoints, Status
from ..algebra.prover.proofs import Prover
from ..algebra.prover.real_terms import convert_rational
from ..algebra.regions.feasibility import decide_feasibility
from ..numeric.adaptive_evaluation import evaluate_adaptively
from ..numeric.balls import Ball, Failure, evaluate_ball, get_arithmetic
from ..numeric.conditions import Condition
from ..numeric.precision import Float64Backend
from ..numeric.sample_points import Sample
from ..numeric.terms import RATIONAL, Term, build_term, intern_leaf, substitute_variables
from ..numeric.work_budget import COST_FACTORS, DEFAULT_BUDGET
from .breakpoints import MAX_VARIABLES, find_cut_arguments
from .domain import Domain
from .search import SearchStrategy, Verdict, compare_adaptively, decide_equality
from .side_comparison import UNDECIDED, Comparison, Outcome

OPEN_PIECE = "the sides differ for some signs of their parts, and it is open whether those signs occur"
INCOMPUTABLE_PIECE = "the sides have different formulas on part of the domain, where their values are beyond computing"
IRRATIONAL_JUMP = "the sides differ at an irrational point where a function jumps"

_ARB_BITS = tuple(COST_FACTORS)[1]
_MAX_COMPARED_POINTS = 24
_MAX_SOLVED_ARGUMENTS = 6
_MAX_SOLVED_COST = 40  # of an argument whose signs are solved for without the prover
_NEARBY_OFFSET = Fraction(1, 2**150)


class Decision(NamedTuple):
    """A verdict, and what it rests on."""

    verdict: Verdict
    is_proved: bool = False
    sample_count: int = 0
    cause: str | None = None
    coordinates: tuple[Fraction, ...] | None = None  # of a counterexample that is not a sample point


_PROVED, _FALSE = Decision(Verdict.TRUE, is_proved=True), Decision(Verdict.FALSE)


def decide_exactly(
    comparison: Comparison,
    strategy: SearchStrategy,
    variable_count: int,
    domain: Domain | None,
    *,
    requires_proof: bool,
) -> Decision:
    """Decide `comparison` on `domain`. Unless `requires_proof`, omit the attempts that cannot change the verdict."""
    left, right, sample = comparison.left, comparison.right, comparison.sample
    outcome = comparison.compare_at(0, Float64Backend.bits)
    if outcome is Outcome.DIFFER:
        return _FALSE
    is_piecewise = left.is_piecewise or right.is_piecewise
    # Meromorphic sides that agree at a generic point agree everywhere, and Arb's values are shared between equations.
    needs_prover = requires_proof or is_piecewise or domain
    if not needs_prover and (outcome is Outcome.AGREE or comparison.compare_at(0, _ARB_BITS) is Outcome.AGREE):
        return Decision(Verdict.TRUE, sample_count=1)
    is_defined = outcome in (Outcome.AGREE, Outcome.CLOSE) or all(
        isinstance(_evaluate_in_float(side, sample), Ball) for side in (left, right)
    )
    claim = Claim(left, right, tuple(domain.conditions) if domain else (), variable_count, is_defined)
    may_agree = partial(_may_agree, sample)
    if is_defined and (decision := _prove_without_splits(claim, may_agree)):
        return decision

    verdict = decide_equality(comparison, strategy, variable_count, domain)
    if verdict is Verdict.FALSE and comparison.mismatch_points:
        return _FALSE
    if not is_defined:
        claim = claim._replace(is_defined=comparison.has_agreement)
        if (claim.is_defined or outcome is Outcome.UNKNOWN) and (decision := _prove_without_splits(claim, may_agree)):
            return decision
    sampled = Decision(verdict, sample_count=comparison.count_points() if verdict else 0)
    if verdict is not Verdict.TRUE or not (is_piecewise or requires_proof) or variable_count > MAX_VARIABLES:
        return sampled
    prover = Prover(may_agree, splits_cases=True)
    status = prover.prove_claim(claim)
    if status is Status.PROVED:
        return _PROVED
    if not is_piecewise:
        return sampled
    points = prover.points
    if prover.is_exhausted or left.has_gamma or right.has_gamma:  # the pieces of a binomial are single points
        points = PiecePoints.fromkeys(_iterate_sign_points(claim), False) | points
    if decision := _compare_at_points(claim, points):
        return decision
    # A user's function in a condition is only ever sampled.
    if status is Status.OPEN and not any(term.has_user_function for _, term in claim.conditions):
        return Decision(Verdict.UNDEFINED, cause=OPEN_PIECE)
    return sampled._replace(sample_count=sampled.sample_count + min(len(points), _MAX_COMPARED_POINTS))


def decide_without_sample(left: Term, right: Term, domain: Domain) -> Decision:
    """Decide an equality on a `domain` that the seeded points miss. It is true only if that is proved."""
    claim = Claim(left, right, tuple(domain.conditions), domain.variable_count, False)
    points = decide_feasibility(claim.conditions, claim.variable_count).points
    if decision := _compare_at_points(claim, dict.fromkeys(points, False)):
        return decision
    if any(_compare_at_point(claim, point) is Outcome.AGREE for point in points):
        for splits_cases in (False, True):
            prover = Prover(_may_agree_always, splits_cases=splits_cases)
            if prover.prove_claim(claim._replace(is_defined=True)) is Status.PROVED:
                return _PROVED
        return _compare_at_points(claim, prover.points) or Decision(
            Verdict.UNDEFINED, cause="the domain cannot be sampled, and no proof was found"
        )
    return Decision(Verdict.UNDEFINED)


def is_rounding_proved(comparison: Comparison) -> bool:
    """Return whether Arb's rigorous enclosure puts the constant sides of `comparison` within its tolerance."""
    return Comparison(comparison.left, comparison.right, comparison.tolerance).compare_at(0, _ARB_BITS) is Outcome.AGREE


def _prove_without_splits(claim: Claim, may_agree: Callable[[Term, Term], bool]) -> Decision | None:
    status = Prover(may_agree, splits_cases=False).prove_claim(claim)
    return _PROVED if status is Status.PROVED else _FALSE if status is Status.REFUTED else None


def _evaluate_in_float(term: Term, sample: Sample) -> Ball | Failure:
    return evaluate_ball(term, get_arithmetic(Float64Backend.bits, False), sample, 0)


def _may_agree(sample: Sample, first: Term, second: Term) -> bool:
    """Return False if the float64 values of the terms differ at the first point of `sample`."""
    left, right = _evaluate_in_float(first, sample), _evaluate_in_float(second, sample)
    if not isinstance(left, Ball) or not isinstance(right, Ball):
        return True
    return bool(abs(left.number - right.number) <= 2.0 ** min(max(left.log2_error, right.log2_error) + 8, 1000))


def _iterate_sign_points(claim: Claim) -> Iterator[tuple[Fraction, ...]]:
    """Yield a point at and on each side of each breakpoint of the simple arguments, at any magnitude."""
    arguments = find_cut_arguments((claim.left, claim.right))
    simple_arguments = (arg for arg in arguments if arg.term.cost <= _MAX_SOLVED_COST and not arg.term.is_piecewise)
    for argument in islice(simple_arguments, _MAX_SOLVED_ARGUMENTS):
        for level in argument.levels:
            term = build_term("Add", argument.term, intern_leaf(RATIONAL, -level)) if level else argument.term
            for relation in ("Lt", "Gt", "Eq"):
                yield from decide_feasibility(
                    (*claim.conditions, Condition(relation, term)), claim.variable_count
                ).points[:1]


def _compare_at_points(claim: Claim, points: PiecePoints) -> Decision | None:
    """Return FALSE for a counterexample among `points`, or UNDEFINED if a failing piece cannot be evaluated."""
    decision = None
    for candidate in sorted(points, key=lambda point: not points[point])[:_MAX_COMPARED_POINTS]:
        point = tuple(value for value in candidate if isinstance(value, Fraction))
        if len(point) < len(candidate):
            if _is_in_domain(claim, candidate) and _compare_at_point(claim, candidate) is Outcome.DIFFER:
                return Decision(Verdict.FALSE, cause=IRRATIONAL_JUMP)
            continue
        outcome = _compare_at_point(claim, point)
        if outcome is Outcome.ONE_UNDEFINED and not claim.has_integers:  # an isolated pole is no counterexample
            neighbours = (
                tuple(value + sign * _NEARBY_OFFSET / (index + 1) for index, value in enumerate(point))
                for sign in (1, -1)
            )
            if all(_compare_at_point(claim, neighbour) is outcome for neighbour in neighbours):
                outcome = Outcome.DIFFER
        if outcome is Outcome.DIFFER:
            return Decision(Verdict.FALSE, coordinates=point)
        if outcome is Outcome.UNKNOWN and points[point]:
            decision = Decision(Verdict.UNDEFINED, cause=INCOMPUTABLE_PIECE)
    return decision


def _convert_point(point: Sequence[Fraction | Term]) -> dict[int, Term]:
    return {index: value if isinstance(value, Term) else convert_rational(value) for index, value in enumerate(point)}


def _is_in_domain(claim: Claim, point: Sequence[Fraction | Term]) -> bool:
    values = _convert_point(point)
    return all(evaluate_adaptively(substitute_variables(c.term, values), c.is_satisfied) for c in claim.conditions)


def _compare_at_point(claim: Claim, point: Sequence[Fraction | Term]) -> Outcome:
    """Compare the sides at the exact `point`, with the prover where ball arithmetic does not decide."""
    values = _convert_point(point)
    left, right = (substitute_variables(side, values) for side in (claim.left, claim.right))
    outcome = compare_adaptively(Comparison(left, right, None, None, DEFAULT_BUDGET // 8))
    if outcome in UNDECIDED and (
        decision := _prove_without_splits(Claim(left, right, (), 0, False), _may_agree_always)
    ):
        return Outcome.AGREE if decision.verdict else Outcome.DIFFER
    return outcome


def _may_agree_always(first: Term, second: Term) -> bool:
    return True
