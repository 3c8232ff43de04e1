"""A condition on the variables of a term: a relation to 0, or integrality."""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..expressions.grammar import IS_INTEGER
from ..expressions.tree import EquationTree
from .array_evaluator import evaluate_array
from .balls import Arithmetic, Ball
from .sample_points import SamplePoints
from .terms import RATIONAL, Term, build_term, intern_leaf, to_term

_RELATIONS = {
    "Lt": operator.lt,
    "Le": operator.le,
    "Gt": operator.gt,
    "Ge": operator.ge,
    "Ne": operator.ne,
    "Eq": operator.eq,
}


class Condition(NamedTuple):
    """The condition that `term` is an integer, or that it is in the relation `func` to 0."""

    func: str
    term: Term

    @classmethod
    def from_tree(cls, tree: EquationTree, variables: dict[str, Term]) -> Condition:
        """Convert the condition `tree`, adding any new variable to `variables`."""
        left, *right = (to_term(arg, variables) for arg in tree.args)
        return cls(
            tree.func, build_term("Add", left, build_term("Mul", intern_leaf(RATIONAL, -1), *right)) if right else left
        )

    def compute_mask(self, points: SamplePoints) -> NDArray[np.bool_]:
        """Return whether the condition holds at each of `points` in float64, without error bounds."""
        values = np.broadcast_to(evaluate_array(self.term, points), len(points))
        if self.func == "Ne":
            return np.isfinite(values) & (values != 0)
        is_real = np.abs(values.imag) <= 1e-12 * np.abs(values.real)
        if self.func == IS_INTEGER:
            return is_real & (np.abs(values.real - values.real.round()) < 1e-9)
        return is_real & np.asarray(_RELATIONS[self.func](values.real, 0))

    def is_satisfied(self, arithmetic: Arithmetic, ball: Ball) -> bool:
        """Return whether the condition holds where `term` has the value `ball`."""
        if self.func == IS_INTEGER:
            return arithmetic.to_integer(ball) is not None
        if self.func == "Ne":
            return not arithmetic.is_zero(ball)
        sign = arithmetic.get_sign(ball)
        return sign is not None and bool(_RELATIONS[self.func](sign, 0))
