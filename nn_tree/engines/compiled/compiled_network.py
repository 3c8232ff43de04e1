"""A network's machine code and memory, for scoring forests and training on them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numba import typeof

from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.encoding import Token
from neural_algonometry.expressions.grammar import DECODER, EQUALITY

from ...graph.forest import Floats, Forest, Indices
from ...graph.tracer import Traced, convert_to_traced
from ...models.interface import Weights
from ...models.network_definition import NetworkDefinition
from ..backend import allocate_aligned_zeros, create_initial_weights, create_missing_block_error
from ..update_rules import OPTIMIZERS
from .kernel_cache import compile_module
from .kernels import SCALAR, compile_update_kernel
from .program import Program
from .record_types import BLOCK, NO_UPDATE, NODE, OPERAND, PARAMETER, ROOT, STEP, Buckets, Tables, Update
from .weight_layout import Snapshot, round_up

_PAGE_SIZE = 1024  # floats. Vectors a multiple of this apart would map to the same cache sets.
_STAGGER = 208  # floats added to the distance between vectors, to avoid that
_INDICES, _FLOATS = np.empty(0, np.int64), np.empty(0, np.float32)
_TABLES = Tables(np.empty(0, BLOCK), np.empty(0, STEP), np.empty(0, OPERAND), _INDICES, np.empty(0, PARAMETER), 0, 0)
_BUCKETS = Buckets(np.empty(0, NODE), np.empty(0, ROOT), _INDICES, _INDICES)
ARGUMENTS = tuple(map(typeof, (_FLOATS, 0, _TABLES, _BUCKETS, _INDICES, _FLOATS, True, 0.0, 0, NO_UPDATE, np.empty(0))))
_ENTRY_POINT_SOURCE = f"""from numba import njit
from {__name__} import ARGUMENTS
from {__package__}.executor import run_buckets

@njit(ARGUMENTS, cache=True, nogil=True)
def run(memory, gradients, tables, buckets, order, outputs, trains, dropout, seed, update, rates):
    run_buckets(memory, gradients, tables, buckets, order, outputs, trains, dropout, seed, update, rates)
"""


class CompiledNetwork:
    """One array holds the weights and frames, then their gradients, then the optimizer state."""

    def __init__(
        self,
        network: NetworkDefinition,
        vocab_size: int,
        weights: Weights | int,
        optimizer: str | None = None,
        wd: float = 0,
    ) -> None:
        """Compile `network`. If `weights` is an integer, it is the seed of newly initialized weights."""
        self._network, self._program = network, Program(network, vocab_size, wd)
        self._layout, self.tables = self._program.layout, self._program.tables
        self._run = compile_module(_ENTRY_POINT_SOURCE).run
        self._optimizer = OPTIMIZERS[optimizer] if optimizer else None
        self._state_suffixes = [f"/{part}" for part in range(self._optimizer.state_parts if self._optimizer else 0)]
        self._update_kernel = self._compile_update()
        self._allocate_memory(0)
        if isinstance(weights, int):
            weights = create_initial_weights(self._layout.parameters, network.prefix, weights)
        self.set_weights(weights)

    def _compile_update(self) -> int:
        """Return the address of the optimizer's update kernel, or 0 if there is no optimizer."""
        if not self._optimizer:
            return 0
        rate, decay, scale = (Traced(SCALAR) for _ in range(3))
        w, g, *state = (Traced("vector") for _ in range(2 + len(self._state_suffixes)))
        updated = dict(zip((w, *state), self._optimizer.update_rule(w, g * scale, rate, decay, *state), strict=True))
        return compile_update_kernel([rate, decay, scale, w, g, *state], {**updated, g: convert_to_traced(0.0)})

    def _allocate_memory(self, frame_capacity: int) -> None:
        """Allocate zeroed memory, with `frame_capacity` floats for frames."""
        self._frame_capacity, size = frame_capacity, self._layout.size
        self._gradient_offset = round_up(self.tables.frames + frame_capacity, _PAGE_SIZE) + _STAGGER
        stride, state = round_up(size, _PAGE_SIZE) + _STAGGER, 2 * self._gradient_offset
        scalars = state + len(self._state_suffixes) * stride
        self._memory = allocate_aligned_zeros(scalars + 3)  # untouched pages use no physical memory
        self._program.write_constants(self._memory)
        self._vectors = {"": self._memory[:size]}
        self._vectors |= {
            part: self._memory[state + i * stride :][:size] for i, part in enumerate(self._state_suffixes)
        }
        betas = self._optimizer.betas if self._optimizer else (0.0, 0.0)
        self._update = Update(self._update_kernel, state, stride, scalars, *betas)

    def pack_forests(self, forests: Iterable[Forest], labels: Floats | None = None) -> Buckets:
        """Return `forests` as executor records, and grow memory to fit the largest. `labels` has one per root."""
        block_indices, row_sizes = (
            self._program.block_indices,
            self.tables.blocks["frame"] + self.tables.blocks["saved_size"],
        )
        forests = list(forests)
        node_starts = np.cumsum([0, *(len(forest.token) for forest in forests)], dtype=np.int64)
        root_starts = np.cumsum([0, *(len(forest.roots) for forest in forests)], dtype=np.int64)
        buckets = Buckets(np.empty(node_starts[-1], NODE), np.zeros(root_starts[-1], ROOT), node_starts, root_starts)
        for index, forest in enumerate(forests):
            nodes = buckets.nodes[node_starts[index] : node_starts[index + 1]]
            np.array(list(map(self._encode_node, forest.tokens)), NODE).take(forest.token, out=nodes)
            nodes["left"], nodes["right"], nodes["height"] = *forest.children.T, forest.height
            roots = buckets.roots[root_starts[index] : root_starts[index + 1]]
            roots["left"], roots["right"], roots["is_value"] = *forest.roots.T, forest.decoded
        is_value = buckets.roots["is_value"]
        buckets.roots["block"] = np.where(
            is_value, self._get_block_index(DECODER) if is_value.any() else 0, block_indices[EQUALITY]
        )
        buckets.roots["label"] = 0 if labels is None else labels

        required_capacity = int((3 * np.diff(buckets.node_starts) + np.diff(buckets.root_starts)).max()) * int(
            row_sizes.max()
        )
        if required_capacity > self._frame_capacity:
            previous_vectors = self._vectors
            self._allocate_memory(required_capacity + required_capacity // 4)
            for part, vector in previous_vectors.items():
                self._vectors[part][:] = vector
        return buckets

    def _encode_node(self, token: Token) -> tuple[int, int, int, int, float]:
        table_size = self._program.index_limits.get(token.block)
        if table_size is not None and not 0 <= token.value < table_size:  # the executor has no bounds checks
            raise InputError(
                f"the index {token.value:g} is outside the {table_size} entries of the {token.block} block"
            )
        return self._get_block_index(token.block), 0, 0, 0, token.value

    def _get_block_index(self, block: str) -> int:
        if block not in self._program.block_indices:
            raise create_missing_block_error(self._network, block)
        return self._program.block_indices[block]

    def run(
        self,
        buckets: Buckets,
        order: Indices,
        scores: Floats,
        *,
        is_training: bool = False,
        rates: Sequence[float] | None = None,
        seed: int = 0,
    ) -> None:
        """Run the `buckets` listed in `order`, and write the score of each root to `scores`.

        If `is_training`, accumulate gradients; if `rates` is also given, take an optimizer step after each bucket.
        """
        if rates is not None and len(rates) != len(order):
            raise ValueError(f"rates must have one learning rate for each of the {len(order)} steps, not {len(rates)}")
        dropout, update = float(self._network.dropout * is_training), NO_UPDATE if rates is None else self._update
        arguments = is_training, dropout, seed, update, np.array(() if rates is None else rates, dtype=np.float64)
        self._run(self._memory, self._gradient_offset, self.tables, buckets, order, scores, *arguments)

    def score(self, forest: Forest) -> Floats:
        """Return a logit or a decoded value for each root of `forest`."""
        scores = np.empty(len(forest.roots), np.float32)
        self.run(self.pack_forests([forest]), np.zeros(1, np.int64), scores)
        return scores

    def take_gradients(self) -> Weights:
        """Return the gradients accumulated since the last step, and reset them to zero."""
        vector = self._memory[self._gradient_offset :][: self._layout.size]
        gradients, vector[:] = Snapshot(self._layout, {"": vector}), 0
        return gradients

    def is_finite(self) -> bool:
        return bool(np.isfinite(self._vectors[""]).all())

    def get_weights(self) -> Weights:
        return Snapshot(self._layout, {"": self._vectors[""]})

    def set_weights(self, weights: Weights) -> None:
        self._layout.write_weights(self._vectors[""], weights)

    def get_optimizer_state(self) -> Mapping[str, Any]:
        """Return the state in the MXNet engine's format: `steps` has the step counts in the order of the weights."""
        counts = dict(zip(self._program.trainable_names, self.tables.parameters["steps"].tolist(), strict=True))
        steps = np.array([counts.get(name, 0) for name in self._layout.parameters])
        return Snapshot(self._layout, {part: self._vectors[part] for part in self._state_suffixes}, steps=steps)

    def set_optimizer_state(self, state: Mapping[str, Any]) -> None:
        for part in self._state_suffixes:
            self._layout.write_weights(self._vectors[part], state, part)
        counts = dict(zip(self._layout.parameters, state["steps"].tolist(), strict=True))
        self.tables.parameters["steps"] = [counts[name] for name in self._program.trainable_names]
