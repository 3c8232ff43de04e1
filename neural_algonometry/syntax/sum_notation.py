"""Rewrite each notation for a finite sum or product as a placeholder call, which the parser reads like any other.

`∑_{k=a}^{b} term` and `sum(term, k, a, b)` become `Add(marker, k, a, b, term)`. The marker is a reserved variable.
`sum_expansion` replaces these calls once the substitutions and the enclosing indices have determined the bounds.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ..common.errors import InputError, quote_text
from ..expressions.functions import FunctionSet
from ..expressions.names import can_be_product
from .lexer import CLOSING_BRACKETS, OPERAND_ENDS, make_column_error
from .located_lexemes import Lexeme, classify_leniently, list_top_level_indices, make_lexemes, match_brackets
from .unsupported import describe_category

MARKERS = {"sum": "Σ_placeholder", "product": "Π_placeholder"}
_OPERATORS = {
    **dict.fromkeys(("∑", "Σ", "∑_", "Σ_", "sum_"), "sum"),
    **dict.fromkeys(("∏", "Π", "∏_", "Π_", "prod_"), "product"),
}
_CALLS = {
    **dict.fromkeys(("sum", "Sum", "summation"), "sum"),
    **dict.fromkeys(("prod", "product", "Product"), "product"),
}
SUM_LEXEMES = frozenset((*_OPERATORS, *_CALLS))
_MAX_OPERATORS = 50  # each costs one pass over the lexemes
_TERM_TERMINATORS = "=,;<@" + CLOSING_BRACKETS
_SUBSCRIPT_CHARACTERS = frozenset("₀₁₂₃₄₅₆₇₈₉₋₌ᵢⱼₖₗₘₙₚᵣₛₜ")


class _Parts(NamedTuple):
    """The lexemes of one sum or product. `stop` is the index after its last one."""

    variable: Sequence[Lexeme]
    lower: Sequence[Lexeme]
    upper: Sequence[Lexeme]
    term: Sequence[Lexeme]
    stop: int


def contains_sum(lexemes: Sequence[Lexeme], functions: FunctionSet) -> bool:
    """Return whether `lexemes` has a sum or a product. A variable or a function of `functions` may be named `sum`."""
    return any(
        text in SUM_LEXEMES and _is_operator(lexemes, index, functions) for index, (text, _) in enumerate(lexemes)
    )


def rewrite_sums(lexemes: Sequence[Lexeme], functions: FunctionSet) -> list[Lexeme]:
    """Return `lexemes` with each sum and product as a placeholder call. Raise InputError if one is malformed."""
    rewritten = _normalize_subscripts(lexemes)
    has_index_i = False
    for count in range(_MAX_OPERATORS + 1):
        # The outermost first, since a product's term is ambiguous if it contains another operator.
        start = next((index for index in range(len(rewritten)) if _is_operator(rewritten, index, functions)), None)
        if start is None:
            break
        text, offset = rewritten[start]
        if count == _MAX_OPERATORS:
            raise make_column_error(offset, f"an equation may have at most {_MAX_OPERATORS} sums and products")
        reader = _SumReader(rewritten, start, functions)
        parts = reader.read_call() if text in _CALLS else reader.read_operator()
        has_index_i |= parts.variable[0].text == "i"
        call = make_lexemes(("Add", "(", f"Symbol('{MARKERS[reader.name]}')"), offset)
        for argument in (parts.variable, parts.lower, parts.upper, parts.term):
            call += (Lexeme(",", offset), *argument)
        rewritten[start : parts.stop] = (*call, Lexeme(")", offset))
    return [factor for lexeme in rewritten for factor in _convert_i_to_variable(lexeme)] if has_index_i else rewritten


def _is_operator(lexemes: Sequence[Lexeme], index: int, functions: FunctionSet) -> bool:
    text = lexemes[index].text
    if text in _CALLS:
        return text not in functions.user_defined and index + 1 < len(lexemes) and lexemes[index + 1].text == "("
    return text in _OPERATORS


def _normalize_subscripts(lexemes: Sequence[Lexeme]) -> list[Lexeme]:
    """Return `lexemes` with each lower limit as `_` and a group, as in LaTeX: also those of `Σ_{k=1}` and `∑ₖ₌₁`."""
    normalized: list[Lexeme] = []
    index = 0
    while index < len(lexemes):
        text, offset = lexemes[index]
        index += 1
        if text.startswith("_{"):
            normalized += make_lexemes(filter(None, ("_", "{", text[2:])), offset)
            continue
        normalized.append(Lexeme(text, offset))
        if text in _OPERATORS and text.endswith("_"):
            normalized.append(Lexeme("_", offset))
        elif text in _OPERATORS:
            subscript = ""
            while index < len(lexemes) and lexemes[index].text in _SUBSCRIPT_CHARACTERS:
                subscript += unicodedata.normalize("NFKC", lexemes[index].text)
                index += 1
            if subscript:
                texts = subscript.replace("=", " = ").replace("−", " - ").split()
                normalized += make_lexemes(("_", "{", *texts, "}"), offset)
    return normalized


def _convert_i_to_variable(lexeme: Lexeme) -> list[Lexeme]:
    """Return the factors of `lexeme`, in which `i` is a variable and not the imaginary unit."""
    text, offset = lexeme
    if text == "i" or (len(text) == 2 and "i" in text and can_be_product(text)):
        return make_lexemes(("Symbol('i')" if letter == "i" else letter for letter in text), offset)
    return [lexeme]


class _SumReader:
    """Finds the parts of the sum or product at index `start` of `lexemes`."""

    def __init__(self, lexemes: Sequence[Lexeme], start: int, functions: FunctionSet) -> None:
        self.lexemes, self.start = lexemes, start
        self.name = _OPERATORS.get(lexemes[start].text) or _CALLS[lexemes[start].text]
        self.types = classify_leniently(lexemes, functions).types + ",,"  # so that looking ahead needs no check
        self.stops = match_brackets(self.types)

    def read_call(self) -> _Parts:
        """Read `sum(term, k, a, b)` or SymPy's `Sum(term, (k, a, b))`."""
        opening = self.start + 1
        spans = self.split_group(opening, ",")
        if len(spans) == 2 and self.types[spans[1][0]] == "(" and self.stops[spans[1][0]] == spans[1][1]:
            spans[1:] = self.split_group(spans[1][0], ",")
        if len(spans) != 4:
            example = f"{self.lexemes[self.start].text}(k^2, k, 1, 4)"
            raise self.make_error(f"a {self.name} takes a term, an index and two bounds, as in '{example}'")
        term, variable, lower, upper = (self.lexemes[first:last] for first, last in spans)
        return self.validate_parts(_Parts(variable, lower, upper, term, self.stops[opening]))

    def read_operator(self) -> _Parts:
        """Read `∑_{k=a}^{b} term`, with the limits in either order, or `∑_{a <= k <= b} term`."""
        cursor = self.start + 1
        limits: list[Sequence[Lexeme]] = []
        upper: Sequence[Lexeme] = ()
        while True:
            if self.types[cursor] == "_" and self.types[cursor + 1] in "{(" and not limits:
                limits = self.read_lower_limit(cursor + 1)
                cursor = self.stops[cursor + 1]
            elif self.types[cursor] in "^s" and not upper:
                upper, cursor = self.read_upper_limit(cursor)
            else:
                break
        if upper:
            limits.append(upper)
        if len(limits) != 3:
            if any(text in ("oo", "∞") for text, _ in upper):
                raise self.make_error(describe_category(f"an infinite {self.name}"))
            raise self.make_error(f"a {self.name} needs an index and two bounds, as in '_{{k=1}}^{{4}}'")
        stop = self.find_term_stop(cursor)
        return self.validate_parts(_Parts(limits[0], limits[1], limits[2], self.lexemes[cursor:stop], stop))

    def read_lower_limit(self, opening: int) -> list[Sequence[Lexeme]]:
        """Return the index and the bounds in the group at `opening`, or nothing if it has another form."""
        spans = self.split_group(opening, "=<")
        operands = [self.lexemes[first:last] for first, last in spans]
        relations = [self.lexemes[last] for _, last in spans[:-1]]
        if [text for text, _ in relations] == ["="]:
            return operands
        if (
            len(relations) == 1
            and relations[0].text in (">", ">=", "≥", "⩾")
            and self.types[self.stops[opening]] != "^"
        ):
            raise self.make_error(describe_category(f"an infinite {self.name}"))
        if len(relations) != 2 or not all(text in ("<", "<=", "≤", "⩽") for text, _ in relations):
            return []
        lower, upper = (
            [*bound, *make_lexemes((sign, "1"), relation.offset)] if relation.text == "<" else bound
            for bound, sign, relation in zip(operands[::2], "+-", relations, strict=True)
        )
        return [operands[1], lower, upper]

    def read_upper_limit(self, index: int) -> tuple[Sequence[Lexeme], int]:
        """Return the bound that the `^` or the superscript at `index` introduces, and the index after it."""
        text, offset = self.lexemes[index]
        if self.types[index] == "s":
            return make_lexemes(unicodedata.normalize("NFKC", text).replace("−", "- ").split(), offset), index + 1
        stop = self.stops[index + 1]
        bound = self.lexemes[index + 1 : stop]
        if self.types[index + 1] == self.types[stop] == "n" and bound[0].offset == self.lexemes[stop].offset:
            digits = bound[0].text + self.lexemes[stop].text
            raise self.make_error(f"TeX takes only the first digit of {quote_text(digits)} as the bound: add braces")
        return bound, stop

    def find_term_stop(self, start: int) -> int:
        """Return the index after the term at `start`, which extends to the next sign, relation or closing bracket."""
        index = start
        while (token_type := self.types[index]) not in _TERM_TERMINATORS:
            if index > start:
                if token_type in "+-" and self.types[index - 1] in OPERAND_ENDS + "p" and not self.is_limit_end(index):
                    break
                is_operator = self.lexemes[index].text in _OPERATORS
                if is_operator and self.name == "product" and self.lexemes[start].text not in _OPERATORS:
                    raise self.make_error("it is unclear where the term of this product ends: add brackets")
            index = self.stops[index]
        return index

    def is_limit_end(self, index: int) -> bool:
        """Return whether the limits of an inner operator end just before `index`, so that a sign there is unary."""
        operators = [first for first in range(self.start + 1, index) if self.lexemes[first].text in _OPERATORS]
        if not operators:
            return False
        cursor = operators[-1] + 1
        while cursor < index and self.types[cursor] in "_^s":
            cursor = cursor + 1 if self.types[cursor] == "s" else self.stops[cursor + 1]
        return cursor == index

    def split_group(self, opening: int, separators: str) -> list[tuple[int, int]]:
        """Return the spans between the top-level tokens of the types `separators` in the group at `opening`."""
        closing = self.stops[opening] - 1
        top_level = list_top_level_indices(self.stops, opening + 1, closing)
        cuts = [index for index in top_level if self.types[index] in separators]
        return [(first + 1, last) for first, last in zip((opening, *cuts), (*cuts, closing), strict=True)]

    def validate_parts(self, parts: _Parts) -> _Parts:
        if any(text in ("oo", "∞", "inf") for text, _ in (*parts.lower, *parts.upper)):
            raise self.make_error(describe_category(f"an infinite {self.name}"))
        if len(parts.variable) != 1:
            raise self.make_error(f"the index of a {self.name} must be one variable")
        if not (parts.lower and parts.upper and parts.term):
            raise self.make_error(f"this {self.name} is missing {'a bound' if parts.term else 'its term'}")
        return parts

    def make_error(self, message: str) -> InputError:
        return make_column_error(self.lexemes[self.start].offset, message)


def remove_placeholders(message: str) -> str:
    """Return the parser's error `message` without a hint that would show a placeholder."""
    message = message.replace("'Add'", "this sum or product")
    return f"{message.partition(': write')[0]}: add brackets" if "_placeh" in message else message
