"""Format an audit as a text report, or as one JSON record per row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..common.cli import IN_COMMAND, format_argument
from ..common.validation import validate_arguments
from .audit_findings import Audit, Balance, Group

_MAX_LISTED_DUPLICATES = 5
_LABEL_NAMES = {1.0: "true", 0.0: "false", None: "none"}


@validate_arguments
def format_audit(audit: Audit) -> str:
    """Return the report of `audit` that the `audit` command prints."""
    rows_by_title = {
        "Rows": audit.examples,
        "Proved labels": audit.proved_labels,
        "Wrong labels": audit.wrong,
        **({"Unconfirmed disagreements": audit.unconfirmed} if audit.unconfirmed else {}),
        "Undefined equations": audit.undefined,
        **({"Equations that cannot be judged": audit.unjudged} if audit.unjudged else {}),
        "Duplicates": audit.duplicates,
        "Other twins": audit.twins,
    }
    vote_rows = [
        (name, f"{row_count:,}", *map(_format_percent, fractions))
        for name, (row_count, *fractions) in audit.summaries.items()
    ]
    shortcut_rows = [(name, _format_percent(accuracy)) for name, accuracy in audit.shortcuts.items()]
    unused_functions = [name for name in audit.functions.names if name not in audit.by_function]
    sections = [
        _format_table([(title, f"{len(rows):,}") for title, rows in rows_by_title.items()]),
        _format_table([("Labelling function", "Asked", "Coverage", "Overlap", "Conflict", "Accuracy"), *vote_rows]),
        _format_balance("Kind", audit.by_kind),
        _format_balance("Depth (symbolic)", audit.by_depth),
        _format_balance("Function (symbolic)", audit.by_function),
        f"In no symbolic equation: {', '.join(unused_functions)}" if unused_functions else "",
        f"Symbolic equations with no variable: {_format_percent(audit.without_variables)}\n"
        f"Mean nodes in a symbolic equation: {'-' if audit.mean_nodes is None else round(audit.mean_nodes, 1)}\n"
        f"True symbolic equations with a unary function: {_format_percent(audit.with_unary)}\n"
        f"True symbolic equations with a variable under a unary function: {_format_percent(audit.unary_on_variable)}",
        _format_table([("Shortcut (symbolic)", "Accuracy"), *shortcut_rows]),
        _format_duplicates("Duplicates", audit.duplicates, audit),
        _format_duplicates("Other twins", audit.twins, audit),
        _format_list("Undefined equations", (_format_row(audit, row) for row in audit.undefined)),
        _format_list("Unconfirmed disagreements", (_format_row(audit, row) for row in audit.unconfirmed)),
        _format_list("Wrong labels", (_format_row(audit, row) for row in audit.wrong)),
    ]
    return "\n\n".join(filter(None, sections))


def iter_row_records(audit: Audit) -> Iterator[dict[str, Any]]:
    """Yield the object that `audit --json` prints for each row."""
    proved_rows, wrong_rows, unconfirmed_rows = set(audit.proved), set(audit.wrong), set(audit.unconfirmed)
    for row, example in enumerate(audit.examples):
        yield {
            "equation": str(example.equation),
            "verdict": str(audit.verdicts[row]),
            "is_proved": row in proved_rows,
            "label": None if example.label is None else int(example.label),
            "wrong": row in wrong_rows,
            "unconfirmed": row in unconfirmed_rows,
            "place": _get_location(audit, row),
            "votes": {name: votes[row] for name, votes in audit.votes.items() if row in votes},
            "duplicate_of": _get_location(audit, audit.duplicates[row]) if row in audit.duplicates else None,
            "twin_of": _get_location(audit, audit.twins[row]) if row in audit.twins else None,
        }


def _get_location(audit: Audit, row: int) -> str:
    return audit.examples[row].place or f"row {row + 1}"


def _format_percent(fraction: float | None) -> str:
    if fraction is None:
        return "-"
    # Only an exact 0 or 1 may print as 0.00% or 100.00%, so that a single error in a large file stays visible.
    return f"{fraction if fraction in (0, 1) else min(max(fraction, 0.0001), 0.9999):.2%}"


def _format_table(rows: Sequence[Sequence[str]]) -> str:
    """Format `rows` with the first column left-aligned and the others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows)


def _format_balance(title: str, balances: Mapping[Group, Balance]) -> str:
    rows = [(title, "Rows", "True", "False", "Share true")]
    for group, balance in balances.items():
        true_count, false_count, _ = balance
        percent_true = _format_percent(true_count / (true_count + false_count) if true_count + false_count else None)
        name = str(group).replace("_", " ")
        rows.append((name, f"{sum(balance):,}", f"{true_count:,}", f"{false_count:,}", percent_true))
    return _format_table(rows) if balances else ""


def _format_list(title: str, lines: Iterable[str]) -> str:
    """Return `lines` indented under `title`, or "" if there are none."""
    body = "".join(f"\n  {line}" for line in lines)
    return body and title + body


def _format_row(audit: Audit, row: int) -> str:
    example = audit.examples[row]
    label = _LABEL_NAMES[example.label]
    return f"{_get_location(audit, row)}: label {label}, verdict {audit.verdicts[row]}: {example.equation}"


def _format_duplicates(title: str, first_rows: Mapping[int, int], audit: Audit) -> str:
    """List the first few items of `first_rows`, which maps a repeated row to its first occurrence."""
    lines = [
        f"{_get_location(audit, row)} repeats {_get_location(audit, first_row)}: {audit.examples[row].equation}"
        for row, first_row in list(first_rows.items())[:_MAX_LISTED_DUPLICATES]
    ]
    if len(first_rows) > _MAX_LISTED_DUPLICATES:
        source = format_argument("json") if IN_COMMAND.get() else "the Audit"
        lines.append(f"and {len(first_rows) - _MAX_LISTED_DUPLICATES:,} more, which {source} lists")
    return _format_list(title, lines)
