"""The driver of `check` and `verify`: argument parsing, batching, worker processes, output and exit status."""

from __future__ import annotations

import argparse
import gc
import json
import pickle
import re
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

from ..common.cli import CommandParser
from ..common.errors import InputError, quote_text
from ..common.garbage_collection import pause_garbage_collection
from ..common.input_files import make_file_error
from ..expressions.functions import FunctionSet, current_functions, set_current_functions
from ..expressions.tree import EquationTree
from ..formats.examples import Example
from ..formats.files import is_document, scan_raw_records
from ..formats.parsing import parse_equation
from ..formats.rows import BadRow, RawRecord, Record
from .document_results import (
    SKIPPED,
    format_location,
    format_skipped_row,
    locate_result,
    select_identity,
    summarize_outcomes,
)

ResultFields = dict[str, Any]  # the fields of one line of --json output

_STRICT_EXIT_STATUS = 1
_BATCH_CHARACTERS = 100_000  # bounds memory for any length of file and of equation
_MIN_PARALLEL_BATCHES = 6  # fewer batches take about as long as starting the workers
_MAX_DEFAULT_WORKERS = 8  # each uses about 200 MB
_DETAIL_SEPARATOR = "\n" + 11 * " "  # aligns a line with the equation above it
_UNQUOTED_VALUE = re.compile(r"[\w.-]+")


def add_workers_flag(parser: CommandParser, *, is_program: bool) -> None:
    """Add `--workers` to `parser`. Unless `is_program` its default is 1, since workers import the caller's script."""
    parser.add_argument(
        "--workers",
        type=int,
        default=None if is_program else 1,
        metavar="N",
        help=f"worker processes for a long file (default: one per core, up to {_MAX_DEFAULT_WORKERS})",
    )


def add_strict_flag(parser: CommandParser) -> None:
    parser.add_argument(
        "--strict", action="store_true", help=f"exit with status {_STRICT_EXIT_STATUS} if an equation is false"
    )


def parse_arguments(
    parser: CommandParser, argv: Sequence[str] | None, *, accepts_documents: bool = False
) -> argparse.Namespace:
    """Add `EQUATION... | --file F` and `--json` to `parser`, and parse `argv`."""
    document_help = "a document (.tex, .md or .ipynb), " if accepts_documents else ""
    parser.add_argument("equations", nargs="*", metavar="EQUATION", help='in quotes, as in "sin(2x) = 2 sin(x) cos(x)"')
    parser.add_argument(
        "--file",
        metavar="F",
        help=f"{document_help}a file of equations (plain text, CSV, TSV, JSON or JSON Lines), or - for standard input",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object per line")
    tokens = sys.argv[1:] if argv is None else argv
    # argparse parses -x=-x as an option unless it has a leading space.
    escaped = {f" {token}": token for token in tokens if token[:1] == "-" and token[1:2] != "-" and "=" in token}
    arguments = parser.parse_intermixed_args([f" {token}" if f" {token}" in escaped else token for token in tokens])
    arguments.equations = [escaped.get(text, text) for text in arguments.equations]
    if bool(arguments.equations) == (arguments.file is not None):
        parser.error("give equations or --file, not both" if arguments.equations else "give an equation, or --file")
    return arguments


def process_equations(
    arguments: argparse.Namespace,
    compute_results: Callable[[list[EquationTree]], Iterable[ResultFields]],
    format_result: Callable[[ResultFields], str],
    format_details: Callable[[ResultFields], list[str]] | None = None,
    *,
    functions: FunctionSet | None = None,
) -> int:
    """Print one line per input equation, in order, and return the exit status, which is 2 if a row is invalid.

    `compute_results` returns the fields for each equation of a batch. `format_result` makes a line of text from those
    fields plus `equation`, the text of the parsed tree. Both are pickled for the workers. A row's extra columns are
    printed last and separately, so that an input column such as `verdict` cannot be mistaken for a result.
    `format_details` returns further lines, which are indented below that one.
    Equations are parsed with `functions`, which defaults to `current_functions()`.

    With `--strict`, a false equation gives the exit status 1. In a document, each line starts with its source location,
    a row that is no identity is skipped without an error, and a summary line follows.
    """
    if arguments.workers is not None and arguments.workers < 1:
        raise InputError(f"--workers must be at least 1, not {arguments.workers}")
    functions = functions or current_functions()
    processor_class = _BatchProcessor
    if arguments.file is None:
        raw_records = _scan_arguments(arguments.equations, functions)
    elif is_document(arguments.file, functions):
        from ..formats.documents.records import scan_document  # imported lazily, to keep start-up short

        raw_records, processor_class = scan_document(arguments.file, functions), _DocumentProcessor
    else:
        raw_records = scan_raw_records(arguments.file, functions=functions)
    processor = processor_class(arguments, compute_results, format_result, format_details)
    exit_status = 0
    outcome_counts: Counter[str] = Counter()
    with closing(_process_batches(processor, _iter_batches(raw_records), arguments.workers, functions)) as outputs:
        for lines, batch_counts, fatal_error in outputs:
            outcome_counts.update(batch_counts)
            for text, error_message in lines:
                sys.stdout.write(text)
                if error_message is not None:
                    exit_status = InputError.exit_status
                    sys.stdout.flush()
                    print("error:", error_message, file=sys.stderr)
            if fatal_error:
                raise fatal_error
    sys.stdout.write(processor.format_summary(outcome_counts))
    return exit_status or (_STRICT_EXIT_STATUS if arguments.strict and outcome_counts["false"] else 0)


class _Batch(NamedTuple):
    parsers: list[Callable[[], Record]]  # the `parse` of each raw record, which is cheaper to pickle by itself
    fatal_error: InputError | None = None  # ended the file after these records, which are still processed


class _BatchOutput(NamedTuple):
    lines: list[tuple[str, str | None]]  # text for standard output, and the error message that follows it
    outcome_counts: Counter[str]  # the number of rows with each verdict, and of rows without one
    fatal_error: InputError | None  # raised after `lines` are printed


@dataclass(frozen=True)
class _BatchProcessor:
    """A picklable callable that parses a batch, computes its results and formats its output lines."""

    arguments: argparse.Namespace
    compute_results: Callable[[list[EquationTree]], Iterable[ResultFields]]
    format_result: Callable[[ResultFields], str]
    format_details: Callable[[ResultFields], list[str]] | None

    @pause_garbage_collection()
    def __call__(self, batch: _Batch) -> _BatchOutput:
        records = self._parse_records(batch)
        equations = [record.row.equation for record in records if isinstance(record.row, Example)]
        lines: list[tuple[str | None, str | None]] = []
        outcome_counts: Counter[str] = Counter()
        try:
            results = iter(self.compute_results(equations) if equations else ())
            for record in records:
                if isinstance(row := record.row, Example):
                    fields = {"equation": str(row.equation), **next(results)}
                    lines.append((self._format_line(fields, record), None))
                    outcome_counts[fields["verdict"]] += 1
                else:
                    lines.append(self._format_bad_row(row, record))
                    outcome_counts[SKIPPED] += 1
        except InputError as error:
            return _BatchOutput(_join_lines(lines), outcome_counts, error)
        return _BatchOutput(_join_lines(lines), outcome_counts, batch.fatal_error)

    def format_summary(self, outcome_counts: Counter[str]) -> str:
        """Return the text that follows the last row. A data file has none, so that output lines match its rows."""
        return ""

    def _parse_records(self, batch: _Batch) -> list[Record]:
        return [parse() for parse in batch.parsers]

    def _format_line(self, fields: ResultFields, record: Record) -> str:
        columns = record.extra_fields
        if self.arguments.json:
            return _format_json(fields, columns)
        line = _append_columns(self.format_result(fields), columns)
        return _DETAIL_SEPARATOR.join([line, *self.format_details(fields)]) if self.format_details else line

    def _format_bad_row(self, row: BadRow, record: Record) -> tuple[str | None, str | None]:
        """Return the text of `row` for standard output, if any, and its error message."""
        path, columns = self.arguments.file, record.extra_fields
        message = f"{row.place}: {row.error}" if path is None else str(make_file_error(path, row.place, row.error))
        if self.arguments.json:
            return _format_json({"equation": row.text, "error": message}, columns), message
        if len(self.arguments.equations) == 1:
            return None, message
        # A placeholder keeps the output lines aligned with the input rows.
        return _append_columns(f"{'error':<10} {quote_text(row.text)}", columns), message


class _DocumentProcessor(_BatchProcessor):
    """The processor for a document, in which each result has a source location and a `BadRow` is not an error."""

    def format_summary(self, outcome_counts: Counter[str]) -> str:
        counts = summarize_outcomes(outcome_counts)
        if self.arguments.json:
            return json.dumps({"file": self.arguments.file, "summary": counts}) + "\n"
        return ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) + "\n"

    def _parse_records(self, batch: _Batch) -> list[Record]:
        return [select_identity(parse()) for parse in batch.parsers]

    def _format_line(self, fields: ResultFields, record: Record) -> str:
        location = locate_result(self.arguments.file, record, fields)
        line = super()._format_line({**location, **fields}, record)
        return line if self.arguments.json else f"{format_location(location)} {line}"

    def _format_bad_row(self, row: BadRow, record: Record) -> tuple[str, None]:
        location, columns = locate_result(self.arguments.file, record, {}), record.extra_fields
        if self.arguments.json:
            fields = {**location, "equation": row.text, "verdict": SKIPPED, "reason": row.error}
            return _format_json(fields, columns), None
        return _append_columns(f"{format_location(location)} {format_skipped_row(row)}", columns), None


def _join_lines(lines: Iterable[tuple[str | None, str | None]]) -> list[tuple[str, str | None]]:
    """Join the output of `lines` up to each error message, since a write to an unbuffered stream is a system call."""
    chunks: list[tuple[str, str | None]] = []
    texts = []
    for text, error_message in lines:
        if text is not None:
            texts.append(f"{text}\n")
        if error_message is not None:
            chunks.append(("".join(texts), error_message))
            texts.clear()
    return [*chunks, ("".join(texts), None)]


def _process_batches(
    processor: _BatchProcessor, batches: Iterator[_Batch], worker_count: int | None, functions: FunctionSet
) -> Generator[_BatchOutput, None, None]:
    """Yield the output of `batches` in order. Batch boundaries, and so results, do not depend on `worker_count`.

    `functions` becomes the default set in each worker, for the callbacks of `processor`.
    """
    first_batches = [] if worker_count == 1 else list(islice(batches, _MIN_PARALLEL_BATCHES))
    all_batches = chain(first_batches, batches)
    if len(first_batches) < _MIN_PARALLEL_BATCHES:
        yield from map(processor, all_batches)
    else:
        from ..common.process_pool import count_usable_cores, map_in_processes

        worker_count = worker_count or min(count_usable_cores(), _MAX_DEFAULT_WORKERS)
        if worker_count == 1:
            yield from map(processor, all_batches)
            return
        # Serialized once, and not as an argument of the initializer, whose start-up would block on a large message.
        task = partial(_process_in_worker, pickle.dumps(processor))
        yield from map_in_processes(task, all_batches, worker_count, set_current_functions, (functions,))


def _process_in_worker(serialized_processor: bytes, batch: _Batch) -> _BatchOutput:
    with pause_garbage_collection():
        output = _load_processor(serialized_processor)(batch)
        gc.collect(0)
    gc.freeze()  # what survives a batch is in the caches, which later collections need not scan again
    return output


_load_processor: Callable[[bytes], _BatchProcessor] = lru_cache(maxsize=1)(pickle.loads)


def _format_json(fields: ResultFields, columns: dict[str, Any]) -> str:
    return json.dumps({**fields, "columns": columns} if columns else fields)


def _append_columns(line: str, columns: dict[str, Any]) -> str:
    """Return `line` with the non-empty `columns` as a trailing comment."""
    items = (f"{_format_value(name)}: {_format_value(value)}" for name, value in columns.items() if value != "")
    comment = ", ".join(items)
    return f"{line}  # {comment}" if comment else line


def _format_value(value: object) -> str:
    """Format `value` on one line with no control characters: an integer or single word unquoted, the rest as JSON."""
    if type(value) is int or (isinstance(value, str) and _UNQUOTED_VALUE.fullmatch(value)):
        return str(value)
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def _scan_arguments(texts: Sequence[str], functions: FunctionSet) -> Iterator[RawRecord]:
    for number, text in enumerate(texts, 1):
        yield RawRecord(len(text), partial(_parse_argument_record, text, f"equation {number}", functions))


def _parse_argument_record(text: str, location: str, functions: FunctionSet) -> Record:
    try:
        return Record(Example(parse_equation(text, functions=functions), None, location), {})
    except InputError as error:
        return Record(BadRow(location, text, error.reason), {})


def _iter_batches(raw_records: Iterable[RawRecord]) -> Iterator[_Batch]:
    """Group `raw_records` into batches of about _BATCH_CHARACTERS. An InputError is stored in the last batch."""
    batch: list[Callable[[], Record]] = []
    character_count = 0
    try:
        for raw_record in raw_records:
            batch.append(raw_record.parse)
            character_count += raw_record.character_count + 1
            if character_count >= _BATCH_CHARACTERS:
                yield _Batch(batch)
                batch, character_count = [], 0
    except InputError as error:
        yield _Batch(batch, error)
    else:
        yield _Batch(batch)
