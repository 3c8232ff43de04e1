"""Tensors that record the operations applied to them, so that one call of a block yields its expression graph."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from numbers import Real
from typing import Any

from neural_algonometry.common.errors import InputError

from . import ops

CONSTANT = "constant"
ELEMENTWISE = {"add", "subtract", "multiply", "divide", "step", *ops.ELEMENTWISE}
SUM, SPREAD = "row_sum", "spread"


class Traced:
    """A tensor (rows, width), represented by the operation that computes it. A constant has `width` 0."""

    __array_ufunc__ = None  # NumPy scalars defer to the operators below, and NumPy ufuncs raise TypeError

    def __init__(self, op: str, args: Iterable[Traced] = (), width: int = 0, detail: Any = None) -> None:
        self.op, self.args, self.width, self.detail = op, tuple(args), width, detail

    def __add__(self, other: Traced | float) -> Traced:
        return apply_elementwise("add", self, other)

    def __sub__(self, other: Traced | float) -> Traced:
        return apply_elementwise("subtract", self, other)

    def __rsub__(self, other: float) -> Traced:
        return apply_elementwise("subtract", other, self)

    def __mul__(self, other: Traced | float) -> Traced:
        return apply_elementwise("multiply", self, other)

    def __truediv__(self, other: Traced | float) -> Traced:
        return apply_elementwise("divide", self, other)

    def __rtruediv__(self, other: float) -> Traced:
        return apply_elementwise("divide", other, self)

    def __neg__(self) -> Traced:
        return 0 - self

    def __pow__(self, exponent: int) -> Traced:
        if not isinstance(exponent, int):
            raise TypeError(f"exponent must be an integer, not {exponent!r}: use sqrt, or exp and log")
        if exponent < 1:
            return 1 / self**-exponent if exponent else 0 * self + 1
        return self if exponent == 1 else self * self ** (exponent - 1)

    def reshape(self, shape: tuple[int, int]) -> Traced:
        """Return `self` if it has `shape`. A leaf's value is (rows,) in the other engines, but a column here."""
        if tuple(shape) != (-1, self.width):
            raise TypeError(f"a tensor of {self.width} columns cannot take the shape {shape}")
        return self

    def __bool__(self) -> bool:
        raise TypeError("a block cannot branch on a tensor's values")

    __radd__, __rmul__ = __add__, __mul__


def convert_to_traced(value: Traced | float) -> Traced:
    """Return `value` as a Traced, wrapping a number as a constant."""
    if isinstance(value, Traced):
        return value
    if not isinstance(value, Real):
        raise TypeError(f"expected a tensor or a number, not a {type(value).__name__}")
    return Traced(CONSTANT, detail=float(value))


def apply_elementwise(op: str, *operands: Traced | float) -> Traced:
    """Return the elementwise operation `op` of `operands`, which must have equal widths."""
    args = list(map(convert_to_traced, operands))
    widths = {arg.width for arg in args} - {0}
    if len(widths) > 1:
        raise InputError(f"cannot {op} tensors of {min(widths)} and {max(widths)} columns: widen a sum with spread")
    return Traced(op, args, max(widths, default=0))


def sort_elementwise_graph(results: Iterable[Traced]) -> list[Traced]:
    """Return the elementwise subgraph of `results`, including its inputs, in topological order."""
    ordered: dict[Traced, None] = {}

    def visit_value(value: Traced) -> None:
        if value not in ordered:
            for arg in value.args if value.op in ELEMENTWISE else ():
                visit_value(arg)
            ordered[value] = None

    for result in results:
        visit_value(result)
    return list(ordered)


def list_inputs(results: Iterable[Traced]) -> list[Traced]:
    """Return the values that a kernel must load from memory to compute `results`."""
    return [value for value in sort_elementwise_graph(results) if value.op not in (*ELEMENTWISE, CONSTANT)]


@ops.spread.register(Traced)
def _trace_spread(column: Traced, like: Traced) -> Traced:
    if column.width != 1:
        raise InputError(f"spread takes a tensor of 1 column, not {column.width}")
    return Traced(SPREAD, [column], like.width)


for _name, _op in ops.ELEMENTWISE.items():
    _op.register(Traced, partial(apply_elementwise, _name))
ops.row_sum.register(Traced, lambda x: Traced(SUM, [x], 1))
