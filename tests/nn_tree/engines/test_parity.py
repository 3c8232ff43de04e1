"""The networks against the outputs of the authors' code, and against their equations in NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry.datasets.vocabulary import get_terminal_key
from neural_algonometry.expressions.grammar import DECODER, FUNCTIONS
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.authors_json import decode_tree
from nn_tree import load_model, lstmTreeInpOutMSE, nnTreeInpOutMSE, smuTree
from nn_tree.inference.trained_network import TrainedNetwork
from nn_tree.models.chains import lstmChain, rnnChain
from tests.nn_tree.engines.engine_driver import compute_outputs, create_backend, train
from tests.nn_tree.harness import (
    HIDDEN_SIZE,
    VOCAB,
    create_bound_module,
    create_fixed_weights,
    create_iterator,
    generate_rows,
    predict_outputs,
)

GOLDEN = json.loads((Path(__file__).parents[2] / "cases" / "golden.json").read_text())
EQUATIONS = [decode_tree(row["func"], row["vars"]) for row in GOLDEN["equations"]]
LABELS = [row["label"] for row in GOLDEN["equations"]]
for_each_cell = pytest.mark.parametrize("network_class", [nnTreeInpOutMSE, lstmTreeInpOutMSE])


def create_network_and_weights(network_class, scale=0.9):
    network = network_class(num_hidden=HIDDEN_SIZE)
    return network, create_fixed_weights(network, scale)


@for_each_cell
def test_parameters_have_the_authors_names_and_shapes(engine, network_class):
    actual = create_backend(engine, network_class(num_hidden=HIDDEN_SIZE), None, EQUATIONS, LABELS).get_weights()
    for name, shape in GOLDEN["models"][network_class.__name__]["shapes"].items():
        assert list(actual[f"{network_class.__name__}_{name}"].shape) == shape, name


@for_each_cell
@pytest.mark.parametrize("batch_size", [1, 7, 60])
def test_probabilities_before_training_are_the_authors(any_engine, network_class, batch_size):
    actual = compute_outputs(any_engine, *create_network_and_weights(network_class), EQUATIONS, batch_size)
    np.testing.assert_allclose(
        actual, GOLDEN["models"][network_class.__name__]["initial_probability"], rtol=0, atol=1e-5
    )


@for_each_cell
def test_probabilities_after_training_are_the_authors(engine, network_class):
    hyperparameters = GOLDEN["optimizer"]
    backend = create_backend(
        engine,
        *create_network_and_weights(network_class),
        EQUATIONS,
        LABELS,
        optimizer=hyperparameters["name"],
        wd=hyperparameters["wd"],
    )
    train(backend, range(hyperparameters["epochs"]), hyperparameters["learning_rate"])
    expected = GOLDEN["models"][network_class.__name__]["trained_probability"]
    np.testing.assert_allclose(backend.evaluate_dev_split().outputs, expected, rtol=0, atol=1e-4)


@pytest.mark.needs_mxnet
@for_each_cell
def test_probabilities_after_a_modules_fit_are_the_authors(network_class):
    batches = create_iterator(network_class, EQUATIONS, LABELS)
    module, hyperparameters = create_bound_module(batches), GOLDEN["optimizer"]
    options = {"learning_rate": hyperparameters["learning_rate"], "wd": hyperparameters["wd"]}
    module.fit(
        batches, optimizer=hyperparameters["name"], optimizer_params=options, num_epoch=hyperparameters["epochs"]
    )
    expected = GOLDEN["models"][network_class.__name__]["trained_probability"]
    np.testing.assert_allclose(predict_outputs(module, batches), expected, rtol=0, atol=1e-4)


@for_each_cell
@pytest.mark.parametrize("batch_size", [1, 12])
def test_decoded_values_are_the_authors(any_engine, network_class, batch_size):
    trees = [EquationTree(DECODER, [decode_tree(row["func"], row["vars"])]) for row in GOLDEN["numeric_expressions"]]
    actual = compute_outputs(any_engine, *create_network_and_weights(network_class), trees, batch_size)
    np.testing.assert_allclose(
        actual, GOLDEN["models"][network_class.__name__]["decoder_linear_output"], rtol=0, atol=1e-5
    )


def test_the_authors_checkpoint_gives_their_published_predictions(any_engine, upstream):
    rows = json.loads((upstream / "authors_predictions.json").read_text())
    loaded = load_model(upstream / "authors_checkpoint.params")
    model = TrainedNetwork(loaded.network, loaded.vocab, loaded.weights, any_engine)
    actual = model.probabilities([decode_tree(row["equation"]["func"], row["equation"]["vars"]) for row in rows])
    assert (model.name, len(rows)) == ("lstmTreeInpOut", 428)
    np.testing.assert_allclose(actual, [row["probability"] for row in rows], rtol=0, atol=1e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def embed_leaf(apply_linear, leaf):
    return apply_linear(
        "Variable_i2h" if leaf.func == "Symbol" else "Const_i2h", np.eye(len(VOCAB))[VOCAB[get_terminal_key(leaf)]]
    )


def encode_with_tree_smu(apply_linear, side):
    def visit_node(node, children):
        if not children:
            return sigmoid(embed_leaf(apply_linear, node)), np.zeros((5, HIDDEN_SIZE))
        x = np.concatenate([h for h, _ in children])
        *f, push, pop, keep, u, o = apply_linear(f"{node.func}_i2h", x).reshape(-1, HIDDEN_SIZE)
        merged = sum(sigmoid(f_j) * stack for f_j, (_, stack) in zip(f, children, strict=True))
        actions = np.exp(sigmoid(np.array([push, pop, keep])))
        push, pop, keep = actions / actions.sum(axis=0)
        padded = np.vstack([np.tanh(u), merged, np.zeros(HIDDEN_SIZE)])
        stack = push * padded[:-2] + pop * padded[2:] + keep * merged
        return sigmoid(o) * np.tanh(stack[0]), stack

    return side.fold(visit_node)[0]


def embed_tokens(apply_linear, side):
    """Return the initial state, followed by the embedding of each token of `f ( a , b )`."""
    syntax_tokens = ("start", "(", ",", ")", *FUNCTIONS)

    def embed_syntax_token(name):
        return apply_linear("Syntax_i2h", np.eye(len(syntax_tokens))[syntax_tokens.index(name)])

    def visit_node(node, children):
        if not children:
            return [embed_leaf(apply_linear, node)]
        rest = [x for child in children[1:] for x in (embed_syntax_token(","), *child)]
        return [embed_syntax_token(node.func), embed_syntax_token("("), *children[0], *rest, embed_syntax_token(")")]

    return embed_syntax_token("start"), *side.fold(visit_node)


def encode_with_rnn(apply_linear, side):
    h, *tokens = embed_tokens(apply_linear, side)
    for x in tokens:
        h = np.tanh(apply_linear("Step_i2h", np.concatenate([h, x])))
    return h


def encode_with_lstm(apply_linear, side):
    (h, *tokens), c = embed_tokens(apply_linear, side), 0
    for x in tokens:
        i, f, u, o = apply_linear("Step_i2h", np.concatenate([h, x])).reshape(4, HIDDEN_SIZE)
        c = sigmoid(i) * np.tanh(u) + sigmoid(f + 1) * c
        h = sigmoid(o) * np.tanh(c)
    return h


@pytest.mark.parametrize(
    ("network_class", "reference"),
    [(smuTree, encode_with_tree_smu), (rnnChain, encode_with_rnn), (lstmChain, encode_with_lstm)],
)
def test_models_beyond_the_authors_code_follow_their_equations(any_engine, network_class, reference):
    equations, _ = generate_rows(network_class, 30, depths=(0, 1, 2, 3, 7))  # deep enough to fill the stack
    network, prefixed_weights = create_network_and_weights(network_class, 0.6)
    weights = {name.partition("_")[2]: value.astype(np.float64) for name, value in prefixed_weights.items()}

    def apply_linear(name, x):
        return weights[f"{name}_weight"] @ x + weights[f"{name}_bias"]

    sides = [[reference(apply_linear, side) for side in equation.args] for equation in equations]
    expected = [sigmoid(left @ right + weights["Equality_i2h_bias"][0]) for left, right in sides]
    np.testing.assert_allclose(
        compute_outputs(any_engine, network, prefixed_weights, equations), expected, rtol=0, atol=2e-6
    )
