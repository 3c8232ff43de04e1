"""Equations that are false only on a narrow interval, and their counterexamples."""

from fractions import Fraction
from random import Random

import mpmath
import pytest

from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.truth.oracle import Verdict, judge, judge_with_details
from tests.neural_algonometry.truth.mpmath_reference import evaluate_with_mpmath

# Each is negative only between a and b. The midpoint is m, and the half-width h.
ARGUMENT_TEMPLATES = [
    "(x - {a})*(x - {b})",
    "x**2 - 2*{m}*x + {ab}",
    "(x - {a})/(x - {b})",
    "(x**2 - 2*{m}*x + {ab})*(2 + sin(x))",
    "x**4 - 2*{m}*x**3 + ({ab} + 1)*x**2 - 2*{m}*x + {ab}",
    "exp(-1) - exp(-((x - {m})/{h})**2)",
    "log((1 + ((x - {m})/{h})**2)/2)",
    "1/2 - 1/(1 + ((x - {m})/{h})**2)",
    "atan(x - {a})*tanh(x - {b})",
    "abs(x - {m}) - {h}",
]
# Each holds exactly where p is not negative.
EQUATION_TEMPLATES = [
    "sqrt(({p})**2) = {p}",
    "abs({p}) = {p}",
    "acosh(cosh(atan({p}))) = atan({p})",
    "log(({p})**2) = 2*log({p})",
    "sqrt(1/({p})) = 1/sqrt({p})",
    "acos(cos(atan({p}))) = atan({p})",
    "atan({p}) + atan(1/({p})) = pi/2",
    "cbrt({p}) = ({p})**(1/3)",
    "y + sin(sqrt(({p})**6)) = y + sin(({p})**3)",
]


def generate_false_equation(rng):
    width, low, high = rng.choice([(1, -50, 49), (10, 0, 490)])
    a = Fraction(rng.randint(100 * low, 100 * high), 100)
    b = a + width
    numbers = {"a": a, "b": b, "m": (a + b) / 2, "h": (b - a) / 2, "ab": a * b}
    argument = rng.choice(ARGUMENT_TEMPLATES).format(**{name: f"({number})" for name, number in numbers.items()})
    return rng.choice(EQUATION_TEMPLATES).format(p=argument), a, b


def test_a_thousand_generated_differences_are_found_and_mpmath_confirms_each_counterexample():
    rng = Random(0)
    for text, low, high in (generate_false_equation(rng) for _ in range(1000)):
        equation = parse_equation(text)
        finding = judge_with_details(equation)
        assert finding.verdict is Verdict.FALSE, text
        assert low <= finding.point["x"] <= high, text
        with mpmath.workprec(300):
            left, right = (evaluate_with_mpmath(side, finding.point) for side in equation.args)
            assert abs(left - right) > 1e-30 * max(abs(left), abs(right)), text


@pytest.mark.parametrize("template", EQUATION_TEMPLATES)
@pytest.mark.parametrize("argument", ["x**2 - 23*x + 133", "(x - 345)**2", "1 + 1/10**6 - exp(-(x + 29)**2)"])
def test_an_argument_that_approaches_zero_without_crossing_it_causes_no_difference(template, argument):
    assert judge(template.format(p=argument)) is Verdict.TRUE


@pytest.mark.parametrize(
    "argument",
    [
        "(x - 1.3)*(x - 1.3001)",
        "(x - 123456)*(x - 123457)",
        "x**2 - 2001*x + 1001000",
        "cos(x/9) + 0.9999",
        "(x + y - 31)*(x + y - 32)",
        "(x*y - 31)*(x*y - 31.1)",
        "(x - 20)**2 + (y + 30)**2 - 1",
        "x**2 - 40*x + y**2 + 60*y + 1299",
        "(x - 20)**2 + (y + 30)**2 + (z - 400)**2 - 1",
    ],
)
def test_narrower_and_farther_ranges_are_found_in_several_variables_too(argument):
    assert judge(f"sqrt(({argument})**2) = {argument}") is Verdict.FALSE


@pytest.mark.parametrize(
    "text",
    [
        "sqrt((x - 20)*(x - 21))*sqrt((y + 40)*(y + 41)) = sqrt((x - 20)*(x - 21)*(y + 40)*(y + 41))",
        "sqrt(x**4 - 178*x**3 + 11881*x**2 - 352440*x + 3920400) = x**2 - 89*x + 1980",
        "10**20 + abs((x - 20)*(x - 21)) = 10**20 + (x - 20)*(x - 21)",
        "0*0**((x - 20)*(x - 21)) = 0",
        "acot(x - 37) = -acot(37 - x)",
        "0**((3*x - 100)**2) = 0",
        "log(exp(4*sqrt(-1)/(1 + (x - 33)**2))) = 4*sqrt(-1)/(1 + (x - 33)**2)",
    ],
)
def test_other_local_differences_are_found(text):
    assert judge(text) is Verdict.FALSE


def test_sides_that_are_defined_only_in_a_narrow_range_are_judged_there():
    assert judge("0**((x - 20)*(21 - x)) = 0**(2*(x - 20)*(21 - x))") is Verdict.TRUE
