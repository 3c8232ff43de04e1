"""The states of a forest's roots on MXNet, for a network that is written in `mx.sym`."""

import numpy as np

from ...graph.forest import Floats, Forest
from ...models.interface import Weights
from ...models.network import TreeNetwork
from .loader import mx
from .scorer import MXNetScorer


class MXNetStateReader(MXNetScorer):
    """Prepends `h` to the output of each head, so that the graph still uses every weight."""

    def __init__(self, network: TreeNetwork, vocab_size: int, weights: Weights) -> None:
        reader = network.copy_with_vocab_size(vocab_size)
        vars(reader).update(
            equality=lambda layers, left, right: mx.sym.concat(left, network.equality(layers, left, right), dim=1),
            decoder=lambda layers, h: mx.sym.concat(h, network.decoder(layers, h), dim=1),
        )
        super().__init__(reader, vocab_size, weights)

    def __call__(self, forest: Forest) -> Floats:
        outputs = super().__call__(forest._replace(decoded=np.zeros_like(forest.decoded)))
        return outputs.reshape(len(forest.roots), -1)[:, :-1]
