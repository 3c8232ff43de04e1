"""The layout of all weights in one vector. Each matrix is transposed, and its rows are padded to whole tiles."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...graph.forest import Floats
from ...models.interface import Weights
from ...models.traced_network import Parameter
from .matmul import TILE_COLUMNS
from .simd import LANES


def round_up(width: int, multiple: int = LANES) -> int:
    """Return `width` rounded up to a multiple of `multiple`."""
    return -(-width // multiple) * multiple


def count_padded_columns(width: int, parts: int = 1) -> int:
    """Return the stored width of a matmul with `width` outputs, whose `parts` are each aligned to a SIMD vector."""
    return round_up(parts * round_up(width // parts), TILE_COLUMNS)


class WeightLayout:
    """The address range of each parameter. Its external name starts with `prefix`."""

    def __init__(self, parameters: Mapping[str, Parameter], prefix: str) -> None:
        self.parameters = parameters
        self.names = {prefix + name: name for name in parameters}
        self.columns = {name: count_padded_columns(shape[0], parts) for name, (shape, parts, _) in parameters.items()}
        self.spans: dict[str, slice] = {}
        self.size = 0
        for name, parameter in parameters.items():
            start, self.size = self.size, self.size + (*parameter.shape, 1)[1] * self.columns[name]
            self.spans[name] = slice(start, self.size)

    def _get_view(self, vector: Floats, name: str) -> Floats:
        """Return the parameter `name` as a view of `vector` without padding: (parts, outputs per part, inputs)."""
        (outputs, *_), parts, _ = self.parameters[name]
        rows = vector[self.spans[name]].reshape(-1, self.columns[name])[:, : parts * round_up(outputs // parts)]
        return rows.reshape(len(rows), parts, -1)[:, :, : outputs // parts].transpose(1, 2, 0)

    def read_weight(self, vector: Floats, full_name: str) -> Floats:
        name = self.names[full_name]
        return self._get_view(vector, name).copy().reshape(self.parameters[name].shape)

    def write_weights(self, vector: Floats, weights: Weights, suffix: str = "") -> None:
        for full_name, name in self.names.items():
            view = self._get_view(vector, name)
            view[...] = weights[full_name + suffix].reshape(view.shape)


class Snapshot(Mapping[str, Any]):
    """Copies of `vectors`, indexed by parameter name. They are unpacked lazily, since most epochs are never saved."""

    def __init__(self, layout: WeightLayout, vectors: Mapping[str, Floats], **extra_entries: Any) -> None:
        self._layout, self._extra_entries = layout, extra_entries
        self._vectors = {suffix: vector.copy() for suffix, vector in vectors.items()}

    def __getitem__(self, key: str) -> Any:
        if key in self._extra_entries:
            return self._extra_entries[key]
        name, separator, part = key.partition("/")
        return self._layout.read_weight(self._vectors[separator + part], name)

    def __iter__(self) -> Iterator[str]:
        yield from self._extra_entries
        yield from (name + suffix for name in self._layout.names for suffix in self._vectors)

    def __len__(self) -> int:
        return len(self._extra_entries) + len(self._layout.names) * len(self._vectors)
