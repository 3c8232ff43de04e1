"""Judge each equation as true, false or undefined. A true one is proved exactly, or else sampled."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

from .common.cli import CommandParser, make_command
from .expressions.tree import EquationTree
from .frontend.batch_processing import (
    ResultFields,
    add_strict_flag,
    add_workers_flag,
    parse_arguments,
    process_equations,
)
from .truth.evidence import explain_trees, format_verdict_line
from .truth.function_loading import add_functions_flag, use_functions


@make_command
def main(argv: Sequence[str] | None) -> int:
    parser = CommandParser(prog="python -m neural_algonometry.check", description=__doc__)
    parser.add_argument("--steps", action="store_true", help="print the steps of each proof, with their rules")
    add_strict_flag(parser)
    add_workers_flag(parser, is_program=__name__ == "__main__")
    add_functions_flag(parser)
    arguments = parse_arguments(parser, argv, accepts_documents=True)
    with use_functions(arguments.functions):
        if arguments.steps:
            return process_equations(arguments, _compute_results_with_steps, format_verdict_line, _format_step_lines)
        return process_equations(arguments, _compute_results, format_verdict_line)


def _compute_results(equations: list[EquationTree]) -> Iterator[ResultFields]:
    return (evidence.to_dict() for evidence in explain_trees(equations))


def _compute_results_with_steps(equations: list[EquationTree]) -> Iterator[ResultFields]:
    for evidence in explain_trees(equations):
        fields = {**evidence.to_dict(), "steps": [step.to_dict() for step in evidence.steps]}
        yield fields if evidence.steps else {**fields, "no_steps_reason": evidence.steps.reason}


def _format_step_lines(fields: ResultFields) -> list[str]:
    from .truth.steps.derivation import format_steps  # imported lazily, to keep start-up short

    return format_steps(fields["steps"], fields.get("no_steps_reason"))


if __name__ == "__main__":
    sys.exit(main())
