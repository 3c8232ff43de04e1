"""Decide rigorously whether conditions hold at a point, or fail on a whole box."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction

from ...expressions.grammar import IS_INTEGER
from ...numeric.arb_backend import use_precision
from ...numeric.conditions import Condition
from ...numeric.terms import Term, substitute_variables
from .enclosures import MAX_BITS, count_bits, enclose_term
from .expansions import build_rational
from .intervals import ZERO, Interval, Status, enclose_rational
from .normalization import expand_term

Point = Mapping[int, Fraction]  # by variable index

ALLOWED_SIGNS = {
    "Lt": frozenset({-1}),
    "Le": frozenset({-1, 0}),
    "Gt": frozenset({1}),
    "Ge": frozenset({0, 1}),
    "Ne": frozenset({-1, 1}),
    "Eq": frozenset({0}),
}


def is_violated(func: str, value: Interval) -> bool:
    """Return whether the relation `func` fails for every value in `value`."""
    if func == "Ne" and value.status is Status.COMPLEX:  # the oracle lets a complex value differ from 0
        return False
    if value.is_empty:
        return True
    if func == IS_INTEGER:
        return bool(value.low.ceil() > value.high)
    signs = ALLOWED_SIGNS[func]
    return not (
        (-1 in signs and value.low < ZERO)
        or (1 in signs and value.high > ZERO)
        or (0 in signs and value.low <= ZERO <= value.high)
    )


def choose_precision(point: Point) -> int:
    """Return a precision that resolves the coordinates of `point`."""
    return min(64 + max(map(count_bits, point.values()), default=0), MAX_BITS)


def verify_point(conditions: Sequence[Condition], point: Point) -> bool:
    """Return whether it is proved that all `conditions` hold at `point`."""
    bits = choose_precision(point)
    for precision in (bits, 4 * bits):
        undecided = []
        with use_precision(precision):
            box = {index: enclose_rational(value) for index, value in point.items()}
            memo: dict[Term, Interval] = {}
            for condition in conditions:
                value = enclose_term(condition.term, box, memo)
                if is_violated(condition.func, value):
                    return False
                if value.status is not Status.DEFINED or not _is_satisfied(condition, value, point):
                    undecided.append(condition)
        if not (conditions := undecided):
            return True
    return False


def _is_satisfied(condition: Condition, value: Interval, point: Point) -> bool:
    """Return whether `condition`, which is defined at `point` and not violated by its enclosure `value`, holds."""
    if value.low == value.high or (value.sign and condition.func != IS_INTEGER):
        return condition.func != IS_INTEGER or bool(value.low.is_integer())
    values = {index: build_rational(coordinate) for index, coordinate in point.items()}
    exact = expand_term(substitute_variables(condition.term, values))
    if (rational := exact.rational) is None:
        return False
    return rational.denominator == 1 if condition.func == IS_INTEGER else exact.sign in ALLOWED_SIGNS[condition.func]
