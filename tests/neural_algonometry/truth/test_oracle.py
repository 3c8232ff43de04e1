import cmath
import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache
from itertools import product

import flint
import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.function_evaluations import classify_equation, split_evaluation
from neural_algonometry.expressions.grammar import BINARY_FUNCTIONS, MAX_DEPTH, UNARY_FUNCTIONS
from neural_algonometry.expressions.tree import EquationTree, make_constant
from neural_algonometry.formats.files import read_examples
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.numeric.adaptive_evaluation import evaluate_constant, evaluate_to_digits, substitute_point
from neural_algonometry.numeric.array_evaluator import evaluate_array, find_candidate_points
from neural_algonometry.numeric.balls import Ball, Failure, evaluate_ball, get_arithmetic
from neural_algonometry.numeric.terms import to_term
from neural_algonometry.truth.oracle import Verdict, isCorrect, judge, judge_all, judge_precisely
from tests.neural_algonometry.truth.mpmath_reference import evaluate_with_mpmath

CASES = {
    "cancellation": {
        "true": ["(x + 10**30) - 10**30 = x", "cosh(50)**2 - sinh(50)**2 = 1", "cosh(40*x)**2 - sinh(40*x)**2 = 1"],
        "false": ["x + 10**30 = 10**30", "cosh(50)**2 - sinh(50)**2 = 0"],
    },
    "poles": {
        "true": ["x/x = 1", "cot(pi/2) = 0", "sin(pi*x) = 1/csc(pi*x)", "log(1, (-1)**x) = 0", "acot(x) = atan(1/x)"],
        "undefined": [
            *("tan(pi/2) = 1", "1/sin(pi) = 1/sin(pi)", "1/(x - x) = 1", "0*tan(pi/2) = 0", "coth(pi*sqrt(-1)) = 1"),
            *("atanh(sin(x)**2 + cos(x)**2) = 1", "atan(sqrt(-1)) = 1", "asec(0) = 1", "tan(pi*(10**30 + 1/2)) = 0"),
        ],
    },
    "zeros": {
        "true": ["sqrt(sin(pi)) = 0", "sqrt(sin(x)**2 + cos(x)**2 - 1) = 0", "0**sin(pi) = 1", "acot(sin(pi)) = pi/2"],
        "undefined": ["log(sin(pi)) = 0", "log(2, 1) = 1", "log(2, 0) = 0", "0**-1 = 0", "0**(1 + sqrt(-1)) = 0"],
    },
    "branch cuts": {
        "true": [
            *("sqrt(exp(-pi*sqrt(-1))) = sqrt(-1)", "log(exp(pi*sqrt(-1))) = pi*sqrt(-1)", "asin(x) + acos(x) = pi/2"),
            *("sqrt(exp(log(x))) = sqrt(x)", "asin(sin(x)**2 + cos(x)**2) = pi/2", "atanh(tanh(x)) = x"),
            *("acosh(x) = log(x + sqrt(x + 1)*sqrt(x - 1))", "atanh(x) = (log(1 + x) - log(1 - x))/2"),
        ],
        "false": ["sqrt(1/x) = 1/sqrt(x)", "sqrt(x*y) = sqrt(x)*sqrt(y)", "(x**y)**z = x**(y*z)", "acosh(cosh(x)) = x"],
    },
    "tiny differences": {
        "false": [
            *("tanh(10*10) = 1", "tanh(1000) = 1", "tanh(x + 100) = 1", "exp(-exp(10)) = 0", "x + 10**-400 = x"),
            *("cos(10**-30) = 1", "sin(tan(10**-9)) = tan(sin(10**-9))", "exp(pi*sqrt(163)) = 640320**3 + 744"),
        ],
    },
    "differences in one region": {
        "false": [
            *("sqrt((x + 1000)**2) = x + 1000", "sqrt((10**9 - x)**2) = 10**9 - x", "asin(sin(x/1000)) = x/1000"),
            *("sqrt((x**2 - 10**-8)**2) = x**2 - 10**-8", "atan(x) + atan(y) = atan((x + y)/(1 - x*y))"),
            *("sqrt(x**2) + 10**20 = x + 10**20", "tanh(100 + tanh(sqrt(x**2))) = tanh(100 + tanh(x))"),
        ],
    },
    "one side undefined where float64 cannot compute the other": {
        "false": ["cos(pi/2)**cosh(x) = 0**(x**2 - 7)", "cosh(acosh(asec(1)))**cosh(acsc(x + 1)) = 0**acsc(x + 1)"],
        "true": ["cos(pi/2)**(x**2 - 7) = 0**(x**2 - 7)"],
        "undefined": ["sqrt(sin(pi)) = 1/0", "exp(1000) = log(0)", "exp(exp(exp(100 + x**2))) = x/0"],
    },
    "differences at one point": {"false": ["0**(x**2) = 0", "acot(-x) = -acot(x)"], "true": ["0**(x**2 + 1) = 0"]},
    "domains": {
        "true": ["(0**x)**x = 0**x"],
        "false": [
            *("0*0**x = 0", "(sqrt(x**2) + x)/(sqrt(x**2) + x) = 1"),
            "exp(0**acosh(1/tan(x))) = exp(0**tan(tanh(atanh(acosh(1/tan(x))))))",  # a narrow mismatch
        ],
        "undefined": ["0**x = 0**-x + 1/x"],
    },
    "overflowing values": {
        "true": [
            *("9**9**9**9 + x = x + 1*9**9**9**9", "0*9**9**9**9 = 0", "2**(10**9)*2**(10**9) = 4**(10**9)"),
            *("tanh(10**10) = tanh(10**5*10**5)", "(-1)**(2*10**30) = 1", "sin(pi*10**40) = 0"),
        ],
        "false": ["9**9**9**9 = 1", "tanh(10**10) = 1", "1 + exp(-exp(10)) = 1", "9**9**9 = 9**9**9 + 1"],
        "undefined": ["sin(pi*9**9**9**9) = 0", "1/(9**9**9**9 - 9**9**9**9) = 1"],
    },
    "non-numbers": {"undefined": ["oo = oo", "nan = nan", "1/oo = 0", "nan**0 = 1"]},
    "rounded decimals": {
        "true": [
            *("-0.6 = sin(-2.5)", "sin(-2.5) = -0.598", "0.25*0.50 = 0.12", "0.25*0.50 = 0.13"),
            *("pi = 3.14159265358979323846264338328", "tanh(10**10) = 1.00", "2.5 = 2*10**0 + 5*10**-1"),
        ],
        "false": [
            "sin(-2.5) = -0.600",
            "pi = 3.14159265358979323846264338327",
            "sqrt(-1) = 1.00",
            "x/x/3 = 0.33",
            "2.5 = 2.54",
        ],
        "undefined": ["tan(pi/2) = 1.00"],
    },
}
EXPECTED = [
    pytest.param(text, verdict, id=f"{topic}: {text}")
    for topic, verdicts in CASES.items()
    for verdict, texts in verdicts.items()
    for text in texts
]

LEAVES = ["x", "y", "0", "1", "-1", "2", "10", "pi", "sqrt(-1)"]
expressions = st.recursive(
    st.sampled_from(LEAVES).map(parse_expression),
    lambda inner: (
        st.builds(EquationTree, st.sampled_from(UNARY_FUNCTIONS), st.tuples(inner))
        | st.builds(EquationTree, st.sampled_from(BINARY_FUNCTIONS), st.tuples(inner, inner))
    ),
    max_leaves=6,
)
coordinate_values = st.sampled_from([0, 1, -1]) | st.fractions(-40, 40, max_denominator=97)


def create_equality(left, right):
    return EquationTree("Equality", (left, right))


def build_balanced_sum(terms):
    while len(terms) > 1:
        terms = [
            EquationTree("Add", terms[index : index + 2]) if terms[index + 1 :] else terms[index]
            for index in range(0, len(terms), 2)
        ]
    return terms[0]


@pytest.mark.parametrize(("text", "verdict"), EXPECTED)
def test_both_search_strategies_return_the_expected_verdict(text, verdict):
    equation = parse_equation(text)
    assert (str(judge(equation)), str(judge_precisely(equation, seed=1))) == (verdict, verdict)
    assert isCorrect(equation) is (verdict == "true")


@pytest.mark.parametrize("function", UNARY_FUNCTIONS)
def test_every_function_takes_sympys_branch_on_both_axes(function):
    for real, imaginary in [
        (2, 0),
        (-2, 0),
        ("1/2", 0),
        ("-1/2", 0),
        (0, 2),
        (0, -2),
        (0, "1/2"),
        (0, "-1/2"),
        (-2, 1),
    ]:
        point = sympy.Rational(real) + sympy.Rational(imaginary) * sympy.I
        expected = complex(getattr(sympy, function)(point, evaluate=False).evalf(30))
        literal = f"{real} + ({imaginary})*sqrt(-1)"
        for argument in (literal, f"exp(log({literal}))"):  # the second has rounding error on either side of a cut
            assert cmath.isclose(
                evaluate_constant(parse_expression(f"{function}({argument})")), expected, rel_tol=1e-11
            )


@pytest.mark.parametrize("function", UNARY_FUNCTIONS)
@pytest.mark.parametrize("argument", ["x", "x*sqrt(-1)"])
def test_the_array_evaluator_uses_the_same_branches(function, argument):
    term = to_term(parse_expression(f"{function}({argument})"), {})
    assert not find_candidate_points(term, term, None).differing
    for point in range(40):
        ball = evaluate_ball(term, get_arithmetic(320, False), None, point)
        assert cmath.isclose(evaluate_array(term, None)[point], complex(ball.value), rel_tol=1e-9)


@settings(max_examples=150, derandomize=True)
@given(expressions, st.tuples(coordinate_values, coordinate_values))
def test_a_ball_contains_the_value_that_mpmath_computes(expression, values):
    point = dict(zip("xy", values, strict=True))
    term = substitute_point(expression, point)
    balls = [evaluate_ball(term, get_arithmetic(bits, False), None, 0) for bits in (50, 320, 1024)]
    if Failure.UNDEFINED in balls:
        assert not any(isinstance(ball, Ball) for ball in balls)
    for ball in balls:
        if isinstance(ball, Ball) and ball.log2_magnitude < 1000 and ball.log2_error > -1500:
            with mpmath.workprec(4000):
                expected = evaluate_with_mpmath(expression, point)
                assert abs(expected - ball.value) <= mpmath.mpf(2) ** (ball.log2_error + 2)


@pytest.mark.parametrize("function", [name for name in UNARY_FUNCTIONS if name.startswith("a")])
def test_inverse_functions_keep_their_precision_at_extreme_magnitudes_in_every_direction(function):
    for real, imaginary, exponent in product((-1, 0, 1), (-1, 0, 1), (-900, 900)):
        # On the imaginary axis, the zero test needs more than 320 bits to snap such an argument onto the cut.
        if real or (imaginary and function not in ("atan", "acot", "asinh", "acsch")):
            expression = parse_expression(f"{function}(({real} + {imaginary}*sqrt(-1))*pi*2**{exponent})")
            ball = evaluate_ball(substitute_point(expression, {}), get_arithmetic(320, False), None, 0)
            with mpmath.workprec(4000):
                distance = abs(evaluate_with_mpmath(expression, {}) - ball.value)
                assert distance <= mpmath.mpf(2) ** ball.log2_error < mpmath.mpf(2) ** -290, expression


def test_one_new_row_in_the_operator_table_gives_a_function_in_every_evaluator(run_python):
    script = """
from neural_algonometry.expressions.operators import OPERATORS, Formula, Operator
OPERATORS["gd"] = Operator("gd", 1, Formula(("Mul", 2, ("atan", ("tanh", ("Mul", "x", ("Pow", 2, -1)))))))

import json
import numpy as np
from neural_algonometry import judge_all, parse_expression
from neural_algonometry.numeric import adaptive_evaluation, array_evaluator, balls, float_bounds

expression, arithmetic = parse_expression("gd(3)"), balls.get_arithmetic(320, False)
values = [
    float_bounds.evaluate_with_bound(expression, {})[0],
    array_evaluator.evaluate_function("gd", np.array([3 + 0j]))[0].real,
    adaptive_evaluation.evaluate_constant(expression).real,
    float(arithmetic.operations["gd"](arithmetic.from_rational(3)).value),
]
print(json.dumps([values, judge_all(["gd(x) = atan(sinh(x))", "gd(x) = atan(x)"])]))
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr
    values, verdicts = json.loads(result.stdout)
    assert values == pytest.approx([math.atan(math.sinh(3))] * 4, rel=1e-14)
    assert verdicts == ["true", "false"]


def test_threads_at_different_precisions_get_correct_results_and_restore_the_precision_of_arb():
    def count_errors(digits):
        error_count = 0
        for index in range(digits, digits + 60):  # distinct terms, so that no value is cached
            value = evaluate_to_digits(
                parse_expression(f"sin({index})**2 + cos({index})**2 + log({index})"), {}, digits
            )
            error_count += abs(value - 1 - expected_logarithms[index]) > tolerances[digits]
            identity = f"exp(log(x + {index})) = x + {index}"
            error_count += judge_all([identity, f"{identity} + 10**-{digits}"]) != [Verdict.TRUE, Verdict.FALSE]
            ball = evaluate_ball(
                substitute_point(parse_expression(f"atan({index})"), {}), get_arithmetic(bits[digits], False), None, 0
            )
            error_count += ball.log2_error > 2 - bits[digits]
        return error_count

    bits = {40: 320, 250: 1024}
    with mpmath.workdps(300):
        expected_logarithms = {index: mpmath.log(index) for index in range(40, 310)}
        tolerances = {digits: mpmath.mpf(10) ** (1 - digits) for digits in bits}
    precision, switch_interval = flint.ctx.prec, sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(2) as executor:
            assert list(executor.map(count_errors, bits)) == [0, 0]
    finally:
        sys.setswitchinterval(switch_interval)
    assert flint.ctx.prec == precision


@settings(max_examples=100)
@given(expressions)
def test_an_identity_is_never_false_and_a_perturbed_one_is_never_true(expression):
    plus_one = EquationTree("Add", (expression, make_constant(1)))
    unchanged = EquationTree("Add", (plus_one, make_constant(-1)))
    perturbed = EquationTree("Add", (plus_one, make_constant(Fraction(1, 10**60) - 1)))
    assert judge(create_equality(expression, unchanged)) is not Verdict.FALSE
    assert judge(create_equality(expression, perturbed)) is not Verdict.TRUE


def test_verdicts_do_not_depend_on_order_or_hash_seed(run_python):
    texts = [case.values[0] for case in EXPECTED][::-1]
    result = run_python("-m", "neural_algonometry.check", *texts, env={"PYTHONHASHSEED": "7"})
    assert [line.split()[0] for line in result.stdout.splitlines()] == [case.values[1] for case in EXPECTED][::-1]


def test_the_deepest_equations_are_judged_to_the_last_level():
    def build_nested_cosines(count, text):
        tree = parse_expression(text)
        for _ in range(count):
            tree = EquationTree("cos", [tree])
        return tree

    assert (
        judge(create_equality(build_nested_cosines(MAX_DEPTH - 1, "x + x"), build_nested_cosines(MAX_DEPTH - 1, "2*x")))
        is Verdict.TRUE
    )
    assert (
        judge(create_equality(build_nested_cosines(MAX_DEPTH, "x"), build_nested_cosines(MAX_DEPTH - 1, "x")))
        is Verdict.FALSE
    )


def test_the_largest_equations_are_judged_with_thousands_of_variables():
    variables = [EquationTree("Symbol", varname=f"v{index}") for index in range(2500)]
    total = build_balanced_sum(variables)
    assert judge(create_equality(total, build_balanced_sum(variables[1:] + variables[:1]))) is Verdict.TRUE
    assert judge(create_equality(total, build_balanced_sum(variables[1:] + variables[1:2]))) is Verdict.FALSE


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("sin(pi)", 0),
        ("exp(pi*sqrt(-1))", -1),
        ("sqrt(-4)", 2j),
        ("cosh(50)**2 - sinh(50)**2", 1),
        ("sqrt(-1)*(1 + exp(-10**10)*sqrt(-1))**7", 1j),
        ("tan(pi/2)", None),
        ("10**400", None),
        ("9**9**9**9", None),
    ],
)
def test_value_of_chops_rounding_error(text, value):
    actual = evaluate_constant(parse_expression(text))
    assert actual is None if value is None else cmath.isclose(actual, value) and bool(actual.imag) == bool(value.imag)


def test_invalid_input_raises_input_error():
    with pytest.raises(InputError, match="no '='"):
        judge(parse_expression("x + 1"))
    with pytest.raises(InputError, match=r"equations\[1\].*no '='"):
        judge_all(["x = x", "x"])
    with pytest.raises(InputError, match="blank"):
        judge(parse_equation("_ = 1", allow_blank=True))
    with pytest.raises(InputError, match="variable"):
        evaluate_constant(parse_expression("x + 1"))


@pytest.mark.parametrize(
    ("text", "kind", "split"),
    [
        ("sin(-2.5) = -0.6", "function_evaluation", ("sin(-2.5)", -0.6)),
        ("2.5 = 2 + 5*10**-1", "decimal_expansion", ("2 + 5*10**-1", 2.5)),
        ("x*1.5 = 3.0", "function_evaluation", None),
        ("0.7 = 7/10", "symbolic", None),
    ],
)
def test_evaluations_are_distinguished_from_symbolic_equations(text, kind, split):
    equation = parse_equation(text)
    assert classify_equation(equation) == kind
    assert split_evaluation(equation) == (split and (parse_expression(split[0]), split[1]))


def test_the_oracle_agrees_with_every_clear_verdict_on_the_authors_data(upstream):
    @cache
    def read_equations(name):
        examples = read_examples(upstream / ("blanks" if "blank" in name else "") / name)
        return {example.place: example.equation for example in examples}

    rows = [row for row in map(json.loads, (upstream / "verdicts.jsonl").read_text().splitlines()) if row["clear"]]
    equations = [read_equations(row["file"])[f"group {row['group']}, row {row['index']}"] for row in rows]
    assert len(rows) > 9000
    assert judge_all(equations) == [row["verdict"] for row in rows]
    assert [classify_equation(equation) for equation in equations] == [row["kind"] for row in rows]
