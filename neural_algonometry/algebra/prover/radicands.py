"""Write the principal logarithm of a value as a rational combination of the logarithms of simpler bases.

Principal powers follow from the same combination, since z**c is exp(c log z). A positive factor can always be split
off. Any other split depends on signs, and so on the piece.
"""

from __future__ import annotations

from math import gcd, lcm

from flint import fmpq, fmpq_mpoly, fmpz

from .exponentials import Powers, multiply_powers
from .field import Base, Field, Kind, LimitError, Locus, Quotient, UndefinedError
from .signs import SignOracle

_MAX_FACTORED_BITS = 64  # a longer integer loses only its prime factors below 2**_SMOOTH_BITS
_SMOOTH_BITS = 12
_MAX_RADICAND_BITS = 1 << 15


def decompose_value(signs: SignOracle, value: Quotient) -> Powers:
    """Return powers whose logarithms sum to the principal one of `value`. Raise UndefinedError if `value` is 0."""
    field = signs.field
    if (rational := value.to_rational()) is not None:
        return _decompose_rational(signs, rational)
    powers, value = _extract_positive_monomial(signs, value)
    if (rational := value.to_rational()) is not None:
        return powers + _decompose_rational(signs, rational)
    if value.denominator.is_one() and value.numerator in (field.i.numerator, -field.i.numerator):
        return [*powers, (field.minus_one, value.numerator.leading_coefficient() / 2)]
    sign = signs.get_sign(value)
    if sign == 0:
        raise UndefinedError
    if sign is None:
        return powers + _decompose_complex(signs, value)
    if sign < 0:
        powers.append((field.minus_one, fmpq(1)))
    return powers + _decompose_positive(signs, field.scale_value(value, sign))


def _decompose_rational(signs: SignOracle, number: fmpq) -> Powers:
    field = signs.field
    if not number:
        raise UndefinedError
    if number.height_bits() > _MAX_RADICAND_BITS:
        raise LimitError
    powers = [(field.minus_one, fmpq(1))] if number < 0 else []
    for integer, direction in ((abs(number.p), 1), (number.q, -1)):
        if integer > 1:
            field.budget.charge_work(20 * integer.bit_length())
            for factor, multiplicity in _factor_integer(integer):
                base = _get_base(signs, field.convert_rational(factor), Locus.POSITIVE)
                powers.append((base, fmpq(direction * multiplicity)))
    return powers


def _factor_integer(integer: fmpz) -> list[tuple[fmpz, int]]:
    if integer.bit_length() <= _MAX_FACTORED_BITS:
        return list(integer.factor())
    factors, rest = [], integer
    for prime in (candidate for candidate in range(2, 1 << _SMOOTH_BITS) if fmpz(candidate).is_prime()):
        multiplicity = 0
        while not rest % prime:
            rest, multiplicity = rest // prime, multiplicity + 1
        factors += [(fmpz(prime), multiplicity)] if multiplicity else []
    multiplicity = 1
    while rest > 1 and rest.is_square():
        rest, multiplicity = rest.isqrt(), 2 * multiplicity
    return [*factors, (rest, multiplicity)] if rest > 1 else factors


def _compute_content(polynomial: fmpq_mpoly) -> fmpq:
    coefficients = polynomial.coeffs()
    return fmpq(gcd(*(int(c.p) for c in coefficients)), lcm(*(int(c.q) for c in coefficients)))


def _extract_positive_monomial(signs: SignOracle, value: Quotient) -> tuple[Powers, Quotient]:
    """Return the rational content and the positive generators that divide `value`, as powers, and the cofactor."""
    field = signs.field
    content = _compute_content(value.numerator) / _compute_content(value.denominator)
    powers, parts = _decompose_rational(signs, content), []
    for polynomial, direction in zip(value, (1, -1), strict=True):
        ((_, factors),) = field.list_terms(polynomial.term_content())
        for generator, exponent in factors:
            if generator.locus is Locus.POSITIVE:
                polynomial /= generator.polynomial**exponent
                if generator.kind is Kind.POWER and generator.base:
                    powers.append((generator.base, generator.exponent * exponent * direction))
                else:
                    base = _get_base(signs, field.convert_polynomial(generator.polynomial), Locus.POSITIVE)
                    powers.append((base, fmpq(exponent * direction)))
        parts.append(polynomial)
    return powers, Quotient(parts[0] / content, parts[1])


def _decompose_positive(signs: SignOracle, value: Quotient) -> Powers:
    """Split `value`, which is at least 0, into the absolute values of its real factors."""
    field = signs.field
    if signs.piece is None:
        return [(_get_base(signs, value, Locus.POSITIVE), fmpq(1))]
    powers: Powers = []
    for factor, multiplicity in signs.factor_real(value):
        sign = signs.get_factor_sign(factor)
        if not sign:
            return [(_get_base(signs, value, Locus.POSITIVE), fmpq(1))]
        inner, rest = _extract_positive_monomial(signs, field.scale_value(factor, sign))
        if rest != field.one:
            inner.append((_get_base(signs, rest, Locus.POSITIVE), fmpq(1)))
        powers += [(base, exponent * multiplicity) for base, exponent in inner]
    return powers


def _decompose_complex(signs: SignOracle, value: Quotient) -> Powers:
    """Split `value` into its absolute value and a base on the unit circle, where the piece allows that."""
    field = signs.field
    conjugate = field.conjugate_value(value) if signs.piece else None
    if conjugate is None:
        return [(_get_base(signs, value, Locus.COMPLEX), fmpq(1))]
    if signs.are_equal(conjugate, field.scale_value(value, -1)):
        imaginary_part = field.divide_values(value, field.i)
        if sign := signs.get_sign(imaginary_part):
            return [(field.minus_one, fmpq(sign, 2)), *decompose_value(signs, field.scale_value(imaginary_part, sign))]
    square = field.multiply_values(value, conjugate)
    if not signs.get_sign(square):
        return [(_get_base(signs, value, Locus.COMPLEX), fmpq(1))]
    signs.exclude_zeros(square)
    powers = [(base, exponent / 2) for base, exponent in decompose_value(signs, square)]
    direction = field.divide_values(value, multiply_powers(field, powers))
    return [*powers, (_get_base(signs, direction, Locus.UNIT_CIRCLE), fmpq(1))]


def _get_base(signs: SignOracle, value: Quotient, locus: Locus) -> Base:
    """Return the base with the principal logarithm of `value`, adding it if there is none."""
    field: Field = signs.field
    for base in field.bases:
        if base.is_principal and base.locus is locus and signs.are_equal(base.value, value):
            return base
    generators = field.list_value_generators(value)
    is_constant = all(generator.is_constant for generator in generators)
    field.bases.append(Base(value, None, locus, True, is_constant, not is_constant))
    return field.bases[-1]
