import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import PAPER_FUNCTIONS, Function, isCorrect, parse_equation, parse_expression
from neural_algonometry.algebra.complexity import compute_structure_key
from neural_algonometry.algebra.expansion import expand_expression
from neural_algonometry.algebra.polynomials import SizeLimitError, factor_ratio, format_polynomial
from neural_algonometry.truth.completion_problem import CompletionProblem

EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "y", "2", "-3", "1/2", "sin(x)", "1/y", "sqrt(y)"]),
    lambda parts: st.builds(str.format, st.sampled_from(["({}) + ({})", "({})*({})", "({} - {})**2"]), parts, parts),
    max_leaves=4,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(EXPRESSIONS)
def test_expansion_and_factoring_preserve_the_value(text):
    ratio = expand_expression(parse_expression(text))
    assert isCorrect(f"{text} = {format_polynomial(ratio.numerator)} = {format_polynomial(factor_ratio(*ratio))}")


@pytest.mark.parametrize("text", ["9**9**9", "(x + y + z)**50", "(x + 1)**10000"])
def test_an_expansion_beyond_the_size_limits_raises(text):
    with pytest.raises(SizeLimitError):
        expand_expression(parse_expression(text))


@pytest.mark.parametrize(
    ("first", "second", "is_equal"),
    [("7*8", "8*7 + 0", True), ("1/2", "1*2**-1", True), ("a + b + c", "c + (b + a)", True), ("x - y", "y - x", False)],
)
def test_the_structure_key_ignores_only_order_and_padding(first, second, is_equal):
    assert (
        compute_structure_key(parse_expression(first)) == compute_structure_key(parse_expression(second))
    ) == is_equal


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x**4 + x**2 + 1", "(x**2 + x + 1)*(x**2 - x + 1)"),
        ("a*b + a + b + 1", "(a + 1)*(b + 1)"),
        ("2/x - 2*x", "-2*(x + 1)*(x - 1)/x"),
        ("(x**2 - 1)/(x**2 + 2*x + 1)", "(x - 1)/(x + 1)"),
        ("(x**3 - y**3)/(x - y)", "x**2 + x*y + y**2"),
        ("binomial(5, 2)*x + factorial(3)", "2*(5*x + 3)"),
        ("2*x**1000000 - 2", "2*(x**1000000 - 1)"),
        ("(x**1000000 - 1)/(x - 1)", "(x**1000000 - 1)/(x - 1)"),
    ],
)
def test_factoring_is_complete_within_the_degree_limit(text, expected):
    factored = format_polynomial(factor_ratio(*expand_expression(parse_expression(text))))
    assert compute_structure_key(parse_expression(factored)) == compute_structure_key(parse_expression(expected))


def test_a_blank_is_solved_with_the_functions_of_its_equation():
    functions = PAPER_FUNCTIONS.plus(Function("erf", 1, math.erf))
    equation = parse_equation("erf(x) + _ = 3*erf(x)", allow_blank=True, functions=functions)
    solutions, _ = CompletionProblem(equation).solve_and_filter([], 12)
    assert solutions == [parse_expression("2*erf(x)", functions=functions)]
