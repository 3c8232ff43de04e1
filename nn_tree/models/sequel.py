"""The three networks of the Tree-SMU paper (arXiv 1911.01545), with its leaf embedding and its dropout."""

from collections.abc import Sequence
from typing import ClassVar

from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.encoding import CONSTANT_BLOCK
from neural_algonometry.datasets.vocabulary import count_variables, paper_vocabulary

from ..graph.layers import Layers
from ..graph.ops import Tensor
from .cells import State, TreeLSTMCell, TreeNNCell, TreeSMUCell
from .network import TreeNetwork

_TERMINAL_ALIASES = {"One": "Integer_1", "Rational_0": "Integer_0"}
_CONSTANT_COUNT = len(paper_vocabulary()) - count_variables(paper_vocabulary())


class SequelNetwork(TreeNetwork):
    """Trains on symbolic equations by the logistic loss. The logit is inherited: a dot product plus a bias."""

    cell: ClassVar[TreeNNCell | TreeLSTMCell | TreeSMUCell]

    def terminal(self, layers: Layers, block: str, index: Tensor) -> Tensor:
        """Variables and constants share one embedding table, with no bias, activation or dropout."""
        return layers.look_up(f"{CONSTANT_BLOCK}_i2h", index, self.vocab_size, self._get_index_aliases())

    def drop_gates(self, layers: Layers, preactivations: Tensor) -> Tensor:
        return preactivations

    def apply_cell(self, layers: Layers, gates: Sequence[Tensor], memories: Sequence[State]) -> State:
        """Dropout applies to the activated `u`, or to the output of a Tree-NN cell."""
        return self.cell(gates, memories, layers.drop)

    def _get_index_aliases(self) -> dict[int, int]:
        """Map `_TERMINAL_ALIASES` to indices of `vocab`, by default the paper's with `vocab_size` terminals."""
        vocab = self.vocab or paper_vocabulary(self.vocab_size - _CONSTANT_COUNT)
        if len(vocab) > self.vocab_size:
            raise InputError(f"vocab_size={self.vocab_size} is less than the vocabulary's {len(vocab)} terminals")
        return {
            vocab[alias]: vocab[target] for alias, target in _TERMINAL_ALIASES.items() if {alias, target} <= {*vocab}
        }


class nnTreeSequel(SequelNetwork):
    """The sequel's Tree-NN, published with num_hidden=45."""

    cell = TreeNNCell()


class lstmTreeSequel(SequelNetwork):
    """The sequel's Tree-LSTM, published with num_hidden=50."""

    cell = TreeLSTMCell()


class smuTreeSequel(SequelNetwork):
    """The sequel's Tree-SMU, published with num_hidden=50."""

    cell = TreeSMUCell()
