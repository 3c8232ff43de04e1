"""A reference evaluator on mpmath, which shares no arithmetic with the oracle."""

import enum
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import mpmath

from neural_algonometry.expressions.grammar import IS_INTEGER
from neural_algonometry.expressions.literals import get_exact_value
from neural_algonometry.expressions.tree import EquationTree

Point = Mapping[str, Any]  # each value is a constant tree, or an argument of `Fraction`

_PRECISIONS = (256, 1024, 4096)
_MAX_EXACT_FACTORIAL = 2_000
_EXPONENTIAL_FUNCTIONS = frozenset(("exp", "sinh", "cosh", "tanh", "coth", "sech", "csch", "factorial"))
_TRIGONOMETRIC_FUNCTIONS = frozenset(("sin", "cos", "tan", "cot", "sec", "csc"))
_RELATIONS = {"Lt": operator.lt, "Le": operator.le, "Gt": operator.gt, "Ge": operator.ge}


class Agreement(enum.Enum):
    """The result of comparing two expressions at one point."""

    EQUAL = enum.auto()
    DIFFERENT = enum.auto()
    ONE_UNDEFINED = enum.auto()
    BOTH_UNDEFINED = enum.auto()
    UNKNOWN = enum.auto()


def _remove_rounding_error(value: Any) -> Any:
    """Round each part of `value` that is within the square root of the unit roundoff of an integer."""

    def round_part(part: Any) -> Any:
        nearest = mpmath.nint(part)
        return nearest if part == nearest or mpmath.mag(part - nearest) < -mpmath.mp.prec // 2 else part

    if isinstance(value, mpmath.mpf):
        return round_part(value)
    real, imaginary = round_part(value.real), round_part(value.imag)
    return mpmath.mpc(real, imaginary) if imaginary else real


def _compute_real_root(radicand: Any, degree: Any) -> Any:
    is_real = not radicand.imag and mpmath.isint(degree) and int(degree) % 2
    return mpmath.sign(radicand) * abs(radicand) ** (1 / degree) if is_real else radicand ** (1 / degree)


def _is_natural(value: Any) -> bool:
    return bool(mpmath.isint(value) and 0 <= value <= _MAX_EXACT_FACTORIAL)


def _compute_factorial(value: Any) -> Any:
    """Integers bypass mpmath's gamma function, which takes seconds to set up at a high precision."""
    return mpmath.mpf(math.factorial(int(value))) if _is_natural(value) else mpmath.factorial(value)


def _compute_binomial(upper: Any, lower: Any) -> Any:
    if _is_natural(upper) and _is_natural(lower):
        return mpmath.mpf(math.comb(int(upper), int(lower)))
    is_pole = mpmath.isint(upper) and upper < 0 and not (mpmath.isint(lower) and lower >= 0)
    return mpmath.nan if is_pole else mpmath.binomial(upper, lower)


def _define_quotient(numerator: Callable[[Any], Any] | None, denominator: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: (numerator(value) if numerator else 1) / _remove_rounding_error(denominator(value))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Pow": operator.pow,
    "Abs": abs,
    "log": lambda value, base: mpmath.log(value, base) if base else mpmath.nan,
    "real_root": _compute_real_root,
    "factorial": _compute_factorial,
    "binomial": _compute_binomial,
    "floor_": lambda value: mpmath.nan if value.imag else mpmath.floor(value.real),
    "ceil_": lambda value: mpmath.nan if value.imag else mpmath.ceil(value.real),
    "sign_": mpmath.sign,
    "max_": lambda first, second: (first + second + abs(first - second)) / 2,
    "min_": lambda first, second: (first + second - abs(first - second)) / 2,
    "factorial2_": mpmath.fac2,
    "tan": _define_quotient(mpmath.sin, mpmath.cos),
    "cot": _define_quotient(mpmath.cos, mpmath.sin),
    "sec": _define_quotient(None, mpmath.cos),
    "csc": _define_quotient(None, mpmath.sin),
    "tanh": _define_quotient(mpmath.sinh, mpmath.cosh),
    "coth": _define_quotient(mpmath.cosh, mpmath.sinh),
    "sech": _define_quotient(None, mpmath.cosh),
    "csch": _define_quotient(None, mpmath.sinh),
    "acot": lambda value: mpmath.acot(value) if value else mpmath.pi / 2,
    "acoth": lambda value: mpmath.acoth(value) if value else mpmath.pi * 0.5j,
}


def evaluate_with_mpmath(expression: EquationTree, point: Point, *, checks_range: bool = False) -> Any:
    """Return the value of `expression` at `point`, at the current precision of mpmath.

    Rounding error is removed after each operation, so that it neither hides a pole nor selects the side of a branch
    cut. With `checks_range`, raise OverflowError where that could remove a true value, and ValueError at a pole.
    """
    max_bits = mpmath.mp.prec // 5

    def evaluate_node(node: EquationTree, args: Sequence[Any]) -> Any:
        if args:
            if checks_range and _estimate_growth(node.func, args) > max_bits:
                raise OverflowError(f"{node.func} is out of range")
            value = (FUNCTIONS.get(node.func) or getattr(mpmath, node.func))(*args)
            if checks_range and not mpmath.isfinite(value):
                raise ValueError(f"{node.func} has a pole")
            value = _remove_rounding_error(value)
        elif node.func == "Symbol" and isinstance(point[node.varname], EquationTree):
            return evaluate_with_mpmath(point[node.varname], {})
        elif (exact := Fraction(point[node.varname]) if node.func == "Symbol" else get_exact_value(node)) is not None:
            value = mpmath.mpf(exact.numerator) / exact.denominator
        elif node.func in ("Pi", "Exp1"):
            return +(mpmath.pi if node.func == "Pi" else mpmath.e)
        else:
            raise ValueError(f"{node.varname} is not a number")
        if checks_range and value and abs(mpmath.mag(value)) > max_bits:
            raise OverflowError(f"{node.func} is out of range")
        return value

    return expression.fold(evaluate_node)


@mpmath.workprec(53)
def _estimate_growth(func: str, args: Sequence[Any]) -> Any:
    """Return about how many bits the magnitude of `func(*args)` has, for the functions that grow exponentially."""
    if func == "Pow":
        is_small = not args[0] or (not args[1].imag and abs(args[1]) <= 2)
        return 0 if is_small else abs((args[1] * mpmath.log(args[0])).real)
    if func == "real_root":
        return _estimate_growth("Pow", (args[0], 1 / args[1]))
    if func in _EXPONENTIAL_FUNCTIONS:
        return abs(args[0] if func == "factorial" else args[0].real)
    return abs(args[0].imag) if func in _TRIGONOMETRIC_FUNCTIONS else 0


def _evaluate_or_none(expression: EquationTree, point: Point) -> Any:
    try:
        return evaluate_with_mpmath(expression, point, checks_range=True)
    except (ZeroDivisionError, ValueError):
        return None


def compare_with_mpmath(
    sides: Sequence[EquationTree], point: Point, precisions: Sequence[int] = _PRECISIONS
) -> Agreement:
    """Compare two `sides` at `point`. A mismatch counts only if two successive `precisions` show the same one."""
    previous: Any = None
    for bits in precisions:
        with mpmath.workprec(bits):
            try:
                left, right = (_evaluate_or_none(side, point) for side in sides)
            except OverflowError:
                continue
            if left is None and right is None:
                return Agreement.BOTH_UNDEFINED
            if left is None or right is None:
                if previous is Agreement.ONE_UNDEFINED:
                    return Agreement.ONE_UNDEFINED
                previous = Agreement.ONE_UNDEFINED
                continue
            difference = left - right
            if not difference or mpmath.mag(difference) < -bits // 2:
                return Agreement.EQUAL
            if isinstance(previous, mpmath.mpf | mpmath.mpc) and abs(difference - previous) < abs(difference) / 1e6:
                return Agreement.DIFFERENT
            previous = difference
    return Agreement.UNKNOWN


def is_satisfied_by_mpmath(condition: EquationTree, point: Point) -> bool:
    """Return whether `condition` is defined, within range and true at `point`."""
    for bits in _PRECISIONS[1:]:
        with mpmath.workprec(bits), suppress(OverflowError):
            values = [_evaluate_or_none(arg, point) for arg in condition.args]
            if any(value is None for value in values):
                return False
            if condition.func == IS_INTEGER:
                return bool(mpmath.isint(values[0]))
            difference = _remove_rounding_error(values[0] - values[1])
            if condition.func == "Ne":
                return bool(difference)
            return not difference.imag and bool(_RELATIONS[condition.func](difference, 0))
    return False
