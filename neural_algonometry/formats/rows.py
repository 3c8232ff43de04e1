"""Code shared by all data file formats: record types, opening a file, and converting the fields of a row."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from ..common.errors import InputError, quote_text
from ..common.input_files import (
    make_file_error,
)
from ..common.paths import PathLike
from ..expressions.functions import FunctionSet
from ..expressions.printer import to_stored_text
from ..expressions.tree import EquationTree
from .examples import Example
from .parsing import parse_equation

RESERVED_FIELDS = ("equation", "label", "blank")
MAX_ROW_CHARACTERS = 1 << 22

_CHILD_NAMES = ("left", "right")
_LABEL_VALUES = dict.fromkeys(("1", "true", "yes", "t", "y"), 1.0) | dict.fromkeys(("0", "false", "no", "f", "n"), 0.0)


class BadRow(NamedTuple):
    """A row that cannot be parsed. The other rows of its file are unaffected."""

    place: str
    text: str
    error: str


Row = Example | BadRow


class ParseOptions(NamedTuple):
    """The parser arguments for all rows of a file. Each raw record holds them, so it parses alike in any process."""

    functions: FunctionSet
    allow_blank: bool = False

    def parse_equation(self, source: object) -> EquationTree:
        return parse_equation(source, allow_blank=self.allow_blank, functions=self.functions)


class Layout(NamedTuple):
    """The format details of a row's file, which a relabelled copy preserves."""

    separator: str = ""  # empty unless the file is a table
    titles: tuple[str, ...] = ()  # the raw header cells of a table
    encoding: str = "utf-8"  # of a table; Excel detects UTF-8 only by its byte-order mark
    is_json_list: bool = False
    group: int | None = None  # the index of the row's inner list, in a JSON list of lists


class DocumentLocation(NamedTuple):
    """The source location of a row of a displayed equation. Cells and lines are numbered from 1."""

    cell: int | None  # None unless the document is a notebook
    line: int
    link_lines: tuple[int, ...]  # the line of each `=` of a chain


class Record(NamedTuple):
    """A parsed row with the raw values of all its columns or JSON fields."""

    row: Row
    fields: dict[str, Any]
    layout: Layout = Layout()
    location: DocumentLocation | None = None  # None unless the file is a document

    def find_key(self, reserved_name: str) -> str:
        """Return the key in `fields` for `reserved_name`, one of RESERVED_FIELDS. JSON keys are case-insensitive."""
        if reserved_name in self.fields:
            return reserved_name
        matches = [key for key in self.fields if key.strip().lower() == reserved_name]
        return matches[-1] if matches else reserved_name

    @property
    def extra_fields(self) -> dict[str, Any]:
        """All fields except the equation."""
        equation_key = self.find_key("equation")
        return {key: value for key, value in self.fields.items() if key != equation_key}


class RawRecord(NamedTuple):
    """An unparsed row. `parse` is picklable, so that a worker process can call it."""

    character_count: int
    parse: Callable[[], Record]


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return `name`, with a suffix such as " (2)" if it is in `used_names`."""
    if name not in used_names:
        return name
    return next(candidate for number in count(2) if (candidate := f"{name} ({number})") not in used_names)


def collect_examples(path: PathLike, rows: Iterable[Row], *, labelled: bool) -> list[Example]:
    """Return `rows` as a list. Raise an InputError at the first `BadRow` or, with `labelled`, missing label."""
    examples = []
    for row in rows:
        if isinstance(row, BadRow):
            raise make_file_error(path, row.place, row.error)
        if labelled and row.label is None:
            raise make_file_error(
                path, row.place, "the equation has no label: give it 1 or 0 in a 'label' column or field"
            )
        examples.append(row)
    return examples


def parse_label(value: object) -> float | None:
    """Return 1.0 or 0.0 for a label such as 1, "no" or "TRUE", and None if `value` is None or empty."""
    text = "" if value is None else str(value).strip().lower()
    if not text or text in _LABEL_VALUES:
        return _LABEL_VALUES.get(text)
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))) in (0, 1):
            return 1.0 if number else 0.0
    raise InputError(f"the label {quote_text(str(value))} is not 1 or 0, true or false, yes or no")


def attach_blank(example: Example, blank_field: object) -> Example:
    """Return `example` with `blank` parsed from `blank_field`, a path from the root such as "right left"."""
    if blank_field is None or blank_field == "":
        return example
    path, node = [], example.equation
    for child_name in str(blank_field).split():
        if child_name not in _CHILD_NAMES[: len(node.args)]:
            raise InputError(f"the blank {quote_text(str(blank_field))} is not a path in this equation")
        path.append(_CHILD_NAMES.index(child_name))
        node = node.args[path[-1]]
    return example._replace(blank=tuple(path))


def serialize_example(example: Example) -> dict[str, str | int]:
    """Return the fields of `example` for JSON Lines, CSV and TSV. A missing label or blank is omitted."""
    fields: dict[str, str | int] = {"equation": to_stored_text(parse_equation(example.equation))}
    if (label := parse_label(example.label)) is not None:
        fields["label"] = int(label)
    if example.blank:
        fields["blank"] = " ".join(_CHILD_NAMES[child_index] for child_index in example.blank)
    return fields
