"""Fill the blank in an equation, as in "sin(x)**2 + _ = 1", "(x + 3)**2 = _" or "tan(_) = 0.29"."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from neural_algonometry.algebra.blanks import make_blank
from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.input_files import format_file_name, make_file_error
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.authors_json import read_candidates
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples, scan_examples
from neural_algonometry.formats.rows import BadRow
from neural_algonometry.frontend.batch_processing import parse_arguments
from neural_algonometry.truth.function_loading import use_functions

from .inference.run_flags import add_run_flags

if TYPE_CHECKING:
    from .inference.verifier import Verifier

Candidates = Sequence[EquationTree] | None

_REPORTED_RANKS = (1, 5, 10, 20, 40)
_MIN_BLANKS_FOR_FAST_ENGINE = 500


@make_command
def main(argv: Sequence[str] | None) -> int:
    parser = CommandParser(prog="python -m nn_tree.complete", description=__doc__)
    add_run_flags(parser)
    parser.add_argument("--top", type=int, metavar="K", help="how many fillings to show (default: 10)")
    parser.add_argument("--candidates", metavar="F", help="rank these, from a file like candidate_classes.json")
    parser.add_argument("--score", action="store_true", help="measure top-K accuracy on the true equations of --file")
    parser.add_argument("--blanks", type=int, metavar="N", help="with --score: at most N of each kind (default: 1000)")
    parser.add_argument("--seed", type=int, metavar="S", help="with --score: chooses the blanks (default: 0)")
    arguments = parse_arguments(parser, argv)
    if arguments.score and (arguments.file is None or arguments.top is not None):
        parser.error("--score needs --file, and takes no --top")
    if not arguments.score and (arguments.blanks, arguments.seed) != (None, None):
        parser.error("--blanks and --seed go with --score")
    if any(count is not None and count < 1 for count in (arguments.top, arguments.blanks)):
        parser.error("--top and --blanks must be at least 1")

    from .inference.verifier import Verifier

    with use_functions(arguments.functions):
        verifier = Verifier(arguments.run, model=arguments.model, allow_changed_code=arguments.allow_changed_code)
        functions = verifier.functions
    with use_functions(functions):  # the input files may use the names that the run stores
        candidates = None if arguments.candidates is None else read_candidates(arguments.candidates)
        return (_score_completion if arguments.score else _complete_equations)(verifier, candidates, arguments)


def _complete_equations(verifier: Verifier, candidates: Candidates, arguments: argparse.Namespace) -> int:
    """Print the completions of each input equation, and return the exit status."""
    status = 0
    for number, (location, problem) in enumerate(_iter_problems(arguments)):
        try:
            if isinstance(problem, BadRow):
                raise InputError(problem.error)
            completions = verifier.complete(problem, arguments.top or 10, candidates=candidates)
        except InputError as error:
            status = InputError.exit_status
            if arguments.json:
                text = problem.text if isinstance(problem, BadRow) else str(problem)
                print(json.dumps({"equation": text, "error": f"{location}: {error}"}), flush=True)
            print(f"error: {location}: {error}", file=sys.stderr)
            continue
        if arguments.json:
            for completion in completions:
                print(json.dumps(completion.to_dict()))
            continue
        print(*([""] if number else []), *completions, sep="\n")
        if all(completion.filled.verdict != "true" for completion in completions):
            first_true_completion = verifier.first_true(problem, candidates=candidates)
            print(
                f"The first true filling is further down:\n{first_true_completion}"
                if first_true_completion
                else "No true filling was found."
            )
    return status


def _iter_problems(arguments: argparse.Namespace) -> Iterator[tuple[str, str | EquationTree | BadRow]]:
    """Yield (source location, equation) for each input. In a file, the blank is a `_` or the row's `blank` subtree."""
    if arguments.file is None:
        yield from ((f"equation {number}", text) for number, text in enumerate(arguments.equations, 1))
        return
    for row in scan_examples(arguments.file, allow_blank=True):
        location = f"{format_file_name(arguments.file)}, {row.place}"
        if isinstance(row, Example):
            yield location, make_blank(row.equation, row.blank) if row.blank else row.equation
        else:
            yield location, row


def _score_completion(verifier: Verifier, candidates: Candidates, arguments: argparse.Namespace) -> int:
    """Print the top-K accuracy of `verifier.model` on the true equations of `arguments.file`."""
    from .analysis.completion_metrics import completion_figures
    from .engines.engine_registry import FAST_ENGINE

    examples = read_examples(arguments.file)
    limit, true_count = arguments.blanks or 1000, sum(bool(example.label) for example in examples)
    model = (
        verifier.model.to_engine(FAST_ENGINE)
        if min(limit, true_count) >= _MIN_BLANKS_FOR_FAST_ENGINE
        else verifier.model
    )
    metrics = completion_figures(model, examples, limit=limit, seed=arguments.seed or 0, candidates=candidates)
    measured = {kind: record for kind, record in metrics.items() if record}
    if not measured:
        raise make_file_error(
            arguments.file, "", f"no equation that {verifier.model.name} can complete is labelled true"
        )
    if arguments.json:
        print(json.dumps({"model": verifier.model.name, **metrics}))
        return 0
    for kind, record in measured.items():
        print(f"{verifier.model.name} on {record['blanks']:,} {kind} blanks")
        for k in (k for k in _REPORTED_RANKS if k <= len(record["top_k_accuracy"])):
            error = f"  least squared error {record['least_squared_error'][k - 1]:.4f}" if kind != "symbolic" else ""
            print(f"  top {k:<2}  {100 * record['top_k_accuracy'][k - 1]:6.2f}%{error}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
