"""A Dask cluster as an executor, which raises an error instead of blocking when its workers run out of memory."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError, UserFacingError

_CONNECT_TIMEOUT_SECONDS = 10
_STALL_TIMEOUT_SECONDS = 30.0  # a paused worker that has not freed its memory by then never will
_MEMORY_HINT = "start the Dask workers with --memory-limit 0, and no more than one for every 3 GB of memory"
log = logging.getLogger("nn_tree")


class Cluster(Executor):
    """The cluster of the scheduler at `address`. Dask retries the task of a dead worker a few times."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                f"{format_argument('scheduler')} needs Dask: pip install 'neural-algonometry[dask]'"
            ) from error
        try:
            self._client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot connect to a Dask scheduler at {address}: {error}") from error
        if not self._client.nthreads():
            log.warning("The cluster has no workers yet. The runs start when one joins.")
        self._executor = self._client.get_executor(pure=False)
        self._pending: dict[Future[Any], Future[Any]] = {}  # the caller's unresolved future, by Dask future
        self._closed = threading.Event()
        threading.Thread(target=self._detect_stall, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        dask_future = self._executor.submit(function, *args, **kwargs)
        self._pending[dask_future] = future
        dask_future.add_done_callback(self._forward_result)
        return future

    def _forward_result(self, dask_future: Future[Any]) -> None:
        """Copy the result or the exception of `dask_future` to the caller's future."""
        from distributed import KilledWorker

        if (future := self._pending.pop(dask_future, None)) is None:
            return
        error = (
            UserFacingError("the Dask scheduler cancelled its run")
            if dask_future.cancelled()
            else dask_future.exception()
        )
        if isinstance(error, KilledWorker):
            death_count = error.allowed_failures + 1
            error = UserFacingError(f"its worker died {death_count} times: if memory ran out, {_MEMORY_HINT}")
        if error:
            future.set_exception(error)
        else:
            future.set_result(dask_future.result())

    def _detect_stall(self) -> None:
        """Fail the pending futures after a stall: Dask never times out a worker that paused at its memory limit."""
        last_progress_time = time.monotonic()
        while not self._closed.wait(_STALL_TIMEOUT_SECONDS / 10):
            if not (self._pending and self._is_stalled()):
                last_progress_time = time.monotonic()
            elif time.monotonic() - last_progress_time > _STALL_TIMEOUT_SECONDS:
                for dask_future in list(self._pending):
                    if future := self._pending.pop(dask_future, None):
                        future.set_exception(
                            UserFacingError(f"a worker has paused at its memory limit: {_MEMORY_HINT}")
                        )

    def _is_stalled(self) -> bool:
        """Return whether a worker is paused and none is executing. A paused worker finishes its current task."""
        try:
            workers = self._client.sync(self._client.scheduler.identity)["workers"].values()
        except (OSError, RuntimeError, AttributeError):  # the connection has closed, which ends every future anyway
            return False
        is_working = any(worker["metrics"].get("task_counts", {}).get("executing") for worker in workers)
        return not is_working and any(worker["status"] == "paused" for worker in workers)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Close the client, which makes the scheduler cancel all its tasks."""
        self._closed.set()
        self._client.close()
