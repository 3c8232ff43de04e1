"""The definition of a tree network: its leaf embeddings, its cell at every function, and its output head."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.encoding import CONSTANT_BLOCK, VARIABLE_BLOCK, EncodedEquation, Token
from neural_algonometry.datasets.vocabulary import Vocabulary, paper_vocabulary
from neural_algonometry.expressions.functions import FunctionSet, current_functions
from neural_algonometry.expressions.grammar import DECODER, EQUALITY, NUMBER

from ..graph.forest import Topology
from ..graph.layers import Layers
from ..graph.ops import Tensor, row_sum, sigmoid
from .cells import Cell, State
from .trainable import ModelConfig, TrainableModel

Self = TypeVar("Self", bound="NetworkDefinition")

_PAPER_VOCAB_SIZE = len(paper_vocabulary())


class NetworkDefinition(TrainableModel):
    """The blocks of a tree network, independent of any equation and of any engine."""

    cell: ClassVar[Cell]

    def __init__(self, *, num_hidden: int, dropout: float, functions: FunctionSet | None = None) -> None:
        if num_hidden < 1 or not 0 <= dropout < 1:
            raise InputError(f"num_hidden must be positive and dropout in [0, 1), not {num_hidden} and {dropout}")
        self.num_hidden = num_hidden
        self.dropout = dropout
        self.functions = current_functions() if functions is None else functions  # each has its own weights
        self.vocab: Vocabulary | None = None  # set by an iterator or a loader; None means the paper's vocabulary
        self.vocab_size = _PAPER_VOCAB_SIZE

    # Configuration.

    @property
    def config(self) -> ModelConfig:
        return {"num_hidden": self.num_hidden}

    @classmethod
    def from_config(
        cls: type[Self], config: ModelConfig, *, dropout: float = 0.0, functions: FunctionSet | None = None
    ) -> Self:
        network = cls(num_hidden=config["num_hidden"], dropout=dropout)
        if functions is not None:  # assigned, since a user-defined `__init__` need not accept `functions`
            network.functions = functions
        return network

    @classmethod
    def infer_config(cls, weights: Mapping[str, Any]) -> ModelConfig:
        return {"num_hidden": cls._get_embedding_shape(weights)[0]}

    @classmethod
    def infer_vocab_size(cls, weights: Mapping[str, Any]) -> int:
        return cls._get_embedding_shape(weights)[1]

    @classmethod
    def _get_embedding_shape(cls, weights: Mapping[str, Any]) -> tuple[int, ...]:
        """Return (num_hidden, vocab_size), the shape of the constant embedding in `weights`."""
        name = f"{cls.registered_name}_{CONSTANT_BLOCK}_i2h_weight"
        if name not in weights or weights[name].ndim != 2:
            raise InputError(f"missing parameters: {name}")
        return tuple(map(int, weights[name].shape))

    @property
    def weight_sharing_key(self) -> Hashable:
        """Equal for networks that share their weights, and can therefore run in one bucket."""
        return type(self), self.num_hidden, self.dropout

    def copy_with_vocab_size(self: Self, vocab_size: int) -> Self:
        """Return a copy of this definition that embeds `vocab_size` terminals."""
        network = self._copy_definition()
        network.vocab_size = vocab_size
        return network

    def _copy_definition(self: Self) -> Self:
        """Return a shallow copy. A subclass resets the attributes that refer to one equation or bucket."""
        return copy.copy(self)

    # The paper's blocks. The cells are in cells.py.

    def activate_leaf(self, x: Tensor) -> Tensor:
        """Apply the activation function of a leaf to `x`, (rows, H)."""
        return sigmoid(x)

    def embed_leaf(self, layers: Layers, block: str, value: Tensor) -> Tensor:
        """Return the `h` of leaves of the type `block`. `value` is a Number's value or a terminal's index, (rows,)."""
        return self.number(layers, value) if block == NUMBER else self.terminal(layers, block, value)

    def terminal(self, layers: Layers, block: str, index: Tensor) -> Tensor:
        """Return the embedding of the variables or constants at `index` in the vocabulary, (rows, H)."""
        return self.activate_leaf(layers.drop(layers.embed(f"{block}_i2h", index, self.vocab_size)))

    def number(self, layers: Layers, value: Tensor) -> Tensor:
        """Return the encoding of the decimal numbers `value`, (rows, H)."""
        hidden = sigmoid(layers.fc("Number_i2h", value.reshape((-1, 1)), inputs=1))
        return self.activate_leaf(layers.drop(layers.fc("Number_h2h", hidden)))

    def drop_gates(self, layers: Layers, preactivations: Tensor) -> Tensor:
        """Apply dropout to a cell's input. Depending on the engine, `preactivations` holds one gate or all of them."""
        return layers.drop(preactivations)

    def apply_cell(self, layers: Layers, gates: Sequence[Tensor], memories: Sequence[State]) -> State:
        """Return the state of a function node, given the `gates` that `drop_gates` returned."""
        return self.cell(gates, memories)

    def equality(self, layers: Layers, left: Tensor, right: Tensor) -> Tensor:
        """Return the logit that `left` equals `right`, (rows, 1): their dot product plus a bias."""
        return layers.shift("Equality_i2h", layers.scale("Equality_i2h", row_sum(left * right)))

    def decoder(self, layers: Layers, h: Tensor) -> Tensor:
        """Return the number that `h` encodes, (rows, 1)."""
        return layers.fc("NumberDecoder_h2h", sigmoid(layers.fc("NumberDecoder_i2h", h)), outputs=1)

    # The computation graph of an equation.

    def linearize_equation(self, equation: EncodedEquation) -> EncodedEquation:
        """Return the nodes that the network computes for `equation`, in post-order. For a tree, that is `equation`."""
        return equation

    @property
    def topology(self) -> Topology | None:
        """The shape of the graph that `linearize_equation` returns, or None if a subclass overrides that method."""
        return Topology.TREE if type(self).linearize_equation is NetworkDefinition.linearize_equation else None

    def list_covering_equations(self) -> list[EncodedEquation]:
        """Return equations that together use every weight, for the default bucket. They are never scored."""
        variable, constant = Token(VARIABLE_BLOCK, 0), Token(CONSTANT_BLOCK, 0)
        right_side = Token(NUMBER, 0) if self.reads_numbers else constant
        equations = [
            (*[variable] * function.arity, Token(function.name, function.arity), right_side, Token(EQUALITY, 2))
            for function in self.functions
        ]
        equations.append((variable, constant, Token(EQUALITY, 2)))
        return [*equations, (right_side, Token(DECODER, 1))] if self.decodes else equations
