"""Build sums, products and quotients in the forms that print conventionally, and take them apart."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce

from .literals import get_exact_value
from .tree import EquationTree, make_constant

ZERO, ONE, MINUS_ONE, HALF = (make_constant(Fraction(text)) for text in ("0", "1", "-1", "1/2"))
PI, E = EquationTree("Pi"), EquationTree("Exp1")


def make_call(func: str, *args: EquationTree) -> EquationTree:
    return EquationTree(func, args)


def list_operands(tree: EquationTree, func: str) -> list[EquationTree]:
    """Return the operands of nested `func` nodes, from left to right: `[tree]` if its root is another function."""
    return [operand for arg in tree.args for operand in list_operands(arg, func)] if tree.func == func else [tree]


def split_sign(tree: EquationTree) -> tuple[bool, EquationTree]:
    """Return whether the first factor of `tree` is a negative number, and `tree` without that minus sign."""
    if tree.func == "Mul":
        is_negative, first = split_sign(tree.args[0])
        if not is_negative:
            return False, tree
        if first == ONE and tree.args[1].func != "Pow":
            return True, tree.args[1]
        return True, make_product([first, tree.args[1]])
    value = None if tree.args else get_exact_value(tree)
    return (True, make_constant(-value)) if value is not None and value < 0 else (False, tree)


def make_negation(tree: EquationTree) -> EquationTree:
    is_negative, magnitude = split_sign(tree)
    if is_negative:
        return magnitude
    if tree.func == "Mul":
        return make_call("Mul", make_negation(tree.args[0]), tree.args[1])
    value = get_exact_value(tree)
    return make_call("Mul", MINUS_ONE, tree) if value is None else make_constant(-value)


def make_sum(terms: Iterable[EquationTree]) -> EquationTree:
    """Return the sum of the non-zero `terms`, in which a negative term is subtracted."""

    def add_term(total: EquationTree, term: EquationTree) -> EquationTree:
        is_negative, magnitude = split_sign(term)
        return make_call("Add", total, make_call("Mul", MINUS_ONE, magnitude) if is_negative else term)

    nonzero_terms = [term for term in terms if term != ZERO]
    return reduce(add_term, nonzero_terms) if nonzero_terms else ZERO


def make_difference(left: EquationTree, right: EquationTree) -> EquationTree:
    return make_sum([left, make_negation(right)])


def make_product(factors: Iterable[EquationTree]) -> EquationTree:
    """Return the product of those `factors` that are not 1."""
    operands = [factor for factor in factors if factor != ONE]
    return reduce(lambda left, right: make_call("Mul", left, right), operands) if operands else ONE


def make_power(base: EquationTree, exponent: int | Fraction) -> EquationTree:
    return ONE if exponent == 0 else base if exponent == 1 else make_call("Pow", base, make_constant(exponent))


def make_quotient(numerator: EquationTree, denominator: EquationTree) -> EquationTree:
    return numerator if denominator == ONE else make_product([numerator, make_power(denominator, -1)])


def make_multiple(
    coefficient: int | Fraction, factors: Sequence[EquationTree], divisors: Sequence[EquationTree] = ()
) -> EquationTree:
    """Return `coefficient` times `factors` over `divisors`, in the form of `-3*x*y/(2*z)`."""
    numerator = make_product([make_constant(abs(coefficient.numerator)), *factors])
    denominator = make_product([make_constant(coefficient.denominator), *divisors])
    if not coefficient or not (factors or divisors):
        return make_constant(coefficient)
    return make_quotient(make_negation(numerator) if coefficient < 0 else numerator, denominator)


def get_integer_exponent(tree: EquationTree) -> int | None:
    """Return the exponent of `tree` if it is a power with an integer leaf as its exponent."""
    exponent = get_exact_value(tree.args[1]) if tree.func == "Pow" else None
    return exponent.numerator if exponent is not None and exponent.denominator == 1 else None
