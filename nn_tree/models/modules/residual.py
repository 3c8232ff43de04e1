"""The layers that the built-in modules share."""

from torch import nn


def create_feed_forward(input_size: int, num_hidden: int, dropout: float) -> nn.Sequential:
    """Return the two-layer network of a residual branch, from (nodes, `input_size`) to (nodes, `num_hidden`)."""
    return nn.Sequential(
        nn.Linear(input_size, 2 * num_hidden), nn.ReLU(), nn.Linear(2 * num_hidden, num_hidden), nn.Dropout(dropout)
    )


def create_readout(input_size: int) -> nn.Sequential:
    """Return a network from (equations, `input_size`) to a logit for each, (equations,)."""
    return nn.Sequential(nn.LayerNorm(input_size), nn.Linear(input_size, 1), nn.Flatten(0))
