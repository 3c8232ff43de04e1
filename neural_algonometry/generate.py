"""Generate a labelled dataset from axioms: python -m neural_algonometry.generate --size 5000 --out equations.jsonl"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .common.bundled_data import METHOD_AXIOMS
from .common.cli import CommandParser, create_progress_bar, make_command
from .common.garbage_collection import pause_garbage_collection
from .common.output_paths import add_force_flag, check_outputs
from .truth.function_loading import add_functions_flag, use_functions


def _build_parser() -> CommandParser:
    parser = CommandParser(prog="python -m neural_algonometry.generate", description=(__doc__ or "").partition(":")[0])
    parser.add_argument(
        "--method",
        choices=METHOD_AXIOMS,
        default="paper",
        help="the authors', or ours, whose equations have more functions and variables (default: %(default)s)",
    )
    parser.add_argument(
        "--size",
        type=int,
        default=19_635,
        metavar="N",
        help="the total of symbolic equations and function evaluations; up to 315 decimal trees, of depth up to 5, "
        "are added (default: %(default)s, the paper's scale)",
    )
    parser.add_argument(
        "--max-depth",
        type=int,
        default=4,
        metavar="D",
        help="the maximum depth; up to 4 the depths have the paper's proportions, and above 4 they are uniform "
        "from depth 3 (default: %(default)s)",
    )
    parser.add_argument(
        "--evaluations",
        type=int,
        metavar="N",
        help="how many of --size are function evaluations; 0 gives a purely symbolic set (default: about a tenth)",
    )
    parser.add_argument(
        "--confirmations",
        type=int,
        default=0,
        metavar="N",
        help="recheck each label N times at other points, which is slow, and drop rows that fail (default: 0)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the random seed, which determines the output (default: 0)"
    )
    parser.add_argument("--axioms", metavar="FILE", help="a file of user-defined axioms, in any supported format")
    parser.add_argument(
        "--out", required=True, metavar="FILE", help=".jsonl, .csv, .tsv, or .json for the authors' format"
    )
    add_functions_flag(parser)
    add_force_flag(parser)
    return parser


@make_command
@pause_garbage_collection()
def main(argv: Sequence[str] | None = None) -> None:
    arguments = _build_parser().parse_args(argv)
    with use_functions(arguments.functions):
        _generate_file(arguments)


def _generate_file(arguments: argparse.Namespace) -> None:
    from .formats.files import check_writable_format, write_examples
    from .generation.axioms import readAxioms
    from .generation.dataset_generation import generate_set

    check_writable_format(arguments.out)
    axioms_path = METHOD_AXIOMS[arguments.method] if arguments.axioms is None else arguments.axioms
    check_outputs([arguments.out], inputs=[axioms_path, arguments.functions], force=arguments.force)
    axioms = None if arguments.axioms is None else readAxioms(axioms_path)
    with create_progress_bar() as progress:
        task = progress.add_task("Generating", total=arguments.size)
        generated = generate_set(
            arguments.size,
            arguments.max_depth,
            method=arguments.method,
            seed=arguments.seed,
            evaluations=arguments.evaluations,
            axioms=axioms,
            confirmations=arguments.confirmations,
            on_progress=lambda count: progress.update(task, completed=count),
        )
    write_examples(arguments.out, generated.examples)
    print(generated)
    print(f"Wrote {len(generated.examples):,} equations to {arguments.out}")


if __name__ == "__main__":
    sys.exit(main())
