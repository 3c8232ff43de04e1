"""The flags of every command that opens a run."""

import argparse
from typing import Any

from neural_algonometry.truth.function_loading import add_functions_flag


def add_run_flags(parser: argparse.ArgumentParser, **run_options: Any) -> None:
    """Add `--run` (with `run_options`), `--model`, `--allow-changed-code` and `--functions` to `parser`."""
    help_text = (
        "a run folder, a .params file, pretrained (valueTree, the default) or pretrained-lstm (the paper's model)"
    )
    parser.add_argument("--run", **{"metavar": "R", "help": help_text, **run_options})
    parser.add_argument(
        "--model",
        action="append",
        metavar="FILE.py:CLASS",
        help="the class of a run's model, if it is your own; also MODULE:CLASS or an installed name; may be repeated",
    )
    parser.add_argument(
        "--allow-changed-code", action="store_true", help="run the weights even if that class has changed since the run"
    )
    add_functions_flag(parser)
