"""A table of metrics over seeds, and its four formats: terminal, Markdown, LaTeX and CSV."""

from __future__ import annotations

import csv
import io
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import rich.box
import rich.console
import rich.table
from rich.text import Text

from neural_algonometry.common.atomic_writes import write_text

_LATEX_ESCAPES = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "±": r"$\pm$", "–": "--"}


class Statistic(NamedTuple):
    """One table cell: a value for each seed, and the published value."""

    values: tuple[float, ...]
    published: float | None = None
    decimals: int = 2

    @classmethod
    def from_fractions(cls, fractions: Iterable[float | None], published: float | None = None) -> Statistic:
        """Return `fractions` as percentages, omitting None."""
        return cls(tuple(100 * fraction for fraction in fractions if fraction is not None), published)

    @classmethod
    def from_errors(cls, errors: Iterable[float | None]) -> Statistic:
        """Return `errors` with four decimals, omitting None."""
        return cls(tuple(value for value in errors if value is not None), decimals=4)

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def standard_deviation(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 else None

    def format_parts(self) -> tuple[str, str]:
        """Format the measured value and the published one."""
        measured = (
            " ± ".join(f"{x:.{self.decimals}f}" for x in (self.mean, self.standard_deviation) if x is not None) or "–"
        )
        return measured, "" if self.published is None else f"({self.published})"

    def __str__(self) -> str:
        return " ".join(self.format_parts()).strip()


class Table(NamedTuple):
    """A table of results, with the cells of each row by its label. A notebook displays it as Markdown."""

    title: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[Statistic]]
    note: str

    def _format_rows(self) -> list[list[str]]:
        return [["", *self.columns], *([label, *map(str, row)] for label, row in self.rows.items())]

    def _repr_markdown_(self) -> str:
        header, *rows = (list(map(_escape_markdown, line)) for line in self._format_rows())
        lines = [f"| {' | '.join(line)} |" for line in (header, [":--", *["--:"] * len(self.columns)], *rows)]
        return "\n".join([f"### {_escape_markdown(self.title)}", "", *lines, "", _escape_markdown(self.note), ""])

    def format_latex(self) -> str:
        header, *rows = (" & ".join(map(_escape_latex, line)) + r" \\" for line in self._format_rows())
        label = "-".join(re.findall("[a-z0-9]+", self.title.lower()))
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering\scriptsize",
                rf"\caption{{{_escape_latex(self.title)}. {_escape_latex(self.note)}}}",
                rf"\label{{tab:{label}}}",
                rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}",
                *(r"\hline", header, r"\hline", *rows, r"\hline"),
                r"\end{tabular}",
                r"\end{table}",
                "",
            ]
        )


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]$&~]", r"\\\g<0>", text)


def _escape_latex(text: str) -> str:
    return re.sub(r"[\\^~±–&%$#_{}]", lambda match: _LATEX_ESCAPES.get(match[0], "\\" + match[0]), text)


def write_tables(tables: Sequence[Table], stem: Path) -> None:
    """Write `tables` to the files `stem`.md, `stem`.tex and `stem`.csv."""
    write_text(stem.with_suffix(".md"), "\n".join(table._repr_markdown_() for table in tables))
    write_text(stem.with_suffix(".tex"), "\n".join(table.format_latex() for table in tables))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["table", "row", "column", "mean", "standard_deviation", "seeds", "published"])
    for table in tables:
        for label, row in table.rows.items():
            for column, cell in zip(table.columns, row, strict=True):
                measured = (None if x is None else round(x, 6) for x in (cell.mean, cell.standard_deviation))
                writer.writerow([table.title, label, column, *measured, len(cell.values), cell.published])
    write_text(stem.with_suffix(".csv"), text.getvalue())


def print_tables(tables: Iterable[Table]) -> None:
    """Print `tables`, with each published value below the measured one, to keep the columns narrow."""
    console = rich.console.Console(highlight=False, markup=False)
    for table in tables:
        rich_table = rich.table.Table("", box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column in table.columns:
            rich_table.add_column(column, justify="right")
        for label, row in table.rows.items():
            cell_texts = (cell.format_parts() for cell in row)
            rich_table.add_row(
                label,
                *(
                    Text.assemble(measured, (published and f"\n{published}", "dim"))
                    for measured, published in cell_texts
                ),
            )
        # A table wider than the terminal overflows, since rich would otherwise truncate digits.
        rich_table.width = console.measure(rich_table, options=console.options.update_width(1000)).maximum
        console.print(table.title, style="bold")
        console.print(rich_table, crop=False)
        console.print(table.note, end="\n\n")
