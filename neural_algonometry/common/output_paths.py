"""Validate a command's output paths before it starts, so that it overwrites no file by accident."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from .cli import format_argument
from .errors import InputError
from .paths import PathLike, is_stream

# The files that training and `reproduce` may write to a run directory. Other files there belong to the user.
_RUN_FILES = (
    "config.json",
    "vocabulary.json",
    "metrics.jsonl",
    "best.params",
    "resume.npz",
    "training_twins.npy",
    "test_predictions.jsonl",
    "curves.json",
    "curves.png",
    "results.json",
    "*completion_*.json",
    "*top_k_*.json",
    "oracle_labels.json",
    "functions.json",
    "transfer_*.json",
)
_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")


def add_force_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace files that exist, but never an input or a file of a run"
    )


def check_outputs(
    outputs: Iterable[PathLike | None], *, inputs: Iterable[PathLike | None] = (), force: bool = False
) -> None:
    """Raise InputError if one of `outputs` is in `inputs`, belongs to a run, is repeated, or exists without `force`.

    `inputs` should include defaults, such as the pretrained model. None, `-`, a device and a pipe always pass.
    """
    files = [path for path in outputs if path is not None and not is_stream(path)]
    sources = [path for path in inputs if path is not None]
    for index, path in enumerate(files):
        _require_file_location(path)
        if any(_is_same_file(path, other) for other in files[:index]):
            raise InputError(f"{path}: two outputs have this name; give each a different path")
        if any(_is_standard_input(path) if source == "-" else _is_same_file(path, source) for source in sources):
            raise InputError(f"{path}: this is an input, which is never replaced; choose another name")
        if run_directory := _find_run_directory(path):
            raise InputError(
                f"{path}: this is a file of the run in {run_directory}, which is never replaced; choose another name"
            )
    existing = next((path for path in files if Path(path).exists()), None)
    if existing is not None and not force:
        raise InputError(f"{existing}: the file exists; add {format_argument('force', True)} to replace it")


def check_image_format(path: PathLike | None) -> None:
    """Raise InputError unless `path` is None or has the suffix of a supported image format."""
    if path is not None and Path(path).suffix.lower() not in _IMAGE_SUFFIXES:
        raise InputError(f"{path}: an image's name must end in {', '.join(_IMAGE_SUFFIXES)}")


def _require_file_location(path: PathLike) -> None:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"{path}: this is a directory")
    existing_ancestor = next(directory for directory in target.parents if directory.exists())
    if not existing_ancestor.is_dir():
        raise InputError(f"{path}: {existing_ancestor} is not a directory")


def _is_same_file(path: PathLike, other: PathLike) -> bool:
    first, second = Path(os.path.realpath(path)), Path(os.path.realpath(other))
    return first == second or (first.exists() and second.exists() and first.samefile(second))


def _is_standard_input(path: PathLike) -> bool:
    return Path(path).exists() and os.path.samestat(Path(path).stat(), os.fstat(0))


def _find_run_directory(path: PathLike) -> Path | None:
    """Return the run directory that has or will have the file `path`, or None. A link and its target both count."""
    for candidate in (Path(os.path.realpath(path)), Path(path)):
        if any(fnmatchcase(candidate.name.lower(), name) for name in _RUN_FILES) and _is_run_directory(
            candidate.parent
        ):
            return candidate.parent
    return None


def _is_run_directory(directory: Path) -> bool:
    """Return whether `directory` has a `config.json` with our keys or beside our weights. The name alone is common."""
    try:
        config = (directory / "config.json").read_bytes()
        return (directory / "best.params").exists() or {"format_version", "settings"} <= set(json.loads(config))
    except (OSError, ValueError, TypeError):
        return False
