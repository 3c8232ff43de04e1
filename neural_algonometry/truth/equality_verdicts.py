"""Judge one equality under its conditions, by a proof where there is one and otherwise by sampling."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ..expressions.function_evaluations import Rounding, find_rounding_claim, has_paper_format
from ..expressions.tree import EquationTree
from ..numeric.adaptive_evaluation import is_terminating_decimal
from ..numeric.sample_points import Sample, get_coordinates, get_exact_coordinate
from ..numeric.terms import VARIABLE, Term, to_term
from ..numeric.work_budget import DEFAULT_BUDGET
from .domain import Domain
from .exact_decisions import Decision, decide_exactly, decide_without_sample, is_rounding_proved
from .search import (
    SearchStrategy,
    Verdict,
    decide_equality,
    search_minimal_points,
)
from .side_comparison import Comparison, Outcome
from .user_function_verdicts import UserFunctionVerdict, judge_with_user_functions

_MISMATCH_OUTCOMES = (Outcome.DIFFER, Outcome.ONE_UNDEFINED)


class SearchConfig(NamedTuple):
    strategy: SearchStrategy = search_minimal_points
    seed: int | None = None
    budget: int = DEFAULT_BUDGET
    trusts_axioms: bool = True
    requires_proof: bool = False  # whether to attempt a proof even where it cannot change the verdict


class LinkResult(NamedTuple):
    """The result of judging one equality."""

    verdict: Verdict
    comparison: Comparison | None  # None if no point satisfies the conditions
    variables: dict[str, Term]
    rounding: Rounding | None = None
    user_function_result: UserFunctionVerdict | None = None
    is_proved: bool = False
    sample_count: int = 0  # if true and unproved: the number of points at which the sides were compared
    cause: str | None = None  # if undefined because a question stayed open: that question
    point: dict[str, Fraction] | None = None  # a counterexample that is not in `comparison`


def judge_equality(
    equality: EquationTree, conditions: Sequence[EquationTree], variables: dict[str, Term], config: SearchConfig
) -> LinkResult:
    """Judge `equality` under `conditions`. `variables` holds any fixed values, and the free variables are added."""
    left, right = to_term(equality.args[0], variables), to_term(equality.args[1], variables)
    rounding = None if left.has_variables or right.has_variables else find_rounding_claim(equality)
    domain = Domain.from_trees(conditions, variables) if conditions else None
    sample = domain.get_sample(config.seed) if domain else config.seed
    has_user_function = left.has_user_function or right.has_user_function
    if domain and not sample:
        if has_user_function:
            return LinkResult(Verdict.UNDEFINED, None, variables)
        return _convert_decision(decide_without_sample(left, right, domain), None, variables)
    if rounding and not has_paper_format(equality):
        expression = left if rounding.expression is equality.args[0] else right
        rounding = None if is_terminating_decimal(expression) else rounding
    comparison = Comparison(left, right, rounding.tolerance if rounding else None, sample, config.budget)
    if has_user_function:
        result = judge_with_user_functions(
            equality, comparison, len(variables), domain, trusts_axioms=config.trusts_axioms
        )
        return LinkResult(result.verdict, comparison, variables, rounding, result, sample_count=result.sample_count)
    if rounding:
        verdict = decide_equality(comparison, config.strategy, len(variables), domain)
        is_proved = config.requires_proof and verdict is Verdict.TRUE and is_rounding_proved(comparison)
        return LinkResult(verdict, comparison, variables, rounding, is_proved=is_proved, sample_count=1)
    decision = decide_exactly(comparison, config.strategy, len(variables), domain, requires_proof=config.requires_proof)
    return _convert_decision(decision, comparison, variables)


def _convert_decision(decision: Decision, comparison: Comparison | None, variables: dict[str, Term]) -> LinkResult:
    verdict, is_proved, sample_count, cause, coordinates = decision
    point = None
    if coordinates is not None and all(term.func == VARIABLE for term in variables.values()):
        point = {name: coordinates[int(term.value)] for name, term in variables.items()}
    return LinkResult(verdict, comparison, variables, None, None, is_proved, sample_count, cause, point)


def get_counterexample(result: LinkResult) -> dict[str, Fraction] | None:
    """Return the `point` of a `OracleResult` for a false `result`."""
    if result.point is not None:
        return result.point
    if not result.variables:
        return {}
    if any(term.func != VARIABLE for term in result.variables.values()):
        return None
    if result.user_function_result:
        values = (Fraction(str(value)) for value in result.user_function_result.point or ())
        return dict(zip(result.variables, values, strict=False))
    mismatch_points = result.comparison.mismatch_points if result.comparison else {}
    mismatch = next((mismatch_points[outcome] for outcome in _MISMATCH_OUTCOMES if outcome in mismatch_points), None)
    if mismatch is None:
        return None
    sample, point = mismatch
    return {name: _get_rational_coordinate(sample, int(term.value), point) for name, term in result.variables.items()}


@lru_cache(maxsize=1 << 10)  # most false equations differ at the first point
def _get_rational_coordinate(sample: Sample, variable: int, point: int) -> Fraction:
    exact = get_exact_coordinate(sample, variable, point)
    if exact is not None:
        return exact
    # A generic coordinate is slightly greater than its float, which may be an integer and so a zero of sin(pi*x).
    return Fraction(float(get_coordinates(sample, variable)[point])) * (1 + Fraction(1, 2**56))
