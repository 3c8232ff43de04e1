"""Assigns rows and memory to the nodes of a bucket. This is compiled, so recomputing a plan is cheap.

A function node has one row for its cell, and one for the matmul of each child with the function's weights. Nodes with
the same function and child share that matmul: nearly half of all children are one of a few dozen leaves.
"""

from typing import Any, NamedTuple

import numpy as np

from ...models.traced_network import CHILD, FRAME, LINKS, MATMUL
from .matmul import compiled
from .record_types import SAVED, Records, Tables

_BLOCK, _LEVEL, _NEXT, _SORTED_INDEX = range(LINKS, LINKS + 4)
_PERSISTENT = 3  # the memory region that is never overwritten; regions 0 to 2 are scratch buffers


class BucketPlan(NamedTuple):
    """The rows of one bucket, sorted by block and then by level."""

    links: Any  # (rows, LINKS + 1): addresses, by block and then by level
    starts: Any  # (blocks * level_count + 1,): the first row of each (block, level) group
    level_count: int
    scores: Any  # (equations,): addresses
    end: int  # the end address of the frames


@compiled
def plan_bucket(memory: Any, tables: Tables, nodes: Records, roots: Records, is_training: bool) -> BucketPlan:
    """Return the plan of a bucket. Unless `is_training`, dead frames are reused, so that they stay in the CPU cache."""
    blocks = tables.blocks
    # Before sorting, rows link to each other by index, and the rows of nodes and roots come first.
    rows, row_count = np.empty((3 * len(nodes) + len(roots), _SORTED_INDEX + 1), np.int64), len(nodes) + len(roots)
    max_level = 0
    for row in range(len(nodes)):
        node = nodes[row]
        block, level = blocks[node.block], 2 * node.height
        _set_row(rows, row, block.cell if block.arity else node.block, level, node.left, node.right)
        max_level = max(max_level, level)
        for side in range(block.arity):
            child = rows[row, CHILD + side]
            matmul_row = rows[child, _NEXT]  # the head of a linked list of the child's matmuls
            while matmul_row >= 0 and rows[matmul_row, _BLOCK] != node.block + side:
                matmul_row = rows[matmul_row, _NEXT]
            if matmul_row < 0:
                matmul_row, row_count = row_count, row_count + 1
                _set_row(rows, matmul_row, node.block + side, rows[child, _LEVEL] + 1, child, child)
                rows[matmul_row, _NEXT], rows[child, _NEXT] = rows[child, _NEXT], matmul_row
            rows[row, MATMUL + side] = matmul_row
    for index in range(len(roots)):
        _set_row(rows, len(nodes) + index, roots[index].block, max_level + 1, roots[index].left, roots[index].right)

    level_count = max_level + 2
    starts = np.zeros(len(blocks) * level_count + 1, np.int64)
    for row in range(row_count):
        key = rows[row, _BLOCK] * level_count + rows[row, _LEVEL]
        rows[row, _SORTED_INDEX] = starts[key + 1]
        starts[key + 1] += 1
    for key in range(len(starts) - 1):
        starts[key + 1] += starts[key]
    regions = np.empty(len(starts) - 1, np.int64)
    regions.fill(_PERSISTENT)
    if not is_training:
        _assign_scratch_regions(regions, rows, row_count, level_count)
    group_addresses, end = _allocate_frames(tables, starts, regions, level_count, is_training)
    for row in range(row_count):
        block_index = rows[row, _BLOCK]
        key = block_index * level_count + rows[row, _LEVEL]
        rows[row, FRAME] = group_addresses[key] + rows[row, _SORTED_INDEX] * blocks[block_index].frame
        rows[row, _SORTED_INDEX] += starts[key]

    links, scores = np.zeros((row_count, LINKS + 1), np.int64), np.empty(len(roots), np.int64)
    for row in range(row_count):
        sorted_index, frame = rows[row, _SORTED_INDEX], rows[row, FRAME]
        links[sorted_index, FRAME] = frame
        for link in range(CHILD, LINKS):
            links[sorted_index, link] = rows[rows[row, link], FRAME]
        if rows[row, _LEVEL] == 0:
            links[sorted_index, CHILD] = int(nodes[row].value) * tables.lookup_stride
            if blocks[nodes[row].block].value_offset >= 0:
                memory[frame + blocks[nodes[row].block].value_offset] = nodes[row].value
    saved_address = end  # saved activations follow the frames; unless `is_training`, all rows share one buffer
    for block_index in range(len(blocks)):
        for row in range(starts[block_index * level_count], starts[(block_index + 1) * level_count]):
            links[row, SAVED] = saved_address
            saved_address += blocks[block_index].saved_size if is_training else 0
    for index in range(len(roots)):
        scores[index] = rows[len(nodes) + index, FRAME]
    return BucketPlan(links, starts, level_count, scores, end)


@compiled
def _assign_scratch_regions(regions: Any, rows: Any, row_count: int, level_count: int) -> None:
    """Set the region of each (block, level) group that only the next two levels read to a scratch buffer.

    Matmuls, on odd levels, are dead after the next level and share one buffer. States alternate between two.
    """
    for key in range(len(regions)):
        level = key % level_count
        regions[key] = 0 if level % 2 else 1 + level // 2 % 2
    for row in range(row_count):
        for link in range(CHILD, LINKS):
            source = rows[row, link]
            if rows[row, _LEVEL] > rows[source, _LEVEL] + 2:
                regions[rows[source, _BLOCK] * level_count + rows[source, _LEVEL]] = _PERSISTENT


@compiled
def _allocate_frames(tables: Tables, starts: Any, regions: Any, level_count: int, is_training: bool) -> tuple[Any, int]:
    """Return the address of the first frame of each (block, level) group, and the end address of all the frames."""
    group_addresses, end = np.empty(len(regions), np.int64), tables.frames
    for region in range(0 if is_training else _PERSISTENT):
        region_start = end
        for level in range(level_count):
            address = region_start
            for block_index in range(len(tables.blocks)):
                key = block_index * level_count + level
                if regions[key] == region:
                    group_addresses[key] = address
                    address += (starts[key + 1] - starts[key]) * tables.blocks[block_index].frame
            end = max(end, address)
    for block_index in range(len(tables.blocks)):  # a block's levels are contiguous, as its weight gradient requires
        for key in range(block_index * level_count, (block_index + 1) * level_count):
            if regions[key] == _PERSISTENT:
                group_addresses[key] = end
                end += (starts[key + 1] - starts[key]) * tables.blocks[block_index].frame
    return group_addresses, end


@compiled
def _set_row(rows: Any, row: int, block: int, level: int, left: int, right: int) -> None:
    rows[row, _BLOCK], rows[row, _LEVEL], rows[row, _NEXT] = block, level, -1
    rows[row, CHILD], rows[row, CHILD + 1], rows[row, MATMUL], rows[row, MATMUL + 1] = left, right, row, row
