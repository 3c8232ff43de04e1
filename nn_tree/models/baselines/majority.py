"""The majority-class baseline, which ignores the equation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.function_evaluations import classify_equation
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation

from ..interface import FittedModel, Scores, Weights, use_model_functions
from .stored_arrays import get_stored_array


class majority(FittedModel):
    """Predicts the most frequent label of the training equations, and false on a tie."""

    reads_numbers = True

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._logit = get_stored_array(self, "logit", 1)[0]

    @classmethod
    def fit(cls, train: Sequence[Example], dev: Sequence[Example], seed: int) -> majority:
        """Store the log-odds of the labels in `train`, without decimal expansions, which the paper does not test."""
        labels = [
            bool(example.label) for example in train if classify_equation(example.equation) != "decimal_expansion"
        ]
        odds = (labels.count(True) + 1) / (labels.count(False) + 1)  # add-one smoothing keeps the logarithm finite
        return cls({f"{cls.__name__}_logit": np.log([odds]).astype(np.float32)})

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        return np.full(len(equations), self._logit)
