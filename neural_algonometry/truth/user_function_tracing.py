"""Locate, in float64, where a term with callables has an extremum or reaches given values along one variable."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..common.errors import InputError
from ..numeric.array_evaluator import Values, apply_array_operator, evaluate_array, snap_to_real_axis
from ..numeric.callable_inputs import find_reliable_ranges
from ..numeric.sample_points import SamplePoints
from ..numeric.terms import Term
from .breakpoints import Reals

_POSITIVE_GRID = np.concatenate(
    [
        1.03 * 2.0 ** np.arange(-460, -4, 8),
        np.sinh(np.arange(0.047, 5, 0.15)),
        1.37 * 2.0 ** np.array([*range(6, 64), *range(64, 470, 8)]),
    ]
)
_GRID = np.concatenate([-_POSITIVE_GRID[::-1], _POSITIVE_GRID])
_SUBDIVISIONS = np.linspace(0, 1, 65)[1:-1]
_REFINEMENT_COUNT = 5  # then a cell has a relative width near 1e-9, and linear interpolation gives the other digits
_MAX_CELLS = 24  # that are refined at once. A periodic term has more, and those nearest to 0 are kept.
_FLATNESS_TOLERANCE = 1e-13  # a smaller relative change is rounding error


class CriticalPoint(NamedTuple):
    """A coordinate at which a term equals `level`, or has an extremum if that is None."""

    position: float
    level: float | None


@lru_cache(maxsize=2**10)
def evaluate_in_reliable_range(term: Term, sample: SamplePoints) -> Values:
    """Return `evaluate_array(term, sample)`, with NaN where an input of a callable is outside its reliable range."""
    if not (term.has_user_function and term.has_variables):
        return evaluate_array(term, sample)
    args = [evaluate_in_reliable_range(arg, sample) for arg in term.args]
    if term.function is None:
        return apply_array_operator(term.func, *args)
    inputs = np.broadcast_arrays(*map(_snap_to_integers, args))
    is_reliable = np.all(
        [limits.contains(row) for limits, row in zip(find_reliable_ranges(term.function), inputs, strict=True)], axis=0
    )
    values = np.full(len(is_reliable), np.nan, np.complex128)
    try:
        values[is_reliable] = term.function.evaluate(*(row[is_reliable] for row in inputs))
    except InputError:  # the callable rejects an input that the equation does not name
        return values
    return values


@lru_cache(maxsize=2**12)
def find_critical_points(
    term: Term, levels: tuple[float, ...], variable: int, origin: tuple[float, ...]
) -> tuple[CriticalPoint, ...]:
    """Return where `term` crosses one of `levels` or has an extremum, with the other variables fixed at `origin`."""

    def evaluate_at(coordinates: Reals) -> Reals:
        points = np.repeat(np.array(origin)[:, None], len(coordinates), axis=1)
        points[variable] = coordinates
        results = snap_to_real_axis(evaluate_in_reliable_range(term, SamplePoints(points)))
        return np.where(results.imag == 0, results.real, np.nan)

    level_column = np.array(levels)[:, None]
    positions, values = _GRID, evaluate_at(_GRID)
    for refinement in range(_REFINEMENT_COUNT + 1):
        offsets = values - level_column  # (levels, positions)
        is_above, is_below = offsets > 0, offsets < 0
        has_crossing = (is_above[:, :-1] & (offsets[:, 1:] <= 0)) | (is_below[:, :-1] & (offsets[:, 1:] >= 0))
        increments = np.diff(values)
        sloped = np.flatnonzero(np.abs(increments) > _FLATNESS_TOLERANCE * np.abs(values[1:]))
        is_turning = np.diff(increments[sloped] > 0)
        before, after = sloped[:-1][is_turning], sloped[1:][is_turning]  # the cells on both sides of each extremum
        cells = np.unique(np.concatenate([has_crossing.nonzero()[1], before, after]))
        cells = cells[_select_nearest(positions[cells])]
        if refinement == _REFINEMENT_COUNT or not len(cells):
            break
        added = (positions[cells, None] + (positions[cells + 1] - positions[cells])[:, None] * _SUBDIVISIONS).ravel()
        positions, order = np.unique(np.concatenate([positions, added]), return_index=True)
        values = np.concatenate([values, evaluate_at(added)])[order]
    level_indices, cells = has_crossing.nonzero()
    roots = positions[cells] - offsets[level_indices, cells] / increments[cells] * np.diff(positions)[cells]
    extrema = (positions[before + 1] + positions[after]) / 2
    return (
        *(CriticalPoint(float(roots[index]), levels[level_indices[index]]) for index in _select_nearest(roots)),
        *(CriticalPoint(float(extrema[index]), None) for index in _select_nearest(extrema)),
    )


def _snap_to_integers(values: Values) -> Values:
    """Remove the rounding error from integer `values`, such as 49*(1/49), since a callable may jump exactly there."""
    nearest = values.real.round()
    return np.where(np.abs(values - nearest) <= 1e-15 * np.abs(nearest), nearest, snap_to_real_axis(values))


def _select_nearest(positions: Reals) -> list[int]:
    """Return the indices of the `_MAX_CELLS` finite `positions` that are nearest to 0."""
    indices = np.argsort(np.abs(positions), kind="stable")[:_MAX_CELLS]
    return list(indices[np.isfinite(positions[indices])].tolist())
