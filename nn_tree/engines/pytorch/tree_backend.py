"""Training a tree network on the PyTorch engine. The buckets are scheduled once, and stay on the device."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...graph.buckets import draw_epoch_order
from ...graph.forest import Floats, Forest
from ...graph.schedule import postpone_nodes
from ...models.interface import Weights
from ...models.network_definition import NetworkDefinition
from ...models.training_metrics import LabelledOutputs
from ..backend import TrainingBackend, TrainingSpec, derive_dropout_seed
from ..bucket_forests import build_dev_forests, build_training_forests, collect_outputs
from .cpu_settings import configure_cpu
from .optimizers import TensorOptimizer
from .tree_batch import TreeBatch
from .tree_module import TreeModule


class _Buckets:
    """The batches of a split on `device`, with their labels."""

    def __init__(self, forests: Sequence[Forest], labels: Floats, device: str) -> None:
        self.forests, self._labels = list(map(postpone_nodes, forests)), labels
        self._is_value = np.concatenate([forest.decoded for forest in forests])
        self.batches = [TreeBatch.from_forest(forest).to(device) for forest in self.forests]
        self.targets = torch.from_numpy(labels).to(device).split([len(batch) for batch in self.batches])

    def collect_outputs(self, scores: Sequence[Tensor]) -> LabelledOutputs:
        """Return the outputs for the `scores` of each batch, with one transfer from the device."""
        return collect_outputs(self._labels, torch.cat(tuple(scores)).numpy(force=True), self._is_value)


class TreeBackend(TrainingBackend):
    """The training backend of the PyTorch engine for tree networks."""

    def __init__(self, spec: TrainingSpec) -> None:
        assert isinstance(spec.network, NetworkDefinition)
        self._spec = spec._replace(train=(), dev=())  # synthetic equations take a gigabyte as trees
        weights_or_seed = spec.seed if spec.initial_weights is None else spec.initial_weights
        self.module = TreeModule(spec.network, len(spec.vocab), weights_or_seed).to(spec.device)
        self._optimizer = TensorOptimizer(spec.optimizer, self.module.get_tensors(), spec.wd)
        self._train_buckets = _Buckets(*build_training_forests(spec), spec.device)
        self._dev_buckets = _Buckets(*build_dev_forests(spec), spec.device) if spec.dev else None
        self.step_count = len(self._train_buckets.batches)

    def train_epoch(
        self, epoch: int, learning_rates: Sequence[float], on_steps: Callable[[int], None]
    ) -> LabelledOutputs:
        spec, buckets, scores = self._spec, self._train_buckets, {}
        order, rng = draw_epoch_order(self.step_count, epoch, shuffle=spec.shuffle, seed=spec.seed)
        generator = torch.Generator(spec.device).manual_seed(derive_dropout_seed(spec.seed, epoch))
        self.module.train()
        with configure_cpu(self.module.network.num_hidden), torch.enable_grad():
            for index, rate in zip(order.tolist(), learning_rates, strict=True):
                batch = buckets.batches[index]
                if spec.augment:
                    batch = TreeBatch.from_forest(spec.augment(buckets.forests[index], rng)).to(spec.device)
                scores[index], gradients = self.module.compute_gradients(batch, buckets.targets[index], generator)
                self._optimizer.apply_gradients(gradients, rate)
                on_steps(1)
        return buckets.collect_outputs([scores[index] for index in range(self.step_count)])

    def evaluate_dev_split(self) -> LabelledOutputs | None:
        if self._dev_buckets is None:
            return None
        self.module.eval()
        with configure_cpu(self.module.network.num_hidden), torch.no_grad():
            return self._dev_buckets.collect_outputs(list(map(self.module, self._dev_buckets.batches)))

    def is_finite(self) -> bool:
        return all(np.isfinite(tensor.numpy(force=True)).all() for tensor in self.module.parameters())

    def get_weights(self) -> Weights:
        return self.module.get_weights()

    def get_optimizer_state(self) -> Mapping[str, Any]:
        return _transpose_arrays(self._optimizer.get_state())

    def _load_state(self, weights: Weights, optimizer: Mapping[str, Any]) -> None:
        self.module.set_weights(weights)
        self._optimizer.set_state(_transpose_arrays(optimizer))


def _transpose_arrays(state: Mapping[str, Any]) -> dict[str, Any]:
    """Convert optimizer `state` between the orientation of the stored weights and that of a TreeModule."""
    return {key: array.T for key, array in state.items()}
