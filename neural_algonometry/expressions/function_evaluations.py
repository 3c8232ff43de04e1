"""Interpret the decimals of an equation. These examples distinguish the three classifications:

                              isNumeric()   keeps_decimals   classify_equation
    sin(x) = 1/2              no            no               symbolic
    0.25*x = x/4              yes           no               function_evaluation
    sin(2.50) = 0.60          yes           yes              function_evaluation
    2.50 = 2 + 5*10**-1       yes           yes              decimal_expansion
    1.50 + 1 = 2.50 = 5/2     yes           yes              symbolic

`isNumeric` is the authors' test for a Number leaf, `keeps_decimals` selects how a network encodes one, and
`classify_equation` is the equation's category in reports.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Literal, NamedTuple

from ..common.errors import InputError
from .decimal_padding import has_variables
from .grammar import AND, CHAIN, DECODER, EQUALITY, GIVEN, NUMBER, NUMBER_DECIMALS
from .literals import get_exact_value, match_bare_number
from .statements import Statement
from .tree import EquationTree

Kind = Literal["symbolic", "function_evaluation", "decimal_expansion"]

_MAX_EXPONENT = 10_000  # of ten, in a decimal that may be rounded


class StatedValue(NamedTuple):
    """The two sides of an equation that equates `expression` with the decimal `value`."""

    expression: EquationTree
    value: float


class Rounding(NamedTuple):
    """The claim that `expression` lies within `tolerance` of `shown`."""

    expression: EquationTree
    stated_value: Fraction
    tolerance: Fraction


def require_equation(tree: object) -> None:
    """Raise InputError unless `tree` is an EquationTree whose root is an Equality."""
    if not isinstance(tree, EquationTree):
        raise InputError(f"expected an EquationTree, not a {type(tree).__name__}: parse_equation makes one")
    if tree.func != EQUALITY:
        raise InputError("this is not an equation: it has no '='")


def keeps_decimals(equation: EquationTree) -> bool:
    """Return whether `equation` has a bare decimal as a side, and no variable. Otherwise 0.25 is exactly 1/4."""
    if equation.func == DECODER:
        return True
    if equation.func == AND:
        return any(map(keeps_decimals, equation.args))
    sides = Statement.from_tree(equation).sides if equation.func in (CHAIN, GIVEN) else equation.args
    return any(map(match_bare_number, sides)) and not has_variables(equation)


def _get_stated_rounding(equation: EquationTree) -> Rounding | None:
    """Return the rounding claim of `equation` if it is an equality that `keeps_decimals`, and otherwise None."""
    if equation.func != EQUALITY:
        return None
    claims = []
    for side, expression in (equation.args[::-1], equation.args):
        if number := match_bare_number(side):
            sign, leaf = number
            claims.append(_make_rounding(expression, leaf, sign))
    return _select_coarsest(claims)


def find_rounding_claim(equation: EquationTree) -> Rounding | None:
    """Return the claim of a side of `equation` that may be rounded (a bare decimal, 1.6275e5 or 0.7), or None.

    The grammar's constant 0.7 is exact where the other side has it too, as in the bundled datasets.
    """
    if equation.func != EQUALITY:
        return None
    claims = []
    for side, expression in (equation.args[::-1], equation.args):
        sign, side = _split_sign(side)
        if side.func == NUMBER or (side.func == "Float" and side not in expression.preOrder()):
            claims.append(_make_rounding(expression, side, sign))
        elif side.func == "Mul" and (scale := _evaluate_power_of_ten(side.args[1])):
            inner_sign, mantissa = _split_sign(side.args[0])
            if mantissa.func == NUMBER:
                claims.append(_make_rounding(expression, mantissa, sign * inner_sign * scale))
    return _select_coarsest(claims)


def has_paper_format(equation: EquationTree) -> bool:
    """Return whether `equation` has the format of the paper's rounded results: a bare side, and two-place decimals."""
    decimal_place_counts = {len(node.varname.partition(".")[2]) for node in equation.preOrder() if node.func == NUMBER}
    return decimal_place_counts == {NUMBER_DECIMALS} and any(map(match_bare_number, equation.args))


def _split_sign(tree: EquationTree) -> tuple[int, EquationTree]:
    if tree.func == "Mul":
        for sign, rest in (tree.args, tree.args[::-1]):
            if sign.varname == "-1":
                return -1, rest
    return 1, tree


def _evaluate_power_of_ten(tree: EquationTree) -> Fraction | None:
    if tree.func != "Pow" or tree.args[0].varname != "10":
        return None
    sign, digits = _split_sign(tree.args[1])
    exponent = get_exact_value(digits)
    if exponent is None or exponent.denominator != 1 or abs(exponent) > _MAX_EXPONENT:
        return None
    return Fraction(10) ** (sign * exponent.numerator)


def _make_rounding(expression: EquationTree, decimal: EquationTree, factor: int | Fraction) -> Rounding:
    integer_part, _, fraction_part = decimal.varname.partition(".")
    scale = 10 ** len(fraction_part)
    tolerance = abs(Fraction(factor, 2 * scale)) if fraction_part else Fraction(0)
    return Rounding(expression, Fraction(factor * int(integer_part + fraction_part), scale), tolerance)


def _select_coarsest(claims: list[Rounding]) -> Rounding | None:
    if not claims or has_variables(claims[0].expression):
        return None
    return max(claims, key=lambda claim: claim.tolerance)  # of two bare numbers, the shorter is the rounded one


def split_evaluation(equation: EquationTree) -> StatedValue | None:
    """Return the expression and signed number if `equation` is a function evaluation or decimal expansion, or None."""
    claim = _get_stated_rounding(equation)
    if claim is None:
        return None
    try:
        return StatedValue(claim.expression, float(claim.stated_value))
    except OverflowError:
        return StatedValue(claim.expression, float("inf" if claim.stated_value > 0 else "-inf"))


def classify_equation(equation: EquationTree) -> Kind:
    """Classify `equation`: symbolic without a Number leaf, a decimal expansion if the only one is a bare side."""
    if equation.func in (CHAIN, GIVEN, AND) or not equation.isNumeric():
        return "symbolic"
    claim = _get_stated_rounding(equation)
    return "decimal_expansion" if claim and not claim.expression.isNumeric() else "function_evaluation"
