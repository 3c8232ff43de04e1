"""Move the conditions before an equation behind it: `∀x > 0: a = b`, `If x > 0, then a = b`, `Let x = 2, a = b`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..expressions.functions import FunctionSet
from ..expressions.names import CONNECTIVES
from .lexer import TokenStream, make_column_error
from .located_lexemes import Lexeme, classify_leniently, list_top_level_indices, match_brackets

_TEXT_COMMAND = r"\\(?:text|textrm|textit|mbox|hbox)\s*\{"
_KEYWORDS = "for|if|let|given|assume|assuming|suppose|when|whenever|provided|with"
_LEADING_KEYWORD = re.compile(
    rf"(?:[\s$]|\\[(\[]|\\begin\{{\w+\*?\}}|\\displaystyle|{_TEXT_COMMAND})*"
    rf"(?:∀|\\forall|(?i:{_KEYWORDS})(?=[\s$\\}}])(?!\s*[+*/^=]))"
)
# Each replacement is padded to the length of its phrase, so that offsets stay valid.
_REPLACEMENTS = {
    **dict.fromkeys(("then", "we have", "we get"), ":"),
    **dict.fromkeys(("let", "assume", "assume that", "suppose", "suppose that", "given that", "provided that"), "for"),
    "such that": "and",
    "be": "is",
}
_PHRASE = re.compile(
    r"(?<![\w\\])(?:(?i:then|we have|we get|let|(?:assume|suppose)(?: that)?|(?:given|provided|such) that)(?!\w)"
    r"|be(?=\s+(?:an?\s|integer|real|positive|negative|non)))"
)
_TEXT_GROUP = re.compile(rf"{_TEXT_COMMAND}([^{{}}]*)\}}")
_MATH_DELIMITER = re.compile(r"\$|(?<!\\)\\[][()]|\\colon(?![A-Za-z])")
_NUMBER_SET = re.compile(r"S(?:\^(?:[-+]|\{[-+]\}))?")  # on token types
_SEPARATORS = (",", ";", r"\quad")
_TERMINATORS = (":", ".")


def has_leading_conditions(text: str) -> bool:
    """Return whether `text` starts with a quantifier or with a keyword such as `If`."""
    return bool(_LEADING_KEYWORD.match(text))


def normalize_prose(text: str) -> str:
    """Return `text`, at the same length, with its prose reduced to the lexers' keywords and to `:` for `then`."""
    text = _TEXT_GROUP.sub(lambda group: f"{group[1]} ".rjust(len(group[0])) if _is_prose(group[1]) else group[0], text)
    text = _MATH_DELIMITER.sub(lambda match: (":" if match[0] == r"\colon" else "").ljust(len(match[0])), text)
    return _PHRASE.sub(lambda phrase: _REPLACEMENTS[phrase[0].lower()].ljust(len(phrase[0])), text)


def _is_prose(content: str) -> bool:
    """Return whether the `content` of a text command has a phrase or punctuation that the LaTeX lexer rejects."""
    return bool(_PHRASE.search(content)) or content.strip() in _TERMINATORS


def move_leading_conditions(lexemes: Sequence[Lexeme], functions: FunctionSet) -> list[Lexeme]:
    """Return `lexemes`, which start with a keyword and conditions, with those conditions after the equation."""
    tokens = classify_leniently(lexemes, functions)
    start = _find_equation_start(tokens)
    if start is None:
        raise make_column_error(
            lexemes[0].offset, "expected a comma and an equation after the conditions, as in 'for x > 0, |x| = x'"
        )
    conditions = [
        Lexeme("," if text in _TERMINATORS else text.lower() if text.lower() in CONNECTIVES else text, offset)
        for text, offset in lexemes[:start]
    ]
    return [*lexemes[start:], *conditions]


def _find_equation_start(tokens: TokenStream) -> int | None:
    """Return the index of the first token of the equation, or None if no separator precedes one."""
    texts, types, _ = tokens
    indices = list_top_level_indices(match_brackets(types), 0, len(types))
    equals_indices = [index for index in indices if types[index] == "="]
    if not equals_indices:
        return None
    terminators = [index for index in indices if texts[index] in _TERMINATORS and index < equals_indices[-1]]
    first_candidate = max(terminators, default=0)
    start = None  # of the current clause
    last_start = None  # of the last clause with an equals sign
    for index in indices:
        if index < first_candidate:
            continue
        if texts[index] in _SEPARATORS or texts[index] in _TERMINATORS:
            start = index + 1
        elif number_set := _NUMBER_SET.match(types, index):  # spacing alone may follow it: ∀x ∈ ℝ \; a = b
            start = number_set.end()
        elif types[index] == "=" and start is not None:
            # A clause such as `y = 2` is a substitution, unless no equation follows it.
            is_substitution = types[start] == ";" or (types[start] in "vuw" and types[start + 1] == "=")
            if first_candidate or not is_substitution:
                return start
            last_start = start
    return last_start
