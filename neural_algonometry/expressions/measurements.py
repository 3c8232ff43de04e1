"""Load a function's measured values from a table file or from rows in Python."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable, Sequence
from contextvars import ContextVar
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError, quote_text
from ..common.input_files import FileFormatError, make_file_error, open_data_file
from ..common.paths import PathLike
from ..common.table_cells import MARKDOWN_RULE, Row, is_number, parse_numbers, split_cells

Table = PathLike | Iterable[Iterable[object]]
TABLE_DIRECTORY: ContextVar[Path] = ContextVar("table_directory")  # the base of relative `table` paths
MAX_ROWS = 1_000_000

_DELIMITERS = "\t;|,"  # the comma is last: beside any other delimiter, it is a decimal separator
_NUMBER_LIKE = re.compile(r"\W*\d[\W\d]*")  # not a title, even if it is not a valid number: (1.5)
_COMMENT = re.compile(r"```|#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!
_MISSING_VALUES = frozenset(("", "na", "n/a", "#n/a", "nan"))
_ROWS_FOR_WIDTH = 2  # the first row may have no value
_INPUT_DIGITS = 12  # significant digits to which two inputs must agree: 0.1 + 0.2 matches the row of 0.3
_FLOAT_DIGITS = 15  # significant digits that float64 preserves
_LARGE_INPUT = 1e6  # from this magnitude, inputs such as timestamps are compared to _FLOAT_DIGITS
_TEXT_CELL = re.compile(r"[^\W\d].*|\D*|\d+([-/])\d+\1\d+.*|\d\d?\.\d\d?\.\d{4}|\d+:\d\d.*")  # also dates and times
_COMMENT_TITLE = re.compile(r"(?:note|comment|remark)s?", re.IGNORECASE)
_ERROR_TITLE = re.compile(r"(?<![a-z])(?:err|errors?|uncertainty|tolerance)(?![a-z])|±|\+/-", re.IGNORECASE)
# Titles of error statistics that are not absolute bounds.
_DEVIATION_TITLE = re.compile(r"(?<![a-z])(?:sd|sem|std|stde?v|stddev|stderr|sigma|σ|standard)(?![a-z])", re.IGNORECASE)
_RELATIVE_TITLE = re.compile(r"%|(?<![a-z])(?:rel|relative|percent|pct)(?![a-z])", re.IGNORECASE)


class Measurement(NamedTuple):
    """One row of a table of values."""

    inputs: tuple[float, ...]
    output: float
    tolerance: float  # the stated error, or half a unit of the output's last digit


class Measurements:
    """One row for each distinct input, as `rows` and as arrays."""

    def __init__(self, rows: Iterable[Measurement], *, has_stated_error: bool = False) -> None:
        self.rows, self.has_stated_error = tuple(rows), has_stated_error

    @cached_property
    def inputs(self) -> NDArray[np.float64]:  # (rows, arity)
        return np.array([row.inputs for row in self.rows])

    @cached_property
    def outputs(self) -> NDArray[np.float64]:  # (rows,)
        return np.array([row.output for row in self.rows])

    @cached_property
    def tolerances(self) -> NDArray[np.float64]:  # (rows,)
        return np.array([row.tolerance for row in self.rows])

    def find_row(self, *inputs: complex) -> Measurement | None:
        """Return the row whose inputs equal `inputs` up to rounding error, or None."""
        digit_count, rows_by_key = self._index
        return rows_by_key.get(_get_row_key((number.real for number in inputs), digit_count))

    @cached_property
    def _index(self) -> tuple[int, dict[tuple[float, ...], Measurement]]:
        """The number of significant digits that distinguishes all rows, and the rows by key at that precision."""
        for digit_count in (_INPUT_DIGITS, _FLOAT_DIGITS):
            rows_by_key = {_get_row_key(row.inputs, digit_count): row for row in self.rows}
            if len(rows_by_key) == len(self.rows):
                break
        return digit_count, rows_by_key


def _get_row_key(inputs: Iterable[float], digit_count: int) -> tuple[float, ...]:
    """Round away floating-point error in `inputs`. Integers are not rounded."""
    return tuple(
        number
        if number % 1 == 0
        else float(f"{number:.{digit_count if abs(number) < _LARGE_INPUT else _FLOAT_DIGITS}g}")
        for number in inputs
    )


class RawTable(NamedTuple):
    """A table whose cells are still text."""

    titles: list[str]  # empty if there is no header
    rows: list[Row]
    delimiter: str = ""

    @property
    def width(self) -> int:
        return len(self.titles) or max(
            (len(_strip_trailing_empty_cells(cells)) for _, cells in self.rows[:_ROWS_FOR_WIDTH]), default=0
        )

    def drop_columns(self, columns: Container[int]) -> RawTable:
        def filter_cells(cells: list[str]) -> list[str]:
            return [cell for column, cell in enumerate(cells) if column not in columns]

        rows = [(location, filter_cells(cells)) for location, cells in self.rows]
        return RawTable(filter_cells(self.titles), rows, self.delimiter)

    def get_column(self, column: int) -> list[str]:
        return [cells[column] if column < len(cells) else "" for _, cells in self.rows]

    def find_error_columns(self, arity: int = 1) -> list[int]:
        """Return the indices of columns titled as errors, unless `arity` inputs and the value need those columns."""
        columns = [
            column
            for column, title in enumerate(self.titles)
            if _ERROR_TITLE.search(title) or (column > arity and _DEVIATION_TITLE.search(title))
        ]
        return columns if len(self.titles) - len(columns) > arity else []


def load_measurements(table: Table, name: str, arity: int, error: float | None = None) -> Measurements:
    """Load `table`. `error` is the absolute error of every value, and overrides an error column."""
    if isinstance(table, str | os.PathLike):
        source: PathLike = TABLE_DIRECTORY.get(Path()) / Path(table).expanduser()
        raw_table = read_table(source)
    else:
        source = f"the table of {name}"
        try:
            rows = table.to_numpy() if hasattr(table, "to_numpy") else table  # a DataFrame iterates over its titles
            cells = [(f"row {row_number}", [str(cell) for cell in row]) for row_number, row in enumerate(rows, 1)]
        except TypeError:
            raise InputError(f"{source} must be a file, or rows such as [(0.5, 0.52), (1.0, 0.84)]") from None
        raw_table = _drop_text_columns(RawTable(list(map(str, getattr(table, "columns", ()))), cells))
    try:
        return _parse_measurements(raw_table, name, arity, error)
    except FileFormatError as format_error:
        raise make_file_error(source, format_error.location, format_error) from None


def read_table(path: PathLike) -> RawTable:
    """Read the data rows and the header above them. Skip titles, comments and text columns."""
    with open_data_file(path) as stream:
        stripped = enumerate((line.strip("\ufeff\n ") for line in stream), 1)
        lines = [(number, line) for number, line in stripped if line and not _COMMENT.match(line)]
        if len(lines) > MAX_ROWS:
            raise FileFormatError(f"a table may have at most {MAX_ROWS:,} rows")
        start, delimiter = _find_first_data_row([line for _, line in lines])
        for number, line in lines[start:]:
            if line.count('"') % 2 and f'{delimiter}"' in delimiter + line:
                raise FileFormatError(
                    "a quoted cell is not closed on its line: remove its line break", f"line {number}"
                )
    rows = [(f"line {number}", _split_line(line, delimiter)) for number, line in lines]
    header_rows, data_rows = ([row for row in part if not _is_empty(row[1])] for part in (rows[:start], rows[start:]))
    # A malformed first data row must not be taken for the header.
    while header_rows and any(is_number(cell) or _NUMBER_LIKE.fullmatch(cell) for cell in header_rows[-1][1]):
        data_rows.insert(0, header_rows.pop())
    titles = (
        _strip_trailing_empty_cells(header_rows[-1][1])
        if header_rows and len(_strip_trailing_empty_cells(header_rows[-1][1])) > 1
        else []
    )
    data_rows = [
        row for row in data_rows if _strip_trailing_empty_cells(row[1]) != titles
    ]  # concatenated files repeat their header
    return _drop_text_columns(_drop_unused_columns(RawTable(titles, data_rows, delimiter)))


def _drop_unused_columns(table: RawTable) -> RawTable:
    """Drop empty columns, and the untitled row index that pandas and R write first."""
    titles, rows, _ = table
    all_rows = (titles, *(cells for _, cells in rows))
    used = {column for cells in all_rows for column, cell in enumerate(cells) if cell}
    if len(used) > 2 and titles[:1] == [""] and all(cells[0].isdigit() for _, cells in rows):
        used.discard(0)
    return table.drop_columns(set(range(max(map(len, all_rows)))) - used)


def _drop_text_columns(table: RawTable) -> RawTable:
    """Drop comment columns and columns that contain only text, if an input and a value remain."""
    columns = {column for column, title in enumerate(table.titles) if _COMMENT_TITLE.fullmatch(title)}
    for column in range(table.width):
        cells = [cell for cell in table.get_column(column) if cell.lower() not in _MISSING_VALUES]
        if cells and all(map(_TEXT_CELL.fullmatch, cells)):
            columns.add(column)
    return table.drop_columns(columns) if columns and table.width - len(columns) > 1 else table


def _find_first_data_row(lines: Sequence[str]) -> tuple[int, str]:
    """Return the index and delimiter of the first all-numeric line or, if there is none, the first with two numbers."""
    for allows_text, delimiters in ((False, f"{_DELIMITERS} "), (True, _DELIMITERS), (True, " ")):
        for index, line in enumerate(lines):
            for delimiter in delimiters:
                is_numeric = [is_number(cell) for cell in _split_line(line, delimiter) if cell]
                if sum(is_numeric) > 1 and (allows_text or all(is_numeric)):
                    return index, delimiter
    raise FileFormatError(
        "no row contains two numbers: give a numeric column for each input, and then one for the value"
    )


def _split_line(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in split_cells(line.strip("|") if delimiter == "|" else line, delimiter)]


def _strip_trailing_empty_cells(cells: list[str]) -> list[str]:
    return cells[: max((cell_count for cell_count, cell in enumerate(cells, 1) if cell), default=0)]


def _is_empty(cells: Sequence[str]) -> bool:
    return all(map(MARKDOWN_RULE.fullmatch, cells))


def _get_error_cells(table: RawTable, columns: Sequence[int]) -> list[str]:
    """Return each row's absolute error as text, or an empty string where it has none."""
    if not columns:
        return [""] * len(table.rows)
    titles = [table.titles[column] for column in columns]
    if len(titles) > 1:
        raise FileFormatError(
            f"columns {', '.join(map(quote_text, titles))} are all errors: keep only the value's error"
        )
    if _DEVIATION_TITLE.search(titles[0]) or _RELATIVE_TITLE.search(titles[0]):
        raise FileFormatError(
            f"column {quote_text(titles[0])} is not an absolute error bound: convert it to one, and title it 'error'"
        )
    input_titles = [title for title in table.titles if title not in titles][:-1]
    if _ERROR_TITLE.sub("", titles[0]).strip(" _-()") in filter(None, input_titles):
        raise FileFormatError(
            f"column {quote_text(titles[0])} is the error of an input, but inputs must be exact: remove it"
        )
    cells = (cell.removeprefix("±").strip() for cell in table.get_column(columns[0]))
    return ["" if cell.lower() in _MISSING_VALUES else cell for cell in cells]


def _select_measured_rows(table: RawTable, name: str, arity: int, *, reads_errors: bool) -> list[Row]:
    """Return the rows that have a value. Their cells are the inputs, the value and, if present, the error."""
    error_columns = table.find_error_columns(arity)
    error_cells = _get_error_cells(table, error_columns if reads_errors else [])
    table = table.drop_columns(error_columns)
    if name in (title.partition("(")[0].strip() for title in table.titles[:-1]):
        raise FileFormatError(
            f"the value must be the last column, but an input column is titled {name!r}: move or rename it"
        )
    expected = f"{name} takes {arity} input{'s' * (arity > 1)}, so a row has {arity + 1} cells"
    rows = []
    for (location, padded), error_cell in zip(table.rows, error_cells, strict=True):
        cells = padded[: arity + 1] + _strip_trailing_empty_cells(
            padded[arity + 1 :]
        )  # trailing empty cells are not an error
        if len(cells) != arity + 1:
            hint = " (an error column needs the title 'error')" * (len(cells) == table.width == arity + 2)
            raise FileFormatError(f"{expected}, but this one has {len(cells)}{hint}", location)
        if cells[-1].lower() not in _MISSING_VALUES:
            rows.append((location, [*cells, error_cell] if error_cell else cells))
    if not rows:
        raise FileFormatError("there are no values")
    return rows


def _parse_measurements(table: RawTable, name: str, arity: int, error: float | None) -> Measurements:
    rows = _select_measured_rows(table, name, arity, reads_errors=error is None)
    numbers = parse_numbers(rows, table.delimiter)
    has_stated_error = error is not None or any(len(values) > arity + 1 for values in numbers)
    tolerances = _infer_tolerances([values[arity] for values in numbers])
    rows_by_input: dict[tuple[float, ...], tuple[str, list[Decimal], Measurement]] = {}
    for (location, _), values, inferred_tolerance in zip(rows, numbers, tolerances, strict=True):
        inputs, (output, *row_error) = values[:arity], values[arity:]
        tolerance = float(row_error[0]) if row_error else inferred_tolerance if error is None else error
        if tolerance < 0:
            raise FileFormatError(f"the error must not be negative, but is {tolerance:g}", location)
        row = Measurement(tuple(map(float, inputs)), float(output), tolerance)
        key = _get_row_key(row.inputs, _FLOAT_DIGITS)
        first_location, first_inputs, first = rows_by_input.setdefault(key, (location, inputs, row))
        # Independent measurements may deviate in opposite directions. Two roundings of one value cannot.
        max_difference = first.tolerance + tolerance if has_stated_error else max(first.tolerance, tolerance)
        if abs(first.output - row.output) > max_difference:
            call = f"{name}({', '.join(map(str, inputs))})"
            message = f"{call} is {output} here, but {first.output:.15g} in {first_location}"
            if inputs != first_inputs:
                message += f", whose input differs only beyond {_FLOAT_DIGITS} significant digits: subtract an offset"
            elif not has_stated_error:
                message += ": if these are repeated measurements, state their error"
            raise FileFormatError(message, location)
        if tolerance < first.tolerance:
            rows_by_input[key] = location, inputs, row
    return Measurements((row for *_, row in rows_by_input.values()), has_stated_error=has_stated_error)


def _infer_tolerances(outputs: Sequence[Decimal]) -> list[float]:
    """Return half a unit of each output's last written digit, or zeros if all outputs are integers."""
    exponents = [int(output.as_tuple().exponent) for output in outputs]
    return [10.0**exponent / 2 for exponent in exponents] if any(exponents) else [0.0] * len(outputs)
