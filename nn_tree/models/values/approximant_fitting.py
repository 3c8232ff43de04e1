"""Fitting an approximant to samples of a function, which may be exact or measured to two decimals.

Each subdomain gets the rational function of lowest degree that also fits its held-out samples. Least squares smooths
noise, where interpolation would turn it into spurious poles. A subdomain with no good fit is split in two if possible.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .approximant import (
    NO_SUBDOMAIN,
    RADIUS,
    SECTOR_COUNT,
    SLOPE,
    SPECIAL_INPUTS,
    TERM_COUNT,
    Approximant,
    compute_coordinates,
    get_sector_indices,
)
from .error_bounds import MACHINE_EPSILON, MAX_MAGNITUDE, BallArray, ComplexArray, RealArray

_RELATIVE_TOLERANCE = 1e-12  # the target error of a fit to noise-free samples
_TERM_COUNTS = ((1, 1), (2, 1), (3, 2), (4, 3), (6, 4), (TERM_COUNT, TERM_COUNT))  # of P and Q, in the order tried
_ACCEPTED_RESIDUAL = 1.6  # a normalized residual up to this is explained by rounding
_MIN_SAMPLES = 20  # in each half of a subdomain that is split
_MAX_FITTED_SAMPLES = 64  # of a noise-free subdomain
_MIN_SPLIT_GAIN = 1.3  # the factor by which a split must reduce the residual
_MAX_RELATIVE_ERROR = 0.1  # a less accurate fit is discarded, and its inputs get fallback values
_EXTRAPOLATION_FACTOR = 1.05  # an approximant covers radii up to this factor beyond its outermost samples


class Samples(NamedTuple):
    """Inputs and outputs of one function."""

    inputs: ComplexArray
    outputs: ComplexArray  # NaN where the function is undefined, or out of range
    noise: RealArray  # the maximum absolute error of each output


NO_SAMPLES = Samples(np.empty(0, np.complex128), np.empty(0, np.complex128), np.empty(0))


class _RationalFit(NamedTuple):
    center: complex
    radius: float
    coefficients: ComplexArray  # (TERM_COUNT, 2)
    errors: tuple[float, float]  # absolute and relative
    residual: float  # the maximum error, as a multiple of the tolerance


class _Split(NamedTuple):
    axis: int  # RADIUS or SLOPE
    threshold: float
    halves: tuple[_Partition, _Partition]
    residual: float


_Partition = _RationalFit | _Split | None  # None is a region with no fit


def pool_noise(samples: Samples) -> Samples:
    """Replace the noise of each of `samples` by the median, except at SPECIAL_INPUTS."""
    is_regular, noise = ~np.isin(samples.inputs, SPECIAL_INPUTS), samples.noise.copy()
    if is_regular.any():
        noise[is_regular] = np.median(noise[is_regular])
    return samples._replace(noise=noise)


def fit_approximant(samples: Samples, salt: complex) -> Approximant:
    """Fit an approximant to `samples`. `salt` determines its fallback values outside the sampled region."""
    inputs, outputs, noise = samples
    values, errors = np.zeros(len(SPECIAL_INPUTS), np.complex128), np.full(len(SPECIAL_INPUTS), np.inf)
    for index, special_input in enumerate(SPECIAL_INPUTS):
        if len(rows := np.flatnonzero(inputs == special_input)):
            median_row = rows[np.argsort(outputs[rows])[len(rows) // 2]]  # the median is robust to a wrong label
            values[index] = outputs[median_row]
            errors[index] = noise[median_row] + MACHINE_EPSILON * np.nan_to_num(abs(outputs[median_row]))

    is_regular = ~np.isin(inputs, SPECIAL_INPUTS)
    inputs, outputs, noise = inputs[is_regular], outputs[is_regular], noise[is_regular]
    with np.errstate(all="ignore"):
        sectors = get_sector_indices(inputs)
        masks = (sectors == sector for sector in range(SECTOR_COUNT))
        roots = [_fit_sector(inputs[mask], outputs[mask], noise[mask]) for mask in masks]
    return _flatten_partitions(roots, special_values=values, special_errors=errors, salt=np.array([salt]))


@np.errstate(all="ignore")
def fill_value_at_zero(approximant: Approximant) -> Approximant:
    """Set the value at 0, which is in no subdomain, to the two-sided real limit if 0 was not sampled and one exists."""
    limits = approximant(BallArray.from_exact([-1 / MAX_MAGNITUDE, 1 / MAX_MAGNITUDE]))
    jump, is_zero = abs(limits.value[1] - limits.value[0]), SPECIAL_INPUTS == 0
    is_sampled = np.isfinite(approximant.special_errors[is_zero]).any()
    if is_sampled or limits.is_fallback.any() or not jump <= limits.error.sum():
        return approximant
    return replace(
        approximant,
        special_values=np.where(is_zero, limits.value.mean(), approximant.special_values),
        special_errors=np.where(is_zero, limits.error.mean(), approximant.special_errors),
    )


def _fit_sector(inputs: ComplexArray, outputs: ComplexArray, noise: RealArray) -> _Partition:
    """Fit the samples of one sector, and leave the radii beyond their range uncovered."""
    if len(inputs) < _MIN_SAMPLES // 2:
        return None
    order = np.argsort(np.abs(inputs))
    radii = np.abs(inputs[order])
    partition = _fit_partition(inputs[order], outputs[order], noise[order])
    # Evenly spaced measurements cover the interval next to 0 if it is comparable to their spacing.
    reaches_zero = radii[0] < np.diff(radii[: _MIN_SAMPLES // 2]).max() * 3 and noise.any()
    min_radius = 0 if reaches_zero else radii[0] / _EXTRAPOLATION_FACTOR
    bounded = _Split(RADIUS, radii[-1] * _EXTRAPOLATION_FACTOR, (partition, None), 0)
    return _Split(RADIUS, min_radius, (None, bounded), 0)


def _fit_partition(inputs: ComplexArray, outputs: ComplexArray, noise: RealArray) -> _Partition:
    """Fit one rational function, or split recursively while that reduces the residual. `inputs` is sorted by radius."""
    is_finite = np.isfinite(outputs)
    if not is_finite.any():
        return None
    fit = _fit_rational(inputs, outputs, noise) if is_finite.all() else None
    if (fit and fit.residual <= _ACCEPTED_RESIDUAL) or len(inputs) < 2 * _MIN_SAMPLES:
        return fit
    axis, threshold = _choose_split(inputs)
    is_upper = compute_coordinates(inputs)[axis] > threshold
    if min(is_upper.sum(), (~is_upper).sum()) < _MIN_SAMPLES // 2:  # one input is repeated many times
        return fit
    lower, upper = (_fit_partition(inputs[mask], outputs[mask], noise[mask]) for mask in (~is_upper, is_upper))
    halves = lower, upper
    if not any(halves):
        return fit
    residual = float(np.sqrt(np.prod([half.residual if half else 1 / _RELATIVE_TOLERANCE for half in halves])))
    return fit if fit and fit.residual < _MIN_SPLIT_GAIN * residual else _Split(axis, threshold, halves, residual)


def _choose_split(inputs: ComplexArray) -> tuple[int, float]:
    """Return an axis and a threshold: radius 1, where inverse functions branch, else the longer axis's median."""
    radii, slopes = compute_coordinates(inputs)
    if min(np.count_nonzero(radii < 1), np.count_nonzero(radii > 1)) >= _MIN_SAMPLES:
        return RADIUS, 1.0
    if np.ptp(radii) >= 1.6 * np.ptp(slopes) * np.median(radii):
        return RADIUS, float(np.median(radii))
    return SLOPE, float(np.median(slopes))


def _fit_rational(inputs: ComplexArray, outputs: ComplexArray, noise: RealArray) -> _RationalFit | None:
    """Fit P/Q by iteratively reweighted least squares, holding out every fourth sample; None if no fit is usable."""
    center = complex(*((part.min() + part.max()) / 2 for part in (inputs.real, inputs.imag)))
    radius, magnitudes = np.abs(inputs - center).max(), np.abs(outputs)
    if not radius:
        return None
    max_noise, quintile = float(noise.max()), len(magnitudes) // 5
    rounding_error = _RELATIVE_TOLERANCE * np.partition(magnitudes, quintile)[quintile]
    min_error, scale = max_noise + rounding_error, np.median(magnitudes) or 1
    # Clipping at the median keeps a few very precise samples from dominating the least-squares weights.
    clipped_noise = np.maximum(noise, np.median(noise))
    tolerances = clipped_noise + rounding_error + _RELATIVE_TOLERANCE * magnitudes + np.finfo(float).tiny
    powers = np.vander((inputs - center) / radius, TERM_COUNT)
    rows = np.flatnonzero(np.arange(len(inputs)) % 4 != 2)
    if len(rows) > _MAX_FITTED_SAMPLES and not max_noise:
        rows = rows[np.linspace(0, len(rows) - 1, _MAX_FITTED_SAMPLES).astype(int)]

    best_fit = None
    for p_terms, q_terms in _TERM_COUNTS[0 if max_noise else 2 :]:
        if 1.5 * (p_terms + q_terms) > len(rows) + 12 * (not max_noise):
            continue
        system = np.hstack([powers[rows, -p_terms:], -(outputs[rows] / scale)[:, None] * powers[rows, -q_terms:]])
        coefficients, q_magnitudes = np.zeros((TERM_COUNT, 2), np.complex128), np.ones(len(inputs))
        for _ in range(3 if max_noise else 2):  # P - f*Q is Q times the error, so each pass divides by the previous Q
            weights = 1 / (tolerances * q_magnitudes)[rows]
            weighted = system * (weights / weights.max())[:, None]
            if not np.isfinite(weighted).all():
                break
            solution = np.linalg.svd(weighted, full_matrices=False)[2][-1].conj()
            coefficients[-p_terms:, 0], coefficients[-q_terms:, 1] = scale * solution[:p_terms], solution[p_terms:]
            numerator, denominator = (powers @ coefficients).T
            q_magnitudes = np.abs(denominator)
            residual = float((np.abs(numerator / denominator - outputs) / tolerances).max())
            if residual < (best_fit.residual if best_fit else np.inf):
                # The error between samples may exceed the error at them, especially for a poor fit.
                safety_factor = max(residual, 0.5) * (1 if max_noise else 2 if residual <= _ACCEPTED_RESIDUAL else 10)
                errors = safety_factor * min_error, safety_factor * _RELATIVE_TOLERANCE
                best_fit = _RationalFit(center, radius, coefficients / q_magnitudes.min(), errors, residual)
            if residual <= _ACCEPTED_RESIDUAL:
                return best_fit
    max_error = _MAX_RELATIVE_ERROR * (scale + 10 * max_noise)
    return best_fit if best_fit and best_fit.errors[0] + best_fit.errors[1] * scale < max_error else None


def _flatten_partitions(roots: list[_Partition], **other_fields: Any) -> Approximant:
    """Return the approximant whose arrays hold the trees of `roots` in breadth-first order."""
    queue, nodes = [(root, 0) for root in roots], []
    fits: list[_RationalFit] = []
    for index, (partition, depth) in enumerate(queue):
        if isinstance(partition, _Split):
            nodes.append((partition.axis == SLOPE, partition.threshold, len(queue), NO_SUBDOMAIN))
            queue += [(half, depth + 1) for half in partition.halves]
        else:
            nodes.append((False, np.inf, index, len(fits) if partition else NO_SUBDOMAIN))
            fits += [partition] if partition else []
    splits_on_slope, threshold, child, subdomain = map(np.array, zip(*nodes, strict=True))
    coefficients = np.array([fit.coefficients for fit in fits], np.complex128).reshape(-1, TERM_COUNT, 2)
    return Approximant(
        depth=np.array([queue[-1][1]]),
        splits_on_slope=splits_on_slope,
        threshold=threshold,
        child=child,
        subdomain=subdomain,
        center=np.array([fit.center for fit in fits], np.complex128),
        radius=np.array([fit.radius for fit in fits]),
        coefficients=coefficients.transpose(1, 2, 0).copy(),
        errors=np.array([fit.errors for fit in fits]).reshape(-1, 2).T.copy(),
        **other_fields,
    )
