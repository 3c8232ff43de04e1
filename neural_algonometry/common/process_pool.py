"""Worker processes: an ordered, lazy `map`, and an executor that restarts a worker that dies."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from multiprocessing.connection import wait as wait_until_ready
from typing import Any, NamedTuple, TypeVar

from .cli import format_argument
from .errors import UserFacingError

Task = TypeVar("Task")
Result = TypeVar("Result")
Callback = Callable[..., object]

_TASKS_PER_WORKER = 2  # one runs and one is queued, so no worker idles and memory stays bounded


class _WorkerConfig(NamedTuple):
    initializer: Callback | None
    initargs: tuple[Any, ...]
    finalizer: Callback | None = None
    parent_pipe: Any = None  # a Connection that the parent closes to terminate the worker


def count_usable_cores() -> int:
    """Return the number of CPU cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_processes(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    worker_count: int,
    initializer: Callback | None = None,
    initargs: tuple[Any, ...] = (),
) -> Iterator[Result]:
    """Yield `function(task)` for each of `tasks` in order, computed in `worker_count` new processes.

    Each process first calls `initializer(*initargs)`. A `worker_count` of 1 uses this process, and no initializer.
    Unlike `Executor.map`, this prefetches only a few tasks. Close the iterator to stop early.
    """
    if worker_count == 1:
        yield from map(function, tasks)
        return
    tasks = iter(tasks)
    first_tasks = list(islice(tasks, _TASKS_PER_WORKER * worker_count))
    executor = _create_executor(worker_count, _WorkerConfig(initializer, initargs))
    try:
        with _ignore_interrupts():  # the workers inherit this, and so print no traceback even during start-up
            pending = deque(executor.submit(function, task) for task in first_tasks)
        while pending:
            result = pending.popleft().result()
            pending.extend(executor.submit(function, task) for task in islice(tasks, 1))
            yield result
    except BrokenProcessPool:
        raise UserFacingError(
            f"a worker process died: if memory ran out, try fewer {format_argument('workers')}"
        ) from None
    finally:
        executor.shutdown(cancel_futures=True)


class RestartingProcessPool(Executor):
    """An executor of `worker_count` processes, in which the death of a worker restarts only that worker's task.

    Each process first calls `initializer(*initargs)`, and calls `finalizer()` when the pool shuts down or this process
    dies. `on_restart()` is called in this process before each retry. After `max_attempts`, the task's future raises
    UserFacingError.
    """

    def __init__(
        self,
        worker_count: int,
        initializer: Callback | None = None,
        initargs: tuple[Any, ...] = (),
        *,
        finalizer: Callback | None = None,
        on_restart: Callback | None = None,
        max_attempts: int = 3,
    ) -> None:
        # Each thread has a one-process executor: in a shared one, a single death fails every running task.
        self._threads = ThreadPoolExecutor(worker_count)
        self._executors: dict[int, ProcessPoolExecutor] = {}
        read_end, self._write_end = multiprocessing.Pipe(duplex=False)
        self._config = _WorkerConfig(initializer, initargs, finalizer, read_end)
        self._on_restart, self._max_attempts = on_restart, max_attempts
        self._workers_argument = format_argument("workers")  # the threads do not inherit the caller's context

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._run_task, function, args, kwargs)

    def _run_task(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        thread_id = threading.get_ident()
        for attempt in range(self._max_attempts):
            if self._write_end.closed:
                break
            if attempt and self._on_restart:
                self._on_restart()
            if thread_id not in self._executors:
                self._executors[thread_id] = _create_executor(1, self._config)
            try:
                return self._executors[thread_id].submit(function, *args, **kwargs).result()
            except BrokenProcessPool:
                self._executors.pop(thread_id).shutdown()
        raise UserFacingError(
            f"its worker died {self._max_attempts} times: if memory ran out, try fewer {self._workers_argument}"
        )

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Terminate the workers without waiting for running tasks, and cancel the queued ones."""
        self._write_end.close()
        self._threads.shutdown(cancel_futures=True)
        for executor in self._executors.values():
            executor.shutdown()
        self._config.parent_pipe.close()


def _create_executor(worker_count: int, config: _WorkerConfig) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")  # MXNet can hang after a fork
    return ProcessPoolExecutor(worker_count, context, _initialize_worker, (config,))


@contextmanager
def _ignore_interrupts() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only the main thread may set a handler
        yield
        return
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _initialize_worker(config: _WorkerConfig) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, args=(config,), daemon=True).start()
    if config.initializer:
        config.initializer(*config.initargs)


def _exit_with_parent(config: _WorkerConfig) -> None:
    """Block until the parent exits or closes its end of `config.parent_pipe`, and then exit this process."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait_until_ready([config.parent_pipe or parent.sentinel])
    try:
        if config.finalizer:
            config.finalizer()
    finally:
        os._exit(0)
