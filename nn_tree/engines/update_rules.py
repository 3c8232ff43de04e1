"""The update rules of MXNet's optimizers at their default settings, for traced values and for tensors.

Each takes a weight w, its gradient g, the learning rate, the weight decay and its state, and returns the new w and
state.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..graph.ops import Tensor, sqrt
from .backend import MOMENTUM

_BETA1, _BETA2 = 0.9, 0.999
ADAM_EPSILON = 1e-8


class Optimizer(NamedTuple):
    """An update rule, with the number of state vectors that it keeps per weight."""

    update_rule: Callable[..., tuple[Tensor, ...]]
    state_parts: int
    betas: tuple[float, float] = (0.0, 0.0)  # the moments' decay rates, for Adam's bias correction


def _apply_adam(
    w: Tensor, g: Tensor, rate: Tensor, decay: Tensor, mean: Tensor, mean_square: Tensor
) -> tuple[Tensor, ...]:
    g = g + decay * w
    mean, mean_square = _BETA1 * mean + (1 - _BETA1) * g, _BETA2 * mean_square + (1 - _BETA2) * g * g
    return w - rate * mean / (sqrt(mean_square) + ADAM_EPSILON), mean, mean_square


def _apply_sgd(w: Tensor, g: Tensor, rate: Tensor, decay: Tensor, velocity: Tensor) -> tuple[Tensor, ...]:
    velocity = MOMENTUM * velocity - rate * (g + decay * w)
    return w + velocity, velocity


def _apply_nag(w: Tensor, g: Tensor, rate: Tensor, decay: Tensor, velocity: Tensor) -> tuple[Tensor, ...]:
    new_w, new_velocity = _apply_sgd(w, g, rate, decay, velocity)
    return new_w + MOMENTUM * (new_velocity - velocity), new_velocity


def _apply_rmsprop(w: Tensor, g: Tensor, rate: Tensor, decay: Tensor, mean_square: Tensor) -> tuple[Tensor, ...]:
    g = g + decay * w
    mean_square = 0.9 * mean_square + 0.1 * g * g
    return w - rate * g / sqrt(mean_square + 1e-8), mean_square


def _apply_adagrad(w: Tensor, g: Tensor, rate: Tensor, decay: Tensor, sum_of_squares: Tensor) -> tuple[Tensor, ...]:
    sum_of_squares = sum_of_squares + g * g
    return w - rate * (g / sqrt(sum_of_squares + 1e-7) + decay * w), sum_of_squares


def _apply_adadelta(
    w: Tensor, g: Tensor, rate: Tensor, decay: Tensor, mean_square: Tensor, mean_square_delta: Tensor
) -> tuple[Tensor, ...]:
    mean_square = 0.9 * mean_square + 0.1 * g * g
    delta = sqrt(mean_square_delta + 1e-5) / sqrt(mean_square + 1e-5) * g
    return w - (delta + decay * w), mean_square, 0.9 * mean_square_delta + 0.1 * delta * delta


OPTIMIZERS = {
    "adam": Optimizer(_apply_adam, 2, (_BETA1, _BETA2)),
    "sgd": Optimizer(_apply_sgd, 1),
    "nag": Optimizer(_apply_nag, 1),
    "rmsprop": Optimizer(_apply_rmsprop, 1),
    "adagrad": Optimizer(_apply_adagrad, 1),
    "adadelta": Optimizer(_apply_adadelta, 2),
}
