"""What the parts share: the size of the run, input files that are made once, and PyTorch's environment."""

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from neural_algonometry.common.bundled_data import DEEP_SET
from neural_algonometry.common.cli import CommandParser

from .processes import ROOT, ProcessResult, run_call, run_module, run_process

TORCH = "torch==2.13.0"
IDENTITY_LISTS = ("outside_identities.jsonl", "trigo_real.jsonl")  # in the directory of the authors' files
_UPSTREAM_VARIABLE = "NEURAL_ALGONOMETRY_UPSTREAM"


def add_upstream_flag(parser: CommandParser) -> None:
    parser.add_argument(
        "--upstream",
        type=Path,
        metavar="DIR",
        help=f"the authors' data files, which add cases (default: ${_UPSTREAM_VARIABLE})",
    )


def find_upstream(parser: CommandParser, flag_value: Path | None) -> Path | None:
    """Return the directory of the authors' files, or None with a warning if the default one is missing."""
    upstream = flag_value or Path(os.environ.get(_UPSTREAM_VARIABLE, ROOT.parent / "shared" / "upstream"))
    if upstream.is_dir():
        return upstream.absolute()
    if flag_value:
        parser.error(f"--upstream: {upstream} is not a directory")
    print("The cases on the authors' files are left out: see --upstream.", file=sys.stderr)
    return None


class DataFile(NamedTuple):
    path: Path
    rows: int
    producer: ProcessResult


@dataclass
class Workspace:
    directory: Path
    quick: bool
    upstream: Path | None  # the authors' files, if available
    given_torch_python: Path | None

    def scale_size(self, full: int) -> int:
        return max(full // 100, 20) if self.quick else full

    def make_directory(self) -> Path:
        return Path(mkdtemp(dir=self.directory))

    def sample_file(
        self, *sources: Path, limit: int | None = None, suffix: str = ".jsonl", symbolic: bool = False
    ) -> DataFile:
        """Write at most `limit` equations of `sources` to a new file, in the format of `suffix`."""
        path = self.make_directory() / f"sample{suffix}"
        finished = run_call("write_sample", sources=sources, out=path, limit=limit, symbolic=symbolic)
        return DataFile(path, finished.result, finished)

    def generate_file(self, size: int, max_depth: int = 4, method: str = "paper") -> DataFile:
        path = self.make_directory() / f"generated-{size}-{max_depth}.jsonl"
        flags = ("--method", method, "--size", size, "--max-depth", max_depth, "--out", path)
        finished = run_module("neural_algonometry.generate", *flags)
        with path.open() as lines:
            return DataFile(path, sum(1 for _ in lines), finished)

    def time_training(self, data: DataFile, **settings: object) -> ProcessResult:
        """Train on all of `data`. The result is in equations a second."""
        return run_call(
            "time_training", out=self.make_directory(), data=data.path, test_fraction=0, dev_fraction=0, **settings
        )

    @cached_property
    def small_set(self) -> DataFile:
        """At the paper's scale."""
        return self.generate_file(self.scale_size(20_000))

    @cached_property
    def large_set(self) -> DataFile:
        """Ten times the small set."""
        return self.generate_file(self.scale_size(200_000))

    @cached_property
    def deep_sample(self) -> DataFile:
        return self.sample_file(DEEP_SET, limit=self.scale_size(4_000))

    @cached_property
    def torch_python(self) -> Path:
        if self.given_torch_python:
            return self.given_torch_python
        if find_spec("torch"):
            return Path(sys.executable)
        environment = ROOT / "build" / TORCH.replace("==", "-")
        python, ready = environment / "bin" / "python", environment / ".installed"
        if not ready.exists():
            print(f"Installing {TORCH} in {environment}, once.", file=sys.stderr)
            run_process(sys.executable, "-m", "venv", environment)
            run_process(python, "-m", "pip", "install", "--quiet", TORCH, "numpy")
            ready.touch()
        return python
