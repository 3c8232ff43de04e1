"""The parts that ask the pretrained model: start-up, prediction and completion."""

from collections.abc import Iterator

from neural_algonometry.common.bundled_data import DEEP_SET, PAPER_SCALE_SET
from neural_algonometry.expressions.grammar import MAX_DEPTH

from .processes import run_call, run_module
from .tables import Row, make_call_row, make_command_row
from .workspace import Workspace

_IDENTITY = "sin(x)**2 + cos(x)**2 = 1"
_DEEPEST = f"{'cos(' * MAX_DEPTH}x{')' * MAX_DEPTH} = x"
_CANDIDATES = 1_500


def benchmark_start_up(workspace: Workspace) -> Iterator[Row]:
    """One answer from a new process: the median of three."""
    cases = [
        ("`train --help`", "nn_tree.train", "--help"),
        ("`check`", "neural_algonometry.check", _IDENTITY),
        (f"`check`, {MAX_DEPTH} levels deep", "neural_algonometry.check", _DEEPEST),
        ("`verify`", "nn_tree.verify", _IDENTITY),
        (f"`verify`, {MAX_DEPTH} levels deep", "nn_tree.verify", _DEEPEST),
        ("`complete`", "nn_tree.complete", "sin(x)**2 + _ = 1"),
    ]
    for case, module, argument in cases:
        runs = sorted(run_module(module, argument) for _ in range(1 if workspace.quick else 3))
        yield make_command_row(case, runs[len(runs) // 2])


def benchmark_prediction(workspace: Workspace) -> Iterator[Row]:
    """The pretrained model: `logits` is the network alone, and `verify` asks the oracle too."""
    yield make_call_row(
        "`logits`, paper-scale set",
        run_call("time_prediction", path=PAPER_SCALE_SET, limit=workspace.scale_size(20_000)),
    )
    yield make_call_row(
        "`logits`, deep set", run_call("time_prediction", path=DEEP_SET, limit=workspace.scale_size(4_000))
    )
    one_by_one = run_call("time_verification", path=PAPER_SCALE_SET, limit=workspace.scale_size(200))
    yield make_call_row("`Verifier.verify`, one at a time", one_by_one)
    files = ("paper scale", workspace.small_set), ("large", workspace.large_set), ("deep", workspace.deep_sample)
    alone = run_module("nn_tree.verify", "--workers", 1, "--file", workspace.small_set.path)
    yield make_command_row("`verify --file --workers 1`, paper scale", alone, workspace.small_set.rows)
    for name, file in files:
        verified = run_module("nn_tree.verify", "--file", file.path)
        yield make_command_row(f"`verify --file`, {name}", verified, file.rows)


def benchmark_completion(workspace: Workspace) -> Iterator[Row]:
    """Filling one blank at a time. `Verifier.complete` also works out answers, and judges the network's best."""
    for name, path in (("paper-scale set", PAPER_SCALE_SET), ("deep set", DEEP_SET)):
        ranked = run_call("time_ranking", path=path, limit=workspace.scale_size(100), candidates=_CANDIDATES)
        yield _convert_to_time_per_blank(make_call_row(f"Ranking {_CANDIDATES:,} candidates, {name}", ranked))
    completed = run_call("time_completion", path=PAPER_SCALE_SET, limit=workspace.scale_size(40))
    yield _convert_to_time_per_blank(make_call_row("`Verifier.complete`, paper-scale set", completed))
    yield _convert_to_time_per_blank(
        make_call_row("`Verifier.complete`, school blanks", run_call("time_school_completion"))
    )


def _convert_to_time_per_blank(row: Row) -> Row:
    milliseconds = 1000 / float(row["Equations a second"] or 0)
    return {
        "Case": row["Case"],
        "Blanks": row["Equations"],
        "Milliseconds a blank": milliseconds,
        "Peak MB": row["Peak MB"],
    }
