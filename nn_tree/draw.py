"""Draw an equation's tree, and the network that mirrors it."""

import sys
from collections.abc import Sequence

from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.output_paths import add_force_flag, check_image_format, check_outputs
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.truth.function_loading import add_functions_flag, use_functions


@make_command
def main(argv: Sequence[str] | None) -> None:
    parser = CommandParser(prog="python -m nn_tree.draw", description=__doc__)
    parser.add_argument("equation", help='in quotes, as in "sin(x)**2 + cos(x)**2 = 1"')
    parser.add_argument("--tree", metavar="FILE", help="draw the tree, as .png, .svg or .pdf")
    parser.add_argument("--network", metavar="FILE", help="draw the network, likewise")
    add_functions_flag(parser)
    add_force_flag(parser)
    arguments = parser.parse_args(argv)
    paths = arguments.tree, arguments.network
    if paths == (None, None):
        parser.error("give --tree, --network or both")
    check_outputs(paths, force=arguments.force)
    for path in paths:
        check_image_format(path)

    from neural_algonometry.frontend.drawing import draw_network, draw_tree

    from .runs.curve_plots import save_figure

    with use_functions(arguments.functions):
        equation = parse_equation(arguments.equation)
        for path, draw in zip(paths, (draw_tree, draw_network), strict=True):
            if path is not None:
                save_figure(draw(equation), path)


if __name__ == "__main__":
    sys.exit(main())
