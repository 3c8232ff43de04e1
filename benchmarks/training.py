"""Whole runs of the `train` command, and how an epoch grows with the data."""

from collections.abc import Iterator
from pathlib import Path

from neural_algonometry.common.bundled_data import HARD_SET

from .processes import run_call, run_module
from .tables import Row, make_growth_row
from .workspace import Workspace

_COMPILED = ("--engine", "compiled")
_NETWORKS = ("nnTree", "lstmTree", "smuTree", "bestTree", "rnnSequence", "lstmSequence")


def benchmark_engines(workspace: Workspace) -> Iterator[Row]:
    """Each kind of cell on both engines, on symbolic equations of the hard set, in equations a second."""
    for model, batch_size in (("lstmTree", 1), *((model, 128) for model in _NETWORKS), ("lstmTree", 512)):
        data = workspace.sample_file(
            HARD_SET, limit=workspace.scale_size(500 if batch_size == 1 else 2_560), symbolic=True
        )
        compiled, reference = (
            workspace.time_training(data, model=model, engine=engine, batch_size=batch_size, epochs=4).result
            for engine in ("compiled", "mxnet")
        )
        outside = run_call("measure_non_matmul_fraction", path=data.path, model=model, batch_size=batch_size).result
        speeds = {"Compiled": compiled, "MXNet": reference, "Ratio": compiled / reference}
        yield {"Model": f"`{model}`", "Batch": batch_size, **speeds, "Outside the products, %": 100 * outside}


def benchmark_training(workspace: Workspace) -> Iterator[Row]:
    """Whole runs of `train`. Equations a second are those of a warm epoch."""
    data_flags = ["--data", workspace.small_set.path] if workspace.quick else []
    yield _time_training(workspace, "The defaults, on MXNet", *data_flags)
    yield _time_training(workspace, "`--engine compiled`", *data_flags, *_COMPILED)
    yield _time_training(
        workspace, "`--engine compiled --batch-size 1`", *data_flags, *_COMPILED, "--batch-size", 1, "--epochs", 4
    )
    if workspace.upstream:
        train, test, full_file = (
            _prepare_authors_file(workspace, workspace.upstream / name)
            for name in ("restrainData.json", "restestData.json", "data1000_depth4_inpuOut.json")
        )
        flags = ["--model", "lstmTree", "--data", train, "--test-data", test]
        yield _time_training(workspace, "`lstmTree`, compiled, the authors' split", *flags, *_COMPILED)
        flags = ["--preset", "notebook", "--data", full_file, "--train-depth", "1-4", "--test-depth", "1-4"]
        yield _time_training(workspace, "`--preset notebook`, on MXNet, the authors' file", *flags)


def benchmark_scaling(workspace: Workspace) -> Iterator[Row]:
    """`train` on the compiled engine, for five epochs on all of a file."""
    flags = (*_COMPILED, "--epochs", 5, "--test-fraction", 0, "--dev-fraction", 0)
    small = _time_training(workspace, "Paper scale", "--data", workspace.small_set.path, *flags)
    large = _time_training(workspace, "Ten times that", "--data", workspace.large_set.path, *flags)
    yield from (small, large, make_growth_row(small, large, "Seconds an epoch", "Peak MB"))


def _prepare_authors_file(workspace: Workspace, path: Path) -> Path:
    return workspace.sample_file(path, limit=200).path if workspace.quick else path


def _time_training(workspace: Workspace, case: str, *flags: object) -> Row:
    shorter = ["--epochs", 2] if workspace.quick else []
    finished = run_module("nn_tree.train", *flags, *shorter, "--json", "--out", workspace.make_directory())
    results = finished.result
    equations, speed = results["equations"]["train"], results["train_equations_per_second"]
    accuracy = results["test"]["symbolic_accuracy"]
    return {
        "Case": case,
        "Equations": equations,
        "Seconds": finished.seconds,
        "Seconds an epoch": equations / speed,
        "Equations a second": speed,
        "Symbolic accuracy, %": accuracy and 100 * accuracy,
        "Peak MB": finished.peak_mb,
    }
