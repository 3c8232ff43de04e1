"""Scoring and ranking of the candidates for a blank."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from neural_algonometry.algebra.blanks import fillBlank, find_blank_path
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.expressions.function_evaluations import split_evaluation
from neural_algonometry.expressions.grammar import DECODER, EXTRA_FUNCTIONS, MAX_DEPTH, MAX_NODES, NUMBER_GRID
from neural_algonometry.expressions.literals import match_bare_number
from neural_algonometry.expressions.tree import EquationTree, NodePath, make_constant, make_decimal

from ..models.interface import Model, Scores, find_unsupported_function


class Ranker:
    """Scores `candidates` in any number of blanks, as `model.logits` would score each completed equation."""

    def __init__(self, model: Model, candidates: Sequence[EquationTree]) -> None:
        self.model, self.candidates = model, candidates
        self._depths = np.array([candidate.depth for candidate in candidates])
        self._sizes = np.array([candidate.size for candidate in candidates])
        self._fast_scorer = model.create_candidate_scorer(candidates)

    def score_blanks(self, equations: Sequence[EquationTree]) -> Iterator[Scores]:
        """Yield for each of `equations` the logit of each candidate, or its value under a NumberDecoder.

        The score is NaN if the completed equation would be too large, or outside the model's grammar.
        """
        if not self._fast_scorer:
            return map(self._score_substitutions, equations)
        fast_scores = self._fast_scorer(list(filter(self._can_use_fast_scorer, equations)))
        return (
            np.where(self._get_size_limit_mask(equation, find_blank_path(equation)), next(fast_scores), np.nan)
            if self._can_use_fast_scorer(equation)
            else self._score_substitutions(equation)
            for equation in equations
        )

    def _can_use_fast_scorer(self, equation: EquationTree) -> bool:
        return _has_fixed_context(equation) and not find_unsupported_function(self.model, equation)

    def _get_size_limit_mask(self, equation: EquationTree, path: NodePath) -> Scores:
        """Return whether each candidate, substituted at `path`, keeps `equation` within MAX_DEPTH and MAX_NODES."""
        return (self._depths + len(path) <= MAX_DEPTH + 1) & (self._sizes + equation.size <= MAX_NODES + 1)

    def _score_substitutions(self, equation: EquationTree) -> Scores:
        """Return the candidates' scores, computed by encoding each completed `equation` separately."""
        path, scores = find_blank_path(equation), np.full(len(self.candidates), np.nan)
        encoded_inputs = {}
        for index in np.flatnonzero(self._get_size_limit_mask(equation, path)):
            with suppress(OutsideGrammar):
                encoded_inputs[index] = self.model.encode_input(
                    lower_to_grammar(equation.replace(path, self.candidates[index]))
                )
        scores[list(encoded_inputs)] = self.model.score(encoded_inputs.values())
        return scores


def _has_fixed_context(equation: EquationTree) -> bool:
    """Return whether `equation` lowers identically around every candidate. `_!` does not: it becomes a number."""
    for child_index in find_blank_path(equation):
        if equation.func in EXTRA_FUNCTIONS:
            return False
        equation = equation.args[child_index]
    return True


class NumberRanker:
    """Scores two-decimal `values` and exact `integers` in a blank.

    The score is the logit, or the negated squared error if the model decodes.
    """

    def __init__(self, model: Model, values: Sequence[float] = NUMBER_GRID, integers: Sequence[int] = ()) -> None:
        self.model, self.values = model, np.array([*values, *integers])
        self.candidates = [*map(make_decimal, values), *map(make_constant, integers)]
        self._ranker = Ranker(model, self.candidates)

    def score_blanks(self, equations: Sequence[EquationTree]) -> Iterator[Scores]:
        return (
            map(self._score_by_decoded_value, equations) if self.model.decodes else self._ranker.score_blanks(equations)
        )

    def _score_by_decoded_value(self, equation: EquationTree) -> Scores:
        """Return the negated squared difference between the sides of `equation`, as decoded, for each candidate."""
        side = find_blank_path(equation)[0]
        if result := match_bare_number(fillBlank(equation, make_decimal(1)).args[side]):  # that side is _ or -_
            return -np.square(self.model.values([equation.args[1 - side]]) - result[0] * self.values)
        evaluation = split_evaluation(equation)
        if evaluation is None:  # no side is a bare decimal, so the equation is exact, and the model verifies it
            return next(self._ranker.score_blanks([equation]))
        return -np.square(
            next(self._ranker.score_blanks([EquationTree(DECODER, [evaluation.expression])])) - evaluation.value
        )


def rank_indices(scores: Scores, limit: int | None = None) -> list[int]:
    """Return the indices of the `limit` highest scores, or of all, in descending order. Stable, and omits NaN."""
    indices = np.flatnonzero(~np.isnan(scores))
    if limit and limit < len(indices):
        indices = np.flatnonzero(scores >= np.partition(scores[indices], -limit)[-limit])
    return list(indices[np.argsort(-scores[indices], kind="stable")[:limit]].tolist())
