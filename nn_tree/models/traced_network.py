"""A network's blocks as traced expression graphs, with the parameters that they use. Does not need Numba."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.grammar import DECODER, EQUALITY

from ..graph.layers import Layers
from ..graph.ops import relu, spread
from ..graph.tracer import Traced, convert_to_traced
from .network_definition import NetworkDefinition

# A row's links are the base addresses of its inputs: the weights, its frame, its children's states and their matmuls.
WEIGHTS, FRAME, CHILD, MATMUL = 0, 1, 2, 4
LINKS = 6

INPUT, LEAF_VALUE, WEIGHT, LOOKUP, LINEAR, DROPOUT_MASK = (
    "input",
    "leaf value",
    "weight",
    "lookup",
    "linear",
    "dropout mask",
)


class Parameter(NamedTuple):
    """The shape and initialization of one weight or bias."""

    shape: tuple[int, ...]  # as stored: (outputs, inputs) or (outputs,)
    parts: int = 1  # the number of tensors, such as gates, that are concatenated in the outputs
    fixed: float | None = None  # the value of a weight that is never trained


class Linear(NamedTuple):
    """The parameter names of a LINEAR operation."""

    weight: str
    bias: str | None
    first_input: int = 0  # the first input column to use, if the children share one weight matrix


class Block(NamedTuple):
    """A traced subgraph that is evaluated once per row."""

    outputs: Sequence[Traced]
    cell: str | None = None  # for a child's matmul: the name of the block that consumes it as gates


class TracedNetwork(Layers):
    """Traces each block once. A function has one matmul block per child, and a cell block shared by its arity."""

    def __init__(self, network: NetworkDefinition, vocab_size: int) -> None:
        super().__init__(network.num_hidden, network.dropout)
        self.parameters: dict[str, Parameter] = {}
        self.blocks: dict[str, Block] = {}
        network = network.copy_with_vocab_size(vocab_size)
        self._network, self._cell = network, network.cell
        left, right = (self._create_input(CHILD + child, 0) for child in range(2))
        signatures = dict.fromkeys(
            token[:2]
            for equation in network.list_covering_equations()
            for token in network.linearize_equation(equation)
        )
        for name, arity in signatures:
            if name in (EQUALITY, DECODER):
                score = network.equality(self, left, right) if arity == 2 else network.decoder(self, left)
                self._add_block(name, [score], widths=[1])
            elif arity:
                self._add_function(name, arity)
            else:
                h = network.embed_leaf(self, name, Traced(LEAF_VALUE, width=1))
                self._add_block(name, [h, *[0.0] * self._cell.memory_parts])

    def _add_block(self, name: str, outputs: Sequence[Traced | float], widths: Sequence[int] = ()) -> None:
        """Register the block `name`, after checking that `outputs` have `widths`, by default those of a state."""
        widths = widths or [self.hidden] * (1 + self._cell.memory_parts)
        values = list(map(convert_to_traced, outputs))
        if len(values) != len(widths) or any(v.width not in (0, w) for v, w in zip(values, widths, strict=True)):
            actual_widths = [value.width for value in values]
            raise InputError(
                f"the block {name} must return tensors of the widths {list(widths)}, and not {actual_widths}"
            )
        self.blocks[name] = Block(values)

    def _create_input(self, link: int, part: int) -> Traced:
        return Traced(INPUT, width=self.hidden, detail=(link, part))

    def _add_function(self, name: str, arity: int) -> None:
        cell, count, cell_block_name = self._cell, self._cell.gate_count(arity), f"cell/{arity}"
        layers = cell.get_layer_names(name, arity)
        for child in range(arity):
            layer, input_index = (layers[child], 0) if len(layers) == arity else (layers[0], child)
            weight, bias = self._declare_layer(layer, arity // len(layers) * self.hidden, count * self.hidden, count)
            linear = Linear(weight, None if input_index else bias, input_index * self.hidden)
            matmul = Traced(LINEAR, [self._create_input(CHILD, 0)], count * self.hidden, linear)
            self.blocks[f"{name}/{child}" if child else name] = Block([matmul], cell_block_name)
        if cell_block_name not in self.blocks:
            first, *others = (
                [self._create_input(MATMUL + child, gate) for gate in range(count)] for child in range(arity)
            )
            sums = (sum(rest, one) for one, *rest in zip(first, *others, strict=True))
            gates = [self._network.drop_gates(self, preactivation) for preactivation in sums]
            states = [
                [self._create_input(CHILD + j, part) for part in range(1 + cell.memory_parts)] for j in range(arity)
            ]
            self._add_block(cell_block_name, self._network.apply_cell(self, gates, cell.select_memories(states)))

    def _declare_layer(self, name: str, inputs: int, outputs: int, parts: int = 1) -> tuple[str, str]:
        """Register the weight and bias of the layer `name`, and return their names."""
        weight, bias = Parameter((outputs, inputs), parts), Parameter((outputs,), parts)
        return self._declare_parameter(f"{name}_weight", weight), self._declare_parameter(f"{name}_bias", bias)

    def _declare_parameter(self, name: str, parameter: Parameter) -> str:
        """Register `parameter` as `name`, or check that it equals the one registered, and return `name`."""
        if self.parameters.setdefault(name, parameter) != parameter:
            raise InputError(f"two layers of different types or sizes share the name {name}")
        return name

    def fc(self, name: str, x: Traced, *, inputs: int | None = None, outputs: int | None = None) -> Traced:
        if x.width != (inputs or self.hidden):
            raise InputError(f"the input of the layer {name} must have {inputs or self.hidden} columns, not {x.width}")
        outputs = outputs or self.hidden
        return Traced(LINEAR, [x], outputs, Linear(*self._declare_layer(name, x.width, outputs)))

    def embed(self, name: str, index: Traced, count: int) -> Traced:
        _, bias = self._declare_layer(name, count, self.hidden)
        return self.look_up(name, index, count, {}) + Traced(WEIGHT, width=self.hidden, detail=bias)

    def look_up(self, name: str, index: Traced, count: int, aliases: Mapping[int, int]) -> Traced:
        if index.op != LEAF_VALUE:
            raise TypeError(f"the index of the layer {name} must be a leaf's index, not a computed tensor")
        weight = self._declare_parameter(f"{name}_weight", Parameter((self.hidden, count)))
        embedding = Traced(LOOKUP, width=self.hidden, detail=weight)
        # A LOOKUP cannot take a computed index, so an alias is masked out and its target's column is added instead.
        for alias, target in aliases.items():
            is_alias = relu(1 - (index - alias) ** 2)  # exactly 0 or 1, since indices are integers
            target_column = Traced(LINEAR, [is_alias], self.hidden, Linear(weight, None, first_input=target))
            embedding = embedding * spread(1 - is_alias, embedding) + target_column
        return embedding

    def shift(self, name: str, score: Traced) -> Traced:
        return score + Traced(WEIGHT, width=1, detail=self._declare_parameter(f"{name}_bias", Parameter((1,))))

    def scale(self, name: str, score: Traced) -> Traced:
        return score * Traced(
            WEIGHT, width=1, detail=self._declare_parameter(f"{name}_weight", Parameter((1, 1), fixed=1.0))
        )

    def drop(self, preactivation: Traced) -> Traced:
        return preactivation * Traced(DROPOUT_MASK, width=preactivation.width) if self.dropout else preactivation
