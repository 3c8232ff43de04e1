"""The part that times `evaluate`."""

from collections.abc import Iterator

from neural_algonometry.common.bundled_data import PAPER_SCALE_SET

from .processes import run_call, run_module
from .tables import Row, make_call_row, make_command_row
from .workspace import Workspace


def benchmark_evaluation(workspace: Workspace) -> Iterator[Row]:
    """Where the pretrained model fails, and its comparison with itself. Reading and scoring the file are included."""
    for size in (200, 20_000):
        file = workspace.sample_file(PAPER_SCALE_SET, limit=workspace.scale_size(size))
        for case, models in (("`evaluate`", 1), ("`evaluate`, two runs", 2)):
            finished = run_module("nn_tree.evaluate", "--data", file.path, *["--run", "pretrained"] * models)
            yield make_command_row(case, finished, file.rows)
        yield make_call_row("`evaluate_file` and `errors`", run_call("time_evaluation", path=file.path))
        yield make_call_row("`compare_runs`", run_call("time_comparison", path=file.path))
