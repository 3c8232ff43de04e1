"""Quotients of polynomials over generators, reduced modulo the generators' algebraic relations.

Each generator stands for one function of the variables. A `Quotient` of an expression has the expression's value, and a
nonzero denominator, wherever the expression is defined. Equal numerators therefore prove an identity even if some
generators are dependent: an unknown relation costs a proof, and never yields a false one.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from functools import cache
from math import prod
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

MAX_EXACT_BITS = 1 << 22  # of one coefficient: about 1,260,000 digits
_MAX_GCD_VOLUME = 20_000  # the number of terms that a dense cofactor could have
_MAX_GCD_TERMS = 600
_SMALL_BITS = 256  # a product with shorter coefficients is charged by its term counts alone
_OPERATION_COST = 40  # the interpreter's share of one operation, in products of two terms


class LimitError(Exception):
    """The normal form exceeds a size limit or the work budget."""


class RingSizeError(LimitError):
    """The ring has too few generators."""


class UndefinedError(Exception):
    """An expression is undefined at every point of the current piece."""


class Budget:
    """The `remaining` work, in products of two terms. One unit takes about 0.1 microseconds."""

    def __init__(self, remaining: int) -> None:
        self.remaining = remaining

    def charge_work(self, cost: int) -> None:
        """Subtract `cost`, or raise LimitError if it exceeds what remains."""
        if cost > self.remaining:
            raise LimitError
        self.remaining -= cost


class Quotient(NamedTuple):
    """`numerator / denominator`. The denominator is monic."""

    numerator: fmpq_mpoly
    denominator: fmpq_mpoly

    def to_rational(self) -> fmpq | None:
        """Return the value if it is formally a rational number, and otherwise None."""
        if self.denominator.is_one() and self.numerator.is_constant():
            return self.numerator.leading_coefficient()
        return None


class Locus(enum.Enum):
    """A set that contains every value of a generator, on the current piece."""

    POSITIVE = enum.auto()  # real, and at least 0
    REAL = enum.auto()
    UNIT_CIRCLE = enum.auto()
    COMPLEX = enum.auto()


class Kind(enum.Enum):
    """The definition of a generator."""

    VARIABLE = enum.auto()  # with the index `label`
    PLACEHOLDER = enum.auto()  # an arbitrary complex value, with the index `label`
    PI = enum.auto()
    POWER = enum.auto()  # exp(`exponent` * the logarithm of `base`), times the denominator of the base's value
    LOGARITHM = enum.auto()  # the principal logarithm of `base`, divided by i if the base is on the unit circle
    OPAQUE = enum.auto()  # the function `label` of `args`


@dataclass(eq=False, slots=True)
class Base:
    """A `value` with one fixed `logarithm`, which defines all its rational powers.

    If `is_principal`, the value is given and the logarithm, None until it is needed, is the principal one. Otherwise
    the logarithm is given. `roots` maps a prime p to the generators for the exponents 1/p, 1/p**2 and so on.
    """

    value: Quotient
    logarithm: Quotient | None
    locus: Locus
    is_principal: bool
    is_constant: bool
    is_piecewise: bool
    roots: dict[int, list[Generator]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Generator:
    """One indeterminate of the ring. If it is algebraic, its `degree`-th power equals `radicand`."""

    kind: Kind
    locus: Locus
    is_constant: bool
    is_piecewise: bool = False  # whether it may be other than one meromorphic function of the variables
    base: Base | None = None
    exponent: fmpq = field(default_factory=lambda: fmpq(1))
    degree: int = 0
    radicand: Any = None
    label: Any = None
    args: tuple[Quotient, ...] = ()
    index: int = 0
    polynomial: Any = None

    @property
    def is_real(self) -> bool:
        return self.locus in (Locus.POSITIVE, Locus.REAL)


class Ring:
    """A FLINT ring of `size` generators. The first are i, pi and `variable_capacity` variables.

    A later generator is greater in the lexicographic order, so that division by its relation eliminates its powers.
    """

    def __init__(self, size: int) -> None:
        self.size, self.variable_capacity = size, size // 4
        self.context = fmpq_mpoly_ctx.get(("g", size), "lex")
        self.polynomials = self.context.gens()[::-1]
        self.one = self.context.constant(1)
        self.pi = Generator(Kind.PI, Locus.POSITIVE, True, index=1, polynomial=self.polynomials[1])
        self.variables = [
            Generator(Kind.VARIABLE, Locus.REAL, False, label=label, index=index, polynomial=self.polynomials[index])
            for label, index in enumerate(range(2, 2 + self.variable_capacity))
        ]
        self.imaginary_relation = self.polynomials[0] ** 2 + 1

    def get_position(self, generator: Generator) -> int:
        """Return FLINT's index of `generator`."""
        return self.size - 1 - generator.index


get_ring = cache(Ring)


def count_coefficient_bits(polynomial: fmpq_mpoly) -> int:
    """Return the bit length of the longest numerator or denominator among the coefficients of `polynomial`."""
    return max((coefficient.height_bits() for coefficient in polynomial.coeffs()), default=0)


class Field:
    """The generators of one proof attempt, and the arithmetic of quotients over them, charged to `budget`."""

    def __init__(self, ring: Ring, budget: Budget, integer_variables: frozenset[int] = frozenset()) -> None:
        self.ring, self.budget, self.integer_variables = ring, budget, integer_variables
        one, imaginary_unit = ring.one, ring.polynomials[0]
        self.zero, self.one = Quotient(one - one, one), Quotient(one, one)
        self.i, self.pi = Quotient(imaginary_unit, one), Quotient(ring.pi.polynomial, one)
        half_turn = Quotient(imaginary_unit * ring.pi.polynomial, one)
        self.minus_one = Base(Quotient(-one, one), half_turn, Locus.UNIT_CIRCLE, False, True, False)
        root = Generator(Kind.POWER, Locus.UNIT_CIRCLE, True, False, self.minus_one, fmpq(1, 2), 2, -one)
        root.polynomial = imaginary_unit
        self.minus_one.roots[2] = [root]
        self.generators = [root, ring.pi, *ring.variables]
        self.bases = [self.minus_one]
        self.enclosures: dict[tuple[int, int], Any] = {}  # by generator index and precision
        self._relations = [ring.imaginary_relation]  # from the last generator to the first
        self._has_long_coefficients = False

    # Generators

    def add_generator(self, generator: Generator) -> Generator:
        """Assign the next indeterminate to `generator`, and record its relation."""
        if len(self.generators) == self.ring.size:
            raise RingSizeError
        generator.index = len(self.generators)
        generator.polynomial = polynomial = self.ring.polynomials[generator.index]
        self.generators.append(generator)
        if generator.degree:
            relation = polynomial**generator.degree - generator.radicand
            is_cyclotomic = generator.degree % 2 and generator.radicand == -1  # -1 is another root, and not this one
            self._relations.insert(0, relation / (polynomial + 1) if is_cyclotomic else relation)
        return generator

    def list_generators(self, polynomial: fmpq_mpoly) -> list[Generator]:
        """Return the generators that occur in `polynomial`, in order of creation."""
        self.budget.charge_work(_OPERATION_COST + len(polynomial))
        degrees = polynomial.degrees()[::-1]
        return [generator for generator, degree in zip(self.generators, degrees, strict=False) if degree > 0]

    def list_value_generators(self, value: Quotient) -> list[Generator]:
        """Return the generators of the numerator of `value`, and then those of its denominator."""
        generators = self.list_generators(value.numerator)
        return generators if value.denominator.is_one() else generators + self.list_generators(value.denominator)

    def is_constant(self, value: Quotient) -> bool:
        """Return whether no generator of `value` depends on a variable."""
        return all(generator.is_constant for generator in self.list_value_generators(value))

    def is_integer(self, value: Quotient) -> bool:
        """Return whether `value` is a polynomial in the integer variables with integer coefficients."""
        return (
            bool(self.integer_variables)
            and value.denominator.is_one()
            and all(coefficient.q == 1 for coefficient in value.numerator.coeffs())
            and all(
                generator.kind is Kind.VARIABLE and generator.label in self.integer_variables
                for generator in self.list_generators(value.numerator)
            )
        )

    def list_terms(self, polynomial: fmpq_mpoly) -> list[tuple[fmpq, list[tuple[Generator, int]]]]:
        """Return the coefficient of each term of `polynomial`, with its generators and their exponents."""
        self.budget.charge_work(3 * _OPERATION_COST * len(polynomial))
        columns = [(generator, self.ring.get_position(generator)) for generator in self.list_generators(polynomial)]
        return [
            (coefficient, [(generator, int(row[position])) for generator, position in columns if row[position]])
            for row, coefficient in polynomial.terms()
        ]

    def split_linear(self, polynomial: fmpq_mpoly, generator: Generator) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Return A and B such that `polynomial` is A + B * `generator`, where A is free of `generator`."""
        slope, intercept = divmod(polynomial, generator.polynomial)
        return intercept, slope

    # Polynomials

    def multiply_polynomials(self, first: fmpq_mpoly, second: fmpq_mpoly) -> fmpq_mpoly:
        """Return the unreduced product, after charging for it."""
        cost = len(first) * len(second)
        if self._has_long_coefficients or cost > 1000:
            bit_count = count_coefficient_bits(first) + count_coefficient_bits(second)
            if bit_count > MAX_EXACT_BITS:
                raise LimitError
            cost = cost * (1 + bit_count // _SMALL_BITS) + 3 * (len(first) + len(second))
        self.budget.charge_work(_OPERATION_COST + cost)
        return first * second

    def reduce_polynomial(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Return the remainder of `polynomial` modulo every relation."""
        for relation in self._relations:
            self.budget.charge_work(10 + len(polynomial) * len(relation))
            remainder = polynomial % relation
            if self._has_long_coefficients and remainder != polynomial:  # the gcd of the coefficients is superlinear
                block_count = count_coefficient_bits(polynomial) // _SMALL_BITS
                self.budget.charge_work(len(polynomial) * len(relation) * int(block_count**1.5))
            polynomial = remainder
        return polynomial

    def raise_polynomial(self, polynomial: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
        """Return `polynomial` to the power `exponent`, which is positive, by repeated squaring."""
        if exponent == 1:
            return polynomial
        self.budget.charge_work(exponent.bit_length() ** 2 // 16)
        self._has_long_coefficients |= exponent * (count_coefficient_bits(polynomial) + 1) > _SMALL_BITS
        result = polynomial
        for index, bit in enumerate(f"{exponent:b}"[1:], 1):
            # Long coefficients double in length at each remaining squaring. Those of a root of unity stay short.
            bit_count = count_coefficient_bits(result) if self._has_long_coefficients else 0
            if bit_count > _SMALL_BITS and bit_count << (exponent.bit_length() - index) > 2 * MAX_EXACT_BITS:
                raise LimitError
            result = self.reduce_polynomial(self.multiply_polynomials(result, result))
            if bit == "1":
                result = self.reduce_polynomial(self.multiply_polynomials(result, polynomial))
        return result

    def is_small(self, polynomial: fmpq_mpoly, max_volume: int = _MAX_GCD_VOLUME) -> bool:
        """Return whether `polynomial` is small enough for FLINT's gcd or factoring, which cannot be interrupted."""
        if len(polynomial) > _MAX_GCD_TERMS:
            return False
        if self._has_long_coefficients and count_coefficient_bits(polynomial) > 16 * _SMALL_BITS:
            return False
        return polynomial.total_degree() <= 6 or prod(degree + 1 for degree in polynomial.degrees()) <= max_volume

    # Quotients

    def convert_rational(self, number: fmpq | fmpz | int) -> Quotient:
        """Return the quotient of `number`."""
        self._has_long_coefficients |= fmpq(number).height_bits() > _SMALL_BITS
        return Quotient(self.ring.one * number, self.ring.one)

    def convert_polynomial(self, polynomial: fmpq_mpoly) -> Quotient:
        """Return the quotient of `polynomial`, which is reduced."""
        return Quotient(polynomial, self.ring.one)

    def create_quotient(self, numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> Quotient:
        """Return `numerator / denominator`, reduced and cancelled. Raise UndefinedError if the denominator is 0."""
        numerator = self.reduce_polynomial(numerator)
        if denominator.is_one():
            return Quotient(numerator, denominator)
        denominator = self.reduce_polynomial(denominator)
        if denominator.is_zero():
            raise UndefinedError
        if numerator.is_zero():
            return self.zero
        if not denominator.is_constant():
            if len(denominator) == 1 or (self.is_small(numerator) and self.is_small(denominator)):
                self.budget.charge_work(_OPERATION_COST * (4 + len(numerator) + len(denominator)))
                divisor = numerator.gcd(denominator)
                numerator, denominator = numerator / divisor, denominator / divisor
            for generator in self.list_generators(denominator.term_content()):
                if generator.degree:  # move a root that divides the denominator to the numerator
                    cofactor = generator.polynomial ** (generator.degree - 1)
                    rest = self.multiply_polynomials(denominator / generator.polynomial, generator.radicand)
                    return self.create_quotient(self.multiply_polynomials(numerator, cofactor), rest)
        scale = denominator.leading_coefficient()
        return Quotient(numerator / scale, denominator / scale)

    def add_values(self, first: Quotient, second: Quotient) -> Quotient:
        if first.denominator == second.denominator:
            self.budget.charge_work(_OPERATION_COST + len(first.numerator) + len(second.numerator))
            total = first.numerator + second.numerator
            if first.denominator.is_one():
                return Quotient(total, first.denominator)
            return self.create_quotient(total, first.denominator)
        multiply = self.multiply_polynomials
        total = multiply(first.numerator, second.denominator) + multiply(second.numerator, first.denominator)
        return self.create_quotient(total, multiply(first.denominator, second.denominator))

    def scale_value(self, value: Quotient, factor: fmpq | int) -> Quotient:
        """Return `value` times the short rational `factor`."""
        return Quotient(value.numerator * factor, value.denominator) if factor else self.zero

    def subtract_values(self, first: Quotient, second: Quotient) -> Quotient:
        return self.add_values(first, Quotient(-second.numerator, second.denominator))

    def multiply_values(self, first: Quotient, second: Quotient) -> Quotient:
        if first is self.one:
            return second
        numerator = self.multiply_polynomials(first.numerator, second.numerator)
        if second.denominator.is_one():
            return self.create_quotient(numerator, first.denominator)
        return self.create_quotient(numerator, self.multiply_polynomials(first.denominator, second.denominator))

    def divide_values(self, first: Quotient, second: Quotient) -> Quotient:
        """Return `first / second`. Raise UndefinedError if `second` is formally 0."""
        multiply = self.multiply_polynomials
        return self.create_quotient(
            multiply(first.numerator, second.denominator), multiply(first.denominator, second.numerator)
        )

    def raise_value(self, value: Quotient, exponent: int) -> Quotient:
        """Return `value` to the integer power `exponent`."""
        if exponent < 0:
            value, exponent = self.divide_values(self.one, value), -exponent
        if exponent <= 1:
            return value if exponent else self.one
        numerator = self.raise_polynomial(value.numerator, exponent)
        if value.denominator.is_one():
            return Quotient(numerator, value.denominator)
        return self.create_quotient(numerator, self.raise_polynomial(value.denominator, exponent))

    def cross_subtract(self, first: Quotient, second: Quotient) -> fmpq_mpoly:
        """Return a polynomial that is 0 exactly where `first` equals `second`, without computing a gcd."""
        if first.denominator == second.denominator:
            return first.numerator - second.numerator
        multiply = self.multiply_polynomials
        return self.reduce_polynomial(
            multiply(first.numerator, second.denominator) - multiply(second.numerator, first.denominator)
        )

    def compute_norm(self, polynomial: fmpq_mpoly, root: Generator) -> fmpq_mpoly:
        """Return (A + B r)(A - B r), which is free of the square root r, for `polynomial` = A + B r."""
        intercept, slope = self.split_linear(polynomial, root)
        multiply = self.multiply_polynomials
        return self.reduce_polynomial(multiply(intercept, intercept) - multiply(multiply(slope, slope), root.radicand))

    def conjugate_value(self, value: Quotient) -> Quotient | None:
        """Return the complex conjugate of `value`, or None if that of one of its generators is unknown."""
        generators = self.list_value_generators(value)
        if any(generator.locus is Locus.COMPLEX for generator in generators):
            return None
        if all(generator.is_real for generator in generators):
            return value
        # The conjugate of a generator on the unit circle is its reciprocal, so its exponents are reversed.
        degrees = [max(pair) for pair in zip(value.numerator.degrees(), value.denominator.degrees(), strict=True)]
        positions = {self.ring.get_position(generator) for generator in generators if not generator.is_real}
        self.budget.charge_work(5 * _OPERATION_COST * (len(value.numerator) + len(value.denominator)))

        def reverse_exponents(polynomial: fmpq_mpoly) -> fmpq_mpoly:
            terms = {}
            for row, coefficient in polynomial.terms():
                exponents = list(row)
                for position in positions:
                    exponents[position] = degrees[position] - row[position]
                terms[tuple(exponents)] = coefficient
            return self.ring.context.from_dict(terms)

        return self.create_quotient(*map(reverse_exponents, value))
