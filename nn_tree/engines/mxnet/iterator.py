"""The MXNet data iterator, which yields one bucket for each `batch_size` equations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.encoding import EncodedEquation, Encoder, TracedEquation
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.grammar import DECODER, EQUALITY, NUMBER
from neural_algonometry.expressions.tree import EquationTree

from ...graph.augmentation import Augmentation
from ...graph.buckets import assign_buckets, draw_epoch_order
from ...graph.forest import Floats, Forest, Indices, build_forest
from ...graph.schedule import Schedule, postpone_nodes, schedule_forest
from ...models.network import TreeNetwork
from ..backend import create_missing_block_error
from .bucket_keys import bucketIndex
from .fit_arguments import require_integer, require_type
from .loader import NDArray, mx
from .shared_arrays import share_array

_DEFAULT_BUCKET = -1


class Batch(mx.io.DataBatch):
    """A DataBatch that stores NumPy arrays, and creates NDArrays on first access."""

    pad = 0

    def __init__(
        self, key: bucketIndex, scheduled: Schedule, labels: Sequence[Floats], index: Indices | None = None
    ) -> None:
        self.bucket_key, self.scheduled, self.labels, self.index = key, scheduled, labels, index
        self.arrays = (scheduled.leaves, scheduled.wiring, *labels)

    @classmethod
    def from_forest(
        cls, forest: Forest, network: TreeNetwork, vocab_size: int, key: bucketIndex, labels: Floats | None = None
    ) -> Batch:
        """Return the batch that runs `network` on `forest`. Raise InputError if that needs a block that it lacks."""
        scheduled = schedule_forest(forest)
        if scheduled.layout.decoded.row_count and not network.decodes:
            raise create_missing_block_error(network, DECODER)
        if not network.reads_numbers and any(group.block == NUMBER for group in scheduled.layout.leaves):
            raise create_missing_block_error(network, NUMBER)
        key = bucketIndex(key.index, key.devFlag, network=network.instantiate_bucket(scheduled.layout, vocab_size))
        targets = np.zeros(len(forest.roots), dtype=np.float32) if labels is None else labels
        return cls(
            key,
            scheduled,
            [targets, forest.decoded.astype(np.float32)] if scheduled.layout.decoded.row_count else [targets],
        )

    @property
    def is_value(self) -> Floats:
        return self.labels[1] if len(self.labels) > 1 else np.zeros_like(self.labels[0])

    @cached_property
    def data(self) -> list[NDArray]:
        return [share_array(self.scheduled.leaves), share_array(self.scheduled.wiring)]

    @cached_property
    def label(self) -> list[NDArray]:
        return [share_array(array) for array in self.labels]

    @cached_property
    def provide_data(self) -> list[Any]:
        assert self.bucket_key.network
        return _describe_arrays(self.bucket_key.network.getDataNames(), self.arrays[:2])

    @cached_property
    def provide_label(self) -> list[Any]:
        assert self.bucket_key.network
        return _describe_arrays(self.bucket_key.network.getLabelNames(), self.labels)


def _describe_arrays(names: Sequence[str], arrays: Sequence[Floats]) -> list[Any]:
    return [mx.io.DataDesc(name, array.shape, layout=None) for name, array in zip(names, arrays, strict=True)]


def create_default_batch(network: TreeNetwork, vocab_size: int) -> Batch:
    """Return the bucket that uses every weight. It is built from the grammar, and belongs to no dataset."""
    forest = build_forest(map(network.linearize_equation, network.list_covering_equations()))
    return Batch.from_forest(forest, network, vocab_size, bucketIndex(_DEFAULT_BUCKET))


class BucketEqIteratorInpOut(mx.io.DataIter):
    """Feeds the trees of `buildNNTree` to a `TreeBucketingModule`.

    The trees in `eqTreeList` define the computation. `enEquations` supplies the vocabulary, and the tokens of each tree
    that is unchanged.

    Without `shuffle` the equations keep their order. With it they are assigned to buckets once, since a bucket's graph
    is bound once, and the order of the buckets changes every epoch; `batch.index` lists the equations of a batch.
    `augment` transforms a bucket's inputs every epoch. All randomness derives from `seed` and the epoch number, so
    `start_epoch` can resume an interrupted run.
    """

    @validate_arguments
    def __init__(
        self,
        enEquations: Sequence[EncodedEquation],
        eqTreeList: Sequence[TreeNetwork],
        batch_size: int,
        labels: Sequence[float],
        vocabSize: int,
        *,
        devFlag: int = 0,
        shuffle: bool = False,
        seed: int = 0,
        augment: Augmentation | None = None,
    ) -> None:
        super().__init__(batch_size)
        for name, value, minimum in (("batch_size", batch_size, 1), ("vocabSize", vocabSize, 1), ("seed", seed, 0)):
            require_integer(name, value, minimum)
        if augment is not None:
            require_type("augment", augment, Callable, "a function of a forest and a random generator")
        try:
            self._labels = np.asarray(labels, dtype=np.float32)
        except (TypeError, ValueError):
            raise InputError("labels must be a list of numbers, one for each equation") from None
        _check_arguments(enEquations, eqTreeList, self._labels)
        self.equations, self._tokens, vocab = _read_trees(enEquations, eqTreeList)
        _check_tokens(self._tokens, self._labels, vocabSize)
        self._trees, self._vocab_size = list(eqTreeList), vocabSize
        for tree in self._trees:  # so that a sym_gen may unroll the tree itself
            tree.vocab, tree.vocab_size = vocab, vocabSize
        self._shuffle, self._seed, self._augment = shuffle, seed, augment
        self.devFlag = devFlag

        self.equation_count = len(enEquations)
        self._bucket_rows = assign_buckets(self._tokens, batch_size, shuffle=shuffle, seed=seed)
        self._batches: dict[int, Batch] = {}
        self._forests: dict[int, Forest] = {}

        default = create_default_batch(self._trees[0], vocabSize)
        self.default_bucket_key = default.bucket_key
        self.provide_data, self.provide_label = default.provide_data, default.provide_label
        self.start_epoch(0)

    def __len__(self) -> int:
        return len(self._bucket_rows)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.equation_count:,} equations in {len(self):,} buckets>"

    @property
    def settings(self) -> dict[str, Any]:
        """The model and batching hyperparameters, under the names of the training settings."""
        tree = self.default_bucket_key.network
        assert tree
        network = {"model": tree.name, "num_hidden": int(tree.num_hidden), "dropout": float(tree.dropout)}
        return {
            **network,
            "batch_size": int(self.batch_size),
            "shuffle": bool(self._shuffle),
            "shuffle_seed": int(self._seed),
            "equations": self.equation_count,
        }

    def get_batch(self, index: int) -> Batch:
        """Return the batch of the bucket `index`, building it on first use."""
        if index not in self._batches:
            rows = self._bucket_rows[index]
            forest = postpone_nodes(
                build_forest(self._trees[row].linearize_equation(self._tokens[row]) for row in rows.tolist())
            )
            key = bucketIndex(index, self.devFlag)
            batch = Batch.from_forest(forest, self._trees[rows[0]], self._vocab_size, key, self._labels[rows])
            batch.index = rows
            if self._augment:
                self._forests[index] = forest
            self._batches[index] = batch  # last, so that an interrupt leaves no partial bucket
        return self._batches[index]

    def start_epoch(self, epoch: int) -> None:
        """Rewind to the first bucket in the order of `epoch`."""
        order, self._rng = draw_epoch_order(len(self), epoch, shuffle=self._shuffle, seed=self._seed)
        self._order = order.tolist()
        self.epoch, self._position = epoch, 0

    def reset(self) -> None:
        self.start_epoch(self.epoch + 1)

    def __iter__(self) -> BucketEqIteratorInpOut:
        if self._position == len(self):  # as after `predict`
            self.reset()
        return self

    def next(self) -> Batch:
        # A counter instead of a generator, which could not be resumed after an interrupt.
        if self._position == len(self):
            raise StopIteration
        index = self._order[self._position]
        batch = self.get_batch(index)
        if self._augment:
            scheduled = schedule_forest(self._augment(self._forests[index], self._rng))
            batch = Batch(batch.bucket_key, scheduled, batch.labels, batch.index)
        self._position += 1
        return batch


def _read_trees(
    encoded: Sequence[EncodedEquation], trees: Sequence[TreeNetwork]
) -> tuple[list[EquationTree], list[EncodedEquation], Vocabulary]:
    """Return the equation of each of `trees`, its tokens, and their vocabulary."""
    traced = [tokens for tokens in encoded if isinstance(tokens, TracedEquation)]
    vocab = traced[0].vocab
    if any(tokens.vocab is not vocab and tokens.vocab != vocab for tokens in traced):
        raise InputError("enEquations were encoded with different vocabularies")
    equations = [tree.equation or tokens.source for tree, tokens in zip(trees, traced, strict=True)]
    encoder, pairs = Encoder(vocab, trees[0].functions), zip(equations, traced, strict=True)
    return equations, [tokens if tokens.source is equation else encoder(equation) for equation, tokens in pairs], vocab


def _check_arguments(equations: Sequence[EncodedEquation], trees: Sequence[TreeNetwork], labels: Floats) -> None:
    require_type("enEquations", equations, Sequence, "a list")
    require_type("eqTreeList", trees, Sequence, "a list")
    if not all(isinstance(tokens, TracedEquation) for tokens in equations):
        raise InputError("enEquations must come from encode_equations: it is the first of the two results")
    for tree in trees:
        require_type("each item of eqTreeList", tree, TreeNetwork, "a network from buildNNTree")
    if not equations:
        raise InputError("there are no equations to iterate over")
    if labels.shape != (len(equations),) or len(trees) != len(equations):
        raise InputError(f"got {len(equations)} equations, {len(trees)} trees and {labels.size} labels")
    if not np.isfinite(labels).all():
        raise InputError("labels must be finite numbers")
    if len({tree.weight_sharing_key for tree in trees}) > 1:
        raise InputError("the trees differ in class, num_hidden, dropout or params")


def _check_tokens(equations: Sequence[EncodedEquation], labels: Floats, vocab_size: int) -> None:
    roots = np.array([equation[-1].block for equation in equations])
    if not np.isin(roots, (EQUALITY, DECODER)).all():
        raise InputError(f"an expression is not an equation: every root must be {EQUALITY} or {DECODER}")
    if ((labels < 0) | (labels > 1))[roots == EQUALITY].any():
        raise InputError("an equality's label must be between 0 and 1")
    tokens = {token for equation in equations for token in equation}
    if any(token.value >= vocab_size for token in tokens if token.block != NUMBER):
        raise InputError(f"the equations were encoded with more than vocabSize={vocab_size} terminals")
