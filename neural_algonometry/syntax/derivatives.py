"""Detect derivatives that are written with the letters `d` and `D`, which would otherwise parse as variables."""

from __future__ import annotations

import re

from ..expressions.names import is_differential
from ..expressions.tree import EquationTree
from .lexer import BRACKETS, CLOSING_BRACKETS, TokenStream

# The patterns match token types, in which the letter `d` is `∂`, a word such as `dtheta` is `δ`, and `D` or `D_x`
# is `D`.
_ORDER = r"(?:s|\^[nv]|\^[{(][-+nv]{1,9}[)}])?"
_DIFFERENTIAL = rf"(?:δ|∂(?:[vuce]|f?\([^-+()]{{1,40}}\)|f[vu]|f?\{{[vu]\}})){_ORDER}"
_OPERAND_START = r"[nvuwδcefbqRrL({\[]"
_DENOMINATOR = re.compile(
    rf"""/ (?: [({{\[](?:{_DIFFERENTIAL})+[)}}\]] | {_DIFFERENTIAL} )
    | (?<=[}}∂]) \{{ [{{(]? (?:{_DIFFERENTIAL})+ (?:[)}}]{_ORDER})? \}}
    | C(?:{_DIFFERENTIAL})+\}}""",
    re.VERBOSE,
)
_NUMERATOR = re.compile(rf"[({{\[]*-?n?(?:δ|∂{_ORDER}(?:[)}}\]]*$|{_OPERAND_START}))")
_OPERATOR = re.compile(rf"∂{_ORDER}{_OPERAND_START}")
_TRAILING_DIFFERENTIAL = re.compile(r"(?:[vus)}\]]|\^n)∂[vu](?:[-+=]|$)")
_BARE_LETTER = re.compile(rf"∂(?!{_OPERAND_START})")
_EULER_OPERATOR = re.compile(rf"D{_ORDER}({_OPERAND_START})")
_MAX_NUMERATOR_TOKENS = 1000  # keeps the search linear in the token count


def find_derivative(tokens: TokenStream) -> int | None:
    """Return the index of a token of a derivative or a differential in `tokens`, or None.

    A letter that `*` follows is always a variable, which is how the printer writes a product.
    """
    # The name of a variable has no font variants, such as the italic letters of word processors.
    lexemes = [
        value.varname if token_type in "vu" and isinstance(value, EquationTree) else lexeme
        for lexeme, token_type, value in zip(*tokens, strict=True)
    ]
    marks = "".join(map(_get_mark, lexemes, tokens.types))
    for denominator in _DENOMINATOR.finditer(marks):
        if (index := _find_leibniz_quotient(marks, denominator)) is not None:
            return index
    # d(uv) = u dv + v du
    if re.match(r"\{?∂[vuf({\[]", marks) and _TRAILING_DIFFERENTIAL.search(marks) and not _BARE_LETTER.search(marks):
        return marks.index("∂")
    return _find_euler_operator(lexemes, marks)


def _get_mark(lexeme: str, token_type: str) -> str:
    if token_type == "v":
        return "∂" if lexeme == "d" else "D" if lexeme.partition("_")[0] == "D" else token_type
    return "δ" if token_type == "w" and is_differential(lexeme) else token_type


def _find_leibniz_quotient(marks: str, denominator: re.Match[str]) -> int | None:
    """Return the start index of the quotient with this `denominator` if it is a derivative, as `dy/dx` is."""
    start = stop = denominator.start()
    is_fraction, depth = marks[stop] == "{", 0
    while start > max(stop - _MAX_NUMERATOR_TOKENS, 0):
        mark = marks[start - 1]
        depth += (mark in CLOSING_BRACKETS) - (mark in BRACKETS)
        if depth < 0 or (depth == 0 and mark in "+-*/=,;<q"):
            break
        start -= 1
    if is_fraction and marks[start - 1 : start] != "q":
        return None
    numerator = marks[start:stop]
    is_applied = numerator.endswith("∂") and re.match(_OPERAND_START, marks[denominator.end() : denominator.end() + 1])
    # A coefficient may precede it, as in `2 dy/dx` and `x d/dx x`.
    has_coefficient = not is_fraction and (is_applied or _OPERATOR.search(numerator))
    return start - is_fraction if has_coefficient or _NUMERATOR.match(numerator) else None


def _find_euler_operator(lexemes: list[str], marks: str) -> int | None:
    """Return the index of `D_x` before an operand if `x` is a variable, or of a `D` that only precedes brackets."""
    variables = set(lexemes)
    calls = list(_EULER_OPERATOR.finditer(marks))
    for call in calls:
        if lexemes[call.start()].partition("_")[2] in variables and not lexemes[call.start()][-1].isdigit():
            return call.start()
    is_on_one_side = sum("D" in side for side in marks.split("=")) == 1
    if calls and is_on_one_side and len(calls) == marks.count("D") and all(call[1] in "([f" for call in calls):
        return calls[0].start()
    return None
