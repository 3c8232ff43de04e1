"""The training state after an epoch, in one atomically written file."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from neural_algonometry.common.atomic_writes import write_bytes
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.vocabulary import Vocabulary

from ..models.interface import Weights
from ..models.params_file import save_weights
from ..models.trainable import TrainableModel
from .run_directory import Record, RunFolder, write_json_lines


class Checkpoint(NamedTuple):
    """The weights and optimizer state after the last epoch, and the weights of the best epoch so far."""

    weights: Weights
    optimizer: Mapping[str, Any]
    best_weights: Weights
    best_epoch: int
    history: list[Record]  # a record for each finished epoch


_ARRAY_GROUPS = ("weights", "optimizer", "best")  # the key prefixes of the first three fields


def save_checkpoint(run: RunFolder, checkpoint: Checkpoint, model: TrainableModel, vocab: Vocabulary) -> None:
    """Write `checkpoint` to `run`, and update its metrics file and its best weights, with the config of `model`."""
    groups = zip(_ARRAY_GROUPS, (checkpoint.weights, checkpoint.optimizer, checkpoint.best_weights), strict=True)
    arrays = {f"{group}/{name}": array for group, members in groups for name, array in members.items()}
    progress = json.dumps([checkpoint.best_epoch, checkpoint.history]).encode()
    archive = io.BytesIO()  # on a full disk, NumPy would leave its file open, and fail again when closing it
    np.savez(archive, progress=np.frombuffer(progress, dtype=np.uint8), **arrays)
    write_bytes(run.resume_file, archive.getbuffer())
    save_weights(run.weights_file, checkpoint.best_weights, vocab, config=model.config, functions=model.functions)
    write_json_lines(run.metrics_file, checkpoint.history)


def load_checkpoint(run: RunFolder) -> Checkpoint | None:
    """Return the checkpoint of `run`, or None if it has none. Raise InputError if the file is damaged."""
    if not run.resume_file.exists():
        return None
    try:
        with np.load(run.resume_file, allow_pickle=False) as archive:  # zip checks each array's CRC
            weights, optimizer, best_weights = (
                {key.removeprefix(f"{group}/"): archive[key] for key in archive if key.startswith(f"{group}/")}
                for group in _ARRAY_GROUPS
            )
            return Checkpoint(weights, optimizer, best_weights, *json.loads(archive["progress"].tobytes()))
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, RuntimeError) as error:
        raise InputError(f"{run.resume_file}: the file is damaged; delete it to train from the start") from error
