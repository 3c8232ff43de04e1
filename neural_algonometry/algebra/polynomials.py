"""Polynomials with rational coefficients and exponents. FLINT multiplies, divides and factors them.

The indeterminates are atoms: subexpressions other than sums, products and powers, identified by their text.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError

Monomial = tuple[tuple[str, Fraction], ...]  # (atom, exponent) pairs; an exponent may be negative or fractional
Polynomial = dict[Monomial, Fraction]

ONE: Polynomial = {(): Fraction(1)}
_MAX_TERMS = 60
_MAX_COEFFICIENT_BITS = 3_000  # so that a coefficient fits in a leaf
# A FLINT call cannot be interrupted, so its work is bounded in advance.
_MAX_FACTORED_DEGREE = 24
_MAX_QUOTIENT_BITS = 10**8
_TERM_OVERHEAD_BITS = 256


class SizeLimitError(ArithmeticError):
    """An exact result exceeds a size limit."""


class _Ring:
    """A FLINT polynomial ring that can represent `polynomials`, each up to a monomial factor.

    FLINT requires non-negative integer exponents. Generator i is therefore atom i to the power 1/scale[i], and
    `encode_polynomial` divides out the lowest power of each generator, which it returns as an offset.
    """

    def __init__(self, *polynomials: Polynomial) -> None:
        scales = dict.fromkeys(_list_atoms(*polynomials), 1)
        for polynomial in polynomials:
            for monomial in polynomial:
                for atom, exponent in monomial:
                    scales[atom] = math.lcm(scales[atom], exponent.denominator)
        self._scales = scales
        self._context = fmpq_mpoly_ctx.get(("x", len(scales)), "deglex")

    def encode_polynomial(self, polynomial: Polynomial) -> tuple[fmpq_mpoly, list[int]]:
        """Return the ring element and the offset of each exponent, for a non-zero `polynomial`."""
        rows = [  # (terms, atoms)
            [int(exponents.get(atom, 0) * scale) for atom, scale in self._scales.items()]
            for exponents in map(dict, polynomial)
        ]
        offsets = [min(column) for column in zip(*rows, strict=True)]
        terms = {
            tuple(exponent - offset for exponent, offset in zip(row, offsets, strict=True)): fmpq(
                *coefficient.as_integer_ratio()
            )
            for row, coefficient in zip(rows, polynomial.values(), strict=True)
        }
        return self._context.from_dict(terms), offsets

    def decode_polynomial(self, element: fmpq_mpoly, offsets: Sequence[int]) -> Polynomial:
        """Invert `encode_polynomial`. Raise SizeLimitError if `element` is too large."""
        _check_term_count(len(element))
        terms = []
        for row, coefficient in element.terms():
            columns = zip(self._scales.items(), row, offsets, strict=True)
            powers = ((atom, Fraction(int(exponent) + offset, scale)) for (atom, scale), exponent, offset in columns)
            terms.append((tuple(power for power in powers if power[1]), _convert_rational(coefficient)))
        return collect_terms(terms)


def _convert_rational(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def make_monomial(powers: Iterable[tuple[str, int | Fraction]]) -> Monomial:
    """Return the product of `powers`, which are (atom, exponent) pairs, with its atoms in display order."""
    exponents: dict[str, Fraction] = {}
    for atom, exponent in powers:
        exponents[atom] = exponents.get(atom, Fraction(0)) + exponent
    return tuple((atom, exponents[atom]) for atom in sorted(exponents, key=_get_atom_sort_key) if exponents[atom])


def _get_atom_sort_key(atom: str) -> tuple[object, ...]:
    """Order numbers before variables, and variables before functions, as in sqrt(2)*pi*x*sin(x)*cos(x)."""
    name, _, argument = atom.partition("(")
    return argument, not name.isdigit(), name not in ("pi", "sin", "sinh"), name


def _list_atoms(*polynomials: Polynomial) -> list[str]:
    atoms = {atom for polynomial in polynomials for monomial in polynomial for atom, _ in monomial}
    return sorted(atoms, key=_get_atom_sort_key)


def make_term(coefficient: int | Fraction, *powers: tuple[str, int | Fraction]) -> Polynomial:
    """Return the polynomial whose only term is `coefficient` times the product of `powers`."""
    return collect_terms([(make_monomial(powers), Fraction(coefficient))])


def collect_terms(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    """Return the sum of `terms`. Raise SizeLimitError if it has too many terms or too large a coefficient."""
    sums: Polynomial = {}
    for monomial, coefficient in terms:
        sums[monomial] = sums.get(monomial, 0) + coefficient
    sums = {monomial: coefficient for monomial, coefficient in sums.items() if coefficient}
    _check_term_count(len(sums))
    _check_coefficient_bits(max(map(_count_bits, sums.values()), default=0))
    return sums


def _check_term_count(term_count: int) -> None:
    if term_count > _MAX_TERMS:
        raise SizeLimitError(f"the polynomial has more than {_MAX_TERMS} terms")


def _check_coefficient_bits(bit_count: int) -> None:
    if bit_count > _MAX_COEFFICIENT_BITS:
        raise SizeLimitError(f"a coefficient has more than {_MAX_COEFFICIENT_BITS:,} bits")


def _count_bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def add_polynomials(first: Polynomial, second: Polynomial) -> Polynomial:
    return collect_terms([*first.items(), *second.items()])


def multiply_polynomials(first: Polynomial, second: Polynomial) -> Polynomial:
    if not (first and second):
        return {}
    if ONE in (first, second):  # the usual denominator
        return second if first == ONE else first
    ring = _Ring(first, second)
    (left, left_offsets), (right, right_offsets) = map(ring.encode_polynomial, (first, second))
    return ring.decode_polynomial(left * right, [a + b for a, b in zip(left_offsets, right_offsets, strict=True)])


def raise_to_power(base: Polynomial, exponent: int) -> Polynomial:
    """Return `base**exponent`. `exponent` may be negative only if `base` is a single term."""
    if len(base) == 1:
        ((monomial, coefficient),) = base.items()
        _check_coefficient_bits((_count_bits(coefficient) - 1) * abs(exponent))
        return make_term(coefficient**exponent, *((atom, degree * exponent) for atom, degree in monomial))
    if not (base and exponent):
        return {} if exponent else ONE
    _check_term_count(exponent + 1)
    ring = _Ring(base)
    element, offsets = ring.encode_polynomial(base)
    result = element
    for _ in range(exponent - 1):  # one factor at a time, to stop as soon as the result is too large
        result = result * element
        _check_term_count(len(result))
    return ring.decode_polynomial(result, [offset * exponent for offset in offsets])


def divide_exactly(numerator: Polynomial, denominator: Polynomial) -> Polynomial | None:
    """Return `numerator / denominator`, or None if there is a remainder or the quotient exceeds the size limits."""
    if len(denominator) == 1:
        return multiply_polynomials(numerator, raise_to_power(denominator, -1))
    if not numerator:
        return {}
    ring = _Ring(numerator, denominator)
    (dividend, dividend_offsets), (divisor, divisor_offsets) = map(ring.encode_polynomial, (numerator, denominator))
    degrees = [int(a - b) for a, b in zip(dividend.degrees(), divisor.degrees(), strict=True)]
    total_degree = int(dividend.total_degree() - divisor.total_degree())
    if min(total_degree, *degrees) < 0 or total_degree > _MAX_QUOTIENT_BITS:
        return None
    # Bound the quotient from its degrees: sparse operands can have a dense quotient, as in (x**n - 1)/(x - 1).
    max_term_count = min(
        math.prod(degree + 1 for degree in degrees), math.comb(total_degree + len(degrees), len(degrees))
    )
    max_term_bits = _TERM_OVERHEAD_BITS + total_degree * max(map(_count_bits, denominator.values()))
    if max_term_count * max_term_bits > _MAX_QUOTIENT_BITS:
        return None
    try:
        offsets = [a - b for a, b in zip(dividend_offsets, divisor_offsets, strict=True)]
        return ring.decode_polynomial(dividend / divisor, offsets)
    except (DomainError, SizeLimitError):
        return None


def factor_ratio(numerator: Polynomial, denominator: Polynomial) -> Polynomial:
    """Return `numerator / denominator` as one term whose atoms are the factors, with common factors cancelled."""
    return multiply_polynomials(_factor_polynomial(numerator), raise_to_power(_factor_polynomial(denominator), -1))


def _factor_polynomial(polynomial: Polynomial) -> Polynomial:
    """Return `polynomial` as one term, with a parenthesized atom for each factor that is irreducible over Q.

    Above `_MAX_FACTORED_DEGREE`, only the content and the common monomial are extracted.
    """
    if len(polynomial) < 2:
        return polynomial
    ring = _Ring(polynomial)
    element, offsets = ring.encode_polynomial(polynomial)
    if element.total_degree() <= _MAX_FACTORED_DEGREE:
        content, factors = element.factor()
    else:
        numerators, denominators = zip(*(value.as_integer_ratio() for value in polynomial.values()), strict=True)
        content = fmpq(math.gcd(*numerators), math.lcm(*denominators))
        factors = [(element / content, 1)]
    powers = []
    for factor_element, multiplicity in factors:
        factor = ring.decode_polynomial(factor_element, [0] * len(offsets))
        if _sort_terms(factor)[0][1] < 0:
            factor = {monomial: -coefficient for monomial, coefficient in factor.items()}
            content *= (-1) ** int(multiplicity)
        powers.append((f"({format_polynomial(factor)})", int(multiplicity)))
    common_term = ring.decode_polynomial(element.context().constant(content), offsets)
    return multiply_polynomials(common_term, make_term(1, *powers))


def _sort_terms(polynomial: Polynomial) -> list[tuple[Monomial, Fraction]]:
    """Return the terms in descending graded lexicographic order, as in a**2 + a*b + b**2 + 1."""
    atoms = _list_atoms(polynomial)

    def get_sort_key(term: tuple[Monomial, Fraction]) -> tuple[object, ...]:
        exponents = dict(term[0])
        return sum(exponents.values()), [exponents.get(atom, 0) for atom in atoms]

    return sorted(polynomial.items(), key=get_sort_key, reverse=True)


def format_polynomial(polynomial: Polynomial, *, use_decimals: bool = False) -> str:
    """Return `polynomial` as conventional infix text. With `use_decimals`, terminating coefficients are decimals."""
    terms = _sort_terms(polynomial)
    if all(atom.isdigit() for atom in _list_atoms(polynomial)):  # the rational part first, as in 2 + sqrt(3)
        terms.sort(key=lambda term: len(term[0]))
    if len(terms) == 2 and terms[0][1] < 0 < terms[1][1]:
        terms.reverse()
    text = " ".join(
        f"{'-' if coefficient < 0 else '+'} {_format_term(abs(coefficient), dict(monomial), use_decimals)}"
        for monomial, coefficient in terms
    )
    return text.removeprefix("+ ") or "0"


def _format_term(magnitude: Fraction, exponents: Mapping[str, Fraction], use_decimals: bool) -> str:
    digits = _format_decimal(magnitude) if use_decimals else None
    factors, divisors = ([digits], []) if digits else ([str(magnitude.numerator)], [str(magnitude.denominator)])
    for atom, exponent in exponents.items():
        (factors if exponent > 0 else divisors).append(atom if abs(exponent) == 1 else f"{atom}**({abs(exponent)})")
    numerator, denominator = ("*".join(text for text in texts if text != "1") for texts in (factors, divisors))
    return f"{numerator or 1}/({denominator})" if denominator else numerator or "1"


def _format_decimal(magnitude: Fraction) -> str | None:
    """Return the exact decimal text of `magnitude`, or None if it needs 30 or more decimal places."""
    digit_count = next((count for count in range(30) if 10**count % magnitude.denominator == 0), None)
    if digit_count is None:
        return None
    integer_part, fractional_part = divmod(int(magnitude * 10**digit_count), 10**digit_count)
    return f"{integer_part}.{fractional_part:0{digit_count}}" if digit_count else str(integer_part)
