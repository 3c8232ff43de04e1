"""User-defined models. Only a class that the user names is imported, never one that a run directory names."""

from __future__ import annotations

import inspect
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError, UserFacingError
from neural_algonometry.common.validation import validate_arguments

from .cells import Cell
from .interface import FittedModel, get_registered_name
from .modules.module_model import is_module_class
from .network import TreeNetwork
from .registry import MODELS, get_model_entry
from .source_code import (
    compute_source_digest,
    find_user_code_location,
    format_user_exception,
    get_source_path,
    import_reference,
    serialize_class,
)
from .trainable import TrainableModel

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ModelClassT = TypeVar("ModelClassT", bound=type)
ModelReference = str | type  # a name, `path/to/file.py:Class`, `module:Class`, or the class
ModelReferences = ModelReference | Iterable[ModelReference] | None

ENTRY_POINT_GROUP = "nn_tree.models"
_WORKER_DIGESTS: dict[type, str] = {}  # computed by the sender, since a worker lacks the source files
_LEGACY_DIGESTS: dict[tuple[type, str], str] = {}  # by class and current digest


@validate_arguments(model=object)
def register_model(model: ModelClassT) -> ModelClassT:
    """Register the class `model` under its name for the rest of the process, and return it."""
    model_class = _to_model_class(model)
    name = get_registered_name(model_class)
    if name in MODELS:
        if (
            str(get_model_entry(name).source).partition(":")[0] == model_class.__module__
        ):  # MODELS already lists its module
            return model
        if (registered_class := get_custom_class(name)) is None:
            raise InputError(
                f"{name} is the name of a built-in model: rename the class in {get_source_path(model_class)}"
            )
        if get_source_path(registered_class) != get_source_path(
            model_class
        ):  # a class from the same file is a new version
            paths = f"{get_source_path(registered_class)} and {get_source_path(model_class)}"
            raise InputError(f"two models are named {name}, in {paths}: rename one")
    MODELS[name] = model_class
    return model


def resolve_model_name(reference: ModelReference) -> str:
    """Return the registry name of the model `reference`, which is imported and registered if necessary."""
    if isinstance(reference, str) and reference in MODELS:
        return reference
    model_class = (
        reference
        if not isinstance(reference, str)
        else import_reference(reference)
        if ":" in reference
        else _import_installed_model(reference)
    )
    name = get_registered_name(register_model(model_class))
    compute_model_digest(name)  # caches the source text, before the file can change
    return name


def resolve_model_names(models: ModelReferences) -> list[str]:
    """Return `resolve_model_name` for each of `models`, which is one reference, an iterable of them, or None."""
    if models is None:
        return []
    references = [models] if isinstance(models, str) or not isinstance(models, Iterable) else models
    return [resolve_model_name(reference) for reference in references]


def require_registered_model(name: object, run_path: object) -> None:
    """Raise InputError unless `name`, read from `run_path`, is registered. Stored names must never be imported."""
    if not isinstance(name, str) or name not in MODELS:
        is_installed = name in _get_entry_points().names if isinstance(name, str) else False
        argument = format_argument("model", name if is_installed else f"path/to/file.py:{name}")
        raise InputError(
            f"{run_path}: its model, {name}, is not built in, and no run loads code by itself: add {argument}"
        )


def get_custom_class(name: str) -> type | None:
    """Return the user-defined class registered as `name`, or None if that model is built in."""
    source = get_model_entry(name).source
    return None if isinstance(source, str) else source


def compute_model_digest(name: str) -> str | None:
    """Return the SHA-256 of a user-defined model's loaded code and current constants; None for a built-in model."""
    if (model_class := get_custom_class(name)) is None:
        return None
    if model_class in _WORKER_DIGESTS:
        return _WORKER_DIGESTS[model_class]
    digest = compute_source_digest(model_class)
    if (model_class, digest) not in _LEGACY_DIGESTS:  # before the model runs: the legacy digest includes mutable state
        _LEGACY_DIGESTS[model_class, digest] = compute_source_digest(model_class, legacy=True)
    return digest


def has_matching_digest(name: str, stored_digest: str) -> bool:
    """Return whether model `name` has the code that `stored_digest` records, in the current or the 2.0.0 form."""
    model_class, digest = get_custom_class(name), compute_model_digest(name)
    if model_class is None or digest is None:
        return False
    return stored_digest in (digest, _LEGACY_DIGESTS.get((model_class, digest)))


@contextmanager
def wrap_model_errors(name: str) -> Iterator[None]:
    """Convert an exception from the user-defined code of model `name` to a one-line InputError, chained to it."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UserFacingError) or not (get_custom_class(name) and find_user_code_location(error)):
            raise
        raise InputError(f"{name} fails: {format_user_exception(error)}") from error


class SerializedModel(NamedTuple):
    """A user-defined model serialized for a worker, which may not share this process's file system."""

    name: str
    code: bytes
    digest: str

    @classmethod
    def from_name(cls, name: str) -> SerializedModel | None:
        """Serialize the model registered as `name`. Return None for a built-in model."""
        custom_class, digest = get_custom_class(name), compute_model_digest(name)
        return cls(name, serialize_class(custom_class), digest) if custom_class and digest else None

    @contextmanager
    def register_class(self) -> Iterator[None]:
        """Register this model, replacing any of the same name that the worker received for an earlier task."""
        try:
            model_class = pickle.loads(self.code)
        except Exception as error:
            raise InputError(f"a worker cannot load {self.name}: {format_user_exception(error)}") from error
        MODELS[self.name], _WORKER_DIGESTS[model_class] = model_class, self.digest
        try:
            yield
        finally:  # in the sender's process, this is the user's class, whose constants may change later
            del _WORKER_DIGESTS[model_class]


def _get_entry_points() -> EntryPoints:
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINT_GROUP)


def _import_installed_model(name: str) -> type:
    """Import the class that an installed package declares as the entry point `name`."""
    entry_points_found = _get_entry_points()
    references = sorted(
        {f"{entry_point.module}:{entry_point.attr}" for entry_point in entry_points_found.select(name=name)}
    )
    if not references:
        known_names = ", ".join(dict.fromkeys([*MODELS, *sorted(entry_points_found.names)]))
        forms = f"path/to/file.py:Class, module:Class, or one of {known_names}"
        raise InputError(f"unknown model {name!r}: {format_argument('model')} takes {forms}")
    if len(references) > 1:
        raise InputError(f"two installed models are named {name}: give {' or '.join(references)}")
    model_class: type = import_reference(references[0])
    if isinstance(model_class, type) and get_registered_name(model_class) != name:
        raise InputError(f"the entry point {name} must have the name of its class, {get_registered_name(model_class)}")
    return model_class


def _to_model_class(reference: object) -> type:
    """Return the model class for `reference`, wrapping a Cell in a network. Raise InputError if it is not a model."""
    if not isinstance(reference, type) or not (
        issubclass(reference, TrainableModel | Cell | FittedModel) or is_module_class(reference)
    ):
        description = (
            reference.__name__ if isinstance(reference, type) else f"an object of type {type(reference).__name__}"
        )
        raise InputError(
            f"{description} is not a model: give a subclass of Cell, TreeNetwork, FittedModel or torch.nn.Module"
        )
    if inspect.isabstract(reference):
        raise InputError(
            f"{reference.__name__} must define {' and '.join(sorted(vars(reference)['__abstractmethods__']))}"
        )
    if issubclass(reference, TreeNetwork) and not isinstance(getattr(reference, "cell", None), Cell):
        raise InputError(f"{reference.__name__} must set `cell` to an instance of a Cell, as in `cell = MyCell()`")
    return _create_network_class(reference) if issubclass(reference, Cell) else reference


@cache
def _create_network_class(cell: type[Cell]) -> type:
    """Return a network class like lstmTree that uses `cell` and has its name."""
    try:
        return type(cell.__name__, (TreeNetwork,), {"cell": cell(), "__module__": cell.__module__})
    except Exception as error:
        raise InputError(f"{cell.__name__}() fails: {format_user_exception(error)}") from error
