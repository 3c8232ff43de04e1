"""A network definition evaluated on PyTorch tensors, with one matmul for each level and layer."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...graph.schedule import Step
from ...models.cells import State, TreeLSTMCell, TreeSMUCell
from ...models.network_definition import NetworkDefinition
from .tensor_layers import TensorLayers
from .tree_batch import TreeBatch

_CELLS_WITH_OPTIONAL_MEMORIES = (TreeLSTMCell, TreeSMUCell)  # others receive zeros for leaves, as when they are traced


class ForwardPass:
    """The states of the nodes of `batch`, in two tables that each level extends."""

    def __init__(self, network: NetworkDefinition, layers: TensorLayers, batch: TreeBatch) -> None:
        self._network, self._cell, self._layers, self._batch = network, network.cell, layers, batch
        self._hidden, layout = network.num_hidden, batch.layout
        has_memory = self._cell.memory_parts and not self._cell.sees_children
        leaves = [
            self._broadcast(network.embed_leaf(layers, block, batch.leaves[start:stop]), stop - start)
            for block, _, (start, stop) in layout.leaves
        ]
        self._h = _concatenate(leaves)  # (rows, H)
        self._memory = self._h.new_zeros(self._h.shape[0], self._cell.memory_parts * self._hidden)
        for height, level in enumerate(layout.levels, start=1):
            if level.live_span:
                self._h = batch.gather_rows(self._h, level.live_span)
                self._memory = batch.gather_rows(self._memory, level.live_span) if has_memory else self._memory
            states = [self._compute_state(step, height) for step in level.steps]
            self._h = torch.cat([self._h, *[state[0] for state in states]])
            if has_memory and height < len(layout.levels):
                self._memory = torch.cat([self._memory, *[_concatenate(state[1:], 1) for state in states]])

    def _broadcast(self, value: Tensor | float, row_count: int, width: int | None = None) -> Tensor:
        """Return `value` as a tensor, since a block may return a constant. `width` defaults to the hidden size."""
        if isinstance(value, Tensor):
            return value
        return self._batch.leaves.new_full((row_count, width or self._hidden), float(value))

    def _compute_state(self, step: Step, height: int) -> State:
        """Return the state of the nodes of `step`, which are on the level `height`."""
        cell, batch, layers, arity = self._cell, self._batch, self._layers, len(step.children)
        row_counts = [group.span.row_count // arity for group in step.groups]
        names = [cell.get_layer_names(group.block, arity) for group in step.groups]
        if len(names[0]) == arity:  # each child has its own layer
            inputs = batch.gather_rows(self._h, step.children[0], step.children[-1])
        else:
            inputs = batch.gather_rows(self._h, step.groups[0].span, step.groups[-1].span).view(sum(row_counts), -1)
        parts = iter(_split(inputs, row_counts * len(names[0])))
        first, *rest = [
            _concatenate([layers.fc(name, next(parts)) for name in child_names])
            for child_names in zip(*names, strict=True)
        ]
        preactivations = self._network.drop_gates(layers, sum(rest, first))
        gates = _split(preactivations, [self._hidden] * cell.gate_count(arity), 1)
        state = self._network.apply_cell(layers, gates, self._gather_memories(step, height))
        return tuple(self._broadcast(part, sum(row_counts)) for part in state)

    def _gather_memories(self, step: Step, height: int) -> list[State]:
        """Return the `memories` argument of the cell for the nodes of `step`."""
        cell = self._cell
        if cell.sees_children:
            table, part_count = self._h, 1
        elif cell.memory_parts and (height > 1 or type(cell) not in _CELLS_WITH_OPTIONAL_MEMORIES):
            table, part_count = self._memory, cell.memory_parts
        else:
            return []
        rows = self._batch.gather_rows(table, step.children[0], step.children[-1])
        children = _split(rows, [span.row_count for span in step.children])
        return [tuple(_split(child, [self._hidden] * part_count, 1)) for child in children]

    def compute_scores(self) -> Tensor:
        """Return a logit or a decoded value for each root, (roots,)."""
        network, batch, layout, scores = self._network, self._batch, self._batch.layout, []
        if row_count := layout.left_sides.row_count:
            left, right = batch.gather_rows(self._h, layout.left_sides, layout.right_sides).chunk(2)
            scores.append(self._broadcast(network.equality(self._layers, left, right), row_count, 1))
        if row_count := layout.decoded.row_count:
            h = batch.gather_rows(self._h, layout.decoded)
            scores.append(self._broadcast(network.decoder(self._layers, h), row_count, 1))
        return (batch.gather_rows(torch.cat(scores), layout.order) if len(scores) > 1 else scores[0]).flatten()

    def gather_root_states(self) -> Tensor:
        """Return the `h` of each expression, or of the left side of each equation, (roots, H)."""
        batch, layout = self._batch, self._batch.layout
        states = torch.cat([batch.gather_rows(self._h, span) for span in (layout.left_sides, layout.decoded)])
        return batch.gather_rows(states, layout.order)


# These two skip the call, and its autograd node, for a single part.


def _concatenate(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return torch.cat(tuple(parts), axis) if len(parts) > 1 else parts[0]


def _split(tensor: Tensor, sizes: list[int], axis: int = 0) -> Sequence[Tensor]:
    return tensor.split_with_sizes(sizes, axis) if len(sizes) > 1 else (tensor,)
