"""The executor of a reproduction's tasks: local processes or a Dask cluster."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import joblib
import psutil

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.process_pool import RestartingProcessPool

from ..training.example_cache import CACHE_DIRECTORY
from .cluster import Cluster

_BYTES_PER_WORKER = 3 * 10**9  # the largest run is `bestTree` on the deep dataset
log = logging.getLogger("nn_tree")


@contextmanager
def start_workers(worker_count: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """Yield an executor on `worker_count` local processes or on the Dask `scheduler`. Exiting cancels all tasks."""
    if worker_count is not None and scheduler:
        raise InputError(
            f"{format_argument('workers')} counts local processes, so it cannot go with {format_argument('scheduler')}"
        )
    if worker_count is not None and worker_count < 1:
        raise InputError(f"{format_argument('workers')} must be at least 1, not {worker_count}")
    with Cluster(scheduler) if scheduler else _start_local_pool(worker_count or _get_default_count()) as executor:
        yield executor


def _get_default_count() -> int:
    """Return the number of cores, limited by the number of workers that fit in memory."""
    return int(max(1, min(joblib.cpu_count(), psutil.virtual_memory().total // _BYTES_PER_WORKER)))


@contextmanager
def _start_local_pool(worker_count: int) -> Iterator[Executor]:
    """Yield a process pool whose workers share a temporary directory. They remove it if this process is killed."""
    directory = tempfile.mkdtemp(prefix="nn_tree-")
    remove_directory = partial(shutil.rmtree, directory, ignore_errors=True)
    log_restart = partial(log.warning, "A worker died. Its run starts again.")
    try:
        with RestartingProcessPool(
            worker_count, _initialize_worker, (directory,), finalizer=remove_directory, on_restart=log_restart
        ) as pool:
            yield pool
    finally:
        remove_directory()


def _initialize_worker(temporary_directory: str) -> None:
    log.setLevel(logging.ERROR)  # the table notes describe the data once, instead of a warning from each run
    tempfile.tempdir = temporary_directory
    CACHE_DIRECTORY.set(Path(temporary_directory))
