import json
import pickle
from fractions import Fraction
from itertools import cycle

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import explain, parse_equation, parse_expression
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.truth.steps.derivation import NORMAL_FORM
from tests.neural_algonometry.truth.mpmath_reference import evaluate_with_mpmath

COORDINATES = [Fraction(3, 7), Fraction(19, 11), Fraction(5, 13), Fraction(23, 9), Fraction(12, 17)]
RULES_THAT_CHANGE_THE_SIDES = ("multiply by", "square both", "link", NORMAL_FORM)


def check_steps_with_mpmath(evidence, signs=(1, -1)):
    """Assert that the sides of each step agree, and that a rewrite rule keeps the value of each side."""
    names = evidence.equation.extractVars()
    for sign in signs:
        point = {name: value * sign**index for index, (name, value) in enumerate(zip(names, cycle(COORDINATES)), 1)}
        with mpmath.workprec(300):
            previous = evaluate_with_mpmath(Statement.from_tree(evidence.equation).sides[0], point)
            for step in evidence.steps:
                left, right = (evaluate_with_mpmath(side, point) for side in step.equation.args)
                assert mpmath.almosteq(left, right, 1e-30), (evidence, step)
                if not step.rule.startswith(RULES_THAT_CHANGE_THE_SIDES):
                    assert mpmath.almosteq(left, previous, 1e-30), (evidence, step)
                previous = left


def has_full_derivation(evidence):
    left, right = evidence.steps[-1].equation.args
    return left == right and all(step.rule != NORMAL_FORM for step in evidence.steps)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("1 + tan(x)^2 = sec(x)^2", "Pythagoras"),
        ("tan(x + y) = (tan(x) + tan(y))/(1 - tan(x)*tan(y))", "angle sum"),
        ("tan(x/2) = sin(x)/(1 + cos(x))", "double angle"),
        ("sin(3*x) = 3*sin(x) - 4*sin(x)^3", "multiple angle"),
        ("sin(-x)*cos(-x) = -sin(x)*cos(x)", "odd and even functions"),
        ("cos(x + 3*pi/2) = sin(x)", "shift by a multiple of pi/2"),
        ("tan(pi/3) = sqrt(3)", "exact values"),
        ("cos(pi/9)*cos(2*pi/9)*cos(4*pi/9) = 1/8", "product to sum"),
        ("1/x - 1/(x + 1) = 1/(x*(x + 1))", "common denominator"),
        ("cos(asin(x))^2 = 1 - x^2", "inverse functions"),
        ("cosh(x) + sinh(x) = exp(x)", "definition by exponentials"),
        ("cosh(2*x) = 1 + 2*sinh(x)^2", "double angle"),
        ("4^(x + 1) = 4*2^(2*x)", "power laws"),
        ("log(a^2*b) = 2*log(a) + log(b) for a > 0, b > 0", "logarithm laws"),
        ("log(x, 8) = log(x, 2)/3 for x > 0", "change of base"),
        ("sqrt(x^2 + 2*x + 1) = x + 1 for x > 0", "root of a square"),
        ("abs(x) + abs(-x) = 2*x for x > 0", "sign of the argument of abs"),
        ("abs(x*y) = abs(x)*abs(y)", "absolute value of a product"),
        ("sqrt(12) + sqrt(3) = sqrt(27)", "simplify roots"),
        ("(n + 2)!/n! = n^2 + 3*n + 2 for n > 0", "(n + 1)! = (n + 1)*n!"),
        ("binomial(n, 2) = (n^2 - n)/2 for n > 0", "definition of binomial"),
    ],
)
def test_a_school_identity_is_derived_with_its_rule(text, rule):
    evidence = explain(text)
    assert rule in [step.rule for step in evidence.steps] and has_full_derivation(evidence)
    assert len(evidence.steps) <= 10
    check_steps_with_mpmath(evidence, (1,) if " for " in text else (1, -1))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from(["sin", "cos", "tan"]), st.integers(-3, 3).filter(bool), st.integers(-12, 12))
def test_each_step_keeps_the_value_of_a_shifted_multiple_angle(func, multiple, shift):
    angle = f"({multiple}*x + ({shift})*pi/6)"
    evidence = explain(f"{func}{angle}*(sin(x)^2 + cos(x)^2) = {func}({angle} + 2*pi)")
    assert has_full_derivation(evidence)
    check_steps_with_mpmath(evidence)


def test_a_chain_is_derived_link_by_link():
    steps = explain("(x + 1)^2 = x^2 + 2*x + 1 = x*(x + 2) + 1").steps
    assert [step.rule for step in steps] == ["link 1", "expand and collect", "link 2", "expand and collect"]
    assert steps[2].equation == parse_equation("x^2 + 2*x + 1 = x*(x + 2) + 1")


@pytest.mark.parametrize("text", ["cos(2*pi/7) + cos(4*pi/7) + cos(6*pi/7) = -1/2", "(x + 1)^80 = (x^2 + 2*x + 1)^40"])
def test_a_proof_beyond_the_rules_is_one_step_that_says_so(text):
    (step,) = explain(text).steps
    assert step.rule == NORMAL_FORM and step.equation.args[1] == parse_expression("0")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x = 1", "the equation is false"),
        ("1/0 = 1", "the equation is undefined"),
        ("sin(1) = 0.84", "the equation is true only after rounding"),
    ],
)
def test_an_equation_without_an_exact_proof_has_no_steps(text, reason):
    steps = explain(text).steps
    assert not steps and repr(steps) == f"no steps: {reason}" and steps._repr_latex_() is None


def test_steps_are_typeset_and_can_be_pickled():
    steps = explain("tan(x)*cos(x) = sin(x)").steps
    assert r"\sin\left(x\right) &= \sin\left(x\right) && \text{common denominator}" in steps._repr_latex_()
    assert pickle.loads(pickle.dumps(steps)) == steps


@pytest.mark.parametrize("name", ["outside_identities", "trigo_real"])
def test_the_steps_of_outside_identities_agree_with_mpmath(upstream, name):
    rows = map(json.loads, (upstream / f"{name}.jsonl").read_text(encoding="utf-8").splitlines())
    sample = [explain(text) for text in [row["equation"] for row in rows if row["label"]][::12]]
    proved = [evidence for evidence in sample if evidence.is_proved]
    for evidence in proved:
        check_steps_with_mpmath(evidence)
    assert sum(map(has_full_derivation, proved)) > 0.8 * len(sample)
