"""Rigorous interval arithmetic with exact Arb endpoints, which may be infinite. Callers hold `use_precision`."""

from __future__ import annotations

import enum
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from flint import arb, fmpq

from ...numeric.terms import Exact

INFINITY, NEGATIVE_INFINITY, ZERO = arb.pos_inf(), arb.neg_inf(), arb(0)


class Status(enum.IntEnum):
    """What is known of a value at every point of a box."""

    DEFINED = 0  # defined and real, as are all intermediate values
    REAL = 1  # the same, wherever it is defined
    COMPLEX = 2  # possibly not real


class Interval(NamedTuple):
    """An enclosure of the real values that a term takes. It says nothing of the values that are not real."""

    low: arb
    high: arb
    status: Status = Status.DEFINED

    @property
    def is_empty(self) -> bool:
        return bool(self.low > self.high)

    @property
    def sign(self) -> int | None:
        """The sign of every enclosed value, or None if they differ."""
        if self.low > ZERO:
            return 1
        if self.high < ZERO:
            return -1
        return 0 if self.low == self.high else None


REAL_LINE = Interval(NEGATIVE_INFINITY, INFINITY)
UNKNOWN = Interval(NEGATIVE_INFINITY, INFINITY, Status.COMPLEX)


def create_empty(status: Status) -> Interval:
    """Return the enclosure of a term that has no real value."""
    return Interval(INFINITY, NEGATIVE_INFINITY, max(status, Status.REAL))


def round_down(ball: arb) -> arb:
    """Return an exact lower bound of `ball`."""
    return ball.lower() if ball.is_finite() else ball if ball == INFINITY else NEGATIVE_INFINITY


def round_up(ball: arb) -> arb:
    """Return an exact upper bound of `ball`."""
    return ball.upper() if ball.is_finite() else ball if ball == NEGATIVE_INFINITY else INFINITY


def enclose_ball(ball: arb, status: Status = Status.DEFINED) -> Interval:
    """Return the interval of `ball`. One that is not finite may contain a pole."""
    if ball.is_finite():
        return Interval(ball.lower(), ball.upper(), status)
    return Interval(NEGATIVE_INFINITY, INFINITY, max(status, Status.REAL))


def enclose_rational(value: Exact) -> Interval:
    """Return an interval around `value`, of zero width for an integer of any size."""
    if value.denominator == 1:
        return Interval(exact := arb(value.numerator), exact)
    return enclose_ball(arb(fmpq(value.numerator, value.denominator)))


def convert_to_fraction(endpoint: arb) -> Fraction:
    """Return the finite `endpoint` exactly."""
    mantissa, exponent = endpoint.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def add_intervals(first: Interval, second: Interval) -> Interval:
    """Enclose the sum. Two values that are not real can have any real sum."""
    if first.status is second.status is Status.COMPLEX:
        return UNKNOWN
    status = max(first.status, second.status)
    if first.is_empty or second.is_empty:
        return create_empty(status)
    return Interval(round_down(first.low + second.low), round_up(first.high + second.high), status)


def negate_interval(value: Interval) -> Interval:
    """Enclose the negation, which python-flint rounds."""
    return Interval(round_down(-value.high), round_up(-value.low), value.status)


def multiply_intervals(first: Interval, second: Interval) -> Interval:
    """Enclose the product. A value that is not real times a real one is real only if that is 0."""
    if first.status is second.status is Status.COMPLEX:
        return UNKNOWN
    status = max(first.status, second.status)
    if first.is_empty or second.is_empty:
        return create_empty(status) if first.sign and second.sign else Interval(ZERO, ZERO, status)
    products = [ZERO if a.is_zero() or b.is_zero() else a * b for a in first[:2] for b in second[:2]]
    return Interval(min(map(round_down, products)), max(map(round_up, products)), status)


def invert_interval(value: Interval) -> Interval:
    """Enclose the reciprocal."""
    low, high, status = value
    if value.is_empty or value.sign == 0:
        return create_empty(status)
    if value.sign:
        return Interval(round_down(1 / high), round_up(1 / low), status)
    return Interval(
        round_down(1 / high) if low.is_zero() else NEGATIVE_INFINITY,
        round_up(1 / low) if high.is_zero() else INFINITY,
        max(status, Status.REAL),
    )


def compute_absolute(value: Interval) -> Interval:
    """Enclose the absolute value."""
    if value.status is Status.COMPLEX:
        return Interval(ZERO, INFINITY, Status.COMPLEX)
    if value.low >= ZERO:
        return value
    negated = negate_interval(value)
    return Interval(max(negated.low, ZERO), max(value.high, negated.high), value.status)


def apply_increasing(
    function: Callable[[arb], arb], value: Interval, domain: Interval = REAL_LINE, image: Interval = REAL_LINE
) -> Interval:
    """Enclose `function`, which increases from `domain` onto `image`, and is real nowhere else on the real line."""
    low, high, status = value
    if low < domain.low or high > domain.high:
        status = Status.COMPLEX
    if low > high or high < domain.low or low > domain.high:
        return create_empty(status)
    for end, limit in zip(domain[:2], image[:2], strict=True):
        if end.is_finite() and not limit.is_finite() and low <= end <= high:  # a logarithmic singularity
            status = max(status, Status.REAL)
    at_low, at_high = enclose_ball(function(low)), enclose_ball(function(high))
    return Interval(
        image.low if low <= domain.low else max(image.low, at_low.low),
        image.high if high >= domain.high else min(image.high, at_high.high),
        status,
    )


def intersect_intervals(first: Interval, second: Interval) -> Interval:
    """Return the intersection, with the status of `first`."""
    return Interval(max(first.low, second.low), min(first.high, second.high), first.status)
