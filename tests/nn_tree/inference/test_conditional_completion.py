import json

import pytest

from neural_algonometry import parse_expression
from nn_tree import Verifier, complete


@pytest.fixture(scope="module")
def verifier():
    return Verifier()


@pytest.mark.parametrize(
    ("equation", "expected", "conditions"),
    [
        ("log(a*b) = log(a) + _", "log(b)", "a > 0, b > 0"),
        ("sqrt(a*b) = sqrt(a)*_", "sqrt(b)", "a > 0, b > 0"),
        ("log(x^3) = _*log(x)", "3", "x > 0"),
        ("log(a/b) = log(a) - _", "log(b)", "a > 0, b > 0"),
        ("(a*b)^c = a^c*_", "b^c", "a > 0, b > 0"),
        ("(a/b)^n = _/b^n", "a^n", "a > 0, b > 0"),
        ("(a^b)^c = a^_", "b*c", "a > 0"),
        ("log(a) + log(b) = log(_)", "a*b", "a > 0, b > 0"),
        ("log(a*b) = log(a) + _ for a > 0", "log(b)", "a > 0"),
        ("(a*b)^c = a^c*_ for c > 1", "b^c", "c > 1, a > 0, b > 0"),
        ("sqrt(x^2) = _", "abs(x)", ""),
        ("sqrt(x)*_ = x", "sqrt(x)", ""),
    ],
)
def test_the_simple_solution_comes_first_with_the_conditions_that_it_needs(equation, expected, conditions, verifier):
    (first,) = verifier.complete(equation, top=1)
    assert first.candidate == parse_expression(expected)
    assert first.filled.verdict == "true"
    assert str(first.filled.equation).partition(" for ")[2] == conditions


def test_each_completion_says_whether_it_is_proved(call, verifier):
    equation = "log(a*b) = log(a) + _"
    assert [completion.is_proved for completion in verifier.complete(equation, top=2)] == [True, False]
    lines = call(complete.main, "--json", "--top", 2, equation).out.splitlines()
    assert [json.loads(line)["is_proved"] for line in lines] == [True, False]
    assert "for a > 0, b > 0  proved" in call(complete.main, "--top", 1, equation).out
