"""Find candidate points in float64, by sampling at many scales and minimizing the violation of the conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...expressions.grammar import IS_INTEGER
from ...numeric.array_evaluator import Values, apply_array_operator, evaluate_array
from ...numeric.conditions import Condition
from ...numeric.terms import VARIABLE, Term
from .enclosures import Box, fold_rational
from .verification import Point

Floats = NDArray[np.float64]

_SAMPLE_COUNT = 1536
_START_COUNT = 12
_TRIAL_COUNT = 16  # for each start, in each iteration
_MAX_ITERATIONS = 40
_MAX_WORK = 8000  # iterations times the `Term.cost` of the conditions
_MAX_CANDIDATES = 6
_MAX_FLOAT = 1e300
_DIGIT_COUNTS = (3, 5, 8, 12, 17)


@lru_cache(maxsize=8)
def _draw_uniform(variable_count: int) -> Floats:
    """Return fixed numbers in [0, 1) of shape (4, variables, samples), the same in every version of NumPy."""
    return np.random.RandomState(0).random_sample((4, variable_count, _SAMPLE_COUNT))


def _collect_constants(term: Term, constants: dict[Term, float]) -> None:
    if term not in constants:
        rational = fold_rational(term)
        constants[term] = float(rational) if rational and abs(rational) < _MAX_FLOAT else 0
        for arg in term.args if rational is None else ():
            _collect_constants(arg, constants)


class PointSearch:
    """A search for points of `box` that meet `conditions`. Arrays of points have shape (variables, points)."""

    def __init__(self, conditions: Sequence[Condition], box: Box, integer_variables: frozenset[int]) -> None:
        self._conditions = [condition for condition in conditions if condition.func != IS_INTEGER]
        self._variables = list(box)
        self._is_integer = np.array([[index in integer_variables] for index in box])
        self._low = np.array([[float(value.low)] for value in box.values()]).clip(-_MAX_FLOAT, _MAX_FLOAT)
        self._high = np.array([[float(value.high)] for value in box.values()]).clip(-_MAX_FLOAT, _MAX_FLOAT)

    def find_candidates(self, seeds: Sequence[Point]) -> Iterator[Iterator[Point]]:
        """Yield the decimal roundings, shortest first, of each of the best points. `seeds` are sampled around."""
        with np.errstate(all="ignore"):
            points = self._sample_points(seeds)
            violations = self._measure_violations(points)
            if not (violations < 0).any():
                best = np.argsort(violations, kind="stable")[:_START_COUNT]
                points, violations = self._minimize_violations(points[:, best], violations[best])
            feasible = points[:, violations <= 0]
            magnitudes = np.abs(np.log(np.abs(feasible) + 1e-9)).sum(axis=0)
        order = np.argsort(magnitudes, kind="stable")
        for column in order[:: max(1, len(order) // (8 * _MAX_CANDIDATES))][:_MAX_CANDIDATES]:
            yield self._round_point(feasible[:, column])

    def _round_point(self, coordinates: Floats) -> Iterator[Point]:
        for digit_count in _DIGIT_COUNTS:
            yield {
                index: Fraction(int(value)) if is_integer else Fraction(f"{value:.{digit_count}g}")
                for index, value, (is_integer,) in zip(self._variables, coordinates, self._is_integer, strict=True)
            }

    def _sample_points(self, seeds: Sequence[Point]) -> Floats:
        fractions, scales, choices, modes = _draw_uniform(len(self._variables))
        constants: dict[Term, float] = {}
        for condition in self._conditions:
            _collect_constants(condition.term, constants)
        centers = np.array(sorted({sign * value for value in (0, *constants.values()) for sign in (1, -1)}))
        # The coordinates of a point share a scale. A tenth of the points are at extreme scales.
        exponents = np.where(modes[0] < 0.1, 80 * scales[0] - 30, 5 * scales[0] - 1)
        offsets = (2 * fractions - 1) * 10**exponents
        points = offsets + np.where(modes[0] > 0.7, centers[(choices * len(centers)).astype(int)], 0)
        for number, seed in enumerate(seeds[:8]):
            columns = slice(32 * number, 32 * (number + 1))
            center = [[float(min(max(seed.get(index, 0), -_MAX_FLOAT), _MAX_FLOAT))] for index in self._variables]
            points[:, columns] = center + (2 * fractions[:, columns] - 1) * 10 ** (1 - 8 * scales[0, columns])
        width = self._high - self._low
        distances = np.where(np.abs(offsets) < width, np.abs(offsets), fractions * width)
        is_low_nearer = np.abs(self._low) <= np.abs(self._high)
        inside = np.where(is_low_nearer, self._low + distances, self._high - distances)
        return self._restrict_points(np.where((self._low < points) & (points < self._high), points, inside))

    def _restrict_points(self, points: Floats) -> Floats:
        points = np.nan_to_num(points).clip(self._low, self._high)
        return np.where(self._is_integer, points.round(), points)

    def _evaluate_term(self, term: Term, points: Floats, memo: dict[Term, Values]) -> Values:
        if term not in memo:
            if term.func == VARIABLE:
                memo[term] = points[self._variables.index(int(term.value))].astype(np.complex128)
            elif not term.has_variables:
                memo[term] = evaluate_array(term, None)
            else:
                args = [self._evaluate_term(arg, points, memo) for arg in term.args]
                if term.func not in ("Add", "Mul"):
                    args = list(np.broadcast_arrays(*args))
                memo[term] = apply_array_operator(term.func, *args)
        return memo[term]

    def _measure_violations(self, points: Floats) -> Floats:
        """Return the sum of the violations at each point, or -1 where every condition holds strictly."""
        memo: dict[Term, Values] = {}
        total, is_strict = np.zeros(points.shape[1]), np.ones(points.shape[1], dtype=bool)
        for func, term in self._conditions:
            values = self._evaluate_term(term, points, memo)
            if func == "Ne":
                excess = np.where(values == 0, 1.0, -1.0)
            else:
                excess = np.abs(values.real) if func == "Eq" else values.real * (1 if func in ("Lt", "Le") else -1)
            excess = np.where(np.abs(values.imag) <= 1e-12 * np.abs(values.real), excess, np.inf)
            is_strict &= excess < 0
            total += np.maximum(excess, 0) + (func in ("Lt", "Gt")) * (excess == 0) * 1e-300
        return np.where(is_strict, -1, np.where(np.isnan(total), np.inf, total))

    def _minimize_violations(self, points: Floats, violations: Floats) -> tuple[Floats, Floats]:
        """Run an evolution strategy from each of `points`. Some trials extrapolate its path, to follow a valley."""
        variable_count, start_count = points.shape
        noise = 2 * _draw_uniform(variable_count)[0] - 1
        steps, paths = np.full(start_count, 0.5), np.zeros_like(points)
        spread = np.geomspace(0.05, 8, _TRIAL_COUNT)
        momentum = np.resize([0, 0.5, 0, 2], _TRIAL_COUNT)
        cost = sum(condition.term.cost for condition in self._conditions) + 1
        starts = np.arange(start_count)
        for iteration in range(min(_MAX_ITERATIONS, _MAX_WORK // cost)):
            directions = np.roll(noise, 101 * iteration, axis=1)[:, : start_count * _TRIAL_COUNT]
            moves = directions.reshape(variable_count, start_count, -1) * steps[:, None] * spread
            moves += paths[:, :, None] * momentum  # (variables, starts, trials)
            trials = self._restrict_points((points[:, :, None] + moves).reshape(variable_count, -1))
            results = self._measure_violations(trials)
            choices = results.reshape(start_count, -1).argmin(axis=1)
            best = starts * _TRIAL_COUNT + choices
            is_better = results[best] < violations
            paths = np.where(is_better, 0.6 * paths + trials[:, best] - points, 0.3 * paths)
            steps = np.where(is_better, steps * spread[choices] ** 0.7, steps / 4)
            points = np.where(is_better, trials[:, best], points)
            violations = np.minimum(results[best], violations)
            if (violations < 0).any():
                break
        return points, violations
