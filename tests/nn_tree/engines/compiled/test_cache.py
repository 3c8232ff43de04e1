"""The on-disk kernel cache, tested with one small function."""

import errno
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest

from nn_tree.engines.compiled import kernel_cache as cache

SOURCE = """import os
from numba import cfunc

@cfunc("int64(int64)", cache=True)
def double(x):
    return 2 * x

if "DIE" in os.environ:
    os._exit(9)
"""
PROGRAM = f"from {cache.__name__} import compile_module; print(compile_module({SOURCE!r}).double.cache_hits)"


@pytest.fixture
def load_kernel(tmp_path, monkeypatch, caplog):
    """A function that loads SOURCE as a new process would, and returns (is a cache hit, first word of
    each log line).
    """
    monkeypatch.setenv(cache.CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(cache.log, "handlers", [caplog.handler])
    monkeypatch.setattr(cache.log, "propagate", False)

    def load_kernel():
        caplog.clear()
        cache._warn_once.cache_clear()
        double = cache.compile_module.__wrapped__(SOURCE).double
        assert double.ctypes(21) == 42
        return bool(double.cache_hits), [message.split()[0] for message in caplog.messages]

    return load_kernel


COMPILES, LOADS = (False, ["Compiling"]), (True, [])


def test_the_first_use_logs_compilation_and_the_second_loads_without_logging(load_kernel):
    assert [load_kernel(), load_kernel()] == [COMPILES, LOADS]


@pytest.mark.parametrize("suffix", [".py", ".nbi", ".nbc", ".seal"])
@pytest.mark.parametrize("corrupt", [lambda data: data[: len(data) // 2], lambda data: b"\xff" * len(data)])
def test_a_corrupt_file_is_recompiled(load_kernel, tmp_path, suffix, corrupt):
    load_kernel()
    (path,) = tmp_path.rglob(f"*{suffix}")
    path.write_bytes(corrupt(path.read_bytes()))
    assert [load_kernel(), load_kernel()] == [COMPILES, LOADS]


def test_an_unwritable_directory_only_logs_a_warning(load_kernel, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file, since no permission would stop root")
    assert load_kernel() == (False, ["Compiled", "Compiling"])
    assert cache.CACHE_VARIABLE in caplog.messages[0]


def test_after_a_kill_during_compilation_the_next_process_starts_again(load_kernel, run_python):
    assert run_python("-c", PROGRAM, env={"DIE": "1"}).returncode == 9
    assert [load_kernel(), load_kernel()] == [COMPILES, LOADS]


def test_of_two_processes_at_once_one_compiles_and_the_other_loads(load_kernel, run_python):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(run_python, ["-c"] * 2, [PROGRAM] * 2))
    assert sorted((run.stdout, "Compiling" in run.stderr) for run in runs) == [("0\n", True), ("1\n", False)]


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_truncated_file_is_recompiled_when_numba_cache_dir_is_set(load_kernel, tmp_path, monkeypatch, suffix):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")  # restores the value after the test
    numba.config.reload_config()
    load_kernel()
    (path,) = tmp_path.rglob(f"*{suffix}")
    path.write_bytes(path.read_bytes()[:40])
    assert [load_kernel(), load_kernel()] == [COMPILES, LOADS]
    assert str(tmp_path / "numba") == numba.config.CACHE_DIR


def test_a_full_disk_during_compilation_only_logs_a_warning(load_kernel, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("numba.core.caching.IndexDataCacheFile._save_data", raise_disk_full)
        assert load_kernel() == (False, ["Compiling", "Compiled"])
    assert [load_kernel(), load_kernel()] == [COMPILES, LOADS]


def test_a_denied_directory_is_probed_once_and_no_other_directory_is_needed(load_kernel, monkeypatch):
    """On Windows, `tempfile` retries a denied directory up to 2**31 times."""
    denied_paths = []

    def raise_permission_error(path, *_, **__):
        denied_paths.append(path)
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("os.open", raise_permission_error)
    assert load_kernel() == (False, ["Compiled", "Compiling"])
    assert len(denied_paths) == 1
