"""Choose a generic rational, short as a decimal, between two exact constants."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache

from flint import arb

from .enclosures import MAX_BITS
from .expansions import Expansion, UnsupportedError
from .intervals import convert_to_fraction

POINT_COUNT = 3
_GENERIC_HUNDREDTHS = (73, 137, 219, 43, 167, 59, 113, 241, 83, 191, 37)
_GENERIC_INTEGERS = (7, 12, 5, 11, 6, 13, 9, 14, 17, 10, 19)
_LOG10_2 = math.log10(2)
_MAX_MAGNITUDE = arb(2) ** (MAX_BITS // 4)


@lru_cache(maxsize=2**10)
def get_generic_value(variable: int, variant: int, is_integer: bool = False) -> Fraction:
    """Return a value for an unconstrained `variable`: positive in variant 0, negative in 1, and otherwise mixed."""
    cycle, index = divmod(POINT_COUNT * variable + variant, len(_GENERIC_INTEGERS))
    sign = -1 if variant == 1 or (variant > 1 and (variable + variant) % 2) else 1
    if is_integer:
        return Fraction(sign * (_GENERIC_INTEGERS[index] + 15 * cycle))
    return Fraction(sign * (10 * _GENERIC_HUNDREDTHS[index] + 7 * cycle), 1000)


def round_to_decimal(value: Fraction, tolerance: Fraction) -> Fraction:
    """Return a short decimal within the positive `tolerance` of `value`."""
    log2_tolerance = tolerance.numerator.bit_length() - tolerance.denominator.bit_length() - 1
    step = Fraction(10) ** math.floor(log2_tolerance * _LOG10_2)
    return round(value / step) * step


def choose_between(
    low: Fraction | None, high: Fraction | None, variable: int, variant: int, is_integer: bool = False
) -> Fraction | None:
    """Return a generic value strictly between `low` and `high`, where None is unbounded, or None if there is none."""
    generic = get_generic_value(variable, variant, is_integer)
    if (low is None or low < generic) and (high is None or generic < high):
        return generic
    if low is not None and high is not None:
        width = high - low
        value = low + width * (abs(get_generic_value(variable, variant)) * Fraction(7, 20) % Fraction(9, 10))
        if is_integer:
            first, last = math.floor(low) + 1, math.ceil(high) - 1
            return Fraction(min(max(round(value), first), last)) if first <= last else None
        value = min(max(value, low + width / 10), high - width / 10)
        return round_to_decimal(value, width / 40) if width > 0 else None
    end, direction = (high or Fraction(0), -1) if low is None else (low, 1)
    if is_integer:
        return round(end) + direction * abs(generic)
    distance = abs(generic) * max(Fraction(1), abs(end) / 8)
    return round_to_decimal(end + direction * distance, distance / 20)


@lru_cache(maxsize=2**10)
def bound_constant(constant: Expansion, bits: int) -> tuple[Fraction, Fraction]:
    """Return rational bounds of `constant` from a precision of `bits`."""
    if (rational := constant.rational) is not None:
        return Fraction(rational), Fraction(rational)
    value = constant.enclose_constant(bits)
    if not all(end.is_zero() or 1 / _MAX_MAGNITUDE < abs(end) < _MAX_MAGNITUDE for end in value[:2]):
        raise UnsupportedError
    return convert_to_fraction(value.low), convert_to_fraction(value.high)


def find_inner_bounds(low: Expansion | None, high: Expansion | None) -> tuple[Fraction | None, Fraction | None]:
    """Return rationals at or just inside the constants `low` < `high`, where None is unbounded."""
    for bits in (64, 256, 4096):
        first = None if low is None else bound_constant(low, bits)[1]
        last = None if high is None else bound_constant(high, bits)[0]
        if first is None or last is None or first < last:
            return first, last
    raise UnsupportedError
