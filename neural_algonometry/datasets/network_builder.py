"""Build the network of an equation. The network class is an argument, since this package cannot import `nn_tree`."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..common.errors import InputError
from ..common.validation import validate_arguments
from ..expressions.tree import EquationTree

Network = TypeVar("Network")


@validate_arguments(on_error=True)
def buildNNTree(
    treeType: Callable[..., Network],
    parsedEquation: EquationTree,
    num_hidden: int,
    params: Any,
    emb_dimension: int,
    dropout: float = 0.0,
) -> Network:
    """Instantiate `treeType` for `parsedEquation`. The result's `args` are the networks of the root's children.

    `params` is an `mx.rnn.RNNParams` that names the weights, or None for the class's default names. Weights are
    shared by name, so every network of a class uses the same ones.
    """
    if parsedEquation is None:  # which a network class accepts, as a network without an equation
        raise InputError("parsedEquation must be an equation, not None")
    if emb_dimension != num_hidden:
        raise InputError(
            f"emb_dimension ({emb_dimension}) must equal num_hidden ({num_hidden}): "
            "a leaf's embedding and a function's output feed the same blocks"
        )
    return treeType(parsedEquation, num_hidden=num_hidden, params=params, dropout=dropout)
