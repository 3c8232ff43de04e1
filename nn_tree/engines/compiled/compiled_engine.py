"""The registry entry of the compiled engine. Importing this module does not import Numba."""

from ...models.interface import Weights
from ...models.trainable import TrainableModel
from ..backend import Scorer, TrainingBackend, TrainingSpec
from ..engine import TracingEngine


class CompiledEngine(TracingEngine):
    """Training and inference on kernels that Numba compiles from the traced network."""

    libraries = ("numba", "llvmlite")

    def create_backend(self, spec: TrainingSpec) -> TrainingBackend:
        from .compiled_backend import CompiledBackend

        self.require_tree_network(spec.network)
        return CompiledBackend(spec)

    def create_scorer(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        network = self.validate_weights(model, vocab_size, weights)
        from .compiled_network import CompiledNetwork

        return CompiledNetwork(network, vocab_size, weights).score
