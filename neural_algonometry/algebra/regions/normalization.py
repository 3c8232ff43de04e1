"""Convert a term to an `Expansion` that equals it wherever it is defined, with exact values of special constants."""

from __future__ import annotations

from fractions import Fraction
from functools import cache, lru_cache
from math import factorial

from flint import fmpz

from ...expressions.functions import Function
from ...expressions.operators import OPERATORS, OfReciprocal, Quotient
from ...numeric.terms import RATIONAL, Exact, Term
from .enclosures import MAX_BITS, IsolatedRoot, count_bits
from .expansions import (
    ONE,
    PI,
    ZERO,
    Atom,
    E,
    Expansion,
    UnsupportedError,
    collect_monomials,
    expand_atom,
    expand_rational,
    intern_atom,
    reduce_monomial,
)

HALF = Fraction(1, 2)
_MAX_EXPANDED_DEGREE = 24
_MAX_FACTORED_BITS = 64
_MAX_FACTORIAL = 1000


@lru_cache(maxsize=2**13)
def expand_term(term: Term) -> Expansion:
    """Return the expansion of `term`. A product that would be too large stays an atom."""
    if term.func == RATIONAL:
        return expand_rational(term.value)
    if isinstance(term, Atom | IsolatedRoot):
        return expand_atom(term)
    if not term.args:
        return expand_atom(intern_atom(term.func, value=term.value))
    return apply_function(term.head, *map(expand_term, term.args))


def apply_function(head: str | Function, *operands: Expansion) -> Expansion:
    """Return the expansion of `head(*operands)`."""
    try:
        result = _apply_rule(head, *operands) if isinstance(head, str) else None
    except UnsupportedError:
        result = None
    return expand_atom(intern_atom(head, *operands)) if result is None else result


def raise_expansion(base: Expansion, exponent: Exact) -> Expansion:
    """Return the principal power of `base`."""
    return apply_function("Pow", base, expand_rational(exponent))


def divide_expansions(dividend: Expansion, divisor: Expansion) -> Expansion:
    """Return the quotient."""
    return dividend * (Fraction(1, divisor.rational) if divisor.rational else raise_expansion(divisor, -1))


def _apply_rule(name: str, first: Expansion, second: Expansion = ZERO) -> Expansion | None:
    semantics = OPERATORS[name].semantics
    if name in ("Add", "Mul"):
        return first + second if name == "Add" else first * second
    if name == "Pow":
        if (exponent := second.rational) is not None:
            return _expand_power(first, exponent)
        return _expand_exponential(second * _expand_logarithm(first)) if first.sign == 1 else None
    if name == "log":
        return divide_expansions(_expand_logarithm(first), _expand_logarithm(second))
    if name == "exp":
        return _expand_exponential(first)
    if name in ("sinh", "cosh"):
        return (_expand_exponential(first) + _expand_exponential(-first) * (1 if name == "cosh" else -1)) * HALF
    if isinstance(semantics, Quotient):
        numerator = apply_function(semantics.numerator, first) if semantics.numerator else ONE
        return divide_expansions(numerator, apply_function(semantics.denominator, first))
    if first.has_variables:
        return None
    if isinstance(semantics, OfReciprocal):
        return apply_function(semantics.inner, raise_expansion(first, -1)) if first.sign else None
    if name == "Abs":
        return None if first.sign is None else first * first.sign
    if name == "real_root":
        return raise_expansion(first, Fraction(1, second.rational)) if second.rational and first.sign == 1 else None
    if name == "factorial" and (count := first.rational) is not None:
        return expand_rational(factorial(int(count))) if count % 1 == 0 and 0 <= count <= _MAX_FACTORIAL else None
    if name in ("sin", "cos") and (turns := divide_expansions(first, PI).rational) is not None:
        return _tabulate_special_values().get((name, PI * (turns % 2)))
    return _tabulate_special_values().get((name, first))


def _factor_rational(value: Exact) -> dict[Term, Exact]:
    """Return the exponent of each prime in the positive `value`. A large integer is left unfactored."""
    exponents: dict[Term, Exact] = {}
    for integer, sign in ((value.numerator, 1), (value.denominator, -1)):
        factors = fmpz(integer).factor() if integer.bit_length() <= _MAX_FACTORED_BITS else [(integer, 1)]
        exponents.update({intern_atom(RATIONAL, value=int(prime)): sign * count for prime, count in factors})
    return exponents


def _factor_positive_constant(value: Expansion) -> dict[Term, Exact] | None:
    """Return the exponents of the atoms and primes whose product is `value`, if all are positive constants."""
    if len(value.coefficients) != 1 or value.has_variables:
        return None
    ((monomial, coefficient),) = value.coefficients.items()
    # An exponential of a complex number can be positive, and its powers are not principal ones.
    if coefficient.numerator < 0 or any(
        atom.func == "exp" or expand_atom(atom).sign != 1 for atom, _ in monomial if atom.args
    ):
        return None
    if any(not atom.args and atom.func not in (RATIONAL, "Pi", "Exp1") for atom, _ in monomial):
        return None
    exponents = _factor_rational(coefficient)
    for atom, exponent in monomial:
        exponents[atom] = exponents.get(atom, 0) + exponent
    return exponents


def _expand_power(base: Expansion, exponent: Exact) -> Expansion | None:
    magnitude = abs(Fraction(exponent))
    if not base:
        return None if exponent < 0 else ZERO if exponent else ONE
    if len(base.coefficients) > 1:
        if exponent.denominator != 1 or exponent == -1 or magnitude > _MAX_EXPANDED_DEGREE:
            return None
        power, factor = ONE, base if exponent > 0 else raise_expansion(base, -1)
        for _ in range(abs(int(exponent))):
            power *= factor
        return power
    ((monomial, coefficient),) = base.coefficients.items()
    if magnitude * (count_bits(coefficient) + sum(count_bits(atom.value) for atom, _ in monomial)) > 4 * MAX_BITS:
        return None
    if exponent.denominator == 1:
        exponents = {atom: power * exponent for atom, power in monomial}
        return collect_monomials([reduce_monomial(exponents, Fraction(coefficient) ** int(exponent))])
    if (factors := _factor_positive_constant(base)) is not None:
        return collect_monomials([reduce_monomial({atom: power * exponent for atom, power in factors.items()}, 1)])
    return expand_atom(base.term, exponent) if base.has_variables and not base.term.args else None


def _expand_logarithm(value: Expansion) -> Expansion:
    if (factors := _factor_positive_constant(value)) is None:
        return expand_atom(intern_atom("log", value, E))
    total = ZERO
    for atom, exponent in factors.items():
        total += (ONE if atom.func == "Exp1" else expand_atom(intern_atom("log", expand_atom(atom), E))) * exponent
    return total


def _expand_exponential(value: Expansion) -> Expansion:
    product = ONE
    for monomial, coefficient in value.coefficients.items():
        argument = Expansion({monomial: 1})
        atom = argument.term
        if not monomial:
            product *= expand_atom(E.term, coefficient)
        elif isinstance(atom, Atom) and atom.func == "log" and atom.operands[1] == E:
            product *= raise_expansion(atom.operands[0], coefficient)
        else:
            product *= expand_atom(intern_atom("exp", argument), coefficient)
    return product


@cache
def _tabulate_special_values() -> dict[tuple[str, Expansion], Expansion]:
    """Return the sines and cosines of the multiples of pi/12 in one period, and the inverse functions' values."""
    root2, root3 = (raise_expansion(expand_rational(radicand), HALF) for radicand in (2, 3))
    quarter = root2 * Fraction(1, 4)
    sines = [ZERO, (root3 - ONE) * quarter, ONE * HALF, root2 * HALF, root3 * HALF, (root3 + ONE) * quarter, ONE]
    tangents = [ZERO, ONE * 2 - root3, root3 * Fraction(1, 3), ONE, root3, ONE * 2 + root3]
    table = {("asinh", ZERO): ZERO, ("atanh", ZERO): ZERO, ("acosh", ONE): ZERO}
    for index, sine in enumerate(sines):
        for sign in (1, -1):
            turns = Fraction(sign * index, 12)
            for angle in (turns, 1 - turns):
                table["sin", PI * (angle % 2)] = table["cos", PI * ((angle - HALF) % 2)] = sine * sign
            table["asin", sine * sign], table["acos", sine * sign] = PI * turns, PI * (HALF - turns)
            if index < len(tangents):
                table["atan", tangents[index] * sign] = PI * turns
    return table
