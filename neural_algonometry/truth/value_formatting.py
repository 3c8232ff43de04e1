"""Formatting of counterexamples: a point exactly, and two values with enough digits to distinguish them."""

from __future__ import annotations

from decimal import Context, Decimal, Inexact
from fractions import Fraction
from math import ceil, log2
from numbers import Real
from typing import NamedTuple

from ..numeric.balls import Arithmetic, Ball, EvaluationError, Failure, evaluate_ball, get_arithmetic
from ..numeric.float_bounds import BoundedFloat
from ..numeric.precision import Value, get_log2_magnitude
from ..numeric.terms import Exact
from ..numeric.work_budget import COST_FACTORS
from .side_comparison import Comparison

UNDEFINED = "undefined"

_DEFAULT_DIGITS = 10
_MAX_READABLE_DIGITS = 30  # values that first differ at a later digit are reported with their distance
_BITS_PER_DIGIT = log2(10)


class FormattedValues(NamedTuple):
    """The values of two sides, each in the syntax of `complex()` or as `undefined`."""

    left: str
    right: str
    distance: str | None = None  # |left - right|, if they share `_MAX_READABLE_DIGITS` digits


def format_exact_number(number: Exact) -> str:
    """Return `number` as a decimal with all its digits, or as a fraction if the decimal does not terminate."""
    if number.denominator == 1:
        return str(number.numerator)
    max_digits = number.numerator.bit_length() + number.denominator.bit_length()
    try:
        return format(Context(max_digits, traps=[Inexact]).divide(Decimal(number.numerator), number.denominator), "f")
    except Inexact:
        return str(Fraction(number))


def format_side_values(sides: Comparison) -> FormattedValues | None:
    """Return the values of the unequal constant `sides`, or None if no precision within their budget suffices."""
    for bits in filter(sides.count_affordable_comparisons, COST_FACTORS):
        arithmetic = get_arithmetic(bits, False)
        left, right = evaluate_ball(sides.left, arithmetic, None, 0), evaluate_ball(sides.right, arithmetic, None, 0)
        try:
            if isinstance(left, Ball) and isinstance(right, Ball):
                return _format_distinct_balls(arithmetic, left, right)
            return FormattedValues(_format_ball(arithmetic, left), _format_ball(arithmetic, right))
        except EvaluationError:
            continue
    return None


def format_float_values(left: BoundedFloat, right: BoundedFloat) -> FormattedValues | None:
    """Return `left` and `right` with `_DEFAULT_DIGITS` digits, or None unless those are accurate and differ."""
    texts = []
    for value, error in (left, right):
        if error > abs(value) * 10.0 ** -(_DEFAULT_DIGITS + 2):
            return None
        texts.append(_format_real(float(value), _DEFAULT_DIGITS) if error else str(value))
    differs_visibly = abs(left[0] - right[0]) > max(abs(left[0]), abs(right[0])) * 10.0 ** (2 - _DEFAULT_DIGITS)
    return FormattedValues(texts[0], texts[1]) if differs_visibly else None


def _format_distinct_balls(arithmetic: Arithmetic, left: Ball, right: Ball) -> FormattedValues | None:
    """Format `left` and `right` with enough digits to distinguish them. Return None if they are equal."""
    difference = arithmetic.subtract_balls(left, right)
    if arithmetic.is_zero(difference):
        return None
    digits = max(
        _DEFAULT_DIGITS,
        ceil((max(left.log2_magnitude, right.log2_magnitude) - difference.log2_magnitude) / _BITS_PER_DIGIT) + 2,
    )
    distance = _format_real(abs(difference.value), 2) if digits > _MAX_READABLE_DIGITS else None
    return FormattedValues(_format_ball(arithmetic, left, digits), _format_ball(arithmetic, right, digits), distance)


def _format_ball(arithmetic: Arithmetic, ball: Ball | Failure, digits: int = _DEFAULT_DIGITS) -> str:
    """Return `ball` with `digits` significant digits. Raise `EvaluationError` if it is not that accurate."""
    if ball is Failure.UNDEFINED:
        return UNDEFINED
    if isinstance(ball, Failure):
        raise EvaluationError(ball)
    if isinstance(ball.exact, int) and abs(ball.exact) < 10**_MAX_READABLE_DIGITS:
        return str(ball.exact)
    if arithmetic.is_zero(ball):
        return "0"
    if ball.log2_error > ball.log2_magnitude - digits * _BITS_PER_DIGIT - 4:
        raise EvaluationError(Failure.IMPRECISE)
    value = ball.value
    if isinstance(value, Real):
        return _format_real(value, digits)

    def format_component(component: Value) -> str:
        """Format the real or imaginary `component` down to the last decimal place of the larger one."""
        component_digits = digits - (ball.log2_magnitude - get_log2_magnitude(component)) / _BITS_PER_DIGIT
        return _format_real(component, ceil(component_digits)) if component_digits >= 1 else ""

    real, imaginary = format_component(value.real), format_component(value.imag)
    return f"{real}{'+' if real and imaginary[0] != '-' else ''}{imaginary}j" if imaginary else real


def _format_real(value: Value, digits: int) -> str:
    """Format a real `Ball.value`, a float or an mpmath number, like the format specifier `.{digits}g`."""
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    mantissa, marker, exponent = value.context.nstr(value, digits, min_fixed=-5, max_fixed=digits).partition("e")
    return f"{mantissa.removesuffix('.0')}{marker}{exponent}"
