"""A disk cache of synthetic equations, which take minutes to generate, shared by the workers of a reproduction."""

import hashlib
import json
from array import array
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from filelock import FileLock

from neural_algonometry.common.atomic_writes import replace_atomically
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example

CACHE_DIRECTORY: ContextVar[Path | None] = ContextVar("CACHE_DIRECTORY", default=None)
_NO_CHILD = -1


def load_or_generate(generate: Callable[[], list[Example]], cache_key: str, functions: FunctionSet) -> list[Example]:
    """Return `generate()`, cached in CACHE_DIRECTORY under `cache_key`. Block while another process generates it."""
    if (directory := CACHE_DIRECTORY.get()) is None:
        return generate()
    file = directory / f"{hashlib.sha256(cache_key.encode()).hexdigest()}.npz"
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            _save_examples(file, generate())
    return _load_examples(
        file, functions
    )  # even after generating them: loading shares equal subtrees, which saves memory


def _save_examples(file: Path, examples: Sequence[Example]) -> None:
    """Write `examples` to `file`, with a row (name, first child, second child) for each distinct subtree, in
    post-order.
    """
    names: dict[tuple[str, str], int] = {}
    rows: dict[int, int] = {}  # keyed by a row's three integers packed in one, which is smaller than a tuple
    table = array("i")

    def get_row_index(node: EquationTree) -> int:
        args = node.args
        first, second = (
            get_row_index(args[0]) if args else _NO_CHILD,
            get_row_index(args[1]) if len(args) > 1 else _NO_CHILD,
        )
        name, row_count = names.setdefault((node.func, node.varname), len(names)), len(rows)
        row = rows.setdefault((name << 60) + (first << 30) + second, row_count)
        if row == row_count:
            table.extend((name, first, second))
        return row

    roots, labels = [get_row_index(example.equation) for example in examples], [example.label for example in examples]
    rows.clear()  # the recursive closure would keep them alive until the cycle collector runs
    nodes = np.array(table, np.int32).reshape(-1, 3).T
    with replace_atomically(file) as temporary_path:
        np.savez(
            temporary_path, names=json.dumps(list(names)), nodes=nodes, roots=roots, labels=np.array(labels, float)
        )


def _load_examples(file: Path, functions: FunctionSet) -> list[Example]:
    """Read the examples in `file`. Equal subtrees are one object. `functions` resolves user-defined names."""
    trees: list[EquationTree] = []
    with np.load(file) as archive:
        names = json.loads(archive["names"].item())
        for name, *children in zip(*(column.data for column in archive["nodes"]), strict=True):
            func, varname = names[name]
            head = functions.user_defined.get(func, func)
            trees.append(EquationTree(head, [trees[child] for child in children if child != _NO_CHILD], varname))
        return list(map(Example, (trees[root] for root in archive["roots"]), archive["labels"].tolist()))
