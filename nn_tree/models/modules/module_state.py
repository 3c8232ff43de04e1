"""Lossless conversion between the state of a PyTorch module and the arrays that a `.params` file can store."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from neural_algonometry.common.errors import InputError


def get_state_tensors(module: nn.Module, prefix: str) -> dict[str, Tensor]:
    """Return the non-empty tensors of the `state_dict` of `module`, by `prefix` and key. A tied one appears once."""
    entries: dict[int, tuple[str, Tensor]] = {}
    for key, tensor in module.state_dict(keep_vars=True).items():
        if not isinstance(tensor, Tensor) or tensor.layout != torch.strided:
            raise InputError(f"{type(module).__name__} cannot be saved: {key} in its state_dict is not a dense tensor")
        if tensor.numel():
            entries.setdefault(id(tensor), (prefix + key, tensor))
    return dict(entries.values())


def convert_to_array(tensor: Tensor) -> NDArray[Any]:
    """Return a copy of `tensor` with at least one axis, as float32, float64, int64 or bool."""
    tensor = torch.atleast_1d(_view_as_real(tensor.detach().cpu()))
    if tensor.is_floating_point():
        # A float32 array that is not finite marks a damaged file, so a mask with -inf is widened.
        dtype = torch.float32 if tensor.dtype != torch.float64 and tensor.isfinite().all() else torch.float64
    else:
        dtype = torch.bool if tensor.dtype == torch.bool else torch.int64
    return tensor.to(dtype).numpy().copy()


def get_array_shape(tensor: Tensor) -> tuple[int, ...]:
    """Return the shape of `convert_to_array(tensor)`."""
    return tuple(_view_as_real(tensor).shape) or (1,)


def copy_into_tensor(tensor: Tensor, array: NDArray[Any]) -> None:
    """Overwrite `tensor` with `array`, a result of `convert_to_array`."""
    destination = _view_as_real(tensor.detach())
    source = torch.from_numpy(np.array(array)).view(destination.shape).to(destination.dtype)
    for axis, stride in enumerate(destination.stride()):
        if stride == 0:  # the elements along an expanded axis share memory, which `copy_` rejects
            destination, source = destination.narrow(axis, 0, 1), source.narrow(axis, 0, 1)
    destination.copy_(source)


def _view_as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor
