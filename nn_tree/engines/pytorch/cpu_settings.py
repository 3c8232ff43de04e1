"""PyTorch's global CPU settings, changed for the duration of a computation."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_MIN_THREADED_HIDDEN_SIZE = 512


@contextmanager
def configure_cpu(num_hidden: int) -> Iterator[None]:
    """Use one thread for a small `num_hidden`, and flush denormals on it. Restore the caller's settings on exit.

    Weight decay makes many values denormal, and some CPUs compute those much more slowly. A worker thread would inherit
    that flag and keep it, so it is set only if there is one thread.
    """
    thread_count = torch.get_num_threads()
    was_flushing = sys.float_info.min / 2 == 0  # PyTorch has no getter for this flag
    try:
        if thread_count > 1 and num_hidden < _MIN_THREADED_HIDDEN_SIZE:
            torch.set_num_threads(1)
        if torch.get_num_threads() == 1:
            torch.set_flush_denormal(True)
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
        if torch.get_num_threads() != thread_count:
            torch.set_num_threads(thread_count)
