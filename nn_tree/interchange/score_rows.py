"""Read a scores file: rows of `equation` or `id`, with `probability`, in any format of a data file."""

import csv
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from neural_algonometry.common.errors import InputError, quote_text
from neural_algonometry.common.input_files import FileFormatError, open_data_file
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.table_cells import MARKDOWN_RULE, split_cells
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.csv_tables import Header, normalize_titles
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import scan_stream
from neural_algonometry.formats.rows import BadRow, ParseOptions, Record, parse_label

from ..analysis.labelled_sets import normalize_id

_SEPARATORS = "\t,;|"
_MAX_HEADER_LINE = 50
_PLURAL_NAMES = {"ids": "id", "labels": "label", "probabilities": "probability"}
_UNIQUE_NAMES = ("id", "label", "probability")
_RENAMED_DUPLICATES = {f"{name} (2)" for name in _UNIQUE_NAMES}  # as `scan_table` names them
_NO_EQUATION = "the row has no equation"


class ScoreRow(NamedTuple):
    """One row of a scores file. It has an `id`, an `equation`, or both."""

    location: str
    id: str
    equation: EquationTree | None
    label: float | None
    probability: float  # NaN if the row has none, like `logit` and `value`
    logit: float
    value: float  # the decoded result of a function evaluation, from a model that gives it no probability
    fields: Mapping[str, Any]  # with normalized names


def read_score_rows(
    path: PathLike, functions: FunctionSet, trees_by_text: Mapping[str, EquationTree]
) -> list[ScoreRow]:
    """Return the rows of `path`. Raise InputError, with the line, at the first invalid one.

    An equation is looked up in `trees_by_text`, or else parsed with `functions`.
    """

    class CachingOptions(ParseOptions):
        def parse_equation(self, source: object) -> EquationTree:
            return trees_by_text.get(str(source)) or super().parse_equation(source)

    with open_data_file(path) as stream:
        text = stream.read()  # a pipe cannot be read again after the search for a header
        if header := _find_id_header(text):
            records = _scan_id_table(text, header)
        else:
            try:
                raw_records = scan_stream(StringIO(text), Path(path).suffix.lower(), CachingOptions(functions))
            except FileFormatError as error:
                raise FileFormatError(
                    str(error).replace("an 'equation'", "an 'equation' or 'id'"), error.location
                ) from None
            records = (raw_record.parse() for raw_record in raw_records)
        rows = list(map(_parse_record, records))
        if not rows:
            raise FileFormatError("the file holds no scores")
        if not any("probability" in row.fields for row in rows):
            found = ", ".join(map(quote_text, rows[0].fields))
            raise FileFormatError(f"expected a 'probability' column or field, but found only {found}", rows[0].location)
    return rows


def _find_id_header(text: str) -> Header | None:
    """Return the header of a table with an `id` column and no `equation` column, which `scan_table` cannot read."""
    lines = text.lstrip("\ufeff").split("\n", _MAX_HEADER_LINE)[:_MAX_HEADER_LINE]
    candidate = None
    for line_number, line in enumerate(lines, 1):
        if line.lstrip().startswith(("{", "[")):
            break
        for separator in _SEPARATORS:
            titles = split_cells(line, separator)
            names = list(map(_normalize_name, titles))
            if len(names) > 1 and "equation" in normalize_titles(titles):
                return None
            if "id" in names and (not candidate or "probability" in names):
                candidate = Header(line_number, separator, titles, names)
                if "probability" in names:
                    return candidate
    return candidate


def _scan_id_table(text: str, header: Header) -> Iterator[Record]:
    """Yield the rows below `header`, except empty rows, comments, Markdown rules and repetitions of `header`."""
    _require_unique_names(header.names, f"line {header.line_number}")
    lines = islice(StringIO(text.replace("\ufeff", "")), header.line_number, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    column_count, id_index = len(header.names), header.names.index("id")
    location = f"line {header.line_number + 1}"
    try:
        for cells in reader:
            is_comment = bool(cells) and cells[0].startswith(("# ", "```"))
            is_header = len(cells) > id_index and _normalize_name(cells[id_index]) == "id"
            if is_header and "\n".join(map(_normalize_name, cells)).rstrip() != "\n".join(header.names).rstrip():
                raise FileFormatError(f"this header differs from that of line {header.line_number}", location)
            if not (is_comment or is_header or all(MARKDOWN_RULE.fullmatch(cell.strip()) for cell in cells)):
                if "".join(cells[column_count:]).strip():
                    counts = f"the row has {len(cells)} cells, but the header has {column_count}"
                    raise FileFormatError(f"{counts}: write a decimal point, or quote the cell", location)
                yield Record(BadRow(location, "", _NO_EQUATION), dict(zip(header.names, cells, strict=False)))
            location = f"line {header.line_number + reader.line_num + 1}"
    except csv.Error as error:
        raise FileFormatError(f"the table is malformed ({error})", location) from None


def _require_unique_names(names: list[str], location: str) -> None:
    for name in _UNIQUE_NAMES:
        if names.count(name) > 1:
            raise FileFormatError(f"two columns are named '{name}'", location)


@lru_cache(maxsize=256)
def _normalize_name(name: str) -> str:
    name = name.strip().lower()
    return _PLURAL_NAMES.get(name, name)


def _parse_record(record: Record) -> ScoreRow:
    """Convert `record`. Its row may be a `BadRow` for lack of an equation, if it has an id."""
    row, fields = record.row, {_normalize_name(name): value for name, value in record.fields.items()}
    row_id = normalize_id(fields.get("id"))
    try:
        if isinstance(row, BadRow) and (not fields or fields.get("equation")):
            raise InputError(row.error)
        if isinstance(row, BadRow) and not row_id:
            raise InputError("the row has neither an 'equation' nor an 'id'")
        if len(fields) < len(record.fields) or not _RENAMED_DUPLICATES.isdisjoint(fields):
            _require_unique_names([_normalize_name(name.removesuffix(" (2)")) for name in record.fields], row.place)
        probability = _parse_probability(fields.get("probability"))
        equation, label = row[:2] if isinstance(row, Example) else (None, parse_label(fields.get("label")))
        logit = _parse_optional_number(fields.get("logit"))
        value = _parse_optional_number(fields.get("value")) if math.isnan(probability) else math.nan
    except InputError as error:
        raise FileFormatError(str(error), row.place) from None
    return ScoreRow(row.place, row_id, equation, label, probability, logit, value, fields)


def _parse_number(field: object) -> float:
    """Return `field` as a float. A comma is a decimal separator, since no score has thousands. Raise ValueError."""
    if isinstance(field, float):
        return field
    return float(str(field).strip().removeprefix("'").replace(",", ".").replace("−", "-").replace("_", "?"))


def _parse_optional_number(field: object) -> float:
    """Return `field` as a finite float, or else NaN: a column named `logit` or `value` may hold anything."""
    if field is not None:
        with suppress(ValueError):
            return number if math.isfinite(number := _parse_number(field)) else math.nan
    return math.nan


def _parse_probability(field: object) -> float:
    """Return `field` as a number from 0 to 1, or NaN if it is None or empty."""
    if field is None or (isinstance(field, str) and not field.strip()):
        return math.nan
    try:
        number = _parse_number(field)
    except ValueError:
        is_percentage = str(field).rstrip().endswith("%")
        problem = "is a percentage: write 0.85 for 85%" if is_percentage else "is not a number from 0 to 1"
    else:
        if 0 <= number <= 1:
            return number
        if math.isnan(number):
            problem = "is NaN: give a number from 0 to 1, or leave it empty to count the row as missing"
        else:
            hint = "divide a percentage by 100, and " if 1 < number <= 100 else ""
            problem = f"is outside 0 to 1: {hint}apply the sigmoid to a logit"
    raise InputError(f"the probability {quote_text(str(field))} {problem}")
