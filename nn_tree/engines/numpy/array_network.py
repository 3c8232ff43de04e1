"""A network definition evaluated on NumPy arrays. It is for inference only, and needs no compilation."""

from collections.abc import Mapping

import numpy as np

from neural_algonometry.expressions.grammar import DECODER

from ...graph.forest import Floats, Forest
from ...graph.layers import Layers
from ...graph.schedule import group_by_level
from ...models.interface import Weights
from ...models.network_definition import NetworkDefinition
from ..backend import create_missing_block_error

_CHUNK_ROWS = 512  # so that the temporaries stay in the CPU cache


class ArrayNetwork(Layers):
    """A network with its weights, evaluated level by level."""

    def __init__(self, network: NetworkDefinition, vocab_size: int, weights: Weights) -> None:
        super().__init__(network.num_hidden, dropout=0.0)
        self._network = network.copy_with_vocab_size(vocab_size)
        self._weights = {name.removeprefix(network.prefix): array for name, array in weights.items()}
        self._blocks = {
            token.block
            for equation in network.list_covering_equations()
            for token in network.linearize_equation(equation)
        }

    def fc(self, name: str, x: Floats, *, inputs: int | None = None, outputs: int | None = None) -> Floats:
        return x @ self._weights[f"{name}_weight"].T + self._weights[f"{name}_bias"]

    def embed(self, name: str, index: Floats, count: int) -> Floats:
        return self.look_up(name, index, count, {}) + self._weights[f"{name}_bias"]

    def look_up(self, name: str, index: Floats, count: int, aliases: Mapping[int, int]) -> Floats:
        columns = index.astype(int)
        for alias, target in aliases.items():
            columns[index == alias] = target
        return self._weights[f"{name}_weight"].T[columns]

    def shift(self, name: str, score: Floats) -> Floats:
        return score + self._weights[f"{name}_bias"]

    def scale(self, name: str, score: Floats) -> Floats:
        return score * self._weights[f"{name}_weight"]

    def drop(self, preactivation: Floats) -> Floats:
        return preactivation

    def compute_states(self, forest: Forest) -> Floats:
        """Return the state of every node of `forest`, (parts, nodes, H): h, followed by the memory parts."""
        network, cell = self._network, self._network.cell
        table = np.zeros((1 + cell.memory_parts, len(forest.token), self.hidden), np.float32)
        values = np.array([token.value for token in forest.tokens], np.float32)
        for level in group_by_level(forest):
            for arity, block, nodes in level:
                if block not in self._blocks:
                    raise create_missing_block_error(network, block)
                if not arity:
                    table[0, nodes] = network.embed_leaf(self, block, values[forest.token[nodes]])
                    continue
                for first in range(0, len(nodes), _CHUNK_ROWS):
                    rows = nodes[first : first + _CHUNK_ROWS]
                    children = [table[:, child] for child in forest.children[rows, :arity].T]
                    gates = self._compute_gates(block, [child[0] for child in children])
                    state = network.apply_cell(self, gates, cell.select_memories(children))
                    for part, value in zip(table, state, strict=True):
                        part[rows] = value
        return table

    def _compute_gates(self, function: str, children: list[Floats]) -> list[Floats]:
        layers = self._network.cell.get_layer_names(function, len(children))
        inputs = children if len(layers) == len(children) else [np.hstack(children)]
        first, *rest = map(self.fc, layers, inputs)
        gates = sum(rest, first).reshape(len(first), -1, self.hidden)
        return list(np.ascontiguousarray(gates.transpose(1, 0, 2)))

    def score(self, forest: Forest) -> Floats:
        """Return a logit or a decoded value for each root of `forest`."""
        with np.errstate(all="ignore"):  # as in the other engines, overflow yields infinity or NaN
            left, right = self.compute_states(forest)[0][forest.roots.T]
            scores = self._network.equality(self, left, right)
            if forest.decoded.any():
                if not self._network.decodes:
                    raise create_missing_block_error(self._network, DECODER)
                scores = np.where(forest.decoded[:, None], self._network.decoder(self, left), scores)
        return scores.ravel()
