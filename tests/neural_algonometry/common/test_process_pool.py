import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice

import pytest

from neural_algonometry.check import main
from neural_algonometry.common import process_pool
from neural_algonometry.common.errors import UserFacingError
from neural_algonometry.common.process_pool import RestartingProcessPool, map_in_processes
from neural_algonometry.frontend import batch_processing

EQUATIONS = [text for n in range(30) for text in (f"x + {n} = {n} + x", f"sqrt(x**2) = {n}*x", f"sine({n}) = 1")]
ROWS = [{"equation": text, "id": number} for number, text in enumerate(EQUATIONS)]
FILES = {
    "rows.txt": "\n".join(EQUATIONS),
    "rows.csv": "equation,id\n" + "".join(f"{row['equation']},{row['id']}\n" for row in ROWS) + "1 = 1,2,3\n",
    "truncated.json": json.dumps(ROWS)[:-1],
}


@pytest.fixture
def pool_sizes(monkeypatch):
    """Make every file span several batches, and record the `worker_count` of each pool."""
    sizes = []

    def record_pool_size(function, tasks, worker_count, *args, **kwargs):
        sizes.append(worker_count)
        return map_in_processes(function, tasks, worker_count, *args, **kwargs)

    monkeypatch.setattr(batch_processing, "_BATCH_CHARACTERS", 100)
    monkeypatch.setattr(process_pool, "map_in_processes", record_pool_size)
    return sizes


@pytest.mark.parametrize("name", FILES)
def test_workers_do_not_change_output_or_status(name, pool_sizes, tmp_path, capsys):
    path = tmp_path / name
    path.write_text(FILES[name])
    serial_result = main(["--file", str(path)]), capsys.readouterr()
    assert not pool_sizes, "a caller's script must not be run again by workers that it did not request"
    parallel_result = main(["--file", str(path), "--workers", "2"]), capsys.readouterr()
    assert pool_sizes == [2]
    assert parallel_result == serial_result
    assert len(serial_result[1].out.splitlines()) >= len(EQUATIONS)


def test_a_short_input_starts_no_workers(pool_sizes):
    assert main(["x = x", "1 = 2", "--workers", "2"]) == 0
    assert not pool_sizes


def test_zero_workers_is_rejected(capsys):
    assert main(["x = x", "--workers", "0"]) == 2
    assert "--workers must be at least 1" in capsys.readouterr().err


def test_prefetch_of_an_infinite_stream_is_bounded():
    tasks = count()
    with closing(map_in_processes(hex, tasks, 2)) as results:
        assert list(islice(results, 20)) == list(map(hex, range(20)))
    assert next(tasks) <= 24


def test_worker_death_raises_a_user_facing_error():
    with pytest.raises(UserFacingError, match="a worker process died"):
        list(map_in_processes(os._exit, [1], 2))


def test_initializer_runs_in_workers_started_from_any_thread(tmp_path):
    results = map_in_processes(os.path.realpath, ["."], 2, os.chdir, (tmp_path,))
    with ThreadPoolExecutor(1) as threads:
        assert threads.submit(list, results).result() == [os.path.realpath(tmp_path)]


def test_restarting_pool_retries_a_task_and_then_replaces_its_worker():
    restarts = []
    with RestartingProcessPool(1, on_restart=lambda: restarts.append(None), max_attempts=2) as pool:
        with pytest.raises(UserFacingError, match="its worker died 2 times"):
            pool.submit(os._exit, 1).result()
        assert (pool.submit(hex, 255).result(), len(restarts)) == ("0xff", 1)


def test_restarting_pool_shutdown_terminates_running_tasks_and_runs_the_finalizer(tmp_path):
    marker_path = tmp_path / "finalized"
    with RestartingProcessPool(1, finalizer=marker_path.touch) as pool:
        assert pool.submit(hex, 1).result() == "0x1"
        future = pool.submit(time.sleep, 600)
    assert future.cancelled() or isinstance(future.exception(), UserFacingError)
    assert marker_path.exists()


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize(
    ("stop", "status", "message"),
    [
        (lambda process: os.killpg(process.pid, signal.SIGINT), 130, "Interrupted.\n"),
        (lambda process: process.stdout.close(), 0, ""),
        (lambda process: process.kill(), -9, None),
    ],
    ids=["interrupt", "closed pipe", "kill"],
)
def test_stopping_the_command_terminates_its_workers(stop, status, message, tmp_path):
    path = tmp_path / "long.txt"
    path.write_text(f"x = x # {'a' * 500}\n" * 4000)
    command = [sys.executable, "-m", "neural_algonometry.check", "--file", path, "--workers", "2"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        assert process.stdout.readline().startswith("true")
        stop(process)
        _, errors = process.communicate(timeout=60)  # the workers share these pipes, so this waits for them too
    assert process.returncode == status
    assert message in (None, errors)
