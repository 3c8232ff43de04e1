"""The prover beside SymPy."""

from collections.abc import Iterator

from neural_algonometry.common.bundled_data import DATA_DIRECTORY

from .processes import run_call
from .tables import Row
from .workspace import IDENTITY_LISTS, Workspace


def benchmark_proving(workspace: Workspace) -> Iterator[Row]:
    """Proving the same true equations with the oracle, and with SymPy's `simplify` for up to two seconds each."""
    upstream = workspace.upstream
    for path in [upstream / name for name in IDENTITY_LISTS] if upstream else [DATA_DIRECTORY / "textbook.jsonl"]:
        limit = workspace.scale_size(1_000)
        count, proved_count, seconds = run_call("time_proving", path=path, limit=limit, uses_sympy=False).result
        _, simplified_count, sympy_seconds = run_call("time_proving", path=path, limit=limit, uses_sympy=True).result
        yield {
            "Case": path.name,
            "Equations": count,
            "Proved, %": 100 * proved_count / count,
            "ms each": 1000 * seconds / count,
            "`simplify`, %": 100 * simplified_count / count,
            "`simplify`, ms each": 1000 * sympy_seconds / count,
            "Ratio of times": sympy_seconds / seconds,
        }
