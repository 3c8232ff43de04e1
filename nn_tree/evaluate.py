"""Score a trained model, or a file of an outside model's scores, and show where it fails; or compare two of them."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from neural_algonometry.common.bundled_data import PRETRAINED_MODEL
from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.input_files import format_file_name
from neural_algonometry.common.output_paths import add_force_flag, check_image_format, check_outputs
from neural_algonometry.expressions.functions import current_functions
from neural_algonometry.truth.function_loading import use_functions

from .analysis.labelled_sets import resolve_labelled_path
from .inference.loading import resolve_run_path
from .inference.run_flags import add_run_flags
from .interchange.score_sources import MISSING_RULES, ScoresFile, is_preset

if TYPE_CHECKING:
    from .analysis.comparison import Comparison
    from .analysis.scoring import ScoredExamples


def _parse_limit(text: str) -> int | None:
    """Return `text` as a non-negative integer, or None for "all"."""
    if text != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, or all, not {text!r}")
    return None if text == "all" else int(text)


def _build_parser() -> CommandParser:
    parser = CommandParser(prog="python -m nn_tree.evaluate", description=__doc__)
    add_run_flags(
        parser,
        action="append",
        help="a run folder, a .params file, pretrained (the default) or pretrained-lstm; give two to compare them",
    )
    parser.add_argument(
        "--scores",
        dest="run",  # one list, so that a comparison keeps the order of the command line
        action="append",
        type=ScoresFile,
        metavar="FILE",
        help="rows of equation or id, with probability, in place of a run; add a second one or a --run to compare",
    )
    parser.add_argument(
        "--data",
        help="a labelled file of any format, an exported directory, or a dataset such as hard or iclr2018; with "
        "--scores, a preset's name means its test split (default: the run's test equations, or the labels in --scores)",
    )
    parser.add_argument(
        "--missing",
        choices=MISSING_RULES,
        help="count an equation that --scores gives no probability as wrong (the default), or exclude it",
    )
    parser.add_argument(
        "--mistakes",
        type=_parse_limit,
        default=5,
        metavar="N",
        help="how many of the most confident mistakes to list, or all (default: %(default)s)",
    )
    parser.add_argument("--roc", metavar="FILE", help="draw the ROC curve, as .png, .svg or .pdf")
    parser.add_argument("--predictions", metavar="FILE", help="write each equation's answer, as JSON Lines")
    parser.add_argument("--json", action="store_true", help="print everything as one JSON object")
    add_force_flag(parser)
    return parser


@make_command
def main(argv: Sequence[str] | None) -> None:
    parser = _build_parser()
    arguments = parser.parse_args(argv)
    sources = arguments.run or [None]
    has_scores = any(isinstance(source, ScoresFile) for source in sources)
    if len(sources) > 2:
        flags = "--run or --scores" if has_scores else "--run"
        parser.error(f"give {flags} once, or twice to compare, not {len(sources)} times")
    if len(sources) == 2 and arguments.roc:
        parser.error("--roc draws one model's curve, so give one --run or one --scores")
    if arguments.missing and not has_scores:
        parser.error("--missing applies only to --scores")
    arguments.missing = arguments.missing or MISSING_RULES[0]
    has_data_file = arguments.data and not (has_scores and is_preset(arguments.data))
    inputs = [
        resolve_labelled_path(arguments.data) if has_data_file else None,
        PRETRAINED_MODEL,
        *(source.path if isinstance(source, ScoresFile) else resolve_run_path(source) for source in sources),
        arguments.functions,
    ]
    check_outputs([arguments.roc, arguments.predictions], inputs=inputs, force=arguments.force)
    check_image_format(arguments.roc)
    with use_functions(arguments.functions):
        if len(sources) == 2:
            _report_comparison(arguments, _compare_sources(arguments, has_scores))
        else:
            _report_evaluation(arguments, *_evaluate_source(arguments, *sources))


def _evaluate_source(arguments: argparse.Namespace, source: ScoresFile | str | None) -> "tuple[str, ScoredExamples]":
    """Return the name and the evaluation of `source`, a scores file or a run."""
    if isinstance(source, ScoresFile):
        from .interchange.score_evaluation import evaluate_scores

        name = Path(format_file_name(source.path)).name
        return name, evaluate_scores(source.path, arguments.data, missing=arguments.missing)
    from .analysis.run_evaluation import evaluate_file

    model, evaluation = evaluate_file(
        arguments.data, source, model=arguments.model, allow_changed_code=arguments.allow_changed_code
    )
    return model.name, evaluation


def _report_evaluation(arguments: argparse.Namespace, name: str, evaluation: "ScoredExamples") -> None:
    from .analysis.report import print_metrics
    from .runs.run_directory import write_json_lines

    if arguments.roc:
        from .analysis.roc_plot import plot_roc

        plot_roc(evaluation, name, arguments.roc)
    if arguments.predictions:
        write_json_lines(arguments.predictions, evaluation.predictions())
    if arguments.json:
        errors = evaluation.errors.to_dict(arguments.mistakes)
        print(json.dumps({"model": name, **evaluation.figures, **evaluation.serialize_coverage(), **errors}))
        return
    print_metrics(name, evaluation.figures, {}, by_class=True)
    if evaluation.coverage:
        print(evaluation.coverage.format_report())
    if evaluation.verification_mask.any():
        print(f"\n{evaluation.errors.format_report(arguments.mistakes)}")


def _compare_sources(arguments: argparse.Namespace, has_scores: bool) -> "Comparison":
    sources, data, model = arguments.run, arguments.data, arguments.model
    if has_scores:
        from .interchange.score_evaluation import compare_sources

        return compare_sources(
            sources, data, arguments.missing, model, arguments.allow_changed_code, current_functions()
        )
    from .analysis.run_evaluation import compare_runs

    return compare_runs(sources[0], sources[1], data, model=model, allow_changed_code=arguments.allow_changed_code)


def _report_comparison(arguments: argparse.Namespace, comparison: "Comparison") -> None:
    from .runs.run_directory import write_json_lines

    if arguments.predictions:
        write_json_lines(arguments.predictions, comparison.predictions())
    print(
        json.dumps(comparison.to_dict(arguments.mistakes))
        if arguments.json
        else comparison.format_report(arguments.mistakes)
    )


if __name__ == "__main__":
    sys.exit(main())
