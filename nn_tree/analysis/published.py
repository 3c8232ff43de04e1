"""The metrics that the authors published, and which runs are comparable with them."""

import json
from functools import cache
from typing import Any

from neural_algonometry.common.bundled_data import PUBLISHED_METRICS_FILE
from neural_algonometry.datasets.downloads import ICLR_2018, PUBLISHED_DATASETS, TREE_SMU_TEST, TREE_SMU_TRAIN
from neural_algonometry.datasets.splits import AUTHORS

from ..models.registry import get_authors_split, get_model_entry
from ..runs.run_directory import Record

TABLE_2, TREE_SMU_TABLE = "table_2", "tree_smu"
# The halves of Table 3, by their training and test depths.
TABLE_3_DEPTHS = {((1, 2, 3), (4,)): "train_123_test_4", ((1, 3, 4), (2,)): "train_134_test_2"}
_TABLE_2_DEPTHS = ((1, 2, 3, 4), (1, 2, 3, 4))
_TREE_SMU_DEPTHS = (tuple(range(1, 8)), tuple(range(8, 14)))
_TEST_FRACTION = 0.2
_SETTINGS_THAT_CHANGE_DATA = ("exclude_func", "derived", "refilled", "init")


@cache
def _load_published_metrics() -> dict[str, Any]:
    return json.loads(PUBLISHED_METRICS_FILE.read_text(encoding="utf-8"))


def find_published_experiment(config: Record) -> str | None:
    """Return the published experiment with the same training and test equations as the run with this `config`.

    The result is TABLE_2, TREE_SMU_TABLE, a value of TABLE_3_DEPTHS, or None. Files are compared by their SHA-256.
    """
    settings, hashes = config["settings"], config.get("sha256", {})
    if any(map(settings.get, _SETTINGS_THAT_CHANGE_DATA)) or settings.get("train_fraction", 1) < 1:
        return None
    files = hashes.get("data"), hashes.get("test_data")
    depths = tuple(settings.get("train_depth") or ()), tuple(settings.get("test_depth") or ())
    if files == (PUBLISHED_DATASETS[TREE_SMU_TRAIN].sha256, PUBLISHED_DATASETS[TREE_SMU_TEST].sha256):
        return TREE_SMU_TABLE if depths == _TREE_SMU_DEPTHS else None
    if files != (PUBLISHED_DATASETS[ICLR_2018].sha256, None):
        return None
    if depths != _TABLE_2_DEPTHS:
        return TABLE_3_DEPTHS.get(depths)
    expected_split = get_authors_split(settings["model"]), _TEST_FRACTION
    return TABLE_2 if (settings.get("split"), settings["test_fraction"]) == expected_split else None


def get_published_metrics(config: Record) -> dict[str, float | None]:
    """Return the published percentages that are comparable with the run with this `config`; empty if there are none.

    The keys are those of Table 2's columns, and for Table 3 also `symbolic_precision` and `symbolic_recall`.
    """
    experiment = find_published_experiment(config)
    if experiment is None:
        return {}
    table = _load_published_metrics()[experiment if experiment in (TABLE_2, TREE_SMU_TABLE) else "table_3"]
    values = table["rows"].get(get_model_entry(config["settings"]["model"]).published, ())
    row = dict(zip(table["columns"], values, strict=False))
    if not row or experiment in (TABLE_2, TREE_SMU_TABLE):
        return row
    names = {"symbolic": "accuracy", "symbolic_precision": "precision", "symbolic_recall": "recall"}
    return {name: row[f"{experiment}_{column}"] for name, column in names.items()}


def get_published_completion(kind: str, config: Record) -> dict[int, float]:
    """Return the comparable top-K percentages on "symbolic" or "numeric" blanks, by K; empty if there are none."""
    table = _load_published_metrics().get(f"{kind}_completion")
    if table is None or find_published_experiment(config) != TABLE_2:
        return {}
    values = table["rows"].get(get_model_entry(config["settings"]["model"]).published, ())
    return dict(zip(table["k"], values, strict=False))


def should_count_decimal_trees(config: Record) -> bool:
    """Return whether the run with `config` scores decimal trees as function evaluations, as on the authors' split."""
    return bool(config["settings"].get("split") == AUTHORS)
