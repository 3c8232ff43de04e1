"""The interface of a trained model, as evaluation, verification and completion use it."""

from __future__ import annotations

import logging
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.garbage_collection import pause_garbage_collection
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_links
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS, FunctionSet, current_functions
from neural_algonometry.expressions.grammar import CONDITIONS, DECODER, EXTRA_FUNCTIONS, STATEMENTS
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.formats.tree_arguments import convert_tree_argument
from neural_algonometry.truth.function_loading import use_functions

from .scope import require_verifiable

log = logging.getLogger("nn_tree")

Weights = Mapping[str, NDArray[Any]]  # each key starts with the model's registry name and an underscore
Scores = NDArray[np.floating[Any]]
Vectors = NDArray[np.float32]  # (expressions, width)
# For each equation with a blank, a logit for each candidate: NaN where the model does not support the substitution.
CandidateScoreFunction = Callable[[Sequence[EquationTree]], Iterator[Scores]]

Method = TypeVar("Method", bound=Callable[..., Any])

NAN_REASON = "the network's output is not a number"
_FUNCTIONS_WITHOUT_LAYER = frozenset((*EXTRA_FUNCTIONS, *STATEMENTS, *CONDITIONS, DECODER))


def use_model_functions(method: Method) -> Method:
    """Decorate a `Model` method so that `validate_arguments`, applied below it, parses the model's function names."""

    @wraps(method)
    def call_method(model: Model, *args: Any, **kwargs: Any) -> Any:
        default = current_functions()
        if all(name in default for name in model.functions.user_defined):
            return method(model, *args, **kwargs)
        with use_functions(merge_functions(default, model.functions)):
            return method(model, *args, **kwargs)

    return cast(Method, call_method)


def merge_functions(preferred: FunctionSet, fallback: FunctionSet) -> FunctionSet:
    """Return `preferred`, plus each user-defined function of `fallback` whose name is not in `preferred`."""
    missing = [function for name, function in fallback.user_defined.items() if name not in preferred]
    return preferred.plus(*missing) if missing else preferred


def get_registered_name(model_class: type) -> str:
    """Return the registry name of `model_class`: `registered_name` in its body, or else its `__name__`."""
    return str(vars(model_class).get("registered_name", model_class.__name__))


class Model(ABC):
    """A trained model. Subclasses must implement only `logits`, which gets equations lowered to the paper's grammar."""

    weights: Weights
    functions: FunctionSet = PAPER_FUNCTIONS  # the set that it was trained with; loaded models know only the names
    vocab: Vocabulary | None = None  # None unless the model is a network, like `num_hidden`
    num_hidden: int | None = None
    reads_numbers = False  # was trained on numeric equations
    reads_any_decimal = False  # supports decimals outside the paper's range and precision
    decodes = False  # predicts the values of numeric equations instead of verifying them

    @property
    def name(self) -> str:
        return get_registered_name(type(self))

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

    @validate_arguments
    def resolve_functions(self, functions: FunctionSet | None = None) -> FunctionSet:
        """Return the set that parses input for this model: `functions`, or the default, plus the model's names.

        Raise InputError if a name in both sets has different arities.
        """
        functions = functions or current_functions()
        for name, function in self.functions.user_defined.items():
            if name in functions and (arity := functions[name].arity) != function.arity:
                raise InputError(
                    f"{self.name} was trained with arity {function.arity} for {name}, which now has arity {arity}"
                )
        return merge_functions(functions, self.functions)

    @abstractmethod
    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        """Return the log-odds that each of `equations` is true. Unlike probabilities, they do not round to ties."""

    def encode_input(self, equation: EquationTree) -> Any:
        """Return `equation` encoded as an input of `score`. Raise OutsideGrammar if the model does not support it."""
        return equation

    def score(self, encoded_inputs: Iterable[Any]) -> Scores:
        """Return the logits of `encoded_inputs`, which are results of `read`."""
        return self.logits(list(encoded_inputs))

    def to_engine(self, engine: str) -> Model:
        """Return this model running on the engine named `engine`, or `self` if it uses no engine."""
        return self

    def create_candidate_scorer(self, candidates: Sequence[EquationTree]) -> CandidateScoreFunction | None:
        """Return a scorer of `candidates` that is faster than encoding each substitution, or None if there is none."""
        return None

    @use_model_functions
    @validate_arguments(parser=parse_expression)
    def values(self, expressions: Sequence[EquationTree]) -> Scores:
        """Return the predicted value of each of `expressions`. Raise OutsideGrammar unless the model `decodes`."""
        raise OutsideGrammar(f"{self.name} has no decoder")

    @pause_garbage_collection()
    @validate_arguments(expressions=object)
    def embed(self, expressions: Iterable[object], *, functions: FunctionSet | None = None) -> Vectors:
        """Return one row for each of `expressions`, which are text or trees, and share their variable names.

        Text is parsed with `resolve_functions(functions)`.
        """
        trees = parse_expression_list("expressions", expressions, self.resolve_functions(functions))
        _, first_rows, inverse_indices = np.unique(
            np.array(list(map(id, trees))), return_index=True, return_inverse=True
        )
        order = np.argsort(first_rows)  # duplicates are computed once, in order of first occurrence
        return self.compute_embeddings([trees[row] for row in first_rows[order].tolist()])[
            np.argsort(order)[inverse_indices]
        ]

    def compute_embeddings(self, expressions: Sequence[EquationTree]) -> Vectors:
        """Return the embeddings of the parsed `expressions`. Raise InputError if the model has no embeddings."""
        raise InputError(
            f"{self.name} has no vectors: it scores complete equations, and has no hidden state for an expression"
        )

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def probabilities(self, equations: Sequence[EquationTree]) -> Scores:
        """Return the probability that each of `equations` is true. If there is none, return NaN and log the reason."""
        logits, reasons = predict_logits(self, equations)
        for reason, count in Counter(filter(None, reasons)).most_common():
            log.warning("No probability for %s of %s equations: %s.", f"{count:,}", f"{len(reasons):,}", reason)
        return np.where(np.isnan(logits), np.nan, compute_probabilities(np.nan_to_num(logits)))


class FittedModel(Model):
    """A model that one call of `fit` trains, without epochs. `weights` holds all of its learned state."""

    fit_settings: tuple[str, ...] = ()  # the names of the `Settings` fields that `fit` takes as keywords

    @validate_arguments
    def __init__(self, weights: Weights) -> None:
        self.weights, self.functions = weights, current_functions()

    @classmethod
    @abstractmethod
    def fit(cls, train: Sequence[Example], dev: Sequence[Example], seed: int) -> FittedModel:
        """Return a model fitted to `train`, with `dev` for model selection and `seed` for all randomness."""


class Predictions(NamedTuple):
    """A model's output for a list of equations."""

    logits: Scores  # NaN where there is a reason; for a chain of equalities, the minimum over its links
    reasons: list[str | None]  # why there is no logit


def predict_logits(model: Model, equations: Sequence[EquationTree]) -> Predictions:
    """Return the logit of `model` for each of `equations`, or the reason why it has none."""
    reasons: list[str | None] = [None] * len(equations)
    link_rows: list[int] = []  # the index in `equations` of each link
    encoded_links: list[Any] = []
    for row, equation in enumerate(equations):
        try:
            links = lower_links(equation)
            for link in links:
                require_verifiable(model, link)
            encoded_links += [model.encode_input(link) for link in links]
        except OutsideGrammar as error:
            reasons[row] = str(error)
        else:
            link_rows += [row] * len(links)
    logits = np.full(len(equations), np.nan)
    if link_rows:
        scores = model.score(encoded_links)
        scored_rows, offsets = np.unique(link_rows, return_index=True)
        logits[scored_rows] = np.minimum.reduceat(scores, offsets)
    rows = zip(reasons, logits.tolist(), strict=True)
    return Predictions(logits, [reason or (NAN_REASON if math.isnan(logit) else None) for reason, logit in rows])


def parse_expression_list(name: str, values: object, functions: FunctionSet) -> list[EquationTree]:
    """Return `values`, the argument `name`, as trees, parsing text with `functions`. Equations are rejected."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list of expressions: put a single one in brackets")
    parse = partial(parse_expression, functions=functions)
    parse_text = cache(parse)
    trees = [
        convert_tree_argument(f"{name}[{row}]", value, parse_text if isinstance(value, str) else parse)
        for row, value in enumerate(values)
    ]
    for row, tree in enumerate(trees):
        if tree.func in (*STATEMENTS, *CONDITIONS, DECODER):
            raise InputError(f"{name}[{row}]: expected an expression, not an equation")
    return trees


def find_unsupported_function(model: Model, tree: EquationTree) -> str | None:
    """Return a function in `tree` that `model` was not trained with and that lowering cannot remove, or None."""
    nodes, names = [tree], model.functions.names
    for node in nodes:
        if node.args and node.func not in names and node.func not in _FUNCTIONS_WITHOUT_LAYER:
            return node.func
        nodes += node.args
    return None


def compute_probabilities(logits: Scores) -> Scores:
    """Return the sigmoid of `logits` in float64, without overflow."""
    return np.exp(-np.logaddexp(0, -np.asarray(logits, dtype=np.float64)))
