"""A forest of all substitutions of candidates into a blank, built without iterating over the substitutions.

Only the path from the blank to the root depends on the candidate. An equation is therefore merged once, with a
placeholder in the blank, and each node on that path is repeated for all candidates in one array operation.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from neural_algonometry.datasets.encoding import EncodedEquation, Token
from neural_algonometry.expressions.grammar import BLANK, DECODER

from .forest import Forest, Indices, Topology, build_forest

PLACEHOLDER = Token(BLANK, 0)


class Linearizer(Protocol):
    """The part of a network that maps an equation to its computation graph."""

    @property
    def topology(self) -> Topology | None:
        """The shape of the graph that `linearize_equation` returns, or None if it is unknown."""

    def linearize_equation(self, equation: EncodedEquation) -> EncodedEquation:
        """Return the nodes that the network computes for `equation`, in post-order."""


def can_splice_candidates(network: Linearizer) -> bool:
    """Return whether `network` has a known topology. Otherwise any of its nodes may depend on the candidate."""
    return network.topology is not None


def merge_candidates(network: Linearizer, candidates: Sequence[EncodedEquation]) -> Forest:
    """Return a forest with one root for each expression in `candidates`."""
    return build_forest(network.linearize_equation((*candidate, Token(DECODER, 1))) for candidate in candidates)


def compute_sort_key(network: Linearizer, equation: EncodedEquation) -> tuple[Any, ...]:
    """Return a key that sorts equations next to those that compute the same nodes from their PLACEHOLDER.

    For a chain it is the token sequence. For a tree it is each ancestor of the PLACEHOLDER with its other child,
    lowest first.
    """
    if network.topology is Topology.CHAIN:
        return network.linearize_equation(equation)
    hole, ancestors = equation.index(PLACEHOLDER), []
    starts: list[int] = []  # stack of the offsets in `equation` at which the pending subtrees start
    for offset, token in enumerate(equation):
        if token.arity == 0:
            starts.append(offset)
            continue
        right_start = starts.pop() if token.arity == 2 else offset
        if starts[-1] <= hole < offset:
            is_right = hole >= right_start
            sibling = equation[starts[-1] : right_start] if is_right else equation[right_start:offset]
            ancestors.append((token, is_right, sibling))
    return tuple(ancestors)


class _NodeGroup(NamedTuple):
    """The forest's nodes for one node of an equation."""

    indices: Indices  # one for each candidate if the node depends on the PLACEHOLDER, and otherwise a single one
    height: int


class SubstitutionForestBuilder:
    """Collects equations with a PLACEHOLDER, each with its candidates, into one forest with a root per substitution.

    Subtrees that are equal, and have the same candidates in their PLACEHOLDER, are added once.
    """

    def __init__(self, network: Linearizer) -> None:
        self._network = network
        self._is_chain = network.topology is Topology.CHAIN
        self._tokens: dict[Token, int] = {}
        self._node_chunks: list[Indices] = []  # each (4, nodes): token, left, right, height
        self._roots: list[Indices] = []
        self._decoded: list[Any] = []
        # A group's children are identified by `id`, as are a PLACEHOLDER's candidates. `_candidates` keeps those alive.
        self._groups: dict[tuple[Token, int, int], _NodeGroup] = {}
        self._candidates: list[Forest] = []
        self.node_count = self.root_count = 0

    def add_equation(self, equation: EncodedEquation, candidates: Forest) -> None:
        """Add a root for each substitution of a root of `candidates` for the PLACEHOLDER in `equation`."""
        template = build_forest([self._network.linearize_equation(equation)])
        self._candidates.append(candidates)
        groups: list[_NodeGroup] = []
        for index, (left, right) in zip(template.token.tolist(), template.children.tolist(), strict=True):
            token = template.tokens[index]
            children = (groups[left], groups[right]) if token.arity else ()
            key = (
                (token, id(children[0]), id(children[1]))
                if children
                else (token, id(candidates) * (token == PLACEHOLDER), 0)
            )
            if key not in self._groups:
                self._groups[key] = self._add_group(token, children, candidates)
            groups.append(self._groups[key])
        roots = np.empty((len(candidates.roots), 2), np.int64)
        roots[:, 0], roots[:, 1] = (groups[side].indices for side in template.roots[0])
        self._roots.append(roots)
        self._decoded.append(template.decoded.repeat(len(roots)))
        self.root_count += len(roots)

    def finish_forest(self) -> Forest:
        """Return the forest of all substitutions added so far."""
        table = np.concatenate(self._node_chunks, axis=1)
        roots, decoded = np.concatenate(self._roots), np.concatenate(self._decoded)
        return Forest(list(self._tokens), table[0], table[1:3].T, table[3], roots, decoded)

    def _add_group(self, token: Token, children: Sequence[_NodeGroup], candidates: Forest) -> _NodeGroup:
        if (
            token == PLACEHOLDER
        ):  # a chain's PLACEHOLDER has no nodes: the step that consumes it consumes each candidate instead
            return _NodeGroup(np.empty(0, np.int64), 0) if self._is_chain else self._add_candidates(candidates)
        if not children:
            return _NodeGroup(self._append_nodes(1, self._intern_token(token), 0, 0, 0), 0)
        left, right = children
        if not len(right.indices):
            return self._add_candidates(candidates, start=left)
        count, height = max(len(left.indices), len(right.indices)), 1 + max(left.height, right.height)
        return _NodeGroup(
            self._append_nodes(count, self._intern_token(token), left.indices, right.indices, height), height
        )

    def _add_candidates(self, candidates: Forest, start: _NodeGroup | None = None) -> _NodeGroup:
        """Add the nodes of `candidates`. Chains continue from `start`, which replaces their first node."""
        index, height = self.node_count + np.arange(len(candidates.token)), candidates.height
        if start:
            index[0] = start.indices[0]
            height = np.where(height > 0, height + start.height, 0)
        token_indices = np.array([self._intern_token(token) for token in candidates.tokens])
        left, right = index[candidates.children].T
        self._append_nodes(len(index), token_indices[candidates.token], left, right, height)
        return _NodeGroup(index[candidates.roots[:, 0]], int(height.max()))

    def _intern_token(self, token: Token) -> int:
        return self._tokens.setdefault(token, len(self._tokens))

    def _append_nodes(self, count: int, *columns: Any) -> Indices:
        """Append `count` nodes with `columns` (token, left, right, height), and return their indices."""
        chunk = np.empty((4, count), np.int64)
        chunk[0], chunk[1], chunk[2], chunk[3] = columns
        self._node_chunks.append(chunk)
        self.node_count += count
        return np.arange(self.node_count - count, self.node_count)
