"""Exact bounds on the integer variables of a claim, and the integer points that lie within them."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from ..algebra.tree_polynomials import TreeExpander, make_variable
from ..expressions.arithmetic import make_power, make_product
from ..expressions.grammar import IS_INTEGER
from ..expressions.tree import EquationTree, make_constant
from ..numeric.adaptive_evaluation import evaluate_adaptively
from ..numeric.balls import Arithmetic, Ball
from ..numeric.terms import Exact, to_term
from .subdomains import Claim, get_excess, is_proved_empty, is_satisfied_at, make_relation

_INEQUALITIES = ("Lt", "Le", "Gt", "Ge")
_TRIAL_BOUNDS = (12, 120)  # magnitudes that are tested as bounds under nonlinear conditions
_MAX_BOUND_BITS = 3_000  # so that a bound fits in a leaf


class Bounds(NamedTuple):
    """A closed interval of integers. None is an infinite end."""

    low: int | None = None
    high: int | None = None

    @property
    def value_count(self) -> int | None:
        return None if self.low is None or self.high is None else max(0, self.high - self.low + 1)

    def clip_value(self, value: int) -> int:
        """Return the integer of the interval that is nearest to `value`."""
        value = value if self.low is None else max(value, self.low)
        return value if self.high is None else min(value, self.high)

    def build_conditions(self, name: str) -> Iterator[EquationTree]:
        """Yield the conditions that the variable `name` is an integer of the interval."""
        yield EquationTree(IS_INTEGER, [make_variable(name)])
        for relation, end in zip(("Ge", "Le"), self, strict=True):
            if end is not None:
                yield make_relation(relation, make_variable(name), end)


class _Inequality(NamedTuple):
    """`constant + sum(slopes[name] * name) >= 0`, or `> 0` if it is strict."""

    slopes: dict[str, Fraction]
    constant: Fraction
    is_strict: bool = False


def find_linear_root(expression: EquationTree, name: str) -> tuple[int, bool, bool] | None:
    """Return the floor of the root of `expression`, whether the root is an integer, and whether the slope is positive.

    Return None unless `expression` is real and linear in the variable `name`, and has no other variable.
    """
    expander = TreeExpander()
    powers = expander.collect_powers(expander.expand_tree(expression), name)
    if not powers or max(powers) != 1 or list(expression.extractVars()) != [name]:
        return None
    constant, slope = (expander.build_tree(powers.get(degree, {})) for degree in (0, 1))

    def read_floor(arithmetic: Arithmetic, ball: Ball) -> tuple[int, bool] | None:
        if ball.exact is not None:
            return floor(ball.exact), ball.exact.denominator == 1
        if ball.log2_magnitude > _MAX_BOUND_BITS or not arithmetic.is_real(ball):
            return None
        if (integer := arithmetic.to_integer(ball)) is not None:
            return integer, True
        return int(ball.value.real) - (ball.value.real < 0), False

    root = evaluate_adaptively(
        to_term(make_product([make_constant(-1), constant, make_power(slope, -1)]), {}), read_floor
    )
    sign = evaluate_adaptively(to_term(slope, {}), Arithmetic.get_sign)
    return (*root, sign > 0) if root and sign and root[0].bit_length() <= _MAX_BOUND_BITS else None


def extract_bounds(claim: Claim, name: str) -> tuple[Bounds, tuple[EquationTree, ...]]:
    """Return the bounds that are equivalent to the linear conditions on the integer `name` alone, and the others."""
    lows, highs, others = [], [], []
    for condition in claim.conditions:
        if condition.func in _INEQUALITIES and (root := find_linear_root(get_excess(condition), name)):
            root_floor, is_integer, is_increasing = root
            is_included = is_integer and condition.func in ("Le", "Ge")
            if is_increasing:
                lows.append(root_floor if is_included else root_floor + 1)
            else:
                highs.append(root_floor - 1 if is_integer and not is_included else root_floor)
        elif condition != EquationTree(IS_INTEGER, [make_variable(name)]):
            others.append(condition)
    return Bounds(max(lows, default=None), min(highs, default=None)), tuple(others)


def find_bounds(claim: Claim) -> dict[str, Bounds]:
    """Return bounds that contain the domain of `claim`, for each of its integer variables."""
    names, integer_names = claim.names, claim.integer_names
    ends: dict[tuple[str, int], Exact] = {}  # the upper bound of `sign * name`, by (name, sign)
    for name in integer_names:
        for sign, end in zip((-1, 1), extract_bounds(claim, name)[0], strict=True):
            if end is not None:
                ends[name, sign] = sign * end
    inequalities = {tree: _parse_inequality(tree) for tree in claim.conditions if tree.func in _INEQUALITIES}
    for _ in names:  # each sweep extends a bound by at least one more variable
        for inequality in filter(None, inequalities.values()):
            _propagate_bounds(inequality, ends, integer_names)
    nonlinear_names = {name for tree, linear in inequalities.items() if not linear for name in tree.extractVars()}
    for name in sorted(integer_names & nonlinear_names):
        for sign in (-1, 1):
            if (name, sign) not in ends and (end := _find_nonlinear_bound(claim, name, sign)):
                ends[name, sign] = end
    return {
        name: Bounds(*(sign * floor(ends[name, sign]) if (name, sign) in ends else None for sign in (-1, 1)))
        for name in names
        if name in integer_names
    }


def _parse_inequality(condition: EquationTree) -> _Inequality | None:
    """Return `condition` as a linear inequality with rational coefficients, or None if it is not one."""
    expander = TreeExpander()
    terms = dict(expander.expand_tree(get_excess(condition)))
    constant, slopes = terms.pop((), Fraction(0)), {}
    for ((key, exponent), *other_powers), slope in terms.items():
        if other_powers or exponent != 1 or expander.atoms[key].func != "Symbol":
            return None
        slopes[expander.atoms[key].varname] = slope
    return _Inequality(slopes, constant, condition.func in ("Lt", "Gt"))


def _propagate_bounds(
    inequality: _Inequality, ends: dict[tuple[str, int], Exact], integer_names: frozenset[str]
) -> None:
    """Tighten `ends` in place, for each variable of `inequality` whose other variables are bounded."""
    signs = {name: 1 if slope > 0 else -1 for name, slope in inequality.slopes.items()}
    for name, slope in inequality.slopes.items():
        others = [other for other in signs if other != name]
        if all((other, signs[other]) in ends for other in others):
            total = sum(abs(inequality.slopes[other]) * ends[other, signs[other]] for other in others)
            end: Exact = (inequality.constant + total) / abs(slope)
            if name in integer_names:
                end = ceil(end) - 1 if inequality.is_strict else floor(end)
            ends[name, -signs[name]] = min(end, ends.get((name, -signs[name]), end))


def _find_nonlinear_bound(claim: Claim, name: str, sign: int) -> int | None:
    """Return the least of `_TRIAL_BOUNDS` that is proved to bound `sign * name`, or None."""
    relations = [tree for tree in claim.conditions if tree.func != IS_INTEGER]
    return next(
        (
            bound
            for bound in _TRIAL_BOUNDS
            if is_proved_empty(
                [*relations, make_relation("Gt" if sign > 0 else "Lt", make_variable(name), sign * bound)]
            )
        ),
        None,
    )


def list_integer_points(
    claim: Claim, values: dict[str, range | list[int]], max_count: int
) -> list[dict[str, int]] | None:
    """Return the points of the Cartesian product of `values` that violate no condition on those variables alone.

    Return None if more than `max_count` points of some of the variables do, or ten times as many are tested.
    """
    points: list[dict[str, int]] = [{}]
    known_names: set[str] = set()
    for name, candidates in values.items():
        known_names.add(name)
        if len(points) * len(candidates[: 10 * max_count + 1]) > 10 * max_count:
            return None
        conditions = [
            tree for tree in claim.conditions if name in (used := tree.extractVars()) and known_names >= set(used)
        ]
        extended = ({**point, name: value} for point in points for value in candidates)
        points = [point for point in extended if is_satisfied_at(conditions, point)]
        if len(points) > max_count:
            return None
    return points
