"""The gated-sum network, and the ablation between it and the paper's Tree-LSTM."""

from collections.abc import Sequence
from typing import ClassVar

from ..graph.layers import Layers
from ..graph.ops import Tensor, row_sum, sigmoid, sqrt, tanh
from .cells import Cell, State, TreeLSTMCell
from .network import TreeNetwork


class GatedSumCell(Cell):
    """A node's state is a gated sum of its children's states and of a candidate state.

    No activation bounds the sum, so `x + 0` or `1*x` can propagate the state of `x` unchanged at any nesting depth. The
    children's gates are signed, so a function can also negate or subtract.
    """

    sees_children = True

    def gate_count(self, arity: int) -> int:
        return arity + 2

    def __call__(self, gates: Sequence[Tensor], memories: Sequence[State]) -> State:
        u, z, *f = gates
        h = sigmoid(z) * tanh(u)
        for f_j, (h_j,) in zip(f, memories, strict=True):
            h = h + tanh(f_j + 0.5) * h_j  # the offset makes the initial gate positive
        return (h,)


class lstmTreeDistance(TreeNetwork):
    """TreeLSTM + data, with tanh leaves and a distance in place of the dot product."""

    cell: ClassVar[Cell] = TreeLSTMCell()
    reads_numbers = True

    def activate_leaf(self, x: Tensor) -> Tensor:
        return tanh(x)

    def equality(self, layers: Layers, left: Tensor, right: Tensor) -> Tensor:
        """Return `bias + 4 - 4 |left - right|`, which is symmetric, and maximal when `left` equals `right`."""
        distance = sqrt(row_sum((left - right) ** 2) + 1e-4)  # sqrt is not differentiable at 0
        return layers.shift("Equality_i2h", 4 - 4 * distance)


class bestTree(lstmTreeDistance):
    """The distance head over gated sums."""

    cell = GatedSumCell()
