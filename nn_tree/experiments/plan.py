"""The runs that each part of a reproduction needs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from neural_algonometry.common.bundled_data import BUNDLED_DATASETS, DEEP_SET, HARD_SET, PAPER_SCALE_SET
from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike, is_stream
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.dataset_names import is_published_name
from neural_algonometry.datasets.downloads import ICLR_2018

from ..analysis.published import TABLE_3_DEPTHS
from ..engines.backend import DEFAULT_DEVICE
from ..engines.engine_registry import FAST_ENGINE, TORCH_ENGINE, TRAINING_ENGINE_NAMES, select_training_engine
from ..models.plugins import ModelReference, resolve_model_names
from ..models.registry import MODELS, ModelEntry, get_model_class, get_model_entry, is_trainable
from ..models.trainable import TrainableModel
from ..training.dry_run import validate_network
from ..training.presets import ABLATIONS, MODULE_BASELINES, PAPER_DEPTHS, PRESETS, TREE_SMU
from ..training.settings import DATA_SETTINGS, Settings

_PAPER_PARTS = ("table2", "table3", "completion", "function")
_BUNDLED_PARTS = (*_PAPER_PARTS, "transfer", "depth", "ablation", "evaluations")
PARTS = (*_BUNDLED_PARTS, "plus_data", "class_completion", "baselines")
# For each preset, where None is the bundled data: the parts that run by default, and those that run on request.
PRESET_PARTS: dict[str | None, tuple[tuple[str, ...], tuple[str, ...]]] = {
    None: (_BUNDLED_PARTS, ("plus_data", "baselines")),
    ICLR_2018: (_PAPER_PARTS, ("plus_data", "baselines")),
    TREE_SMU: (("depth", "class_completion"), ("baselines",)),
}
_TREE_SMU_NETWORKS = ("nnTreeSequel", "lstmTreeSequel", "smuTreeSequel", "bestTree")
_TREE_SMU_MODELS = {
    "depth": (*_TREE_SMU_NETWORKS, "numericCheck"),
    "class_completion": _TREE_SMU_NETWORKS,
    "baselines": ("lstmTreeSequel", "smuTreeSequel", *MODULE_BASELINES),
}
_BASELINE_MODELS = ("nnTree", "lstmTree", *MODULE_BASELINES)
_PLUS_DATA_PAIRS = (("nnTree", "nnTreeInpOut"), ("lstmTree", "lstmTreeInpOut"))
_PLUS_DATA_FRACTIONS = (0.1, 0.3, 1.0)
_ICLR_2018_TRAINING_ROWS = 15_000  # approximately, in the bundled set too
EVALUATION_COUNTS, EVALUATION_DECIMALS = (100, 300, 1000, 3000, 10_000), (2, 4, None)
_ABLATION_DEV_FRACTION = 0.15  # the steps are too close to tell apart on the usual split
_NO_EXTRA_DATA_LABEL = ", training split alone"
_DEFAULT_DATASETS = {"data": PAPER_SCALE_SET, "hard_data": HARD_SET, "deep_data": DEEP_SET}
_DATA_ARGUMENTS_BY_PART = {
    "transfer": ("data", "hard_data"),
    "depth": ("deep_data",),
    "ablation": ("hard_data",),
    "evaluations": ("hard_data",),
    "baselines": ("hard_data", "deep_data"),
}
_DATASET_LABELS = {PAPER_SCALE_SET: "paper-scale", HARD_SET: "hard", DEEP_SET: "deep"}


class Row(NamedTuple):
    """A row of a table or a curve of a plot: one experiment, repeated over seeds."""

    part: str
    label: str
    settings: Settings
    seeds: int
    is_rescored: bool = False  # by the paper's rule for SymPy or for the majority class: see analysis/rescoring.py

    @property
    def entry(self) -> ModelEntry:
        return get_model_entry(self.settings.model)


@validate_arguments(models=str | type | Collection[str | type] | None)
@dataclass(frozen=True)
class Plan:
    """What to reproduce, and on what scale. The defaults are the reproduction on the bundled data."""

    parts: Collection[str] | None = None  # None is the default parts of `preset`
    models: Collection[ModelReference] | None = (
        None  # as `Settings.of` takes them; None is the built-in ones of `parts`
    )
    data: PathLike | None = None  # in place of the paper-scale set
    deep_data: PathLike | None = None  # in place of the deep set
    seeds: int = 3
    blanks: int = 1000  # of each kind, for completion
    sample: int | None = None  # use only so many equations of each file
    ceilings: Mapping[str, float] = field(default_factory=dict)  # upper limits on every network's settings
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # values to choose from, for every network
    hard_data: PathLike | None = None  # in place of the hard set
    engine: str | None = None  # None is the fastest engine that supports each network
    preset: str | None = None  # "iclr2018" or "treesmu" for the authors' data; None for the bundled data
    derived: bool = False  # include the runs on derived equations, even if `parts` and `models` do not name them
    paired_seeds: int = 10  # of the part plus_data
    device: str | None = None  # of every network; any but the CPU selects the torch engine

    def __post_init__(self) -> None:
        if self.preset not in PRESET_PARTS:
            raise InputError(f"{format_argument('preset')} must be {ICLR_2018} or {TREE_SMU}, not {self.preset!r}")
        available = sum(PRESET_PARTS[self.preset], ())
        if unknown := [part for part in self.parts or () if part not in available]:
            scope = f" for {format_argument('preset', self.preset)}" if self.preset else ""
            raise InputError(f"unknown part {unknown[0]!r}{scope}: choose from {', '.join(available)}")
        if self.preset and (
            given := [
                argument for argument in (*_DEFAULT_DATASETS, "derived") if getattr(self, argument) not in (None, False)
            ]
        ):
            raise InputError(
                f"{format_argument('preset')} selects the data, so it excludes {format_argument(given[0])}"
            )
        if self.models is not None:
            object.__setattr__(self, "models", names := resolve_model_names(self.models))
            for name in names:
                validate_network(name, self.engine)
        if self.engine not in (None, *TRAINING_ENGINE_NAMES):
            raise InputError(f"unknown engine {self.engine!r}: choose from {', '.join(TRAINING_ENGINE_NAMES)}")
        for name in ("seeds", "paired_seeds"):
            if not 1 <= getattr(self, name) <= 100:
                raise InputError(f"{format_argument(name)} must be from 1 to 100, not {getattr(self, name)}")

    @classmethod
    @validate_arguments
    def quick(cls, **changes: Any) -> Plan:
        """Return a plan of short runs on a sample of the data, with `changes` to its fields."""
        ceilings = {"epochs": 12, "batch_size": 128, "num_hidden": 50, "derived": 3000, "evaluations": 300}
        return cls(**{"seeds": 1, "paired_seeds": 2, "blanks": 30, "sample": 3000, "ceilings": ceilings, **changes})

    def list_rows(self) -> list[Row]:
        """Return the rows of the selected parts and models. Raise InputError if there are none."""
        parts = self.parts
        if parts is None:
            parts = [part for part in PRESET_PARTS[self.preset][0] if part != "ablation" or self._includes_derived]
        rows = [row for part in PARTS if part in parts for row in self._build_rows(part)]
        if not rows:
            raise InputError(f"nothing to run: none of these models is in {', '.join(parts)}")
        return rows

    @property
    def _includes_derived(self) -> bool:
        """Whether runs on synthetic equations are requested. Generating those takes longer than all other runs."""
        return self.derived or "bestTree" in (self.models or ())

    def get_data_files(self, part: str) -> dict[str, str]:
        """Return the data files that `part` uses, by argument name."""
        if self.preset:
            return {argument: name for argument, name in PRESETS[self.preset].items() if argument in DATA_SETTINGS}
        return {
            argument: self._resolve_dataset(_DEFAULT_DATASETS[argument])
            for argument in _DATA_ARGUMENTS_BY_PART.get(part, ("data",))
        }

    def get_transfer_datasets(self) -> dict[str, str]:
        """Return the distinct files that the transfer table trains and tests on, by their labels in it."""
        files = self.get_data_files("transfer").values()
        paths = dict.fromkeys(f if is_stream(f) or is_published_name(f) else Path(f).absolute() for f in files)
        names = [_DATASET_LABELS.get(Path(path), Path(path).name) for path in paths]
        if len(set(names)) < len(names):
            names = [f"{ordinal} {name}" for ordinal, name in zip(("first", "second"), names, strict=True)]
        return dict(zip(names, map(str, paths), strict=True))

    def _build_rows(self, part: str) -> list[Row]:
        if part == "ablation":
            return [
                Row(
                    part,
                    label,
                    self._adapt_settings(Settings.of(dev_fraction=_ABLATION_DEV_FRACTION, **changes), HARD_SET),
                    1,
                )
                for label, changes in ABLATIONS.items()
                if self.models is None or changes["model"] in self.models
            ]
        if part == "plus_data":
            return self._build_paired_rows()
        rows = [
            Row(part, entry.label, self._build_settings(part, model), self.seeds if entry.seeded else 1)
            for model in self._list_models(part)
            for entry in [get_model_entry(model)]
        ]
        if part == "evaluations":
            return [variant for row in rows for variant in self._expand_evaluation_counts(row)]
        if part == "baselines" and not self.preset:
            hard_rows = [row._replace(settings=self._adapt_settings(row.settings, HARD_SET)) for row in rows]
            rows = hard_rows + [
                row._replace(settings=self._build_settings("depth", row.settings.model)) for row in rows
            ]
        if part in ("table2", "completion"):
            rows = [variant for row in rows for variant in (*_build_rows_without_evaluations(row), row)]
        rows = [row._replace(label=row.label + _describe_extra_data(row.settings)) for row in rows]
        if part in ("table2", "table3"):
            rows = [row._replace(is_rescored=row.entry.is_majority) for row in rows]
        if part == "table2":
            return [scored for row in rows for scored in _expand_scorings(row)]
        if part == "transfer":
            return [
                row._replace(label=f"{row.label}, trained on {name}", settings=replace(row.settings, data=path))
                for row in rows
                for name, path in self.get_transfer_datasets().items()
            ]
        if part == "table3":
            return [
                row._replace(settings=replace(row.settings, train_depth=train, test_depth=test))
                for train, test in TABLE_3_DEPTHS
                for row in rows
            ]
        return [row._replace(seeds=1) for row in rows] if part == "function" else rows

    def _build_paired_rows(self) -> list[Row]:
        """Return two rows for each cell and training fraction: without and with function evaluations.

        Both have the settings and the split of the second, so they differ only in the function evaluations. A smaller
        fraction gets more epochs, to keep the number of steps.
        """
        rows = []
        for pair in _PLUS_DATA_PAIRS:
            if self.models is not None and not set(pair) & set(self.models):
                continue
            settings = self._build_settings("plus_data", pair[1])
            for fraction in _PLUS_DATA_FRACTIONS:
                epochs = round(settings.optimizer_config.get_epoch_count(_ICLR_2018_TRAINING_ROWS) / fraction)
                sampled = replace(settings, train_fraction=fraction, epochs=min(epochs, self._get_epoch_limit()))
                rows += [
                    Row("plus_data", get_model_entry(model).label, replace(sampled, model=model), self.paired_seeds)
                    for model in pair
                ]
        return rows

    def _get_epoch_limit(self) -> int:
        return int(self.ceilings.get("epochs", 10**6))

    def _expand_evaluation_counts(self, row: Row) -> list[Row]:
        """Return `row` at each count and precision of black-box evaluations, on the hard dataset."""
        limit = self.ceilings.get("evaluations", inf)
        points = [
            (0, None),
            *((n, decimals) for decimals in EVALUATION_DECIMALS for n in EVALUATION_COUNTS if n <= limit),
        ]
        settings = replace(row.settings, data=self._resolve_dataset(HARD_SET))
        runs = (replace(settings, evaluations=count, evaluation_decimals=decimals) for count, decimals in points)
        return [
            row._replace(label=row.label + (_describe_extra_data(run) or _NO_EXTRA_DATA_LABEL), settings=run, seeds=1)
            for run in runs
        ]

    def _list_models(self, part: str) -> list[str]:
        if self.preset == TREE_SMU:
            return [model for model in MODELS if model in (self.models or _TREE_SMU_MODELS[part])]
        if part == "baselines":
            return [model for model in MODELS if model in (self.models or _BASELINE_MODELS)]

        def is_included(model: str) -> bool:
            entry = get_model_entry(model)
            if self.models is None:
                if self.preset and not (entry.published or "function" in (entry.parts or ())):
                    return False  # not in the paper
                if model == "bestTree" and not self._includes_derived:
                    return False
            if entry.parts is not None:
                return part in entry.parts
            if self.models is None:  # its class is not imported, since that may need PyTorch
                return False
            return part != "evaluations" and (part != "function" or get_model_class(model).decodes)

        return [model for model in MODELS if (self.models is None or model in self.models) and is_included(model)]

    def _build_settings(self, part: str, model: str) -> Settings:
        if self.preset:
            return self._adapt_settings(Settings.of(self.preset, model=model), None)
        if part == "depth":
            return self._adapt_settings(Settings.of("deep", model=model), DEEP_SET)
        # The depths decide the split, so `best` needs the same depths to get the same test equations.
        settings = Settings.of(get_model_entry(model).preset, model=model, **PAPER_DEPTHS)
        return self._adapt_settings(settings, PAPER_SCALE_SET)

    def _resolve_dataset(self, bundled_path: Path) -> str:
        """Return the path that replaces `bundled_path` in this plan, or else `bundled_path`."""
        given = {PAPER_SCALE_SET: self.data, HARD_SET: self.hard_data, DEEP_SET: self.deep_data}[bundled_path]
        if given is None:
            return str(bundled_path)
        # A Path is always a file.
        return str(BUNDLED_DATASETS.get(given, given) if isinstance(given, str) else Path(given).absolute())

    def _adapt_settings(self, settings: Settings, bundled_path: Path | None) -> Settings:
        """Return `settings` with this plan's `ceilings` and engine, and with its data in place of `bundled_path`."""
        if bundled_path:
            settings = replace(settings, data=self._resolve_dataset(bundled_path))
        if not is_trainable(settings.model):
            evaluations = int(min(settings.evaluations, self.ceilings.get("evaluations", inf)))
            return replace(settings, evaluations=evaluations)
        values = {name: getattr(settings, name) for name in self.ceilings}  # None depends on the data
        capped: dict[str, Any] = {
            name: min(limit, inf if values[name] is None else values[name]) for name, limit in self.ceilings.items()
        }
        device = None if self.device == DEFAULT_DEVICE else self.device
        engine = self.engine or (TORCH_ENGINE if device else _select_fastest_engine(get_model_class(settings.model)))
        return replace(settings, **{"engine": engine, "device": device, **capped})


@cache
def _select_fastest_engine(network_class: type[TrainableModel]) -> str:
    """Return the name of the fastest engine that supports `network_class`, even if it prefers the reference engine."""
    return FAST_ENGINE if network_class.in_the_paper else select_training_engine(network_class()).name


def _build_rows_without_evaluations(row: Row) -> list[Row]:
    """Return a control row without black-box evaluations, if `row` uses any, to separate the model from its data."""
    if not row.settings.evaluations:
        return []
    return [row._replace(label=row.label + _NO_EXTRA_DATA_LABEL, settings=replace(row.settings, evaluations=0))]


def _describe_extra_data(settings: Settings) -> str:
    """Return a label suffix for the data that `settings` uses in addition to the training split."""
    if settings.evaluations:
        decimals = settings.evaluation_decimals
        precision = "in full" if decimals is None else f"to {decimals} decimals"
        return f" + {settings.evaluations:,} evaluations a function, {precision}"
    return f" + {settings.derived:,} derived equations" if settings.derived else ""


def _expand_scorings(row: Row) -> list[Row]:
    """Return `row`, or two rows if its model abstains: with undecided equations as errors, and as false."""
    if not row.entry.abstains:
        return [row]
    return [row._replace(is_rescored=True), row._replace(label=f"{row.label}, undecided as false")]
