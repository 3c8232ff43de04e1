import json

import numpy as np
import pytest

from neural_algonometry import parse_expression
from neural_algonometry.algebra.complexity import compute_structure_key
from neural_algonometry.common.bundled_data import SCHOOL_BLANKS
from nn_tree import Verifier
from nn_tree.models.interface import Model


class ConstantModel(Model):
    reads_numbers = True

    def logits(self, equations):
        return np.zeros(len(equations))

    def create_candidate_scorer(self, candidates):
        return lambda equations: (np.zeros(len(candidates)) for _ in equations)


@pytest.fixture(scope="module")
def verifier():
    return Verifier()


def list_true_candidates(verifier, question):
    completions = verifier.complete(question)
    true = [completion for completion in completions if completion.filled]
    assert true == completions[: len(true)]
    assert [completion.rank for completion in completions] == list(range(1, 11))
    return [str(completion.candidate) for completion in true]


def test_the_expected_completion_is_first_for_90_percent_of_school_blanks(verifier):
    rows = [json.loads(line) for line in SCHOOL_BLANKS.read_text().splitlines()]
    firsts = [verifier.complete(row["equation"], top=1)[0].candidate for row in rows]
    missed = {
        row["equation"]: str(first)
        for row, first in zip(rows, firsts, strict=True)
        if compute_structure_key(first)
        not in {compute_structure_key(parse_expression(answer)) for answer in row["answers"]}
    }
    assert len(rows) == 60
    assert len(missed) <= 6, missed


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("7*8 = _", ["56"]),
        ("sin(pi/6) = _", ["1/2"]),
        ("(x+1)^2 = x^2 + _ + 1", ["2*x"]),
        ("sin(2x) = _*cos(x)", ["2*sin(x)"]),
        ("_**2 = 9", ["3", "-3"]),
        ("cos(_) = -1/2", ["2*pi/3", "-2*pi/3"]),
        ("x*y = y*_", ["x"]),
        ("_ = x", ["x"]),
        ("x + 1 = _", []),
        ("3/8 = _", ["0.375"]),
        ("1.5 + _ = 10.25", ["8.75"]),
        ("sin(1.2) = _", ["0.93"]),
        ("10^_ = 0.001", ["-3"]),
        ("2^100 = _", [str(2**100)]),
        ("x^2 - x - 6 = _", ["(x + 2)*(x - 3)"]),
        ("1*_ = (x + 1)^2", ["x**2 + 2*x + 1"]),
        ("sin(x - y) = _", ["sin(x)*cos(y) - cos(x)*sin(y)"]),
        ("sqrt(x^2) = _ for x < 0", ["-x"]),
        ("x + x + x = _ = 4x - x", ["3*x"]),
        ("binomial(_, 2) = 105", ["15"]),
    ],
)
def test_each_solution_is_returned_once_in_its_simplest_form(question, expected, verifier):
    assert list_true_candidates(verifier, question) == expected


def test_an_undefined_candidate_is_not_returned(verifier):
    assert {completion.filled.verdict for completion in verifier.complete("7*8 = _")} == {"true", "false"}


def test_solutions_rank_first_with_a_constant_model():
    assert list_true_candidates(Verifier(ConstantModel()), "sin(_) = 1/2")[:2] == ["pi/6", "5*pi/6"]


def test_given_candidates_are_all_ranked_though_they_repeat_the_other_side(verifier):
    given = ["7*8", "8*7", "56", "3"]
    assert sorted(str(each.candidate) for each in verifier.complete("7*8 = _", candidates=given)) == sorted(given)


def test_candidates_respect_the_depth_limit(verifier):
    deep = f"{'sin(' * 200}%s{')' * 200}"
    assert str(verifier.first_true(f"{deep % '_'} = {deep % 'x'}").candidate) == "x"
