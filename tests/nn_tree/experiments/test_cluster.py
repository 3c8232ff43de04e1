"""The documented Dask commands, and workers that run out of memory."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from neural_algonometry.common.errors import UserFacingError
from nn_tree.experiments import cluster
from nn_tree.experiments.workers import start_workers

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
DOCS = (Path(__file__).parents[3] / "docs" / "commands.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def documented_cluster(tmp_path_factory):
    """The documented scheduler and a worker with its nanny, on free ports. A run may kill its worker only once."""
    scheduler, worker = (shlex.split(line) for line in re.findall(r"^(dask .*) &$", DOCS, re.M))
    for arguments in (scheduler, worker):  # first, so that nothing starts that would listen more widely
        assert arguments[arguments.index("--host") + 1] == "127.0.0.1"
        assert arguments[arguments.index("--dashboard-address") + 1].startswith("127.0.0.1:")
    directory = tmp_path_factory.mktemp("dask")
    shared = ["--scheduler-file", str(directory / "scheduler.json"), "--dashboard-address", "127.0.0.1:0"]
    worker = [argument for argument in worker if not argument.startswith("tcp:")]
    environment = {**os.environ, "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0", "TMPDIR": str(directory)}
    with ExitStack() as stack:
        processes = []
        for arguments in ([*scheduler, "--port", "0"], [*worker, "--nworkers", "1"]):
            command = [sys.executable, "-m", *arguments, *shared]
            process = stack.enter_context(subprocess.Popen(command, env=environment, start_new_session=True))
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
            processes.append(psutil.Process(process.pid))
        deadline = time.monotonic() + 120
        while not (directory / "scheduler.json").exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        client = stack.enter_context(
            distributed.Client(scheduler_file=directory / "scheduler.json", set_as_default=False)
        )
        client.wait_for_workers(1, timeout=120)
        yield client, processes


def test_the_documented_cluster_listens_only_on_loopback_and_sets_no_memory_limit(documented_cluster):
    client, processes = documented_cluster
    all_processes = [descendant for process in processes for descendant in (process, *process.children(recursive=True))]
    listening = [
        connection.laddr.ip
        for descendant in all_processes
        for connection in descendant.net_connections()
        if connection.status == "LISTEN"
    ]
    assert len(listening) >= 5  # the scheduler, the worker, a dashboard of each, and the nanny
    assert set(listening) == {"127.0.0.1"}
    assert not any(client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit).values())


def test_a_paused_worker_finishes_its_run_and_then_is_an_error(documented_cluster, monkeypatch):
    def set_status(name, dask_worker):
        dask_worker.status = distributed.Status[name]

    def pause_and_work():
        worker = distributed.get_worker()
        worker.loop.add_callback(set_status, "paused", worker)
        time.sleep(2)
        return "finished"

    client = documented_cluster[0]
    monkeypatch.setattr(cluster, "_STALL_TIMEOUT_SECONDS", 1.0)
    with start_workers(scheduler=client.scheduler.address) as executor:
        assert executor.submit(pause_and_work).result(60) == "finished"
        with pytest.raises(UserFacingError, match=r"paused at its memory limit.*--memory-limit 0"):
            executor.submit(abs, -1).result(60)
    client.run(set_status, "running")


def test_a_worker_that_keeps_dying_is_a_user_facing_error(documented_cluster):
    with (
        start_workers(scheduler=documented_cluster[0].scheduler.address) as executor,
        pytest.raises(UserFacingError, match=r"worker died.*--memory-limit 0"),
    ):
        executor.submit(os._exit, 1).result(60)
