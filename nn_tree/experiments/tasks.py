"""One run as a serializable task, which holds its inputs and returns its output files, so workers share no disk."""

import threading
import traceback
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from neural_algonometry.common.errors import InputError, UserFacingError
from neural_algonometry.common.garbage_collection import pause_garbage_collection
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS, FunctionSet
from neural_algonometry.truth.function_loading import use_functions

from ..engines.engine_registry import FAST_ENGINE, TORCH_ENGINE
from ..inference.loading import load_model
from ..models.plugins import SerializedModel, wrap_model_errors
from ..models.torch_extra import limit_torch_threads, require_torch
from ..runs.run_directory import RunFolder, read_json, write_json
from ..training.example_cache import CACHE_DIRECTORY
from ..training.run import train_model
from ..training.settings import Settings
from .input_cache import cache_file, get_process_directory, load_cached_dataset
from .run_measurements import Measurement

Files = dict[str, bytes]
_TASK_LOCK = threading.Lock()  # a Dask worker may have many threads, but an engine's random state may be global


class Task(NamedTuple):
    """The inputs of one run and its measurements."""

    settings: Settings
    contents: Files  # of each data file, by the setting that names it
    measurements: tuple[Measurement, ...]
    existing_files: Files  # the run's files, if it is trained already and lacks only these measurements
    stored_paths: dict[str, str]  # the path of each data file, as the final run directory stores it
    user_model: SerializedModel | None = None
    functions: FunctionSet = PAPER_FUNCTIONS

    @property
    def data(self) -> bytes:
        return self.contents["data"]


def execute_task(task: Task) -> Files:
    """Train and measure in a temporary directory, and return the content of the new files by name.

    Exceptions are converted to generic classes, since the parent would have to import an engine to unpickle its own.
    """
    if task.settings.engine == TORCH_ENGINE:
        require_torch()  # a thread limit applies only to the libraries that are loaded
    with (
        _TASK_LOCK,
        limit_torch_threads(),
        threadpool_limits(1),
        TemporaryDirectory(prefix="nn_tree-") as temporary_directory,
    ):
        cached_paths = {
            name: str(cache_file(content, Path(getattr(task.settings, name)).suffix))
            for name, content in task.contents.items()
        }
        CACHE_DIRECTORY.set(CACHE_DIRECTORY.get() or Path(get_process_directory().name))  # local workers share one
        run = RunFolder(Path(temporary_directory, "run"))
        try:
            with use_functions(task.functions), task.user_model.register_class() if task.user_model else nullcontext():
                _train_and_measure(run, cached_paths, task)
        except (UserFacingError, OSError) as error:
            error_class = InputError if isinstance(error, InputError) else UserFacingError
            message = str(error)
            for name, cached_path in cached_paths.items():
                message = message.replace(cached_path, getattr(task.settings, name))
            raise error_class(_remove_temporary_paths(message, temporary_directory)) from None
        except Exception:
            raise RuntimeError(f"a run of {task.settings.model} failed:\n{traceback.format_exc()}") from None
        return {name: content for name, content in read_run_files(run).items() if name not in task.existing_files}


def _train_and_measure(run: RunFolder, cached_paths: dict[str, Any], task: Task) -> None:
    """Write the files of `task` to `run`. `cached_paths` has the local copy of each data file, by setting name."""
    run.path.mkdir()
    for name, content in task.existing_files.items():
        (run.path / name).write_bytes(content)
    settings = replace(task.settings, **cached_paths)
    dataset = load_cached_dataset(settings.data_config, task.functions)
    if not run.is_finished:
        train_model(settings, run.path, dataset=dataset)
        run.resume_file.unlink(missing_ok=True)
        for file in filter(Path.exists, (run.config_file, run.curves_file)):
            record = read_json(file)
            record["settings"] |= task.stored_paths
            write_json(file, record)
        run.write_results(run.results())  # updates the checksums of the rewritten files
    if task.measurements:
        model = load_model(run.path, functions=task.functions)
        if settings.engine == FAST_ENGINE:
            model = model.to_engine(FAST_ENGINE)
        with pause_garbage_collection(), wrap_model_errors(settings.model):
            for measurement in task.measurements:
                write_json(
                    run.path / measurement.file_name, measurement.compute_metrics(model, dataset, task.functions)
                )


def read_run_files(run: RunFolder) -> Files:
    return {path.name: path.read_bytes() for path in run.path.iterdir() if path.is_file()}


def _remove_temporary_paths(message: str, temporary_directory: str) -> str:
    """Return `message` without the sentences that name `temporary_directory`, which is deleted."""
    return ". ".join(sentence for sentence in message.split(". ") if temporary_directory not in sentence) or message
