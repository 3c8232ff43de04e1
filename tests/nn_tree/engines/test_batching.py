"""The output and the gradient of an equation do not depend on its bucket."""

import numpy as np

from neural_algonometry.expressions.grammar import DECODER
from nn_tree import lstmTreeInpOutMSE
from nn_tree.inference.trained_network import TrainedNetwork
from nn_tree.models.interface import compute_probabilities
from tests.nn_tree import reference
from tests.nn_tree.engines.engine_driver import (
    Differentiator,
    assert_same_gradients,
    compute_outputs,
    create_backend,
    for_each_network,
    get_regression_mask,
    train,
)
from tests.nn_tree.harness import HIDDEN_SIZE, VOCAB, create_fixed_weights, generate_rows


def assert_batchings_agree(engine, network_class, equations, labels, batch_size):
    network = network_class(num_hidden=HIDDEN_SIZE)
    weights = create_fixed_weights(network, 0.5)
    differentiate = Differentiator(engine, network, weights)
    expected_outputs, expected_gradients = differentiate(equations, labels, batch_size)
    outputs, gradients = differentiate(equations, labels)  # forces a reallocation
    np.testing.assert_allclose(outputs, expected_outputs, rtol=0, atol=1e-5)
    np.testing.assert_allclose(
        compute_outputs(engine, network, weights, equations), expected_outputs, rtol=0, atol=1e-5
    )
    assert outputs.std() > 1e-3
    assert_same_gradients(gradients, expected_gradients)


@for_each_network
def test_a_batch_equals_its_equations_one_by_one(engine, network_class):
    equations, labels = generate_rows(network_class, 14, depths=(0, 1, 2))
    # The repeated equation is deduplicated, but counts twice in the loss.
    equations, labels = [*equations, equations[0]], [*labels, 1 - labels[0]]
    assert_batchings_agree(engine, network_class, equations, labels, 1)


@for_each_network
def test_a_large_deep_forest_equals_its_small_batches(engine, network_class, monkeypatch):
    """The forest is wide enough for MXNet's vectorized kernels and many tiles, and deep enough for compaction."""
    monkeypatch.setattr("nn_tree.graph.schedule._MIN_DEAD_ROWS", 128)
    equations, labels = generate_rows(network_class, 120, depths=(3,), functions=("Add", "Pow", "sin"))
    deep = generate_rows(network_class, 4, depths=(5,), functions=("Add", "Pow", "sin"), seed=1)
    assert_batchings_agree(engine, network_class, equations + deep[0], labels + deep[1], 16)


def test_shuffled_buckets_keep_each_equation_with_its_label(engine):
    network, (equations, _) = lstmTreeInpOutMSE(num_hidden=HIDDEN_SIZE), generate_rows(lstmTreeInpOutMSE, 60)
    weights = create_fixed_weights(network, 0.5)
    labels = compute_outputs(engine, network, weights, equations).tolist()
    epoch_outputs = train(
        create_backend(engine, network, weights, equations, labels, batch_size=8, shuffle=True), [0], 0.0
    )
    np.testing.assert_allclose(epoch_outputs.outputs, epoch_outputs.targets, rtol=0, atol=1e-5)
    np.testing.assert_allclose(np.sort(epoch_outputs.targets), np.sort(labels), rtol=0, atol=1e-6)
    assert not np.allclose(epoch_outputs.targets, labels)


@for_each_network
def test_a_trained_model_matches_the_reference_implementation(any_engine, network_class):
    network, (equations, labels) = (
        network_class(num_hidden=HIDDEN_SIZE),
        generate_rows(network_class, 20, depths=(0, 1, 2)),
    )
    weights, is_value = create_fixed_weights(network, 0.5), get_regression_mask(equations)
    model = TrainedNetwork(network, VOCAB, weights, any_engine)
    expected, _ = reference.compute_outputs_and_gradients(network_class.__name__, weights, equations, labels)
    probabilities = compute_probabilities(
        model.logits([equation for equation in equations if equation.func != DECODER])
    )
    values = model.values([equation.args[0] for equation in equations if equation.func == DECODER])
    np.testing.assert_allclose(probabilities, expected[~is_value], rtol=0, atol=1e-5)
    np.testing.assert_allclose(values, expected[is_value], rtol=0, atol=1e-5)
