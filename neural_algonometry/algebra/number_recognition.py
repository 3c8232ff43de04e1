"""Recognition of closed forms from floating-point values. The results are heuristic: the oracle must verify them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

import numpy as np

from .polynomials import Monomial, Polynomial, collect_terms, make_monomial, make_term

_HALF = Fraction(1, 2)
_BASIS_CONSTANTS: dict[Monomial, float] = {
    (): 1,
    **{make_monomial([(str(n), _HALF)]): math.sqrt(n) for n in (2, 3, 5, 6, 7, 10, 15)},
    make_monomial([("pi", 1)]): math.pi,
    make_monomial([("E", 1)]): math.e,
}
_FACTORS: dict[Monomial, float] = {
    **{make_monomial([("pi", n)]): math.pi**n for n in (1, 2, -1)},
    **{make_monomial([(f"log({n})", 1)]): math.log(n) for n in (2, 3, 5)},
    **{make_monomial([(str(n), Fraction(1, 3))]): n ** (1 / 3) for n in (2, 3, 4, 5, 6, 7)},
}
_MULTIPLES, _DIVISORS = np.meshgrid(np.arange(-60, 61), np.arange(1, 13))


def recognize_fraction(value: complex) -> Fraction | None:
    """Return `value` as a fraction, or None unless the denominator is small enough to rule out a coincidence."""
    if not abs(value) < 1e13 or abs(value.imag) > 1e-12 * abs(value):
        return None
    fraction = Fraction(value.real).limit_denominator(max(1, min(10_000, int(1e5 / math.sqrt(1 + abs(value))))))
    error = abs(fraction - value.real)
    return fraction if error <= min(1e-12 * abs(value), 1e-4) or abs(value) < 1e-15 else None


def iter_closed_forms(value: complex) -> Iterator[Polynomial]:
    """Yield closed forms that approximate `value`, such as 3/4, 5*pi/6, 2*sqrt(3), log(6) or 2 + sqrt(3)."""
    if (fraction := recognize_fraction(value)) is not None:
        yield make_term(fraction)
        return
    if not 1e-9 < abs(value) < 1e9 or abs(value.imag) > 1e-12 * abs(value):
        return
    real, sign = value.real, 1 if value.real > 0 else -1
    if square := recognize_fraction(real**2):
        radicand = square.numerator * square.denominator
        coefficient = max(n for n in range(1, min(math.isqrt(radicand), 2_000) + 1) if radicand % n**2 == 0)
        yield make_term(Fraction(sign * coefficient, square.denominator), (str(radicand // coefficient**2), _HALF))
    for factor_monomial, factor in _FACTORS.items():
        if multiple := recognize_fraction(real / factor):
            yield {factor_monomial: multiple}
    if abs(real) < 15 and (argument := recognize_fraction(math.exp(real))):
        yield make_term(1, (f"log({argument})", 1))
    if exponent := recognize_fraction(math.log(abs(real))):
        yield make_term(sign, ("E" if exponent == 1 else f"exp({exponent})", 1))
    # Search for integers with real = (m*first_value + n*second_value)/divisor.
    for (first, first_value), (second, second_value) in combinations(_BASIS_CONSTANTS.items(), 2):
        multiples = (real * _DIVISORS - second_value * _MULTIPLES) / first_value
        for index in np.flatnonzero((np.abs(multiples - multiples.round()) < 1e-11) & (np.abs(multiples) < 1e3))[:1]:
            m, n, divisor = (round(float(grid.flat[index])) for grid in (multiples, _MULTIPLES, _DIVISORS))
            yield collect_terms([(first, Fraction(m, divisor)), (second, Fraction(n, divisor))])


def format_roundings(value: complex) -> list[str]:
    """Return `value` rounded to increasing precision, from two decimal places (two significant digits if small)."""
    if not 1e-12 < abs(value) < 1e12 or abs(value.imag) > 1e-12 * abs(value):
        return []
    min_decimals = 2 if abs(value) >= 0.01 else 1 - math.floor(math.log10(abs(value)))
    return [f"{value.real:.{decimals}f}" for decimals in range(min_decimals, min_decimals + 6)]
