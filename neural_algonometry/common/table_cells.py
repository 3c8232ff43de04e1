"""Split the lines of a delimited table into cells, and parse numeric cells with their locale's separators."""

import csv
import math
import re
from collections.abc import Sequence
from decimal import Decimal

from .errors import quote_text
from .input_files import FileFormatError

Row = tuple[str, list[str]]  # source location and cells

MARKDOWN_RULE = re.compile(r":?-+:?|")  # a cell of a Markdown table's rule, or an empty cell
_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_GROUPED_NUMBER = {  # by thousands separator
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?"),
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?"),
}


def split_cells(line: str, separator: str) -> list[str]:
    """Return the cells of `line` under CSV quoting rules, or an empty list if it is malformed."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number under some choice of decimal and thousands separators."""
    text = _normalize_cell(cell)
    return any(pattern.fullmatch(text) for pattern in (_NUMBER, *_GROUPED_NUMBER.values()))


def parse_numbers(rows: Sequence[Row], delimiter: str) -> list[list[Decimal]]:
    """Parse all cells with one decimal separator. Raise FileFormatError if a cell is invalid or ambiguous."""
    for location, cells in rows:
        for cell in cells:
            if not is_number(cell):
                raise FileFormatError(f"{quote_text(cell)} is not a finite number", location)
    rows = [(location, list(map(_normalize_cell, cells))) for location, cells in rows]
    thousands_separator = _find_thousands_separator(rows)
    if not thousands_separator:
        _check_decimal_separator(rows, delimiter)
    return [[_parse_number(cell, thousands_separator, location) for cell in cells] for location, cells in rows]


def _normalize_cell(cell: str) -> str:
    return cell.strip().removeprefix("'").replace("−", "-")


def _find_thousands_separator(rows: Sequence[Row]) -> str:
    """Return the separator that a cell such as 1,250.5 or 1,250,000 establishes, or an empty string."""
    grouped_cells = (cell for _, cells in rows for cell in cells if not _NUMBER.fullmatch(cell))
    return next(
        (mark for cell in grouped_cells for mark, regex in _GROUPED_NUMBER.items() if regex.fullmatch(cell)), ""
    )


def _check_decimal_separator(rows: Sequence[Row], delimiter: str) -> None:
    """Reject mixed separators, and a separator that could group thousands in every cell that contains it."""
    commas, points = (
        [(location, column, cell) for location, cells in rows for column, cell in enumerate(cells) if mark in cell]
        for mark in ",."
    )
    if commas and points:
        location, _, cell = commas[0]
        raise FileFormatError(f"{quote_text(cell)} has a comma, but other numbers have a decimal point", location)
    mark, matches = (",", commas) if commas else (".", points)
    if not matches or not all(_GROUPED_NUMBER[mark].fullmatch(cell) for *_, cell in matches):
        return
    integer_columns = {column for _, cells in rows for column, cell in enumerate(cells) if mark not in cell}
    for location, column, cell in matches:
        # Semicolons imply a locale with decimal commas, where 1.250 beside 950 may be an integer.
        if (column in integer_columns) if delimiter == ";" else (mark == ","):
            integer, decimal = cell.replace(mark, ""), cell.replace(mark, ".")
            raise FileFormatError(
                f"{quote_text(cell)} is ambiguous: {mark!r} may separate thousands ({integer}) or decimals ({decimal}):"
                f" remove the thousands separators, or write {decimal if mark == ',' else decimal + 'e0'}",
                location,
            )


def _parse_number(cell: str, thousands_separator: str, location: str) -> Decimal:
    text = cell
    if thousands_separator and thousands_separator in cell:
        if not _GROUPED_NUMBER[thousands_separator].fullmatch(cell):
            raise FileFormatError(
                f"{thousands_separator!r} separates thousands in other cells, but not in {quote_text(cell)}", location
            )
        text = cell.replace(thousands_separator, "")
    elif not _NUMBER.fullmatch(cell):
        raise FileFormatError(
            f"{quote_text(cell)} does not use {thousands_separator!r} for thousands, as other cells do", location
        )
    number = Decimal(text.replace(",", "."))
    if not math.isfinite(number):
        raise FileFormatError(f"{quote_text(cell)} is not a finite number", location)
    return number
