"""Decide conditions that are connected by their variables, trying the cheapest methods first."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product

from ...expressions.grammar import IS_INTEGER
from ...numeric.conditions import Condition
from ...numeric.terms import VARIABLE, find_variables
from .coordinates import POINT_COUNT, get_generic_value
from .expansions import UnsupportedError
from .intervals import REAL_LINE
from .linear_systems import convert_condition, eliminate_unknowns, expand_variable, is_affine, solve_stages
from .normalization import expand_term
from .projections import project_inequalities, solve_projections
from .relaxation import is_relaxation_infeasible, minimize_quadratic
from .search import PointSearch
from .sign_charts import Cell
from .subdivision import is_box_infeasible
from .verification import Point, verify_point

_MAX_VARIABLES = 12  # beyond this, only the linear methods are tried
_MAX_CELL_POINTS = 24
_MAX_SPECIAL_POINTS = 27
_MAX_SCAN_WORK = 12_000  # points times the `Term.cost` of the conditions
_MAX_RESOLVED_MAGNITUDE = 10**13  # beyond this, float64 loses the phase of an oscillation


@lru_cache(maxsize=2**12)
def solve_component(conditions: tuple[Condition, ...]) -> tuple[Point, ...] | None:
    """Return verified points of `conditions`, which may be none, or None if it is proved that there is no solution."""
    solver = _ComponentSolver(conditions)
    for refute in (solver.apply_linear_methods, solver.apply_exact_methods, solver.apply_numeric_methods):
        with suppress(UnsupportedError):
            if refute():
                return None
        if solver.points:
            break
    return tuple(solver.points)


class _ComponentSolver:
    """Each `apply_*` method adds to `points`, and returns whether it proved that there is no solution."""

    def __init__(self, conditions: tuple[Condition, ...]) -> None:
        self.points: list[Point] = []
        self._conditions = conditions
        self._variables = sorted({index for _, term in conditions for index in find_variables(term)})
        self._integers = frozenset(
            int(term.value) for func, term in conditions if func == IS_INTEGER and term.func == VARIABLE
        )
        rows = [row for condition in conditions for row in convert_condition(condition)]
        self._rows = [row for row in rows if is_affine(row.value)]
        self._box = dict.fromkeys(self._variables, REAL_LINE)
        self._cells: dict[int, list[Cell]] = {}
        self._seeds: list[Point] = []
        self._is_verifiable = not any(term.has_user_function for _, term in conditions)

    def _add_points(self, candidates: Iterable[Point], max_count: int = POINT_COUNT) -> None:
        for point in candidates if self._is_verifiable else ():
            if len(self.points) >= max_count:
                break
            if point not in self.points and verify_point(self._conditions, point):
                self.points.append(point)

    def apply_linear_methods(self) -> bool:
        elimination = eliminate_unknowns(self._rows)
        if elimination.is_inconsistent:
            return True
        solutions = (solve_stages(elimination, self._variables, self._integers, k) for k in range(POINT_COUNT))
        self._seeds = [point for point in solutions if point is not None]
        self._add_points(self._seeds)
        return False

    def apply_exact_methods(self) -> bool:
        if len(self._variables) > _MAX_VARIABLES:
            return False
        variables = {expand_variable(index): index for index in self._variables}
        for form, cells in solve_projections(self._conditions, self._rows, self._integers):
            if not cells:
                return True
            if form in variables:
                self._cells[variables[form]] = cells
        for form, index in variables.items():
            cells = self._cells.get(index) or [project_inequalities(self._rows, form)[0]]
            values = [cell.enclose_values() for cell in cells]
            self._box[index] = values[0]._replace(low=min(v.low for v in values), high=max(v.high for v in values))
        with suppress(UnsupportedError):
            self._add_points(self._list_cell_points(has_boundary=False))
        return not self.points and is_relaxation_infeasible(self._conditions, self._box)

    def _list_cell_points(self, has_boundary: bool) -> Iterator[Point]:
        """Yield points whose coordinates are in their variables' cells, in the open ones unless `has_boundary`."""
        for variant in range(POINT_COUNT if self._cells else 0):
            choices = []
            for index in self._variables:
                cells = self._cells.get(index, [Cell(None, None)])
                cells = [cell for cell in cells if has_boundary or not cell.is_point] or cells
                values = (cell.choose_value(index, variant, index in self._integers) for cell in cells)
                choices.append([value for value in values if value is not None])
            for coordinates in islice(product(*choices), _MAX_CELL_POINTS // POINT_COUNT):
                yield dict(zip(self._variables, coordinates, strict=True))

    def apply_numeric_methods(self) -> bool:
        if len(self._variables) > _MAX_VARIABLES:
            return False
        values = [expand_term(term) * sign for _, term in self._conditions for sign in (1, -1)]
        centers = [minimum[1] for minimum in map(minimize_quadratic, values) if minimum]
        if self._is_verifiable:
            search = PointSearch(self._conditions, self._box, self._integers)
            for roundings in search.find_candidates([*centers, *self._seeds]):
                self._add_points(roundings, min(len(self.points) + 1, POINT_COUNT))
        if self.points:
            return False
        boxes = [self._box]
        if len(self._variables) == 1 and self._cells:
            boxes = [{index: cell.enclose_values()} for index, cells in self._cells.items() for cell in cells]
        if is_box_infeasible(self._conditions, boxes, self._integers):
            return True
        self._add_points(self._list_exact_points(centers), 1)
        return False

    def _list_exact_points(self, centers: Sequence[Point]) -> Iterator[Point]:
        """Yield the candidates that float64 misses: those in tiny regions, on boundaries, and far from the origin."""
        generic = {index: get_generic_value(index, 0, index in self._integers) for index in self._variables}
        for center in centers[:2]:
            for scale in (*(Fraction(1, 10**exponent) for exponent in (1, 4, 16, 64)), Fraction(0)):
                yield {index: center.get(index, 0) + value * scale for index, value in generic.items()}
        yield from self._list_cell_points(has_boundary=True)
        for seed in self._seeds:
            yield {index: Fraction(math.ceil(value)) for index, value in seed.items()}
        special_points = product(map(Fraction, (1, 0, -1)), repeat=len(self._variables))
        for coordinates in islice(special_points, _MAX_SPECIAL_POINTS):
            yield dict(zip(self._variables, coordinates, strict=True))
        for seed in self._seeds[:1]:
            if max(map(abs, seed.values())) > _MAX_RESOLVED_MAGNITUDE:
                for step in range(_MAX_SCAN_WORK // sum(term.cost for _, term in self._conditions)):
                    yield {index: value + (step if value > 0 else -step) for index, value in seed.items()}
