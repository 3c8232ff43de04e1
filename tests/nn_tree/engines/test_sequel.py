"""The Tree-SMU paper's networks: parity with its checkpoints, terminal aliases and dropout."""

import gzip
import json

import numpy as np
import pytest

from neural_algonometry import parse_equation
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.vocabulary import encodeTerminals, paper_vocabulary
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS
from neural_algonometry.expressions.grammar import EQUALITY, FLOATS, FUNCTIONS, INTEGERS, RATIONALS, TERMINALS
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.authors_json import decode_tree
from nn_tree import load_model, row_sum
from nn_tree.engines.numpy.array_network import ArrayNetwork
from nn_tree.graph.filling_forest import can_splice_candidates
from nn_tree.inference.trained_network import TrainedNetwork
from nn_tree.models.params_file import save_weights
from nn_tree.models.sequel import lstmTreeSequel, nnTreeSequel, smuTreeSequel
from nn_tree.models.traced_network import TracedNetwork
from tests.nn_tree.engines.engine_driver import Differentiator, assert_matches_finite_differences
from tests.nn_tree.harness import HIDDEN_SIZE, VOCAB, create_fixed_weights, generate_rows

SEQUEL_VOCAB = paper_vocabulary(10)
CHECKPOINT_TERMINALS = [
    *(f"Symbol_var_{index}" for index in range(10)),
    *(f"Integer_{value}" for value in (*range(11), -2, -3)),
    *("Rational_2/5", "Rational_-1/2", "Rational_0", "Float"),
    *("NegativeOne", "NaN", "Infinity", "Exp1", "Pi", "One", "Half"),
]
ALIAS_PAIRS = [
    (EquationTree("One"), EquationTree("Integer", varname="1")),
    (EquationTree("Rational", varname="0"), EquationTree("Integer", varname="0")),
]
for_each_class = pytest.mark.parametrize("model_class", [nnTreeSequel, lstmTreeSequel, smuTreeSequel])


def stack_layers(checkpoint, layer_names, name):
    return {
        f"{name}_{suffix}": np.concatenate([checkpoint[f"{layer}.{suffix}"] for layer in layer_names])
        for suffix in ("weight", "bias")
    }


def convert_nn_function(checkpoint, func):
    return stack_layers(checkpoint, [f"{func}.linear"], f"{func}_i2h")


def convert_lstm_function(checkpoint, func):
    if PAPER_FUNCTIONS[func].arity == 1:
        layer_names = [f"{func}.{gate}" for gate in ("data", "forget", "input", "output")]
        return stack_layers(checkpoint, layer_names, f"{func}_h2h_1")
    bias_names = ("data_bias", "forget_bias_left", "forget_bias_right", "input_bias", "output_bias")
    bias = np.concatenate([checkpoint[f"{func}.{name}"] for name in bias_names])
    weights = {f"{func}_h2h_1_bias": bias, f"{func}_h2h_2_bias": np.zeros_like(bias)}
    for child, side in enumerate(("left", "right"), 1):
        gates = ("data", "forget_left_by", "forget_right_by", "input", "output")
        weights[f"{func}_h2h_{child}_weight"] = np.concatenate([checkpoint[f"{func}.{g}_{side}.weight"] for g in gates])
    return weights


def convert_smu_function(checkpoint, func):
    forget_gates = ["gate_linear"] if PAPER_FUNCTIONS[func].arity == 1 else ["gate_linear_l", "gate_linear_r"]
    gates = [*forget_gates, "push_gate_linear", "pop_gate_linear", "no_op_gate_linear", "input_linear"]
    return stack_layers(checkpoint, [*(f"{func}_stack.{gate}" for gate in gates), f"{func}.o_linear"], f"{func}_i2h")


def convert_checkpoint(path, model_class, convert_function):
    with np.load(path) as checkpoint:
        weights = {
            "Const_i2h_weight": checkpoint["Symbol.weight"][list(map(CHECKPOINT_TERMINALS.index, SEQUEL_VOCAB))].T,
            "Equality_i2h_weight": np.ones((1, 1), np.float32),
            "Equality_i2h_bias": checkpoint["bias"],
        }
        for func in FUNCTIONS:
            weights |= convert_function(checkpoint, func)
    return {f"{model_class.__name__}_{name}": array for name, array in weights.items()}


@pytest.fixture(scope="module")
def published_logits(upstream):
    """The equations that `logits.json` lists, and its logits by checkpoint name."""
    directory = upstream / "recursiveMemNet"
    published = json.loads((directory / "weights/logits.json").read_text())
    groups = json.loads(gzip.decompress((directory / "data/40k_test.json.gz").read_bytes()))
    rows = [row["equation"] for group in groups for row in group]
    return [decode_tree(rows[index]["func"], rows[index]["vars"]) for index in published["rows"]], published["logits"]


@pytest.mark.parametrize(
    ("model_class", "checkpoint_name", "convert_function"),
    [
        (nnTreeSequel, "tree_nn", convert_nn_function),
        (lstmTreeSequel, "tree_lstm", convert_lstm_function),
        (smuTreeSequel, "tree_smu", convert_smu_function),
    ],
)
def test_published_checkpoints_give_the_published_logits(
    any_engine, upstream, published_logits, tmp_path, model_class, checkpoint_name, convert_function
):
    checkpoint_path = upstream / f"recursiveMemNet/weights/{checkpoint_name}.npz"
    weights = convert_checkpoint(checkpoint_path, model_class, convert_function)
    save_weights(tmp_path / "model.params", weights, SEQUEL_VOCAB)
    equations, expected = published_logits
    actual = load_model(tmp_path / "model.params").to_engine(any_engine).logits(equations)
    np.testing.assert_allclose(actual, expected[checkpoint_name], rtol=0, atol=1e-4)


@for_each_class
def test_completion_can_splice_candidates(model_class):
    assert can_splice_candidates(model_class())


@pytest.mark.parametrize("variable_count", [5, 10])
def test_only_aliased_terminals_share_an_embedding(any_engine, variable_count):
    network, vocab = nnTreeSequel(num_hidden=HIDDEN_SIZE), paper_vocabulary(variable_count)
    rng, parameters = np.random.default_rng(0), TracedNetwork(network, len(vocab)).parameters
    weights = {network.prefix + name: rng.normal(size=p.shape).astype(np.float32) for name, p in parameters.items()}
    model = TrainedNetwork(network, vocab, weights, any_engine)
    leaves = [*ALIAS_PAIRS[0], *ALIAS_PAIRS[1], EquationTree("Half"), EquationTree("Pi")]
    logits = model.logits([EquationTree(EQUALITY, (leaf, EquationTree("Exp1"))) for leaf in leaves])
    np.testing.assert_allclose(logits[[0, 2]], logits[[1, 3]], rtol=0, atol=1e-6)
    assert np.diff(np.sort(logits[[1, 3, 4, 5]])).min() > 1e-3


@pytest.mark.parametrize(("alias", "target"), ALIAS_PAIRS)
def test_an_alias_trains_the_embedding_of_its_target(engine, alias, target):
    network = nnTreeSequel(num_hidden=HIDDEN_SIZE)
    differentiate = Differentiator(engine, network, create_fixed_weights(network))
    actual, expected = (
        differentiate([EquationTree(EQUALITY, (leaf, EquationTree("Pi")))], [1.0])[1]["nnTreeSequel_Const_i2h_weight"]
        for leaf in (alias, target)
    )
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6)
    assert set(np.flatnonzero(actual.any(axis=0))) == {VOCAB["Pi"], VOCAB[f"Integer_{target.varname}"]}


def test_aliases_follow_a_custom_vocabulary():
    network = nnTreeSequel(num_hidden=HIDDEN_SIZE)
    weights = create_fixed_weights(network)
    network.vocab = encodeTerminals(TERMINALS[::-1], INTEGERS, RATIONALS, FLOATS, [f"var_{k}" for k in range(5)])
    indices = np.array([network.vocab["One"], network.vocab["Integer_1"]], np.float32)
    np.testing.assert_array_equal(*network.terminal(ArrayNetwork(network, len(VOCAB), weights), "Const", indices))


def test_a_vocab_size_below_that_of_the_vocabulary_is_rejected():
    with pytest.raises(InputError, match="vocab_size=20"):
        TracedNetwork(nnTreeSequel(), 20)


@pytest.mark.parametrize(
    ("model_class", "gate_index", "expected_gain"),
    [(nnTreeSequel, 0, 0.25), (lstmTreeSequel, 2, 0.25), (smuTreeSequel, 4, 1 / 6)],
)
def test_dropout_masks_the_candidate_gate_alone(engine, model_class, gate_index, expected_gain):
    """With zero weights, d h / d bias at `gate_index` is `expected_gain` times the dropout mask."""

    class LeftSum(model_class):
        def equality(self, layers, left, right):
            return row_sum(left)

    rate, hidden_size = 0.25, 100
    network = LeftSum(num_hidden=hidden_size, dropout=rate)
    zeros = {name: 0 * value for name, value in create_fixed_weights(network).items()}
    differentiate, masks = Differentiator(engine, network, zeros), []
    for seed in range(40):
        (probability,), gradients = differentiate([parse_equation("sin(var_0) = 1")], [0.0], seed=seed)
        gate_gradients = gradients[f"LeftSum_{network.cell.get_layer_names('sin', 1)[0]}_bias"].reshape(-1, hidden_size)
        masks.append(gate_gradients[gate_index] / probability / expected_gain)
    is_dropped = np.array(masks) == 0
    np.testing.assert_allclose(np.array(masks)[~is_dropped], 1 / (1 - rate), rtol=1e-5)
    assert is_dropped.mean() == pytest.approx(rate, abs=0.03)


@for_each_class
def test_dropout_skips_leaves(engine, model_class):
    network = model_class(num_hidden=HIDDEN_SIZE, dropout=0.5)
    differentiate = Differentiator(engine, network, create_fixed_weights(network))
    assert len({differentiate([parse_equation("var_0 = 2")], [0.0], seed=seed)[0][0] for seed in range(5)}) == 1


@for_each_class
def test_gradients_with_dropout_match_finite_differences(engine, model_class):
    network = model_class(num_hidden=HIDDEN_SIZE, dropout=0.3)
    rows = generate_rows(model_class, 10, depths=(1, 2), functions=("Add", "sin"))
    assert assert_matches_finite_differences(engine, network, create_fixed_weights(network, 0.4), *rows)
