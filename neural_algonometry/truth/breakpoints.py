"""Find the breakpoints of an equation: the coordinates at which its sides could change from equal to different.

By analytic continuation, sides that agree on an interval agree until the argument of a root, logarithm, inverse
function or absolute value reaches a branch point, a cut or a pole. So one point between each two adjacent breakpoints
represents that entire interval.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise, product
from math import prod
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..expressions.operators import OPERATORS
from ..numeric.array_evaluator import evaluate_array
from ..numeric.sample_points import SPECIAL_VALUES, SamplePoints
from ..numeric.terms import Term, find_variables, has_cut

Reals = NDArray[np.float64]

MAX_VARIABLES = 64  # of an equation whose breakpoints are searched for

# Steps of 0.1 near 0, of 10% up to 4,000, and of a factor of 4 up to 10**12.
_POSITIVE_GRID = np.concatenate([np.sinh(np.arange(0.047, 9, 0.1)), 4100 * 4.0 ** np.arange(1, 15)])
_GRID = np.concatenate([-_POSITIVE_GRID[::-1], _POSITIVE_GRID])
_GRID_LIMIT = float(_GRID[-1])
_REFINEMENT_FRACTIONS = np.linspace(0, 1, 34)[1:-1]
_MAX_REFINEMENTS = 2
_MIN_REFINED_MAGNITUDE = 4  # nearer to 0, the grid is fine enough
# Of one argument. One with twice as many is taken to be periodic, and only the few nearest to 0 are kept.
_MAX_BREAKPOINTS = 12
_MAX_COMBINATIONS = 400
_MAX_POINTS = 2000
_MAX_TOTAL_COST = 20_000  # of the arguments that are traced, each counted once for each of its variables
_FLATNESS_TOLERANCE = 1e-9  # a smaller relative change is rounding error
_FRACTION_DENOMINATOR = 120
_SPECIAL_VALUES = frozenset(SPECIAL_VALUES.tolist())


class CutArgument(NamedTuple):
    """A term, and the `levels` of its value at which the enclosing function has a branch point, a zero or a pole."""

    term: Term
    levels: tuple[int, ...] = (0,)


def find_cut_arguments(terms: Iterable[Term]) -> list[CutArgument]:
    """Return the arguments of the functions with cuts in `terms`, and the sums inside them, which cause their poles."""
    arguments: dict[CutArgument, None] = {}
    stack, visited = [(term, False) for term in terms], set()
    while stack:
        term, is_inside_cut = entry = stack.pop()
        if entry in visited or not (term.is_piecewise or (is_inside_cut and term.has_variables)):
            continue
        visited.add(entry)
        if has_cut(term):
            levels = OPERATORS[term.func].breakpoints
            arguments.update((CutArgument(arg, levels), None) for arg in term.args if arg.has_variables)
            if term.func == "log" and term.args[1].has_variables:  # a base of 1 is a pole
                arguments[CutArgument(term.args[1], (1,))] = None
            is_inside_cut = True
        elif is_inside_cut and term.func == "Add":
            arguments[CutArgument(term)] = None
        stack += [(arg, is_inside_cut) for arg in term.args]
    return list(arguments)


def find_breakpoints(arguments: Iterable[CutArgument], base_point: tuple[float, ...]) -> dict[int, set[float]]:
    """Return the breakpoints of `arguments` along each variable, with the other variables fixed at `base_point`."""
    breakpoints: dict[int, set[float]] = {}
    remaining_cost = _MAX_TOTAL_COST
    for argument in sorted(arguments, key=lambda argument: argument.term.cost):
        variables = find_variables(argument.term)
        remaining_cost -= argument.term.cost * len(variables)
        if remaining_cost < 0:
            break
        for variable in variables:
            # Unused coordinates are dropped or zeroed, since they are part of a cache key.
            origin = base_point[: max(variables) + 1] if len(variables) > 1 else (0.0,) * (variable + 1)
            breakpoints.setdefault(variable, set()).update(_trace_argument(argument, variable, origin))
    return breakpoints


def sample_around_breakpoints(breakpoints: dict[int, set[float]], base_points: Reals) -> SamplePoints | None:
    """Return points at, near and between `breakpoints`, or None if the seeded points already cover those.

    `base_points` has shape (variables, points), and gives the other coordinates while one variable varies.
    """
    generic_values = {
        variable: _choose_generic_values(positions)
        for variable, positions in breakpoints.items()
        if not positions <= _SPECIAL_VALUES
    }
    if not generic_values:
        return None
    point_groups, is_special = [], []
    for variable, generic in generic_values.items():
        special = sorted(value for value in breakpoints[variable] - _SPECIAL_VALUES if _match_fraction(value) == value)
        for base_point in base_points.T[: len(base_points)]:
            group = np.repeat(base_point[:, None], len(generic) + len(special), axis=1)
            group[variable] = generic + special
            point_groups.append(group)
            is_special += [False] * len(generic) + [True] * len(special)
    if len(generic_values) > 1:  # the sides may differ only where several variables are in narrow intervals at once
        combinations = _sample_combinations(list(generic_values.values()))
        group = np.repeat(base_points[:, :1], len(combinations), axis=1)
        group[list(generic_values)] = np.transpose(combinations)
        point_groups.append(group)
        is_special += [False] * len(combinations)
    points = SamplePoints(np.hstack(point_groups), np.array(is_special))
    return points.select_points(np.arange(0, len(points), 1 + len(points) // _MAX_POINTS))


def _choose_generic_values(breakpoints: set[float]) -> list[float]:
    """Return values between and outside `breakpoints`, and one near each, which may be the maximum of a narrow peak."""
    positions = sorted(breakpoints)
    between = [low + 0.4871 * (high - low) for low, high in pairwise(positions) if high - low > 1e-7 * abs(high)]
    near = [position + 0.0113 * min(1, abs(position)) for position in positions if position not in _SPECIAL_VALUES]
    outside = [end + sign * (0.613 + abs(end) / 7) for end in positions[:1] + positions[-1:] for sign in (-1, 1)]
    return between + near + outside


def _sample_combinations(choices: list[list[float]]) -> list[tuple[float, ...]]:
    """Return the Cartesian product of `choices`, or a seeded random sample of it if it is large."""
    if prod(map(len, choices)) <= _MAX_COMBINATIONS:
        return list(product(*choices))
    rng = Random(0)
    return list(zip(*(rng.choices(values, k=_MAX_COMBINATIONS) for values in choices), strict=True))


def _match_fraction(position: float) -> float | None:
    """Return the simple fraction that `position` approximates, or None. A discontinuity may be exactly there."""
    fraction = round(position * _FRACTION_DENOMINATOR) / _FRACTION_DENOMINATOR
    return fraction if abs(fraction - position) < 1e-6 * min(1, abs(position)) + 1e-12 else None


def _is_affine(term: Term) -> bool:
    variable_args = [arg for arg in term.args if arg.has_variables]
    if not variable_args:
        return True
    is_linear_operator = term.func == "Add" or (term.func == "Mul" and len(variable_args) == 1)
    return is_linear_operator and all(map(_is_affine, variable_args))


def _create_line(positions: Reals, variable: int, origin: tuple[float, ...]) -> SamplePoints:
    """Return the points that equal `origin`, except that `variable` takes each of `positions`."""
    values = np.repeat(np.array(origin)[:, None], len(positions), axis=1)
    values[variable] = positions
    return SamplePoints(values)


@lru_cache(maxsize=256)
def _get_grid_line(variable: int, origin: tuple[float, ...]) -> SamplePoints:
    """Return one shared object for each line, since the cache of `evaluate_array` compares samples by identity."""
    return _create_line(_GRID, variable, origin)


@lru_cache(maxsize=2**13)
def _trace_argument(argument: CutArgument, variable: int, origin: tuple[float, ...]) -> tuple[float, ...]:
    """Return the values of `variable` at which `argument` crosses one of its levels or has an extremum."""
    with np.errstate(all="ignore"):
        positions, values = _GRID, evaluate_array(argument.term, _get_grid_line(variable, origin))
        breakpoints = _find_crossings_and_extrema(positions, values, argument.levels)
        for _ in range(_MAX_REFINEMENTS):  # a coarse grid does not separate breakpoints that are close together
            coarse = [position for position in breakpoints if abs(position) > _MIN_REFINED_MAGNITUDE]
            if not coarse or len(breakpoints) > _MAX_BREAKPOINTS or _is_affine(argument.term):
                break
            cells = np.unique(np.searchsorted(positions, coarse)).clip(2, len(positions) - 2)
            low, high = positions[cells - 2, None], positions[cells + 1, None]
            refined = (low + (high - low) * _REFINEMENT_FRACTIONS).ravel()
            positions, order = np.unique(np.concatenate([positions, refined]), return_index=True)
            values = np.concatenate([values, evaluate_array(argument.term, _create_line(refined, variable, origin))])[
                order
            ]
            breakpoints = _find_crossings_and_extrema(positions, values, argument.levels)
    if len(breakpoints) > 2 * _MAX_BREAKPOINTS:
        breakpoints = sorted(breakpoints, key=abs)[: _MAX_BREAKPOINTS // 2]
    return tuple(position if (fraction := _match_fraction(position)) is None else fraction for position in breakpoints)


def _find_crossings_and_extrema(
    positions: Reals, values: NDArray[np.complex128], levels: tuple[int, ...]
) -> list[float]:
    """Interpolate the positions where the real or imaginary part of `values` crosses `levels` or has an extremum."""
    tolerances = _FLATNESS_TOLERANCE * np.abs(values)
    breakpoints: list[float] = []
    for component in (values.real, values.imag) if values.imag.any() else (values.real,):
        component = np.where(np.abs(component) < tolerances, 0, component)
        increments = component[1:] - component[:-1]
        slopes = np.where(np.abs(increments) > tolerances[1:], increments, 0) / (positions[1:] - positions[:-1])
        offsets = component - _get_level_column(levels)  # (levels, positions)
        level_indices, cells = (offsets[:, :-1] * offsets[:, 1:] < 0).nonzero()
        if len(cells):
            breakpoints += (positions[cells] - offsets[level_indices, cells] / slopes[cells]).tolist()
        (cells,) = (slopes[:-1] * slopes[1:] < 0).nonzero()
        if len(cells):  # the vertex of the parabola through three adjacent points
            before, after, start = slopes[cells], slopes[cells + 1], positions[cells]
            vertices = (start + positions[cells + 1] + (positions[cells + 2] - start) * before / (before - after)) / 2
            breakpoints += vertices.tolist()
    return [position for position in breakpoints if abs(position) <= _GRID_LIMIT]  # which also excludes NaN


@cache
def _get_level_column(levels: tuple[int, ...]) -> Reals:
    return np.array(levels, dtype=np.float64)[:, None]
