"""Training on the compiled engine. One call into machine code runs many steps."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...graph.buckets import draw_epoch_order
from ...graph.forest import Floats, Indices
from ...models.interface import Weights
from ...models.network_definition import NetworkDefinition
from ...models.training_metrics import LabelledOutputs
from ..backend import TrainingBackend, TrainingSpec, derive_dropout_seed
from ..bucket_forests import build_dev_forests, build_training_forests, collect_outputs
from .compiled_network import CompiledNetwork
from .record_types import Buckets

_NODES_PER_CALL = 50_000  # about 50 ms; progress is reported and Ctrl-C is handled between calls
_STEP_COST_IN_NODES = 50  # the fixed overhead of a step


class CompiledBackend(TrainingBackend):
    """The training backend of the compiled engine."""

    def __init__(self, spec: TrainingSpec) -> None:
        assert isinstance(spec.network, NetworkDefinition)
        self._spec = spec._replace(train=(), dev=())  # synthetic equations take a gigabyte as trees
        weights_or_seed = spec.seed if spec.initial_weights is None else spec.initial_weights
        self.network = CompiledNetwork(spec.network, len(spec.vocab), weights_or_seed, spec.optimizer, spec.wd)
        forests, self._labels = build_training_forests(spec)
        self._train_buckets, self.step_count = self.network.pack_forests(forests, self._labels), len(forests)
        self._forests_to_augment = forests if spec.augment else []
        self._dev_buckets = self.network.pack_forests(*build_dev_forests(spec)) if spec.dev else None

    def train_epoch(
        self, epoch: int, learning_rates: Sequence[float], on_steps: Callable[[int], None]
    ) -> LabelledOutputs:
        spec, buckets = self._spec, self._train_buckets
        order, rng = draw_epoch_order(self.step_count, epoch, shuffle=spec.shuffle, seed=spec.seed)
        if spec.augment:
            augmented = {index: spec.augment(self._forests_to_augment[index], rng) for index in order.tolist()}
            buckets = self.network.pack_forests(map(augmented.pop, range(self.step_count)), self._labels)
        scores, seed = np.empty(len(buckets.roots), np.float32), derive_dropout_seed(spec.seed, epoch)
        steps_per_call = max(
            1, _NODES_PER_CALL * self.step_count // (len(buckets.nodes) + _STEP_COST_IN_NODES * self.step_count)
        )
        for first_step in range(0, self.step_count, steps_per_call):
            bucket_indices: Indices = order[first_step : first_step + steps_per_call]
            self.network.run(
                buckets,
                bucket_indices,
                scores,
                is_training=True,
                rates=learning_rates[first_step : first_step + steps_per_call],
                seed=seed + first_step,
            )
            on_steps(len(bucket_indices))
        return _collect_outputs(buckets, scores)

    def evaluate_dev_split(self) -> LabelledOutputs | None:
        if self._dev_buckets is None:
            return None
        scores = np.empty(len(self._dev_buckets.roots), np.float32)
        self.network.run(self._dev_buckets, np.arange(len(self._dev_buckets.root_starts) - 1, dtype=np.int64), scores)
        return _collect_outputs(self._dev_buckets, scores)

    def is_finite(self) -> bool:
        return self.network.is_finite()

    def get_weights(self) -> Weights:
        return self.network.get_weights()

    def get_optimizer_state(self) -> Mapping[str, Any]:
        return self.network.get_optimizer_state()

    def _load_state(self, weights: Weights, optimizer: Mapping[str, Any]) -> None:
        self.network.set_weights(weights)
        self.network.set_optimizer_state(optimizer)


def _collect_outputs(buckets: Buckets, scores: Floats) -> LabelledOutputs:
    return collect_outputs(buckets.roots["label"], scores, buckets.roots["is_value"] > 0)
