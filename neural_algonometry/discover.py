"""Search for textbook-style identities, and write each with a hard negative."""

import sys
from collections.abc import Sequence

from .common.cli import CommandParser, create_progress_bar, make_command
from .common.errors import InputError
from .common.garbage_collection import pause_garbage_collection
from .common.output_paths import add_force_flag, check_outputs


@make_command
@pause_garbage_collection()
def main(argv: Sequence[str] | None) -> None:
    parser = CommandParser(prog="python -m neural_algonometry.discover", description=__doc__)
    parser.add_argument(
        "--expressions", type=int, default=100_000, metavar="N", help="expressions to sample (default: %(default)s)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the random seed, which determines the output (default: 0)"
    )
    parser.add_argument(
        "--exclude", nargs="+", default=(), metavar="FILE", help="omit the equations in these files, and their twins"
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help=".jsonl, .csv, .tsv, or .json for the authors' format"
    )
    add_force_flag(parser)
    arguments = parser.parse_args(argv)

    from .formats.files import check_writable_format, read_examples, write_examples
    from .generation.discovery import discover_identities

    check_writable_format(arguments.out)
    check_outputs([arguments.out], inputs=arguments.exclude, force=arguments.force)
    excluded = [example.equation for path in arguments.exclude for example in read_examples(path, labelled=False)]
    with create_progress_bar() as progress:
        task = progress.add_task("Searching", total=2 * arguments.expressions)
        examples = discover_identities(
            arguments.expressions,
            seed=arguments.seed,
            exclude=excluded,
            on_progress=lambda count: progress.update(task, completed=count),
        )
    if not examples:
        raise InputError(f"no two of {arguments.expressions:,} expressions were equal: increase --expressions")
    write_examples(arguments.out, examples)
    print(f"Wrote {len(examples):,} equations, half of them true, to {arguments.out}")


if __name__ == "__main__":
    sys.exit(main())
