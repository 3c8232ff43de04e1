"""Evaluation of an expression with NumPy, in complex floats, at fixed real sample points."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.expressions.grammar import BLANK
from neural_algonometry.expressions.literals import get_exact_value
from neural_algonometry.expressions.operators import OPERATORS, BranchCut, Inverse, OfReciprocal, Quotient
from neural_algonometry.expressions.tree import EquationTree

Values = NDArray[np.complex128]  # the last axis indexes the sample points; NaN marks undefined or overflowed values
Errors = NDArray[np.float64]  # absolute errors that broadcast with their values
# Values, and their error due to the stated `error` of user-defined callables. None is no such error.
Evaluation = tuple[Values, Errors | None]

_INTERVAL_EDGES = np.array([-6, -np.pi, -np.pi / 2, -1, 0, 1, np.pi / 2, np.pi, 6])  # one sample per interval
POINT_COUNT = len(_INTERVAL_EDGES) - 1
_CONSTANTS = {"Pi": np.pi, "Exp1": np.e}
_BINARY_FUNCTIONS: dict[str, Callable[..., Values]] = {
    "Add": np.add,
    "Mul": np.multiply,
    "Pow": lambda base, exponent: base**exponent + 0 * base,  # NumPy defines nan**0 as 1
    "log": lambda value, base: np.log(value) / _normalize_values(np.log(base)),
}


@np.errstate(all="ignore")
def evaluate_expression(expression: EquationTree, blank: Evaluation | None = None) -> Evaluation:
    """Evaluate a lowered `expression`. `blank` is substituted for its blank, and broadcasts."""
    return _evaluate_node(expression, blank)


def _evaluate_node(node: EquationTree, blank: Evaluation | None) -> Evaluation:
    if not node.args:
        return blank if blank and node.func == BLANK else (_evaluate_leaf(node), None)
    first, first_errors = _evaluate_node(node.args[0], blank)
    last, last_errors = _evaluate_node(node.args[1], blank) if len(node.args) == 2 else (None, None)
    args = (first,) if last is None else (first, last)
    values = _apply_function(node, args)
    stated_error = node.function.error if node.function else None
    if first_errors is None and last_errors is None:
        return values, np.full(values.shape, stated_error) if stated_error else None
    errors = _propagate_errors(node, args, (first_errors, last_errors), values)
    # The errors of the two samples in a finite difference can hide up to twice the stated error.
    return values, errors + (1 + 2 * len(args)) * (stated_error or 0)


def _propagate_errors(
    node: EquationTree, args: Sequence[Values], arg_errors: Sequence[Errors | None], values: Values
) -> Errors:
    """Estimate the error of `values`, which is `node`'s function at `args`, by finite differences.

    Each argument in turn is shifted by plus and minus its error, from every shift of the arguments before it. The sum
    of the largest changes bounds the error of sums and products, and of functions that are monotonic within the errors.
    """
    total = np.zeros(values.shape)
    corners = [(tuple(args), values)]
    for index, error in enumerate(arg_errors):
        if error is None:
            continue
        shifted_corners, max_change = [], np.zeros(values.shape)
        for corner_args, corner_values in corners:
            for shift in (error, -error):
                shifted_args = (*corner_args[:index], corner_args[index] + shift, *corner_args[index + 1 :])
                shifted_values = _apply_function(node, shifted_args)
                max_change = np.fmax(max_change, np.abs(shifted_values - corner_values))  # fmax ignores NaN
                shifted_corners.append((shifted_args, shifted_values))
        corners, total = shifted_corners, total + max_change
    return total


@lru_cache(maxsize=1 << 12)
def _evaluate_leaf(leaf: EquationTree) -> Values:
    if leaf.func == "Symbol":
        rng = np.random.default_rng(list(leaf.varname.encode()))
        return rng.permutation(rng.uniform(_INTERVAL_EDGES[:-1], _INTERVAL_EDGES[1:])).astype(np.complex128)
    value = get_exact_value(leaf)
    is_representable = value is not None and abs(value) < 1e308
    return np.full(POINT_COUNT, value if is_representable else _CONSTANTS.get(leaf.func, np.nan), np.complex128)


def _apply_function(node: EquationTree, args: Sequence[Values]) -> Values:
    """Apply the function of `node` to `args`."""
    if node.function:
        return _normalize_values(node.function.evaluate(*args))
    if len(args) == 2:
        return _normalize_values(_BINARY_FUNCTIONS[node.func](*args))
    return _normalize_values(_apply_unary_operator(node.func, args[0]))


def _apply_unary_operator(name: str, argument: Values) -> Values:
    """Apply the built-in function `name` to `argument`, on the principal branch."""
    semantics = OPERATORS[name].semantics
    if isinstance(semantics, OfReciprocal):
        values = _apply_unary_operator(semantics.inner, _normalize_values(1 / argument))
        return np.where(argument == 0, np.pi * (semantics.pi_multiple_at_zero or np.nan), values)
    if isinstance(semantics, Quotient) and not hasattr(np, name):
        numerator = getattr(np, semantics.numerator)(argument) if semantics.numerator else 1
        return numerator / getattr(np, semantics.denominator)(argument)
    if isinstance(semantics, Inverse):
        name = f"arc{name[1:]}"
        if semantics.cut is BranchCut.REAL_BEYOND_ONE:  # NumPy selects the side of a branch cut by the sign of zero
            argument = np.where((argument.imag == 0) & (argument.real > 1), argument.conj(), argument)
    result: Values = getattr(np, name)(argument)
    return result


def _normalize_values(values: Values) -> Values:
    """Replace infinities with NaN, and -0.0 with 0.0."""
    return np.where(np.isfinite(values), values + 0j, np.nan)
