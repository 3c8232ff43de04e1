"""The input of the head: statistics of the pointwise comparison of the two sides of an equation."""

from collections.abc import Sequence

import numpy as np

from neural_algonometry.expressions.function_evaluations import find_rounding_claim, has_paper_format
from neural_algonometry.expressions.tree import EquationTree

from .error_bounds import SNAP_TOLERANCE, BallArray, RealArray
from .states import Interpreter, split_into_batches

_CATEGORY_COUNT, _MAXIMUM_COUNT = 13, 3
FEATURE_COUNT = 3 * _CATEGORY_COUNT + _MAXIMUM_COUNT
_MAX_TERMINATING_DECIMALS = 7  # a value with at most this many decimal places is treated as a terminating decimal


def compute_features(interpreter: Interpreter, equations: Sequence[EquationTree]) -> RealArray:
    """Return the (len(equations), FEATURE_COUNT) features of lowered `equations`."""
    features = np.empty((len(equations), FEATURE_COUNT))
    for batch in split_into_batches(equations):
        states = interpreter.compute_states([side for row in batch.tolist() for side in equations[row].args])
        has_variables = states.has_variables.reshape(-1, 2).any(axis=1)
        for all_points in np.unique(has_variables):
            rows = np.flatnonzero(has_variables == all_points)
            left, right = (states.get_values(2 * rows + side, all_points=all_points) for side in range(2))
            tolerance = 0.0 if all_points else _get_tolerances([equations[row] for row in batch[rows]], left, right)
            features[batch[rows]] = compare_sides(left, right, tolerance)
    return features


def _get_tolerances(equations: Sequence[EquationTree], left: BallArray, right: BallArray) -> RealArray:
    """Return half a unit in the last place for each equation with a rounded decimal (see docs/truth.md), else 0."""
    tolerances = np.zeros((len(equations), 1))
    for row, equation in enumerate(equations):
        if rounding := find_rounding_claim(equation):
            side = left if rounding.expression is equation.args[0] else right
            value, error = complex(side.value[row, 0]), float(side.error[row, 0])
            remainder = np.abs(value - round(value.real, _MAX_TERMINATING_DECIMALS))
            is_terminating = remainder <= error < 10.0 ** -(_MAX_TERMINATING_DECIMALS + 2)
            if not is_terminating or has_paper_format(equation):
                tolerances[row] = rounding.tolerance
    return tolerances


@np.errstate(all="ignore")
def compare_sides(left: BallArray, right: BallArray, tolerance: RealArray | float = 0.0) -> RealArray:
    """Return the (equations, FEATURE_COUNT) features of `left` and `right`, which have shape (equations, points).

    The features are the fraction of points in each category, and the largest differences beyond `tolerance`.
    """
    undefined_count = np.isnan(left.value).astype(np.int8) + np.isnan(right.value)
    magnitude = np.maximum(np.abs(left.value), np.abs(right.value))
    error = np.fmin(left.error + right.error + np.finfo(float).tiny, np.inf)  # fmin turns NaN into infinity
    difference = np.maximum(np.abs(left.value - right.value) - tolerance, 0)
    error_ratio = difference / error  # above 1, the error bounds cannot explain the difference

    is_fallback = left.is_fallback | right.is_fallback
    is_known, is_unknown = (undefined_count == 0) & ~is_fallback, (undefined_count == 0) & is_fallback
    agrees, differs_visibly = error_ratio <= 1, difference > 1e-6 * magnitude
    is_significant = (error < 0.1 * magnitude) | (error < 30 * SNAP_TOLERANCE)
    categories = [
        undefined_count == 2,
        undefined_count == 1,
        is_known & agrees & is_significant,
        is_known & agrees & ~is_significant,
        is_known & ~agrees & (error_ratio <= 4),
        is_known & (error_ratio > 4) & differs_visibly,
        is_known & (error_ratio > 4) & ~differs_visibly,
        is_known & (difference == 0),
        is_unknown & agrees & is_significant,
        is_unknown & agrees & ~is_significant,
        is_unknown & ~agrees & (left.is_fallback == right.is_fallback),
        is_unknown & ~agrees & (left.is_fallback != right.is_fallback),
        is_unknown & (difference == 0),
    ]
    fractions = np.count_nonzero(categories, axis=2) / difference.shape[1]
    relative_excess = np.where(is_known, (difference - error) / magnitude * 1e6, 0)
    ratios = [np.where(is_known, error_ratio, 0), np.where(is_unknown, error_ratio, 0), relative_excess]
    maxima = np.fmax.reduce(ratios, axis=2, initial=1e-6)
    return np.vstack([fractions, fractions > 0, fractions > 0.1, np.log10(np.minimum(maxima, 1e6)) / 6]).T
