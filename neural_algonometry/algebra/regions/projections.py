"""Reduce conditions to one variable: an affine form that is their only dependence on the variables, or a period."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from ...expressions.grammar import IS_INTEGER
from ...expressions.operators import OPERATORS, Entire, Quotient
from ...numeric.conditions import Condition
from ...numeric.terms import VARIABLE, Term, build_term, find_variables
from .expansions import PI, UNIT_MONOMIAL, ZERO, Expansion, UnsupportedError
from .linear_systems import Inequality, eliminate_unknowns, expand_variable, find_bounds, get_variable_index, is_affine
from .normalization import divide_expansions, expand_term
from .sign_charts import Cell, find_feasible_cells

FORM_INDEX = -1  # of the variable that stands for an affine form
_MAX_FORMS = 6


def project_inequalities(rows: Sequence[Inequality], form: Expansion) -> tuple[Cell, list[Condition]]:
    """Return the range of the affine `form` under the affine `rows`, and its bounds as conditions on FORM_INDEX."""
    (unknown,) = (variable := expand_variable(FORM_INDEX)).coefficients
    definition = [Inequality(variable - form, False), Inequality(form - variable, False)]
    remaining = eliminate_unknowns([*rows, *definition], unknown).remaining
    bounds = [Condition("Gt" if row.is_strict else "Ge", row.value.term) for row in remaining]
    return Cell(*find_bounds(remaining, unknown, {})), bounds


def _is_affine_polynomial(term: Term) -> bool:
    """Return whether `term` is an affine function that is defined and real everywhere."""
    if not term.has_variables or term.func == VARIABLE:
        return is_affine(expand_term(term))
    return term.func in ("Add", "Mul") and all(map(_is_affine_polynomial, term.args)) and is_affine(expand_term(term))


@lru_cache(maxsize=2**11)
def _rewrite_in_form(term: Term) -> tuple[Expansion, Term] | None:
    """Return the only affine form on which `term` depends, and `term` as a function of FORM_INDEX, or None."""
    if not term.has_variables:
        return ZERO, term
    if _is_affine_polynomial(term):
        value = expand_term(term)
        offset = value.parts.get(UNIT_MONOMIAL, ZERO)
        if not value.has_variables:
            return ZERO, value.term
        slope = value.parts[min(filter(None, value.parts), key=lambda monomial: get_variable_index(monomial) or 0)]
        return divide_expansions(value - offset, slope), (expand_variable(FORM_INDEX) * slope + offset).term
    args = [rewritten for arg in term.args if (rewritten := _rewrite_in_form(arg))]
    forms = {form for form, _ in args if form}
    if len(args) < len(term.args) or len(forms) > 1:
        return None
    return next(iter(forms), ZERO), build_term(term.head, *(arg for _, arg in args))


def solve_projections(
    conditions: Sequence[Condition], rows: Sequence[Inequality], integer_variables: frozenset[int]
) -> Iterator[tuple[Expansion, list[Cell]]]:
    """Yield affine forms, each with cells that cover its values at the solutions of `conditions`."""
    groups: dict[Expansion, list[Condition]] = {}
    for func, term in conditions:
        if (rewritten := _rewrite_in_form(term)) and rewritten[0]:
            groups.setdefault(rewritten[0], []).append(Condition(func, rewritten[1]))
    for form, group in list(groups.items())[:_MAX_FORMS]:
        is_integer = integer_variables.issuperset(find_variables(form.term)) and all(
            part.rational is not None and part.rational.denominator == 1 for part in form.parts.values()
        )
        with suppress(UnsupportedError):
            window, bounds = project_inequalities(rows, form)
            yield form, find_feasible_cells([*bounds, *group], FORM_INDEX, window, is_integer)
        with suppress(UnsupportedError):
            if _is_period_infeasible(group):
                yield form, []


def _find_frequencies(term: Term) -> list[Expansion] | None:
    """Return the slope of each argument of a periodic function, or None if the variable also occurs elsewhere."""
    if not term.has_variables or not term.args:
        return None if term.has_variables else []
    semantics = OPERATORS[term.func].semantics if term.function is None else None
    if isinstance(semantics, Quotient):
        semantics = OPERATORS[semantics.denominator].semantics
    if isinstance(semantics, Entire) and semantics.is_periodic and _is_affine_polynomial(term.args[0]):
        return [part for monomial, part in expand_term(term.args[0]).parts.items() if monomial]
    found = [_find_frequencies(arg) for arg in term.args]
    return None if None in found else [frequency for frequencies in found for frequency in frequencies or ()]


def _is_period_infeasible(conditions: list[Condition]) -> bool:
    """Return whether the periodic ones among `conditions` have no solution in their common period."""
    periodic: list[Condition] = []
    unit, ratios = ZERO, list[Fraction]()
    for condition in conditions:
        if condition.func != IS_INTEGER and (frequencies := _find_frequencies(condition.term)):
            unit = unit or frequencies[0]
            found = [ratio for item in frequencies if (ratio := divide_expansions(item, unit).rational) is not None]
            if len(found) == len(frequencies):
                periodic.append(condition)
                ratios += map(Fraction, found)
    if not periodic or not unit.sign:
        return False
    period = divide_expansions(PI * (2 * unit.sign * math.lcm(*(ratio.denominator for ratio in ratios))), unit)
    return not find_feasible_cells(periodic, FORM_INDEX, Cell(ZERO, period), False)
