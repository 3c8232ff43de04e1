"""Show what a model learned."""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.output_paths import add_force_flag, check_image_format, check_outputs
from neural_algonometry.datasets.dataset_names import resolve_dataset_path
from neural_algonometry.truth.function_loading import use_functions

from .inference.run_flags import add_run_flags

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .models.interface import Model

_NEGATED_EXPRESSION = re.compile(r"-(?!-|h$).+")  # argparse parses -sin(x) as an option, unless a space precedes it


def _build_parser() -> CommandParser:
    parser = CommandParser(prog="python -m nn_tree.inspect", description=__doc__)
    parser.set_defaults(file=None, plot=None, force=False)
    views = parser.add_subparsers(required=True, metavar="VIEW")

    def add_view(name: str, show: Callable[[Model, argparse.Namespace], None]) -> argparse.ArgumentParser:
        view = views.add_parser(name, help=show.__doc__, description=show.__doc__)
        view.set_defaults(show=show)
        add_run_flags(view)
        return view

    neighbours, map_ = add_view("neighbours", _show_neighbours), add_view("map", _show_map)
    functions, verdict = add_view("functions", _show_functions), add_view("verdict", _show_verdict)
    neighbours.add_argument("expression", help='in quotes, as in "1 - cos(x)**2"')
    neighbours.add_argument("--top", type=int, default=10, metavar="K", help="how many (default: 10)")
    map_.add_argument("--seed", type=int, default=0, help="of the sample and its layout (default: 0)")
    functions.add_argument("names", nargs="*", metavar="NAME", help="such as sin (default: all)")
    verdict.add_argument("equation", help='in quotes, as in "sin(2x) = 2 sin(x) sin(x)"')
    for view in (neighbours, map_):
        view.add_argument("--file", metavar="F", help="expressions, one a line, or a data set (default: the hard set)")
    for view in (map_, functions, verdict):
        view.add_argument("--plot", metavar="FILE", required=view is map_, help="the picture, as .png, .svg or .pdf")
        add_force_flag(view)
    for view in (neighbours, functions, verdict):
        view.add_argument("--json", action="store_true", help="print one JSON object a line")
    return parser


def _show_neighbours(model: Model, arguments: argparse.Namespace) -> None:
    """List an expression's nearest neighbours, and whether each is equal to it."""
    from .analysis.neighbours import nearest_neighbours

    _print_records(nearest_neighbours(arguments.expression, model, pool=arguments.file, top=arguments.top), arguments)


def _show_map(model: Model, arguments: argparse.Namespace) -> None:
    """Draw a map of expressions, in which equal ones have one colour."""
    from .analysis.embedding_map import draw_map

    _save_plot(draw_map(model, pool=arguments.file, seed=arguments.seed), arguments)


def _show_functions(model: Model, arguments: argparse.Namespace) -> None:
    """Compare each learned function with the true one."""
    from .analysis.function_curves import learned_functions

    curves = learned_functions(model, arguments.names or None)
    if arguments.plot:
        from .analysis.function_plots import draw_functions

        _save_plot(draw_functions(curves), arguments)
    _print_records(curves, arguments)


def _show_verdict(model: Model, arguments: argparse.Namespace) -> None:
    """Find the subtree that the verdict on an equation turns on."""
    from .analysis.counterfactuals import turning_point

    point = turning_point(arguments.equation, model)
    if arguments.plot:
        _save_plot(point.draw(), arguments)
    _print_records([point], arguments)


def _print_records(records: Iterable[Any], arguments: argparse.Namespace) -> None:
    for record in records:
        print(json.dumps(record.to_dict()) if arguments.json else record)


def _save_plot(figure: Figure, arguments: argparse.Namespace) -> None:
    from .runs.curve_plots import save_figure

    save_figure(figure, arguments.plot)


@make_command
def main(argv: Sequence[str] | None) -> None:
    tokens = sys.argv[1:] if argv is None else argv
    arguments = _build_parser().parse_args(
        [f" {token}" if _NEGATED_EXPRESSION.fullmatch(token) else token for token in tokens]
    )

    from .inference.loading import load_model, resolve_run_path

    inputs = [
        resolve_run_path(arguments.run),
        arguments.functions,
        arguments.file and resolve_dataset_path(arguments.file),
    ]
    check_outputs([arguments.plot], inputs=inputs, force=arguments.force)
    check_image_format(arguments.plot)

    with use_functions(arguments.functions):
        arguments.show(
            load_model(arguments.run, model=arguments.model, allow_changed_code=arguments.allow_changed_code), arguments
        )


if __name__ == "__main__":
    sys.exit(main())
