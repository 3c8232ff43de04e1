"""Decide whether an integer point at which only one side is undefined is a counterexample, or an excluded point.

A zero of a polynomial is excluded, as in `(n**2 - 1)/(n - 1) = n + 1`. A pole of a function that is periodic in the
integer is a counterexample. Any other pole is excluded if it is isolated, as in `n! = n*(n - 1)!` at 0.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..algebra.tree_polynomials import TreeExpander, get_constant
from ..expressions.tree import EquationTree
from ..numeric.adaptive_evaluation import Point, substitute_point
from .residue_classes import find_period
from .search import compare_adaptively
from .side_comparison import Comparison, Outcome
from .subdomains import Claim, is_satisfied_at

_FUNCTIONS_WITHOUT_POLES = ("Add", "Mul", "Abs", "sin", "cos", "sinh", "cosh", "exp", "asin", "acos", "asinh", "acosh")
_ISOLATION_DISTANCE = 12  # a pole is isolated if the next one is farther away


def compare_at_point(left: EquationTree, right: EquationTree, point: Point) -> Outcome:
    """Return the outcome of comparing `left` and `right` at `point`, with every decimal taken as exact."""
    return compare_adaptively(Comparison(substitute_point(left, point), substitute_point(right, point), None))


def list_singular_nodes(claim: Claim) -> list[EquationTree]:
    """Return the nodes that may have a pole at some values of the integer variables, other than a polynomial's zero."""
    names = claim.integer_names
    return [
        node
        for node in dict.fromkeys(node for side in claim.equality.args for node in side.preOrder())
        if _may_have_pole(node) and not names.isdisjoint(node.extractVars()) and not _has_rational_argument(node)
    ]


def _may_have_pole(node: EquationTree) -> bool:
    if node.func != "Pow":
        return bool(node.args) and node.func not in _FUNCTIONS_WITHOUT_POLES
    base, exponent = (get_constant(TreeExpander().expand_tree(arg)) for arg in node.args)
    return not (base or node.args[0].func in ("Pi", "Exp1") or (exponent is not None and exponent >= 0))


def _has_rational_argument(node: EquationTree) -> bool:
    """Return whether `node` is a constant power or a logarithm of a rational function of the variables."""
    return node.func in ("Pow", "log") and not node.args[1].extractVars() and _is_rational_function(node.args[0])


def _is_rational_function(node: EquationTree) -> bool:
    if node.func in ("Add", "Mul"):
        return all(map(_is_rational_function, node.args))
    if node.func == "Pow" and (exponent := get_constant(TreeExpander().expand_tree(node.args[1]))) is not None:
        return not node.extractVars() or (exponent.denominator == 1 and _is_rational_function(node.args[0]))
    return node.func == "Symbol" or not node.extractVars()


def is_excluded_point(claim: Claim, point: Point) -> bool:
    """Return whether `point`, at which exactly one side of `claim` is undefined, does not count as a counterexample."""
    return any(_is_excluded_pole(claim, node, point) for node in _iterate_poles(claim.equality, point))


def _is_undefined_at(node: EquationTree, point: Point) -> bool:
    return compare_at_point(node, node, point) is Outcome.BOTH_UNDEFINED


def _iterate_poles(parent: EquationTree, point: Point) -> Iterator[EquationTree]:
    """Yield the minimal subexpressions of `parent`, an equality or an undefined node, that are undefined at `point`."""
    undefined_args = [arg for arg in parent.args if _is_undefined_at(arg, point)]
    if not undefined_args:
        yield parent
    for arg in undefined_args:
        yield from _iterate_poles(arg, point)


def _is_excluded_pole(claim: Claim, node: EquationTree, point: Point) -> bool:
    integer_names = claim.integer_names
    names = sorted(integer_names.intersection(node.extractVars()))
    if not names or _has_rational_argument(node):
        return True
    if any(find_period([node], name, integer_names) for name in names):
        return False

    def is_same_pole(neighbour: Point) -> bool:
        return (
            is_satisfied_at(claim.conditions, neighbour)
            and _is_undefined_at(node, neighbour)
            and compare_at_point(claim.equality.args[0], claim.equality.args[1], neighbour) is Outcome.ONE_UNDEFINED
        )

    offsets = [sign * distance for distance in range(1, _ISOLATION_DISTANCE + 1) for sign in (1, -1)]
    return any(not any(is_same_pole({**point, name: point[name] + offset}) for offset in offsets) for name in names)
