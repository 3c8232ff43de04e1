"""The input of a tree network in PyTorch: a forest, scheduled level by level."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...graph.forest import Forest
from ...graph.schedule import Layout, Span, schedule_forest


@dataclass(frozen=True, slots=True)
class TreeBatch:
    """A `Schedule` as tensors. Equal subtrees appear once."""

    layout: Layout
    leaves: Tensor  # float32
    wiring: Tensor  # int64
    is_value: Tensor  # (equations,): whether the output is a decoded value instead of a logit

    @classmethod
    def from_forest(cls, forest: Forest) -> TreeBatch:
        """Return the batch that computes each node of `forest` on the level of its `height`."""
        layout, leaves, wiring = schedule_forest(forest)
        return cls(layout, *map(torch.from_numpy, (leaves, wiring.astype(np.int64), forest.decoded)))

    def __len__(self) -> int:
        return len(self.is_value)

    def to(self, device: torch.device | str) -> TreeBatch:
        """Return a copy on `device`."""
        return TreeBatch(self.layout, self.leaves.to(device), self.wiring.to(device), self.is_value.to(device))

    def gather_rows(self, table: Tensor, first: Span, last: Span | None = None) -> Tensor:
        """Return the rows of `table` that `wiring` lists in the span `first`, or from there to the end of `last`."""
        return table.index_select(0, self.wiring[first.start : (last or first).stop])
