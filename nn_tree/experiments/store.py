"""The run directories of a reproduction, each named by a digest of its settings, data, functions and model code."""

import hashlib
import json
import logging
import random
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import asdict, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from neural_algonometry.common.atomic_writes import remove_temporary_files, write_bytes
from neural_algonometry.common.cli import create_progress_bar
from neural_algonometry.datasets.dataset_names import is_published_name, resolve_dataset_path
from neural_algonometry.expressions.functions import FunctionSet, current_functions
from neural_algonometry.formats.files import read_examples, write_examples

from ..models.plugins import SerializedModel, compute_model_digest
from ..runs.function_digest import compute_custom_functions_digest
from ..runs.input_paths import serialize_path
from ..runs.integrity import validate_run
from ..runs.migrations import migrate_run_identity
from ..runs.run_directory import FORMAT_VERSION, RunFolder
from ..training.settings import DATA_SETTINGS, Settings
from .ordering import order_tasks
from .run_measurements import Measurement, Transfer
from .tasks import Files, Task, execute_task, read_run_files

_DEFAULT_SETTINGS = {setting.name: setting.default for setting in fields(Settings)}
log = logging.getLogger("nn_tree")


class DataFile(NamedTuple):
    """The content of a data file, or of a sample of it."""

    path: str
    content: bytes
    digest: str
    description: str  # for the table notes, so without a directory
    source: dict[str, str]  # the `name` and `sha256` of the whole file, of which this may be a sample


class RunStore:
    """The runs under `output_directory`, on at most `sample_size` equations of each file and with `functions`."""

    def __init__(
        self,
        output_directory: Path,
        sample_size: int | None,
        on_finished: Callable[[RunFolder], object] | None,
        functions: FunctionSet | None = None,
    ) -> None:
        self.functions = current_functions() if functions is None else functions
        self._output_directory, self._sample_size, self._on_finished = output_directory, sample_size, on_finished
        self._data: dict[str | Path, DataFile] = {}
        self._samples: dict[Path, bytes] = {}
        self._reported: set[Path] = set()
        self.failures: dict[Path, BaseException] = {}

    def read_data(self, source_path: str) -> DataFile:
        """Read and validate `source_path` once, so that every run gets the same bytes and none starts on a bad file."""
        key = source_path if is_published_name(source_path) else Path(source_path).absolute()
        if key not in self._data:
            self._data[key] = self._read_file(source_path)
        return self._data[key]

    def read_inputs(self, settings: Settings) -> dict[str, DataFile]:
        """Return each data file of `settings`, by the setting that names it."""
        return {name: self.read_data(path) for name in DATA_SETTINGS if (path := getattr(settings, name))}

    def _read_file(self, source_path: str) -> DataFile:
        path, chunks = Path(resolve_dataset_path(source_path)), list[bytes]()
        examples = read_examples(resolve_dataset_path(source_path), on_bytes=chunks.append, functions=self.functions)
        content = b"".join(chunks)
        digest = _compute_digest(content)
        source = {"name": path.name, "sha256": digest}
        description = f"the {len(examples):,} equations of {path.name} (SHA-256 {digest})"
        if self._sample_size is not None and self._sample_size < len(examples):
            description = f"a sample of {self._sample_size:,} of {description}"
            path = self._output_directory / "samples" / f"{path.stem}-{digest}-{self._sample_size}.jsonl"
            with TemporaryDirectory() as temporary_directory:  # the output directory is not yet checked
                write_examples(
                    Path(temporary_directory, path.name), random.Random(0).sample(examples, self._sample_size)
                )
                content = self._samples[path] = Path(temporary_directory, path.name).read_bytes()
            source_path = str(path)
        return DataFile(source_path, content, _compute_digest(content), description, source)

    def get_run_directory(self, settings: Settings) -> RunFolder:
        """Return the directory for the run with `settings`, which may not exist yet."""
        identity = {**asdict(settings), "preset": None, "format": FORMAT_VERSION}
        identity |= {name: file.digest for name, file in self.read_inputs(settings).items()}
        identity = migrate_run_identity(identity, _DEFAULT_SETTINGS)
        if code := compute_model_digest(settings.model):
            identity["code"] = code
        if functions_digest := compute_custom_functions_digest(self.functions):
            identity["functions"] = functions_digest
        digest = _compute_digest(json.dumps(identity, sort_keys=True).encode())
        return RunFolder(self._output_directory / "runs" / f"{settings.model}-seed{settings.seed}-{digest}")

    def build_transfer(self, datasets: Sequence[Settings]) -> Transfer:
        """Return the measurement on the test splits of `datasets`, which differ only in `data`."""
        name = _compute_digest(" ".join(self.get_run_directory(settings).path.name for settings in datasets).encode())
        files = tuple(
            (Path(file.path).suffix, file.content)
            for file in (self.read_data(str(dataset.data)) for dataset in datasets)
        )
        return Transfer(f"transfer_{name}.json", files, datasets[0].data_config)

    def is_complete(self, settings: Settings, measurements: Iterable[Measurement]) -> bool:
        """Return whether the run with `settings` is finished and has all `measurements`."""
        run = self.get_run_directory(settings)
        return run.is_finished and not _list_missing_measurements(run, measurements)

    def execute_missing(self, requests: Iterable[tuple[Settings, Collection[Measurement]]], executor: Executor) -> None:
        """Execute the missing runs and measurements of `requests`. Record each failure in `failures`, and continue."""
        for path, content in self._samples.items():
            if not path.exists():
                write_bytes(path, content)
        runs: dict[Path, tuple[Settings, set[Measurement]]] = {}
        for settings, measurements in requests:
            runs.setdefault(self.get_run_directory(settings).path, (settings, set()))[1].update(measurements)
        for run in map(RunFolder, runs):
            if run.is_finished:
                validate_run(run)
        complete_paths = [path for path, request in runs.items() if self.is_complete(*request)]
        tasks = {
            path: self._build_task(*request)
            for path, request in runs.items()
            if path not in (*complete_paths, *self.failures)
        }
        log.info("Runs: %d to do, %d finished before.", len(tasks), len(complete_paths))
        futures = {executor.submit(execute_task, tasks[path]): path for path in order_tasks(tasks)}
        for path in complete_paths:
            self._report_run(path)
        with create_progress_bar(visible=log.isEnabledFor(logging.INFO)) as bar:
            for count, future in enumerate(bar.track(as_completed(futures), len(futures), description="Runs"), 1):
                path = futures.pop(future)
                if error := future.exception():
                    self.failures[path] = error
                    log.info("%d/%d %s failed: %s", count, len(tasks), path.name, error)
                    continue
                _save_files(RunFolder(path), future.result())
                if bar.disable:
                    log.info("%d/%d %s", count, len(tasks), path.name)
                self._report_run(path)

    def _build_task(self, settings: Settings, measurements: Iterable[Measurement]) -> Task:
        run, inputs = self.get_run_directory(settings), self.read_inputs(settings)
        paths: dict[str, Any] = {name: file.path for name, file in inputs.items()}
        settings = replace(settings, **paths)
        stored_paths = {name: serialize_path(path, run) for name, path in paths.items()}
        contents = {name: file.content for name, file in inputs.items()}
        files = read_run_files(run) if run.is_finished else {}
        missing = _list_missing_measurements(run, measurements) if files else tuple(measurements)
        return Task(
            settings, contents, missing, files, stored_paths, SerializedModel.from_name(settings.model), self.functions
        )

    def _report_run(self, path: Path) -> None:
        if self._on_finished and path not in self._reported:
            self._reported.add(path)
            self._on_finished(RunFolder(path))


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _list_missing_measurements(run: RunFolder, measurements: Iterable[Measurement]) -> tuple[Measurement, ...]:
    return tuple(measurement for measurement in measurements if not (run.path / measurement.file_name).exists())


def _save_files(run: RunFolder, files: Files) -> None:
    """Write `files` to `run`. results.json is last, since it marks the run as finished."""
    for name in sorted(files, key=lambda name: name == run.results_file.name):
        remove_temporary_files(run.path / name)
        write_bytes(run.path / name, files[name])
