"""Scan the layout of a formula: its environments, lines and columns. `derivations.py` assigns their meaning."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from ..common.errors import InputError, quote_text
from .latex_lexer import is_latex
from .unsupported import describe_category

# Separators, in increasing order of precedence: where several are adjacent, the highest applies.
GAP, COLUMN, NEWLINE, SEMICOLON, ROW_BREAK, ENVIRONMENT_END = range(6)

TEXT_COMMAND = r"\\(?:text(?:rm|it|bf|sf|normal|up)?|[mh]box|(?:short)?intertext|tag\*?)\s*\{"
CONDITION_KEYWORD = r"(?:for|if|where|when|whenever|provided|assuming|unless|except|only|valid|or|then)\b"
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_DIMENSION = r"\[\s*[-+]?(?:[0-9.]+\s*(?:pt|mu|e[mx]|[mc]m|in|bp|pc)|[0-9.]*\\(?:jot|[a-z]+skip[a-z]*))\s*\]"
_ENVIRONMENT_ARGUMENTS = {
    **dict.fromkeys(("equation", "displaymath", "math", "subequations", "dmath", "split", "multline"), ""),
    **dict.fromkeys(("align", "flalign", "eqnarray", "gather"), ""),
    **dict.fromkeys(("aligned", "gathered", "multlined"), r"(?:\s*\[[tbc]\])?"),
    **dict.fromkeys(("alignat", "alignedat", "array", "IEEEeqnarray"), rf"(?:\s*\[[tbc]\])?(?:\s*{_GROUP})?"),
}
_LAYOUT_TOKEN = re.compile(
    rf"""(?P<row_break> \\\\\*?(?:\s*{_DIMENSION})? | \\(?:newline|cr)(?![A-Za-z]) )
    | \\begin\s*\{{(?P<begin>[A-Za-z]+\*?)\}} | \\end\s*\{{(?P<end>[A-Za-z]+\*?)\}}
    | (?P<delimiter> \$\$? | \\[][()] )
    | (?P<ignored> \\(?:nonumber|notag|hline|displaybreak|allowbreak|qedhere|MoveEqLeft|displaystyle)(?![A-Za-z])
        | \\(?:left|right)\s*\. | \\(?:label|[hv]?phantom|vspace\*?|noalign)\s*{_GROUP}
        | \\math(?:rel|bin)\s*\{{\s*\\h?phantom\s*{_GROUP}\s*\}} | (?<![\^_A-Za-z}}])\{{\}}(?![\^_]) )
    | (?P<annotated_equals> \\(?:overset|underset|stackrel)\s*
        (?!\{{[^=]{{0,20}}(?:def|Delta|triangle)){_GROUP}\s*\{{=\}} )
    | (?P<text> (?={TEXT_COMMAND})\\[a-z]+\*?\s*{_GROUP} )
    | (?P<gap> \\(?:q?quad|hfill|therefore)(?![A-Za-z]) | \\hspace\*?\s*{_GROUP} )
    | (?P<wrapper> \\(?:lefteqn|shoveleft|shoveright)\s*\{{ | (?<![A-Za-z])And\(
        | (?:\\boxed\s*)?\{{(?=(?:[\s{{]|\\displaystyle){{0,40}}\\begin) )
    | (?P<opening> \\?\{{ | [(\[] ) | (?P<closing> \\?\}} | [)\]] )
    | (?P<word> \b(?:and|because|since)\b )
    | (?P<remark> (?<![0-9])% | (?<=\s)\# )
    | (?P<separator> [&;,\n] )
    | \\(?:[A-Za-z]+|.)""",
    re.VERBOSE,
)
_CONJUNCTION = re.compile(
    rf"(?:{TEXT_COMMAND})?[\s,]*(?:and|(?:and )?(?:so|hence|thus|therefore)|similarly|also|while|whereas)[\s,]*\}}?"
)
_INLINE_COMMENT = re.compile(rf"(?:{TEXT_COMMAND})?[\s,]*(?:[(\[]|(?:because|since|by|using)\b)", re.IGNORECASE)
_HAS_CONDITION_KEYWORD = re.compile(rf"\b{CONDITION_KEYWORD}|\\forall|∀", re.IGNORECASE)
_BRACKETED_REASON = re.compile(r"[(\[](?:by|since|because|using) ")
_LEFT_BRACE = re.compile(r"\\left\s*(?:\\\{|\\lbrace)\s*\Z")
_DOUBLED_BACKSLASH = re.compile(r"\\\\(?:[dt]?frac|sqrt|sin|cos|tan|ln|log|exp|left|begin|cdot|times|pi|theta|alpha)")
_SINGLE_BACKSLASH = re.compile(r"(?<!\\)\\(?!\\)")
_RIGHT_BRACE = re.compile(r"\s*\\right\s*(?:\\\}|\\rbrace)")
_CONTENT_TOKEN = re.compile(r"(?P<spacing>[\s~]+|\\[,;:!\s])|(?P<punctuation>,|(?<!\.)\.(?![.0-9]))|\\?.", re.DOTALL)
_MAX_LOOKBEHIND = 400
_MAX_ENVIRONMENTS = 1000
_MAX_CELLS = 10_000


class Cell(NamedTuple):
    """The text between two separators. `separator` precedes it, and `column` counts the `&` before it in its line."""

    start: int
    stop: int
    separator: int
    column: int
    is_multline: bool


@dataclass(slots=True)
class _Scope:
    """An open bracket or environment. No separator applies inside an opaque one."""

    name: str
    offset: int
    is_opaque: bool
    has_alternatives: bool = False  # as in `a = \left\{ b \\ c \right.`, where each line is another side


def format_position(text: str, offset: int) -> str:
    """Return the one-based column of `offset` in `text`, with its line if `text` has several."""
    column = offset - text.rfind("\n", 0, offset)
    line = text.count("\n", 0, offset) + 1
    return f"line {line}, column {column}" if "\n" in text.rstrip() else f"column {column}"


def make_position_error(text: str, offset: int, message: str) -> InputError:
    """Return an InputError for the character of `text` at the zero-based `offset`."""
    return InputError(f"{format_position(text, offset)}: {message}")


def scan_layout(text: str) -> tuple[str, list[Cell]]:
    """Return `text` with its layout commands replaced by spaces, and its non-empty cells in order."""
    if (doubled := _DOUBLED_BACKSLASH.search(text)) and not _SINGLE_BACKSLASH.search(text):
        message = f"{quote_text(doubled[0])} has a doubled backslash, which is a line break: write one backslash"
        raise make_position_error(text, doubled.start(), message)
    if text.count("\\begin") > _MAX_ENVIRONMENTS:
        raise InputError(f"a formula may have at most {_MAX_ENVIRONMENTS:,} environments")
    return _LayoutScanner(text).scan_cells()


class _LayoutScanner:
    def __init__(self, text: str) -> None:
        self._text, self._characters = text, list(text)
        self._is_latex, self._has_newline = is_latex(text), "\n" in text
        # TeX ignores a newline, so it separates equations only where there is no other layout.
        self._splits_at_newline = "\\\\" not in text and "\\begin" not in text
        self._cells: list[Cell] = []
        self._scopes: list[_Scope] = []
        self._opaque_count = self._foreign_count = self._start = self._column = 0
        self._separator = ROW_BREAK
        self._is_delimited = self._is_multline = False

    def scan_cells(self) -> tuple[str, list[Cell]]:
        offset = 0
        while match := _LAYOUT_TOKEN.search(self._text, offset):
            offset = self._scan_token(match) or match.end()
        for scope in self._scopes:
            if scope.name.startswith("\\begin"):
                closing = scope.name.replace("begin", "end", 1)
                raise make_position_error(self._text, scope.offset, f"'{scope.name}' has no '{closing}'")
            if not scope.is_opaque:
                raise make_position_error(self._text, scope.offset, f"{quote_text(scope.name)} is never closed")
        self._end_cell(len(self._text), GAP)
        return "".join(self._characters), self._cells

    def _scan_token(self, match: re.Match[str]) -> int | None:
        """Process `match`, and return the offset at which to resume if that is not its end."""
        start, stop = match.span()
        token_type, is_top_level = match.lastgroup, not self._opaque_count
        if token_type == "begin":
            return self._begin_environment(match)
        if token_type == "end":
            return self._end_environment(match)
        if token_type in ("opening", "wrapper"):
            if is_top_level and _BRACKETED_REASON.match(self._text, start):
                self._end_cell(start, GAP)
            is_opaque = token_type == "opening" or not is_top_level
            self._push_scope(_Scope(match[0], start, is_opaque))
            if not is_opaque:
                self._erase_span(start, stop)
        elif token_type == "closing":
            if self._scopes and not self._scopes[-1].name.startswith("\\begin") and not self._pop_scope().is_opaque:
                self._erase_span(start, stop)
        elif token_type in ("ignored", "annotated_equals"):
            self._erase_span(start, stop)
            if token_type == "annotated_equals":
                self._characters[start] = "="
        elif token_type == "remark":
            if self._is_latex if match[0] == "%" else self._has_newline:
                line_end = self._text.find("\n", start) % (len(self._text) + 1)  # -1 becomes the end of the text
                self._erase_span(start, line_end)
                return line_end
        elif token_type in ("text", "word"):
            if is_top_level:
                self._scan_prose(match)
        elif token_type and not self._foreign_count:
            self._scan_separator(match)
        return None

    def _scan_separator(self, match: re.Match[str]) -> None:
        token_type, lexeme = match.lastgroup, match[0]
        scope = self._scopes[-1] if self._scopes else None
        if token_type == "row_break" and scope and scope.has_alternatives:
            self._erase_span(*match.span())
            if not self._text[match.end() : match.end() + _MAX_LOOKBEHIND].lstrip().startswith("\\end"):
                self._characters[match.start()] = "="
        elif self._opaque_count:  # a bracket may span lines and columns
            if token_type in ("row_break", "gap") or lexeme == "&":
                is_in_condition = token_type == "gap" and self._is_after_operand(match.start())
                if not is_in_condition:
                    self._erase_span(*match.span())
        elif token_type == "delimiter":
            self._is_delimited = not self._is_delimited
            self._split_at(match, GAP if self._is_delimited or lexeme in ("$", "\\)") else NEWLINE)
        elif token_type == "row_break":
            self._split_at(match, ROW_BREAK)
            self._column = 0
        elif token_type == "gap":
            self._split_at(match, GAP)
        elif lexeme == "&":
            self._split_at(match, COLUMN)
            self._column += 1
        elif lexeme == ";" or (lexeme == "," and scope and scope.name == "And("):
            self._split_at(match, SEMICOLON)
        elif lexeme == "\n" and self._splits_at_newline and not self._is_delimited:
            self._split_at(match, NEWLINE)
            self._column = 0

    def _is_after_operand(self, offset: int) -> bool:
        """Return whether `offset` follows an operand in its line, unlike the indentation of a continuation line."""
        preceding = self._text[max(offset - _MAX_LOOKBEHIND, 0) : offset].rstrip()
        return not preceding.endswith(("&", "\\\\", "quad", ".", "+", "-"))

    def _get_cell_suffix(self, stop: int) -> str:
        """Return the last characters of the current cell before the offset `stop`."""
        return "".join(self._characters[max(self._start, stop - _MAX_LOOKBEHIND) : stop])

    def _scan_prose(self, match: re.Match[str]) -> None:
        """Start a new cell at a comment or at a conjunction between equations."""
        start, stop = match.span()
        if match[0].startswith("\\tag") and not re.search(r"[A-Za-z]{3}|[<>]|\\[lgn]e", match[0][4:]):
            self._erase_span(start, stop)
        elif match[0].startswith(("\\tag", "\\intertext", "\\shortintertext")):
            self._end_cell(start, COLUMN)
            self._end_cell(stop, COLUMN if match[0].startswith("\\tag") else ROW_BREAK)
        elif _CONJUNCTION.fullmatch(match[0]):
            preceding = self._get_cell_suffix(start)
            if not preceding.strip() or ("=" in preceding and not _HAS_CONDITION_KEYWORD.search(preceding)):
                self._split_at(match, GAP)
        elif _INLINE_COMMENT.match(match[0]):
            self._end_cell(start, GAP)

    def _begin_environment(self, match: re.Match[str]) -> int:
        name, (start, stop) = match["begin"].removesuffix("*"), match.span()
        is_layout = name in _ENVIRONMENT_ARGUMENTS
        scope = _Scope(f"\\begin{{{match['begin']}}}", start, is_opaque=not is_layout)
        if not is_layout or self._foreign_count:  # the lexer rejects it by name
            scope.is_opaque = True
            self._foreign_count += 1
        else:
            if arguments := re.compile(_ENVIRONMENT_ARGUMENTS[name]).match(self._text, stop):
                stop = arguments.end()
            self._check_enclosure(scope, name, stop)
            self._is_multline = name.startswith("multline")
            self._erase_span(start, stop)
        self._push_scope(scope)
        return stop

    def _check_enclosure(self, scope: _Scope, name: str, body_start: int) -> None:
        """Erase a brace to the left of `scope`. Raise InputError if `scope` is a matrix or a piecewise definition."""
        start = scope.offset
        body = self._text[body_start : self._text.find("\\end", body_start)]
        brace = _LEFT_BRACE.search(self._text, max(start - _MAX_LOOKBEHIND, 0), start)
        is_operand = bool(self._get_cell_suffix(brace.start() if brace else start).strip())
        if brace:
            if is_operand and re.search(r"[&<>=]|\\(?:text|mbox|[lgn]eq?\b)", body):
                raise make_position_error(self._text, start, describe_category("a definition by cases"))
            if self._scopes and self._scopes[-1].name == "\\{":
                self._pop_scope()
            self._erase_span(brace.start(), start)
            scope.has_alternatives = is_operand
        elif name == "array" and not re.search(r"[=<>≡]|\\(?:equiv|[lg]e|approx)", body):
            raise make_position_error(self._text, start, describe_category("a matrix"))

    def _end_environment(self, match: re.Match[str]) -> int:
        while self._scopes and not self._scopes[-1].name.startswith("\\begin"):  # the parser reports the bracket
            self._pop_scope()
        opening = f"\\begin{{{match['end']}}}"
        if not self._scopes or self._scopes[-1].name != opening:
            cause = f"does not close '{self._scopes[-1].name}'" if self._scopes else f"has no '{opening}'"
            raise make_position_error(self._text, match.start(), f"{quote_text(match[0])} {cause}")
        if self._pop_scope().is_opaque:
            self._foreign_count -= 1
        elif self._opaque_count:
            self._erase_span(*match.span())
        else:
            self._split_at(match, ENVIRONMENT_END)
            self._column, self._is_multline = 0, False
            if brace := _RIGHT_BRACE.match(self._text, match.end()):  # it groups the equations
                self._erase_span(*brace.span())
                return brace.end()
        return match.end()

    def _push_scope(self, scope: _Scope) -> None:
        self._scopes.append(scope)
        self._opaque_count += scope.is_opaque

    def _pop_scope(self) -> _Scope:
        self._opaque_count -= self._scopes[-1].is_opaque
        return self._scopes.pop()

    def _erase_span(self, start: int, stop: int) -> None:
        self._characters[start:stop] = " " * (stop - start)

    def _split_at(self, match: re.Match[str], separator: int) -> None:
        self._end_cell(match.start(), separator)
        self._erase_span(*match.span())
        self._start = match.end()

    def _end_cell(self, stop: int, next_separator: int) -> None:
        content = "".join(self._characters[self._start : stop])
        if stripped := _strip_spacing(content):
            if len(self._cells) >= _MAX_CELLS:
                raise InputError(f"a formula may have at most {_MAX_CELLS:,} cells in its lines and columns")
            start = self._start + stripped[0]
            self._cells.append(Cell(start, self._start + stripped[1], self._separator, self._column, self._is_multline))
            self._separator = next_separator
        else:
            self._separator = max(self._separator, next_separator)
        self._start = stop


def _strip_spacing(content: str) -> tuple[int, int] | None:
    """Return the span of `content` without spacing and sentence punctuation at its ends, or None if it is empty."""
    tokens = [match for match in _CONTENT_TOKEN.finditer(content) if not match.lastgroup]
    return (tokens[0].start(), tokens[-1].end()) if tokens else None
