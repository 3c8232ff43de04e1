"""The points at which the two sides of an equation are compared. A point is an index into `coordinates`."""

from __future__ import annotations

import hashlib
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..expressions.grammar import MAX_NODES

# In order of increasing range: the point count, and the minimum and maximum power of two that scales a value in [1, 2).
_BANDS = ((1, -1, -1), (7, -2, 0), (88, -3, 2), (56, -4, 5), (32, -10, 10), (16, -24, 24), (8, -64, 64))
_MIN_EXPONENTS, _MAX_EXPONENTS = (
    np.repeat([band[column] for band in _BANDS], [band[0] for band in _BANDS]) for column in (1, 2)
)
# The three widest bands are sampled sparsely, so their last four points are at their limits, with either sign.
_EXTREME_POINTS = (np.cumsum([band[0] for band in _BANDS])[-3:, None] + np.arange(-4, 0)).ravel()
_EXTREME_EXPONENTS = np.repeat([band[1:] for band in _BANDS[-3:]], 2)
_EXTREME_SIGNS = np.tile([1, -1], 6)
SPECIAL_VALUES = np.array([0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 0, 0, 0, 0, 1, 1, -1])
_DIAGONAL_POINT_COUNT = 9  # special points at which all variables are equal

GENERIC_POINTS = range(len(_MIN_EXPONENTS))  # points that coincide with no isolated pole or jump
MODERATE_POINTS = GENERIC_POINTS[
    :8
]  # generic points of magnitude near 1, where intermediate values are least likely to overflow
SPECIAL_POINTS = range(
    len(GENERIC_POINTS), len(GENERIC_POINTS) + 3 * len(SPECIAL_VALUES)
)  # special points, such as 0 and 1


class SamplePoints:
    """Explicit sample points for one equation, with those of moderate magnitude first.

    `values` has shape (variables, points). `is_special` has shape (points,), and marks those that are not generic.
    The coordinates of `integer_variables` are exact even at a generic point.
    """

    def __init__(
        self,
        values: NDArray[np.float64],
        is_special: NDArray[np.bool_] | None = None,
        integer_variables: frozenset[int] = frozenset(),
    ) -> None:
        self.values = values
        self.is_special = np.zeros(values.shape[1], dtype=bool) if is_special is None else is_special
        self.integer_variables = integer_variables

    def __len__(self) -> int:
        return len(self.is_special)

    def select_points(self, points: NDArray[np.bool_] | NDArray[np.intp] | list[int]) -> SamplePoints:
        """Return the sample that consists of `points`, a mask or indices."""
        return SamplePoints(self.values[:, points], self.is_special[points], self.integer_variables)


Sample = SamplePoints | int | None  # explicit points, or a seed. None is the seed of `judge`.


def get_coordinates(sample: Sample, variable: int) -> NDArray[np.float64]:
    """Return the value of the variable with index `variable` at each point of `sample`."""
    return sample.values[variable] if isinstance(sample, SamplePoints) else _generate_coordinates(sample, variable)


def is_special_point(sample: Sample, point: int) -> bool:
    """Return whether index `point` of `sample` is a special point, as opposed to a generic one."""
    return bool(sample.is_special[point]) if isinstance(sample, SamplePoints) else point in SPECIAL_POINTS


def get_exact_coordinate(sample: Sample, variable: int, point: int) -> Fraction | None:
    """Return the fraction that a coordinate represents, or None if it represents an irrational number next to it."""
    if not (
        is_special_point(sample, point) or (isinstance(sample, SamplePoints) and variable in sample.integer_variables)
    ):
        return None
    value = float(get_coordinates(sample, variable)[point])
    fraction = Fraction(value).limit_denominator(10**6)
    return fraction if abs(fraction - value) <= 1e-14 * abs(value) else Fraction(repr(value))


@lru_cache(maxsize=MAX_NODES // 2)
def _generate_coordinates(seed: int | None, variable: int) -> NDArray[np.float64]:
    mantissas, exponent_draws, sign_draws = _generate_integers(f"{seed} {variable}", 3 * len(GENERIC_POINTS)).reshape(
        3, -1
    )
    exponents = _MIN_EXPONENTS + exponent_draws % (_MAX_EXPONENTS - _MIN_EXPONENTS + 1)
    signs = 1 - 2 * (sign_draws % 2)
    # For any number of variables, some points have only positive coordinates and some only negative ones.
    signs[0::8], signs[1::8] = 1, -1
    exponents[_EXTREME_POINTS], signs[_EXTREME_POINTS] = _EXTREME_EXPONENTS, _EXTREME_SIGNS
    generic = signs * np.ldexp(1 + (mantissas + 0.5) / 2**32, exponents.astype(np.int32))
    # Discontinuities are at fixed positions, so the special points do not depend on the seed.
    indices = _generate_integers(f"round {variable}", len(SPECIAL_POINTS) - _DIAGONAL_POINT_COUNT) % len(SPECIAL_VALUES)
    return np.concatenate([generic, SPECIAL_VALUES[:_DIAGONAL_POINT_COUNT], SPECIAL_VALUES[indices]])


def _generate_integers(seed: str, count: int) -> NDArray[np.int64]:
    """Return `count` 32-bit integers from a hash of `seed`, which is the same on every platform and NumPy version."""
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(4 * count), dtype="<u4").astype(np.int64)
