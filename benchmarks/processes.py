"""Runs one case in a process of its own, on one thread, and measures it.

A child's peak memory starts from its parent's, so the parent never loads a data set, NumPy or MXNet.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from neural_algonometry.common.errors import UserFacingError

ROOT = Path(__file__).parent.parent
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # without them, each library takes its fastest kernels
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _BLAS_OVERRIDES} | _ONE_THREAD
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


class ProcessResult(NamedTuple):
    seconds: float
    peak_mb: float
    last_line: bytes

    @property
    def result(self) -> Any:
        return json.loads(self.last_line)


def run_process(*words: object) -> ProcessResult:
    command = list(map(str, words))
    with TemporaryFile() as errors:
        start_time = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, cwd=ROOT, env=_ENVIRONMENT) as process:
            assert process.stdout
            tail = b""
            while chunk := os.read(process.stdout.fileno(), 1 << 16):
                tail = tail[-(1 << 16) :] + chunk
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start_time
        if process.returncode:
            errors.seek(0)
            cause = _get_last_line(errors.read()).decode(errors="replace")
            raise UserFacingError(f"`{shlex.join(command)}` ended with status {process.returncode}: {cause}")
    return ProcessResult(seconds, usage.ru_maxrss * _RSS_UNIT / 1e6, _get_last_line(tail))


def run_module(name: str, *arguments: object) -> ProcessResult:
    return run_process(sys.executable, "-m", name, *arguments)


def run_call(function: str, **arguments: object) -> ProcessResult:
    """Call a function of `benchmarks.calls`. What it returns is the `answer`."""
    return run_module("benchmarks.calls", function, json.dumps(arguments, default=str))


def _get_last_line(output: bytes) -> bytes:
    return output.rstrip().rpartition(b"\n")[2]
