"""Reproduce the paper's tables and figures, beside the published ones. Run it again to resume after a stop."""

import argparse
import logging
import sys
from collections.abc import Sequence

from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.output_paths import add_force_flag
from neural_algonometry.truth.function_loading import add_functions_flag, use_functions

from .engines.backend import DEVICES
from .engines.engine_registry import FAST_ENGINE, TRAINING_ENGINE_NAMES
from .experiments.grid import parse_grid
from .experiments.plan import PARTS, PRESET_PARTS, Plan
from .experiments.sheet_flags import add_sheet_flags, connect_sheet


def _build_parser() -> CommandParser:
    parser = CommandParser(prog="python -m nn_tree.reproduce", description=__doc__)
    add = parser.add_argument
    add("--out", required=True, help="the directory for runs/, tables/ and figs/; runs finished there are not repeated")
    add(
        "--preset",
        choices=list(filter(None, PRESET_PARTS)),
        help="the paper or its sequel, on the authors' data, which is downloaded once (default: the bundled data)",
    )
    add(
        "--quick",
        action="store_true",
        help="short runs of one seed on a sample of the data: a smoke test, not a result",
    )
    add("--data", help="a labelled file of any format, or a dataset such as hard or iclr2018 (default: paper)")
    add("--hard-data", help="the data for the ablation, and the second set of the transfer table (default: hard)")
    add("--deep-data", help="the data for the depth experiment (default: deep)")
    add("--only", nargs="+", metavar="PART", dest="parts", help=f"run or redraw some of: {', '.join(PARTS)}")
    add("--models", nargs="+", metavar="MODEL", help="only the rows of these: names, FILE.py:CLASS or MODULE:CLASS")
    add("--derived", action="store_true", help="also run bestTree and its ablation, whose derived equations take long")
    add(
        "--seeds",
        type=int,
        help=f"runs for each table cell (default: {Plan.seeds}; for plus_data, {Plan.paired_seeds})",
    )
    add(
        "--grid",
        nargs="+",
        default=(),
        metavar="SETTING=A,B",
        help="sweep each network, as in lr=0.003,0.01 num_hidden=50,100, and choose on the development split",
    )
    add(
        "--engine",
        choices=TRAINING_ENGINE_NAMES,
        help=f"the engine that trains the networks (default: {FAST_ENGINE}, if it supports them)",
    )
    add("--device", choices=DEVICES, help="the device that trains the networks; any but cpu selects the torch engine")
    add("--workers", type=int, help="local processes (default: one for each core and 3 GB of memory)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers have this package installed")
    add_functions_flag(parser)
    add_force_flag(parser)
    add_sheet_flags(parser)
    return parser


@make_command
def main(argv: Sequence[str] | None) -> None:
    arguments = _build_parser().parse_args(argv)
    with use_functions(arguments.functions):
        _run_command(arguments)


def _run_command(arguments: argparse.Namespace) -> None:
    overrides = {
        name: getattr(arguments, name) for name in ("parts", "models", "data", "hard_data", "deep_data", "seeds")
    }
    overrides |= {name: getattr(arguments, name) for name in ("engine", "device", "preset", "derived")}
    overrides["paired_seeds"] = arguments.seeds
    overrides = {name: value for name, value in overrides.items() if value is not None}
    plan = (Plan.quick if arguments.quick else Plan)(grid=parse_grid(arguments.grid), **overrides)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("nn_tree").setLevel(logging.INFO)
    run_log = connect_sheet(arguments)

    from .experiments.rendering import print_tables
    from .experiments.reproduction import reproduce

    try:
        reproduction = reproduce(
            plan,
            arguments.out,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            on_finished=run_log.try_upload if run_log else None,
            force=arguments.force,
        )
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Stopped. Finished runs are kept: give the same command again to resume.") from None
    print_tables(reproduction.tables)
    print(f"Saved in {arguments.out}: tables/ as Markdown, LaTeX and CSV, figs/ as PNG and PDF, and runs/.")


if __name__ == "__main__":
    sys.exit(main())
