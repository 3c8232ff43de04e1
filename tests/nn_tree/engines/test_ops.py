"""Each elementwise operation on each engine, over the full range of float32."""

import ctypes
from importlib import import_module

import numpy as np
import pytest

import nn_tree
from nn_tree.engines.compiled.kernels import compile_update_kernel
from nn_tree.engines.engine_registry import DEFAULT_INFERENCE_ENGINE, REFERENCE_ENGINE, TORCH_ENGINE
from nn_tree.graph import ops
from nn_tree.graph.tracer import Traced

OPS = list(ops.ELEMENTWISE.values())
EXACT = {
    ops.sigmoid: lambda x: np.exp(-np.logaddexp(0, -x)),
    ops.tanh: np.tanh,
    ops.relu: lambda x: np.maximum(x, 0),
    ops.exp: np.exp,
    ops.log: np.log,
    ops.sqrt: np.sqrt,
}
MAGNITUDES = np.concatenate([np.geomspace(1e-37, 3e38, 4095), np.linspace(0, 100, 4096), [np.inf]])
INPUTS = np.concatenate([MAGNITUDES, -MAGNITUDES]).astype(np.float32)


def apply_compiled(op, x):
    """Apply `op` to `x`, whose length is a multiple of LANES. One kernel computes all operations, one per row."""
    inputs = [Traced("vector") for _ in OPS]
    address = compile_update_kernel(
        inputs, {value: operation(value) for value, operation in zip(inputs, OPS, strict=True)}
    )
    memory, addresses = np.tile(x, (len(inputs), 1)), np.arange(len(inputs), dtype=np.int64) * len(x)
    kernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)(address)
    kernel(memory.ctypes.data, addresses.ctypes.data, len(x), 0)
    return memory[OPS.index(op)]


def apply_operation(engine, op, x):
    if engine == REFERENCE_ENGINE:
        return op(nn_tree.mx.sym.Variable("x")).eval(x=nn_tree.mx.nd.array(x))[0].asnumpy()
    if engine == TORCH_ENGINE:
        import torch

        import_module("nn_tree.engines.pytorch.tensor_ops")
        return op(torch.from_numpy(x)).numpy()
    return op(x) if engine == DEFAULT_INFERENCE_ENGINE else apply_compiled(op, x)


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.__name__)
def test_an_operation_is_accurate_over_the_float32_range(any_engine, op):
    with np.errstate(all="ignore"):
        actual, exact = apply_operation(any_engine, op, INPUTS), EXACT[op](INPUTS.astype(np.float64))
    is_saturated = (exact > 1e37) & (op is ops.exp)  # where the compiled exp saturates
    np.testing.assert_allclose(actual[~is_saturated], exact[~is_saturated], rtol=1e-6, atol=1e-37)
    assert (actual[is_saturated] > 0.99e37).all()


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.__name__)
@pytest.mark.parametrize(
    "name", ["compiled", DEFAULT_INFERENCE_ENGINE, pytest.param(TORCH_ENGINE, marks=pytest.mark.needs_torch)]
)
def test_nan_propagates_so_that_divergence_is_detected(name, op):
    assert np.isnan(apply_operation(name, op, np.full(16, np.nan, np.float32))).all()
