"""Signs, real factors and the zero test of normal forms.

A sign of 1 means at least 0, and -1 at most 0, on the whole piece. A rewrite that needs a strict sign calls
`exclude_zeros` as well. Without a piece, only constant and evident signs are known.
"""

from __future__ import annotations

from fractions import Fraction
from math import pi

from flint import fmpq, fmpq_mpoly

from ...numeric.terms import Term
from .enclosures import PRECISIONS, enclose_value, is_algebraic, is_algebraic_zero
from .exponentials import multiply_powers, raise_base
from .field import Field, Generator, Kind, LimitError, Locus, Quotient
from .piece import Piece
from .real_terms import RealTermBuilder

_MAX_FACTORED_DEGREE = 40
_MAX_TURN_DENOMINATOR = 720
_FACTORING_COST = 3_000


class SignOracle:
    """Decides the signs of values of `field`, on `piece` if there is one."""

    def __init__(self, field: Field, piece: Piece | None) -> None:
        self.field, self.piece = field, piece
        self.terms = RealTermBuilder(field, self.get_sign)
        # Real subterms of the equation with their values. The solver does better on these than on expanded forms.
        self.sources: list[tuple[Term, Quotient]] = []

    def is_real(self, value: Quotient) -> bool:
        """Return whether `value` is known to be real."""
        conjugate = self.field.conjugate_value(value)
        return conjugate is value or (conjugate is not None and self.are_equal(conjugate, value))

    def are_equal(self, first: Quotient, second: Quotient) -> bool:
        """Return whether the values are formally equal, or differ by algebraic numbers that are 0."""
        difference = self.field.cross_subtract(first, second)
        return difference.is_zero() or (self.piece is not None and self._has_zero_coefficients(difference))

    def get_sign(self, value: Quotient) -> int | None:
        """Return the sign of `value`: 0 if it is identically 0, and None if it is unknown or not real."""
        if (rational := value.to_rational()) is not None:
            return (rational > 0) - (rational < 0)
        numerator_sign, denominator_sign = map(self._get_evident_sign, value)
        if numerator_sign and denominator_sign:
            return numerator_sign * denominator_sign
        is_constant = self.field.is_constant(value)
        if not (is_constant or self.piece) or not self.is_real(value):
            return None
        if is_constant:
            return self._get_constant_sign(value)
        for root in filter(_is_half_angle, reversed(self.field.list_generators(value.numerator))):
            if root not in self.field.list_generators(value.denominator):
                return self._get_half_angle_sign(value, root)
        sign = 1
        for factor, multiplicity in self.factor_real(value):
            if multiplicity % 2:
                if not (factor_sign := self.get_factor_sign(factor)):
                    return factor_sign
                sign *= factor_sign
        return sign

    def _get_half_angle_sign(self, value: Quotient, root: Generator) -> int | None:
        """Return the sign of the real `value` = A + B*r, where the `root` r of w has a real part of at least 0."""
        field = self.field
        intercept, slope = (
            field.create_quotient(part, value.denominator) for part in field.split_linear(value.numerator, root)
        )
        radicand = field.convert_polynomial(root.radicand)
        norm = field.subtract_values(
            field.raise_value(intercept, 2), field.multiply_values(field.raise_value(slope, 2), radicand)
        )
        if intercept != field.zero and (norm_sign := self.get_sign(norm)) != -1:
            return None if norm_sign is None else self.get_sign(intercept)
        shifted = field.add_values(radicand, field.one)  # r * 2 Re(r) = w + 1
        self.exclude_zeros(shifted)
        return self.get_sign(field.multiply_values(slope, shifted))

    def _get_evident_sign(self, polynomial: fmpq_mpoly) -> int | None:
        """Return the sign of a sum of terms of one sign, such as x**2 + exp(x)."""
        signs = {1 if coefficient > 0 else -1 for coefficient in polynomial.coeffs()}
        if len(signs) != 1:
            return None
        for generator in self.field.list_generators(polynomial):
            if generator.locus is Locus.REAL:
                position = self.field.ring.get_position(generator)
                if any(row[position] % 2 for row in polynomial.monoms()):
                    return None
            elif generator.locus is not Locus.POSITIVE:
                return None
        return signs.pop()

    def _get_constant_sign(self, value: Quotient) -> int | None:
        for bits in PRECISIONS:
            ball = enclose_value(self.field, value, bits).real
            if ball > 0 or ball < 0:
                return 1 if ball > 0 else -1
            if bits == PRECISIONS[0] and self.is_zero(value.numerator):
                return 0
        return None

    def get_factor_sign(self, factor: Quotient) -> int | None:
        """Return the sign of one of the results of `factor_real`."""
        field = self.field
        generators = field.list_value_generators(factor)
        if all(generator.is_constant for generator in generators):
            return self.get_sign(factor)
        if factor.denominator.is_one():
            if sign := self._get_evident_sign(factor.numerator):
                return sign
            root = generators[-1]
            if root.degree == 2 and root.locus is Locus.POSITIVE and not root.is_constant:
                # A + B*r has the sign of the larger of its two terms.
                intercept, slope = map(field.convert_polynomial, field.split_linear(factor.numerator, root))
                norm_sign = self.get_sign(field.convert_polynomial(field.compute_norm(factor.numerator, root)))
                return None if norm_sign is None else self.get_sign(intercept if norm_sign >= 0 else slope)
            if (equivalent := self._invert_monotonic(factor.numerator, root)) is not None:
                return self.get_sign(equivalent)
        if self.piece is None:
            return None
        for term, value in self.sources:
            if len(value.numerator) == len(factor.numerator) and (sign := self._get_ratio_sign(value, factor)):
                return sign * self.piece.decide_sign(term)
        return self.piece.decide_sign(self.terms.convert_real_part(factor))

    def _get_ratio_sign(self, first: Quotient, second: Quotient) -> int | None:
        """Return the sign of `first / second` if that is a rational multiple of a real exponential."""
        scales = [value.numerator.term_content() * value.numerator.leading_coefficient() for value in (first, second)]
        if first.numerator / scales[0] != second.numerator / scales[1]:
            return None
        ratio = self.field.divide_values(
            Quotient(scales[0], first.denominator), Quotient(scales[1], second.denominator)
        )
        is_exponential = len(ratio.numerator) == len(ratio.denominator) == 1 and all(
            generator.locus is Locus.POSITIVE and not generator.is_piecewise
            for generator in self.field.list_value_generators(ratio)
        )
        return self._get_evident_sign(ratio.numerator) if is_exponential else None

    def _invert_monotonic(self, polynomial: fmpq_mpoly, generator: Generator) -> Quotient | None:
        """Return a simpler value of the same sign: u - v for e**u - e**v, u - 1 for log u, sin u for an angle u."""
        field, base = self.field, generator.base
        if base is None:
            return None
        if generator.kind is Kind.POWER:
            difference = field.zero
            if len(polynomial) != 2 or sum(polynomial.coeffs(), fmpq(0)):
                return None
            for coefficient, powers in field.list_terms(polynomial):
                for factor, exponent in powers:
                    if factor.locus is not Locus.POSITIVE or not factor.base or factor.base.is_principal:
                        return None
                    logarithm = field.scale_value(
                        factor.base.logarithm or field.zero, coefficient * factor.exponent * exponent
                    )
                    difference = field.add_values(difference, logarithm)
            return difference
        if polynomial != generator.polynomial:
            return None
        if base.locus is Locus.POSITIVE:
            return field.subtract_values(base.value, field.one)
        cosine = self.compute_real_part(base.value)
        if cosine is None or self.get_sign(cosine) != 1:  # the angle pi has the sine 0
            return None
        return self.compute_real_part(field.divide_values(base.value, field.i))

    def factor_polynomial(self, polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
        """Return the rational content of `polynomial`, and its factors with their multiplicities."""
        field = self.field
        degree = polynomial.total_degree()
        if degree <= 1 or len(polynomial) == 1:
            return polynomial.factor_squarefree()
        if degree > _MAX_FACTORED_DEGREE or not field.is_small(polynomial):
            return fmpq(1), [(polynomial, 1)]
        field.budget.charge_work(_FACTORING_COST * (1 + len(polynomial) // 4))
        # The irreducible factors of a trigonometric polynomial would split sin(2x) into several pieces.
        is_real = all(generator.is_real for generator in field.list_generators(polynomial))
        if is_real:
            return polynomial.factor()
        content, factors = polynomial.factor_squarefree()
        return content, [
            (part, multiplicity * inner)
            for factor, multiplicity in factors
            for part, inner in self._split_square(factor)
        ]

    def _split_square(self, polynomial: fmpq_mpoly) -> list[tuple[fmpq_mpoly, int]]:
        """Return `polynomial` as a root of unity times a square, or else as it is.

        FLINT factors over the rationals, and does not see that t**4 + 2*i*t**2 - 1 is (t**2 + i)**2.
        """
        field = self.field
        generators = field.list_generators(polynomial)
        others = [generator for generator in generators if generator.base is not field.minus_one]
        if not others or len(others) == len(generators):
            return [(polynomial, 1)]
        variable = others[-1].polynomial
        degree = polynomial.degrees()[field.ring.get_position(others[-1])]
        leading = polynomial // variable**degree
        if degree % 2 or len(leading) > 1 or any(g.base is not field.minus_one for g in field.list_generators(leading)):
            return [(polynomial, 1)]
        monic = field.create_quotient(polynomial, leading).numerator
        root = variable ** (degree // 2)
        for _ in range(degree // 2 + 1):  # each step of Newton's iteration fixes at least one more coefficient
            residual = monic - field.reduce_polynomial(field.multiply_polynomials(root, root))
            if residual.is_zero():
                return [(leading, 1), (root, 2)]
            if (correction := residual // variable ** (degree // 2) / 2).is_zero():
                break
            top = correction.degrees()[field.ring.get_position(others[-1])]
            root += correction // variable**top * variable**top
        return [(polynomial, 1)]

    def factor_real(self, value: Quotient) -> list[tuple[Quotient, int]]:
        """Return real factors of the real `value`, with multiplicities, which are negative in the denominator."""
        field = self.field
        factors, cofactor = [], field.one
        for polynomial, direction in zip(value, (1, -1), strict=True):
            content, parts = self.factor_polynomial(polynomial)
            cofactor = field.scale_value(cofactor, content**direction)
            for part, multiplicity in parts:
                factor = remainder = field.convert_polynomial(part)
                if (rotation := self.find_real_rotation(factor)) is not None:
                    factors.append((field.multiply_values(rotation, factor), direction * multiplicity))
                    remainder = field.raise_value(rotation, -1)
                cofactor = field.multiply_values(cofactor, field.raise_value(remainder, direction * multiplicity))
        return [(cofactor, 1), *factors]

    def find_real_rotation(self, factor: Quotient) -> Quotient | None:
        """Return a number on the unit circle whose product with `factor` is real: exp(-i x) for exp(2i x) + 1."""
        field = self.field
        generators = field.list_generators(factor.numerator)
        if all(generator.is_real for generator in generators):
            return field.one
        if len(factor.numerator) == 1 or any(
            generator.is_piecewise and not generator.is_real for generator in generators
        ):
            return None
        degrees = factor.numerator.degrees()
        centering = multiply_powers(
            field,
            [
                (generator.base, -generator.exponent * degrees[field.ring.get_position(generator)] / 2)
                for generator in generators
                if generator.base and generator.locus is Locus.UNIT_CIRCLE and generator.base is not field.minus_one
            ],
        )
        for turn in (fmpq(0), fmpq(1, 2), *self._estimate_turn(field.multiply_values(centering, factor))):
            rotation = field.multiply_values(centering, raise_base(field, field.minus_one, turn))
            if self.is_real(field.multiply_values(rotation, factor)):
                return rotation
        return None

    def _estimate_turn(self, value: Quotient) -> list[fmpq]:
        """Return any simple rational q for which exp(i*pi*q) * `value` is real at the generic point."""
        ball = enclose_value(self.field, value, PRECISIONS[0])
        turn = -float(ball.arg()) / pi % 1 if ball.is_finite() and not ball.imag.contains(0) else 0.0
        fraction = Fraction(turn).limit_denominator(_MAX_TURN_DENOMINATOR)
        return [fmpq(*fraction.as_integer_ratio())] if fraction.denominator > 2 and abs(fraction - turn) < 1e-9 else []

    def exclude_zeros(self, value: Quotient) -> None:
        """Record that the last rewrite is not valid where `value` is 0. Raise LimitError if there is no piece."""
        if self.field.is_constant(value):
            if enclose_value(self.field, value, PRECISIONS[1]).contains(0):
                raise LimitError
        elif self.piece is None:
            raise LimitError
        elif value.numerator not in self.piece.boundaries:
            self.piece.boundaries.append(value.numerator)

    def is_zero(self, polynomial: fmpq_mpoly) -> bool:
        """Return whether `polynomial` is 0 on the whole piece, allowing for relations between its roots."""
        if polynomial.is_zero() or self._has_zero_coefficients(polynomial):
            return True
        field = self.field
        roots = [g for g in field.list_generators(polynomial) if _is_principal_square_root(field, g)]
        if not roots or not self.is_zero(field.compute_norm(polynomial, roots[-1])):
            return False
        # Now A = B*r or A = -B*r at each point, and the second holds where Re(A * conjugate(B*r)) <= 0.
        intercept = field.convert_polynomial(field.split_linear(polynomial, roots[-1])[0])
        rest = field.convert_polynomial(polynomial - intercept.numerator)
        if field.is_constant(field.convert_polynomial(polynomial)):
            if not enclose_value(field, field.subtract_values(intercept, rest), PRECISIONS[1]).contains(0):
                return True
        elif (conjugate := field.conjugate_value(_drop_positive_root(field, rest, roots[-1]))) is not None:
            product = field.multiply_values(intercept, conjugate)
            if (real_part := self.compute_real_part(product)) is not None and self.get_sign(real_part) in (-1, 0):
                return True
        return self.is_zero(intercept.numerator)

    def compute_real_part(self, value: Quotient) -> Quotient | None:
        """Return the real part of `value`, or None if its conjugate is unknown."""
        conjugate = self.field.conjugate_value(value)
        return (
            None if conjugate is None else self.field.scale_value(self.field.add_values(value, conjugate), fmpq(1, 2))
        )

    def _has_zero_coefficients(self, polynomial: fmpq_mpoly) -> bool:
        """Return whether each coefficient of `polynomial`, as one over the algebraic numbers, is 0."""
        field = self.field
        algebraic = {g for g in field.list_generators(polynomial) if is_algebraic(field, g)}
        if all(generator.base is field.minus_one for generator in algebraic):  # their products are independent
            return False
        coefficients: dict[tuple[tuple[Generator, int], ...], fmpq_mpoly] = {}
        for coefficient, powers in field.list_terms(polynomial):
            summand = field.ring.one * coefficient
            for generator, exponent in powers:
                if generator in algebraic:
                    summand *= generator.polynomial**exponent
            monomial = tuple(power for power in powers if power[0] not in algebraic)
            coefficients[monomial] = coefficients.get(monomial, 0) + summand
        return all(len(sum_) > 1 for sum_ in coefficients.values()) and all(
            is_algebraic_zero(field, sum_) for sum_ in coefficients.values()
        )


def _drop_positive_root(field: Field, multiple: Quotient, root: Generator) -> Quotient:
    """Return `multiple`, which `root` divides, without that factor if its base is positive. The angle is the same."""
    if root.base is None or root.base.locus is not Locus.POSITIVE:
        return multiple
    scale = field.convert_polynomial(root.base.value.denominator)
    return field.multiply_values(field.convert_polynomial(multiple.numerator / root.polynomial), scale)


def _is_half_angle(generator: Generator) -> bool:
    """Return whether `generator` is the principal square root of a variable value on the unit circle."""
    return (
        generator.is_piecewise
        and generator.locus is Locus.UNIT_CIRCLE
        and generator.degree == 2
        and bool(generator.base and generator.base.is_principal)
    )


def _is_principal_square_root(field: Field, generator: Generator) -> bool:
    return (
        generator.degree == 2
        and generator.base is not None
        and generator.base.is_principal
        and not is_algebraic(field, generator)
    )
