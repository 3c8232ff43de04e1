"""Saving a module that was trained by its own `fit` as a run directory, like those of `train`."""

from __future__ import annotations

import os
from itertools import count
from tempfile import TemporaryDirectory
from threading import Event
from typing import TYPE_CHECKING

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.splits import Splits
from neural_algonometry.expressions.functions import current_functions
from neural_algonometry.expressions.grammar import EQUALITY
from neural_algonometry.formats.examples import Example

from ..engines.engine_registry import REFERENCE_ENGINE
from ..engines.progress import defer_interrupts
from ..runs.input_paths import serialize_settings
from ..runs.run_directory import FORMAT_VERSION, Record, RunFolder, write_json, write_json_lines
from .run_config import build_engine_record, build_functions_record
from .run_results import evaluate_saved_weights, save_curves, summarize_epochs

if TYPE_CHECKING:
    from ..engines.mxnet.module import TreeBucketingModule

_FIT_SETTINGS = ("model", "num_hidden", "dropout", "batch_size", "shuffle", "optimizer", "lr", "schedule", "wd", "seed")


@validate_arguments
def save_run(out: PathLike, module: TreeBucketingModule, data: Splits) -> RunFolder:
    """Save the module's weights with the settings and curves that its `fit` recorded, and test them on `data`.

    A run that this function saved in `out` before moves to `out/earlier/1`, `2` and so on. It moves only after
    the new run has been written to a staging directory, loaded and tested.
    """
    _validate_arguments(out, module, data)
    history, last_fit = module.history, module.fits[-1]
    run = RunFolder(out)
    fit_settings = {name: last_fit[name] for name in _FIT_SETTINGS}
    settings = serialize_settings({**data.settings, **fit_settings, "epochs": len(history)}, run)
    config = {"format_version": FORMAT_VERSION, "settings": settings, "seed": last_fit["seed"], "fits": module.fits}
    config |= build_functions_record(current_functions())
    config |= {"sha256": {"data": data.sha256}, **build_engine_record(REFERENCE_ENGINE)}

    with run.acquire_lock():
        _require_replaceable(run)
        # Inside `out`, so that the renames below stay on one file system.
        with TemporaryDirectory(prefix=".staging-", dir=run.path) as staging_directory:
            staged_run = RunFolder(staging_directory)
            _write_run(staged_run, config, module, data)
            with defer_interrupts(Event()):
                _archive_run(run)
                for path in staged_run.list_files():  # results.json is last, and marks the run as finished
                    path.rename(run.path / path.name)
    return run


def _validate_arguments(out: object, module: TreeBucketingModule, data: object) -> None:
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be the path of a directory, not {type(out).__name__}")
    if isinstance(module, type) or not hasattr(module, "fits"):  # importing its class would load MXNet
        raise InputError(f"module must be a TreeBucketingModule, not {type(module).__name__}")
    if not isinstance(data, Splits):
        raise InputError(f"data must be the result of readBlockJsonEquations, not {type(data).__name__}")
    if not module.fits or module.vocab is None:
        raise InputError("module has not been trained: call its fit with a BucketEqIteratorInpOut first")
    if module.fits[-1].get("diverged") or not module.has_finite_weights():
        raise InputError("module diverged, so nothing was saved: fit a new module with a lower learning_rate")
    symbolic = {equation for equation in data.trainEquations if not equation.isNumeric()}
    if symbolic != {eq for eq in module.trained_on if eq.func == EQUALITY and not eq.isNumeric()}:
        raise InputError("module was not trained on data: after reading data, make the iterators and train again")


def _write_run(run: RunFolder, config: Record, module: TreeBucketingModule, data: Splits) -> None:
    """Write every file of `run`. The test loads the weights from disk, which validates them."""
    history, last_fit, settings = module.history, module.fits[-1], config["settings"]
    assert module.vocab is not None
    write_json(run.config_file, config)
    write_json(run.vocabulary_file, module.vocab)
    module.save_params(run.weights_file)
    write_json_lines(run.metrics_file, history)
    save_curves(run, settings)
    test = list(map(Example, data.testEquations, data.testLabels))
    results = evaluate_saved_weights(run, data.trainEquations, data.devEquations, test)
    # An interrupt leaves the weights between two epochs, so no epoch's metrics describe them.
    results |= summarize_epochs(history, 0 if last_fit["interrupted"] else len(history), last_fit["equations"])
    seconds = sum(record["seconds"] for record in history)
    results |= {"settings": settings, "interrupted": last_fit["interrupted"], "seconds": seconds}
    run.write_results(results)


def _require_replaceable(run: RunFolder) -> None:
    """Raise InputError if `run` has files that `save_run` did not write."""
    if (files := run.list_files()) and (not run.is_started or "fits" not in run.config()):
        raise InputError(f"{run.path}: already holds {files[0].name}, which save_run did not write: choose another out")


def _archive_run(run: RunFolder) -> None:
    """Move the files of `run` to the first unused directory `earlier/N`."""
    if not (files := run.list_files()):
        return
    archive_directory = next(path for number in count(1) if not (path := run.path / "earlier" / str(number)).exists())
    archive_directory.mkdir(parents=True)
    for path in reversed(files):  # the results first and the config last, so that a crash leaves an unfinished run
        path.rename(archive_directory / path.name)
