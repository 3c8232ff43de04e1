"""Conditions, chains, decimals functions beyond the paper's grammar, and the results of `judge_with_details`."""

import json
from fractions import Fraction
from pathlib import Path

import mpmath
import pytest

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.function_evaluations import classify_equation
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.numeric.adaptive_evaluation import evaluate_to_digits
from neural_algonometry.truth.oracle import (
    OracleResult,
    Outcome,
    Verdict,
    compare_sides_at,
    isCorrect,
    judge,
    judge_all,
    judge_precisely,
    judge_with_details,
)

CASES = {
    "signs": {
        "true": [
            *("log(x*y) = log(x) + log(y) for x > 0, y > 0", "sqrt(x**2) = -x for x <= 0", "0**(x**2) = 0 for x != 0"),
            *("acot(-x) = -acot(x) for x != 0", "x/x = 1 for x >= 0", "1 + 1 = 2 for x > 0", "x = x for 2 > 1"),
            "sqrt(a*b*c*d*f*g) = sqrt(a*b*c)*sqrt(d*f*g) for a > 0, b > 0, c > 0, d > 0, f > 0, g > 0",
        ],
        "false": ["sqrt(x*y) = sqrt(x)*sqrt(y) for x < 0", "sqrt(x**2) = x for x != 0", "1 = 2 for x > 0"],
    },
    "narrow and far ranges": {
        "true": [
            *("abs(x - 100) + abs(x - 101) = 1 for x > 100, x < 101", "abs(x - 10**20) = x - 10**20 for x > 10**20"),
            *("abs(x - y) = y - x for x > 100, x < 101, y > 200, y < 200.01", "asin(sin(x)) = x for abs(x) <= pi/2"),
            *("abs(x - 300) = x - 300 for (x - 300)*(x - 301) < 0", "abs(sin(x)) = sin(x) for sin(x) > 0"),
            *("x**2 = 2*x for x >= 2, x <= 2", "sin(x) = 0 for x >= pi, x <= pi"),
        ],
        "false": [
            *("abs(x - 100.001) = x - 100.001 for x > 100, x < 101", "acos(cos(x)) = x for x >= 0, x <= 3.142"),
            *("abs((x - 70)*(x - 70.1)) = (x - 70)*(x - 70.1) for x > 0", "x = 0 for x > 0, x < 10**-30"),
        ],
    },
    "endpoints": {
        "true": ["0**(x - 7) = 0 for x > 7", "0**(pi - x) = 0 for x < pi", "acos(cos(x)) = x for x >= 0, x <= pi"],
        "false": ["0**(x - 7) = 0 for x >= 7", "0**(pi - x) = 0 for x <= pi", "0**(a - b) = 0 for a >= b"],
    },
    "relations": {
        "true": [
            *("abs(a - b) = a - b for a > b", "abs(a - c) = c - a for a < b, b < c, c < a + 1/1000"),
            *("atan(x) + atan(y) = atan((x + y)/(1 - x*y)) for x*y < 1", "abs(x - 1) = 1 - x for x**2 + y**2 < 1"),
            "abs(x + y - 100) = x + y - 100 for x + y > 100, x + y < 101, x > 0, y > 0",
        ],
        "false": ["abs(a) = a for a > b", "abs(a - 2*b) = a - 2*b for a > b, b > 0"],
    },
    "integers": {
        "true": [
            *("sin(n*pi) = 0 for integer n", "cos(n*pi) = (-1)**n for integer n", "(x*y)**n = x**n*y**n for integer n"),
            *("sin(x + 2*pi*n) = sin(x) for integer n", "(n**2 - 49)/(n - 7) = n + 7 for integer n"),
            *("abs((n - 30)*(n - 31)) = (n - 30)*(n - 31) for integer n", "n = 101 for integer n, n > 100, n < 102"),
            "factorial(n) = n*factorial(n - 1) for integer n, n > 0",
        ],
        "false": [
            *("cos(n*pi) = 1 for integer n", "sin(n*pi/2) = 0 for integer n", "sin(n*pi*x) = 0 for integer n"),
            *("abs((n - 30)*(n - 32)) = (n - 30)*(n - 32) for integer n", "n**2 = n for integer n, n >= 0, n <= 2"),
        ],
    },
    "unsatisfiable conditions": {
        "undefined": [
            *("x = x for x > 1, x < 0", "x = x for x**2 < 0", "1 = 1 for x > x", "x = x for integer x, x > 0, x < 1"),
            *("x = x for 1 > 2", "a = a for a > b, b > a", "x = x for x > pi, x <= pi", "x = x for sqrt(-1)*x > 1"),
        ]
    },
    "chains": {
        "true": ["x + x = 2*x = x*2", "sqrt(x**2) = abs(x) = x for x > 0", "1/4 + 1/12 = 1/3 = 0.333"],
        "false": ["1 = 2 = 2 = 1", "sqrt(x**2) = abs(x) = x"],
        "undefined": ["1 = 1 = 1/0"],
    },
    "absolute values": {
        "true": ["abs(3 + 4*sqrt(-1)) = 5", "abs(exp(sqrt(-1)*x)) = 1", "abs(x*y) = abs(x)*abs(y)", "abs(sin(pi)) = 0"],
        "false": ["abs(x) = x", "abs(x + 10**6) = x + 10**6", "abs(x)/x = 1"],
    },
    "real roots": {
        "true": [
            *("cbrt(x**3) = x", "root(-32, 5) = -2", "root(-8, sqrt(9)) = -2", "root(-8, -3) = -1/2", "cbrt(0) = 0"),
            *(
                "root(-4, 1 + 1) = sqrt(-4)",
                "cbrt(8*exp(pi*sqrt(-1))) = -2",
                "root(x**(2*n + 1), 2*n + 1) = x for integer n, n > 0",
            ),
        ],
        "false": ["cbrt(x) = x**(1/3)", "cbrt(x**3) = abs(x)", "root(x, n) = x**(1/n) for integer n"],
        "undefined": ["root(2, 1 - 1) = 1"],
    },
    "factorials": {
        "true": [
            *("factorial(1/2) = sqrt(pi)/2", "factorial(x + 1) = (x + 1)*factorial(x)", "factorial(sqrt(9)) = 6"),
            *("factorial(1000)/factorial(999) = 1000", "factorial(x)*factorial(-x) = pi*x/sin(pi*x)"),
            *("abs(factorial(sqrt(-1)))**2 = pi/sinh(pi)", "factorial(10**100) = 1*factorial(10**100)"),
            *("binomial(2, 5) = 0", "binomial(-2, 3) = -4", "binomial(1/2, 2) = -1/8", "binomial(10**9, 1) = 10**9"),
            *("binomial(n, 2) = n*(n - 1)/2", "binomial(n, k) + binomial(n, k + 1) = binomial(n + 1, k + 1)"),
            "binomial(n, k) = binomial(n, n - k) for integer n, integer k, k >= 0, k <= n",
        ],
        "false": [
            *("factorial(2*x) = 2*factorial(x)", "factorial(1000) + 1 = factorial(1000)", "factorial(10**100) = 1"),
            *("binomial(n, 2) = n*(n + 1)/2", "binomial(10**9, 10**8) = 1"),
        ],
        "undefined": ["factorial(-1) = 1", "factorial(cos(pi)) = 1", "binomial(-1, 1/2) = 1"],
    },
    "decimals": {
        "true": [
            *("5/7 = 0.7", "-5/7 = -0.7", "2/3 = 0.667", "-exp(12) = -1.6275*10**5", "exp(-12) = 6.144*10**-6"),
            *("1.23*0.57 = 0.70", "1/8 = 0.125", "sin(pi/6) = 0.5", "1500 = 1.500*10**3", "tanh(1000) = 1.0"),
        ],
        "false": [
            *("0.3 = 0.26", "1/8 = 0.1", "1/16 = 0.063", "sin(pi/6)/2 = 0.3", "sqrt(0.0625) = 0.3", "3/4 = 0.7"),
            *("1234 = 1.23*10**3", "exp(-12) = 6.145*10**-6", "2/3 = 0.666", "2**-100 = 0.0", "cos(tan(0.7)) = 0.7"),
        ],
    },
}
EXPECTED = [
    pytest.param(text, verdict, id=f"{topic}: {text}")
    for topic, verdicts in CASES.items()
    for verdict, texts in verdicts.items()
    for text in texts
]


def is_satisfied(condition, point):
    values = [evaluate_to_digits(arg, point, 60) for arg in condition.args]
    if condition.func == "IsInteger":
        return values[0] == int(values[0])
    left, right = values
    return {"Lt": left < right, "Le": left <= right, "Gt": left > right, "Ge": left >= right, "Ne": left != right}[
        condition.func
    ]


@pytest.mark.parametrize(("text", "verdict"), EXPECTED)
def test_the_verdict_is_correct_and_a_counterexample_satisfies_the_conditions(text, verdict):
    tree = parse_equation(text)
    finding = judge_with_details(tree)
    assert (finding.verdict, judge_precisely(tree, seed=1)) == (verdict, verdict)
    if verdict == "false" and tree.extractVars() and not text.endswith("x <= pi"):
        statement = Statement.from_tree(tree)
        assert all(is_satisfied(condition, finding.point) for condition in statement.conditions)
        assert compare_sides_at(statement.links[finding.link], finding.point) is Outcome.DIFFER


def test_regression_cases_get_an_expected_verdict():
    rows = map(json.loads, (Path(__file__).parents[2] / "cases" / "faults.jsonl").read_text().splitlines())
    kinds = ("range", "roots", "decimals", "domain", "absolute", "chain", "names")
    rows = [row for row in rows if row["kind"] in kinds and "error" not in row["answer"]]
    assert len(rows) > 50
    assert [row["input"] for row in rows if judge(row["input"]) not in row["answer"]] == []


def test_overflowing_values_are_judged_under_conditions():
    assert judge("9**9**9**9 + x = x + 1*9**9**9**9 for x > 0") is Verdict.TRUE


def test_too_many_conditions_raise_input_error():
    with pytest.raises(InputError, match="300 nodes in its conditions"):
        judge("x = x for " + ", ".join(f"x + 1 > {bound}" for bound in range(61)))


def test_only_a_true_verdict_holds_as_a_condition():
    assert [bool(verdict) for verdict in judge_all(["x = x", "x = 1", "1/0 = 1"])] == [True, False, False]


def test_text_is_accepted_as_an_equation():
    assert judge("x + x = 2x") is judge_precisely("x + x = 2x", seed=1) is Verdict.TRUE
    assert isCorrect("x + x = 2x")
    assert judge_all(iter(["x = 1", parse_equation("x = x")])) == [Verdict.FALSE, Verdict.TRUE]
    assert judge_all("x = x") == [Verdict.TRUE]
    with pytest.raises(InputError, match="equations"):
        judge_all(None)


def test_a_chain_reports_its_first_failing_link():
    assert judge_with_details("1 + 1 = 2 = 3 = 4") == OracleResult(Verdict.FALSE, link=1, point={})
    assert judge_with_details("1 = 1 = 1 = 1/0") == OracleResult(Verdict.UNDEFINED, link=2)
    assert judge_with_details("1 + 1 = 2 = 4/2") == OracleResult(Verdict.TRUE, is_proved=True)
    assert classify_equation(parse_equation("1.50 + 1 = 2.50 = 5/2")) == "symbolic"


def test_a_rounding_is_reported_only_where_the_verdict_needs_it():
    assert judge_with_details("exp(12) = 1.6275*10**5").rounding[1:] == (162750, 5)
    assert judge_with_details("1.23*0.57 = 0.70").rounding.tolerance == Fraction(1, 200)
    assert judge_with_details("1.50*2.00 = 3.00").rounding is judge_with_details("1/8 = 0.125").rounding is None


def test_a_domain_mismatch_is_a_counterexample():
    equation = parse_equation("0*0**x = 0")
    assert compare_sides_at(equation, judge_with_details(equation).point) is Outcome.ONE_UNDEFINED
    assert compare_sides_at(equation, {"x": Fraction(1, 3)}) is Outcome.AGREE


def test_value_at_returns_the_requested_digits():
    with mpmath.workdps(220):
        actual = evaluate_to_digits(
            parse_expression("cosh(x)**2 - sinh(x)**2 + sqrt(y)"), {"x": 99, "y": Fraction(1, 3)}, 200
        )
        assert abs(actual - (1 + 1 / mpmath.sqrt(3))) < mpmath.mpf(10) ** -200
    assert evaluate_to_digits(parse_expression("exp(x*pi*sqrt(-1))"), {"x": 1}, 10).imag == 0
    assert evaluate_to_digits(parse_expression("1/x"), {"x": 0}, 10) is None
