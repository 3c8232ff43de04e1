"""The points that an identity excludes: those of its stated domain at which a side is undefined.

A set is left out only if it is known to be empty, so a listed set may be empty or overlap another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple, cast

from flint import fmpq_mpoly, fmpq_poly, fmpz

from ..algebra.regions.feasibility import decide_feasibility
from ..algebra.tree_rings import TreeRing, normalize_expression, to_fraction
from ..common.errors import InputError
from ..expressions.arithmetic import (
    MINUS_ONE,
    ONE,
    ZERO,
    get_integer_exponent,
    make_call,
    make_difference,
    make_multiple,
    make_negation,
    make_power,
    make_sum,
)
from ..expressions.grammar import ABS, BINOMIAL, EQUALITY, FACTORIAL, IS_INTEGER, REAL_ROOT
from ..expressions.literals import get_exact_value
from ..expressions.operators import OPERATORS, BranchCut, Formula, Inverse, OfReciprocal, Quotient
from ..expressions.statements import Statement
from ..expressions.tree import EquationTree, make_constant
from ..numeric.adaptive_evaluation import evaluate_constant
from ..numeric.conditions import Condition
from ..numeric.terms import VARIABLE, Term, to_term

_CACHE_SIZE = 1 << 14
_MAX_LISTED_EXCLUSIONS = 6  # in a line of text
_MAX_LISTED_CHARACTERS = 80  # of one of those
_MAX_FACTORED_NODES = 200
_MAX_FACTORED_DEGREE = 24
_MAX_DISCRIMINANT_BITS = 64
_ALWAYS_DEFINED = frozenset(("Add", "Mul", ABS, "exp", "sin", "cos", "sinh", "cosh", "asin", "acos", "asinh", "acosh"))
_REAL_FUNCTIONS = frozenset(
    ("Add", "Mul", "atan", "acot", "asinh", "acsch", "exp", FACTORIAL, BINOMIAL, "sin", "cos", "sinh", "cosh")
) | {name for name, operator in OPERATORS.items() if isinstance(operator.semantics, Quotient)}


class Exclusion(NamedTuple):
    """The points at which all of `conditions` hold. An Equality counts as a condition."""

    conditions: tuple[EquationTree, ...]
    text: str
    is_point: bool = False  # whether it has the form `variable = constant`


def find_exclusions(equation: EquationTree) -> list[Exclusion]:
    """Return the sets of points at which the conditions of `equation` hold and one of its sides is undefined."""
    sides, conditions = (equation.args, ()) if equation.func == EQUALITY else Statement.from_tree(equation)
    exclusions = {exclusion.text: exclusion for side in sides for exclusion in _collect_exclusions(side, conditions)}
    return sorted(exclusions.values(), key=lambda exclusion: not exclusion.is_point) if exclusions else []


@lru_cache(maxsize=4 * _CACHE_SIZE)
def _collect_exclusions(side: EquationTree, conditions: tuple[EquationTree, ...]) -> tuple[Exclusion, ...]:
    nodes = (node for node in side.preOrder() if node.args and node.func not in _ALWAYS_DEFINED)
    return tuple(exclusion for node in nodes for exclusion in _find_node_exclusions(node, conditions))


def describe_exclusions(exclusions: Sequence[Exclusion]) -> str:
    """Return a phrase such as `except at x = 1 or x = -1, and where cos(x) = 0`."""
    listed = [exclusion for exclusion in exclusions if len(exclusion.text) <= _MAX_LISTED_CHARACTERS]
    if not (listed := listed[:_MAX_LISTED_EXCLUSIONS]):
        return "except where a side is undefined"
    phrases = [
        f"{preposition} {' or '.join(texts)}"
        for preposition, is_point in (("at", True), ("where", False))
        if (texts := [exclusion.text for exclusion in listed if exclusion.is_point == is_point])
    ]
    return f"except {', and '.join(phrases)}{' or ...' if len(exclusions) > len(listed) else ''}"


@lru_cache(maxsize=_CACHE_SIZE)
def _find_node_exclusions(node: EquationTree, conditions: tuple[EquationTree, ...]) -> tuple[Exclusion, ...]:
    """Return where `conditions` hold, and `node` is undefined although its arguments are defined."""
    if not _has_variables(node):
        return ()
    try:
        exclusions = list(_iterate_singularities(node))
    except InputError:  # a condition would exceed the size limits of a tree
        return (Exclusion((), f"{node} is undefined"),)
    return tuple(exclusion for exclusion in exclusions if not _is_empty(exclusion, conditions))


def _iterate_singularities(node: EquationTree) -> Iterator[Exclusion]:
    first, last = node.args[0], node.args[-1]
    semantics = OPERATORS[node.func].semantics if node.func in OPERATORS else None
    if isinstance(semantics, Formula):
        expansion = semantics.expand_calls(node.args, make_call, make_constant)
        yield from _collect_exclusions(expansion, ())
    elif isinstance(semantics, Quotient):
        yield from _solve_equation(make_call(semantics.denominator, first), ZERO)
    elif node.func in ("Pow", REAL_ROOT):
        if node.func == REAL_ROOT:
            yield from _solve_equation(last, ZERO)
        yield from _iterate_powers_of_zero(first, last)
    elif node.func == "log":
        for argument, value in ((first, ZERO), (last, ZERO), (last, ONE)):
            yield from _solve_equation(argument, value)
    elif node.func in (FACTORIAL, BINOMIAL):
        yield from _iterate_gamma_poles(node)
    elif isinstance(semantics, OfReciprocal | Inverse):
        if isinstance(semantics, OfReciprocal):
            if semantics.pi_multiple_at_zero is None:
                yield from _solve_equation(first, ZERO)
            semantics = OPERATORS[semantics.inner].semantics
        if isinstance(semantics, Inverse) and semantics.is_logarithmic:
            if semantics.cut is not BranchCut.IMAGINARY_BEYOND_I:
                yield from (*_solve_equation(first, ONE), *_solve_equation(first, MINUS_ONE))
            elif not _is_real(first):
                yield from _solve_equation(make_power(first, 2), MINUS_ONE)


def _iterate_powers_of_zero(base: EquationTree, exponent: EquationTree) -> Iterator[Exclusion]:
    """Yield where `base` is 0 and `exponent` is negative or not real."""
    if exponent.args and exponent.size <= _MAX_FACTORED_NODES:
        with suppress(ArithmeticError):
            exponent = normalize_expression(exponent)
    if not _has_variables(exponent):
        value = get_exact_value(exponent) or evaluate_constant(exponent)
        if value is None or value.imag or value.real < 0:
            yield from _solve_equation(base, ZERO)
        return
    is_real = _is_real(exponent)
    conditions = (make_call("Lt", exponent, ZERO),) if is_real else ()
    text = f"{exponent} < 0" if is_real else f"{exponent} is negative or not real"
    if not _has_variables(base) and evaluate_constant(base) == 0:
        yield Exclusion(conditions, text)
    for zero in _solve_equation(base, ZERO):
        yield Exclusion((*zero.conditions, *conditions), f"{zero.text} and {text}")


def _iterate_gamma_poles(node: EquationTree) -> Iterator[Exclusion]:
    """Yield where the factorial or binomial coefficient `node` is undefined."""
    upper, lower = node.args[0], node.args[-1]
    conditions = (make_call(IS_INTEGER, upper), make_call("Lt", upper, ZERO))
    text = f"{upper} is a negative integer"
    if node.func == FACTORIAL:
        yield Exclusion(conditions, text)
    elif (count := get_exact_value(lower)) is None or count < 0 or count.denominator != 1:
        yield Exclusion(conditions, f"{text} and {lower} is not one of 0, 1, 2, ...")


@lru_cache(maxsize=_CACHE_SIZE)
def _solve_equation(expression: EquationTree, value: EquationTree) -> tuple[Exclusion, ...]:
    """Return where `expression` equals the rational leaf `value`. A constant `expression` has no solutions."""
    if not _has_variables(expression):
        return ()
    if value == ZERO and (equations := _list_equivalent_equations(expression)) is not None:
        return tuple(solution for equation in equations for solution in _solve_equation(*equation))
    if expression.func in ("Add", "Mul", "Pow") and expression.size <= _MAX_FACTORED_NODES:
        with suppress(ArithmeticError):
            difference = make_difference(expression, value)
            ring = TreeRing(difference)
            numerator, _ = ring.to_ratio(difference)
            is_atom = ring.atoms == [expression]
            if not is_atom and 0 <= numerator.total_degree() <= _MAX_FACTORED_DEGREE:
                return tuple(root for factor, _ in numerator.factor()[1] for root in _solve_factor(ring, factor))
    return (_make_equality(expression, value),)


def _list_equivalent_equations(expression: EquationTree) -> list[tuple[EquationTree, EquationTree]] | None:
    """Return simpler equations, one of which holds exactly where `expression` is 0. None if there are none."""
    func, args = expression.func, expression.args
    semantics = OPERATORS[func].semantics if func in OPERATORS else None
    if func in ("Mul", ABS):
        return [(arg, ZERO) for arg in args]
    if func == "Pow" and (exponent := get_exact_value(args[1])) is not None:
        return [(args[0], ZERO)] if exponent > 0 else []
    if func in ("exp", FACTORIAL) or (func == "Pow" and not _has_variables(args[0]) and evaluate_constant(args[0])):
        return []
    if func in ("sinh", "cosh") and _is_real(args[0]):
        return [(args[0], ZERO)] if func == "sinh" else []
    if isinstance(semantics, Quotient):
        return [(make_call(semantics.numerator, *args), ZERO)] if semantics.numerator else []
    if isinstance(semantics, Inverse):
        return [(args[0], ZERO if semantics.is_odd else ONE)]
    if isinstance(semantics, OfReciprocal) and isinstance(inner := OPERATORS[semantics.inner].semantics, Inverse):
        return [] if inner.is_odd else [(args[0], ONE)]
    return [(args[0], ONE)] if func == "log" else None


def _solve_factor(ring: TreeRing, factor: fmpq_mpoly) -> Sequence[Exclusion]:
    """Return the zeros of the irreducible `factor`: in radicals, for a quadratic or a binomial in one real atom."""
    powers = [(atom, int(degree)) for atom, degree in zip(ring.atoms, factor.degrees(), strict=True) if degree]
    variable_powers = [power for power in powers if _has_variables(power[0])]
    if not variable_powers:
        return ()
    atom, degree = variable_powers[0]
    if len(powers) == 1:
        coefficients = {int(sum(degrees)): coefficient for degrees, coefficient in factor.terms()}
        polynomial = fmpq_poly([coefficients.get(index, 0) for index in range(degree + 1)])
        if degree == 1:
            return _solve_equation(atom, make_constant(to_fraction(-polynomial[0] / polynomial[1])))
        if _is_real(atom):
            if not any(root.imag.is_zero() for root, _ in cast(Any, polynomial.complex_roots())):  # its stub is wrong
                return ()
            if roots := _solve_quadratic(polynomial) if degree == 2 else _solve_binomial(polynomial):
                return [_make_equality(atom, root) for root in roots]
    elif degree == 1 and (slope := factor.derivative(ring.atoms.index(atom))).is_constant():
        return [_make_equality(atom, ring.to_tree(ring.to_ratio(atom)[0] - factor / slope))]
    return [_make_equality(ring.to_tree(factor), ZERO)]


def _solve_quadratic(polynomial: fmpq_poly) -> list[EquationTree]:
    """Return the two irrational real roots of `polynomial`, or nothing if its discriminant is too large to factor."""
    c, b, a = map(int, polynomial.numer().coeffs())
    discriminant = fmpz(b * b - 4 * a * c)
    if discriminant.bit_length() > _MAX_DISCRIMINANT_BITS:
        return []
    square_root = prod(int(prime) ** (int(count) // 2) for prime, count in discriminant.factor())
    radical = make_power(make_constant(int(discriminant) // square_root**2), Fraction(1, 2))
    offset = make_multiple(Fraction(square_root, 2 * abs(a)), [radical])
    return [make_sum([make_constant(Fraction(-b, 2 * a)), term]) for term in (offset, make_negation(offset))]


def _solve_binomial(polynomial: fmpq_poly) -> list[EquationTree]:
    """Return the real roots of `polynomial`, which has some, or nothing unless it has the form `a*x**n + b`."""
    constant, *middle, leading = polynomial.coeffs()
    if any(middle):
        return []
    power, degree = to_fraction(-constant / leading), polynomial.degree()
    root = make_power(make_constant(abs(power)), Fraction(1, degree))
    return [root, make_negation(root)] if degree % 2 == 0 else [root if power > 0 else make_negation(root)]


def _make_equality(left: EquationTree, right: EquationTree) -> Exclusion:
    equality = make_call(EQUALITY, left, right)
    return Exclusion((equality,), str(equality), left.func == VARIABLE and not _has_variables(right))


@lru_cache(maxsize=_CACHE_SIZE)
def _is_empty(exclusion: Exclusion, conditions: tuple[EquationTree, ...]) -> bool:
    """Return whether it is proved that no point of `exclusion` meets `conditions`."""
    trees = (*exclusion.conditions, *conditions)
    if not trees or (exclusion.is_point and not conditions and _is_real(trees[0].args[1])):
        return False
    variables: dict[str, Term] = {}
    converted = [Condition.from_tree(tree, variables) for tree in trees]
    converted = [item._replace(func="Eq") if item.func == EQUALITY else item for item in converted]
    return decide_feasibility(converted, len(variables)).is_empty


def _has_variables(tree: EquationTree) -> bool:
    return to_term(tree, {}).has_variables


def _is_real(tree: EquationTree) -> bool:
    """Return whether `tree` is real wherever it is defined, judging by its functions alone."""
    if not tree.args or tree.func == ABS:
        return True
    if not _has_variables(tree):
        value = evaluate_constant(tree)
        return value is not None and not value.imag
    if tree.func == "Pow" and get_integer_exponent(tree) is None:
        base = None if _has_variables(tree.args[0]) else evaluate_constant(tree.args[0])
        return base is not None and not base.imag and base.real > 0 and _is_real(tree.args[1])
    return (tree.func == "Pow" or tree.func in _REAL_FUNCTIONS) and all(map(_is_real, tree.args))
