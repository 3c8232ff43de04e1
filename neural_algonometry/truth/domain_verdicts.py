"""Judge an equality over a domain that sampling cannot cover: integers, or a set with no interior.

The domain is split into cases, by solving a condition, by enumeration or by residues, and each case is judged in turn.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice

from ..algebra.tree_polynomials import TreeExpander, get_constant, simplify_polynomial
from ..expressions.arithmetic import make_sum
from ..expressions.grammar import IS_INTEGER
from ..expressions.tree import EquationTree, make_constant
from ..numeric.adaptive_evaluation import evaluate_adaptively
from ..numeric.terms import VARIABLE, Term, to_term
from .domain import Domain
from .equality_verdicts import LinkResult, SearchConfig, get_counterexample, judge_equality
from .integer_bounds import Bounds, extract_bounds, find_bounds, find_linear_root, list_integer_points
from .integer_poles import compare_at_point, is_excluded_point, list_singular_nodes
from .residue_classes import find_period, split_residue_classes
from .search import Verdict
from .side_comparison import Outcome
from .subdomains import (
    Case,
    Claim,
    Substitution,
    is_integer_declaration,
    is_proved_empty,
    parametrize_domain,
    restrict_claim,
    substitute_names,
)

NO_INTERIOR = "the domain has no interior, and so cannot be sampled"
TOO_MANY_RESIDUES = "a side may have poles at integers, and there are too many residue classes to check"

_MAX_ENDPOINTS = 8
_ENDPOINT_OFFSET = Fraction(1, 10**15)
_WORK_BUDGET = 30_000  # for all cases of one equality, in nodes
_CASE_OVERHEAD = 10  # in nodes
_SAMPLING_COST_FACTOR = 4  # for a case that still has variables
_MAX_SPLIT_DEPTH = 100  # of a tree, so that substitutions stay within `MAX_DEPTH`
_MAX_SPLIT_NODES = 1_000
_MAX_FLOAT_INTEGER = 2**40  # a range beyond this is shifted to 0, since sample points are floats
_PROBE_OFFSETS = (0, 1, -1, 2, -2, 3, -3)
_MAX_PROBE_CENTRES = 6


def judge_over_domain(equality: EquationTree, conditions: Sequence[EquationTree], config: SearchConfig) -> LinkResult:
    """Judge `equality` under `conditions`."""
    if not conditions:
        return judge_equality(equality, (), {}, config)
    return _CaseAnalysis(config).judge_claim(Claim(equality, tuple(conditions)))


class _CaseAnalysis:
    """Judges a claim and its cases, within one work budget."""

    def __init__(self, config: SearchConfig) -> None:
        self._config = config
        self._budget = _WORK_BUDGET

    def judge_claim(self, claim: Claim) -> LinkResult:
        self._budget -= _get_cost(claim, claim.names)
        if not claim.conditions:
            return judge_equality(claim.equality, (), {}, self._config)
        variables: dict[str, Term] = {}
        for side in claim.equality.args:
            to_term(side, variables)
        domain = Domain.from_trees(claim.conditions, variables)
        is_splittable = self._budget > 0 and _is_splittable(claim)
        solved_cases = parametrize_domain(claim) if is_splittable else None
        has_interior = (
            solved_cases is None
            and domain.has_interior(self._config.seed)
            and all(is_integer_declaration(tree) for tree in claim.conditions if tree.func == IS_INTEGER)
        )
        if has_interior and not claim.integer_names:
            return _judge_with_endpoints(claim, self._config)

        general = _judge_with_endpoints(claim, self._config._replace(requires_proof=True))
        if general.verdict is Verdict.FALSE:
            if not _is_refuted_by_excluded_point(claim, general):
                return general
            general = LinkResult(Verdict.UNDEFINED, None, variables, cause="a side has a pole at a sampled integer")
        if general.is_proved and not list_singular_nodes(claim) and has_interior:
            return general
        if solved_cases is not None:
            result = self._judge_cases(claim, solved_cases, general)
        else:
            result = self._split_integers(claim, general) if is_splittable else None
        if result:
            return result
        if general.verdict is Verdict.TRUE and not general.is_proved and not has_interior:
            return _make_undecided(NO_INTERIOR)
        return general

    def _split_integers(self, claim: Claim, general: LinkResult) -> LinkResult | None:
        """Return the result from the integer cases of `claim`, or None if they add nothing to the result `general`."""
        bounds = find_bounds(claim)
        ranges = {
            name: range(ends.low, ends.high + 1)
            for name, ends in bounds.items()
            if ends.low is not None and ends.high is not None
        }
        if ranges and (cases := self._list_fixed_cases(claim, dict(ranges))) is not None:
            return self._judge_cases(claim, cases, general)

        has_unchecked_poles = False
        for name in bounds:
            period = find_period((claim.equality, *claim.conditions), name, claim.integer_names)
            nearest = extract_bounds(claim, name)[0].clip_value(0)
            offset = nearest if abs(nearest) > _MAX_FLOAT_INTEGER else 0
            if (period or offset) and (period or 1) * _get_cost(claim, ()) <= self._budget:
                cases = list(split_residue_classes(claim, name, period or 1, offset))
                if sum(_get_cost(case.claim, case.claim.names) for case in cases) <= self._budget:
                    return self._judge_cases(claim, cases, general)
            has_unchecked_poles |= bool(find_period(list_singular_nodes(claim), name, claim.integer_names))

        probes = {name: _choose_probe_values(claim, name, ends) for name, ends in bounds.items()}
        for value_count in (None, 7, 3) if probes else ():
            if cases := self._list_fixed_cases(claim, {name: values[:value_count] for name, values in probes.items()}):
                result = self._judge_cases(claim, cases, general)
                if result and result.verdict is Verdict.FALSE:
                    return result
                break
        return _make_undecided(TOO_MANY_RESIDUES) if has_unchecked_poles and general.verdict is Verdict.TRUE else None

    def _list_fixed_cases(self, claim: Claim, values: dict[str, range | list[int]]) -> list[Case] | None:
        """Return a case for each combination of `values` in the domain, or None if they exceed the budget."""
        cost = _get_cost(claim, [name for name in claim.names if name not in values])
        if (points := list_integer_points(claim, values, self._budget // cost)) is None:
            return None
        substitutions = ({name: make_constant(value) for name, value in point.items()} for point in points)
        return [case for substitution in substitutions for case in restrict_claim(claim, substitution)]

    def _judge_cases(self, claim: Claim, cases: Iterable[Case], general: LinkResult) -> LinkResult | None:
        """Return the result for `claim` if `cases` cover its domain, or None if one of them stays undecided."""
        true_results, pole, is_complete = [], None, True
        for case in cases:
            result = self.judge_claim(case.claim)
            if result.verdict is Verdict.FALSE:
                return _make_refutation(claim, case, get_counterexample(result), result)
            if result.verdict is Verdict.TRUE:
                true_results.append(result)
            elif (point := _find_domain_point(case.claim)) is None:
                is_complete &= is_proved_empty(case.claim.conditions)
            else:
                outcome = compare_at_point(case.claim.equality.args[0], case.claim.equality.args[1], point)
                is_complete &= not result.cause and outcome in (Outcome.ONE_UNDEFINED, Outcome.BOTH_UNDEFINED)
                if outcome is Outcome.ONE_UNDEFINED and not pole:
                    refutation = _make_refutation(claim, case, point, result)
                    if claim.integer_names.issuperset(case.substitution):
                        is_excluded = refutation.point is not None and is_excluded_point(claim, refutation.point)
                    else:  # a solution for a real variable, which is one point or an entire curve
                        is_excluded = not case.claim.names
                    pole = None if is_excluded else refutation
            if pole and (true_results or general.verdict is Verdict.TRUE):
                return pole
        if not is_complete or general.user_function_result:  # its result has the reason for the verdict
            return None
        if not true_results:
            return LinkResult(Verdict.UNDEFINED, None, {})
        if general.is_proved:
            return general
        is_proved = all(result.is_proved for result in true_results)
        sample_count = 0 if is_proved else sum(max(1, result.sample_count) for result in true_results)
        rounding = true_results[0].rounding
        return LinkResult(Verdict.TRUE, None, {}, rounding, is_proved=is_proved, sample_count=sample_count)


def _get_cost(claim: Claim, free_names: Sequence[str]) -> int:
    """Return the work of judging a case of `claim` in which the variables `free_names` remain."""
    return (claim.equality.size + _CASE_OVERHEAD) * (_SAMPLING_COST_FACTOR if free_names else 1)


def _is_splittable(claim: Claim) -> bool:
    trees = (claim.equality, *claim.conditions)
    return all(tree.depth <= _MAX_SPLIT_DEPTH and tree.size <= _MAX_SPLIT_NODES for tree in trees)


def _make_undecided(cause: str) -> LinkResult:
    return LinkResult(Verdict.UNDEFINED, None, {}, cause=cause)


def _is_refuted_by_excluded_point(claim: Claim, result: LinkResult) -> bool:
    """Return whether the counterexample of the false `result` is only an excluded pole at an integer."""
    point = get_counterexample(result)
    if not point or result.user_function_result or not claim.integer_names.issuperset(point):
        return False
    outcome = compare_at_point(claim.equality.args[0], claim.equality.args[1], point)
    return outcome is Outcome.ONE_UNDEFINED and is_excluded_point(claim, point)


def _make_refutation(claim: Claim, case: Case, point: dict[str, Fraction] | None, result: LinkResult) -> LinkResult:
    """Return the false result for `claim` from the `result` of its `case`, which fails at `point` if that is known."""
    known = {name: make_constant(value) for name, value in (point or {}).items()}
    # A variable that cancelled from the case can have any value.
    known |= {name: make_constant(1) for name in claim.names if name not in (*case.claim.names, *case.substitution)}
    trees = known | {name: substitute_names(tree, known) for name, tree in case.substitution.items()}
    values = {name: _evaluate_rational(trees[name]) if name in trees else None for name in claim.names}
    if any(value is None for value in values.values()):
        is_known = all(name in trees and not trees[name].extractVars() for name in values)
        cause = (
            "at " + ", ".join(f"{name} = {simplify_polynomial(trees[name])}" for name in values) if is_known else None
        )
        placeholder = to_term(EquationTree("Pi"), {})  # a fixed irrational value, for which no point is reported
        variables = dict.fromkeys(values, placeholder)
        return LinkResult(Verdict.FALSE, None, variables, None, result.user_function_result, cause=cause)
    exact_point = {name: value for name, value in values.items() if value is not None}
    return LinkResult(Verdict.FALSE, None, {}, None, result.user_function_result, point=exact_point)


def _evaluate_rational(tree: EquationTree) -> Fraction | None:
    """Return the value of `tree` if it is constant and known to be rational."""
    if tree.extractVars():
        return None
    if (value := get_constant(TreeExpander().expand_tree(tree))) is not None:
        return value
    integer = evaluate_adaptively(to_term(tree, {}), lambda arithmetic, ball: arithmetic.to_integer(ball))
    return None if integer is None else Fraction(integer)


def _find_domain_point(claim: Claim) -> dict[str, Fraction] | None:
    """Return a rational point that satisfies the conditions of `claim`, or None if none is found."""
    if not claim.names:
        return {}
    variables: dict[str, Term] = {}
    for side in claim.equality.args:
        to_term(side, variables)
    coordinates = Domain.from_trees(claim.conditions, variables).find_point()
    return None if coordinates is None else dict(zip(variables, coordinates, strict=True))


def _choose_probe_values(claim: Claim, name: str, bounds: Bounds) -> list[int]:
    """Return integers within `bounds` near 0, near their ends and near the zeros of the arguments of singular nodes."""
    roots = (find_linear_root(arg, name) for node in list_singular_nodes(claim) for arg in node.args)
    centres = [0, *(end for end in bounds if end is not None), *(root[0] for root in roots if root)]
    clipped = list(dict.fromkeys(map(bounds.clip_value, centres)))[:_MAX_PROBE_CENTRES]
    return list(dict.fromkeys(bounds.clip_value(centre + offset) for offset in _PROBE_OFFSETS for centre in clipped))


def _judge_with_endpoints(claim: Claim, config: SearchConfig) -> LinkResult:
    """Judge `claim` as a whole. Unless that settles it, also judge it at and beside the endpoints of its conditions."""
    result = judge_equality(claim.equality, claim.conditions, {}, config)
    if result.verdict is Verdict.FALSE or result.is_proved or not _is_splittable(claim):
        return result
    is_piecewise = (
        result.comparison is None or result.comparison.left.is_piecewise or result.comparison.right.is_piecewise
    )
    if not is_piecewise and not result.user_function_result:
        return result
    for substitution in islice(_iterate_endpoints(claim), _MAX_ENDPOINTS):
        for case in restrict_claim(claim, substitution):
            case_result = judge_equality(*case.claim, {}, config._replace(requires_proof=False))
            if case_result.verdict is Verdict.FALSE:
                return _make_refutation(claim, case, get_counterexample(case_result), case_result)
    return result


def _iterate_endpoints(claim: Claim) -> Iterator[Substitution]:
    """Yield the constant bounds of real variables: a point just inside each, and each irrational closed one."""
    integer_names = claim.integer_names
    for condition in claim.conditions:
        if condition.func not in ("Lt", "Le", "Gt", "Ge"):
            continue
        lesser, greater = condition.args if condition.func in ("Lt", "Le") else condition.args[::-1]
        for variable, bound, offset in ((greater, lesser, _ENDPOINT_OFFSET), (lesser, greater, -_ENDPOINT_OFFSET)):
            if variable.func == VARIABLE and variable.varname not in integer_names and not bound.extractVars():
                yield {variable.varname: make_sum([bound, make_constant(offset)])}
                if condition.func in ("Le", "Ge") and _evaluate_rational(bound) is None:
                    yield {variable.varname: bound}
