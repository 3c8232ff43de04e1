"""Labelled equations to evaluate on, with the fields that an exported split adds to them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.datasets.dataset_names import resolve_dataset_path
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import scan_records
from neural_algonometry.formats.rows import Row, collect_examples, parse_label

from .misclassifications import Mask
from .scoring import get_equation_kind

TEST_SPLIT = "test"
TWIN_FIELD = "twin_in_training"
_ID_DIGEST_BYTES = 6


class LabelledSet(NamedTuple):
    """The examples of a test set. Each sequence has one entry per example, or is empty if it is unknown."""

    source: PathLike  # names the set in messages
    examples: Sequence[Example]
    functions: FunctionSet  # the set that parsed `examples`
    counts_decimal_trees: bool = False
    unseen: Mask | None = None
    ids: Sequence[str] = ()
    trees_by_text: Mapping[str, EquationTree] = {}  # the source text of `examples`, so that it is parsed only once


def get_split_path(directory: PathLike, split: str) -> Path:
    """Return the file of `split` in the exported `directory`."""
    return Path(directory, f"{split}.jsonl")


def resolve_labelled_path(data: PathLike) -> PathLike:
    """Return the file that `data` names: a dataset's, the test split of an exported directory, or `data` itself."""
    path = resolve_dataset_path(data)
    if not path or not Path(path).is_dir():
        return path
    if not (test_path := get_split_path(path, TEST_SPLIT)).exists():
        raise InputError(f"{path}: this is a directory, and it has no exported {test_path.name}")
    return test_path


def generate_ids(split: str, equation_texts: Iterable[str]) -> Iterator[str]:
    """Yield a unique id for each of `equation_texts`: `split`, a digest of the text and, for a repeat, its number."""
    counts: Counter[str] = Counter()
    for text in equation_texts:
        base_id = f"{split}-{hashlib.blake2b(text.encode(), digest_size=_ID_DIGEST_BYTES).hexdigest()}"
        counts[base_id] += 1
        yield base_id if counts[base_id] == 1 else f"{base_id}-{counts[base_id]}"


def normalize_field_names(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return `fields` with stripped, lower-case keys."""
    return {key.strip().lower(): value for key, value in fields.items()}


def normalize_id(value: object) -> str:
    """Return the id `value` as text, which is empty for a missing id. The JSON numbers 7 and 7.0 both equal "7"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip().removeprefix("'")


def read_labelled_set(data: PathLike, functions: FunctionSet) -> LabelledSet:
    """Read the labelled file, dataset or exported directory `data` with `functions`."""
    path = resolve_labelled_path(data)
    builder = LabelledSetBuilder()
    records = scan_records(path, functions=functions)
    rows = (builder.add_row(record.row, normalize_field_names(record.fields)) for record in records)
    return builder.build(path, collect_examples(path, rows, labelled=True), functions)


class LabelledSetBuilder:
    """Collects the optional fields `id`, `kind` and `twin_in_training` of a file's rows, in file order."""

    def __init__(self) -> None:
        self._ids: list[str] = []
        self._twin_fields: list[object] = []
        self._trees_by_text: dict[str, EquationTree] = {}
        self._counts_decimal_trees = False

    def add_row(self, row: Row, fields: Mapping[str, Any]) -> Row:
        """Record the `fields` of `row`, which have normalized names, and return `row`."""
        if isinstance(row, Example):
            self._ids.append(normalize_id(fields.get("id")))
            self._twin_fields.append(fields.get(TWIN_FIELD))
            if isinstance(text := fields.get("equation"), str):
                self._trees_by_text[text] = row.equation
            if not self._counts_decimal_trees and fields.get("kind") == "function_evaluation":
                self._counts_decimal_trees = get_equation_kind(row.equation) == "decimal_expansion"
        return row

    def build(self, source: PathLike, examples: Sequence[Example], functions: FunctionSet) -> LabelledSet:
        """Return the set of `examples`, the rows that were added. Twins are unknown unless every row states them."""
        try:
            has_twins = list(map(parse_label, self._twin_fields))
        except InputError:
            raise InputError(f"{source}: '{TWIN_FIELD}' must be true or false in every row") from None
        unseen = None if None in has_twins else np.array(has_twins) == 0
        ids = self._ids if any(self._ids) else ()
        return LabelledSet(source, examples, functions, self._counts_decimal_trees, unseen, ids, self._trees_by_text)
