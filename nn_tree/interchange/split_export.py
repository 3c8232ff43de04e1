"""The splits of a run as JSON Lines files, for a model that is trained elsewhere."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neural_algonometry.common.atomic_writes import replace_atomically
from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.garbage_collection import pause_garbage_collection
from neural_algonometry.common.output_paths import check_outputs
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.dataset_names import resolve_dataset_path
from neural_algonometry.expressions.functions import FunctionSet, current_functions
from neural_algonometry.expressions.printer import to_latex
from neural_algonometry.formats.examples import Example

from ..analysis.labelled_sets import TEST_SPLIT, TWIN_FIELD, LabelledSet, generate_ids, get_split_path
from ..analysis.misclassifications import Mask
from ..analysis.published import should_count_decimal_trees
from ..analysis.scoring import classify_equations
from ..analysis.training_twins import compute_twin_fingerprints
from ..runs.run_directory import Record
from ..training.dataset_loading import load_dataset
from ..training.run_inputs import describe_excluded_rows, sample_training_split, select_supported_examples
from ..training.settings import DATA_SETTINGS, Settings

SPLIT_NAMES = ("train", "dev", TEST_SPLIT)
log = logging.getLogger("nn_tree")


class ExportedSplit(NamedTuple):
    """A file that `export_splits` wrote."""

    path: Path
    row_count: int
    numeric_count: int  # function evaluations and decimal trees


@validate_arguments
def export_splits(settings: Settings, out: PathLike, *, force: bool = False) -> dict[str, ExportedSplit]:
    """Write the splits that `train_model(settings)` uses to the directory `out`, and return them by name.

    An empty split has no file, since Hugging Face's `load_dataset` rejects an empty one. `force` replaces the files of
    an earlier export, and deletes that of a split that is now empty. No file changes until all are written.
    """
    if out == "":
        raise InputError(f"{format_argument('out')} must be a path, not ''")
    paths = {name: get_split_path(out, name) for name in SPLIT_NAMES}
    inputs = [resolve_dataset_path(source) for name in DATA_SETTINGS if (source := getattr(settings, name))]
    check_outputs(paths.values(), inputs=inputs, force=force)
    exported = {}
    with pause_garbage_collection(), ExitStack() as pending_files:
        for name, (examples, has_twin) in _load_splits(settings, current_functions()).items():
            if examples:
                kinds = classify_equations([row.equation for row in examples], _counts_decimal_trees(settings))
                records = _generate_records(name, examples, kinds.tolist(), has_twin)
                temporary_path = pending_files.enter_context(replace_atomically(paths[name]))
                with temporary_path.open("w", encoding="utf-8", newline="") as stream:
                    stream.writelines(f"{json.dumps(record)}\n" for record in records)
                exported[name] = ExportedSplit(paths[name], len(examples), int((kinds != "symbolic").sum()))
    for name in paths.keys() - exported.keys():
        paths[name].unlink(missing_ok=True)
    return exported


def load_preset_test_set(preset: str, functions: FunctionSet) -> LabelledSet:
    """Return the test split that `export_splits` writes for `preset` and its default model."""
    settings = Settings.of(preset)
    examples, has_twin = _load_splits(settings, functions)[TEST_SPLIT]
    located = [example._replace(place=f"line {number}") for number, example in enumerate(examples, 1)]
    source = f"the test split of preset {preset}"
    return LabelledSet(source, located, functions, _counts_decimal_trees(settings), ~has_twin)


def _counts_decimal_trees(settings: Settings) -> bool:
    return should_count_decimal_trees({"settings": {"split": settings.split}})


def _load_splits(settings: Settings, functions: FunctionSet) -> dict[str, tuple[list[Example], Mask]]:
    """Return the examples of each split, and which have a twin in the training set.

    As in a run's metrics, the training set of a test equation includes the development split.
    """
    sampled = sample_training_split(
        load_dataset(settings.data_config, functions), settings.train_fraction, settings.seed
    )
    data = select_supported_examples(sampled, settings.model, settings.data_config)
    for note in describe_excluded_rows(data):
        log.warning("%s.", note)
    splits = data.train, data.dev, data.test
    train, dev, test = (compute_twin_fingerprints(row.equation for row in split) for split in splits)
    twin_masks = np.ones(len(train), dtype=bool), np.isin(dev, train), np.isin(test, np.concatenate([train, dev]))
    return dict(zip(SPLIT_NAMES, zip(splits, twin_masks, strict=True), strict=True))


def _generate_records(
    split: str, examples: Sequence[Example], kinds: Sequence[str], has_twin: Mask
) -> Iterator[Record]:
    texts = [str(example.equation) for example in examples]
    columns = generate_ids(split, texts), texts, examples, kinds, has_twin.tolist()
    for row_id, text, (equation, label, *_), kind, is_twin in zip(*columns, strict=True):
        yield {
            "id": row_id,
            "equation": text,
            "latex": to_latex(equation),
            "tokens": [node.varname or node.func for node in equation.preOrder()],
            "depth": equation.depth,
            "kind": kind,
            "label": int(bool(label)),
            TWIN_FIELD: is_twin,
        }
