"""Statements: chains such as `a = b = c`, equations with conditions such as `for x > 0`, and conjunctions."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from ..common.errors import InputError
from .grammar import AND, CHAIN, EQUALITY, GIVEN, STATEMENTS
from .tree import EquationTree


class Statement(NamedTuple):
    """The claim that all the sides are equal wherever all the conditions hold."""

    sides: tuple[EquationTree, ...]
    conditions: tuple[EquationTree, ...] = ()

    @classmethod
    def from_tree(cls, tree: EquationTree) -> Statement:
        """Decompose `tree` into its sides and conditions. Raise InputError if it is not one equation."""
        if tree.func == AND:
            count = len(list_statements(tree))
            raise InputError(f"expected one equation, not a list of {count}: give each equation separately")
        if tree.func not in STATEMENTS:
            raise InputError("this is not an equation: it has no '='")
        operands: dict[str, list[EquationTree]] = {CHAIN: [], GIVEN: []}
        while tree.func != EQUALITY:
            operands[tree.func].insert(0, tree.args[1])
            tree = tree.args[0]
        return cls((*tree.args, *operands[CHAIN]), tuple(operands[GIVEN]))

    @property
    def links(self) -> list[EquationTree]:
        """An equality for each pair of adjacent sides, without the conditions."""
        return [EquationTree(EQUALITY, pair) for pair in pairwise(self.sides)]

    @property
    def tree(self) -> EquationTree:
        tree = EquationTree(EQUALITY, self.sides[:2])
        for side in self.sides[2:]:
            tree = EquationTree(CHAIN, (tree, side))
        return attach_conditions(tree, self.conditions)


def attach_conditions(statement: EquationTree, conditions: Iterable[EquationTree]) -> EquationTree:
    """Return `statement` wrapped in one Given node for each of `conditions`. A conjunction's members each are."""
    if statement.func == AND:
        shared_conditions = tuple(conditions)
        return make_conjunction(attach_conditions(member, shared_conditions) for member in list_statements(statement))
    for condition in conditions:
        statement = EquationTree(GIVEN, (statement, condition))
    return statement


def make_conjunction(statements: Iterable[EquationTree]) -> EquationTree:
    """Return the claim that all of `statements` hold. A single statement is returned unchanged.

    Nested conjunctions are flattened, and the And nodes are balanced, so that a long list adds little depth.
    """
    members = [member for statement in statements for member in list_statements(statement)]
    if not members:
        raise InputError("statements must contain at least one equation")
    while len(members) > 1:
        pairs = [members[index : index + 2] for index in range(0, len(members), 2)]
        members = [EquationTree(AND, pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return members[0]


def list_statements(tree: EquationTree) -> list[EquationTree]:
    """Return the members of the conjunction `tree`, in order. Any other tree is its own only member."""
    return [member for arg in tree.args for member in list_statements(arg)] if tree.func == AND else [tree]
