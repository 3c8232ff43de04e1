"""Detection of truncated or altered files in a run directory."""

import json

from neural_algonometry.common.errors import InputError

from ..models.params_file import read_params
from .migrations import validate_epoch_count, validate_predictions
from .run_directory import Record, RunFolder, compute_checksum, read_json


def validate_run(run: RunFolder) -> None:
    """Raise InputError if a file of `run` fails its checksum or, where none is recorded, contradicts another file."""
    run.config()
    checksums = run.read_checksums() if run.is_finished else {}
    if run.weights_file.exists() or checksums:
        vocabulary = read_params(run.weights_file).vocab
        if vocabulary and vocabulary != run.load_vocabulary():
            raise InputError(f"{run.vocabulary_file}: the file is damaged: {run.weights_file.name} has other terminals")
    for path, checksum in checksums.items():
        if not path.is_file():
            raise InputError(f"{path}: the run is damaged: this file is missing")
        if compute_checksum(path) != checksum:
            raise InputError(f"{path}: the file is truncated or damaged: its checksum does not match")
    if run.is_finished and not checksums:
        try:
            _validate_consistency(run)
        except (KeyError, TypeError) as error:
            raise InputError(f"{run.path}: the run is damaged: missing or invalid field: {error}") from error


def read_predictions(run: RunFolder) -> list[Record]:
    """Return the rows of the test predictions of `run`. Raise InputError if the file is damaged."""
    try:
        return [json.loads(line) for line in run.predictions_file.read_bytes().splitlines()]
    except ValueError as error:
        raise InputError(f"{run.predictions_file}: the file is damaged") from error


def _validate_consistency(run: RunFolder) -> None:
    """Raise InputError if the files of `run`, which has no checksums, contradict each other."""
    if run.predictions_file.exists():
        validate_predictions(run.predictions_file, read_predictions(run), run.results())
    if run.curves_file.exists():
        read_json(run.curves_file)
    if run.metrics_file.exists():
        validate_epoch_count(run.metrics_file, len(run.metrics()), run.config(), run.results())
