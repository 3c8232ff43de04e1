"""Read and write CSV and TSV files, including the variants that spreadsheet programs save."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple, TextIO

from ..common.errors import InputError, quote_text
from ..common.input_files import FileFormatError
from ..common.table_cells import MARKDOWN_RULE, split_cells
from ..expressions.functions import FunctionSet
from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree
from .examples import Example
from .parsing import parse_equation
from .rows import (
    MAX_ROW_CHARACTERS,
    RESERVED_FIELDS,
    BadRow,
    Layout,
    ParseOptions,
    RawRecord,
    Record,
    attach_blank,
    make_unique_name,
    parse_label,
    serialize_example,
)

_SEPARATORS = "\t,;|"  # the tab is first, since the equations of a one-column table may have unquoted commas
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_DIGITS_AND_COMMA = re.compile(r"(?<![\w.])[0-9]+,(?=[0-9])")
_CONDITION_TOKEN = re.compile(r"[<>≤≥⩽⩾≠∈\\]|!=|\bin\b|integer|positive|negative|zero|real|natural", re.IGNORECASE)
# Also matches conditions that the parser may reject, such as `x > 1 or x < 0` and `n is odd`.
_VARIABLE_CONDITION = re.compile(r"\s*(?:(?:for|where|when|if) )?[^\W\d_] *(?:[<>≤≥≠∈]|!=|=/=| (?:is )?(?:odd|even)\b)")
_MAX_ALTERNATIVE_PARSES = 20  # per row, to bound the cost of the ambiguity checks


class Header(NamedTuple):
    """The row of a table that names its columns."""

    line_number: int  # of its last line, counted from 1
    separator: str
    titles: list[str]  # the raw cells
    names: list[str]  # the result of `normalize_titles`


def find_header(lines: Sequence[str], functions: FunctionSet) -> Header | None:
    """Return the row in `lines` that names an 'equation' column. It may follow title rows, but not an equation."""
    candidate = None
    for line_number, line in _iter_leading_rows(lines):
        if line.startswith("# "):
            continue
        cells_by_separator = {separator: split_cells(line, separator) for separator in _SEPARATORS}
        is_data = any(_is_equation(cell, functions) for cells in cells_by_separator.values() for cell in cells)
        if is_data and candidate:
            break
        for separator, cells in cells_by_separator.items():
            header = Header(line_number, separator, cells, normalize_titles(cells))
            if "equation" in header.names:
                if "label" in header.names:
                    return header
                candidate = header  # it may be a title row, with the real header below it
                break
        if is_data:
            break
    return candidate


def _iter_leading_rows(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield the last line number and the text of each row. A quoted cell may span `lines` that have no "="."""
    start = 0
    while start < len(lines):
        end = start + 1
        if lines[start].count('"') % 2:
            continuation = enumerate(takewhile(lambda line: "=" not in line, lines[end:]), end + 1)
            end = next((line_number for line_number, line in continuation if line.count('"') % 2), end)
        row = "\n".join(lines[start:end])
        if end > start + 1 and not any(split_cells(row, separator) for separator in _SEPARATORS):
            row, end = lines[start], start + 1  # the quotation marks do not delimit a cell
        yield end, row
        start = end


def normalize_titles(titles: Iterable[str]) -> list[str]:
    """Return `titles` stripped, in lower case and without a plural "s", for comparison with RESERVED_FIELDS."""
    return [title.strip().lower().removesuffix("s") for title in titles]


def _try_parse(text: str, functions: FunctionSet) -> EquationTree | None:
    try:
        return parse_equation(text, allow_blank=True, functions=functions)
    except InputError:
        return None


def _is_equation(cell: str, functions: FunctionSet) -> bool:
    """Return whether `cell` is an equation. An assignment in a title row, such as `seed=3`, is not."""
    if ("=" not in cell and "(" not in cell) or not (equation := _try_parse(cell, functions)):
        return False
    left_sides = (Statement.from_tree(member).sides[0] for member in list_statements(equation))
    return any(left.func != "Symbol" or not left.varname.isalpha() or len(left.varname) == 1 for left in left_sides)


def scan_table(lines: Iterator[str], header: Header, encoding: str, options: ParseOptions) -> Iterator[RawRecord]:
    """Yield the data rows below `header`. `lines` starts at the first line of the file."""
    field_names, functions = _make_field_names(header), options.functions
    layout = Layout(header.separator, tuple(header.titles), encoding)
    for location, cells, raw_text in _split_rows(lines, header, functions):
        fields = dict(zip(field_names, cells, strict=False))
        text = fields["equation"] = fields.get("equation", "").strip().removeprefix("'")
        is_equation = "=" in text or _try_parse(text, functions)
        if not is_equation and _is_ignorable_row(cells, raw_text, header, location, functions):
            continue
        if message := _describe_ambiguous_split(cells, raw_text, header, functions):
            yield RawRecord(len(raw_text), partial(Record, BadRow(location, raw_text.strip(), message), {}, layout))
        else:
            yield RawRecord(len(raw_text), partial(_parse_table_record, fields, location, layout, options))


def _parse_table_record(fields: dict[str, str], location: str, layout: Layout, options: ParseOptions) -> Record:
    text = fields["equation"]
    try:
        equation = options.parse_equation(text)
        if layout.separator == ";":
            _reject_decimal_comma(text, options.functions)
        example = Example(equation, parse_label(fields.get("label")), location)
        return Record(attach_blank(example, fields.get("blank", "").strip()), fields, layout)
    except InputError as error:
        return Record(BadRow(location, text, error.reason), fields, layout)


def _make_field_names(header: Header) -> list[str]:
    """Return a unique name for each column of `header`, including those with an empty or repeated title."""
    field_names: dict[str, None] = {}
    for column_number, (title, name) in enumerate(zip(header.titles, header.names, strict=True), 1):
        if name not in RESERVED_FIELDS:
            name = make_unique_name(title.strip() or f"column {column_number}", field_names)
        elif name in field_names:
            raise FileFormatError(f"two columns are named '{name}'", f"line {header.line_number}")
        field_names[name] = None
    return list(field_names)


def _split_rows(lines: Iterator[str], header: Header, functions: FunctionSet) -> Iterator[tuple[str, list[str], str]]:
    """Yield the location, the cells and the raw text of each row below `header`."""
    if csv.field_size_limit() < MAX_ROW_CHARACTERS:
        csv.field_size_limit(MAX_ROW_CHARACTERS)
    row_lines: list[str] = []  # the lines that the CSV reader has consumed for the current row

    def record_lines() -> Iterator[str]:
        for line in islice(lines, header.line_number, None):
            row_lines.append(line)
            yield line

    line_number = header.line_number + 1
    try:
        for cells in csv.reader(record_lines(), delimiter=header.separator, skipinitialspace=True):
            if len(row_lines) > 1 and (
                _has_unbalanced_quotes(row_lines, header) or _has_embedded_row(cells, header, functions)
            ):
                raise FileFormatError("a quotation mark is never closed", f"line {line_number}")
            yield f"line {line_number}", cells, "".join(row_lines)
            line_number += len(row_lines)
            row_lines.clear()
    except csv.Error as error:
        message = "a quotation mark is never closed" if len(row_lines) > 1 else f"the table is malformed ({error})"
        raise FileFormatError(message, f"line {line_number}") from None


def _has_unbalanced_quotes(lines: list[str], header: Header) -> bool:
    """Return whether a quoted cell in `lines` is unterminated, or ends at the opening quote of another cell."""
    unpadded_lines = (re.sub('" +', '"', line) for line in lines)
    try:
        list(csv.reader(unpadded_lines, delimiter=header.separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _has_embedded_row(cells: list[str], header: Header, functions: FunctionSet) -> bool:
    """Return whether a multi-line cell contains a line that looks like a row, as between two unmatched quotes."""
    equation_index = header.names.index("equation")
    for index, cell in enumerate(cells):
        # A quote that opens before the equation column also encloses the equation of its first line.
        for line in cell.split("\n")[index >= equation_index :] if "\n" in cell else ():
            parts = split_cells(line, header.separator)
            is_full_row = index != equation_index and len(parts) == len(header.names) and "=" in parts[equation_index]
            if len(parts) > 1 and (is_full_row or any(_is_equation(part, functions) for part in parts)):
                return True
    return False


def _is_ignorable_row(cells: list[str], raw_text: str, header: Header, location: str, functions: FunctionSet) -> bool:
    """Return whether a row is empty, a comment, a Markdown rule or fence, or a repetition of `header`.

    Concatenated files repeat the header. Raise `FileFormatError` if the row is a different header.
    """
    if all(MARKDOWN_RULE.fullmatch(cell.strip()) for cell in cells) or cells[0].startswith(("# ", "```")):
        return True
    if not (other := find_header([raw_text], functions)):
        return False
    if "\n".join(other.names).rstrip() != "\n".join(header.names).rstrip() or other.separator != header.separator:
        message = f"this header differs from that of line {header.line_number}: joined tables need the same one"
        raise FileFormatError(message, location)
    return True


def _describe_ambiguous_split(cells: list[str], raw_text: str, header: Header, functions: FunctionSet) -> str | None:
    """Return an error message if a separator may belong to the equation, as in `log(x, 2)`, `|x|` or `..., x > 0`."""
    separator, extra_cells = header.separator, cells[len(header.names) :]
    if extra_cells and (separator == "|" or "".join(extra_cells).strip()):  # the last bar of |x| adds an empty cell
        return (
            f"the row has {len(cells)} cells, but the header has {len(header.names)}:"
            f" put an equation that contains {separator!r} in double quotes"
        )
    if condition := _find_split_condition(cells[header.names.index("equation") :], separator, raw_text, functions):
        return (
            f"{quote_text(condition)} may be the equation's condition or another column:"
            " put the equation in double quotes, with its condition if it has one"
        )
    return None


def _find_split_condition(cells: list[str], separator: str, raw_text: str, functions: FunctionSet) -> str | None:
    """Return the text of the cells after the equation `cells[0]` that may be its condition, or None."""
    for end in range(2, min(len(cells), _MAX_ALTERNATIVE_PARSES) + 1) if separator in ",;" else ():
        is_condition = end == 2 and _VARIABLE_CONDITION.match(cells[1])
        if (
            (is_condition or _CONDITION_TOKEN.search(cells[end - 1]))
            and separator.join(cells[:end]).replace(" ", "") in raw_text.replace(" ", "")  # no quote is between them
            and (is_condition or _try_parse(f"{separator} ".join(cells[:end]).removeprefix("'"), functions))
        ):
            return f"{separator} ".join(cells[1:end]).strip()
    return None


def _reject_decimal_comma(text: str, functions: FunctionSet) -> None:
    """Raise an InputError if `text` also parses with one of its commas as a decimal separator.

    Locales with a decimal comma separate cells with semicolons. There `log(1,5)` is ambiguous, and `root(8,3)` is not.
    """
    for attempt, match in enumerate(_DIGITS_AND_COMMA.finditer(text)):
        before, after = text[: match.end() - 1], text[match.end() :]
        if attempt >= _MAX_ALTERNATIVE_PARSES or _try_parse(f"{before}.{after}", functions):
            raise InputError(
                f"column {match.end()}: in a table with semicolons this may be a decimal comma:"
                " write a point for a decimal, or put a space after a comma between arguments"
            )


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula, as it would `-x = ...`."""
    return f"'{cell}" if cell.startswith(_FORMULA_PREFIXES) else cell


def write_cells(
    stream: TextIO, titles: Sequence[str], rows: Iterable[list[str]], separator: str, functions: FunctionSet
) -> None:
    """Write `titles` and `rows`, and quote each row in which `scan_table` could take a cell for a condition."""
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    quoting_writer = csv.writer(stream, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(titles)
    equation_index = normalize_titles(titles).index("equation")
    for cells in rows:
        is_ambiguous = _find_split_condition(cells[equation_index:], separator, separator.join(cells), functions)
        (quoting_writer if is_ambiguous else writer).writerow(cells)


def write_table(stream: TextIO, examples: Sequence[Example], separator: str) -> None:
    """Write `examples` with the reserved columns only, of which none can be mistaken for a condition."""
    columns = RESERVED_FIELDS if any(example.blank for example in examples) else RESERVED_FIELDS[:2]
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    writer.writerow(columns)
    for fields in map(serialize_example, examples):
        writer.writerow([escape_formula(str(fields.get(name, ""))) for name in columns])
