"""The ordering of the completion candidates for a blank."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neural_algonometry.algebra.blanks import (
    convert_to_decimal_problem,
    fillBlank,
    find_blank_path,
    list_equation_candidates,
)
from neural_algonometry.algebra.positivity import list_positivity_conditions
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_links
from neural_algonometry.expressions.function_evaluations import keeps_decimals
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.grammar import ABS, MAX_DEPTH, MAX_NODES, NUMBER_GRID
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.expressions.tree import EquationTree, make_constant, make_decimal
from neural_algonometry.truth.completion_problem import CompletionProblem, find_links_with_blank, is_defined

from ..models.interface import Model, Scores
from ..models.scope import require_supported_decimals
from .ranking import NumberRanker, Ranker, rank_indices

_NODE_BUDGET = 60_000  # total over the completed equations that one search judges: about a second
_JUDGED_BEYOND_TOP = 20


class Ranking(NamedTuple):
    """The candidates for the blank of `problem`, best first."""

    problem: CompletionProblem
    candidates: list[EquationTree]
    squared_errors: dict[EquationTree, float]  # empty unless the model decodes values

    def find_first_true(self) -> int | None:
        """Return the index of the first true candidate, or None. Only those within `_NODE_BUDGET` are judged."""
        searched = self.candidates[: _NODE_BUDGET // self.problem.equation.size]
        return next((index for index, candidate in enumerate(searched) if self.problem.is_true(candidate)), None)


class Completer:
    """Ranks completion candidates with `model`, the solver and the oracle."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def rank_candidates(self, equation: EquationTree, candidates: Sequence[EquationTree]) -> Ranking:
        """Rank `candidates` by model score alone. Raise OutsideGrammar if the model does not support `equation`."""
        if not candidates:
            raise InputError("candidates is empty: there are no candidates to rank")
        try:
            scores = self._score_candidates(equation, candidates)
        except OutsideGrammar as error:
            raise OutsideGrammar(f"no ranking for this equation: {error}") from None
        return Ranking(CompletionProblem(equation), [candidates[index] for index in rank_indices(scores)], {})

    def search_candidates(self, equation: EquationTree, top: int, functions: FunctionSet) -> Ranking:
        """Rank the solver's solutions, then the top-scoring candidates that the oracle accepts, then the rest by score.

        At least `top` are judged. The grammar's candidates are built from `functions`. If positive variables allow a
        simpler solution, as in log(a*b) = log(a) + _, the equation of the ranking has those conditions.
        """
        ranking = self._search_under_conditions(equation, [], top, functions)
        solutions = [candidate for candidate in ranking.candidates[:1] if ranking.problem.is_true(candidate)]
        conditions = list_positivity_conditions(equation)
        # An absolute value shows that signs are the subject, as in sqrt(x**2) = abs(x).
        if not conditions or any(node.func == ABS for tree in (equation, *solutions) for node in tree.preOrder()):
            return ranking
        with suppress(InputError):  # the conditions exceed the size limits
            restricted = self._search_under_conditions(equation, conditions, top, functions)
            compute_cost = ranking.problem.compute_cost
            for candidate in restricted.candidates[:1]:
                is_simpler = all(compute_cost(candidate) < compute_cost(solution) for solution in solutions)
                if is_simpler and restricted.problem.is_true(candidate) and not ranking.problem.is_true(candidate):
                    return restricted
        return ranking

    def _search_under_conditions(
        self, equation: EquationTree, conditions: Sequence[EquationTree], top: int, functions: FunctionSet
    ) -> Ranking:
        """Rank the candidates for `equation` with `conditions` added. The model scores them without those."""
        numeric, statement = convert_to_decimal_problem(equation), Statement.from_tree(equation)
        restricted = statement._replace(conditions=(*statement.conditions, *conditions)).tree
        problem, max_judged = CompletionProblem(numeric or restricted), _NODE_BUDGET // equation.size
        pool = (
            list(map(make_decimal, NUMBER_GRID)) if numeric else list_equation_candidates(equation, functions=functions)
        )
        limits = MAX_DEPTH + 1 - len(find_blank_path(equation)), MAX_NODES + 1 - equation.size
        within_limits = [
            candidate for candidate in pool if candidate.depth <= limits[0] and candidate.size <= limits[1]
        ]
        solutions, others = problem.solve_and_filter(within_limits, max_oracle_calls=max(1, max_judged // 8))
        errors: dict[EquationTree, float] = {}
        try:
            if numeric:
                by_number = dict(zip(pool, self._score_numbers(numeric).tolist(), strict=True))
                scores = np.array([by_number[number] for number in others])
                if self.model.decodes and keeps_decimals(fillBlank(numeric, make_decimal(1))):
                    errors = {number: -score for number, score in by_number.items()}
            else:
                scores = self._score_candidates(equation, others)
            others = [others[index] for index in rank_indices(scores)]
        except OutsideGrammar:  # keep the order of complexity; each result reports why it has no probability
            pass
        min_judged = min(top + _JUDGED_BEYOND_TOP, max_judged // 8)
        return Ranking(problem, _order_true_first(problem, solutions, others, top, min_judged), errors)

    def _score_candidates(self, equation: EquationTree, candidates: Sequence[EquationTree]) -> Scores:
        completed = fillBlank(equation, make_constant(1))
        self._require_supported(completed)
        if self.model.decodes and keeps_decimals(completed):
            raise OutsideGrammar(f"{self.model.name} ranks only decimals in a function evaluation: give no candidates")
        return _score_weakest_link(Ranker(self.model, candidates), equation)

    def _score_numbers(self, equation: EquationTree) -> Scores:
        self._require_supported(fillBlank(equation, make_decimal(1)))
        return _score_weakest_link(self._number_ranker, equation)

    def _require_supported(self, completed: EquationTree) -> None:
        for link in lower_links(completed):
            if keeps_decimals(link):
                require_supported_decimals(self.model, link)
            self.model.encode_input(link)

    @cached_property
    def _number_ranker(self) -> NumberRanker:
        return NumberRanker(self.model)


def _order_true_first(
    problem: CompletionProblem, solutions: list[EquationTree], ranked: list[EquationTree], top: int, min_judged: int
) -> list[EquationTree]:
    """Return `solutions`, then the true and then the false judged candidates of `ranked`, then the unjudged ones.

    The oracle judges `min_judged` candidates, and more until there are `top` results. Undefined candidates and
    duplicate solutions are dropped.
    """
    accepted: list[EquationTree] = []
    rejected: list[EquationTree] = []
    remaining = iter(ranked)
    for count, candidate in enumerate(remaining, 1):
        if not problem.is_true(candidate):
            rejected += [candidate] if is_defined(candidate) else []
        elif not problem.is_redundant(candidate, [*solutions, *accepted]):
            accepted.append(candidate)
        if count >= min_judged and len(solutions) + len(accepted) + len(rejected) >= top:
            break
    return [*solutions, *sorted(accepted, key=problem.compute_cost), *rejected, *remaining]


def _score_weakest_link(ranker: Ranker | NumberRanker, equation: EquationTree) -> Scores:
    """Return each candidate's minimum score over the links of `equation` that contain the blank (two at most)."""
    min_scores: Scores = np.min(list(ranker.score_blanks(find_links_with_blank(equation))), axis=0)
    return min_scores
