"""The values of numeric leaves, and the text of numeric literals."""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from .grammar import FLOATS, NAMED_CONSTANTS, NUMBER, NUMBER_DECIMALS
from .node_protocol import Node, NodeT

FLOAT_SPELLINGS = frozenset(map(str, FLOATS))
_CONSTANTS_BY_VARNAME = {name: func for func, name in NAMED_CONSTANTS.items()}


def get_canonical_leaf_fields(value: int | Fraction) -> tuple[str, str]:
    """Return the `func` and `varname` of the leaf that the parser builds for `value`."""
    text = str(value)
    return _CONSTANTS_BY_VARNAME.get(text, "Rational" if "/" in text else "Integer"), text


def get_exact_value(leaf: Node) -> Fraction | None:
    """Return the value of `leaf` if it is rational, and None for any other node."""
    if leaf.func in ("One", "NegativeOne", "Half", "Integer", "Rational", "Float", NUMBER):
        return Fraction(leaf.varname)
    return None


@lru_cache(maxsize=1 << 12)
def get_literal_value(leaf: Node) -> Fraction | None:
    """Return the value of `leaf` if it is the canonical leaf of that value: None for 0.5, 2/4 or Integer(1)."""
    value = get_exact_value(leaf)
    return value if value is not None and get_canonical_leaf_fields(value) == (leaf.func, leaf.varname) else None


@lru_cache(maxsize=1 << 12)
def get_negated_value(leaf: Node) -> Fraction | None:
    """Return the value of `-leaf` if that parses as a single leaf, as `-2` does, and otherwise None."""
    value = get_literal_value(leaf)
    return -value if value is not None and value > 0 else None


def get_fraction_value(numerator: Fraction | None, denominator: Fraction | None) -> Fraction | None:
    """Return `numerator/denominator` if that parses as a single leaf: `2/5` does, and the reducible `2/4` does not."""
    if numerator is None or denominator is None or denominator <= 1:
        return None
    value = numerator / denominator
    return value if (value.numerator, value.denominator) == (numerator, denominator) else None


def match_bare_number(side: NodeT) -> tuple[int, NodeT] | None:
    """Return the sign and the Number leaf `n` if `side` is `n`, `Mul(-1, n)` or `Mul(n, -1)`, and otherwise None."""
    if side.func == NUMBER:
        return 1, side
    if side.func == "Mul":
        for sign, leaf in (side.args, side.args[::-1]):
            if leaf.func == NUMBER and sign.varname == "-1":
                return -1, leaf
    return None


def can_be_odd(degree: Node) -> bool:
    """Return whether `degree` is odd or not a rational leaf. An odd root of a negative number is real."""
    value = get_exact_value(degree)
    return value is None or value % 2 == 1


def normalize_number(lexeme: str) -> str:
    """Return `lexeme` without an exponent or leading zeros, keeping its trailing zeros."""
    integer_part, _, fraction_part = (format(Decimal(lexeme), "f") if "e" in lexeme.lower() else lexeme).partition(".")
    return (integer_part.lstrip("0") or "0") + (f".{fraction_part}" if fraction_part else "")


def pad_decimal(digits: str) -> str:
    """Return `digits` padded with zeros to at least NUMBER_DECIMALS decimal places."""
    integer_part, _, fraction_part = digits.partition(".")
    return f"{integer_part}.{fraction_part.ljust(NUMBER_DECIMALS, '0')}"
