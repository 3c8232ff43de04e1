"""The data files of both papers: found in a local directory or in the cache, or else downloaded and verified."""

from __future__ import annotations

import atexit
import errno
import gzip
import hashlib
import logging
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..common.cache_directories import create_writable_directory
from ..common.errors import UserFacingError

UPSTREAM_VARIABLE = "NEURAL_ALGONOMETRY_UPSTREAM"
BASE_URL = "https://raw.githubusercontent.com/ForoughA"
_TIMEOUT_SECONDS = 30
_STORAGE_ERRORS = {
    errno.EACCES,
    errno.EDQUOT,
    errno.EEXIST,
    errno.ENOENT,
    errno.ENOSPC,
    errno.ENOTDIR,
    errno.EPERM,
    errno.EROFS,
}


class Repository(NamedTuple):
    """A GitHub repository of the authors, at a pinned commit."""

    name: str
    commit: str
    offline_dataset: str  # the bundled dataset that is closest to this repository's


class PublishedFile(NamedTuple):
    """A data file in a `Repository`, with its expected hash."""

    repository: Repository
    path: str  # relative to the repository's root
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def url(self) -> str:
        return f"{BASE_URL}/{self.repository.name}/{self.repository.commit}/{self.path}"


class DownloadError(UserFacingError):
    """A published file is not available locally, and cannot be downloaded."""


_NEURAL_MATH = Repository("neuralMath", "9a7de50c1659c6e34a91ff09db90da03d1c0017a", "paper")
_TREE_SMU = Repository("recursiveMemNet", "70b97e61b30758bf79f1e1e34168d7cffcbecc92", "deep")

ICLR_2018, TREE_SMU_TRAIN, TREE_SMU_DEV, TREE_SMU_TEST = "iclr2018", "treesmu-train", "treesmu-dev", "treesmu-test"
# The names that `--data` accepts for these files.
PUBLISHED_DATASETS = {
    ICLR_2018: PublishedFile(
        _NEURAL_MATH,
        "data/data4000_orig_inpuOut_with_neg.json",
        "965a9578ca667742e404dd6596badb698beaab82e51b94315ae3cac5367b9f3e",
    ),
    TREE_SMU_TRAIN: PublishedFile(
        _TREE_SMU, "data/40k_train.json", "098bfa4f240fc24886c70b657fde14da89df6da3a9434b1273ad45323aacebe4"
    ),
    TREE_SMU_DEV: PublishedFile(
        _TREE_SMU, "data/40k_val_shallow.json", "9883e769bdcabc2c31bc39ec35fc2e445135f5abe2d020d1a5390d2ad8bb8c31"
    ),
    TREE_SMU_TEST: PublishedFile(
        _TREE_SMU, "data/40k_test.json", "e06b98766da60b9f817871147039bf441a645dfd15f93f5a0132575acd807cf0"
    ),
}
TREE_SMU_CANDIDATES = PublishedFile(
    _TREE_SMU, "data/candidate_classes.json", "56f72ae157c26ca7d8dd85c650b25e34016393195db5988b281d729e8bd67c0d"
)
_BLANK_FILE_HASHES = (
    "06d6e4e442c5d417c7b2fed4817fd8b24fef94795f0aca987f12aed8676431a8",
    "1f4e7e56e27da00bc1b37abf8b6cc09251584195844917c9dea30ea9353523db",
    "f6d8c85617df8023c88a530d7b34b7254d0760b84ee0c70ea5f9edea7cbe88be",
    "38a3727ed968b22222a654001c9b746923056d03cb8dcd79e59199dae904b710",
    "781f0d0c96f8db39b65643ffb4077b84a10817eea92593ca4a8aa51a78e140af",
    "6bd8a63c0989b212470a0193325f87979fec9ab7f141a0be8a99e3634771036b",
    "a652418b990668289a50de9392948afbbe8cc093412cc1a0244a727f64cd934a",
    "78e8a516e6ccd556e4e06151966937dd70fc2866bc2cd1f92cbf9f7dfc60837e",
    "855f8151163c29cfea6bb50d162355ad215d8385a7556f2a4c96734ce5c9373e",
    "2bf8c733dbc81b908fe09f36fa822fcae296a03f39c9947b9dd3c16e638f4583",
    "e01082eea6ec569075eb2f3fdd53410c416c03fa3c304157691dee733d595308",
    "19e3b63aaa1e4753757d877a89c7ba3409eaebb3d850ecaafae48da9f1195d2d",
    "31b217e76803d30c5869a2f99df36b4d8f7ead1e2b8da4ef3e778ab3251110a1",
    "8ee72be694ebcaa7646a63778dedef750a92c249bddd4f36dc396c6e4e317881",
    "7d060bfdf22e8621753b0fb9ecc305a9fa306f3b197cbf80885c613c41cfab61",
)
TREE_SMU_BLANKS = tuple(
    PublishedFile(_TREE_SMU, f"data/blanks/40k_test_blank_{index}.json", sha256)
    for index, sha256 in enumerate(_BLANK_FILE_HASHES)
)


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("neural-algonometry", appauthor=False) / "data"


def fetch_file(file: PublishedFile) -> Path:
    """Return the path of a copy of `file` whose SHA-256 is verified.

    The search order is the directory in NEURAL_ALGONOMETRY_UPSTREAM, the user's cache, and `file.url`.
    A gzip copy in that directory is decompressed into the cache.
    """
    local_path = _find_upstream_copy(file)
    if local_path and local_path.suffix != ".gz":
        if (actual := hashlib.sha256(local_path.read_bytes()).hexdigest()) != file.sha256:
            raise _make_error(file, f"the SHA-256 of {local_path} is {actual}, expected {file.sha256}")
        return local_path

    import pooch  # slow to import

    def decompress_copy(url: str, output_path: str, _: Any) -> None:
        with gzip.open(str(local_path)) as source, Path(output_path).open("wb") as output:
            shutil.copyfileobj(source, output)

    pooch.get_logger().setLevel("WARNING")
    # A log file gets no progress bar, but a notebook, which is not a terminal either, does.
    shows_progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    download = pooch.HTTPDownloader(progressbar=shows_progress, timeout=_TIMEOUT_SECONDS)
    downloader = decompress_copy if local_path else download

    def fetch_into_directory(directory: Path) -> Path:
        path = directory / file.name
        if path.is_file() and pooch.file_hash(str(path)) == file.sha256:  # a read-only cache is still used
            return path
        create_writable_directory(directory)
        return Path(pooch.retrieve(file.url, file.sha256, file.name, directory, downloader=downloader))

    try:
        try:
            return fetch_into_directory(get_cache_directory())
        except OSError as error:
            if error.errno not in _STORAGE_ERRORS or (local_path and error.filename == str(local_path)):
                raise
            return fetch_into_directory(_create_fallback_directory(get_cache_directory(), error.strerror))
    except ValueError as error:
        raise _make_error(file, f"the SHA-256 of {local_path or 'the download'} is not {file.sha256}") from error
    except (OSError, EOFError) as error:  # the exceptions of Requests derive from OSError
        raise _make_error(file, _describe_failure(error, local_path)) from error


@cache
def _create_fallback_directory(cache_directory: Path, cause: str | None) -> Path:
    """Warn once that `cache_directory` is unwritable, and return a directory that is deleted at exit."""
    logging.getLogger(__name__).warning(
        "Cannot write to %s (%s), so datasets are fetched again by each process. To avoid that, put them in a "
        "directory that %s names.",
        cache_directory,
        cause,
        UPSTREAM_VARIABLE,
    )
    directory = tempfile.mkdtemp(prefix="neural_algonometry-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)


def _find_upstream_copy(file: PublishedFile) -> Path | None:
    """Search the upstream directory for `file`: at its top level, or inside a checkout of the file's repository."""
    if not (directory := os.environ.get(UPSTREAM_VARIABLE)):
        return None
    names = (file.name, f"{file.repository.name}/{file.path}", file.path)
    paths = (Path(directory, name + suffix).expanduser() for suffix in ("", ".gz") for name in names)
    return next((path.absolute() for path in paths if path.is_file()), None)


def _describe_failure(error: Exception, local_path: Path | None) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server returned status {error.response.status_code}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was truncated"
    if isinstance(error, requests.RequestException):
        return f"the connection failed ({type(error).__name__})"
    return f"{local_path}: {error}" if local_path else str(error)


def _make_error(file: PublishedFile, cause: str) -> DownloadError:
    return DownloadError(
        f"cannot get {file.name}: {cause}. Download {file.url} and put it in {get_cache_directory()}, or in a "
        f"directory that {UPSTREAM_VARIABLE} names. The bundled dataset '{file.repository.offline_dataset}' needs no "
        "download."
    )
