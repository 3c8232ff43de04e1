"""A message-passing network on the edges of an equation's tree."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import EquationBatch
from .residual import create_feed_forward, create_readout


class graphNetwork(nn.Module):
    """In each round, every node adds a function of itself, its arguments and its parent to its state.

    The rounds share their weights. The logit is read from the state of `=` and the mean of all states.
    """

    round_count = 5

    def __init__(self, vocab_size: int, num_hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding, self.branch_embedding = nn.Embedding(vocab_size, num_hidden), nn.Embedding(3, num_hidden)
        self.norm = nn.LayerNorm(num_hidden)
        self.update = create_feed_forward(4 * num_hidden, num_hidden, dropout)
        self.readout = create_readout(2 * num_hidden)

    def forward(self, batch: EquationBatch) -> Tensor:
        mask, (children, parents) = batch.mask, batch.edges
        branches = batch.branches[mask]
        states = self.embedding(batch.tokens[mask]) + self.branch_embedding(branches)  # (nodes, H)
        # Columns: the node, its two arguments and its parent. An absent one indexes a row of zeros.
        neighbours = branches.new_full((len(states), 4), len(states))
        neighbours[:, 0] = torch.arange(len(states), device=states.device)
        neighbours[parents, branches[children]], neighbours[children, 3] = children, parents
        for _ in range(self.round_count):
            messages = functional.pad(self.norm(states), (0, 0, 0, 1)).index_select(0, neighbours.flatten())
            states = states + self.update(messages.view(len(states), -1))
        roots = states[branches == 0]
        totals = torch.zeros_like(roots).index_add(0, mask.nonzero()[:, 0], states)
        return self.readout(torch.cat((roots, totals / mask.sum(1, keepdim=True)), 1))
