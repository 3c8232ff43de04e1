"""The type of path arguments, and the paths that denote streams instead of regular files."""

from __future__ import annotations

import os
import re
from pathlib import Path

PathLike = str | os.PathLike[str]

_STANDARD_STREAMS = {"-": 1, "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_DESCRIPTOR_PATH = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")


def is_stream(path: PathLike) -> bool:
    """Return whether `path` is `-`, a pipe or a device, which is written in place and never replaced."""
    file = Path(path)
    return get_file_descriptor(path) is not None or (file.exists() and not file.is_file() and not file.is_dir())


def get_file_descriptor(path: PathLike) -> int | None:
    """Return the open file descriptor that `path` denotes, as `-` and `/dev/fd/3` do, or None."""
    match = _DESCRIPTOR_PATH.fullmatch(os.fspath(path))
    return int(match[1]) if match else _STANDARD_STREAMS.get(os.fspath(path))
