"""A piece of the domain: the conditions of a statement, and the sign assumptions of one branch of a case split."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq_mpoly

from ...numeric.conditions import Condition
from ...numeric.terms import Term
from ..regions.feasibility import Feasibility, decide_feasibility
from .field import Budget

_FEASIBILITY_COST = 5_000
_MAX_SIMPLE_COST = 30  # of a term; a costlier one usually needs the solver's numeric methods
_COST_PER_OPERATION = 5_000
_OPEN_FEASIBILITY_COST = 200_000  # a question that stays open has used all of the solver's own budget


class EmptyPieceError(Exception):
    """The assumptions of the current piece contradict each other."""


class Solver:
    """`decide_feasibility` over `variable_count` variables, charged to `budget` once for each set of conditions."""

    def __init__(self, variable_count: int, budget: Budget) -> None:
        self._variable_count, self._budget = variable_count, budget
        self._results: dict[tuple[Condition, ...], Feasibility] = {}

    def solve_conditions(self, conditions: tuple[Condition, ...]) -> Feasibility:
        """Return whether a point meets `conditions`. Raise LimitError if the budget does not cover that."""
        if conditions not in self._results:
            excess = sum(max(0, term.cost - _MAX_SIMPLE_COST) for _, term in conditions if term.is_piecewise)
            self._budget.charge_work(_FEASIBILITY_COST + _COST_PER_OPERATION * excess)
            self._results[conditions] = result = decide_feasibility(conditions, self._variable_count)
            if not result.is_empty and not result.points:
                self._budget.charge_work(min(_OPEN_FEASIBILITY_COST, self._budget.remaining))
        return self._results[conditions]


class Piece:
    """The points that meet `conditions`, which grow by one with each case split.

    `choices` has the sign taken at each split, in order. A split beyond them takes +1 and appends it. `boundaries` are
    polynomials at whose zeros a rewrite was not valid, and which need a proof of their own.
    """

    def __init__(self, solver: Solver, conditions: Sequence[Condition], choices: Sequence[int]) -> None:
        self.conditions, self.choices = tuple(conditions), list(choices)
        self.boundaries: list[fmpq_mpoly] = []
        self._solver = solver
        self._signs: dict[Term, int] = {}
        self._split_count = 0

    def solve_conditions(self, *additional: Condition) -> Feasibility:
        """Return whether a point of this piece meets the `additional` conditions."""
        return self._solver.solve_conditions((*self.conditions, *additional))

    def decide_sign(self, term: Term) -> int:
        """Return 1 if the real `term` is at least 0 on this piece, or -1 if it is at most 0, splitting if necessary."""
        if term not in self._signs:
            if self.solve_conditions(Condition("Lt", term)).is_empty:
                self._signs[term] = 1
            elif self.solve_conditions(Condition("Gt", term)).is_empty:
                self._signs[term] = -1
            else:
                if self._split_count == len(self.choices):
                    self.choices.append(1)
                self._signs[term] = sign = self.choices[self._split_count]
                self._split_count += 1
                self.conditions += (Condition("Ge" if sign > 0 else "Lt", term),)
        return self._signs[term]
