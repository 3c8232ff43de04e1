"""The authors' view of a network as a mutable tree, with one network object for each node of an equation."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import shorten
from typing import TypeVar

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.tree import EquationTree

from .network_definition import NetworkDefinition

Self = TypeVar("Self", bound="NetworkTree")


class NetworkTree(NetworkDefinition):
    """A network definition instantiated for one equation. An iterator runs the tree with any changes to `args`."""

    _equation: EquationTree | None = None
    _args: list[NetworkTree] | None = None  # created on first access, since most trees are never traversed

    @property
    def args(self) -> list[NetworkTree]:
        """The networks of the arguments of this node."""
        if self._args is None:
            self._args = list(map(self.instantiate_tree, self._equation.args if self._equation else ()))
        return self._args

    @args.setter
    def args(self, networks: Sequence[NetworkTree]) -> None:
        self._args = list(networks)

    @property
    def equation(self) -> EquationTree | None:
        """The equation that this network computes, including changes to `args` at any depth."""
        if self._equation is None or self._args is None:
            return self._equation
        arguments = tuple(map(self._get_child_equation, self._args))
        return self._equation if arguments == self._equation.args else EquationTree(self._equation.head, arguments)

    def _get_child_equation(self, child: object) -> EquationTree:
        if (
            isinstance(child, NetworkTree)
            and child.weight_sharing_key == self.weight_sharing_key
            and (equation := child.equation)
        ):
            return equation
        raise InputError("a tree's args must be from buildNNTree, with its class, num_hidden, dropout and params")

    @property
    def func(self) -> str | None:
        """The function name or the leaf type of this node."""
        return self._equation.func if self._equation else None

    def instantiate_tree(self: Self, equation: EquationTree | None) -> Self:
        """Return a network with this definition for `equation`."""
        network = self._copy_definition()
        network._equation = equation
        return network

    def _copy_definition(self: Self) -> Self:
        network = super()._copy_definition()
        network._equation = network._args = None
        return network

    def __repr__(self) -> str:
        equation = "" if self._equation is None else f" of {shorten(str(self.equation), 100, placeholder=' ...')}"
        return f"<{self.name}{equation}, num_hidden={self.num_hidden}>"
