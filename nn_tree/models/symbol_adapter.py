"""The methods that a `sym_gen` function calls to build a network's MXNet graph. This module does not import MXNet."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import singledispatch
from typing import Any, TypeVar

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.grammar import DECODER

from ..graph.ops import Tensor
from ..graph.schedule import Layout
from .network_tree import NetworkTree

Self = TypeVar("Self", bound="SymbolAdapter")

DATA_NAMES = ("leaves", "wiring")
LABEL = "softmax_label"
IS_VALUE = "is_value"  # a second label, in buckets that have regression rows as well as classification rows


class SymbolAdapter(NetworkTree):
    """Adapts a network to a BucketingModule, with the authors' method names."""

    params: Any = None  # an `mx.rnn.RNNParams` that names the weights, or None for the names under `prefix`
    layout: Layout | None = None  # set in a network that was instantiated for a bucket

    @property
    def weight_sharing_key(self) -> Hashable:
        return super().weight_sharing_key, id(self.params)

    def getDataNames(self) -> tuple[str, ...]:
        """Return the names of the inputs of `unroll`: the leaf values and the child indices."""
        return DATA_NAMES

    def getLabelNames(self) -> tuple[str, ...]:
        """Return the names of the labels that `loss` requires."""
        if self.layout is not None:
            has_values = bool(self.layout.decoded.row_count)
        else:
            has_values = self.func == DECODER if self.func else self.decodes
        return (LABEL, IS_VALUE) if has_values else (LABEL,)

    def unroll(self, nameDict: Mapping[str, Tensor]) -> Tensor:
        """Return a score for each equation, (rows,): the logit of an equality, or a decoded value."""
        return unroll_network(nameDict["leaves"], nameDict["wiring"], self)

    def loss(self, scores: Tensor, nameDict: Mapping[str, Tensor]) -> Tensor:
        """Return an output that trains probabilities by the logistic loss, and values by squared error."""
        return attach_loss(scores, *(nameDict[name] for name in self.getLabelNames()))

    def instantiate_bucket(self: Self, layout: Layout, vocab_size: int) -> Self:
        """Return a network with this definition for a scheduled forest with `layout`."""
        has_one_root = layout.left_sides.row_count + layout.decoded.row_count == 1
        network = self.instantiate_tree(self.equation if has_one_root else None)
        network.layout, network.vocab_size = layout, vocab_size
        return network

    def _copy_definition(self: Self) -> Self:
        network = super()._copy_definition()
        network.layout = None
        return network


@singledispatch
def unroll_network(leaves: Tensor, wiring: Tensor, network: SymbolAdapter) -> Tensor:
    """Build the graph of `network`. The MXNet engine registers the implementation for its symbols."""
    raise InputError("unroll takes MXNet symbols, made with `from nn_tree import mx`")


@singledispatch
def attach_loss(scores: Tensor, label: Tensor, is_value: Tensor = None) -> Tensor:
    """Add the loss to `scores`. The MXNet engine registers the implementation for its symbols."""
    raise InputError(f"scores must be the symbol that unroll returns, not {type(scores).__name__}")
