"""Equations with callables whose truth is known by construction. PLANTED_CASE_COUNT sets the number of each kind."""

import math
import os
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from neural_algonometry import PAPER_FUNCTIONS, Function, explain, parse_equation
from neural_algonometry.truth.oracle import judge_with_details

CASE_COUNT = int(os.environ.get("PLANTED_CASE_COUNT", "40"))

EXACT_CALLABLES = {
    "fmin": min,
    "fmax": max,
    "ifloor": math.floor,
    "iceil": math.ceil,
    "isign": lambda x: (x > 0) - (x < 0),
    "relu": lambda x: max(x, 0.0),
    "rem": lambda a, b: a % b,
}
FUNCTIONS = PAPER_FUNCTIONS.plus(
    *(Function(name, 1 + (name in ("fmin", "fmax", "rem")), compute) for name, compute in EXACT_CALLABLES.items()),
    Function("erf", 1, math.erf),
    Function("gamma", 1, math.gamma),
    Function("logistic", 1, lambda x: 1 / (1 + math.exp(-x))),
    Function("float_rem", 2, math.fmod),
    Function("numpy_rem", 2, np.mod),
    Function("inverse", 1, np.reciprocal),
    Function("square", 1, np.square),
    Function("is_integer", 1, lambda x: x.is_integer()),
    Function("power", 2, lambda a, b: a**b),
    Function("clip", 1, lambda x: min(x, 5000.0)),
    Function("rough_min", 2, lambda a, b: round(min(a, b), 3), error=0.0005),
    Function("naive_asinh", 1, lambda x: math.log(x + math.sqrt(x * x + 1))),
    Function("naive_expm1", 1, lambda x: (math.exp(x) - 1) / x),
    Function("sinpi", 1, lambda x: math.sin(math.pi * x)),
    Function("harmonic", 1, lambda x: sum(1 / k for k in range(1, int(x) + 1))),
)


def explain_text(text):
    return explain(parse_equation(text, functions=FUNCTIONS))


def plant_distant_corner(rng):
    """Return an equation that changes at a large constant, and its possible verdicts."""
    c, slope = rng.randint(65, 999) * 10 ** rng.choice([0, 0, 1, 3, 6, 9, 15, 30]), rng.randint(2, 9)
    equation, true_domain, false_domain = rng.choice(
        [
            (f"fmin(x, {c}) = x", f"x <= {c}", "x > 0"),
            (f"fmax(x, {c}) = {c}", f"x < {c}", f"x < 2*{c}"),
            (f"fmax(x, -{c}) = x", f"x >= -{c}", "x < 0"),
            (f"ifloor(x/{c}) = 0", f"0 <= x < {c}", f"0 <= x <= {c}"),
            (f"iceil(x/{c}) = 1", f"0 < x <= {c}", "x > 0"),
            (f"fmin({slope}*x + 1, {c}) = {slope}*x + 1", f"x < ({c} - 1)/{slope}", "x > 1"),
            (f"rem(x, {c}) = x", f"0 <= x < {c}", "x >= 0"),
            (f"fmin(x*y, {c}) = x*y", f"0 < x < {c}, 0 < y < 1", "x > 0, y > 0"),
            (f"erf(x/{c}) + erf(-x/{c}) + relu(x - {c}) = 0", f"x < {c}", "x > 0"),
        ]
    )
    if rng.random() < 0.5:
        return f"{equation} for {true_domain}", ["true"]
    return rng.choice([equation, f"{equation} for {false_domain}"]), ["false"]


def plant_narrow_region(rng):
    """Return an equation that may fail only at a point or on a short interval, and its possible verdicts."""
    a, b = rng.randint(-999, 999) * rng.choice([1, 1, 100]), rng.choice([1, 2, 3, 7, 10])
    quadratic = f"x^2 - ({2 * a + 1})*x + ({a * (a + 1)})"  # negative between a and a + 1
    cubic = f"(x - ({a}))*({quadratic})"
    false_equation, true_equation = rng.choice(
        [
            (f"relu({quadratic}) = {quadratic}", f"relu({quadratic} + 1) = {quadratic} + 1"),
            (f"fmax({quadratic}, 0) = {quadratic}", f"relu({quadratic}) = {quadratic} for integer x"),
            (f"isign({b}*x - ({a}))^2 = 1", f"isign({b}*x - ({a}))^2 = 1 for x != ({a})/{b}"),
            (f"isign((x - ({a})/{b})^2) = 1", f"isign((x - ({a})/{b})^2 + 1/1000) = 1"),
            (f"isign(x^2 - ({2 * a})*x + {a * a}) = 1", f"isign(x^2 - ({2 * a})*x + {a * a + 1}) = 1"),
            (f"isign(x^2 - {abs(a) + 2})^2 = 1", f"isign(x^2 - {abs(a) + 2}) = -isign({abs(a) + 2} - x^2)"),
            (f"relu({b} - abs(x - ({a}))) = 0", f"relu({b} - abs(x - ({a}))) = 0 for x >= {a + b}"),
            (f"isign({cubic}) = isign(x - ({a + 1}))", f"isign({cubic})*abs({cubic}) = {cubic}"),
            (
                f"isign(x - ({a}))^2 + isign(y - {b})^2 = isign(abs(x - ({a})) + 1) + isign(y - {b})^2",
                "relu(x*y) - relu(-x*y) = x*y",
            ),
        ]
    )
    return rng.choice([(false_equation, ["false"]), (true_equation, ["true"])])


def plant_large_integer(rng):
    """Return a claim about the remainder of a large integer, and its possible verdicts."""
    base, exponent, count, offset = rng.randint(3, 19), rng.randint(34, 80), rng.randint(19, 60), rng.randint(1, 99)
    text, value = rng.choice(
        [
            (f"{base}^{exponent} + {offset}", base**exponent + offset),
            (f"{count}! + {offset}", math.factorial(count) + offset),
            (f"{offset} - 2^{exponent + 20}", offset - 2 ** (exponent + 20)),
        ]
    )
    modulus, is_true = rng.choice([2, 3, 7, 10, 97, 1000, 10**9 + 7]), rng.random() < 0.5
    name = rng.choice(["rem", "rem", "rem", "numpy_rem", "float_rem" if value > 0 else "rem"])
    remainder = (value + (not is_true)) % modulus
    return f"{name}({text}, {modulus}) = {remainder}", [str(is_true).lower(), *(["undefined"] * (name != "rem"))]


def check_counterexample(evidence):
    """Evaluate the equation at the printed point, in exact arithmetic."""
    namespace = EXACT_CALLABLES | {"erf": math.erf, "relu": lambda x: max(x, 0), "Fraction": Fraction}
    namespace |= {name: Fraction(value) for name, value in evidence.point.items()}
    equality, _, conditions = str(evidence.equation).replace("/", "*Fraction(1)/").partition(" for ")
    left, right = (eval(side, namespace) for side in equality.split(" = "))
    assert left != right, evidence
    assert not conditions or all(eval(f"[{conditions}]", namespace)), evidence


@pytest.mark.parametrize("plant", [plant_distant_corner, plant_narrow_region, plant_large_integer])
def test_planted_cases_get_the_right_verdict_and_remark(plant):
    for seed in range(CASE_COUNT):
        text, verdicts = plant(Random(seed))
        evidence = explain_text(text)
        assert str(evidence.verdict) in verdicts, evidence
        assert not evidence.fails_only_there
        if evidence.point:
            check_counterexample(evidence)
        if evidence.verdict == "undefined":
            assert evidence.summary.endswith("_rem cannot be given its input exactly")


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("fmin(x,100) = x", "false"),
        ("fmax(x,70) = 70", "false"),
        ("ifloor(x/100) = 0 for x >= 0", "false"),
        ("relu(x^2-11x+30) = x^2-11x+30", "false"),
        ("isign(x-7)^2 = 1", "false"),
        ("rem(3^35, 10) = 7", "true"),
        ("rem(20!+1, 2) = 1", "true"),
        ("rem(2^64+1, 2) = 0", "false"),
        ("fmin(2x+1, 10^9) = 2x+1", "false"),
        ("isign(x - 10^25 - 1)^2 = 1", "false"),
        ("isign(x - pi)^2 = 1", "false"),
        ("relu(x - 100)*relu(y - 200) = 0", "false"),
        ("clip(x) = x", "false"),
        ("rough_min(x, 100) = x", "false"),
        ("rough_min(x, 100) = x for x < 100", "true"),
        ("ifloor(3^35) = 3^35 + 1", "false"),
        ("rem(rem(3^35, 1000), 10) = 7", "true"),
        ("rem(n, 2) = 0 for integer n, n > 10^20", "false"),
        ("float_rem(n, 2) = 0 for integer n, n > 10^20", "undefined"),
        ("rem(200! + 1, 2) = 0", "undefined"),
        ("power(3, 3^35) = 1", "undefined"),
    ],
)
def test_a_callable_is_tried_at_constants_and_with_exact_integers(text, verdict):
    assert str(explain_text(text).verdict) == verdict


@pytest.mark.parametrize(
    "text",
    [
        "erf(3^35) = 1",
        "erf(-1000*x) = -erf(1000*x)",
        "erf(-sin(1/x)) = -erf(sin(1/x))",
        "isign(sin((x + pi)/x))*abs(sin((x + pi)/x)) = sin((x + pi)/x)",
        "gamma(x + 1) = x*gamma(x)",
        "logistic(x - 1000) + logistic(1000 - x) = 1 for x > 500",
        "inverse(2) = 1/2",
        "square(3^30) = 3^60",
        "is_integer(3) = 1",
        "naive_asinh(-x) = -naive_asinh(x)",
        "x*naive_expm1(x) = exp(x) - 1",
        "sinpi(n) = 0 for integer n",
        "harmonic(x + 1) = harmonic(x) + 1/ifloor(x + 1) for x > 0",
    ],
)
def test_overflow_rounding_and_loops_in_a_callable_cause_no_false_alarm(text):
    assert explain_text(text)


def test_the_sample_count_includes_the_scanned_points():
    counts = [
        judge_with_details(parse_equation(text, functions=FUNCTIONS)).user_function_result.sample_count
        for text in ("erf(-1) = -erf(1)", "erf(-x) = -erf(x)")
    ]
    assert counts[0] == 1
    assert counts[1] > 100
