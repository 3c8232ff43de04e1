"""Equations at the size limits, and equations that need a block that the network does not have."""

import numpy as np
import pytest

from neural_algonometry import parse_equation
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.grammar import DECODER, EQUALITY, MAX_NODES
from neural_algonometry.expressions.tree import EquationTree, make_constant, make_decimal
from nn_tree import bestTree, lstmChain, lstmTree, rnnSequence, smuTree
from nn_tree.engines.engine_registry import DEFAULT_INFERENCE_ENGINE
from tests.nn_tree.engines.engine_driver import compute_outputs, create_backend, train
from tests.nn_tree.harness import HIDDEN_SIZE, create_fixed_weights


def build_balanced_tree(node_count, start=0):
    """Return a balanced tree with `node_count` nodes and few equal subtrees."""
    if node_count <= 2:
        leaf = make_constant(start * start % 101 % 11)
        return leaf if node_count == 1 else EquationTree("sin", [leaf])
    return EquationTree(
        "Add",
        [
            build_balanced_tree(node_count // 2, start),
            build_balanced_tree((node_count - 1) // 2, start + node_count // 2),
        ],
    )


DEEPEST = parse_equation(f"{'sin(' * 200}var_0{')' * 200} = 1")
LARGEST = EquationTree(EQUALITY, [build_balanced_tree(MAX_NODES - 2), make_constant(1)])
LONG = EquationTree(EQUALITY, [build_balanced_tree(400), make_constant(1)])


@pytest.mark.parametrize(
    ("network_class", "equation"),
    [
        *(
            pytest.param(network_class, DEEPEST, id=f"deepest-{network_class.__name__}")
            for network_class in (lstmTree, bestTree, lstmChain)
        ),
        *(
            pytest.param(network_class, LARGEST, id=f"largest-{network_class.__name__}")
            for network_class in (lstmTree, smuTree)
        ),
        pytest.param(rnnSequence, LONG, id="long-rnnSequence"),
    ],
)
def test_an_equation_at_a_limit_can_be_scored_and_trained_on(engine, network_class, equation):
    assert_scores_and_trains(engine, network_class, equation)


def test_the_compiled_engine_scores_and_trains_on_the_longest_chain():
    assert_scores_and_trains("compiled", rnnSequence, LARGEST)


def assert_scores_and_trains(engine, network_class, equation):
    network = network_class(num_hidden=HIDDEN_SIZE)
    weights = create_fixed_weights(
        network, 0.15
    )  # with larger weights, bestTree's probability at depth 200 rounds to 0
    backend = create_backend(engine, network, weights, [equation], [1.0])
    before = train(backend, [0], 1e-4).outputs
    np.testing.assert_allclose(
        before, compute_outputs(DEFAULT_INFERENCE_ENGINE, network, weights, [equation]), rtol=0, atol=1e-5
    )
    assert backend.is_finite()
    assert train(backend, [1], 0.0).outputs > before


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        (EquationTree(EQUALITY, [make_decimal(0.5), make_decimal(0.5)]), "lstmTree has no Number block"),
        (EquationTree(DECODER, [make_constant(1)]), f"lstmTree has no {DECODER} block"),
    ],
)
def test_the_error_names_a_missing_block(engine, equation, message):
    network = lstmTree(num_hidden=HIDDEN_SIZE)
    with pytest.raises(InputError, match=message):
        train(create_backend(engine, network, None, [equation], [1.0]), [0], 0.01)
    with pytest.raises(InputError, match=message):
        compute_outputs(DEFAULT_INFERENCE_ENGINE, network, create_fixed_weights(network), [equation])
