"""Rewrite extended notation into the paper's grammar where that is exact. The input of every model is lowered."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence

from ..common.errors import InputError
from ..expressions.grammar import ABS, AND, BINOMIAL, BLANK, CHAIN, EXTRA_FUNCTIONS, FACTORIAL, GIVEN, REAL_ROOT
from ..expressions.literals import get_exact_value
from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree, make_constant
from ..numeric.adaptive_evaluation import evaluate_constant

BEYOND_THE_GRAMMAR = frozenset((*EXTRA_FUNCTIONS, CHAIN, GIVEN, AND))
_MAX_FACTORIAL_INPUT = 400  # its factorial still fits in a leaf
_REAL_VALUED_FUNCTIONS = frozenset(
    ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "tanh", "coth", "csch", "atan", "acot", "asinh", "acsch")
)


class OutsideGrammar(InputError):
    """The equation is well formed, but cannot be encoded for the network."""


class _Range(enum.IntEnum):
    """A set that provably contains all values of an expression. Each member is a superset of the previous one."""

    NONNEGATIVE = 0
    REAL = 1
    COMPLEX = 2


def lower_links(statement: EquationTree) -> list[EquationTree]:
    """Return the lowered equalities of `statement`: one for each link of each of its members."""
    return [
        lower_to_grammar(link)
        for member in list_statements(statement)
        for link in (Statement.from_tree(member).links if member.func == CHAIN else [member])
    ]


def lower_to_grammar(tree: EquationTree) -> EquationTree:
    """Return a tree equivalent to `tree` in the paper's grammar. Raise OutsideGrammar if no exact rewrite applies."""
    if tree.func == GIVEN:
        raise OutsideGrammar("the network cannot read conditions")
    if tree.func == CHAIN:
        raise OutsideGrammar("it is a chain, and only one equality will do here: give each link by itself")
    if tree.func == AND:
        raise OutsideGrammar("it is a list of equations, and one equality is required: give each equation separately")
    if is_in_grammar(tree):
        return tree
    try:
        return tree.fold(_lower_node)
    except OutsideGrammar:
        raise
    except InputError as error:  # the result exceeds MAX_DEPTH or MAX_NODES
        raise OutsideGrammar(f"in the network's grammar, {error}") from None


def is_in_grammar(tree: EquationTree) -> bool:
    """Return whether `tree` has no node that `lower` must rewrite or reject."""
    nodes = [tree]
    for node in nodes:
        if node.func in BEYOND_THE_GRAMMAR:
            return False
        nodes += node.args
    return True


def _lower_node(node: EquationTree, args: Sequence[EquationTree]) -> EquationTree:
    if node.func == ABS:
        if _infer_range(args[0]) is _Range.COMPLEX and not _is_real_constant(args[0]):
            raise OutsideGrammar("the network reads an absolute value only of what is certainly real")
        return _build_root(EquationTree("Pow", (args[0], make_constant(2))), make_constant(2))
    if node.func == REAL_ROOT:
        return _lower_real_root(*args)
    if node.func in (FACTORIAL, BINOMIAL):
        values = [n for n in map(_evaluate_integer, args) if n is not None and 0 <= n <= _MAX_FACTORIAL_INPUT]
        if len(values) < len(args):
            raise OutsideGrammar(f"the network reads a {node.func} only of whole numbers up to {_MAX_FACTORIAL_INPUT}")
        return make_constant(math.factorial(*values) if node.func == FACTORIAL else math.comb(*values))
    if node.func in EXTRA_FUNCTIONS:
        raise OutsideGrammar(f"the network has no layer for {node.func.removesuffix('_')}")
    return node.replace_args(args)


def _lower_real_root(radicand: EquationTree, index: EquationTree) -> EquationTree:
    """Rewrite real_root(radicand, index) as a power. Unless `index` is even, the sign of `radicand` must be known."""
    order = _evaluate_integer(index)
    if _infer_range(radicand) is _Range.NONNEGATIVE or (order is not None and order % 2 == 0):
        return _build_root(radicand, index)
    value = _evaluate_constant(radicand)
    if value is not None and (value.imag or value.real > 0):
        return _build_root(radicand, index)
    if not value or order is None:
        raise OutsideGrammar("the network reads an odd root only of what has a known sign")
    return _negate_tree(_build_root(_negate_tree(radicand), index))


def _build_root(radicand: EquationTree, index: EquationTree) -> EquationTree:
    order = get_exact_value(index)
    exponent = make_constant(1 / order) if order else EquationTree("Pow", (index, make_constant(-1)))
    return EquationTree("Pow", (radicand, exponent))


def _negate_tree(tree: EquationTree) -> EquationTree:
    if tree.func == "Mul" and tree.args[0].func == "NegativeOne":
        return tree.args[1]
    value = get_exact_value(tree)
    return make_constant(-value) if value and value < 0 else EquationTree("Mul", (make_constant(-1), tree))


def _evaluate_integer(tree: EquationTree) -> int | None:
    """Return the value of `tree` if it is an integer or sums and products of integers, as in (5 - 2)!, else None."""
    if tree.func in ("Add", "Mul"):
        first, second = map(_evaluate_integer, tree.args)
        if first is None or second is None or abs(first) + abs(second) > 2**64:
            return None
        return first + second if tree.func == "Add" else first * second
    value = get_exact_value(tree)
    return value.numerator if value is not None and value.denominator == 1 else None


def _evaluate_constant(tree: EquationTree) -> complex | None:
    return None if any(node.func in ("Symbol", BLANK) for node in tree.preOrder()) else evaluate_constant(tree)


def _is_real_constant(tree: EquationTree) -> bool:
    value = _evaluate_constant(tree)
    return bool(value and not value.imag)


def _infer_range(tree: EquationTree) -> _Range:
    return tree.fold(_infer_node_range)


def _infer_node_range(node: EquationTree, ranges: Sequence[_Range]) -> _Range:
    """Return the range of `node`, given the `ranges` of its children."""
    func = node.func
    if not ranges:
        if (value := get_exact_value(node)) is not None:
            return _Range.REAL if value < 0 else _Range.NONNEGATIVE
        return {"Symbol": _Range.REAL, "Pi": _Range.NONNEGATIVE, "Exp1": _Range.NONNEGATIVE}.get(func, _Range.COMPLEX)
    widest = max(ranges)
    if func in ("Add", "Mul") or widest is _Range.COMPLEX:
        return widest
    if func == "Pow":
        exponent = _evaluate_integer(node.args[1])
        if ranges[0] is _Range.NONNEGATIVE or (exponent is not None and exponent % 2 == 0):
            return _Range.NONNEGATIVE
        return _Range.COMPLEX if exponent is None else _Range.REAL
    if func in ("exp", "cosh", "sech"):
        return _Range.NONNEGATIVE
    is_real = func in _REAL_VALUED_FUNCTIONS or (func == "log" and widest is _Range.NONNEGATIVE)
    return _Range.REAL if is_real else _Range.COMPLEX
