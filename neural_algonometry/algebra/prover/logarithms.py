"""Logarithms of bases, and the linear relations between them, such as Machin's formula.

Lattice reduction at the generic point proposes a relation. Its exponential is then verified exactly, which leaves a
multiple of 2*pi*i to be fixed by enclosures, by the quadrant of each angle, or by a case split.
"""

from __future__ import annotations

from math import ceil, floor

from flint import acb, arb, fmpq, fmpz_mat

from ...numeric.arb_backend import use_precision
from .enclosures import enclose_logarithm
from .exponentials import Powers, multiply_powers
from .field import Base, Generator, Kind, LimitError, Locus, Quotient
from .piece import EmptyPieceError
from .radicands import decompose_value
from .signs import SignOracle

_LATTICE_BITS = 200
_MAX_COEFFICIENT = 400
_MAX_TURNS = 8  # of an angle that is reduced by case splits
_MAX_ROOT_DEGREE = 12
_LATTICE_COST = 3_000
_ANGLE_MARGIN = 1e-9  # covers the rounding of a constant angle to a float


def compute_logarithm(signs: SignOracle, value: Quotient, *, is_any_branch: bool = False) -> Quotient:
    """Return the principal logarithm of `value`. With `is_any_branch`, that of an exponential is its exponent."""
    for base in signs.field.bases if is_any_branch else ():
        if base.logarithm is not None and base.value == value:
            return base.logarithm
    return _sum_logarithms(signs, decompose_value(signs, value))


def _sum_logarithms(signs: SignOracle, powers: Powers) -> Quotient:
    field, total = signs.field, signs.field.zero
    for base, exponent in powers:
        if base.logarithm is None:
            base.logarithm = (signs.piece and _find_relation(signs, base)) or _add_logarithm(signs, base)
        total = field.add_values(total, field.scale_value(base.logarithm, exponent))
    return total


def _add_logarithm(signs: SignOracle, base: Base) -> Quotient:
    field = signs.field
    locus = Locus.COMPLEX if base.locus is Locus.COMPLEX else Locus.REAL
    generator = field.add_generator(Generator(Kind.LOGARITHM, locus, base.is_constant, base.is_piecewise, base))
    factor = field.i.numerator if base.locus is Locus.UNIT_CIRCLE else 1
    return field.convert_polynomial(generator.polynomial * factor)


def _is_independent(signs: SignOracle, base: Base) -> bool:
    """Return whether `base` is an exponential, a prime or a polynomial in the variables: no relation links those."""
    generators = signs.field.list_value_generators(base.value)
    return not base.is_principal or all(generator.kind in (Kind.VARIABLE, Kind.PI) for generator in generators)


def _find_relation(signs: SignOracle, base: Base) -> Quotient | None:
    """Return the logarithm of `base` as a rational combination of the known logarithms, or None."""
    field = signs.field
    if base.locus is Locus.COMPLEX:
        return None
    defining_bases = {generator.base for generator in field.generators if generator.kind is Kind.LOGARITHM}
    others = [
        other
        for other in field.bases[1:]
        if other.locus is base.locus and (other in defining_bases or not other.is_principal)
    ]
    if all(_is_independent(signs, other) for other in (base, *others)):
        return None
    if (coefficients := _reduce_lattice(signs, [base, field.minus_one, *others])) is None:
        return None
    multiple, quarter_turns, *factors = coefficients
    offset = fmpq(-quarter_turns % 4, 2)  # in half turns
    powers = [(other, fmpq(-factor)) for other, factor in zip(others, factors, strict=True) if factor]
    if base.locus is Locus.UNIT_CIRCLE and any(not other.is_principal and not other.is_constant for other, _ in powers):
        return _reduce_variable_angle(signs, base, multiple, powers, offset)
    product = multiply_powers(field, [*powers, (field.minus_one, offset)])
    is_verified = signs.is_zero(field.cross_subtract(field.raise_value(base.value, multiple), product))
    if not is_verified:
        return None
    total = _sum_logarithms(signs, powers)
    if base.locus is Locus.UNIT_CIRCLE:
        if (count := _count_half_turns(signs, base, multiple, powers, offset)) is None:
            return None
        total = field.add_values(total, _sum_logarithms(signs, [(field.minus_one, count)]))
    return field.scale_value(total, fmpq(1, multiple))


def _reduce_lattice(signs: SignOracle, bases: list[Base]) -> list[int] | None:
    """Return small integers, the first positive, whose combination of the logarithms of `bases` is numerically 0.

    The logarithm of i stands for that of -1, which halves the coefficients of a relation such as asin + acos = pi/2.
    """
    signs.field.budget.charge_work(_LATTICE_COST * len(bases))
    rows = []
    for index, base in enumerate(bases):
        ball = enclose_logarithm(signs.field, base, 2 * _LATTICE_BITS)
        if not ball.is_finite() or abs(ball) > 2**64:
            return None
        with use_precision(2 * _LATTICE_BITS):
            ball /= 2 if base is signs.field.minus_one else 1
            # A ball that straddles the cut has the imaginary part pi or -pi, and pi*i is itself in the lattice.
            parts = (ball.real, ball.imag if ball.imag.rad() < 1 else arb(0))
            scaled = [(part * 2**_LATTICE_BITS).mid().floor().unique_fmpz() for part in parts]
        rows.append([int(column == index) for column in range(len(bases))] + scaled)
    for row in fmpz_mat(rows).lll().tolist():
        if row[0] and max(map(abs, row[:-2])) <= _MAX_COEFFICIENT and max(map(abs, row[-2:])) < 2**40:
            return [int(entry) if row[0] > 0 else -int(entry) for entry in row[:-2]]
    return None


def _count_half_turns(signs: SignOracle, base: Base, multiple: int, powers: Powers, offset: fmpq) -> fmpq | None:
    """Return the m, equal to `offset` modulo 2, with `multiple` * log(`base`) = log(`powers`) + m*pi*i."""
    for uses_octants in (False, True):
        low = high = 0.0
        for other, factor in ((base, multiple), *((other, -int(exponent)) for other, exponent in powers)):
            if (bounds := _bound_angle(signs, other, uses_octants)) is None:
                return None
            low, high = low + min(factor * end for end in bounds), high + max(factor * end for end in bounds)
        counts = [fmpq(count, 2) for count in range(ceil(2 * low), floor(2 * high) + 1) if count % 4 == 2 * offset]
        if not counts:
            raise EmptyPieceError
        if len(counts) == 1:
            return counts[0]
    return None


def _bound_angle(signs: SignOracle, base: Base, uses_octants: bool) -> tuple[float, float] | None:
    """Return bounds on the angle of `base` divided by pi: those of its quadrant or octant, unless it is constant."""
    field = signs.field
    if base.is_constant:
        with use_precision(128):
            angle = (enclose_logarithm(field, base, 128) / acb.pi()).imag
        if not (angle.rad() < _ANGLE_MARGIN / 4 and abs(angle) < 1000):
            return None
        return float(angle) - _ANGLE_MARGIN, float(angle) + _ANGLE_MARGIN
    cosine, sine = (
        signs.compute_real_part(base.value),
        signs.compute_real_part(field.divide_values(base.value, field.i)),
    )
    if cosine is None or sine is None:
        return None
    cosine_sign, sine_sign = signs.get_sign(cosine), signs.get_sign(sine)
    if not cosine_sign or not sine_sign:
        return None
    if cosine_sign < 0 and sine_sign < 0:  # at -1, the principal angle is pi and not -pi
        signs.exclude_zeros(sine)
    low, high = (0.0, 0.5) if cosine_sign > 0 else (0.5, 1.0)
    if uses_octants:
        difference = field.subtract_values(field.raise_value(cosine, 2), field.raise_value(sine, 2))
        if not (difference_sign := signs.get_sign(difference)):
            return None
        low, high = (low, low + 0.25) if difference_sign == cosine_sign else (high - 0.25, high)
    return sine_sign * low, sine_sign * high


def _reduce_variable_angle(
    signs: SignOracle, base: Base, multiple: int, powers: Powers, offset: fmpq
) -> Quotient | None:
    """Return the logarithm of `base`, whose `multiple`-th power is `powers` times (-1)**`offset`.

    The angle of `powers` is unbounded, so case splits reduce it to (-pi, pi].
    """
    field = signs.field
    roots = [(other, exponent / multiple) for other, exponent in powers]
    for turn_count in range(multiple) if multiple <= _MAX_ROOT_DEGREE else ():
        candidate = [*roots, (field.minus_one, (offset + 2 * turn_count) / multiple)]
        if signs.is_zero(field.cross_subtract(base.value, multiply_powers(field, candidate))):
            break
    else:
        return None
    angle = field.divide_values(_sum_logarithms(signs, candidate), field.i)
    for _ in range(_MAX_TURNS):
        above, below = field.subtract_values(angle, field.pi), field.add_values(angle, field.pi)
        above_sign = signs.get_sign(above)
        below_sign = signs.get_sign(below) if above_sign == -1 else 1
        if not above_sign or not below_sign:
            return None
        if above_sign < 0 < below_sign:
            signs.exclude_zeros(below)
            return field.multiply_values(angle, field.i)
        angle = field.add_values(angle, field.scale_value(field.pi, -2 if above_sign > 0 else 2))
    raise LimitError
