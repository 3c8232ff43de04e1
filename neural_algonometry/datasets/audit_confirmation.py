"""Decide whether a verdict is certain enough to overwrite a label."""

from __future__ import annotations

from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree
from ..numeric.precision import Float64Backend
from ..numeric.work_budget import COST_FACTORS
from ..truth.counterexamples import PointChecker
from ..truth.oracle import OracleResult, Verdict, judge_precisely
from ..truth.side_comparison import UNDECIDED, Outcome

_HIGH_PRECISIONS = tuple(bits for bits in COST_FACTORS if bits > Float64Backend.bits)


def is_confirmed(equation: EquationTree, result: OracleResult) -> bool:
    """Return whether `result`, on `equation`, has a proof or a counterexample that holds at high precision."""
    if result.verdict is not Verdict.FALSE:
        return result.is_proved
    if not result.point:  # there is no variable or no rational counterexample, and a decimal may be a rounded value
        return judge_precisely(equation, seed=1) is Verdict.FALSE
    statement = Statement.from_tree(list_statements(equation)[result.member])
    checker = PointChecker(statement.links[result.link or 0], statement.conditions)
    if not result.point.keys() >= set(checker.variables):
        return False
    outcomes = (checker.compare_at(result.point, bits) for bits in _HIGH_PRECISIONS)
    decided = next((outcome for outcome in outcomes if outcome not in UNDECIDED), None)
    return decided in (Outcome.DIFFER, Outcome.ONE_UNDEFINED)
