"""The operations that have weights, on PyTorch tensors."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from ...graph.layers import Layers
from . import tensor_ops  # noqa: F401


class TensorLayers(Layers):
    """Layers whose matrices are (inputs, outputs). A `generator` of None draws dropout masks from the global one."""

    def __init__(
        self, get_weight: Callable[[str], Tensor], hidden: int, dropout: float, generator: torch.Generator | None
    ) -> None:
        super().__init__(hidden, dropout)
        self._get_weight, self._generator = get_weight, generator

    def fc(self, name: str, x: Tensor, *, inputs: int | None = None, outputs: int | None = None) -> Tensor:
        weight = self._get_weight(f"{name}_weight")
        if x.dtype != weight.dtype:  # a Number's value is float32, also after `module.double()`
            x = x.to(weight.dtype)
        return torch.addmm(self._get_weight(f"{name}_bias"), x, weight)

    def embed(self, name: str, index: Tensor, count: int) -> Tensor:
        return self.look_up(name, index, count, {}) + self._get_weight(f"{name}_bias")

    def look_up(self, name: str, index: Tensor, count: int, aliases: Mapping[int, int]) -> Tensor:
        columns = index.long()
        for alias, target in aliases.items():
            columns = columns.masked_fill(index == alias, target)
        return self._get_weight(f"{name}_weight").index_select(0, columns)

    def shift(self, name: str, score: Tensor) -> Tensor:
        return score + self._get_weight(f"{name}_bias")

    def scale(self, name: str, score: Tensor) -> Tensor:
        return score * self._get_weight(f"{name}_weight")

    def drop(self, preactivation: Tensor) -> Tensor:
        if not self.dropout:
            return preactivation
        mask = preactivation.new_empty(preactivation.shape).uniform_(generator=self._generator).ge_(self.dropout)
        return preactivation * mask.div_(1 - self.dropout)
