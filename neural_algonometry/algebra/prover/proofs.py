"""Prove an equality: by congruence, by one normal form for the whole domain, or by one for each piece of it."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import prod

from ...expressions.grammar import IS_INTEGER
from ...expressions.operators import OPERATORS
from ...numeric.conditions import Condition
from ...numeric.terms import (
    VARIABLE,
    Term,
    build_term,
    intern_leaf,
    list_subterms,
    substitute_variables,
)
from .attempts import Attempt
from .claims import Claim, PiecePoints, Status
from .definedness import prove_requirements
from .field import Budget, Field, LimitError, RingSizeError, UndefinedError, get_ring
from .floors import find_floor_periods
from .normal_form import Normalizer
from .patterns import PLACEHOLDER, abstract_shared_subterms, are_independent
from .polynomial_terms import expand_polynomial
from .real_terms import convert_rational
from .signs import SignOracle

_RING_SIZES = (24, 72, 264)
_BUDGET = 1_500_000  # of a `Prover`, beyond which it starts no further attempt
_ATTEMPT_BUDGET = 3_000_000
_MAX_FULL_BUDGET_COST = 300  # beyond this, case splits on nested branches rarely succeed
_MAX_RESIDUE_CASES = 36
_PATTERN_BUDGET = 300_000
_MAX_FAILED_LEVELS = 2  # further levels rarely succeed where the whole equality does not


class Prover:
    """Proof attempts within one work budget.

    `points` collects points of the pieces on which an attempt failed, where the sides may differ. `may_agree` is a
    numeric test that rules out a proof for a pair of subterms.
    """

    def __init__(self, may_agree: Callable[[Term, Term], bool], *, splits_cases: bool) -> None:
        self.points: PiecePoints = {}
        self._may_agree, self._splits_cases = may_agree, splits_cases
        self.is_exhausted = False  # whether a limit kept some piece from being examined
        self._remaining_work = _BUDGET

    def prove_claim(self, claim: Claim) -> Status:
        """Try to prove `claim`. A proof shows equality wherever both sides are defined, and equal domains."""
        return self._prove_by_congruence(claim, is_root=True)[0]

    def _prove_by_congruence(self, claim: Claim, *, is_root: bool = False) -> tuple[Status, int]:
        """Return the status of `claim`, and the number of levels below it at which a normal form failed."""
        left, right = claim.left, claim.right
        if left is right and claim.is_defined:
            return Status.PROVED, 0
        ring = get_ring(_RING_SIZES[0])
        if (polynomial := expand_polynomial(left, ring)) is not None and polynomial == expand_polynomial(right, ring):
            return Status.PROVED, 0
        inner_status, failure_count = Status.UNKNOWN, 0
        if claim.is_defined and (pairs := self._pair_arguments(left, right)):
            for first, second in pairs:
                inner_status, failure_count = self._prove_by_congruence(claim._replace(left=first, right=second))
                if inner_status is not Status.PROVED:
                    break
            else:
                return Status.PROVED, 0
        if failure_count >= _MAX_FAILED_LEVELS and not is_root:
            return inner_status, failure_count
        if claim.is_defined and not claim.has_integers and _prove_as_pattern(left, right):
            return Status.PROVED, 0
        status = None
        if self._remaining_work > 0:
            status, points, work = _attempt_proof(claim, self._splits_cases)
            if self._splits_cases and status is not Status.PROVED and (periodic := _attempt_periodic_proof(claim)):
                status, points = periodic[0], points | periodic[1]
            self._remaining_work -= work
            # That inner arguments differ on a piece says nothing of the terms around them.
            self.points = (self.points if status is None else dict.fromkeys(self.points, False)) | points
        if status is None:
            self.is_exhausted = True
            status = Status.OPEN if inner_status is Status.OPEN else Status.UNKNOWN
        return status, failure_count + 1

    def _pair_arguments(self, left: Term, right: Term) -> list[tuple[Term, Term]]:
        """Return pairs of distinct arguments that may agree, and whose equality implies that of the terms."""
        if left.func != right.func or not left.args:
            return []
        is_commutative = OPERATORS[left.func].is_commutative
        for args in (right.args, right.args[::-1]) if is_commutative else (right.args,):
            pairs = [(first, second) for first, second in zip(left.args, args, strict=True) if first is not second]
            if all(self._may_agree(*pair) for pair in pairs):
                return pairs
        return []


@lru_cache(maxsize=1 << 12)
def _attempt_proof(claim: Claim, splits_cases: bool) -> tuple[Status | None, PiecePoints, int]:
    """Compare normal forms in the smallest ring that suffices.

    Return the status, or None if a limit is exceeded; the points of the unproved pieces; and the work done.
    """
    is_nested = claim.left.is_piecewise and claim.left.cost + claim.right.cost > _MAX_FULL_BUDGET_COST
    allowed_work = _ATTEMPT_BUDGET // (4 if is_nested and splits_cases else 1)
    budget, points, status = Budget(allowed_work), PiecePoints(), None
    for ring_size in _RING_SIZES:
        attempt = Attempt(claim, ring_size, budget, points)
        try:
            status = attempt.prove_pieces() if splits_cases else attempt.prove_piece(None)
        except RingSizeError:
            continue
        except (LimitError, RecursionError):
            pass
        break
    return status, points, allowed_work - budget.remaining


def _attempt_periodic_proof(claim: Claim) -> tuple[Status, PiecePoints] | None:
    """Prove `claim` with period*n + x for each variable x under a floor, where n is an integer and 0 <= x < period."""
    periods = find_floor_periods((claim.left, claim.right), get_ring(_RING_SIZES[0]))
    if not periods or not claim.is_defined:
        return None
    values, bounds = {}, []
    for index, (variable, period) in enumerate(periods.items(), claim.variable_count):
        remainder, quotient = intern_leaf(VARIABLE, variable), intern_leaf(VARIABLE, index)
        values[variable] = build_term("Add", build_term("Mul", convert_rational(period), quotient), remainder)
        excess = build_term("Add", remainder, convert_rational(-period))
        bounds += [Condition(IS_INTEGER, quotient), Condition("Ge", remainder), Condition("Lt", excess)]
    conditions = [
        condition
        if condition.func == IS_INTEGER and condition.term.func == VARIABLE
        else Condition(condition.func, substitute_variables(condition.term, values))
        for condition in claim.conditions
    ]
    left, right = (substitute_variables(side, values) for side in (claim.left, claim.right))
    # A pole at one value of n would be a whole interval of x.
    shifted = Claim(left, right, (*conditions, *bounds), claim.variable_count + len(periods), True, False)
    # The remainder of an integer variable takes each of its values in turn.
    integers = [variable for variable in periods if variable in claim.integer_variables]
    if prod(periods[variable] for variable in integers) > _MAX_RESIDUE_CASES:
        return None
    statuses, points = set(), PiecePoints()
    for residues in product(*(range(periods[variable]) for variable in integers)):
        fixed = dict(zip(integers, residues, strict=True))
        status, case_points, _ = _attempt_proof(
            shifted.substitute_values(dict(zip(integers, map(convert_rational, residues), strict=True))), True
        )
        statuses.add(status)
        for point, is_failing in case_points.items():
            coordinates = [
                fixed.get(index, 0) + value * (index not in fixed)
                for index, value in enumerate(point)
                if isinstance(value, Fraction)
            ]
            if len(coordinates) == len(point):
                for index, (variable, period) in enumerate(periods.items(), claim.variable_count):
                    coordinates[variable] += period * coordinates[index]
                points[tuple(coordinates[: claim.variable_count])] = is_failing
    return Status.PROVED if statuses == {
        Status.PROVED
    } else Status.OPEN if Status.OPEN in statuses else Status.UNKNOWN, points


def _prove_as_pattern(left: Term, right: Term) -> bool:
    """Return whether the sides, which have a value at a generic point, are an instance of a proved pattern."""
    left_pattern, right_pattern, instances = abstract_shared_subterms(left, right)
    if not instances or (leaf_sets := _prove_pattern(left_pattern, right_pattern)) is None:
        return False
    return not (left.is_piecewise or right.is_piecewise) or all(
        are_independent([instances[int(leaf.value)] if leaf.func == PLACEHOLDER else leaf for leaf in leaves])
        for leaves in leaf_sets
    )


@lru_cache(maxsize=1 << 12)
def _prove_pattern(left: Term, right: Term) -> set[frozenset[Term]] | None:
    """Return the sets of leaves that must be independent in an instance, or None without a proof."""
    budget = Budget(_PATTERN_BUDGET)
    for ring_size in _RING_SIZES:
        normalizer = Normalizer(SignOracle(Field(get_ring(ring_size), budget), None), has_integers=False)
        try:
            values = normalizer.normalize_sides(left, right)
            if len(values) < 2 or not normalizer.signs.is_zero(normalizer.field.cross_subtract(*values)):
                return None
            terms = prove_requirements(normalizer, left, right, is_defined=True, has_integers=False, is_pattern=True)
        except RingSizeError:
            continue
        except (LimitError, UndefinedError):
            return None
        if terms is None:
            return None
        return {frozenset(t for t in list_subterms(term) if t.func in (PLACEHOLDER, VARIABLE)) for term in terms}
    return None
