"""A piecewise rational approximant of a function of one complex variable.

Every function has the same form, with no prior knowledge. The plane is split into eight sectors, its four half-axes and
four quadrants, since branch cuts lie along the axes. A binary tree partitions each sector by radius and by slope, and
each subdomain has one rational function.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .error_bounds import (
    SNAP_TOLERANCE,
    BallArray,
    ComplexArray,
    Mask,
    RealArray,
    chop_rounding_error,
    compute_fallback,
)

Indices = NDArray[np.int64]

TERM_COUNT = 9  # of a numerator, and of a denominator
SECTOR_COUNT = 9  # by the signs of the real and imaginary parts; the middle sector contains only 0
RADIUS, SLOPE = 0, 1  # the rows of `compute_coordinates`
SPECIAL_INPUTS = np.array([0, 1, -1, 1j, -1j])  # many functions are singular at these
NO_SUBDOMAIN = -1


@dataclass(frozen=True)
class Approximant:
    """The partition trees, rational functions and special values that approximate one function."""

    # The partition trees. Node s is the root of sector s. A leaf is its own child, and has an infinite threshold.
    depth: Indices  # (1,)
    splits_on_slope: Mask  # (nodes,): otherwise the node compares the radius
    threshold: RealArray
    child: Indices  # the child for values up to the threshold; the other child has the next index
    subdomain: Indices  # of a leaf, or NO_SUBDOMAIN
    # A subdomain maps z to P(t)/Q(t), where t = (z - center)/radius, and |Q| >= 1 at each of its samples.
    center: ComplexArray  # (subdomains,)
    radius: RealArray
    coefficients: ComplexArray  # (TERM_COUNT, 2, subdomains): of P and Q, from the highest power down
    errors: RealArray  # (2, subdomains): absolute, and relative to the value
    # The values at SPECIAL_INPUTS. An infinite error marks an input that was not sampled.
    special_values: ComplexArray
    special_errors: RealArray
    salt: ComplexArray  # (1,): see `compute_fallback`

    def __call__(self, x: BallArray) -> BallArray:
        """Evaluate at the one-dimensional `x`, with a fallback value for each input outside all subdomains."""
        coordinates = compute_coordinates(x.value)
        subdomains = self._find_subdomains(get_sector_indices(x.value), coordinates)
        subdomains = np.where(np.isfinite(x.value), subdomains, NO_SUBDOMAIN)
        uncovered = np.flatnonzero(subdomains == NO_SUBDOMAIN)
        if len(uncovered) < len(subdomains):
            result = self._evaluate_rationals(x, subdomains)
        else:
            result = BallArray.from_exact(np.zeros(len(subdomains)))
        if len(uncovered):
            result.set_elements(uncovered, compute_fallback(x.get_elements(uncovered), self.salt[0]))

        tolerance, radius = np.where(x.error <= SNAP_TOLERANCE, x.error, -1), coordinates[RADIUS]
        if len(rows := np.flatnonzero((radius <= tolerance) | (np.abs(radius - 1) <= tolerance))):
            matches, special = np.nonzero(
                np.abs(x.value[rows, None] - SPECIAL_INPUTS) <= tolerance[rows, None] * (SPECIAL_INPUTS != 0)
            )
            is_sampled = np.isfinite(self.special_errors[special])
            rows, special = rows[matches][is_sampled], special[is_sampled]
            values = BallArray(self.special_values[special], self.special_errors[special], x.is_fallback[rows])
            result.set_elements(rows, values)
        return result

    def _find_subdomains(self, node: Indices, coordinates: RealArray) -> Indices:
        """Descend from each root in `node` to the leaf that contains `coordinates`, and return its subdomain."""
        radius, slope = coordinates
        for _ in range(self.depth[0]):
            node = self.child[node] + (np.where(self.splits_on_slope[node], slope, radius) > self.threshold[node])
        return self.subdomain[node]

    def _evaluate_rationals(self, x: BallArray, subdomains: Indices) -> BallArray:
        """Evaluate the rational function of `subdomains[i]` at `x[i]`. The value is NaN at a pole."""
        t = (x.value - self.center[subdomains]) / self.radius[subdomains]
        polynomials, derivatives = np.zeros((2, 2, len(t)), np.complex128)
        for terms in self.coefficients:  # Horner's rule, for P and Q and for their derivatives
            derivatives *= t
            derivatives += polynomials
            polynomials *= t
            polynomials += terms.take(subdomains, axis=1)
        value, denominator = polynomials[0] / polynomials[1], np.abs(polynomials[1])
        sensitivity = np.abs(derivatives[0] - value * derivatives[1]) / denominator / self.radius[subdomains]
        absolute, relative = self.errors[:, subdomains]
        # The second factor accounts for the uncertain position of a pole.
        fit_error = (absolute + relative * np.abs(value)) * (1 + 1 / denominator)
        result = chop_rounding_error(value, fit_error + sensitivity * x.error, x.is_fallback.copy())
        magnitude = np.abs(value)
        is_pole = (result.error > magnitude) & (magnitude > 1 / SNAP_TOLERANCE) & (x.error < SNAP_TOLERANCE)
        result.value[is_pole] = np.nan
        return result


def get_sector_indices(z: ComplexArray) -> Indices:
    """Return the sector of each element of `z`, in `range(SECTOR_COUNT)`."""
    signs: Any = 3 * ((z.real > 0).astype(np.int64) - (z.real < 0)) + (z.imag > 0) - (z.imag < 0)
    return signs + SECTOR_COUNT // 2


def compute_coordinates(z: ComplexArray) -> RealArray:
    """Return a (2, len(z)) array: the radius, and a slope from 0 on the real axis to 1 on the imaginary axis."""
    return np.stack([np.abs(z), np.abs(z.imag) / (np.abs(z.real) + np.abs(z.imag))])
