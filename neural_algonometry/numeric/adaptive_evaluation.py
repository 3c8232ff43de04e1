"""Evaluate a single expression, increasing the precision until the result is accurate enough."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from math import log2
from typing import TypeVar

from ..common.errors import InputError
from ..expressions.grammar import DECODER, STATEMENTS
from ..expressions.tree import EquationTree
from .balls import Arithmetic, Ball, EvaluationError, Failure, evaluate_ball, get_arithmetic
from .precision import Float64Backend, Value, get_log2_magnitude
from .sample_points import Sample
from .terms import RATIONAL, Term, intern_leaf, normalize_rational, to_term
from .work_budget import COST_FACTORS, DEFAULT_BUDGET, count_affordable_evaluations

T = TypeVar("T")
Point = Mapping[str, Fraction]

_MAX_DECIMAL_PLACES = 40  # of a terminating decimal that is not computed exactly, such as sin(pi/6)/4


def evaluate_adaptively(
    term: Term,
    read: Callable[[Arithmetic, Ball], T],
    sample: Sample = None,
    point: int = 0,
    budget: int = DEFAULT_BUDGET,
) -> T | None:
    """Evaluate `term` at increasing precision and return the first successful `read(arithmetic, ball)`.

    Return None if `term` is undefined at index `point` of `sample`, or if no precision within `budget` suffices.
    """
    for bits in COST_FACTORS:
        if not count_affordable_evaluations(budget, term.cost, bits, term.has_gamma):
            break
        arithmetic = get_arithmetic(bits, False)
        ball = evaluate_ball(term, arithmetic, sample, point)
        if ball is Failure.UNDEFINED:
            break
        if isinstance(ball, Ball):
            try:
                return read(arithmetic, ball)
            except EvaluationError:
                continue
    return None


def substitute_point(expression: EquationTree, point: Point) -> Term:
    """Return the constant term of `expression` with the values in `point` substituted for its variables."""
    if expression.func in STATEMENTS:
        raise InputError("an equation has no value: give one of its sides")
    variables = {name: intern_leaf(RATIONAL, normalize_rational(Fraction(value))) for name, value in point.items()}
    term = to_term(expression.args[0] if expression.func == DECODER else expression, variables)
    if term.has_variables:
        names = ", ".join(name for name in variables if name not in point)
        raise InputError(f"an expression with a variable has no single value: no value is given for {names}")
    return term


def evaluate_constant(expression: EquationTree) -> complex | None:
    """Return the value of `expression`, which has no variables, or None if it is undefined or overflows a float."""
    return evaluate_adaptively(substitute_point(expression, {}), Arithmetic.to_complex)


def evaluate_to_digits(expression: EquationTree, point: Point, digits: int) -> Value | None:
    """Return the value of `expression` at `point` as an mpmath number with `digits` significant digits.

    Return None if it is undefined, or if no precision within the default budget suffices.
    """

    def read_value(arithmetic: Arithmetic, ball: Ball) -> Value:
        if arithmetic.bits == Float64Backend.bits:
            raise EvaluationError(Failure.IMPRECISE)
        if arithmetic.is_zero(ball):
            return arithmetic.zero.value
        if ball.log2_error > ball.log2_magnitude - digits * log2(10) - 8:
            raise EvaluationError(Failure.IMPRECISE)
        value = ball.value
        real, imaginary = (
            part if get_log2_magnitude(part) > ball.log2_error + 2 else 0 * part for part in (value.real, value.imag)
        )
        return real + 1j * imaginary if imaginary else real

    return evaluate_adaptively(substitute_point(expression, point), read_value)


def is_terminating_decimal(term: Term) -> bool:
    """Return whether the value of the constant `term` has a finite decimal expansion."""

    def is_terminating(arithmetic: Arithmetic, ball: Ball) -> bool:
        if ball.exact is not None:
            denominator = ball.exact.denominator
            return pow(10, denominator.bit_length(), denominator) == 0
        scaled = arithmetic.multiply_balls(ball, arithmetic.from_rational(10**_MAX_DECIMAL_PLACES))
        return arithmetic.to_integer(scaled) is not None

    return bool(evaluate_adaptively(term, is_terminating))
