"""Lowers each traced block to steps: matrix multiplications, and the elementwise kernels between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.forest import Floats
from ...graph.tracer import SPREAD, SUM, Traced, list_inputs
from ...models import traced_network as blocks
from ...models.network_definition import NetworkDefinition
from ...models.traced_network import CHILD, FRAME, WEIGHTS, TracedNetwork
from .kernels import compile_block_kernels
from .record_types import (
    BLOCK,
    DROPOUT_STEP,
    KERNEL_STEP,
    MATMUL_STEP,
    OPERAND,
    PARAMETER,
    SAVED,
    STEP,
    Records,
    Tables,
)
from .weight_layout import WeightLayout, count_padded_columns, round_up

_MATMUL_OPERATIONS = (blocks.LINEAR, SUM, SPREAD)  # the last two are matmuls with a matrix of ones


class Program:
    """A network as tables for the executor. Memory holds its weights, then zeros, then ones, then the frames."""

    def __init__(self, network: NetworkDefinition, vocab_size: int, weight_decay: float = 0.0) -> None:
        traced_network = TracedNetwork(network, vocab_size)
        self.layout = WeightLayout(traced_network.parameters, network.prefix)
        self.block_indices = {name: index for index, name in enumerate(traced_network.blocks)}
        self._hidden = network.num_hidden
        self._max_columns = count_padded_columns(max(network.num_hidden, *self.layout.columns.values()))
        self._zeros, self._ones = self.layout.size, self.layout.size + self._max_columns
        self._steps: list[dict[str, int]] = []
        self._operands: list[tuple[int, int]] = []
        trainable_names = [name for name, parameter in traced_network.parameters.items() if parameter.fixed is None]
        self.trainable_names, rows = trainable_names, []
        uses: list[int] = []
        self.index_limits: dict[str, int] = {}  # the table size of each embedding block
        for block_name, block in traced_network.blocks.items():
            row = {"first_step": len(self._steps), "first_use": len(uses), **self._lower_block(block.outputs)}
            if tables := [
                traced_network.parameters[value.detail] for value in self._locations if value.op == blocks.LOOKUP
            ]:
                self.index_limits[block_name] = min(table.shape[1] for table in tables)
            uses += [trainable_names.index(name) for name in self._used_parameters if name in trainable_names]
            row |= {
                "stop_step": len(self._steps),
                "stop_use": len(uses),
                "cell": self.block_indices.get(block.cell or "", -1),
            }
            rows.append({**row, "arity": int(block.cell[-1]) if block.cell else 0})
        parameters = [
            {"start": span.start, "size": span.stop - span.start, "decay": weight_decay * name.endswith("_weight")}
            for name, span in self.layout.spans.items()
            if name in trainable_names
        ]
        self.tables = Tables(
            _create_records(rows, BLOCK),
            _create_records(self._steps, STEP),
            np.array(self._operands, OPERAND),
            np.array(uses, np.int64),
            _create_records(parameters, PARAMETER),
            lookup_stride=count_padded_columns(network.num_hidden),
            frames=self._ones + self._max_columns * count_padded_columns(1),
        )

    def write_constants(self, memory: Floats) -> None:
        memory[self._ones : self.tables.frames] = 1

    def _lower_block(self, outputs: Sequence[Traced]) -> dict[str, int]:
        """Add the steps of the block with `outputs`, and return its frame sizes."""
        self._frame_size, self._saved_size, self._value_offset = 0, 0, -1
        self._used_parameters: dict[str, None] = {}
        self._locations: dict[Traced, tuple[int, int]] = {}
        if len(outputs) == 1 and outputs[0].op in _MATMUL_OPERATIONS:
            self._locate_value(outputs[0])
        else:
            self._add_kernel(outputs)
        return {"frame": self._frame_size, "saved_size": self._saved_size, "value_offset": self._value_offset}

    def _reserve_frame_space(self, size: int) -> int:
        """Reserve `size` floats in the current frame, and return their offset."""
        self._frame_size += size
        return self._frame_size - size

    def _locate_value(self, value: Traced) -> tuple[int, int]:
        """Return the link and offset of `value`, adding the steps that compute it on first use."""
        if value not in self._locations:
            self._locations[value] = self._lower_value(value)
        return self._locations[value]

    def _lower_value(self, value: Traced) -> tuple[int, int]:
        if value.op == blocks.INPUT:
            link, part = value.detail
            return link, part * round_up(self._hidden)
        if value.op in (blocks.WEIGHT, blocks.LOOKUP):  # a leaf's CHILD link is its row of the table
            return WEIGHTS if value.op == blocks.WEIGHT else CHILD, self._use_parameter(value.detail)
        if value.op in _MATMUL_OPERATIONS:
            return FRAME, self._add_matmul(value)
        offset = self._reserve_frame_space(round_up(value.width))
        if value.op == blocks.DROPOUT_MASK:
            self._steps.append({"kind": DROPOUT_STEP, "y": offset, "width": round_up(value.width)})
        else:
            self._value_offset = offset
        return FRAME, offset

    def _use_parameter(self, name: str) -> int:
        """Return the address of the parameter `name`, and record that the current block uses it."""
        self._used_parameters[name] = None
        return self.layout.spans[name].start

    def _add_matmul(self, value: Traced) -> int:
        """Add the matmul step that computes `value`, and return the frame offset of its result."""
        step = {"width": count_padded_columns(value.width), "weight": self._ones, "bias": self._zeros}
        if value.op == blocks.LINEAR:
            weight, bias, first_input = value.detail
            columns = self.layout.columns[weight]
            step |= {
                "width": columns,
                "weight": self._use_parameter(weight) + first_input * columns,
                "has_weight_gradient": 1,
            }
            step["bias"] = self._use_parameter(bias) if bias else self._zeros
        (x,), y = value.args, self._reserve_frame_space(step["width"])
        # A matmul needs a constant row stride, so any other input is first computed or copied into the frame.
        input_offset = (
            self._locate_value(x)[1] if x.op in (*_MATMUL_OPERATIONS, blocks.LEAF_VALUE) else self._add_kernel([x])
        )
        self._steps.append({**step, "kind": MATMUL_STEP, "x": input_offset, "y": y, "inputs": x.width})
        return y

    def _add_kernel(self, outputs: Sequence[Traced]) -> int:
        """Add the kernel step that computes `outputs`, and return the frame offset of the first."""
        width, inputs = max(value.width for value in outputs) or self._hidden, list_inputs(outputs)
        offsets = [self._reserve_frame_space(round_up(width)) for _ in outputs]
        operands = [*map(self._locate_value, inputs), *((FRAME, offset) for offset in offsets)]
        forward, backward, saved_count = compile_block_kernels(inputs, outputs)
        operands.append((SAVED, self._saved_size))
        self._saved_size += saved_count * round_up(width)
        step = {"kind": KERNEL_STEP, "width": width, "forward": forward, "backward": backward}
        self._steps.append({**step, "first_operand": len(self._operands), "operand_count": len(operands)})
        self._operands += operands
        return offsets[0]


def _create_records(rows: Sequence[dict[str, Any]], record_type: np.dtype[Any]) -> Records:
    """Return `rows` as a record array of `record_type`. A missing field is 0."""
    return np.array([tuple(row.get(name, 0) for name in record_type.names or ()) for row in rows], record_type)
