"""Fourier-Motzkin elimination, in which each monomial is an unknown and each coefficient an exact real constant.

An unknown stands for the real part of its monomial, so an inconsistency is a proof even if a monomial is complex.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ...numeric.conditions import Condition
from ...numeric.terms import VARIABLE
from .coordinates import choose_between, find_inner_bounds, get_generic_value
from .expansions import UNIT_MONOMIAL, ZERO, Expansion, Monomial, UnsupportedError, expand_atom, intern_atom
from .normalization import divide_expansions, expand_term
from .verification import ALLOWED_SIGNS

_MAX_COMBINATIONS = 200


class Inequality(NamedTuple):
    """`value` > 0 if `is_strict`, and otherwise `value` >= 0."""

    value: Expansion
    is_strict: bool


class Elimination(NamedTuple):
    """The result of `eliminate_unknowns`."""

    is_inconsistent: bool
    stages: list[tuple[Monomial, list[Inequality]]]  # each unknown, with the inequalities that bounded it
    remaining: list[Inequality]


@lru_cache(maxsize=2**8)
def expand_variable(index: int) -> Expansion:
    """Return the expansion of the variable with `index`."""
    return expand_atom(intern_atom(VARIABLE, value=index))


def get_variable_index(monomial: Monomial) -> int | None:
    """Return the index of the variable that `monomial` is, or None."""
    if len(monomial) != 1:
        return None
    ((atom, exponent),) = monomial
    return int(atom.value) if atom.func == VARIABLE and exponent == 1 else None


def is_affine(value: Expansion) -> bool:
    """Return whether `value` is affine in the variables, with real coefficients."""
    return all(
        (not monomial or get_variable_index(monomial) is not None) and coefficient.sign is not None
        for monomial, coefficient in value.parts.items()
    )


@lru_cache(maxsize=2**12)
def convert_condition(condition: Condition) -> tuple[Inequality, ...]:
    """Return the inequalities that `condition` implies: none if a coefficient is not proved real and nonzero."""
    value, signs = expand_term(condition.term), ALLOWED_SIGNS.get(condition.func)
    if signs is None or not all(coefficient.sign for coefficient in value.parts.values()):
        return ()
    return tuple(Inequality(value * sign, 0 not in signs) for sign in (1, -1) if -sign not in signs)


def eliminate_unknowns(inequalities: Iterable[Inequality], kept: Monomial = UNIT_MONOMIAL) -> Elimination:
    """Eliminate every unknown but `kept`. Beyond the work limit, combinations are omitted, which only relaxes."""
    rows, combination_count = list(inequalities), 0
    stages: list[tuple[Monomial, list[Inequality]]] = []
    while True:
        sign_counts: dict[Monomial, list[int]] = {}
        varying = []
        for row in dict.fromkeys(rows):
            if not row.value.has_variables:
                if row.value.sign == -1 or (row.value.sign == 0 and row.is_strict):
                    return Elimination(True, [], [])
            elif all(part.sign for monomial, part in row.value.parts.items() if monomial):
                varying.append(row)
                for monomial, part in row.value.parts.items():
                    if monomial and monomial != kept:
                        sign_counts.setdefault(monomial, [0, 0])[part.sign == 1] += 1
        if not sign_counts:
            return Elimination(False, stages, varying)
        unknown = min(sign_counts, key=lambda monomial: sign_counts[monomial][0] * sign_counts[monomial][1])
        bounds = [row for row in varying if unknown in row.value.parts]
        rows = [row for row in varying if unknown not in row.value.parts]
        stages.append((unknown, bounds))
        for lower in (row for row in bounds if row.value.parts[unknown].sign == 1):
            for upper in (row for row in bounds if row.value.parts[unknown].sign == -1):
                if (combination_count := combination_count + 1) <= _MAX_COMBINATIONS:
                    value = upper.value * lower.value.parts[unknown] - lower.value * upper.value.parts[unknown]
                    rows.append(Inequality(value, lower.is_strict or upper.is_strict))


def find_bounds(
    rows: Sequence[Inequality], unknown: Monomial, values: dict[Monomial, Fraction]
) -> tuple[Expansion | None, Expansion | None]:
    """Return the greatest lower and the least upper bound of `unknown`, given the `values` of the others."""
    bounds: dict[int | None, Expansion] = {}
    for row in rows:
        remainder = ZERO
        for monomial, part in row.value.parts.items():
            if monomial != unknown:
                remainder += part * -values[monomial] if monomial else -part
        slope = row.value.parts[unknown]
        bound = divide_expansions(remainder, slope)
        if slope.sign not in bounds or (bound - bounds[slope.sign]).sign == slope.sign:
            bounds[slope.sign] = bound
    return bounds.get(1), bounds.get(-1)


def solve_stages(
    elimination: Elimination, variables: Sequence[int], integer_variables: Collection[int], variant: int
) -> dict[int, Fraction] | None:
    """Return a candidate point by back substitution in an `elimination` of affine inequalities, or None."""
    point = {index: get_generic_value(index, variant, index in integer_variables) for index in variables}
    values = {next(iter(expand_variable(index).coefficients)): value for index, value in point.items()}
    for unknown, rows in reversed(elimination.stages):
        if (index := get_variable_index(unknown)) is None:
            raise UnsupportedError
        low, high = find_bounds(rows, unknown, values)
        value = None
        if low is None or high is None or (high - low).sign == 1:
            value = choose_between(*find_inner_bounds(low, high), index, variant, index in integer_variables)
        if value is None:
            ends = [end.rational for end in (low, high) if end is not None and end.rational is not None]
            if not ends:
                return None
            value = Fraction(ends[variant % len(ends)])
        point[index] = values[unknown] = value
    return point
