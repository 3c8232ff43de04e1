"""Validated access to a baseline's weights, which may come from any file."""

from typing import Any

from numpy.typing import NDArray

from neural_algonometry.common.errors import InputError

from ..interface import FittedModel


def get_stored_array(model: FittedModel, name: str, *shape: int | None) -> NDArray[Any]:
    """Return the array `name` of `model`. Raise InputError unless it has `shape`, in which None matches any length."""
    key = f"{model.name}_{name}"
    array = model.weights.get(key)
    if array is None:
        raise InputError(f"missing parameters: {key}")
    lengths = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(expected not in (None, actual) for expected, actual in lengths):
        raise InputError(f"{key} has the wrong shape, {array.shape}: expected {shape}")
    return array
