"""The registry entry of the PyTorch engine. Importing this module does not import PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING

from ...models.interface import Weights
from ...models.modules.module_model import ModuleModel
from ...models.trainable import TrainableModel
from ..backend import Scorer, TrainingBackend, TrainingSpec
from ..engine import TracingEngine
from .availability import require_device, require_torch

if TYPE_CHECKING:
    from .tree_scorer import TreeScorer


class TorchEngine(TracingEngine):
    """Training and inference in PyTorch, for traced networks. It also trains the models that are PyTorch modules."""

    libraries = ("torch",)

    def require_available(self) -> None:
        require_torch()

    def validate_model(self, model: TrainableModel) -> None:
        if not isinstance(model, ModuleModel):
            super().validate_model(model)

    def perform_dry_run(self, model: TrainableModel) -> None:
        if not isinstance(model, ModuleModel):
            super().perform_dry_run(model)

    def create_backend(self, spec: TrainingSpec) -> TrainingBackend:
        require_device(spec.device)
        if isinstance(spec.network, ModuleModel):
            return import_module(".module_backend", __package__).ModuleBackend(spec)
        from .tree_backend import TreeBackend

        self.require_tree_network(spec.network)
        return TreeBackend(spec)

    def create_scorer(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        return self._create_tree_scorer(model, vocab_size, weights).score

    def create_state_reader(self, model: TrainableModel, vocab_size: int, weights: Weights) -> Scorer:
        return self._create_tree_scorer(model, vocab_size, weights).read_states

    def _create_tree_scorer(self, model: TrainableModel, vocab_size: int, weights: Weights) -> "TreeScorer":
        network = self.validate_weights(model, vocab_size, weights)
        require_torch()
        from .tree_scorer import TreeScorer

        return TreeScorer(network, vocab_size, weights)
