"""Informal notation parses to its intended tree, or is rejected with its possible interpretations."""

import json
import random
import re
from pathlib import Path

import pytest
import sympy

from neural_algonometry.common.errors import InputError
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.truth.oracle import judge
from tests import fuzz

CASES = [
    json.loads(line)
    for name in ("inputs", "faults", "faults_notation")
    for line in (Path(__file__).parents[2] / f"cases/{name}.jsonl").read_text("utf-8").splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["input"])
def test_sample_inputs_get_an_accepted_verdict(case):
    try:
        tree = parse_equation(case["input"])
    except InputError:
        assert "error" in case["answer"]
    else:
        assert judge(tree).value in case["answer"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2ab + 3xy^2 - xe^x", "2*a*b + 3*x*y**2 - x*E**x"),
        ("a + b + c - 3abc", "a + b + c - 3*a*b*c"),
        ("2xyz^2", "2*x*y*z**2"),
        ("ab(c + d) + gt^2", "a*b*(c + d) + g*t**2"),
        ("sin 2kt + mu", "sin(2*k*t) + Symbol('mu')"),
        ("||x| - |y||", "abs(abs(x) - abs(y))"),
        ("2|x||y|^2", "2*abs(x)*abs(y)**2"),
        ("ln|sin x|/2", "log(abs(sin(x)))/2"),
        (r"\bigl|x\bigr| + \left\lvert y\right\rvert + \vert z\vert", "abs(x) + abs(y) + abs(z)"),
        ("n(n - 1)! + 2k!^2 - 2^3!", "n*factorial(n - 1) + 2*factorial(k)**2 - 2**factorial(3)"),
        (r"\dbinom nk + \binom52 + {n \choose 2}", "binomial(n, k) + binomial(5, 2) + binomial(n, 2)"),
        ("sin 30° cos 60 deg", "sin(30*(pi/180))*cos(60*(pi/180))"),
        (r"\tan 45^{\circ} + 1\degree + 2\text{ degrees}", "tan(45°) + 1° + 2°"),
        ("∛8 + ∜x + √[5]{y} + nthroot(z, 7)", "cbrt(8) + x**(1/4) + root(y, 5) + root(z, 7)"),
        (r"\sqrt[n]{x} + \sqrt[6]{x}", "real_root(x, n) + x**(1/6)"),
        (r"{\alpha}_{1} + {b}_2 + \frac{a}{b}", "alpha_1 + b_2 + a/b"),
        (r"\exponentialE^{\imaginaryI} + \boxed{x + 1}^2", "E**sqrt(-1) + (x + 1)**2"),
        (r"12\,345\,678 + 1{,}000.25 + 2\,x", "12345678 + 1000.25 + 2*x"),
        ("1\u202f000", "1000"),
        ("{x}_{1}^{2}", "x_1**2"),
        ("tg x + arcctg(x)", "tan(x) + acot(x)"),
        (r"\tan x \cdot \frac{\cos x}{\sin x}", "tan(x)*(cos(x)/sin(x))"),
        (r"\sin x/(1 + \cos x) + \sin x \cdot e^x", "sin(x)/(1 + cos(x)) + sin(x)*E**x"),
        (r"\sin\frac{\pi}{6}\cos\frac{\pi}{3}", "sin(pi/6)*cos(pi/3)"),
        ("sin(x)y + sqrt(x + 1)y + sin(a + b)cos(a)", "sin(x)*y + sqrt(x + 1)*y + sin(a + b)*cos(a)"),
        (r"\sin{\left(a + b\right)} t", "sin(a + b)*t"),
    ],
)
def test_informal_expression_parses_to_the_expected_tree(text, expected):
    assert parse_expression(text) == parse_expression(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5!=120", "factorial(5) = 120"),
        (r"\boxed{\frac{a}{b} = c}, b \neq 0", "a/b = c for b != 0"),
        (r"{a} = {b} \tag{3}", "a = b"),
        ("(2)*x = (x + 1)(x - 1)", "2*x = (x + 1)*(x - 1)"),
        ("(2)(3) = (2) + 4", "2*3 = 2 + 4"),
        (r"- \sin x = y", "-sin(x) = y"),
        ("$a = b$ for $a > 0$.", "a = b for a > 0"),
    ],
)
def test_informal_equation_parses_to_the_expected_tree(text, expected):
    assert parse_equation(text) == parse_equation(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" where x ≥ 2", "x >= 2"),
        (" if x > 0 and y > 0", "x > 0, y > 0"),
        (", for all x, y > 0", "x > 0, y > 0"),
        ("; x!=0", "x != 0"),
        (" (x ≠ 0, 1)", "x != 0, x != 1"),
        (" ((x - 1)^2 > 0)", "(x - 1)**2 > 0"),
        (" when |x| < 1", "abs(x) < 1"),
        (" for integers m, n", "integer m, integer n"),
        (" for integers m and n, x > 0", "integer m, integer n, x > 0"),
        (" for integer n >= 1", "integer n, n >= 1"),
        (" where n is a positive integer", "n > 0, integer n"),
        (" where x and y are non-negative", "x >= 0, y >= 0"),
        (" for all positive real numbers x, y", "x > 0, y > 0"),
        (" for n an integer", "integer n"),
        (" (n integer)", "integer n"),
        (", m, n ∈ ℤ", "integer m, integer n"),
        (" for x, y in [0, 1)", "x >= 0, y >= 0, x < 1, y < 1"),
        (" for x in (-oo, 2]", "x <= 2"),
        (r" \text{ for } x \ne 0", "x != 0"),
        (r", \quad n \in \mathbb{Z}", "integer n"),
        (r" \qquad \forall x \in \mathbb{R}^{+}", "x > 0"),
        (r" \quad \text{if } n \text{ is an integer}", "integer n"),
        (r" \quad \left(-1 \leq x \lt \frac{\pi}{2}\right)", "-1 <= x, x < pi/2"),
    ],
)
def test_common_condition_notations_parse(text, expected):
    assert parse_equation(f"x = y{text}") == parse_equation(f"x = y for {expected}")


def test_a_range_is_two_conditions_and_all_the_reals_are_none():
    assert repr(parse_equation("x = 1 = y for 0 <= x < 2")) == "Given(Given(Chain(Equality(x,1),y),Le(0,x)),Lt(x,2))"
    assert parse_equation("x = y for all x") == parse_equation("x = y for real x, y") == parse_equation("x = y")


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("sin pi*x", "sin(pi*x)", "sin(pi)*x"),
        ("sin x/2", "sin(x/2)", "sin(x)/2"),
        ("cos x (1 + y)", "cos(x*(1 + y))", "cos(x)*(1 + y)"),
        (r"\cos t\sqrt{2}", "cos(t*sqrt(2))", "cos(t)*sqrt(2)"),
        (r"\cos(a+b)t", "cos((a + b)*t)", "cos(a + b)*t"),
        (r"\sin(\pi/2)x", "sin(pi/2*x)", "sin(pi/2)*x"),
        (r"\ln(x+1)(x-1)", "log((x + 1)*(x - 1), E)", "log(x + 1, E)*(x - 1)"),
        (r"\cos 2\arcsin x", "cos(2*asin(x))", "cos(2)*asin(x)"),
        (r"\cos k(x + \sin x)", "cos(k*(x + sin(x)))", "cos(k)*(x + sin(x))"),
        ("sin(90 - x)°", "sin((90 - x)°)", "(sin(90 - x))°"),
        ("45/2°", "(45/2)°", "45/(2°)"),
        ("sqrt 2x", "sqrt(2*x)", "sqrt(2)*x"),
        ("√x^2", "sqrt(x**2)", "sqrt(x)**2"),
        ("sqrt[3](8)", "cbrt(8)", "sqrt(3)*8"),
        ("log[3](81)", "log(81, 3)", "log(3, E)*81"),
        ("log[b]x", "log(x, b)", "log(b, E)*x"),
        ("1/2x", "1/2*x", "1/(2*x)"),
        ("c/ab", "c/a*b", "c/(a*b)"),
        ("e^2x", "E**(2*x)", "E**2*x"),
        ("a^mn", "a^(m*n)", "a^m*n"),
        ("e + 4e-1", "4*10^(-1)", "4*e - 1"),
        ("$1e-3$", "1*10^(-3)", "1*e - 3"),
        ("n(u + v) - nu", "ν", "n*u"),
        ("sin(30^o)", "30°", "30^Symbol('o')"),
    ],
)
def test_ambiguity_error_names_both_interpretations(text, first, second):
    with pytest.raises(InputError, match=f"write '?{re.escape(first)}'? or '?{re.escape(second)}"):
        parse_expression(text)
    assert parse_expression(first) != parse_expression(second)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (f"{marker}x + x = 2x", "list marker")
            for marker in ("(2) ", "(2)", "2. ", "2.", "2) ", "a) ", "(a) ", "(iv) ", "[3] ", "1: ", "- ", "* ", "• ")
        ),
        ("(1) -x = -x", "list marker"),
        (r"(2) \sin x = y", "list marker"),
        ("- $x = x$", "list marker"),
        ("x/x = 1 (3)", "may number the equation"),
        (r"\frac{d^{2}y}{dx^{2}} = 1", "derivative"),
        (r"\frac{\text{d}}{\text{d}t} t = 1", "derivative"),
        (r"\sqrt[3]27 = 3", "only the first digit"),
        (r"$sh x = y$", "ambiguous"),
        ("Re(x + y) = x", "unknown function"),
        ("5!!! = 10", "multifactorial"),
        ("|x = x", "never closed"),
        ("x != 1", "an inequality"),
        ("x = 0,5", "a decimal has a point"),
        ("x = y for 0 < x, y < 1", "one variable or of both"),
        ("x = y for integers x, y > 0", "one variable or of both"),
        ("x = y for x > 0 or x < -1", "cannot read 'or'"),
        ("x = y for x > 0, y", "no condition is given for 'y'"),
        ("x = y for x > 0 = y", "not another '='"),
        (r"n = n, n \in \mathbb{N}", "may or may not hold 0"),
        ("x for x > 0", "conditions come after"),
        ("Gt(x, 0)", "an inequality"),
    ],
)
def test_error_message_names_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_equation(text)


x, real = sympy.Symbol("x"), sympy.Symbol("x", real=True)


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        (abs(x), "abs(x) = 1"),
        (sympy.factorial(x), "x! = 1"),
        (sympy.binomial(x, 2), "binomial(x, 2) = 1"),
        (sympy.real_root(x, 3), "cbrt(x) = 1"),
        (sympy.real_root(real + 1, 5), "root(1 + x, 5) = 1"),
        (2 * sympy.real_root(real, 3), "2*cbrt(x) = 1"),
        (sympy.cbrt(x), "x**(1/3) = 1"),
        (sympy.Symbol("x", positive=True), "x = 1 for x > 0"),
        (sympy.Symbol("x", nonzero=True), "x = 1 for x != 0"),
        (sympy.Symbol("n", integer=True, nonnegative=True), "n = 1 for integer n, n >= 0"),
    ],
    ids=str,
)
def test_sympy_objects_keep_their_functions_and_assumptions(side, expected):
    assert parse_equation(sympy.Eq(side, 1, evaluate=False)) == parse_equation(expected)


@pytest.mark.parametrize("other", [sympy.Symbol("n", odd=True), sympy.Symbol("x", positive=True)], ids=str)
def test_unsupported_assumptions_are_rejected(other):
    with pytest.raises(InputError, match="assumptions"):
        parse_equation(sympy.Eq(x, other, evaluate=False))


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_random_input_parses_or_raises_input_error(target):
    generator = random.Random(0)
    assert sum(fuzz.check_round_trip(fuzz.TARGETS[target](generator)) for _ in range(300)) > 30


def test_the_limit_on_conditions_counts_those_of_one_long_comparison():
    with pytest.raises(InputError, match="at most 100 conditions"):
        parse_equation("x = x for x" + " != y" * 101)
