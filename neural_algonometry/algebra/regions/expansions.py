"""Exact sums of monomials over atoms: variables, constants, and applications that are not expanded."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, partial, reduce
from weakref import WeakValueDictionary

from ...expressions.functions import Function
from ...numeric.arb_backend import use_precision
from ...numeric.terms import RATIONAL, Exact, Term, build_term, intern_leaf, normalize_rational
from .enclosures import enclose_term
from .intervals import Interval, Status

# Pairs of an atom and a nonzero exponent. (exp(u), k) is exp(k*u); any other pair is a principal power.
Monomial = frozenset[tuple[Term, Exact]]

UNIT_MONOMIAL: Monomial = frozenset()
_MAX_PRODUCT_SIZE = 600
_SIGN_PRECISIONS = (64, 256, 4096)


class UnsupportedError(Exception):
    """The input is outside the scope or the work limit of an exact method."""


class Atom(Term):
    """A term that is not expanded. `operands` are the expansions of its arguments."""

    operands: tuple[Expansion, ...] = ()


class Expansion:
    """An immutable sum of monomials with nonzero rational `coefficients`."""

    def __init__(self, coefficients: dict[Monomial, Exact]) -> None:
        self.coefficients = coefficients

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.coefficients.items()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expansion) and self.coefficients == other.coefficients

    def __bool__(self) -> bool:
        return bool(self.coefficients)

    def __add__(self, other: Expansion) -> Expansion:
        return collect_monomials((*self.coefficients.items(), *other.coefficients.items()))

    def __neg__(self) -> Expansion:
        return self * -1

    def __sub__(self, other: Expansion) -> Expansion:
        return self + -other

    def __mul__(self, other: Expansion | Exact) -> Expansion:
        if not isinstance(other, Expansion):
            return Expansion({key: value * other for key, value in self.coefficients.items()} if other else {})
        if len(self.coefficients) * len(other.coefficients) > _MAX_PRODUCT_SIZE:
            raise UnsupportedError
        return collect_monomials(
            _multiply_monomials(first, second, a * b)
            for first, a in self.coefficients.items()
            for second, b in other.coefficients.items()
        )

    @property
    def rational(self) -> Exact | None:
        """The value, if there is no atom."""
        if len(self.coefficients) == 1:
            return self.coefficients.get(UNIT_MONOMIAL)
        return None if self.coefficients else 0

    @cached_property
    def has_variables(self) -> bool:
        return any(atom.has_variables for monomial in self.coefficients for atom, _ in monomial)

    @cached_property
    def term(self) -> Term:
        """A term with the same value."""
        products = []
        for monomial, coefficient in self.coefficients.items():
            factors = [_build_power(atom, exponent) for atom, exponent in monomial]
            if coefficient != 1 or not factors:
                factors.append(build_rational(coefficient))
            products.append(_combine_terms("Mul", factors))
        return _combine_terms("Add", products) if products else build_rational(0)

    @cached_property
    def sign(self) -> int | None:
        """The sign, or None unless this is proved to be a real constant of that sign."""
        if (rational := self.rational) is not None:
            return (rational > 0) - (rational < 0)
        for bits in () if self.has_variables else _SIGN_PRECISIONS:
            value = self.enclose_constant(bits)
            if value.status is Status.DEFINED and value.sign is not None:
                return value.sign
        return None

    def enclose_constant(self, bits: int) -> Interval:
        """Enclose this constant at a precision of `bits`."""
        with use_precision(bits):
            return enclose_term(self.term, {})

    @cached_property
    def parts(self) -> dict[Monomial, Expansion]:
        """The coefficient of each monomial in the atoms that have variables."""
        parts: dict[Monomial, dict[Monomial, Exact]] = {}
        for monomial, coefficient in self.coefficients.items():
            varying = frozenset(pair for pair in monomial if pair[0].has_variables)
            parts.setdefault(varying, {})[monomial - varying] = coefficient
        return {monomial: Expansion(coefficients) for monomial, coefficients in parts.items()}


def build_rational(value: Exact) -> Term:
    """Return the term of `value`."""
    return intern_leaf(RATIONAL, normalize_rational(value))


def _build_power(atom: Term, exponent: Exact) -> Term:
    if exponent == 1:
        return atom
    if atom.func == "exp":
        return build_term("exp", build_term("Mul", build_rational(exponent), atom.args[0]))
    return build_term("Pow", atom, build_rational(exponent))


def _combine_terms(func: str, terms: list[Term]) -> Term:
    return reduce(partial(build_term, func), sorted(terms, key=lambda term: term.sort_key))


def _multiply_monomials(first: Monomial, second: Monomial, coefficient: Exact) -> tuple[Monomial, Exact]:
    if not first or not second:
        return first or second, coefficient
    exponents = dict(first)
    for atom, exponent in second:
        exponents[atom] = exponents.get(atom, 0) + exponent
    return reduce_monomial(exponents, coefficient)


def reduce_monomial(exponents: dict[Term, Exact], coefficient: Exact) -> tuple[Monomial, Exact]:
    """Return a monomial and its coefficient, into which the integer part of each power of an integer is moved."""
    for atom, exponent in exponents.items():
        if atom.func == RATIONAL:
            integer_part, exponents[atom] = divmod(exponent, 1)
            coefficient *= Fraction(atom.value) ** int(integer_part)
    return frozenset(pair for pair in exponents.items() if pair[1]), coefficient


def collect_monomials(pairs: Iterable[tuple[Monomial, Exact]]) -> Expansion:
    """Return the sum of `pairs` of a monomial and its coefficient."""
    sums: dict[Monomial, Exact] = {}
    for monomial, coefficient in pairs:
        sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
    return Expansion({monomial: total for monomial, total in sums.items() if total})


def expand_rational(value: Exact) -> Expansion:
    """Return the expansion of `value`."""
    return Expansion({UNIT_MONOMIAL: value} if value else {})


def expand_atom(atom: Term, exponent: Exact = 1) -> Expansion:
    """Return the expansion of a power of `atom`."""
    return collect_monomials([reduce_monomial({atom: exponent}, 1)])


# Unlike the cache of terms, this one never evicts an atom that is in use, so equal atoms are always identical.
_ATOMS: WeakValueDictionary[tuple[object, ...], Atom] = WeakValueDictionary()


def intern_atom(head: str | Function, *operands: Expansion, value: Exact = 0) -> Atom:
    """Return the unique atom of `head(*operands)`, or of a leaf with `value`."""
    if (atom := _ATOMS.get(key := (head, value, *operands))) is None:
        args = tuple(operand.term for operand in operands)
        atom = Atom(head, args, value) if isinstance(head, str) else Atom(head.name, args, function=head)
        atom.operands = operands
        _ATOMS[key] = atom
    return atom


def sort_atoms(monomials: Iterable[Monomial]) -> list[Term]:
    """Return the distinct atoms of `monomials` in an order that is the same in every process."""
    return sorted({atom for monomial in monomials for atom, _ in monomial}, key=lambda atom: atom.sort_key)


ZERO, ONE = expand_rational(0), expand_rational(1)
PI, E = expand_atom(intern_atom("Pi")), expand_atom(intern_atom("Exp1"))
