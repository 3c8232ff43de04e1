"""Evaluate terms at all sample points at once with NumPy, to find candidate counterexamples.

These values have no error bounds and decide no verdict: they only select the points for ball arithmetic.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..expressions.operators import (
    OPERATORS,
    BranchCut,
    Entire,
    Formula,
    Inverse,
    OfReciprocal,
    Operator,
    Primitive,
    Quotient,
)
from .balls import Ball, evaluate_ball, get_arithmetic
from .precision import Float64Backend, compute_gamma
from .sample_points import GENERIC_POINTS, Sample, SamplePoints, get_coordinates
from .terms import VARIABLE, Term

Values = NDArray[np.complex128]  # (points,), or (1,) for a constant

_ROUNDING_TOLERANCE = 1e-13  # a relatively smaller sum or imaginary part is treated as rounding error
_AGREEMENT_TOLERANCE = 1e-10  # relative
_MAX_FACTORIAL_ARGUMENT = 170  # larger factorials overflow a float


class CandidatePoints(NamedTuple):
    """Indices of the sample points at which two sides may differ."""

    differing: list[int]  # both sides are finite, and they differ
    not_finite: list[int]  # generic points where a side has a pole or overflows
    one_sided: list[int]  # the subset where the other side is finite, as can happen with a power of 0


def find_candidate_points(left: Term, right: Term, sample: Sample) -> CandidatePoints:
    """Compare `left` and `right` at every point of `sample` in float64."""
    with np.errstate(all="ignore"):
        left_values, right_values = evaluate_array(left, sample), evaluate_array(right, sample)
        distances = np.abs(left_values - right_values)
        is_finite = np.isfinite(distances)
        is_different = is_finite & (distances > _AGREEMENT_TOLERANCE * np.abs(left_values))
    is_one_sided = np.isfinite(left_values) != np.isfinite(right_values)
    if isinstance(sample, SamplePoints):
        masks = is_different, ~is_finite & ~sample.is_special, is_one_sided & ~sample.is_special
    else:
        masks = is_different, ~is_finite[: len(GENERIC_POINTS)], is_one_sided[: len(GENERIC_POINTS)]
    return CandidatePoints(*(mask.nonzero()[0].tolist() for mask in masks))


@lru_cache(maxsize=2**12)
def evaluate_array(term: Term, sample: Sample) -> Values:
    """Return the values of `term` at the points of `sample`. The array is cached, so it must not be modified."""
    if term.func == VARIABLE:
        return get_coordinates(sample, int(term.value)).astype(np.complex128)
    if not term.args:
        ball = evaluate_ball(term, get_arithmetic(Float64Backend.bits, False), None, 0)
        return np.array([ball.number if isinstance(ball, Ball) else np.nan], dtype=np.complex128)
    if term.function is not None:
        inputs = (snap_to_real_axis(evaluate_array(arg, sample)) for arg in term.args)
        return term.function.evaluate(*inputs).astype(np.complex128)
    first = evaluate_array(term.args[0], sample)
    operation = _OPERATIONS[term.func]
    return operation(first) if len(term.args) == 1 else operation(first, evaluate_array(term.args[1], sample))


def apply_array_operator(func: str, *args: Values) -> Values:
    """Apply the built-in operator `func` to `args`."""
    return _OPERATIONS[func](*args)


def evaluate_function(name: str, values: Values) -> Values:
    """Apply the unary built-in operator `name`, or the natural `log`, to `values`, on the oracle's branches."""
    return _compute_natural_log(values) if name == "log" else _OPERATIONS[name](values)


def snap_to_real_axis(values: Values) -> Values:
    """Return a copy of `values` in which each imaginary part that is rounding error or -0 is +0."""
    return np.where(np.abs(values.imag) <= _ROUNDING_TOLERANCE * np.abs(values.real), values.real, values)


def _add_values(first: Values, second: Values) -> Values:
    total = first + second
    total[np.abs(total) < _ROUNDING_TOLERANCE * np.abs(first)] = 0
    return total


def _compute_power(base: Values, exponent: Values) -> Values:
    power = snap_to_real_axis(base) ** exponent
    if not base.all():  # NumPy's versions differ on powers of 0
        snapped = snap_to_real_axis(exponent)
        power_of_zero = np.select([snapped == 0, (snapped.real > 0) & (snapped.imag == 0)], [1, 0], np.nan)
        power = np.where(base == 0, power_of_zero, power)
    power[np.isnan(base + exponent)] = np.nan  # NumPy has nan**0 = 1
    return power


def _compute_natural_log(values: Values) -> Values:
    return np.log(snap_to_real_axis(values))


def _compute_real_root(radicand: Values, degree: Values) -> Values:
    is_negative = (snap_to_real_axis(radicand).imag == 0) & (radicand.real < 0) & (degree.real % 2 == 1)
    return np.where(is_negative, -_compute_power(-radicand, 1 / degree), _compute_power(radicand, 1 / degree))


def _compute_factorial(values: Values) -> Values:
    def compute_one(value: complex) -> complex:
        try:
            return complex(compute_gamma(value + 1 if value.imag else value.real + 1))
        except (ArithmeticError, ValueError):  # a pole, or an overflow
            return math.inf

    results = np.full(len(values), np.nan, np.complex128)
    is_in_range = np.abs(values) < _MAX_FACTORIAL_ARGUMENT
    results[is_in_range] = list(map(compute_one, values[is_in_range].tolist()))
    return results


def _compute_binomial(upper: Values, lower: Values) -> Values:
    return _compute_factorial(upper) / _compute_factorial(lower) / _compute_factorial(upper - lower)


def _compute_direct(name: str, semantics: Entire | Quotient, values: Values) -> Values:
    if isinstance(semantics, Quotient) and semantics.reciprocal:
        return 1 / _OPERATIONS[semantics.reciprocal](values)
    result: Values = getattr(np, name)(values)
    return result


def _compute_inverse(name: str, semantics: Inverse, values: Values) -> Values:
    if semantics.rotation_of:
        return 1j * _OPERATIONS[semantics.rotation_of](-1j * values)
    values = snap_to_real_axis(values)
    if semantics.cut is BranchCut.REAL_BEYOND_ONE:  # the sign of zero selects the side of the cut
        values.imag[(values.imag == 0) & (values.real > 1)] = -0.0
    result: Values = getattr(np, f"arc{name[1:]}")(values)
    return result


def _compute_of_reciprocal(name: str, semantics: OfReciprocal, values: Values) -> Values:
    value_at_zero = np.nan if semantics.pi_multiple_at_zero is None else np.pi * semantics.pi_multiple_at_zero
    return np.where(values == 0, value_at_zero, _OPERATIONS[semantics.inner](1 / values))


def _compute_formula(name: str, semantics: Formula, *args: Values) -> Values:
    return semantics.expand_calls(
        args, lambda func, *values: _OPERATIONS[func](*values), lambda constant: np.array([complex(constant)])
    )


_PRIMITIVES: dict[str, Callable[..., Values]] = {
    "add": _add_values,
    "multiply": np.multiply,
    "power": _compute_power,
    "logarithm": lambda argument, base: _compute_natural_log(argument) / _compute_natural_log(base),
    "absolute": lambda values: np.abs(values).astype(np.complex128),
    "factorial": _compute_factorial,
    "binomial": _compute_binomial,
    "real_root": _compute_real_root,
    "floor": lambda values: np.where(snap_to_real_axis(values).imag == 0, np.floor(values.real), np.nan) + 0j,
    "sign": lambda values: values / np.where(values == 0, 1, np.abs(values)),
}
_IMPLEMENTATIONS: dict[type, Callable[..., Values]] = {
    Entire: _compute_direct,
    Quotient: _compute_direct,
    Inverse: _compute_inverse,
    OfReciprocal: _compute_of_reciprocal,
    Formula: _compute_formula,
}


def _bind_operator(operator: Operator) -> Callable[..., Values]:
    if isinstance(operator.semantics, Primitive):
        return _PRIMITIVES[operator.semantics.method]
    return partial(_IMPLEMENTATIONS[type(operator.semantics)], operator.name, operator.semantics)


_OPERATIONS = {name: _bind_operator(operator) for name, operator in OPERATORS.items()}
