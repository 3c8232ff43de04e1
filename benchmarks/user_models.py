"""The part that times a model from a user's file."""

from collections.abc import Iterator

from neural_algonometry.common.bundled_data import PAPER_SCALE_SET

from .processes import ROOT, run_module
from .tables import Row, make_command_row
from .workspace import Workspace

_CELL = f"{ROOT / 'tests' / 'cases' / 'highway.py'}:Highway"


def benchmark_user_model(workspace: Workspace) -> Iterator[Row]:
    """An epoch of `train` with a cell from a file, beside TreeLSTM. Start-up, reading and the test are included."""
    for size in (500, 20_000):
        file = workspace.sample_file(PAPER_SCALE_SET, limit=workspace.scale_size(size))
        for name, model in (("lstmTree", "lstmTree"), ("highway.py:Highway", _CELL)):
            flags = ("--model", model, "--engine", "compiled", "--epochs", "1", "--data", file.path)
            finished = run_module("nn_tree.train", *flags, "--out", workspace.make_directory())
            yield make_command_row(f"`train --model {name}`", finished, file.rows)
