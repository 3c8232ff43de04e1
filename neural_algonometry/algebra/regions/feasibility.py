"""Decide whether some real point meets a set of conditions."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ...expressions.grammar import ABS, IS_INTEGER
from ...numeric.arb_backend import use_precision
from ...numeric.conditions import Condition
from ...numeric.terms import (
    RATIONAL,
    VARIABLE,
    Term,
    build_term,
    find_variables,
    intern_leaf,
    is_real_term,
    list_subterms,
    replace_subterms,
    substitute_variables,
)
from .components import solve_component
from .coordinates import POINT_COUNT, get_generic_value
from .enclosures import enclose_term
from .expansions import UNIT_MONOMIAL, ZERO, expand_rational
from .linear_systems import expand_variable, is_affine
from .normalization import expand_term
from .verification import ALLOWED_SIGNS, Point, is_violated, verify_point

_MAX_ABSOLUTE_VALUES = 3  # each doubles the work
_MAX_TERM_COST = 1500  # a larger condition is ignored, and so no point is verified


class Feasibility(NamedTuple):
    """The result of `decide_feasibility`. With neither a proof nor a point, the question is open."""

    is_empty: bool  # whether it is proved that no real point meets all conditions
    points: tuple[tuple[Fraction, ...], ...]  # each is proved to meet all conditions


_EMPTY = Feasibility(True, ())


def decide_feasibility(conditions: Iterable[Condition], variable_count: int) -> Feasibility:
    """Prove that no real point meets all `conditions`, or find up to three that do, within bounded work.

    A point at which a term is undefined or not real does not meet its condition. `Ne` is the exception, as in
    `Condition.is_satisfied`: a value that is not real never proves it false.
    """
    return _decide_distinct(tuple(dict.fromkeys(conditions)), variable_count)


@lru_cache(maxsize=2**12)
def _decide_distinct(conditions: tuple[Condition, ...], variable_count: int) -> Feasibility:
    if _has_contradictory_relations(conditions):
        return _EMPTY
    if len(absolute_values := _list_real_absolute_values(conditions)) in range(1, _MAX_ABSOLUTE_VALUES + 1):
        return _split_absolute_value(conditions, absolute_values[0], variable_count)
    supported = [condition for condition in conditions if condition.term.cost <= _MAX_TERM_COST]
    with use_precision(64):
        lattices = _find_lattices(supported)
        substituted = [_substitute_lattices(condition, lattices) for condition in supported] if lattices else supported
        substituted = [*substituted, *(Condition(IS_INTEGER, intern_leaf(VARIABLE, index)) for index in lattices)]
        solutions = []
        for component in _split_components(substituted):
            solve = solve_component if component[0].term.has_variables else _solve_constants
            if (points := solve(component)) is None:
                return _EMPTY
            solutions.append(points)
    if len(supported) < len(conditions) or not all(solutions):
        return Feasibility(False, ())
    merged = []
    for variant in range(POINT_COUNT):
        point = {index: get_generic_value(index, variant) for index in range(variable_count)}
        for points in solutions:
            point.update(points[variant % len(points)])
        point.update({index: point[index] * step + offset for index, (step, offset) in lattices.items()})
        merged.append(tuple(point[index] for index in range(variable_count)))
    return Feasibility(False, tuple(dict.fromkeys(merged)))


def _list_real_absolute_values(conditions: tuple[Condition, ...]) -> list[Term]:
    """Return the absolute values in `conditions` whose argument has variables and is real wherever it is defined."""
    subterms = {subterm: None for _, term in conditions if term.is_piecewise for subterm in list_subterms(term)}
    return [term for term in subterms if term.func == ABS and term.has_variables and is_real_term(term.args[0])]


def _split_absolute_value(conditions: tuple[Condition, ...], absolute_value: Term, variable_count: int) -> Feasibility:
    """Decide `conditions` for each sign of the argument of `absolute_value`."""
    (argument,) = absolute_value.args
    cases = []
    for relation, value in (("Ge", argument), ("Lt", build_term("Mul", intern_leaf(RATIONAL, -1), argument))):
        replaced = [Condition(func, replace_subterms(term, {absolute_value: value})) for func, term in conditions]
        cases.append(decide_feasibility((*replaced, Condition(relation, argument)), variable_count))
    points = (*cases[0].points[:2], *cases[1].points, *cases[0].points[2:])[:POINT_COUNT]
    return Feasibility(all(case.is_empty for case in cases), points)


def _has_contradictory_relations(conditions: tuple[Condition, ...]) -> bool:
    signs: dict[Term, frozenset[int]] = {}
    for func, term in conditions:
        if func != IS_INTEGER:
            signs[term] = signs.get(term, ALLOWED_SIGNS[func]) & ALLOWED_SIGNS[func]
    return not all(signs.values())


def _solve_constants(conditions: tuple[Condition, ...]) -> tuple[Point, ...] | None:
    """Decide `conditions` without variables, with the results of `solve_component`."""
    for func, term in conditions:
        sign = expand_term(term).sign
        if is_violated(func, enclose_term(term, {})) or (
            func != IS_INTEGER and sign is not None and sign not in ALLOWED_SIGNS[func]
        ):
            return None
    return ({},) if verify_point(conditions, {}) else ()


def _find_lattices(conditions: list[Condition]) -> dict[int, tuple[Fraction, Fraction]]:
    """Return a step and an offset for each variable that a condition such as `integer (x - 1)/2` restricts."""
    lattices = {}
    for func, term in conditions:
        if func == IS_INTEGER and term.args and len(indices := find_variables(term)) == 1:
            value = expand_term(term)
            slope = next((part.rational for monomial, part in value.parts.items() if monomial), None)
            offset = value.parts.get(UNIT_MONOMIAL, ZERO).rational
            if slope and offset is not None and is_affine(value):
                lattices[indices[0]] = Fraction(1, slope), Fraction(-offset, slope)
    return lattices


def _substitute_lattices(condition: Condition, lattices: dict[int, tuple[Fraction, Fraction]]) -> Condition:
    """Return `condition` with each variable of `lattices` replaced by step * variable + offset."""
    values = {
        index: (expand_variable(index) * step + expand_rational(offset)).term
        for index, (step, offset) in lattices.items()
    }
    return condition._replace(term=substitute_variables(condition.term, values))


def _split_components(conditions: list[Condition]) -> list[tuple[Condition, ...]]:
    """Return groups of `conditions` that share no variable."""
    components: list[tuple[set[int], list[Condition]]] = []
    for condition in conditions:
        indices, members = set(find_variables(condition.term)), []
        for component in [component for component in components if component[0] & indices]:
            components.remove(component)
            indices |= component[0]
            members += component[1]
        components.append((indices, [*members, condition]))
    return [tuple(members) for _, members in components]
