"""Our training speed as a multiple of PyTorch's, on the same equations in the same run."""

from collections.abc import Iterator
from pathlib import Path

from neural_algonometry.common.bundled_data import DEEP_SET, HARD_SET, PAPER_SCALE_SET

from .processes import run_process
from .tables import Row
from .workspace import DataFile, Workspace

_SCRIPT = Path(__file__).with_name("torch_lstm.py")
_EPOCHS = {1: 2, 128: 6, 512: 6}  # by batch size
_UNBATCHED_EQUATION_COUNT = 1_000  # equations at batch size 1, where PyTorch is slow


def benchmark_against_pytorch(workspace: Workspace) -> Iterator[Row]:
    """Training `lstmTree` on the compiled engine, beside a level-batched PyTorch tree-LSTM, in equations a second."""
    sources: list[tuple[str, list[Path], int | None]] = [
        ("Paper-scale set", [PAPER_SCALE_SET], workspace.scale_size(5_120)),
        ("Hard set", [HARD_SET], workspace.scale_size(5_120)),
        ("Deep set", [DEEP_SET], workspace.scale_size(2_560)),
    ]
    if workspace.upstream:
        sources[:0] = [
            ("Authors' split", [workspace.upstream / "restrainData.json"], None),
            ("Authors' deep equations", sorted(workspace.upstream.glob("blanks/*_test_blank_*.json")), None),
        ]
    for name, paths, limit in sources:
        for batch_size in _EPOCHS:
            rows = workspace.scale_size(_UNBATCHED_EQUATION_COUNT) if batch_size == 1 else limit
            data = workspace.sample_file(*paths, limit=rows, suffix=".json", symbolic=True)
            figures = _compare_throughput(workspace, data, batch_size)
            yield {"Data": name, "Equations": data.rows, "Batch": batch_size, **figures}


def _compare_throughput(workspace: Workspace, data: DataFile, batch_size: int) -> Row:
    """Time PyTorch and our engine consecutively on `data`, so that drift in the machine's speed affects both."""
    theirs = run_process(
        workspace.torch_python, "-I", _SCRIPT, data.path, "--batch-size", batch_size, "--epochs", _EPOCHS[batch_size]
    )
    ours = workspace.time_training(data, model="lstmTree", engine="compiled", batch_size=batch_size, epochs=10)
    return {
        "Ours": ours.result,
        "PyTorch": theirs.result,
        "Ratio": ours.result / theirs.result,
        "Our peak MB": ours.peak_mb,
        "PyTorch's peak MB": theirs.peak_mb,
    }
