"""A worker's cache of the data files in its tasks. Each file is parsed and split once, however many runs use it."""

import hashlib
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from neural_algonometry.common.atomic_writes import write_bytes
from neural_algonometry.common.garbage_collection import pause_garbage_collection
from neural_algonometry.expressions.functions import FunctionSet

from ..runs.function_digest import compute_custom_functions_digest
from ..training.configs import DataConfig
from ..training.dataset_loading import Dataset, load_dataset


@cache
def get_process_directory() -> TemporaryDirectory[str]:
    """Return a temporary directory that exists until this process exits."""
    return TemporaryDirectory(prefix="nn_tree-")


def cache_file(content: bytes, suffix: str) -> Path:
    """Return the path of a file with `content` and `suffix`, and write it if this process has not yet."""
    path = Path(get_process_directory().name, hashlib.sha256(content).hexdigest(), f"data{suffix}")
    if not path.exists():
        write_bytes(path, content)
    return path


def load_cached_dataset(config: DataConfig, functions: FunctionSet) -> Dataset:
    """Memoize `load_dataset`. The paths in `config` must come from `cache_file`, so that their content is constant."""
    return _load_dataset(config, _FunctionsKey(compute_custom_functions_digest(functions), functions))


@dataclass(frozen=True)
class _FunctionsKey:
    """A function set that is compared by its digest, since each task unpickles new callables."""

    digest: str | None
    functions: FunctionSet = field(compare=False)


@lru_cache(maxsize=6)  # the number of datasets in a full reproduction
@pause_garbage_collection()
def _load_dataset(config: DataConfig, key: _FunctionsKey) -> Dataset:
    return load_dataset(config, key.functions)
