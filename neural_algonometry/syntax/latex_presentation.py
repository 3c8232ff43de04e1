"""Remove the LaTeX that changes only the appearance of a formula: colors, fonts, spacing, labels and comments."""

from __future__ import annotations

import re

from ..common.errors import quote_text
from .lexer import make_column_error

_DIMENSION = r"\s*-?[0-9.]+\s*(?:mu|pt|em|ex|mm|cm)"
_COLOR = r"\s*(?:\[[A-Za-z]+\]\s*)?\{[^{}]*\}"
_SIZE = r"\\(?:[bB]igg?[lrm]?|left|right)"
_PRESENTATION = re.compile(
    rf"""\\[\\%] | (?P<comment> (?<![0-9])(?<![0-9][ ])%[^\n%]*\n | (?<![0-9%])%[ %]*(?!of\b)[A-Za-z]{{2}}[^\n]* )
    | {_SIZE} \s* (?P<delimiter> \{{\s*(?:[][()|]|\\[{{}}]|\\[lr](?:floor|ceil|vert|brace|brack))\s*\}} )
    | (?P<space> \\(?:left|right)\s*\. | \\(?:m?kern|[hm]skip){_DIMENSION} | \\(?:text|mbox)\s*\{{\s*\}} )
    | (?P<punctuation> \\(?:text|textrm|mbox)\s*\{{\s*[.,;]\s*\}} )
    | \\(?: (?P<invisible> [hv]?phantom|tag|label|[hvm]space ) \*?
          | (?P<wrapper> (?:textcolor|colorbox){_COLOR}|[bx]?cancel|underline|smash|ensuremath|math(?:op|bin|rel|ord) )
          | (?P<bold> mathbf|boldsymbol|bm|pmb|textbf|mathbfit )
          | (?P<font> math(?:rm|it|sf|tt|normal) )
          | (?P<text> text(?:rm|it|sf|tt|up|normal)?|[hm]box )
          | (?P<brace> (?:under|over)brace )
        ) \s*(?=\{{)
    | (?P<switch> \\color{_COLOR} | \\(?:math)?bf(?=\s*[0-9])
        | \\(?:(?:math)?(?:rm|it|sf)|tiny|small|scriptsize|footnotesize|normalsize|[lL]arge|LARGE|[hH]uge)
        (?![A-Za-z]) (?!\s*d[a-z]?(?![A-Za-z])) )""",
    re.VERBOSE,
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_NUMERIC_TEXT = re.compile(r"(?=[^0-9]*[0-9])(?:[-−+0-9.,/\s]|\\[%,]|\{,\})+")
_NAME = re.compile(r"\s*[A-Za-z](?:[A-Za-z0-9]|\\_)*\s*")
_SCALAR = re.compile(r"(?<![_0-9])(?<!_\{)[0-9]|\\pi|^\s*(?:[-+=]|\\cdot|\\times)?\s*$")
_NESTED_MATH = re.compile(r"\s*(?:\\[A-Za-z]+\s*)?\$([^$]+)\$\s*")
_SUBSCRIPT_PREFIX = re.compile(r"_\s*\{?\s*$")
_PROSE = re.compile(r"[A-Za-z\s]{2,}")
_ARGUMENT_PREFIX = re.compile(r"(?:[_^]|\\(?:[dtc]?frac|[dt]?binom|sqrt|boxed|overline)|\\sqrt\s*\[[^][]*\])\s*$")
_FRACTION_PREFIX = re.compile(r"\\(?:[dtc]?frac|[dt]?binom)\s*$")
_SHORT_NUMERATOR = re.compile(r"\\(?:[dtc]?frac|[dt]?binom)(?:\s*[0-9]|\s+[A-Za-z]|\s*\\[A-Za-z]+)\s*$")
_LABEL_PREFIX = re.compile(r"\s*[_^]\s*(?:(?=\{)|\\text\s*(?=\{)|\w)")
_MAX_PREFIX_CHARACTERS = 60


def remove_presentation(text: str) -> str:
    """Return `text` with spaces for its presentational commands, so that each offset is unchanged."""
    return _Editor(text).remove_commands() if _PRESENTATION.search(text) else text


def _get_canonical_command(match: re.Match[str], content: str) -> str | None:
    """Return the command that the lexer needs for the prose or the name `content`, or None if it needs none."""
    if match["text"]:
        return None if _NUMERIC_TEXT.fullmatch(content) else r"\text"
    if match["bold"] == "textbf" and _PROSE.fullmatch(content):
        return r"\text"
    if match["font"] and _NAME.fullmatch(content):
        return r"\mathit" if match["font"] == "mathit" else r"\mathrm"
    if match["bold"] and not _SCALAR.search(content):
        reason = f"the bold {quote_text(content)} may be a vector or a matrix: write a scalar variable without bold"
        raise make_column_error(match.start(), reason)
    return None


class _Editor:
    """The `characters` of `text`, which are replaced in place."""

    def __init__(self, text: str) -> None:
        self.text, self.characters = text, list(text)
        self.closing_offsets: dict[int, int] = {}  # by the offset of the opening brace
        open_offsets = []
        for brace in _BRACE.finditer(text):
            if brace[0] == "{":
                open_offsets.append(brace.start())
            elif brace[0] == "}" and open_offsets:
                self.closing_offsets[open_offsets.pop()] = brace.start()
        self.opening_offsets = {closing: opening for opening, closing in self.closing_offsets.items()}

    def remove_commands(self) -> str:
        offset = 0
        while match := _PRESENTATION.search(self.text, offset):
            offset = match.end()
            if self.characters[match.start()] == " ":  # inside a removed label
                continue
            if match["comment"] or match["space"]:
                self.replace_span(*match.span())
            elif match["punctuation"]:
                self.replace_span(*match.span(), match[0][:-1].strip()[-1])
            elif match["delimiter"]:
                self.characters[match.start("delimiter")] = self.characters[offset - 1] = " "
            elif match["switch"]:
                self.remove_switch(match)
            elif match.lastgroup and offset in self.closing_offsets:
                offset = self.remove_command(match, offset, self.closing_offsets[offset])
        return "".join(self.characters)

    def remove_switch(self, match: re.Match[str]) -> None:
        """Remove a command such as `\\color{red}`, and the braces that only limit its scope."""
        self.replace_span(*match.span())
        if (opening := self.find_previous_offset(match.start())) in self.closing_offsets:
            self.remove_braces(opening, opening)
        if match.end() in self.closing_offsets:  # \color{red}{x}
            self.remove_braces(match.start(), match.end())

    def remove_command(self, match: re.Match[str], opening: int, closing: int) -> int:
        """Remove `match`, whose argument has braces at `opening` and `closing`. Return the next offset to search."""
        start = match.start()
        if match["invisible"]:
            self.replace_span(start, closing + 1)
            return closing + 1
        content = self.text[opening + 1 : min(closing, opening + 1100)]
        if match["text"] and (nested := _NESTED_MATH.fullmatch(content)):
            self.characters[opening + nested.start(1)] = self.characters[opening + nested.end(1) + 1] = " "
        elif not self.has_prefix(_SUBSCRIPT_PREFIX, start) and (command := _get_canonical_command(match, content)):
            self.replace_span(start, opening, command)
            return opening
        self.replace_span(start, opening)
        if not match["brace"]:
            self.remove_braces(start, opening)
        elif label := _LABEL_PREFIX.match(self.text, closing + 1):
            self.replace_span(closing + 1, self.closing_offsets.get(label.end(), label.end() - 1) + 1)
            self.remove_braces(start, opening)
        return opening

    def remove_braces(self, start: int, opening: int) -> None:
        """Remove the braces that open at `opening`, as TeX shows none, unless the group at `start` is an argument."""
        previous = self.find_previous_offset(start)
        is_argument = self.has_prefix(_ARGUMENT_PREFIX, start) or self.has_prefix(_SHORT_NUMERATOR, start)
        if previous in self.opening_offsets:
            is_argument |= self.has_prefix(_FRACTION_PREFIX, self.opening_offsets[previous])
        closing = self.closing_offsets[opening]
        if not is_argument and not re.search(r"\\(?:over|choose)\b", self.text[opening : min(closing, opening + 200)]):
            self.characters[opening] = self.characters[closing] = " "

    def has_prefix(self, pattern: re.Pattern[str], offset: int) -> bool:
        """Return whether `pattern` matches the edited text that ends at `offset`."""
        return bool(pattern.search("".join(self.characters[max(offset - _MAX_PREFIX_CHARACTERS, 0) : offset])))

    def find_previous_offset(self, offset: int) -> int:
        """Return the offset of the last character before `offset` that is not whitespace."""
        start = max(offset - _MAX_PREFIX_CHARACTERS, 0)
        return start + len(self.text[start:offset].rstrip()) - 1

    def replace_span(self, start: int, stop: int, replacement: str = "") -> None:
        self.characters[start:stop] = replacement.ljust(stop - start)
