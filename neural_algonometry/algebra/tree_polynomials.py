"""Expand trees as polynomials with no rewriting: any subtree other than a sum, a product or a power is an atom.

Only the powers of a nonzero constant may be negative, so the expansion removes no pole.
"""

from __future__ import annotations

from fractions import Fraction

from ..expressions.arithmetic import PI, E, make_power, make_product, make_sum
from ..expressions.literals import get_exact_value
from ..expressions.tree import EquationTree, make_constant
from .polynomials import (
    Monomial,
    Polynomial,
    SizeLimitError,
    add_polynomials,
    make_term,
    multiply_polynomials,
    raise_to_power,
)


def make_variable(name: str) -> EquationTree:
    return EquationTree("Symbol", varname=name)


def get_constant(polynomial: Polynomial) -> Fraction | None:
    """Return the value of `polynomial` if it is a rational constant."""
    return None if any(polynomial) else polynomial.get((), Fraction(0))


class TreeExpander:
    """Converts between trees and polynomials. `atoms` maps the key of each indeterminate to its tree."""

    def __init__(self) -> None:
        self.atoms: dict[str, EquationTree] = {}
        self._keys: dict[EquationTree, str] = {}

    def get_key(self, atom: EquationTree) -> str:
        key = self._keys.setdefault(atom, f"a{len(self._keys)}")
        self.atoms[key] = atom
        return key

    def expand_tree(self, tree: EquationTree) -> Polynomial:
        """Return the polynomial of `tree`. A subtree whose expansion exceeds the size limits is an atom."""
        try:
            if not tree.args and (value := get_exact_value(tree)) is not None:
                return make_term(value)
            if tree.func in ("Add", "Mul"):
                combine = add_polynomials if tree.func == "Add" else multiply_polynomials
                return combine(*map(self.expand_tree, tree.args))
            if tree.func == "Pow":
                base, exponent = self.expand_tree(tree.args[0]), get_constant(self.expand_tree(tree.args[1]))
                is_invertible = len(base) == 1 and all(self.atoms[key] in (PI, E) for key, _ in next(iter(base)))
                if exponent is not None and exponent.denominator == 1 and (exponent > 0 or is_invertible):
                    return raise_to_power(base, int(exponent))
        except SizeLimitError:
            pass
        return make_term(1, (self.get_key(tree), 1))

    def build_tree(self, polynomial: Polynomial) -> EquationTree:
        """Invert `expand_tree`."""
        terms = []
        for monomial, coefficient in polynomial.items():
            factors = [make_power(self.atoms[key], exponent) for key, exponent in monomial]
            terms.append(make_product([make_constant(coefficient), *factors]))
        return make_sum(terms)

    def find_names(self, monomial: Monomial) -> set[str]:
        """Return the names of the variables in the atoms of `monomial`."""
        return {name for key, _ in monomial for name in self.atoms[key].extractVars()}

    def is_product_of(self, monomial: Monomial, names: frozenset[str]) -> bool:
        """Return whether every atom of `monomial` is one of the variables `names`."""
        return all(self.atoms[key].func == "Symbol" and self.atoms[key].varname in names for key, _ in monomial)

    def collect_powers(self, polynomial: Polynomial, name: str) -> dict[int, Polynomial] | None:
        """Return the coefficient of each power of the variable `name`, or None if it occurs inside an atom."""
        variable_key = self.get_key(make_variable(name))
        coefficients: dict[int, Polynomial] = {}
        for monomial, coefficient in polynomial.items():
            others = tuple(power for power in monomial if power[0] != variable_key)
            if name in self.find_names(others):
                return None
            coefficients.setdefault(int(dict(monomial).get(variable_key, 0)), {})[others] = coefficient
        return coefficients


def simplify_polynomial(tree: EquationTree) -> EquationTree:
    """Return `tree` expanded, with like terms collected."""
    expander = TreeExpander()
    return expander.build_tree(expander.expand_tree(tree))
