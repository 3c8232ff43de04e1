"""Training on MXNet, with the same calls as the authors' notebook."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from neural_algonometry.datasets.encoding import encode_equations
from neural_algonometry.formats.examples import Example

from ...models.interface import Weights
from ...models.network import TreeNetwork
from ...models.training_metrics import LabelledOutputs
from ..backend import DEV_BATCH_SIZE, MOMENTUM, TrainingBackend, TrainingSpec, derive_dropout_seed
from .bucket_keys import sym_gen
from .iterator import BucketEqIteratorInpOut
from .loader import mx
from .metrics import concatenate_outputs
from .module import MAX_OPERATORS, TreeBucketingModule


class MXNetBackend(TrainingBackend):
    """The training backend of the MXNet engine."""

    def __init__(self, spec: TrainingSpec) -> None:
        assert isinstance(spec.network, TreeNetwork)
        self._spec, self._network = spec, spec.network
        options = {"shuffle": spec.shuffle, "seed": spec.seed, "augment": spec.augment}
        self._train_batches = self._create_iterator(spec.train, spec.batch_size, **options)
        self._dev_batches = self._create_iterator(spec.dev, DEV_BATCH_SIZE, devFlag=1) if spec.dev else None
        self.step_count = len(self._train_batches)

        max_operators = max(MAX_OPERATORS, len(spec.train) // 2)  # graph memory may grow with the dataset
        self.module = TreeBucketingModule(sym_gen, self._train_batches.default_bucket_key, max_operators=max_operators)
        self.module.bind(self._train_batches.provide_data, self._train_batches.provide_label)
        mx.random.seed(spec.seed)
        self.module.init_params(arg_params=spec.initial_weights)
        momentum = {"momentum": MOMENTUM} if spec.optimizer in ("sgd", "nag") else {}
        self.module.init_optimizer(optimizer=spec.optimizer, optimizer_params={"wd": spec.wd, **momentum})

    def _create_iterator(self, examples: Sequence[Example], batch_size: int, **options: Any) -> BucketEqIteratorInpOut:
        vocab = self._spec.vocab
        equations = [example.equation for example in examples]
        trees = list(map(self._network.instantiate_tree, equations))
        labels = [example.label or 0.0 for example in examples]
        encoded, _ = encode_equations(equations, vocab, functions=self._network.functions)
        return BucketEqIteratorInpOut(encoded, trees, batch_size, labels, len(vocab), **options)

    def train_epoch(
        self, epoch: int, learning_rates: Sequence[float], on_steps: Callable[[int], None]
    ) -> LabelledOutputs:
        module, batch_outputs = self.module, []
        if self._spec.network.dropout:
            mx.random.seed(derive_dropout_seed(self._spec.seed, epoch))
        self._train_batches.start_epoch(epoch)
        for rate, batch in zip(learning_rates, self._train_batches, strict=True):
            module.updater.optimizer.lr = float(rate)
            module.forward_backward(batch)
            module.update()
            batch_outputs.append((batch, module.read_output()))
            on_steps(1)
        return concatenate_outputs(batch_outputs)

    def evaluate_dev_split(self) -> LabelledOutputs | None:
        if self._dev_batches is None:
            return None
        self._dev_batches.reset()
        batch_outputs = []
        for batch in self._dev_batches:
            self.module.forward(batch, is_train=False)
            batch_outputs.append((batch, self.module.read_output()))
        return concatenate_outputs(batch_outputs)

    def is_finite(self) -> bool:
        return self.module.has_finite_weights()

    def get_weights(self) -> Weights:
        return {name: array.copy() for name, array in self.module.weights.numpy.items()}

    def get_optimizer_state(self) -> Mapping[str, Any]:
        return self.module.updater.get_state()

    def _load_state(self, weights: Weights, optimizer: Mapping[str, Any]) -> None:
        self.module.set_params(weights)
        self.module.updater.set_state(optimizer)
