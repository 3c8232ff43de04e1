"""The search for a simple counterexample to a false equality."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from functools import lru_cache
from itertools import cycle, islice
from typing import NamedTuple

from ..expressions.tree import EquationTree
from ..numeric.adaptive_evaluation import evaluate_adaptively, substitute_point
from ..numeric.conditions import Condition
from ..numeric.float_bounds import FALLBACK_ERRORS, BoundedFloat, evaluate_with_bound
from ..numeric.precision import Float64Backend
from ..numeric.terms import RATIONAL, Exact, intern_leaf, normalize_rational
from ..numeric.work_budget import COST_FACTORS
from .side_comparison import Comparison, Outcome
from .value_formatting import FormattedValues, format_float_values, format_side_values

Point = Mapping[str, Exact]

_MISMATCHES = (Outcome.DIFFER, Outcome.ONE_UNDEFINED)

_WORK_BUDGET = 200_000  # in the units of `COST_FACTORS`, for all the points of one equality
_SUBSTITUTION_COST = 4  # for each node, to substitute the values of a point
_SIMPLE_VALUES: tuple[Exact, ...] = (1, -1, 0, 2, -2, 3, -3, 4, -4, 5, -5, Fraction(1, 2), Fraction(-1, 2))
_MAX_DIGITS = 20
_SIDE_CACHE_SIZE = 1 << 15
_POLE_OFFSET = Fraction(1, 1009)


class Counterexample(NamedTuple):
    """A point at which the sides differ or only one is defined, and their values there."""

    point: Point
    values: FormattedValues | None  # None if they cannot be computed


class PointChecker:
    """Compares the sides of `equality` at given points that meet `conditions`, within one fixed work budget."""

    def __init__(self, equality: EquationTree, conditions: Sequence[EquationTree] = ()) -> None:
        self.equality, self.conditions = equality, conditions
        names = _list_variables(equality.args[0]) + _list_variables(equality.args[1])
        node_count = equality.size
        for condition in conditions:
            names += _list_variables(condition)
            node_count += condition.size
        self.variables = list(dict.fromkeys(names))
        self._cost_per_point = _SUBSTITUTION_COST * node_count
        self._budget = _WORK_BUDGET

    def compare_at(self, point: Point, bits: int = Float64Backend.bits) -> Outcome:
        """Compare the sides at `point` with `bits` of precision. UNKNOWN outside the domain or the budget."""
        self._budget -= self._cost_per_point
        if self._budget < 0 or not self._is_in_domain(point):
            return Outcome.UNKNOWN
        sides = self._substitute_point(point)
        sides.remaining_budget = self._budget
        outcome = sides.compare_at(0, bits)
        self._budget = sides.remaining_budget
        return outcome

    def has_float_difference(self, point: Point) -> bool:
        """Return whether the sides differ at `point` in float64. The fast path does not check the conditions."""
        try:
            (left, left_error), (right, right_error) = (evaluate_with_bound(side, point) for side in self.equality.args)
        except FALLBACK_ERRORS:
            return self.compare_at(point) is Outcome.DIFFER
        return abs(left - right) > 2 * (left_error + right_error)

    def find_counterexample(self, known_point: Point | None) -> Counterexample | None:
        """Return a counterexample at small integers, or else at `known_point` with as few digits as possible."""
        for values in _list_integer_points(len(self.variables)):
            if counterexample := self._try_point(dict(zip(self.variables, values, strict=True))):
                return counterexample
        if known_point is None:
            return None
        point = self._simplify_point(dict(known_point)) if known_point else known_point
        return Counterexample(point, format_side_values(self._substitute_point(point)))

    def _substitute_point(self, point: Point) -> Comparison:
        fractions = {name: Fraction(value) for name, value in point.items()}
        left, right = self.equality.args
        return Comparison(substitute_point(left, fractions), substitute_point(right, fractions), None)

    def _try_point(self, point: dict[str, int]) -> Counterexample | None:
        """Return `point` as a counterexample if the sides differ there. Plain floats are tried first."""
        if not self.conditions:
            items = tuple(point.items())
            left = _evaluate_in_floats(self.equality.args[0], items)
            if left and (right := _evaluate_in_floats(self.equality.args[1], items)):
                values = format_float_values(left, right)
                if values or abs(left[0] - right[0]) <= left[1] + right[1]:
                    return values and Counterexample(point, values)
        differs = point and self.compare_at(point) is Outcome.DIFFER
        return Counterexample(point, format_side_values(self._substitute_point(point))) if differs else None

    def _is_in_domain(self, point: Point) -> bool:
        values = {
            name: intern_leaf(RATIONAL, normalize_rational(value)) for name, value in point.items() if self.conditions
        }
        conditions = (Condition.from_tree(tree, values) for tree in self.conditions)
        return all(evaluate_adaptively(condition.term, condition.is_satisfied) for condition in conditions)

    def _simplify_point(self, point: dict[str, Exact]) -> Point:
        """Replace each coordinate of the counterexample `point` by the simplest value that keeps its outcome.

        Candidates get only the precision at which `point` shows a mismatch, since confirming an agreement costs more.
        """
        outcomes = ((bits, self.compare_at(point, bits)) for bits in COST_FACTORS)
        bits, expected = next(((bits, outcome) for bits, outcome in outcomes if outcome in _MISMATCHES), (0, None))

        def is_counterexample(candidate: Point) -> bool:
            if self.compare_at(candidate, bits) is not expected:
                return False
            # A side that is undefined only at `candidate` has an isolated pole, which does not make an equation false.
            nearby = {name: value + _POLE_OFFSET for name, value in candidate.items()}
            return expected is Outcome.DIFFER or self.compare_at(nearby, bits) in (expected, Outcome.UNKNOWN)

        for name in point if expected else ():
            candidates = ({**point, name: value} for value in _iterate_simple_values(point[name]) if self._budget > 0)
            point = next(filter(is_counterexample, candidates), point)
        return point


# The sides in a generated file recur, and most of them differ at the first point.
@lru_cache(maxsize=_SIDE_CACHE_SIZE)
def _list_variables(tree: EquationTree) -> tuple[str, ...]:
    return tuple({node.varname: None for node in tree.preOrder() if node.func == "Symbol"})


@lru_cache(maxsize=_SIDE_CACHE_SIZE)
def _evaluate_in_floats(side: EquationTree, point_items: tuple[tuple[str, int], ...]) -> BoundedFloat | None:
    try:
        return evaluate_with_bound(side, dict(point_items))
    except FALLBACK_ERRORS:
        return None


@lru_cache(maxsize=16)
def _list_integer_points(variable_count: int) -> list[tuple[int, ...]]:
    """Return the points to try first. Some have unequal coordinates, since equal ones hide a swap of variables."""
    patterns = ((1,), range(1, variable_count + 1), (-1,), (1, -1), (-1, 1), (0,), (2,), (-2,))
    return list(dict.fromkeys(tuple(islice(cycle(pattern), variable_count)) for pattern in patterns))


def _iterate_simple_values(value: Exact) -> Iterator[Exact]:
    """Yield `_SIMPLE_VALUES`, and then `value` rounded down and up to one significant digit, two, and so on."""
    yield from _SIMPLE_VALUES
    for digit_count in range(1, _MAX_DIGITS + 1):
        contexts = (Context(digit_count, rounding) for rounding in (ROUND_FLOOR, ROUND_CEILING))
        neighbours = {Fraction(context.divide(value.numerator, value.denominator)) for context in contexts}
        yield from sorted(neighbours, key=lambda rounded: (rounded.denominator, abs(rounded - value), rounded))
