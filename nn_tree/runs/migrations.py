"""Everything that is specific to the run directories and weights of releases 1.0.0 and 2.0.0.

The functions take the parsed content of a run's files, so that the modules that read those files can call them.
"""

import copy
import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.common.bundled_data import PAPER_SCALE_SET, resolve_bundled_hash
from neural_algonometry.common.errors import InputError

_Record = Mapping[str, Any]
_WeightsT = TypeVar("_WeightsT", bound=Mapping[str, NDArray[Any]])

_RELEASE_1_ENGINE = "mxnet"  # its only engine, which it did not record
_RELEASE_1_PIPE_SHA256 = hashlib.sha256().hexdigest()  # it hashed a pipe after reading it to the end
_RETUNED_SETTINGS = ("train_depth", "test_depth", "lr", "wd", "epochs", "batch_size")
_RETUNED_BEST_SETTINGS = ("model", "num_hidden", "symmetries", "derived", "refilled", "evaluations")
_SETTINGS_AFTER_RELEASE_2 = ("dev_data", "split", "train_fraction")
_EQUATION_KINDS = ("symbolic", "function_evaluation", "decimal_expansion")
_WORD_PART_SHIFTS = np.array([0, 22, 44], np.uint64)  # 2.0.0 stored each 64-bit word as three float32 integers


# config.json


def get_recorded_engine(config: _Record, *, has_epochs: bool) -> str | None:
    """Return the engine in `config`. Without that key, a run that `has_epochs` is a network of release 1.0.0."""
    engine: str | None = config.get("engine", _RELEASE_1_ENGINE if has_epochs else None)
    return engine


def list_retuned_settings(config: _Record, preset: str, presets_version: int) -> tuple[str, ...]:
    """Return the settings whose values in `preset` may differ between `config` and the current `presets_version`."""
    if config.get("presets_version") == presets_version:
        return ()
    return _RETUNED_SETTINGS + (_RETUNED_BEST_SETTINGS if preset == "best" else ())


def is_default_dataset(path: str) -> bool:
    """Return whether `path` has the default dataset's file name, which had other content in release 1.0.0."""
    return Path(path).name == PAPER_SCALE_SET.name


def get_input_hash(config: _Record, setting_name: str) -> str | None:
    """Return the SHA-256 of the input file `setting_name`, adjusted for the line endings of a bundled dataset."""
    return resolve_bundled_hash(config.get("sha256", {}).get(setting_name))


def is_same_input(config: _Record, setting_name: str, sha256: str | None) -> bool:
    """Return whether `sha256` matches the input file `setting_name`. Any content matches a pipe of release 1.0.0."""
    recorded = config.get("sha256", {}).get(setting_name)
    return recorded in (sha256, _RELEASE_1_PIPE_SHA256) or get_input_hash(config, setting_name) == sha256


def is_recorded_setting(config: _Record, setting_name: str, value: object) -> bool:
    """Return whether `config` records `value`. Release 2.0.0 recorded settings that the model did not use."""
    settings = config.get("settings", {})
    return setting_name in settings and bool(settings[setting_name] == value)


# Run directory names


def migrate_run_identity(identity: _Record, defaults: _Record) -> dict[str, Any]:
    """Return `identity` without the settings that an earlier release lacked, where they have that release's behaviour.

    `reproduce` names a run directory by the digest of the result, so the runs of that release keep their names.
    `defaults` has the default value of each setting.
    """
    omitted = [name for name in _SETTINGS_AFTER_RELEASE_2 if identity[name] == defaults[name]]
    omitted.append("device")  # a run may resume on another one
    if identity["engine"] in (None, _RELEASE_1_ENGINE):
        omitted.append("engine")
    if not identity["evaluations"]:  # added in release 2.0.0
        omitted += ["evaluations", "evaluation_decimals"]
    return {name: value for name, value in identity.items() if name not in omitted}


# results.json and test_predictions.jsonl


def has_symbolic_precision(test_metrics: _Record) -> bool:
    """Return whether `test_metrics` has the symbolic precision and recall, which 1.0.0 and 2.0.0 did not store."""
    return "symbolic_precision" in test_metrics


def get_exclusion_counts(test_metrics: _Record) -> Mapping[str, int]:
    """Return the number of excluded test equations by reason. Release 1.0.0 did not record it."""
    return test_metrics.get("left_out") or {}


def has_logits(predictions: Sequence[_Record]) -> bool:
    """Return whether every row of `predictions` has a logit. Releases 1.0.0 and 2.0.0 stored only probabilities."""
    return all("logit" in row for row in predictions)


def read_logit(prediction: _Record) -> float | None:
    """Return the logit in `prediction`, or else compute it from the probability. Return None for an unscored row."""
    if "logit" in prediction or prediction["probability"] is None:
        return prediction.get("logit")
    limits = np.finfo(float)
    probability = np.clip(prediction["probability"], limits.tiny, 1 - limits.epsneg)
    return float(np.log(probability / (1 - probability)))


# Releases 1.0.0 and 2.0.0 recorded no checksums, so damage shows only as a contradiction between two files.


def validate_predictions(path: Path, predictions: Sequence[_Record], results: _Record) -> None:
    """Raise InputError if the row count or the accuracy of `predictions`, read from `path`, contradicts `results`."""
    prefix = f"{path}: the file is truncated or damaged"
    if len(predictions) != (expected_count := results["equations"]["test"]):
        raise InputError(f"{prefix}: it has {len(predictions):,} rows, and results.json records {expected_count:,}")
    test = results["test"]
    expected_correct = round(sum((test[f"{kind}_accuracy"] or 0) * test["counts"][kind] for kind in _EQUATION_KINDS))
    scored = [(row["probability"], row["label"]) for row in predictions if row["probability"] is not None]
    correct_count = sum((probability > 0.5) == label for probability, label in scored if probability != 0.5)
    tie_count = sum(probability == 0.5 for probability, _ in scored)  # the sign of the logit is unknown
    if not correct_count <= expected_correct <= correct_count + tie_count:
        raise InputError(f"{prefix}: it has {correct_count:,} correct rows, and results.json {expected_correct:,}")


def validate_epoch_count(path: Path, epoch_count: int, config: _Record, results: _Record) -> None:
    """Raise InputError if the metrics file `path` has fewer epochs than `config` or `results` implies."""
    expected_count = config["settings"].get("epochs") or results.get("best_epoch") or 0
    if epoch_count < expected_count:
        raise InputError(f"{path}: the file is truncated: {epoch_count} of {expected_count} epochs")


# Weights


def migrate_weights(weights: _WeightsT) -> _WeightsT:
    """Return a copy of `weights` with typed arrays in place of each packed `<model>_<function>_block` array.

    Only `valueTree` of release 2.0.0 has such arrays: other weights are returned unchanged. The copy has the type and
    attributes of `weights`.
    """
    head_key = next((key for key in weights if key.endswith("_Equality_hidden_weight")), None)
    packed_keys = [key for key in weights if key.endswith("_block")]
    if not (head_key and packed_keys):
        return weights
    migrated: Any = copy.copy(weights)
    for key in packed_keys:
        try:
            arrays = _unpack_approximant(migrated.pop(key))
        except ValueError as error:
            raise InputError(f"these are not the weights of a valueTree: cannot unpack {key}: {error}") from error
        prefix = f"{key.removesuffix('_block')}_approximant"
        migrated.update({f"{prefix}_{field}": array for field, array in arrays.items() if array.size})
    return cast(_WeightsT, migrated)


def _unpack_approximant(packed: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Return the arrays in `packed`, as `models/values/serialization.py` stores them. Raise ValueError if too short."""
    words = np.bitwise_or.reduce(packed.reshape(-1, 3).astype(np.uint64) << _WORD_PART_SHIFTS, axis=1).astype("<u8")
    node_count, subdomain_count = words[:2].tolist()
    layout = {
        "depth": ("<i8", (1,)),
        **dict.fromkeys(("splits_on_slope", "child", "subdomain"), ("<i8", (node_count,))),
        "threshold": ("<f8", (node_count,)),
        "center": ("<f8", (subdomain_count, 2)),
        "radius": ("<f8", (subdomain_count,)),
        "coefficients": ("<f8", (9, 2, subdomain_count, 2)),
        "errors": ("<f8", (2, subdomain_count)),
        "special_values": ("<f8", (5, 2)),
        "special_errors": ("<f8", (5,)),
        "salt": ("<f8", (1, 2)),
    }
    arrays: dict[str, NDArray[Any]] = {}
    offset = 2
    for field, (dtype, shape) in layout.items():
        arrays[field] = words[offset : offset + math.prod(shape)].view(dtype).reshape(shape)
        offset += math.prod(shape)
    arrays["splits_on_slope"] = arrays["splits_on_slope"].astype(np.uint8)
    arrays["special_is_undefined"] = np.isnan(arrays["special_values"]).any(axis=1).astype(np.uint8)
    arrays["special_is_unsampled"] = np.isinf(arrays["special_errors"]).astype(np.uint8)
    for field in ("threshold", "special_values", "special_errors"):
        arrays[field] = np.nan_to_num(arrays[field], posinf=0)
    return arrays
