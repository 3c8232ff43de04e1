import pytest
import sympy
from hypothesis import given, settings

from neural_algonometry.expressions.printer import to_latex, to_stored_text, to_text
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from tests.strategies import any_leaves, equations, expressions, sample_leaves, statements


@pytest.mark.parametrize(
    "text",
    [
        "sin(x)**2 + cos(x)**2 = 1",
        "x - y = -(y - x)",
        "-x*y = -(x*y)",
        "(-x)**2 = sqrt(x)",
        "abs(x) = cbrt(x) = root(x, n) = real_root(x, 2)",
        "factorial(n) = binomial(n, 2) for integer n, 0 <= n < 9, x != 0",
        "x = y for 0 < x and y < 1",
        "exp(12) = 1.6*10**5",
        "0.5*0.25 = 0.13",
        "x + (-2) = x - 2",
        "-1*2 = -2",
        "x/(2*y) = 1/y*(x/2)",
        "pi/10 = 2*5**-1",
        "2.5 = 2*10**0 + 5*10**-1",
        "log(x, E) = (x**y)**z",
        "sin(-2.50) = -0.6",
        "0.7*rate = Integer(1) + Rational(0)",
        "Float(0.7) = 0.70",
        "sin(1) = Number(0.7)",
        "Symbol('pi') = Number(0.5)",
        "tan(_) = 0.29",
    ],
)
def test_text_uses_conventional_notation(text):
    assert to_text(parse_equation(text, allow_blank=True)) == text


@settings(max_examples=300)
@given(equations(any_leaves))
def test_equation_round_trips(tree):
    assert parse_equation(to_text(tree)) == tree


@settings(max_examples=200)
@given(
    equations(sample_leaves("Number", ["0.7", "0.70", "0.6", "0.60"]) | sample_leaves("Float", ["0.7"]), max_leaves=2)
)
def test_decimals_round_trip(tree):
    assert parse_equation(to_text(tree)) == tree


@settings(max_examples=150)
@given(statements(any_leaves))
def test_statement_round_trips(tree):
    assert parse_equation(to_text(tree)) == parse_equation(to_stored_text(tree)) == tree


@given(statements())
def test_statement_round_trips_through_latex_and_call_form(tree):
    assert to_latex(parse_equation(f"${to_latex(tree)}$")) == to_latex(tree)
    assert repr(parse_equation(repr(tree))) == repr(tree)


def test_stored_text_formats_a_square_root_as_a_power():
    assert to_stored_text(parse_equation("sqrt(x**2) = x")) == "(x**2)**(1/2) = x"


@given(expressions(any_leaves))
def test_expression_round_trips(tree):
    assert parse_expression(to_text(tree)) == tree


@given(equations())
def test_call_form_round_trips(tree):
    assert repr(parse_equation(repr(tree))) == repr(tree)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("2*theta/(x_1 - 1)", r"\frac{2 \theta}{x_{1} - 1}"),
        ("2*3*(1/2)", r"2 \cdot 3 \cdot \frac{1}{2}"),
        ("(1/2)**x + sqrt(-pi)", r"\left(\frac{1}{2}\right)^{x} + \sqrt{-\pi}"),
        ("asech(log(x, 2))", r"\operatorname{asech}\left(\log_{2}\left(x\right)\right)"),
        ("(e**x)**_", r"\left(e^{x}\right)^{\square}"),
    ],
)
def test_latex_output(text, latex):
    assert to_latex(parse_expression(text, allow_blank=True)) == latex


def test_latex_escapes_any_variable_name():
    names = [to_latex(EquationTree("Symbol", varname=name)) for name in ("var_0", "a_b_c", "x_", "end", "pi")]
    assert names == [r"\mathit{var}_{0}", r"\mathit{a\_b\_c}", r"\mathit{x\_}", r"\mathit{end}", r"\mathit{pi}"]


@given(equations())
def test_latex_round_trips(tree):
    assert to_latex(parse_equation(f"${to_latex(tree)}$")) == to_latex(tree)


@given(expressions(sample_leaves("Symbol", "xy") | sample_leaves("Integer", [2, 3, -2]), max_leaves=4))
def test_text_has_the_structure_that_python_gives_it(tree):
    # Opaque functions keep SymPy from evaluating anything but the operators.
    scope = {node.func: sympy.Function(f"opaque_{node.func}") for node in tree.preOrder() if node.args}
    scope |= {"Add": sympy.Add, "Mul": sympy.Mul, "Pow": sympy.Pow}
    value = tree.fold(lambda node, args: scope[node.func](*args) if args else sympy.sympify(node.varname))
    assert sympy.expand(sympy.sympify(to_text(tree), scope)) == sympy.expand(value)


def test_longest_decimals_round_trip():
    tree = parse_equation(f"Float(0.{'9' * 1000}) = -Number(0.{'9' * 1000})")
    assert parse_equation(to_text(tree)) == tree
