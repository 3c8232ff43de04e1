"""The normal form of a short polynomial term, which needs no `Field` and is cached between equations."""

from __future__ import annotations

from functools import lru_cache

from flint import fmpq, fmpq_mpoly

from ...numeric.terms import RATIONAL, VARIABLE, Term
from .field import Ring, count_coefficient_bits

_MAX_CACHED_TERMS = 32
_MAX_CACHED_EXPONENT = 6
_MAX_CACHED_BITS = 200


@lru_cache(maxsize=1 << 15)
def expand_polynomial(term: Term, ring: Ring) -> fmpq_mpoly | None:
    """Return `term` if it is a short polynomial in the variables and pi, and otherwise None.

    Such a term is defined everywhere and adds no generator, so the result is shared between equations.
    """
    func = term.func
    if func == RATIONAL:
        number = fmpq(term.value.numerator, term.value.denominator)
        return ring.one * number if number.height_bits() <= _MAX_CACHED_BITS else None
    if func == VARIABLE:
        return ring.variables[int(term.value)].polynomial if term.value < ring.variable_capacity else None
    if func not in ("Add", "Mul", "Pow"):
        return ring.pi.polynomial if func == "Pi" else None
    if (first := expand_polynomial(term.args[0], ring)) is None:
        return None
    if (second := expand_polynomial(term.args[1], ring)) is None:
        return None
    if func != "Pow":
        result = first + second if func == "Add" else first * second
    elif first.is_one():
        return first
    else:
        exponent = second.leading_coefficient()
        if not second.is_constant() or exponent.q > 1 or abs(exponent) > _MAX_CACHED_EXPONENT or len(first) > 4:
            return None
        if exponent >= 0:
            result = first ** int(exponent)
        elif first.is_constant() and not first.is_zero():
            result = ring.one * first.leading_coefficient() ** int(exponent)
        else:
            return None
    is_short = len(result) <= _MAX_CACHED_TERMS and count_coefficient_bits(result) <= _MAX_CACHED_BITS
    return result if is_short else None
