"""The interface that every engine implements, and the tracing check that the engines for traced networks share."""

from __future__ import annotations

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError

from ..models.interface import Weights
from ..models.network import TreeNetwork
from ..models.traced_network import TracedNetwork
from ..models.trainable import TrainableModel
from .backend import Scorer, TrainingBackend, TrainingSpec, check_weights


class UnsupportedModelError(InputError):
    """An engine cannot run a model. Another engine may be able to."""


class Engine:
    """A runtime for models. A subclass overrides what it supports, and imports its libraries inside its methods."""

    libraries: tuple[str, ...] = ()  # the distributions whose versions a run records, besides NumPy

    def __init__(self, name: str) -> None:
        self.name = name

    def require_available(self) -> None:
        """Raise an ImportError that explains the cause if this engine's libraries cannot be loaded."""

    def is_available(self) -> bool:
        """Return whether this engine's libraries can be loaded."""
        try:
            self.require_available()
        except ImportError:
            return False
        return True

    def validate_model(self, model: TrainableModel) -> None:
        """Raise UnsupportedModelError unless this engine supports `model`. Does not load the engine's libraries."""
        raise UnsupportedModelError(f"the {self.name} engine does not support {model.name}")

    def perform_dry_run(self, model: TrainableModel) -> None:
        """Build the computation of `model` without data, and propagate any exception that its code raises."""
        self.validate_model(model)

    def create_backend(self, spec: TrainingSpec) -> TrainingBackend:
        """Return a backend that trains `spec.network`."""
        raise UnsupportedModelError(f"the {self.name} engine does not train models")

    def create_scorer(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        """Return a function from a forest to a logit or a decoded value for each root."""
        raise UnsupportedModelError(f"the {self.name} engine does not score models")

    def create_state_reader(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        """Return a function from a forest of expressions to the `h` of each root, (roots, H)."""
        raise UnsupportedModelError(f"the {self.name} engine does not expose hidden states")


class TreeEngine(Engine):
    """An engine that runs tree networks."""

    def require_tree_network(self, model: TrainableModel) -> TreeNetwork:
        """Return `model`, or raise UnsupportedModelError if it is not a TreeNetwork."""
        if not isinstance(model, TreeNetwork):
            raise UnsupportedModelError(f"the {self.name} engine runs only tree networks, and {model.name} is not one")
        return model

    def validate_model(self, model: TrainableModel) -> None:
        self.require_tree_network(model)


class TracingEngine(TreeEngine):
    """An engine that runs the tree networks that are written only in the operations of `nn_tree.graph.ops`."""

    def validate_model(self, model: TrainableModel) -> None:
        network = self.require_tree_network(model)
        _trace_network(network, network.vocab_size)

    def perform_dry_run(self, model: TrainableModel) -> None:
        network = self.require_tree_network(model)
        TracedNetwork(network, network.vocab_size)

    def validate_weights(self, model: TrainableModel, vocab_size: int, weights: Weights) -> TreeNetwork:
        """Return `model` as a TreeNetwork, after checking that `weights` has the names and shapes that it needs."""
        network = self.require_tree_network(model)
        parameters = _trace_network(network, vocab_size).parameters
        check_weights(weights, {network.prefix + name: parameter.shape for name, parameter in parameters.items()})
        return network


def _trace_network(network: TreeNetwork, vocab_size: int) -> TracedNetwork:
    """Trace `network`. Raise InputError if it is invalid, and UnsupportedModelError if it uses other operations."""
    try:
        return TracedNetwork(network, vocab_size)
    except InputError as error:
        raise InputError(f"{network.name}: {error}") from error
    except Exception as error:  # MXNet's operators reject a traced value with exceptions of many classes
        raise UnsupportedModelError(
            f"{network.name} cannot be traced ({type(error).__name__}: {error}). Write it in the operations "
            f"of nn_tree.graph.ops; one that uses mx.sym needs MXNet, and {format_argument('engine', 'mxnet')}"
        ) from error
