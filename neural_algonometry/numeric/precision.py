"""The float64 backend of `Arithmetic`, with first-order error propagation, and the types that all backends share.

At this precision it is faster than Arb, needs no import, and works on the floats that user-defined functions take.
"""

from __future__ import annotations

import cmath
import math
from math import inf, log2, prod
from typing import Any, Protocol

from ..expressions.operators import BranchCut, Entire, Inverse
from .terms import Exact

Value = Any  # a float or complex, or its Arb or mpmath counterpart. A real type means that the true value is real.
# A number, the log2 of its magnitude, and the log2 of its error before the final rounding (infinite if unbounded).
Result = tuple[Value, float, float]

MARGIN_BITS = 8  # between a value and its error, for a first-order error bound to hold


class Operand(Protocol):
    """The attributes of a `Ball` that a backend reads."""

    number: Value
    log2_magnitude: float
    log2_error: float


def add_log2(first: float, second: float) -> float:
    """Return log2(2**first + 2**second), ignoring a term that is more than 12 bits below the other."""
    if first < second:
        first, second = second, first
    return first + log2(1 + 2.0 ** (second - first)) if second > first - 12 else first


def get_log2_magnitude(value: Value) -> float:
    """Return log2(|value|) for a float, a complex, or a real mpmath number."""
    if not value:
        return -inf
    if isinstance(value, float | complex) or 1e-300 < abs(value) < 1e300:
        return log2(abs(value))
    return int(value.exp) + log2(int(value.man))


def compute_gamma(value: Value) -> Value:
    """Return the gamma function of a float or a complex."""
    if isinstance(value, float):
        return math.gamma(value)
    import mpmath

    return mpmath.fp.gamma(value)


def _call_function(name: str, value: Value, cut: BranchCut | None = None) -> Value:
    """Call the function `name` of `math` where its result is real, and otherwise that of `cmath`."""
    if isinstance(value, float):
        try:
            return getattr(math, name)(value)
        except ValueError:  # on the cut, where the sign of zero selects the side
            value = complex(value, -0.0 if value > 1 and cut is BranchCut.REAL_BEYOND_ONE else 0.0)
    return getattr(cmath, name)(value)


def _attach_error(number: Value, log2_error: float) -> Result:
    return number, log2(abs(number)) if number else -inf, log2_error


class Float64Backend:
    """Operations on floats and complexes. `Arithmetic` has excluded poles and overflow before it calls one."""

    bits = 50  # of 53: the C library's functions may be off by a few units in the last place
    max_log2_magnitude = 480.0  # products of such values, or of their reciprocals, neither overflow nor underflow
    complex_type = complex

    def convert_number(self, value: Exact | complex) -> Value:
        return value if type(value) is complex else float(value)  # type: ignore[arg-type]

    def convert_generic(self, value: float) -> Value:
        """Return the generic coordinate that `value` represents, which float64 cannot distinguish from it."""
        return value

    def convert_inexact(self, value: complex, log2_error: float) -> Result:
        return _attach_error(complex(value) if value.imag else float(value.real), log2_error)

    def multiply_pi(self, factor: complex) -> Value:
        return math.pi * factor

    def get_log2_magnitude(self, number: Value) -> float:
        return log2(abs(number)) if number else -inf

    def get_log2_distance(self, number: Value, point: complex) -> float:
        return self.get_log2_magnitude(number - point)

    def round_real_part(self, number: Value) -> int:
        return int(number.real + (0.5 if number.real > 0 else -0.5))

    def project_onto_imaginary_axis(self, number: Value) -> Value:
        """Return `number` with a zero real part, whose sign selects the counter-clockwise side of a cut."""
        return complex(0.0 if number.imag > 0 else -0.0, number.imag)

    def negate_value(self, number: Value) -> Value:
        return -number

    def compute_absolute(self, number: Value) -> Value:
        return abs(number)

    def add_error_to_radius(self, operand: Operand) -> Result:
        """Return `operand` as an approximation of any value within its error."""
        return operand.number, operand.log2_magnitude, operand.log2_error

    def add_operands(self, first: Operand, second: Operand) -> Result:
        total = first.number + second.number
        return total, log2(abs(total)) if total else -inf, add_log2(first.log2_error, second.log2_error)

    def multiply_operands(self, first: Operand, second: Operand) -> Result:
        error = add_log2(
            add_log2(first.log2_magnitude, first.log2_error) + second.log2_error,
            second.log2_magnitude + first.log2_error,
        )
        return first.number * second.number, first.log2_magnitude + second.log2_magnitude, error

    def invert_operand(self, operand: Operand) -> Result:
        return 1 / operand.number, -operand.log2_magnitude, operand.log2_error - 2 * operand.log2_magnitude

    def compute_integer_power(self, base: Operand, exponent: int) -> Result:
        power, magnitude = prod([base.number] * abs(exponent)), exponent * base.log2_magnitude
        error = magnitude + base.log2_error - base.log2_magnitude + log2(abs(exponent))
        return power if exponent > 0 else 1 / power, magnitude, error

    def compute_sqrt(self, number: Value, operand: Operand) -> Result:
        """Return the square root of `number`, which is the value of `operand` after snapping onto the cut."""
        return (
            _call_function("sqrt", number),
            operand.log2_magnitude / 2,
            operand.log2_error - operand.log2_magnitude / 2 - 1,
        )

    def compute_log(self, number: Value, operand: Operand) -> Result:
        """Return the logarithm of `number`, which is the value of `operand` after snapping onto the cut."""
        return _attach_error(_call_function("log", number), operand.log2_error - operand.log2_magnitude)

    def compute_entire(self, name: str, semantics: Entire, operand: Operand) -> Result:
        number = getattr(math if isinstance(operand.number, float) else cmath, name)(operand.number)
        magnitude = log2(abs(number)) if number else -inf
        if name == "exp":
            log2_slope = magnitude
        elif semantics.is_periodic and type(number) is not complex:
            log2_slope = 0.0
        else:
            log2_slope = add_log2(0.0, 2 * magnitude) / 2  # |f'|**2 <= 1 + |f|**2
        return number, magnitude, operand.log2_error + log2_slope

    def compute_inverse(self, name: str, semantics: Inverse, number: Value, log2_error: float) -> Result:
        """Return the function `name` of `number`. `log2_error` is the argument's error times the slope."""
        value = _call_function(name, number, semantics.cut)
        # The formulas for complex values bound only the absolute error.
        return _attach_error(value, add_log2(log2_error, -self.bits) if type(value) is complex else log2_error)

    def compute_factorial(self, operand: Operand) -> Result:
        # The slope of log(z!) is about log(z), and greater near a pole.
        nearest_pole = min(-1, int(operand.number.real - 0.5))
        log2_slope = log2(max(operand.log2_magnitude, 0) + 4) - min(
            0, self.get_log2_distance(operand.number, nearest_pole)
        )
        relative_error = add_log2(operand.log2_error, 4 - self.bits) + log2_slope + 1
        if relative_error > -MARGIN_BITS:
            return math.nan, 0.0, inf
        number = compute_gamma(operand.number + 1)
        magnitude = self.get_log2_magnitude(number)
        return number, magnitude, magnitude + relative_error
