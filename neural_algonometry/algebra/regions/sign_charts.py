"""Solve conditions in one variable by testing each critical point, and one point of each interval between them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cmp_to_key, lru_cache
from itertools import pairwise
from typing import NamedTuple

from ...expressions.grammar import IS_INTEGER
from ...numeric.arb_backend import use_precision
from ...numeric.conditions import Condition
from ...numeric.terms import Term, substitute_variables
from .coordinates import bound_constant, choose_between, find_inner_bounds
from .critical_points import find_critical_points
from .enclosures import enclose_term
from .expansions import Expansion, UnsupportedError
from .intervals import INFINITY, NEGATIVE_INFINITY, Interval, Status, enclose_rational
from .normalization import expand_term
from .verification import ALLOWED_SIGNS, choose_precision, is_violated

_MAX_CRITICAL_POINTS = 80
_PRECISION = 192


class Cell(NamedTuple):
    """The open interval between two constants, where None is unbounded, or a single point if they are identical."""

    low: Expansion | None
    high: Expansion | None

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.low is self.high

    def enclose_values(self) -> Interval:
        """Return an interval that contains this cell."""
        return Interval(
            NEGATIVE_INFINITY if self.low is None else self.low.enclose_constant(_PRECISION).low,
            INFINITY if self.high is None else self.high.enclose_constant(_PRECISION).high,
        )

    def choose_value(self, variable: int, variant: int, is_integer: bool) -> Fraction | None:
        """Return a generic rational in this cell, or None if none is found."""
        if self.is_point and self.low is not None:
            return None if self.low.rational is None else Fraction(self.low.rational)
        return choose_between(*find_inner_bounds(*self), variable, variant, is_integer)


def find_feasible_cells(conditions: Sequence[Condition], variable: int, window: Cell, is_integer: bool) -> list[Cell]:
    """Return cells that cover the solutions in the closure of `window`. A condition that is not solved is ignored."""
    ends = [end for end in window if end is not None]
    points, solved = dict.fromkeys(ends), []
    for condition in conditions:
        found = None if condition.func == IS_INTEGER else _list_points(condition.term, variable, window)
        if found is not None and len(points) + len(found) <= _MAX_CRITICAL_POINTS:
            points.update(dict.fromkeys(found))
            solved.append(condition)
    ordered = sorted(points, key=cmp_to_key(_compare_constants))
    start = 0 if window.low is None else ordered.index(window.low)
    stop = len(ordered) if window.high is None else ordered.index(window.high) + 1
    ordered = ordered[start:stop]
    edges = [*([None] if window.low is None else []), *ordered, *([None] if window.high is None else [])]
    intervals = [Cell(*pair) for pair in pairwise(edges)]
    cells = [cell for cell in intervals if _may_hold_inside(solved, variable, cell)]
    cells += [Cell(point, point) for point in ordered if _may_hold_at(conditions, solved, variable, point, intervals)]
    return [cell for cell in cells if not is_integer or _may_contain_integer(cell)]


@lru_cache(maxsize=2**11)
def _list_points(term: Term, variable: int, window: Cell) -> list[Expansion] | None:
    with suppress(UnsupportedError), use_precision(_PRECISION):
        points = list(dict.fromkeys(find_critical_points(term, {variable: window.enclose_values()})))
        if all(point.sign is not None for point in points):
            return points
    return None


@lru_cache(maxsize=2**11)
def _enclose_constant(constant: Expansion) -> Interval:
    return constant.enclose_constant(_PRECISION)


def _compare_constants(first: Expansion, second: Expansion) -> int:
    left, right = _enclose_constant(first), _enclose_constant(second)
    if left.high < right.low or right.high < left.low:
        return -1 if left.high < right.low else 1
    if not (sign := (first - second).sign):  # equal constants in different forms
        raise UnsupportedError
    return sign


@lru_cache(maxsize=2**11)
def _enclose_inside(term: Term, variable: int, cell: Cell) -> Interval | None:
    """Enclose `term` at one point of `cell`, or return None if its sign there says nothing of the other points."""
    if (sample := cell.choose_value(variable, 0, False)) is None:
        return None
    with use_precision(2 * choose_precision({variable: sample})):
        value = enclose_term(term, {variable: enclose_rational(sample)})
    return value if value.status is Status.DEFINED or value.is_empty else None


def _may_hold_inside(solved: Sequence[Condition], variable: int, cell: Cell) -> bool:
    values = ((func, _enclose_inside(term, variable, cell)) for func, term in solved)
    return not any(value is not None and is_violated(func, value) for func, value in values)


def _may_hold_at(
    conditions: Sequence[Condition], solved: Sequence[Condition], variable: int, point: Expansion, cells: list[Cell]
) -> bool:
    box = {variable: _enclose_constant(point)}
    with use_precision(_PRECISION):
        values = {condition: enclose_term(condition.term, box) for condition in conditions}
    if any(is_violated(condition.func, value) for condition, value in values.items()):
        return False
    for condition, value in values.items():
        func, term = condition
        if func == IS_INTEGER or (value.sign and value.status is Status.DEFINED):
            continue
        # By continuity, a strict inequality that holds at a point cannot have the opposite sign next to it.
        if func in ("Lt", "Gt") and condition in solved and not _has_jump(term):
            for cell in (cell for cell in cells if point in cell):
                nearby = _enclose_inside(term, variable, cell)
                if nearby is not None and not nearby.is_empty and is_violated(func, nearby):
                    return False
        exact = expand_term(substitute_variables(term, {variable: point.term}))
        if _has_zero_divisor(exact) or (not exact and 0 not in ALLOWED_SIGNS[func]):
            return False
    return True


def _has_jump(term: Term) -> bool:
    return term.has_variables and (term.func == "acot" or any(map(_has_jump, term.args)))


def _has_zero_divisor(value: Expansion) -> bool:
    """Return whether `value` has a negative power or a logarithm of 0."""
    atoms: Iterator[Term] = (atom for monomial in value.coefficients for atom, _ in monomial)
    return any(
        atom.func in ("Pow", "log")
        and not expand_term(atom.args[0])
        and (atom.func == "log" or expand_term(atom.args[1]).sign == -1)
        for atom in atoms
    )


def _may_contain_integer(cell: Cell) -> bool:
    if cell.low is None or cell.high is None:
        return True
    low, high = bound_constant(cell.low, _PRECISION)[0], bound_constant(cell.high, _PRECISION)[1]
    if cell.is_point:
        return math.ceil(low) <= high
    return math.floor(low) + 1 < high
