"""The run directory: the names of its files, their checksums and its lock."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from neural_algonometry.common.atomic_writes import remove_temporary_files, write_text
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import require_choice, validate_arguments

from ..engines.engine_registry import TRAINING_ENGINE_NAMES
from ..models.interface import NAN_REASON
from ..models.params_file import RUN_VOCABULARY_FILE_NAME, RUN_WEIGHTS_FILE_NAME, read_vocabulary
from .migrations import get_exclusion_counts, get_recorded_engine

FORMAT_VERSION = 1
Record = dict[str, Any]
_FILE_CHECKSUMS_KEY, _RESULTS_CHECKSUM_KEY = "file_sha256", "results_sha256"
_LOCK_NAME = ".nn_tree-is-writing.lock"


class RunFolder:
    """The directory `path` of one training run. It can be passed wherever a path is expected."""

    @validate_arguments
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.json"
        self.vocabulary_file = self.path / RUN_VOCABULARY_FILE_NAME
        self.metrics_file = self.path / "metrics.jsonl"
        self.weights_file = self.path / RUN_WEIGHTS_FILE_NAME
        self.resume_file = self.path / "resume.npz"
        self.twins_file = self.path / "training_twins.npy"
        self.predictions_file = self.path / "test_predictions.jsonl"
        self.curves_file = self.path / "curves.json"
        self.plot_file = self.path / "curves.png"
        self.results_file = self.path / "results.json"  # written last: it marks the run as finished

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        if not self.is_finished:
            return f"<RunFolder {self.path}: {'unfinished' if self.is_started else 'no run'}>"
        try:
            results, epoch_count = self.results(), len(self.metrics())
        except InputError:
            return f"<RunFolder {self.path}: damaged>"
        parts = [str(results.get("model"))]
        if epoch_count or results.get("interrupted"):
            parts.append(f"{'interrupted after ' if results.get('interrupted') else ''}{epoch_count} epochs")
        return f"<RunFolder {self.path}: {', '.join([*parts, *format_main_metrics(results['test'])])}>"

    def list_files(self) -> list[Path]:
        """Return the paths of the run's files that exist."""
        return [path for path in self._list_all_files() if path.exists()]

    def _list_all_files(self) -> list[Path]:
        return [path for path in vars(self).values() if path != self.path]

    @classmethod
    def create_unique(cls, model: str, parent: PathLike = "runs") -> RunFolder:
        """Create a directory under `parent`, named by `model` and the time, and unique among concurrent calls."""
        stem = f"{model}-{datetime.now():%Y%m%d-%H%M%S}"
        for attempt in count(1):
            run = cls(Path(parent, stem if attempt == 1 else f"{stem}-{attempt}"))
            try:
                run.path.mkdir(parents=True)
                break
            except FileExistsError:
                if not Path(parent).is_dir():
                    raise
        return run

    @property
    def is_started(self) -> bool:
        return self.config_file.exists()

    @property
    def is_finished(self) -> bool:
        return self.results_file.exists()

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Lock the directory against other processes, and remove the temporary files of a killed one."""
        from filelock import FileLock, Timeout  # slow to import, and only writers need it

        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"{self.path}: cannot create the directory: {error.strerror}") from error
        lock_file = self.path.absolute() / _LOCK_NAME
        try:
            lock = FileLock(lock_file).acquire(timeout=0)
        except Timeout as error:
            raise InputError(f"{self.path}: another process is training in this directory") from error
        with lock:
            try:
                for path in self._list_all_files():
                    remove_temporary_files(path)
                yield
            finally:
                with suppress(OSError):  # may fail on Windows; a stale lock file blocks nothing
                    lock_file.unlink()

    def config(self) -> Record:
        """Return the content of config.json. Raise InputError if it is missing or has another format version."""
        if not self.is_started:
            raise InputError(f"{self.path}: not a run directory: it has no {self.config_file.name}")
        config = read_json(self.config_file)
        if config.get("format_version") != FORMAT_VERSION or not isinstance(config.get("settings"), dict):
            version = config.get("format_version")
            raise InputError(f"{self.config_file}: run format {version}, but this release reads {FORMAT_VERSION}")
        return config

    def engine(self) -> str | None:
        """Return the name of the engine that trained the last epoch, or None for a model that is not a network."""
        engine = get_recorded_engine(self.config(), has_epochs=self._has_epochs())
        if engine not in (*TRAINING_ENGINE_NAMES, None):
            raise InputError(f"{self.config_file}: unknown engine {engine!r}")
        return engine

    def _has_epochs(self) -> bool:
        return self.resume_file.exists() or self.metrics_file.exists()

    def write_results(self, results: Record) -> None:
        """Write results.json, which marks the run as finished, with checksums of itself and of the other files."""
        excluded = self.results_file, self.resume_file, self.plot_file  # the last two are optional
        checksums = {path.name: compute_checksum(path) for path in self.list_files() if path not in excluded}
        content = {**results, _FILE_CHECKSUMS_KEY: checksums}
        write_json(self.results_file, {**content, _RESULTS_CHECKSUM_KEY: _compute_record_checksum(content)})

    def read_checksums(self) -> dict[Path, str]:
        """Return the recorded SHA-256 of each file, which is empty if the run has no checksums."""
        checksums = self._read_results().get(_FILE_CHECKSUMS_KEY, {})
        return {path: checksums[path.name] for path in self._list_all_files() if path.name in checksums}

    def results(self) -> Record:
        """Return the content of results.json, without checksums. Raise InputError if the run is unfinished."""
        return {name: value for name, value in self._read_results().items() if name != _FILE_CHECKSUMS_KEY}

    def _read_results(self) -> Record:
        if not self.is_finished:
            raise InputError(f"{self.path}: no finished run here: it has no {self.results_file.name}")
        results = read_json(self.results_file)
        if not isinstance(results.get("test"), dict):
            raise InputError(f"{self.results_file}: the file has no test metrics")
        checksum = results.pop(_RESULTS_CHECKSUM_KEY, None)
        if (checksum or _FILE_CHECKSUMS_KEY in results) and checksum != _compute_record_checksum(results):
            raise InputError(f"{self.results_file}: the file is damaged: its checksum does not match")
        return results

    def load_vocabulary(self) -> dict[str, int]:
        """Return the index of each terminal."""
        return read_vocabulary(self.vocabulary_file)

    def metrics(self) -> list[Record]:
        """Return a record for each epoch, with the keys "epoch", "lr", "seconds", "train" and "dev"."""
        lines = self.metrics_file.read_bytes().splitlines() if self.metrics_file.exists() else []
        try:
            return [json.loads(line) for line in lines]
        except ValueError as error:
            raise InputError(f"{self.metrics_file}: the file is damaged") from error

    @validate_arguments
    def curves(self, split: str) -> dict[str, list[float | None]]:
        """Return the values of each metric by epoch, for `split`, which is "train" or "dev"."""
        require_choice("split", split, ("train", "dev"))
        history = self.metrics()
        names = dict.fromkeys(name for record in history for name in record[split])
        return {name: [record[split].get(name) for record in history] for name in names}


def compute_checksum(path: Path) -> str:
    """Return the SHA-256 of a run's file. CRLF in a JSON file counts as LF, since git may convert line endings."""
    content = path.read_bytes()
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if ".json" in path.suffix else content).hexdigest()


def _compute_record_checksum(record: Record) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()


def format_main_metrics(metrics: Record) -> list[str]:
    """Format the main test `metrics`, omitting those that are None."""
    templates = {
        "symbolic_accuracy": "symbolic accuracy {:.2%}",
        "function_evaluation_accuracy": "function evaluations {:.2%}",
        "numeric_mse": "squared error {:.3f}",
    }
    parts = [template.format(metrics[name]) for name, template in templates.items() if metrics.get(name) is not None]
    nan_count = get_exclusion_counts(metrics).get(NAN_REASON)
    return [*parts, f"{nan_count:,} NaN outputs excluded"] if nan_count else parts


def read_json(path: Path) -> Record:
    """Return the JSON object in `path`. Raise InputError if it is unreadable or not an object."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content


def write_json(path: PathLike, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def write_json_lines(path: PathLike, records: Iterable[Mapping[str, Any]]) -> None:
    write_text(path, "".join(json.dumps(record) + "\n" for record in records))
