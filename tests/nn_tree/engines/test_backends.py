"""Training steps on each engine, and the agreement of the other engines with MXNet."""

import numpy as np
import pytest

from nn_tree import lstmTree, lstmTreeInpOutMSE, nnTree
from nn_tree.engines.engine_registry import FAST_ENGINE, REFERENCE_ENGINE, TORCH_ENGINE
from nn_tree.engines.update_rules import OPTIMIZERS
from nn_tree.graph.augmentation import SymmetryAugmentation
from tests.nn_tree.engines.engine_driver import create_backend, for_each_engine_and_network, train
from tests.nn_tree.harness import HIDDEN_SIZE, VOCAB, assert_same_weights, create_fixed_weights, generate_rows

FEW_FUNCTIONS = ("Add", "Mul", "sin", "log")
for_each_other_engine = pytest.mark.parametrize(
    "engine", [FAST_ENGINE, pytest.param(TORCH_ENGINE, marks=pytest.mark.needs_torch)]
)


def create_small_backend(engine, network_class, count=12, **options):
    network, rows = network_class(num_hidden=HIDDEN_SIZE), generate_rows(network_class, count, (0, 1, 2), FEW_FUNCTIONS)
    return create_backend(engine, network, create_fixed_weights(network, 0.4), *rows, **options)


def create_backend_pair(engine, network_class, **options):
    return [create_small_backend(name, network_class, **options) for name in (engine, REFERENCE_ENGINE)]


def get_state_and_steps(backend):
    """Return the optimizer state, and the step counts by weight name, since the engines order weights differently."""
    state = dict(backend.get_optimizer_state())
    return state, dict(zip(backend.get_weights(), state.pop("steps").tolist(), strict=True))


@pytest.mark.needs_mxnet
@for_each_engine_and_network(FAST_ENGINE)
def test_the_engines_agree_before_and_after_120_steps_of_adam(engine, network_class):
    candidate, reference = create_backend_pair(engine, network_class, batch_size=3, shuffle=True, seed=1, wd=1e-4)
    initial = reference.evaluate_dev_split().outputs
    np.testing.assert_allclose(candidate.evaluate_dev_split().outputs, initial, rtol=0, atol=1e-5)
    for backend in (candidate, reference):
        assert backend.step_count == 4
        train(backend, range(30), 1e-3)
    np.testing.assert_allclose(
        candidate.evaluate_dev_split().outputs, reference.evaluate_dev_split().outputs, rtol=0, atol=1e-4
    )
    assert_same_weights(candidate.get_weights(), reference.get_weights(), atol=1e-4)
    assert np.abs(candidate.evaluate_dev_split().outputs - initial).max() > 0.02


@pytest.mark.needs_mxnet
@pytest.mark.parametrize("wd", [0.0, 0.02])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@for_each_other_engine
def test_each_optimizer_matches_mxnet(engine, optimizer, wd):
    candidate, reference = create_backend_pair(engine, lstmTreeInpOutMSE, batch_size=5, optimizer=optimizer, wd=wd)
    for backend in (candidate, reference):
        for epoch in range(3):
            backend.train_epoch(epoch, [0.01, 0.02, 0.005], lambda steps: None)
    assert_same_weights(candidate.get_weights(), reference.get_weights(), atol=1e-5)
    (state, steps), (expected_state, expected_steps) = get_state_and_steps(candidate), get_state_and_steps(reference)
    trained = [key for key in expected_state if "Equality_i2h_weight" not in key]
    assert sorted(state) == sorted(expected_state)
    for key in trained:
        name, expected = key.partition("/")[0], expected_state[key]
        np.testing.assert_allclose(state[key], expected, rtol=0, atol=1e-3 * np.abs(expected).max(), err_msg=key)
        assert steps[name] == expected_steps[name], name


@pytest.mark.needs_mxnet
@for_each_other_engine
def test_the_engines_apply_the_same_augmentation(engine):
    options = {"batch_size": 4, "shuffle": True, "seed": 2}
    candidate, reference = create_backend_pair(engine, lstmTree, augment=SymmetryAugmentation(VOCAB), **options)
    augmented, expected, unaugmented = (
        np.sort(train(backend, range(3), 0.01).outputs)
        for backend in (candidate, reference, create_small_backend(FAST_ENGINE, lstmTree, **options))
    )
    np.testing.assert_allclose(augmented, expected, rtol=0, atol=1e-5)
    assert_same_weights(candidate.get_weights(), reference.get_weights(), atol=1e-4)
    assert not np.allclose(augmented, unaugmented, atol=1e-4)


@pytest.mark.needs_mxnet
@pytest.mark.parametrize(
    "engines",
    [
        (FAST_ENGINE, REFERENCE_ENGINE),
        (REFERENCE_ENGINE, FAST_ENGINE),
        pytest.param((TORCH_ENGINE, REFERENCE_ENGINE), marks=pytest.mark.needs_torch),
        pytest.param((FAST_ENGINE, TORCH_ENGINE), marks=pytest.mark.needs_torch),
    ],
    ids="-then-".join,
)
def test_one_engine_resumes_from_the_other(engines):
    first, second = (create_small_backend(engine, lstmTree, batch_size=2) for engine in engines)
    train(first, [0], 0.01)
    second.restore_state(first.get_weights(), first.get_optimizer_state())
    for backend in (first, second):
        train(backend, [1], 0.01)
    assert_same_weights(second.get_weights(), first.get_weights(), atol=1e-5)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_step_updates_only_the_weights_that_it_used(engine, optimizer):
    backend = create_small_backend(engine, nnTree, count=24, batch_size=12, optimizer=optimizer, wd=0.1)
    initial = backend.get_weights()
    train(backend, [0], 0.01)
    updated_names = {name for name, value in backend.get_weights().items() if not np.array_equal(value, initial[name])}
    layers = [f"nnTree_{block}_i2h" for block in (*FEW_FUNCTIONS, "Variable", "Const")]
    assert updated_names == {
        "nnTree_Equality_i2h_bias",
        *(f"{name}_{part}" for name in layers for part in ("weight", "bias")),
    }


def test_too_few_learning_rates_are_rejected(engine):
    with pytest.raises(ValueError):
        create_small_backend(engine, nnTree).train_epoch(0, [0.01], lambda steps: None)


def test_initial_weights_are_xavier_uniform_and_depend_on_the_seed(engine):
    rows = generate_rows(lstmTree, 2)
    first, repeated, other = (
        create_backend(engine, lstmTree(), None, *rows, seed=seed).get_weights() for seed in (1, 1, 2)
    )
    assert_same_weights(first, repeated)
    assert not np.array_equal(first["lstmTree_Add_h2h_1_weight"], other["lstmTree_Add_h2h_1_weight"])
    for name, value in first.items():
        if name.endswith("_bias"):
            assert not value.any(), name
        else:
            bound = 1 if "Equality" in name else (2.34 / value.shape[1]) ** 0.5
            assert 0.97 * bound < np.abs(value).max() <= 1.000001 * bound, name
