"""Deterministic weights and equations for tests. Only `create_iterator` and `create_bound_module` need MXNet."""

import random
import zlib

import numpy as np

import nn_tree
from neural_algonometry.datasets.encoding import encode_equations
from neural_algonometry.datasets.network_builder import buildNNTree
from neural_algonometry.datasets.vocabulary import paper_vocabulary
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS
from neural_algonometry.expressions.grammar import DECODER, EQUALITY, FUNCTIONS, VARIABLES
from neural_algonometry.expressions.tree import EquationTree, make_constant, make_decimal
from nn_tree import TreeNetwork
from nn_tree.models.registry import MODELS, get_model_class
from nn_tree.models.traced_network import TracedNetwork
from nn_tree.training.presets import MODULE_BASELINES

HIDDEN_SIZE = 8
VOCAB = paper_vocabulary()
_TORCH_FREE_MODELS = [name for name in MODELS if name not in MODULE_BASELINES]
NETWORK_CLASSES = [
    network_class
    for network_class in map(get_model_class, _TORCH_FREE_MODELS)
    if issubclass(network_class, TreeNetwork)
]


def create_iterator(network_class, equations, labels=None, batch_size=1, *, hidden=HIDDEN_SIZE, dropout=0.0, **options):
    """Return an MXNet iterator over networks of `network_class` for `equations`."""
    trees = [buildNNTree(network_class, equation, hidden, None, hidden, dropout) for equation in equations]
    encoded, _ = encode_equations(equations, VOCAB)
    labels = [0.0] * len(equations) if labels is None else labels
    return nn_tree.BucketEqIteratorInpOut(encoded, trees, batch_size, labels, len(VOCAB), **options)


def create_bound_module(batches, *, scale=0.9, **options):
    """Return an MXNet module that is bound to `batches`, with the weights of `create_fixed_weights`."""
    module = nn_tree.TreeBucketingModule(nn_tree.sym_gen, batches.default_bucket_key, **options)
    module.bind(batches.provide_data, batches.provide_label)
    module.init_params()
    module.set_params(
        {name: _compute_fixed_weight(name, value.shape, scale) for name, value in get_module_weights(module).items()}
    )
    return module


def create_fixed_weights(network, scale=0.9):
    """Return the weights of golden.json for `network`. No bias is zero, so that a missing one changes the output."""
    shapes = {
        network.prefix + name: parameter.shape
        for name, parameter in TracedNetwork(network, len(VOCAB)).parameters.items()
    }
    return {name: _compute_fixed_weight(name, shape, scale) for name, shape in shapes.items()}


def _compute_fixed_weight(name, shape, scale):
    if name.endswith("Equality_i2h_weight"):
        return np.ones(shape, np.float32)
    phase = zlib.crc32(name.partition("_")[2].encode()) % 1000
    values = scale * np.sin(phase + 0.37 * np.arange(np.prod(shape), dtype=np.float64) ** 2)
    return values.reshape(shape).astype(np.float32)


def get_module_weights(module):
    return {name: array.asnumpy() for name, array in module.get_params()[0].items()}


def predict_outputs(module, batches):
    return module.predict(batches).asnumpy().ravel()


def assert_same_weights(actual, expected, *, atol=0.0, rtol=0.0):
    assert sorted(actual) == sorted(expected)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=atol, rtol=rtol, err_msg=name)


def generate_expression(rng, depth, leaves, functions=FUNCTIONS):
    if depth == 0:
        return rng.choice(leaves)
    func = rng.choice(functions)
    depths = [depth - 1, rng.randrange(depth)][: PAPER_FUNCTIONS[func].arity]
    rng.shuffle(depths)
    return EquationTree(func, [generate_expression(rng, child_depth, leaves, functions) for child_depth in depths])


def generate_rows(network_class, count, depths=(0, 1, 2, 3), functions=FUNCTIONS + ("Add", "Mul", "Pow") * 6, seed=0):
    """Return `count` equations and labels, mixing the types that `network_class` supports."""
    rng = random.Random(seed)
    symbols = [*(EquationTree("Symbol", varname=name) for name in VARIABLES), *map(make_constant, range(-3, 11))]
    numbers = [make_decimal(hundredths / 100) for hundredths in range(1, 314, 17)]
    equations, labels = [], []
    for _ in range(count):
        row_type = rng.choice(
            ["symbolic", "symbolic", *["numeric"] * network_class.reads_numbers, *["value"] * network_class.decodes]
        )
        leaves = symbols if row_type == "symbolic" else numbers
        left, right = (generate_expression(rng, rng.choice(depths), leaves, functions) for _ in range(2))
        if row_type == "value":
            equations.append(EquationTree(DECODER, [left]))
        else:
            equations.append(EquationTree(EQUALITY, [left, right if row_type == "symbolic" else rng.choice(numbers)]))
        labels.append(rng.uniform(-3, 3) if row_type == "value" else float(rng.random() < 0.5))
    return equations, labels
