"""Atomic file writes: a reader sees the old content or the complete new content."""

from __future__ import annotations

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from .errors import InputError
from .paths import PathLike, get_file_descriptor, is_stream

_REPLACE_RETRY_DELAYS_SECONDS = (0.01, 0.05, 0.2, *[0.5] * 20)


@contextmanager
def replace_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write, and on success sync it to disk and rename it to `path`.

    A stream is written in place. Missing parent directories are created.
    """
    file = Path(path)
    if file.is_dir():
        raise InputError(f"{file}: this is a directory")
    if is_stream(path):
        descriptor = get_file_descriptor(path)
        with nullcontext(file) if descriptor is None else _append_to_descriptor(descriptor) as stream:
            yield stream
        return
    target = Path(os.path.realpath(file))  # a symbolic link is preserved
    temporary_path = target.with_name(f".partial-{os.getpid()}-{file.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        with temporary_path.open("r+b") as temporary_file:
            os.fsync(temporary_file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        _replace_file(temporary_path, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(file)) from error
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


@contextmanager
def _append_to_descriptor(descriptor: int) -> Iterator[Path]:
    """Yield a temporary path, and copy it to `descriptor`. Reopening a redirected /dev/stdout would truncate it."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as directory:
        yield (temporary_path := Path(directory, "output"))
        sys.stdout.flush()
        with temporary_path.open("rb") as temporary_file, open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(temporary_file, stream)


def _replace_file(source: Path, target: Path) -> None:
    """Rename `source` to `target`. Windows denies that while another process has either open, so it is retried."""
    for delay_seconds in _REPLACE_RETRY_DELAYS_SECONDS if sys.platform == "win32" else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(delay_seconds)
    source.replace(target)


def remove_temporary_files(path: Path) -> None:
    """Delete the temporary files that killed writers of `path` left. Only exact name matches are deleted."""
    for candidate in path.parent.glob(".partial-*"):
        if re.fullmatch(rf"\.partial-\d+-{re.escape(path.name)}", candidate.name) and candidate.is_file():
            candidate.unlink()


def write_bytes(path: PathLike, content: bytes | memoryview) -> None:
    """Write `content` to `path` atomically."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8 with its line endings unchanged."""
    write_bytes(path, text.encode())
