"""Compiles generated source, and keeps the machine code on disk for the next process."""

import hashlib
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

import numba
from filelock import FileLock
from platformdirs import user_cache_path

from neural_algonometry.common.atomic_writes import write_text
from neural_algonometry.common.cache_directories import create_writable_directory

from .simd import LANES

CACHE_VARIABLE = "NN_TREE_CACHE"
_COMPILING_MESSAGE = "Compiling this network's kernels, which takes some seconds. They are kept for later runs."
_NUMBA_CONFIG_LOCK = RLock()

log = logging.getLogger("nn_tree")


@cache
def compile_module(source: str) -> ModuleType:
    """Import `source`, whose functions compile as they are defined. If the cache is unusable, compile in memory."""
    name = f"kernel_{_compute_digest(source.encode())}"
    root_directory = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("neural-algonometry"))
    try:
        return _import_cached(source, root_directory / _compute_library_digest() / f"{name}.py")
    except OSError as error:
        _warn_once(f"Compiled code cannot be kept in {root_directory} ({error.strerror}): set {CACHE_VARIABLE}.")
    _warn_once(_COMPILING_MESSAGE)
    module = sys.modules[name] = ModuleType(name)
    exec(source.replace("cache=True", "cache=False"), vars(module))
    return module


def _import_cached(source: str, path: Path) -> ModuleType:
    """Import `source` through the file `path`. Of several processes, one compiles and the others wait."""
    create_writable_directory(path.parent)
    create_writable_directory(path.parent / "__pycache__")
    checksum_path = path.with_suffix(".seal")  # written last; Numba would load damaged machine code unchecked
    with FileLock(path.with_suffix(".lock")):
        stored_checksum = checksum_path.read_bytes() if checksum_path.exists() else None
        if stored_checksum != _compute_checksum(path).encode():
            _warn_once(_COMPILING_MESSAGE)
            for stale_path in _list_module_files(path):
                stale_path.unlink()
            write_text(path, source)
        spec = spec_from_file_location(path.stem, path)
        assert spec and spec.loader
        module = sys.modules[path.stem] = module_from_spec(spec)  # Numba finds it by name as it loads the code
        with _ignore_numba_cache_dir():
            spec.loader.exec_module(module)
        if stored_checksum != (checksum := _compute_checksum(path)).encode():
            write_text(checksum_path, checksum)
    return module


@contextmanager
def _ignore_numba_cache_dir() -> Iterator[None]:
    """Make Numba write beside the source, where the checksum covers its files, even if NUMBA_CACHE_DIR is set."""
    config: Any = numba.config  # its attributes are created at run time
    with _NUMBA_CONFIG_LOCK:
        config.reload_config()  # or else Numba would, at compilation, if the environment has changed
        configured_directory, config.CACHE_DIR = config.CACHE_DIR, ""
        try:
            yield
        finally:
            config.CACHE_DIR = configured_directory


@cache
def _compute_library_digest() -> str:
    """Numba does not notice a change in a function that a cached one calls, so the digest covers all of those."""
    library = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return _compute_digest(library + f"{sys.version} {numba.__version__} {LANES}".encode())


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _list_module_files(path: Path) -> list[Path]:
    """Return the source file `path`, and the files that Python and Numba have compiled from it."""
    return sorted([*path.parent.glob(path.name), *path.parent.glob(f"__pycache__/{path.stem}.*")])


def _compute_checksum(path: Path) -> str:
    """Include the modification time, since Numba recompiles if that changes, as in a copied cache."""
    modification_times = [source.stat().st_mtime_ns for source in path.parent.glob(path.name)]
    content = b"".join(file.read_bytes() for file in _list_module_files(path))
    return _compute_digest(content + str(modification_times).encode())
