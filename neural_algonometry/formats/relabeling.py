"""Write a copy of a data file with new labels, preserving the raw values of all other fields."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..common.atomic_writes import replace_atomically
from ..common.errors import InputError
from ..common.paths import PathLike
from ..expressions.functions import FunctionSet
from .authors_json import LIST_FIELDS, encode_row, write_groups
from .csv_tables import escape_formula, normalize_titles, write_cells
from .examples import Example
from .files import SEPARATORS, check_writable_format
from .rows import RESERVED_FIELDS, Layout, Record, make_unique_name, parse_label, serialize_example

_LABEL_PAIRS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))


class _RelabelledRow(NamedTuple):
    example: Example
    fields: dict[str, Any]  # those of `original`, with the label of `example`
    original: Record


def write_relabelled(path: PathLike, pairs: Sequence[tuple[Record, Example]], functions: FunctionSet) -> None:
    """Write each record in `pairs` with the label of its example, atomically and in the format of `path`'s suffix.

    `functions` is the set that the records were parsed with.
    """
    check_writable_format(path)
    raw_labels = (record.fields.get(record.find_key("label")) for record, _ in pairs)
    default_template = next((label for label in raw_labels if parse_label(label) is not None), 1)
    rows = [
        _RelabelledRow(example, _replace_label(record, example, default_template), record) for record, example in pairs
    ]
    layout, suffix = pairs[0][0].layout, Path(path).suffix.lower()
    if suffix in SEPARATORS:
        _write_table(path, rows, layout, SEPARATORS[suffix], functions)
    elif suffix == ".jsonl":
        _write_objects(path, [_to_json_object(row) for row in rows], "", "\n", "\n")
    elif layout.is_json_list and layout.group is None:
        _write_objects(path, [row.fields for row in rows], "[\n", ",\n", "\n]\n")
    else:
        grouped_rows = ((row.original.layout.group or row.example.equation.depth, _to_authors_row(row)) for row in rows)
        write_groups(path, grouped_rows, None)


def _replace_label(record: Record, example: Example, default_template: object) -> dict[str, Any]:
    """Return `record.fields` with `example.label`, formatted like the old label or else like `default_template`."""
    key = record.find_key("label")
    raw_label = record.fields.get(key)
    if parse_label(raw_label) == example.label:
        return record.fields
    template = default_template if parse_label(raw_label) is None else raw_label
    return record.fields | {key: _format_label(bool(example.label), template)}


def _format_label(is_true: bool, template: object) -> object:
    """Return `is_true` in the style of the label `template`: "No" for "Yes", and JSON's `false` for `true`."""
    if not isinstance(template, str):
        return type(template)(is_true)  # type: ignore[call-arg]
    for pair in _LABEL_PAIRS:
        if template.strip().lower() in pair:
            text = pair[is_true]
            return text.upper() if template.isupper() else text.title() if template.istitle() else text
    return str(int(is_true))


def _convert_fields(row: _RelabelledRow) -> dict[str, Any]:
    """Return the fields of `row` for another format: reserved fields get their standard keys, and a tree is text."""
    standard_keys = {row.original.find_key(name): name for name in RESERVED_FIELDS}
    fields = {standard_keys.get(key, key): value for key, value in row.fields.items()}
    if isinstance(fields["equation"], str):
        # Collapse whitespace that has a line break or tab, which in JSON could be mistaken for a LaTeX command.
        text = re.sub(r"\s+", lambda match: " " if match[0].strip(" ") else match[0], fields["equation"])
        return fields | {"equation": text} | ({} if row.example.label is None else {"label": int(row.example.label)})
    return {key: value for key, value in fields.items() if key not in LIST_FIELDS} | serialize_example(row.example)


def _to_json_object(row: _RelabelledRow) -> dict[str, Any]:
    is_text = isinstance(row.fields[row.original.find_key("equation")], str)
    return row.fields if is_text and not row.original.layout.separator else _convert_fields(row)


def _to_authors_row(row: _RelabelledRow) -> dict[str, Any]:
    """Return `row` in the authors' format. Preorder lists lose the raw text, so the field `typed` stores it."""
    if row.original.layout.is_json_list:
        return row.fields
    fields = _convert_fields(row)
    extra_fields = {key: value for key, value in fields.items() if key not in RESERVED_FIELDS}
    return extra_fields | encode_row(row.example) | {make_unique_name("typed", extra_fields): fields["equation"]}


def _write_objects(path: PathLike, objects: list[dict[str, Any]], prefix: str, separator: str, suffix: str) -> None:
    text = separator.join(json.dumps(fields, ensure_ascii=False) for fields in objects)
    with replace_atomically(path) as temporary_path:  # "backslashreplace" writes a lone surrogate as its JSON escape
        temporary_path.write_text(prefix + text + suffix, encoding="utf-8", errors="backslashreplace", newline="")


def _write_table(
    path: PathLike, rows: list[_RelabelledRow], layout: Layout, separator: str, functions: FunctionSet
) -> None:
    if layout.separator:
        titles, cell_rows = _copy_table(rows, layout)
        if "\t" not in (separator, layout.separator):
            separator = layout.separator  # the user's spreadsheet program expects it
    else:
        titles, cell_rows = _build_table(path, rows)
    with (
        replace_atomically(path) as temporary_path,
        temporary_path.open("w", encoding=layout.encoding, errors="backslashreplace", newline="") as stream,
    ):
        write_cells(stream, titles, cell_rows, separator, functions)


def _copy_table(rows: list[_RelabelledRow], layout: Layout) -> tuple[list[str], list[list[str]]]:
    """Return the titles and cells for `rows` from a table. Extra cells are not escaped: a formula is the user's."""
    titles = [*layout.titles] if "label" in normalize_titles(layout.titles) else [*layout.titles, "label"]
    label_index = normalize_titles(titles).index("label")
    cell_rows = []
    for row in rows:
        fields = row.original.fields
        cells = [*(fields | {"equation": escape_formula(fields["equation"])}).values()]
        cells += [""] * (len(titles) - len(cells))
        if row.example.label is not None:
            cells[label_index] = str(row.fields["label"])
        cell_rows.append(cells)
    return titles, cell_rows


def _build_table(path: PathLike, rows: list[_RelabelledRow]) -> tuple[list[str], list[list[str]]]:
    """Return the titles and cells for `rows` from JSON or plain text, with one column per field."""
    objects = [_convert_fields(row) for row in rows]
    keys = list(dict.fromkeys(key for fields in objects for key in fields))
    for key, column_name in zip(keys, normalize_titles(keys), strict=True):
        if column_name in RESERVED_FIELDS and key != column_name:
            raise InputError(f"{path}: a table would read the field {key!r} as its '{column_name}' column: use .jsonl")
    return list(map(escape_formula, keys)), [[_format_cell(fields.get(key)) for key in keys] for fields in objects]


def _format_cell(value: object) -> str:
    if isinstance(value, str):
        return escape_formula(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)
