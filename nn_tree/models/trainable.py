"""The interface of a model that an engine trains by epochs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, TypeVar

from neural_algonometry.expressions.functions import FunctionSet

ModelConfig = Mapping[str, Any]  # JSON-serializable architecture hyperparameters

Self = TypeVar("Self", bound="TrainableModel")
SpecT = TypeVar("SpecT", contravariant=True)
BackendT = TypeVar("BackendT", covariant=True)


class BackendFactory(Protocol[SpecT, BackendT]):
    """The part of an engine that a model calls. It is a protocol because models must not import engines."""

    def create_backend(self, spec: SpecT) -> BackendT:
        """Return a training backend for `spec`."""


class TrainableModel(ABC):
    """A model definition without weights. A backend owns the weights during training."""

    registered_name: ClassVar[str]  # the model registry may overwrite it; the default is the class's `__name__`
    reads_numbers: ClassVar[bool] = False  # has the Number block, and also trains on numeric equations
    decodes: ClassVar[bool] = False  # has the decoder, and trains it on values by squared error
    in_the_paper: ClassVar[bool] = False  # selects the reference engine by default; not inherited

    functions: FunctionSet  # the functions that the model can encode
    dropout: float

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.registered_name = vars(cls).get("registered_name", cls.__name__)
        cls.in_the_paper = vars(cls).get("in_the_paper", False)

    @property
    def name(self) -> str:
        """The model's name in the registry."""
        return self.registered_name

    @property
    def prefix(self) -> str:
        """The prefix of the name of each stored weight."""
        return f"{self.name}_"

    @property
    @abstractmethod
    def config(self) -> ModelConfig:
        """The hyperparameters from which `from_config` rebuilds this architecture."""

    @classmethod
    @abstractmethod
    def from_config(
        cls: type[Self], config: ModelConfig, *, dropout: float = 0.0, functions: FunctionSet | None = None
    ) -> Self:
        """Return a model with the architecture `config`. Keys that the class does not use are ignored."""

    @classmethod
    @abstractmethod
    def infer_config(cls, weights: Mapping[str, Any]) -> ModelConfig:
        """Return the config of the model that stored `weights`. Raise InputError if they do not determine one."""

    @classmethod
    @abstractmethod
    def infer_vocab_size(cls, weights: Mapping[str, Any]) -> int:
        """Return the number of terminals that `weights` embed. Raise InputError if they have no embedding."""

    def create_backend(self, engine: BackendFactory[SpecT, BackendT], spec: SpecT) -> BackendT:
        """Return the backend that trains this model on `engine`, with the data and optimizer of `spec`."""
        return engine.create_backend(spec)
