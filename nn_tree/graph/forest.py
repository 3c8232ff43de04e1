"""Equations merged into one graph of index arrays, in which equal subtrees appear once."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.datasets.encoding import EncodedEquation, Token

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]


class Topology(Enum):
    """The shape of the graph that a network computes for an equation."""

    TREE = auto()  # the expression tree itself
    CHAIN = auto()  # a left-deep tree over the token sequence


class Forest(NamedTuple):
    """Nodes in topological order. A row of `children` repeats a unary node's child, and is unused for a leaf."""

    tokens: list[Token]  # the distinct tokens
    token: Indices  # (nodes,): indices into `tokens`
    children: Indices  # (nodes, 2)
    height: Indices  # (nodes,): 0 for a leaf, and otherwise greater than the heights of both children
    roots: Indices  # (equations, 2): the two sides, or twice the expression to decode
    decoded: NDArray[np.bool_]  # (equations,): whether the output is a decoded value instead of a logit


def build_forest(equations: Iterable[EncodedEquation]) -> Forest:
    """Return the forest of `equations`, each in post-order, with equal subtrees deduplicated."""
    token_ids: dict[Token, int] = {}
    node_ids: dict[tuple[Token, int, int], int] = {}
    nodes: list[int] = []  # four integers per node: token, left, right, height
    heights: list[int] = []
    roots: list[tuple[int, int, bool]] = []
    node_count = 0
    for equation in equations:
        stack: list[int] = []
        middle = len(equation) // 2
        # Identical sides, which a sequence network always has, are traversed once.
        has_identical_sides = middle > 0 and equation[:middle] == equation[middle:-1]
        for token in equation[: middle if has_identical_sides else -1]:
            arity = token.arity
            if arity:
                right = stack.pop()
                left = stack.pop() if arity == 2 else right
            else:
                left = right = 0
            node = node_ids.setdefault((token, left, right), node_count)
            if node == node_count:
                node_count += 1
                height = 1 + (heights[left] if heights[left] > heights[right] else heights[right]) if arity else 0
                heights.append(height)
                nodes += token_ids.setdefault(token, len(token_ids)), left, right, height
            stack.append(node)
        roots.append((stack[0], stack[-1], len(stack) == 1 and not has_identical_sides))
    table, root_table = np.fromiter(nodes, np.int64, len(nodes)).reshape(-1, 4), np.array(roots).reshape(-1, 3)
    return Forest(
        list(token_ids), table[:, 0], table[:, 1:3], table[:, 3], root_table[:, :2], root_table[:, 2].astype(bool)
    )
