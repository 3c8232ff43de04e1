"""User-defined cells and heads."""

from functools import reduce
from operator import add

import numpy as np
import pytest

import nn_tree
from neural_algonometry.common.errors import InputError
from nn_tree import Cell, TreeNetwork, Verifier, exp, log, nnTree, relu, row_sum, sigmoid, spread, sqrt, tanh, train
from nn_tree.engines.engine_registry import (
    DEFAULT_INFERENCE_ENGINE,
    FAST_ENGINE,
    REFERENCE_ENGINE,
    select_training_engine,
)
from nn_tree.models.registry import MODELS
from tests.nn_tree.engines.engine_driver import Differentiator, assert_matches_finite_differences, compute_outputs
from tests.nn_tree.harness import create_fixed_weights, generate_rows

HIDDEN = 7  # so each row has padding, which is 0/0 or log(0) in these formulas


def compute_mean(x):
    return spread(row_sum(x) / HIDDEN, x)


class NormedCell(Cell):
    def gate_count(self, arity):
        return 3

    def __call__(self, gates, memories):
        u, z, v = gates
        centred = u - compute_mean(u)
        normed = centred / sqrt(compute_mean(centred**2) + 1)
        return (tanh(normed) * sigmoid(-z) + log(1 + exp(v)) / 4 + relu(v) ** 3 / 8 - (2 + z**2) ** -1,)


class NormedTree(TreeNetwork):
    cell = NormedCell()

    def equality(self, layers, left, right):
        """Return a cosine similarity, plus a term from a narrow layer that both sides share."""
        narrow = [layers.fc("Narrow", side, outputs=3) for side in (left, right)]
        cosine = row_sum(left * right) / sqrt(row_sum(left**2) * row_sum(right**2))
        return cosine + layers.fc("Score", narrow[0] * narrow[1], inputs=3, outputs=1)


class IdleCell(Cell):
    """Ignores its last gate, and returns an unmodified gate and a constant as memory."""

    memory_parts = 2

    def gate_count(self, arity):
        return 2

    def __call__(self, gates, memories):
        h = reduce(add, (memory * constant for memory, constant in memories), gates[0])
        return h, gates[0], 0.5


class IdleTree(TreeNetwork):
    cell = IdleCell()

    def equality(self, layers, left, right):
        return row_sum(left * right) / 4


@pytest.mark.parametrize("network_class", [NormedTree, IdleTree])
def test_an_unusual_network_computes_its_definition_and_its_gradient(engine, network_class):
    network, rows = (
        network_class(num_hidden=HIDDEN),
        generate_rows(network_class, 10, depths=(1, 2, 3), functions=("Add", "sin")),
    )
    weights = create_fixed_weights(network, 0.3)
    outputs, _ = Differentiator(engine, network, weights)(*rows)
    np.testing.assert_allclose(
        outputs, compute_outputs(DEFAULT_INFERENCE_ENGINE, network, weights, rows[0]), rtol=0, atol=1e-5
    )
    assert outputs.std() > 1e-3
    assert len(assert_matches_finite_differences(engine, network, weights, *rows)) >= 8


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (lambda layers, left, right: left * right, r"Equality must return tensors of the widths \[1\]"),
        (lambda layers, left, right: row_sum(left - row_sum(left)), "widen a sum with spread"),
        (lambda layers, left, right: row_sum(spread(left, right)), "spread takes a tensor of 1 column"),
        (lambda layers, left, right: layers.fc("A", row_sum(left), outputs=1), "A must have 7 columns, not 1"),
        (lambda layers, left, right: layers.fc("A", layers.fc("A", left), outputs=1), "share the name A_weight"),
        (lambda layers, left, right: row_sum(layers.embed("A", row_sum(left), 3)), "must be a leaf's index"),
        (lambda layers, left, right: row_sum(left**0.5), "must be an integer"),
        (lambda layers, left, right: row_sum(left or right), "cannot branch"),
    ],
)
def test_an_error_in_a_block_names_its_cause(head, message):
    network_class = type("Invalid", (nnTree,), {"equality": staticmethod(head)})
    with pytest.raises(InputError, match=f"Invalid.*{message}"):
        select_training_engine(network_class(num_hidden=HIDDEN), FAST_ENGINE)


class HighwayCell(Cell):
    """The example of release 1.0.0."""

    sees_children = True

    def gate_count(self, arity):
        return 2

    def __call__(self, gates, memories):
        u, z = tanh(gates[0]), sigmoid(gates[1])
        mean = nn_tree.mx.sym.add_n(*(h for (h,) in memories)) / len(memories)
        return (z * u + (1 - z) * mean,)


class highwayTree(TreeNetwork):
    cell = HighwayCell()


@pytest.fixture
def highway_flags(monkeypatch, small_data, tmp_path):
    """The command-line flags that train `highwayTree`."""
    monkeypatch.setitem(MODELS, "highwayTree", __name__)
    return [
        "--model",
        "highwayTree",
        "--data",
        small_data,
        "--epochs",
        1,
        "--batch-size",
        32,
        "--out",
        tmp_path / "run",
    ]


@pytest.mark.needs_mxnet
def test_a_cell_with_mxnet_operators_trains_and_predicts_on_mxnet(highway_flags, call):
    assert select_training_engine(highwayTree()).name == REFERENCE_ENGINE
    outcome = call(train.main, *highway_flags)
    assert outcome.status == 0, outcome.err
    assert 0 < Verifier(highway_flags[-1]).verify("x + y = y + x").probability < 1


def test_a_cell_with_mxnet_operators_is_rejected_by_the_compiled_engine(highway_flags, call):
    call(train.main, *highway_flags, "--engine", FAST_ENGINE).assert_error("highwayTree", "MXNet")
    assert not highway_flags[-1].exists()
