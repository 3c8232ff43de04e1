"""Rational powers of a base, and the exponential function.

An exponent is split into rational multiples of independent logarithms, each of which belongs to one `Base`. Angle sums,
multiple angles and the laws of powers then follow from polynomial arithmetic.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpz

from .field import Base, Field, Generator, Kind, LimitError, Locus, Quotient

Powers = list[tuple[Base, fmpq]]  # the product of these powers, whose logarithm is the sum of theirs

_MAX_ROOT_BITS = 60  # of the denominator of an exponent
_MAX_CYCLOTOMIC_PRIME = 1000


def raise_base(field: Field, base: Base, exponent: fmpq) -> Quotient:
    """Return exp(`exponent` * the logarithm of `base`), through the partial fractions of `exponent`."""
    denominator = int(exponent.q)
    if denominator.bit_length() > _MAX_ROOT_BITS:
        raise LimitError
    monomial, factor_count = field.ring.one, 0
    for prime, level_count in fmpz(denominator).factor() if denominator > 1 else ():
        prime_power = int(prime) ** level_count
        residue = int(exponent.p * (denominator // int(exponent.q))) * pow(denominator // prime_power, -1, prime_power)
        residue %= prime_power
        exponent -= fmpq(residue, prime_power)
        for root in reversed(_get_roots(field, base, int(prime), level_count)):
            residue, digit = divmod(residue, int(prime))
            monomial, factor_count = monomial * root.polynomial**digit, factor_count + digit
    integer_power = field.raise_value(base.value, int(exponent) % 2 if base is field.minus_one else int(exponent))
    if not factor_count:
        return integer_power
    scale = field.raise_polynomial(base.value.denominator, factor_count)
    return field.multiply_values(integer_power, field.create_quotient(monomial, scale))


def _get_roots(field: Field, base: Base, prime: int, level_count: int) -> list[Generator]:
    """Return the generators of `base` for the exponents 1/`prime` to 1/`prime`**`level_count`."""
    roots = base.roots.setdefault(prime, [])
    numerator, denominator = base.value
    if base is field.minus_one and prime > _MAX_CYCLOTOMIC_PRIME:
        raise LimitError
    while len(roots) < level_count:
        # Each root is scaled by the denominator, so that its relation is a polynomial.
        scale = field.raise_polynomial(denominator, prime - 1)
        radicand = field.reduce_polynomial(
            field.multiply_polynomials(roots[-1].polynomial if roots else numerator, scale)
        )
        is_piecewise = base.is_piecewise or (base.is_principal and not base.is_constant)
        locus = base.locus if denominator.is_one() else Locus.COMPLEX
        exponent = fmpq(1, prime ** (len(roots) + 1))
        root = Generator(Kind.POWER, locus, base.is_constant, is_piecewise, base, exponent, prime, radicand)
        roots.append(field.add_generator(root))
    return roots[:level_count]


def multiply_powers(field: Field, powers: Iterable[tuple[Base, fmpq]]) -> Quotient:
    """Return the product of each base in `powers` raised to its exponent."""
    product = field.one
    for base, exponent in powers:
        product = field.multiply_values(product, raise_base(field, base, exponent))
    return product


def compute_exponential(field: Field, exponent: Quotient) -> Quotient:
    """Return exp(`exponent`)."""
    numerator, denominator = exponent
    generators = field.list_value_generators(exponent)
    is_sum_of_monomials = len(denominator) == 1 and all(
        generator.index == 0 or generator.locus is not Locus.UNIT_CIRCLE for generator in generators
    )
    if not is_sum_of_monomials:  # the terms of sin(x), for example, are not real
        return multiply_powers(field, _express_logarithm(field, exponent))
    powers = []
    for coefficient, factors in field.list_terms(numerator):
        is_parity = denominator.is_one() and coefficient.q == 1 and _is_integer_half_turn(field, factors)
        # An integer and its powers have the same parity.
        monomial = prod((g.polynomial ** (1 if is_parity else power) for g, power in factors), start=field.ring.one)
        summand = Quotient(monomial, denominator)
        if not denominator.is_one():
            summand = field.create_quotient(monomial, denominator)
        powers += [(base, factor * coefficient) for base, factor in _express_logarithm(field, summand)]
    return multiply_powers(field, powers)


def _is_integer_half_turn(field: Field, factors: Sequence[tuple[Generator, int]]) -> bool:
    """Return whether the monomial `factors` is i*pi times a product of integer variables."""
    return [(generator.index, power) for generator, power in factors[:2]] == [(0, 1), (1, 1)] and all(
        generator.kind is Kind.VARIABLE and generator.label in field.integer_variables for generator, _ in factors[2:]
    )


def _express_logarithm(field: Field, logarithm: Quotient) -> Powers:
    """Return powers of bases whose logarithms sum to `logarithm`, adding a base if the existing ones do not suffice."""
    if logarithm.numerator.is_zero():
        return []
    known = [(base, base.logarithm) for base in field.bases if base.logarithm is not None]
    for base, other in known:
        if other.denominator == logarithm.denominator and len(other.numerator) == len(logarithm.numerator):
            ratio = logarithm.numerator.leading_coefficient() / other.numerator.leading_coefficient()
            if other.numerator * ratio == logarithm.numerator:
                return [(base, ratio)]
    values = [other for _, other in known]
    # Distinct monomials are independent, and need no linear algebra.
    has_sums = any(len(value.numerator) > 1 or len(value.denominator) > 1 for value in (logarithm, *values))
    if has_sums and (coefficients := _solve_combination(field, values, logarithm)) is not None:
        return [(base, factor) for (base, _), factor in zip(known, coefficients, strict=True) if factor]
    return [(_add_exponential(field, logarithm), fmpq(1))]


def _solve_combination(field: Field, values: Sequence[Quotient], target: Quotient) -> list[fmpq] | None:
    """Return rationals c with sum(c * `values`) = `target`, or None if there are none."""
    denominators: list[fmpq_mpoly] = []
    for _, denominator in (*values, target):
        if not denominator.is_one() and denominator not in denominators:
            denominators.append(denominator)
    columns = []
    for numerator, denominator in (*values, target):
        for other in denominators:
            if other != denominator:
                numerator = field.reduce_polynomial(field.multiply_polynomials(numerator, other))
        field.budget.charge_work(100 * len(numerator) * len(values))
        columns.append(numerator.to_dict())
    monomials = {monomial for column in columns for monomial in column}
    echelon, rank = fmpq_mat([[column.get(monomial, 0) for column in columns] for monomial in monomials]).rref()
    coefficients = [fmpq(0)] * len(values)
    for row in echelon.tolist()[:rank]:
        pivot = next(index for index, entry in enumerate(row) if entry)
        if pivot == len(values):
            return None
        coefficients[pivot] = row[-1]
    return coefficients


def _add_exponential(field: Field, logarithm: Quotient) -> Base:
    """Add the generator exp(`logarithm`), and return its base."""
    generators = field.list_value_generators(logarithm)
    is_monomial = len(logarithm.numerator) == 1 and logarithm.denominator.is_one()
    locus = Locus.COMPLEX
    if is_monomial and all(generator.is_real or generator.index == 0 for generator in generators):
        locus = Locus.UNIT_CIRCLE if generators and generators[0].index == 0 else Locus.POSITIVE
    elif (conjugate := field.conjugate_value(logarithm)) is not None:
        if field.cross_subtract(conjugate, logarithm).is_zero():
            locus = Locus.POSITIVE
        elif field.cross_subtract(field.scale_value(conjugate, -1), logarithm).is_zero():
            locus = Locus.UNIT_CIRCLE
    is_constant = all(generator.is_constant for generator in generators)
    is_piecewise = any(generator.is_piecewise for generator in generators)
    base = Base(field.one, logarithm, locus, False, is_constant, is_piecewise)
    generator = Generator(Kind.POWER, locus, is_constant, is_piecewise, base)
    if field.integer_variables and is_monomial:
        ((coefficient, factors),) = field.list_terms(logarithm.numerator)
        if coefficient.q == 1 and _is_integer_half_turn(field, factors):
            generator.degree, generator.radicand = 2, field.ring.one
    base.value = field.convert_polynomial(field.add_generator(generator).polynomial)
    field.bases.append(base)
    return base
