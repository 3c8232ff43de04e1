"""The paths of a run's input files: stored relative to the run directory, and located from any working directory."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from neural_algonometry.common.bundled_data import BUNDLED_DATASETS, DATA_DIRECTORY
from neural_algonometry.common.paths import PathLike, is_stream
from neural_algonometry.datasets.dataset_names import DATASET_NAMES, is_published_name
from neural_algonometry.datasets.splits import compute_file_hash

from .run_directory import Record, RunFolder

PATH_SETTINGS = ("data", "test_data", "dev_data", "init")
PIPE = "<pipe>"


def serialize_settings(settings: Mapping[str, Any], run: RunFolder) -> Record:
    """Return `settings` with each input path in the form that `run` stores."""
    return {
        name: serialize_path(value, run) if name in PATH_SETTINGS and value else value
        for name, value in settings.items()
    }


def serialize_path(path: PathLike, run: RunFolder) -> str:
    """Return the dataset name of `path`, or else its path relative to `run`, with `/` as the separator."""
    if is_published_name(path):
        return str(path)
    if is_stream(path):
        return PIPE
    file, run_path, home = Path(path).parent.resolve() / Path(path).name, run.path.resolve(), _get_home_directory()
    for name, bundled_path in BUNDLED_DATASETS.items():
        if file.resolve() == bundled_path.resolve():
            return name
    if file.is_relative_to(home) and not run_path.is_relative_to(home):  # a relative path would contain the user name
        return f"~/{file.relative_to(home).as_posix()}"
    if file.drive != run_path.drive:  # on Windows, there is no relative path between two drives
        return file.as_posix()
    relative_path = Path(os.path.relpath(file, run_path)).as_posix()
    return f"./{relative_path}" if relative_path in DATASET_NAMES else relative_path


def find_input(stored_path: str, sha256: str | None, run: RunFolder) -> Path | None:
    """Return the file with the hash `sha256`, even if it or `run` has moved.

    Otherwise return the file at `stored_path`, whatever its content, or None if there is none.
    """
    recorded_path = (
        _get_home_directory() / stored_path[2:] if stored_path.startswith("~/") else run.path.resolve() / stored_path
    )
    matches = (
        path for path in (recorded_path, *_iter_candidate_paths(stored_path, run)) if compute_input_hash(path) == sha256
    )
    return (next(matches, None) if sha256 else None) or (recorded_path if recorded_path.exists() else None)


def compute_input_hash(path: PathLike) -> str | None:
    """Return the SHA-256 of the file `path`, or of the weights if it is a run directory; None if it is unreadable."""
    try:
        file = RunFolder(path).weights_file if Path(path).is_dir() else Path(path)
        return compute_file_hash(file) if file.is_file() else None
    except OSError:
        return None


def _iter_candidate_paths(stored_path: str, run: RunFolder) -> Iterator[Path]:
    """Yield the paths to which the file at `stored_path` may have moved.

    These are its suffixes under each ancestor of `run` and of the working directory, and then the bundled datasets.
    """
    components = [component for component in PurePosixPath(stored_path).parts if component not in ("..", "/")]
    run_path, working_directory = run.path.resolve(), Path.cwd()
    for base in dict.fromkeys(
        [run_path, *run_path.parents, working_directory, *working_directory.parents, DATA_DIRECTORY]
    ):
        yield from (base.joinpath(*components[start:]) for start in range(len(components)))
    yield from BUNDLED_DATASETS.values()


def _get_home_directory() -> Path:
    return Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (Path.home raises for a user with no home)
