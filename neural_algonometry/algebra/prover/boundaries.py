"""The zeros of a boundary: a polynomial at whose zeros a rewrite was not valid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from flint import fmpq, fmpq_mpoly

from ...numeric.balls import Ball, evaluate_ball, get_arithmetic
from ...numeric.precision import Float64Backend
from ...numeric.terms import (
    Term,
    build_term,
    find_variables,
    intern_leaf,
    substitute_variables,
)
from .enclosures import is_nonzero_somewhere
from .field import Kind, LimitError
from .real_terms import convert_rational
from .signs import SignOracle

_MAX_GUESSED_MULTIPLE = 24


def guess_zeros(term: Term) -> Iterator[dict[int, Term]]:
    """Yield the first multiples of pi/12 at which `term`, if it has one variable, is 0."""
    variables = find_variables(term)
    multiples = sorted(range(-_MAX_GUESSED_MULTIPLE, _MAX_GUESSED_MULTIPLE + 1), key=abs) if len(variables) == 1 else ()
    guesses = (
        {variables[0]: build_term("Mul", convert_rational(fmpq(k, 12)), intern_leaf("Pi", 0))} for k in multiples
    )
    yield from islice((guess for guess in guesses if _is_zero_in_float(substitute_variables(term, guess))), 2)


def _is_zero_in_float(term: Term) -> bool:
    ball = evaluate_ball(term, get_arithmetic(Float64Backend.bits, False), None, 0)
    return isinstance(ball, Ball) and ball.log2_magnitude < ball.log2_error + 4


def iterate_vanishing_factors(signs: SignOracle, polynomial: fmpq_mpoly) -> Iterator[fmpq_mpoly]:
    """Yield polynomials without variable square roots, one of which is 0 wherever `polynomial` is."""
    field = signs.field
    if polynomial.is_zero():
        raise LimitError
    for factor, _ in signs.factor_polynomial(polynomial)[1]:
        generators = field.list_generators(factor)
        if all(generator.is_constant for generator in generators):
            if not is_nonzero_somewhere(field, factor):
                raise LimitError
        elif (last := generators[-1]).degree == 2 and last.is_piecewise:
            yield from iterate_vanishing_factors(signs, field.compute_norm(factor, last))
        elif len(factor) > 1 or last.kind is not Kind.POWER or last.is_piecewise:
            yield factor


def solve_factor(signs: SignOracle, factor: fmpq_mpoly) -> Sequence[dict[int, Term]] | None:
    """Return substitutions that cover the real zeros of `factor`, if it is linear or quadratic in a variable."""
    field = signs.field
    generators = [generator for generator in field.list_generators(factor) if not generator.is_constant]
    is_real = all(generator.is_real for generator in field.list_generators(factor))
    if not is_real or any(generator.kind is not Kind.VARIABLE for generator in generators):
        return None
    for variable in generators:
        intercept, slope = map(field.convert_polynomial, field.split_linear(factor, variable))
        if field.is_constant(slope) and is_nonzero_somewhere(field, slope.numerator):
            root = field.scale_value(field.divide_values(intercept, slope), -1)
            return [{variable.label: signs.terms.convert_real_part(root)}]
        coefficients = [field.convert_polynomial(part) for part in field.split_linear(slope.numerator, variable)]
        c, b, a = (value.to_rational() for value in (intercept, *coefficients))
        if a and b is not None and c is not None and (discriminant := b * b - 4 * a * c) >= 0:
            radical = build_term("Pow", convert_rational(discriminant), convert_rational(fmpq(1, 2)))
            offsets = (build_term("Mul", convert_rational(sign / (2 * a)), radical) for sign in (1, -1))
            return [{variable.label: build_term("Add", convert_rational(-b / (2 * a)), offset)} for offset in offsets]
    return None
