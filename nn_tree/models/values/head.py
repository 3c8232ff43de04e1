"""The classifier that maps the features of an equation to its logit: an MLP with one hidden layer."""

import warnings
from typing import NamedTuple

import numpy as np

from .error_bounds import Mask, RealArray

HIDDEN_SIZE = 32
_TRAINING_ROW_COUNT = 600_000  # the target total over all epochs


class Head(NamedTuple):
    """The parameters of the MLP. Calling it on (equations, features) returns one logit for each equation."""

    hidden_weight: RealArray  # (features, HIDDEN_SIZE)
    hidden_bias: RealArray
    output_weight: RealArray  # (HIDDEN_SIZE, 1)
    output_bias: RealArray

    def __call__(self, features: RealArray) -> RealArray:
        hidden = np.maximum(features @ self.hidden_weight + self.hidden_bias, 0)
        return (hidden @ self.output_weight + self.output_bias).ravel()


def fit_head(features: RealArray, labels: Mask, seed: int) -> Head:
    """Train the MLP on `features` and `labels`, and return its parameters as float32."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    epoch_count = int(np.clip(_TRAINING_ROW_COUNT / len(labels), 20, 150))
    network = MLPClassifier(
        (HIDDEN_SIZE,),
        alpha=3e-3,
        batch_size=min(256, len(labels)),
        learning_rate_init=5e-3,
        max_iter=epoch_count,
        n_iter_no_change=epoch_count,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the number of epochs is fixed
        network.fit(features, labels)
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    return Head(*(array.astype(np.float32) for layer in layers for array in layer))
