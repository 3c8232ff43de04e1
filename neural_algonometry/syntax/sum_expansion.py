"""Replace the placeholders of `sum_notation`: by their terms if the bounds are constant, and otherwise by induction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from ..common.errors import InputError, quote_text
from ..expressions.grammar import IS_INTEGER, MAX_NODES, STATEMENTS
from ..expressions.literals import get_exact_value
from ..expressions.statements import Statement, make_conjunction
from ..expressions.tree import EquationTree
from .substitutions import substitute_leaf, substitute_variables
from .sum_notation import MARKERS
from .tree_builders import ONE, make_literal, make_node, make_sum

_NAMES = {marker: name for name, marker in MARKERS.items()}
_OPERATIONS = {"sum": ("Add", 0), "product": ("Mul", 1)}  # each with its identity element
_MAX_VISITED_NODES = 4 * MAX_NODES  # bounds are visited too, but add no node to the result
_MAX_BOUND_BITS = 3000
_MAX_SLOPE = 10  # of a symbolic upper bound: the number of terms that the inductive step adds
_SIZE_ERROR = f"the sums and products are too large: expanded, the equation may have at most {MAX_NODES:,} nodes"
_MIRRORED_RELATIONS = {"Lt": "Gt", "Le": "Ge"}


class _Sum(NamedTuple):
    """A sum or a product, as `name` says, of `term` for `variable` from `lower` to `upper` inclusive."""

    name: str
    variable: EquationTree
    lower: EquationTree
    upper: EquationTree
    term: EquationTree


def _match_sum(node: EquationTree) -> _Sum | None:
    """Return the parts of `node` if it is the placeholder `Add(marker, variable, lower, upper, term)`."""
    operands = []
    for _ in range(4):
        if node.func != "Add":
            return None
        node, operand = node.args
        operands.append(operand)
    return _Sum(_NAMES[node.varname], *reversed(operands)) if node.varname in _NAMES else None


def expand_sums(tree: EquationTree) -> EquationTree:
    """Return the statement or expression `tree` without placeholders. Raise InputError if that is not possible."""
    if tree.func in STATEMENTS:
        statement = Statement.from_tree(tree)
        for index, side in enumerate(statement.sides):
            if (total := _match_sum(side)) and total.upper.extractVars():
                other_sides = statement.sides[:index] + statement.sides[index + 1 :]
                return _rewrite_by_induction(total, other_sides, statement.conditions)
    return _Expander(tree).expand(tree, {})


class _Expander:
    """Expands the sums in parts of the `scope` trees, with one size limit for all of them."""

    def __init__(self, *scope: EquationTree) -> None:
        sums = [total for tree in scope for node in tree.preOrder() if (total := _match_sum(node))]
        for total in sums:
            _validate_index(total)
        self.index_names = {total.variable.varname for total in sums}
        self.visited_count = 0

    def expand(self, node: EquationTree, indices: Mapping[str, EquationTree]) -> EquationTree:
        """Return `node` expanded. `indices` has the value of the index of each enclosing sum."""
        self.visited_count += 1
        if self.visited_count > _MAX_VISITED_NODES:
            raise InputError(_SIZE_ERROR)
        if not node.args:
            leaf = substitute_leaf(node, indices)
            if leaf.func == "Symbol" and leaf.varname in self.index_names:
                raise InputError(
                    f"the index {quote_text(leaf.varname)} occurs outside its sum or product: "
                    "put brackets around the whole term, or rename the index"
                )
            return leaf
        if total := _match_sum(node):
            lower, upper = (self.evaluate_bound(total, bound, indices) for bound in (total.lower, total.upper))
            return self.expand_range(total, lower, upper + 1, indices)
        args = [self.expand(arg, indices) for arg in node.args]
        _validate_size(args)
        return node.replace_args(args)

    def expand_range(self, total: _Sum, start: int, stop: int, indices: Mapping[str, EquationTree]) -> EquationTree:
        """Return the terms of `total` from `start` to `stop` exclusive, as a balanced tree of logarithmic depth."""
        func, identity = _OPERATIONS[total.name]
        if stop - start > MAX_NODES // 2:
            raise InputError(_SIZE_ERROR)
        if stop <= start:
            return make_literal(identity)
        if stop == start + 1:
            return self.expand(total.term, {**indices, total.variable.varname: make_literal(start)})
        middle = (start + stop + 1) // 2
        left, right = self.expand_range(total, start, middle, indices), self.expand_range(total, middle, stop, indices)
        _validate_size((left, right))
        return make_node(func, left, right)

    def evaluate_bound(self, total: _Sum, bound: EquationTree, indices: Mapping[str, EquationTree]) -> int:
        bound = self.expand(bound, indices)
        value = _evaluate_exactly(bound)
        if value is None and bound.extractVars():
            raise _make_symbolic_bound_error(total, "only an upper bound of a whole side may have a variable")
        if value is None or value.denominator != 1:
            raise InputError(f"the bound {quote_text(str(bound))} of a {total.name} must be integer arithmetic")
        return int(value)


def _validate_size(args: Sequence[EquationTree]) -> None:
    if sum(arg.size for arg in args) >= MAX_NODES:
        raise InputError(_SIZE_ERROR)


def _validate_index(total: _Sum) -> None:
    """Raise InputError unless the index of `total` is a variable, and is the whole of each subscript that has it."""
    if total.variable.func != "Symbol":
        raise InputError(f"the index of a {total.name} must be a variable, not {quote_text(str(total.variable))}")
    for name in total.term.extractVars().keys() - _NAMES.keys():
        subscript = name.partition("_")[2]
        if total.variable.varname in subscript and total.variable.varname != subscript:
            raise InputError(f"the subscript of {quote_text(name)} must be the index alone, or not contain it")


def _evaluate_exactly(tree: EquationTree) -> Fraction | None:
    """Return the value of `tree` if it has only rationals, sums, products and integer powers, and otherwise None."""
    if tree.func not in ("Add", "Mul", "Pow"):
        return get_exact_value(tree)
    left, right = map(_evaluate_exactly, tree.args)
    if left is None or right is None:
        return None
    left_bits = (abs(left.numerator) * left.denominator).bit_length()
    if (left_bits * abs(right) if tree.func == "Pow" else left_bits) > _MAX_BOUND_BITS:
        raise InputError(_SIZE_ERROR)
    if tree.func != "Pow":
        return left + right if tree.func == "Add" else left * right
    return left ** int(right) if right.denominator == 1 and (left or right >= 0) else None


def _make_symbolic_bound_error(total: _Sum, reason: str) -> InputError:
    return InputError(f"cannot check a {total.name} with a symbolic bound: {reason}")


def _rewrite_by_induction(
    total: _Sum, other_sides: Sequence[EquationTree], conditions: Sequence[EquationTree]
) -> EquationTree:
    """Return the base case and the inductive step of the claim that `total` equals each of `other_sides`.

    The claim is for every integer n that meets `conditions`. Without a minimum, it is for those that give a term.
    """
    expander = _Expander(total.term, *other_sides, *conditions)
    _validate_index(total)
    index_name = total.variable.varname
    lower = expander.evaluate_bound(total, total.lower, {})
    variable, slope, intercept = _match_linear_bound(total)
    name = variable.varname
    if name == index_name:
        raise _make_symbolic_bound_error(total, f"the bound contains the index {quote_text(name)}")
    if any(other == name or other.partition("_")[2] in (name, index_name) for other in total.term.extractVars()):
        raise _make_symbolic_bound_error(total, f"its term depends on {quote_text(name)}, or has an indexed variable")
    expander.index_names.add(index_name)
    closed_form, *other_forms = (expander.expand(side, {}) for side in other_sides)
    other_conditions = [expander.expand(item, {}) for item in conditions if name not in item.extractVars()]
    minimum = _find_minimum(total, variable, [item for item in conditions if name in item.extractVars()])
    first = ceil(Fraction(lower - intercept, slope)) if minimum is None else minimum
    if slope * first + intercept < lower - 1:
        raise _make_symbolic_bound_error(total, f"at {name} = {first} the upper bound is below the lower one")

    base_sides = (
        expander.expand_range(total, lower, slope * first + intercept + 1, {}),
        substitute_variables(closed_form, {name: make_literal(first)}),
    )
    extended_form = closed_form
    for increment in range(1, slope + 1):
        term = expander.expand(total.term, {index_name: make_sum(total.upper, make_literal(increment))})
        extended_form = make_node(_OPERATIONS[total.name][0], extended_form, term)
    step_sides = extended_form, substitute_variables(closed_form, {name: make_sum(variable, ONE)})
    domain = (make_node(IS_INTEGER, variable), make_node("Ge", variable, make_literal(first)), *other_conditions)
    claims = [Statement(base_sides, tuple(other_conditions)), Statement(step_sides, domain)]
    if other_forms:
        claims.append(Statement((closed_form, *other_forms), domain))
    return make_conjunction(claim.tree for claim in claims)


def _match_linear_bound(total: _Sum) -> tuple[EquationTree, int, int]:
    """Return the variable, the slope and the intercept of the upper bound of `total`, such as 2n + 1."""
    variables = [node for node in total.upper.preOrder() if node.func == "Symbol"]
    powers = [node for node in total.upper.preOrder() if node.func == "Pow"]
    if len(variables) == 1 and not powers:  # with one occurrence and no power, the bound is linear
        at_zero, at_one = (
            _evaluate_exactly(substitute_variables(total.upper, {variables[0].varname: make_literal(value)}))
            for value in (0, 1)
        )
        if at_zero is not None and at_one is not None:
            slope = at_one - at_zero
            if at_zero.denominator == slope.denominator == 1 and 0 < slope <= _MAX_SLOPE:
                return variables[0], int(slope), int(at_zero)
    raise _make_symbolic_bound_error(total, "the upper bound must have a form such as n, n - 1 or 2n + 1")


def _find_minimum(total: _Sum, variable: EquationTree, conditions: Sequence[EquationTree]) -> int | None:
    """Return the least integer value of `variable` that meets `conditions`, or None if they have no lower bound."""
    minima = []
    for condition in conditions:
        if condition.func == IS_INTEGER and condition.args[0] == variable:
            continue
        relation = _MIRRORED_RELATIONS.get(condition.func, condition.func)
        operands = condition.args if relation == condition.func else condition.args[::-1]
        if relation not in ("Gt", "Ge") or operands[0] != variable or (bound := _evaluate_exactly(operands[1])) is None:
            raise _make_symbolic_bound_error(total, f"a condition on {quote_text(variable.varname)} must be a minimum")
        minima.append(floor(bound) + 1 if relation == "Gt" else ceil(bound))
    return max(minima, default=None)
