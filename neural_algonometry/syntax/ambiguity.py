"""Ambiguity checks: reject notation that the parser would accept, but that has more than one common meaning."""

from __future__ import annotations

import re

from ..common.errors import quote_text
from ..expressions.functions import FunctionSet
from ..expressions.names import SHORT_GREEK, find_likely_products
from .derivatives import find_derivative
from .lexer import (
    LEAVES,
    NUMBERS,
    OPERAND_ENDS,
    PERCENT,
    SIGNED_SCIENTIFIC,
    TokenError,
    TokenStream,
    describe_ambiguous_e,
    describe_invalid_lexeme,
    describe_unknown_function,
    format_alternatives,
    make_column_error,
)
from .unsupported import DERIVATIVE, describe_category, describe_unsupported

_LEAF = f"[{LEAVES}]"
_OPERAND_END = f"[{re.escape(OPERAND_ENDS)}]"
_EXPONENT = rf"(?:s|\^-?{_LEAF}|\^[{{(]-?{_LEAF}[)}}])"
_INTEGER = r"(?:n|\{+n\}+)"
_AMBIGUITY = re.compile(
    rf"""(?P<derivative> [fu]\^\{{\([nv]\)\}} )
    | (?P<function> u{_EXPONENT}?[({{] | w{_EXPONENT}?[({{\[] | (?<![\^b])v\({_LEAF}\) )
    | (?P<word> (?<={_OPERAND_END})w | w(?:{_LEAF}|[fbrRqB]) )
    | (?P<mixed_number> (?: (?<![\^bqBR])(?<![qB]n)(?<![qB]\{{n\}})n | (?<![\^bfqBRn}}\]])\{{n\}} )
        (?: \{{*q{_INTEGER}{_INTEGER} | \{{nCn\}} ) )
    | (?P<period> (?<![\^b])d\(n\) )""",
    re.VERBOSE,
)
_JUXTAPOSITION = re.compile(rf"{_OPERAND_END}[^-+*/^=,)\]}}]")  # a fast filter: each ambiguity has adjacent operands

_LABEL = r"(?:[0-9]{1,3}(?:\.[0-9]{1,3})?[a-z]?|[A-Za-z]|[ivx]{2,4})"
_LIST_MARKER = re.compile(
    rf"""\s*(?: (?:\({_LABEL}\)|\[{_LABEL}\]) (?= \s+(?:[^-+*/^=×·÷−\s\\]|[-−]\S|\\(?!cdot|times|div)) | [A-Za-z$] )
        | {_LABEL}(?:\)|[.:](?![0-9]|\w+\s*=|\\(?:overline|bar|dot)|\([0-9]+\)\s*[-+*/=^]|\.\.|=))
        | [*•·◦▪](?=\s)
        | [-+–](?=\s+(?:\$|\\[(\[])|\s[^\\$]*$) )""",  # in LaTeX, SymPy writes a space after a leading sign
    re.VERBOSE,
)
_EQUATION_NUMBER = re.compile(r"(?:(?<=[0-9)\]}$])\s|quad)\s*(\([0-9]{1,3}\))\Z")


def reject_numbering(text: str) -> None:
    """Raise InputError if `text` has a list marker or an equation number, which would parse as a factor or a sign."""
    if (marker := _LIST_MARKER.match(text)) and "=" in text:
        marker_text = marker[0].strip()
        alternative = "close the space after it" if marker_text in "-+–" else "put an operator after it"
        hint = f", or {alternative}" if marker_text[0] in "-+–([" else ""
        raise make_column_error(
            text.index(marker_text), f"{quote_text(marker_text)} may be a list marker: remove it{hint}"
        )
    if " (" in text[-9:] and (number := _EQUATION_NUMBER.search(text.rstrip(), len(text) - 40)) and "=" in text:
        raise make_column_error(
            number.start(1), f"{quote_text(number[1])} may number the equation: remove it, or put * before it"
        )


def reject_ambiguities(tokens: TokenStream, functions: FunctionSet) -> None:
    """Raise TokenError at an ambiguous token of `tokens`. `functions` supplies the suggested names."""
    lexemes, types, _ = tokens
    distinct_lexemes = set(lexemes)
    is_juxtaposed = _JUXTAPOSITION.search(types)
    has_letter_d = (is_juxtaposed or "w" in types) and any(lexeme[0] in "dD𝑑𝐷" for lexeme in distinct_lexemes)
    if has_letter_d and (derivative_index := find_derivative(tokens)) is not None:
        raise TokenError(derivative_index, describe_category(DERIVATIVE))
    if is_juxtaposed:
        _reject_juxtapositions(tokens, functions)
    if "of" in distinct_lexemes:
        for index, lexeme in enumerate(lexemes):
            if lexeme == "of" and (index == 0 or tokens.values[index - 1] != PERCENT):
                raise TokenError(index, "cannot read 'of', except after a percentage")
    if "w" in types:
        products = find_likely_products(
            {lexeme for lexeme, token_type in zip(lexemes, types, strict=True) if token_type in "vuw"}
        )
        for index, lexeme in enumerate(lexemes):
            if lexeme in products:
                raise TokenError(index, describe_invalid_lexeme(lexeme))
    for name in distinct_lexemes & SHORT_GREEK:
        if distinct_lexemes.issuperset(name):
            raise TokenError(lexemes.index(name), describe_invalid_lexeme(name))
    if "o" in distinct_lexemes and (exponent := re.search(r"\^[{(]?o(?!\w)", "".join(lexemes))):
        index = lexemes.index("o")
        raise TokenError(
            index, f"{quote_text(exponent[0])} may mean degrees: " + format_alternatives("30°", "30^Symbol('o')")
        )
    if "e" in types:
        for index, lexeme in enumerate(lexemes):
            if types[index] in "nd" and len(lexeme) > 3 and SIGNED_SCIENTIFIC.fullmatch(lexeme):
                raise TokenError(index, describe_ambiguous_e(lexeme))


def _reject_juxtapositions(tokens: TokenStream, functions: FunctionSet) -> None:
    """Raise TokenError for adjacent operands that may not be a product."""
    lexemes = tokens.lexemes
    ambiguities = [
        match for match in _AMBIGUITY.finditer(tokens.types) if r"\choose" not in lexemes[slice(*match.span())]
    ]
    for ambiguity in ambiguities:
        if message := describe_unsupported(lexemes[ambiguity.start()]):
            raise TokenError(ambiguity.start(), message)
    if ambiguities:
        raise TokenError(ambiguities[0].start(), _describe_ambiguity(ambiguities[0], tokens, functions))


def _describe_ambiguity(ambiguity: re.Match[str], tokens: TokenStream, functions: FunctionSet) -> str:
    group_name, index = ambiguity.lastgroup, ambiguity.start()
    lexeme = tokens.lexemes[index]
    numbers = [tokens.lexemes[number] for number in range(*ambiguity.span()) if tokens.types[number] in NUMBERS]
    if group_name == "mixed_number":
        integer, fraction = numbers[0], "/".join(numbers[1:])
        hint = format_alternatives(f"({integer} + {fraction})", f"{integer}*({fraction})")
        return f"{quote_text(integer)} and the fraction after it may be a sum or a product: {hint}"
    if group_name == "derivative":
        return describe_category(DERIVATIVE)
    if group_name == "period":
        hint = format_alternatives(rf"{lexeme}\overline{{{numbers[1]}}}", f"{lexeme}*{numbers[1]}")
        return f"{quote_text(f'{lexeme}({numbers[1]})')} may be a repeating decimal or a product: {hint}"
    is_call = group_name == "function" or tokens.types[index + 1 : index + 2] == "("
    return describe_unknown_function(lexeme, functions) if is_call else describe_invalid_lexeme(lexeme)
