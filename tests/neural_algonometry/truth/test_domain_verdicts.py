"""Integer domains, domains with no interior, and the remarks on a false equation."""

from fractions import Fraction
from math import floor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry.truth.domain_verdicts import NO_INTERIOR, TOO_MANY_RESIDUES
from neural_algonometry.truth.evidence import explain
from neural_algonometry.truth.oracle import judge, judge_with_details


@pytest.mark.parametrize(
    "text",
    [
        "n^3 = n for integer n, -1 <= n <= 1",
        "n^3 = n for integer n, n^2 < 4",
        "n^3 = n for integer n, -pi/2 < n < sqrt(3)",
        "binomial(n, k) = n!/(k!*(n - k)!) for integer n, integer k, 0 <= k <= n <= 10",
        "a*b = 6 for integer a, integer b, 1 < a < b, a + b < 6",
        "(x + 1)^n = 1 + n*x for integer n, 0 <= n <= 1",
        "(n^2 - 1)/(n - 1) = n + 1 for integer n, 0 <= n <= 5",
        "(n - 2001)/(n - 2001) = 1 for integer n, 2000 <= n <= 2005",
        "n! = n*(n - 1)! for integer n, 0 <= n <= 10",
        "(-1)^(n*(n + 1)) = 1 for integer n",
        "(-1)^(n*(n + 1)/2) = cos(n*pi/2) - sin(n*pi/2) for integer n",
        "(-1)^(n*m*(n + m)) = 1 for integer n, integer m",
        "sin(x + n*pi) = (-1)^n*sin(x) for integer n",
        "tan(n*pi/3)*cos(n*pi/3) = sin(n*pi/3) for integer n",
        "tan(n*pi/2) = 0 for integer n, integer n/2",
        "sqrt(-1)^(n^2) = sqrt(-1) for integer n, integer (n + 1)/2, n > 10^30",
        "cos(x)^2 = 1 for integer x/pi",
        "x^4 - y^4 = x^2 - y^2 for 1 <= x^2 + y^2 <= 1",
        "x^2*y = x for 1 <= x*y <= 1",
        "sin(x) = 0 for pi <= x <= pi",
        "x = y for x <= y <= x",
        "x + y = 0 for x^2 + y^2 <= 0",
        "sin(1) = 0.84 for integer x/pi",
    ],
)
def test_an_equation_is_proved_by_cases(text):
    assert judge_with_details(text).is_proved
    assert judge(text) == "true"


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("tan(n*pi/2) = 0 for integer n, 1 <= n <= 2", {"n": 1}),
        ("abs(abs(n - 377) - 1/2) = abs(n - 377) - 1/2 for integer n, 0 <= n <= 500", {"n": 377}),
        ("0^((n - 7)^2 + (k - 4)^2) = 0 for integer n, integer k, 0 <= k <= n <= 10", {"n": 7, "k": 4}),
        ("0^((n - 10^20 - 3)^2) = 0 for integer n, 10^20 <= n <= 10^20 + 9", {"n": 10**20 + 3}),
        ("n/3 = 0.33 for integer n, 1 <= n <= 1", {"n": 1}),
        ("cos(x) = 1 for integer x/pi", None),
    ],
)
def test_a_false_case_gives_its_exact_point(text, point):
    result = judge_with_details(text)
    assert (result.verdict, result.point) == ("false", point)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("tan(n*pi/2) = 0 for integer n", "false"),
        ("tan(n*pi/180)*cos(n*pi/180) = sin(n*pi/180) for integer n", "false"),
        ("n! = n*(n - 1)! for integer n, n >= 0", "true"),
        ("n! = n*(n - 1)*(n - 2)! for integer n, n >= 0", "false"),
        ("sin(2*n)/sin(n) = 2*cos(n) for integer n", "true"),
        ("binomial(n, k) = n/k*binomial(n - 1, k - 1) for integer n, integer k, 0 <= k <= n <= 6", "true"),
        ("(abs(n) + n)/(abs(n) + n) = 1 for integer n, -3 <= n <= 3", "false"),
        ("(abs(y) + y)/(abs(y) + y) = 1 for 1 <= x^2 + y^2 <= 1", "false"),
        ("(x - sqrt(2))/(x - sqrt(2)) = 1 for 2 <= x^2 <= 2", "true"),
        ("tan(n*pi/2) = 0 for integer n, 1 <= n <= 1", "undefined"),
        ("1/(n - 1) = 1/(n - 1) for integer n, 0 < n < 2", "undefined"),
    ],
)
def test_only_an_isolated_pole_is_excluded(text, verdict):
    assert judge(text) == verdict


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 0 for sin(x)^2 <= 0", NO_INTERIOR),
        ("tan(n*pi/20000)*cos(n*pi/20000) = sin(n*pi/20000) for integer n", TOO_MANY_RESIDUES),
    ],
)
def test_a_domain_that_cannot_be_covered_is_undefined_with_a_cause(text, cause):
    result = judge_with_details(text)
    assert (result.verdict, result.cause) == ("undefined", cause)


def test_an_irrational_counterexample_is_named_in_the_cause():
    assert judge_with_details("cos(x) = 1 for integer x/pi, 1 < x < 7").cause == "at x = pi"


@settings(max_examples=25)
@given(st.integers(1, 4), st.integers(-20, 20), st.sampled_from(["<", "<="]), st.sampled_from(["", "10^25 + "]))
def test_the_last_integer_of_a_range_is_enumerated_and_the_next_is_not(slope, bound, relation, offset):
    last = floor(Fraction(bound - (relation == "<"), slope))
    domain = f"integer n, n >= {offset}{last - 3}, {slope}*(n - ({offset}0)) {relation} {bound}"
    verdicts = [judge(f"0^((n - ({offset}{value}))^2) = 0 for {domain}") for value in (last, last + 1)]
    assert verdicts == ["false", "true"]


@pytest.mark.parametrize(
    ("text", "fails_only_there"),
    [
        ("n^2 = n for integer n, 0 <= n <= 2", True),
        ("n^2 = n for integer n, 0 <= n <= 3", False),
        ("0^((n - 3)^2) = 0 for integer n, 0 <= n <= 9", True),
        ("abs((x - 3.669)*(x - 3.671)) = (x - 3.669)*(x - 3.671)", False),
        ("abs(x - 3.67001) = x - 3.67001 for x >= 3.67", False),
        ("n!/(n - 2)! = n*(n - 1) for integer n, 0 <= n <= 5", False),
    ],
)
def test_a_counterexample_is_the_only_one_if_the_rest_is_proved(text, fails_only_there):
    evidence = explain(text)
    assert (evidence.verdict, evidence.fails_only_there) == ("false", fails_only_there)
