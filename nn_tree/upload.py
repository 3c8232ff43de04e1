"""Log finished runs in a Google spreadsheet. A run that is there already keeps its row."""

import sys
from collections.abc import Sequence
from pathlib import Path

from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.errors import InputError

from .experiments.sheet_flags import add_sheet_flags, connect_sheet
from .runs.run_directory import RunFolder


@make_command
def main(argv: Sequence[str] | None) -> None:
    parser = CommandParser(prog="python -m nn_tree.upload", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run directory, or a directory with runs below it")
    add_sheet_flags(parser, required=True)
    arguments = parser.parse_args(argv)
    runs = [run for path in arguments.runs for run in _find_finished_runs(Path(path))]
    run_log = connect_sheet(arguments)
    assert run_log
    for run in runs:
        run_log.upload(run)
        print(f"Logged {run.path}")


def _find_finished_runs(path: Path) -> list[RunFolder]:
    """Return the finished runs in or below `path`. Raise InputError if there is none, or if one is damaged."""
    config_files = sorted(path.rglob(RunFolder(path).config_file.name))
    runs = [run for config_file in config_files if (run := RunFolder(config_file.parent)).is_finished]
    if not runs:
        raise InputError(f"{path}: {'contains no finished run' if path.is_dir() else 'no such directory'}")
    for run in runs:
        run.config(), run.results(), run.metrics()  # validate every run before the first upload
    return runs


if __name__ == "__main__":
    sys.exit(main())
