"""Memory safety of the compiled engine. The executor has no bounds checks, so invalid input must be rejected first."""

import numpy as np
import pytest

from neural_algonometry import parse_equation
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.encoding import VARIABLE_BLOCK, Token
from neural_algonometry.expressions.grammar import EQUALITY
from nn_tree import lstmTreeInpOutMSE, nnTree
from nn_tree.engines.compiled.compiled_network import CompiledNetwork
from nn_tree.graph.forest import build_forest
from tests.nn_tree.engines.engine_driver import encode_forest, for_each_network
from tests.nn_tree.harness import VOCAB, assert_same_weights, create_fixed_weights, generate_rows

FIRST_BUCKET = np.zeros(1, np.int64)


@pytest.mark.parametrize("index", [-1, len(VOCAB), 10**9, float("nan")])
def test_an_index_outside_the_vocabulary_is_rejected(index):
    leaf = Token(VARIABLE_BLOCK, 0, index)
    with pytest.raises(InputError, match=f"outside the {len(VOCAB)} entries"):
        CompiledNetwork(nnTree(), len(VOCAB), 0).score(build_forest([(leaf, leaf, Token(EQUALITY, 2))]))


@for_each_network
@pytest.mark.parametrize("hidden_size", [1, 17])
def test_a_bucket_reads_no_uninitialized_memory_and_stays_within_the_frame_capacity(network_class, hidden_size):
    network, (equations, labels) = network_class(num_hidden=hidden_size), generate_rows(network_class, 9)
    results = []
    for stale in (0.0, np.nan):
        compiled = CompiledNetwork(network, len(VOCAB), create_fixed_weights(network, 0.3), "adam")
        buckets, scores = (
            compiled.pack_forests([encode_forest(network, equations)], np.array(labels)),
            np.empty(9, np.float32),
        )
        halves = compiled._memory[: 2 * compiled._gradient_offset].reshape(2, -1)  # the values, and their gradients
        frames = halves[:, compiled.tables.frames :]
        frames[:] = stale
        compiled.run(buckets, FIRST_BUCKET, scores, is_training=True, rates=[0.01])
        np.testing.assert_array_equal(frames[:, compiled._frame_capacity :], stale)
        assert compiled.is_finite()
        results.append({"scores": scores, **compiled.get_weights()})
    assert_same_weights(*results)


def test_weights_and_optimizer_state_survive_a_reallocation():
    network = lstmTreeInpOutMSE(num_hidden=5)
    compiled = CompiledNetwork(network, len(VOCAB), 0, "adam")
    buckets = compiled.pack_forests([encode_forest(network, [parse_equation("sin(x) = 1")])])
    compiled.run(buckets, FIRST_BUCKET, np.empty(1, np.float32), is_training=True, rates=[0.01])
    before = {**compiled.get_weights(), **compiled.get_optimizer_state()}
    compiled.score(encode_forest(network, generate_rows(lstmTreeInpOutMSE, 100)[0]))
    assert_same_weights({**compiled.get_weights(), **compiled.get_optimizer_state()}, before)


def test_the_executor_restores_the_floating_point_mode():
    CompiledNetwork(nnTree(), len(VOCAB), 0).score(encode_forest(nnTree(), [parse_equation("x = 1")]))
    assert (np.float32(2e-38) / np.float32(4)).view(np.int32) != 0


@for_each_network
@pytest.mark.parametrize("row_count", [1, 2, 40])
def test_scoring_with_reused_frames_equals_the_forward_pass_of_training(network_class, row_count):
    network = network_class(num_hidden=17)
    deep_equation = parse_equation("sin(x + " * 20 + "y" + ")" * 20 + " = x*(x + y)")
    equations = [deep_equation, *generate_rows(network_class, 40)[0]][:row_count]
    compiled = CompiledNetwork(network, len(VOCAB), create_fixed_weights(network, 0.3))
    buckets = compiled.pack_forests([encode_forest(network, equations)])
    expected, actual = np.empty((2, row_count), np.float32)
    compiled.run(buckets, FIRST_BUCKET, expected, is_training=True)
    frames = compiled._memory[compiled.tables.frames : compiled._gradient_offset]
    frames[:] = np.nan
    compiled.run(buckets, FIRST_BUCKET, actual)
    np.testing.assert_array_equal(actual, expected)
    assert np.isnan(frames[compiled._frame_capacity :]).all()
