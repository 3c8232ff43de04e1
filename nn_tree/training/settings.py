"""Every setting of a run, declared once with its default, its flag and its valid values."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any, TypeVar

from neural_algonometry.common.bundled_data import BUNDLED_DATASETS
from neural_algonometry.common.cli import format_argument, format_flag
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import format_suggestion, validate_arguments
from neural_algonometry.datasets.dataset_names import DATASET_NAMES
from neural_algonometry.datasets.downloads import ICLR_2018
from neural_algonometry.datasets.splits import SPLIT_METHODS, STRATIFIED
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS, current_functions
from neural_algonometry.expressions.grammar import MAX_DEPTH

from ..engines.backend import DEFAULT_DEVICE, DEVICES
from ..engines.engine_registry import REFERENCE_ENGINE, TORCH_ENGINE, TRAINING_ENGINE_NAMES
from ..inference.loading import BUNDLED_MODELS, resolve_run_path
from ..models.plugins import resolve_model_name
from ..models.registry import MODELS, get_model_class, get_model_entry, is_trainable
from ..runs.migrations import is_recorded_setting
from .configs import DataConfig, Depths, NetworkConfig, OptimizerConfig, SynthesisConfig
from .presets import PRESETS, get_preset_values

DATA_SETTINGS = ("data", "test_data", "dev_data")
OPTIMIZERS = ("adam", "sgd", "nag", "rmsprop", "adagrad", "adadelta")
_NETWORK_SETTINGS = (
    *("num_hidden", "dropout", "epochs", "batch_size", "optimizer", "lr", "schedule", "wd"),
    *("shuffle", "symmetries", "derived", "refilled", "device"),
)
_MAX_LISTED_CHOICES = 16  # in an error message
_EVALUATION_SETTINGS = ("evaluations", "evaluation_decimals")
_ConfigT = TypeVar("_ConfigT", DataConfig, SynthesisConfig, NetworkConfig, OptimizerConfig)
_Rule = tuple[str, Callable[[Any], bool]]  # a description of the valid values, and a predicate


def _build_integer_rule(low: int, high: int) -> _Rule:
    return f"an integer from {low} to {high:,}", lambda value: low <= value <= high


def _build_choice_rule(names: Any) -> _Rule:
    return f"one of {', '.join(names)}", lambda value: value in names


_ANY: _Rule = "", lambda value: True
# The optimizers take float32, and may fail on a number outside its range.
_POSITIVE: _Rule = "a number from 1e-20 to 1e30", lambda value: 1e-20 <= value <= 1e30
_NOT_NEGATIVE: _Rule = f"zero or {_POSITIVE[0]}", lambda value: value == 0 or _POSITIVE[1](value)
_FRACTION: _Rule = "at least 0 and below 1", lambda value: 0 <= value < 1
_NONZERO_FRACTION: _Rule = "above 0 and at most 1", lambda value: 0 < value <= 1
_DEPTHS: _Rule = (
    f"depths from 1 to {MAX_DEPTH + 1}",
    lambda depths: all(1 <= depth <= MAX_DEPTH + 1 for depth in depths),
)
_PATH: _Rule = "a path", bool  # an unset shell variable must not choose the default
_FUNCTION_NAME: _Rule = (
    f"{_build_choice_rule(PAPER_FUNCTIONS.names)[0]}, or a user-defined function",
    lambda name: name in current_functions(),
)
_DEFAULT_DEPTHS = "default: the preset's, which is 1-4 for paper; all depths of a --data file if no --preset is given"
_SEED = _build_integer_rule(0, 2**31 - 1)
# These accept more than their annotations say, such as a Path or a range.
_SELF_VALIDATED: dict[str, Any] = dict.fromkeys((*DATA_SETTINGS, "model", "init", "train_depth", "test_depth"), object)


def parse_depths(text: str) -> Depths:
    """Parse the flag value `text`, such as `1,3,4` or `1-7`. Raise ArgumentTypeError if it is invalid."""
    depths: list[int] = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        try:
            low, high = int(first), int(last if dash else first)
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected depths as in 1,3,4 or 1-7, not {text!r}") from None
        if not low <= high <= MAX_DEPTH + 1:
            raise argparse.ArgumentTypeError(f"expected ascending depths up to {MAX_DEPTH + 1}, not {text!r}")
        depths += range(low, high + 1)
    return tuple(depths)


def _convert_value(value: Any, parse: Callable[[str], Any]) -> Any:
    """Return `value` as the built-in type that `parse` returns, or None if its type is incompatible."""
    if parse is parse_depths:
        depths = {_convert_value(depth, int) for depth in value} if isinstance(value, Iterable) else {None}
        return None if None in depths else tuple(sorted(depths)) or None
    accepted_types: dict[Any, Any] = {str: (str, PurePath), int: Integral, float: Real, bool: bool}
    return (
        parse(value)
        if isinstance(value, accepted_types[parse]) and isinstance(value, bool) == (parse is bool)
        else None
    )


def _declare_setting(default: Any, parse: Callable[[str], Any], help_text: str, rule: _Rule = _ANY) -> Any:
    return field(default=default, metadata={"parse": parse, "help": help_text, "rule": rule})


@validate_arguments(on_error=True, **_SELF_VALIDATED)
@dataclass(frozen=True)
class Settings:
    """The settings of one run. Create them with `Settings.of(preset, ...)`, which applies the model's preset values."""

    preset: str = _declare_setting(
        "paper", str, "the values to start from; any other flag overrides them", _build_choice_rule(PRESETS)
    )
    model: str = _declare_setting(
        "lstmTreeInpOut", str, "what to train: FILE.py:CLASS, MODULE:CLASS, or a name", _build_choice_rule(MODELS)
    )

    data: str | None = _declare_setting(
        None, str, f"a labelled file, or a dataset: {', '.join(DATASET_NAMES)} (default: the preset's)", _PATH
    )
    test_data: str | None = _declare_setting(
        None, str, "test on this file or dataset, and train on all of --data", _PATH
    )
    dev_data: str | None = _declare_setting(
        None, str, "select the epoch on this file or dataset, in place of a part of --data", _PATH
    )
    train_depth: Depths | None = _declare_setting(
        None, parse_depths, f"depths to train on, as in 1,2,3 or 1-7 ({_DEFAULT_DEPTHS})", _DEPTHS
    )
    test_depth: Depths | None = _declare_setting(None, parse_depths, f"depths to test on ({_DEFAULT_DEPTHS})", _DEPTHS)
    exclude_func: str | None = _declare_setting(None, str, "move equations that use it to the test set", _FUNCTION_NAME)
    test_fraction: float = _declare_setting(0.2, float, "the fraction of --data held out for the test", _FRACTION)
    dev_fraction: float = _declare_setting(
        0.05, float, "the fraction of the rest that chooses the epoch; 0 keeps the last", _FRACTION
    )
    split_seed: int = _declare_setting(0, int, "seeds the split, which is independent of --seed", _SEED)
    split: str = _declare_setting(
        STRATIFIED, str, "the method that selects the test equations", _build_choice_rule(SPLIT_METHODS)
    )
    train_fraction: float = _declare_setting(
        1.0, float, "train on this fraction of the training split, sampled with --seed", _NONZERO_FRACTION
    )

    num_hidden: int = _declare_setting(50, int, "the size of a node's state", _build_integer_rule(1, 1024))
    dropout: float = _declare_setting(0.0, float, "on each block's pre-activations", _FRACTION)
    init: str | None = _declare_setting(
        None, str, "start from these weights: a run directory, a .params file or pretrained-lstm", _PATH
    )

    epochs: int | None = _declare_setting(
        None,
        int,
        "passes over the training equations (default: 10 to 400, fewer for more data)",
        _build_integer_rule(1, 10**6),
    )
    batch_size: int = _declare_setting(384, int, "equations in a bucket", _build_integer_rule(1, 1_000_000))
    optimizer: str = _declare_setting("adam", str, "the update rule", _build_choice_rule(OPTIMIZERS))
    lr: float = _declare_setting(0.06, float, "the learning rate", _POSITIVE)
    schedule: str = _declare_setting(
        "cosine", str, "how the learning rate changes", _build_choice_rule(("cosine", "constant"))
    )
    wd: float = _declare_setting(2e-5, float, "weight decay", _NOT_NEGATIVE)
    shuffle: bool = _declare_setting(True, bool, "take the buckets in a new order each epoch")
    symmetries: bool = _declare_setting(
        False, bool, "swap sides and commutative arguments, and rename variables, at random"
    )
    derived: int = _declare_setting(
        0, int, "new equations to derive from the true training ones", _build_integer_rule(0, 2_000_000)
    )
    refilled: float = _declare_setting(
        0.0, float, "the fraction of true equations to copy with one part refilled", _FRACTION
    )
    evaluations: int = _declare_setting(
        0, int, "for valueTree: black-box evaluations of each function", _build_integer_rule(0, 1_000_000)
    )
    evaluation_decimals: int | None = _declare_setting(
        None, int, "round their results to so many decimals", _build_integer_rule(0, 12)
    )
    engine: str | None = _declare_setting(
        None,
        str,
        f"{', '.join(TRAINING_ENGINE_NAMES)} (default: {REFERENCE_ENGINE} for the paper's six classes, where it loads)",
        _build_choice_rule(TRAINING_ENGINE_NAMES),
    )
    seed: int = _declare_setting(0, int, "seeds the weights, the batches and dropout", _SEED)
    device: str | None = _declare_setting(
        None,
        str,
        f"{', '.join(DEVICES)} (default: {DEFAULT_DEVICE}); any other selects the {TORCH_ENGINE} engine",
        _build_choice_rule(DEVICES),
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is None and setting.default is None:
                continue
            expected, is_valid = setting.metadata["rule"]
            converted = _convert_value(value, setting.metadata["parse"])
            if converted is None or not is_valid(converted):
                choices = expected.removeprefix("one of ").split(", ") if expected.startswith("one of ") else ()
                if len(choices) > _MAX_LISTED_CHOICES:
                    listed, omitted_count = choices[:_MAX_LISTED_CHOICES], len(choices) - _MAX_LISTED_CHOICES
                    expected = f"one of {', '.join(listed)} or {omitted_count} others"
                problem = f"must be {expected or 'true or false'}, not {value!r}{format_suggestion(value, choices)}"
                raise InputError(f"{format_argument(setting.name)} {problem}")
            if setting.name in DATA_SETTINGS and converted in DATASET_NAMES:
                # A Path is always a file. A published dataset keeps its name, so that only a run downloads it.
                converted = (
                    str(BUNDLED_DATASETS.get(converted, converted)) if isinstance(value, str) else f"./{converted}"
                )
            elif setting.name == "init" and converted in BUNDLED_MODELS:
                converted = str(resolve_run_path(value)) if isinstance(value, str) else f"./{converted}"
            object.__setattr__(self, setting.name, converted)
        if self.device not in (None, DEFAULT_DEVICE) and self.engine not in (None, TORCH_ENGINE):
            raise InputError(
                f"{format_argument('device', self.device)} needs {format_argument('engine', TORCH_ENGINE)}: "
                f"the {self.engine} engine runs only on the CPU"
            )

    @property
    def requested_engine(self) -> str | None:
        """The engine that `engine` names or that `device` requires, or None for the default."""
        return self.engine if self.device in (None, DEFAULT_DEVICE) else TORCH_ENGINE

    @property
    def data_config(self) -> DataConfig:
        """The settings that select and split the data."""
        return self._extract_config(DataConfig)

    @property
    def synthesis_config(self) -> SynthesisConfig:
        """The settings of the synthetic training equations."""
        return self._extract_config(SynthesisConfig)

    @property
    def network_config(self) -> NetworkConfig:
        """The settings that define a network and its initial weights."""
        return self._extract_config(NetworkConfig)

    @property
    def optimizer_config(self) -> OptimizerConfig:
        """The settings of the training loop."""
        return self._extract_config(OptimizerConfig)

    @property
    def fit_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `fit` that a model other than a network declares in its `fit_settings`."""
        return {name: getattr(self, name) for name in getattr(get_model_class(self.model), "fit_settings", ())}

    def _extract_config(self, config_class: type[_ConfigT]) -> _ConfigT:
        return config_class(**{setting.name: getattr(self, setting.name) for setting in fields(config_class)})

    @classmethod
    @validate_arguments
    def of(cls, preset: str | None = None, **overrides: Any) -> Settings:
        """Return the values of `preset` (by default `paper`), with `overrides` applied.

        `model` may be a name, "path/to/file.py:Class", "module:Class", or a class.
        """
        if unknown := sorted(set(overrides) - {setting.name for setting in fields(cls)}):
            hint = format_suggestion(unknown[0], (setting.name for setting in fields(cls)))
            raise InputError(f"unknown setting {unknown[0]!r}{hint}")
        if isinstance(overrides.get("model"), str | type):
            overrides["model"] = resolve_model_name(overrides["model"])
        given = cls(preset="paper" if preset is None else preset, **overrides)  # validates the names before the look-up
        values = get_preset_values(given.preset, overrides.get("model"))
        # One range for both splits only narrows the data, so any explicit depth or data overrides it.
        if values.get("train_depth") == values.get("test_depth"):
            is_other_data = preset is None and given.data and given.data != ICLR_2018
            if overrides.keys() & {"train_depth", "test_depth"} or is_other_data:
                values = {**values, "train_depth": None, "test_depth": None}
            elif given.test_data:
                values = {**values, "test_depth": None}
        if overrides.get("dev_fraction") is not None and "dev_data" not in overrides:
            values = {**values, "dev_data": None}
        if given.dev_data or (values.get("dev_data") and "dev_data" not in overrides):
            if overrides.get("dev_fraction"):
                names = " and ".join(map(format_argument, ("dev_data", "dev_fraction")))
                raise InputError(f"{names} both select the development equations: give one of them")
            values = {**values, "dev_fraction": 0.0}
        return cls(preset=given.preset, **{**values, **overrides})


def list_unused_settings(model: str) -> list[str]:
    """Return the settings that `model` ignores. They are rejected if given, and omitted from the run's config."""
    if is_trainable(model):
        return []
    return [name for name in _NETWORK_SETTINGS if name not in get_model_class(model).fit_settings]


def reject_unused_settings(
    settings: Settings, resumed_config: Mapping[str, Any], given_names: Iterable[str] = ()
) -> None:
    """Raise InputError for an unused setting that is in `given_names`, or differs from its default and its preset.

    A value that `resumed_config` records is accepted. That config is empty for a new run.
    """
    model = settings.model
    if settings.init and not is_trainable(model):
        raise InputError(f"{format_argument('init')} needs a network, and {model} is none")
    preset = Settings.of(settings.preset, model=model)
    used = getattr(get_model_class(model), "fit_settings", ())
    for name in _EVALUATION_SETTINGS:
        value = getattr(settings, name)
        if (
            name not in used
            and value != getattr(Settings, name)
            and not is_recorded_setting(resumed_config, name, value)
        ):
            raise InputError(f"{format_argument(name)} is for valueTree: {model} learns from equations alone")
    rejected = []
    for name in list_unused_settings(model):
        value = getattr(settings, name)
        is_given = name in given_names or value not in (getattr(preset, name), getattr(Settings, name))
        if is_given and not is_recorded_setting(resumed_config, name, value):
            rejected.append(name)
    if rejected:
        is_built_in = isinstance(get_model_entry(model).source, str)
        hint = (
            "" if is_built_in else f". To receive them in fit, set fit_settings = {(*used, *rejected)!r} in its class"
        )
        raise InputError(
            f"{model} is not a network, and does not use {', '.join(map(format_argument, rejected))}{hint}"
        )


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each setting to `parser`. An omitted flag is absent from the namespace, so the preset applies."""
    defaults = Settings.of()
    for setting in fields(Settings):
        parse, default = setting.metadata["parse"], getattr(defaults, setting.name)
        details = [setting.metadata["rule"][0]] if parse is str and setting.default else []
        if default is not None and parse is not parse_depths:
            details.append(f"default: {default}")
        options: dict[str, Any] = {"action": argparse.BooleanOptionalAction} if parse is bool else {"type": parse}
        if parse is parse_depths:
            options.update(nargs="+", metavar="DEPTHS")
        help_text = setting.metadata["help"] + (f" ({'; '.join(details)})" if details else "")
        parser.add_argument(format_flag(setting.name), default=argparse.SUPPRESS, help=help_text, **options)


def get_given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that `arguments` has, which are those given on the command line."""
    given = {
        setting.name: getattr(arguments, setting.name) for setting in fields(Settings) if setting.name in arguments
    }
    return {name: sum(value, ()) if isinstance(value, list) else value for name, value in given.items()}
