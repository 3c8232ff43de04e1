"""Expansion of an expression into a ratio of polynomials, in exact arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ..expressions.grammar import BINOMIAL, FACTORIAL
from ..expressions.literals import get_exact_value
from ..expressions.tree import EquationTree
from ..numeric.adaptive_evaluation import evaluate_constant
from .number_recognition import recognize_fraction
from .polynomials import (
    ONE,
    Polynomial,
    SizeLimitError,
    add_polynomials,
    divide_exactly,
    make_term,
    multiply_polynomials,
    raise_to_power,
)

_MAX_ATOM_NODES = 40
_MAX_FACTORIAL_ARGUMENT = 400  # its factorial still fits in a coefficient


class Ratio(NamedTuple):
    """A ratio of polynomials. The denominator is 1 if it divided the numerator exactly."""

    numerator: Polynomial
    denominator: Polynomial = ONE

    @property
    def rational_value(self) -> Fraction | None:
        """The value, if the ratio is a rational constant."""
        is_constant = self.denominator == ONE and set(self.numerator) <= {()}
        return self.numerator.get((), Fraction(0)) if is_constant else None


def expand_expression(expression: EquationTree) -> Ratio:
    """Return `expression` multiplied out. Raise ArithmeticError if the result is undefined or too large."""
    return expression.fold(_expand_node)


def _make_ratio(numerator: Polynomial, denominator: Polynomial) -> Ratio:
    if not denominator:
        raise ZeroDivisionError("the denominator is the zero polynomial")
    quotient = numerator if denominator == ONE else divide_exactly(numerator, denominator)
    return Ratio(numerator, denominator) if quotient is None else Ratio(quotient)


def _expand_node(node: EquationTree, args: Sequence[Ratio]) -> Ratio:
    if (value := get_exact_value(node)) is not None:
        return Ratio(make_term(value))
    if node.func in ("Add", "Mul"):
        (a, b), (c, d) = args  # the operands are a/b and c/d
        if node.func == "Mul":
            return _make_ratio(multiply_polynomials(a, c), multiply_polynomials(b, d))
        if b == d:
            return _make_ratio(add_polynomials(a, c), b)
        cross_sum = add_polynomials(multiply_polynomials(a, d), multiply_polynomials(c, b))
        return _make_ratio(cross_sum, multiply_polynomials(b, d))
    if node.func == "Pow" and (exponent := args[1].rational_value) is not None:
        numerator, denominator = args[0] if exponent >= 0 else args[0][::-1]
        if exponent.denominator == 1:
            return _make_ratio(*(raise_to_power(part, abs(exponent.numerator)) for part in (numerator, denominator)))
        if denominator == ONE and list(numerator.values()) == [1]:
            (monomial,) = numerator
            return Ratio(make_term(1, *((atom, degree * abs(exponent)) for atom, degree in monomial)))
    return Ratio(_expand_atom(node, args))


def _expand_atom(node: EquationTree, args: Sequence[Ratio]) -> Polynomial:
    """Return the value of `node` if it is a rational constant, and otherwise `node` as an indeterminate."""
    if node.size > _MAX_ATOM_NODES:
        raise SizeLimitError(f"an atom has {node.size} nodes, more than {_MAX_ATOM_NODES}")
    if not node.extractVars():
        if node.func in (FACTORIAL, BINOMIAL):
            counts = list(map(_get_factorial_argument, args))
            return make_term(math.factorial(*counts) if node.func == FACTORIAL else math.comb(*counts))
        if (value := evaluate_constant(node)) is not None and (fraction := recognize_fraction(value)) is not None:
            return make_term(fraction)
    return make_term(1, (f"({node})" if node.func == "Pow" else str(node), 1))


def _get_factorial_argument(argument: Ratio) -> int:
    value = argument.rational_value
    if value is None or value.denominator != 1 or not 0 <= value <= _MAX_FACTORIAL_ARGUMENT:
        raise ArithmeticError(f"a factorial is expanded only for an integer from 0 to {_MAX_FACTORIAL_ARGUMENT}")
    return value.numerator
