"""Loading of a trained model from a run directory, a `.params` file or the package's data."""

import logging
import os
from pathlib import Path

from neural_algonometry.common.bundled_data import DATA_DIRECTORY, PRETRAINED_MODEL
from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.vocabulary import Vocabulary, paper_vocabulary
from neural_algonometry.expressions.functions import FunctionSet, current_functions
from neural_algonometry.truth.function_loading import use_functions

from ..models.interface import Model, Weights
from ..models.modules.module_model import ModuleModel
from ..models.params_file import LoadedWeights, get_stored_functions, read_params
from ..models.plugins import ModelReferences, has_matching_digest, require_registered_model, resolve_model_names
from ..models.registry import MODELS, find_model_name, get_model_class, is_trainable
from ..runs.function_digest import find_changed_functions
from ..runs.integrity import validate_run
from ..runs.migrations import migrate_weights
from ..runs.run_directory import RunFolder
from .trained_network import TrainedNetwork

log = logging.getLogger("nn_tree")

BUNDLED_MODELS = {"pretrained": PRETRAINED_MODEL, "pretrained-lstm": DATA_DIRECTORY / "pretrained_lstm.params"}


def resolve_run_path(run: PathLike | None) -> PathLike:
    """Return the `.params` file that a key of `BUNDLED_MODELS` names, the default model for None, or else `run`.

    Only a `str` can be such a key, and an existing file or directory of the same name takes precedence.
    """
    if run is None:
        return PRETRAINED_MODEL
    return BUNDLED_MODELS[run] if isinstance(run, str) and run in BUNDLED_MODELS and not os.path.lexists(run) else run


@validate_arguments
def load_model(
    run: PathLike | None = None,
    *,
    model: ModelReferences = None,
    allow_changed_code: bool = False,
    functions: FunctionSet | None = None,
) -> Model:
    """Return the model in `run`: a run directory, a `.params` file, or a name in `BUNDLED_MODELS`.

    `model` is the run's class if that is user-defined, in a form that `Settings.of` takes, or a list that contains it.
    Raise InputError if the run is damaged, if that class has changed and `allow_changed_code` is false, or if
    `functions` (or the default set) gives one of the run's functions another arity. Log a warning if the run is
    unfinished, or if its user-defined functions have changed. The default function set is not modified.
    """
    resolve_model_names(model)
    functions = functions or current_functions()
    path = Path(resolve_run_path(run))
    run_directory = _find_run_directory(path)
    if run_directory is not None:
        has_changed = has_code_changed(run_directory)
        validate_run(run_directory)
        if has_changed and not allow_changed_code:
            raise InputError(describe_code_change(run_directory))
        if has_changed:
            log.warning(
                "%s: the code of its model has changed since the run, so its predictions may differ.",
                run_directory.path,
            )
        if names := find_changed_functions(run_directory.config(), functions):
            log.warning(
                "%s: the values or axioms of %s have changed since the run.", run_directory.path, " or ".join(names)
            )
    is_unfinished = False
    if (
        run_directory is not None
        and (is_unfinished := not run_directory.is_finished)
        and not run_directory.weights_file.exists()
    ):
        raise InputError(f"{run_directory.path}: the run is unfinished, and has saved no weights yet")
    trained_model = read_model(path)
    try:
        trained_model.resolve_functions(functions)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if run_directory is not None and is_unfinished:
        log.warning("%s: the run is unfinished, so these are only its best weights so far.", run_directory.path)
    return trained_model


def has_code_changed(run_directory: RunFolder) -> bool:
    """Return whether the user-defined class of `run_directory` has changed. Raise InputError if it is unregistered."""
    config = run_directory.config()
    if "model" not in config["settings"]:
        return False
    require_registered_model(name := config["settings"]["model"], run_directory.path)
    stored_digest = config.get("sha256", {}).get("model")
    return stored_digest is not None and not has_matching_digest(name, stored_digest)


def describe_code_change(run: RunFolder) -> str:
    """Return the error message for a `run` whose user-defined class has changed."""
    name, override = run.config()["settings"]["model"], format_argument("allow_changed_code", True)
    return f"{run.path}: the code of {name} has changed since the run: restore it, train again, or add {override}"


def _find_run_directory(path: Path) -> RunFolder | None:
    """Return the run directory that `path` is, or whose weights file it is (following a symlink), or None."""
    if path.is_dir():
        return run_directory if (run_directory := RunFolder(path)).is_started else None
    file = Path(os.path.realpath(path)) if path.is_symlink() else path
    run_directory = RunFolder(file.parent)
    return (
        run_directory
        if file == run_directory.weights_file and run_directory.is_started and run_directory.vocabulary_file.exists()
        else None
    )


def read_model(path: Path) -> Model:
    """Return the model at `path`, a run directory or a `.params` file, without validating the run."""
    vocab: Vocabulary | None = None
    if path.is_dir():
        run_directory = RunFolder(path)
        run_directory.config()  # raises unless this is a run directory in a supported format
        path, vocab = run_directory.weights_file, run_directory.load_vocabulary()
    params_file = read_params(path, needs_checksum=vocab is not None)
    vocab = vocab or params_file.resolve_vocabulary()
    try:
        return build_model(params_file.weights, vocab)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def build_model(weights: Weights, vocab: Vocabulary | None = None) -> Model:
    """Return the model whose registry name prefixes the keys of `weights`. `vocab` defaults to the authors'.

    Older layouts are migrated. A trainable model is built from the config stored with `weights`, or if there is none,
    from the config that its class infers from their shapes.
    """
    name = find_model_name(weights)
    if name is None:
        hint = f"for a user-defined model, add {format_argument('model', 'path/to/file.py:Class')}"
        raise InputError(f"these are not the weights of any model known here ({', '.join(MODELS)}): {hint}")
    cls, functions = get_model_class(name), get_stored_functions(weights)
    config = weights.config if isinstance(weights, LoadedWeights) else None
    weights = migrate_weights(weights)
    with use_functions(functions):  # a user-defined constructor takes no `functions`, and reads the default
        if not is_trainable(name):
            model: Model = cls(weights)
            return model
        try:
            network = cls.from_config(cls.infer_config(weights) if config is None else config, functions=functions)
        except KeyError as error:
            if config is None:
                raise
            raise InputError(f"the stored config of {name}, {dict(config)}, has no key {error}") from error
        if isinstance(network, ModuleModel):
            from .trained_module import TrainedModule  # imports PyTorch

            return TrainedModule(network, vocab or paper_vocabulary(), weights)
        return TrainedNetwork(network, vocab or paper_vocabulary(), weights)
