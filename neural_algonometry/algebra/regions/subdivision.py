"""Prove infeasibility by bisecting boxes, bounded or not, until each violates a condition."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from flint import arb

from ...numeric.arb_backend import use_precision
from ...numeric.conditions import Condition
from ...numeric.terms import Term, find_variables
from .enclosures import Box, enclose_term
from .intervals import ZERO, Interval, round_down, round_up
from .verification import is_violated

_MAX_WORK = 12_000  # in the units of `Term.cost`
_MAX_BOXES = 300
_PRECISION = 128


def is_box_infeasible(conditions: Sequence[Condition], boxes: Sequence[Box], integer_variables: frozenset[int]) -> bool:
    """Return whether it is proved that no point of `boxes` meets all `conditions`."""
    cost = sum(condition.term.cost for condition in conditions)
    variables = sorted({index for condition in conditions for index in find_variables(condition.term)})
    pending = deque((box, 0) for box in boxes)
    with use_precision(_PRECISION):
        for _ in range(min(_MAX_WORK // cost + 1, _MAX_BOXES)):
            if not pending:
                break
            box, depth = pending.popleft()
            box = {index: _round_inward(box[index]) if index in integer_variables else box[index] for index in box}
            memo: dict[Term, Interval] = {}
            if any(value.is_empty for value in box.values()) or any(
                is_violated(func, enclose_term(term, box, memo)) for func, term in conditions
            ):
                continue
            if not (wide := [index for index in variables if box[index].low < box[index].high]):
                return False
            index = wide[depth % len(wide)]
            low, high, _ = box[index]
            middle = _choose_split(low, high)
            halves = [Interval(low, middle), Interval(middle, high)]
            if index in integer_variables:
                halves[1] = Interval(round_down(middle.floor() + 1), high)
            pending += (({**box, index: half}, depth + 1) for half in halves)
    return not pending


def _round_inward(value: Interval) -> Interval:
    return Interval(
        round_down(value.low.ceil()) if value.low.is_finite() else value.low,
        round_up(value.high.floor()) if value.high.is_finite() else value.high,
    )


def _choose_split(low: arb, high: arb) -> arb:
    """Return an exact point at which to bisect: 0, the midpoint, or one that squares the magnitude of a half-line."""
    if low < ZERO < high:
        return ZERO
    if not high.is_finite():
        return (low * low + low + 1).mid()
    if not low.is_finite():
        return (high - high * high - 1).mid()
    return ((low + high) / 2).mid()
