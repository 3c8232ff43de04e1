"""Rigorous Arb enclosures of normal forms at one generic point, and the exact zero test for algebraic numbers."""

from __future__ import annotations

from functools import cache
from math import inf, log2, prod
from random import Random

from flint import acb, arb, fmpq, fmpq_mpoly

from ...numeric.arb_backend import use_precision
from .field import Base, Field, Generator, Kind, LimitError, Locus, Quotient

PRECISIONS = (128, 1024, 8192)
_MAX_SEPARATION_BITS = 60_000
_UNKNOWN = acb(arb("nan"), arb("nan"))


def enclose_value(field: Field, value: Quotient, bits: int) -> acb:
    """Return a ball that contains `value` at the generic point. It is not finite where an opaque generator occurs."""
    with use_precision(bits):
        return _enclose_quotient(field, value, bits)


def enclose_logarithm(field: Field, base: Base, bits: int) -> acb:
    """Return a ball that contains the logarithm of `base` at the generic point."""
    with use_precision(bits):
        if not base.is_principal:
            assert base.logarithm is not None
            return _enclose_quotient(field, base.logarithm, bits)
        ball = _enclose_quotient(field, base.value, bits)
        # A positive value may be computed through complex ones, and a piece need not contain the generic point.
        return (acb(ball.real) if base.locus is Locus.POSITIVE and ball.imag.contains(0) else ball).log()


def _enclose_quotient(field: Field, value: Quotient, bits: int) -> acb:
    numerator = _enclose_polynomial(field, value.numerator, bits)
    return numerator if value.denominator.is_one() else numerator / _enclose_polynomial(field, value.denominator, bits)


def _enclose_polynomial(field: Field, polynomial: fmpq_mpoly, bits: int) -> acb:
    field.budget.charge_work(len(polynomial) * bits // 4)
    total = acb(0)
    for coefficient, powers in field.list_terms(polynomial):
        product = acb(coefficient)
        for generator, exponent in powers:
            if (ball := field.enclosures.get((generator.index, bits))) is None:
                field.budget.charge_work(bits * (1 + bits // 2048))
                ball = field.enclosures[generator.index, bits] = _enclose_generator(field, generator, bits)
            product *= ball if exponent == 1 else ball**exponent
        total += product
    return total


def _enclose_generator(field: Field, generator: Generator, bits: int) -> acb:
    base = generator.base
    if generator.kind is Kind.VARIABLE:
        if generator.label in field.integer_variables:
            return acb(7 + 4 * generator.label)
        return acb(_generate_coordinate(f"variable {generator.label}"))
    if generator.kind is Kind.PLACEHOLDER:
        return acb(_generate_coordinate(f"placeholder {generator.label}"))
    if generator.kind is Kind.PI:
        return acb.pi()
    if generator.index == 0:
        return acb(0, 1)
    if base is None:
        is_factorial = generator.label == "factorial"
        return (_enclose_quotient(field, generator.args[0], bits) + 1).gamma() if is_factorial else _UNKNOWN
    logarithm = enclose_logarithm(field, base, bits)
    if generator.kind is Kind.LOGARITHM:
        return logarithm * acb(0, -1) if base.locus is Locus.UNIT_CIRCLE else logarithm
    return (logarithm * generator.exponent).exp() * _enclose_polynomial(field, base.value.denominator, bits)


@cache
def _generate_coordinate(seed: str) -> fmpq:
    """Return a number between 1/4 and 1/2, where the inverse functions are real."""
    return fmpq(2**60 + Random(seed).getrandbits(60), 2**62)


def is_nonzero_somewhere(field: Field, polynomial: fmpq_mpoly) -> bool:
    """Return whether `polynomial` is certainly nonzero at the generic point."""
    value = field.convert_polynomial(polynomial)
    for bits in PRECISIONS[:2]:
        ball = enclose_value(field, value, bits)
        if ball.is_finite() and not ball.contains(0):
            return True
    return False


def is_algebraic(field: Field, generator: Generator) -> bool:
    """Return whether `generator` is an algebraic integer: a root of a polynomial in such with integer coefficients."""
    return (
        generator.is_constant
        and generator.degree > 0
        and all(coefficient.q == 1 for coefficient in generator.radicand.coeffs())
        and all(is_algebraic(field, inner) for inner in field.list_generators(generator.radicand))
    )


def is_algebraic_zero(field: Field, polynomial: fmpq_mpoly) -> bool:
    """Return whether `polynomial`, whose generators are algebraic integers, is 0.

    By Liouville's bound, a nonzero algebraic integer of degree d whose conjugates are at most M is at least M**(1 - d)
    in magnitude, since the product of its conjugates is a nonzero integer.
    """
    if is_nonzero_somewhere(field, polynomial):
        return False
    log2_bounds: dict[Generator, float] = {}

    def bound_conjugates(integral: fmpq_mpoly) -> float:
        """Return an upper bound on log2 of the magnitude of any conjugate of `integral`."""
        largest = -inf
        for coefficient, powers in field.list_terms(integral):
            for generator, _ in powers:
                if generator not in log2_bounds:
                    log2_bounds[generator] = bound_conjugates(generator.radicand) / generator.degree
            largest = max(largest, log2(abs(int(coefficient.p))) + sum(log2_bounds[g] * e for g, e in powers))
        return largest + log2(len(integral))

    while (denominator := max(coefficient.q for coefficient in polynomial.coeffs())) > 1:
        polynomial *= denominator
    log2_bound = bound_conjugates(polynomial) + 1
    separation_bits = int(prod(generator.degree for generator in log2_bounds) * log2_bound) + 1
    if separation_bits > _MAX_SEPARATION_BITS:
        raise LimitError
    ball = enclose_value(field, field.convert_polynomial(polynomial), separation_bits + int(log2_bound) + 128)
    with use_precision(64):
        return bool(ball.abs_upper() < arb((1, -separation_bits)))
