"""The paths of the data files that are installed with the package."""

from __future__ import annotations

import hashlib
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel contains the repository's `data` directory inside this package.
DATA_DIRECTORY = (_PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "data").is_dir() else _PACKAGE_DIRECTORY.parent) / "data"
PAPER_SCALE_SET = DATA_DIRECTORY / "paper_scale.jsonl"
HARD_SET = DATA_DIRECTORY / "hard.jsonl"
DEEP_SET = DATA_DIRECTORY / "deep.jsonl"
BUNDLED_DATASETS = {"paper": PAPER_SCALE_SET, "hard": HARD_SET, "deep": DEEP_SET}
SCHOOL_BLANKS = DATA_DIRECTORY / "school_blanks.jsonl"
AXIOMS = DATA_DIRECTORY / "axioms.txt"
PAPER_AXIOMS = DATA_DIRECTORY / "paper_axioms.txt"
METHOD_AXIOMS = {"paper": PAPER_AXIOMS, "hard": AXIOMS}
PUBLISHED_METRICS_FILE = DATA_DIRECTORY / "paper.json"
PRETRAINED_MODEL = DATA_DIRECTORY / "pretrained.params"


def resolve_bundled_hash(sha256: str | None) -> str | None:
    """Map the SHA-256 of a bundled dataset, with LF or CRLF line endings, to that of the installed file.

    Any other `sha256` is returned unchanged. Under `core.autocrlf=true`, checkouts of release 2.0.0 had CRLF.
    """
    for path in BUNDLED_DATASETS.values():
        content = path.read_bytes()
        lf_content = content.replace(b"\r\n", b"\n")
        variants = (lf_content, lf_content.replace(b"\n", b"\r\n"))
        if any(hashlib.sha256(variant).hexdigest() == sha256 for variant in variants):
            return hashlib.sha256(content).hexdigest()
    return sha256
