import dataclasses
import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry import InputError
from neural_algonometry.common.bundled_data import BUNDLED_DATASETS
from neural_algonometry.common.cli import CommandParser
from nn_tree import Settings
from nn_tree.models.registry import MODELS
from nn_tree.training.presets import MODULE_BASELINES, PRESETS
from nn_tree.training.settings import add_flags, get_given_settings


def parse_flags(*flags):
    parser = CommandParser()
    add_flags(parser)
    return Settings.of(**get_given_settings(parser.parse_args(flags)))


def round_trip_json(settings):
    return Settings.of(**json.loads(json.dumps(dataclasses.asdict(settings))))


def test_the_notebook_preset_is_the_original_run():
    settings = dataclasses.asdict(parse_flags("--preset", "notebook"))
    original = {"model": "lstmTreeInpOutMSE", "num_hidden": 50, "batch_size": 1, "epochs": 2, "shuffle": False}
    original |= {"optimizer": "adam", "lr": 1e-5, "schedule": "constant", "wd": 1e-3, "dropout": 0, "dev_fraction": 0}
    assert {name: settings[name] for name in original} == original


def test_a_flag_overrides_only_its_preset_value_in_any_position():
    expected = dataclasses.replace(Settings.of("notebook"), wd=0, shuffle=True)
    assert parse_flags("--wd", "0", "--preset", "notebook", "--shuffle") == expected


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_with_every_model_survives_the_config_file(preset):
    for model in (name for name in MODELS if name not in MODULE_BASELINES or find_spec("torch")):
        settings = Settings.of(preset, model=model, test_depth=[4, 2])
        assert round_trip_json(settings) == settings


@pytest.mark.parametrize("arguments", [["1,2,3,5"], ["1-3,5"], ["5", "1-3"], ["3, 2, 1", "5,5"]])
def test_depths_are_read_however_they_are_listed(arguments):
    assert parse_flags("--train-depth", *arguments).train_depth == (1, 2, 3, 5)


def test_paths_and_numpy_values_become_built_in_types():
    given = Settings.of(data=Path("a.json"), lr=np.float32(0.5), epochs=np.int64(3), train_depth=np.arange(1, 3))
    assert round_trip_json(given) == Settings.of(data="a.json", lr=0.5, epochs=3, train_depth=(1, 2))


@pytest.mark.parametrize(
    "setting",
    [
        {"lr": "fast"},
        {"lr": None},
        {"epochs": 2.5},
        {"epochs": True},
        {"shuffle": "no"},
        {"train_depth": 3},
        {"train_depth": "1,2"},
        {"train_depth": [1.5]},
        {"train_depth": []},
        {"model": ["lstmTree"]},
        {"preset": ["paper"]},
        {"data": 3},
    ],
    ids=str,
)
def test_a_value_of_the_wrong_type_names_its_argument(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must be"):
        Settings.of(**setting)


def test_each_config_has_the_values_of_its_settings():
    settings = Settings.of(lr=0.5, num_hidden=7, test_fraction=0.4, derived=9, split_seed=3)
    assert (settings.optimizer_config.lr, settings.network_config.num_hidden) == (0.5, 7)
    assert (settings.data_config.test_fraction, settings.synthesis_config.derived) == (0.4, 9)
    assert settings.data_config == dataclasses.replace(settings, seed=1, lr=0.1).data_config
    assert Settings.of(model="valueTree", evaluations=5).fit_arguments["evaluations"] == 5


def test_an_unknown_setting_is_reported():
    with pytest.raises(InputError, match="unknown setting 'learning_rate'"):
        Settings.of(learning_rate=1)


def test_unless_it_is_set_the_number_of_epochs_falls_as_the_data_grows():
    assert [Settings.of().optimizer_config.get_epoch_count(size) for size in (1, 5_000, 20_000, 10**7)] == [
        400,
        400,
        100,
        10,
    ]
    assert Settings.of(epochs=3).optimizer_config.get_epoch_count(5_000) == 3


@pytest.mark.parametrize(
    ("flags", "train", "test"),
    [
        ("", (1, 2, 3, 4), (1, 2, 3, 4)),
        ("--preset paper --data a.json", (1, 2, 3, 4), (1, 2, 3, 4)),
        ("--data a.json", None, None),
        ("--train-depth 1-3", (1, 2, 3), None),
        ("--preset notebook --test-depth 4", None, (4,)),
        ("--test-data deep", (1, 2, 3, 4), None),
        ("--preset deep --train-depth 1-3", (1, 2, 3), tuple(range(8, 14))),
    ],
)
def test_explicit_depths_or_data_override_the_presets_depths(flags, train, test):
    settings = parse_flags(*flags.split())
    assert (settings.train_depth, settings.test_depth) == (train, test)


@pytest.mark.parametrize("name", BUNDLED_DATASETS)
def test_a_string_names_a_bundled_dataset_and_a_path_never_does(name):
    settings = parse_flags("--data", name, "--test-data", name)
    assert settings.data == settings.test_data == str(BUNDLED_DATASETS[name])
    assert round_trip_json(Settings.of(data=Path(name))).data == f"./{name}"
