"""Metrics of a network's outputs against their targets. Each returns a sum over rows and a row count."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Record = dict[str, Any]  # a JSON object, such as the metrics of one epoch


class LabelledOutputs(NamedTuple):
    """The outputs of a network with their targets, each (rows,)."""

    targets: Column
    outputs: Column  # a probability, or a decoded value where `is_value` is set
    is_value: Column


def sum_logistic_loss(targets: Column, outputs: Column) -> tuple[float, int]:
    likelihood = np.where(targets > 0.5, outputs, 1 - outputs)
    return -float(np.log(np.maximum(likelihood, 1e-7)).sum()), len(targets)


def count_correct(targets: Column, outputs: Column) -> tuple[float, int]:
    return np.count_nonzero((outputs > 0.5) == (targets > 0.5)), len(targets)


def count_precision_terms(targets: Column, outputs: Column) -> tuple[float, int]:
    return np.count_nonzero((outputs > 0.5) & (targets > 0.5)), np.count_nonzero(outputs > 0.5)


def count_recall_terms(targets: Column, outputs: Column) -> tuple[float, int]:
    return count_precision_terms(outputs, targets)


def sum_squared_error(targets: Column, outputs: Column) -> tuple[float, int]:
    return float(np.square(outputs - targets, dtype=np.float64).sum()), len(targets)


METRICS = {
    "loss": sum_logistic_loss,
    "accuracy": count_correct,
    "precision": count_precision_terms,
    "recall": count_recall_terms,
    "mse": sum_squared_error,
}


def compute_metrics(batch_outputs: LabelledOutputs) -> dict[str, float | None]:
    """Return the MSE of the regression rows and the other metrics of the rest; None where a metric is undefined."""
    classification_rows, regression_rows = (
        (batch_outputs.targets[rows], batch_outputs.outputs[rows])
        for rows in (~batch_outputs.is_value, batch_outputs.is_value)
    )
    ratios = {
        name: function(*(regression_rows if name == "mse" else classification_rows))
        for name, function in METRICS.items()
    }
    return {
        name: float(total / count) if count and math.isfinite(total) else None
        for name, (total, count) in ratios.items()
    }
