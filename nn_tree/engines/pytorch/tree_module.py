"""A tree network as a `torch.nn.Module`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from neural_algonometry.expressions.grammar import DECODER

from ...models.interface import Weights
from ...models.network_definition import NetworkDefinition
from ...models.traced_network import TracedNetwork
from ..backend import check_weights, create_initial_weights, create_missing_block_error
from .forward_pass import ForwardPass
from .tensor_layers import TensorLayers
from .tree_batch import TreeBatch


class TreeModule(nn.Module):
    """`network` for `vocab_size` terminals. If `weights` is an integer, it is the seed of newly initialized weights.

    A parameter has the name of its stored weight, without the model's prefix. A matrix is (inputs, outputs), the
    transpose of the stored one, which makes lookups and small matmuls faster. A fixed weight is a buffer.
    """

    def __init__(self, network: NetworkDefinition, vocab_size: int, weights: Weights | int = 0) -> None:
        super().__init__()
        self.network = network.copy_with_vocab_size(vocab_size)
        traced = TracedNetwork(network, vocab_size)
        self._block_names = frozenset(traced.blocks)
        self._attribute_names = {name: name.replace(".", ":") for name in traced.parameters}  # "." marks a submodule
        for name, (shape, _, fixed) in traced.parameters.items():
            if fixed is None:
                self.register_parameter(self._attribute_names[name], nn.Parameter(_allocate_transposed(shape)))
            else:
                self.register_buffer(self._attribute_names[name], _allocate_transposed(shape))
        if isinstance(weights, int):
            weights = create_initial_weights(traced.parameters, network.prefix, weights)
        self.set_weights(weights)

    def extra_repr(self) -> str:
        return f"{self.network.name}, num_hidden={self.network.num_hidden}, dropout={self.network.dropout}"

    def forward(self, batch: TreeBatch) -> Tensor:
        """Return the logit of each equation of `batch`, or its decoded value where `batch.is_value` is set."""
        return self._compute_scores(batch, self._get_tensor, None)

    def compute_states(self, batch: TreeBatch) -> Tensor:
        """Return the `h` of each expression of `batch`, or of the left side of each equation, (roots, H)."""
        return self._run_forward_pass(batch, self._get_tensor, None).gather_root_states()

    def compute_gradients(
        self, batch: TreeBatch, targets: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the detached scores of `batch`, and the mean loss's gradient for each stored weight that it uses.

        The loss is logistic for a logit, and half the squared error for a value, so its derivative is the output minus
        the target. Dropout masks come from `generator`. This is faster than `backward`, and leaves `grad` unchanged.
        """
        used_weights, prefix = {}, self.network.prefix

        def use_weight(name: str) -> Tensor:
            if (tensor := self._get_tensor(name)).requires_grad:
                used_weights[prefix + name] = tensor
            return tensor

        scores = self._compute_scores(batch, use_weight, generator)
        detached = scores.detach()
        if not scores.requires_grad:  # a user-defined head may be constant
            return detached, {}
        outputs = detached.sigmoid()
        if batch.layout.decoded.row_count:
            outputs = torch.where(batch.is_value, detached, outputs)
        errors = outputs.sub_(targets).div_(len(batch)) if len(batch) > 1 else outputs.sub_(targets)
        gradients = torch.autograd.grad(scores, tuple(used_weights.values()), errors, allow_unused=True)
        return detached, {
            name: gradient.contiguous()
            for name, gradient in zip(used_weights, gradients, strict=True)
            if gradient is not None
        }

    def _compute_scores(
        self, batch: TreeBatch, get_weight: Callable[[str], Tensor], generator: torch.Generator | None
    ) -> Tensor:
        if batch.layout.decoded.row_count and not self.network.decodes:
            raise create_missing_block_error(self.network, DECODER)
        return self._run_forward_pass(batch, get_weight, generator).compute_scores()

    def _run_forward_pass(
        self, batch: TreeBatch, get_weight: Callable[[str], Tensor], generator: torch.Generator | None
    ) -> ForwardPass:
        network, layout = self.network, batch.layout
        for block in (*(group.block for group in layout.leaves), *layout.functions[0], *layout.functions[1]):
            if block not in self._block_names:
                raise create_missing_block_error(network, block)
        layers = TensorLayers(get_weight, network.num_hidden, network.dropout * self.training, generator)
        return ForwardPass(network, layers, batch)

    def _get_tensor(self, name: str) -> Tensor:
        """Return the weight `name`. It is not cached, since `to` and `torch.func.functional_call` may replace it."""
        tensor = self._parameters.get(name)  # `getattr` is slower
        return getattr(self, self._attribute_names[name]) if tensor is None else tensor

    def get_tensors(self) -> dict[str, Tensor]:
        """Return the parameters and buffers by the names of the stored weights."""
        return {self.network.prefix + name: self._get_tensor(name) for name in self._attribute_names}

    def get_weights(self) -> Weights:
        """Return copies of the weights as float32 arrays, for `save_weights` or any engine."""
        return {name: tensor.float().numpy(force=True).copy().T for name, tensor in self.get_tensors().items()}

    def set_weights(self, weights: Weights) -> None:
        """Load `weights`. Raise InputError unless they have the names and shapes of `get_weights`."""
        tensors = self.get_tensors()
        check_weights(weights, {name: tuple(tensor.shape)[::-1] for name, tensor in tensors.items()})
        for name, tensor in tensors.items():
            tensor.detach().copy_(torch.from_numpy(np.array(weights[name].T, np.float32, order="C")))


def _allocate_transposed(shape: tuple[int, ...]) -> Tensor:
    return torch.empty(shape[::-1], dtype=torch.float32)
