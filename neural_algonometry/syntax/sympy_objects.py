"""Serialize a SymPy object in call form, so that the same parser handles it and text input."""

from __future__ import annotations

import sys
from decimal import Decimal
from typing import Any

from ..common.errors import InputError, quote_text
from ..expressions.functions import FunctionSet
from ..expressions.grammar import EQUALITY, MAX_NODES
from ..expressions.operators import OPERATORS
from .tree_builders import make_leaf
from .unsupported import describe_unsupported

_FUNCTIONS = {EQUALITY: EQUALITY} | {operator.sympy_name or name: name for name, operator in OPERATORS.items()}
_CONSTANTS = {
    "Pi": "pi",
    "Exp1": "E",
    "NaN": "nan",
    "Infinity": "oo",
    "NegativeInfinity": "-oo",
    "ComplexInfinity": "1/0",
    "ImaginaryUnit": "sqrt(-1)",
}


def serialize_sympy(source: object, functions: FunctionSet) -> str:
    """Return `source` as text, with its symbols' assumptions as conditions. It may call any of `functions`."""
    sympy = sys.modules.get("sympy")  # already imported if `source` is a SymPy object
    if sympy is None or not isinstance(source, sympy.Basic):
        raise InputError(f"expected text, an EquationTree or a SymPy object, not {type(source).__name__}")
    if source in (sympy.true, sympy.false):
        raise InputError(f"SymPy has already reduced this equation to {source}: build it with Eq(..., evaluate=False)")
    fragments: list[str] = []
    conditions: dict[str, list[str]] = {}
    pending: list[Any] = [source]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            fragments.append(item)
        elif not item.args:
            fragments.append(_serialize_atom(item))
            if item.is_Symbol and conditions.setdefault(item.name, _get_number_classes(item)) != _get_number_classes(
                item
            ):
                raise InputError(f"two symbols named {quote_text(item.name)} have different assumptions")
        elif root_fragments := _match_real_root(sympy, item):
            pending += reversed(root_fragments)
        else:
            fragments.append(f"{_get_function_name(sympy, item, functions)}(")
            pending += [")", *[fragment for arg in reversed(item.args) for fragment in (arg, ",")][:-1]]
        if len(fragments) > 3 * MAX_NODES:
            raise InputError(f"the equation has more than {MAX_NODES:,} nodes")
    clauses = [
        f"{number_class} Symbol('{name}')"
        for name, number_classes in sorted(conditions.items())
        for number_class in number_classes
    ]
    if clauses and not isinstance(source, sympy.Equality):
        raise InputError("only in an equation may a symbol have assumptions such as positive or integer")
    return "".join(fragments) + (f" for {' and '.join(clauses)}" if clauses else "")


def _get_function_name(sympy: Any, item: Any, functions: FunctionSet) -> str:
    """Return the name of the built-in or user-defined function that `item` applies, or raise InputError."""
    name = type(item).__name__
    if name in _FUNCTIONS and type(item) is getattr(sympy, name, None):
        return _FUNCTIONS[name]
    if name in functions.user_defined:
        return name
    raise InputError(describe_unsupported(name) or f"unknown function {quote_text(name)}")


def _get_number_classes(symbol: Any) -> list[str]:
    """Return the number classes in the assumptions of `symbol`, except `real`, which holds for every variable."""
    facts = {fact for fact, is_true in symbol.assumptions0.items() if is_true}
    unsupported_facts = facts & {
        "even",
        "odd",
        "prime",
        "composite",
        "irrational",
        "noninteger",
        "imaginary",
        "infinite",
        "zero",
    }
    if unsupported_facts or ("rational" in facts and "integer" not in facts) or symbol.is_real is False:
        raise InputError(f"the assumptions of {quote_text(symbol.name)} may only give its sign, or make it an integer")
    signs = [sign for sign in ("positive", "negative", "nonnegative", "nonpositive", "nonzero") if sign in facts]
    return ["integer"] * ("integer" in facts) + signs[:1]


def _match_real_root(sympy: Any, item: Any) -> list[Any] | None:
    """Return the fragments of `item` if it contains an expanded real root, and otherwise None.

    SymPy has no node for real_root(x, 3): it gives sign(x)*Abs(x)**(1/3), in a Piecewise unless x is real.
    """
    is_piecewise = isinstance(item, sympy.Piecewise)
    product = item.args[0].expr if is_piecewise else item
    if not product.is_Mul:
        return None
    degrees = {power.exp.q for power in product.args if power.is_Pow and power.exp.is_Rational and power.exp.q % 2}
    for radicand in [factor.args[0] for factor in product.args if isinstance(factor, sympy.sign)]:
        for degree in sorted(degrees - {1}):
            root_fragments = ["real_root(", radicand, f", {degree})"]
            if is_piecewise:
                if item == sympy.real_root(radicand, degree):
                    return root_fragments
            elif (parts := {sympy.sign(radicand), sympy.root(abs(radicand), degree)}) <= set(product.args):
                others = [factor for factor in product.args if factor not in parts]
                return ["Mul(", sympy.Mul(*others), ",", *root_fragments, ")"] if others else root_fragments
    return None


def _serialize_atom(atom: Any) -> str:
    type_name = type(atom).__name__
    if type_name in _CONSTANTS:
        return _CONSTANTS[type_name]
    if type_name == "Symbol":
        return f"Symbol('{make_leaf('Symbol', atom.name).varname}')"
    if atom.is_Rational or atom.is_Float:
        if max(abs(atom), atom.q if atom.is_Rational else 1 / abs(atom) if atom.is_nonzero else 1) >= 10**1000:
            raise InputError("a number may have at most 1,000 digits")
        if atom.is_Rational:
            return str(atom)
        integer_part, _, fraction_part = format(Decimal(str(atom)), "f").partition(".")
        return f"{integer_part}.{fraction_part.rstrip('0') or '0'}"
    raise InputError(f"cannot read SymPy's {type_name}")
