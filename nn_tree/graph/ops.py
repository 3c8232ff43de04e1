"""The tensor operations that a model is written in, besides `+ - * /` and integer powers.

A tensor is (rows, width), and its type depends on the engine: an MXNet symbol, a traced value or an array. Each
operation is defined here for NumPy, and the other engines register their implementations.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from neural_algonometry.common.validation import validate_arguments

if TYPE_CHECKING:
    from functools import _SingleDispatchCallable

Tensor = Any


def _define_operation(function: Callable[..., Tensor]) -> "_SingleDispatchCallable[Tensor]":
    """Dispatch on the tensor type. `function` receives every unregistered type, so it validates for NumPy."""
    numpy_implementation = validate_arguments(on_error=True, x=np.ndarray, column=np.ndarray, like=np.ndarray)(function)
    return validate_arguments(on_error=True)(singledispatch(numpy_implementation))


@_define_operation
def sigmoid(x: Tensor) -> Tensor:
    with np.errstate(over="ignore"):  # overflow yields the correct limit, 0
        return 1 / (1 + np.exp(-x))


@_define_operation
def tanh(x: Tensor) -> Tensor:
    return np.tanh(x)


@_define_operation
def relu(x: Tensor) -> Tensor:
    return np.maximum(x, 0)


@_define_operation
def exp(x: Tensor) -> Tensor:
    return np.exp(x)


@_define_operation
def log(x: Tensor) -> Tensor:
    return np.log(x)


@_define_operation
def sqrt(x: Tensor) -> Tensor:
    return np.sqrt(x)


@_define_operation
def row_sum(x: Tensor) -> Tensor:
    """Return the sum of each row of `x`, (rows, 1)."""
    return x.sum(axis=1, keepdims=True)


@_define_operation
def spread(column: Tensor, like: Tensor) -> Tensor:
    """Broadcast `column`, (rows, 1), to the width of `like`."""
    return np.broadcast_to(column, like.shape)


ELEMENTWISE = {"sigmoid": sigmoid, "tanh": tanh, "relu": relu, "exp": exp, "log": log, "sqrt": sqrt}
