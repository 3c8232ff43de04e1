"""What a rewrite rule may ask about the equation that it rewrites."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm

from ...algebra.polynomials import SizeLimitError
from ...algebra.tree_rings import TreeRing, normalize_expression
from ...expressions.arithmetic import make_call, make_product, make_sum
from ...expressions.grammar import ABS, EQUALITY
from ...expressions.literals import get_exact_value
from ...expressions.statements import attach_conditions
from ...expressions.tree import EquationTree, make_constant
from ..oracle import judge_with_details

Monomials = dict[EquationTree, Fraction]  # the coefficient of each term of a sum; a constant term has the key 1

_MAX_QUERIES = 60


class Assumptions:
    """Decides the side conditions of rules under the `conditions` of a statement, with a bounded number of proofs."""

    def __init__(self, conditions: Sequence[EquationTree]) -> None:
        self.conditions = conditions
        self._results: dict[EquationTree, bool] = {}

    def are_equal(self, left: EquationTree, right: EquationTree) -> bool:
        """Return whether `left = right` is proved. Raise SizeLimitError after `_MAX_QUERIES` different queries."""
        equation = attach_conditions(make_call(EQUALITY, left, right), self.conditions)
        if equation not in self._results:
            if len(self._results) >= _MAX_QUERIES:
                raise SizeLimitError(f"the derivation needs more than {_MAX_QUERIES} side conditions")
            self._results[equation] = judge_with_details(equation).is_proved
        return self._results[equation]

    def is_nonnegative(self, tree: EquationTree) -> bool:
        return self.are_equal(make_call(ABS, tree), tree)

    def select_equal(self, tree: EquationTree, *candidates: EquationTree) -> EquationTree | None:
        """Return the first of `candidates` that is proved equal to `tree`, or None."""
        return next((candidate for candidate in candidates if self.are_equal(tree, candidate)), None)


class Context:
    """The two `sides` of the current step, and the `assumptions` of the statement."""

    def __init__(self, sides: Sequence[EquationTree], assumptions: Assumptions) -> None:
        self.sides, self.assumptions = sides, assumptions

    @cached_property
    def nodes(self) -> list[EquationTree]:
        return [node for side in self.sides for node in side.preOrder()]

    def list_arguments(self, *funcs: str) -> list[EquationTree]:
        """Return the argument of each call of one of the unary `funcs`."""
        return [node.args[0] for node in self.nodes if node.func in funcs]


# Returns the replacement of one node, or None if the rule does not apply to it.
NodeRule = Callable[[EquationTree, Context], EquationTree | None]


def split_monomials(tree: EquationTree) -> Monomials:
    """Return the terms of the expanded `tree`. A quotient whose denominator is not constant is one term."""
    ring = TreeRing(tree)
    numerator, denominator = ring.to_ratio(tree)
    terms = ring.list_terms(numerator)
    if denominator.is_one() or not terms:
        return {make_product(factors): coefficient for coefficient, factors in terms}
    content = terms[0][0]
    return {normalize_expression(make_product([make_constant(1 / content), tree])): content}


def get_rational_value(tree: EquationTree) -> Fraction | None:
    """Return the value of `tree` if it simplifies to a rational number by arithmetic alone."""
    return get_exact_value(normalize_expression(tree) if tree.args else tree)


def find_common_unit(monomial: EquationTree, sums: Iterable[EquationTree]) -> Fraction:
    """Return the largest rational of which each coefficient of `monomial` in `sums` is an integer multiple."""
    coefficients = [split_monomials(tree).get(monomial, Fraction(0)) for tree in sums]
    return Fraction(
        gcd(*(value.numerator for value in coefficients)), lcm(*(value.denominator for value in coefficients))
    )


def join_monomials(monomials: Iterable[tuple[EquationTree, Fraction]]) -> EquationTree:
    """Return the sum of the (monomial, coefficient) pairs `monomials`."""
    return make_sum(scale_expression(monomial, coefficient) for monomial, coefficient in monomials)


def scale_expression(tree: EquationTree, coefficient: int | Fraction) -> EquationTree:
    """Return `coefficient` times `tree`, normalized."""
    return normalize_expression(make_product([make_constant(coefficient), tree]))
