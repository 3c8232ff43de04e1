import json
from argparse import Namespace
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry import InputError, saveResults


@pytest.fixture
def save_and_load(tmp_path):
    def save_and_load(*arguments):
        saveResults(tmp_path / "results.json", *arguments)
        return json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)

    return save_and_load


def test_the_final_value_of_a_metric_is_that_of_the_last_epoch(save_and_load):
    content = save_and_load({}, [[0.5, 0.75], [0.25], []], {"mse": np.float32([2, 1])})
    assert content["train"] == {
        "accuracy": {"final": 0.75, "by_epoch": [0.5, 0.75]},
        "precision": {"final": 0.25, "by_epoch": [0.25]},
        "recall": {"final": None, "by_epoch": []},
    }
    assert content["validation"] == {"mse": {"final": 1, "by_epoch": [2, 1]}}


def test_values_that_are_not_finite_become_null(save_and_load):
    assert save_and_load({}, {"loss": [1, np.inf, None, np.nan]}, {})["train"]["loss"]["by_epoch"] == [
        1,
        None,
        None,
        None,
    ]


@pytest.mark.parametrize("settings_type", [dict, Namespace, make_dataclass("Arguments", ["lr", "data"])])
def test_settings_come_from_a_mapping_a_namespace_or_a_dataclass(save_and_load, settings_type):
    assert save_and_load(settings_type(lr=np.float32(0.5), data=Path("a.json")), {}, {})["settings"] == {
        "lr": 0.5,
        "data": "a.json",
    }


def test_a_fourth_unnamed_metric_is_rejected(save_and_load):
    with pytest.raises(InputError, match="by name"):
        save_and_load({}, [[1]] * 4, {})
