"""The input of a model that is a PyTorch module: equations as padded token sequences, with their tree structure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neural_algonometry.datasets.encoding import EncodedEquation
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.grammar import EQUALITY, NUMBER

PADDING_ID = 0


class EquationBatch(NamedTuple):
    """Equations in prefix order, so that column 0 is `=`. Each field is (equations, length), and 0 in the padding."""

    tokens: Tensor  # from 1 to `vocab_size` - 1
    values: Tensor  # float32: the value of a decimal, and 0 for other tokens
    parents: Tensor  # the column of the node's parent; 0 for the root
    branches: Tensor  # 1 for a first argument, 2 for a second one, and 0 for the root
    depths: Tensor  # the distance from the root

    @property
    def mask(self) -> Tensor:
        """(equations, length): True for a node, and False in the padding."""
        return self.tokens != PADDING_ID

    @property
    def ancestors(self) -> Tensor:
        """(equations, length, depth): the columns from below the root down to each node, followed by zeros."""
        levels = torch.arange(1, int(self.depths.max()) + 1, device=self.depths.device)
        columns = torch.arange(self.depths.shape[1], device=self.depths.device)[:, None]
        # In prefix order, a node's ancestor at a level is the last node at that level up to its own column.
        last_columns = torch.where(self.depths[..., None] == levels, columns, 0).cummax(1).values
        return last_columns * (levels <= self.depths[..., None])

    @property
    def paths(self) -> Tensor:
        """(equations, length, depth): the `branches` from the root to each node, followed by zeros."""
        ancestors = self.ancestors
        return self.branches.gather(1, ancestors.flatten(1)).view_as(ancestors)

    @property
    def edges(self) -> Tensor:
        """(2, edges): each child above its parent, as indices into `tokens[mask]`."""
        lengths = self.mask.sum(1)
        rows, columns = self.branches.nonzero(as_tuple=True)
        return torch.stack((columns, self.parents[rows, columns])) + (lengths.cumsum(0) - lengths)[rows]

    def to(self, device: torch.device | str) -> EquationBatch:
        """Return a copy on `device`."""
        return EquationBatch(*(tensor.to(device) for tensor in self))


class BatchEncoder:
    """Numbers the tokens: padding, a decimal, `=`, the sorted names of `functions`, then the terminals of `vocab`."""

    def __init__(self, vocab: Vocabulary, functions: FunctionSet) -> None:
        blocks = (NUMBER, EQUALITY, *sorted(functions.names))
        self._block_ids = {block: token_id for token_id, block in enumerate(blocks, PADDING_ID + 1)}
        self._first_terminal_id = len(blocks) + 1
        self.vocab_size = self._first_terminal_id + len(vocab)

    def collate(self, equations: Sequence[EncodedEquation]) -> EquationBatch:
        """Return the batch of `equations`, which are results of an `Encoder` with the same `vocab` and `functions`."""
        lengths = np.array([len(equation) for equation in equations])
        table = np.zeros((len(equations), lengths.max(), len(EquationBatch._fields)), np.float32)
        table[np.arange(table.shape[1]) < lengths[:, None]] = [
            node for equation in equations for node in self._list_nodes(equation)
        ]
        tokens, values, *structure = torch.from_numpy(table).unbind(2)
        return EquationBatch(tokens.long(), values.contiguous(), *(tensor.long() for tensor in structure))

    def _list_nodes(self, equation: EncodedEquation) -> list[tuple[float, ...]]:
        """Return the fields of `EquationBatch` for each node of the post-order `equation`, in prefix order."""
        sizes: list[int] = []  # of each node's subtree
        for index, token in enumerate(equation):
            size = 1
            for _ in range(token.arity):
                size += sizes[index - size]
            sizes.append(size)
        nodes: list[tuple[float, ...]] = []
        pending = [(len(equation) - 1, 0, 0, 0)]
        while pending:
            index, parent, branch, depth = pending.pop()
            block, arity, value = equation[index]
            index -= 1
            for child_branch in range(arity, 0, -1):
                pending.append((index, len(nodes), child_branch, depth + 1))
                index -= sizes[index]
            token_id = self._block_ids.get(block) or self._first_terminal_id + value
            nodes.append((token_id, value if block == NUMBER else 0.0, parent, branch, depth))
        return nodes
