"""Classifiers on the counts of nodes and of parent-child n-grams. Their accuracy measures label leakage."""

from __future__ import annotations

import json
import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.node_counts import count_ngrams
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation

from ..interface import FittedModel, Scores, Weights, use_model_functions
from .stored_arrays import get_stored_array

Layers = Sequence[tuple[NDArray[Any], NDArray[Any]]]  # weights (inputs, outputs) and biases (outputs,)
Counts = Any  # a sparse matrix, (equations, features)
_MAX_FEATURES = 4000  # the most frequent n-grams; the others occur a few times each


class _CountClassifier(FittedModel):
    """A network of `layer_count` dense layers with ReLU activations, whose input is log(1 + count)."""

    layer_count: int

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        try:
            self._features = list(json.loads(get_stored_array(self, "features", None).astype(np.uint8).tobytes()))
        except (UnicodeDecodeError, json.JSONDecodeError, TypeError) as error:
            raise InputError(f"{self.name}_features holds no list of names in JSON") from error
        self._layers, width = [], len(self._features)
        for layer in range(self.layer_count):
            weight = get_stored_array(self, f"{layer}_weight", width, 1 if layer == self.layer_count - 1 else None)
            width = weight.shape[1]
            self._layers.append((weight, get_stored_array(self, f"{layer}_bias", width)))

    @classmethod
    def fit(cls, train: Sequence[Example], dev: Sequence[Example], seed: int) -> FittedModel:
        """Fit candidates on `train`, and keep the most accurate on `dev`: the last on a tie or if `dev` is empty."""
        labels, dev_labels = (np.array([bool(example.label) for example in split]) for split in (train, dev))
        if labels.all() or not labels.any():
            raise InputError(f"{cls.__name__} needs both true and false equations to train on")
        rows = [count_ngrams(example.equation) for example in train]
        features = [name for name, _ in Counter(name for row in rows for name in row).most_common(_MAX_FEATURES)]
        dev_counts = _build_count_matrix([count_ngrams(example.equation) for example in dev], features) if dev else None

        best_layers: Layers = ()
        max_correct_count = 0
        for layers in cls._fit_candidates(_build_count_matrix(rows, features), labels, seed):
            correct_count = np.count_nonzero((_compute_logits(dev_counts, layers) > 0) == dev_labels) if dev else 0
            if correct_count >= max_correct_count:
                best_layers, max_correct_count = (
                    [(weight.copy(), bias.copy()) for weight, bias in layers],
                    correct_count,
                )
        arrays = {"features": np.frombuffer(json.dumps(features).encode(), dtype=np.uint8)}
        for layer, (weight, bias) in enumerate(best_layers):
            arrays |= {f"{layer}_weight": weight, f"{layer}_bias": bias}
        return cls({f"{cls.__name__}_{name}": array.astype(np.float32) for name, array in arrays.items()})

    @staticmethod
    @abstractmethod
    def _fit_candidates(counts: Counts, labels: NDArray[np.bool_], seed: int) -> Iterator[Layers]:
        """Yield the layers of fits with different regularization strengths, with an intermediate strength last."""

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        if not equations:
            return np.empty(0, dtype=np.float32)
        return _compute_logits(_build_count_matrix(list(map(count_ngrams, equations)), self._features), self._layers)


class logisticCounts(_CountClassifier):
    """Logistic regression on the counts."""

    layer_count = 1

    @staticmethod
    def _fit_candidates(counts: Counts, labels: NDArray[np.bool_], seed: int) -> Iterator[Layers]:
        for inverse_penalty in (100, 0.01, 10, 0.1, 3, 0.3, 1):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FutureWarning)  # the successor of C is too new to require
                model = LogisticRegression(C=inverse_penalty, max_iter=2000).fit(counts, labels)
            yield [(model.coef_.T, model.intercept_)]


class mlpCounts(_CountClassifier):
    """An MLP with two hidden layers on the counts."""

    layer_count = 3

    @staticmethod
    def _fit_candidates(counts: Counts, labels: NDArray[np.bool_], seed: int) -> Iterator[Layers]:
        for penalty in (1e-3, 1e-1, 1e-2):
            rng = np.random.RandomState(seed)  # with an integer seed, every epoch would use the same order
            model = MLPClassifier((64, 32), alpha=penalty, learning_rate_init=3e-3, random_state=rng)
            for _ in range(15):  # each epoch is a candidate, since early stopping also regularizes
                model.partial_fit(counts, labels, classes=[False, True])
                yield list(zip(model.coefs_, model.intercepts_, strict=True))


def _build_count_matrix(rows: Sequence[Mapping[str, int]], features: Sequence[str]) -> Counts:
    """Return log(1 + count) for each of `rows` and `features`. Other n-grams are ignored."""
    vectorizer = DictVectorizer(dtype=np.float32, sort=False).fit([dict.fromkeys(features, 1)])
    return vectorizer.transform(rows).log1p()


def _compute_logits(counts: Counts, layers: Layers) -> Scores:
    (weight, bias), *later_layers = layers
    output = counts @ weight + bias
    for weight, bias in later_layers:
        output = np.maximum(output, 0) @ weight + bias
    return output[:, 0]
