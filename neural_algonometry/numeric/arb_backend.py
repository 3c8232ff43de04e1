"""The arbitrary-precision backend of `Arithmetic`: python-flint's Arb, whose balls rigorously enclose each value.

Importing python-flint takes time, so this module is imported only when float64 does not suffice.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from math import ceil, inf, log2
from typing import Any, TypeVar, cast

from flint import acb, arb, ctx

from ..expressions.operators import Entire, Inverse
from .precision import Operand, Result, Value
from .terms import Exact

Method = TypeVar("Method", bound=Callable[..., Any])

_EXTRA_BITS = 8  # of working precision, so that Arb's rounding stays below the nominal error of a value
_MPMATH_BITS = 1 << 15  # enough to hold any midpoint exactly
_ONE = arb(1)
# Arb's precision is process-wide, so one thread at a time sets it, computes, and restores it.
_PRECISION_LOCK = threading.RLock()


@contextmanager
def use_precision(bits: int) -> Iterator[None]:
    """Set Arb's precision to `bits` for the block, during which no other thread of ours computes with Arb."""
    with _PRECISION_LOCK, ctx.workprec(bits):
        yield


def _use_working_precision(method: Method) -> Method:
    """Decorate a method of `ArbBackend` that rounds. In python-flint even negation does."""

    @wraps(method)
    def call_method(backend: ArbBackend, *args: Any) -> Any:
        with _PRECISION_LOCK:
            previous_precision, ctx.prec = ctx.prec, backend.working_precision
            try:
                return method(backend, *args)
            finally:
                ctx.prec = previous_precision

    return cast(Method, call_method)


def _get_log2_midpoint(number: Value) -> float:
    """Return log2 of the magnitude of the midpoint of an arb or acb, which may be outside the range of a float."""
    if type(number) is acb:
        low, high = sorted((_get_log2_midpoint(number.real), _get_log2_midpoint(number.imag)))
        return high + log2(1 + 4.0 ** (low - high)) / 2 if low > -inf else high
    if 1e-300 < (magnitude := abs(float(number))) < 1e300:
        return log2(magnitude)
    if number.is_zero():
        return -inf
    mantissa, exponent = number.mid().man_exp()
    return int(exponent) + log2(abs(int(mantissa))) if mantissa else -inf


def _measure_ball(number: Value) -> Result:
    """Return `number` with the log2 of its magnitude and of its radius."""
    radius = number.rad()
    try:
        magnitude, float_radius = abs(float(number) if type(number) is arb else complex(number)), float(radius)
        if 1e-300 < magnitude < 1e300 and 1e-300 < float_radius < 1e300:
            return number, log2(magnitude), log2(float_radius)
    except OverflowError:  # in the `abs` of a complex
        pass
    if number.is_finite():
        with suppress(OverflowError):  # even the exponent may be outside the range of a float
            return number, _get_log2_midpoint(number), _get_log2_midpoint(radius)
    return number, 0.0, inf


def _add_error(number: Value, log2_error: float) -> Value:
    error = arb(0, (1, ceil(log2_error))) if log2_error > -inf else arb(0)
    return number + (acb(error, error) if type(number) is acb else error)


def _compute_asin(number: acb) -> acb:
    # Arb's formula, log(i z + sqrt(1 - z**2))/i, cancels for large z above the real axis or on its negative half.
    cancels = number.imag > 0 or (number.imag.is_zero() and number.real < 0)
    return -(-number).asin() if cancels else number.asin()


def _compute_atanh(number: acb) -> acb:
    # Arb's own function returns a wide ball for a large complex argument.
    return number.atanh() if abs(number) < 2 else ((1 + number).log() - (1 - number).log()) / 2


_STABLE_COMPLEX_FUNCTIONS: dict[str, Callable[[acb], acb]] = {
    "asin": _compute_asin,
    "acos": lambda number: arb.pi() / 2 - _compute_asin(number),
    "atanh": _compute_atanh,
}


def _call_function(name: str, number: Value) -> Value:
    """Return the function `name` of `number` on the principal branch: an arb if it is real, and otherwise an acb."""
    if type(number) is arb:
        if (value := getattr(number, name)()).is_finite():
            return value
        number = acb(number)
    return _STABLE_COMPLEX_FUNCTIONS[name](number) if name in _STABLE_COMPLEX_FUNCTIONS else getattr(number, name)()


@cache
def _get_mpmath_context() -> Any:
    """Return a private mpmath context, so that the caller's precision is never changed."""
    import mpmath

    context = mpmath.MPContext()
    context.prec = _MPMATH_BITS
    return context


def convert_to_mpmath(number: Value) -> Value:
    """Return the midpoint of an arb or acb as an mpmath number."""
    context = _get_mpmath_context()
    if type(number) is acb:
        return context.mpc(convert_to_mpmath(number.real), convert_to_mpmath(number.imag))
    return context.mpf(tuple(map(int, number.mid().man_exp())))


class ArbBackend:
    """The operations of `Float64Backend` on arb and acb balls at a precision of `bits`. Errors are Arb's radii."""

    max_log2_magnitude = 2.0**44  # beyond this, a float no longer holds the logarithm to a fraction of a bit
    complex_type = acb

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.working_precision = bits + _EXTRA_BITS
        self._irrational_factor = self._compute_irrational_factor()

    @_use_working_precision
    def _compute_irrational_factor(self) -> arb:
        return 1 + arb(2.0**-56).sin()

    @_use_working_precision
    def convert_number(self, value: Exact | complex) -> Value:
        if isinstance(value, int | float):
            return +arb(value)
        return acb(value) if isinstance(value, complex) else arb(value.numerator) / value.denominator

    @_use_working_precision
    def convert_generic(self, value: float) -> Value:
        """Return an irrational number next to `value`. Every large float is an integer, and so a pole of csc(pi*x)."""
        return value * self._irrational_factor

    @_use_working_precision
    def convert_inexact(self, value: complex, log2_error: float) -> Result:
        return _measure_ball(_add_error(acb(value) if value.imag else arb(value.real), log2_error))

    @_use_working_precision
    def multiply_pi(self, factor: complex) -> Value:
        return acb(factor) * arb.pi() if factor.imag else arb.pi() * factor.real

    def get_log2_magnitude(self, number: Value) -> float:
        return _get_log2_midpoint(number)

    @_use_working_precision
    def get_log2_distance(self, number: Value, point: complex) -> float:
        return _get_log2_midpoint(number - point)

    @_use_working_precision
    def round_real_part(self, number: Value) -> int:
        return int((number.real + 0.5).mid().floor().unique_fmpz())

    def project_onto_imaginary_axis(self, number: Value) -> Value:
        return acb(0, number.imag)

    @_use_working_precision
    def negate_value(self, number: Value) -> Value:
        return -number

    @_use_working_precision
    def compute_absolute(self, number: Value) -> Value:
        return abs(number)

    @_use_working_precision
    def add_error_to_radius(self, operand: Operand) -> Result:
        return _add_error(operand.number, operand.log2_error), operand.log2_magnitude, operand.log2_error

    @_use_working_precision
    def add_operands(self, first: Operand, second: Operand) -> Result:
        return _measure_ball(first.number + second.number)

    @_use_working_precision
    def multiply_operands(self, first: Operand, second: Operand) -> Result:
        return _measure_ball(first.number * second.number)

    @_use_working_precision
    def invert_operand(self, operand: Operand) -> Result:
        return _measure_ball(_ONE / operand.number)

    @_use_working_precision
    def compute_integer_power(self, base: Operand, exponent: int) -> Result:
        return _measure_ball(base.number**exponent)

    @_use_working_precision
    def compute_sqrt(self, number: Value, operand: Operand) -> Result:
        return _measure_ball(_call_function("sqrt", number))

    @_use_working_precision
    def compute_log(self, number: Value, operand: Operand) -> Result:
        return _measure_ball(_call_function("log", number))

    @_use_working_precision
    def compute_entire(self, name: str, semantics: Entire, operand: Operand) -> Result:
        return _measure_ball(getattr(operand.number, name)())

    @_use_working_precision
    def compute_inverse(self, name: str, semantics: Inverse, number: Value, log2_error: float) -> Result:
        if semantics.rotation_of and type(number) is acb:
            return _measure_ball(_call_function(semantics.rotation_of, number * -1j) * 1j)
        return _measure_ball(_call_function(name, number))

    @_use_working_precision
    def compute_factorial(self, operand: Operand) -> Result:
        return _measure_ball((operand.number + 1).gamma())
