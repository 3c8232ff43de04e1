"""The order of the rules, and the loop that applies them to both sides of an equality."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from ...common.errors import InputError
from ...expressions.arithmetic import (
    MINUS_ONE,
    list_operands,
    make_negation,
    make_product,
    make_sum,
    split_sign,
)
from ...expressions.tree import EquationTree
from . import exponential_rules as exponential
from . import polynomial_rules as polynomial
from . import trigonometric_rules as trigonometric
from .context import Assumptions, Context, NodeRule
from .polynomial_rules import Sides

_MAX_PASSES = 40
_MAX_STEPS = 20
_MAX_STEP_NODES = 400


class Rule(NamedTuple):
    """A named transformation of both sides. It returns them unchanged if it does not apply."""

    name: str
    transform: Callable[[Context], Sides]


class Rewrite(NamedTuple):
    """The two `sides` that result from the rule named `rule`."""

    sides: Sides
    rule: str


def _at_each_node(name: str, *node_rules: NodeRule) -> Rule:
    """Return the rule that applies the first applicable of `node_rules` at each node, from the leaves up."""

    def transform(context: Context) -> Sides:
        def rewrite_node(node: EquationTree, args: Sequence[EquationTree]) -> EquationTree:
            node = _replace_args(node, args)
            return next(filter(None, (node_rule(node, context) for node_rule in node_rules)), node) if args else node

        return tuple(side.fold(rewrite_node) for side in context.sides)

    return Rule(name, transform)


def _at_each_term(name: str, node_rule: NodeRule) -> Rule:
    """Return the rule that applies `node_rule` to each term of each side."""

    def transform_side(side: EquationTree, context: Context) -> EquationTree:
        terms = list_operands(side, "Add")
        rewritten = [node_rule(term, context) or term for term in terms]
        return side if rewritten == terms else make_sum(rewritten)

    return Rule(name, lambda context: tuple(transform_side(side, context) for side in context.sides))


def _replace_args(node: EquationTree, args: Sequence[EquationTree]) -> EquationTree:
    """Return `node` with the children `args`, without the brackets that a substitution leaves in `a*(-b)`."""
    replaced = node.replace_args(args)
    if replaced is node or node.func != "Mul" or args[0] == MINUS_ONE:
        return replaced
    is_negative, second = split_sign(args[1])
    product = make_product([*list_operands(args[0], "Mul"), *list_operands(second, "Mul")])
    return make_negation(product) if is_negative else product


_EXPANSION = Rule("expand and collect", polynomial.expand_sides)
_DENOMINATOR_RULES = (
    Rule("common denominator", polynomial.combine_fractions),
    Rule("multiply by the denominators", polynomial.cross_multiply),
)
_RADICAL_RULES = (
    Rule("power of a root", polynomial.apply_root_powers),
    Rule("square of an absolute value", polynomial.apply_absolute_squares),
)
# These are tried first at every step, and used only if they finish the derivation.
_CLOSING_RULES = (*_DENOMINATOR_RULES, _EXPANSION, *_RADICAL_RULES, Rule("Pythagoras", polynomial.apply_pythagoras))
_FUNCTION_RULES = (
    _at_each_node("inverse functions", trigonometric.apply_inverse_composition, exponential.apply_logarithm_inverse),
    _at_each_node("definition as a quotient", trigonometric.apply_quotient_definition),
    _at_each_node("odd and even functions", trigonometric.apply_parity),
    _at_each_node("shift by a multiple of pi/2", trigonometric.apply_shift),
    _at_each_node(
        "exact values",
        trigonometric.apply_common_value,
        trigonometric.apply_inverse_value,
        exponential.apply_factorial_value,
    ),
    _at_each_node("definition by the reciprocal", trigonometric.apply_reciprocal_inverse),
    _at_each_node("definition by exponentials", exponential.apply_hyperbolic_definition),
    _at_each_node("definition by logarithms", exponential.apply_inverse_hyperbolic_definition),
    _at_each_node("angle sum", trigonometric.apply_angle_sum),
    _at_each_node("double angle", trigonometric.apply_double_angle),
    _at_each_node("multiple angle", trigonometric.apply_multiple_angle),
    _at_each_node("sign of the argument of abs", exponential.apply_sign),
    _at_each_node("root of a square", exponential.apply_square_root_of_square),
    _at_each_node("logarithm laws", exponential.apply_logarithm_laws),
    _at_each_node("change of base", exponential.apply_base_change),
    _at_each_node("power laws", exponential.apply_power_laws, exponential.apply_exponent_laws),
    _at_each_node("simplify roots", exponential.apply_root_simplification),
    _at_each_node("absolute value of a product", exponential.apply_absolute_product),
    _at_each_node("Pythagoras", polynomial.apply_pythagoras_in_argument),
    _at_each_node("complementary angles", trigonometric.apply_complementary_inverse),
    _at_each_node("definition of a power", exponential.apply_power_definition),
    _at_each_node("definition of binomial", exponential.apply_binomial_definition),
    _at_each_node("(n + 1)! = (n + 1)*n!", exponential.apply_factorial_recurrence),
)
_RULES = (
    *_FUNCTION_RULES,
    Rule("square both sides, which have the same sign", polynomial.square_sides),
    *_DENOMINATOR_RULES,
    _EXPANSION,
    *_RADICAL_RULES,
    _at_each_term("product to sum", trigonometric.apply_product_to_sum),
    _at_each_node("exact values", trigonometric.apply_rare_value),
    _at_each_node("angle sum, from pi/6", trigonometric.apply_special_angle_sum),
)


def rewrite_equality(sides: Sides, assumptions: Assumptions) -> list[Rewrite] | None:
    """Return rewrites of `sides` whose last has two identical sides, or None if the rules or the limits run out."""
    rewrites: list[Rewrite] = []
    for _ in range(_MAX_PASSES):
        closing = list(_apply_closing_rules(sides, assumptions))
        if _is_evident(closing[-1].sides if closing else sides):
            return _merge_repeats(rewrites + closing)
        context = Context(sides, assumptions)
        rewrite = next(filter(None, (_apply_rule(rule, context) for rule in _RULES)), None)
        if rewrite is None or any(rewrite.sides == earlier.sides for earlier in rewrites):
            break
        rewrites.append(rewrite)
        sides = rewrite.sides
    return None


def _is_evident(sides: Sides) -> bool:
    return sides[0] == sides[1]


def _apply_rule(rule: Rule, context: Context) -> Rewrite | None:
    """Return the result of `rule`, or None if it changes nothing or exceeds a size limit."""
    with suppress(ArithmeticError, InputError):
        sides = rule.transform(context)
        if sides != context.sides and sum(side.size for side in sides) <= _MAX_STEP_NODES:
            return Rewrite(sides, rule.name)
    return None


def _apply_closing_rules(sides: Sides, assumptions: Assumptions) -> Iterator[Rewrite]:
    for rule in _CLOSING_RULES:
        if not _is_evident(sides) and (rewrite := _apply_rule(rule, Context(sides, assumptions))):
            sides = rewrite.sides
            yield rewrite


def _merge_repeats(rewrites: Sequence[Rewrite]) -> list[Rewrite] | None:
    """Keep only the last of consecutive `rewrites` by one rule. Return None if more than `_MAX_STEPS` remain."""
    merged = [list(group)[-1] for _, group in groupby(rewrites, key=lambda rewrite: rewrite.rule)]
    return merged if len(merged) <= _MAX_STEPS else None
