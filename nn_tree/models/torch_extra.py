"""PyTorch as an optional dependency. Importing this module does not import PyTorch."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from neural_algonometry.common.errors import UserFacingError


class TorchUnavailableError(UserFacingError, ImportError):
    """PyTorch is not installed, or does not load."""


def require_torch() -> None:
    """Import PyTorch, or raise a TorchUnavailableError that names the extra to install."""
    try:
        import_module("torch")
    except (ImportError, OSError) as error:
        raise TorchUnavailableError(
            f'PyTorch cannot be loaded ({error}). Install the torch extra: pip install ".[torch]"'
        ) from error


def reraise_missing_torch(error: BaseException) -> None:
    """Raise TorchUnavailableError if `error` is a failure to import PyTorch itself."""
    if isinstance(error, ImportError) and (error.name or "").partition(".")[0] == "torch":
        require_torch()


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """Limit PyTorch to one thread until exit, if it is imported. It overrides the limit that threadpoolctl sets."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
