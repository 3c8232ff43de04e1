"""Tokenize LaTeX source, without its verbatim text.

Only pylatexenc's tokenizer is used: its node parser is recursive, and takes quadratic time in the length of a file.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream
from pylatexenc.macrospec import LatexContextDb

_SPECIAL_CHARACTER = re.compile(r"[\\%${}\[\]#\n]")
_ENVIRONMENT_NAME = re.compile(r"[ \t]*\{([\w* .@-]{1,80})\}")
_VERBATIM_ENVIRONMENT = re.compile(r"[BL]?[Vv]erbatim\*?|lstlisting|minted|comment|alltt|filecontents\*?")
_BRACED_TEXT = r"\{[^{}\n]*\}"
_DELIMITED_TEXT = r"(?P<delimiter>[^\w\s]).*?(?:(?P=delimiter)|$)"
_OPTIONS = r"(?:\[[^\]\n]{0,200}\])?"
_VERBATIM_ARGUMENTS = {
    command: re.compile(pattern, re.MULTILINE)
    for command, pattern in {
        r"\verb": rf"\*?{_DELIMITED_TEXT}",
        r"\lstinline": rf"{_OPTIONS}(?:{_BRACED_TEXT}|{_DELIMITED_TEXT})",
        r"\mintinline": rf"{_OPTIONS}{_BRACED_TEXT}(?:{_BRACED_TEXT}|{_DELIMITED_TEXT})",
        r"\url": _BRACED_TEXT,
        r"\href": _BRACED_TEXT,
    }.items()
}
_CONTEXT = LatexContextDb()  # empty, since no command's arguments are parsed here

SKIP_DIRECTIVE = "% no-check"


class Token(NamedTuple):
    r"""A command, `\begin{name}`, `\end{name}`, `$$`, a special character, or other text within one line."""

    text: str
    line: int
    expansion_depth: int = 0  # the number of nested macro calls that produced it
    is_expandable: bool = True  # False for a built-in command that `\let` has saved


def tokenize_latex(source: str, first_line: int = 1, *, strips_comments: bool = True) -> Iterator[Token]:
    """Yield the tokens of `source`. Unless `strips_comments`, `%` is a token, and so is the text after it."""
    walker = LatexWalker(source, latex_context=_CONTEXT)
    parsing_state = walker.make_parsing_state()
    offset, line = 0, first_line
    while match := _SPECIAL_CHARACTER.search(source, offset):
        start, text = match.start(), match[0]
        if start > offset:
            yield Token(source[offset:start], line)
        if text == "%" and not strips_comments:
            if source.startswith(SKIP_DIRECTIVE, start):
                yield Token(SKIP_DIRECTIVE, line)
        elif text in "\\$%":
            try:
                token = walker.get_token(start, environments=False, parsing_state=parsing_state)
            except LatexWalkerEndOfStream:  # a backslash is the last character
                return
            if token.tok != "comment":
                text = f"\\{token.arg}" if token.tok == "macro" else token.arg
            else:
                offset = start + 1 + len(token.arg)
                # An empty token is not whitespace, so a comment line is not a paragraph break.
                yield Token(SKIP_DIRECTIVE if source.startswith(SKIP_DIRECTIVE, start) else "", line)
                continue
        offset = start + len(text)
        verbatim_end = None
        if text in (r"\begin", r"\end") and (name := _ENVIRONMENT_NAME.match(source, offset)):
            if text == r"\begin" and _VERBATIM_ENVIRONMENT.fullmatch(name[1]):
                closing_offset = source.find(rf"\end{{{name[1]}}}", offset)
                verbatim_end = len(source) if closing_offset < 0 else closing_offset
            text, offset = f"{text}{{{name[1]}}}", name.end()
        elif text in _VERBATIM_ARGUMENTS and (argument := _VERBATIM_ARGUMENTS[text].match(source, offset)):
            verbatim_end = argument.end()
        if verbatim_end is None:
            yield Token(text, line)
        else:
            offset = verbatim_end
        line += source.count("\n", start, offset)
    if offset < len(source):
        yield Token(source[offset:], line)


def is_control_word(text: str) -> bool:
    return text[:1] == "\\" and text[1:].isalpha()
