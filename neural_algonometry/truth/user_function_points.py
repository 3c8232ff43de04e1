"""Candidate counterexamples for an equality with callables, whose corners and jumps are unknown.

A callable is likely to change its behaviour where an argument is 0, equals the other argument or equals a constant of
the equation. So points are taken at, near and between those coordinates, and at all magnitudes. A float64 scan selects
the points where the sides may differ. It decides nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, product
from math import floor, log10, prod
from random import Random
from typing import NamedTuple

import numpy as np

from ..expressions.grammar import IS_INTEGER
from ..numeric.array_evaluator import evaluate_array
from ..numeric.balls import Ball, EvaluationError, get_arithmetic
from ..numeric.callable_inputs import MAX_FLOAT_INTEGER
from ..numeric.conditions import Condition
from ..numeric.precision import Float64Backend
from ..numeric.sample_points import SamplePoints, get_coordinates
from ..numeric.terms import RATIONAL, Exact, Term, build_term, find_variables, intern_leaf
from .search import subsample_evenly
from .side_comparison import Comparison
from .user_function_tracing import evaluate_in_reliable_range, find_critical_points
from .user_function_values import Coordinates, Root, UnknownValueError, Valuation

_MAX_CONSTANTS = 12
_MAX_TRACED_COST = 4000  # of the traced terms, each counted once for each of its variables
_MAX_SCAN_COST = 400_000  # the cost of the sides, times the number of scanned points
_MAX_CANDIDATES = 8  # of each kind, from one scan
_MAX_ENUMERATED_INTEGERS = 2000
_COMBINATION_COUNT = 200
_MAX_DENOMINATOR = 1000
_MAX_SCANNED_COORDINATE = 2**40  # beyond this, the scan treats a difference of 1 as rounding error
_SCAN_TOLERANCE = 1e-10  # relative
_SEEDED_POINTS = slice(8, 152, 4)  # of magnitudes up to 64
_MAGNITUDES = 1.2345678 * 2.0 ** np.array([-40, -20, -12, -8, -4, *range(-2, 12), *range(12, 65, 4), 128, 256, 440])


class Candidate(NamedTuple):
    """A point at which to compare the sides. With `root`, one coordinate only approximates an irrational number."""

    point: Coordinates
    is_generic: bool
    root: Root | None = None


class CandidateSearch:
    """Iterates over the candidate counterexamples to `sides` under `conditions`, which a candidate may violate.

    `scanned_count` is the number of points so far at which the scan found values for both sides.
    """

    def __init__(self, sides: Comparison, variable_count: int, conditions: Sequence[Condition]) -> None:
        self._sides, self._conditions = sides, conditions
        self._origin = tuple(
            float(f"{get_coordinates(sides.sample, variable)[0]:.7g}") for variable in range(variable_count)
        )
        self._has_integers = any(condition.func == IS_INTEGER for condition in conditions)
        self._subterms = _list_subterms((sides.left, sides.right))
        self.scanned_count = 0

    def __iter__(self) -> Iterator[Candidate]:
        samples = [_get_magnitude_sample(len(self._origin))]
        if isinstance(self._sides.sample, SamplePoints):
            samples.append(self._sides.sample)
        critical_values: dict[int, set[Exact]] = {}
        unscanned = []  # points that float64 cannot resolve
        for variable, value, root in self._iterate_critical_values():
            critical_values.setdefault(variable, set()).add(value)
            if root or abs(float(value)) > _MAX_SCANNED_COORDINATE:
                unscanned.append(Candidate(self._move_origin({variable: value}), False, root))
        points = self._list_points(critical_values)
        if points:
            yield from self._scan_sample(SamplePoints(np.array(points, dtype=float).T), points)
        for sample in samples:
            yield from self._scan_sample(sample, sample.values.T.tolist())
        yield from unscanned[: 3 * _MAX_CANDIDATES]
        if isinstance(self._sides.sample, SamplePoints):
            yield from _iterate_non_float_neighbours(self._sides.sample)

    def _move_origin(self, coordinates: dict[int, Exact | float]) -> Coordinates:
        return tuple(coordinates.get(variable, value) for variable, value in enumerate(self._origin))

    def _list_traced_terms(self) -> dict[Term, tuple[float, ...]]:
        """Return the terms whose critical points matter, each with the values that it may reach there."""
        constant_terms = (
            arg for term in self._subterms if term.has_variables for arg in term.args if not arg.has_variables
        )
        constants = (
            *constant_terms,
            *(side for side in (self._sides.left, self._sides.right) if not side.has_variables),
        )
        values = (abs(evaluate_array(term, None)[0].real) for term in constants)
        magnitudes = sorted({1.0, *(float(value) for value in values if 0 < value < np.inf)}, reverse=True)[
            :_MAX_CONSTANTS
        ]
        levels = (0.0, *magnitudes, *(-magnitude for magnitude in magnitudes))
        calls = [term for term in self._subterms if term.function and term.function.compute and term.has_variables]
        arguments = [arg for call in calls for arg in call.args]
        zeros = [
            *(condition.term for condition in self._conditions if condition.func != IS_INTEGER),
            *(term for term in _list_subterms(arguments) if term.func == "Add"),
            *(
                build_term("Add", call.args[0], build_term("Mul", intern_leaf(RATIONAL, -1), call.args[1]))
                for call in calls
                if len(call.args) == 2
            ),
        ]
        return dict.fromkeys(zeros, (0.0,)) | dict.fromkeys(arguments, levels)

    def _iterate_critical_values(self) -> Iterator[tuple[int, Exact, Root | None]]:
        """Yield each variable's critical coordinates, with a `Root` if one approximates a zero of a traced term."""
        remaining_cost = _MAX_TRACED_COST
        for term, levels in sorted(self._list_traced_terms().items(), key=lambda item: item[0].cost):
            variables = find_variables(term)
            remaining_cost -= term.cost * len(variables)
            for variable in variables if remaining_cost >= 0 else ():
                for value, is_root in _find_critical_values(term, levels, variable, self._origin):
                    yield variable, value, Root(term, variable) if is_root else None

    def _list_points(self, critical_values: dict[int, set[Exact]]) -> list[Coordinates]:
        """Return points with one coordinate at, near or between `critical_values`, and a sample of those with all."""
        choices = {variable: self._list_coordinates(values) for variable, values in critical_values.items()}
        points = [self._move_origin({variable: value}) for variable, values in choices.items() for value in values]
        if len(choices) > 1:
            rng = Random(0)
            critical_columns: list[list[Exact | float]] = [[*sorted(values)] for values in critical_values.values()]
            for columns in (list(choices.values()), critical_columns):
                rows: Iterable[Sequence[Exact | float]] = (
                    product(*columns)
                    if prod(map(len, columns)) <= _COMBINATION_COUNT
                    else zip(*(rng.choices(column, k=_COMBINATION_COUNT) for column in columns), strict=True)
                )
                points += [self._move_origin(dict(zip(choices, row, strict=True))) for row in rows]
        return points

    def _list_coordinates(self, critical_values: set[Exact]) -> list[Exact | float]:
        positions = sorted(map(float, critical_values))
        nearby = [_shift_coordinate(low, 0.4871 * (high - low)) for low, high in pairwise(positions) if low < high]
        nearby += [
            _shift_coordinate(position, sign * max(0.0113 * min(1, abs(position) or 1), 1e-6 * abs(position)))
            for position in positions
            for sign in (-1, 1)
        ]
        ends = (positions[0], -1), (positions[-1], 1)
        nearby += [_shift_coordinate(end, sign * (0.613 + abs(end) / 7)) for end, sign in ends]
        coordinates = [*sorted(critical_values), *nearby]
        if self._has_integers:
            coordinates += [floor(value) + offset for value in critical_values for offset in range(-2, 4)]
            coordinates += map(floor, nearby)
            for low, high in pairwise(positions):
                coordinates += range(floor(low), floor(high) + 1) if high - low <= _MAX_ENUMERATED_INTEGERS else ()
        return list(dict.fromkeys(coordinates))

    def _scan_sample(self, sample: SamplePoints, points: Sequence[Coordinates]) -> Iterator[Candidate]:
        """Yield some of `points`, whose floats are `sample`, where the sides differ or only one is finite."""
        indices = np.arange(len(sample))
        for condition in self._conditions:
            indices = indices[condition.compute_mask(sample)[indices]]
        indices = indices[:: 1 + len(indices) * self._sides.cost // _MAX_SCAN_COST]
        if len(indices) < len(sample):
            sample = sample.select_points(indices)
        if not len(sample):
            return
        left, right = np.broadcast_arrays(
            *(evaluate_in_reliable_range(side, sample) for side in (self._sides.left, self._sides.right)), indices
        )[:2]
        distances = np.abs(left - right) / (np.abs(left) + np.abs(right) + 1e-300)
        self.scanned_count += int(np.isfinite(distances).sum())
        by_magnitude = np.argsort(np.abs(sample.values).max(axis=0), kind="stable")
        differing = by_magnitude[distances[by_magnitude] > _SCAN_TOLERANCE].tolist()
        # Rounding error causes small relative differences, so the largest ones are tried as well.
        largest = sorted(differing, key=lambda index: -round(distances[index], 2))[:_MAX_CANDIDATES]
        one_sided = by_magnitude[(np.isfinite(left) != np.isfinite(right))[by_magnitude]].tolist()
        selected = (*subsample_evenly(differing, _MAX_CANDIDATES), *largest, *subsample_evenly(one_sided, 4))
        for index in dict.fromkeys(selected):
            point = points[indices[index]]
            is_generic = all(isinstance(value, float) and not value.is_integer() for value in point)
            yield Candidate(point, is_generic and not sample.is_special[index])


def _shift_coordinate(position: float, offset: float) -> float:
    """Return about `position + offset`, with few digits, since a counterexample is printed in full."""
    return round(position + offset, max(2, 3 - floor(log10(abs(offset)))))


def _list_subterms(terms: Iterable[Term]) -> list[Term]:
    """Return the distinct subterms of `terms`, in a deterministic order."""
    visited: dict[Term, None] = {}
    stack = list(terms)
    while stack:
        if (term := stack.pop()) not in visited:
            visited[term] = None
            stack += term.args
    return list(visited)


@lru_cache(maxsize=64)
def _get_magnitude_sample(variable_count: int) -> SamplePoints:
    """Return points of all magnitudes, with similar and then with unrelated coordinates, and moderate seeded ones."""
    signed = np.concatenate([_MAGNITUDES, -_MAGNITUDES])
    rng = np.random.RandomState(0)  # its stream is the same in every NumPy version
    rows = [
        np.concatenate([signed, rng.permutation(signed)][: min(variable_count, 2)]) * rng.uniform(1, 1.5)
        for _ in range(variable_count)
    ]
    rows = [np.append(row, get_coordinates(None, variable)[_SEEDED_POINTS]) for variable, row in enumerate(rows)]
    return SamplePoints(np.array([[float(f"{value:.7g}") for value in row] for row in rows]))


def _iterate_non_float_neighbours(sample: SamplePoints) -> Iterator[Candidate]:
    """Yield odd and fractional neighbours of a point of `sample` that is so large that all floats are even."""
    for point in [point for point in sample.values.T.tolist() if max(map(abs, point)) >= MAX_FLOAT_INTEGER][:2]:
        for offset in (1, 2, Fraction(1, 2)):
            yield Candidate(
                tuple(Fraction(repr(value)) + offset * (abs(value) >= MAX_FLOAT_INTEGER) for value in point), False
            )


@lru_cache(maxsize=2**12)
def _find_critical_values(
    term: Term, levels: tuple[float, ...], variable: int, origin: tuple[float, ...]
) -> list[tuple[Exact, bool]]:
    """Return the critical coordinates of `term` as rationals, each with whether it only approximates a zero."""

    def evaluate_exactly(value: Exact) -> Exact | None:
        point = [value if index == variable else Fraction(repr(other)) for index, other in enumerate(origin)]
        try:
            ball = Valuation(get_arithmetic(Float64Backend.bits, False), point).evaluate_term(term)
        except (EvaluationError, UnknownValueError):  # a coordinate may be out of range
            return None
        return ball.exact if isinstance(ball, Ball) else None

    if _is_affine(term, variable):
        intercept, at_one = evaluate_exactly(0), evaluate_exactly(1)
        if intercept is not None and at_one is not None and at_one != intercept:
            roots = ((_round_to_rational(level) - intercept) / (at_one - intercept) for level in levels)
            return [(root, False) for root in roots if abs(root) < 2**Float64Backend.max_log2_magnitude]
    values: list[tuple[Exact, bool]] = []
    for position, level in find_critical_points(term, levels, variable, origin):
        value = _round_to_rational(position, 1e-6 if level is None else 1e-13)
        is_root = level == 0 and not term.has_user_function and evaluate_exactly(value) != 0
        values.append((value, is_root))
    return values


def _is_affine(term: Term, variable: int) -> bool:
    dependent_args = [arg for arg in term.args if variable in find_variables(arg)]
    is_linear_operator = term.func == "Add" or (term.func == "Mul" and len(dependent_args) == 1)
    return not dependent_args or (is_linear_operator and all(_is_affine(arg, variable) for arg in dependent_args))


@lru_cache(maxsize=2**10)
def _round_to_rational(position: float, tolerance: float = 1e-15) -> Fraction:
    """Return a simple fraction within the relative `tolerance` of `position`, or else its decimal."""
    if abs(position) < MAX_FLOAT_INTEGER:
        for max_denominator in (1, 12, _MAX_DENOMINATOR):
            fraction = Fraction(position).limit_denominator(max_denominator)
            if abs(float(fraction) - position) <= tolerance * abs(position):
                return fraction
    return Fraction(f"{position:.15g}")
