"""Weighted sampling of leaves, functions and nodes.

As in the paper's data, small constants, sums, products and powers are the most frequent.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from random import Random
from typing import Generic, TypeVar

from ..algebra.blanks import Head, list_heads
from ..expressions.functions import Function, FunctionSet
from ..expressions.grammar import AND, CHAIN, FLOATS, GIVEN, INTEGERS, RATIONALS, VARIABLES
from ..expressions.tree import EquationTree, NodePath, make_constant

T = TypeVar("T")


class WeightedSampler(Generic[T]):
    """Draws the keys of `weights` in proportion to their values, which are integers for reproducibility."""

    def __init__(self, weights: Mapping[T, int]) -> None:
        self.items = list(weights)
        self._cumulative_weights = list(accumulate(weights.values()))

    def draw_item(self, rng: Random) -> T:
        return self.items[bisect(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])]


_LEAF_WEIGHTS = {"0": 6, "1": 9, "-1": 7, "2": 12, "3": 9, "4": 7, "10": 3, "1/2": 9, "pi": 7, "E": 3, "0.7": 4}
_LEAF_WEIGHTS.update(zip(VARIABLES, (30, 12, 5, 3, 2), strict=True))
_TERMINALS = (
    *(EquationTree("Symbol", varname=name) for name in VARIABLES),
    *(EquationTree(func) for func in ("NegativeOne", "Half", "Pi", "Exp1")),
    *map(make_constant, INTEGERS),
    *(EquationTree("Rational", varname=name) for name in RATIONALS if "/" in name),
    *(EquationTree("Float", varname=str(value)) for value in FLOATS),
)
_FUNCTION_WEIGHTS = {"exp": 3, "Add": 9, "Mul": 10, "Pow": 6}
_FUNCTION_WEIGHTS.update(dict.fromkeys(("sin", "cos", "tan", "cot", "sec", "csc"), 6))
_USER_FUNCTION_WEIGHT = 9  # high, so that a user-defined function is well represented
_UNARY_PROBABILITY = 0.4

LEAVES = WeightedSampler({leaf: _LEAF_WEIGHTS.get(leaf.varname, 2) for leaf in _TERMINALS})
SYMBOLS = WeightedSampler({leaf: _LEAF_WEIGHTS[leaf.varname] for leaf in _TERMINALS if leaf.func == "Symbol"})


class FunctionSampler:
    """The samplers of the `unary` and the `binary` members of `functions`."""

    def __init__(self, functions: FunctionSet) -> None:
        self.unary, self.binary = (
            WeightedSampler({head: _get_function_weight(head) for head in list_heads(functions, arity)})
            for arity in (1, 2)
        )

    def wrap_expressions(self, expressions: Sequence[EquationTree], rng: Random) -> list[EquationTree]:
        """Apply one random function to each of `expressions`, with one random leaf if the function is binary."""
        if rng.random() < _UNARY_PROBABILITY and self.unary.items:
            head = self.unary.draw_item(rng)
            return [EquationTree(head, (expression,)) for expression in expressions]
        head, leaf, order = self.binary.draw_item(rng), LEAVES.draw_item(rng), rng.choice((1, -1))
        return [EquationTree(head, (expression, leaf)[::order]) for expression in expressions]


@lru_cache(maxsize=8)
def get_function_sampler(functions: FunctionSet) -> FunctionSampler:
    return FunctionSampler(functions)


def _get_function_weight(head: Head) -> int:
    return _USER_FUNCTION_WEIGHT if isinstance(head, Function) else _FUNCTION_WEIGHTS.get(head, 1)


def choose_node(equation: EquationTree, rng: Random) -> tuple[NodePath, EquationTree]:
    """Return a uniformly random node from the sides of `equation`, with its path. Conditions are never chosen."""
    if equation.func in (GIVEN, AND):
        index = int(equation.func == AND and rng.random() * (equation.size - 1) >= equation.args[0].size)
        inner_path, node = choose_node(equation.args[index], rng)
        return (index, *inner_path), node
    path, node = [], equation
    preorder_index = 1 + int(rng.random() * (equation.size - 1))
    while preorder_index:
        child_index = int(preorder_index > node.args[0].size)
        preorder_index -= 1 + child_index * node.args[0].size
        path.append(child_index)
        node = node.args[child_index]
    if equation.func == CHAIN and not any(path) and len(path) <= _count_chain_nodes(equation):
        return choose_node(equation, rng)  # the node is a statement within the chain
    return tuple(path), node


def _count_chain_nodes(statement: EquationTree) -> int:
    return 1 + _count_chain_nodes(statement.args[0]) if statement.func == CHAIN else 0
