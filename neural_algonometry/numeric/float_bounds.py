"""Evaluate a tree in float64 with an error bound, for the common case: real, moderate values far from any cut.

This is many times faster than `Arithmetic`. Any other case raises one of `FALLBACK_ERRORS`, and the caller
falls back to that.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

from ..expressions.literals import get_exact_value
from ..expressions.operators import OPERATORS, Formula, OfReciprocal, Operator, Primitive, Quotient
from ..expressions.tree import EquationTree
from .terms import VARIABLE, Exact

BoundedFloat = tuple[float, float]  # a value and its absolute error bound, which is 0 only for an int

FALLBACK_ERRORS = (ArithmeticError, ValueError, KeyError)

_RELATIVE_ROUNDING_ERROR = 2.0**-50
_MAX_MAGNITUDE, _MAX_RELATIVE_ERROR = 1e15, 1e-9  # so that a first-order bound holds
_MIN_MAGNITUDE = 1e-100  # so that no product of errors underflows
_UNDERFLOW_ERROR = 1e-300


def evaluate_with_bound(tree: EquationTree, point: Mapping[str, Exact]) -> BoundedFloat:
    """Return the value of `tree`, with the values in `point` for its variables, and its error bound."""
    func, args = tree.func, tree.args
    if not args:
        return _convert_exact(point[tree.varname]) if func == VARIABLE else _evaluate_constant(func, tree.varname)
    if len(args) == 1:
        return _round_result(_OPERATIONS[func](evaluate_with_bound(args[0], point)))
    return _round_result(_OPERATIONS[func](evaluate_with_bound(args[0], point), evaluate_with_bound(args[1], point)))


def _round_result(result: BoundedFloat) -> BoundedFloat:
    """Add the rounding error of an operation to `result`. Raise ArithmeticError if the bound may not hold."""
    value, error = result
    magnitude = abs(value)
    if error:
        error += magnitude * _RELATIVE_ROUNDING_ERROR
    else:
        value = int(value)  # the product of 0 and a float is a float
    if magnitude > _MAX_MAGNITUDE or error > _MAX_RELATIVE_ERROR * (1 + magnitude) or 0 < error < _MIN_MAGNITUDE:
        raise ArithmeticError
    return value, error


@lru_cache(maxsize=4096)
def _evaluate_constant(func: str, varname: str) -> BoundedFloat:
    exact = get_exact_value(EquationTree(func, varname=varname))
    return _convert_float({"Pi": math.pi, "Exp1": math.e}[func]) if exact is None else _convert_exact(exact)


def _convert_exact(exact: Exact) -> BoundedFloat:
    if exact.denominator == 1 and -_MAX_MAGNITUDE < exact < _MAX_MAGNITUDE:
        return exact.numerator, 0
    return _convert_float(float(exact))


def _convert_float(value: float) -> BoundedFloat:
    if abs(value) < _MIN_MAGNITUDE:
        raise ArithmeticError
    return value, abs(value) * _RELATIVE_ROUNDING_ERROR


def _apply_unary(function: Callable[[float], float], operand: BoundedFloat) -> BoundedFloat:
    """Apply `function` to `operand`, and bound the error by finite differences."""
    argument, error = operand
    value = function(argument)
    if not error and argument in (0, 1) and value in (0, 1):
        return int(value), 0
    step = error + abs(argument) * _RELATIVE_ROUNDING_ERROR  # which also covers the rounding of a reciprocal
    return value, abs(function(argument + step) - value) + abs(function(argument - step) - value) + _UNDERFLOW_ERROR


def _add_operands(first: BoundedFloat, second: BoundedFloat) -> BoundedFloat:
    return first[0] + second[0], first[1] + second[1]


def _multiply_operands(first: BoundedFloat, second: BoundedFloat) -> BoundedFloat:
    return first[0] * second[0], (abs(first[0]) + first[1]) * second[1] + abs(second[0]) * first[1]


def _compute_power(first: BoundedFloat, second: BoundedFloat) -> BoundedFloat:
    (base, base_error), (exponent, exponent_error) = first, second
    if not base_error and (base == 1 or (base == 0 and exponent > exponent_error)):
        return base, 0
    if not exponent_error and (exponent == 0 or (not base_error and 0 < exponent < 64)):
        return (base**exponent if exponent else 1), 0
    if base_error >= _MAX_RELATIVE_ERROR * abs(base) or (base < 0 and exponent_error):
        raise ArithmeticError
    value = math.pow(base, exponent)
    relative_error = abs(exponent / base) * base_error + abs(math.log(abs(base))) * exponent_error
    return value, abs(value) * relative_error * 2 + _UNDERFLOW_ERROR


def _compute_logarithm(argument: BoundedFloat, base: BoundedFloat) -> BoundedFloat:
    numerator, numerator_error = _apply_unary(math.log, argument)
    denominator, denominator_error = _apply_unary(math.log, base)
    if denominator_error >= _MAX_RELATIVE_ERROR * abs(denominator):
        raise ArithmeticError
    value = numerator / denominator
    denominator_error += abs(denominator) * _RELATIVE_ROUNDING_ERROR * 2
    return value, 2 * (numerator_error + abs(value) * denominator_error) / abs(denominator)


def _compute_formula(formula: Formula, *args: BoundedFloat) -> BoundedFloat:
    return formula.expand_calls(
        args, lambda func, *operands: _round_result(_OPERATIONS[func](*operands)), _convert_exact
    )


def _build_real_function(name: str) -> Callable[[float], float]:
    """Return the unary operator `name` as a function of a float."""
    semantics = OPERATORS[name].semantics
    if isinstance(semantics, OfReciprocal):
        inner = _build_real_function(semantics.inner)
        return lambda value: inner(1 / value)
    if isinstance(semantics, Quotient) and not hasattr(math, name):
        numerator = _build_real_function(semantics.numerator) if semantics.numerator else lambda _: 1
        denominator = _build_real_function(semantics.denominator)
        return lambda value: numerator(value) / denominator(value)
    function: Callable[[float], float] = getattr(math, name)
    return function


def _reject_operands(*operands: BoundedFloat) -> BoundedFloat:
    raise ArithmeticError


# The other primitives are left to `Arithmetic`.
_PRIMITIVES: dict[str, Callable[..., BoundedFloat]] = {
    "add": _add_operands,
    "multiply": _multiply_operands,
    "power": _compute_power,
    "logarithm": _compute_logarithm,
}


def _bind_operator(operator: Operator) -> Callable[..., BoundedFloat]:
    if isinstance(operator.semantics, Primitive):
        return _PRIMITIVES.get(operator.semantics.method, _reject_operands)
    if isinstance(operator.semantics, Formula):
        return partial(_compute_formula, operator.semantics)
    return partial(_apply_unary, _build_real_function(operator.name))


_OPERATIONS = {name: _bind_operator(operator) for name, operator in OPERATORS.items()}
