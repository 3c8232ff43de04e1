"""Generates the source of elementwise kernels, each a loop over one row, for Numba to compile.

A kernel receives its operands' addresses and their width as arguments. It therefore depends only on its expression, and
is reused by every function, hidden size and network with that expression.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...graph.tracer import CONSTANT, Traced, sort_elementwise_graph
from .derivatives import compute_gradients
from .kernel_cache import compile_module

SCALAR = "scalar"  # an input that is one number for the whole row
_SAVED_OPERATIONS = ("sigmoid", "tanh", "exp", "log")  # cheaper to load in the backward kernel than to recompute

_IMPORTS = f"from math import inf, nan\nfrom numba import cfunc\nfrom {__package__}.simd import *\n"
_LOOP_TEMPLATE = """

@cfunc(KERNEL, cache=True, error_model="numpy")
def {name}(memory, addresses, width, gradient_offset):
    {prologue}
    for lane in range(0, width, LANES):
        {body}
"""


class BlockKernels(NamedTuple):
    """The compiled forward and backward kernels of one elementwise subgraph."""

    forward: int  # address of the machine code
    backward: int
    saved_count: int  # activations, each of the kernel's padded width, that `forward` stores for `backward`


def compile_block_kernels(inputs: Sequence[Traced], outputs: Sequence[Traced]) -> BlockKernels:
    """Compile both kernels. Their operands are `inputs`, `outputs`, and a buffer for the saved activations.

    The backward kernel loads the outputs and the saved activations, and recomputes the other values. It accumulates the
    gradient of each input, which is `gradient_offset` floats after the input.
    """
    reads, operand_count = _generate_loads(inputs), len(inputs) + len(outputs) + 1
    saved = [
        value for value in sort_elementwise_graph(outputs) if value.op in _SAVED_OPERATIONS and value not in outputs
    ]
    stored = [(f"a{index} + lane", value) for index, value in enumerate(outputs, len(inputs))]
    stored += [
        (f"a{operand_count - 1} + {len(saved)} * lane + {slot} * LANES", value) for slot, value in enumerate(saved)
    ]
    writes = [(f"store(memory, {address}, {{}})", value) for address, value in stored]
    forward = _generate_loop("forward", operand_count, reads, writes)

    reads |= {value: f"load(memory, {address})" for address, value in stored if value.op in _SAVED_OPERATIONS}
    seeds: dict[Traced, Traced] = {}
    for index, value in enumerate(outputs, len(inputs)):
        seed = Traced("gradient")
        reads[seed] = f"load(memory, gradient_offset + a{index} + lane)"
        seeds[value] = seeds[value] + seed if value in seeds else seed
    gradients = compute_gradients(seeds)
    writes = [
        (f"accumulate(memory, gradient_offset + a{index} + lane, mask_padding({{}}, width - lane))", gradients[value])
        for index, value in enumerate(inputs)
    ]
    module = compile_module(_IMPORTS + forward + _generate_loop("backward", operand_count, reads, writes))
    return BlockKernels(module.forward.address, module.backward.address, len(saved))


def compile_update_kernel(inputs: Sequence[Traced], updated: Mapping[Traced, Traced]) -> int:
    """Compile a kernel that overwrites each key of `updated` with its value, and return the kernel's address."""
    writes = [(f"store(memory, a{inputs.index(old)} + lane, {{}})", new) for old, new in updated.items()]
    return compile_module(
        _IMPORTS + _generate_loop("update", len(inputs), _generate_loads(inputs), writes)
    ).update.address


def _generate_loads(inputs: Sequence[Traced]) -> dict[Traced, str]:
    """Return the source expression that loads each of `inputs`."""
    return {
        value: f"broadcast_scalar(memory[a{index}])" if value.op == SCALAR else f"load(memory, a{index} + lane)"
        for index, value in enumerate(inputs)
    }


def _generate_loop(
    name: str, operand_count: int, reads: Mapping[Traced, str], writes: Sequence[tuple[str, Traced]]
) -> str:
    """Return the source of the kernel `name`. `writes` pairs a statement template with the value that it stores."""
    variables: dict[str, str] = {}  # by expression, for common subexpression elimination
    names: dict[Traced, str] = {}
    for value in sort_elementwise_graph(result for _, result in writes):
        if value.op == CONSTANT:
            expression = f"broadcast_scalar({value.detail!r})"
        else:
            expression = reads.get(value) or f"{value.op}({', '.join(names[arg] for arg in value.args)})"
        names[value] = variables.setdefault(expression, f"v{len(variables)}")
    # LLVM must assume that a store aliases the operand addresses and scalars, so they are loaded before the loop.
    prologue = [f"a{index} = addresses[{index}]" for index in range(operand_count)]
    prologue += [
        f"{variable} = {expression}"
        for expression, variable in variables.items()
        if expression.startswith("broadcast_scalar")
    ]
    lines = [
        f"{variable} = {expression}"
        for expression, variable in variables.items()
        if not expression.startswith("broadcast_scalar")
    ]
    lines += [statement.format(names[result]) for statement, result in writes]
    return _LOOP_TEMPLATE.format(name=name, prologue="\n    ".join(prologue), body="\n        ".join(lines) or "pass")
