"""Read a data file, whose format is detected from its content, and write one in the format of its suffix."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import TextIO

from ..common.atomic_writes import replace_atomically
from ..common.errors import InputError
from ..common.input_files import FileFormatError, open_data_file
from ..common.paths import PathLike
from ..common.validation import validate_arguments
from ..expressions.functions import FunctionSet, current_functions
from .authors_json import parse_json_record, scan_json_list, write_authors_json
from .csv_tables import find_header, scan_table, write_table
from .examples import Example
from .rows import (
    MAX_ROW_CHARACTERS,
    BadRow,
    Layout,
    ParseOptions,
    RawRecord,
    Record,
    Row,
    collect_examples,
    serialize_example,
)
from .tree_arguments import convert_examples_argument

__all__ = [
    "BadRow",
    "check_writable_format",
    "is_document",
    "is_json_list",
    "read_examples",
    "scan_examples",
    "scan_raw_records",
    "scan_records",
    "write_examples",
]

_PREFIX_CHARACTERS = 1 << 14  # the format is detected from this many characters
_MAX_HEADER_LINE = 50
SEPARATORS = {".csv": ",", ".tsv": "\t"}
_WRITABLE_SUFFIXES = (".jsonl", ".json", *SEPARATORS)
_DOCUMENT_SUFFIXES = (".tex", ".md", ".markdown", ".ipynb")
_DISPLAY_OPENING = re.compile(r"^[ \t]*(?:\$\$|\\\[|\\begin\{|```math)", re.MULTILINE)
# An equation may also begin with a bracket, but then no quotation mark follows it.
_JSON_LIST = re.compile(r'\s*\[[\s\[\],]*(?:\{\s*)?(?:["}]|\Z)')
_JSON_OBJECT = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)
_TAB_SEPARATED_CELLS = re.compile(r"[\w)|!] *\t\s*[-\w(|\\]")
_BYTE_ORDER_MARK = "\ufeff"


@validate_arguments
def read_examples(
    path: PathLike,
    *,
    labelled: bool = True,
    on_bytes: Callable[[bytes], object] | None = None,
    functions: FunctionSet | None = None,
) -> list[Example]:
    """Return all rows of `path`. Raise an InputError at the first invalid row or, with `labelled`, missing label.

    `on_bytes`, such as the `update` of a hash, receives all bytes of the file as they are read. Equations may use
    the user-defined functions in `functions`, which defaults to `current_functions()`.
    """
    return collect_examples(path, scan_examples(path, on_bytes=on_bytes, functions=functions), labelled=labelled)


@validate_arguments
def scan_examples(
    path: PathLike,
    *,
    allow_blank: bool = False,
    on_bytes: Callable[[bytes], object] | None = None,
    functions: FunctionSet | None = None,
) -> Iterator[Example | BadRow]:
    """Iterate lazily over the rows of `path`. An invalid row is a `BadRow`; an invalid file raises an InputError.

    `functions` defaults to `current_functions()` at the time of this call, and not at the time of iteration.
    """
    records = scan_records(path, allow_blank=allow_blank, on_bytes=on_bytes, functions=functions)
    return (record.row for record in records)


def scan_records(
    path: PathLike,
    *,
    allow_blank: bool = False,
    on_bytes: Callable[[bytes], object] | None = None,
    functions: FunctionSet | None = None,
) -> Iterator[Record]:
    """Iterate over the rows of `scan_examples`, each with the raw values of all its columns or fields."""
    raw_records = scan_raw_records(path, allow_blank=allow_blank, on_bytes=on_bytes, functions=functions)
    return (raw_record.parse() for raw_record in raw_records)


def scan_raw_records(
    path: PathLike,
    *,
    allow_blank: bool = False,
    on_bytes: Callable[[bytes], object] | None = None,
    functions: FunctionSet | None = None,
) -> Iterator[RawRecord]:
    """Iterate over the records of `scan_records` without parsing them, which is the expensive step."""
    # Not a generator itself, so that the default of `functions` is resolved now.
    return _scan_file(path, on_bytes, ParseOptions(functions or current_functions(), allow_blank))


def _scan_file(
    path: PathLike, on_bytes: Callable[[bytes], object] | None, options: ParseOptions
) -> Iterator[RawRecord]:
    with open_data_file(path, on_bytes) as stream:
        raw_records = scan_stream(stream, Path(path).suffix.lower(), options)
        first = next(raw_records, None)
        if first is None:
            raise FileFormatError("the file holds no equations")
        yield first
        yield from raw_records


def is_json_list(path: PathLike) -> bool:
    """Return whether `path` begins with a JSON list. For a pipe, which can be read only once, return False."""
    with open_data_file(path) if Path(path).is_file() else StringIO() as stream:
        return bool(_JSON_LIST.match(stream.read(_PREFIX_CHARACTERS)))


def is_document(path: PathLike, functions: FunctionSet) -> bool:
    """Return whether `path` is a LaTeX, Markdown or Jupyter document, and not a data file."""
    if (suffix := Path(path).suffix.lower()) not in _DOCUMENT_SUFFIXES:
        return False
    with open_data_file(path) if Path(path).is_file() else StringIO() as stream:
        return not _is_markdown_table(stream.read(_PREFIX_CHARACTERS), suffix, functions)


def _is_markdown_table(prefix: str, suffix: str, functions: FunctionSet) -> bool:
    """Return whether `prefix` starts a Markdown file with a data table of equations, and no displayed one."""
    if suffix in (".tex", ".ipynb") or _DISPLAY_OPENING.search(prefix):
        return False
    header = find_header(prefix.split("\n")[:_MAX_HEADER_LINE], functions)
    return header is not None and header.separator == "|"


def scan_stream(stream: TextIO, suffix: str, options: ParseOptions) -> Iterator[RawRecord]:
    """Detect the format from the start of `stream` and the file's `suffix`, and return that format's iterator."""
    prefix = stream.read(_PREFIX_CHARACTERS).lstrip(_BYTE_ORDER_MARK)
    if suffix in _DOCUMENT_SUFFIXES and not _is_markdown_table(prefix, suffix, options.functions):
        raise FileFormatError(
            f"a {suffix} file is a document, which only the commands check and verify read: "
            "expected a data file (plain text, CSV, TSV, JSON or JSON Lines)"
        )
    if _JSON_LIST.match(prefix):
        return scan_json_list(stream, options, prefix)
    lines = _iter_lines(stream, prefix)
    if not prefix.strip():
        return _scan_text(lines, options)
    if suffix == ".jsonl" or _JSON_OBJECT.search(prefix):
        return _scan_json_lines(lines, options)
    if header := find_header(prefix.replace(_BYTE_ORDER_MARK, "").split("\n")[:_MAX_HEADER_LINE], options.functions):
        return scan_table(lines, header, stream.encoding, options)
    if suffix in SEPARATORS:
        raise FileFormatError("no header row names an 'equation' column", "line 1")
    if suffix == ".json":
        raise FileFormatError("this is not a JSON list of equations", "line 1")
    return _scan_text(lines, options)


def _iter_lines(stream: TextIO, prefix: str) -> Iterator[str]:
    """Yield the lines of `stream`, from which `prefix` has already been read."""
    read_line = partial(stream.readline, MAX_ROW_CHARACTERS)
    for line_number, line in enumerate(chain(StringIO(prefix + read_line()), iter(read_line, "")), 1):
        if len(line) >= MAX_ROW_CHARACTERS:
            raise FileFormatError(f"the line is longer than {MAX_ROW_CHARACTERS:,} characters", f"line {line_number}")
        yield _strip_byte_order_mark(line, line_number) if _BYTE_ORDER_MARK in line else line


def _strip_byte_order_mark(line: str, line_number: int) -> str:
    """Remove the leading mark of a concatenated file. Raise `FileFormatError` if one joins two rows in `line`."""
    line = line.lstrip(_BYTE_ORDER_MARK)
    before, _, after = line.rpartition(_BYTE_ORDER_MARK)
    if re.search("[=#]", before) and re.search("=|equation", after, re.IGNORECASE):
        raise FileFormatError(
            f"a byte-order mark is at column {len(before) + 1}: if two files were joined, put a line break there",
            f"line {line_number}",
        )
    return line


def _iter_data_lines(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the location and text of each of `lines` that is not empty, a comment or a Markdown fence."""
    for line_number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith(("#", "```")):
            yield f"line {line_number}", line.rstrip()


def _scan_text(lines: Iterable[str], options: ParseOptions) -> Iterator[RawRecord]:
    for location, line in _iter_data_lines(lines):
        yield RawRecord(len(line), partial(_parse_text_record, line, location, options))


def _parse_text_record(line: str, location: str, options: ParseOptions) -> Record:
    text, _, comment = line.partition(" # ")
    row: Row
    try:
        if "\t" in text and _TAB_SEPARATED_CELLS.search(text):
            raise InputError("a tab divides this line into cells, but no header row names an 'equation' column")
        row = Example(options.parse_equation(text), None, location)
    except InputError as error:
        row = BadRow(location, line.lstrip(), error.reason)
    return Record(row, {"equation": text.strip()} | ({"comment": comment.strip()} if comment else {}))


def _scan_json_lines(lines: Iterable[str], options: ParseOptions) -> Iterator[RawRecord]:
    layout = Layout()
    for location, line in _iter_data_lines(lines):
        if line == "{":
            raise FileFormatError("expected a JSON list, or one complete JSON object per line", location)
        yield RawRecord(len(line), partial(parse_json_record, line, location, layout, options))


def check_writable_format(path: PathLike) -> None:
    """Raise an InputError if `write_examples` would reject `path`, so that a command can fail before its work."""
    if Path(path).suffix.lower() not in _WRITABLE_SUFFIXES:
        suffixes = ", ".join(_WRITABLE_SUFFIXES)
        raise InputError(f"{path}: the name must end in one of {suffixes}, which selects the format")
    if Path(path).is_dir():
        raise InputError(f"{path}: this is a directory")


@validate_arguments(examples=object)
def write_examples(path: PathLike, examples: Iterable[Example]) -> None:
    """Write `examples` atomically, as JSON Lines (.jsonl), the authors' format (.json) or a table (.csv, .tsv)."""
    check_writable_format(path)
    examples = convert_examples_argument("examples", examples)
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        write_authors_json(path, examples)
        return
    with replace_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8", newline="") as stream:
        if suffix in SEPARATORS:
            write_table(stream, list(examples), SEPARATORS[suffix])
        else:
            stream.writelines(f"{json.dumps(serialize_example(example))}\n" for example in examples)
