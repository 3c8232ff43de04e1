"""Inference with a tree network on the PyTorch engine, on the CPU."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...graph.forest import Floats, Forest
from ...models.interface import Weights
from ...models.network_definition import NetworkDefinition
from .cpu_settings import configure_cpu
from .tree_batch import TreeBatch
from .tree_module import TreeModule


class TreeScorer:
    """Evaluates forests with `network` and its `weights`."""

    def __init__(self, network: NetworkDefinition, vocab_size: int, weights: Weights) -> None:
        self._module = TreeModule(network, vocab_size, weights).eval()

    def score(self, forest: Forest) -> Floats:
        """Return a logit or a decoded value for each root of `forest`."""
        return self._evaluate_forest(self._module, forest)

    def read_states(self, forest: Forest) -> Floats:
        """Return the `h` of each root of `forest`, (roots, H)."""
        return self._evaluate_forest(self._module.compute_states, forest)

    def _evaluate_forest(self, compute: Callable[[TreeBatch], Tensor], forest: Forest) -> Floats:
        with configure_cpu(self._module.network.num_hidden), torch.no_grad():
            return compute(TreeBatch.from_forest(forest)).numpy()
