"""The training loop. An epoch depends only on the configuration and on the checkpoint before it."""

import logging
import time
from collections.abc import Callable, Sequence

import numpy as np

from neural_algonometry.common.cli import format_argument
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.formats.examples import Example

from ..engines.backend import DEFAULT_DEVICE, DivergenceError, TrainingBackend, TrainingSpec
from ..engines.engine_registry import select_training_engine
from ..engines.progress import TrainingProgress
from ..graph.augmentation import SymmetryAugmentation
from ..models.interface import Scores, Weights
from ..models.plugins import get_custom_class
from ..models.trainable import TrainableModel
from ..models.training_metrics import compute_metrics
from ..runs.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from ..runs.run_directory import Record, RunFolder
from .configs import OptimizerConfig

_NEGLIGIBLE_RATE = 1e-20
_WARM_UP_FRACTION = 0.03  # of a cosine schedule; the learning rate rises linearly during it
_SAVE_INTERVAL_SECONDS = 3.0  # an epoch can take less time than saving its checkpoint
log = logging.getLogger("nn_tree")


class Trainer:
    """Trains `network` on the examples `train`, and selects the best epoch on `dev`.

    An `engine_name` of None selects the network's default engine.
    """

    def __init__(
        self,
        network: TrainableModel,
        config: OptimizerConfig,
        vocab: Vocabulary,
        train: Sequence[Example],
        dev: Sequence[Example],
        *,
        engine_name: str | None = None,
        initial_weights: Weights | None = None,
    ) -> None:
        self.network, self.config, self.vocab = network, config, vocab
        self.equation_count = len(train)
        self.epoch_count = config.get_epoch_count(len(train))
        self.engine = select_training_engine(network, engine_name)
        self._spec = TrainingSpec(
            network,
            vocab,
            train,
            dev,
            batch_size=config.batch_size,
            shuffle=config.shuffle,
            seed=config.seed,
            optimizer=config.optimizer,
            wd=config.wd,
            augment=SymmetryAugmentation(vocab) if config.symmetries else None,
            initial_weights=initial_weights,
            device=config.device or DEFAULT_DEVICE,
        )
        self.backend: TrainingBackend = network.create_backend(self.engine, self._spec)
        self.checkpoint: Checkpoint | None = None  # of the last finished epoch

    @property
    def history(self) -> list[Record]:
        """The metrics of each finished epoch."""
        return self.checkpoint.history if self.checkpoint else []

    def fit(self, run: RunFolder, *, show_progress: bool) -> Checkpoint:
        """Train the epochs after the checkpoint in `run`, and return the final checkpoint.

        The last finished epoch is saved to `run` periodically, at the end, on divergence and on Ctrl-C.
        """
        if saved := load_checkpoint(run):
            self.backend.restore_state(saved.weights, saved.optimizer)
            self.checkpoint = saved
            log.info("Resuming after epoch %d.", len(saved.history))
        step_count = self.backend.step_count
        progress = TrainingProgress(
            len(self.history) * step_count, self.epoch_count * step_count, visible=show_progress
        )
        with progress.track_training():
            next_save_time = 0.0
            try:
                while len(self.history) < self.epoch_count:
                    progress.record_epoch(self.run_epoch(progress.record_steps).history, self.epoch_count)
                    if time.monotonic() >= next_save_time:
                        self._save_checkpoint(run)
                        next_save_time = time.monotonic() + _SAVE_INTERVAL_SECONDS
                        progress.log_summary_if_hidden()
            except DivergenceError as error:
                if self.checkpoint is None:
                    raise
                self._save_checkpoint(run)
                raise DivergenceError(f"{error}. The last good checkpoint is kept in {run.path}") from error
            except KeyboardInterrupt:
                self._save_checkpoint(run)
                raise
        self._save_checkpoint(run)
        assert self.checkpoint
        return self.checkpoint

    def compute_learning_rates(self, epoch: int) -> Scores:
        """Return the learning rate of each step of `epoch`, which counts from 0."""
        progress = (epoch + (np.arange(self.backend.step_count) + 0.5) / self.backend.step_count) / self.epoch_count
        if self.config.schedule == "constant":
            return np.full_like(progress, self.config.lr)
        return self.config.lr * np.minimum(progress / _WARM_UP_FRACTION, (1 + np.cos(np.pi * progress)) / 2)

    def run_epoch(self, on_steps: Callable[[int], None]) -> Checkpoint:
        """Train the next epoch, passing the number of new steps to `on_steps`, and return its checkpoint.

        The recorded `seconds` include validation, the metrics and copying the weights.
        """
        epoch, backend, start_time = len(self.history), self.backend, time.perf_counter()
        rates = self.compute_learning_rates(epoch).tolist()
        with np.errstate(all="ignore"):  # divergence is reported once, below
            train_outputs = backend.train_epoch(epoch, rates, on_steps)
        if not (backend.is_finite() and np.isfinite(train_outputs.outputs).all()):
            hint = self._diagnose_divergence()
            raise DivergenceError(f"the loss became NaN or infinite in epoch {epoch + 1}: {hint}")

        dev_outputs = backend.evaluate_dev_split()
        if dev_outputs and (nan_count := int(np.isnan(dev_outputs.outputs).sum())):
            log.warning("Epoch %d: the output is NaN for %s development equations.", epoch + 1, f"{nan_count:,}")
        record: Record = {"epoch": epoch + 1, "lr": rates[-1], "seconds": None, "train": compute_metrics(train_outputs)}
        record["dev"] = compute_metrics(dev_outputs) if dev_outputs else {}
        previous, weights = self.checkpoint, backend.get_weights()
        # A tie selects the later epoch, so with no development split the last epoch is the best.
        if previous and _compute_dev_error(previous.history[previous.best_epoch - 1]) < _compute_dev_error(record):
            best_weights, best_epoch = previous.best_weights, previous.best_epoch
        else:
            best_weights, best_epoch = weights, epoch + 1
        history = [*self.history, record]
        self.checkpoint = Checkpoint(weights, backend.get_optimizer_state(), best_weights, best_epoch, history)
        record["seconds"] = time.perf_counter() - start_time
        return self.checkpoint

    def _save_checkpoint(self, run: RunFolder) -> None:
        if self.checkpoint:
            save_checkpoint(run, self.checkpoint, self.network, self.vocab)

    def _diagnose_divergence(self) -> str:
        """Return a hint. A user-defined network repeats the first epoch at a negligible rate, to rule out `lr`."""
        if get_custom_class(self.network.name):
            backend = self.network.create_backend(self.engine, self._spec)
            with np.errstate(all="ignore"):
                outputs = backend.train_epoch(
                    0, [_NEGLIGIBLE_RATE] * backend.step_count, lambda step_count: None
                ).outputs
            if not (backend.is_finite() and np.isfinite(outputs).all()):
                return (
                    f"{self.network.name} has a non-finite output or gradient at its initial weights. Check for "
                    "sqrt, log or division at or below 0, and add an epsilon, as in sqrt(relu(x) + 1e-6)"
                )
        return f"try a lower {format_argument('lr')}"


def _compute_dev_error(record: Record) -> float:
    """Return the development error rate plus the mean squared error in `record`. The best epoch minimizes it."""
    dev = record["dev"]
    return 1 - (dev.get("accuracy") or 0) + (dev.get("mse") or 0)
