"""The operations that have weights. Each engine implements them, and a weight is shared by its name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from .ops import Tensor


class Layers(ABC):
    """The parameterized operations of one graph, with its hidden size and dropout rate."""

    def __init__(self, hidden: int, dropout: float) -> None:
        self.hidden, self.dropout = hidden, dropout

    @abstractmethod
    def fc(self, name: str, x: Tensor, *, inputs: int | None = None, outputs: int | None = None) -> Tensor:
        """Return `name_weight @ x + name_bias`. The widths `inputs` and `outputs` default to the hidden size."""

    @abstractmethod
    def embed(self, name: str, index: Tensor, count: int) -> Tensor:
        """Return `fc` of the one-hot encoding of `index`, which has `count` entries."""

    @abstractmethod
    def look_up(self, name: str, index: Tensor, count: int, aliases: Mapping[int, int]) -> Tensor:
        """Return `embed` without a bias. An `index` that is a key of `aliases` selects the column of its value."""

    @abstractmethod
    def shift(self, name: str, score: Tensor) -> Tensor:
        """Return `score + name_bias`, where `score` is (rows, 1)."""

    @abstractmethod
    def scale(self, name: str, score: Tensor) -> Tensor:
        """Return `score * name_weight`. That weight is stored, but is initialized to 1 and never trained."""

    @abstractmethod
    def drop(self, preactivation: Tensor) -> Tensor:
        """Apply dropout to `preactivation` during training."""
