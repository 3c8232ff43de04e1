import numpy as np
import pytest

from neural_algonometry import parse_equation
from nn_tree import lstmTreeInpOutMSE, nnTree, rnnChain, row_sum
from tests.nn_tree.engines.engine_driver import (
    Differentiator,
    assert_matches_finite_differences,
    compute_outputs,
    create_backend,
    train,
)
from tests.nn_tree.harness import HIDDEN_SIZE, assert_same_weights, create_fixed_weights, generate_rows


class MaskProbe(nnTree):
    """The gradient of the variables' bias is a multiple of the left side's mask."""

    def activate_leaf(self, x):
        return x

    def equality(self, layers, left, right):
        return row_sum(left)


@pytest.mark.parametrize("rate", [0.1, 0.6])
def test_inverted_dropout_masks_units_independently_at_the_given_rate(engine, rate):
    network = MaskProbe(num_hidden=100, dropout=rate)
    zeros = {name: 0 * value for name, value in create_fixed_weights(network).items()}
    differentiate, rows = Differentiator(engine, network, zeros), ([parse_equation("var_0 = 1")], [0.0])
    masks = np.array([2 * differentiate(*rows, seed=seed)[1]["MaskProbe_Variable_i2h_bias"] for seed in range(100)])
    dropped = masks == 0
    np.testing.assert_allclose(masks[~dropped], 1 / (1 - rate), rtol=1e-6)
    assert dropped.mean() == pytest.approx(rate, abs=0.015)
    assert (dropped[1:] & dropped[:-1]).mean() == pytest.approx(rate**2, abs=0.02)
    assert (dropped[:, 1:] & dropped[:, :-1]).mean() == pytest.approx(rate**2, abs=0.02)


def test_the_gradient_uses_the_mask_of_the_forward_pass(engine):
    network = lstmTreeInpOutMSE(num_hidden=HIDDEN_SIZE, dropout=0.3)
    rows = generate_rows(lstmTreeInpOutMSE, 10, depths=(1, 2), functions=("Add", "sin"))
    assert len(assert_matches_finite_differences(engine, network, create_fixed_weights(network, 0.4), *rows)) >= 10


@pytest.mark.parametrize("network_class", [lstmTreeInpOutMSE, rnnChain])
def test_dropout_differs_by_epoch_repeats_after_a_resume_and_is_off_in_validation(engine, network_class):
    network, (equations, labels) = (
        network_class(num_hidden=HIDDEN_SIZE, dropout=0.5),
        generate_rows(network_class, 4, depths=(1,)),
    )
    weights = create_fixed_weights(network, 0.5)
    uninterrupted, resumed = (
        create_backend(engine, network, weights, equations, labels, batch_size=2) for _ in range(2)
    )
    expected = compute_outputs("numpy", network_class(num_hidden=HIDDEN_SIZE), weights, equations)
    np.testing.assert_allclose(uninterrupted.evaluate_dev_split().outputs, expected, rtol=0, atol=1e-6)
    assert not np.allclose(train(uninterrupted, [0], 0.0).outputs, train(uninterrupted, [1], 0.0).outputs, atol=1e-3)
    resumed.restore_state(uninterrupted.get_weights(), uninterrupted.get_optimizer_state())
    for backend in (uninterrupted, resumed):
        train(backend, [2], 0.01)
    assert_same_weights(resumed.get_weights(), uninterrupted.get_weights())
