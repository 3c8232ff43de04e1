"""The registry entry of the NumPy engine."""

from ...models.interface import Weights
from ...models.trainable import TrainableModel
from ..backend import Scorer
from ..engine import TracingEngine
from .array_network import ArrayNetwork


class NumPyEngine(TracingEngine):
    """Inference only, with no compilation latency."""

    def create_scorer(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        return ArrayNetwork(self.validate_weights(model, vocab_size, weights), vocab_size, weights).score

    def create_state_reader(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        network = ArrayNetwork(self.validate_weights(model, vocab_size, weights), vocab_size, weights)
        return lambda forest: network.compute_states(forest)[0, forest.roots[:, 0]]
