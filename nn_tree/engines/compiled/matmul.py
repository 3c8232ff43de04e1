"""Matrix multiplication with register tiling, ten vectors per tile.

On most levels a function has only a few rows. BLAS would first repack the weights, which takes longer than such a
matmul. A tile that extends past the matrix repeats its last row, and stores that row once.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from .simd import LANES, Vector, accumulate, broadcast_scalar, inlined, load, multiply_add, store, sum_lanes

TILE_COLUMNS = 2 * LANES  # the width of every matmul is a multiple of this
_TILE_ROWS = 5
_BLOCK_ROWS = 60  # the row block size, chosen so that a block stays in the CPU cache
_UNIT_STRIDE: Any = np.int64(1)  # not a literal, for which Numba would compile another specialization

compiled = register_jitable(error_model="numpy")
Pair = tuple[Vector, Vector]


@inlined
def _add_scaled(sums: Pair, factor: Vector, first: Vector, second: Vector) -> Pair:
    return multiply_add(factor, first, sums[0]), multiply_add(factor, second, sums[1])


@compiled
def _accumulate_matmul(
    memory: Any,
    a: int,
    a_row_stride: int,
    a_column_stride: int,
    b: int,
    b_row_stride: int,
    c: int,
    c_row_stride: int,
    shape: tuple[int, int, int],
) -> None:
    """c += a @ b, where `shape` is (rows of a, columns of a, columns of b). A matrix is an address and its strides."""
    row_count, inner_size, column_count = shape
    if row_count == 1 or inner_size == 1:  # no element is reused, so sequential access is fastest
        for row in range(row_count):
            for k in range(inner_size):
                factor, source, target = (
                    broadcast_scalar(memory[a + row * a_row_stride + k * a_column_stride]),
                    b + k * b_row_stride,
                    c + row * c_row_stride,
                )
                for column in range(0, column_count, TILE_COLUMNS):
                    pair = load(memory, target + column), load(memory, target + column + LANES)
                    pair = _add_scaled(
                        pair, factor, load(memory, source + column), load(memory, source + column + LANES)
                    )
                    store(memory, target + column, pair[0])
                    store(memory, target + column + LANES, pair[1])
        return
    for column in range(0, column_count, TILE_COLUMNS):
        for row in range(0, row_count, _TILE_ROWS):
            last, a0 = row_count - 1 - row, a + row * a_row_stride
            a1, a2 = a0 + min(1, last) * a_row_stride, a0 + min(2, last) * a_row_stride
            a3, a4 = a0 + min(3, last) * a_row_stride, a0 + min(4, last) * a_row_stride
            s0 = s1 = s2 = s3 = s4 = broadcast_scalar(0.0), broadcast_scalar(0.0)
            for k in range(inner_size):
                a_offset, b_address = k * a_column_stride, b + k * b_row_stride + column
                first, second = load(memory, b_address), load(memory, b_address + LANES)
                s0 = _add_scaled(s0, broadcast_scalar(memory[a0 + a_offset]), first, second)
                s1 = _add_scaled(s1, broadcast_scalar(memory[a1 + a_offset]), first, second)
                s2 = _add_scaled(s2, broadcast_scalar(memory[a2 + a_offset]), first, second)
                s3 = _add_scaled(s3, broadcast_scalar(memory[a3 + a_offset]), first, second)
                s4 = _add_scaled(s4, broadcast_scalar(memory[a4 + a_offset]), first, second)
            target = c + row * c_row_stride + column
            _add_row(memory, target, s0, True)
            _add_row(memory, target + c_row_stride, s1, last >= 1)
            _add_row(memory, target + 2 * c_row_stride, s2, last >= 2)
            _add_row(memory, target + 3 * c_row_stride, s3, last >= 3)
            _add_row(memory, target + 4 * c_row_stride, s4, last >= 4)


@inlined
def _add_row(memory: Any, address: int, sums: Pair, is_in_bounds: bool) -> None:
    if is_in_bounds:
        accumulate(memory, address, sums[0])
        accumulate(memory, address + LANES, sums[1])


@compiled
def multiply_rows(
    memory: Any,
    x: int,
    y: int,
    row_count: int,
    stride: int,
    weight: int,
    bias: int,
    input_count: int,
    column_count: int,
) -> None:
    """Set y = x @ weight + bias, where x is (row_count, input_count), and `stride` is the row stride of x and y."""
    for first in range(0, row_count, _BLOCK_ROWS):
        block_row_count, row_offset = min(_BLOCK_ROWS, row_count - first), first * stride
        for row in range(block_row_count):
            for column in range(0, column_count, LANES):
                store(memory, y + row_offset + row * stride + column, load(memory, bias + column))
        _accumulate_matmul(
            memory,
            x + row_offset,
            stride,
            _UNIT_STRIDE,
            weight,
            column_count,
            y + row_offset,
            stride,
            (block_row_count, input_count, column_count),
        )


@compiled
def add_weight_gradient(
    memory: Any,
    x: int,
    dy: int,
    row_count: int,
    stride: int,
    dweight: int,
    dbias: int,
    input_count: int,
    column_count: int,
) -> None:
    """dweight += x.T @ dy, and dbias += the sum of dy's rows."""
    for first in range(0, row_count, _BLOCK_ROWS):
        block_row_count, row_offset = min(_BLOCK_ROWS, row_count - first), first * stride
        for row in range(block_row_count):
            for column in range(0, column_count, LANES):
                accumulate(memory, dbias + column, load(memory, dy + row_offset + row * stride + column))
        _accumulate_matmul(
            memory,
            x + row_offset,
            _UNIT_STRIDE,
            stride,
            dy + row_offset,
            stride,
            dweight,
            column_count,
            (input_count, block_row_count, column_count),
        )


@compiled
def add_input_gradient(
    memory: Any, dx: int, dy: int, row_count: int, stride: int, weight: int, input_count: int, column_count: int
) -> None:
    """dx += dy @ weight.T, in tiles of the dot products of two rows of dy with five rows of the weight."""
    for first in range(0, row_count, _BLOCK_ROWS):
        for k in range(0, input_count, _TILE_ROWS):
            last, w0 = input_count - 1 - k, weight + k * column_count
            w1, w2 = w0 + min(1, last) * column_count, w0 + min(2, last) * column_count
            w3, w4 = w0 + min(3, last) * column_count, w0 + min(4, last) * column_count
            for row in range(first, min(first + _BLOCK_ROWS, row_count), 2):
                upper, lower_offset = dy + row * stride, stride if row + 1 < row_count else 0
                s0 = s1 = s2 = s3 = s4 = broadcast_scalar(0.0), broadcast_scalar(0.0)
                for column in range(0, column_count, LANES):
                    upper_vector, lower_vector = (
                        load(memory, upper + column),
                        load(memory, upper + lower_offset + column),
                    )
                    s0 = _add_scaled(s0, load(memory, w0 + column), upper_vector, lower_vector)
                    s1 = _add_scaled(s1, load(memory, w1 + column), upper_vector, lower_vector)
                    s2 = _add_scaled(s2, load(memory, w2 + column), upper_vector, lower_vector)
                    s3 = _add_scaled(s3, load(memory, w3 + column), upper_vector, lower_vector)
                    s4 = _add_scaled(s4, load(memory, w4 + column), upper_vector, lower_vector)
                target = dx + row * stride + k
                _add_lane_sums(memory, target, lower_offset, s0, True)
                _add_lane_sums(memory, target + 1, lower_offset, s1, last >= 1)
                _add_lane_sums(memory, target + 2, lower_offset, s2, last >= 2)
                _add_lane_sums(memory, target + 3, lower_offset, s3, last >= 3)
                _add_lane_sums(memory, target + 4, lower_offset, s4, last >= 4)


@inlined
def _add_lane_sums(memory: Any, address: int, lower_offset: int, sums: Pair, is_in_bounds: bool) -> None:
    if is_in_bounds:
        memory[address] += sum_lanes(sums[0])
        if lower_offset:
            memory[address + lower_offset] += sum_lanes(sums[1])
