"""Replace the subterms that both sides share by placeholders, which stand for arbitrary complex values.

The resulting pattern is small and recurs between equations, so its proof is cached. A denominator of the pattern that
is not identically 0 is nonzero on a dense set for an instance too, if its placeholders vary independently.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

from ...expressions.operators import OPERATORS, Primitive
from ...numeric.balls import Ball, evaluate_ball, get_arithmetic
from ...numeric.precision import Float64Backend
from ...numeric.terms import (
    RATIONAL,
    VARIABLE,
    Term,
    build_term,
    find_variables,
    intern_leaf,
    list_subterms,
    substitute_variables,
)

PLACEHOLDER = "Placeholder"

_MIN_COST = 10  # of a shared subterm: a function call, or a polynomial with several terms
_MIN_CONSTANT_COST = 30  # the exact value of a simpler constant is often the point of the identity
_HOLOMORPHIC_PRIMITIVES = ("add", "multiply", "power", "logarithm", "factorial")


def abstract_shared_subterms(left: Term, right: Term) -> tuple[Term, Term, list[Term]]:
    """Return the sides with placeholders, and the term that each placeholder stands for."""
    if min(left.cost, right.cost) < _MIN_COST:
        return left, right, []
    shared = list_subterms(left).keys() & list_subterms(right)
    replacements: dict[Term, Term] = {}
    instances: list[Term] = []

    def replace_subterm(term: Term) -> Term:
        if term.cost < _MIN_COST or not term.args:
            return term
        if term not in replacements:
            if term in shared and (term.has_variables or term.cost >= _MIN_CONSTANT_COST):
                replacements[term] = intern_leaf(PLACEHOLDER, len(instances))
                instances.append(term)
            else:
                replacements[term] = build_term(term.head, *map(replace_subterm, term.args))
        return replacements[term]

    return replace_subterm(left), replace_subterm(right), instances


def are_independent(terms: Collection[Term]) -> bool:
    """Return whether `terms` have a triangular Jacobian whose diagonal is nonzero on a dense set."""
    remaining = list(terms)
    while remaining:
        for term in remaining:
            others = {variable for other in remaining if other is not term for variable in find_variables(other)}
            if any(_varies_with(term, variable) for variable in find_variables(term) if variable not in others):
                remaining.remove(term)
                break
        else:
            return False
    return True


def has_isolated_poles(term: Term) -> bool:
    """Return whether the function at the root of `term` is defined on a dense set, because its arguments vary."""
    semantics = OPERATORS[term.func].semantics
    if isinstance(semantics, Primitive) and semantics.method not in _HOLOMORPHIC_PRIMITIVES:
        return False
    return (
        all(
            _is_nowhere_constant(arg) or arg.func == "Exp1"
            for arg in (term.args[:1] if term.func == "Pow" else term.args)
        )
        and term.has_variables
    )


def _is_nowhere_constant(term: Term) -> bool:
    return any(_varies_with(term, variable) for variable in find_variables(term))


@lru_cache(maxsize=1 << 13)
def _varies_with(term: Term, variable: int) -> bool:
    """Return whether the derivative of `term` by `variable` is known to be nonzero on a dense set."""
    if term.func == VARIABLE:
        return True
    if not term.is_piecewise:
        moved = build_term("Add", intern_leaf(VARIABLE, variable), intern_leaf(RATIONAL, 1))
        return _differ_in_float(term, substitute_variables(term, {variable: moved}))
    semantics = OPERATORS[term.func].semantics
    if isinstance(semantics, Primitive) and semantics.method not in _HOLOMORPHIC_PRIMITIVES:
        return False
    varying = [arg for arg in term.args if variable in find_variables(arg)]
    if len(varying) == 2 and term.func == "Pow":  # as in x**x: no meromorphic exponent cancels log(x)
        base, exponent = varying
        return base.func == VARIABLE and not exponent.is_piecewise and _varies_with(exponent, variable)
    if len(varying) != 1 or not _varies_with(varying[0], variable):
        return False
    if len(term.args) == 1 or term.func == "Add":
        return True
    # The other argument must avoid the values that absorb this one: 0*u, u**0, 0**u, 1**u and log(1, u).
    is_first = varying[0] is term.args[0]
    other = term.args[is_first]
    if other.is_piecewise:
        return _is_nowhere_constant(other)
    absorbing = (0,) if term.func == "Mul" or is_first else (0, 1)
    return all(_differ_in_float(other, intern_leaf(RATIONAL, value)) for value in absorbing)


def _differ_in_float(first: Term, second: Term) -> bool:
    arithmetic = get_arithmetic(Float64Backend.bits, False)
    left, right = (evaluate_ball(term, arithmetic, None, 0) for term in (first, second))
    if not isinstance(left, Ball) or not isinstance(right, Ball):
        return False
    return bool(abs(left.number - right.number) > 2.0 ** min(max(left.log2_error, right.log2_error) + 16, 1000))
