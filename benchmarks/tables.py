"""Rows of metrics, and the Markdown tables that show them."""

from collections.abc import Sequence

from .processes import ProcessResult

Row = dict[str, str | float | None]


def make_command_row(case: str, finished: ProcessResult, equations: int | None = None) -> Row:
    """Return the row of a command, timed from the start of its process to its exit."""
    return {
        "Case": case,
        "Equations": equations,
        "Seconds": finished.seconds,
        "Equations a second": equations and equations / finished.seconds,
        "Peak MB": finished.peak_mb,
    }


def make_call_row(case: str, finished: ProcessResult) -> Row:
    """Return the row of a Python call, which timed itself: imports and set-up count only towards the memory."""
    equations, seconds = finished.result
    return make_command_row(case, finished._replace(seconds=seconds), equations)


def make_growth_row(small: Row, large: Row, *columns: str) -> Row:
    ratios = {name: f"{float(large[name] or 0) / float(small[name] or 1):.1f}×" for name in ("Equations", *columns)}
    return {"Case": "Growth from the smaller to the larger", **ratios}


def format_markdown(rows: Sequence[Row]) -> str:
    columns = [name for name in rows[0] if any(row.get(name) for row in rows)]
    lines = [columns, ["---" if isinstance(rows[0][name], str) else "---:" for name in columns]]
    lines += [[_format_cell(row.get(name)) for name in columns] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _format_cell(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
