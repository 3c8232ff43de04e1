"""The part that generates and judges equations with a function of the user's."""

from collections.abc import Iterator

from neural_algonometry.common.bundled_data import DATA_DIRECTORY

from .processes import run_call, run_module
from .tables import Row, make_call_row, make_command_row
from .workspace import Workspace

_DECLARATION = """import math
from neural_algonometry import Function
functions = [Function("erf", 1, math.erf, axioms=["erf(-x) = -erf(x)"])]
"""


def benchmark_user_function_generation(workspace: Workspace) -> Iterator[Row]:
    """The hard method with `erf` added, as a callable with one axiom or as 600 measured values, and `check` on that."""
    script = workspace.make_directory() / "erf.py"
    script.write_text(_DECLARATION)
    for kind, functions in (("a callable", script), ("a table", DATA_DIRECTORY / "erf.csv")):
        for size in (200, workspace.scale_size(5_000)):
            out, flag = workspace.make_directory() / "set.jsonl", ("--functions", functions)
            made = run_module("neural_algonometry.generate", "--method", "hard", "--size", size, "--out", out, *flag)
            yield make_command_row(f"`generate`, {kind}", made, size)
            yield make_call_row(
                f"`generate_set`, {kind}", run_call("time_user_function_generation", functions=functions, size=size)
            )
            checked = run_module("neural_algonometry.check", "--file", out, "--workers", 1, *flag)
            yield make_command_row(f"`check`, {kind}", checked, len(out.read_text().splitlines()))
