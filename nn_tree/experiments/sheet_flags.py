"""The flags `--sheet` and `--credentials`, for the commands that finish runs."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from neural_algonometry.common.errors import InputError

if TYPE_CHECKING:
    from .sheet_log import RunLog


def add_sheet_flags(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    group = parser.add_argument_group("Google Sheets")
    group.add_argument(
        "--sheet", metavar="URL", required=required, help="log each run in this spreadsheet (URL or key)"
    )
    group.add_argument(
        "--credentials", metavar="FILE", required=required, help="the key file of a service account that may edit it"
    )


def connect_sheet(arguments: argparse.Namespace) -> RunLog | None:
    """Return the log that `arguments` name, or None if they name none. Raise InputError if it is not writable."""
    if arguments.sheet is None and arguments.credentials is None:
        return None
    if not (arguments.sheet and arguments.credentials):
        raise InputError("--sheet and --credentials go together: give both")
    from .sheet_log import RunLog

    return RunLog(arguments.sheet, arguments.credentials)
