"""Save the settings and learning curves of a run as JSON."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..common.atomic_writes import write_text
from ..common.errors import InputError
from ..common.paths import PathLike
from ..common.validation import validate_arguments

# One value per epoch, by metric name or as the three lists of the authors' code: accuracy, precision and recall.
Curves = Mapping[str, Sequence[float | None]] | Sequence[Sequence[float | None]]
_POSITIONAL_METRICS = ("accuracy", "precision", "recall")


def to_settings_dict(args: Any) -> dict[str, Any]:
    """Return the fields of `args`, which is a mapping, a dataclass or an argparse namespace."""
    if dataclasses.is_dataclass(args) and not isinstance(args, type):
        return dataclasses.asdict(args)
    return dict(args if isinstance(args, Mapping) else vars(args))


def to_named_curves(metrics: Curves) -> Mapping[str, Sequence[float | None]]:
    """Return `metrics` as a mapping. Unnamed lists get the names in _POSITIONAL_METRICS."""
    if isinstance(metrics, Mapping):
        return metrics
    if len(metrics) > len(_POSITIONAL_METRICS):
        raise InputError(
            f"got {len(metrics)} unnamed metrics: give them by name, or as at most three lists "
            f"({', '.join(_POSITIONAL_METRICS)})"
        )
    return dict(zip(_POSITIONAL_METRICS, metrics, strict=False))


def _to_finite_curves(metrics: Curves) -> dict[str, list[float | None]]:
    """Return `metrics` as lists of Python floats, with None for each value that is not finite."""
    return {
        name: [float(value) if value is not None and math.isfinite(value) else None for value in curve]
        for name, curve in to_named_curves(metrics).items()
    }


@validate_arguments
def saveResults(path: PathLike, args: Any, tMetrics: Curves, vMetrics: Curves) -> None:
    """Write the settings `args` and the training and validation curves `tMetrics` and `vMetrics` to `path`."""
    content: dict[str, Any] = {"settings": to_settings_dict(args)}
    for split, metrics in (("train", tMetrics), ("validation", vMetrics)):
        curves = _to_finite_curves(metrics).items()
        content[split] = {name: {"final": curve[-1] if curve else None, "by_epoch": curve} for name, curve in curves}
    write_text(path, json.dumps(content, default=to_json_value) + "\n")


def to_json_value(value: Any) -> Any:
    """The `default` for `json.dumps`: convert a NumPy `value` to built-in types, and any other to a string."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
