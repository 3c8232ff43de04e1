"""Notation with two common readings. It is accepted if both get the same verdict, and is otherwise an error."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..common.oracle_hook import is_true
from ..expressions.functions import FunctionSet
from ..expressions.grammar import BLANK, STATEMENTS, UNARY_FUNCTIONS
from ..expressions.statements import attach_conditions
from ..expressions.tree import EquationTree
from .lexer import LEAVES, TokenStream, format_alternatives, make_column_error
from .located_lexemes import Lexeme, LexemeParser, classify_leniently, list_top_level_indices, match_brackets
from .tree_builders import Head, make_leaf, make_literal, make_node

_POWER_AFTER_BRACKET = re.compile(r"[)\]][\^s]")
_MAX_POSITIVE_VARIABLES = 20


class _Power(NamedTuple):
    """The token indices of a call with a power, such as `ln(2x)^2`."""

    head: int
    opening: int  # the bracket of the argument
    operator: int  # the ^, or the superscript
    stop: int  # after the exponent


def can_be_judged(tree: EquationTree) -> bool:
    """Return whether `tree` is a statement without a blank."""
    return tree.func in STATEMENTS and all(node.func != BLANK for node in tree.preOrder())


def parse_unambiguously(
    lexemes: Sequence[Lexeme], parse: LexemeParser, functions: FunctionSet, *, is_latex: bool
) -> EquationTree:
    """Return `parse(lexemes)`. Raise InputError if it is true and another common reading is not, or the reverse."""
    tree = parse(lexemes)
    texts = {lexeme.text.lower() for lexeme in lexemes}
    has_both_logarithms = {"log", "ln"} <= texts
    if not has_both_logarithms and not (is_latex and not texts.isdisjoint("^²³")):
        return tree
    tokens = classify_leniently(lexemes, functions)
    has_power = is_latex and _POWER_AFTER_BRACKET.search(tokens.types)
    stops = match_brackets(tokens.types) if has_power or has_both_logarithms else []
    logarithms = _list_bare_logarithms(tokens, stops) if has_both_logarithms else []
    powers = _list_powers_of_calls(tokens, stops) if has_power else []
    if not (logarithms or powers) or not can_be_judged(tree):
        return tree

    is_default_true = is_true(tree)
    if is_default_true:  # the brackets of \sin(x)^2 would be redundant if the power were inside the function
        powers = [power for power in powers if power.operator > power.opening + 3]
    alternatives = []
    if logarithms:
        decimal = [
            lexeme._replace(text="log10") if index in logarithms else lexeme for index, lexeme in enumerate(lexemes)
        ]
        decimal_tree = parse(decimal)
        message = (
            f"'log' beside 'ln' may be ln or log10, and the verdicts differ: {format_alternatives(tree, decimal_tree)}"
        )
        alternatives.append((decimal_tree, lexemes[min(logarithms)].offset, message))
    if powers:
        message = _describe_power(tokens.lexemes, powers[0])
        alternatives.append((parse(_move_powers_inside(lexemes, powers)), lexemes[powers[0].operator].offset, message))
    for alternative, offset, message in alternatives:
        if is_true(alternative) != is_default_true:
            raise make_column_error(offset, message)
    if not is_default_true and not _is_true_for_positive_variables(tree):
        # No reading is true. The evidence is most useful for the one that lacks only a condition.
        return next((other for other, _, _ in alternatives if _is_true_for_positive_variables(other)), tree)
    return tree


def _is_true_for_positive_variables(statement: EquationTree) -> bool:
    names = statement.extractVars()
    conditions = (make_node("Gt", make_leaf("Symbol", name), make_literal(0)) for name in names)
    return 0 < len(names) <= _MAX_POSITIVE_VARIABLES and is_true(attach_conditions(statement, conditions))


def _list_bare_logarithms(tokens: TokenStream, stops: Sequence[int]) -> set[int]:
    """Return the index of each `log` that has no base, neither as a subscript nor as a second argument."""
    types = tokens.types + "$$"
    indices = set()
    for index, text in enumerate(tokens.lexemes):
        if text.lower() == "log":
            opening = index + 1 + (types[index + 1] == "s")
            if types[opening] == "^":
                opening = stops[opening + 1]
            inner_indices = list_top_level_indices(stops, opening + 1, stops[opening])
            if all(types[inner] != "," for inner in inner_indices):
                indices.add(index)
    return indices


def _list_powers_of_calls(tokens: TokenStream, stops: Sequence[int]) -> list[_Power]:
    """Return each power after the bracket of a function whose brackets are optional, such as `sin` and `ln`."""
    types = tokens.types + "$$"
    powers = []
    for index, head in enumerate(tokens.values):
        if types[index] == "b":
            opening = stops[index + 1]
        elif isinstance(head, Head) and head.name in (*UNARY_FUNCTIONS, "log"):
            opening = index + 1
        else:
            continue
        if types[opening] not in "([" or types[operator := stops[opening]] not in "^s":
            continue
        if any(types[inner] == "," for inner in list_top_level_indices(stops, opening + 1, operator)):
            continue
        if types[operator] == "s":
            powers.append(_Power(index, opening, operator, operator + 1))
        elif types[operator + 1] in LEAVES + "{(":
            powers.append(_Power(index, opening, operator, stops[operator + 1]))
    return powers


def _move_powers_inside(lexemes: Sequence[Lexeme], powers: Sequence[_Power]) -> list[Lexeme]:
    """Return `lexemes` with brackets that make each of `powers` part of its function's argument."""
    insertions = [(power.opening, "(") for power in powers] + [(power.stop, ")") for power in powers]
    bracketed = list(lexemes)
    for index, bracket in sorted(insertions, reverse=True):
        bracketed.insert(index, Lexeme(bracket, lexemes[index - 1].offset))
    return bracketed


def _describe_power(texts: Sequence[str], power: _Power) -> str:
    head, argument, exponent = (
        "".join(f"\\{text} " if text.isalpha() and len(text) > 1 else text for text in texts[start:stop])
        for start, stop in pairwise(power)
    )
    head = head.replace("log_", "\\log_").strip()
    hint = format_alternatives(f"({head}{argument}){exponent}", f"{head}({argument}{exponent})")
    return f"the power may apply to the function or to its argument, and the verdicts differ: {hint}"
