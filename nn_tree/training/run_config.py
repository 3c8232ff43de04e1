"""A run's config.json: building it, and checking a resumed run against it."""

import logging
import platform
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path

from neural_algonometry.common.bundled_data import PAPER_SCALE_SET
from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import is_stream
from neural_algonometry.datasets.dataset_names import is_published_name
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS, FunctionSet

from ..engines.backend import DEFAULT_DEVICE
from ..engines.engine_registry import FAST_ENGINE, TORCH_ENGINE, get_engine
from ..engines.pytorch.availability import is_device_available, require_device
from ..inference.loading import has_code_changed
from ..models.plugins import compute_model_digest
from ..runs.checkpoint import load_checkpoint
from ..runs.function_digest import compute_custom_functions_digest
from ..runs.input_paths import PATH_SETTINGS, PIPE, compute_input_hash, find_input, serialize_settings
from ..runs.migrations import get_input_hash, is_default_dataset, is_same_input, list_retuned_settings
from ..runs.run_directory import FORMAT_VERSION, Record, RunFolder, write_json
from .presets import PRESETS_VERSION
from .settings import Settings, list_unused_settings

_RUNTIME_SETTINGS = ("engine", "device")  # these may change when a run resumes
log = logging.getLogger("nn_tree")


def build_config(settings: Settings, data_hashes: Mapping[str, str], functions: FunctionSet, run: RunFolder) -> Record:
    """Return the config of `run`, without its engine. `data_hashes` has the SHA-256 of each data file, by setting."""
    hashes: Record = dict(data_hashes)
    if settings.init:
        hashes["init"] = compute_input_hash(settings.init)
    if digest := compute_model_digest(settings.model):
        hashes["model"] = digest
    unused_names = list_unused_settings(settings.model)
    used_settings = {name: value for name, value in asdict(settings).items() if name not in unused_names}
    return {
        "format_version": FORMAT_VERSION,
        "settings": serialize_settings(used_settings, run),
        "seed": settings.seed,
        "sha256": hashes,
        "presets_version": PRESETS_VERSION,
        **build_functions_record(functions),
    }


def build_functions_record(functions: FunctionSet) -> Record:
    """Return the config entry with the arities and digest of `functions`, which is empty for the paper's."""
    digest = compute_custom_functions_digest(functions)
    return {"functions": {"arities": functions.to_arities(), "sha256": digest}} if digest else {}


def build_engine_record(engine_name: str | None) -> Record:
    """Return the config entries for `engine_name` (None if the model is not a network) and its library versions."""
    libraries = ("numpy", *(get_engine(engine_name).libraries if engine_name else ()))
    versions = {"python": platform.python_version(), **{name: metadata.version(name) for name in libraries}}
    return {"engine": engine_name, "versions": versions}


def resolve_engine_name(settings: Settings, resumed_run: RunFolder | None) -> str | None:
    """Return the engine that `settings` request, else that of `resumed_run`, or FAST_ENGINE if that is unavailable.

    None selects the network's default. An unavailable requested engine or device raises before any data is read.
    """
    if settings.device and settings.device != DEFAULT_DEVICE:
        require_device(settings.device)
    if requested := settings.requested_engine:
        get_engine(requested).require_available()
        return requested
    recorded = resumed_run.engine() if resumed_run else None
    return FAST_ENGINE if recorded and not get_engine(recorded).is_available() else recorded


def restore_device(settings: Settings, run: RunFolder) -> Settings:
    """Return `settings` with the device of `run`, unless they name a device or another engine, or it is unavailable."""
    device = run.config()["settings"].get("device") or DEFAULT_DEVICE
    if device == DEFAULT_DEVICE or settings.device or settings.engine not in (None, TORCH_ENGINE):
        return settings
    if get_engine(TORCH_ENGINE).is_available() and is_device_available(device):
        return replace(settings, device=device)
    log.warning("This run was on the %s device, which is not available here. It continues on the CPU.", device)
    return settings


def record_engine_change(run: RunFolder, engine_name: str, epoch_count: int, settings: Settings) -> None:
    """Record `engine_name` and `settings.device` for the rest of `epoch_count` epochs, and warn of another engine."""
    config, previous_engine = run.config(), run.engine()
    previous_device = config["settings"].get("device") or DEFAULT_DEVICE
    has_new_device = previous_device != (settings.device or DEFAULT_DEVICE)
    if engine_name == previous_engine and not has_new_device:
        return
    finished_count = len(checkpoint.history) if (checkpoint := load_checkpoint(run)) else 0
    if finished_count == epoch_count:
        return
    if finished_count:
        entry = {"engine": previous_engine, "versions": config.get("versions"), "last_epoch": finished_count}
        entry |= {"device": previous_device} if previous_engine == TORCH_ENGINE else {}
        config["earlier_engines"] = [*config.get("earlier_engines", ()), entry]
    if has_new_device:
        config["settings"] |= {"engine": settings.engine, "device": settings.device}  # they are validated as a pair
    if previous_engine not in (None, engine_name):
        reason = "" if settings.requested_engine else ", which does not load here"
        log.warning(
            "This run was on the %s engine%s. It continues on the %s one.", previous_engine, reason, engine_name
        )
    write_json(run.config_file, config | build_engine_record(engine_name))


def restore_settings(settings: Settings, run: RunFolder) -> Settings:
    """Return `settings` with the preset values that `run` started with, and with the current paths of its inputs."""
    config = run.config()
    if "fits" in config:
        raise InputError(f"{run.path}: save_run wrote this run: train on from it with {format_argument('init')}")
    recorded, changes = Settings.of(**config["settings"]), {}
    if names := list_retuned_settings(config, settings.preset, PRESETS_VERSION):
        preset = Settings.of(settings.preset, model=settings.model)
        changes = {name: getattr(recorded, name) for name in names if getattr(settings, name) == getattr(preset, name)}
    for name in PATH_SETTINGS:
        path = getattr(settings, name) or (str(PAPER_SCALE_SET) if name == "data" else None)
        if not path or is_published_name(path) or is_stream(path):
            continue
        if path == getattr(recorded, name) or is_default_dataset(path):
            changes[name] = _locate_input(name, path, get_input_hash(config, name), run)
    return replace(settings, **changes)


def _locate_input(setting_name: str, stored_path: str, sha256: str | None, run: RunFolder) -> Path:
    """Return the current path of the input `setting_name` of `run`. Raise InputError if it does not exist."""
    if sha256 and compute_input_hash(stored_path) == sha256:
        return Path(stored_path)
    if path := find_input(stored_path, sha256, run):
        return path
    if Path(stored_path).exists():  # its content differs, which `require_same_settings` reports
        return Path(stored_path)
    reason = "came through a pipe" if stored_path == PIPE else f"is no longer at {stored_path}"
    raise InputError(f"{run.path}: cannot resume: its {format_argument(setting_name)} {reason}; give it again")


def require_same_settings(run: RunFolder, config: Record) -> None:
    """Raise InputError if `config` differs from that of `run` in an input's content, or in a non-runtime setting."""
    recorded_config = run.config()
    recorded = asdict(Settings.of(**recorded_config["settings"]))
    for name, value in config["settings"].items():
        prefix = f"{run.path}: cannot resume: {format_argument(name)}"
        if name in PATH_SETTINGS:  # a file may move, so its content is compared
            if not is_same_input(recorded_config, name, config["sha256"].get(name)):
                raise InputError(f"{prefix} differs from what the run started with")
        elif recorded[name] != value and name not in _RUNTIME_SETTINGS:
            raise InputError(f"{prefix} was {recorded[name]}, and is now {value}")


def require_same_code(run: RunFolder) -> None:
    """Raise InputError if the code of the user-defined model of `run` has changed."""
    if has_code_changed(run):
        name = run.config()["settings"]["model"]
        raise InputError(f"{run.path}: cannot resume: the code of {name} has changed since the run started")


def require_same_functions(run: RunFolder, functions: FunctionSet) -> None:
    """Raise InputError if `functions` differs in names, arities, values or axioms from the set that `run` records."""
    record = run.config().get("functions")
    if record != build_functions_record(functions).get("functions"):
        recorded = FunctionSet.from_arities(record["arities"]) if record else PAPER_FUNCTIONS
        difference = describe_difference(recorded, functions) or "other values or axioms for its functions"
        hint = f"{'give the same' if record else 'drop'} {format_argument('functions')}"
        raise InputError(f"{run.path}: cannot resume: it started with {difference}: {hint}")


def describe_difference(recorded: FunctionSet, current: FunctionSet) -> str:
    """Describe the first name or arity in which `recorded` differs from `current`. Return "" if there is none."""
    recorded_arities, current_arities = recorded.to_arities(), current.to_arities()
    if extra := [name for name in recorded_arities if name not in current_arities]:
        return f"a block for {extra[0]}"
    if missing := [name for name in current_arities if name not in recorded_arities]:
        return f"no block for {missing[0]}"
    changed = (
        f"arity {arity} for {name}" for name, arity in recorded_arities.items() if current_arities[name] != arity
    )
    return next(changed, "")
