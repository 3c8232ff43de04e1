"""A uniform way to get outputs, gradients and training steps from any engine, so that one test runs on each."""

import numpy as np
import pytest

import nn_tree
from neural_algonometry import parse_equation
from neural_algonometry.datasets.encoding import encode_equations
from neural_algonometry.expressions.grammar import DECODER
from neural_algonometry.formats.examples import Example
from nn_tree.engines.backend import TrainingSpec
from nn_tree.engines.compiled.compiled_network import CompiledNetwork
from nn_tree.engines.engine_registry import REFERENCE_ENGINE, TORCH_ENGINE, create_scorer, get_engine
from nn_tree.graph.forest import build_forest
from nn_tree.graph.schedule import postpone_nodes
from tests.nn_tree.harness import NETWORK_CLASSES, VOCAB, create_bound_module, create_iterator

for_each_network = pytest.mark.parametrize("network_class", NETWORK_CLASSES)
# Together they have every kind of memory, leaf and head. Autograd derives the gradients from the outputs, which are
# checked for every network.
_TORCH_NETWORK_NAMES = ("lstmTreeInpOutMSE", "smuTreeSequel", "bestTree", "rnnSequence")


def for_each_engine_and_network(*engines):
    """Parametrize a slow test: every network on each of `engines`, and `_TORCH_NETWORK_NAMES` on PyTorch."""
    marks = {REFERENCE_ENGINE: pytest.mark.needs_mxnet, TORCH_ENGINE: pytest.mark.needs_torch}
    cases = [
        pytest.param(engine, network_class, marks=marks.get(engine, ()))
        for engine in (*engines, TORCH_ENGINE)
        for network_class in NETWORK_CLASSES
        if engine != TORCH_ENGINE or network_class.__name__ in _TORCH_NETWORK_NAMES
    ]
    return pytest.mark.parametrize(("engine", "network_class"), cases)


def encode_forest(network, equations):
    return build_forest(map(network.linearize_equation, encode_equations(equations, VOCAB).equations))


def get_regression_mask(equations):
    return np.array([equation.func == DECODER for equation in equations])


def _convert_scores(scores, equations):
    return np.where(get_regression_mask(equations), scores, nn_tree.sigmoid(scores.astype(np.float64)))


def _slice_batches(count, batch_size):
    return [slice(first, first + (batch_size or count)) for first in range(0, count, batch_size or count)]


def compute_outputs(engine, network, weights, equations, batch_size=None):
    """Return the probability or the decoded value of each of `equations`."""
    score = create_scorer(network, len(VOCAB), weights, engine)
    scores = [
        score(encode_forest(network, equations[batch_slice]))
        for batch_slice in _slice_batches(len(equations), batch_size)
    ]
    return _convert_scores(np.concatenate(scores), equations)


class Differentiator:
    """Runs the forward and backward passes on `engine`, without an optimizer step."""

    def __init__(self, engine, network, weights):
        self._network, self._shapes = network, {name: value.shape for name, value in weights.items()}
        if engine == REFERENCE_ENGINE:
            self._module = create_bound_module(self._create_iterator([parse_equation("x = x")], [1.0]))
            self._run, self.set_weights = self._run_on_mxnet, self._module.set_params
        elif engine == TORCH_ENGINE:
            from nn_tree.engines.pytorch.tree_module import TreeModule

            self._module = TreeModule(network, len(VOCAB), weights)
            for fixed_weight in self._module.buffers():  # the other engines also compute its gradient
                fixed_weight.requires_grad_()
            self._run, self.set_weights = self._run_on_torch, self._module.set_weights
        else:
            self._compiled = CompiledNetwork(network, len(VOCAB), weights)
            self._run, self.set_weights = self._run_on_compiled, self._compiled.set_weights
        self.set_weights(weights)

    def __call__(self, equations, labels, batch_size=None, seed=0):
        """Return the output of each of `equations`, and the gradients summed over all of them."""
        outputs, totals = [], {name: np.zeros(shape, np.float32) for name, shape in self._shapes.items()}
        for batch_slice in _slice_batches(len(equations), batch_size):
            batch_outputs, gradients = self._run(equations[batch_slice], labels[batch_slice], seed)
            outputs += batch_outputs.tolist()
            for name, gradient in gradients.items():
                totals[name] += gradient
        return np.array(outputs), totals

    def _create_iterator(self, equations, labels):
        sizes = {"hidden": self._network.num_hidden, "dropout": self._network.dropout}
        return create_iterator(type(self._network), equations, labels, len(labels), **sizes)

    def _run_on_mxnet(self, equations, labels, seed):
        (batch,) = self._create_iterator(equations, labels)
        nn_tree.mx.random.seed(seed)
        self._module.forward_backward(batch)
        gradients = {name: array.asnumpy() for name, array in self._module.get_gradients().items()}
        return self._module.read_output(), gradients

    def _run_on_torch(self, equations, labels, seed):
        import torch

        from nn_tree.engines.pytorch.tree_batch import TreeBatch

        batch = TreeBatch.from_forest(postpone_nodes(encode_forest(self._network, equations)))
        generator = torch.Generator().manual_seed(seed)
        scores, means = self._module.compute_gradients(batch, torch.tensor(labels), generator)
        gradients = {name: len(labels) * mean.numpy().T for name, mean in means.items()}
        return _convert_scores(scores.numpy(), equations), gradients

    def _run_on_compiled(self, equations, labels, seed):
        buckets = self._compiled.pack_forests([encode_forest(self._network, equations)], np.array(labels, np.float32))
        scores = np.empty(len(labels), np.float32)
        self._compiled.run(buckets, np.zeros(1, np.int64), scores, is_training=True, seed=seed)
        return _convert_scores(scores, equations), self._compiled.take_gradients()


def create_backend(engine, network, weights, equations, labels, **options):
    """Return a training backend whose development split equals its training split."""
    examples = list(map(Example, equations, labels))
    return network.create_backend(
        get_engine(engine), TrainingSpec(network, VOCAB, examples, examples, initial_weights=weights, **options)
    )


def train(backend, epochs, rate):
    """Train for `epochs` at the learning rate `rate`, and return the outputs of the last epoch."""
    return [backend.train_epoch(epoch, [rate] * backend.step_count, lambda steps: None) for epoch in epochs][-1]


def assert_same_gradients(actual, expected, atol=1e-6):
    assert sorted(actual) == sorted(expected)
    for name, value in expected.items():
        tolerance = atol + 2e-4 * np.abs(value).max()
        np.testing.assert_allclose(actual[name], value, rtol=0, atol=tolerance, equal_nan=False, err_msg=name)


def assert_matches_finite_differences(engine, network, weights, equations, labels):
    """Check against finite differences under one dropout mask. Return the names of the weights with a gradient."""
    differentiate, is_value, targets = (
        Differentiator(engine, network, weights),
        get_regression_mask(equations),
        np.array(labels),
    )
    outputs, gradients = differentiate(equations, labels)

    def compute_perturbed_outputs(perturbations):
        differentiate.set_weights(
            {**weights, **{name: weights[name] + perturbation for name, perturbation in perturbations.items()}}
        )
        return differentiate(equations, labels)[0]

    def compute_loss(name, perturbation):
        outputs = compute_perturbed_outputs({name: perturbation})
        likelihoods = np.where(targets > 0.5, outputs, 1 - outputs)[~is_value]
        return ((outputs - targets)[is_value] ** 2).sum() / 2 - np.log(likelihoods).sum()

    rng, step = np.random.default_rng(0), 1e-2
    used = sorted(name for name in weights if gradients[name].any())
    for name in used:
        # Include the gradient's direction, so that the derivative exceeds float32 rounding error.
        noise = rng.normal(size=weights[name].shape)
        direction = gradients[name] / np.linalg.norm(gradients[name]) + noise / np.linalg.norm(noise) / 2
        derivative = (compute_loss(name, step * direction) - compute_loss(name, -step * direction)) / (2 * step)
        assert derivative == pytest.approx((gradients[name] * direction).sum(), rel=5e-3, abs=3e-4), name
    np.testing.assert_array_equal(compute_perturbed_outputs({name: 1 for name in weights if name not in used}), outputs)
    return used
