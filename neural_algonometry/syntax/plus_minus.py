"""Read `±` and `∓`. An equation claims both cases: that of all upper signs, and that of all lower signs.

The exception is a sign that selects a branch, as in `sin(x/2) = ±sqrt(...)`, which claims that the squares are equal.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ..common.errors import InputError
from ..common.oracle_hook import is_true
from ..expressions.grammar import STATEMENTS
from ..expressions.literals import get_exact_value
from ..expressions.statements import Statement, list_statements, make_conjunction
from ..expressions.tree import EquationTree
from .lexer import make_column_error
from .located_lexemes import Lexeme, LexemeParser
from .readings import can_be_judged
from .tree_builders import MINUS_ONE, make_difference, make_literal, make_negation, make_power, make_product

SIGN_CASES = {"±": "+-", "∓": "-+"}
_INVERSES_OF_EVEN_FUNCTIONS = ("acos", "acosh", "asec", "asech")  # like the square root, their branches differ in sign
_ZERO, _TWO = make_literal(0), make_literal(2)

_SignedSide = tuple[EquationTree, EquationTree]  # with the upper signs, and with the lower signs


def parse_signs(lexemes: Sequence[Lexeme], parse: LexemeParser) -> EquationTree:
    """Return the claims of `lexemes`, which may contain ± and ∓. `parse` parses one case."""
    offset = next((offset for text, offset in lexemes if text in SIGN_CASES), None)
    if offset is None:
        return parse(lexemes)
    upper, lower = (
        parse(
            [Lexeme(SIGN_CASES[item.text][case], item.offset) if item.text in SIGN_CASES else item for item in lexemes]
        )
        for case in (0, 1)
    )
    if upper.func not in STATEMENTS:
        raise make_column_error(offset, "an expression with ± has two values: use it in an equation")
    upper_members, lower_members = list_statements(upper), list_statements(lower)
    if len(upper_members) != len(lower_members):
        return make_conjunction((upper, lower))
    claims = []
    for cases in zip(upper_members, lower_members, strict=True):
        try:
            claims += _combine_cases(*map(Statement.from_tree, cases))
        except InputError as error:
            raise make_column_error(offset, error) from None
    return make_conjunction(dict.fromkeys(claim.tree for claim in claims))


def _combine_cases(upper: Statement, lower: Statement) -> list[Statement]:
    """Return the claims of a statement whose cases are `upper` and `lower`."""
    upper, lower = _add_exclusions(upper, lower), _add_exclusions(lower, upper)
    if upper.conditions != lower.conditions and set(upper.conditions) != set(lower.conditions):
        return [upper, lower]  # the conditions select the sign
    lower = lower._replace(conditions=upper.conditions)
    sides = list(zip(upper.sides, lower.sides, strict=True))
    links = list(pairwise(sides))
    selects_branch = [_is_branch_selection(*link, upper.conditions) for link in links]
    if not any(selects_branch):
        return [upper, lower]
    pairs: list[tuple[EquationTree, ...]] = []
    for (left, right), is_squared in zip(links, selects_branch, strict=True):
        pairs += [_square_sides(left, right)] if is_squared else zip(left, right, strict=True)
    # In a = ±b = c, the squares alone would not claim a = c.
    pairs += pairwise(side for side, lower_side in sides if side == lower_side)
    return [Statement(pair, upper.conditions) for pair in pairs]


def _add_exclusions(statement: Statement, other_case: Statement) -> Statement:
    """Return `statement` with the excluded values of `other_case` too: `x ≠ ±1` excludes both values in both cases."""
    subjects = {condition.args[0] for condition in statement.conditions if condition.func == "Ne"}
    exclusions = [item for item in other_case.conditions if item.func == "Ne" and item.args[0] in subjects]
    return statement._replace(conditions=tuple(dict.fromkeys((*statement.conditions, *exclusions))))


def _square_sides(left: _SignedSide, right: _SignedSide) -> tuple[EquationTree, EquationTree]:
    """Return the square of each side, in its smaller case, which is the one without a negation."""
    first, second = (make_power(min(side, key=lambda case: case.size), _TWO) for side in (left, right))
    return first, second


def _is_branch_selection(left: _SignedSide, right: _SignedSide, conditions: tuple[EquationTree, ...]) -> bool:
    """Return whether only one side has a sign, and is ± a root of variables.

    Raise InputError if the sign may mean "one of the cases", and that reading is true while "both cases" is not.
    """
    signed_sides = [side for side in (left, right) if side[0] != side[1]]
    if len(signed_sides) != 1:
        return False
    upper, lower = signed_sides[0]
    roots = [node for node in upper.preOrder() if _has_two_branches(node)]
    is_negated = _are_opposite(upper, lower)
    if is_negated and any(root.extractVars() for root in roots):
        return True
    if roots or (is_negated and upper.extractVars()):
        unsigned = right[0] if signed_sides[0] is left else left[0]
        product = make_product(make_difference(unsigned, upper), make_difference(unsigned, lower))
        one_case = Statement((product, _ZERO), conditions).tree
        both_cases = Statement((upper, unsigned, lower), conditions).tree
        if can_be_judged(one_case) and is_true(one_case) and not is_true(both_cases):
            raise InputError(
                "a ± on one side only may claim both signs, which is false here, or one of them, which is true: "
                "write the sign, or compare absolute values"
            )
    return False


def _has_two_branches(node: EquationTree) -> bool:
    if node.func == "Pow":
        exponent = get_exact_value(node.args[1])
        return exponent is not None and exponent.denominator % 2 == 0
    return node.func in _INVERSES_OF_EVEN_FUNCTIONS


def _are_opposite(first: EquationTree, second: EquationTree) -> bool:
    """Return whether `first` and `second` are the same product or quotient, except for the sign of one factor."""
    if first == make_negation(second) or second == make_negation(first):
        return True
    if first.func != second.func or not (first.func == "Mul" or (first.func == "Pow" and first.args[1] == MINUS_ONE)):
        return False
    differences = [pair for pair in zip(first.args, second.args, strict=True) if pair[0] != pair[1]]
    return len(differences) == 1 and _are_opposite(*differences[0])
