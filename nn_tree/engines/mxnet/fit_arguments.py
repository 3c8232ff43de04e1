"""Validation of the MXNet API's arguments, which MXNet itself rejects late or with a long traceback."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import format_suggestion

from .loader import mx

_NUMERIC_OPTIMIZER_PARAMS = ("learning_rate", "wd", "momentum", "rescale_grad")


def require_type(name: str, value: object, expected_type: Any, description: str) -> None:
    """Raise InputError unless `value`, the argument `name`, is an `expected_type`, which `description` names."""
    if not isinstance(value, expected_type):
        actual = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise InputError(f"{name} must be {description}, not {actual}")


def require_integer(name: str, value: Any, minimum: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, not {value!r:.40}")


def require_iterator(name: str, value: object) -> None:
    if not all(hasattr(value, method) for method in ("reset", "__iter__")) or isinstance(value, type):
        raise InputError(f"{name} must be a data iterator such as BucketEqIteratorInpOut, not {type(value).__name__}")


def bind_arguments(method: Callable[..., Any], args: tuple[Any, ...], options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of the call `method(*args, **options)` by parameter name, without defaults."""
    signature = inspect.signature(method)
    for name in options:
        if name not in signature.parameters:
            suggestion = format_suggestion(name, signature.parameters)
            raise InputError(f"{method.__name__} has no argument {name}{suggestion}")
    try:
        return dict(signature.bind(*args, **options).arguments)
    except TypeError as error:
        raise InputError(f"{method.__name__}: {error}") from None


def validate_metric(name: str, metric: Any) -> None:
    for item in metric if isinstance(metric, list) else [metric]:
        if isinstance(item, type):
            raise InputError(f"{name} must be an instance: write {item.__name__}(), not {item.__name__}")
    try:
        mx.metric.create(metric)
    except (AssertionError, TypeError, ValueError):
        raise InputError(f"{name} must be a metric such as Accuracy(), or its name, not {metric!r:.40}") from None


def validate_optimizer(optimizer: Any, optimizer_params: Any) -> None:
    require_type("optimizer", optimizer, (str, mx.optimizer.Optimizer), "a name or an mx.optimizer.Optimizer")
    try:
        params = dict(optimizer_params)
    except (TypeError, ValueError):
        raise InputError(f"optimizer_params must be a dict, not {type(optimizer_params).__name__}") from None
    if not isinstance(optimizer, str):
        return
    registry = mx.optimizer.Optimizer.opt_registry
    if optimizer.lower() not in registry:
        choices = ", ".join(sorted(set(registry) - {"test"}))
        raise InputError(f"optimizer must be one of {choices}, not {optimizer!r}")
    known_keys = {
        key for base in registry[optimizer.lower()].__mro__[:-1] for key in inspect.signature(base).parameters
    }
    for key, value in params.items():
        if key not in known_keys:
            suggestion = format_suggestion("learning_rate" if key == "lr" else str(key), known_keys)
            raise InputError(f"optimizer_params has the key {key!r}, which {optimizer} does not take{suggestion}")
        if key in _NUMERIC_OPTIMIZER_PARAMS and not (isinstance(value, Real) and 0 <= float(value) < float("inf")):
            raise InputError(f"optimizer_params[{key!r}] must be a finite number of at least 0, not {value!r:.40}")
    if (scheduler := params.get("lr_scheduler")) is not None:
        require_type("optimizer_params['lr_scheduler']", scheduler, Callable, "an mx.lr_scheduler.LRScheduler")


def validate_fit_arguments(arguments: Mapping[str, Any], seed: object) -> None:
    """Raise InputError for an invalid `seed`, or an invalid entry of `arguments`, the bound arguments of `fit`."""
    require_iterator("train_data", arguments["train_data"])
    if arguments.get("eval_data") is not None:
        require_iterator("eval_data", arguments["eval_data"])
    require_integer("num_epoch", arguments.get("num_epoch"), 0)
    require_integer("begin_epoch", arguments.get("begin_epoch", 0), 0)
    if seed is not None:
        require_integer("seed", seed, 0)
    validate_optimizer(arguments.get("optimizer", "sgd"), arguments.get("optimizer_params", ()))
    validate_metric("eval_metric", arguments.get("eval_metric", "acc"))
    if arguments.get("validation_metric") is not None:
        validate_metric("validation_metric", arguments["validation_metric"])
    initializer = arguments.get("initializer")
    if initializer is not None and (isinstance(initializer, type) or not callable(initializer)):
        raise InputError(f"initializer must be an instance such as mx.init.Xavier(), not {initializer!r:.60}")
    for name, value in arguments.items():
        if name.endswith("_callback"):
            for callback in list_callbacks(value):
                require_type(name, callback, Callable, "a function or a list of functions")


def list_callbacks(callbacks: Any) -> list[Any]:
    """Return `callbacks` as a list. MXNet accepts None, one function, or a list."""
    return [] if callbacks is None else list(callbacks) if isinstance(callbacks, list | tuple) else [callbacks]
