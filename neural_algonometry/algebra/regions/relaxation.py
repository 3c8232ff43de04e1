"""Prove infeasibility by linear reasoning over monomials, with what is known of the range of each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

from ...numeric.arb_backend import use_precision
from ...numeric.conditions import Condition
from ...numeric.terms import VARIABLE, Term, find_variables
from .enclosures import Box, enclose_term
from .expansions import UNIT_MONOMIAL, ZERO, Expansion, Monomial, expand_atom, expand_rational, sort_atoms
from .intervals import Status, convert_to_fraction
from .linear_systems import Inequality, convert_condition, eliminate_unknowns, is_affine
from .normalization import expand_term
from .projections import solve_projections
from .verification import ALLOWED_SIGNS

_ALL_SIGNS = frozenset({-1, 0, 1})
_MAX_ATOMS = 12
_MAX_CHARTED_ATOMS = 4


def is_relaxation_infeasible(conditions: Sequence[Condition], box: Box) -> bool:
    """Return whether `conditions`, whose solutions lie in `box`, are inconsistent as linear ones in monomials."""
    rows = [row for condition in conditions for row in convert_condition(condition)]
    nonzero = [expand_term(condition.term) for condition in conditions if condition.func == "Ne"]
    values = [*(row.value for row in rows), *nonzero]
    monomials = list(dict.fromkeys(monomial for value in values for monomial in value.parts if monomial))
    atoms = sort_atoms(monomials)[:_MAX_ATOMS]
    with use_precision(64):
        signs = {atom: _find_atom_signs(atom, rows, nonzero, box) for atom in atoms}
        for atom in sort_atoms(monomial for monomial in monomials if len(monomial) > 1)[:_MAX_CHARTED_ATOMS]:
            if atom.args and (known := signs.get(atom)) and len(known) > 1:
                signs[atom] = frozenset(sign for sign in known if _may_have_charted_sign(atom, sign, conditions, rows))
        rows += [row for monomial in monomials for row in _bound_monomial(monomial, signs, box)]
        nonzero = [value for value in nonzero if enclose_term(value.term, box).status is not Status.COMPLEX]
    for value in dict.fromkeys(values):
        for sign in (1, -1):
            if minimum := minimize_quadratic(value * sign):
                rows.append(Inequality(value * sign - minimum[0], False))
    return eliminate_unknowns(rows).is_inconsistent or any(
        not _may_have_sign(value, 1, rows) and not _may_have_sign(value, -1, rows) for value in nonzero
    )


def _may_have_sign(value: Expansion, sign: int, rows: list[Inequality]) -> bool:
    assumed = [Inequality(value * sign, True)] if sign else [Inequality(value, False), Inequality(-value, False)]
    return not eliminate_unknowns([*rows, *assumed]).is_inconsistent


def _may_have_charted_sign(atom: Term, sign: int, conditions: Sequence[Condition], rows: list[Inequality]) -> bool:
    variables = set(find_variables(atom))
    related = [condition for condition in conditions if variables.issuperset(find_variables(condition.term))]
    assumption = Condition(("Lt", "Eq", "Gt")[sign + 1], atom)
    affine_rows = [row for row in rows if is_affine(row.value)]
    return all(cells for _, cells in solve_projections([assumption, *related], affine_rows, frozenset()))


def _find_atom_signs(atom: Term, rows: list[Inequality], nonzero: list[Expansion], box: Box) -> frozenset[int] | None:
    """Return the signs that `atom` can have, or None if it may not be real."""
    enclosure, value = enclose_term(atom, box), expand_atom(atom)
    if enclosure.status is Status.COMPLEX:
        return None
    if atom.func == "exp":
        return frozenset({1})
    signs = _ALL_SIGNS - {0} if value in nonzero else _ALL_SIGNS
    signs &= ALLOWED_SIGNS["Ge"] if enclosure.low >= 0 else ALLOWED_SIGNS["Le"] if enclosure.high <= 0 else signs
    related = [row for row in rows if len(row.value.parts) <= 3]
    if not any(monomial in row.value.parts for row in related for monomial in value.coefficients):
        return signs
    return frozenset(sign for sign in signs if _may_have_sign(value, sign, related))


def _bound_monomial(monomial: Monomial, signs: dict[Term, frozenset[int] | None], box: Box) -> Iterator[Inequality]:
    value = Expansion({monomial: 1})
    enclosure = enclose_term(value.term, box)
    if enclosure.status is Status.COMPLEX or value.term.func == VARIABLE:
        return
    for end, sign in ((enclosure.low, 1), (enclosure.high, -1)):
        if end.is_zero() or 1e-100 < abs(end) < 1e100:
            yield Inequality((value - expand_rational(convert_to_fraction(end))) * sign, False)
    products = {1}
    for atom, exponent in monomial:
        factors = (signs.get(atom) or _ALL_SIGNS) - ({0} if exponent < 0 else set())
        products = {
            product * (factor if exponent % 2 == 1 else abs(factor)) for product in products for factor in factors
        }
    yield from (Inequality(value * sign, 0 not in products) for sign in (1, -1) if -sign not in products)


def minimize_quadratic(value: Expansion) -> tuple[Expansion, dict[int, Fraction]] | None:
    """Return the minimum and a minimizer of a quadratic by completing squares, or None if `value` has no minimum.

    All coefficients but the constant must be rational.
    """
    constant = value.parts.get(UNIT_MONOMIAL, ZERO)
    matrix: dict[tuple[int, int], Fraction] = {}  # symmetric. Index -1 is the constant 1.
    for monomial, part in value.parts.items():
        if not monomial:
            continue
        if part.rational is None or any(atom.func != VARIABLE or power not in (1, 2) for atom, power in monomial):
            return None
        indices = [int(atom.value) for atom, power in monomial for _ in range(int(power))]
        if len(indices) > 2:
            return None
        row, column = (*indices, -1)[:2]
        matrix[row, column] = matrix[column, row] = Fraction(part.rational, 1 if row == column else 2)
    remaining = sorted({-1, *(row for row, _ in matrix)})
    if not 1 < len(remaining) <= _MAX_ATOMS or constant.sign is None:
        return None
    substitutions = []
    while (index := remaining.pop()) >= 0:
        pivot = matrix.get((index, index), 0)
        entries = {other: matrix[index, other] for other in remaining if matrix.get((index, other))}
        if pivot < 0 or (pivot == 0 and entries):
            return None
        substitutions.append((index, {other: -entry / pivot for other, entry in entries.items()}))
        for row in entries:
            for column in entries:
                matrix[row, column] = matrix.get((row, column), 0) - entries[row] * entries[column] / pivot
    point = {-1: Fraction(1)}
    for index, weights in reversed(substitutions):
        point[index] = Fraction(sum(weight * point[other] for other, weight in weights.items()))
    del point[-1]
    return constant + expand_rational(matrix.get((-1, -1), 0)), point
