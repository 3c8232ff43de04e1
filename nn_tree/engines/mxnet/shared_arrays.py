"""Arrays whose memory NumPy and MXNet share, so that small reads and writes need no call into MXNet."""

from collections.abc import Mapping
from math import prod

from ...graph.forest import Floats
from ..backend import ALIGNMENT, allocate_aligned_zeros
from .loader import NDArray, mx

Shape = tuple[int, ...]


def share_array(array: Floats) -> NDArray:
    """Return an NDArray that shares the memory of `array`."""
    return mx.nd.from_numpy(array.view(), zero_copy=True)  # MXNet makes its argument read-only


class FlatArrays:
    """Named arrays stored contiguously in one vector."""

    def __init__(self, shapes: Mapping[str, Shape]) -> None:
        self.shapes = dict(shapes)
        self.extents: dict[str, tuple[int, int]] = {}  # start and stop, with the padding that aligns the next
        size = 0
        for name, shape in shapes.items():
            self.extents[name] = size, size - -prod(shape) // ALIGNMENT * ALIGNMENT
            size = self.extents[name][1]
        self.flat = allocate_aligned_zeros(size)
        self.numpy = {
            name: self.flat[self.extents[name][0] :][: prod(shape)].reshape(shape) for name, shape in shapes.items()
        }
        self.mxnet = {name: share_array(array) for name, array in self.numpy.items()}
