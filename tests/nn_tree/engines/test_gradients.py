"""Every network's full gradient against an independent reference, and against finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import parse_equation
from nn_tree import bestTree, lstmSequence, lstmTree, lstmTreeInpOutMSE
from nn_tree.engines.engine_registry import DEFAULT_INFERENCE_ENGINE, FAST_ENGINE, REFERENCE_ENGINE
from tests.nn_tree import reference
from tests.nn_tree.engines.engine_driver import (
    Differentiator,
    assert_matches_finite_differences,
    assert_same_gradients,
    compute_outputs,
    for_each_engine_and_network,
)
from tests.nn_tree.harness import HIDDEN_SIZE, create_fixed_weights, generate_rows

# With MXNet's gradients summed in place, the two biases of a function here got different ones.
DEEP = "atan(cosh(0)**acoth(10))*((x + y)*sech(-1/2))**asinh(acoth(-1)) = acosh(acot(acsc(10)))"


def create_batch_checker(engine, network, scale=0.4):
    """Return a function that compares a batch with the reference, on `engine` and, for outputs, on NumPy."""
    weights = create_fixed_weights(network, scale)
    differentiate = Differentiator(engine, network, weights)

    def check_batch(equations, labels):
        expected, expected_gradients = reference.compute_outputs_and_gradients(network.name, weights, equations, labels)
        outputs, gradients = differentiate(equations, labels)
        np.testing.assert_allclose(outputs, expected, rtol=0, atol=1e-5)
        np.testing.assert_allclose(
            compute_outputs(DEFAULT_INFERENCE_ENGINE, network, weights, equations), expected, rtol=0, atol=1e-5
        )
        assert_same_gradients(gradients, expected_gradients, atol=2e-6)

    return check_batch


@for_each_engine_and_network(REFERENCE_ENGINE, FAST_ENGINE)
def test_the_gradient_is_correct_on_deep_trees_and_small_batches(engine, network_class):
    check_batch = create_batch_checker(engine, network_class(num_hidden=HIDDEN_SIZE))

    @settings(max_examples=8)
    @given(st.integers(0, 10**6), st.sampled_from([1, 1, 2, 3]), st.sampled_from([(2, 4), (3, 6), (1, 7)]))
    def check_random_batch(seed, batch_size, depths):
        check_batch(*generate_rows(network_class, batch_size, depths, seed=seed))

    check_random_batch()


@pytest.mark.parametrize("hidden_size", [1, 7, 16, 33, 50])  # around the width of a vector, and of a tile
@pytest.mark.parametrize("network_class", [lstmTreeInpOutMSE, bestTree, lstmSequence])
def test_the_gradient_is_correct_at_every_hidden_size(engine, network_class, hidden_size):
    check_batch = create_batch_checker(engine, network_class(num_hidden=hidden_size), scale=min(0.4, hidden_size**-0.5))
    check_batch(*generate_rows(network_class, 7, depths=(0, 1, 2), functions=("Add", "sin")))


@for_each_engine_and_network(REFERENCE_ENGINE, FAST_ENGINE)
def test_gradients_agree_with_finite_differences(engine, network_class):
    network, rows = (
        network_class(num_hidden=HIDDEN_SIZE),
        generate_rows(network_class, 10, depths=(1, 2), functions=("Add", "log", "sin", "exp")),
    )
    assert len(assert_matches_finite_differences(engine, network, create_fixed_weights(network, 0.4), *rows)) >= 10


def test_a_gradient_with_many_contributions_is_correct(engine):
    equation = parse_equation(DEEP.replace("x +", "var_0 +").replace("y", "var_1"))
    create_batch_checker(engine, lstmTree(num_hidden=HIDDEN_SIZE))([equation], [1.0])


@pytest.mark.needs_mxnet
def test_the_reference_detects_a_setting_that_corrupts_gradients(run_python):
    check_batch = (
        f"import {__name__} as tests; tests.test_a_gradient_with_many_contributions_is_correct({REFERENCE_ENGINE!r})"
    )
    result = run_python("-c", check_batch, env={"MXNET_EXEC_INPLACE_GRAD_SUM_CAP": "2"})
    assert "Not equal to tolerance" in result.stderr and "_bias" in result.stderr
