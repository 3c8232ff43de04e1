"""Sampling a function's callable or table. Only training imports this module: a fitted model calls neither."""

from collections.abc import Callable

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.functions import Function
from neural_algonometry.expressions.measurements import Measurements

from .approximant import SPECIAL_INPUTS
from .approximant_fitting import Samples
from .error_bounds import MAX_MAGNITUDE, ComplexArray, RealArray

BlackBox = Callable[[ComplexArray], ComplexArray]

# Evenly spaced quantiles of log2(radius). They are dense near radius 1, as the values of typical equations are.
_AXIS_QUANTILES = (-64, -24, -8, -3, -1, 0, 1, 2, 3, 4, 5, 5.7, 6.3, 7, 8, 16, 64)
_QUADRANT_QUANTILES = (-24, -8, -3, -1, -0.3, 0.3, 1, 2, 2.7, 3.3, 4, 5, 8, 24)
_DIRECTIONS = (1, 1, -1, -1, 1j, -1j, 0, 0, 0, 0)  # 0 denotes a random direction off the axes
_NEAR_ONE_FRACTION = 0.12  # of the inputs on an axis, which are concentrated around radius 1
_MAX_CALLABLE_LOG2_RADIUS = 8  # for a user-defined callable
_MAX_TABLE_ROWS = 30_000  # a longer table is subsampled


def sample_black_box(black_box: BlackBox, count: int, decimals: int | None, rng: np.random.Generator) -> Samples:
    """Sample a built-in function at `count` inputs, including SPECIAL_INPUTS, and round the outputs to `decimals`.

    The distribution of the inputs is the same for every function.
    """
    inputs = _draw_inputs(count, _DIRECTIONS, np.inf, rng)
    with np.errstate(all="ignore"):
        outputs = np.array(black_box(inputs.copy()), np.complex128)
        if decimals is None:  # an underflow must not be learned as an exact 0
            outputs[(np.abs(outputs) < 1 / MAX_MAGNITUDE) & ~np.isin(inputs, SPECIAL_INPUTS)] = np.nan
    return _round_outputs(inputs, outputs, decimals)


@np.errstate(all="ignore")
def sample_callable(function: Function, count: int, decimals: int | None, rng: np.random.Generator) -> Samples:
    """Sample the user-defined `function` at up to `count` inputs, and round the outputs to `decimals`.

    Its callable may accept only real inputs, be slow on large ones, or be 0 over an interval.
    """
    accepts_complex = _try_evaluate(function, 0.5 + 0.5j) is not None
    inputs = _draw_inputs(count, _DIRECTIONS if accepts_complex else (1, -1), _MAX_CALLABLE_LOG2_RADIUS, rng)
    pairs = [(z, value) for z in inputs.tolist() if (value := _try_evaluate(function, z)) is not None]
    inputs, outputs = np.array(pairs, np.complex128).reshape(-1, 2).T
    samples = _round_outputs(inputs, outputs, decimals)
    return samples._replace(noise=samples.noise + (function.error or 0.0))


def sample_table(table: Measurements, rng: np.random.Generator) -> Samples:
    """Return up to `_MAX_TABLE_ROWS` rows of `table`, with their tolerances as the noise."""
    rows = np.sort(rng.permutation(len(table.rows))[:_MAX_TABLE_ROWS])
    inputs, noise = table.inputs[rows, 0] + 0j, table.tolerances[rows]
    if not table.has_stated_error:
        # Short values have usually lost trailing zeros, so fit to the median precision; a subdomain's error bound
        # grows with its residuals. Distinct outputs are counted, since a saturated function repeats 0 or 1.
        _, distinct_rows = np.unique(table.outputs, return_index=True)
        noise = np.where(np.isin(inputs, SPECIAL_INPUTS), noise, np.median(table.tolerances[distinct_rows]))
    return Samples(inputs, table.outputs[rows] + 0j, noise)


def _try_evaluate(function: Function, z: complex) -> complex | None:
    """Return the value of `function` at `z`, or None if its callable rejects `z`."""
    try:
        return function.at(z if z.imag else z.real)
    except InputError:  # the callable raised, at an input far from those that validated it
        return None


def _draw_inputs(
    count: int, direction_choices: tuple[complex, ...], max_log2_radius: float, rng: np.random.Generator
) -> ComplexArray:
    """Return SPECIAL_INPUTS followed by random inputs, `count` in all, with radii up to `2**max_log2_radius`."""
    count = max(count - len(SPECIAL_INPUTS), 0)
    directions, probabilities = rng.choice(direction_choices, count), rng.random(count)

    def compute_radii(quantiles: tuple[float, ...]) -> RealArray:
        knots = [quantile for quantile in quantiles if quantile <= max_log2_radius]
        return 2 ** np.interp(probabilities, np.linspace(0, 1, len(knots)), knots)

    near_one = 1 + rng.choice([-1, 1], count) * 2 ** rng.uniform(-20, -2, count)
    axis_radii = np.where(rng.random(count) < _NEAR_ONE_FRACTION, near_one, compute_radii(_AXIS_QUANTILES))
    off_axis = compute_radii(_QUADRANT_QUANTILES) * np.exp(2j * np.pi * rng.random(count))
    inputs = np.where(directions != 0, directions * axis_radii, off_axis)
    return np.concatenate([SPECIAL_INPUTS, inputs]) + 0  # adding 0 turns -0.0 into 0.0


@np.errstate(all="ignore")
def _round_outputs(inputs: ComplexArray, outputs: ComplexArray, decimals: int | None) -> Samples:
    """Return the samples with `outputs` rounded to `decimals`, if given, and NaN for outputs out of range."""
    outputs = np.where(np.abs(outputs) < MAX_MAGNITUDE, outputs, np.nan)
    if decimals is not None:
        return Samples(inputs, outputs.round(decimals), np.full(len(inputs), 0.5 * 10.0**-decimals))
    return Samples(inputs, outputs, np.zeros(len(inputs)))
