"""The base class of tree networks, which combines the definition, the mutable tree and the MXNet adapter."""

from typing import Any

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree

from .symbol_adapter import SymbolAdapter


class TreeNetwork(SymbolAdapter):
    """A model is a subclass that sets `cell`, and may override the blocks of `NetworkDefinition`.

    An instance computes `equation`, if one is given. It has weights for each of `functions`, by default the current
    function set. `params` is an `mx.rnn.RNNParams` that names the weights, or None for the model's default names.
    """

    @validate_arguments
    def __init__(
        self,
        equation: EquationTree | None = None,
        *,
        num_hidden: int = 50,
        params: Any = None,
        dropout: float = 0.0,
        functions: FunctionSet | None = None,
    ) -> None:
        super().__init__(num_hidden=num_hidden, dropout=dropout, functions=functions)
        self._equation, self.params = equation, params
