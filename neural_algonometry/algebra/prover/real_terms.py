"""Convert a real normal form back to a `Term` without complex intermediate values, for the feasibility solver."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial, reduce

from flint import fmpq

from ...numeric.terms import RATIONAL, VARIABLE, Term, build_term, intern_leaf, normalize_rational
from .field import Base, Field, Generator, Kind, LimitError, Locus, Quotient


def convert_rational(number: fmpq | Fraction | int) -> Term:
    """Return the term of `number`."""
    return intern_leaf(RATIONAL, normalize_rational(Fraction(int(number.numerator), int(number.denominator))))


def _combine_terms(func: str, terms: Iterable[Term], identity: int) -> Term:
    neutral = convert_rational(identity)
    operands = [term for term in terms if term is not neutral]
    return reduce(partial(build_term, func), operands) if operands else neutral


def _raise_term(term: Term, exponent: fmpq | int) -> Term:
    return term if exponent == 1 else build_term("Pow", term, convert_rational(exponent))


class RealTermBuilder:
    """Builds terms for the values of `field`. `get_sign` gives the sign of a real value on the current piece."""

    def __init__(self, field: Field, get_sign: Callable[[Quotient], int | None]) -> None:
        self._field, self._get_sign = field, get_sign

    def convert_real_part(self, value: Quotient) -> Term:
        """Return the real part of `value`. Raise LimitError if a generator is neither real nor on the unit circle."""
        field = self._field
        denominator = field.convert_polynomial(value.denominator)
        if len(value.denominator) == 1:
            return self._convert_laurent_polynomial(value)
        if (conjugate := field.conjugate_value(denominator)) is None:
            raise LimitError
        parts = [field.convert_polynomial(value.numerator), denominator]
        if conjugate is not denominator:
            parts = [field.multiply_values(part, conjugate) for part in parts]
        dividend, divisor = map(self._convert_laurent_polynomial, parts)
        return _combine_terms("Mul", (dividend, _raise_term(divisor, -1)), 1)

    def _convert_laurent_polynomial(self, value: Quotient) -> Term:
        """Return the real part of `value`, whose denominator is a monomial, as a sum of sines and cosines."""
        if len(value.denominator) > 1:
            raise LimitError
        field = self._field
        ((_, divisors),) = field.list_terms(value.denominator)
        coefficients: dict[Term, fmpq] = {}
        for coefficient, powers in field.list_terms(value.numerator):
            exponents = dict(powers)
            for generator, exponent in divisors:
                exponents[generator] = exponents.get(generator, 0) - exponent
            has_i = bool(exponents.pop(field.generators[0], 0))
            turns: dict[Base, fmpq] = {}
            factors = []
            for generator, exponent in exponents.items():
                if generator.locus is Locus.UNIT_CIRCLE and generator.base:
                    turns[generator.base] = turns.get(generator.base, 0) + generator.exponent * exponent
                elif exponent:
                    factors.append(_raise_term(self._convert_generator(generator), exponent))
            angles = [(base, turns[base]) for base in reversed(field.bases) if turns.get(base)]
            if angles:
                sign = 1 if angles[0][1] > 0 else -1
                summands = (
                    _combine_terms("Mul", (convert_rational(sign * factor), self._convert_angle(base)), 1)
                    for base, factor in angles
                )
                factors.append(build_term("sin" if has_i else "cos", _combine_terms("Add", summands, 0)))
                coefficient *= -sign if has_i else 1
            elif has_i:
                continue
            product = _combine_terms("Mul", factors, 1)
            coefficients[product] = coefficients.get(product, 0) + coefficient
        nonzero = [(product, coefficient) for product, coefficient in coefficients.items() if coefficient]
        return _combine_terms("Add", (_combine_terms("Mul", (convert_rational(c), p), 1) for p, c in nonzero), 0)

    def _convert_angle(self, base: Base) -> Term:
        """Return the imaginary part of the logarithm of `base`, which is on the unit circle."""
        field = self._field
        if not base.is_principal and base.logarithm:
            return self.convert_real_part(field.divide_values(base.logarithm, field.i))
        imaginary_part = field.divide_values(
            field.subtract_values(base.value, field.raise_value(base.value, -1)), field.i
        )
        if not (sign := self._get_sign(imaginary_part)):
            raise LimitError
        return _combine_terms(
            "Mul", (convert_rational(sign), build_term("acos", self.convert_real_part(base.value))), 1
        )

    def _convert_generator(self, generator: Generator) -> Term:
        base = generator.base
        if generator.kind is Kind.VARIABLE:
            return intern_leaf(VARIABLE, generator.label)
        if generator.kind is Kind.PI:
            return intern_leaf("Pi", 0)
        if not generator.is_real:
            raise LimitError
        if base is None:
            return build_term(generator.label, *map(self.convert_real_part, generator.args))
        if generator.kind is Kind.LOGARITHM:
            if base.locus is Locus.UNIT_CIRCLE:
                return self._convert_angle(base)
            return build_term("log", self.convert_real_part(base.value), intern_leaf("Exp1", 0))
        if not base.is_principal and base.logarithm:
            return build_term(
                "exp", self.convert_real_part(self._field.scale_value(base.logarithm, generator.exponent))
            )
        return _raise_term(self.convert_real_part(base.value), generator.exponent)
