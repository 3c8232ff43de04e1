"""The record arrays that Python passes to compiled code. An address is an index into the float32 array `memory`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.traced_network import LINKS

Records = NDArray[Any]


def _declare_fields(names: str, field_type: type = np.int64) -> list[tuple[str, type]]:
    return [(name, field_type) for name in names.split()]


KERNEL_STEP, MATMUL_STEP, DROPOUT_STEP = range(3)
SAVED = LINKS  # a row's last link: the buffer of the activations that its kernels save for the backward pass

# A kernel step has two code addresses and a range of operands. The other steps have the frame offsets `x` and `y`.
STEP = np.dtype(
    _declare_fields(
        "kind width forward backward first_operand operand_count x y weight bias inputs has_weight_gradient"
    )
)
OPERAND = np.dtype(_declare_fields("link offset"))
# Each row of a block has a frame of memory, which starts with its outputs. `cell` is -1 except in a child's matmul.
BLOCK = np.dtype(_declare_fields("first_step stop_step frame saved_size value_offset cell arity first_use stop_use"))
PARAMETER = np.dtype([*_declare_fields("start size steps"), ("decay", np.float64)])
NODE = np.dtype([*_declare_fields("block left right height", np.int32), ("value", np.float32)])
ROOT = np.dtype([*_declare_fields("block left right is_value", np.int32), ("label", np.float32)])


class Tables(NamedTuple):
    """A compiled network."""

    blocks: Records
    steps: Records
    operands: Records
    uses: NDArray[np.int64]  # the indices of the parameters that each block trains, concatenated
    parameters: Records
    lookup_stride: int
    frames: int  # the address of the first frame, after the weights


class Buckets(NamedTuple):
    """Concatenated forests. A node index is relative to the start of its forest."""

    nodes: Records
    roots: Records
    node_starts: NDArray[np.int64]  # (buckets + 1,)
    root_starts: NDArray[np.int64]


class Update(NamedTuple):
    """An optimizer's kernel and the addresses of its state."""

    kernel: int
    state: int  # the address of the first state vector
    state_stride: int
    scalars: int  # the address of three floats: learning rate, weight decay and gradient scale
    beta1: float
    beta2: float


NO_UPDATE = Update(0, 0, 0, 0, 0.0, 0.0)
