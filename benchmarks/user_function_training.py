"""The part that trains and asks valueTree with a function of the user's."""

import math
from collections.abc import Iterator

from neural_algonometry.common.bundled_data import HARD_SET

from .processes import run_call, run_module
from .tables import Row, make_call_row, make_command_row
from .workspace import Workspace


def benchmark_user_function_training(workspace: Workspace) -> Iterator[Row]:
    """valueTree with `erf` as a table, 1,000 evaluations of each other function, and 2,000 equations to train on."""
    data = workspace.sample_file(HARD_SET, limit=workspace.scale_size(2_000)).path
    for rows in (600, workspace.scale_size(100_000)):
        table, run = workspace.make_directory() / "erf.csv", workspace.make_directory()
        inputs = (6 * row / rows - 3 for row in range(rows))
        table.write_text("".join(f"{x:.5f},{math.erf(x):.2f}\n" for x in inputs))
        flags = "--preset", "best", "--evaluations", 1000, "--data", data, "--functions", table, "--out", run
        yield make_command_row(f"`train`, {rows:,} measured values", run_module("nn_tree.train", *flags))
        yield make_call_row(
            f"`train_model`, {rows:,} measured values",
            run_call("time_user_function_training", functions=table, data=data),
        )
    yield make_command_row(
        "`verify`, without the table", run_module("nn_tree.verify", "--run", run, "erf(-x) = -erf(x)")
    )
