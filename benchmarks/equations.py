"""The parts that need no network: generation, the oracle and reading files."""

from collections.abc import Iterator

from neural_algonometry.common.bundled_data import DEEP_SET, PAPER_SCALE_SET

from .processes import run_call, run_module
from .tables import Row, make_call_row, make_command_row, make_growth_row
from .workspace import Workspace


def benchmark_generation(workspace: Workspace) -> Iterator[Row]:
    """Generating labelled sets."""
    small = make_command_row("`generate`, paper scale", workspace.small_set.producer, workspace.small_set.rows)
    large = make_command_row("`generate`, ten times that", workspace.large_set.producer, workspace.large_set.rows)
    yield from (small, large, make_growth_row(small, large, "Seconds", "Peak MB"))
    deep = workspace.generate_file(workspace.scale_size(2_000), max_depth=13, method="hard")
    yield make_command_row("`generate --method hard --max-depth 13`", deep.producer, deep.rows)
    yield make_call_row("`generate_set`", run_call("time_generation", size=workspace.scale_size(2_000)))


def benchmark_oracle(workspace: Workspace) -> Iterator[Row]:
    """Judging equations, beside SymPy's `simplify` with a limit of one second an equation."""
    judged = run_call("time_oracle", path=PAPER_SCALE_SET, limit=workspace.scale_size(20_000))
    yield make_call_row("`judge_all`, paper-scale set", judged)
    yield make_call_row(
        "`judge_all`, deep set", run_call("time_oracle", path=DEEP_SET, limit=workspace.scale_size(4_000))
    )
    yield make_call_row(
        "`simplify`, paper-scale set", run_call("time_simplify", path=PAPER_SCALE_SET, limit=workspace.scale_size(600))
    )
    checked = run_module("neural_algonometry.check", "--file", workspace.small_set.path)
    yield make_command_row("`check --file`, paper scale", checked, workspace.small_set.rows)


def benchmark_reading(workspace: Workspace) -> Iterator[Row]:
    """`read_examples` on a whole file."""
    files = {
        "JSON Lines": workspace.small_set,
        "CSV": workspace.sample_file(workspace.small_set.path, suffix=".csv"),
        "The authors' JSON": workspace.sample_file(workspace.small_set.path, suffix=".json"),
        "JSON Lines, large": workspace.large_set,
        "JSON Lines, deep": workspace.deep_sample,
    }
    for name, file in files.items():
        yield make_call_row(name, run_call("time_reading", path=file.path))
