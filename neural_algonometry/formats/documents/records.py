"""Read a document as one record for each row of each displayed equation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...common.errors import InputError
from ...common.input_files import FileFormatError, open_data_file
from ...common.paths import PathLike
from ...expressions.functions import FunctionSet
from ...expressions.grammar import STATEMENTS
from ...expressions.tree import EquationTree
from ...syntax.derivations import Row, split_statements
from ...syntax.latex_lexer import is_latex
from ...syntax.statement_parser import parse_statement
from ..examples import Example
from ..parsing import MAX_CHARACTERS
from ..rows import BadRow, DocumentLocation, RawRecord, Record
from .displays import Display, DisplayScanner

_MAX_TEXT_CHARACTERS = 1 << 24
_MAX_NOTEBOOK_CHARACTERS = 1 << 28  # its outputs may hold images
_COLUMN_PREFIX = re.compile(r"^(?:line \d+, )?column \d+: ")  # refers to the expanded row, and not to the file
_OUTER_DELIMITER = re.compile(r"\A(?:\$\$|\\\[)|(?:\$\$|\\\]|\\,)\Z")
_FUNCTION_HEAD = re.compile(r"((?:[A-Za-z]|\\[A-Za-z]+)(?:_\w|_\{\w+\})?) ?(?:\\left)?\([\w\\, ]+\)")
_MAX_HEAD_CHARACTERS = 100


class _DocumentRow(NamedTuple):
    row: Row
    location: DocumentLocation
    skip_reason: str | None


def scan_document(path: PathLike, functions: FunctionSet) -> Iterator[RawRecord]:
    """Yield the records of the document `path`, in the format of its suffix. A row to skip parses as a `BadRow`."""
    suffix = Path(path).suffix.lower()
    max_length = _MAX_NOTEBOOK_CHARACTERS if suffix == ".ipynb" else _MAX_TEXT_CHARACTERS
    with open_data_file(path) as stream:
        source = stream.read(max_length + 1)
        if len(source) > max_length:
            raise FileFormatError(f"the document is longer than {max_length:,} characters")
        for display in _scan_displays(source, suffix):
            for document_row in _split_display(display):
                yield RawRecord(len(document_row.row.text), partial(_parse_row, document_row, functions))


def _scan_displays(source: str, suffix: str) -> Iterator[Display]:
    # Each format imports only its own libraries, to keep start-up short.
    if suffix == ".tex":
        return DisplayScanner(is_markdown=False).scan_source(source)
    if suffix == ".ipynb":
        from .notebooks import scan_notebook

        return scan_notebook(source)
    from .markdown import scan_markdown

    return scan_markdown(source, DisplayScanner(is_markdown=True))


def _split_display(display: Display) -> list[_DocumentRow]:
    skip_reason, rows = display.skip_reason, []
    if len(display.text) > MAX_CHARACTERS:
        skip_reason = skip_reason or f"the equation is longer than {MAX_CHARACTERS:,} characters"
    if skip_reason is None:
        try:
            # The splitter would count `\[` as a bracket, inside which no `=` is a link.
            rows = split_statements(f"$${display.text[2:-2]}$$" if display.text.startswith(r"\[") else display.text)
        except InputError as error:
            skip_reason = error.reason
    if not rows:
        rows, skip_reason = [Row(display.text, 0, (), None)], skip_reason or "the display contains no equation"
    return [_DocumentRow(row, _locate_row(row, display), skip_reason) for row in rows]


def _locate_row(row: Row, display: Display) -> DocumentLocation:
    start_offset = row.offset + len(row.text) - len(row.text.lstrip())
    return DocumentLocation(
        display.cell, display.get_line(start_offset), tuple(map(display.get_line, row.link_offsets))
    )


def _parse_row(document_row: _DocumentRow, functions: FunctionSet) -> Record:
    row, location, skip_reason = document_row
    fields = {"comment": row.comment} if row.comment else {}
    text = _OUTER_DELIMITER.sub("", " ".join(row.text.split())).strip()
    if skip_reason is None:
        try:
            return Record(Example(_parse_formula(text, len(row.link_offsets), functions)), fields, location=location)
        except InputError as error:
            skip_reason = error.reason
    return Record(BadRow("", text, _COLUMN_PREFIX.sub("", skip_reason)), fields, location=location)


def _parse_formula(text: str, link_count: int, functions: FunctionSet) -> EquationTree:
    """Parse `text`. If it defines a function, as in `f(x) = a = b`, parse the chain after the first `=`."""
    try:
        return _parse_latex(text, functions)
    except InputError:
        head, _, remainder = text.partition("=")
        if not remainder or (name := _find_defined_function(head.strip(), functions)) is None:
            raise
        if link_count < 2:
            raise InputError(f"a definition of {name}") from None
        return _parse_latex(remainder, functions)


def _find_defined_function(head: str, functions: FunctionSet) -> str | None:
    """Return the name in `head` if that is a call of an unknown function, such as `f(x, y)`."""
    if len(head) > _MAX_HEAD_CHARACTERS or not (match := _FUNCTION_HEAD.fullmatch(head)):
        return None
    is_defined = _is_parsable(f"{match[1]} = 0", functions) and not _is_parsable(f"{head} = 0", functions)
    return match[1] if is_defined else None


def _is_parsable(text: str, functions: FunctionSet) -> bool:
    try:
        _parse_latex(text, functions)
    except InputError:
        return False
    return True


def _parse_latex(text: str, functions: FunctionSet) -> EquationTree:
    """Parse `text` as LaTeX, even if it has no command that identifies it as such."""
    tree = parse_statement(text if is_latex(text) else rf"{text}\,", False, functions)
    if tree.func not in STATEMENTS:
        raise InputError("an expression with no '='")
    return tree
