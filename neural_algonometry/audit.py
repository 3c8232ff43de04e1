"""Find wrong labels, duplicates, twins, imbalance and shortcuts in a dataset."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Sequence

from .common.cli import CommandParser, make_command
from .common.errors import InputError
from .common.output_paths import add_force_flag, check_outputs
from .datasets.audit_findings import SIMPLIFY_ROWS, SIMPLIFY_SECONDS, Audit, audit_examples
from .datasets.audit_report import format_audit, iter_row_records
from .formats.files import check_writable_format, scan_records
from .formats.relabeling import write_relabelled
from .formats.rows import Record, Row, collect_examples
from .truth.function_loading import add_functions_flag, use_functions


def _build_parser() -> CommandParser:
    parser = CommandParser(prog="python -m neural_algonometry.audit", description=__doc__)
    parser.add_argument(
        "file", metavar="FILE", help="a dataset (JSON Lines, JSON, CSV, TSV or plain text), or - for standard input"
    )
    parser.add_argument(
        "--fix",
        metavar="OUT",
        help="write a copy without the undefined equations, and with each label corrected that a proof or a confirmed"
        " counterexample contradicts",
    )
    add_force_flag(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object for each row, and no tables")
    parser.add_argument(
        "--simplify-rows",
        type=int,
        default=SIMPLIFY_ROWS,
        metavar="N",
        help="the number of randomly sampled rows that SymPy's simplify votes on (default: %(default)s)",
    )
    parser.add_argument(
        "--simplify-seconds",
        type=float,
        default=SIMPLIFY_SECONDS,
        metavar="S",
        help="the timeout of simplify for one row (default: %(default)s)",
    )
    add_functions_flag(parser)
    return parser


def _write_corrected_copy(path: str, records: Sequence[Record], audit: Audit) -> None:
    """Write `records` to `path` with the labels of `audit.corrected()`, and report the changes on standard error."""
    corrected = audit.corrected()
    if not corrected:
        raise InputError(f"{path}: not written, since every equation is undefined")
    undefined_rows = set(audit.undefined)
    kept_records = [record for row, record in enumerate(records) if row not in undefined_rows]
    write_relabelled(path, list(zip(kept_records, corrected, strict=True)), audit.functions)
    if location := next((record.row.place for record in kept_records if "\ufffd" in str(record.fields)), None):
        print(
            f"warning: {location} is not UTF-8, so the copy lacks characters: save the input as UTF-8", file=sys.stderr
        )
    changes = f"labels corrected: {len(audit.wrong):,}, undefined equations left out: {len(audit.undefined):,}"
    if audit.unconfirmed:
        changes += f", unconfirmed disagreements kept: {len(audit.unconfirmed):,}"
    print(f"Wrote {path} (rows: {len(corrected):,}, {changes}).", file=sys.stderr)


@make_command
def main(argv: Sequence[str] | None) -> None:
    arguments = _build_parser().parse_args(argv)
    with use_functions(arguments.functions):
        _run_audit(arguments)


def _run_audit(arguments: argparse.Namespace) -> None:
    records: list[Record] = []
    if arguments.fix is not None:
        check_writable_format(arguments.fix)
        check_outputs([arguments.fix], inputs=[arguments.file, arguments.functions], force=arguments.force)

    def iter_rows() -> Iterator[Row]:
        for record in scan_records(arguments.file):
            if arguments.fix is not None:  # only the copy needs the extra columns
                records.append(record)
            yield record.row

    examples = collect_examples(arguments.file, iter_rows(), labelled=False)
    audit = audit_examples(
        examples,
        simplify_rows=arguments.simplify_rows,
        simplify_seconds=arguments.simplify_seconds,
        show_progress=True,
    )
    if arguments.fix is not None:  # before printing, since a reader such as `head` may close the pipe
        _write_corrected_copy(arguments.fix, records, audit)
    for text in map(json.dumps, iter_row_records(audit)) if arguments.json else [format_audit(audit)]:
        print(text)


if __name__ == "__main__":
    sys.exit(main())
