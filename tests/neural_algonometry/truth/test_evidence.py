from contextlib import suppress
from fractions import Fraction

import mpmath
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from neural_algonometry import InputError, explain, judge, parse_equation
from neural_algonometry.expressions.tree import EquationTree, make_constant
from neural_algonometry.numeric.float_bounds import FALLBACK_ERRORS, evaluate_with_bound
from tests.neural_algonometry.truth.mpmath_reference import evaluate_with_mpmath
from tests.strategies import equations, expressions, sample_leaves

LEAVES = st.one_of(
    sample_leaves("Symbol", ["x", "y"]),
    st.sampled_from([EquationTree("Pi"), *map(make_constant, (0, 1, -1, 2, 3, Fraction(1, 2), Fraction(-2, 5)))]),
)


def parse_reported_value(text):
    """Parse `text`, whose value may be outside the range of a float."""
    if not text.endswith("j"):
        return mpmath.mpf(text)
    split_index = max((index for index, sign in enumerate(text) if sign in "+-" and text[index - 1] != "e"), default=0)
    return mpmath.mpc(text[:split_index] or "0", text[split_index:-1].lstrip("+"))


def confirm_independently(evidence):
    """Assert that the point and values of `evidence` are correct. Return False if a value is too extreme to check."""
    with mpmath.workprec(4000):
        reported = [parse_reported_value(text) for text in evidence.values]
        if any(value and abs(mpmath.mag(value)) > 1000 for value in reported):
            return False
        sides = [evaluate_with_mpmath(side, evidence.point) for side in evidence.equation.args]
        assert abs(sides[0] - sides[1]) > mpmath.mpf("1e-1000"), evidence
        assert evidence.values[0] != evidence.values[1]
        for side, value in zip(sides, reported, strict=True):
            assert abs(side - value) <= abs(side) * 2e-9 + mpmath.mpf("1e-400"), evidence
    return True


def test_each_reported_point_and_value_matches_an_independent_evaluation():
    confirmed = []

    @settings(max_examples=500, derandomize=True, deadline=None)
    @given(equations(LEAVES, max_leaves=6))
    def check_equation(equation):
        evidence = explain(equation)
        assert evidence.verdict is judge(equation) and repr(evidence)
        assume(evidence.values and "undefined" not in evidence.values)
        assert set(evidence.point) == set(equation.extractVars())
        confirmed.append(confirm_independently(evidence))

    check_equation()
    assert sum(confirmed) > 0.9 * len(confirmed) > 300


@settings(max_examples=400, derandomize=True, deadline=None)
@given(expressions(LEAVES, max_leaves=8), st.integers(-3, 3), st.fractions(-3, 3, max_denominator=64))
def test_float_estimate_is_within_its_error_bound(expression, x, y):
    with suppress(*FALLBACK_ERRORS), mpmath.workprec(1000):
        value, error = evaluate_with_bound(expression, {"x": x, "y": y})
        assert abs(evaluate_with_mpmath(expression, {"x": x, "y": y}) - value) <= error + 1e-140


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(-500, 490), st.sampled_from(["sqrt(({0})**2)", "acosh(cosh({0}))"]))
def test_counterexample_in_a_narrow_interval_is_short_and_correct(tenths, form):
    product = f"(x - ({tenths})/10)*(x - ({tenths + 10})/10)"
    evidence = explain(f"{form.format(product)} = {product}")
    assert tenths < 10 * Fraction(evidence.point["x"]) < tenths + 10 and len(evidence.point["x"]) <= 5
    assert confirm_independently(evidence)


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("x + x = 2*x", "proved"),
        ("1/4 = 0.25", "proved"),
        ("sin(-2.5) = -0.6", "proved to 1 decimal"),
        ("exp(12) = 1.6275e5", "proved to the nearest 10"),
        ("sin(1) = 0.85", "0.8414709848 ≠ 0.85"),
        ("x - y = y - x", "at x = 1, y = 2: -1 ≠ 1"),
        ("1 + 10**-15 = 1", "1.000000000000001 ≠ 1"),
        ("tanh(100) = 1", "the sides differ by 2.8e-87"),
        ("exp(1000) = 1", "1.970071114e+434 ≠ 1"),
        ("exp(-1000)*exp(-1000) = 1", "2.576535873e-869 ≠ 1"),
        ("acosh(0) = asin(2)", "1.570796327i ≠ 1.570796327-1.316957897i"),
        ("9**9**9**9 = 1", "the values are too large to show"),
        ("sqrt(x**2) = x", "at x = -1: 1 ≠ -1; holds for x >= 0"),
        ("0*0**x = 0", "at x = -1: the left side is undefined, and the right is 0; holds for x >= 0"),
        ("0**(x**2) = 0", "fails only at x = 0: 1 ≠ 0"),
        ("x = 2*x for 100 < x < 300", "at x = 200: 200 ≠ 400"),
        ("cos(n*pi) = 1 for integer n", "at n = 1: -1 ≠ 1"),
        ("1 + 1 = 2 = 3 = 4", "link 2, 2 = 3: 2 ≠ 3"),
        ("x + sin(tan(pi/2)) = 1", "tan(pi/2) is undefined"),
        ("1 = 1 = 1 + 1/(x - x)", "link 2, 1 = 1 + 1/(x - x): 1/(x - x) is undefined"),
        ("x = x for x > 1, x < 0", "no point was found that meets the conditions"),
        ("sin(9**9**9**9) = 1", "the values are beyond computing"),
    ],
)
def test_summary_text(text, summary):
    assert explain(text).summary == summary


@pytest.mark.parametrize(
    ("text", "domain"),
    [
        ("log(a*b) = log(a) + log(b)", "a > 0, b > 0"),
        ("log(a**n) = n*log(a)", "a > 0"),
        ("log(x**2) = 2*log(x)", "x > 0"),
        ("sqrt(x**2) = -x", "x <= 0"),
        ("sqrt((t - 2)**2) = t - 2", "t >= 2"),
        ("asin(sin(x)) = x", "-pi/2 <= x <= pi/2"),
        ("atan(tan(x)) = x", "-pi/2 < x < pi/2"),
        ("acos(cos(x)) = x", "0 <= x <= pi"),
        ("abs(1 - x**2) = 1 - x**2", "-1 <= x <= 1"),
        ("sin(x + 2*pi*n) = sin(x)", "integer n"),
        ("sqrt(x) = x", None),
        ("sqrt(((x - 3)*(x + 4))**2) = (x - 3)*(x + 4)", None),
        ("sqrt((x**2 - 23*x + 132)**2) = x**2 - 23*x + 132", "x <= 0"),
        ("sqrt((x**2 - 50)**2) = x**2 - 50", None),
    ],
)
def test_domain_is_reported_only_if_the_equation_is_true_there(text, domain):
    assert explain(text).holds_for == domain
    assert not domain or judge(parse_equation(f"{text} for {domain}"))


def test_every_variable_of_a_distant_point_is_simplified():
    point = explain("abs((x - 340)*(x - 350)*y**6) = (x - 340)*(x - 350)*y**6").point
    assert point["y"] == "1" and point["x"] in [str(integer) for integer in range(341, 350)]


def test_evidence_is_falsy_unless_the_equation_is_true():
    assert [bool(explain(text)) for text in ("x = x", "x = 1", "1/0 = 1")] == [True, False, False]
    assert repr(explain(parse_equation("x = 2*x"))) == "false      x = 2*x  at x = 1: 1 ≠ 2"
    with pytest.raises(InputError):
        explain("x + 1")


def test_large_equation_has_a_counterexample_and_a_short_summary():
    sums = [" + ".join(f"sqrt(x_{20 * group + index}**2)" for index in range(20)) for group in range(40)]
    evidence = explain(" + ".join(f"({terms})" for terms in sums) + " = 0")
    assert evidence.values == ("800", "0") and len(evidence.point) == 800 and len(evidence.summary) < 200
