"""The reported wrong verdicts, and planted cases of each kind. `PLANTED_CASE_COUNT=200` runs the full number."""

import json
import os
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest

from benchmarks.mpmath_reference import Agreement, compare_with_mpmath, is_satisfied_by_mpmath
from benchmarks.soundness import refute_with_mpmath
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.truth.evidence import explain
from tests.neural_algonometry.truth.planted_cases import GENERATORS

CASE_COUNT = int(os.environ.get("PLANTED_CASE_COUNT", 8))
PRECISIONS = tuple(2**exponent for exponent in range(8, 20))  # the highest are for integers of thousands of digits
ROWS = [
    row
    for row in map(json.loads, (Path(__file__).parents[2] / "cases" / "faults_verdicts.jsonl").read_text().splitlines())
    if not row.get("functions")
]
# The kinds whose question may stay open, as their rows state.
UNDECIDABLE_KINDS = {row["kind"] for row in ROWS if "undefined" in row["answer"]}


def find_evidence_error(text, evidence):
    """Return what mpmath finds wrong with the counterexample or the remarks of `evidence`, or None."""
    statement = Statement.from_tree(evidence.equation)
    if evidence.verdict != "false" or evidence.point is None:
        return None
    point = {name: Fraction(value) for name, value in evidence.point.items()}
    if not all(is_satisfied_by_mpmath(condition, point) for condition in statement.conditions):
        return "the point violates a condition"
    if compare_with_mpmath(statement.sides, point, PRECISIONS) not in (Agreement.DIFFERENT, Agreement.ONE_UNDEFINED):
        return "the point is not a counterexample"
    if (
        evidence.holds_for
        and refute_with_mpmath(Statement.from_tree(parse_equation(f"{text} for {evidence.holds_for}")))[0]
    ):
        return "holds_for is wrong"
    if evidence.fails_only_there:
        ((name, value),) = point.items()
        is_integer = any(condition.func == "IsInteger" for condition in statement.conditions)
        steps = range(1, 61) if is_integer else [Fraction(1, 10**digits) for digits in range(30)]
        for other in ({name: value + sign * step} for step in steps for sign in (1, -1)):
            is_in_domain = all(is_satisfied_by_mpmath(condition, other) for condition in statement.conditions)
            if is_in_domain and compare_with_mpmath(statement.sides, other) in (
                Agreement.DIFFERENT,
                Agreement.ONE_UNDEFINED,
            ):
                return "fails_only_there is wrong"
    return None


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["input"])
def test_a_reported_equation_gets_an_expected_verdict(row):
    evidence = explain(row["input"])
    assert evidence.verdict in row["answer"]
    assert find_evidence_error(row["input"], evidence) is None


def test_every_kind_without_callables_has_a_generator():
    assert {row["kind"] for row in ROWS} == set(GENERATORS)


@pytest.mark.parametrize("kind", GENERATORS)
def test_planted_cases_get_no_wrong_verdict_or_evidence(kind):
    rng, cases = Random(kind), {}
    while len(cases) < CASE_COUNT:
        text, is_true = GENERATORS[kind](rng)
        cases[text] = "true" if is_true else "false"
    errors, undefined_count = [], 0
    for text, expected in cases.items():
        evidence = explain(text)
        if evidence.verdict == "undefined" and kind in UNDECIDABLE_KINDS:
            undefined_count += 1
        elif error := f"expected {expected}" if evidence.verdict != expected else find_evidence_error(text, evidence):
            errors.append(f"{error}: {evidence!r}")
    print(f"{kind}: {len(cases)} cases, {undefined_count} undefined, {len(errors)} wrong", *errors, sep="\n")
    assert not errors
    assert undefined_count <= len(cases) // 2
