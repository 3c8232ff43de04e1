"""Scoring forests on MXNet."""

from collections.abc import Sequence

from ...graph.forest import Floats, Forest
from ...models.interface import Weights
from ...models.network import TreeNetwork
from .bucket_keys import bucketIndex
from .iterator import Batch, create_default_batch
from .loader import Symbol, mx
from .module import TreeBucketingModule

_MAX_CACHED_OPERATORS = 5_000  # most graphs here are used once


class MXNetScorer:
    """Computes a logit or a decoded value for each root of a forest."""

    def __init__(self, network: TreeNetwork, vocab_size: int, weights: Weights) -> None:
        self._network, self._vocab_size = network, vocab_size
        self._module = create_scoring_module(network, vocab_size)
        self._module.set_params(weights)

    def __call__(self, forest: Forest) -> Floats:
        self._module.forward(Batch.from_forest(forest, self._network, self._vocab_size, bucketIndex(0)), is_train=False)
        return self._module.read_output()


def create_scoring_module(network: TreeNetwork, vocab_size: int) -> TreeBucketingModule:
    """Return a module that is bound for inference with `network`, and whose weights are uninitialized."""
    default = create_default_batch(network, vocab_size)
    module = TreeBucketingModule(_generate_score_symbol, default.bucket_key, max_operators=_MAX_CACHED_OPERATORS)
    module.bind(default.provide_data, for_training=False)
    return module


def _generate_score_symbol(key: bucketIndex) -> tuple[Symbol, Sequence[str], None]:
    assert key.network
    names = key.network.getDataNames()
    return key.network.unroll({name: mx.sym.Variable(name) for name in names}), names, None
