"""The part on what a model learned. Its Python cases run as `python -m benchmarks.inspection CASE COUNT [RUN]`."""

import json
import sys
import time
from collections.abc import Iterator
from itertools import islice

import neural_algonometry as algonometry
import nn_tree
from neural_algonometry.common.bundled_data import BUNDLED_DATASETS

from .processes import run_call, run_module
from .tables import Row, make_call_row, make_command_row
from .workspace import Workspace

_EXPRESSION, _NEAR_MISS = "1 - cos(x)**2", "sin(x + y) = sin(x)*cos(y) + cos(x)*cos(y)"


def benchmark_inspection(workspace: Workspace) -> Iterator[Row]:
    """`embed` on the sides of the shipped equations, repeats included, and each view of `inspect`."""
    data, lstm = workspace.sample_file(BUNDLED_DATASETS["hard"], limit=200), workspace.make_directory()
    run_call(
        "time_training", out=lstm, data=data.path, model="lstmTreeInpOut", epochs=3, num_hidden=50, engine="compiled"
    )
    for name, run in (("pretrained", ()), ("Tree-LSTM", (lstm,))):
        for form in ("trees", "text"):
            for count in (workspace.scale_size(1_000), workspace.scale_size(100_000)):
                yield make_call_row(f"`embed`, {name}, from {form}", run_module(__name__, form, count, *run))
    plot = "--plot", workspace.make_directory() / "view.png", "--force"
    for view, *arguments in ("neighbours", _EXPRESSION), ("map", *plot), ("functions", *plot), ("verdict", _NEAR_MISS):
        yield make_command_row(f"`inspect {view}`", run_module("nn_tree.inspect", view, *arguments))


def _time_embedding(form: str, count: str, run: str | None = None) -> tuple[int, float]:
    examples = (example for path in BUNDLED_DATASETS.values() for example in algonometry.read_examples(path))
    sides = islice((side for example in examples for side in example.equation.args), int(count))
    model, expressions = nn_tree.load_model(run), [str(side) if form == "text" else side for side in sides]
    start_time = time.process_time()
    return len(model.embed(expressions)), time.process_time() - start_time


if __name__ == "__main__":
    print(json.dumps(_time_embedding(*sys.argv[1:])))
