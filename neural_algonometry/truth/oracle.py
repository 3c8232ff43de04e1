"""Decide whether an equation is true by an exact proof, or else by a seeded search for a counterexample.

Variables range over the reals that satisfy the conditions. Intermediate values may be complex, on the principal branch.
An equation is true if its sides are defined at the same points, except for isolated poles, and agree there; undefined
if no point has both sides defined; and otherwise false. Some decimals represent rounded values. A conjunction is false
if a member is, and otherwise undefined if a member is.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from ..common.garbage_collection import pause_garbage_collection
from ..common.validation import validate_arguments
from ..expressions.function_evaluations import Rounding, require_equation
from ..expressions.grammar import AND, EQUALITY
from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree
from ..formats.tree_arguments import convert_equation_argument, convert_equations_argument
from ..numeric.adaptive_evaluation import Point, substitute_point
from ..numeric.terms import RATIONAL, intern_leaf, normalize_rational, to_term
from ..numeric.work_budget import DEFAULT_BUDGET
from .domain_verdicts import judge_over_domain
from .equality_verdicts import LinkResult, SearchConfig, get_counterexample, judge_equality
from .search import Verdict as Verdict
from .search import compare_adaptively, decide_equality, search_many_points, search_minimal_points
from .side_comparison import Comparison, Outcome
from .user_function_verdicts import CANNOT_JUDGE, UserFunctionVerdict


class OracleResult(NamedTuple):
    """A verdict with its supporting data."""

    verdict: Verdict
    link: int | None = None  # the index of the first equality of the chain that is not true
    # If false: a point that satisfies the conditions, where the sides differ or only one is defined. It is empty if
    # there is no variable, and None if no rational counterexample is known, as when the sides differ only at pi.
    point: dict[str, Fraction] | None = None
    rounding: Rounding | None = None  # if true but not exact: the coarsest rounding that is required
    user_function_result: UserFunctionVerdict | None = None  # if the equation has user-defined functions
    is_proved: bool = False  # if true: whether every link has an exact proof
    sample_count: int = 0  # if true and unproved: the number of points at which the sides were compared
    cause: str | None = None  # if undefined because a question stayed open: that question
    member: int = 0  # in a conjunction that is not true: the index of the statement that `link` refers to

    @property
    def is_unjudged(self) -> bool:
        """Whether the verdict is UNDEFINED only because a user-defined function has unknown values."""
        return bool(self.user_function_result and self.user_function_result.reason.startswith(CANNOT_JUDGE))


_DEFAULT_CONFIG = SearchConfig()


@validate_arguments(on_error=True)
def judge(equation: EquationTree | str) -> Verdict:
    """Return the verdict on `equation`, within a second for each equals sign. `explain` adds the evidence."""
    return _judge_members(equation, _DEFAULT_CONFIG)[1][-1].verdict


@validate_arguments(equations=object)
def judge_all(equations: Iterable[EquationTree | str]) -> list[Verdict]:
    """Return the verdict on each of `equations`. The values of recurring subexpressions are cached."""
    is_tree_list = isinstance(equations, list) and all(isinstance(row, EquationTree) for row in equations)
    trees = equations if is_tree_list else convert_equations_argument("equations", equations)
    with pause_garbage_collection():  # the caches replace many small acyclic objects, which triggers full collections
        return [judge(tree) for tree in trees]


@validate_arguments(on_error=True)
def isCorrect(equation: EquationTree | str) -> bool:
    """Return whether the verdict on `equation` is true."""
    return judge(equation) is Verdict.TRUE


def judge_precisely(equation: EquationTree | str, *, seed: int) -> Verdict:
    """Return the verdict of a slower search, at high precision and at many points that `seed` determines."""
    return _judge_members(equation, SearchConfig(search_many_points, seed, 20 * DEFAULT_BUDGET))[1][-1].verdict


def judge_with_details(statement: EquationTree | Statement | str, *, trusts_axioms: bool = True) -> OracleResult:
    """Return the verdict of `judge` on `statement`, with the failing link, the counterexample or the rounding.

    If `trusts_axioms` is false, the tables of user-defined functions are checked even against their own axioms.
    """
    equation = statement.tree if isinstance(statement, Statement) else statement
    member, results = _judge_members(equation, SearchConfig(trusts_axioms=trusts_axioms, requires_proof=True))
    last = results[-1]
    if last.verdict is not Verdict.TRUE:
        point = get_counterexample(last) if last.verdict is Verdict.FALSE else None
        return OracleResult(
            last.verdict, len(results) - 1, point, None, last.user_function_result, cause=last.cause, member=member
        )
    roundings = [result.rounding for result in results if result.rounding and not _is_exact(result.rounding)]
    coarsest_rounding = max(roundings, key=lambda rounding: rounding.tolerance, default=None)
    user_function_result = next(filter(None, (result.user_function_result for result in results)), None)
    sample_counts = [result.sample_count for result in results if not result.is_proved]
    return OracleResult(
        Verdict.TRUE,
        None,
        None,
        coarsest_rounding,
        user_function_result,
        not sample_counts,
        min(sample_counts, default=0),
    )


def compare_sides_at(equality: EquationTree, point: Point) -> Outcome:
    """Return the outcome of comparing the sides of `equality` at `point`, with every decimal taken as exact."""
    require_equation(equality)
    left, right = (substitute_point(side, point) for side in equality.args)
    return compare_adaptively(Comparison(left, right, None))


def _judge_members(equation: object, config: SearchConfig) -> tuple[int, list[LinkResult]]:
    """Return the index and link results of the first false member of `equation`, or else of the first undefined one.

    If every member is true, return 0 and the results of all their links.
    """
    tree = equation if isinstance(equation, EquationTree) else convert_equation_argument("equation", equation)
    if tree.func != AND:
        return 0, _judge_links(tree, config)
    all_results: list[LinkResult] = []
    first_undefined = None
    for index, member in enumerate(list_statements(tree)):
        results = _judge_links(member, config)
        if results[-1].verdict is Verdict.FALSE:
            return index, results
        if results[-1].verdict is Verdict.UNDEFINED:
            first_undefined = first_undefined or (index, results)
        all_results += results
    return first_undefined or (0, all_results)


def _judge_links(tree: EquationTree, config: SearchConfig) -> list[LinkResult]:
    """Return the result for each equality of the statement `tree`, up to the first that is not true."""
    if tree.func == EQUALITY:
        return [judge_equality(tree, (), {}, config)]
    statement = Statement.from_tree(tree)
    results = []
    for link in statement.links:
        results.append(judge_over_domain(link, statement.conditions, config))
        if results[-1].verdict is not Verdict.TRUE:
            break
    return results


def _is_exact(rounding: Rounding) -> bool:
    """Return whether the expression of `rounding` equals its decimal exactly."""
    expression, decimal = (
        to_term(rounding.expression, {}),
        intern_leaf(RATIONAL, normalize_rational(rounding.stated_value)),
    )
    if expression.has_user_function:
        return False
    return decide_equality(Comparison(expression, decimal, None), search_minimal_points) is Verdict.TRUE
