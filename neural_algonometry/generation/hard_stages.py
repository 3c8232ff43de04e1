"""Datasets by the hard method: a quota of equations at each depth, half of them true."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from ..expressions.tree import EquationTree
from ..formats.examples import Example
from .hard import SymbolicSource, has_identical_sides
from .loop import DUPLICATE, Collector
from .numeric_equations import HardEvaluationSource

_MAX_STALE = 700
_MAX_TRIVIAL_FRACTION = 0.1  # of the true equations at a depth


def generate_by_depth(
    collector: Collector, source: SymbolicSource | HardEvaluationSource, size: int, weights: Sequence[float]
) -> list[Example]:
    """Return up to `size` examples from `source`, distributed over depths from 1 in proportion to `weights`.

    A depth that is exhausted passes the remainder of its quota to the next.
    """
    examples: list[Example] = []
    cumulative_weights = list(accumulate(weights))
    for depth, cumulative_weight in enumerate(cumulative_weights, 1):
        if weights[depth - 1]:
            stage = _DepthStage(source, depth, round(size * cumulative_weight / cumulative_weights[-1]) - len(examples))
            collector.fill_stage(stage, **({} if depth == len(weights) else {"max_stale": _MAX_STALE}))
            true = stage.true_equations[: len(stage.false_equations) + 1]
            false = stage.false_equations[: len(stage.true_equations)]
            collector.record_discarded(len(stage.true_equations) + len(stage.false_equations) - len(true) - len(false))
            examples += [Example(equation, 1.0) for equation in true] + [Example(equation, 0.0) for equation in false]
    return examples


class _DepthStage:
    """Collects `size` equations of one `depth` from `source`, half of them true."""

    def __init__(self, source: SymbolicSource | HardEvaluationSource, depth: int, size: int) -> None:
        self.true_equations: list[EquationTree] = []
        self.false_equations: list[EquationTree] = []
        self._source, self._depth, self._size = source, depth, size
        self._seen: set[EquationTree] = set()
        self._trivial_count = 0

    @property
    def remaining_count(self) -> int:
        return self._size - len(self.true_equations) - len(self.false_equations)

    def draw_candidate(self) -> EquationTree | None:
        needs_true = len(self.true_equations) <= len(self.false_equations)
        return (self._source.draw_likely_true if needs_true else self._source.draw_likely_false)(self._depth)

    def get_rejection_reason(self, equation: EquationTree) -> str | None:
        if equation in self._seen:
            return DUPLICATE
        if _is_trivial(equation) and self._trivial_count + 1 > _MAX_TRIVIAL_FRACTION * len(self.true_equations):
            return "identical sides"
        return None

    def accept_equation(self, equation: EquationTree, is_true: bool) -> bool:
        accepted, capacity = (
            (self.true_equations, (self._size + 1) // 2) if is_true else (self.false_equations, self._size // 2)
        )
        if len(accepted) == capacity:
            return False
        accepted.append(equation)
        self._seen.add(equation)
        self._trivial_count += _is_trivial(equation)
        if is_true:
            self._source.record_true_equation(equation)
        return True


def _is_trivial(equation: EquationTree) -> bool:
    return equation.depth > 1 and has_identical_sides(equation)
