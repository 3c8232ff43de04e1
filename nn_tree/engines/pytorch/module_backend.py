"""Training of a model that is a PyTorch module."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from neural_algonometry.datasets.encoding import EncodedEquation
from neural_algonometry.formats.examples import Example

from ...graph.augmentation import SymmetryAugmentation
from ...graph.buckets import assign_buckets, draw_epoch_order
from ...graph.forest import Floats
from ...models.interface import Weights, compute_probabilities
from ...models.modules.batch import EquationBatch
from ...models.modules.module_input import LengthLimitedEncoder
from ...models.modules.module_model import ModuleModel
from ...models.modules.module_runner import ModuleRunner
from ...models.training_metrics import LabelledOutputs
from ..backend import TrainingBackend, TrainingSpec, check_weights, derive_dropout_seed
from .module_dry_run import validate_module
from .optimizers import TensorOptimizer

_DRY_RUN_BATCH_SIZE = 16


class ModuleBackend(TrainingBackend):
    """Minimizes the mean logistic loss of each bucket. Buckets are collated once, unless they are augmented."""

    def __init__(self, spec: TrainingSpec) -> None:
        assert isinstance(spec.network, ModuleModel)
        self._shuffle, self._seed = spec.shuffle, spec.seed
        self._augmentation = SymmetryAugmentation(spec.vocab) if spec.augment else None
        encode = LengthLimitedEncoder(spec.vocab, spec.network.functions)
        train, dev = ([encode(example.equation) for example in split] for split in (spec.train, spec.dev))
        validate_module(spec.network, spec.vocab, train[:: -(-len(train) // _DRY_RUN_BATCH_SIZE)], spec.device)

        self.runner = ModuleRunner(spec.network, spec.vocab, spec.seed, spec.device)
        if spec.initial_weights is not None:
            check_weights(spec.initial_weights, self.runner.get_weight_shapes())
            self.runner.set_weights(spec.initial_weights)
        self._optimizer = TensorOptimizer(spec.optimizer, self.runner.get_tensors(), spec.wd)

        bucket_rows = assign_buckets(train, spec.batch_size, shuffle=spec.shuffle, seed=spec.seed)
        self.step_count = len(bucket_rows)
        self._labels = _get_labels(spec.train)[np.concatenate(bucket_rows)]
        self._bucket_labels = torch.tensor(self._labels, device=spec.device).split(list(map(len, bucket_rows)))
        buckets = [[train[row] for row in rows.tolist()] for rows in bucket_rows]
        self._buckets_to_augment = buckets if self._augmentation else []
        self._batches = [] if self._augmentation else [_narrow_indices(self._collate(bucket)) for bucket in buckets]
        self._dev_labels, self._dev_chunks = _get_labels(spec.dev), list(self.runner.collate_chunks(dev))

    def _collate(self, equations: Sequence[EncodedEquation]) -> EquationBatch:
        return self.runner.batch_encoder.collate(equations)

    def _create_batch(self, bucket_index: int, rng: np.random.Generator) -> EquationBatch:
        """Return a new batch on the device, which the module may modify in place."""
        if self._augmentation:
            equations = self._buckets_to_augment[bucket_index]
            batch = self._collate([self._augmentation.augment_equation(equation, rng) for equation in equations])
        else:
            batch = self._batches[bucket_index]
        return _copy_to_device(batch, self.runner.device)

    def train_epoch(
        self, epoch: int, learning_rates: Sequence[float], on_steps: Callable[[int], None]
    ) -> LabelledOutputs:
        order, rng = draw_epoch_order(self.step_count, epoch, shuffle=self._shuffle, seed=self._seed)
        bucket_logits = {}
        with self.runner.run_training(derive_dropout_seed(self._seed, epoch)):
            for index, learning_rate in zip(order.tolist(), learning_rates, strict=True):
                logits = self.runner.compute_logits(self._create_batch(index, rng)).float()
                binary_cross_entropy_with_logits(logits, self._bucket_labels[index]).backward()
                bucket_logits[index] = logits.detach().clone()  # it may be a view of larger states
                self._optimizer.step(learning_rate)
                on_steps(1)
        all_logits = torch.cat([bucket_logits[index] for index in range(self.step_count)])
        return _collect_outputs(self._labels, all_logits.cpu().numpy())

    def evaluate_dev_split(self) -> LabelledOutputs | None:
        if not self._dev_chunks:
            return None
        logits = np.empty_like(self._dev_labels)
        for rows, batch in self._dev_chunks:
            logits[rows] = self.runner.predict_logits(_copy_to_device(batch, self.runner.device))
        return _collect_outputs(self._dev_labels, logits)

    def is_finite(self) -> bool:
        """Return whether every trainable parameter is finite. A constant, such as an attention mask, need not be."""
        return all(weight.isfinite().all() for weight in self.runner.module.parameters() if weight.requires_grad)

    def get_weights(self) -> Weights:
        return self.runner.get_weights()

    def get_optimizer_state(self) -> Mapping[str, Any]:
        return self._optimizer.get_state()

    def _load_state(self, weights: Weights, optimizer: Mapping[str, Any]) -> None:
        self.runner.set_weights(weights)
        self._optimizer.set_state(optimizer)


def _narrow_indices(batch: EquationBatch) -> EquationBatch:
    """Return `batch` with 32-bit integers, which halves the memory of a large training split."""
    return EquationBatch(*(tensor.int() if tensor.dtype == torch.int64 else tensor for tensor in batch))


def _copy_to_device(batch: EquationBatch, device: torch.device) -> EquationBatch:
    """Return a copy of `batch` on `device`, with 64-bit integers."""
    return EquationBatch(
        *(tensor.to(device, torch.int64 if tensor.dtype == torch.int32 else None, copy=True) for tensor in batch)
    )


def _get_labels(examples: Sequence[Example]) -> Floats:
    return np.array([example.label or 0.0 for example in examples], np.float32)


def _collect_outputs(labels: Floats, logits: Floats) -> LabelledOutputs:
    return LabelledOutputs(labels, compute_probabilities(logits).astype(np.float32), np.zeros(len(labels), bool))
