"""The key of a bucket, and the function that builds its graph."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, field

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments

from ...models.network import TreeNetwork
from .loader import Symbol, mx


@validate_arguments
@dataclass(frozen=True)
class bucketIndex:
    """A bucket's key. Keys compare by `index` in the iterator and by `devFlag`, which identifies the iterator."""

    index: int
    devFlag: int = 0
    _: KW_ONLY
    network: TreeNetwork | None = field(default=None, compare=False, repr=False)

    @property
    def bucketIDX(self) -> int:
        return self.index

    @property
    def graph_key(self) -> Hashable:
        """Equal for buckets that can run on the same bound graph."""
        return self if self.network is None else self.network.layout


@validate_arguments
def sym_gen(key: bucketIndex) -> tuple[Symbol, tuple[str, ...], tuple[str, ...]]:
    """Return the graph of the bucket `key` with its data and label names, as a BucketingModule requires."""
    if key.network is None:
        raise InputError(f"{key} has no network: take keys from a BucketEqIteratorInpOut")
    data_names, label_names = key.network.getDataNames(), key.network.getLabelNames()
    inputs = {name: mx.sym.Variable(name) for name in (*data_names, *label_names)}
    return key.network.loss(key.network.unroll(inputs), inputs), data_names, label_names
