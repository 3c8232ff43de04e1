"""Checking whole documents."""

import json
import re
from collections.abc import Iterator

from .processes import run_module
from .tables import Row, make_command_row, make_growth_row
from .workspace import Workspace

_PREAMBLE = r"\newcommand{\sq}[1]{\left(#1\right)^2}"
_PARAGRAPH = r"The next result holds for \emph{every} real $x$, and follows from the previous one by substitution."
_FORMULAS = (
    r"\sq{x + N} = x^2 + 2 \cdot N x + {N}^2",
    r"\sin(2 x + 2 \cdot N) = 2 \sin(x + N) \cos(x + N)",
    "\\begin{aligned}\n(x - N)(x + N) &= x^2 + N x - N x - {N}^2 \\\\\n&= x^2 - {N}^2\n\\end{aligned}",
    r"\frac{1}{x} - \frac{1}{x + N} = \frac{N}{x (x + N)}",
    r"\ln(N x) = \ln N + \ln x \quad \text{for } x > 0",
    r"e^{x + N} = e^{x} e^{N}",
    r"\cosh^2(x + N) - \sinh^2(x + N) = 1",
    r"\sq{x - N} = x^2 - {N}^2",  # false
    r"y = N x + 1",  # a definition
    r"x^2 - N x + 6 = 0",  # an equation to solve
)


def _make_formula(index: int) -> str:
    """Return a formula with a unique variable, and a constant N with period 1,000, so that costs are equal."""
    group_index, formula_index = divmod(index, len(_FORMULAS))
    formula = _FORMULAS[formula_index].replace("N", str(2 + group_index % 100))
    return re.sub(r"\bx\b", f"x_{{{index}}}", formula)


def _make_document(suffix: str, display_count: int) -> str:
    opening, closing = (r"\begin{equation}", r"\end{equation}") if suffix == ".tex" else ("$$", "$$")
    formulas = map(_make_formula, range(display_count))
    sections = [_PREAMBLE, *(f"{_PARAGRAPH}\n\n{opening}\n{formula}\n{closing}\n" for formula in formulas)]
    if suffix != ".ipynb":
        return "\n".join(sections)
    cells = [{"cell_type": "markdown", "metadata": {}, "source": section} for section in sections]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


def benchmark_documents(workspace: Workspace) -> Iterator[Row]:
    """`check --file` with one worker, on distinct displayed equations: 70% true, 10% false and 20% skipped."""
    for suffix in (".tex", ".md", ".ipynb"):
        rows = []
        for display_count in (workspace.scale_size(1_000), workspace.scale_size(10_000)):
            path = workspace.make_directory() / f"notes{suffix}"
            path.write_text(_make_document(suffix, display_count), encoding="utf-8")
            finished = run_module("neural_algonometry.check", "--file", path, "--workers", 1, "--json")
            checked_count = sum(finished.result["summary"].values())
            rows.append(make_command_row(f"`{path.name}`", finished, checked_count))
        yield from (*rows, make_growth_row(rows[0], rows[1], "Seconds"))
