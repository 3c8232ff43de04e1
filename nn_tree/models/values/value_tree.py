"""The `valueTree` model: its approximants and head, behind the `FittedModel` interface."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.expressions.functions import current_functions
from neural_algonometry.expressions.grammar import EQUALITY
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation

from ..interface import (
    CandidateScoreFunction,
    FittedModel,
    Scores,
    Vectors,
    Weights,
    find_unsupported_function,
    use_model_functions,
)
from .candidate_scoring import ValueCandidateScorer
from .features import FEATURE_COUNT, compute_features
from .head import HIDDEN_SIZE, Head
from .serialization import deserialize_approximants, serialize_approximants
from .states import Interpreter, list_approximant_names
from .value_embeddings import compute_embeddings

_HEAD_SHAPES = (FEATURE_COUNT, HIDDEN_SIZE), (HIDDEN_SIZE,), (HIDDEN_SIZE, 1), (1,)


class valueTree(FittedModel):
    """A model with built-in sums, products and constants, and a fitted approximant for each unary function."""

    reads_numbers = reads_any_decimal = True
    fit_settings = ("evaluations", "evaluation_decimals")

    @validate_arguments
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        arrays = {key.removeprefix(f"{self.name}_"): array for key, array in weights.items()}
        try:
            head_arrays = zip((arrays.pop(f"Equality_{field}") for field in Head._fields), _HEAD_SHAPES, strict=True)
            self.head = Head(*(array.reshape(shape).astype(np.float64) for array, shape in head_arrays))
            self.approximants = deserialize_approximants(arrays)
        except KeyError as error:
            raise InputError(f"missing parameters: {self.name}_{error.args[0]}") from error
        except ValueError as error:
            raise InputError(f"these are not the weights of a {self.name}: {error}") from error
        if missing := [name for name in list_approximant_names(self.functions) if name not in self.approximants]:
            raise InputError(f"missing parameters: those of {missing[0]}")
        self.interpreter = Interpreter(self.approximants)

    @classmethod
    def fit(
        cls,
        train: Sequence[Example],
        dev: Sequence[Example],
        seed: int,
        evaluations: int = 0,
        evaluation_decimals: int | None = None,
    ) -> valueTree:
        """Fit the approximants of the default function set, and then the head, on `train`. `dev` is not used.

        `evaluations` is the number of black-box samples of each function, rounded to `evaluation_decimals` if given.
        """
        from .value_tree_fitting import fit_approximants, train_head

        functions = current_functions()
        train = [example._replace(equation=lower_to_grammar(example.equation)) for example in train]
        with threadpool_limits(1):  # the matrices are small, and the last digits depend on the thread count
            approximants = fit_approximants(train, evaluations, evaluation_decimals, seed, functions)
            head = train_head(approximants, train, seed, functions)
        arrays = serialize_approximants(approximants) | {
            f"Equality_{field}": array for field, array in head._asdict().items()
        }
        return cls({f"{cls.__name__}_{key}": array for key, array in arrays.items()})

    def encode_input(self, equation: EquationTree) -> EquationTree:
        if equation.func != EQUALITY:
            raise OutsideGrammar("it is no single equality")
        return self._require_supported(equation)

    def _require_supported(self, tree: EquationTree) -> EquationTree:
        """Return `tree`, or raise OutsideGrammar if it has a function that the model was not trained with."""
        if function_name := find_unsupported_function(self, tree):
            raise OutsideGrammar(f"the network has no block for {function_name}")
        return tree

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        return self.score(self.encode_input(lower_to_grammar(equation)) for equation in equations)

    def score(self, readings: Iterable[EquationTree]) -> Scores:
        return self.head(compute_features(self.interpreter, list(readings)))

    def compute_embeddings(self, expressions: Sequence[EquationTree]) -> Vectors:
        return compute_embeddings(self.interpreter, list(map(self._require_supported, expressions)))

    def create_candidate_scorer(self, candidates: Sequence[EquationTree]) -> CandidateScoreFunction | None:
        try:
            lowered = [self._require_supported(lower_to_grammar(candidate)) for candidate in candidates]
            return ValueCandidateScorer(self.interpreter, self.head, lowered).score_equations
        except OutsideGrammar:
            return None
