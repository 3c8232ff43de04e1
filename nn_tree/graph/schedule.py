"""Level-by-level scheduling of a forest, split into the graph's structure and its input data.

The network keeps a table with one row of state for each node computed so far. A level gathers its nodes' children from
that table, runs one matmul per function, and appends its rows. The gather indices are input data, so forests with the
same `Layout` run on the same bound graph.
"""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .forest import Floats, Forest, Indices

_LEAF_PADDING = 8  # padding rows are cheap, and let more equations share a layout
_MIN_DEAD_ROWS = 400  # with fewer dead rows, compacting the table costs more than copying them


class Span(NamedTuple):
    """Consecutive rows of an input array."""

    start: int
    stop: int

    @property
    def row_count(self) -> int:
        return self.stop - self.start


class Group(NamedTuple):
    """The nodes of one level that one block computes."""

    block: str
    arity: int
    span: Span  # of `leaves` for a leaf block; otherwise of `wiring`, with each node's children adjacent


class Step(NamedTuple):
    """The nodes of one level that have the same arity, and therefore share one call of the cell."""

    groups: tuple[Group, ...]
    children: tuple[Span, ...]  # every node's first child, and every node's second
    functions: Span  # every node's index among the layout's functions of this arity


class Level(NamedTuple):
    """The nodes of one height."""

    live_span: Span | None  # the live rows of the table, if it is compacted before this level
    steps: tuple[Step, ...]


class Layout(NamedTuple):
    """The structure of a graph. The spans of the outputs index `wiring`."""

    leaves: tuple[Group, ...]
    functions: tuple[tuple[str, ...], tuple[str, ...]]  # the unary ones, and the binary ones
    levels: tuple[Level, ...]
    left_sides: Span
    right_sides: Span
    decoded: Span
    order: Span  # each equation's index among the logits followed by the decoded values


class Schedule(NamedTuple):
    """A layout with the input arrays of one forest."""

    layout: Layout
    leaves: Floats  # (leaf rows,): a one-hot index, or a Number's value
    wiring: Floats  # the table rows of all gathers, concatenated


class _WiringBuilder:
    """Builds the concatenated gather indices."""

    def __init__(self) -> None:
        self.parts: list[Indices] = []
        self.length = 0

    def append_indices(self, rows: Indices) -> Span:
        self.parts.append(rows.ravel())
        self.length += rows.size
        return Span(self.length - rows.size, self.length)


def _index_blocks(forest: Forest) -> tuple[list[tuple[int, str]], Indices]:
    """Return the sorted (arity, name) of the blocks of `forest`, and each node's index in that list."""
    blocks = sorted({(token.arity, token.block) for token in forest.tokens})
    rank = {block: index for index, block in enumerate(blocks)}
    return blocks, np.array([rank[token.arity, token.block] for token in forest.tokens])[forest.token]


def postpone_nodes(forest: Forest) -> Forest:
    """Move nodes to later levels where possible, so that each function needs fewer matmuls.

    A function runs on a level only if one of its nodes has reached its deadline, and then takes all its ready nodes.
    """
    max_height = int(forest.height.max())
    deadline = np.full(len(forest.height), max_height)
    for height in range(max_height, 1, -1):
        parents = np.flatnonzero(forest.height == height)
        np.minimum.at(deadline, forest.children[parents].ravel(), deadline[parents].repeat(2) - 1)
    blocks, block_indices = _index_blocks(forest)
    level = np.where(forest.height > 0, max_height, 0)
    waiting = np.flatnonzero(level)
    for height in range(1, max_height):
        is_due = np.bincount(block_indices[waiting[deadline[waiting] == height]], minlength=len(blocks)) > 0
        is_scheduled = is_due[block_indices[waiting]] & (level[forest.children[waiting]].max(axis=1) < height)
        level[waiting[is_scheduled]], waiting = height, waiting[~is_scheduled]
    return forest._replace(height=level)


def group_by_level(forest: Forest) -> list[list[tuple[int, str, Indices]]]:
    """Return, for each height in `forest`, the arity, name and nodes of each block that runs there."""
    blocks, block_indices = _index_blocks(forest)
    keys = forest.height * len(blocks) + block_indices
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    levels: list[list[tuple[int, str, Indices]]] = [[] for _ in range(forest.height.max() + 1)]
    for key, nodes in zip(distinct.tolist(), np.split(order, starts[1:]), strict=True):
        levels[key // len(blocks)].append((*blocks[key % len(blocks)], nodes))
    return levels


def schedule_forest(forest: Forest) -> Schedule:
    """Return the layout and the input arrays of `forest`."""
    levels = group_by_level(forest)
    blocks = sorted({(arity, block) for level in levels for arity, block, _ in level})

    # `table` holds the node of each row. Padding repeats a node, and only one of its rows is read.
    padded = [np.resize(nodes, -(-len(nodes) // _LEAF_PADDING) * _LEAF_PADDING) for _, _, nodes in levels[0]]
    table = np.concatenate(padded)
    stops = np.cumsum([len(nodes) for nodes in padded]).tolist()
    leaf_groups = tuple(
        Group(block, 0, Span(stop - len(nodes), stop))
        for (_, block, _), nodes, stop in zip(levels[0], padded, stops, strict=True)
    )
    leaves = np.array([token.value for token in forest.tokens], dtype=np.float32)[forest.token[table]]

    last_use = _compute_last_use(forest)
    node_rows = np.empty(len(forest.token), dtype=np.int64)
    node_rows[table] = np.arange(len(table))
    unary, binary = (tuple(block for arity, block in blocks if arity == group_arity) for group_arity in (1, 2))
    functions, wiring, scheduled = (unary, binary), _WiringBuilder(), []
    for height, members in enumerate(levels[1:], start=1):
        live_span = None
        live_rows = np.flatnonzero(last_use[table] >= height)
        if len(table) - len(live_rows) > max(len(live_rows), _MIN_DEAD_ROWS):
            live_span, table = wiring.append_indices(live_rows), table[live_rows]
            node_rows[table] = np.arange(len(table))
        steps = []
        for arity, same_arity_groups in groupby(members, key=itemgetter(0)):
            child_rows = {block: node_rows[forest.children[nodes, :arity]] for _, block, nodes in same_arity_groups}
            groups = tuple(Group(block, arity, wiring.append_indices(rows)) for block, rows in child_rows.items())
            children = tuple(map(wiring.append_indices, np.concatenate(list(child_rows.values())).T))
            function_indices = np.repeat(
                list(map(functions[arity - 1].index, child_rows)), list(map(len, child_rows.values()))
            )
            steps.append(Step(groups, children, wiring.append_indices(function_indices)))
        scheduled.append(Level(live_span, tuple(steps)))
        new_nodes = np.concatenate([nodes for _, _, nodes in members])
        node_rows[new_nodes] = np.arange(len(table), len(table) + len(new_nodes))
        table = np.concatenate([table, new_nodes])

    layout = Layout(
        leaf_groups,
        functions,
        tuple(scheduled),
        left_sides=wiring.append_indices(node_rows[forest.roots[~forest.decoded, 0]]),
        right_sides=wiring.append_indices(node_rows[forest.roots[~forest.decoded, 1]]),
        decoded=wiring.append_indices(node_rows[forest.roots[forest.decoded, 0]]),
        order=wiring.append_indices(np.argsort(np.argsort(forest.decoded, kind="stable"))),
    )
    return Schedule(layout, leaves, np.concatenate(wiring.parts).astype(np.float32))


def _compute_last_use(forest: Forest) -> Indices:
    """Return the height of each node's highest parent. Roots are live until the end."""
    last_use = np.zeros(len(forest.token), dtype=np.int64)
    parents = np.flatnonzero(forest.height)
    np.maximum.at(last_use, forest.children[parents].ravel(), forest.height[parents].repeat(2))
    last_use[forest.roots] = len(last_use)
    return last_use
