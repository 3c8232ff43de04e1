"""Decide whether an equation's decimals keep their input digits, or are padded to two decimal places."""

from __future__ import annotations

from .grammar import CHAIN, EQUALITY, GIVEN, NUMBER_DECIMALS, UNARY_FUNCTIONS
from .literals import match_bare_number
from .node_protocol import Node


def is_padding_unsafe(tree: Node) -> bool:
    """Return whether padding could change the verdict of `tree`.

    It could overstate the precision of a result, or give exact arithmetic the format of the paper's rounded results.
    """
    if tree.func != EQUALITY:
        return tree.func in (CHAIN, GIVEN)
    if any(map(_is_scientific, tree.args)):
        return not has_variables(tree)
    results = [bare[1].varname for bare in map(match_bare_number, tree.args) if bare]
    return any(len(result.partition(".")[2]) == NUMBER_DECIMALS for result in results) and not any(
        node.func == "Symbol" or node.func in UNARY_FUNCTIONS or node.function for node in tree.preOrder()
    )


def _is_scientific(side: Node) -> bool:
    if side.func != "Mul":
        return False
    mantissa, scale = side.args
    if mantissa.func == "NegativeOne":
        return _is_scientific(scale)
    return scale.func == "Pow" and scale.args[0].varname == "10" and bool(match_bare_number(mantissa))


def has_variables(tree: Node) -> bool:
    return tree.func == "Symbol" or any(map(has_variables, tree.args))
