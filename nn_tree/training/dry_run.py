"""A dry run of a user-defined network, which reports an error in its code in one line, before any data is read."""

from contextlib import suppress
from typing import Any

import numpy as np

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError

from ..engines.engine import UnsupportedModelError
from ..engines.engine_registry import FAST_ENGINE, TORCH_ENGINE, TRAINING_ENGINE_NAMES, get_engine
from ..models.cells import Cell
from ..models.modules.module_model import ModuleModel
from ..models.plugins import get_custom_class
from ..models.registry import get_model_class, is_trainable
from ..models.source_code import format_user_exception


def validate_network(name: str, engine_name: str | None = None) -> None:
    """Raise InputError unless some engine can run the model `name`. Built-in networks and fitted models pass.

    A PyTorch module needs the vocabulary, so only its signature and `engine_name` are checked here.
    """
    if issubclass(model_class := get_model_class(name), ModuleModel):
        model_class.list_declared_arguments()
        if engine_name not in (None, TORCH_ENGINE):
            raise InputError(
                f"{name} is a PyTorch module, which the {engine_name} engine cannot run: "
                f"omit {format_argument('engine')}, or give {format_argument('engine', TORCH_ENGINE)}"
            )
        return
    network_class: Any = get_custom_class(name)
    if network_class is None or not is_trainable(name):
        return
    cell = getattr(network_class, "cell", None)
    try:
        network = network_class()
        if cell is not None:
            for arity in (1, 2):
                _validate_cell(network.cell, arity)
        get_engine(FAST_ENGINE).perform_dry_run(network)
    except Exception as error:
        if isinstance(error, InputError) and not isinstance(error, UnsupportedModelError):
            raise InputError(f"{name}: {error}") from error
        other_errors = _try_other_engines(network_class)
        if other_errors is not None:
            message = format_user_exception(error)
            hint = _describe_gate_counts(cell) if cell and isinstance(error, IndexError | ValueError) else ""
            details = (f"; on the {engine} engine, {text}" for engine, text in other_errors.items() if text != message)
            raise InputError(f"{name} fails: {message}{hint or ''.join(details)}") from error


def _validate_cell(cell: Cell, arity: int) -> None:
    """Raise InputError if `cell` has an invalid gate count for `arity`, or returns a state of the wrong length."""
    gate_count, state_length = cell.gate_count(arity), 1 + cell.memory_parts
    if not isinstance(gate_count, int) or gate_count < 1:
        raise InputError(f"gate_count({arity}) must be a positive integer, not {gate_count!r}")
    tensor = np.ones((1, 2), np.float32)
    try:
        with np.errstate(all="ignore"):
            state: object = cell([tensor] * gate_count, cell.select_memories([[tensor] * state_length] * arity))
    except Exception:  # it may use an engine's operators, which reject arrays; the engines report a real error
        return
    if not isinstance(state, tuple | list):
        raise InputError("the cell must return a tuple, as in `return (h,)`")
    if len(state) != state_length:
        raise InputError(
            f"the cell must return h and its memory_parts = {cell.memory_parts}, so {state_length} in all, "
            f"and not {len(state)}"
        )


def _describe_gate_counts(cell: Cell) -> str:
    with suppress(Exception):  # gate_count itself may be what failed
        return f"; its gate_count is {cell.gate_count(1)} for one child and {cell.gate_count(2)} for two"
    return ""


def _try_other_engines(network_class: Any) -> dict[str, str] | None:
    """Return None if an available engine that does not trace runs `network_class`, else the error on each one."""
    errors = {}
    for engine in (get_engine(name) for name in TRAINING_ENGINE_NAMES if name not in (FAST_ENGINE, TORCH_ENGINE)):
        if engine.is_available():
            try:
                engine.perform_dry_run(network_class())
            except Exception as error:
                errors[engine.name] = format_user_exception(error)
            else:
                return None
    return errors
