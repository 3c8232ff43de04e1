"""Time every feature, each case in a process of its own and on one thread, and print Markdown tables."""

import inspect
import json
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from neural_algonometry.common.atomic_writes import write_text
from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.output_paths import add_force_flag, check_outputs

from .documents import benchmark_documents
from .equations import benchmark_generation, benchmark_oracle, benchmark_reading
from .evaluation import benchmark_evaluation
from .inference import benchmark_completion, benchmark_prediction, benchmark_start_up
from .inspection import benchmark_inspection
from .proving import benchmark_proving
from .pytorch import benchmark_against_pytorch
from .tables import Row, format_markdown
from .torch_engine import benchmark_torch_engine
from .training import benchmark_engines, benchmark_scaling, benchmark_training
from .user_function_generation import benchmark_user_function_generation
from .user_function_training import benchmark_user_function_training
from .user_models import benchmark_user_model
from .workspace import TORCH, Workspace, add_upstream_flag, find_upstream

PARTS = {
    "pytorch": benchmark_against_pytorch,
    "torch-engine": benchmark_torch_engine,
    "networks": benchmark_engines,
    "training": benchmark_training,
    "scaling": benchmark_scaling,
    "own-models": benchmark_user_model,
    "prediction": benchmark_prediction,
    "completion": benchmark_completion,
    "errors": benchmark_evaluation,
    "inspection": benchmark_inspection,
    "generation": benchmark_generation,
    "oracle": benchmark_oracle,
    "proving": benchmark_proving,
    "added-functions": benchmark_user_function_generation,
    "reading": benchmark_reading,
    "documents": benchmark_documents,
    "own-functions": benchmark_user_function_training,
    "start-up": benchmark_start_up,
}


def _build_parser() -> CommandParser:
    parser = CommandParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="use small inputs")
    parser.add_argument(
        "--torch-python",
        type=Path,
        metavar="PATH",
        help=f"a Python with PyTorch (default: this one if it has it, else install {TORCH} in build/)",
    )
    add_upstream_flag(parser)
    parser.add_argument("--out", metavar="FILE", help="also save the metrics as JSON")
    add_force_flag(parser)
    return parser


@make_command
def main(argv: Sequence[str] | None) -> None:
    parser = _build_parser()
    arguments = parser.parse_args(argv)
    check_outputs([arguments.out], force=arguments.force)
    upstream = find_upstream(parser, arguments.upstream)
    if arguments.torch_python and not arguments.torch_python.is_file():
        parser.error(f"--torch-python: {arguments.torch_python} is not a file")

    machine = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, one thread"
    print(f"{machine}." + (" Quick run, on small inputs." if arguments.quick else ""), flush=True)
    metrics: dict[str, list[Row]] = {}
    with TemporaryDirectory() as directory:
        workspace = Workspace(
            Path(directory),
            arguments.quick,
            upstream,
            arguments.torch_python and arguments.torch_python.absolute(),  # resolving the link would leave its venv
        )
        for name in dict.fromkeys(arguments.only):
            metrics[name] = list(PARTS[name](workspace))
            print(f"\n## {name}\n\n{inspect.getdoc(PARTS[name])}\n\n{format_markdown(metrics[name])}", flush=True)
            if arguments.out:  # after each part, so that a failure loses only its own
                write_text(
                    arguments.out, json.dumps({"machine": machine, "quick": workspace.quick, **metrics}, indent=1)
                )


if __name__ == "__main__":
    sys.exit(main())
