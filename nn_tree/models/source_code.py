"""The source code of user-defined classes: importing it, computing its digest, and serializing it for a worker."""

import dis
import hashlib
import inspect
import linecache
import sys
import sysconfig
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial, partialmethod
from importlib import import_module
from importlib.util import decode_source
from numbers import Number
from operator import attrgetter
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from neural_algonometry.common.errors import InputError

from .network import TreeNetwork
from .torch_extra import reraise_missing_torch

_PROJECT_PACKAGES = ("nn_tree", "neural_algonometry")
# Python 3.14 adds these to an annotated class. Their closure holds the module name, which depends on the file path.
_ANNOTATION_FUNCTIONS = ("__annotate__", "__annotate_func__")
_MUTATING_METHODS = ("append", "extend", "add", "update", "setdefault")
_SOURCE_TEXTS: WeakKeyDictionary[Any, tuple[CodeType | None, str]] = WeakKeyDictionary()


def import_reference(reference: str) -> Any:
    """Import and return the object that `reference`, `path/to/file.py:Name` or `module:Name`, names."""
    module_reference, _, name = reference.rpartition(":")
    is_file = module_reference.endswith(".py") or Path(module_reference).name != module_reference
    if not module_reference or not name:
        raise InputError(f"{reference}: expected path/to/file.py:Class or module:Class")
    if is_file and not Path(module_reference).expanduser().is_file():
        raise InputError(f"{module_reference}: no such file")
    try:
        module = (
            _execute_module_file(Path(module_reference).expanduser().resolve())
            if is_file
            else import_module(module_reference)
        )
    except (Exception, SystemExit) as error:
        reraise_missing_torch(error)
        raise InputError(f"{module_reference} cannot be imported: {format_user_exception(error)}") from error
    try:
        return attrgetter(name)(module)
    except AttributeError:
        classes = [
            key
            for key, member in vars(module).items()
            if isinstance(member, type) and member.__module__ == module.__name__
        ]
        raise InputError(
            f"{module_reference} has no class {name!r}: it defines {', '.join(classes) or 'none'}"
        ) from None


def _execute_module_file(path: Path) -> ModuleType:
    """Return the module in the file `path`, executed once per content under a name that shadows no other module."""
    import cloudpickle

    content = path.read_bytes()
    name = f"model_file_{hashlib.sha256(bytes(path) + content).hexdigest()[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(decode_source(content), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # other processes cannot import it by name
    return sys.modules[name]


def format_user_exception(error: BaseException) -> str:
    """Format `error` as one line, with its last location in user code."""
    message, line = str(error).strip().partition("\n")[0], find_user_code_location(error)
    return type(error).__name__ + (f": {message}" if message else "") + (f" ({line})" if line else "")


def find_user_code_location(error: BaseException) -> str | None:
    """Return the file and line of the innermost user-code frame in the traceback of `error`, or None."""
    locations = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not _is_installed(frame.f_code.co_filename)
    ]
    return locations[-1] if locations else None


def get_source_path(cls: type) -> str:
    """Return the path of the file that defines `cls`, or its module name if there is no file."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return str(Path(file).resolve()) if file else cls.__module__


def compute_source_digest(cls: type, *, legacy: bool = False) -> str:
    """Return a SHA-256 of the source files of `cls` and of the user code that it uses, and of its constants.

    A notebook has no file, and a script contains more than its model, so for these the bytecode is hashed. `legacy`
    gives the digest that release 2.0.0 stored, which differs only for code with dependencies that 2.0.0 missed.
    """
    entries = set()
    state_names = frozenset() if legacy else _find_state_names(cls)
    for path, value in _iter_reachable(cls, cls, "", {}, legacy, state_names):
        if isinstance(value, type | FunctionType) and (text := _read_source_text(value)):
            entries.add(text)
        elif isinstance(value, FunctionType):
            entries.update(
                f"{path} {code.co_code!r} {code.co_names} {_list_constants(code)}"
                for code in _iter_code_objects(value.__code__)
            )
        elif isinstance(value, type):
            entries.add(f"{path} {_list_base_names(value)}")
        else:
            entries.add(f"{path} {value.tolist() if isinstance(value, np.ndarray) else value!r}")
    return hashlib.sha256("\0".join(sorted(entries)).encode(errors="backslashreplace")).hexdigest()


def serialize_class(cls: type) -> bytes:
    """Return a pickle of `cls` that includes by value its code and all uninstalled user code that it uses."""
    import cloudpickle

    names = {
        member.__module__ for _, member in _iter_reachable(cls, cls, "", {}) if isinstance(member, type | FunctionType)
    }
    modules = [sys.modules.get(name) for name in names - cloudpickle.list_registry_pickle_by_value()]
    local_modules = [module for module in modules if module and not _is_library(module)]
    for module in local_modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(cls))
    except Exception as error:  # the pickling of a user's object can raise anything
        raise InputError(f"{cls.__name__} cannot be sent to a worker: {type(error).__name__}: {error}") from error
    finally:
        for module in local_modules:
            cloudpickle.unregister_pickle_by_value(module)


def _find_state_names(model: type) -> frozenset[str]:
    """Return the globals and attributes that the code of `model` writes, such as counters and caches.

    They change whenever the model runs, so their values are excluded from its digest.
    """
    names = set()
    functions = [value for _, value in _iter_reachable(model, model, "", {}) if isinstance(value, FunctionType)]
    for code in (code for function in functions for code in _iter_code_objects(function.__code__)):
        if code.co_name in ("__init__", "__post_init__"):
            continue
        instructions = list(dis.get_instructions(code))
        for index, instruction in enumerate(instructions):
            if instruction.opname in ("STORE_GLOBAL", "STORE_ATTR"):
                names.add(instruction.argval)
            elif instruction.opname in ("LOAD_GLOBAL", "LOAD_ATTR") and index + 2 < len(instructions):
                first, second = instructions[index + 1 : index + 3]
                is_mutated = first.opname in ("LOAD_ATTR", "LOAD_METHOD") and first.argval in _MUTATING_METHODS
                is_assigned = second.opname == "STORE_SUBSCR" and first.opname.count("LOAD") == 1
                if is_mutated or is_assigned:
                    names.add(instruction.argval)
    return frozenset(names)


def _iter_reachable(
    value: Any,
    model: type,
    path: str,
    seen: dict[int, object],
    legacy: bool = False,
    state_names: frozenset[str] = frozenset(),
) -> Iterator[tuple[str, Any]]:
    """Yield `(path, value)` for each user-defined class or function, and each constant, reachable from `value`."""
    if value is None or isinstance(value, int | float | complex | str | bytes | np.ndarray | np.generic):
        yield path, value
    elif isinstance(value, type | FunctionType | np.ufunc) and not _is_user_defined(value, model):
        yield path, value.__name__
    elif not legacy and isinstance(value, Number | range | slice | Enum):
        yield path, repr(value)
    elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor | torch.dtype):
        yield path, value.tolist() if isinstance(value, torch.Tensor) else repr(value)
    elif not legacy and isinstance(value, BuiltinFunctionType):
        yield path, value.__qualname__
    elif id(value) not in seen:
        seen[id(value)] = value  # the reference prevents reuse of the id
        if isinstance(value, type | FunctionType):
            yield path, value
        parts = _list_members(value, model) if legacy else _list_dependencies(value, model)
        for name, part in parts.items():
            if name in state_names and not callable(part):
                continue
            if (
                not legacy
                and isinstance(part, FunctionType)
                and name != part.__name__
                and _is_user_defined(part, model)
            ):
                yield f"{path}.{name}", part.__name__  # an alias can be rebound with no change to any source text
            yield from _iter_reachable(part, model, f"{path}.{name}", seen, legacy, state_names)


def _list_dependencies(value: Any, model: type) -> dict[Any, Any]:
    """Return `_list_members`, extended with the contents of standard library wrappers and containers."""
    if isinstance(value, partial | partialmethod):
        return {"func": value.func, "args": value.args, "keywords": value.keywords}
    if isinstance(value, MethodType):
        return {"func": value.__func__, "self": value.__self__}
    if isinstance(value, cached_property):
        return {"func": value.func}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if isinstance(value, deque):
        return dict(enumerate(value))
    parts = _list_members(dict(value) if isinstance(value, MappingProxyType) else value, model)
    if isinstance(value, dict | MappingProxyType):
        parts |= {f"key {index}": key for index, key in enumerate(value) if not isinstance(key, str | int)}
    elif _is_user_defined(type(value), model):
        parts |= {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ())}
    return {name: part for name, part in parts.items() if name not in _ANNOTATION_FUNCTIONS}


def _read_closure_cell(cell: CellType) -> object:
    """Return the contents of `cell`, or None if its variable is unbound."""
    with suppress(ValueError):
        return cell.cell_contents
    return None


def _list_members(value: Any, model: type) -> dict[Any, Any]:
    """Return the objects that `value` refers to directly, by name or index."""
    if isinstance(value, dict):
        return {
            key if isinstance(key, str | int) else index: member for index, (key, member) in enumerate(value.items())
        }
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, set | frozenset):
        return dict(enumerate(sorted(value, key=repr)))
    if isinstance(value, FunctionType):
        names = sorted(
            {name for code in _iter_code_objects(value.__code__) for name in code.co_names if name[:2] != "__"}
        )
        used_globals = {name: value.__globals__[name] for name in names if name in value.__globals__}
        for key, module in list(used_globals.items()):
            if isinstance(module, ModuleType) and not _is_library(module):
                used_globals |= {f"{key}.{name}": vars(module)[name] for name in names if name in vars(module)}
        closure = list(map(_read_closure_cell, value.__closure__ or ()))
        return used_globals | dict(enumerate([*closure, value.__defaults__, value.__kwdefaults__]))
    if isinstance(value, type):
        members = {
            name: member for name, member in vars(value).items() if name[:2] != "__" or inspect.isfunction(member)
        }
        if issubclass(value, TreeNetwork):
            members = _drop_generated_attributes(value, members)
        return members | dict(enumerate(value.__bases__))
    if isinstance(value, ModuleType):
        return {}
    wrapped = {name: getattr(value, name) for name in ("__wrapped__", "fget") if hasattr(value, name)}
    state = getattr(value, "__dict__", {}) if _is_user_defined(type(value), model) else {}
    return {"class": type(value), **wrapped, **state}


def _list_base_names(cls: type) -> list[str]:
    """Return the names in the MRO of `cls`, without the bases of TreeNetwork, which must not affect stored digests."""
    internal_bases = TreeNetwork.__mro__[1:-1] if issubclass(cls, TreeNetwork) else ()
    return [base.__name__ for base in cls.__mro__ if base not in internal_bases]


def _drop_generated_attributes(cls: type, members: dict[str, Any]) -> dict[str, Any]:
    """Return `members` of the network class `cls`, without those that its base classes add to every subclass."""
    defaults = {"registered_name": cls.__name__, "in_the_paper": False, "_abc_impl": members.get("_abc_impl")}
    return {name: member for name, member in members.items() if name not in defaults or member != defaults[name]}


def _is_user_defined(value: Any, model: type) -> bool:
    """Return whether `value` is defined in the package of `model`, or in a module that is not installed."""
    name = getattr(value, "__module__", None) or "builtins"
    package = name.partition(".")[0]
    return (package == model.__module__.partition(".")[0] and package not in _PROJECT_PACKAGES) or not _is_library(
        sys.modules.get(name)
    )


def _is_library(module: ModuleType | None) -> bool:
    if module is None or module.__name__.partition(".")[0] in (*_PROJECT_PACKAGES, *sys.stdlib_module_names):
        return True
    return _is_installed(getattr(module, "__file__", None) or "")


def _is_installed(file: str) -> bool:
    """Return whether `file` belongs to the standard library, this project or an installed package."""
    project_directories = (Path(__file__).parents[2] / package for package in _PROJECT_PACKAGES)
    directories = (*project_directories, Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib")))
    return file.startswith("<frozen") or "site-packages" in file or any(map(Path(file).is_relative_to, directories))


def _read_source_text(value: type | FunctionType) -> str:
    """Return the text of the file that defines `value`. It is cached, since editing a file changes no loaded code."""
    code = value.__code__ if isinstance(value, FunctionType) else None
    if value not in _SOURCE_TEXTS or _SOURCE_TEXTS[value][0] is not code:
        _SOURCE_TEXTS[value] = code, _read_module_text(value.__module__)
    return _SOURCE_TEXTS[value][1]


def _read_module_text(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    return "".join(linecache.updatecache(file)) if file and module != "__main__" else ""


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_objects(constant)


def _list_constants(code: CodeType) -> list[object]:
    constants = (constant for constant in code.co_consts if not isinstance(constant, CodeType))
    return [sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant for constant in constants]
