"""Convert between trees and FLINT polynomials whose generators are subtrees, within fixed size limits.

An atom is a subtree that is not a rational number, a sum, a product or an integer power.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from math import comb

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from ..expressions.arithmetic import (
    E,
    get_integer_exponent,
    make_call,
    make_multiple,
    make_power,
    make_quotient,
    make_sum,
)
from ..expressions.literals import get_exact_value
from ..expressions.tree import EquationTree
from .polynomials import SizeLimitError

Ratio = tuple[fmpq_mpoly, fmpq_mpoly]  # numerator and denominator

_MAX_ATOMS = 24
_MAX_TERMS = 400
_MAX_DEGREE = 64
_MAX_COEFFICIENT_BITS = 3_000  # so that a coefficient fits in a leaf


class TreeRing:
    """The polynomials in the atoms of `trees`. Atoms whose arguments are equal as rational functions are identified.

    Methods raise ArithmeticError for a result that is too large or that divides by zero.
    """

    def __init__(self, *trees: EquationTree) -> None:
        atoms = {normalize_atom(atom) for tree in trees for atom in list_atoms(tree)}
        if len(atoms) > _MAX_ATOMS:
            raise SizeLimitError(f"the expression has more than {_MAX_ATOMS} atoms")
        self.atoms = sorted(atoms, key=_get_sort_key)
        self.context = fmpq_mpoly_ctx.get(("x", len(atoms)), "deglex")
        self._generators = dict(zip(self.atoms, self.context.gens(), strict=True))

    def to_ratio(self, tree: EquationTree) -> Ratio:
        """Return `tree` in lowest terms. A constant denominator is 1."""
        one = self.context.constant(1)
        if (value := get_exact_value(tree)) is not None:
            return self.context.constant(fmpq(value.numerator, value.denominator)), one
        if tree.func in ("Add", "Mul"):
            (a, b), (c, d) = map(self.to_ratio, tree.args)  # the operands are a/b and c/d
            return _reduce_ratio(a * c if tree.func == "Mul" else a * d + c * b, b * d)
        if (exponent := get_integer_exponent(tree)) is not None:
            numerator, denominator = self.to_ratio(tree.args[0])[:: -1 if exponent < 0 else 1]
            return _reduce_ratio(_raise_to_power(numerator, abs(exponent)), _raise_to_power(denominator, abs(exponent)))
        return self._generators[normalize_atom(tree)], one

    def list_terms(self, polynomial: fmpq_mpoly) -> list[tuple[Fraction, list[EquationTree]]]:
        """Return the coefficient and the powers of atoms in each term, by descending degree."""
        return [
            (
                to_fraction(coefficient),
                [make_power(atom, int(degree)) for atom, degree in zip(self.atoms, degrees, strict=True) if degree],
            )
            for degrees, coefficient in polynomial.terms()
        ]

    def to_tree(self, polynomial: fmpq_mpoly) -> EquationTree:
        """Return `polynomial` as a sum of terms, with `1 - x` in place of `-x + 1`."""
        terms = self.list_terms(polynomial)
        if len(terms) == 2 and terms[0][0] < 0 < terms[1][0]:
            terms.reverse()
        return make_sum(make_multiple(*term) for term in terms)


def to_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def list_atoms(tree: EquationTree) -> list[EquationTree]:
    """Return the outermost atoms of `tree`, with repetitions."""
    if tree.func in ("Add", "Mul"):
        return list_atoms(tree.args[0]) + list_atoms(tree.args[1])
    if get_integer_exponent(tree) is not None:
        return list_atoms(tree.args[0])
    return [tree] if get_exact_value(tree) is None else []


@lru_cache(maxsize=1 << 12)
def normalize_expression(tree: EquationTree) -> EquationTree:
    """Return `tree` as an expanded polynomial in its atoms, or as a quotient of two in lowest terms."""
    ring = TreeRing(tree)
    return make_quotient(*map(ring.to_tree, ring.to_ratio(tree)))


@lru_cache(maxsize=1 << 12)
def normalize_atom(atom: EquationTree) -> EquationTree:
    """Return `atom` with normalized arguments, and with `exp(u)` for `E**u`."""
    args = list(map(normalize_expression, atom.args))
    return make_call("exp", args[1]) if atom.func == "Pow" and args[0] == E else atom.replace_args(args)


def check_size(polynomial: fmpq_mpoly) -> fmpq_mpoly:
    """Return `polynomial`, or raise SizeLimitError if its term count, degree or coefficients exceed the limits."""
    if len(polynomial) > _MAX_TERMS or polynomial.total_degree() > _MAX_DEGREE:
        raise SizeLimitError(f"the polynomial has more than {_MAX_TERMS} terms, or a degree above {_MAX_DEGREE}")
    if _count_bits(polynomial) > _MAX_COEFFICIENT_BITS:
        raise SizeLimitError(f"a coefficient has more than {_MAX_COEFFICIENT_BITS:,} bits")
    return polynomial


def _count_bits(polynomial: fmpq_mpoly) -> int:
    return max((int(coefficient.height_bits()) for coefficient in polynomial.coeffs()), default=0)


def _reduce_ratio(numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> Ratio:
    if denominator.is_zero():
        raise ZeroDivisionError("the denominator is the zero polynomial")
    check_size(numerator)
    if denominator.is_one():
        return numerator, denominator
    # FLINT's gcd cannot be interrupted, and the cofactors of sparse operands can be dense.
    degrees = [int(degree) for degree in check_size(denominator).degrees() if degree > 0]
    if len(denominator) > 1 and comb(int(denominator.total_degree()) + len(degrees), len(degrees)) > _MAX_TERMS**2:
        raise SizeLimitError("the denominator has too high a degree for its number of atoms")
    divisor = numerator.gcd(denominator) * denominator.leading_coefficient()
    return check_size(numerator / divisor), check_size(denominator / divisor)


def _raise_to_power(base: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
    if exponent * max(_count_bits(base), 1) > 2 * _MAX_COEFFICIENT_BITS:
        raise SizeLimitError(f"a coefficient has more than {_MAX_COEFFICIENT_BITS:,} bits")
    if len(base) < 2 or not exponent:
        return base**exponent
    result = base
    for _ in range(exponent - 1):  # one factor at a time, to stop as soon as the result is too large
        result = check_size(result * base)
    return result


def _get_sort_key(atom: EquationTree) -> tuple[object, ...]:
    """Order constants before variables, and variables before functions, as in sqrt(2)*pi*x*sin(x)*cos(x)."""
    is_radical = atom.func == "Pow" and all(get_exact_value(arg) is not None for arg in atom.args)
    rank = 0 if is_radical else 3 if atom.args else 2 if atom.func == "Symbol" else 1
    return rank, list(map(repr, atom.args)), atom.func not in ("sin", "sinh"), atom.func, atom.varname
