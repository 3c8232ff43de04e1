"""Rules that write trigonometric and hyperbolic functions in the sines and cosines of as few angles as possible."""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from math import comb, pi
from typing import NamedTuple

from ...algebra.tree_rings import normalize_atom, normalize_expression
from ...expressions.arithmetic import (
    ONE,
    PI,
    ZERO,
    get_integer_exponent,
    list_operands,
    make_call,
    make_difference,
    make_multiple,
    make_negation,
    make_power,
    make_product,
    make_quotient,
    make_sum,
)
from ...expressions.operators import OPERATORS, Inverse, OfReciprocal, Quotient
from ...expressions.tree import EquationTree, make_constant
from ...formats.parsing import parse_expression
from ...numeric.adaptive_evaluation import evaluate_constant
from .context import Context, find_common_unit, join_monomials, scale_expression, split_monomials


class Family(NamedTuple):
    """Two functions for which `cosine**2 - sign*sine**2 = 1`."""

    sine: str
    cosine: str
    sign: int


CIRCULAR, HYPERBOLIC = Family("sin", "cos", -1), Family("sinh", "cosh", 1)
FAMILIES = {name: family for family in (CIRCULAR, HYPERBOLIC) for name in (family.sine, family.cosine)}

_MAX_MULTIPLE = 12
_MAX_INVERSE_DENOMINATOR = 24
# The sine and the cosine of multiples of pi. The second table is used only where a derivation needs it.
_COMMON_VALUES = {"0": ("0", "1"), "1/6": ("1/2", "sqrt(3)/2"), "1/4": ("sqrt(2)/2", "sqrt(2)/2")}
_RARE_VALUES = {
    "1/12": ("sqrt(2)*(sqrt(3) - 1)/4", "sqrt(2)*(sqrt(3) + 1)/4"),
    "1/10": ("(sqrt(5) - 1)/4", "sqrt(10 + 2*sqrt(5))/4"),
    "1/8": ("sqrt(2 - sqrt(2))/2", "sqrt(2 + sqrt(2))/2"),
    "1/5": ("sqrt(10 - 2*sqrt(5))/4", "(sqrt(5) + 1)/4"),
}
# Functions of inverse functions of u, which hold on the principal branches.
_COMPOSITIONS = {
    ("cos", "asin"): "sqrt(1 - u^2)",
    ("sin", "acos"): "sqrt(1 - u^2)",
    ("sin", "atan"): "u/sqrt(1 + u^2)",
    ("cos", "atan"): "1/sqrt(1 + u^2)",
    ("cosh", "asinh"): "sqrt(1 + u^2)",
    ("sinh", "acosh"): "sqrt(u - 1)*sqrt(u + 1)",
    ("sinh", "atanh"): "u/sqrt(1 - u^2)",
    ("cosh", "atanh"): "1/sqrt(1 - u^2)",
}

_parse_formula = cache(parse_expression)


def apply_quotient_definition(node: EquationTree, _: Context) -> EquationTree | None:
    """tan(u) = sin(u)/cos(u), sec(u) = 1/cos(u), and so on."""
    semantics = OPERATORS[node.func].semantics if node.func in OPERATORS else None
    if not isinstance(semantics, Quotient):
        return None
    numerator = make_call(semantics.numerator, *node.args) if semantics.numerator else ONE
    return make_quotient(numerator, make_call(semantics.denominator, *node.args))


def apply_parity(node: EquationTree, _: Context) -> EquationTree | None:
    """sin(-u) = -sin(u), cos(-u) = cos(u), and likewise for the hyperbolic and the odd inverse functions."""
    semantics = OPERATORS[node.func].semantics if node.func in OPERATORS else None
    if node.func not in FAMILIES and not (isinstance(semantics, Inverse) and semantics.is_odd):
        return None
    monomials = split_monomials(node.args[0])
    coefficients = [value for monomial, value in monomials.items() if monomial != PI] or list(monomials.values())
    if not coefficients or coefficients[0] > 0:
        return None
    reflected = make_call(node.func, scale_expression(node.args[0], -1))
    return reflected if node.func in ("cos", "cosh") else make_negation(reflected)


def apply_shift(node: EquationTree, _: Context) -> EquationTree | None:
    """Remove multiples of pi/2 from an angle. A multiple of pi ends between 0 and pi/4."""
    if FAMILIES.get(node.func) is not CIRCULAR:
        return None
    monomials = split_monomials(node.args[0])
    multiple = monomials.get(PI, Fraction(0))
    is_multiple_of_pi = len(monomials) == 1
    quarter_turns = -((Fraction(1, 2) - 2 * multiple) // 1)  # the nearest, with ties rounded down
    if not quarter_turns or (not is_multiple_of_pi and abs(multiple) < Fraction(1, 2)):
        return None
    monomials[PI] = multiple - Fraction(quarter_turns, 2)
    phase = (quarter_turns + (node.func == "cos")) % 4  # the node equals sin(angle + phase*pi/2)
    is_negative = phase >= 2
    if is_multiple_of_pi and monomials[PI] < 0:
        monomials[PI] *= -1
        is_negative ^= phase % 2 == 0
    shifted = make_call("cos" if phase % 2 else "sin", join_monomials(monomials.items()))
    return make_negation(shifted) if is_negative else shifted


def apply_common_value(node: EquationTree, _: Context) -> EquationTree | None:
    """The sines and cosines of 0, pi/6, pi/4, pi/3 and pi/2."""
    if FAMILIES.get(node.func) is HYPERBOLIC and normalize_expression(node.args[0]) == ZERO:
        return ONE if node.func == "cosh" else ZERO
    return _look_up_value(node, _COMMON_VALUES)


def apply_rare_value(node: EquationTree, context: Context) -> EquationTree | None:
    """The sines and cosines of pi/12, pi/10, pi/8 and pi/5, if every multiple of pi in the equation is among them."""
    angles = (other for other in context.nodes if get_pi_multiple(other) is not None)
    value = _look_up_value(node, _RARE_VALUES)
    return value if value and all(_look_up_value(other, _RARE_VALUES) for other in angles) else None


def _look_up_value(node: EquationTree, values: dict[str, tuple[str, str]]) -> EquationTree | None:
    if (multiple := get_pi_multiple(node)) is None:
        return None
    is_cosine = node.func == "cos"
    for angle, index in ((multiple, is_cosine), (Fraction(1, 2) - multiple, not is_cosine)):
        if str(angle) in values:
            return _parse_formula(values[str(angle)][index])
    return None


def get_pi_multiple(node: EquationTree) -> Fraction | None:
    """Return the rational r if `node` is sin(r*pi) or cos(r*pi)."""
    if FAMILIES.get(node.func) is not CIRCULAR:
        return None
    monomials = split_monomials(node.args[0])
    return monomials.get(PI, Fraction(0)) if monomials.keys() <= {PI} else None


def apply_angle_sum(node: EquationTree, _: Context) -> EquationTree | None:
    """sin(u + v) = sin(u)*cos(v) + cos(u)*sin(v), and so on."""
    if node.func not in FAMILIES or len(monomials := list(split_monomials(node.args[0]).items())) < 2:
        return None
    monomials.sort(key=lambda term: term[0] == PI)
    monomial, coefficient = monomials.pop()
    last = scale_expression(monomial, abs(coefficient))
    return _expand_angle_sum(node.func, join_monomials(monomials), last, 1 if coefficient > 0 else -1)


def apply_special_angle_sum(node: EquationTree, _: Context) -> EquationTree | None:
    """Write a multiple of pi as pi/6 plus or minus a smaller angle, and expand."""
    multiple = get_pi_multiple(node)
    if multiple is None or not Fraction(1, 12) < multiple < Fraction(1, 4):
        return None
    offset = multiple - Fraction(1, 6)
    return _expand_angle_sum(
        node.func, scale_expression(PI, Fraction(1, 6)), scale_expression(PI, abs(offset)), 1 if offset > 0 else -1
    )


def _expand_angle_sum(func: str, first: EquationTree, second: EquationTree, sign: int) -> EquationTree:
    """Return the expansion of `func(first + sign*second)`."""
    sine, cosine, family_sign = FAMILIES[func]
    other, second_sign = (cosine, sign) if func == sine else (sine, sign * family_sign)
    return make_sum(
        [
            make_product([make_call(func, first), make_call(cosine, second)]),
            make_multiple(second_sign, [make_call(other, first), make_call(sine, second)]),
        ]
    )


def apply_double_angle(node: EquationTree, context: Context) -> EquationTree | None:
    """sin(2*u) = 2*sin(u)*cos(u) and cos(2*u) = cos(u)**2 - sin(u)**2, for the largest even multiple of an angle."""
    count, angle = _split_multiple_angle(node, context)
    if count % 2:
        return None
    others = (_split_multiple_angle(other, context) for other in context.nodes)
    if any(other_count > count and other_count % 2 == 0 and other == angle for other_count, other in others):
        return None
    return _expand_multiple_angle(node.func, 2, scale_expression(angle, count // 2))


def apply_multiple_angle(node: EquationTree, context: Context) -> EquationTree | None:
    """De Moivre's formula for sin(n*u) and cos(n*u)."""
    count, angle = _split_multiple_angle(node, context)
    return _expand_multiple_angle(node.func, count, angle) if 1 < count <= _MAX_MULTIPLE else None


def _split_multiple_angle(node: EquationTree, context: Context) -> tuple[int, EquationTree]:
    """Return n and u if the angle of `node` is n*u, and u is the equation's smallest common angle. Otherwise n is 1."""
    if node.func not in FAMILIES or len(monomials := split_monomials(node.args[0])) != 1 or PI in monomials:
        return 1, node
    ((monomial, coefficient),) = monomials.items()
    angles = context.list_arguments(*FAMILIES[node.func][:2])
    if monomial.func in OPERATORS and isinstance(OPERATORS[monomial.func].semantics, Inverse):
        angles.append(monomial)
    unit = find_common_unit(monomial, angles)
    count = coefficient / unit if unit else Fraction(1)
    return (count.numerator, scale_expression(monomial, unit)) if count > 1 and count.denominator == 1 else (1, node)


def _expand_multiple_angle(func: str, count: int, angle: EquationTree) -> EquationTree:
    sine, cosine, sign = FAMILIES[func]
    return make_sum(
        make_multiple(
            comb(count, degree) * sign ** (degree // 2),
            [make_power(make_call(sine, angle), degree), make_power(make_call(cosine, angle), count - degree)],
        )
        for degree in range(func == sine, count + 1, 2)
    )


def apply_product_to_sum(node: EquationTree, _: Context) -> EquationTree | None:
    """2*cos(u)*cos(v) = cos(u - v) + cos(u + v), and so on, for the first two multiples of pi in the term `node`."""
    angles: list[EquationTree] = []
    others = []
    for factor in list_operands(node, "Mul"):
        exponent = get_integer_exponent(factor)
        base, count = (factor.args[0], exponent) if exponent and exponent > 0 else (factor, 1)
        taken_count = min(count, 2 - len(angles)) if get_pi_multiple(base) is not None else 0
        angles += [base] * taken_count
        others.append(make_power(base, count - taken_count))
    if len(angles) < 2:
        return None
    first, second = sorted(angles, key=lambda angle: get_pi_multiple(angle) or 0, reverse=True)
    func = "cos" if first.func == second.func else "sin"
    total, difference = (
        make_call(func, normalize_expression(angle))
        for angle in (make_sum([*first.args, *second.args]), make_difference(*first.args, *second.args))
    )
    if difference.args[0] == ZERO:
        difference = ONE if func == "cos" else ZERO
    if second.func == "cos":
        terms = make_sum([total, difference])
    else:
        terms = make_difference(difference, total) if first.func == "sin" else make_difference(total, difference)
    return make_quotient(make_product([*others, terms]), make_constant(2))


def apply_inverse_composition(node: EquationTree, context: Context) -> EquationTree | None:
    """sin(asin(u)) = u, cos(asin(u)) = sqrt(1 - u**2), asin(sin(u)) = u where that holds, and so on."""
    if len(node.args) != 1 or len((inner := normalize_expression(node.args[0])).args) != 1:
        return None
    (argument,) = inner.args
    if inner.func == f"a{node.func}":
        return argument
    if node.func == f"a{inner.func}":
        return context.assumptions.select_equal(node, argument)
    if (formula := _COMPOSITIONS.get((node.func, inner.func))) is None:
        return None
    return _parse_formula(formula).fold(lambda part, args: argument if part.varname == "u" else part.replace_args(args))


def apply_complementary_inverse(node: EquationTree, context: Context) -> EquationTree | None:
    """acos(u) = pi/2 - asin(u), if the equation has another inverse sine or cosine."""
    if node.func != "acos" or len(context.list_arguments("asin", "acos")) < 2:
        return None
    return make_difference(scale_expression(PI, Fraction(1, 2)), make_call("asin", *node.args))


def apply_reciprocal_inverse(node: EquationTree, _: Context) -> EquationTree | None:
    """asec(u) = acos(1/u), and so on."""
    semantics = OPERATORS[node.func].semantics if node.func in OPERATORS else None
    if not isinstance(semantics, OfReciprocal):
        return None
    return normalize_atom(make_call(semantics.inner, make_power(node.args[0], -1)))


def apply_inverse_value(node: EquationTree, context: Context) -> EquationTree | None:
    """asin(1/2) = pi/6, and so on."""
    semantics = OPERATORS[node.func].semantics if node.func in OPERATORS else None
    if not isinstance(semantics, Inverse | OfReciprocal) or node.extractVars():
        return None
    if (value := evaluate_constant(node)) is None or value.imag:
        return None
    multiple = Fraction(value.real / pi).limit_denominator(_MAX_INVERSE_DENOMINATOR)
    return context.assumptions.select_equal(node, scale_expression(PI, multiple))
