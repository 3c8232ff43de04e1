"""The adapter that makes a `torch.nn.Module` subclass a `TrainableModel`. It does not import PyTorch."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.functions import FunctionSet, current_functions

from ..interface import get_registered_name
from ..trainable import ModelConfig, TrainableModel

CONSTRUCTOR_ARGUMENTS = ("vocab_size", "num_hidden", "dropout")
DEFAULT_NUM_HIDDEN = 64
_VARIADIC_KINDS = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class ModuleModel(TrainableModel):
    """The hyperparameters of a `module_class`. `wrap_module_class` creates a subclass for each such class."""

    module_class: ClassVar[type]

    def __init__(
        self, num_hidden: int = DEFAULT_NUM_HIDDEN, dropout: float = 0.0, functions: FunctionSet | None = None
    ) -> None:
        self.num_hidden, self.dropout, self.functions = num_hidden, dropout, functions or current_functions()

    @property
    def config(self) -> ModelConfig:
        return {"num_hidden": self.num_hidden}

    @classmethod
    def from_config(
        cls, config: ModelConfig, *, dropout: float = 0.0, functions: FunctionSet | None = None
    ) -> ModuleModel:
        return cls(config["num_hidden"], dropout, functions)

    @classmethod
    def infer_config(cls, weights: Mapping[str, Any]) -> ModelConfig:
        raise InputError(f"the weights of {cls.registered_name} have no stored config, so num_hidden is unknown")

    @classmethod
    def infer_vocab_size(cls, weights: Mapping[str, Any]) -> int:
        raise InputError(f"the weights of the PyTorch module {cls.registered_name} do not determine a vocabulary size")

    @classmethod
    def list_declared_arguments(cls) -> list[str]:
        """Return the `CONSTRUCTOR_ARGUMENTS` that `module_class` declares. Raise InputError if it requires others."""
        parameters = inspect.signature(cls.module_class).parameters
        for name, parameter in parameters.items():
            is_required = parameter.default is parameter.empty and parameter.kind not in _VARIADIC_KINDS
            if is_required and name not in CONSTRUCTOR_ARGUMENTS:
                raise InputError(
                    f"the constructor of {cls.registered_name} requires {name}, but receives only "
                    f"{', '.join(CONSTRUCTOR_ARGUMENTS)}: give {name} a default value"
                )
        return [name for name in CONSTRUCTOR_ARGUMENTS if name in parameters]

    def create_module(self, vocab_size: int) -> Any:
        """Return a new instance of `module_class` for token ids below `vocab_size`."""
        values = dict(zip(CONSTRUCTOR_ARGUMENTS, (vocab_size, self.num_hidden, self.dropout), strict=True))
        return self.module_class(**{name: values[name] for name in self.list_declared_arguments()})


def is_module_class(value: object) -> bool:
    """Return whether `value` is a subclass of `torch.nn.Module`. None can exist before PyTorch is imported."""
    torch_nn = sys.modules.get("torch.nn")
    return torch_nn is not None and isinstance(value, type) and issubclass(value, torch_nn.Module)


@cache
def wrap_module_class(module_class: type) -> type[ModuleModel]:
    """Return the `ModuleModel` subclass for `module_class`, with its name and its `reads_numbers`."""
    attributes = {"module_class": module_class, "reads_numbers": bool(getattr(module_class, "reads_numbers", False))}
    return type(get_registered_name(module_class), (ModuleModel,), attributes)
