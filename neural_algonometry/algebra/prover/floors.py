"""The floor function: its integer summands, its value on a piece, and the substitution that bounds its argument."""

from __future__ import annotations

from collections.abc import Iterable
from math import lcm, prod

from flint import fmpq_mpoly

from ...expressions.grammar import FLOOR
from ...numeric.adaptive_evaluation import evaluate_adaptively
from ...numeric.terms import Term, build_term, find_variables, list_subterms, substitute_variables
from .enclosures import PRECISIONS, enclose_value
from .field import Field, Kind, LimitError, Quotient, Ring
from .polynomial_terms import expand_polynomial
from .real_terms import convert_rational
from .signs import SignOracle

_MAX_STEPS = 12  # from the first guess at a floor to its value on a piece
_MAX_PERIOD = 12


def split_integer_part(field: Field, value: Quotient) -> tuple[Quotient, Quotient]:
    """Return an integer-valued polynomial, and the rest of `value`, whose floor it only shifts."""
    integer_part: fmpq_mpoly = field.zero.numerator
    for coefficient, powers in field.list_terms(value.numerator) if value.denominator.is_one() else ():
        is_integer = all(
            generator.label == FLOOR or (generator.kind is Kind.VARIABLE and generator.label in field.integer_variables)
            for generator, _ in powers
        )
        if is_integer and (coefficient.q == 1 or not powers):
            monomial = prod((generator.polynomial**power for generator, power in powers), start=field.ring.one)
            integer_part += monomial * coefficient.floor()
    shift = field.convert_polynomial(integer_part)
    return shift, field.subtract_values(value, shift)


def decide_floor(signs: SignOracle, value: Quotient) -> int | None:
    """Return the floor of the real `value` if it is constant, or by case splits if there is a piece."""
    field = signs.field
    if (rational := value.to_rational()) is not None:
        return int(rational.floor())
    if (floor := _guess_floor(signs, value)) is None:
        return None
    for _ in range(_MAX_STEPS):
        below, above = (field.subtract_values(value, field.convert_rational(floor + step)) for step in (0, 1))
        below_sign = signs.get_sign(below)
        above_sign = signs.get_sign(above) if below_sign in (0, 1) else -1
        if below_sign is None or above_sign is None:
            return None
        if above_sign < 0 <= below_sign:
            signs.exclude_zeros(above)
            return floor
        floor += 1 if above_sign >= 0 else -1
    raise LimitError


def _guess_floor(signs: SignOracle, value: Quotient) -> int | None:
    """Return the floor of `value` at one point of the piece."""
    if signs.field.is_constant(value):
        ball = enclose_value(signs.field, value, PRECISIONS[1]).real
        return int(ball.mid().floor().unique_fmpz() or 0) if ball.is_finite() and ball.rad() < 1 else None
    if signs.piece is None:
        return None
    for point in signs.piece.solve_conditions().points[:1]:
        coordinates = {index: convert_rational(coordinate) for index, coordinate in enumerate(point)}
        term = build_term(FLOOR, substitute_variables(signs.terms.convert_real_part(value), coordinates))
        return evaluate_adaptively(term, lambda arithmetic, ball: arithmetic.to_integer(ball)) or 0
    return 0


def find_floor_periods(sides: Iterable[Term], ring: Ring) -> dict[int, int]:
    """Return, for each variable in a polynomial under a floor, a step that changes those polynomials by integers."""
    periods: dict[int, int] = {}
    for term in (term for side in sides for term in list_subterms(side) if term.func == FLOOR):
        for summand in _list_polynomial_parts(term.args[0], ring):
            polynomial = expand_polynomial(summand, ring)
            assert polynomial is not None
            variable_part = polynomial - polynomial.subs(dict.fromkeys(range(ring.size), 0))
            for variable in find_variables(summand):
                periods[variable] = lcm(periods.get(variable, 1), *(int(c.q) for c in variable_part.coeffs()))
    return periods if all(period <= _MAX_PERIOD for period in periods.values()) else {}


def _list_polynomial_parts(term: Term, ring: Ring) -> list[Term]:
    if expand_polynomial(term, ring) is not None:
        return [term]
    return [part for arg in term.args for part in _list_polynomial_parts(arg, ring)]
