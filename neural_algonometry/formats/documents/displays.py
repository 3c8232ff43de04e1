"""Find the displayed equations in LaTeX source, with their macros expanded."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .latex_tokens import SKIP_DIRECTIVE, Token, is_control_word
from .macros import DEFINITION_COMMANDS, MacroError, MacroExpander

_ENVIRONMENTS = ("equation", "displaymath", "align", "alignat", "flalign", "eqnarray", "gather", "multline", "dmath")
_CLOSING_DELIMITERS = {"$$": "$$", r"\[": r"\]"} | {
    rf"\begin{{{name}{star}}}": rf"\end{{{name}{star}}}" for name in _ENVIRONMENTS for star in ("", "*")
}
_CONDITIONAL = re.compile(r"\\if(?!f$|thenelse$)[a-zA-Z]*")


class Display(NamedTuple):
    """A displayed formula with its delimiters."""

    text: str
    offsets: list[int]  # the offsets in `text` at which the source line changes, starting with 0
    lines: list[int]  # the source line from each of `offsets` on
    skip_reason: str | None = None
    cell: int | None = None  # counts all cells of a notebook, from 1

    def get_line(self, offset: int) -> int:
        return self.lines[max(bisect_right(self.offsets, offset) - 1, 0)]


@dataclass
class _DisplayBuilder:
    """A display whose closing delimiter has not been read yet."""

    opening: Token
    tokens: list[Token] = field(default_factory=list)
    skip_reason: str | None = None
    environment_depth: int = 0
    is_in_comment: bool = False

    def append_token(self, token: Token) -> None:
        if token.text == SKIP_DIRECTIVE:
            self.skip_reason = f"it is marked '{SKIP_DIRECTIVE}'"
        elif token.text in ("%", "\n"):
            self.is_in_comment = token.text == "%"
        if not self.is_in_comment and token.text not in ("", SKIP_DIRECTIVE):
            self.environment_depth += token.text.startswith(r"\begin{") - token.text.startswith(r"\end{")
            self.tokens.append(token)

    def build_displays(self, closing: Token | None) -> Iterator[Display]:
        """Yield the display, unless it is empty, as one that only defines macros is."""
        if not self.skip_reason and not any(token.text.strip() for token in self.tokens):
            return
        if closing is None:
            self.skip_reason = self.skip_reason or f"the closing {_CLOSING_DELIMITERS[self.opening.text]} is missing"
        parts, offsets, lines, length = [self.opening.text], [0], [self.opening.line], len(self.opening.text)
        for text, line, _, _ in [*self.tokens, closing] if closing else self.tokens:
            if line != lines[-1]:
                offsets.append(length)
                lines.append(line)
            parts.append(f" {text}" if text[0].isalpha() and is_control_word(parts[-1]) else text)
            length += len(parts[-1])
        yield Display("".join(parts), offsets, lines, self.skip_reason)


class DisplayScanner:
    """Scans the consecutive parts of one document, which share their macros.

    If `is_markdown`, `%` starts a comment only inside a display, and a single `$` may be a currency sign.
    """

    def __init__(self, *, is_markdown: bool) -> None:
        self._is_markdown = is_markdown
        self._expander = MacroExpander()
        self._builder: _DisplayBuilder | None = None
        self._is_in_inline_math = False

    def scan_source(self, source: str, first_line: int = 1) -> Iterator[Display]:
        """Yield the displays of `source`, which starts at `first_line` of the file or cell."""
        expander = self._expander
        expander.load_source(source, first_line, strips_comments=not self._is_markdown)
        is_blank_line = False
        while token := expander.read_token():
            text, builder = token.text, self._builder
            if not self._is_markdown:
                if text == r"\end{document}":
                    break
                if text == r"\iffalse":
                    self._skip_false_branch()
                    continue
                if text == "\n" and is_blank_line and not token.expansion_depth:
                    yield from self._end_paragraph()
                is_blank_line = text == "\n" or (is_blank_line and text.isspace())
            if builder is None and not token.expansion_depth:
                expander.reset_equation_budget()
            if (text in DEFINITION_COMMANDS or expander.is_macro(token)) and not (builder and builder.is_in_comment):
                yield from self._process_macro(token)
            elif self._builder is None:
                self._process_text_token(token)
            else:
                yield from self._process_display_token(self._builder, token)
        yield from self._close_display(None)

    def _process_macro(self, token: Token) -> Iterator[Display]:
        """Read the definition that `token` starts, or expand it if that can affect a display."""
        builder, expander = self._builder, self._expander
        try:
            if token.text in DEFINITION_COMMANDS:
                expander.read_definition(token)
            elif builder and not builder.skip_reason:
                expander.expand_call(token)
            elif expander.has_delimiter(token) and not (builder and token.expansion_depth):
                if builder:  # the call may close a display that has exhausted its budget
                    expander.reset_equation_budget()
                expander.expand_call(token)
            elif builder:
                builder.append_token(token)
        except MacroError as error:
            if builder:
                builder.append_token(token)
                builder.skip_reason = builder.skip_reason or str(error)
            elif token.text not in DEFINITION_COMMANDS:
                expander.discard_expansions()
                yield Display(token.text, [0], [token.line], str(error))

    def _process_text_token(self, token: Token) -> None:
        if token.text == "$" and not self._is_markdown:
            self._is_in_inline_math = not self._is_in_inline_math
        elif token.text in _CLOSING_DELIMITERS and not (token.text == "$$" and self._is_in_inline_math):
            self._builder, self._is_in_inline_math = _DisplayBuilder(token), False

    def _process_display_token(self, builder: _DisplayBuilder, token: Token) -> Iterator[Display]:
        opening_text = builder.opening.text
        if token.text == _CLOSING_DELIMITERS[opening_text]:
            yield from self._close_display(token)
        elif token.text in _CLOSING_DELIMITERS and self._starts_next_display(opening_text, token.text):
            yield from self._close_display(None)
            self._builder = _DisplayBuilder(token)
        else:
            builder.append_token(token)

    def _starts_next_display(self, opening_text: str, inner_text: str) -> bool:
        r"""Return whether `inner_text` cannot be nested in `opening_text`. MathJax allows `$$\begin{align}`."""
        if inner_text == "$$":
            return self._is_markdown  # in LaTeX, `\text{$a$$b$}` has it too
        return inner_text in (opening_text, r"\[") or not (self._is_markdown or opening_text == "$$")

    def _end_paragraph(self) -> Iterator[Display]:
        """End the math that a single stray `$` or `$$` has opened, which would otherwise invert all later pairs."""
        self._is_in_inline_math = False
        if self._builder and self._builder.opening.text == "$$" and self._builder.environment_depth <= 0:
            yield from self._close_display(None)

    def _close_display(self, closing: Token | None) -> Iterator[Display]:
        builder, self._builder = self._builder, None
        if builder:
            yield from builder.build_displays(closing)

    def _skip_false_branch(self) -> None:
        r"""Consume the tokens up to the `\else` or `\fi` that matches an `\iffalse`."""
        depth = 1
        while depth and (token := self._expander.read_token()):
            if _CONDITIONAL.fullmatch(token.text):
                depth += 1
            elif token.text == r"\fi" or (token.text == r"\else" and depth == 1):
                depth -= 1
