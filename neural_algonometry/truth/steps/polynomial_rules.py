"""Rules that treat each side as a rational function of its atoms: denominators, expansion and Pythagoras."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import lcm
from typing import NamedTuple

from flint import fmpq_mpoly

from ...algebra.polynomials import SizeLimitError
from ...algebra.tree_rings import (
    TreeRing,
    check_size,
    list_atoms,
    normalize_atom,
    normalize_expression,
    to_fraction,
)
from ...expressions.arithmetic import (
    HALF,
    ONE,
    get_integer_exponent,
    list_operands,
    make_call,
    make_multiple,
    make_negation,
    make_power,
    make_product,
    make_quotient,
    make_sum,
)
from ...expressions.grammar import ABS
from ...expressions.literals import get_exact_value
from ...expressions.tree import EquationTree, make_constant
from .context import Context
from .trigonometric_rules import FAMILIES

Sides = tuple[EquationTree, ...]
# The power of an atom, as the atom and its exponent, and a polynomial without that atom to which it is equal.
Relation = tuple[EquationTree, int, EquationTree]

_MAX_FACTORED_DEGREE = 24
_MAX_EXPONENT = 64


class _Product(NamedTuple):
    """A rational `coefficient` times powers of unexpanded factors, whose exponents may be negative."""

    coefficient: Fraction
    exponents: dict[EquationTree, int]

    @property
    def divisors(self) -> Counter[EquationTree]:
        return -Counter(self.exponents)

    def multiply_by(self, other: _Product) -> _Product:
        """Return the product, in which factors that are equal after expansion are combined."""
        exponents = dict(self.exponents)
        keys = {normalize_expression(factor): factor for factor in exponents}
        for factor, exponent in other.exponents.items():
            key = keys.setdefault(normalize_expression(factor), factor)
            exponents[key] = exponents.get(key, 0) + exponent
        return _Product(self.coefficient * other.coefficient, exponents)

    def to_tree(self) -> EquationTree:
        factors, divisors = (
            [make_power(factor, sign * exponent) for factor, exponent in self.exponents.items() if sign * exponent > 0]
            for sign in (1, -1)
        )
        return make_multiple(self.coefficient, factors, divisors)


def _to_product(tree: EquationTree) -> _Product:
    """Return `tree` with each of its sums over a common denominator."""
    if (value := get_exact_value(tree)) is not None:
        return _Product(value, {})
    if tree.func == "Mul":
        return _to_product(tree.args[0]).multiply_by(_to_product(tree.args[1]))
    if (exponent := get_integer_exponent(tree)) is not None and abs(exponent) <= _MAX_EXPONENT:
        normalize_expression(tree)  # raises if the power is too large
        coefficient, exponents = _to_product(tree.args[0])
        return _Product(coefficient**exponent, {factor: count * exponent for factor, count in exponents.items()})
    if tree.func != "Add":
        return _Product(Fraction(1), {tree: 1})
    terms, denominator = _clear_denominators(list(map(_to_product, list_operands(tree, "Add"))))
    reciprocal = _Product(1 / denominator.coefficient, {key: -count for key, count in denominator.exponents.items()})
    numerator = make_sum(terms)
    is_sum = numerator.func == "Add"
    return (_Product(Fraction(1), {numerator: 1}) if is_sum else _to_product(numerator)).multiply_by(reciprocal)


def _clear_denominators(products: Sequence[_Product]) -> tuple[list[EquationTree], _Product]:
    """Return each of `products` times their least common denominator, and that denominator."""
    denominator = _Product(Fraction(lcm(*(product.coefficient.denominator for product in products))), {})
    for product in products:
        missing = denominator.multiply_by(product).divisors
        denominator = denominator.multiply_by(_Product(Fraction(1), dict(missing)))
    return [product.multiply_by(denominator).to_tree() for product in products], denominator


def has_denominator(tree: EquationTree) -> bool:
    """Return whether `tree` divides by anything but a number, outside of its atoms."""
    if (exponent := get_integer_exponent(tree)) is not None:
        return (exponent < 0 and bool(list_atoms(tree))) or has_denominator(tree.args[0])
    return tree.func in ("Add", "Mul") and any(map(has_denominator, tree.args))


def combine_fractions(context: Context) -> Sides:
    """Write each side as one fraction, without the factors that its numerator and denominator share."""
    return tuple(_to_product(side).to_tree() if has_denominator(side) else side for side in context.sides)


def cross_multiply(context: Context) -> Sides:
    if not any(map(has_denominator, context.sides)):
        return tuple(context.sides)
    return tuple(_clear_denominators(list(map(_to_product, context.sides)))[0])


def expand_sides(context: Context) -> Sides:
    """Multiply out both sides. Powers of the roots of numbers are evaluated too."""
    return _reduce_powers(list(map(normalize_expression, context.sides)), _get_numeric_root_relation)


def apply_pythagoras(context: Context) -> Sides:
    """Eliminate the squares of sines or those of cosines, whichever gives the shorter equation."""
    variants = [_reduce_powers(context.sides, partial(_get_pythagorean_relation, index=index)) for index in (1, 0)]
    return min(variants, key=lambda sides: sum(side.size for side in sides))


def apply_root_powers(context: Context) -> Sides:
    """sqrt(u)**2 = u, and likewise for other roots."""
    return _reduce_powers(context.sides, _get_root_relation)


def _get_root_relation(atom: EquationTree) -> Relation | None:
    exponent = get_exact_value(atom.args[1]) if atom.func == "Pow" else None
    return (atom, exponent.denominator, atom.args[0]) if exponent and exponent.numerator == 1 else None


def _get_numeric_root_relation(atom: EquationTree) -> Relation | None:
    return _get_root_relation(atom) if atom.args and get_exact_value(atom.args[0]) is not None else None


def apply_pythagoras_in_argument(node: EquationTree, context: Context) -> EquationTree | None:
    """Apply Pythagoras' identity in the arguments of the atom `node`, if that shortens them."""
    if list_atoms(node) != [node]:
        return None
    reduced = node.replace_args(apply_pythagoras(Context(node.args, context.assumptions)))
    return reduced if reduced.size < normalize_atom(node).size and reduced != node else None


def apply_absolute_squares(context: Context) -> Sides:
    """abs(u)**2 = u**2, for a real u."""

    def get_relation(atom: EquationTree) -> Relation | None:
        is_real = atom.func == ABS and context.assumptions.are_equal(make_power(atom, 2), make_power(atom.args[0], 2))
        return (atom, 2, make_power(atom.args[0], 2)) if is_real else None

    return _reduce_powers(context.sides, get_relation)


def list_pythagorean_variants(tree: EquationTree) -> Iterator[EquationTree]:
    """Yield forms of `tree` that may factor: without squares of sines, without those of cosines, and homogeneous."""
    for index in (0, 1):
        yield from _reduce_powers([tree], partial(_get_pythagorean_relation, index=index))
    sine = next((atom for atom in list_atoms(tree) if atom.func == "sin"), None)
    if sine:  # as in 1 + 2*sin(u)*cos(u) = (sin(u) + cos(u))**2
        unit = make_sum([make_power(sine, 2), make_power(make_call("cos", *sine.args), 2)])
        terms = list_operands(normalize_expression(tree), "Add")
        yield make_sum(term if list_atoms(term) else make_call("Mul", term, unit) for term in terms)


def _get_pythagorean_relation(atom: EquationTree, index: int) -> Relation | None:
    """Return the relation for the square of `atom`, if it is a sine and `index` is 0, or a cosine and `index` is 1."""
    family = FAMILIES.get(atom.func)
    if family is None or atom.func != family[index]:
        return None
    if index:
        return atom, 2, make_sum([ONE, make_multiple(family.sign, [make_power(make_call(family.sine, *atom.args), 2)])])
    square = make_power(make_call(family.cosine, *atom.args), 2)
    return atom, 2, make_sum([make_multiple(family.sign, [square]), make_constant(-family.sign)])


def _reduce_powers(trees: Sequence[EquationTree], get_relation: Callable[[EquationTree], Relation | None]) -> Sides:
    """Return `trees` expanded, with the relation of each atom applied. A tree to which none applies is unchanged."""
    relations = [relation for atom in TreeRing(*trees).atoms if (relation := get_relation(atom))]
    ring = TreeRing(*trees, *(replacement for _, _, replacement in relations))
    results = []
    for tree in trees:
        numerator, denominator = original = ring.to_ratio(tree)
        for atom, exponent, replacement in relations:
            (numerator, first_scale), (denominator, second_scale) = (
                _substitute_power(ring, part, (atom, exponent, replacement)) for part in (numerator, denominator)
            )
            numerator, denominator = check_size(numerator * second_scale), check_size(denominator * first_scale)
        is_unchanged = (numerator, denominator) == original
        results.append(
            tree if is_unchanged else normalize_expression(make_quotient(*map(ring.to_tree, (numerator, denominator))))
        )
    return tuple(results)


def _substitute_power(ring: TreeRing, polynomial: fmpq_mpoly, relation: Relation) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """Return the numerator and the denominator of `polynomial` after the substitution `relation`."""
    atom, exponent, replacement = relation
    scale = ring.context.constant(1)
    if polynomial.degrees()[ring.atoms.index(atom)] < exponent:
        return polynomial, scale
    power = ring.to_ratio(atom)[0] ** exponent
    numerator, denominator = ring.to_ratio(replacement)
    while True:
        quotient, remainder = divmod(polynomial, power)
        if quotient.is_zero():
            return polynomial, scale
        polynomial, scale = check_size(quotient * numerator + remainder * denominator), check_size(scale * denominator)


def factor_expression(tree: EquationTree) -> EquationTree:
    """Return `tree` as a flat product of a number and integer powers of irreducible polynomials."""
    ring = TreeRing(tree)
    coefficient, powers = Fraction(1), []
    for part, sign in zip(ring.to_ratio(tree), (1, -1), strict=True):
        if part.total_degree() > _MAX_FACTORED_DEGREE:
            raise SizeLimitError(f"the degree of a polynomial to factor is above {_MAX_FACTORED_DEGREE}")
        content, factors = part.factor()
        coefficient *= to_fraction(content) ** sign
        powers += [make_power(ring.to_tree(factor), sign * int(count)) for factor, count in factors]
    return make_product([make_constant(coefficient), *powers])


def square_sides(context: Context) -> Sides:
    """Square both sides, if they have the same sign and one has a square root of a sum as a factor."""
    sides = context.sides
    factors = (factor for side in sides for factor, count in _to_product(side).exponents.items() if count % 2)
    if not any(factor.func == "Pow" and factor.args[1] == HALF and list_atoms(factor.args[0]) for factor in factors):
        return tuple(sides)
    has_one_sign = any(
        all(map(context.assumptions.is_nonnegative, signed)) for signed in (sides, map(make_negation, sides))
    )
    return tuple(make_power(side, 2) if has_one_sign else side for side in sides)
