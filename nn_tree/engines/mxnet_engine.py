"""The registry entry of the MXNet engine. It is outside the `mxnet` package, since importing that loads MXNet."""

from importlib import import_module

from ..models.interface import Weights
from ..models.trainable import TrainableModel
from .backend import Scorer, TrainingBackend, TrainingSpec
from .engine import TreeEngine


class MXNetEngine(TreeEngine):
    """The reference engine. It also runs networks that use the operators of `mx.sym`."""

    libraries = ("mxnet",)

    def require_available(self) -> None:
        import_module(".mxnet", __package__)

    def perform_dry_run(self, model: TrainableModel) -> None:
        from .mxnet.scorer import create_scoring_module

        network = self.require_tree_network(model)
        create_scoring_module(network, network.vocab_size)

    def create_backend(self, spec: TrainingSpec) -> TrainingBackend:
        from .mxnet.mxnet_backend import MXNetBackend

        self.require_tree_network(spec.network)
        return MXNetBackend(spec)

    def create_scorer(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        from .mxnet.scorer import MXNetScorer

        return MXNetScorer(self.require_tree_network(model), vocab_size, weights)

    def create_state_reader(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        from .mxnet.state_reader import MXNetStateReader

        return MXNetStateReader(self.require_tree_network(model), vocab_size, weights)
