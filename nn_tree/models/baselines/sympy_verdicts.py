"""SymPy baselines. An equation that SymPy leaves undecided is classified as false."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.truth.sympy_client import judge_by_sympy_eq, judge_by_sympy_simplify

from ..interface import FittedModel, Scores, Weights, use_model_functions
from .stored_arrays import get_stored_array

SIMPLIFY_SECONDS = 1.0  # the timeout for each equation; a typical one takes 0.01 s
UNDECIDED_LOGIT = -1.0  # false, but ranked above refuted equations
_LOGITS = {True: 10.0, None: UNDECIDED_LOGIT, False: -10.0}


class _SymPyBaseline(FittedModel):
    """A model with no training. Its weights are the logits for SymPy's three results: true, undecided and false."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._logit_by_result = dict(zip(_LOGITS, get_stored_array(self, "logits", len(_LOGITS)), strict=True))

    @classmethod
    def fit(cls, train: Sequence[Example], dev: Sequence[Example], seed: int) -> FittedModel:
        return cls({f"{cls.__name__}_logits": np.array(list(_LOGITS.values()), dtype=np.float32)})

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        results = self._query_sympy(equations)
        return np.array([self._logit_by_result[result] for result in results], dtype=np.float32)

    @abstractmethod
    def _query_sympy(self, equations: Sequence[EquationTree]) -> list[bool | None]:
        """Return whether each of `equations` is true, or None where SymPy does not decide."""


class sympyEq(_SymPyBaseline):
    """Classifies by the automatic evaluation of `Eq`, as the authors did."""

    def _query_sympy(self, equations: Sequence[EquationTree]) -> list[bool | None]:
        return judge_by_sympy_eq(equations)


class sympySimplify(_SymPyBaseline):
    """Simplifies the difference of the sides. It has a timeout, so a slower machine may decide fewer equations."""

    def _query_sympy(self, equations: Sequence[EquationTree]) -> list[bool | None]:
        return judge_by_sympy_simplify(equations, seconds=SIMPLIFY_SECONDS)
