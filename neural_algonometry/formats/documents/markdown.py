"""Find the displayed equations of Markdown text, outside its code and comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from .displays import Display, DisplayScanner

_MATH_BLOCKS = ("math_block", "math_block_label", "amsmath")
_MATH_FENCES = ("math", "{math}")  # of GitHub and of MyST
_QUOTE_MARKER = re.compile(r"^([-+*\d.) \t]*)>")
# The plugin closes a math block only at the end of a line. Without this text it does not overrun `$$.` into later code.
_TEXT_AFTER_DOLLARS = re.compile(r"(?<=\$\$)(?:(?!\$\$|-->|</).)+$", re.MULTILINE)
_DIRECTIVE_OPTION = re.compile(r"\s*:[\w-]+:")
_HTML_LITERAL = r"<!--.*?(?:-->|\Z)|<(?P<tag>pre|code|script|style)[\s>].*?(?:</(?P=tag)>|\Z)"
_CODE_SPAN = r"(?<![`\\])(?P<backticks>`+)(?!`).*?(?<!`)(?P=backticks)(?!`)"
_BLOCK_LITERAL = re.compile(_HTML_LITERAL, re.DOTALL | re.IGNORECASE)
_INLINE_LITERAL = re.compile(f"{_CODE_SPAN}|{_HTML_LITERAL}", re.DOTALL | re.IGNORECASE)
_DOUBLY_ESCAPED_BRACKET = re.compile(r"\\(\\\]|\\\[(?![-\d. ]{1,20}[a-z]{2}\]))")  # not the row spacing `\\[2pt]`
_MATH_SYMBOL = re.compile(r"[=<>^\\]")


@cache
def _get_block_parser() -> MarkdownIt:
    """Return a parser without inline rules, since inline tokens have no line numbers."""
    parser = MarkdownIt("commonmark").use(front_matter_plugin).use(dollarmath_plugin).use(amsmath_plugin)
    return parser.disable("inline")


def scan_markdown(source: str, scanner: DisplayScanner) -> Iterator[Display]:
    """Yield the displays of `source`, whose line ends are line feeds. `scanner` holds the macros."""
    for first_line, text in _split_segments(source):
        text = _INLINE_LITERAL.sub(_erase_match, text)
        if r"\\]" in text:
            text = _DOUBLY_ESCAPED_BRACKET.sub(r"\1", text)
        for display in scanner.scan_source(text, first_line):
            # Markdown also escapes literal brackets, as in the citation `\[1\]`.
            if not display.text.startswith(r"\[") or _MATH_SYMBOL.search(display.text[2:].removesuffix(r"\]")):
                yield display


def _split_segments(source: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each run of lines between blank lines outside math blocks.

    Code blocks and quote markers are removed. A run may span several Markdown blocks, since a line of a formula that
    starts with `-` or `=` parses as a list item or a heading.
    """
    lines = source.split("\n")
    math_indices: set[int] = set()  # of the lines in math blocks, which may be blank
    for token in _get_block_parser().parse(_TEXT_AFTER_DOLLARS.sub("", source)):
        if token.map is None:
            continue
        start, end = token.map[0], min(token.map[1], len(lines))
        if token.type == "blockquote_open":
            lines[start:end] = [_QUOTE_MARKER.sub(r"\1 ", line) for line in lines[start:end]]
        elif token.type == "html_block":
            lines[start:end] = _BLOCK_LITERAL.sub(_erase_match, "\n".join(lines[start:end])).split("\n")
        elif token.type == "fence" and token.info.strip() in _MATH_FENCES:
            content_lines = lines[start + 1 : start + 1 + token.content.count("\n")]
            body = ["" if _DIRECTIVE_OPTION.match(line) else line for line in content_lines]
            block = ["", *body, ""][: end - start]
            if not token.content.lstrip().startswith("$$"):
                block[0], block[-1] = "$$", f"{block[-1]} $$"
            lines[start:end] = block
            math_indices.update(range(start, end))
        elif token.type in ("fence", "code_block", "front_matter"):
            lines[start:end] = [""] * (end - start)
        elif token.type in _MATH_BLOCKS:
            math_indices.update(range(start, end))
    for is_content, group in groupby(
        range(len(lines)), lambda index: index in math_indices or bool(lines[index].strip())
    ):
        if is_content:
            indices = list(group)
            yield indices[0] + 1, "\n".join(lines[indices[0] : indices[-1] + 1])


def _erase_match(match: re.Match[str]) -> str:
    """Return whitespace with as many line ends as `match`."""
    return " " + "\n" * match[0].count("\n")
