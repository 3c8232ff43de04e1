"""The positivity conditions under which the school rules for logarithms, roots and powers hold."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from ..expressions.grammar import REAL_ROOT
from ..expressions.literals import get_exact_value
from ..expressions.statements import Statement
from ..expressions.tree import EquationTree, make_constant


def list_positivity_conditions(equation: EquationTree) -> list[EquationTree]:
    """Return `x > 0` for each variable under a logarithm, root or power that the conditions of `equation` omit."""
    statement = Statement.from_tree(equation)
    stated_names = {name for condition in statement.conditions for name in condition.extractVars()}
    variables = {node.varname: node for side in statement.sides for node in _iter_base_variables(side, False)}
    return [EquationTree("Gt", (variables[name], make_constant(0))) for name in sorted(variables.keys() - stated_names)]


def _iter_base_variables(tree: EquationTree, is_in_base: bool) -> Iterator[EquationTree]:
    """Yield the variables in a logarithm, or in the base of a power that may be fractional, but not in an exponent."""
    if tree.func in ("Pow", REAL_ROOT):
        base, exponent = tree.args
        is_fractional = tree.func == REAL_ROOT or not _is_integer(exponent)
        yield from _iter_base_variables(base, is_in_base or is_fractional)
        yield from _iter_base_variables(exponent, False)
    elif tree.func == "Symbol" and is_in_base:
        yield tree
    else:
        for arg in tree.args:
            yield from _iter_base_variables(arg, is_in_base or tree.func == "log")


def _is_integer(tree: EquationTree) -> bool:
    if tree.func in ("Add", "Mul"):  # such as -2
        return all(map(_is_integer, tree.args))
    value = get_exact_value(tree)
    return value is not None and Fraction(value).denominator == 1
