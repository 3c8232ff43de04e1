"""Named sets of settings. A setting that a preset omits has the default that `Settings` declares.

The values were selected on development splits: see docs/results.md.
"""

from typing import Any

from neural_algonometry.common.bundled_data import DEEP_SET, HARD_SET
from neural_algonometry.datasets.downloads import ICLR_2018, TREE_SMU_DEV, TREE_SMU_TEST, TREE_SMU_TRAIN

from ..models.modules.module_model import DEFAULT_NUM_HIDDEN, is_module_class
from ..models.registry import get_authors_split, get_model_entry

Values = dict[str, Any]

PRESETS_VERSION = 2  # increment it when a preset's values change: a resumed run keeps those that it recorded
PAPER_DEPTHS: Values = {"train_depth": (1, 2, 3, 4), "test_depth": (1, 2, 3, 4)}  # as in the authors' notebook
TREE_SMU = "treesmu"
DEEP_DEPTHS: Values = {"train_depth": tuple(range(1, 8)), "test_depth": tuple(range(8, 14))}
_HARD_DATA: Values = {"data": str(HARD_SET), "train_depth": None, "test_depth": None}
_DISTANCE: Values = {"lr": 0.01, "wd": 1e-5, "batch_size": 512, "epochs": 60}
_DERIVED: Values = {**_DISTANCE, "symmetries": True, "derived": 210_000, "epochs": 8}
_BEST_VECTORS: Values = {**_DERIVED, "model": "bestTree", "refilled": 0.3, "num_hidden": 100}
# For a user-defined PyTorch module, under any preset. These are common values, and were not tuned.
_CUSTOM_MODULE: Values = {"num_hidden": DEFAULT_NUM_HIDDEN, "lr": 1e-3, "batch_size": 128, "wd": 0.0, "epochs": 30}
_BLACK_BOXES: Values = {"evaluations": 30_000}

PRESETS: dict[str, Values] = {
    "paper": PAPER_DEPTHS,
    # The run in the authors' notebook. It sets dropout 0.2, but their code applies none.
    "notebook": {
        **PAPER_DEPTHS,
        "model": "lstmTreeInpOutMSE",
        "batch_size": 1,
        "lr": 1e-5,
        "schedule": "constant",
        "wd": 1e-3,
        "dropout": 0.0,
        "epochs": 2,
        "shuffle": False,
        "dev_fraction": 0.0,
    },
    "best": {"model": "valueTree", **_HARD_DATA},
    "deep": {"data": str(DEEP_SET), **DEEP_DEPTHS},
    ICLR_2018: {**PAPER_DEPTHS, "model": "lstmTreeInpOut", "data": ICLR_2018},
    TREE_SMU: {
        **DEEP_DEPTHS,
        "model": "smuTreeSequel",
        "data": TREE_SMU_TRAIN,
        "dev_data": TREE_SMU_DEV,
        "test_data": TREE_SMU_TEST,
    },
}

# Model-specific overrides, by preset.
_MODULES: dict[str, Values] = {
    "transformer": {"num_hidden": 48, "epochs": 36, "batch_size": 128, "lr": 0.005, "wd": 3e-4},
    "treeTransformer": {"num_hidden": 64, "epochs": 48, "batch_size": 128, "lr": 0.003, "wd": 4e-4},
    "graphNetwork": {"num_hidden": 48, "epochs": 30, "batch_size": 128, "lr": 0.005, "wd": 3e-4},
}
MODULE_BASELINES = tuple(_MODULES)
# Not tuned: the deep sets have more and longer equations, so these get fewer epochs and less weight decay.
_DEEP_MODULES = {name: {**values, "epochs": 15, "wd": 1e-4} for name, values in _MODULES.items()}
_PAPER: dict[str, Values] = {
    "rnnSequence": {"lr": 0.005, "epochs": 100},
    "lstmSequence": {"lr": 0.015, "wd": 3e-5, "epochs": 50},
    "rnnChain": {"lr": 0.006, "wd": 3e-5, "epochs": 100},
    "lstmChain": {"lr": 0.015, "wd": 3e-5, "epochs": 50},
    "nnTreeInpOutMSE": {"lr": 0.03},
    "lstmTreeInpOutMSE": {"lr": 0.03, "wd": 5e-6},
    "lstmTreeDistance": _DISTANCE,
    "bestTree": _DISTANCE,
    **_MODULES,
}
_BY_MODEL: dict[str, dict[str, Values]] = {
    "paper": _PAPER,
    ICLR_2018: {
        **_PAPER,
        "lstmSequence": {"epochs": 32, "batch_size": 96, "lr": 0.009, "wd": 4e-5},
        "nnTree": {"epochs": 110, "batch_size": 192, "lr": 0.07, "wd": 1e-5},
        "nnTreeInpOut": {"epochs": 120, "batch_size": 192, "lr": 0.07, "wd": 1e-5},
        "nnTreeInpOutMSE": {"epochs": 100, "batch_size": 192, "lr": 0.04, "wd": 1e-5},
        "valueTree": _BLACK_BOXES,
    },
    TREE_SMU: {
        **_PAPER,
        **_DEEP_MODULES,
        "nnTreeSequel": {"num_hidden": 45, "epochs": 200, "batch_size": 512, "lr": 0.05, "wd": 5e-5},
        "lstmTreeSequel": {"epochs": 60, "batch_size": 256, "lr": 0.02, "wd": 5e-5, "dropout": 0.15},
        "smuTreeSequel": {"epochs": 60, "batch_size": 256, "lr": 0.035, "wd": 2e-5, "dropout": 0.15},
        "bestTree": {"num_hidden": 128, "epochs": 40, "batch_size": 256, "lr": 0.01, "wd": 1e-5, "symmetries": True},
        "valueTree": _BLACK_BOXES,
    },
    "deep": {
        **_PAPER,
        **_DEEP_MODULES,
        "lstmTree": {"epochs": 60},
        "smuTree": {"epochs": 60},
        "valueTree": _BLACK_BOXES,
        "bestTree": {
            **_BEST_VECTORS,
            "derived": 600_000,
            "refilled": 0.0,
            "epochs": 6,
            "batch_size": 1024,
            "lr": 0.015,
            "wd": 2e-5,
        },
    },
}

# From the paper's model to `bestTree`, one change at a time. Each starts from the `paper` preset, on the hard set.
_ABLATION_STEPS: dict[str, Values] = {
    "TreeLSTM + data": {"model": "lstmTreeInpOut"},
    "+ distance head, tanh leaves": {"model": "lstmTreeDistance"},
    "+ symmetries": {"model": "lstmTreeDistance", "symmetries": True},
    "+ gated-sum cell": {"model": "bestTree", "symmetries": True},
    "+ derived equations": {**_DERIVED, "model": "bestTree"},
    "+ hidden size 100": {**_BEST_VECTORS, "refilled": 0.0},
    "+ refilled blanks": _BEST_VECTORS,
}
ABLATIONS = {label: {**values, **_HARD_DATA} for label, values in _ABLATION_STEPS.items()}


def get_preset_values(preset: str, model: str | None) -> Values:
    """Return the values of `preset` for `model`, or for the preset's model if `model` is None."""
    model = model or PRESETS[preset].get("model")
    if model and is_module_class(get_model_entry(model).source):
        values = {**_CUSTOM_MODULE, **PRESETS[preset]}
    elif preset == "best" and model not in MODULE_BASELINES:
        values = {**(_BLACK_BOXES if model == "valueTree" else _BEST_VECTORS), **PRESETS[preset]}
    else:
        values = {**PRESETS[preset], **_BY_MODEL.get("paper" if preset == "best" else preset, {}).get(model or "", {})}
    return {**values, "split": get_authors_split(str(model))} if preset == ICLR_2018 else values
