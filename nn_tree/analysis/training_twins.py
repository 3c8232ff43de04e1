"""Fingerprints that identify test equations with a twin (an equal `twin_key`) in the training set."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.common.atomic_writes import replace_atomically
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.canonical_keys import twin_key
from neural_algonometry.expressions.tree import EquationTree

from ..runs.run_directory import RunFolder

Twins = NDArray[np.uint64]  # a fingerprint for each equation, equal for twins


def compute_twin_fingerprints(equations: Iterable[EquationTree]) -> Twins:
    """Return a 64-bit fingerprint for each of `equations`. Twins have equal fingerprints."""
    return np.frombuffer(b"".join(map(_compute_fingerprint, equations)), dtype="<u8")


@lru_cache(maxsize=2**16)  # the runs of a reproduction share their equations
def _compute_fingerprint(equation: EquationTree) -> bytes:
    return hashlib.blake2b(repr(twin_key(equation)).encode(), digest_size=8).digest()


def save_twins(run_directory: RunFolder, twins: Twins) -> None:
    """Write the distinct fingerprints in `twins` to `run_directory`."""
    with replace_atomically(run_directory.twins_file) as temporary_path:
        np.save(temporary_path, np.unique(twins))


def load_twins(run_directory: RunFolder) -> Twins | None:
    """Return the training fingerprints in `run_directory`, or None if it has none, as for a bare `.params` file."""
    try:
        return np.load(run_directory.twins_file, allow_pickle=False) if run_directory.twins_file.exists() else None
    except (ValueError, EOFError) as error:
        raise InputError(f"{run_directory.twins_file}: the file is damaged") from error
