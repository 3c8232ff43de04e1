"""Lexemes with their offsets in the input. Rewrites move and insert these, and errors still name the right column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..common.errors import InputError
from ..expressions.functions import FunctionSet
from ..expressions.tree import EquationTree
from .lexer import BRACKETS, CLOSING_BRACKETS, TokenStream, TokenValue, classify_lexemes, get_classifier

UNKNOWN_TYPE = "?"


class Lexeme(NamedTuple):
    """A lexeme's `text`, and the zero-based character `offset` at which an error in it is reported."""

    text: str
    offset: int


LexemeParser = Callable[[Sequence[Lexeme]], EquationTree]


def make_lexemes(texts: Iterable[str], offset: int) -> list[Lexeme]:
    """Return a lexeme at `offset` for each of `texts`."""
    return [Lexeme(text, offset) for text in texts]


def classify_leniently(lexemes: Sequence[Lexeme], functions: FunctionSet) -> TokenStream:
    """Return the token stream of the non-empty `lexemes`. An invalid one gets UNKNOWN_TYPE, and raises no error."""
    classify = get_classifier(functions)

    def classify_lexeme(text: str) -> tuple[str, TokenValue]:
        try:
            return ("+", None) if text in ("±", "∓") else classify(text)
        except InputError:
            return UNKNOWN_TYPE, None

    return classify_lexemes([lexeme.text for lexeme in lexemes], classify_lexeme, functions)


def match_brackets(types: str) -> list[int]:
    """Return for each index of `types` the index after its token, or after the bracket group that it opens.

    Bracket types need not match, as in (0, 1]. An unclosed bracket counts as a single token.
    """
    stops = list(range(1, len(types) + 1))
    open_indices = []
    for index, token_type in enumerate(types):
        if token_type in BRACKETS:
            open_indices.append(index)
        elif token_type in CLOSING_BRACKETS and open_indices:
            stops[open_indices.pop()] = index + 1
    return stops


def list_top_level_indices(stops: Sequence[int], start: int, stop: int) -> list[int]:
    """Return the first index of each token or group from `start` to `stop`. `stops` comes from `match_brackets`."""
    indices = []
    while start < stop:
        indices.append(start)
        start = stops[start]
    return indices
