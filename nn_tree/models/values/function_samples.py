"""Extraction of function samples from true equations, such as `sin(0.50) = 0.48` or `cos(pi) = -1`."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from neural_algonometry.expressions.function_evaluations import find_rounding_claim
from neural_algonometry.formats.examples import Example

from .approximant_fitting import Samples
from .error_bounds import SNAP_TOLERANCE
from .states import LOG, Interpreter, UnaryFunctions


def extract_samples(examples: Iterable[Example], empty_approximants: UnaryFunctions) -> dict[str, Samples]:
    """Return samples, by function name, from the true `examples` that have one function call as a side.

    An equation gives a sample where the built-in arithmetic alone evaluates the call's argument and the other side.
    `empty_approximants` has an approximant for each function, which returns only fallback values.
    """
    calls = defaultdict(list)
    for equation in (example.equation for example in examples if example.label):
        for call, result in (equation.args, equation.args[::-1]):
            if call.func in empty_approximants and (call.func != LOG or call.args[1].func == "Exp1"):
                rounding = find_rounding_claim(equation)
                calls[call.func].append((call.args[0], result, float(rounding.tolerance) if rounding else 0.0))
    samples = {}
    for name, rows in calls.items():
        states = Interpreter(empty_approximants).compute_states([side for *sides, _ in rows for side in sides])
        x, y = (states.get_values(np.arange(side, 2 * len(rows), 2)) for side in range(2))
        is_precise = (x.error < SNAP_TOLERANCE) & (y.error < SNAP_TOLERANCE)
        is_usable = ~x.is_fallback & ~y.is_fallback & is_precise & np.isfinite(x.value + y.value)
        is_usable[~states.has_variables[::2], 1:] = False  # a constant argument gives one sample
        noise = y.error + np.array([[tolerance] for *_, tolerance in rows])
        samples[name] = Samples(x.value[is_usable], y.value[is_usable], noise[is_usable])
    return samples
