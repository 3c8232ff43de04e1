"""Label-preserving augmentation of a bucket. It keeps the bucket's layout, so no new graph has to be bound."""

from collections.abc import Callable

import numpy as np

from neural_algonometry.datasets.encoding import VARIABLE_BLOCK, EncodedEquation, Token
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.grammar import COMMUTATIVE_FUNCTIONS, EQUALITY

from .forest import Forest

Augmentation = Callable[[Forest, np.random.Generator], Forest]  # must preserve the forest's layout
_SYMMETRIC_BLOCKS = frozenset((*COMMUTATIVE_FUNCTIONS, EQUALITY))


class SymmetryAugmentation:
    """Randomly swaps the sides of equations and the arguments of commutative functions, and permutes the variables."""

    def __init__(self, vocab: Vocabulary) -> None:
        self._variable_indices = [index for key, index in vocab.items() if key.startswith("Symbol_")]

    def __call__(self, forest: Forest, rng: np.random.Generator) -> Forest:
        is_commutative = np.array([token.block in COMMUTATIVE_FUNCTIONS for token in forest.tokens])[forest.token]
        swaps_children = is_commutative & (rng.random(len(is_commutative)) < 0.5)
        swaps_sides = rng.random(len(forest.roots)) < 0.5
        permutation = self._draw_permutation(rng)
        return forest._replace(
            tokens=[
                token._replace(value=permutation[token.value]) if token.block == VARIABLE_BLOCK else token
                for token in forest.tokens
            ],
            children=np.where(swaps_children[:, None], forest.children[:, ::-1], forest.children),
            roots=np.where(swaps_sides[:, None], forest.roots[:, ::-1], forest.roots),
        )

    def augment_equation(self, equation: EncodedEquation, rng: np.random.Generator) -> EncodedEquation:
        """Return the post-order `equation` with its own random swaps and permutation of the variables."""
        permutation = self._draw_permutation(rng)
        subtrees: list[EncodedEquation] = []
        for token, is_swapped in zip(equation, (rng.random(len(equation)) < 0.5).tolist(), strict=True):
            if token.block == VARIABLE_BLOCK:
                token = Token(VARIABLE_BLOCK, 0, permutation[token.value])
            elif is_swapped and token.block in _SYMMETRIC_BLOCKS:
                subtrees[-2:] = subtrees[-1], subtrees[-2]
            first_child = len(subtrees) - token.arity
            subtrees[first_child:] = [(*sum(subtrees[first_child:], ()), token)]
        return subtrees[0]

    def _draw_permutation(self, rng: np.random.Generator) -> dict[float, float]:
        return dict(zip(self._variable_indices, rng.permutation(self._variable_indices).tolist(), strict=True))
