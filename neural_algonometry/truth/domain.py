"""Sample the points that satisfy the conditions of a statement.

NumPy moves the seeded points into the domain, one variable at a time. Ball arithmetic then verifies each point.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..expressions.grammar import IS_INTEGER
from ..expressions.tree import EquationTree
from ..numeric.adaptive_evaluation import evaluate_adaptively
from ..numeric.array_evaluator import evaluate_array
from ..numeric.conditions import Condition
from ..numeric.sample_points import GENERIC_POINTS, SPECIAL_POINTS, SamplePoints, get_coordinates, get_exact_coordinate
from ..numeric.terms import Term, find_variables
from ..numeric.work_budget import COST_FACTORS
from .breakpoints import MAX_VARIABLES, CutArgument, Reals, find_breakpoints, find_cut_arguments

_STRICT_RELATIONS = {"Le": "Lt", "Ge": "Gt"}
_SWEEP_COUNT = 3
_MAX_BOUNDS = 16  # of one variable, at one point
_MIN_GENERIC_INTEGER = 2**10  # a pole at a smaller integer may be an isolated one
_VERIFICATION_BUDGET_FACTOR = COST_FACTORS[1024]  # per unit of `Term.cost`, for one condition at one point
_MAX_CONDITION_NODES = 300  # in all the conditions together


class Domain:
    """The points in `variable_count` dimensions at which all `conditions` hold.

    `sample(seed)` returns such points, and is cached. It returns an empty sample if it finds none.
    """

    @staticmethod
    def from_trees(trees: Sequence[EquationTree], variables: dict[str, Term]) -> Domain:
        """Return the domain of the conditions `trees`. Variables that occur only there are added to `variables`."""
        conditions = tuple(Condition.from_tree(tree, variables) for tree in trees)
        node_count = sum(tree.size for tree in trees)
        if len(variables) > MAX_VARIABLES or node_count > _MAX_CONDITION_NODES:
            raise InputError(
                f"an equation with conditions may have at most {MAX_VARIABLES} variables, and {_MAX_CONDITION_NODES}"
                f" nodes in its conditions, but it has {len(variables)} and {node_count}"
            )
        return _get_shared_domain(conditions, len(variables))

    def __init__(self, conditions: Sequence[Condition], variable_count: int) -> None:
        self.conditions, self.variable_count = conditions, variable_count
        self.get_sample = lru_cache(maxsize=2)(self._generate_sample)
        self._conditions_by_variable: dict[int, list[Condition]] = {}
        for condition in conditions:
            for variable in find_variables(condition.term):
                self._conditions_by_variable.setdefault(variable, []).append(condition)
        self._integer_variables = frozenset(
            variable
            for condition in conditions
            if condition.func == IS_INTEGER
            for variable in find_variables(condition.term)
        )
        terms = [condition.term for condition in conditions]
        self.cut_arguments = [*(CutArgument(term) for term in terms if term.has_variables), *find_cut_arguments(terms)]

    def has_interior(self, seed: int | None) -> bool:
        """Return whether the sample of `seed` has a point around which the real variables can vary freely."""
        points = self.get_sample(seed)
        if not points.is_special.all():
            return True
        strict_conditions = [
            condition._replace(func=_STRICT_RELATIONS[condition.func])
            for condition in self.conditions
            if condition.func in _STRICT_RELATIONS
            and not self._integer_variables.issuperset(find_variables(condition.term))
        ]
        return any(_are_satisfied(strict_conditions, points, point) for point in range(len(points)))

    def find_point(self) -> list[Fraction] | None:
        """Return the exact coordinates of one point of the domain, or None if the sample is empty."""
        points = self.get_sample(None)
        if not len(points):
            return None
        exact_values = (get_exact_coordinate(points, variable, 0) for variable in range(self.variable_count))
        return [
            Fraction(float(value)) if exact is None else exact
            for exact, value in zip(exact_values, points.values[:, 0], strict=True)
        ]

    def _generate_sample(self, seed: int | None) -> SamplePoints:
        """Return the points of `seed` after moving them into the domain, which preserves their range of magnitudes."""
        rows = [get_coordinates(seed, variable) for variable in range(self.variable_count)]
        seeded = np.array(rows).reshape(-1, SPECIAL_POINTS.stop)
        points = SamplePoints(seeded.copy(), np.arange(SPECIAL_POINTS.stop) >= len(GENERIC_POINTS))
        breakpoints = find_breakpoints(self.cut_arguments, tuple(seeded[:, 0].tolist()))
        rng = np.random.RandomState(0)  # its stream is the same in every NumPy version
        with np.errstate(all="ignore"):
            for sweep in range(_SWEEP_COUNT):
                # In the first sweep, half of the special points move to the boundary even if they are in the domain.
                prefers_boundary = points.is_special & (np.arange(len(points)) % 2 == 1) & (sweep == 0)
                for variable in sorted(self._conditions_by_variable):
                    nearest = sorted(breakpoints.get(variable, ()), key=abs)[:_MAX_BOUNDS]
                    points.values[variable] = self._choose_coordinates(
                        points, variable, nearest, seeded[variable], prefers_boundary, rng
                    )
        return self.filter_points(points)

    def filter_points(self, points: SamplePoints) -> SamplePoints:
        """Round the integer variables of `points`, and return the distinct points that satisfy every condition."""
        values, integer_variables = points.values.copy(), sorted(self._integer_variables)
        with np.errstate(all="ignore"):
            for variable in integer_variables:
                values[variable] = self._round_to_integer_condition(values, variable, values[variable])
            is_special = points.is_special | (np.abs(values[integer_variables]) < _MIN_GENERIC_INTEGER).any(axis=0)
            points = SamplePoints(values, is_special, self._integer_variables)
            is_candidate = np.isfinite(values).all(axis=0)
            for condition in self.conditions:
                is_candidate &= condition.compute_mask(points)
        candidates = np.flatnonzero(is_candidate).tolist()
        first_indices = {(is_special[point], *values[:, point]): point for point in reversed(candidates)}
        return points.select_points(
            [point for point in sorted(first_indices.values()) if _are_satisfied(self.conditions, points, point)]
        )

    def _choose_coordinates(
        self,
        points: SamplePoints,
        variable: int,
        breakpoints: list[float],
        seeded: Reals,
        prefers_boundary: NDArray[np.bool_],
        rng: np.random.RandomState,
    ) -> Reals:
        """Return for each of `points` the value of `variable` that violates the fewest conditions.

        Ties go to a boundary value where `prefers_boundary` is set, then to the current value, then to a random one.
        """
        conditions, point_count = self._conditions_by_variable[variable], len(points)
        roots = [
            _solve_linear(condition.term, points.values, variable)[0]
            for condition in conditions[:_MAX_BOUNDS]
            if condition.func != IS_INTEGER
        ]
        breakpoint_rows = (np.full(point_count, position) for position in breakpoints)
        bounds = np.sort([*roots, *breakpoint_rows], axis=0).reshape(-1, point_count)
        between = bounds[:-1] + (bounds[1:] - bounds[:-1]) * rng.uniform(0.001, 0.999, point_count)
        steps = np.abs(seeded) * np.maximum(1, np.abs(bounds) * 1e-9)
        boundary = np.where(points.is_special, bounds, np.nan)
        candidates = np.vstack([points.values[variable], boundary, between, bounds + steps, bounds - steps])
        if variable in self._integer_variables:
            candidates = self._round_to_integer_condition(points.values, variable, candidates)

        penalties = rng.uniform(0.2, 0.3, candidates.shape)  # (candidates, points)
        penalties[0] = 0.1
        penalties[1 : 1 + len(boundary), prefers_boundary] -= 0.2
        values = np.tile(points.values, len(candidates))
        values[variable] = candidates.ravel()
        candidate_points = SamplePoints(values)
        for condition in conditions:  # a condition on this variable alone cannot be satisfied by moving another
            weight = len(conditions) if len(find_variables(condition.term)) == 1 else 1
            penalties += weight * ~condition.compute_mask(candidate_points).reshape(candidates.shape)
        penalties[~np.isfinite(candidates)] = np.inf
        selected: Reals = candidates[penalties.argmin(axis=0), np.arange(point_count)]
        return selected

    def _round_to_integer_condition(self, values: Reals, variable: int, candidates: Reals) -> Reals:
        """Return the values nearest to `candidates` at which the first integer condition on `variable` holds."""
        conditions = self._conditions_by_variable[variable]
        term = next(condition.term for condition in conditions if condition.func == IS_INTEGER)
        root, slope = _solve_linear(term, values, variable)
        return root + np.round((candidates - root) * slope) / slope


# A few conditions, such as x > 0, recur throughout a file. Sharing a domain shares its points and their cached values.
_get_shared_domain = lru_cache(maxsize=256)(Domain)


def _are_satisfied(conditions: Sequence[Condition], points: SamplePoints, point: int) -> bool:
    return all(
        evaluate_adaptively(
            condition.term, condition.is_satisfied, points, point, condition.term.cost * _VERIFICATION_BUDGET_FACTOR
        )
        for condition in conditions
    )


def _solve_linear(term: Term, values: Reals, variable: int) -> tuple[Reals, Reals]:
    """Return the root and the slope of `term` in `variable` at each point of `values`, assuming that it is linear."""

    def evaluate_at(position: float | Reals) -> Reals:
        moved = values.copy()
        moved[variable] = position
        return evaluate_array(term, SamplePoints(moved)).real

    intercept = evaluate_at(0.0)
    step = np.maximum(1, np.abs(intercept))
    slope = (evaluate_at(step) - intercept) / step
    return -intercept / slope, slope
