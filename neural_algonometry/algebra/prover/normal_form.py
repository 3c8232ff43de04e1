"""The normal form of a term: one method for each type of semantics in the operator table."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress

from flint import fmpq, fmpq_mpoly, fmpz

from ...expressions import operators
from ...expressions.grammar import FLOOR, SIGN
from ...expressions.operators import OPERATORS, BranchCut
from ...numeric.terms import RATIONAL, VARIABLE, Term, is_real_term, list_subterms
from .exponentials import compute_exponential, multiply_powers
from .field import (
    Generator,
    Kind,
    LimitError,
    Locus,
    Quotient,
    RingSizeError,
    UndefinedError,
)
from .floors import decide_floor, split_integer_part
from .logarithms import compute_logarithm
from .patterns import PLACEHOLDER
from .polynomial_terms import expand_polynomial
from .radicands import decompose_value
from .signs import SignOracle

_HALF = fmpq(1, 2)
_MAX_FACTORIAL = 100_000
_MAX_FACTORIAL_SHIFT = 200

# What must hold for a term to be defined: a polynomial is not 0, or a requirement that is only compared by equality.
Requirement = fmpq_mpoly | Hashable


def _is_plain_division(term: Term) -> bool:
    """Return whether `term` is undefined at each zero of its requirements, which involve no function with a jump."""
    is_reciprocal = term.func == "Pow" and term.args[1].func == RATIONAL
    return (is_reciprocal or isinstance(OPERATORS[term.func].semantics, operators.Quotient)) and not any(
        inner.args and getattr(OPERATORS[inner.func].semantics, "pi_multiple_at_zero", None)
        for inner in list_subterms(term)
    )


class Normalizer:
    """Computes normal forms with `signs`.

    `requirements` has, for each term that can be undefined although its arguments are defined, what prevents that.
    """

    def __init__(self, signs: SignOracle, has_integers: bool) -> None:
        self.signs, self.field = signs, signs.field
        self.requirements: dict[Term, list[Requirement]] = {}
        self._has_integers = has_integers
        self._values: dict[Term, Quotient] = {}
        self._pending: list[Requirement] = []
        self._inner_functions: set[str] = set()
        self._assumed_nonzero: list[fmpq_mpoly] = []
        self._primitives: dict[str, Callable[..., Quotient]] = {
            "add": self.field.add_values,
            "multiply": self.field.multiply_values,
            "power": self._compute_power,
            "logarithm": self._compute_logarithm,
            "absolute": self._compute_absolute,
            "factorial": self._compute_factorial,
            "binomial": self._compute_binomial,
            "real_root": self._compute_real_root,
            "floor": self._compute_floor,
            "sign": self._compute_sign,
        }

    def normalize_sides(self, left: Term, right: Term) -> list[Quotient]:
        """Return the normal form of each side that is defined on the piece."""
        if self.signs.piece is None and min(left.cost, right.cost) >= OPERATORS["atan"].cost:
            self._inner_functions = {term.func for side in (left, right) for term in list_subterms(side)}
        values = []
        for side in (left, right):
            with suppress(UndefinedError):
                values.append(self.normalize_term(side))
        if self._assumed_nonzero:
            divisors = [
                requirement
                for term, requirements in self.requirements.items()
                if _is_plain_division(term)
                for requirement in requirements
                if isinstance(requirement, fmpq_mpoly)
            ]
            if not all(any((divisor % zero).is_zero() for divisor in divisors) for zero in self._assumed_nonzero):
                raise LimitError
        return values

    def normalize_term(self, term: Term) -> Quotient:
        """Return the normal form of `term`. Raise UndefinedError if it has no value on the piece."""
        field = self.field
        if (polynomial := expand_polynomial(term, field.ring)) is not None:
            return Quotient(polynomial, field.ring.one)
        if (value := self._values.get(term)) is None:
            if term.args:
                args = [self.normalize_term(arg) for arg in term.args]
                self._pending = []
                value = self._apply_operator(term.func, *args)
                if self._pending:
                    self.requirements[term] = self._pending
                if self.signs.piece and term.has_variables and not term.is_piecewise and is_real_term(term):
                    self.signs.sources.append((term, value))
            else:
                value = self._normalize_leaf(term)
            self._values[term] = value
        return value

    def _normalize_leaf(self, term: Term) -> Quotient:
        if term.func == RATIONAL:
            return self.field.convert_rational(fmpq(term.value.numerator, term.value.denominator))
        if term.func == PLACEHOLDER:
            generator = Generator(Kind.PLACEHOLDER, Locus.COMPLEX, False, label=term.value)
            return self.field.convert_polynomial(self.field.add_generator(generator).polynomial)
        if term.func == "Exp1":
            return compute_exponential(self.field, self.field.one)
        raise RingSizeError if term.func == VARIABLE else UndefinedError

    def _apply_operator(self, func: str, *args: Quotient) -> Quotient:
        semantics = OPERATORS[func].semantics
        if isinstance(semantics, operators.Primitive):
            return self._primitives[semantics.method](*args)
        if isinstance(semantics, operators.Entire):
            return self._compute_entire(func, semantics, *args)
        if isinstance(semantics, operators.Quotient):
            numerator = self._apply_operator(semantics.numerator, *args) if semantics.numerator else self.field.one
            return self._divide_checked(numerator, self._apply_operator(semantics.denominator, *args))
        if isinstance(semantics, operators.Inverse):
            return self._compute_inverse(semantics, *args)
        assert isinstance(semantics, operators.OfReciprocal)  # a Formula is expanded when its term is built
        return self._compute_of_reciprocal(func, semantics, *args)

    def _require_nonzero(self, value: Quotient) -> None:
        if value.numerator.is_zero():
            raise UndefinedError
        if not value.numerator.is_constant():
            self._pending.append(value.numerator / value.numerator.leading_coefficient())

    def _divide_checked(self, dividend: Quotient, divisor: Quotient) -> Quotient:
        self._require_nonzero(divisor)
        return self.field.divide_values(dividend, divisor)

    def _get_opaque(self, func: str, *args: Quotient, locus: Locus = Locus.COMPLEX, is_total: bool = False) -> Quotient:
        """Return the generator `func(*args)`. Unless `is_total`, it is unknown where that is defined."""
        field = self.field
        for generator in field.generators:
            if generator.label == func and all(map(self.signs.are_equal, generator.args, args)):
                break
        else:
            inner = [generator for arg in args for generator in field.list_value_generators(arg)]
            is_constant = all(generator.is_constant for generator in inner)
            is_piecewise = any(generator.is_piecewise for generator in inner) or (
                func != "factorial" and not is_constant
            )
            generator = field.add_generator(
                Generator(Kind.OPAQUE, locus, is_constant, is_piecewise, label=func, args=args)
            )
        if not is_total:
            self._pending.append(generator)
        return field.convert_polynomial(generator.polynomial)

    # Powers and logarithms

    def _compute_power(self, base: Quotient, exponent: Quotient) -> Quotient:
        field, signs = self.field, self.signs
        rational = exponent.to_rational()
        if rational is not None:
            if rational < 0:
                self._require_nonzero(base)
            if rational.q == 1:
                return field.raise_value(base, int(rational))
            return self._compute_root(base, rational)
        if base.numerator.is_zero():
            return self._compute_power_of_zero(exponent)
        if base.to_rational() is None:
            if signs.piece or signs.get_sign(exponent) != 1:
                self._require_nonzero(base)
            # Without a piece, the powers of a base only multiply among themselves, which is valid at 0 as well.
            if signs.piece:
                signs.exclude_zeros(base)
        logarithm = compute_logarithm(signs, base, is_any_branch=field.is_integer(exponent))
        return compute_exponential(field, field.multiply_values(exponent, logarithm))

    def _compute_root(self, radicand: Quotient, exponent: fmpq = _HALF) -> Quotient:
        try:
            powers = decompose_value(self.signs, radicand)
        except UndefinedError:
            if exponent < 0:
                raise
            return self.field.zero
        return multiply_powers(self.field, [(base, factor * exponent) for base, factor in powers])

    def _compute_power_of_zero(self, exponent: Quotient) -> Quotient:
        sign = self.signs.get_sign(exponent)
        if sign is None or not (self.signs.piece or self.field.is_constant(exponent)):
            return self._get_opaque("Pow", self.field.zero, exponent)
        if sign == 0:
            return self.field.one
        self.signs.exclude_zeros(exponent)
        if sign < 0:
            raise UndefinedError
        return self.field.zero

    def _compute_natural_log(self, argument: Quotient) -> Quotient:
        self._require_nonzero(argument)
        return compute_logarithm(self.signs, argument)

    def _compute_logarithm(self, argument: Quotient, base: Quotient) -> Quotient:
        return self._divide_checked(self._compute_natural_log(argument), self._compute_natural_log(base))

    def _compute_absolute(self, value: Quotient) -> Quotient:
        field = self.field
        if (sign := self.signs.get_sign(value)) is not None:
            return field.scale_value(value, sign)
        if (conjugate := field.conjugate_value(value)) is not None:
            return self._compute_root(field.multiply_values(value, conjugate))
        sign = 1 if value.numerator.leading_coefficient() > 0 else -1
        return self._get_opaque("Abs", field.scale_value(value, sign), is_total=True)

    def _compute_real_root(self, radicand: Quotient, degree: Quotient) -> Quotient:
        field = self.field
        exponent, rational = self._divide_checked(field.one, degree), degree.to_rational()
        if rational is not None and (rational.q > 1 or rational.p % 2 == 0):
            return self._compute_power(radicand, exponent)
        sign = self.signs.get_sign(radicand)
        if sign is not None and sign >= 0:
            return self._compute_power(radicand, exponent)
        if sign is not None and rational is not None:
            return field.scale_value(self._compute_power(field.scale_value(radicand, -1), exponent), -1)
        return self._get_opaque("real_root", radicand, degree, is_total=rational is not None and rational > 0)

    # Step functions

    def _compute_sign(self, value: Quotient) -> Quotient:
        field, signs = self.field, self.signs
        if value.numerator.is_zero():
            return value
        if (signs.piece or field.is_constant(value)) and (sign := signs.get_sign(value)) is not None:
            if sign:
                signs.exclude_zeros(value)
            return field.convert_rational(sign)
        flip = 1 if value.numerator.leading_coefficient() > 0 else -1
        locus = Locus.REAL if signs.is_real(value) else Locus.COMPLEX
        return field.scale_value(
            self._get_opaque(SIGN, field.scale_value(value, flip), locus=locus, is_total=True), flip
        )

    def _compute_floor(self, value: Quotient) -> Quotient:
        integer_part, rest = split_integer_part(self.field, value)
        is_real = self.signs.is_real(rest)
        if is_real and (floor := decide_floor(self.signs, rest)) is not None:
            return self.field.add_values(integer_part, self.field.convert_rational(floor))
        return self.field.add_values(integer_part, self._get_opaque(FLOOR, rest, locus=Locus.REAL, is_total=is_real))

    # Exponential and inverse functions

    def _compute_entire(self, func: str, semantics: operators.Entire, argument: Quotient) -> Quotient:
        field = self.field
        if argument.numerator.is_zero():
            return field.convert_rational(semantics.value_at_zero)
        if semantics.is_periodic:
            argument = field.multiply_values(argument, field.i)
        exponential = compute_exponential(field, argument)
        if func == "exp":
            return exponential
        # With t = n/d, an even function is (t + 1/t)/2, and an odd one (t - 1/t)/2, divided by i if it is periodic.
        numerator, denominator = exponential
        multiply = field.multiply_polynomials
        growing, decaying = multiply(numerator, numerator), multiply(denominator, denominator)
        total = growing + decaying if semantics.value_at_zero else growing - decaying
        if semantics.is_periodic and not semantics.value_at_zero:
            total *= -field.i.numerator
        return field.create_quotient(total / 2, multiply(numerator, denominator))

    def _compute_inverse(self, semantics: operators.Inverse, z: Quotient) -> Quotient:
        """Return the function by its logarithmic formula, which has the principal value on the cut as well."""
        field = self.field
        add, subtract, multiply, one, i = (
            field.add_values,
            field.subtract_values,
            field.multiply_values,
            field.one,
            field.i,
        )
        if semantics.cut is BranchCut.REAL_BELOW_ONE:  # acosh
            roots = multiply(self._compute_root(add(z, one)), self._compute_root(subtract(z, one)))
            return compute_logarithm(self.signs, add(z, roots))
        if not semantics.is_odd:  # acos
            return subtract(
                field.scale_value(field.pi, _HALF), self._compute_inverse(semantics._replace(is_odd=True), z)
            )
        if z.numerator.is_zero():
            return z
        if z.numerator.leading_coefficient() < 0:
            return field.scale_value(self._compute_inverse(semantics, field.scale_value(z, -1)), -1)
        is_rotated = semantics.rotation_of is not None
        if not semantics.is_logarithmic:  # asinh(w) = log(w + sqrt(1 + w**2)), and asin(z) = asinh(i z)/i
            w = z if is_rotated else multiply(i, z)
            logarithm = compute_logarithm(self.signs, add(w, self._compute_root(add(one, multiply(w, w)))))
        elif is_rotated and self.signs.is_real(z):  # atan(z) is the angle of 1 + i z
            radius = self._compute_root(add(one, multiply(z, z)))
            logarithm = compute_logarithm(self.signs, field.divide_values(add(one, multiply(i, z)), radius))
        else:  # atanh(w) = (log(1 + w) - log(1 - w))/2, and atan(z) = atanh(i z)/i
            w = multiply(i, z) if is_rotated else z
            difference = subtract(self._compute_natural_log(add(one, w)), self._compute_natural_log(subtract(one, w)))
            logarithm = field.scale_value(difference, _HALF)
        return field.divide_values(logarithm, i) if is_rotated == semantics.is_logarithmic else logarithm

    def _compute_of_reciprocal(self, func: str, semantics: operators.OfReciprocal, z: Quotient) -> Quotient:
        field, at_zero = self.field, semantics.pi_multiple_at_zero
        if at_zero is None:
            return self._apply_operator(semantics.inner, self._divide_checked(field.one, z))
        if z.numerator.is_zero():
            half_pi = field.scale_value(field.pi, fmpq(*abs(at_zero).as_integer_ratio()))
            return field.multiply_values(half_pi, field.i) if at_zero.imag else half_pi
        if self.signs.piece or field.is_constant(z):
            self.signs.exclude_zeros(z)  # the function is not f(1/z) at 0
        elif semantics.inner in self._inner_functions and field.is_small(z.numerator):
            self._assumed_nonzero.append(z.numerator)  # which holds if a side divides by z, as atan(1/z) does
        else:
            branch_point = field.one if at_zero.imag else field.i
            self._require_nonzero(field.subtract_values(z, branch_point))
            self._require_nonzero(field.add_values(z, branch_point))
            return self._get_opaque(func, z, is_total=True)
        return self._apply_operator(semantics.inner, field.raise_value(z, -1))

    # The gamma function

    def _compute_factorial(self, argument: Quotient) -> Quotient:
        field = self.field
        rational = argument.to_rational()
        if rational is not None and rational.q == 1 and rational <= _MAX_FACTORIAL:
            if rational < 0:
                raise UndefinedError
            field.budget.charge_work(3 * int(rational))
            return field.convert_rational(fmpz.fac_ui(rational.p))
        if rational is None:
            self._require_no_pole(argument)
        return self._shift_factorial(argument)

    def _require_no_pole(self, argument: Quotient) -> None:
        """Record that `argument` must not be a negative integer, unless that fails at isolated points at most."""
        field = self.field
        generators = field.list_value_generators(argument)
        is_analytic = not self._has_integers and not any(generator.is_piecewise for generator in generators)
        if is_analytic and all(generator.kind is Kind.VARIABLE for generator in generators):
            return
        sign = self.signs.get_sign(field.add_values(argument, field.convert_rational(_HALF)))
        if sign == -1 and field.is_integer(argument):
            raise UndefinedError
        if sign != 1:
            self._pending.append(("pole", str(argument)))

    def _shift_factorial(self, argument: Quotient) -> Quotient:
        """Return `argument`! from a known factorial at an integer distance, or as a new generator."""
        field = self.field
        known = [
            (g.args[0], field.convert_polynomial(g.polynomial)) for g in field.generators if g.label == "factorial"
        ]
        if (rational := argument.to_rational()) is not None and rational.q == 2:
            known.append((field.convert_rational(-_HALF), self._compute_root(field.pi)))
        for origin, value in known:
            shift = field.subtract_values(argument, origin).to_rational()
            if shift is not None and shift.q == 1 and abs(shift) <= _MAX_FACTORIAL_SHIFT:
                if shift < 0:
                    return field.divide_values(value, self._compute_falling_product(origin, -int(shift)))
                return field.multiply_values(value, self._compute_falling_product(argument, int(shift)))
        locus = Locus.REAL if self.signs.is_real(argument) else Locus.COMPLEX
        return self._get_opaque("factorial", argument, locus=locus, is_total=True)

    def _compute_falling_product(self, start: Quotient, factor_count: int) -> Quotient:
        field, product = self.field, self.field.one
        for offset in range(factor_count):
            product = field.multiply_values(product, field.subtract_values(start, field.convert_rational(offset)))
        return product

    def _compute_binomial(self, upper: Quotient, lower: Quotient) -> Quotient:
        field = self.field
        n, k = upper.to_rational(), lower.to_rational()
        if k is not None and k.q == 1 and k >= 0:
            if n is not None and n.q == 1 and n >= 0:
                k = min(k, n - k)
                if k < 0:
                    return field.zero
                if n <= _MAX_FACTORIAL:
                    field.budget.charge_work(3 * int(n))
                    return field.convert_rational(fmpz.bin_uiui(int(n), int(k)))
            if k > _MAX_FACTORIAL_SHIFT:
                raise LimitError
            return field.scale_value(self._compute_falling_product(upper, int(k)), 1 / fmpq(fmpz.fac_ui(k.p)))
        # At a negative integer, the value is a limit in one direction only, and the gamma function does not give it.
        if self.signs.get_sign(field.add_values(upper, field.convert_rational(_HALF))) != 1:
            return self._get_opaque("binomial", upper, lower)
        divisor = field.one
        for argument in (lower, field.subtract_values(upper, lower)):
            rational = argument.to_rational()
            if rational is not None and rational.q == 1 and rational < 0:
                return field.zero
            factorial = self._shift_factorial(argument) if rational is None else self._compute_factorial(argument)
            divisor = field.multiply_values(divisor, factorial)
        return field.divide_values(self._compute_factorial(upper), divisor)
