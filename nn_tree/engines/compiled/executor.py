"""The executor of every network: the forward pass by level, the backward pass, and the optimizer step.

The gradient of a weight or of a frame value is `gradient_offset` floats after that value.
"""

import math
from typing import Any

import numpy as np

from ...models.traced_network import FRAME
from .matmul import add_input_gradient, add_weight_gradient, compiled, multiply_rows
from .planning import BucketPlan, plan_bucket
from .record_types import KERNEL_STEP, MATMUL_STEP, Buckets, Tables, Update
from .simd import LANES, SUBNORMALS_AS_ZERO, broadcast_scalar, call_kernel, get_data_pointer, set_float_mode, store


@compiled
def run_buckets(
    array: Any,
    gradient_offset: int,
    tables: Tables,
    buckets: Buckets,
    order: Any,
    outputs: Any,
    is_training: bool,
    dropout: float,
    seed: int,
    update: Update,
    rates: Any,
) -> None:
    """Write each root's score to `outputs`. If `is_training`, accumulate gradients, and apply `update` if it is set."""
    memory, addresses = get_data_pointer(array), np.empty(len(tables.operands) + 8, np.int64)
    last_updated = np.zeros(len(tables.parameters), np.int64)
    previous_mode = set_float_mode(SUBNORMALS_AS_ZERO)
    for iteration in range(len(order)):
        bucket = order[iteration]
        first = buckets.root_starts[bucket]
        roots = buckets.roots[first : buckets.root_starts[bucket + 1]]
        nodes = buckets.nodes[buckets.node_starts[bucket] : buckets.node_starts[bucket + 1]]
        plan = plan_bucket(memory, tables, nodes, roots, is_training)
        _run_forward_pass(memory, tables, plan, get_data_pointer(addresses), dropout, (seed + iteration) << 32)
        for index in range(len(roots)):
            outputs[first + index] = memory[plan.scores[index]]
        if not is_training:
            continue
        for address in range(gradient_offset + tables.frames, gradient_offset + plan.end, LANES):
            store(memory, address, broadcast_scalar(0.0))
        for index in range(len(roots)):
            # This is the gradient of both the logistic loss of a logit and half the squared error of a value.
            score = outputs[first + index]
            prediction = score if roots[index].is_value else 1 / (1 + math.exp(-score))
            memory[gradient_offset + plan.scores[index]] = prediction - roots[index].label
        _run_backward_pass(memory, gradient_offset, tables, plan, get_data_pointer(addresses))
        if update.kernel:
            _update_parameters(
                memory,
                gradient_offset,
                tables,
                plan,
                get_data_pointer(addresses),
                update,
                rates[iteration],
                last_updated,
                iteration + 1,
            )
    set_float_mode(previous_mode)


@compiled
def _run_forward_pass(memory: Any, tables: Tables, plan: BucketPlan, addresses: Any, dropout: float, seed: int) -> None:
    for level in range(plan.level_count):
        for block_index in range(len(tables.blocks)):
            first, stop = (
                plan.starts[block_index * plan.level_count + level],
                plan.starts[block_index * plan.level_count + level + 1],
            )
            if first == stop:
                continue
            block, frame = tables.blocks[block_index], plan.links[first, FRAME]
            for index in range(block.first_step, block.stop_step):
                step = tables.steps[index]
                if step.kind == KERNEL_STEP:
                    _run_kernel(memory, step.forward, frame, step, tables.operands, plan.links, first, stop, addresses)
                elif step.kind == MATMUL_STEP:
                    x, y = frame + step.x, frame + step.y
                    multiply_rows(
                        memory, x, y, stop - first, block.frame, step.weight, step.bias, step.inputs, step.width
                    )
                else:
                    for row in range(first, stop):
                        _draw_dropout_mask(memory, plan.links[row, FRAME] + step.y, step.width, dropout, seed)


@compiled
def _run_backward_pass(memory: Any, gradient_offset: int, tables: Tables, plan: BucketPlan, addresses: Any) -> None:
    for level in range(plan.level_count - 1, -1, -1):
        for block_index in range(len(tables.blocks)):
            first, stop = (
                plan.starts[block_index * plan.level_count + level],
                plan.starts[block_index * plan.level_count + level + 1],
            )
            if first == stop:
                continue
            block, frame = tables.blocks[block_index], gradient_offset + plan.links[first, FRAME]
            for index in range(block.stop_step - 1, block.first_step - 1, -1):
                step = tables.steps[index]
                if step.kind == KERNEL_STEP:
                    _run_kernel(
                        memory,
                        step.backward,
                        gradient_offset,
                        step,
                        tables.operands,
                        plan.links,
                        first,
                        stop,
                        addresses,
                    )
                elif step.kind == MATMUL_STEP:
                    dx, dy = frame + step.x, frame + step.y
                    add_input_gradient(memory, dx, dy, stop - first, block.frame, step.weight, step.inputs, step.width)
    # No other gradient depends on a weight's, so one matmul covers all levels.
    for block_index in range(len(tables.blocks)):
        block, first, stop = (
            tables.blocks[block_index],
            plan.starts[block_index * plan.level_count],
            plan.starts[(block_index + 1) * plan.level_count],
        )
        for index in range(block.first_step, block.stop_step):
            step = tables.steps[index]
            if step.has_weight_gradient and first < stop:
                x, dy = plan.links[first, FRAME] + step.x, gradient_offset + plan.links[first, FRAME] + step.y
                dweight, dbias = gradient_offset + step.weight, gradient_offset + step.bias
                add_weight_gradient(memory, x, dy, stop - first, block.frame, dweight, dbias, step.inputs, step.width)


@compiled
def _run_kernel(
    memory: Any,
    kernel: int,
    gradient_offset: int,
    step: Any,
    operands: Any,
    links: Any,
    first: int,
    stop: int,
    addresses: Any,
) -> None:
    """Call `kernel` on the rows from `first` to `stop`. `addresses` is scratch space for the operand addresses."""
    for row in range(first, stop):
        for operand_index in range(step.operand_count):
            operand = operands[step.first_operand + operand_index]
            addresses[operand_index] = links[row, operand.link] + operand.offset
        call_kernel(kernel, memory, addresses, step.width, gradient_offset)


@compiled
def _draw_dropout_mask(memory: Any, start: int, width: int, dropout: float, seed: int) -> None:
    """Write a dropout mask. It is a stateless hash (SplitMix64) of `seed` and the address, so resuming repeats it."""
    threshold, keep_scale = np.uint64(dropout * 2.0**53), 1 / (1 - dropout)
    for address in range(start, start + width):
        bits = np.uint64(seed + address) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        memory[address] = keep_scale * (bits >> np.uint64(11) >= threshold)


@compiled
def _update_parameters(
    memory: Any,
    gradient_offset: int,
    tables: Tables,
    plan: BucketPlan,
    addresses: Any,
    update: Update,
    rate: float,
    last_updated: Any,
    iteration: int,
) -> None:
    """Update the parameters that the bucket used. Each has its own step count, and `last_updated` prevents repeats."""
    addresses[0], addresses[1], addresses[2] = update.scalars, update.scalars + 1, update.scalars + 2
    memory[addresses[2]] = 1 / len(plan.scores)
    for block_index in range(len(tables.blocks)):
        if plan.starts[block_index * plan.level_count] == plan.starts[(block_index + 1) * plan.level_count]:
            continue
        for use_index in range(tables.blocks[block_index].first_use, tables.blocks[block_index].stop_use):
            if last_updated[tables.uses[use_index]] == iteration:
                continue
            last_updated[tables.uses[use_index]], parameter = iteration, tables.parameters[tables.uses[use_index]]
            parameter.steps += 1
            steps = float(parameter.steps)
            memory[addresses[0]] = rate * math.sqrt(1 - update.beta2**steps) / (1 - update.beta1**steps)
            memory[addresses[1]] = parameter.decay
            addresses[3], addresses[4], addresses[5] = (
                parameter.start,
                gradient_offset + parameter.start,
                update.state + parameter.start,
            )
            addresses[6] = addresses[5] + update.state_stride
            call_kernel(update.kernel, memory, addresses, parameter.size, gradient_offset)
