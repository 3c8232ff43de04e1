"""Records the settings and metrics of each call of `fit` as it runs, so that a saved run reports what was used."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from neural_algonometry.expressions.tree import EquationTree

from ...graph.forest import Floats
from ...models.training_metrics import Record, compute_metrics
from ..backend import DivergenceError
from ..progress import TrainingInterrupt, TrainingProgress
from .fit_arguments import list_callbacks
from .iterator import Batch
from .loader import mx
from .metrics import concatenate_outputs
from .updater import NamedUpdater

_SCHEDULES = {type(None): "constant", mx.lr_scheduler.CosineScheduler: "cosine"}


class RecordedModule(Protocol):
    """The attributes of a module that a FitRecorder reads and extends."""

    fits: list[Record]
    history: list[Record]
    trained_on: set[EquationTree]
    updater: NamedUpdater
    last_batch: Any

    def read_output(self) -> Floats: ...

    def has_finite_weights(self) -> bool: ...


def create_divergence_error(epoch: int) -> DivergenceError:
    """Return the error for a call of `fit` that diverged in `epoch`, counted from 1."""
    return DivergenceError(
        f"training diverged in epoch {epoch}: the weights or outputs became NaN or infinite. "
        "Fit a new module with a lower learning_rate"
    )


class FitRecorder:
    """Observes one call of `fit` through its callbacks, and appends to the module's `fits` and `history`."""

    def __init__(
        self, module: RecordedModule, arguments: dict[str, Any], seed: int | None, show_progress: bool
    ) -> None:
        self._module, self._arguments, self._batches = module, arguments, arguments["train_data"]
        self._has_dev_split = arguments.get("eval_data") is not None
        epochs = arguments["num_epoch"] - arguments.get("begin_epoch", 0)
        self._last_epoch = len(module.history) + epochs
        self._progress = TrainingProgress(0, epochs * len(self._batches), visible=show_progress)
        self._fit_record: Record = {"seed": seed, "epochs_asked": epochs, "epochs": 0, "steps": 0, "interrupted": True}
        self._batch_outputs: list[tuple[Batch, Floats]] = []
        self._start_time = time.perf_counter()

    def run(self, fit: Callable[..., None]) -> None:
        """Call `fit` with the recorder's callbacks ahead of the caller's."""
        callbacks = {
            "batch_end_callback": self._record_step,
            "epoch_end_callback": self._finish_training_split,
            "eval_batch_end_callback": self._collect_outputs,
            "eval_end_callback": self._finish_epoch,
        }
        merged_callbacks = {
            name: [callback, *list_callbacks(self._arguments.get(name))] for name, callback in callbacks.items()
        }
        try:
            with self._progress.track_training(), np.errstate(all="ignore"):  # overflow is reported as DivergenceError
                fit(**{**self._arguments, **merged_callbacks})
        except KeyboardInterrupt:
            raise TrainingInterrupt(f"Stopped after {len(self._module.history)} complete epochs.") from None
        except DivergenceError:
            self._fit_record["diverged"] = True
            raise
        self._fit_record["interrupted"] = False

    def _collect_outputs(self, _: object = None) -> None:
        batch, output = self._module.last_batch, self._module.read_output().ravel()
        if isinstance(batch, Batch) and len(output) == len(batch.labels[0]):  # a sym_gen may output anything
            if not np.isfinite(output).all():
                raise create_divergence_error(len(self._module.history) + 1)
            self._batch_outputs.append((batch, output))

    def _record_step(self, _: object) -> None:
        # The optimizer is known, and the weights have changed, only after the first step.
        if not self._fit_record["steps"]:
            self._fit_record |= {**_describe_optimizer(self._module.updater.optimizer), **self._batches.settings}
            self._module.fits.append(self._fit_record)
            self._module.trained_on.update(self._batches.equations)
        self._fit_record["steps"] += 1
        self._collect_outputs()
        self._progress.record_steps(1)

    def _flush_metrics(self) -> Record:
        batch_outputs, self._batch_outputs = self._batch_outputs, []
        return compute_metrics(concatenate_outputs(batch_outputs)) if batch_outputs else {}

    def _finish_training_split(self, *_: object) -> None:
        if not self._module.has_finite_weights():
            raise create_divergence_error(len(self._module.history) + 1)
        self._epoch_record = {
            "epoch": len(self._module.history) + 1,
            "lr": self._module.updater.optimizer.learning_rate,
            "seconds": time.perf_counter() - self._start_time,
            "train": self._flush_metrics(),
        }
        if not self._has_dev_split:
            self._finish_epoch()

    def _finish_epoch(self, _: object = None) -> None:
        self._module.history.append({**self._epoch_record, "dev": self._flush_metrics()})
        self._fit_record["epochs"] += 1
        self._progress.record_epoch(self._module.history, self._last_epoch)
        self._start_time = time.perf_counter()


def _describe_optimizer(optimizer: Any) -> Record:
    """Return the hyperparameters of `optimizer`, under the names of the training settings."""
    scheduler = optimizer.lr_scheduler
    return {
        "optimizer": type(optimizer).__name__.lower(),
        # Some schedulers decay `base_lr` itself, and keep the peak under another name.
        "lr": float(optimizer.lr if scheduler is None else getattr(scheduler, "base_lr_orig", scheduler.base_lr)),
        "schedule": _SCHEDULES.get(type(scheduler), type(scheduler).__name__),
        "wd": float(optimizer.wd),
    }
