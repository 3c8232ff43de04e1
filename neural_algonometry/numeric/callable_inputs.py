"""The inputs that a user-defined function's callable can take: exact integers, and the range where it is reliable."""

from __future__ import annotations

import cmath
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..common.errors import InputError
from ..expressions.functions import Function

MAX_FLOAT_INTEGER = 2**53  # every integer up to this magnitude is a float
CALLABLE_BITS = 42  # assumed accuracy of a callable

_PROXY_MAGNITUDE = 2.0**40  # large, but floats there still have a fractional part
_PROBE_MANTISSA, _OTHER_INPUT = 1.3671875, 1.7
_PROBE_EXPONENTS = (*range(65), *range(80, 481, 16))
_DIFFERENCE_WEIGHTS = (1, -6, 15, -20, 15, -6, 1)  # the sixth finite difference, which is 0 for a smooth function
_MAX_ROUNDING_GROWTH = 2**14  # between adjacent probes: a greater irregularity is a jump or a corner
_MAX_TRACE_EVENTS = 2000  # of one call, beyond those at magnitude 1


def _call_with_integers(function: Function, inputs: Sequence[complex]) -> Any:
    """Return the result of the callable if it is a Python int or float. NumPy's integers overflow silently."""
    with suppress(Exception):  # the callable needs floats
        if function.compute and type(result := function.compute(*inputs)) in (int, bool, float):
            return result
    return None


def compute_from_integers(function: Function, inputs: Sequence[complex]) -> int | float | None:
    """Return the value at `inputs`, some of which are ints, or None if the callable may have rounded those to floats.

    The result is an int only if it is exact.
    """
    if (result := _call_with_integers(function, inputs)) is None:
        return None
    unrepresentable = {index: int(number.real) for index, number in enumerate(inputs) if complex(number) != number}
    is_integer = type(result) is not float
    if is_integer and (result in inputs or float(result) != result) and abs(result) > MAX_FLOAT_INTEGER:
        return int(result)
    for index, number in unrepresentable.items():
        offset = int(math.ulp(number)) // 4
        aliases = (number + 1, number - 1, number + offset, number - offset, int(float(number)))
        if all(
            _call_with_integers(function, (*inputs[:index], alias, *inputs[index + 1 :])) == result
            for alias in aliases
            if float(alias) == float(number)
        ):
            return None
    if is_integer and abs(result) <= MAX_FLOAT_INTEGER and all(type(number) is int for number in inputs):
        return int(result)
    return float(result) if unrepresentable else None


def depends_on_low_digits(function: Function, inputs: Sequence[complex], index: int) -> bool:
    """Return whether a change of about 1 in the large input at `index` matters, as for a remainder or a sine.

    Adjacent floats cannot show this, since all large ones are even. So it is tested at a smaller magnitude.
    """
    proxy = math.copysign(_PROXY_MAGNITUDE, inputs[index].real)
    first, *others = (
        function.compute_value(*inputs[:index], proxy + offset, *inputs[index + 1 :]) or 0.0
        for offset in (0, 0.37, 1, 2)
    )
    return any(abs(other - first) > 2**-30 * abs(first) for other in others)


class InputRange(NamedTuple):
    """The magnitudes of one argument at which a callable is reliable, for each sign. It is also reliable at 0."""

    min_positive: float
    max_positive: float
    min_negative: float
    max_negative: float

    def contains(self, values: Any) -> Any:
        """Return whether the real part of `values`, a number or an array, is in the range."""
        real = values.real
        is_positive = (self.min_positive <= real) & (real <= self.max_positive)
        return is_positive | (real == 0) | ((self.min_negative <= -real) & (-real <= self.max_negative))


@lru_cache(maxsize=256)
def find_reliable_ranges(function: Function) -> tuple[InputRange, ...]:
    """Return the range of each argument in which the callable neither overflows, loses digits nor runs a long loop."""

    def find_range(index: int) -> InputRange:
        def evaluate(number: float) -> complex:
            with suppress(InputError):  # such as a RecursionError, or an index beyond a list
                return (
                    function.compute_value(*(number if i == index else _OTHER_INPUT for i in range(function.arity)))
                    or 0.0
                )
            return math.inf

        limits = (
            _find_limit(evaluate, (sign * _PROBE_MANTISSA * 2.0 ** (step * power) for power in _PROBE_EXPONENTS))
            for sign in (1, -1)
            for step in (-1, 1)
        )
        return InputRange(*limits)

    with np.errstate(all="ignore"):
        return tuple(map(find_range, range(function.arity)))


def _find_limit(evaluate: Callable[[float], complex], probes: Iterable[float]) -> float:
    """Return the magnitude of the last of `probes` before `evaluate` becomes unreliable."""
    limit, has_value, has_jump, max_event_count = _PROBE_MANTISSA, False, False, None
    for probe in probes:
        event_count = _count_trace_events(evaluate, probe)
        max_event_count = max_event_count or 2 * event_count + _MAX_TRACE_EVENTS
        step = max(min(abs(probe), 1) * 2**-10, abs(probe) * 2**-30) * _PROBE_MANTISSA
        values = [evaluate(probe + step * index) for index in range(len(_DIFFERENCE_WEIGHTS))]
        if event_count > max_event_count or any(map(cmath.isinf, values)):
            break
        if not any(map(cmath.isnan, values)):
            has_value = True
            irregularity = 0 if has_jump else _measure_irregularity(values, abs(probe) / step)
            if 1 < irregularity < _MAX_ROUNDING_GROWTH:
                break
            has_jump |= irregularity > 1
        elif has_value:  # NaN after a number may be caused by an internal overflow
            break
        limit = abs(probe)
    return limit


def _measure_irregularity(values: Sequence[complex], steps_from_zero: float) -> float:
    """Return the noise in the evenly spaced `values`, relative to the rounding error that a callable may have."""
    if all(value.real.is_integer() for value in values):
        return 0
    noise = abs(sum(weight * value for weight, value in zip(_DIFFERENCE_WEIGHTS, values, strict=True)))
    input_rounding = abs(values[1] - values[0]) * steps_from_zero * 2.0**-48
    return noise / (64 * (abs(values[0]) * 2.0**-CALLABLE_BITS + 2.0**-50 + input_rounding))


def _count_trace_events(evaluate: Callable[[float], complex], number: float) -> int:
    """Return the number of Python lines that `evaluate(number)` executes: a measure of work that needs no clock."""
    event_count = 0

    def count_event(*_: object) -> Any:
        nonlocal event_count
        event_count += 1
        return count_event

    evaluate(number)  # a first call may import modules or fill caches
    previous_tracer = sys.gettrace()
    sys.settrace(count_event)
    try:
        evaluate(number)
    finally:
        sys.settrace(previous_tracer)
    return event_count
