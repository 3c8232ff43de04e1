"""Select the rows of a document that claim an identity, and give each result its source location."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..expressions.statements import Statement, list_statements
from ..formats.examples import Example
from ..formats.rows import BadRow, Record
from ..truth.non_identities import find_defined_variable, is_equation_to_solve, remove_first_side

SKIPPED = "skipped"
_OUTCOMES = ("true", "false", "undefined", SKIPPED)
_MAX_QUOTED_CHARACTERS = 80


def select_identity(record: Record) -> Record:
    """Return `record` with only the identity that it claims, or with a `BadRow` if it claims none."""
    if not isinstance(record.row, Example):
        return record
    equation = record.row.equation
    if name := find_defined_variable(equation):
        if (remainder := remove_first_side(equation)) is None:
            return record._replace(row=BadRow("", str(equation), f"a definition of {name}"))
        equation = remainder
    if is_equation_to_solve(equation):
        return record._replace(row=BadRow("", str(record.row.equation), "an equation to solve, not an identity"))
    return record._replace(row=Example(equation))


def locate_result(path: str, record: Record, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `file`, any `cell`, and the `line` of `record`: that of the failing link, if `fields` has one."""
    assert record.location is not None
    cell, line, link_lines = record.location
    if fields.get("verdict") in ("false", "undefined") and len(link_lines) > 1 and isinstance(record.row, Example):
        statement = Statement.from_tree(list_statements(record.row.equation)[fields.get("equation_number", 1) - 1])
        # Counted from the end, since a defined name may have been removed from the start of the chain.
        if (link_count := len(statement.sides) - 1) <= len(link_lines):
            line = link_lines[-link_count:][fields.get("link_number", 1) - 1]
    return {"file": path, **({} if cell is None else {"cell": cell}), "line": line}


def format_location(location: Mapping[str, Any]) -> str:
    cell = f"cell {location['cell']}:" if "cell" in location else ""
    return f"{location['file']}:{cell}{location['line']}:"


def format_skipped_row(row: BadRow) -> str:
    text = row.text if len(row.text) <= _MAX_QUOTED_CHARACTERS else f"{row.text[: _MAX_QUOTED_CHARACTERS - 3]}..."
    line = f"{SKIPPED:<10} {text}  <- {row.error}"
    return "".join(character if character.isprintable() else "\ufffd" for character in line)


def summarize_outcomes(outcome_counts: Mapping[str, int]) -> dict[str, int]:
    """Return the count of each verdict and of skipped rows, including zeros."""
    return {outcome: outcome_counts.get(outcome, 0) for outcome in _OUTCOMES}
