"""Numeric fingerprints: the rounded values of expressions at a few sample points, which group equal expressions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..expressions.tree import EquationTree
from ..numeric.array_evaluator import evaluate_array
from ..numeric.sample_points import SamplePoints, get_coordinates
from ..numeric.terms import Term, to_term

Values = NDArray[np.complex128]
Fingerprint = bytes | None  # None for an expression that has no usable values

_POINT_COUNT = 24
_COARSE_POINT_COUNT = 4
_COARSE_MAX_MAGNITUDE = 1e6


def create_variable_terms(names: Iterable[str]) -> dict[str, Term]:
    """Return the term of each variable in `names`, indexed in that order."""
    variables: dict[str, Term] = {}
    for name in names:
        to_term(EquationTree("Symbol", varname=name), variables)
    return variables


class Fingerprinter:
    """Evaluates expressions in `variables` at the first `point_count` of `points`, or of the oracle's if None.

    Without `max_magnitude`, values are compared to a relative precision and may be undefined at some points. With it,
    they are compared to an absolute precision, and every value must be finite and below `max_magnitude`.
    """

    def __init__(
        self,
        variables: dict[str, Term],
        points: SamplePoints | None,
        point_count: int = _POINT_COUNT,
        max_magnitude: float | None = None,
    ) -> None:
        self._variables, self._points = variables, points
        self._point_count, self._max_magnitude = point_count, max_magnitude

    @classmethod
    def from_domain(cls, variables: dict[str, Term], domain_points: SamplePoints | None) -> Fingerprinter:
        """Sample `domain_points` cyclically, or the oracle's smallest-magnitude points if there are none."""
        if domain_points is not None and len(domain_points):
            return cls(variables, domain_points.select_points(np.arange(_POINT_COUNT) % len(domain_points)))
        rows = [get_coordinates(None, index)[:_POINT_COUNT] for index in range(len(variables))]
        return cls(variables, SamplePoints(np.reshape(rows, (-1, _POINT_COUNT))))

    @classmethod
    def create_near_zero(cls, names: Sequence[str]) -> Fingerprinter:
        """Sample small positive points, decreasing by variable, where inverse functions stay on one branch."""
        scales = 0.5 * 0.55 ** (np.arange(len(names))[:, None] % 4)
        factors = np.random.default_rng(0).uniform(0.56, 1, (len(names), _POINT_COUNT))
        return cls(create_variable_terms(names), SamplePoints(scales * factors))

    @classmethod
    def create_coarse(cls, names: Iterable[str] = ()) -> Fingerprinter:
        """Sample four points, to group many expressions. Variables not in `names` are indexed as they appear."""
        return cls(create_variable_terms(names), None, _COARSE_POINT_COUNT, _COARSE_MAX_MAGNITUDE)

    def evaluate_expression(self, expression: EquationTree) -> Values:
        """Return the values of `expression`, with shape (points,)."""
        with np.errstate(all="ignore"):
            values = evaluate_array(to_term(expression, self._variables), self._points)  # (1,) for a constant
            return np.zeros(self._point_count, complex) + values[: self._point_count]

    def compute_fingerprints(self, expressions: Iterable[EquationTree]) -> list[Fingerprint]:
        """Return a fingerprint for each of `expressions`. Expressions with equal values get equal fingerprints."""
        values = np.reshape(list(map(self.evaluate_expression, expressions)), (-1, self._point_count))
        is_finite = np.isfinite(values)
        components = np.where(is_finite, values, np.inf).view(float)  # (expressions, 2 * points)
        with np.errstate(all="ignore"):
            if self._max_magnitude is None:
                rounded, is_usable = np.arcsinh(components).round(9), is_finite.any(axis=1)
            else:
                rounded, is_usable = components.round(8), np.abs(values).max(axis=1) < self._max_magnitude
        rounded += 0.0  # converts -0.0 to 0.0
        return [row.tobytes() if usable else None for row, usable in zip(rounded, is_usable, strict=True)]
