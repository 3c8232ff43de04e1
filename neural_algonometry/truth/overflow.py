"""A fallback for values such as 9**9**9**9, which overflow every precision: substitute a placeholder variable.

If the result is an identity in that variable, the equation is true. The converse holds only for a simple equation.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache
from math import inf
from typing import NamedTuple

from ..expressions.grammar import MAX_NODES
from ..numeric.balls import Ball, Failure, evaluate_ball, get_arithmetic
from ..numeric.sample_points import MODERATE_POINTS, SamplePoints
from ..numeric.terms import RATIONAL, VARIABLE, Term, build_term, intern_leaf
from ..numeric.work_budget import COST_FACTORS, DEFAULT_BUDGET
from .side_comparison import Comparison, Outcome

_BITS = tuple(COST_FACTORS)[1]
_MAX_MAGNITUDE_BITS = 2048  # a value that needs more is replaced
_DOMINANCE_FACTOR = 4
# On the reals, these are not periodic, and do not map a huge value to a moderate one other than their limit.
_EVENTUALLY_MONOTONIC = ("Add", "Mul", "exp", "sinh", "cosh", "tanh", "coth", "sech", "csch")


class Generalization(NamedTuple):
    """A comparison with placeholder variables for the values that overflow."""

    comparison: Comparison
    # There is one placeholder, it dwarfs every other value, and only eventually monotonic functions are applied to it.
    is_simple: bool

    def is_refuted(self) -> bool:
        """Return whether the original is false: a simple equation that is not an identity has no huge solution."""
        return self.is_simple and self.comparison.compare_at(MODERATE_POINTS[0], _BITS) is Outcome.DIFFER


def generalize_comparison(comparison: Comparison) -> Generalization | None:
    """Replace each value of `comparison` that overflows. Return None if none does, or if the terms cost too much."""
    if comparison.cost * COST_FACTORS[_BITS] > DEFAULT_BUDGET // 20 or comparison.tolerance:
        return None
    arithmetic = get_arithmetic(_BITS, False)
    # Explicit sample points have no coordinates for the placeholders.
    seed = None if isinstance(comparison.sample, SamplePoints) else comparison.sample
    placeholders: dict[Hashable, Term] = {}
    non_monotonic_terms: list[Term] = []
    kept_bits: list[float] = []  # |log2| of each value
    replaced_bits: list[float] = []

    def evaluate_term(term: Term) -> Ball | Failure:
        return evaluate_ball(term, arithmetic, seed, MODERATE_POINTS[0])

    def get_argument_key(term: Term) -> Hashable:
        ball = evaluate_term(term)
        return ball.exact if isinstance(ball, Ball) and ball.exact is not None else term

    @cache
    def substitute_placeholders(term: Term) -> Term:
        args = tuple(map(substitute_placeholders, term.args))
        if args != term.args:
            substituted = build_term(term.head, *args)
            operands = (evaluate_term(arg) for arg, original in zip(args, term.args, strict=True) if arg is original)
            kept_bits.extend(operand.path_bits for operand in operands if isinstance(operand, Ball))
            if not (_is_eventually_monotonic(substituted) and _is_real(evaluate_term(substituted))):
                non_monotonic_terms.append(term)
            return substituted
        ball = evaluate_term(term)
        if args and _is_overflow(ball):
            placeholder = intern_leaf(VARIABLE, MAX_NODES + len(placeholders))
            replaced_bits.append(abs(ball.log2_magnitude) if isinstance(ball, Ball) else inf)
            return placeholders.setdefault((term.func, *map(get_argument_key, args)), placeholder)
        return term

    left, right = substitute_placeholders(comparison.left), substitute_placeholders(comparison.right)
    if not placeholders:
        return None
    sides = (evaluate_term(side) for side in (left, right) if side in (comparison.left, comparison.right))
    kept_bits.extend(side.path_bits for side in sides if isinstance(side, Ball))
    is_dominant = min(replaced_bits) > _DOMINANCE_FACTOR * sum(kept_bits)
    is_simple = len(placeholders) == 1 and is_dominant and not non_monotonic_terms and seed is comparison.sample
    return Generalization(Comparison(left, right, None, seed, DEFAULT_BUDGET // 4), is_simple)


def _is_overflow(ball: Ball | Failure) -> bool:
    if isinstance(ball, Ball):
        return (
            ball.log2_magnitude > ball.log2_error
            and max(abs(ball.log2_magnitude), ball.range_bits) > _MAX_MAGNITUDE_BITS
        )
    return ball is Failure.OUT_OF_RANGE


def _is_real(ball: Ball | Failure) -> bool:
    return isinstance(ball, Ball) and not ball.value.imag


def _is_eventually_monotonic(term: Term) -> bool:
    if term.func != "Pow":
        return term.func in _EVENTUALLY_MONOTONIC
    base, exponent = term.args
    return (exponent.func == RATIONAL and isinstance(exponent.value, int)) or (base.func == RATIONAL and base.value > 0)
