"""Enclose the real values of a term over a box, with one function for each type of semantics in the operator table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache

from flint import arb

from ...expressions.operators import OPERATORS, BranchCut, Entire, Inverse, OfReciprocal, Primitive, Quotient
from ...numeric.terms import RATIONAL, VARIABLE, Exact, Term
from .intervals import (
    INFINITY,
    REAL_LINE,
    UNKNOWN,
    ZERO,
    Interval,
    Status,
    add_intervals,
    apply_increasing,
    compute_absolute,
    convert_to_fraction,
    create_empty,
    enclose_ball,
    enclose_rational,
    intersect_intervals,
    invert_interval,
    multiply_intervals,
    negate_interval,
    round_down,
    round_up,
)

Box = Mapping[int, Interval]  # by variable index. A missing variable is unbounded.

MAX_BITS = 1 << 15  # of an exact number, and of the working precision
_ONE = Interval(arb(1), arb(1))
_NONNEGATIVE = Interval(ZERO, INFINITY)
_UNIT = Interval(arb(-1), arb(1))
_MAX_EXPONENT = 1 << 64


class IsolatedRoot(Term):
    """A real constant that is known only by its enclosure, `ball`."""

    def __init__(self, ball: arb) -> None:
        super().__init__("IsolatedRoot")
        self.ball = ball


def count_bits(value: Exact) -> int:
    """Return the size of `value` in bits."""
    return value.numerator.bit_length() + value.denominator.bit_length()


@lru_cache(maxsize=2**12)
def fold_rational(term: Term) -> Fraction | None:
    """Return the value of `term` if it is arithmetic on rationals, and otherwise None."""
    if term.func == RATIONAL:
        return Fraction(term.value)
    if term.has_variables or term.func not in ("Add", "Mul", "Pow"):
        return None
    first, second = map(fold_rational, term.args)
    if first is None or second is None:
        return None
    if term.func != "Pow":
        return first + second if term.func == "Add" else first * second
    is_exact = second.denominator == 1 and first and abs(second) * count_bits(first) <= MAX_BITS
    return first ** int(second) if is_exact else None


def enclose_term(term: Term, box: Box, memo: dict[Term, Interval] | None = None) -> Interval:
    """Enclose the real values of `term` over `box`. `memo` holds the enclosures of subterms over the same box."""
    memo = {} if memo is None else memo
    if (value := memo.get(term)) is None:
        if term.func == VARIABLE:
            value = box.get(int(term.value), REAL_LINE)
        elif not term.has_variables and (rational := fold_rational(term)) is not None:
            value = enclose_rational(rational)
        elif not term.args:
            value = _enclose_constant(term)
        elif term.function is not None:
            value = UNKNOWN
        else:
            value = _enclose_call(term, [enclose_term(arg, box, memo) for arg in term.args])
        memo[term] = value
    return value


def _enclose_constant(term: Term) -> Interval:
    if isinstance(term, IsolatedRoot):
        return enclose_ball(term.ball)
    constant = {"Pi": arb.pi, "Exp1": arb.const_e}.get(term.func)
    return enclose_ball(constant()) if constant else UNKNOWN


def _enclose_call(term: Term, args: list[Interval]) -> Interval:
    semantics = OPERATORS[term.func].semantics
    if not isinstance(semantics, Primitive):
        return _enclose_function(term.func, args[0])
    if semantics.method == "power":
        return _enclose_power(args[0], args[1], fold_rational(term.args[1]))
    if semantics.method == "real_root":
        return _enclose_real_root(args[0], args[1], fold_rational(term.args[1]))
    if semantics.method == "logarithm" and term.args[1].func == "Exp1":
        return _enclose_logarithm(args[0])
    if semantics.method == "multiply" and term.args[0] is term.args[1]:
        return _enclose_integer_power(args[0], 2)
    return _PRIMITIVES[semantics.method](*args) if semantics.method in _PRIMITIVES else UNKNOWN


def _enclose_function(name: str, value: Interval) -> Interval:
    semantics = OPERATORS[name].semantics
    if isinstance(semantics, Inverse):
        return _enclose_inverse(name, semantics, value)
    if isinstance(semantics, OfReciprocal):
        result = _enclose_function(semantics.inner, invert_interval(value))
        if value.sign or not semantics.pi_multiple_at_zero:
            return result
        if semantics.pi_multiple_at_zero.imag:
            return result._replace(status=Status.COMPLEX)
        at_zero = enclose_ball(arb.pi() * semantics.pi_multiple_at_zero.real)
        return Interval(min(result.low, at_zero.low), max(result.high, at_zero.high), value.status)
    if value.status is Status.COMPLEX:
        return UNKNOWN
    if value.is_empty:
        return value
    if name == "tanh":  # as a quotient it would be unbounded
        return apply_increasing(arb.tanh, value, image=_UNIT)
    if isinstance(semantics, Quotient):
        numerator = _enclose_function(semantics.numerator, value) if semantics.numerator else _ONE
        return multiply_intervals(numerator, invert_interval(_enclose_function(semantics.denominator, value)))
    if isinstance(semantics, Entire) and name in _ENTIRE_FUNCTIONS:
        return _ENTIRE_FUNCTIONS[name](value)
    return UNKNOWN


def _enclose_sinusoid(function: Callable[[arb], arb], peak_turns: float, value: Interval) -> Interval:
    """Enclose sin or cos, whose maxima are at `peak_turns` plus an integer, in units of 2*pi."""
    if not value.high - value.low < 7:
        return _UNIT._replace(status=value.status)
    ends = [enclose_ball(function(end)) for end in value[:2]]
    low, high = min(end.low for end in ends), max(end.high for end in ends)
    if value.low != value.high:
        first, last = (end / (2 * arb.pi()) - peak_turns for end in value[:2])
        if not first.lower().ceil() > last.upper():
            high = _UNIT.high
        if not (first + 0.5).lower().ceil() > (last + 0.5).upper():
            low = _UNIT.low
    return intersect_intervals(Interval(low, high, value.status), _UNIT)


def _enclose_inverse(name: str, semantics: Inverse, value: Interval) -> Interval:
    """Enclose an inverse of a real function, which is therefore not real where `value` is not."""
    half_pi = (arb.pi() / 2).upper()
    if name == "acos":
        return apply_increasing(
            lambda end: (-end).acos(), negate_interval(value), _UNIT, Interval(ZERO, arb.pi().upper())
        )
    if semantics.cut is BranchCut.REAL_BELOW_ONE:
        return apply_increasing(getattr(arb, name), value, Interval(arb(1), INFINITY), _NONNEGATIVE)
    domain = _UNIT if semantics.cut is BranchCut.REAL_BEYOND_ONE else REAL_LINE
    image = Interval((-half_pi).lower(), half_pi) if name in ("asin", "atan") else REAL_LINE
    return apply_increasing(getattr(arb, name), value, domain, image)


def _enclose_logarithm(value: Interval) -> Interval:
    return apply_increasing(arb.log, value, _NONNEGATIVE)


def _enclose_integer_power(base: Interval, exponent: int) -> Interval:
    if exponent < 0:
        return invert_interval(_enclose_integer_power(base, -exponent))
    if exponent == 1:
        return base
    if base.status is Status.COMPLEX or exponent > _MAX_EXPONENT:
        return UNKNOWN
    if exponent == 0:
        return _ONE._replace(status=base.status)
    if exponent % 2:
        return apply_increasing(lambda end: end**exponent, base)
    return apply_increasing(lambda end: end**exponent, compute_absolute(base), _NONNEGATIVE, _NONNEGATIVE)


def _enclose_power(base: Interval, exponent: Interval, rational: Fraction | None) -> Interval:
    if rational is not None:
        if rational.denominator == 1:
            return _enclose_integer_power(base, int(rational))
        if base.status is Status.COMPLEX and abs(rational) > 1:
            return UNKNOWN
        degree = arb(abs(rational.numerator)) / rational.denominator
        function = arb.sqrt if degree == 0.5 else lambda end: end if end.is_zero() else end**degree
        power = apply_increasing(function, base, _NONNEGATIVE, _NONNEGATIVE)
        return power if rational > 0 else invert_interval(power)
    status = max(base.status, exponent.status)
    if status is Status.COMPLEX:
        return UNKNOWN
    if base.is_empty or exponent.is_empty:
        return create_empty(status)
    if exponent.low == exponent.high and exponent.low.is_integer() and abs(exponent.low) < 1 << MAX_BITS:
        integer = int(convert_to_fraction(exponent.low))
        if base.low == base.high == -1:
            integer %= 2
        return _enclose_integer_power(base._replace(status=status), integer)
    if base.low > ZERO:
        return _enclose_function("exp", multiply_intervals(exponent, _enclose_logarithm(base)))
    return Interval(ZERO, INFINITY, Status.REAL) if base.low == ZERO else UNKNOWN


def _enclose_real_root(radicand: Interval, degree: Interval, rational: Fraction | None) -> Interval:
    if not rational:
        return _enclose_power(radicand, invert_interval(degree), None) if radicand.low > ZERO else UNKNOWN
    if rational % 2 != 1:
        return _enclose_power(radicand, degree, 1 / rational)
    if radicand.status is Status.COMPLEX:
        return UNKNOWN
    root = apply_increasing(
        lambda end: end if end.is_zero() else end.sgn() * abs(end) ** (1 / abs(degree.low)), radicand
    )
    return root if rational > 0 else invert_interval(root)


def _enclose_factorial(value: Interval) -> Interval:
    if value.status is Status.COMPLEX or value.is_empty:
        return UNKNOWN
    if value.low >= 0.5:  # beyond the minimum at 0.4616
        return apply_increasing(lambda end: (end + 1).gamma(), value, image=_NONNEGATIVE)
    result = enclose_ball((value.low.union(value.high) + 1).gamma(), value.status)
    return intersect_intervals(result, Interval(arb(0.875), INFINITY)) if value.low > -1 else result


def _enclose_binomial(upper: Interval, lower: Interval) -> Interval:
    status = max(upper.status, lower.status)
    if status is Status.COMPLEX or upper.is_empty or lower.is_empty:
        return UNKNOWN
    n, k = upper.low.union(upper.high), lower.low.union(lower.high)
    return enclose_ball((n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(), status)


_ENTIRE_FUNCTIONS: dict[str, Callable[[Interval], Interval]] = {
    "sin": lambda value: _enclose_sinusoid(arb.sin, 0.25, value),
    "cos": lambda value: _enclose_sinusoid(arb.cos, 0, value),
    "exp": lambda value: apply_increasing(arb.exp, value, image=_NONNEGATIVE),
    "sinh": lambda value: apply_increasing(arb.sinh, value),
    "cosh": lambda value: apply_increasing(arb.cosh, compute_absolute(value), _NONNEGATIVE, Interval(arb(1), INFINITY)),
}


def _enclose_floor(value: Interval) -> Interval:
    if value.is_empty:
        return value
    return Interval(round_down(value.low.floor()), round_up(value.high.floor()), value.status)


_PRIMITIVES: dict[str, Callable[..., Interval]] = {
    "add": add_intervals,
    "multiply": multiply_intervals,
    "logarithm": lambda value, base: multiply_intervals(
        _enclose_logarithm(value), invert_interval(_enclose_logarithm(base))
    ),
    "absolute": compute_absolute,
    "floor": _enclose_floor,
    "sign": lambda value: UNKNOWN if value.status is Status.COMPLEX else _UNIT._replace(status=value.status),
    "factorial": _enclose_factorial,
    "binomial": _enclose_binomial,
}
