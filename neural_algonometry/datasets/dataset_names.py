"""Resolve the name of a bundled or published dataset to its file."""

from __future__ import annotations

from ..common.bundled_data import BUNDLED_DATASETS
from ..common.paths import PathLike
from .downloads import PUBLISHED_DATASETS, fetch_file

DATASET_NAMES = (*BUNDLED_DATASETS, *PUBLISHED_DATASETS)


def is_published_name(name: object) -> bool:
    """Return whether `name` is the name of one of the authors' datasets, such as `iclr2018`."""
    return isinstance(name, str) and name in PUBLISHED_DATASETS


def resolve_dataset_path(name: PathLike) -> PathLike:
    """Resolve a dataset name such as `hard` or `iclr2018` to its file, which may download it.

    Any other path is returned unchanged: `./hard` is a file of that name.
    """
    if is_published_name(name):
        return fetch_file(PUBLISHED_DATASETS[str(name)])
    return BUNDLED_DATASETS.get(name, name) if isinstance(name, str) else name
