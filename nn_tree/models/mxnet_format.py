"""Serialization of named arrays in the binary format of `mx.nd.save`, using only NumPy."""

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAGIC = (0x112).to_bytes(8, "little")
# An array header starts with one of these versions or, in the oldest format, with the number of axes.
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DTYPES = dict(enumerate(map(np.dtype, ("<f4", "<f8", "<f2", "u1", "<i4", "i1", "<i8", "?"))))
DTYPE_CODES = {dtype: code for code, dtype in _DTYPES.items()}
_DENSE_STORAGE, _CPU_DEVICE = 0, 1
_MAX_AXES = 32
_MAX_ARRAYS = 100_000
_CORRUPT_MESSAGE = "the file is truncated or damaged"


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Serialize `arrays`, each with its own dtype, which must be a key of `DTYPE_CODES`."""
    parts = [MAGIC, struct.pack("<QQ", 0, len(arrays))]
    for array in map(np.ascontiguousarray, arrays.values()):
        fields = (_V2, _DENSE_STORAGE, array.ndim, *array.shape, _CPU_DEVICE, 0, DTYPE_CODES[array.dtype])
        parts += [struct.pack(f"<Iii{array.ndim}qiii", *fields), array.tobytes()]
    parts.append(struct.pack("<Q", len(arrays)))
    parts += [struct.pack("<Q", len(name)) + name for name in map(str.encode, arrays)]
    return b"".join(parts)


def unpack_arrays(content: bytes) -> dict[str, NDArray[Any]]:
    """Return the arrays in `content` by name, as read-only views. Raise ValueError if `content` is malformed.

    Bytes after the last name are ignored, as in MXNet.
    """
    reader = _Reader(content)
    _magic, _reserved, array_count = reader.read_integers("3Q")
    if array_count > _MAX_ARRAYS:
        raise ValueError(f"{_CORRUPT_MESSAGE}: it declares {array_count:,} arrays, and the limit is {_MAX_ARRAYS:,}")
    arrays = [reader.read_array() for _ in range(array_count)]
    (name_count,) = reader.read_integers("Q")
    if not name_count:
        raise ValueError("the file holds no named parameters")
    names = [reader.read_name() for _ in range(min(name_count, array_count))]
    if not name_count == array_count == len(set(names)):
        counts = f"{array_count:,} arrays have {name_count:,} names, {len(set(names)):,} of them distinct"
        raise ValueError(f"{_CORRUPT_MESSAGE}: {counts}")
    return dict(zip(names, arrays, strict=True))


class _Reader:
    """A cursor that checks each length against the remaining bytes, so that a header cannot cause an allocation."""

    def __init__(self, content: bytes) -> None:
        self._remaining = memoryview(content)

    def read_bytes(self, byte_count: int) -> memoryview:
        if byte_count > len(self._remaining):
            raise ValueError(f"{_CORRUPT_MESSAGE}: expected {byte_count:,} more bytes, found {len(self._remaining):,}")
        chunk, self._remaining = self._remaining[:byte_count], self._remaining[byte_count:]
        return chunk

    def read_integers(self, struct_format: str) -> tuple[int, ...]:
        return struct.unpack(f"<{struct_format}", self.read_bytes(struct.calcsize(f"<{struct_format}")))

    def read_name(self) -> str:
        return str(self.read_bytes(*self.read_integers("Q")), "utf-8", "replace")

    def read_array(self) -> NDArray[Any]:
        (version,) = self.read_integers("I")
        if version in (_V2, _V3) and self.read_integers("i") != (_DENSE_STORAGE,):
            raise ValueError("the file is damaged, or holds a sparse array")
        (axis_count,), axis_format = (self.read_integers("I"), "Q") if version in (_V1, _V2, _V3) else ((version,), "I")
        if axis_count > _MAX_AXES or (axis_count == 0 and version != _V3):
            raise ValueError(f"{_CORRUPT_MESSAGE}: an array has {axis_count:,} axes, expected 1 to {_MAX_AXES}")
        shape = self.read_integers(f"{axis_count}{axis_format}")
        _device_type, _device_id, dtype_code = self.read_integers("3i")
        if dtype_code not in _DTYPES:
            raise ValueError(f"the file is damaged, or holds an array of unknown type code {dtype_code}")
        if 0 in shape:
            raise ValueError(f"the file is damaged, or holds an empty array of shape {shape}")
        dtype = _DTYPES[dtype_code]
        return np.frombuffer(self.read_bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
