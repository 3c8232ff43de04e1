"""Conversion between approximants and the typed arrays of a `.params` file.

That format has no complex type and no empty array, so a complex array gets a last axis for its real and imaginary
parts, and empty arrays are omitted. NaN and infinity are stored as 0 with a mask, so that all weights are finite.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .approximant import NO_SUBDOMAIN, SECTOR_COUNT, SPECIAL_INPUTS, TERM_COUNT, Approximant

Arrays = Mapping[str, NDArray[Any]]

_KEY_SEPARATOR = "_approximant_"  # between the function name and the field name
_COMPLEX_FIELDS = ("center", "coefficients", "special_values", "salt")


def _get_layout(node_count: int, subdomain_count: int) -> dict[str, tuple[type, tuple[int, ...]]]:
    """Return the dtype and shape of each stored array."""
    special_count = len(SPECIAL_INPUTS)
    return {
        "depth": (np.int64, (1,)),
        "splits_on_slope": (np.uint8, (node_count,)),
        "threshold": (np.float64, (node_count,)),
        "child": (np.int64, (node_count,)),
        "subdomain": (np.int64, (node_count,)),
        "center": (np.float64, (subdomain_count, 2)),
        "radius": (np.float64, (subdomain_count,)),
        "coefficients": (np.float64, (TERM_COUNT, 2, subdomain_count, 2)),
        "errors": (np.float64, (2, subdomain_count)),
        "special_values": (np.float64, (special_count, 2)),
        "special_errors": (np.float64, (special_count,)),
        "special_is_undefined": (np.uint8, (special_count,)),
        "special_is_unsampled": (np.uint8, (special_count,)),
        "salt": (np.float64, (1, 2)),
    }


def serialize_approximants(approximants: Mapping[str, Approximant]) -> dict[str, NDArray[Any]]:
    """Return the arrays of `approximants`, with the keys `<function>_approximant_<field>`."""
    arrays: dict[str, NDArray[Any]] = {}
    for name, approximant in approximants.items():
        fields = dict(vars(approximant))
        fields["special_is_undefined"] = np.isnan(approximant.special_values)
        fields["special_is_unsampled"] = np.isinf(approximant.special_errors)
        for field in _COMPLEX_FIELDS:
            fields[field] = np.stack([fields[field].real, fields[field].imag], axis=-1)
        for field in ("threshold", "special_values", "special_errors"):
            fields[field] = np.nan_to_num(fields[field], posinf=0)
        for field, (dtype, _) in _get_layout(len(approximant.child), len(approximant.center)).items():
            if fields[field].size:
                arrays[f"{name}{_KEY_SEPARATOR}{field}"] = fields[field].astype(dtype)
    return arrays


def deserialize_approximants(arrays: Arrays) -> dict[str, Approximant]:
    """Invert `pack`. Raise KeyError if an array is missing, and ValueError if one is invalid."""
    names = {}
    for key in arrays:
        name, separator, _ = key.rpartition(_KEY_SEPARATOR)
        if not separator:
            raise ValueError(f"unexpected array {key}")
        names[name] = f"{name}{separator}"
    return {name: _deserialize_approximant(arrays, prefix) for name, prefix in names.items()}


def _deserialize_approximant(arrays: Arrays, prefix: str) -> Approximant:
    """Return the approximant whose keys in `arrays` start with `prefix`."""
    node_count = arrays[f"{prefix}child"].size
    subdomain_count = np.size(arrays.get(f"{prefix}radius", ()))
    fields: dict[str, Any] = {}
    for field, (dtype, shape) in _get_layout(node_count, subdomain_count).items():
        key = prefix + field
        array = np.empty(shape, dtype) if 0 in shape else arrays[key]
        if (array.dtype, array.shape) != (dtype, shape):
            expected = f"{np.dtype(dtype)} with shape {shape}"
            raise ValueError(f"{key} must be {expected}, not {array.dtype} with shape {array.shape}")
        fields[field] = np.array(array, order="C")  # a copy is aligned and writable, unlike a view of the file
    for field in _COMPLEX_FIELDS:
        fields[field] = fields[field].view(np.complex128)[..., 0]
    fields["splits_on_slope"] = fields["splits_on_slope"] > 0
    fields["threshold"][fields["child"] == np.arange(node_count)] = np.inf
    fields["special_values"][fields.pop("special_is_undefined") > 0] = np.nan
    fields["special_errors"][fields.pop("special_is_unsampled") > 0] = np.inf
    approximant = Approximant(**fields)
    _validate_partition_trees(approximant, prefix)
    return approximant


def _validate_partition_trees(approximant: Approximant, prefix: str) -> None:
    """Raise ValueError unless every index of `approximant` is in range. `prefix` starts the keys of its arrays."""
    node_count, subdomain_count = len(approximant.child), len(approximant.center)
    if node_count < SECTOR_COUNT:
        raise ValueError(f"{prefix}child has {node_count} nodes, fewer than the {SECTOR_COUNT} roots")
    upper_children = approximant.child + np.isfinite(approximant.threshold)
    for field, indices, start, stop in (
        ("depth", approximant.depth, 0, node_count + 1),
        ("child", np.concatenate([approximant.child, upper_children]), 0, node_count),
        ("subdomain", approximant.subdomain, NO_SUBDOMAIN, subdomain_count),
    ):
        if len(invalid := indices[(indices < start) | (indices >= stop)]):
            raise ValueError(f"invalid partition tree: {prefix}{field} {invalid[0]} is not in range({start}, {stop})")
