"""The assignment of equations to buckets.

A bucket has a fixed cost for each function and each level in it, however few nodes use them. Equations with a rare
function or an unusual depth are therefore grouped, and the common ones fill all buckets evenly.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from neural_algonometry.datasets.encoding import EncodedEquation

from .forest import Indices

_RARE_FUNCTION_THRESHOLD = 30  # a function is rare if a small bucket is expected to have fewer equations with it
_SMALL_BUCKET_SIZE = (
    128  # above this size the threshold shrinks: the fixed cost matters less, and mixed buckets train better
)
_DEEP_FRACTION = 0.6  # the fraction of the equations, deepest first, whose depth counts as unusual
_POOL_SIZE = 40  # buckets filled together, so that a rare function is updated at least this often


def assign_buckets(equations: Sequence[EncodedEquation], batch_size: int, *, shuffle: bool, seed: int) -> list[Indices]:
    """Return the indices into `equations` of each bucket. The assignment is fixed for a whole run."""
    if shuffle:
        return _assign_random_buckets(equations, batch_size, np.random.default_rng(seed))
    return np.split(np.arange(len(equations)), range(batch_size, len(equations), batch_size))


def draw_epoch_order(bucket_count: int, epoch: int, *, shuffle: bool, seed: int) -> tuple[Indices, np.random.Generator]:
    """Return the order of `bucket_count` buckets in `epoch`, and the generator for its other random choices."""
    rng = np.random.default_rng([seed, epoch, 1])
    return (rng.permutation(bucket_count) if shuffle else np.arange(bucket_count)).astype(np.int64), rng


def _assign_random_buckets(
    equations: Sequence[EncodedEquation], batch_size: int, rng: np.random.Generator
) -> list[Indices]:
    """Return random buckets of balanced size, since a small last one would weigh as much as a full one."""
    buckets = np.array_split(rng.permutation(len(equations)), -(-len(equations) // batch_size))
    if batch_size == 1:
        return buckets
    rarity = _compute_rarity(equations, batch_size)
    filled = []
    for first in range(0, len(buckets), _POOL_SIZE):
        sizes = [len(bucket) for bucket in buckets[first : first + _POOL_SIZE]]
        pool = np.concatenate(buckets[first : first + _POOL_SIZE])
        pool = pool[np.argsort(rarity[pool], kind="stable")]
        common, rare = np.split(pool, [np.count_nonzero(rarity[pool] == 0)])
        rare_groups = np.array_split(rare, len(sizes))
        common_groups = np.split(
            common, np.cumsum([size - len(rare_group) for size, rare_group in zip(sizes, rare_groups, strict=True)])
        )
        filled += [np.concatenate(parts) for parts in zip(rare_groups, common_groups, strict=False)]
    return filled


def _compute_rarity(equations: Sequence[EncodedEquation], batch_size: int) -> Indices:
    """Return a sort key for each equation: 0 if it is common, and otherwise by its rarest function, then its depth."""
    # Tuples, since they are far smaller than sets.
    functions = [tuple({token.block for token in equation if token.arity}) for equation in equations]
    equation_counts = Counter(name for names in functions for name in names)
    threshold = _RARE_FUNCTION_THRESHOLD * min(1, _SMALL_BUCKET_SIZE / batch_size)
    rare = [name for name, count in equation_counts.items() if count * batch_size < threshold * len(equations)]
    rank = {
        name: index for index, name in enumerate(sorted(rare, key=lambda name: (-equation_counts[name], name)), start=1)
    }
    rarest = np.array([max(rank.get(name, 0) for name in names) for names in functions])
    depths = np.array([_compute_depth(equation) for equation in equations])
    is_unusual = (rarest > 0) | (depths > np.quantile(depths, 1 - _DEEP_FRACTION))
    return np.where(is_unusual, rarest * (depths.max() + 1) + depths, 0)


def _compute_depth(equation: EncodedEquation) -> int:
    stack: list[int] = []
    for token in equation:
        if token.arity == 0:
            stack.append(0)
        else:
            last = stack.pop()
            stack.append(1 + (max(last, stack.pop()) if token.arity == 2 else last))
    return stack[0]
