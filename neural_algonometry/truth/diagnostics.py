"""Diagnostics for an equality that is not true: a domain on which it holds, or the subexpression that is undefined.

Float64 comparisons only select the candidate domains. A domain is reported only if the equality is proved on it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from math import inf, pi
from typing import NamedTuple

from ..algebra.tree_polynomials import make_variable
from ..expressions.grammar import EQUALITY, IS_INTEGER, RELATIONS
from ..expressions.literals import get_exact_value
from ..expressions.operators import OPERATORS
from ..expressions.statements import attach_conditions
from ..expressions.tree import EquationTree, make_constant
from ..formats.parsing import parse_expression
from ..numeric.terms import Exact, to_term
from .counterexamples import Point, PointChecker
from .oracle import Verdict, compare_sides_at, judge, judge_with_details
from .search import compare_adaptively
from .side_comparison import Comparison, Outcome
from .subdomains import substitute_names

_MAX_DIAGNOSED_NODES = 120  # a larger equation has no obvious domain of validity
_MAX_JUDGED_INTERVALS = 4
_MAX_SEARCHED_NODES = 60_000  # in the search for an undefined subexpression
_MAX_ENDPOINT = 10**6
_NEARBY_OFFSET = Fraction(1, 64)
_AGREEMENTS = (Outcome.AGREE, Outcome.CLOSE)
_MULTIPLES_OF_PI: dict[Exact | float, str] = {-pi / 2: "-pi/2", pi / 2: "pi/2", pi: "pi"}
_GENERIC_POSITIVE, _GENERIC_NEGATIVE = Fraction(27, 16), Fraction(-5, 8)


class _Interval(NamedTuple):
    """An open interval on which an equality may hold."""

    low: Exact | float  # a float is infinite, or a key of _MULTIPLES_OF_PI
    high: Exact | float
    interior_point: Fraction  # a generic value
    related_functions: tuple[str, ...] = ()  # if not empty, the equality must contain one of these

    @property
    def endpoints(self) -> dict[str, str]:
        """The text of each finite endpoint, by the relation of the variable to it."""
        ends = {"Gt": self.low, "Lt": self.high}
        return {relation: _MULTIPLES_OF_PI.get(end, str(end)) for relation, end in ends.items() if -inf < end < inf}

    def format_condition(self, name: str, is_closed: bool) -> str:
        """Return the condition that the variable `name` is in the interval, as text."""
        endpoints, or_equal = self.endpoints, "=" if is_closed else ""
        if len(endpoints) == 2:
            return f"{endpoints['Gt']} <{or_equal} {name} <{or_equal} {endpoints['Lt']}"
        ((relation, endpoint),) = endpoints.items()
        return f"{name} {RELATIONS[relation]}{or_equal} {endpoint}"

    def build_conditions(self, name: str) -> list[EquationTree]:
        """Return the conditions that the variable `name` is in the interval, as trees."""
        variable = make_variable(name)
        return [EquationTree(relation, (variable, parse_expression(end))) for relation, end in self.endpoints.items()]

    def is_refuted_at(self, value: Exact) -> bool:
        """Return whether a counterexample at `value` excludes the interval. One at a nonzero endpoint does."""
        return self.low <= value <= self.high if value else self.low < 0 < self.high


_INTERVALS = (
    _Interval(0, inf, _GENERIC_POSITIVE),
    _Interval(-pi / 2, pi / 2, _GENERIC_NEGATIVE, ("sin", "cos", "tan")),
    _Interval(0, pi, _GENERIC_POSITIVE, ("sin", "cos", "cot")),
    _Interval(-inf, 0, _GENERIC_NEGATIVE),
    _Interval(-1, 1, _GENERIC_NEGATIVE),
    _Interval(1, inf, _GENERIC_POSITIVE),
)


class Validity(NamedTuple):
    """Where a false equality holds."""

    fails_only_there: bool = False  # the counterexample is the only one
    holds_for: str | None = None  # conditions that make it true, in the syntax that follows `for`


def diagnose_validity(checker: PointChecker, counterexample: Point) -> Validity:
    """Return where the equality of `checker`, which is false at `counterexample`, holds."""
    if not counterexample or checker.equality.size > _MAX_DIAGNOSED_NODES:
        return Validity()
    names = _list_branch_cut_variables(checker.equality)
    has_integers = any(condition.func == IS_INTEGER for condition in checker.conditions)
    if (names or has_integers) and _is_only_counterexample(checker, counterexample, has_integers):
        return Validity(fails_only_there=True)
    return Validity(holds_for=None if checker.conditions else _find_valid_domain(checker, names, counterexample))


def _find_valid_domain(checker: PointChecker, names: Sequence[str], counterexample: Point) -> str | None:
    """Return conditions that make the equality true: integer variables, or one interval for the variables `names`."""
    equality = checker.equality
    fractional_names = [name for name, value in counterexample.items() if value.denominator > 1]
    are_integers = [EquationTree(IS_INTEGER, [make_variable(name)]) for name in fractional_names]
    if are_integers and any(map(_is_integer_sensitive, equality.preOrder())) and _is_proved(equality, are_integers):
        return ", ".join(f"integer {name}" for name in fractional_names)
    if not names:
        return None
    for interval in islice(_iterate_candidate_intervals(checker, names, counterexample), _MAX_JUDGED_INTERVALS):
        if _is_proved(equality, (condition for name in names for condition in interval.build_conditions(name))):
            is_closed = len(names) == 1 and _is_true_at_endpoints(equality, names[0], interval)
            return ", ".join(interval.format_condition(name, is_closed) for name in names)
    return None


def is_true_in_base_ten(equality: EquationTree, conditions: Sequence[EquationTree]) -> bool:
    """Return whether `equality` has natural logarithms, and is true under `conditions` if they have base 10."""

    def replace_base(node: EquationTree, args: Sequence[EquationTree]) -> EquationTree:
        is_natural_logarithm = node.func == "log" and args[1].func == "Exp1"
        return node.replace_args((args[0], make_constant(10)) if is_natural_logarithm else args)

    if equality.size > _MAX_DIAGNOSED_NODES or (rebased := equality.fold(replace_base)) is equality:
        return False
    return judge(attach_conditions(rebased, conditions)) is Verdict.TRUE


def _is_only_counterexample(checker: PointChecker, counterexample: Point, has_integers: bool) -> bool:
    """Return whether the equality has one variable, and is proved everywhere except at `counterexample`."""
    if len(counterexample) != 1:
        return False
    ((name, value),) = counterexample.items()
    if not has_integers and checker.has_float_difference({name: value + _NEARBY_OFFSET}):
        return False
    # Without one pole, the next one could be isolated, and so be excluded from the proof.
    if compare_sides_at(checker.equality, {name: Fraction(value)}) is not Outcome.DIFFER:
        return False
    exclusion = EquationTree("Ne", (make_variable(name), make_constant(value)))
    return _is_proved(checker.equality, (*checker.conditions, exclusion))


def _is_proved(equality: EquationTree, conditions: Iterable[EquationTree] = ()) -> bool:
    return judge_with_details(attach_conditions(equality, conditions)).is_proved


def _is_integer_sensitive(node: EquationTree) -> bool:
    """Return whether `node` is pi or has a variable exponent. Without either, agreement at integers is coincidence."""
    return node.func == "Pi" or (node.func == "Pow" and bool(node.args[1].extractVars()))


def _list_branch_cut_variables(equality: EquationTree) -> list[str]:
    """Return the variables in an argument with a branch cut or a corner. An exponent has one only if its base is 0."""
    names: dict[str, None] = {}
    pending = [(equality, False)]
    while pending:
        node, is_under_cut = pending.pop()
        if node.func == "Pow":
            base, exponent = node.args
            has_integer_exponent = exponent.func in ("Integer", "One", "NegativeOne")
            pending += [(exponent, base.varname == "0"), (base, is_under_cut or not has_integer_exponent)]
        elif node.args:
            has_cut = node.func in OPERATORS and bool(OPERATORS[node.func].breakpoints)
            pending += [(child, is_under_cut or has_cut) for child in node.args[::-1]]
        elif is_under_cut and node.func == "Symbol":
            names[node.varname] = None
    return list(names)


def _iterate_candidate_intervals(
    checker: PointChecker, names: Sequence[str], counterexample: Point
) -> Iterator[_Interval]:
    """Yield the intervals for `names` that exclude `counterexample`, and at whose interior point the sides agree."""
    nodes = checker.equality.preOrder()
    function_names = {node.func for node in nodes}
    failing_values = [counterexample[name] for name in names]
    agrees_at: dict[Fraction, bool] = {}
    for interval in (*(_list_half_lines(nodes) if len(names) == 1 else ()), *_INTERVALS):
        if all(map(interval.is_refuted_at, failing_values)):
            continue
        if interval.related_functions and function_names.isdisjoint(interval.related_functions):
            continue
        if (value := interval.interior_point) not in agrees_at:
            point = {name: value + _NEARBY_OFFSET * index for index, name in enumerate(checker.variables)}
            agrees_at[value] = not checker.has_float_difference(point) and checker.compare_at(point) in _AGREEMENTS
        if agrees_at[value]:
            yield interval


def _list_half_lines(nodes: Iterable[EquationTree]) -> list[_Interval]:
    """Return the half-lines on both sides of the zero of x + c, if `nodes` has exactly one, as in abs(x - 2)."""
    zeros = set()
    for node in nodes:
        if node.func == "Add" and node.args[0].func == "Symbol":
            term, sign = node.args[1], -1
            if term.func == "Mul" and term.args[0].func == "NegativeOne":
                term, sign = term.args[1], 1
            if (value := get_exact_value(term)) and abs(value) < _MAX_ENDPOINT:
                zeros.add(sign * value)
    if len(zeros) != 1:
        return []
    (zero,) = zeros
    return [_Interval(zero, inf, zero + _GENERIC_POSITIVE), _Interval(-inf, zero, zero - _GENERIC_POSITIVE)]


def _is_true_at_endpoints(equality: EquationTree, name: str, interval: _Interval) -> bool:
    """Return whether `equality` is proved with each endpoint of `interval` substituted for the variable `name`.

    A closed condition would not show this: the oracle ignores isolated poles, such as 0 in log(x**2) = 2*log(x).
    """
    endpoints = map(parse_expression, interval.endpoints.values())
    return all(_is_proved(substitute_names(equality, {name: endpoint})) for endpoint in endpoints)


def find_undefined_subexpression(equality: EquationTree, conditions: Sequence[EquationTree]) -> EquationTree | None:
    """Return a minimal subexpression that is undefined wherever `conditions` hold, or None if neither side is."""
    node, searched_count = equality, 0
    while searched_count < _MAX_SEARCHED_NODES:
        searched_count += node.size
        undefined_children = (child for child in node.args if is_never_defined(child, conditions))
        if (child := next(undefined_children, None)) is None:
            break
        node = child
    return None if node is equality else node


def is_never_defined(expression: EquationTree, conditions: Sequence[EquationTree]) -> bool:
    """Return whether the oracle finds no point that meets `conditions` and at which `expression` has a value."""
    return judge(attach_conditions(EquationTree(EQUALITY, (expression, expression)), conditions)) is Verdict.UNDEFINED


def is_beyond_limits(expression: EquationTree) -> bool:
    """Return whether `expression` has no value only because it exceeds the oracle's range or precision."""
    term = to_term(expression, {})
    return compare_adaptively(Comparison(term, term, None)) is Outcome.UNKNOWN
