"""Train a model, and print its test metrics beside the published ones."""

import argparse
import json
import logging
import sys
from collections.abc import Sequence

from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.errors import InputError
from neural_algonometry.truth.function_loading import add_functions_flag, use_functions

from .experiments.sheet_flags import add_sheet_flags, connect_sheet
from .models.plugins import require_registered_model
from .runs.run_directory import RunFolder
from .training.settings import Settings, add_flags, get_given_settings, reject_unused_settings


@make_command
def main(argv: Sequence[str] | None) -> None:
    parser = CommandParser(prog="python -m nn_tree.train", description=__doc__)
    add_flags(parser)
    parser.add_argument("--out", help="the run directory (default: a new one under runs/)")
    parser.add_argument("--resume", action="store_true", help="continue the run in --out, with its recorded settings")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    add_functions_flag(parser)
    add_sheet_flags(parser)
    arguments = parser.parse_args(argv)
    with use_functions(arguments.functions):
        _run_command(arguments)


def _run_command(arguments: argparse.Namespace) -> None:
    if arguments.out == "":
        raise InputError("--out must be a path, not ''")
    if arguments.resume and not arguments.out:
        raise InputError("--resume needs the run directory as --out")
    is_resumed = arguments.resume and RunFolder(arguments.out).is_started
    if arguments.resume and not is_resumed and not get_given_settings(arguments):
        raise InputError(f"{arguments.out}: there is no run to resume; to start one, give its flags or drop --resume")
    resumed_config = RunFolder(arguments.out).config() if is_resumed else {}
    recorded_settings = resumed_config.get("settings", {})
    if "model" in recorded_settings and "model" not in arguments:
        require_registered_model(recorded_settings["model"], arguments.out)
    settings = Settings.of(**{**recorded_settings, "engine": None, "device": None, **get_given_settings(arguments)})
    reject_unused_settings(settings, resumed_config, get_given_settings(arguments))
    run_log = connect_sheet(arguments)

    from .training.run import train_model

    logging.basicConfig(format="%(message)s")
    logging.getLogger("nn_tree").setLevel(logging.INFO)
    run = train_model(settings, arguments.out, resume=arguments.resume, show_progress=True)
    try:
        if arguments.json:
            print(json.dumps({"run": str(run.path), **run.results()}))
        else:
            _print_results(run)
    finally:  # also when a reader such as `head` has closed the pipe
        if run_log:
            run_log.try_upload(run)


def _print_results(run: RunFolder) -> None:
    from .analysis.report import print_test_metrics

    results, engine = run.results(), run.engine()
    if results["equations"]["test"]:
        print_test_metrics(run)
    throughput = results["train_equations_per_second"]
    print(
        f"Saved in {run.path}, after {results['seconds']:.0f} s"
        + (f" on the {engine} engine" if engine else "")
        + (f" ({throughput:,.0f} equations a second)." if throughput else ".")
    )


if __name__ == "__main__":
    sys.exit(main())
