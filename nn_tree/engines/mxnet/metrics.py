"""MXNet metrics that separate classification rows from regression rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from neural_algonometry.common.validation import validate_arguments

from ...graph.forest import Floats
from ...models.training_metrics import METRICS, LabelledOutputs
from .iterator import Batch
from .loader import NDArray, mx


class _RatioMetric(mx.metric.EvalMetric):
    """A sum over rows divided by a row count. `allVals` records every result of `get`, as in the authors' code."""

    metric_name: str  # a key of METRICS
    is_regression = False

    @validate_arguments
    def __init__(self) -> None:
        self.allVals: list[float] = []
        super().__init__(self.metric_name)

    def _accumulate_rows(self, targets: Floats, outputs: Floats, is_value: Floats | None = None) -> None:
        if is_value is not None:
            rows = is_value == self.is_regression
            targets, outputs = targets[rows], outputs[rows]
        elif self.is_regression:
            return
        total, count = METRICS[self.metric_name](targets, outputs)
        self.sum_metric += total
        self.num_inst += count

    def update(self, labels: Sequence[NDArray], preds: Sequence[NDArray]) -> None:
        targets, *is_value = (label.asnumpy().ravel() for label in labels)
        self._accumulate_rows(targets, preds[0].asnumpy().ravel(), *is_value)

    def get(self) -> tuple[str, float]:
        name, value = super().get()
        self.allVals.append(value)
        return name, value


class Accuracy(_RatioMetric):
    """The fraction of equations that are classified correctly."""

    metric_name = "accuracy"


class precision(_RatioMetric):
    """The fraction of the equations predicted true that are true."""

    metric_name = "precision"


class recall(_RatioMetric):
    """The fraction of the true equations that are predicted true."""

    metric_name = "recall"


class LogisticLoss(_RatioMetric):
    """The mean logistic loss of the classification rows."""

    metric_name = "loss"


class SquaredError(_RatioMetric):
    """The mean squared error of the decoded values."""

    metric_name = "mse"
    is_regression = True


def dispatch_metric_update(metric: mx.metric.EvalMetric, labels: Sequence[NDArray], outputs: Sequence[NDArray]) -> None:
    """Update `metric`, which may be any MXNet metric, with the `labels` and `outputs` of a bucket."""
    if isinstance(metric, mx.metric.CompositeEvalMetric):
        for part in metric.metrics:
            dispatch_metric_update(part, labels, outputs)
    elif isinstance(metric, _RatioMetric):
        metric.update(labels, outputs)
    elif isinstance(metric, mx.metric.Accuracy) and outputs[0].ndim == 1:
        # The default of `fit`. It would truncate each probability to an integer, and include the regression rows.
        targets, *is_value = (label.asnumpy() for label in labels)
        rows = is_value[0] == 0 if is_value else slice(None)
        if len(targets[rows]):
            metric.update(*([mx.nd.array(column[rows] > 0.5)] for column in (targets, outputs[0].asnumpy())))
    else:
        metric.update(labels[: len(outputs)], outputs)


def concatenate_outputs(batch_outputs: Sequence[tuple[Batch, Floats]]) -> LabelledOutputs:
    """Return the outputs in `batch_outputs` and the labels of their batches, each concatenated."""
    targets = np.concatenate([batch.labels[0] for batch, _ in batch_outputs])
    is_value = np.concatenate([batch.is_value for batch, _ in batch_outputs])
    return LabelledOutputs(targets, np.concatenate([output for _, output in batch_outputs]), is_value > 0)
