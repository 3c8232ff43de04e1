"""Signs, finite sums, leading conditions, substitutions, and notation with two readings."""

import math
import tracemalloc

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from neural_algonometry import explain
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.statements import list_statements
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.truth.oracle import judge

TRUE_EQUATIONS = [
    r"\tan(a \pm b) = \frac{\tan a \pm \tan b}{1 \mp \tan a \tan b}",
    "cos(±x) = cos(x)",
    "sqrt(x^2) = x for 0 < x < oo",
    r"\sinh x = -\sinh(-x), \quad -\infty < x < \infty",
    "x^2 = 4 for x = ±2",
    r"\sin\frac{x}{2} = \pm\sqrt{\frac{1 - \cos x}{2}}",
    r"\cos x = \pm\frac{1}{\sqrt{1 + \tan^2 x}}",
    r"\tan x = \frac{\sin x}{\pm\sqrt{1 - \sin^2 x}}",
    r"2\operatorname{arsinh} x = \pm\operatorname{arcosh}(2x^2 + 1)",
    "abs(x) = ±x for ±x > 0",
    "∑_{k=1}^{4} k² = 30",
    "Σ_{k=1}^4 k^2 = 30",
    "∑ₖ₌₁⁴ k = 10",
    "sum_(k=1)^4 k = 10",
    "sum(k^2, k, 1, 4) = 30",
    "Product(k, (k, 1, 5)) = 120",
    "sum(ix, i, 1, 3) = 6x",
    "sum + 1 = 1 + sum",
    r"\sum\limits^{3}_{i=1} \sum_{j=1}^{i} ij = 25",
    r"\sum_{k=1}^2 \sum_{j=1}^2 -j = -6",
    r"\sum_{1 \le k < 4} x_k = x_1 + x_2 + x_3",
    r"\sum_{k=-2}^{2} |k| + 1 = 7",
    r"\left|\sum_{k=1}^3 -k\right| = 6",
    r"\sum_{k=1}^{0} k + \prod_{k=1}^{0} k = 1",
    r"\sum_{k=0}^{2} e^{2\pi i k/3} = 0",
    r"\sum_{k=1}^{3} (k \pm 1) = 6 \pm 3",
    r"\frac{1}{2}\sum_{k=1}^3 0.5k = 1.5",
    r"\sum_{k=0}^n \binom{n}{k} = 2^n \text{ for } n = 5",
    r"\sum_{i=1}^{n} i^3 = \left(\frac{n(n+1)}{2}\right)^2",
    r"n^2 = \sum_{k=1}^{n} (2k - 1)",
    r"\sum_{k=0}^{n-1} x^k = \frac{1 - x^n}{1 - x}, x \ne 1",
    r"\sum_{k=1}^{2n} (-1)^k k = n",
    r"\prod_{k=2}^n \left(1 - \frac{1}{k}\right) = \frac{1}{n} \text{ for } n > 1",
    r"\text{If } a > 0 \text{, then } \sqrt{a^2} = a",
    r"If $a > 0$, then $\sqrt{a^2} = a$.",
    "Let n be a positive integer. Then sin(n*pi) = 0",
    r"\forall x \in \mathbb{R} \; \sin^2 x + \cos^2 x = 1",
    r"\forall x, y \in \mathbb{R}^+ \quad \ln(xy) = \ln x + \ln y",
    "For x > 0, sqrt(x^2*y^2) = x*y for y > 0",
    "Let x = 2, y = 3, x*y = 6",
    "z = 9 where z = y^2, y = x + 1 and x = 2",
    "x^2 = 4 at x = 2",
    r"x^2 = 4 \text{ at } x = 2",
    "x^2 = 4 (for x = 2)",
    "2 + at = at + 2",
    "x + y = 4 for x = y = 2",
    "sqrt(y^2) = x + 1 where y = x + 1, x > 0",
    "sin(x) = 0.8 for x = 1",
    "log(8)/log(2) = ln(8)/ln(2)",
    "log(100, 10) = ln(e^2)",
    r"\sin(x)^2 + \cos(x)^2 = 1",
    r"\sin{\left(2x\right)}^{2} + \cos{\left(2x\right)}^{2} = 1",
    "sin(2x)^2 + cos(2x)^2 = 1",
]
FALSE_EQUATIONS = [
    r"\cos(a \pm b) = \cos a \cos b \pm \sin a \sin b",
    "(a ± b)^2 = a^2 + 2ab + b^2",
    "sqrt(4) = ±2",
    r"\sin\frac{x}{2} = \pm\sqrt{\frac{1 + \cos x}{2}}",
    "sin(x) = ±sqrt(1 - cos(x)^2) = -sin(x)",
    r"\sum_{k=1}^{4} k = 11",
    r"\sum_{k=1}^n k = \frac{n(n+1)}{2} + 1",  # only the base case fails
    r"\sum_{k=1}^n k = n^2",  # only the step fails
    "∀x ∈ ℝ: |x| = x",
    "If x < 0 then sqrt(x^2) = x",
    "x^2 = 6.3 for x = 2.5",
    "x^3 = 8 for x = ±2",
    "log(2) + ln(2) = 7",
]


@pytest.mark.parametrize(
    ("text", "expected"), [*((text, "true") for text in TRUE_EQUATIONS), *((text, "false") for text in FALSE_EQUATIONS)]
)
def test_rewritten_equation_has_the_expected_verdict_and_round_trips(text, expected):
    tree = parse_equation(text)
    assert str(judge(tree)) == expected
    assert parse_equation(str(tree)) == tree


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("|x| = ±x", "column 7: a ± on one side only"),
        ("x = 1 ± sqrt((x - 1)^2)", "a ± on one side only"),
        (r"\sum_{k=1}^\infty 2^{-k} = 1", "an infinite sum"),
        (r"\sum_{k \ge 0} 2^{-k} = 2", "an infinite sum"),
        ("product(1 + 1/k^2, k, 1, oo) = 1", "an infinite product"),
        (r"\sum_{k=0}^n \binom{n}{k} = 2^n", "symbolic bound: its term depends on 'n'"),
        (r"2\sum_{k=1}^n k = n(n+1)", "symbolic bound"),
        (r"\sum_{k=1}^{n^2} 1 = n^2", "symbolic bound"),
        (r"\sum_{k=1}^n k = n \text{ for } n < 2", "must be a minimum"),
        (r"\sum_{k=1}^{5/2} k = 3", "must be integer"),
        (r"\sum_{k=1}^10 k = 55", "first digit"),
        (r"\sum_{k=1}^3 k + k = 12", "'k' occurs outside"),
        (r"\sum_{i=1}^3 i + i = 12", "'i' occurs outside"),
        (r"\sum_{k=1}^2 a_{jk} = 1", "subscript"),
        (r"\prod_{k=1}^3 k \prod_{j=1}^2 j = 12", "add brackets"),
        (r"1/2 \sum_{k=1}^3 k = 3", "this sum or product joins what precedes it: add brackets"),
        (r"\sum k = 3", "needs an index and two bounds"),
        (r"\sum_{k=1}^3 = 3", "missing its term"),
        ("sum(k, 1, 4) = 10", "takes a term, an index and two bounds"),
        ("sum(k, 2, 1, 4) = 10", "must be a variable"),
        ("For x > 0 sqrt(x^2) = x", "expected a comma"),
        ("If x > 0, then x + * 1 = x", "column 20"),
        ("If x^2 = 4, then x = 2", "must give one variable its value"),
        ("x = 1 for x = x + 1", "cyclic"),
        ("x = 1 where x = y, y = x", "cyclic"),
        ("x^2 = 4 for x = 2, x = -2", "two values"),
        ("x + x = 2x and y = 2", "expected a condition"),
        ("log(1000) = 3 ln(e)", "'log(1000, E) = 3*log(E, E)' or 'log(1000, 10) = 3*log(E, E)'"),
        (r"\ln(2x)^2 = 2\ln(2x), x > 0", r"'(\ln(2x))^2' or '\ln((2x)^2)'"),
        (r"\log_2(8)^2 = 6", r"'(\log_2(8))^2' or '\log_2((8)^2)'"),
        (r"\sin\left(2x\right)^{2} = 1 - \cos^2 2x", "the verdicts differ"),
    ],
)
def test_error_names_the_cause(text, message):
    with pytest.raises(InputError) as error:
        parse_equation(text)
    assert message in str(error.value)


@pytest.mark.parametrize("text", ["x^2 >= 0", r"e^x \geq 1 + x \text{ for } x > 0", "a = b < c", "x ≠ y", "Lt(1, 2)"])
def test_inequality_is_rejected_by_name_without_a_hint(text):
    with pytest.raises(InputError, match="an inequality") as error:
        parse_equation(text)
    assert "condition" not in error.value.reason


def test_expression_may_have_a_sum_but_no_plus_minus():
    assert parse_expression("sum(k, k, 1, 3)") == parse_expression("1 + 2 + 3")
    with pytest.raises(InputError, match="two values"):
        parse_expression("1 ± x")


@pytest.mark.parametrize(
    "text",
    [
        r"\sum_{k=1}^{10^9} k = 1",
        r"\sum_{k=1}^{9^{9^9}} k = 1",
        r"\sum_{k=1}^{1000} \sum_{j=1}^{1000} \sum_{m=1}^{1000} k = 1",
        r"\sum_{k=1}^n k = n \text{ for } n > 10^9",
        "a_0 = 1 where " + ", ".join(f"a_{index} = a_{index + 1}*a_{index + 1}" for index in range(60)),
    ],
    ids=lambda text: text[:30],
)
def test_oversized_expansion_is_rejected_with_little_memory(text):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="10,000 nodes"):
            parse_equation(text)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_long_sum_has_logarithmic_depth():
    assert parse_expression("sum(k, k, 1, 1024)").depth == 10


def test_excluded_values_apply_to_both_cases():
    assert parse_equation("x = x for x ≠ ±1") == parse_equation("x = x for x != 1, x != -1")


def test_false_equation_takes_the_reading_that_lacks_only_a_condition():
    assert explain(r"\ln\left(\frac{3}{ex}\right)^2 = 2\ln\left(\frac{3}{ex}\right)").holds_for == "x > 0"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("log(100) = 2", True), ("log(2) = 0.301", True), ("10^log(x) = x for x > 0", True), ("log(100) = 3", False)],
)
def test_evidence_says_whether_a_false_equation_is_true_in_base_ten(text, expected):
    evidence = explain(text)
    assert str(evidence.verdict) == "false"
    assert ("true in base 10" in evidence.summary) == expected


_TEMPLATES = st.recursive(
    st.sampled_from(["x", "y", "2", "3"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["({} + {})", "({} ± {})", "({} ∓ {})", "{}*{}", "sin({} - {})"]), inner, inner
    ),
    max_leaves=5,
)
_QUICK = settings(max_examples=40, deadline=None, database=None)


@seed(0)
@_QUICK
@given(_TEMPLATES, _TEMPLATES)
def test_signs_give_the_upper_and_the_lower_case(left, right):
    text = f"1 ± {left} = 1 ∓ {right}"
    expected = [parse_equation(text.translate(str.maketrans("±∓", signs))) for signs in ("+-", "-+")]
    assert list_statements(parse_equation(text)) == expected


@seed(0)
@_QUICK
@given(_TEMPLATES, st.sampled_from(["If {0}, then {1}", "For {0}, {1}", "Let {0}. Then {1}", "∀ {0}: {1}"]))
def test_leading_conditions_and_substitutions_equal_the_rewritten_text(side, template):
    equation = f"1 + {side} = x"
    expected = parse_equation(equation.replace("y", "(z + 1)") + " for x > 0")
    assert parse_equation(template.format("x > 0, y = z + 1", equation)) == expected
    assert parse_equation(f"{equation} where y = z + 1, x > 0") == expected


@seed(0)
@_QUICK
@given(st.integers(-4, 4), st.integers(-4, 6), st.integers(-3, 3), st.sampled_from("ikm"), st.booleans())
def test_nested_sums_and_products_have_the_value_that_python_computes(lower, upper, constant, index, is_product):
    command, reduce = (r"\prod", math.prod) if is_product else (r"\sum", sum)
    expected = reduce(sum(outer * j + constant for j in range(outer + 1)) for outer in range(lower, upper + 1))
    text = rf"{command}_{{{index}={lower}}}^{{{upper}}} \sum_{{j=0}}^{{{index}}} ({index} j + {constant})"
    assert str(judge(f"{text} = {expected}")) == "true"
    assert str(judge(f"{text} = {expected + 1}")) == "false"
