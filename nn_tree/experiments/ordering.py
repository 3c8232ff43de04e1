"""The start order of runs, chosen so that no worker blocks on another and no long run starts last."""

from collections.abc import Mapping
from pathlib import Path

from ..models.registry import get_model_entry, is_trainable
from .run_measurements import CompletionCurves
from .tasks import Task

_BYTES_PER_ROW = 70
_BYTES_PER_JSON_ROW = 500  # the authors' format is far longer than JSON Lines or CSV
_EPOCHS_PER_FIT = _EPOCHS_PER_COMPLETION = 100


def order_tasks(tasks: Mapping[Path, Task]) -> list[Path]:
    """Return the keys of `tasks`: one run for each synthetic dataset, largest first, and then the rest, longest first.

    The other runs on a synthetic dataset would block until it is generated, so they follow the longer half of the rest.
    """
    longest_first = sorted(tasks, key=lambda path: _estimate_cost(tasks[path]), reverse=True)
    deriving = [path for path in longest_first if tasks[path].settings.derived and not tasks[path].existing_files]
    deriving.sort(key=lambda path: tasks[path].settings.derived, reverse=True)
    first_by_dataset: dict[object, Path] = {}
    for path in deriving:
        settings = tasks[path].settings
        first_by_dataset.setdefault(
            (settings.data, settings.train_depth, settings.dev_fraction, settings.derived), path
        )
    others = [path for path in longest_first if path not in deriving]
    return list(dict.fromkeys([*first_by_dataset.values(), *others[: len(others) // 2], *deriving, *others]))


def _estimate_cost(task: Task) -> float:
    """Return the approximate run time of `task`, in arbitrary units."""
    settings = task.settings
    row_size = _BYTES_PER_JSON_ROW if task.data.startswith(b"[") else _BYTES_PER_ROW
    equation_count = len(task.data) // row_size + 1 + settings.derived
    training_epochs = (
        settings.optimizer_config.get_epoch_count(equation_count) if is_trainable(settings.model) else _EPOCHS_PER_FIT
    )
    completion_count = sum(isinstance(measurement, CompletionCurves) for measurement in task.measurements)
    epoch_count = (0 if task.existing_files else training_epochs) + completion_count * _EPOCHS_PER_COMPLETION
    return epoch_count * settings.num_hidden * equation_count * get_model_entry(settings.model).cost
