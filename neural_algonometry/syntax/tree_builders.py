"""Build grammar trees from written operations. The grammar has no node for subtraction, division or an even root.

Equal subtrees built here are interned, which keeps a large dataset small.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ..common.errors import InputError
from ..expressions.functions import Function
from ..expressions.grammar import ARITY, EQUALITY, REAL_ROOT, UNARY_FUNCTIONS
from ..expressions.literals import (
    can_be_odd,
    get_canonical_leaf_fields,
    get_fraction_value,
    get_literal_value,
    get_negated_value,
)
from ..expressions.names import CONSTANT_SPELLINGS, FUNCTION_SPELLINGS, SOFT_FUNCTION_SPELLINGS, STATEMENT_SPELLINGS
from ..expressions.tree import EquationTree


@lru_cache(maxsize=1 << 12)
def make_leaf(func: str, varname: str = "") -> EquationTree:
    """Return the interned leaf with this `func` and `varname`."""
    return EquationTree(func, varname=varname)


# Keyed by the ids of the children, which hash faster than trees. A node keeps its children alive, so an entry's ids
# cannot be reused, whichever thread clears the cache.
_interned_nodes: dict[tuple[str | Function, int, int], EquationTree] = {}
_MAX_INTERNED_NODES = 1 << 16


def make_node(func: str | Function, first: EquationTree, second: EquationTree | None = None) -> EquationTree:
    """Return the interned node that applies `func` to `first` and, if given, `second`."""
    key = func, id(first), id(second)
    tree = _interned_nodes.get(key)
    if tree is None:
        if len(_interned_nodes) >= _MAX_INTERNED_NODES:
            _interned_nodes.clear()
        tree = EquationTree(func, (first,) if second is None else (first, second))
        if tree.function is None or tree.function is func:  # a user-defined name depends on the current functions
            _interned_nodes[key] = tree
    return tree


def make_literal(value: int | Fraction) -> EquationTree:
    """Return the interned canonical leaf of `value`."""
    return make_leaf(*get_canonical_leaf_fields(value))


ONE, MINUS_ONE, HALF, E = make_leaf("One"), make_leaf("NegativeOne"), make_leaf("Half"), make_leaf("Exp1")


@lru_cache(maxsize=1 << 12)
def _make_negative_literal(operand: EquationTree) -> EquationTree | None:
    value = get_negated_value(operand)
    return make_literal(value) if value else None


@lru_cache(maxsize=1 << 12)
def _make_fraction_literal(numerator: EquationTree, denominator: EquationTree) -> EquationTree | None:
    value = get_fraction_value(get_literal_value(numerator), get_literal_value(denominator))
    return make_literal(value) if value else None


def make_sum(left: EquationTree, right: EquationTree) -> EquationTree:
    return make_node("Add", left, right)


def make_product(left: EquationTree, right: EquationTree) -> EquationTree:
    return make_node("Mul", left, right)


def make_power(base: EquationTree, exponent: EquationTree) -> EquationTree:
    return make_node("Pow", base, exponent)


def make_equality(left: EquationTree, right: EquationTree) -> EquationTree:
    return EquationTree(EQUALITY, (left, right))


def make_negation(operand: EquationTree) -> EquationTree:
    """Return `-operand`: one leaf if `operand` is a positive literal, and otherwise a product with -1."""
    return (None if operand.args else _make_negative_literal(operand)) or make_node("Mul", MINUS_ONE, operand)


def make_difference(left: EquationTree, right: EquationTree) -> EquationTree:
    return make_node("Add", left, make_node("Mul", MINUS_ONE, right))


def make_quotient(numerator: EquationTree, denominator: EquationTree) -> EquationTree:
    """Return one leaf for an irreducible fraction, and otherwise `numerator * denominator**-1`, omitting a factor 1."""
    if not numerator.args and not denominator.args and (fraction := _make_fraction_literal(numerator, denominator)):
        return fraction
    reciprocal = make_node("Pow", denominator, MINUS_ONE)
    return reciprocal if numerator.func == "One" else make_node("Mul", numerator, reciprocal)


def convert_to_radians(degrees: EquationTree) -> EquationTree:
    return make_product(degrees, make_quotient(make_leaf("Pi"), make_literal(180)))


def convert_percentage(percentage: EquationTree) -> EquationTree:
    return make_quotient(percentage, make_literal(100))


def make_root(degree: EquationTree, radicand: EquationTree) -> EquationTree:
    """Return a real root if `degree` may be odd, and otherwise `radicand**(1/degree)`."""
    if can_be_odd(degree):
        return make_node(REAL_ROOT, radicand, degree)
    return make_node("Pow", radicand, make_quotient(ONE, degree))


class Head(NamedTuple):
    """The part of a function call before its arguments: `sin`, `sin^2`, `log_2`."""

    name: str
    implicit_args: tuple[EquationTree, ...] = ()  # a last argument that the spelling implies, such as the base of `ln`
    exponent: EquationTree | None = None
    function: Function | None = None  # if it is user-defined


_UNARY_NAMES = frozenset(UNARY_FUNCTIONS)
_IMPLICIT_ARGS = {
    "ln": (E,),
    **dict.fromkeys(("log2", "sqrt"), (make_literal(2),)),
    "log10": (make_literal(10),),
    "cbrt": (make_literal(3),),
}
FUNCTION_HEADS = {
    spelling: Head(func, _IMPLICIT_ARGS.get(spelling, ())) for spelling, func in FUNCTION_SPELLINGS.items()
}
SOFT_FUNCTION_HEADS = {spelling: Head(func) for spelling, func in SOFT_FUNCTION_SPELLINGS.items()}
STATEMENT_HEADS = {name: Head(name) for name in STATEMENT_SPELLINGS}
CONSTANT_LEAVES = {spelling: make_leaf(func) for spelling, func in CONSTANT_SPELLINGS.items()}
SQUARE_ROOT = FUNCTION_HEADS["sqrt"]
IMAGINARY_UNIT = make_power(MINUS_ONE, HALF)


def apply_exponent(head: Head, exponent: EquationTree) -> Head:
    """Return `head^exponent`. An `exponent` of -1 selects the inverse function, and is an error if there is none."""
    if exponent != MINUS_ONE:
        return head._replace(exponent=exponent)
    if f"a{head.name}" not in UNARY_FUNCTIONS:
        name = head.name.removesuffix("_")
        raise InputError(f"{name}^-1 may be an inverse or a reciprocal: write 1/{name}(x) for the latter")
    return Head(f"a{head.name}")


def make_logarithm_head(base: EquationTree) -> Head:
    return Head("log", (base,))


def make_call(head: Head, *explicit_args: EquationTree) -> EquationTree:
    """Apply `head` to `explicit_args`. Raise InputError if their count does not match its arity."""
    name, implicit_args, exponent, function = head
    if len(explicit_args) == 1 and name in _UNARY_NAMES and exponent is None:
        return make_node(name, explicit_args[0])
    args = explicit_args + implicit_args
    if name == "log" and len(args) == 1:
        result = make_node(name, *args, E)
    elif name in ("Add", "Mul", "max_", "min_") and len(args) > 2:
        result = args[0]
        for arg in args[1:]:
            result = make_node(name, result, arg)
    elif (arity := (function.arity if function else ARITY.get(name, 2)) - len(implicit_args)) != len(explicit_args):
        raise InputError(f"this function takes {arity} argument{'' if arity == 1 else 's'}, not {len(explicit_args)}")
    elif name == "root":
        result = make_root(args[1], args[0])
    else:
        result = make_equality(*args) if name == EQUALITY else make_node(function or name, *args)
    return result if exponent is None else make_node("Pow", result, exponent)
