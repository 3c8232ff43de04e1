"""Apply the substitutions among an equation's conditions: `for x = 2`, `where y = x + 1`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from ..common.errors import InputError, quote_text
from ..expressions.grammar import EQUALITY
from ..expressions.literals import get_exact_value
from ..expressions.statements import attach_conditions
from ..expressions.tree import EquationTree
from .tree_builders import make_leaf

_AT_KEYWORD = re.compile(r"(?:(?<=[^-+*/^=\s]\s)|(?<=\\text\{)|(?<=\\quad))at(?=(?:\s|\s?\})\s*\\?\w+\s*=)")


def replace_at_keyword(text: str) -> str:
    """Return `text` with the `at` of `a = b at x = 2` as the connective `if`. Elsewhere `at` is a product."""
    left, equals, right = text.partition("=")
    return left + equals + _AT_KEYWORD.sub("if", right)


def apply_conditions(statement: EquationTree, conditions: Sequence[EquationTree]) -> EquationTree:
    """Return `statement` under `conditions`. Each `Equality(variable, value)` among them is a substitution."""
    definitions: dict[str, EquationTree] = {}
    for variable, value in (condition.args for condition in conditions if condition.func == EQUALITY):
        if definitions.setdefault(variable.varname, value) != value:
            raise InputError(f"{quote_text(variable.varname)} is given two values: write one equation for each")
    statement = attach_conditions(statement, (condition for condition in conditions if condition.func != EQUALITY))
    if not definitions:
        return statement
    dependencies = {
        name: [other for other in value.extractVars() if other in definitions] for name, value in definitions.items()
    }
    values: dict[str, EquationTree] = {}
    try:
        for name in TopologicalSorter(dependencies).static_order():
            values[name] = substitute_variables(definitions[name], values)
    except CycleError as error:
        raise InputError(
            f"the substitution for {quote_text(error.args[1][0])} is cyclic: it depends on itself"
        ) from None
    return substitute_variables(statement, values)


def substitute_variables(tree: EquationTree, values: Mapping[str, EquationTree]) -> EquationTree:
    """Return `tree` with each variable that `values` names replaced by its value."""
    return tree.fold(lambda node, args: substitute_leaf(node, values) if not args else node.replace_args(args))


def substitute_leaf(leaf: EquationTree, values: Mapping[str, EquationTree]) -> EquationTree:
    """Return the value of `leaf` in `values`, or else `leaf`. Subscripts are substituted too: x_k is x_2 for k = 2."""
    if leaf.func != "Symbol":
        return leaf
    stem, _, subscript = leaf.varname.rpartition("_")
    if leaf.varname not in values and stem and subscript in values:
        number = get_exact_value(values[subscript])
        if number is None or number < 0 or number.denominator != 1:
            raise InputError(f"the subscript of {quote_text(leaf.varname)} must be a non-negative integer")
        leaf = make_leaf("Symbol", f"{stem}_{number}")
    return values.get(leaf.varname, leaf)
