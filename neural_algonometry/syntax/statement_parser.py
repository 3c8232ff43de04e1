"""Parse one statement: its tokens, sides, decimals and conditions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import starmap

from ..common.errors import InputError
from ..expressions.decimal_padding import has_variables, is_padding_unsafe
from ..expressions.functions import FunctionSet
from ..expressions.grammar import CONDITIONS, EQUALITY, NUMBER, STATEMENTS
from ..expressions.literals import FLOAT_SPELLINGS, match_bare_number
from ..expressions.names import SHORT_GREEK
from ..expressions.statements import Statement
from ..expressions.tree import EquationTree
from .ambiguity import reject_ambiguities, reject_numbering
from .condition_parser import find_conditions_start, parse_conditions
from .latex_lexer import is_latex, tokenize_latex
from .leading_conditions import has_leading_conditions, move_leading_conditions, normalize_prose
from .lexer import (
    TOKEN_PATTERN,
    TokenError,
    TokenStream,
    classify_lexemes,
    get_classifier,
    make_column_error,
    parse_number,
    split_implicit_products,
)
from .located_lexemes import Lexeme
from .parser import parse_sides
from .plus_minus import SIGN_CASES, parse_signs
from .readings import parse_unambiguously
from .substitutions import apply_conditions, replace_at_keyword
from .sum_expansion import expand_sums
from .sum_notation import SUM_LEXEMES, contains_sum, remove_placeholders, rewrite_sums
from .tree_builders import make_equality, make_leaf
from .unsupported import INEQUALITY, describe_category

_MAX_CACHED_CHARACTERS = 200
# LaTeX, scientific notation, and decimals other than the Float constant, whose padding depends on the whole equation.
_CONTEXT_DEPENDENT_TEXT = re.compile(r"[\\$]|Number|[0-9][eE]|\.(?:(?<!\b0\.)|(?!7\b))")
_INDEPENDENT_TOKEN_TYPES = frozenset("ndvcef+-*/^(),")
_REWRITTEN_LEXEMES = frozenset((*SIGN_CASES, *SUM_LEXEMES))
BLANK_ERROR = "only an equation to complete may have a blank"


def parse_statement(text: str, allow_blank: bool, functions: FunctionSet) -> EquationTree:
    """Return the tree of `text`, which is one statement or expression. `allow_blank` permits `_`."""
    reject_numbering(text)
    left, separator, right = text.partition(" = ")
    is_cacheable = separator and len(text) <= _MAX_CACHED_CHARACTERS
    has_both_logarithms = "ln" in (lowercase := text.lower()) and "log" in lowercase
    if is_cacheable and not has_both_logarithms and not _CONTEXT_DEPENDENT_TEXT.search(text):
        left_tree = _parse_independent_side(left, functions)
        if left_tree and (right_tree := _parse_independent_side(right, functions)):
            return make_equality(left_tree, right_tree)
    if "at" in text:
        text = replace_at_keyword(text)
    is_latex_text, is_prefixed = is_latex(text), has_leading_conditions(text)
    if is_prefixed:
        text = normalize_prose(text)
    is_plain = not (is_latex_text or is_prefixed or has_both_logarithms)
    if is_plain and _REWRITTEN_LEXEMES.isdisjoint(texts := TOKEN_PATTERN.findall(text)):
        try:  # plain infix, whose offsets only an error needs
            return _parse_texts(_remove_full_stop(texts), allow_blank, functions)
        except TokenError as error:
            raise make_column_error(_tokenize_infix(text)[error.index].offset, error.message) from None
    lexemes = list(starmap(Lexeme, tokenize_latex(text, functions))) if is_latex_text else _tokenize_infix(text)
    lexemes = lexemes[: len(_remove_full_stop([lexeme.text for lexeme in lexemes]))]
    if is_prefixed:
        lexemes = move_leading_conditions(lexemes, functions)
    parse_case = partial(_parse_lexemes, allow_blank=allow_blank, functions=functions)
    return parse_unambiguously(lexemes, partial(parse_signs, parse=parse_case), functions, is_latex=is_latex_text)


def _tokenize_infix(text: str) -> list[Lexeme]:
    return [Lexeme(match[0], match.start()) for match in TOKEN_PATTERN.finditer(text)]


def _remove_full_stop(texts: list[str]) -> list[str]:
    """Return the lexemes `texts` without the full stop of a sentence. Raise InputError if none remain."""
    if texts and texts[-1] == ".":
        texts = texts[:-1]
    if not texts:
        raise InputError("the equation is empty")
    return texts


def _parse_lexemes(lexemes: Sequence[Lexeme], allow_blank: bool, functions: FunctionSet) -> EquationTree:
    """Return the tree of `lexemes`, which have no ± and no leading conditions, with its sums and products expanded."""
    if has_sums := contains_sum(lexemes, functions):
        lexemes = rewrite_sums(lexemes, functions)
    try:
        tree = _parse_texts([lexeme.text for lexeme in lexemes], allow_blank, functions, has_sums=has_sums)
    except TokenError as error:
        message = remove_placeholders(str(error.message)) if has_sums else error.message
        raise make_column_error(lexemes[error.index].offset, message) from None
    return expand_sums(tree) if has_sums else tree


def _parse_texts(
    texts: list[str], allow_blank: bool, functions: FunctionSet, *, has_sums: bool = False
) -> EquationTree:
    """Return the tree of the lexemes `texts`, or raise TokenError with an index into them."""
    classify = get_classifier(functions)
    factors: list[list[str]] = []
    try:
        tokens = classify_lexemes(texts, classify, functions)
        if "p" in tokens.types or "w" in tokens.types:
            factors = split_implicit_products(tokens)
            tokens = classify_lexemes([factor for product in factors for factor in product], classify, functions)
        if "_" in tokens.types and not allow_blank:
            raise TokenError(tokens.types.index("_"), BLANK_ERROR)
        reject_ambiguities(tokens, functions)
        return _build_tree_with_decimals(tokens, has_sums=has_sums) if "d" in tokens.types else _build_tree(tokens)
    except TokenError as error:
        if factors:
            error.index = [index for index, product in enumerate(factors) for _ in product][error.index]
        raise


@lru_cache(maxsize=1 << 16)
def _parse_independent_side(text: str, functions: FunctionSet) -> EquationTree | None:
    """Return the tree of the side `text`, or None if it is invalid or its meaning could depend on the other side.

    The sides in a generated file recur, so this cache saves most of the parsing.
    """
    try:
        lexemes = TOKEN_PATTERN.findall(text)
        if not lexemes or is_latex(text):
            return None
        tokens = classify_lexemes(lexemes, get_classifier(functions), functions)
        if not _INDEPENDENT_TOKEN_TYPES.issuperset(tokens.types) or not SHORT_GREEK.isdisjoint(lexemes):
            return None
        reject_ambiguities(tokens, functions)
        tree = _build_tree_with_decimals(tokens) if "d" in tokens.types else _build_tree(tokens)
    except (TokenError, InputError):
        return None
    return None if tree.func in STATEMENTS else tree


def _build_tree(tokens: TokenStream) -> EquationTree:
    types = tokens.types
    stop = find_conditions_start(types)
    if (comparison := types.find("<", 0, stop)) >= 0:
        raise TokenError(comparison, describe_category(INEQUALITY))
    is_boxed = types[0] == "{" and types[stop - 1] == "}" and _has_unclosed_brace(types.partition("=")[0])
    sides = parse_sides(tokens, 1, stop - 1) if is_boxed else parse_sides(tokens, 0, stop)
    tree = sides[0] if len(sides) == 1 else make_equality(*sides) if len(sides) == 2 else Statement(tuple(sides)).tree
    if tree.func in CONDITIONS:
        raise TokenError(0, describe_category(INEQUALITY))
    if stop == len(types):
        return tree
    if tree.func not in STATEMENTS:
        raise TokenError(stop, "conditions come after an equation, as in 'sqrt(x**2) = x for x > 0'")
    return apply_conditions(tree, parse_conditions(tokens, stop))


def _has_unclosed_brace(left_side: str) -> bool:
    """Return whether `left_side` leaves a brace open, as in `\\boxed{a = b}` and unlike `{a} = {b}`."""
    return left_side.count("{") > left_side.count("}")


def _build_tree_with_decimals(tokens: TokenStream, *, has_sums: bool = False) -> EquationTree:
    """Build the tree in which each decimal is the Float constant, is padded to two places, or keeps its digits."""
    lexemes, types, values = tokens
    unpadded = {
        index: parse_number(lexemes[index], pad=False) for index, token_type in enumerate(types) if token_type == "d"
    }
    digits = {number.varname for number in unpadded.values()}
    call_indices = [
        index for index, token_type in enumerate(types) if token_type == "c" and lexemes[index].startswith(f"{NUMBER}(")
    ]
    if len(digits) == 1 and digits <= FLOAT_SPELLINGS and not call_indices:  # 0.7, with no other decimal
        unpadded = dict.fromkeys(unpadded, make_leaf("Float", *digits))
    elif not has_sums and "=" not in types[find_conditions_start(types) :]:  # a rewrite keeps the digits
        tree = _build_tree(tokens)
        if all(values[index] is number for index, number in unpadded.items()):
            return tree
        indices = sorted((*unpadded, *call_indices))
        tree = _remove_result_padding(tree, unpadded.get(indices[0]), unpadded.get(indices[-1]))
        if not is_padding_unsafe(tree):
            return tree
    return _build_tree(tokens._replace(values=[unpadded.get(index, value) for index, value in enumerate(values)]))


def _remove_result_padding(tree: EquationTree, *outer_numbers: EquationTree | None) -> EquationTree:
    """Unpad each side of `tree` that is a bare number. `outer_numbers` are the text's first and last, unpadded."""
    if tree.func != EQUALITY or has_variables(tree):
        return tree
    sides = list(tree.args)
    for index, (side, unpadded) in enumerate(zip(tree.args, outer_numbers, strict=True)):
        if unpadded and (bare := match_bare_number(side)):
            sides[index] = (
                side.replace_args([unpadded if arg is bare[1] else arg for arg in side.args]) if side.args else unpadded
            )
    return tree.replace_args(sides)
