"""The real roots of algebraic and trigonometric polynomials, as exact constants where they have a closed form."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

from flint import acb, fmpq, fmpq_mpoly_ctx, fmpq_poly, fmpz_poly

from ...numeric.arb_backend import use_precision
from ...numeric.terms import RATIONAL, Exact
from .enclosures import IsolatedRoot, count_bits
from .expansions import ONE, PI, UNIT_MONOMIAL, ZERO, Atom, Expansion, UnsupportedError, expand_atom, sort_atoms
from .normalization import HALF, divide_expansions, raise_expansion

_ROOT_BITS = 512
_MAX_DEGREE = 48
_MAX_COEFFICIENT_BITS = 2048
_MAX_SEPARATION_BITS = 1000  # degree times height, which bounds how close two roots are, and so the work
_MAX_NORM_DEGREE = 100
_MAX_CONJUGATIONS = 3
_RING = fmpq_mpoly_ctx.get(("z", "w"), "lex")
_SQUARE_ROOT_ORDERS = {2: 8, 3: 12}  # sqrt(n) = 2*cos(2*pi/order)


def _convert_rational(value: Exact) -> fmpq:
    if count_bits(value) > _MAX_COEFFICIENT_BITS:
        raise UnsupportedError
    return fmpq(value.numerator, value.denominator)


def _isolate_roots(coefficients: tuple[int, ...]) -> list[acb]:
    if len(coefficients) * max(map(abs, coefficients)).bit_length() > _MAX_SEPARATION_BITS:
        raise UnsupportedError
    pairs: list[Any] = fmpz_poly(list(coefficients)).complex_roots()  # python-flint's stub omits the multiplicities
    return [root for root, _ in pairs]


def find_polynomial_roots(coefficients: dict[int, Expansion]) -> list[Expansion]:
    """Return a superset of the real roots of the polynomial with the constant `coefficients`, keyed by degree."""
    degree = max(coefficients)
    if degree > _MAX_DEGREE or not all(coefficient.sign for coefficient in coefficients.values()):
        raise UnsupportedError
    dense = [coefficients.get(index, ZERO) for index in range(degree + 1)]
    if degree == 1 or (degree == 2 and any(coefficient.rational is None for coefficient in dense)):
        return _solve_low_degree(dense)
    for _ in range(_MAX_CONJUGATIONS):
        if not (atoms := sort_atoms(monomial for coefficient in dense for monomial in coefficient.coefficients)):
            break
        dense = _multiply_by_conjugate(dense, (atoms[0], HALF))
    rationals = [value for coefficient in dense if (value := coefficient.rational) is not None]
    if len(rationals) < len(dense) or not any(rationals):
        raise UnsupportedError
    _, factors = fmpq_poly(list(map(_convert_rational, rationals))).numer().factor()
    return [root for factor, _ in factors for root in _solve_irreducible(tuple(map(int, factor.coeffs())))]


def _multiply_by_conjugate(dense: list[Expansion], radical: tuple[object, Fraction]) -> list[Expansion]:
    """Multiply a polynomial by the one with the opposite sign of the square root `radical`."""
    if 2 * len(dense) > _MAX_DEGREE:
        raise UnsupportedError
    product = [ZERO] * (2 * len(dense) - 1)
    for index, coefficient in enumerate(dense):
        conjugate = Expansion({key: -c if radical in key else c for key, c in coefficient.coefficients.items()})
        for offset, other in enumerate(dense):
            product[index + offset] += conjugate * other
    return product


def _solve_low_degree(dense: list[Expansion]) -> list[Expansion]:
    if len(dense) == 2:
        return [divide_expansions(-dense[0], dense[1])]
    c, b, a = dense
    discriminant = b * b - a * c * 4
    if discriminant.sign is None:
        raise UnsupportedError
    signs = (1, -1) if discriminant.sign >= 0 else ()
    return [divide_expansions(raise_expansion(discriminant, HALF) * sign - b, a * 2) for sign in signs]


@lru_cache(maxsize=2**9)
def _solve_irreducible(coefficients: tuple[int, ...]) -> list[Expansion]:
    if len(coefficients) <= 3:
        return _solve_low_degree([ONE * coefficient for coefficient in coefficients])
    with use_precision(_ROOT_BITS):
        roots = _isolate_roots(coefficients)
        return [expand_atom(IsolatedRoot(root.real)) for root in roots if root.imag.contains(0)]


def find_trigonometric_roots(value: Expansion) -> tuple[Expansion, list[Expansion]]:
    """Return an angle `t` and a superset of its values modulo 2*pi at which `value` is 0.

    `value` must be a polynomial in sqrt(2), sqrt(3), and sines and cosines of rational multiples of one term plus
    rational multiples of pi. In z = exp(i*t) and a root of unity w it is a polynomial, whose norm has its roots.
    """
    unit, waves = ZERO, {}  # each atom is a rational `amplitude` times cos(multiple * unit + phase * 2*pi)
    for atom in sort_atoms(value.coefficients):
        if atom.func == RATIONAL and atom.value in _SQUARE_ROOT_ORDERS:
            waves[atom] = Fraction(0), Fraction(1, _SQUARE_ROOT_ORDERS[int(atom.value)])
            continue
        if not isinstance(atom, Atom) or atom.func not in ("sin", "cos"):
            raise UnsupportedError
        offset = atom.operands[0].parts.get(UNIT_MONOMIAL, ZERO)
        varying = atom.operands[0] - offset
        unit = unit or varying
        multiple = divide_expansions(varying, unit).rational if varying else 0
        if multiple is None or (half_turns := divide_expansions(offset, PI).rational) is None:
            raise UnsupportedError
        waves[atom] = Fraction(multiple), (half_turns - (HALF if atom.func == "sin" else 0)) * HALF % 1
    scale = math.lcm(*(multiple.denominator for multiple, _ in waves.values()))
    order = math.lcm(*(phase.denominator for _, phase in waves.values()))
    degree = max(sum(abs(waves[atom][0]) * scale * power for atom, power in key) for key in value.coefficients)
    if order > _MAX_NORM_DEGREE or 2 * degree * (modulus := fmpz_poly.cyclotomic(order)).degree() > _MAX_NORM_DEGREE:
        raise UnsupportedError
    z, w = _RING.gens()
    total = _RING.constant(0)
    for monomial, coefficient in value.coefficients.items():
        product, shift = _RING.constant(_convert_rational(coefficient)), int(degree)
        for atom, power in monomial:
            frequency, phase = int(waves[atom][0] * scale), int(waves[atom][1] * order)
            phase = (phase if frequency >= 0 else -phase) % order
            doubled_cosine = z ** (2 * abs(frequency)) * w**phase + w ** (-phase % order)
            if atom.func == RATIONAL and power == HALF:
                product *= doubled_cosine
            elif atom.func != RATIONAL and 0 < power <= _MAX_DEGREE:
                product *= (doubled_cosine / 2) ** int(power)
                shift -= abs(frequency) * int(power)
            else:
                raise UnsupportedError
        total += product * z**shift
    cyclotomic = _RING.from_dict({(0, index): int(c) for index, c in enumerate(modulus.coeffs()) if c})
    if (total := total % cyclotomic).is_zero():
        raise UnsupportedError
    norm = {int(exponents[0]): c for exponents, c in total.resultant(cyclotomic, "w").terms()}
    _, factors = fmpq_poly([norm.get(index, 0) for index in range(max(norm) + 1)]).numer().factor()
    angles = [angle for factor, _ in factors for angle in _find_unit_roots(tuple(map(int, factor.coeffs())))]
    return unit * Fraction(1, scale), angles


@lru_cache(maxsize=2**9)
def _find_unit_roots(coefficients: tuple[int, ...]) -> list[Expansion]:
    """Return the arguments of the roots on the unit circle of an irreducible polynomial."""
    if order := int(fmpz_poly(list(coefficients)).is_cyclotomic()):
        return [PI * Fraction(2 * index, order) for index in range(order) if math.gcd(index, order) == 1]
    if coefficients != coefficients[::-1]:  # with a root on the circle, it would also have its reciprocal
        return []
    with use_precision(_ROOT_BITS // 4):
        return [expand_atom(IsolatedRoot(root.arg())) for root in _isolate_roots(coefficients) if abs(root).contains(1)]
