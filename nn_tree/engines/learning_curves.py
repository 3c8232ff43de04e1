"""The figure of a training history, which is shown live in a notebook and saved in a run directory."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..models.training_metrics import Record

_METRIC_TITLES = {"loss": "Logistic loss", "accuracy": "Accuracy", "mse": "Squared error of values"}
_SPLIT_LABELS = {"train": "training", "dev": "development"}


def draw_learning_curves(history: Sequence[Record]) -> Figure:
    """Return a figure with one panel for each metric that the epoch records in `history` have on the training split."""
    names = [name for name in _METRIC_TITLES if any(record["train"].get(name) is not None for record in history)]
    splits = [split for split in _SPLIT_LABELS if any(record[split] for record in history)]
    width = 4 * max(len(names), 1)
    figure = Figure(figsize=(width, 3.2))
    # The margins are fixed, since an automatic layout renders the figure twice.
    figure.subplots_adjust(left=0.7 / width, right=1 - 0.15 / width, bottom=0.16, top=0.89, wspace=0.24)
    for column, name in enumerate(names, start=1):
        axes = figure.add_subplot(1, len(names), column, title=_METRIC_TITLES[name], xlabel="Epoch")
        for split in splits:
            values = np.array([record[split].get(name) for record in history], dtype=float)  # None becomes NaN
            axes.plot(range(1, len(values) + 1), values, label=_SPLIT_LABELS[split], marker=".", markersize=3)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        axes.legend()
    return figure
