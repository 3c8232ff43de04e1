"""Transformer encoders over an equation's prefix tokens, with positions in the sequence or in the tree.

Positions enter twice: as a vector for each token, and as a fixed bias that starts three heads at neighbouring tokens.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import EquationBatch
from .residual import create_feed_forward, create_readout

_HEAD_COUNT = 4
_BIAS_SLOPE = 3.0  # the attention logit that a key loses for each step from its head's target
_MAX_WAVELENGTH = 10_000
_MAX_PATH_LENGTH = 16  # later steps of a path share the weights of this one


class _EncoderLayer(nn.Module):
    """A pre-norm layer. Only attention needs padding, so the other products skip it."""

    def __init__(self, num_hidden: int, dropout: float) -> None:
        super().__init__()
        attention_size = -(-num_hidden // _HEAD_COUNT) * _HEAD_COUNT
        self.projection = nn.Sequential(nn.LayerNorm(num_hidden), nn.Linear(num_hidden, 3 * attention_size))
        self.output = nn.Sequential(nn.Linear(attention_size, num_hidden), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(num_hidden), create_feed_forward(num_hidden, num_hidden, dropout)
        )

    def forward(self, states: Tensor, bias: Tensor, cells: Tensor) -> Tensor:
        """Return the new `states`, (nodes, H). `bias` is (equations, heads, length, length).

        `cells` has the index of each node in the flattened (equations, length).
        """
        count, length = len(bias), bias.shape[-1]
        projected = self.projection(states)
        padded = projected.new_zeros(count * length, projected.shape[1]).index_copy_(0, cells, projected)
        query, key, value = (part.transpose(1, 2) for part in padded.view(count, length, 3, _HEAD_COUNT, -1).unbind(2))
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        states = states + self.output(attended.transpose(1, 2).reshape(count * length, -1).index_select(0, cells))
        return states + self.feed_forward(states)


class transformer(nn.Module):
    """Positions in the prefix sequence. One layer is applied `round_count` times, and `=` gives the logit."""

    round_count = 4

    def __init__(self, vocab_size: int, num_hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, num_hidden)
        self.layer = _EncoderLayer(num_hidden, dropout)
        self.readout = create_readout(num_hidden)

    def encode_positions(self, batch: EquationBatch, cells: Tensor) -> Tensor:
        """Return the position vector of each node, (nodes, H): sinusoids of its column."""
        features = torch.arange(self.embedding.embedding_dim, device=cells.device)
        columns = torch.arange(length := batch.tokens.shape[1], device=cells.device)
        angles = columns[:, None] * _MAX_WAVELENGTH ** (-(features - features % 2) / len(features))
        return torch.sin(angles + features % 2 * (torch.pi / 2))[cells % length]

    def compute_distances(self, batch: EquationBatch) -> Tensor:
        """Return each key's distance from each query's target, broadcastable to (equations, heads, length, length).

        The targets are the next token, the one after it, the previous one, and for the last head every token.
        """
        columns = torch.arange(batch.tokens.shape[1], device=batch.tokens.device)
        offsets = columns - columns[:, None]
        return torch.stack((offsets - 1, offsets - 2, offsets + 1, 0 * offsets)).abs()

    def forward(self, batch: EquationBatch) -> Tensor:
        mask = batch.mask
        cells = mask.flatten().nonzero().squeeze(1)
        states = self.embedding(batch.tokens[mask]) + self.encode_positions(batch, cells)
        bias = torch.where(mask[:, None, None], -_BIAS_SLOPE * self.compute_distances(batch), -torch.inf)
        for _ in range(self.round_count):
            states = self.layer(states, bias.to(states.dtype), cells)
        return self.readout(states[batch.depths[mask] == 0])


class treeTransformer(transformer):
    """A node's position is its path from the root."""

    def __init__(self, vocab_size: int, num_hidden: int, dropout: float = 0.0) -> None:
        super().__init__(vocab_size, num_hidden, dropout)
        self.step_weight = nn.Parameter(0.15 * torch.randn(_MAX_PATH_LENGTH, 2, num_hidden))  # by level and branch
        self.last_step = nn.Embedding(3, num_hidden)

    def encode_positions(self, batch: EquationBatch, cells: Tensor) -> Tensor:
        """Return the sum of a learned vector for each step of the path, and one for its last step at any level."""
        paths = batch.paths.flatten(0, 1)[cells]  # (nodes, depth)
        levels = torch.arange(paths.shape[1], device=cells.device).clamp(max=_MAX_PATH_LENGTH - 1)
        one_hot = functional.one_hot(paths, 3)[..., 1:].flatten(1).to(self.step_weight.dtype)
        return one_hot @ self.step_weight[levels].flatten(0, 1) + self.last_step(batch.branches.flatten()[cells])

    def compute_distances(self, batch: EquationBatch) -> Tensor:
        """The targets are the first argument, the second one, the parent, and for the last head every node."""
        count, length = batch.tokens.shape
        is_ancestor = self.step_weight.new_zeros(count, length, length).scatter_(2, batch.ancestors, 1.0)[..., 1:]
        shared_steps = is_ancestor @ is_ancestor.transpose(1, 2)
        up, down = batch.depths[:, :, None] - shared_steps, batch.depths[:, None] - shared_steps
        to_child, branches = up + (down - 1).abs(), batch.branches[:, None]
        return torch.stack((to_child + (branches != 1), to_child + (branches != 2), down + (up - 1).abs(), 0 * up), 1)
