"""Find the displayed equations in the Markdown cells of a Jupyter notebook."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from io import StringIO

import nbformat

from ...common.input_files import FileFormatError
from .displays import Display, DisplayScanner
from .markdown import scan_markdown


def scan_notebook(source: str) -> Iterator[Display]:
    """Yield the displays of the notebook whose JSON is `source`. A macro applies to all later cells."""
    scanner = DisplayScanner(is_markdown=True)
    for cell_number, text in _read_markdown_cells(source):
        try:
            for display in scan_markdown(text, scanner):
                yield display._replace(cell=cell_number)
        except FileFormatError as error:
            raise FileFormatError(str(error), f"cell {cell_number}, {error.location}") from None


def _read_markdown_cells(source: str) -> list[tuple[int, str]]:
    """Return the number and the text of each Markdown cell, with universal newlines."""
    try:
        # Not `nbformat.reads`, whose schema validation logs errors in metadata and outputs, which are not used.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            notebook = nbformat.convert(nbformat.reader.reads(source), 4)
        return [
            (number, StringIO(cell.source, newline=None).read())
            for number, cell in enumerate(notebook.cells, 1)
            if cell.cell_type == "markdown"
        ]
    except nbformat.reader.NotJSONError as error:
        raise FileFormatError(f"this is not a Jupyter notebook: invalid JSON: {error.__cause__}") from None
    except Exception as error:  # nbformat assumes the schema, so a violation raises an arbitrary type
        cause = str(error).partition("\n")[0][:100]
        raise FileFormatError(f"this is not a valid Jupyter notebook: {type(error).__name__}: {cause}") from None
