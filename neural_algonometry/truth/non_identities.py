"""Distinguish a definition or an equation to solve from a false identity, by the rule in docs/documents.md.

An identity holds because its parts cancel. An equation in which nothing can cancel is no identity, whatever its signs
and coefficients are. Every other equation is treated as a claimed identity.
"""

from __future__ import annotations

from collections import Counter
from itertools import combinations, islice

from ..expressions.grammar import EQUALITY, IS_INTEGER
from ..expressions.statements import Statement, list_statements, make_conjunction
from ..expressions.tree import EquationTree
from .oracle import Verdict, judge_with_details

_MAX_RENAMINGS = 28  # all pairs of 8 variables

_Monomial = frozenset[tuple[str, str]]  # each variable with its exponent


def find_defined_variable(equation: EquationTree) -> str | None:
    """Return the name of the variable that is the first side of `equation`, if it occurs in no other side."""
    names = set()
    for statement in map(Statement.from_tree, list_statements(equation)):
        head, *other_sides = statement.sides
        if head.func != "Symbol" or any(head.varname in _count_variables(side) for side in other_sides):
            return None
        names.add(head.varname)
    return names.pop() if len(names) == 1 else None


def remove_first_side(equation: EquationTree) -> EquationTree | None:
    """Return the chain `equation` without its first side, or None if it has only two."""
    statements = [Statement.from_tree(member) for member in list_statements(equation)]
    if any(len(statement.sides) == 2 for statement in statements):
        return None
    return make_conjunction([statement._replace(sides=statement.sides[1:]).tree for statement in statements])


def is_equation_to_solve(equation: EquationTree) -> bool:
    """Return whether `equation` constrains its variables, and so does not claim an identity."""
    return all(_is_constraint(Statement.from_tree(member)) for member in list_statements(equation))


def _is_constraint(statement: Statement) -> bool:
    if len(statement.sides) != 2 or any(condition.func == IS_INTEGER for condition in statement.conditions):
        return False
    left, right = statement.sides
    if not _has_no_cancellation(left, right) or _judge_equation(statement.tree) is not Verdict.FALSE:
        return False
    names = sorted(_count_variables(left) + _count_variables(right))
    if _is_constant(left, names) and _is_constant(right, names):  # as in `x**0 = 0`
        return False
    # One wrong letter, as in `sin(x)**2 + cos(y)**2 = 1`, is a typo.
    renamings = ({old_name: new_name} for old_name, new_name in islice(combinations(names, 2), _MAX_RENAMINGS))
    equality = EquationTree(EQUALITY, (left, right))
    return all(_judge_equation(_rename_variables(equality, renaming)) is not Verdict.TRUE for renaming in renamings)


def _has_no_cancellation(left: EquationTree, right: EquationTree) -> bool:
    left_counts, right_counts = _count_variables(left), _count_variables(right)
    if not left_counts and not right_counts:
        return False
    if not left_counts or not right_counts:
        side, counts = (left, left_counts) if left_counts else (right, right_counts)
        return max(counts.values()) == 1 or _is_product_of_polynomials(side)
    if left_counts.keys().isdisjoint(right_counts):
        return True
    left_terms, right_terms = _collect_terms(left), _collect_terms(right)
    if left_terms is None or right_terms is None or len(left_terms) == len(right_terms) == 1:
        return False
    # A term on both sides indicates a rearrangement, as in `a + b = b - a`.
    return all(right_terms.get(monomial) != coefficient for monomial, coefficient in left_terms.items())


def _is_product_of_polynomials(tree: EquationTree) -> bool:
    """Return whether `tree` is a product of positive integer powers of expanded polynomials."""
    bases = (factor.args[0] if _is_natural_power(factor) else factor for factor in _flatten_operands(tree, "Mul"))
    return all(_collect_terms(base) is not None for base in bases)


def _collect_terms(tree: EquationTree) -> dict[_Monomial, list[str]] | None:
    """Return the unsigned coefficient of each monomial, if `tree` is a polynomial with nothing left to simplify."""
    terms: dict[_Monomial, list[str]] = {}
    for term in _flatten_operands(tree, "Add"):
        exponents: dict[str, str] = {}
        constants = []
        for factor in _flatten_operands(term, "Mul"):
            base, exponent = factor.args if _is_natural_power(factor) else (factor, 1)
            if base.func == "Symbol" and base.varname not in exponents:
                exponents[base.varname] = str(exponent)
            elif _count_variables(factor) or (factor.args and not _is_reciprocal_of_literal(factor)):
                return None
            elif (magnitude := str(factor).lstrip("-")) != "1":
                constants.append(magnitude)
        if (monomial := frozenset(exponents.items())) in terms or len(constants) > 1:
            return None
        terms[monomial] = constants
    return terms


def _is_natural_power(tree: EquationTree) -> bool:
    return tree.func == "Pow" and not tree.args[1].args and tree.args[1].varname.isdigit()


def _is_reciprocal_of_literal(tree: EquationTree) -> bool:
    return tree.func == "Pow" and not tree.args[0].args and tree.args[1].func == "NegativeOne"


def _flatten_operands(tree: EquationTree, func: str) -> list[EquationTree]:
    if tree.func != func:
        return [tree]
    return [operand for argument in tree.args for operand in _flatten_operands(argument, func)]


def _count_variables(tree: EquationTree) -> Counter[str]:
    return Counter(node.varname for node in tree.preOrder() if node.func == "Symbol")


def _is_constant(side: EquationTree, names: list[str]) -> bool:
    """Return whether `side` keeps its value when the variables `names` are replaced by new ones."""
    renamed_side = _rename_variables(side, {name: f"renamed_{index}" for index, name in enumerate(names)})
    return renamed_side == side or _judge_equation(EquationTree(EQUALITY, (side, renamed_side))) is Verdict.TRUE


def _rename_variables(tree: EquationTree, renaming: dict[str, str]) -> EquationTree:
    if tree.func == "Symbol":
        return EquationTree("Symbol", varname=renaming.get(tree.varname, tree.varname))
    if not tree.args:
        return tree
    return EquationTree(tree.function or tree.func, [_rename_variables(argument, renaming) for argument in tree.args])


def _judge_equation(equation: EquationTree) -> Verdict:
    return judge_with_details(equation).verdict
