"""The operations of `nn_tree.graph.ops` and of `Layers`, on MXNet symbols."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ...graph import ops
from ...graph.layers import Layers
from .loader import Symbol, mx

# MXNet has two equivalent kernels for these operations: a scalar one, and a vectorized one with a high call overhead.
_row_count: ContextVar[float] = ContextVar("rows", default=math.inf)
_MIN_SIGMOID_ROWS, _MIN_TANH_ROWS, _MIN_MATMUL_ROWS = 60, 30, 4  # for the vectorized kernel


@contextmanager
def select_kernels(row_count: int) -> Iterator[None]:
    """Within this context, the operations below select the kernel that is faster for `row_count` rows."""
    token = _row_count.set(row_count)
    try:
        yield
    finally:
        _row_count.reset(token)


@ops.sigmoid.register(mx.sym.Symbol)
def _apply_sigmoid(x: Symbol) -> Symbol:
    return mx.sym.sigmoid(x) if _row_count.get() < _MIN_SIGMOID_ROWS else mx.sym.Activation(x, act_type="sigmoid")


@ops.tanh.register(mx.sym.Symbol)
def _apply_tanh(x: Symbol) -> Symbol:
    return mx.sym.tanh(x) if _row_count.get() < _MIN_TANH_ROWS else mx.sym.Activation(x, act_type="tanh")


@ops.row_sum.register(mx.sym.Symbol)
def _sum_rows(x: Symbol) -> Symbol:
    """Sum the rows of `x` by a matmul, which is much faster than `mx.sym.sum`."""
    ones = mx.sym.ones_like(mx.sym.slice_axis(mx.sym.BlockGrad(x), axis=0, begin=0, end=1))
    return mx.sym.dot(x, ones, transpose_b=True)


ops.spread.register(mx.sym.Symbol, lambda column, like: mx.sym.broadcast_like(column, like))
for _name in ("relu", "exp", "log", "sqrt"):
    ops.ELEMENTWISE[_name].register(mx.sym.Symbol, getattr(mx.sym, _name))


def apply_affine(x: Symbol, weight: Symbol, bias: Symbol, outputs: int) -> Symbol:
    """Return `x @ weight.T + bias`, with `outputs` columns."""
    if _row_count.get() < _MIN_MATMUL_ROWS or outputs == 1:
        return mx.sym.broadcast_add(mx.sym.dot(x, weight, transpose_b=True), bias)
    return mx.sym.FullyConnected(x, weight, bias, num_hidden=outputs)


def stack_rows(parts: Sequence[Symbol]) -> Symbol:
    return parts[0] if len(parts) == 1 else mx.sym.concat(*parts, dim=0)


def slice_columns(x: Symbol, block: int, width: int) -> Symbol:
    """Return the column block `block` of `x`, `width` wide. Several times faster than `mx.sym.split`."""
    return mx.sym.slice_axis(x, axis=1, begin=block * width, end=(block + 1) * width)


class SymbolLayers(Layers):
    """The layers of one MXNet graph, whose variables are shared by name."""

    def __init__(self, params: Any, hidden: int, dropout: float) -> None:
        self.params = params  # an mx.rnn.RNNParams, which makes one variable for each name
        super().__init__(hidden, dropout)

    def get_layer_variables(self, name: str, inputs: int, outputs: int) -> tuple[Symbol, Symbol]:
        return (
            self.params.get(f"{name}_weight", shape=(outputs, inputs)),
            self.params.get(f"{name}_bias", shape=(outputs,)),
        )

    def fc(self, name: str, x: Symbol, *, inputs: int | None = None, outputs: int | None = None) -> Symbol:
        outputs = outputs or self.hidden
        return apply_affine(x, *self.get_layer_variables(name, inputs or self.hidden, outputs), outputs)

    def embed(self, name: str, index: Symbol, count: int) -> Symbol:
        return self.fc(name, mx.sym.one_hot(index, count), inputs=count)

    def look_up(self, name: str, index: Symbol, count: int, aliases: Mapping[int, int]) -> Symbol:
        resolved = sum(((index == alias) * (target - alias) for alias, target in aliases.items()), index)
        table = self.params.get(f"{name}_weight", shape=(self.hidden, count))
        return mx.sym.dot(mx.sym.one_hot(resolved, count), table, transpose_b=True)

    def shift(self, name: str, score: Symbol) -> Symbol:
        return mx.sym.broadcast_add(score, self.params.get(f"{name}_bias", shape=(1,)))

    def scale(self, name: str, score: Symbol) -> Symbol:
        weight = self.params.get(f"{name}_weight", shape=(1, 1), init=mx.init.Constant(1.0), lr_mult=0)
        return mx.sym.broadcast_mul(score, weight)

    def drop(self, preactivation: Symbol) -> Symbol:
        return mx.sym.Dropout(preactivation, p=self.dropout) if self.dropout else preactivation
