"""Grid search over settings, with selection on the development split."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import product
from math import prod
from typing import Any

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError

from ..models.registry import is_trainable
from ..runs.run_directory import RunFolder
from ..training.configs import DataConfig
from ..training.settings import Settings
from .plan import Row

Grid = Mapping[str, Sequence[Any]]
_MAX_POINTS = 1000
# These define the experiment. Runs that differ in one cannot be compared on the same development equations.
_FIXED_SETTINGS = {
    "preset",
    "model",
    "seed",
    "init",
    "engine",
    "device",
    "evaluations",
    "evaluation_decimals",
    "train_fraction",
    *(setting.name for setting in fields(DataConfig)),
}
_PARSERS = {
    setting.name: setting.metadata["parse"] for setting in fields(Settings) if setting.name not in _FIXED_SETTINGS
}


def parse_grid(terms: Iterable[str]) -> Grid:
    """Parse `terms` such as `lr=0.003,0.01` into the list of values of each setting."""
    grid: dict[str, list[Any]] = {}
    for term in terms:
        name, _, values = term.partition("=")
        name = name.replace("-", "_")
        _require_sweepable(name)
        parse = _parse_bool if _PARSERS[name] is bool else _PARSERS[name]
        try:
            grid.setdefault(name, []).extend(parse(value.strip()) for value in values.split(","))
        except (ValueError, KeyError):
            raise InputError(
                f"{format_argument('grid')} {term}: expected {name}=VALUE,VALUE,... with values of that setting"
            ) from None
    return grid


def _parse_bool(text: str) -> bool:
    return {"true": True, "false": False}[text.lower()]


def _require_sweepable(name: str) -> None:
    if name not in _PARSERS:
        raise InputError(f"{format_argument('grid')} cannot sweep {name!r}: choose from {', '.join(_PARSERS)}")


def expand_grid(row: Row, grid: Grid) -> dict[str, Settings]:
    """Return the settings of `row` at each point of `grid`, by the point's name.

    The result is empty for baselines, the ablation and paired runs, which are not swept.
    """
    if not grid or not is_trainable(row.settings.model) or row.part in ("ablation", "plus_data"):
        return {}
    for name in grid:
        _require_sweepable(name)
    if prod(map(len, grid.values())) > _MAX_POINTS:
        raise InputError(f"{format_argument('grid')} has more than {_MAX_POINTS:,} combinations")
    if not row.settings.dev_fraction:
        raise InputError(f"{format_argument('grid')} chooses on the development split, and {row.label} has none")
    points = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return {format_assignments(point): replace(row.settings, **point) for point in points}


def format_assignments(values: Mapping[str, Any]) -> str:
    """Format `values` as in `lr=0.01 num_hidden=50`."""
    return " ".join(f"{name}={value}" for name, value in values.items())


def select_best_point(runs: Mapping[str, RunFolder]) -> str:
    """Return the key of `runs` with the lowest development error. The development loss breaks ties."""

    def get_error(point: str) -> tuple[float, float]:
        dev = runs[point].results()["dev"]
        if not dev:
            raise InputError(
                f"{format_argument('grid')} chooses on the development split, and the data is too small to have one"
            )
        return 1 - (dev["accuracy"] or 0) + (dev["mse"] or 0), dev["loss"] or 0

    return min(runs, key=get_error)
