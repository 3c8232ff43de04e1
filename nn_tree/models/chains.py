"""The chain baselines, which consume the tokens `f ( a , b )` of each side separately, or of the whole equation.

A chain is a left-deep tree: each step is a node whose children are the previous step and the next token. Chains
therefore run on the same engines as trees, and equal prefixes are computed once.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from neural_algonometry.datasets.encoding import EncodedEquation, Token

from ..graph.forest import Topology
from ..graph.layers import Layers
from ..graph.ops import Tensor, sigmoid, tanh
from .cells import Cell, State
from .network import TreeNetwork

_SYNTAX_BLOCK = "Syntax"
_START = "^"  # the start token; not a valid function name
_STEP = Token("Step", 2)


class RNNCell(Cell):
    """The Elman RNN cell."""

    def gate_count(self, arity: int) -> int:
        return 1

    def __call__(self, gates: Sequence[Tensor], memories: Sequence[State]) -> State:
        return (tanh(gates[0]),)


class LSTMCell(Cell):
    """The sequential LSTM cell."""

    memory_parts = 1

    def gate_count(self, arity: int) -> int:
        return 4

    def __call__(self, gates: Sequence[Tensor], memories: Sequence[State]) -> State:
        i, f, u, o = gates
        c = sigmoid(i) * tanh(u)
        if memories:
            c = c + sigmoid(f + 1) * memories[0][0]  # the usual forget bias; a token has no memory
        return sigmoid(o) * tanh(c), c


class ChainNetwork(TreeNetwork):
    """Encodes each side separately, and compares the two final states with the head of the tree networks."""

    extra_syntax_tokens: ClassVar[tuple[str, ...]] = ()  # syntax tokens whose indices follow those of the functions

    @cached_property
    def _syntax_tokens(self) -> dict[str, Token]:
        lexemes = (_START, "(", ",", ")", *self.functions.names, *self.extra_syntax_tokens)
        return {lexeme: Token(_SYNTAX_BLOCK, 0, index) for index, lexeme in enumerate(lexemes)}

    def activate_leaf(self, x: Tensor) -> Tensor:
        return x  # a linear embedding

    def terminal(self, layers: Layers, block: str, index: Tensor) -> Tensor:
        if block != _SYNTAX_BLOCK:
            return super().terminal(layers, block, index)
        return layers.drop(layers.embed(f"{block}_i2h", index, len(self._syntax_tokens)))

    @property
    def topology(self) -> Topology | None:
        return Topology.CHAIN if type(self).linearize_equation is ChainNetwork.linearize_equation else super().topology

    def linearize_equation(self, equation: EncodedEquation) -> EncodedEquation:
        sequences: list[list[Token]] = []
        syntax = self._syntax_tokens
        for token in equation[:-1]:
            if token.arity == 0:
                sequences.append([token])
            else:
                second_argument = [syntax[","], *sequences.pop()] if token.arity == 2 else []
                sequences.append([syntax[token.block], syntax["("], *sequences.pop(), *second_argument, syntax[")"]])
        nodes = []
        for sequence in self._select_sequences(sequences):
            chain = [_STEP] * (2 * len(sequence) + 1)
            chain[0], chain[1::2] = syntax[_START], sequence
            nodes += chain
        return (*nodes, equation[-1])

    def _select_sequences(self, sides: list[list[Token]]) -> list[list[Token]]:
        """Return the token sequence for each child of the root, given that of each of the `sides`."""
        return sides


class SequenceNetwork(ChainNetwork):
    """Encodes `left = right` as one sequence, and classifies its final state."""

    extra_syntax_tokens = ("=",)

    def _select_sequences(self, sides: list[list[Token]]) -> list[list[Token]]:
        if len(sides) == 1:  # a bare expression
            return sides
        return [
            [*sides[0], self._syntax_tokens["="], *sides[1]]
        ] * 2  # equal chains merge, so both children are one node

    def equality(self, layers: Layers, left: Tensor, right: Tensor) -> Tensor:
        return layers.fc("Equality_h2h", left, outputs=1)


class rnnChain(ChainNetwork):
    """An RNN over each side."""

    cell = RNNCell()


class lstmChain(ChainNetwork):
    """An LSTM over each side."""

    cell = LSTMCell()


class rnnSequence(SequenceNetwork):
    """The paper's RNN baseline."""

    cell = RNNCell()


class lstmSequence(SequenceNetwork):
    """The paper's LSTM baseline."""

    cell = LSTMCell()
