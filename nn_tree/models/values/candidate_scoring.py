"""Batched scoring of completion candidates: their states are propagated together from the blank to the root."""

from collections.abc import Iterator, Sequence

import numpy as np

from neural_algonometry.algebra.blanks import find_blank_path
from neural_algonometry.datasets.lowering import lower_to_grammar
from neural_algonometry.expressions.grammar import NUMBER
from neural_algonometry.expressions.tree import EquationTree

from .error_bounds import RealArray
from .features import compare_sides, compute_features
from .head import Head
from .states import Interpreter


class ValueCandidateScorer:
    """Scores the lowered `candidates` in the blank of any equation. Their states are computed once."""

    def __init__(self, interpreter: Interpreter, head: Head, candidates: Sequence[EquationTree]) -> None:
        self._interpreter, self._head, self._candidates = interpreter, head, candidates
        self._states = interpreter.compute_states(candidates)
        self._has_decimal = np.array(list(map(_has_decimal, candidates)))

    def score_equations(self, equations: Sequence[EquationTree]) -> Iterator[RealArray]:
        """Yield, for each of `equations`, the logit with each candidate in its blank."""
        return map(self._score_equation, map(lower_to_grammar, equations))

    def _score_equation(self, equation: EquationTree) -> RealArray:
        interpreter, path, ancestors = self._interpreter, find_blank_path(equation), [equation]
        for child_index in path[:-1]:
            ancestors.append(ancestors[-1].args[child_index])
        steps = list(zip(ancestors, path, strict=True))[::-1]  # from the parent of the blank to the root
        siblings = interpreter.compute_states([node.args[1 - index] for node, index in steps if len(node.args) == 2])
        has_variables = self._states.has_variables | siblings.has_variables.any()
        # Whether a decimal is a rounded value depends on the entire equation, so those are scored individually.
        is_individual = ~has_variables & (self._has_decimal | _has_decimal(equation))
        logits = np.empty(len(has_variables))
        completed = [equation.replace(path, self._candidates[row]) for row in np.flatnonzero(is_individual)]
        logits[is_individual] = self._head(compute_features(interpreter, completed))
        for all_points in np.unique(has_variables[~is_individual]):
            rows, sibling_index = np.flatnonzero((has_variables == all_points) & ~is_individual), 0
            args = [self._states.get_values(rows, all_points=all_points)]
            for node, child_index in steps:
                if len(node.args) == 2:
                    sibling = siblings.get_values(np.full(len(rows), sibling_index), all_points=all_points)
                    args.insert(1 - child_index, sibling)
                    sibling_index += 1
                if node is not equation:
                    args = [interpreter.apply_function(node.func, *args)]
            logits[rows] = self._head(compare_sides(args[0], args[1]))
        return logits


def _has_decimal(tree: EquationTree) -> bool:
    return any(node.func in (NUMBER, "Float") for node in tree.preOrder())
