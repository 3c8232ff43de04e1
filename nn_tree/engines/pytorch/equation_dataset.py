"""Labelled equations as a `torch.utils.data.Dataset`."""

from collections.abc import Callable, Sequence
from functools import partial
from math import nan

import torch
from torch import Tensor
from torch.utils.data import Dataset

from neural_algonometry.datasets.encoding import EncodedEquation, Encoder
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.formats.examples import Example

from ...graph.forest import build_forest
from ...graph.schedule import postpone_nodes
from ...models.modules.batch import BatchEncoder, EquationBatch
from ...models.network_definition import NetworkDefinition
from .tree_batch import TreeBatch

Item = tuple[EncodedEquation, float]  # an equation with its label, or NaN if it has none
Batch = TreeBatch | EquationBatch


class EquationDataset(Dataset[Item]):
    """`examples`, encoded for the tree network `network`, or for a module that takes an EquationBatch if that is None.

    `collate` is the `collate_fn` of a DataLoader: it returns a batch and its labels. `vocab_size` is the argument of
    that name for the module's constructor. Neither refers to `functions`, which a worker may be unable to unpickle.
    """

    def __init__(
        self, examples: Sequence[Example], network: NetworkDefinition | None, vocab: Vocabulary, functions: FunctionSet
    ) -> None:
        encode, batch_encoder = Encoder(vocab, functions), BatchEncoder(vocab, functions)
        equations = [encode(example.equation) for example in examples]
        self._equations = list(map(network.linearize_equation, equations)) if network else equations
        self._labels = [nan if example.label is None else float(example.label) for example in examples]
        self.vocab, self.vocab_size = vocab, len(vocab) if network else batch_encoder.vocab_size
        self.collate = partial(_collate_items, _build_tree_batch if network else batch_encoder.collate)

    def __len__(self) -> int:
        return len(self._equations)

    def __getitem__(self, index: int) -> Item:
        return self._equations[index], self._labels[index]


def _build_tree_batch(equations: Sequence[EncodedEquation]) -> TreeBatch:
    return TreeBatch.from_forest(postpone_nodes(build_forest(equations)))


def _collate_items(
    build_batch: Callable[[Sequence[EncodedEquation]], Batch], items: Sequence[Item]
) -> tuple[Batch, Tensor]:
    equations, labels = zip(*items, strict=True)
    return build_batch(equations), torch.tensor(labels, dtype=torch.float32)
