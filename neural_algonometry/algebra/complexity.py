"""The complexity cost of an expression, and a key that identifies rearrangements of it."""

from __future__ import annotations

from collections.abc import Sequence

from ..expressions.grammar import COMMUTATIVE_FUNCTIONS, NUMBER, UNARY_FUNCTIONS
from ..expressions.literals import get_exact_value
from ..expressions.tree import EquationTree

_KeyParts = tuple[str, ...]  # a function name followed by the key of each argument, or the text of a leaf

_RECIPROCALS = ("sec", "csc", "cot")
_COSTS = {
    **dict.fromkeys(UNARY_FUNCTIONS, 3.5),
    **dict.fromkeys(("sin", "cos", "tan", "exp", "log"), 2.0),
    **dict.fromkeys((*_RECIPROCALS, "sinh", "cosh", "tanh"), 2.2),
    **dict.fromkeys(("Pi", "Exp1"), 1.1),
}
_IDENTITY_ELEMENTS = {"Add": "0", "Mul": "1"}


def compute_complexity(expression: EquationTree, *, prefer_decimals: bool = False) -> float:
    """Return the sum of the node costs of `expression`. Fractions cost less than decimals, unless `prefer_decimals`."""
    return expression.fold(lambda node, child_costs: sum(child_costs) + _compute_node_cost(node, prefer_decimals))


def _compute_node_cost(node: EquationTree, prefer_decimals: bool) -> float:
    if (value := get_exact_value(node)) is not None:
        is_decimal = node.func in (NUMBER, "Float")
        is_integer = value.denominator == 1 and not is_decimal
        notation_cost = 0 if is_integer else 0.3 if is_decimal == prefer_decimals else 1.4
        return 1 + notation_cost + 0.3 * (value < 0) + (0 if is_decimal else 0.001 * min(abs(value.numerator), 50))
    if node.function:
        return _COSTS["sin"]
    if len(node.args) < 2:
        return _COSTS.get(node.func, 1)
    left, right = node.args
    if node.func == "Mul" and left.func == "NegativeOne":
        return -1  # the two nodes print as one minus sign
    if node.func == "Pow" and right.func == "NegativeOne":
        return 3 if left.func in _RECIPROCALS else -1.2 if left.args else -0.8  # 1/sec(x) is better written cos(x)
    # Penalize forms that have a more conventional equivalent: x + x, x*2, 3 - x and x + (-3).
    is_reversed = get_exact_value(right if node.func == "Mul" else left) is not None or right.varname.startswith("-")
    return _COSTS.get(node.func, 1) + 0.1 * (node.func in _IDENTITY_ELEMENTS and (left == right or is_reversed))


def compute_structure_key(expression: EquationTree) -> str:
    """Return a key for `expression` that ignores the order and grouping of sums and products, `*1` and `+ 0`."""
    return _format_key(expression.fold(_compute_key_parts))


def _format_key(parts: _KeyParts) -> str:
    return f"{parts[0]}({','.join(parts[1:])})" if parts[1:] else parts[0]


def _compute_key_parts(node: EquationTree, args: Sequence[_KeyParts]) -> _KeyParts:
    if (value := get_exact_value(node)) is not None:
        if node.func in (NUMBER, "Float") and value.denominator > 1:
            return (node.varname.rstrip("0"),)
        sign, divisor = ["-1"] * (value < 0), [f"Pow({value.denominator},-1)"] * (value.denominator > 1)
        return _normalize_operands("Mul", [*sign, str(abs(value.numerator)), *divisor])
    if node.func in COMMUTATIVE_FUNCTIONS:
        operands = [operand for arg in args for operand in (arg[1:] if arg[0] == node.func else [_format_key(arg)])]
        return _normalize_operands(node.func, operands)
    if node.func == "Pow" and args[1] == ("1",):
        return args[0]
    if node.func == "Pow" and args[0] == ("E",):
        return "exp", _format_key(args[1])
    return (node.func, *map(_format_key, args)) if args else (node.varname,)


def _normalize_operands(func: str, operands: Sequence[str]) -> _KeyParts:
    """Sort the `operands` of a sum or product, and drop identity elements and pairs of -1 factors."""
    remaining = sorted(operand for operand in operands if operand != _IDENTITY_ELEMENTS[func])
    if func == "Mul":
        remaining = ["-1"] * (remaining.count("-1") % 2) + [operand for operand in remaining if operand != "-1"]
    return (func, *remaining) if len(remaining) > 1 else (remaining[0] if remaining else _IDENTITY_ELEMENTS[func],)
