import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import nn_tree
from neural_algonometry import InputError
from nn_tree import load_weights
from nn_tree.models.mxnet_format import MAGIC, pack_arrays, unpack_arrays
from tests.nn_tree.harness import assert_same_weights

SAMPLE = {"arg:a": np.float32([[1, -2, 3], [4, 5, 6.5]]).T, "θ": np.float32([7])}
V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA


def build_single_array_file(header, *, count=1, kind=0, name=b"\1" + bytes(7) + b"w"):
    """A file whose array of two floats begins with `header`."""
    return MAGIC + struct.pack("<2Q", 0, count) + header + struct.pack("<3i2fQ", 1, 0, kind, 3, 4, 1) + name


@given(st.dictionaries(st.text(), arrays.arrays(np.float32, arrays.array_shapes()), min_size=1, max_size=3))
def test_arrays_round_trip(named):
    assert_same_weights(unpack_arrays(pack_arrays(named)), named)


@pytest.mark.needs_mxnet
def test_the_bytes_are_those_of_mxnet(tmp_path):
    mx, path = nn_tree.mx, tmp_path / "theirs.params"
    mx.nd.save(str(path), {name: mx.nd.array(array) for name, array in SAMPLE.items()})
    assert pack_arrays(SAMPLE) == path.read_bytes()


@pytest.mark.needs_mxnet
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"])
def test_every_type_of_mxnet_loads_as_float32(tmp_path, dtype):
    mx, array = nn_tree.mx, SAMPLE["arg:a"].astype(np.int64).astype(dtype)
    mx.nd.save(str(tmp_path / "w.params"), {"arg:w": mx.nd.array(array, dtype=dtype), "next": mx.nd.ones(1)})
    loaded = load_weights(tmp_path / "w.params")
    assert_same_weights(loaded, {"w": array.astype(np.float32), "next": [1]})
    assert loaded["w"].dtype == np.float32


@pytest.mark.parametrize(
    "header",
    [struct.pack("<2I", 1, 2), struct.pack("<2Iq", V1, 1, 2), *(struct.pack("<3Iq", v, 0, 1, 2) for v in (V2, V3))],
    ids=["no version", "1", "2", "3"],
)
def test_every_version_of_the_format_is_read(header):
    assert_same_weights(unpack_arrays(build_single_array_file(header)), {"w": [3, 4]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (build_single_array_file(struct.pack("<3Iq", V2, 0, 1, 2), count=2**63), "the limit is 100,000"),
        (build_single_array_file(struct.pack("<3Iq", V2, 0, 2**31, 2)), "damaged"),
        (build_single_array_file(struct.pack("<3Iq", V2, 0, 1, -2)), "damaged"),
        (build_single_array_file(struct.pack("<3I2q", V2, 0, 2, 2**62, 2**62)), "damaged"),
        (build_single_array_file(struct.pack("<3I2q", V2, 0, 2, 0, 2**62)), "empty"),
        (build_single_array_file(struct.pack("<3Iq", V2, 1, 1, 2)), "sparse"),
        (build_single_array_file(struct.pack("<3Iq", V2, 0, 1, 2), kind=99), "unknown type"),
        (build_single_array_file(struct.pack("<3Iq", V2, 0, 1, 2), name=b"\xff" * 9), "damaged"),
        (MAGIC + bytes(24), "no named parameters"),
    ],
    ids=range(9),
)
def test_an_invalid_header_is_rejected(tmp_path, content, cause):
    (tmp_path / "odd.params").write_bytes(content)
    with pytest.raises(InputError, match=rf"odd\.params: .*{cause}"):
        load_weights(tmp_path / "odd.params")


def test_every_truncation_is_detected_without_a_checksum():
    content = pack_arrays(SAMPLE)
    for size in range(len(content)):
        with pytest.raises(ValueError, match="truncated"):
            unpack_arrays(content[:size])


@pytest.mark.needs_mxnet
def test_the_authors_checkpoint_is_read_as_mxnet_reads_it(upstream):
    path = upstream / "authors_checkpoint.params"
    theirs = {name: array.asnumpy() for name, array in nn_tree.mx.nd.load(str(path)).items()}
    assert_same_weights(unpack_arrays(path.read_bytes()), theirs)
