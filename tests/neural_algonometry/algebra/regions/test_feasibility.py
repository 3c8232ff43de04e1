import random
import re
from fractions import Fraction

import mpmath
import pytest

from benchmarks.mpmath_reference import evaluate_with_mpmath
from neural_algonometry import parse_equation
from neural_algonometry.algebra.regions.feasibility import decide_feasibility
from neural_algonometry.expressions.operators import OPERATORS
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.numeric.conditions import Condition

EMPTY = """
x > 0, x <= 0 | x*y > 1, 2*y*x < 2 | y > 0, x^2 < 0 | pi < 3 | x >= 0, x <= 0, x != 0
-pi/2 < x < pi/2, 2*x - pi >= 0 | a > 0, b > 0, a + b <= 0 | a < b, b < c, a >= c | sqrt(2)*x > 2, x <= sqrt(2)
a > 0, b > 0, a*b <= 0 | a > b, b > 0, a/b < 0 | x^2 + 1 <= 0 | -1/sqrt(2) <= x <= 1/sqrt(2), 1 - 2*x^2 < 0
x^2 - 2*x + 1 < 0 | x^5 - x - 1 > 0, x < 1.1 | x^3 > 2, x <= 2^(1/3) | integer n, n^2 - n < 0 | integer n, 0 < n < 1
integer n/2, 2 < n < 4 | x > 0, x + 1/x < 2 | x > 1, 1/(x - 1) < 1/(x + 1) | x^2 > pi^2, -pi <= x <= pi
-pi/2 <= x <= pi/2, cos(x) < 0 | 0 <= x <= 2*pi, sin(x/2) < 0 | -3*pi/4 < x < pi/4, cos(x + pi/4) <= 0
0 <= x <= pi/4, cos(x) - sin(x) < 0 | 1 + cos(x) < 0 | 1 - sin(x)^2 < 0 | sin(x) > 0, cos(x) > 0, tan(x) <= 0
sin(x) > 0, cos(x) > 0, sin(2*x) < 0 | 0 < x < pi/3, sqrt(3)*cos(x) - sin(x) <= 0 | -pi < x < pi, 1 + cos(x) <= 0
0 < x < pi/2, 0 < y < pi/2, sin(x + y) <= 0 | 0 < x < 1, sin(pi*x) <= 0 | -pi/4 < x < pi/4, tan(x)^2 >= 1
x >= 0, exp(x) - 1 < 0 | x >= 1, log(x) < 0 | x <= exp(50), log(x) - 50 > 0 | x > 0, exp(2*x) - 1 <= 0
x >= 1, sqrt(x) - 1 < 0 | acos(x) - pi > 0 | cosh(x) - 1 < 0 | x > 3, 2^x <= 8 | x < 0, sqrt(x) > 0 | abs(x) < 1, x >= 1
sin(x) + sin(sqrt(2)*x) + 2.01 < 0 | x^2 + y^2 + 1 <= 0 | x^2 + y^2 < 0 | x^2 + x*y + y^2 < 0 | exp(x) + x^2 <= 0
x^2 - 2*x*y + y^2 < 0 | 0 < x < 3, exp(x) < x | integer n, 0 < n < 9, sin(n) + 0.999 < 0 | atan(x) >= pi/2
sqrt(x^2 + 1) + x <= 0 | x > 1, sqrt(x^2 - 1) > x | 0 < x < pi/2, 0 < y < pi/2, sin(x)*cos(y) <= 0
"""
NONEMPTY = """
x > 0 | -1.571 < x < 1.571, 2*x - pi >= 0 | -0.71 < x < 0.71, 1 - 2*x^2 < 0 | a < b, b < c, c < a + 0.001
x > 6.022e23 | log(x) > 50 | log(x) > 1000 | integer n, n > 10^20 | 1 < x < 1 + 10^(-30) | pi < x < pi + 10^(-30)
x^2 - 2*x + 1 <= 0 | x + y >= 1, x + y <= 1 | integer n, 0 <= n < 1 | integer (n - 1)/2, n > 100
integer 3*x, 0 < x < 0.5
-2.36 < x < 0.79, cos(x + pi/4) < 0 | x^2 + y^2 + x*y - 30*x - 27*y + 270 < 0 | x^2 - 6*x*y + 10*y^2 - 20*y + 99 < 0
integer n, sin(n) + 0.999 < 0 | sin(x) + sin(sqrt(2)*x) + 1.99 < 0 | integer n, n > 10^20, sin(n) + 0.999 < 0
x > 10^6, sin(x) + sin(sqrt(2)*x) + 1.99 < 0 | (x - 10^9)^2 + (y + 77)^2 + (z - 5000)^2 < 10^(-20)
(x - 300)^4 + (y + 41)^4 < 0.001 | 1 <= x^2 + y^2 <= 1 | x > 1000, cos(x) < -0.9999 | x^5 - x - 1 > 0, x < 1.1674
integer n, n > 10^20, (-1)^n < 0 | a > 0, b < 0, a*b < -1000, a + b > 0 | x! > 1000, x < 7
"""
# Real only through complex intermediate values, or only at a point where the term jumps.
NOT_EMPTY = """
x < 0, sqrt(x)^2 < 0 | x < 0, abs(sqrt(x)) > 2 | x < 0, y < 0, sqrt(x)*sqrt(y) < 0 | x <= 0, acot(x) > 0
x < 0, sqrt(x)*(x + 1) + 1 > 0 | 0 <= x <= 0, abs(acoth(x)) > 1 | x < 0, sqrt(x) != 0
0 < x < 4, sqrt(1 - cos(x)^2) - sin(x) > 0 | -1 < x < 9, abs(x) - x > 0 | x^47 - 2*(10^200*x - 1)^2 > 0, 0 < x < 0.5
"""


def split_cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split("|")]


def solve_text(text):
    trees = Statement.from_tree(parse_equation(f"0 = 0 for {text}")).conditions
    variables = {}
    conditions = tuple(Condition.from_tree(tree, variables) for tree in trees)
    return trees, list(variables), decide_feasibility(conditions, len(variables))


def evaluate_real(tree, point, checks_range=False):
    """Return the value by mpmath, or None if it is undefined, too large or not real."""
    try:
        value = mpmath.mpc(evaluate_with_mpmath(tree, point, checks_range=checks_range))
    except (ArithmeticError, ValueError):
        return None
    return value.real if mpmath.isfinite(value) and not value.imag else None


def assert_points_hold(trees, names, points):
    with mpmath.workdps(120):
        for point in points:
            for tree in trees:
                left, *right = (evaluate_real(arg, dict(zip(names, point, strict=True))) for arg in tree.args)
                if not right:
                    assert abs(left - mpmath.nint(left)) < 1e-90
                    continue
                difference = mpmath.chop(left - right[0], mpmath.mpf(10) ** -100)
                signs = {"Lt": [-1], "Le": [-1, 0], "Gt": [1], "Ge": [0, 1], "Ne": [-1, 1]}[tree.func]
                assert mpmath.sign(difference) in signs


@pytest.mark.parametrize("text", split_cases(EMPTY))
def test_empty_region_is_proved_empty(text):
    assert solve_text(text)[2] == (True, ())


@pytest.mark.parametrize("text", split_cases(NONEMPTY))
def test_nonempty_region_has_verified_points(text):
    trees, names, result = solve_text(text)
    assert result.points
    assert not result.is_empty
    assert_points_hold(trees, names, result.points)


@pytest.mark.parametrize("text", split_cases(NOT_EMPTY))
def test_complex_intermediate_values_and_jumps_are_not_excluded(text):
    assert not solve_text(text)[2].is_empty


def test_unconstrained_variables_get_distinct_nonintegers_of_both_signs():
    points = decide_feasibility((), 3).points
    assert all(len(set(map(abs, point))) == 3 for point in points)
    for values in zip(*points, strict=True):
        assert min(values) < 0 < max(values)
        assert all(value.denominator > 1 for value in values)


UNARY_NAMES = [name for name, operator in OPERATORS.items() if operator.arity == 1 and name != "Abs"]
COMMON_NAMES = ["sin", "cos", "tan", "exp", "log", "sqrt", "abs"]


def generate_expression(generator, names, depth):
    if depth == 0:
        return generator.choice([*names * 8, "1", "2", "(-3)", "(1/2)", "pi", "(pi/4)", "sqrt(2)"])
    first, second = (generate_expression(generator, names, generator.randrange(depth)) for _ in range(2))
    exponent = generator.choice(["2", "2", "3", "(-1)", "(-2)", "(1/3)", "(3/2)", second])
    return generator.choice(
        [
            *(f"({first} {symbol} {second})" for symbol in "+-*/"),
            f"({first})^{exponent}",
            f"{generator.choice(UNARY_NAMES)}({first})",
            *[f"{generator.choice(COMMON_NAMES)}({first})"] * 2,
        ]
    )


def plant_conditions(seed):
    """Return conditions that hold at a random point, many of them with equality or within a small margin."""
    generator = random.Random(seed)
    names = ["x", "y", "z"][: generator.choice([1, 1, 1, 2, 2, 3])]
    point = {name: Fraction(generator.randint(-12, 12), generator.choice([1, 2, 4, 4, 64])) for name in names}
    conditions = [f"integer {name}" for name in names if point[name].denominator == 1 and generator.random() < 0.3]
    unit = "1" if conditions else generator.choice(["1", "1", "pi", "pi/3", "sqrt(2)"])
    for _ in range(generator.randint(2, 5)):
        text = generate_expression(generator, names, generator.randint(0, 3))
        exact = re.sub(r"\b[xyz]\b", lambda match: f"(({point[match[0]]})*{unit})", text)
        values = []
        for digit_count in (60, 120):  # a value that changes with the precision is at a pole or a branch point
            with mpmath.workdps(digit_count):
                values.append(evaluate_real(parse_equation(f"{exact} = 0").args[0], {}, checks_range=True))
        if None in values or abs(values[0] - values[1]) > 1e-50 or abs(values[1]) > 1e9:
            continue
        relation, sign = generator.choice([("<", 1), (">", -1)])
        if generator.random() < 0.3:  # make the point an end of the domain
            name = generator.choice(names)
            conditions.append(f"{name} {generator.choice('<>')}= ({point[name]})*{unit}")
        if generator.random() < 0.4:
            conditions.append(f"{text} {relation}= {exact}")
        else:
            scale = generator.choice([1, 1, 2, 1000])
            bound = sign * Fraction(int(mpmath.floor(sign * values[1] * scale + 1e-4)) + 1, scale)
            conditions.append(f"{text} {relation} {bound}")
    return ", ".join(conditions) or "x > 0"


def check_planted_case(seed):
    text = plant_conditions(seed)
    trees, names, result = solve_text(text)
    assert not result.is_empty, text
    assert_points_hold(trees, names, result.points)
    return bool(result.points)


def test_region_with_planted_point_is_never_empty():
    assert sum(map(check_planted_case, range(100))) >= 80
