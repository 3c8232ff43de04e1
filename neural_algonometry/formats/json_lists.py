"""A streaming reader for a JSON list, or list of lists. `json.load` would need several GiB for a 1 GiB file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple, TextIO

from ..common.errors import InputError
from ..common.input_files import FileFormatError
from .rows import MAX_ROW_CHARACTERS

_WHITESPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()
# The result of decoding \beta, \frac, \theta, \right or \nu as JSON escapes. A line break or tab may be intended,
# so those match only before the rest of a LaTeX command, and a tab does not match as indentation.
_UNESCAPED_COMMAND = re.compile(
    r"""[\b\f][A-Za-z]*
    | (?: (?<![\n\t])\t(?:anh?|heta|au|imes|ext[a-z]*|frac|binom|[gho]|op|ag|ilde|iny|riangle[a-z]*|h[a-z]{5,})
        | \r(?:ho|ight[a-z]*|floor|ceil|[vV]ert|angle|brace|brack|paren|oot|elax|m)
        | \n(?:e[gq]|ot[a-z]*|abla|onumber|olimits|orm|ewline|[lg]eq?|less|gtr|mid|throot)
        | (?P<nu>\nu)
      ) (?![A-Za-z])
    | (?P<relation>\n[ei]) (?=[0-9]|[ ]+[0-9A-Za-z]|[ ]*(?:-[ ]?)?[\\0-9]|[ ]*-[A-Za-z])""",
    re.VERBOSE,
)
_OPERAND_END = re.compile(r"(?:[0-9A-Za-z)|!]|(?<!\\)[\]}])[ ]*\Z")
_LINE_END = re.compile(r"(?:\\begin\{[A-Za-z*]+\}(?:\{\w+\})?|\\label\{[^{}]*\}|\\\\\[\w+\]|\\(?:cdot|times))[ ]*\Z")


class Entry(NamedTuple):
    """One item of a JSON list, or of one of its inner lists."""

    group: int | None  # the index of the inner list; None in a flat list
    row_index: int
    value: Any
    text: str  # the JSON source of `value`

    @property
    def location(self) -> str:
        return f"entry {self.row_index}" if self.group is None else f"group {self.group}, row {self.row_index}"


def iter_json_entries(stream: TextIO, prefix: str = "") -> Iterator[Entry]:
    """Yield the entries of the JSON list in `stream`, from which `prefix` has already been read."""
    cursor = _Cursor(stream, prefix)
    for outer_index in cursor.iter_list_indices():
        if cursor.peek_character() == "[":
            for inner_index in cursor.iter_list_indices():
                yield Entry(outer_index, inner_index, *cursor.read_value())
        else:
            yield Entry(None, outer_index, *cursor.read_value())
    if cursor.peek_character():
        raise cursor.make_error("text follows the end of the list: if two files were joined, join them with catJsons")


def reject_unescaped_command(text: str) -> None:
    """Raise an InputError if JSON decoded the start of a LaTeX command in `text` as a control character."""
    if text.isprintable():
        return
    # A backslash or an unambiguous line break shows that the writer of `text` escaped it.
    is_escaped = "\\" in text or bool(re.search(r"\n(?![uei])", text))
    matches = _UNESCAPED_COMMAND.finditer(text)
    if match := next((match for match in matches if _is_command(match, is_escaped=is_escaped)), None):
        command = json.dumps(match[0][:20]).strip('"')
        raise InputError(
            f"JSON reads the {command[:2]} of {command} as a control character: double the backslash, as in \\{command}"
            " (if a tab or line break is meant, put a space after it)"
        )


def _is_command(match: re.Match[str], *, is_escaped: bool) -> bool:
    """Return whether `match` is a damaged command, and not a line break before the letter `u`, `e` or `i`."""
    text, start = match.string, match.start()
    if match["nu"]:
        return not is_escaped and ("$" in text or text[start - 1 : start] in ("", " ", "{", "("))
    if match["relation"]:  # \ne and \ni have an operand on each side
        prefix = text[max(start - 80, 0) : start]
        return bool(_OPERAND_END.search(prefix)) and not _LINE_END.search(prefix)
    return True


def describe_json_error(error: ValueError | RecursionError) -> str:
    """Return the user-facing message for an `error` of the JSON decoder."""
    if isinstance(error, json.JSONDecodeError) and error.msg.startswith("Invalid \\"):
        return r"the JSON has an invalid escape: double each backslash of LaTeX, as in \\sin"
    if isinstance(error, json.JSONDecodeError):
        return f"the JSON is invalid or truncated ({error.msg.removesuffix(' at').removesuffix(' starting').lower()})"
    return "the JSON is nested too deeply, or contains a number that is too long"


class _Cursor:
    """An offset in a sliding buffer over `stream`. The buffer always contains the complete next row."""

    def __init__(self, stream: TextIO, prefix: str) -> None:
        self.stream, self.buffer, self.offset = stream, prefix, 0
        self.discarded_line_count = 0
        self.is_exhausted = False

    def peek_character(self) -> str:
        """Skip whitespace and return the next character without consuming it, or "" at the end of the stream."""
        while True:
            if not self.is_exhausted and len(self.buffer) - self.offset < MAX_ROW_CHARACTERS:
                chunk = self.stream.read(2 * MAX_ROW_CHARACTERS)
                self.discarded_line_count += self.buffer.count("\n", 0, self.offset)
                self.buffer, self.offset, self.is_exhausted = self.buffer[self.offset :] + chunk, 0, not chunk
            if not (character := self.buffer[self.offset : self.offset + 1]).isspace():
                return character
            self.offset = _WHITESPACE.match(self.buffer, self.offset).end()  # type: ignore[union-attr]

    def consume_character(self, expected: str) -> str:
        """Consume and return the next character, which must be one of those in `expected`."""
        character = self.peek_character()
        if not character or character not in expected:
            choices = " or ".join(f"'{choice}'" for choice in expected)
            raise self.make_error(f"the JSON is invalid or truncated (expecting {choices})")
        self.offset += 1
        return character

    def iter_list_indices(self) -> Iterator[int]:
        """Yield the index of each item of a list with the cursor before that item, which the caller must read."""
        self.consume_character("[")
        if self.peek_character() == "]":
            self.consume_character("]")
            return
        for index in count():
            yield index
            if self.consume_character(",]") == "]":
                return

    def read_value(self) -> tuple[Any, str]:
        """Consume the next JSON value, and return it with its source text."""
        self.peek_character()
        start = self.offset
        try:
            value, self.offset = _DECODER.raw_decode(self.buffer, self.offset)
        except (ValueError, RecursionError) as error:
            self.offset = getattr(error, "pos", self.offset)
            raise self.make_error(describe_json_error(error)) from None
        return value, self.buffer[start : self.offset]

    def make_error(self, message: str) -> FileFormatError:
        line_number = self.discarded_line_count + self.buffer.count("\n", 0, self.offset) + 1
        return FileFormatError(message, f"line {line_number}")
