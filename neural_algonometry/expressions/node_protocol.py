"""The read-only interface of EquationTree, for the modules that `tree.py` itself imports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeVar

NodeT = TypeVar("NodeT", bound="Node")


class Node(Protocol):
    """A node of an equation tree. EquationTree documents the members."""

    @property
    def func(self) -> str: ...

    @property
    def function(self) -> object: ...

    @property
    def varname(self) -> str: ...

    @property
    def size(self) -> int: ...

    @property
    def args(self: NodeT) -> tuple[NodeT, ...]: ...

    def preOrder(self: NodeT) -> Sequence[NodeT]: ...

    def extractVars(self) -> dict[str, int]: ...

    def __hash__(self) -> int: ...
