import math

import numpy as np
import pytest
from sklearn import metrics as reference

from nn_tree import Accuracy, LogisticLoss, SquaredError, mx, precision, recall

pytestmark = pytest.mark.needs_mxnet

RNG = np.random.default_rng(0)
LABELS = RNG.random(40) < 0.4
LOGITS = np.round(LABELS + RNG.normal(size=40) - 0.5)  # with ties, and with zeros, which count as false
PROBABILITIES = 1 / (1 + np.exp(-LOGITS))


def update_metric(metric, outputs, *labels):
    metric.update([mx.nd.array(label) for label in labels], [mx.nd.array(outputs)])
    return metric


@pytest.mark.parametrize(
    ("network_class", "expected"),
    [
        (Accuracy, reference.accuracy_score(LABELS, LOGITS > 0)),
        (precision, reference.precision_score(LABELS, LOGITS > 0)),
        (recall, reference.recall_score(LABELS, LOGITS > 0)),
        (LogisticLoss, reference.log_loss(LABELS, PROBABILITIES)),
        (SquaredError, (2**2 + 0.5**2) / 2),
    ],
)
def test_a_metric_aggregates_uneven_batches_and_ignores_rows_of_the_other_task(network_class, expected):
    metric = update_metric(network_class(), PROBABILITIES[:7], LABELS[:7])
    update_metric(metric, [*PROBABILITIES[7:], 3, 0.5], [*LABELS[7:], 1, 1], [0] * 33 + [1, 1])
    assert metric.get()[1] == pytest.approx(expected, rel=1e-5)


def test_a_metric_without_rows_is_nan_and_the_loss_of_a_certain_misclassification_is_finite():
    assert math.isnan(update_metric(precision(), [0.1], [1]).get()[1])
    assert math.isnan(update_metric(SquaredError(), [0.1], [1]).get()[1])
    assert 10 < update_metric(LogisticLoss(), [0], [1]).get()[1] < math.inf


def test_all_vals_survives_a_reset():
    metric = update_metric(Accuracy(), [0.9], [1])
    metric.get()
    metric.reset()
    update_metric(metric, [0.9], [0]).get()
    assert metric.allVals == [1, 0]
