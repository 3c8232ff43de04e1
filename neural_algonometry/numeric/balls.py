"""Ball arithmetic for terms, so that rounding error is never mistaken for a difference, a pole or a side of a cut.

A backend computes each value with an error bound: float64 with first-order propagation, or Arb at higher precision.
This module adds exact rationals, poles, snapping onto branch cuts, and a zero test. A value outside its error bound is
certainly nonzero. The converse is undecidable, so `Arithmetic._is_negligible` applies a heuristic: a value is zero if
it is within an error bound that is far smaller than any nonzero value that its expression is likely to have.
"""

from __future__ import annotations

import cmath
import enum
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, partial
from math import comb, factorial, floor, inf, log2
from typing import TYPE_CHECKING

from ..expressions.functions import Function
from ..expressions.operators import (
    OPERATORS,
    BranchCut,
    Entire,
    Formula,
    Inverse,
    OfReciprocal,
    Operator,
    Primitive,
    Quotient,
)
from .callable_inputs import CALLABLE_BITS, compute_from_integers, depends_on_low_digits
from .precision import MARGIN_BITS, Float64Backend, Result, Value
from .sample_points import Sample, get_coordinates, get_exact_coordinate
from .terms import RATIONAL, VARIABLE, Exact, Term

if TYPE_CHECKING:
    from .arb_backend import ArbBackend

_MIN_AGREEMENT_BITS = 100  # that the zero test requires even of the simplest expression
_ORDER_OF_CONTACT = 3  # sin(t) differs from t by about t**3, so a small value has effects at three times its bits
_MAX_EXACT_BITS = 2048  # of a rational that is kept exactly
_MAX_EXACT_FACTORIAL = 150  # the product of two such factorials is within _MAX_EXACT_BITS
_MAX_DIRECT_EXPONENT = 16  # larger integer powers go through the logarithm
_MAX_INPUT_ERROR = 2**-6  # of a callable that depends on the low digits of its input
_LARGE_INPUT = 30  # beyond this, a callable's NaN or exception may be caused by an internal overflow


class Failure(enum.Enum):
    """The reason why a term has no value. If both arguments fail, the greater member is propagated."""

    IMPRECISE = 1  # a higher precision may succeed
    OUT_OF_RANGE = 2  # too large or too small for the backend
    UNDEFINED = 3


class EvaluationError(Exception):
    """Raised by an operation of `Arithmetic` that has no result, for the reason `failure`."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class InexactInputError(EvaluationError):
    """Raised if the value of a callable depends on digits of an input that it cannot be given."""

    def __init__(self) -> None:
        super().__init__(Failure.IMPRECISE)


class Ball:
    """A backend's `number`, with the log2 of its magnitude (`size`) and of its error bound (`error`).

    `exact` is the value as a rational, if that is known. Two more attributes, in bits, estimate how small a nonzero
    difference could be. `path_bits` is the maximum sum of |log2 magnitude| along a path to a leaf: tanh(100) is a
    quotient of values near 2**143, and differs from 1 by 2**-287. `range_bits` is the maximum ratio of magnitudes
    within any one operation, such as between the terms of a sum.
    """

    __slots__ = ("exact", "log2_error", "log2_magnitude", "number", "path_bits", "range_bits")

    def __init__(
        self,
        number: Value,
        log2_magnitude: float,
        log2_error: float,
        range_bits: float,
        path_bits: float,
        exact: Exact | None = None,
    ) -> None:
        self.number = number
        self.log2_magnitude = log2_magnitude
        self.log2_error = log2_error
        self.range_bits = range_bits
        self.path_bits = path_bits
        self.exact = exact

    @property
    def value(self) -> Value:
        """The midpoint: a float or complex in float64, and an mpmath number at higher precision."""
        if isinstance(self.number, float | complex):
            return self.number
        from .arb_backend import convert_to_mpmath

        return convert_to_mpmath(self.number)


def _count_leading_zero_bits(ball: Ball) -> float:
    """Return -log2 of the magnitude of `ball`, or 0 if its value is within its error."""
    return -ball.log2_magnitude if ball.log2_magnitude > ball.log2_error + MARGIN_BITS else 0


@cache
def _get_backend(bits: int) -> Float64Backend | ArbBackend:
    if bits == Float64Backend.bits:
        return Float64Backend()
    from .arb_backend import ArbBackend

    return ArbBackend(bits)


class Arithmetic:
    """The built-in operators on balls, at a precision of `bits`. If `is_relaxed`, the zero test needs fewer bits.

    Operations raise `EvaluationError` if they have no result. `operations` maps each name in `OPERATORS` to its
    implementation.
    """

    def __init__(self, bits: int, is_relaxed: bool) -> None:
        self.bits = bits
        self.is_relaxed = is_relaxed
        self._backend = _get_backend(bits)
        self._complex_type = self._backend.complex_type
        self._max_log2_magnitude = self._backend.max_log2_magnitude
        self.zero = Ball(self._backend.convert_number(0), -inf, -inf, 0, 0, 0)
        # The same few rationals, such as -1 and 1/2, are the results of most exact operations.
        self._convert_ratio = lru_cache(maxsize=2**10)(self._create_rational)
        self.one = self.from_rational(1)
        self.pi = self.from_rounded(self._backend.multiply_pi(1))
        self.operations = {name: self._bind_operator(operator) for name, operator in OPERATORS.items()}
        self._compute_exp = self.operations["exp"]

    def _bind_operator(self, operator: Operator) -> Callable[..., Ball]:
        """Return the function of `operator.arity` balls that implements `operator.semantics`."""
        semantics = operator.semantics
        if isinstance(semantics, Primitive):
            primitives: dict[str, Callable[..., Ball]] = {
                "add": self.add_balls,
                "multiply": self.multiply_balls,
                "power": self._compute_power,
                "logarithm": self._compute_logarithm,
                "absolute": self._compute_absolute,
                "factorial": self._compute_factorial,
                "binomial": self._compute_binomial,
                "real_root": self._compute_real_root,
                "floor": self._compute_floor,
                "sign": self._compute_sign,
            }
            return primitives[semantics.method]
        methods: dict[type, Callable[..., Ball]] = {
            Entire: self._compute_entire,
            Quotient: self._compute_quotient,
            Inverse: self._compute_inverse,
            OfReciprocal: self._compute_of_reciprocal,
            Formula: self._compute_formula,
        }
        return partial(methods[type(semantics)], operator.name, semantics)

    def apply_operator(self, func: str, first: Ball, last: Ball) -> Ball:
        """Apply the built-in operator `func`. A unary operator ignores `last`."""
        return self.operations[func](*(first, last)[: OPERATORS[func].arity])

    # Construction

    def from_rational(self, exact: Exact) -> Ball:
        """Return the ball of the rational number `exact`."""
        return self._convert_ratio(exact.numerator, exact.denominator)

    def _create_rational(self, numerator: int, denominator: int) -> Ball:
        if not numerator:
            return self.zero
        exact = numerator if denominator == 1 else Fraction(numerator, denominator)
        height = log2(max(abs(numerator), denominator))
        if height > self._max_log2_magnitude:
            raise EvaluationError(Failure.OUT_OF_RANGE)
        number = self._backend.convert_number(exact)
        magnitude = self._backend.get_log2_magnitude(number)
        return Ball(number, magnitude, magnitude - self.bits, height, height, exact)

    def from_rounded(self, number: Value) -> Ball:
        """Return the ball of a nonzero `number` of the backend's type, whose only error is its rounding."""
        magnitude = self._backend.get_log2_magnitude(number)
        return Ball(number, magnitude, magnitude - self.bits, 0, abs(magnitude))

    def _create_ball(self, result: Result, first: Ball, last: Ball, range_bits: float = 0) -> Ball:
        """Return the ball of the backend's `result` for an operation on `first` and `last` that spans `range_bits`."""
        number, magnitude, error = result
        # This is the innermost loop of the oracle, so `add_log2` and `max` are inlined.
        lesser_error = magnitude - self.bits
        if error < lesser_error:
            error, lesser_error = lesser_error, error
        if lesser_error > error - 12:
            error += log2(1 + 2.0 ** (lesser_error - error))
        result_bits = abs(magnitude) if magnitude > error + MARGIN_BITS else 0.0  # 0 if it is only rounding error
        if result_bits > self._max_log2_magnitude or abs(error) > self._max_log2_magnitude + self.bits:
            if error == -inf and self.bits != Float64Backend.bits:  # Arb has proved that the value is 0
                return self.zero
            raise EvaluationError(Failure.IMPRECISE if error == inf else Failure.OUT_OF_RANGE)
        if first.range_bits > range_bits:
            range_bits = first.range_bits
        if last.range_bits > range_bits:
            range_bits = last.range_bits
        path_bits = first.path_bits if first.path_bits > last.path_bits else last.path_bits
        return Ball(number, magnitude, error, range_bits, path_bits + result_bits + 1)

    def evaluate_leaf(self, term: Term, sample: Sample, point: int) -> Ball:
        """Return the value of the leaf `term` at index `point` of `sample`."""
        if term.func == RATIONAL:
            return self.from_rational(term.value)
        if term.func == VARIABLE:
            if (exact := get_exact_coordinate(sample, int(term.value), point)) is not None:
                return self.from_rational(exact)
            return self.from_rounded(
                self._backend.convert_generic(float(get_coordinates(sample, int(term.value))[point]))
            )
        if term.func == "Pi":
            return self.pi
        if term.func == "Exp1":
            return self._compute_exp(self.one)
        raise EvaluationError(Failure.UNDEFINED)  # NaN and Infinity are not numbers

    # Predicates and conversions

    def _is_negligible(self, log2_magnitude: float, ball: Ball) -> bool:
        """Return whether a quantity of magnitude 2**`log2_magnitude`, with the error of `ball`, is zero."""
        if log2_magnitude > ball.log2_error + MARGIN_BITS:
            return False
        if ball is self.zero:
            return True
        if self.is_relaxed:
            if self._has_half_precision(ball, max(ball.log2_magnitude, 0)):
                return True
        elif min(self.bits, -ball.log2_error) > _MIN_AGREEMENT_BITS + _ORDER_OF_CONTACT * ball.path_bits:
            return True
        raise EvaluationError(Failure.IMPRECISE)

    def _has_half_precision(self, ball: Ball, log2_scale: float) -> bool:
        """Return whether `ball` is accurate to half of `bits`, relative to 2**`log2_scale`."""
        return 2 * ball.range_bits < self.bits and ball.log2_error < log2_scale - self.bits / 2

    def is_zero(self, ball: Ball) -> bool:
        """Return whether `ball` is zero. Raise `EvaluationError` if the precision does not suffice to tell."""
        return ball.log2_magnitude <= ball.log2_error + MARGIN_BITS and self._is_negligible(ball.log2_magnitude, ball)

    def is_within(self, ball: Ball, bound: Exact) -> bool:
        """Return whether the absolute value of `ball` is at most `bound`."""
        if ball.exact is not None:
            return -bound <= ball.exact <= bound
        excess = self.subtract_balls(self._compute_absolute(ball), self.from_rational(bound))
        return self.is_zero(excess) or excess.number < 0

    def is_real(self, ball: Ball) -> bool:
        """Return whether the imaginary part of `ball` is zero."""
        return type(self._snap_to_real_axis(ball)) is not self._complex_type

    def get_sign(self, ball: Ball) -> int | None:
        """Return the sign of `ball` as -1, 0 or 1, or None if it is not real."""
        if self.is_zero(ball):
            return 0
        return (-1 if ball.number.real < 0 else 1) if self.is_real(ball) else None

    def to_integer(self, ball: Ball) -> int | None:
        """Return the value of `ball` as an int, or None if it is not an integer."""
        if ball.exact is not None:
            return ball.exact if isinstance(ball.exact, int) else None
        if ball.log2_error > -MARGIN_BITS:
            raise EvaluationError(Failure.IMPRECISE)
        nearest = self._backend.round_real_part(ball.number)
        return nearest if self.is_zero(self.subtract_balls(ball, self.from_rational(nearest))) else None

    def _is_negative_integer(self, ball: Ball) -> bool:
        return ball.number.real < -0.5 and self.to_integer(ball) is not None

    def chop_parts(self, ball: Ball) -> tuple[Value, Value]:
        """Return the real and imaginary parts of `ball.number`, with 0.0 for a part that is within the error."""
        real, imaginary = (
            part if self._backend.get_log2_magnitude(part) > ball.log2_error + 2 else 0.0
            for part in (ball.number.real, ball.number.imag)
        )
        return real, imaginary

    def to_complex(self, ball: Ball) -> complex | None:
        """Return the value of `ball` to about twelve digits, or None if it overflows a float."""
        if self.is_zero(ball):
            return 0j
        if ball.log2_error > ball.log2_magnitude - 40:
            raise EvaluationError(Failure.IMPRECISE)
        return None if ball.log2_magnitude >= 1024 else complex(*map(float, self.chop_parts(ball)))

    def to_function_input(self, ball: Ball) -> complex:
        """Return the value of `ball` as an input of a user-defined function: a float if it is real, else a complex."""
        if ball.log2_magnitude > 1000 or ball.log2_error > max(ball.log2_magnitude, 0) - 3 * MARGIN_BITS:
            raise InexactInputError
        real, imaginary = map(float, self.chop_parts(ball))
        return complex(real, imaginary) if imaginary else real

    def _snap_to_real_axis(self, ball: Ball) -> Value:
        """Return `ball.number`, as a real if its imaginary part is rounding error, which would select a branch."""
        number = ball.number
        if type(number) is self._complex_type and self._is_negligible(
            self._backend.get_log2_magnitude(number.imag), ball
        ):
            return number.real
        return number

    def _snap_to_negative_axis(self, ball: Ball) -> Value:
        number = ball.number
        return self._snap_to_real_axis(ball) if type(number) is self._complex_type and number.real < 0 else number

    def _snap_to_cut(self, ball: Ball, cut: BranchCut) -> Value:
        """Return `ball.number`, moved exactly onto `cut` if it is within rounding error of it."""
        number = ball.number
        if type(number) is not self._complex_type:
            return number
        if cut is not BranchCut.IMAGINARY_BEYOND_I:
            real = number.real
            is_beside_cut = real < 1 if cut is BranchCut.REAL_BELOW_ONE else real > 1 or real < -1
            return self._snap_to_real_axis(ball) if is_beside_cut else number
        is_beside_cut = number.imag > 1 or number.imag < -1
        if is_beside_cut and self._is_negligible(self._backend.get_log2_magnitude(number.real), ball):
            return self._backend.project_onto_imaginary_axis(number)
        return number

    # Field operations

    def add_balls(self, first: Ball, second: Ball) -> Ball:
        if first is self.zero or second is self.zero:
            return second if first is self.zero else first
        is_exact = first.exact is not None and second.exact is not None
        if is_exact and first.range_bits + second.range_bits < _MAX_EXACT_BITS:
            return self.from_rational(first.exact + second.exact)  # type: ignore[operator]
        result = self._backend.add_operands(first, second)
        range_bits = (
            abs(first.log2_magnitude - second.log2_magnitude)
            if first.log2_magnitude > first.log2_error and second.log2_magnitude > second.log2_error
            else 0
        )
        total = self._create_ball(result, first, second, range_bits)
        if (
            self.is_relaxed
            and total.log2_magnitude <= result[2] + MARGIN_BITS
            and self._has_half_precision(total, first.log2_magnitude)
        ):
            return self.zero
        return total

    def subtract_balls(self, first: Ball, second: Ball) -> Ball:
        return self.add_balls(first, self.negate_ball(second))

    def negate_ball(self, ball: Ball) -> Ball:
        if ball is self.zero:
            return ball
        exact = None if ball.exact is None else -ball.exact
        return Ball(
            self._backend.negate_value(ball.number),
            ball.log2_magnitude,
            ball.log2_error,
            ball.range_bits,
            ball.path_bits,
            exact,
        )

    def multiply_balls(self, first: Ball, second: Ball) -> Ball:
        if first is self.zero or second is self.zero:
            return self.zero
        is_exact = first.exact is not None and second.exact is not None
        if is_exact and first.range_bits + second.range_bits < _MAX_EXACT_BITS:
            return self.from_rational(first.exact * second.exact)  # type: ignore[operator]
        return self._create_ball(self._backend.multiply_operands(first, second), first, second)

    def invert_ball(self, ball: Ball) -> Ball:
        """Return 1/`ball`."""
        if self.is_zero(ball):
            raise EvaluationError(Failure.UNDEFINED)
        if ball.exact is not None:
            return self.from_rational(Fraction(ball.exact.denominator, ball.exact.numerator))
        return self._create_ball(self._backend.invert_operand(ball), ball, ball)

    def _compute_absolute(self, ball: Ball) -> Ball:
        if ball.exact is not None:
            return self.negate_ball(ball) if ball.exact < 0 else ball
        number = self._backend.compute_absolute(ball.number)
        return Ball(number, ball.log2_magnitude, ball.log2_error, ball.range_bits, ball.path_bits)

    def _compute_sign(self, ball: Ball) -> Ball:
        sign = self.get_sign(ball)
        if sign is None:
            return self.multiply_balls(ball, self.invert_ball(self._compute_absolute(ball)))
        return self.from_rational(sign)

    def _compute_floor(self, ball: Ball) -> Ball:
        if ball.exact is not None:
            return self.from_rational(floor(ball.exact))
        if not self.is_real(ball):
            raise EvaluationError(Failure.UNDEFINED)
        if ball.log2_error > -MARGIN_BITS:
            raise EvaluationError(Failure.IMPRECISE)
        nearest = self._backend.round_real_part(ball.number)
        is_below = self.get_sign(self.subtract_balls(ball, self.from_rational(nearest))) == -1
        return self.from_rational(nearest - is_below)

    # Powers and logarithms

    def _compute_power(self, base: Ball, exponent: Ball) -> Ball:
        exact_exponent = exponent.exact
        if exact_exponent == 0 or base.exact == 1:
            return self.one
        if exact_exponent == 1:
            return base
        if self.is_zero(base):
            return self._compute_power_of_zero(exponent)
        if isinstance(exact_exponent, int):
            return self._compute_integer_power(base, exponent, exact_exponent)
        if exact_exponent is not None and exact_exponent.denominator == 2 and exact_exponent.numerator == 1:
            return self._create_ball(self._backend.compute_sqrt(self._snap_to_negative_axis(base), base), base, base)
        return self._compute_exp(self.multiply_balls(exponent, self._compute_natural_log(base)))

    def _compute_power_of_zero(self, exponent: Ball) -> Ball:
        if self.is_zero(exponent):
            return self.one
        if exponent.number.real < 0 or not self.is_real(exponent):
            raise EvaluationError(Failure.UNDEFINED)
        return self.zero

    def _compute_integer_power(self, base: Ball, exponent: Ball, exact_exponent: int) -> Ball:
        if base.exact is not None and abs(exact_exponent) <= _MAX_EXACT_BITS / (base.range_bits + 1):
            return self.from_rational((base.exact if exact_exponent > 0 else Fraction(base.exact)) ** exact_exponent)
        if abs(exact_exponent) <= _MAX_DIRECT_EXPONENT:
            if abs(exact_exponent * base.log2_magnitude) > self._max_log2_magnitude:
                raise EvaluationError(Failure.OUT_OF_RANGE)
            return self._create_ball(self._backend.compute_integer_power(base, exact_exponent), base, base)
        if type(base.number) is not self._complex_type and base.number < 0:  # so that the result stays real
            unsigned = self._compute_power(self.negate_ball(base), exponent)
            return self.negate_ball(unsigned) if exact_exponent % 2 else unsigned
        return self._compute_exp(self.multiply_balls(exponent, self._compute_natural_log(base)))

    def _compute_natural_log(self, ball: Ball) -> Ball:
        if self.is_zero(ball):
            raise EvaluationError(Failure.UNDEFINED)
        if ball.exact == 1:
            return self.zero
        return self._create_ball(self._backend.compute_log(self._snap_to_negative_axis(ball), ball), ball, ball)

    def _compute_logarithm(self, argument: Ball, base: Ball) -> Ball:
        scale = self.invert_ball(self._compute_natural_log(base))
        return self.multiply_balls(self._compute_natural_log(argument), scale)

    def _compute_real_root(self, radicand: Ball, degree: Ball) -> Ball:
        exponent = self.invert_ball(degree)
        if radicand.number.real < 0 and (self.to_integer(degree) or 0) % 2 and self.is_real(radicand):
            return self.negate_ball(self._compute_power(self._compute_absolute(radicand), exponent))
        return self._compute_power(radicand, exponent)

    # One method for each type of semantics in the operator table

    def _compute_entire(self, name: str, semantics: Entire, ball: Ball) -> Ball:
        if ball is self.zero:
            return self.from_rational(semantics.value_at_zero)
        if ball.log2_magnitude > MARGIN_BITS:
            growing_part = ball.number.imag if semantics.is_periodic else ball.number.real
            limit = max(log2(self._max_log2_magnitude), ball.log2_error + MARGIN_BITS)
            if self._backend.get_log2_magnitude(growing_part) > limit:
                raise EvaluationError(Failure.OUT_OF_RANGE)
        if ball.log2_error > -MARGIN_BITS:
            raise EvaluationError(Failure.IMPRECISE)
        result = self._backend.compute_entire(name, semantics, ball)
        # Near 0 each function is a sum of very unequal powers. Far from it, all but exp are sums of two exponentials.
        range_bits = 0 if name == "exp" else 2 * result[1]
        if ball.log2_magnitude > ball.log2_error + MARGIN_BITS and -ball.log2_magnitude > range_bits:
            range_bits = -ball.log2_magnitude
        return self._create_ball(result, ball, ball, range_bits)

    def _compute_quotient(self, name: str, semantics: Quotient, ball: Ball) -> Ball:
        scale = self.invert_ball(self.operations[semantics.denominator](ball))
        return self.multiply_balls(self.operations[semantics.numerator](ball), scale) if semantics.numerator else scale

    def _compute_of_reciprocal(self, name: str, semantics: OfReciprocal, ball: Ball) -> Ball:
        if semantics.pi_multiple_at_zero is not None and self.is_zero(ball):
            return self.from_rounded(self._backend.multiply_pi(semantics.pi_multiple_at_zero))
        return self.operations[semantics.inner](self.invert_ball(ball))

    def _compute_formula(self, name: str, semantics: Formula, *args: Ball) -> Ball:
        return semantics.expand_calls(args, lambda func, *balls: self.operations[func](*balls), self.from_rational)

    def _compute_inverse(self, name: str, semantics: Inverse, ball: Ball) -> Ball:
        backend = self._backend
        range_bits = max(_count_leading_zero_bits(ball), ball.log2_magnitude)
        if (
            semantics.is_odd and ball.log2_magnitude < -self.bits and ball.log2_error < -self.bits
        ):  # f(z) equals z at this precision
            return (
                ball
                if ball is self.zero
                else self._create_ball(backend.add_error_to_radius(ball), ball, ball, range_bits)
            )
        has_imaginary_cut = semantics.cut is BranchCut.IMAGINARY_BEYOND_I
        # `log2_distances` is the log2 of the product of the distances to the two branch points.
        if has_imaginary_cut and type(ball.number) is not self._complex_type:
            if ball.log2_error > max(ball.log2_magnitude, 0) - MARGIN_BITS:
                raise EvaluationError(Failure.IMPRECISE)
            log2_distances = 2 * max(ball.log2_magnitude, 0)
        else:
            log2_distances = 0.0
            for branch_point in (1j, -1j) if has_imaginary_cut else (1, -1):
                log2_distance = backend.get_log2_distance(ball.number, branch_point)
                if ball.exact == branch_point or self._is_negligible(log2_distance, ball):
                    return self._compute_at_branch_point(name, semantics, branch_point)
                log2_distances += log2_distance
        error = ball.log2_error - (log2_distances if semantics.is_logarithmic else log2_distances / 2)
        result = backend.compute_inverse(name, semantics, self._snap_to_cut(ball, semantics.cut), error)
        return self._create_ball(result, ball, ball, range_bits)

    def _compute_at_branch_point(self, name: str, semantics: Inverse, branch_point: complex) -> Ball:
        if semantics.is_logarithmic:
            raise EvaluationError(Failure.UNDEFINED)
        if branch_point == 1 and not semantics.is_odd:
            return self.zero
        return self.from_rounded(
            self._backend.compute_inverse(name, semantics, self._backend.convert_number(branch_point), 0)[0]
        )

    # The gamma function

    def _compute_factorial(self, ball: Ball) -> Ball:
        """Return gamma(z + 1)."""
        if self._is_negative_integer(ball):
            raise EvaluationError(Failure.UNDEFINED)
        if ball.log2_magnitude + log2(max(ball.log2_magnitude, 1)) > log2(
            self._max_log2_magnitude
        ):  # z! has about z*log2(z) bits
            raise EvaluationError(Failure.OUT_OF_RANGE)
        if isinstance(ball.exact, int) and ball.exact <= _MAX_EXACT_FACTORIAL:
            return self.from_rational(factorial(ball.exact))
        return self._create_ball(self._backend.compute_factorial(ball), ball, ball, _count_leading_zero_bits(ball))

    def _compute_binomial(self, upper: Ball, lower: Ball) -> Ball:
        """Return n!/(k! (n - k)!). Where n! has a pole, it is the polynomial in n, defined for k = 0, 1, 2..."""
        difference = self.subtract_balls(upper, lower)
        if self._is_negative_integer(upper):
            degree = self.to_integer(lower)
            if degree is None or degree < 0:
                raise EvaluationError(Failure.UNDEFINED)
            unsigned = self._compute_binomial(self.negate_ball(self.add_balls(difference, self.one)), lower)
            return self.negate_ball(unsigned) if degree % 2 else unsigned
        if self._is_negative_integer(lower) or self._is_negative_integer(difference):
            return self.zero
        n, k = upper.exact, lower.exact
        if isinstance(n, int) and isinstance(k, int) and min(k, n - k) * n.bit_length() <= _MAX_EXACT_BITS:
            return self.from_rational(comb(n, k))
        scale = self.invert_ball(
            self.multiply_balls(self._compute_factorial(lower), self._compute_factorial(difference))
        )
        return self.multiply_balls(self._compute_factorial(upper), scale)

    # User-defined functions

    def apply_user_function(
        self, function: Function, args: Sequence[Ball], max_exact_input: float = inf
    ) -> Ball | None:
        """Return `function(*args)`, or None if it is not known.

        The result is exact if the callable maps integers to an int, and otherwise has float64 accuracy at any
        precision. A callable that works in floats is assumed to round an integer beyond `max_exact_input`.
        """
        inputs = [self.to_function_input(arg) for arg in args]
        if (value := function.compute_value(*inputs)) is None:
            return None
        if cmath.isnan(value) and all(type(number) is float and abs(number) < _LARGE_INPUT for number in inputs):
            raise EvaluationError(Failure.UNDEFINED)
        if not abs(value.real) + abs(value.imag) < 2.0**Float64Backend.max_log2_magnitude:
            raise EvaluationError(Failure.OUT_OF_RANGE)
        # The call with floats comes first, since it overflows where one with ints, such as 2**n, would not return.
        integer_result = None
        if function.compute and (type(args[0].exact) is int or type(args[-1].exact) is int):
            integer_result = compute_from_integers(
                function,
                [arg.exact if type(arg.exact) is int else number for arg, number in zip(args, inputs, strict=True)],
            )
            if isinstance(integer_result, int):
                return self.from_rational(integer_result)
        if integer_result is not None:
            if not all(type(arg.exact) is int for arg in args):
                raise InexactInputError
            value = integer_result
        # The absolute term covers a callable that computes a difference, such as 1 - erf(x).
        error = abs(value) * 2.0**-CALLABLE_BITS + 2.0**-Float64Backend.bits
        for index, arg in enumerate(args):
            is_exact = type(arg.exact) is int and arg.exact == inputs[index] and abs(arg.exact) <= max_exact_input
            if function.compute and integer_result is None and not is_exact:
                # Propagate the input's error, even across a jump.
                step = 4 * max(2.0**arg.log2_error, abs(inputs[index]) * 2.0**-Float64Backend.bits)
                if step > _MAX_INPUT_ERROR and depends_on_low_digits(function, inputs, index):
                    raise InexactInputError
                neighbours = (
                    function.compute_value(*inputs[:index], inputs[index] + offset, *inputs[index + 1 :])
                    for offset in (step, -step)
                )
                error += max(
                    (abs(other - value) for other in neighbours if other is not None and cmath.isfinite(other)),
                    default=0,
                )
        return self._create_ball(self._backend.convert_inexact(value, log2(error)), args[0], args[-1])


@cache
def get_arithmetic(bits: int, is_relaxed: bool, /) -> Arithmetic:
    """Return the shared `Arithmetic` for these arguments, which is part of the key of cached values."""
    return Arithmetic(bits, is_relaxed)


def evaluate_ball(term: Term, arithmetic: Arithmetic, sample: Sample, point: int) -> Ball | Failure:
    """Return the value of `term` at index `point` of `sample`, or the reason why it has none."""
    if term.has_variables:
        return _evaluate_cached(term, arithmetic, sample, point)
    return _evaluate_cached(term, arithmetic, None, 0)  # one cache entry for all points


@lru_cache(maxsize=2**15)
def _evaluate_cached(term: Term, arithmetic: Arithmetic, sample: Sample, point: int) -> Ball | Failure:
    args = term.args
    try:
        if not args:
            return arithmetic.evaluate_leaf(term, sample, point)
        arg = args[0]  # `evaluate` is inlined, which halves the number of Python calls
        first = last = (
            _evaluate_cached(arg, arithmetic, sample, point)
            if arg.has_variables
            else _evaluate_cached(arg, arithmetic, None, 0)
        )
        if is_binary := len(args) == 2:
            arg = args[1]
            last = (
                _evaluate_cached(arg, arithmetic, sample, point)
                if arg.has_variables
                else _evaluate_cached(arg, arithmetic, None, 0)
            )
        if type(first) is not Ball or type(last) is not Ball:
            if isinstance(first, Ball) or first is last:
                return last
            return first if isinstance(last, Ball) or first.value > last.value else last
        if term.function is not None:
            return arithmetic.apply_user_function(term.function, (first, last)[: len(args)]) or Failure.IMPRECISE
        operation = arithmetic.operations[term.func]
        return operation(first, last) if is_binary else operation(first)
    except EvaluationError as error:
        return error.failure
