import pytest

from neural_algonometry import explain, parse_equation
from neural_algonometry.truth.exclusions import describe_exclusions, find_exclusions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1/(x^2 - 1) = 0", {"x = 1", "x = -1"}),
        ("1/(x^2 - 1) = 0 for x > 0", {"x = 1"}),
        ("1/(x^2 - 2) = 1/(x^2 + 1)", {"x = sqrt(2)", "x = -sqrt(2)"}),
        ("1/(x^2 - x - 1) = 0 for x > 0", {"x = 1/2 + sqrt(5)/2"}),
        ("1/(x^3 + 2) = 0", {"x = -2**(1/3)"}),
        ("1/(x^3 + x + 1) = 1/(x^4 + x + 5)", {"x**3 + x + 1 = 0"}),
        ("1/(1/x + 1) = 1/(x - pi)", {"x = 0", "x = -1", "x = pi"}),
        ("1/(x + y) = 1/(x^2 + y^2 + 1)", {"x = -y"}),
        ("1/(2 + sin(x)) = 1/(1 + exp(x)) + tanh(x)", set()),
        ("1/tan(x) = coth(y)", {"sin(x) = 0", "cos(x) = 0", "y = 0"}),
        ("tan(x) = 0 for 0 < x < 1", set()),
        ("log(x, y) = atanh(z)", {"x = 0", "y = 0", "y = 1", "z = 1", "z = -1"}),
        ("1/log(x) = asec(y) + acot(z)", {"x = 0", "x = 1", "y = 0"}),
        ("x^y = 0^z", {"x = 0 and y < 0", "z < 0"}),
        ("x^y = sqrt(y) for x > 0", set()),
        ("factorial(n) = binomial(m, 2)", {"n is a negative integer"}),
        ("factorial(n) = 1 for integer n, n >= 0", set()),
        ("x = 1/y = 1/z", {"y = 0", "z = 0"}),
    ],
)
def test_exclusions_are_the_undefined_points_of_the_stated_domain(text, expected):
    assert {exclusion.text for exclusion in find_exclusions(parse_equation(text))} == expected


def test_a_denominator_that_is_too_large_to_expand_is_quoted():
    (exclusion,) = find_exclusions(parse_equation("1/((a + b + c + d)^1000 - 1) = 0"))
    assert exclusion.text == "(a + b + c + d)**1000 - 1 = 0"


def test_a_long_list_is_truncated_only_in_the_text():
    exclusions = find_exclusions(parse_equation(" + ".join(f"1/(x - {root})" for root in range(1, 9)) + " = 0"))
    assert len(exclusions) == 8 and describe_exclusions(exclusions).endswith("x = 6 or ...")


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("sin(x)^2 + cos(x)^2 = 1", "proved"),
        ("(x^2 - 1)/(x - 1) = x + 1", "proved, except at x = 1"),
        ("tan(x)*cos(x) = sin(x)", "proved, except where cos(x) = 0"),
        ("tan(x)*cos(x)/x = sin(x)/x", "proved, except at x = 0, and where cos(x) = 0"),
    ],
)
def test_a_proved_identity_names_what_it_excludes(text, summary):
    evidence = explain(text)
    assert (evidence.is_proved, evidence.sample_count, evidence.summary) == (True, None, summary)
    assert evidence.to_dict()["excludes"] == list(evidence.excludes)
