"""Give a model's probability that each equation is true, beside the oracle's verdict."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.output_paths import add_force_flag, check_image_format, check_outputs
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.frontend.batch_processing import (
    ResultFields,
    add_strict_flag,
    add_workers_flag,
    parse_arguments,
    process_equations,
)
from neural_algonometry.truth.function_loading import use_functions

from .inference.run_flags import add_run_flags


@make_command
def main(argv: Sequence[str] | None) -> int:
    parser = CommandParser(prog="python -m nn_tree.verify", description=__doc__)
    add_run_flags(parser)
    parser.add_argument("--plot", metavar="FILE", help="draw the tree of one equation, as .png, .svg or .pdf")
    add_force_flag(parser)
    add_strict_flag(parser)
    add_workers_flag(parser, is_program=__name__ == "__main__")
    arguments = parse_arguments(parser, argv, accepts_documents=True)
    if arguments.plot is not None and len(arguments.equations) != 1:
        parser.error("--plot draws one equation, given on the command line")

    from .inference.loading import resolve_run_path
    from .inference.records import format_verification
    from .inference.verifier import Verifier

    inputs = [resolve_run_path(arguments.run), arguments.functions]
    check_outputs([arguments.plot], inputs=inputs, force=arguments.force)
    check_image_format(arguments.plot)
    with use_functions(arguments.functions):
        verifier = Verifier(arguments.run, model=arguments.model, allow_changed_code=arguments.allow_changed_code)
        functions = verifier.functions

    def draw_and_verify(equations: list[EquationTree]) -> list[ResultFields]:
        from neural_algonometry.frontend.drawing import draw_tree

        from .runs.curve_plots import save_figure

        save_figure(draw_tree(equations[0]), arguments.plot)
        return verifier.compute_records(equations)

    process_batch = verifier.compute_records if arguments.plot is None else draw_and_verify
    with use_functions(functions):  # the input may use the names that the run stores
        return process_equations(arguments, process_batch, format_verification)


if __name__ == "__main__":
    sys.exit(main())
