"""The interface between the training loop and an engine, and the constants that all engines must share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from neural_algonometry.common.errors import InputError, UserFacingError
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.grammar import DECODER, NUMBER
from neural_algonometry.formats.examples import Example

from ..graph.augmentation import Augmentation
from ..graph.forest import Floats, Forest
from ..models.interface import Weights
from ..models.traced_network import Parameter
from ..models.trainable import TrainableModel
from ..models.training_metrics import LabelledOutputs

Scorer = Callable[[Forest], Floats]  # returns a logit or a decoded value for each root of a linearized forest

DEVICES = ("cpu", "cuda", "mps")
DEFAULT_DEVICE = "cpu"  # the only one of every engine but the PyTorch engine
DEV_BATCH_SIZE = 1024
MOMENTUM = 0.7  # for sgd and nag; this and XAVIER_MAGNITUDE are the values in the authors' notebook
XAVIER_MAGNITUDE = 2.34
ALIGNMENT = 16  # floats; a cache line


class DivergenceError(UserFacingError):
    """Training produced NaN or infinite weights or outputs."""


class TrainingSpec(NamedTuple):
    """Training configuration: model, datasets and optimizer hyperparameters."""

    network: TrainableModel
    vocab: Vocabulary
    train: Sequence[Example]
    dev: Sequence[Example] = ()
    batch_size: int = 1
    shuffle: bool = False
    seed: int = 0
    optimizer: str = "adam"
    wd: float = 0.0
    augment: Augmentation | None = None
    initial_weights: Weights | None = None  # None initializes the weights from `seed`
    device: str = DEFAULT_DEVICE


class TrainingBackend(ABC):
    """The training state of one `TrainingSpec`. Every engine visits the same buckets in the same order."""

    step_count: int  # per epoch

    @abstractmethod
    def train_epoch(
        self, epoch: int, learning_rates: Sequence[float], on_steps: Callable[[int], None]
    ) -> LabelledOutputs:
        """Take one step per learning rate in `learning_rates`, and return the outputs on the training split.

        `on_steps` receives the number of steps since its last call, and may raise to stop training.
        """

    @abstractmethod
    def evaluate_dev_split(self) -> LabelledOutputs | None:
        """Return the outputs on the development split, or None if it is empty."""

    @abstractmethod
    def is_finite(self) -> bool:
        """Return whether every weight is finite."""

    @abstractmethod
    def get_weights(self) -> Weights:
        """Return copies of the weights."""

    @abstractmethod
    def get_optimizer_state(self) -> Mapping[str, Any]:
        """Return copies of the state as `<weight>/<part>`, and `steps`: the step counts in the order of the weights."""

    @abstractmethod
    def _load_state(self, weights: Weights, optimizer: Mapping[str, Any]) -> None:
        """Load validated `weights` and `optimizer` state, whose step counts are in this backend's order."""

    def restore_state(self, weights: Weights, optimizer: Mapping[str, Any]) -> None:
        """Load the `weights` and `optimizer` state that any engine saved. Raise InputError if they do not match."""
        current_weights = self.get_weights()
        check_weights(weights, {name: array.shape for name, array in current_weights.items()})
        if set(optimizer) != set(self.get_optimizer_state()):
            raise InputError("the saved optimizer state belongs to another model or optimizer")
        steps = dict(zip(weights, optimizer["steps"], strict=True))
        self._load_state(weights, {**optimizer, "steps": np.array([steps[name] for name in current_weights])})


def derive_dropout_seed(seed: int, epoch: int) -> int:
    """Return the seed of the dropout masks in `epoch` of a run with `seed`."""
    return int(np.random.default_rng([seed, epoch, 2]).integers(2**31))


def create_initial_weights(parameters: Mapping[str, Parameter], prefix: str, seed: int) -> Weights:
    """Return the paper's initialization: Xavier uniform weights scaled by fan-in, and zero biases."""
    rng, weights = np.random.default_rng([seed, 3]), {}
    for name, (shape, _, fixed) in parameters.items():
        bound = sqrt(XAVIER_MAGNITUDE / shape[1]) if len(shape) == 2 and fixed is None else 0
        weights[prefix + name] = (rng.uniform(-bound, bound, shape) + (fixed or 0)).astype(np.float32)
    return weights


def check_weights(
    weights: Weights, shapes: Mapping[str, tuple[int, ...]], allow_missing: bool = False, allow_extra: bool = False
) -> None:
    """Raise InputError unless `weights` has the names and shapes in `shapes`."""
    for problem, names in (
        ("unknown", [] if allow_extra else [name for name in weights if name not in shapes]),
        ("missing", [] if allow_missing else [name for name in shapes if name not in weights]),
        ("wrongly shaped", [name for name in shapes if name in weights and weights[name].shape != shapes[name]]),
    ):
        if names:
            suffix = f" and {len(names) - 3} more" if len(names) > 3 else ""
            raise InputError(f"{problem} parameters: {', '.join(names[:3])}{suffix}")


def create_missing_block_error(network: TrainableModel, block: str) -> InputError:
    """Return the error for an equation that needs `block`, which `network` does not have."""
    hints = {DECODER: ": use an InpOutMSE class to predict values", NUMBER: ": use an InpOut class for decimals"}
    return InputError(f"{network.name} has no {block} block{hints.get(block, '')}")


def allocate_aligned_zeros(size: int) -> Floats:
    """Return `size` float32 zeros that start on a cache line."""
    buffer = np.zeros(size + ALIGNMENT, dtype=np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % ALIGNMENT
    return buffer[start : start + size]
