from pathlib import Path

from nn_tree.experiments.ordering import order_tasks
from nn_tree.experiments.tasks import Task
from nn_tree.training.settings import Settings


def test_the_largest_synthetic_dataset_starts_first_and_runs_that_share_it_are_deferred():
    changes = {
        "short": {"epochs": 1},
        "small set": {"derived": 100, "epochs": 400},
        "large set": {"derived": 200, "epochs": 2},
        "large set again": {"derived": 200, "epochs": 2, "seed": 1},
        "long": {"epochs": 300},
    }
    tasks = {
        Path(name): Task(Settings.of(**values), {"data": b"x" * 7000}, (), {}, {}) for name, values in changes.items()
    }
    assert list(map(str, order_tasks(tasks))) == ["large set", "small set", "long", "large set again", "short"]


def test_default_epochs_are_estimated_from_the_row_size_of_the_authors_format():
    epochs_by_name = {"100 epochs": 100, "default epochs": None}  # the default for 10,000 rows is 200
    tasks = {
        Path(name): Task(Settings.of(epochs=epochs), {"data": b"[" * 5_000_000}, (), {}, {})
        for name, epochs in epochs_by_name.items()
    }
    assert list(map(str, order_tasks(tasks))) == ["default epochs", "100 epochs"]
