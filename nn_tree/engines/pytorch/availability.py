"""Checks that PyTorch and a device can be used. Importing this module does not import PyTorch."""

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError

from ...models.torch_extra import require_torch as require_torch
from ..backend import DEFAULT_DEVICE


def is_device_available(device: str) -> bool:
    """Return whether PyTorch can use `device`, one of DEVICES. Raise TorchUnavailableError without PyTorch."""
    require_torch()
    import torch

    return device == DEFAULT_DEVICE or bool((torch.cuda if device == "cuda" else torch.backends.mps).is_available())


def require_device(device: str) -> None:
    """Raise InputError unless PyTorch can use `device`."""
    if not is_device_available(device):
        import torch

        is_built = getattr(torch.backends, device).is_built()
        cause = "finds no such device" if is_built else f"was built without {device.upper()}"
        raise InputError(
            f"{format_argument('device', device)} is not available: PyTorch {torch.__version__} {cause}. "
            f"Use {format_argument('device', DEFAULT_DEVICE)}"
        )
