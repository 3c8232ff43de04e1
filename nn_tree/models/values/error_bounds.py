"""Complex values with error bounds, and valueTree's built-in arithmetic: sums, products and integer powers."""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ComplexArray = NDArray[np.complex128]
RealArray = NDArray[np.float64]
Mask = NDArray[np.bool_]

MACHINE_EPSILON = 2.0**-52
SNAP_TOLERANCE = 1e-7  # a value with a smaller error is rounded to 0, or to an integer, if that is within the error
MAX_MAGNITUDE = 1e150  # the product of two such values does not overflow float64


class BallArray(NamedTuple):
    """Values with absolute error bounds. The three arrays have the same shape."""

    value: ComplexArray  # NaN where undefined
    error: RealArray
    is_fallback: Mask  # the value depends on a fallback value, so it only shows whether two inputs were equal

    @classmethod
    def from_exact(cls, value: Any) -> BallArray:
        """Return `value` with only its float64 rounding error."""
        value = np.asarray(value, np.complex128)
        return cls(value, MACHINE_EPSILON * np.abs(value), np.zeros(value.shape, bool))

    def get_elements(self, index: Any) -> BallArray:
        """Return the elements at the NumPy index `index`."""
        return BallArray(self.value[index], self.error[index], self.is_fallback[index])

    def set_elements(self, index: Any, source: BallArray) -> None:
        """Assign `source` to the elements at the NumPy index `index`, in place."""
        for target_array, source_array in zip(self, source, strict=True):
            target_array[index] = source_array

    def reshape_arrays(self, *shape: int) -> BallArray:
        return BallArray(self.value.reshape(shape), self.error.reshape(shape), self.is_fallback.reshape(shape))


def chop_rounding_error(value: ComplexArray, error: RealArray, is_fallback: Mask) -> BallArray:
    """Add one rounding error to `error`, and zero the real and imaginary parts of `value` within that bound, in place.

    Otherwise rounding error could select the wrong side of a branch cut, or hide a zero.
    """
    magnitude = np.abs(value)
    error = error + MACHINE_EPSILON * magnitude
    threshold = np.minimum(error, SNAP_TOLERANCE * (1 + magnitude))
    for part in (value.real, value.imag):
        part[np.abs(part) <= threshold] = 0
    return BallArray(value, error, is_fallback)


def compute_salt(function_name: str) -> complex:
    """Return the constant that makes the fallback values of `function_name` differ from those of other functions."""
    return complex(*np.random.default_rng(zlib.crc32(function_name.encode())).uniform(0.5, 1.5, 2))


def compute_fallback(x: BallArray, salt: complex) -> BallArray:
    """Return a substitute for an unknown function value at `x`: equal for equal inputs, and different otherwise."""
    value = (x.value + salt) * ((x.value + 2 * salt) / (x.value - 3 * salt)) * (salt / abs(salt))
    return chop_rounding_error(value, 3 * x.error + 4 * MACHINE_EPSILON * np.abs(value), np.ones(value.shape, bool))


def compute_binary_fallback(a: BallArray, b: BallArray, salt: complex) -> BallArray:
    """Return the fallback value of a binary function. `salt` is not real, so distinct real pairs do not collide."""
    return compute_fallback(add_balls(a, multiply_balls(b, BallArray.from_exact(np.full(b.value.shape, salt)))), salt)


def add_balls(a: BallArray, b: BallArray) -> BallArray:
    return chop_rounding_error(a.value + b.value, a.error + b.error, a.is_fallback | b.is_fallback)


def multiply_balls(a: BallArray, b: BallArray) -> BallArray:
    """Return `a * b`, with a fallback value where its magnitude exceeds `MAX_MAGNITUDE`."""
    error = np.abs(a.value) * b.error + (np.abs(b.value) + b.error) * a.error
    product = chop_rounding_error(a.value * b.value, error, a.is_fallback | b.is_fallback)
    if (overflows := np.abs(product.value) > MAX_MAGNITUDE).any():
        total = add_balls(a.get_elements(overflows), b.get_elements(overflows))
        product.set_elements(overflows, compute_fallback(total, 0.6 + 0.7j))
    return product


def compute_reciprocal(x: BallArray) -> BallArray:
    """Return `1 / x`: NaN at an exact zero, and a fallback value where `x` is too small or is an imprecise zero."""
    magnitude = np.abs(x.value)
    error = np.where(magnitude > x.error, x.error / magnitude / (magnitude - x.error), np.inf)
    result = chop_rounding_error(np.where(magnitude > 0, 1 / x.value, np.nan), error, x.is_fallback.copy())
    if (is_unknown := (magnitude < 1 / MAX_MAGNITUDE) & ((magnitude > 0) | (x.error > SNAP_TOLERANCE))).any():
        result.set_elements(is_unknown, compute_fallback(x.get_elements(is_unknown), 0.9 + 0.2j))
    return result


def compute_integer_power(base: BallArray, exponent: NDArray[np.int64]) -> BallArray:
    """Return `base ** exponent` by repeated squaring. Both arguments are one-dimensional."""
    result = BallArray.from_exact(np.where(np.isnan(base.value), np.nan, 1))
    rows, remaining = np.flatnonzero(exponent), np.abs(exponent[exponent != 0])
    square = base.get_elements(rows)
    while len(rows):
        is_odd, continues = remaining % 2 == 1, remaining > 1
        odd_rows = rows[is_odd]
        result.set_elements(odd_rows, multiply_balls(result.get_elements(odd_rows), square.get_elements(is_odd)))
        rows, remaining, square = rows[continues], remaining[continues] // 2, square.get_elements(continues)
        square = multiply_balls(square, square)
    result.set_elements(exponent < 0, compute_reciprocal(result.get_elements(exponent < 0)))
    return result
