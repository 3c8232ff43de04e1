import pickle
import re

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.grammar import MAX_DEPTH
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.parsing import parse_equation, parse_expression


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("a + b + c", "Add(Add(a,b),c)"),
        ("b + (a + c)", "Add(b,Add(a,c))"),
        ("a - b", "Add(a,Mul(-1,b))"),
        ("a - 2", "Add(a,Mul(-1,2))"),
        ("a/b", "Mul(a,Pow(b,-1))"),
        ("1/b", "Pow(b,-1)"),
        ("2/4", "Mul(2,Pow(4,-1))"),
        ("-2/5", "-2/5"),
        ("-x**2", "Mul(-1,Pow(x,2))"),
        ("-2**2", "Mul(-1,Pow(2,2))"),
        ("2**3**2", "Pow(2,Pow(3,2))"),
        ("2^-x*y", "Mul(Pow(2,Mul(-1,x)),y)"),
        ("-2x", "Mul(-2,x)"),
        ("sqrt(x)", "Pow(x,1/2)"),
        ("root(x, 3)", "real_root(x,3)"),
        ("root(x, n)", "real_root(x,n)"),
        ("root(x, 4)", "Pow(x,1/4)"),
        ("x**(1/3)", "Pow(x,1/3)"),
        ("30°", "Mul(30,Mul(pi,Pow(180,-1)))"),
        ("1.6275e5", "Mul(1.6275,Pow(10,5))"),
        ("e**x", "Pow(E,x)"),
        ("exp(x)", "exp(x)"),
        ("log(x)", "log(x,E)"),
        ("Add(a, b, c)", "Add(Add(a,b),c)"),
        ("1e-3", "0.001"),
        (".5", "0.50"),
    ],
)
def test_operations_map_to_grammar_nodes(text, shape):
    assert repr(parse_expression(text)) == shape


def test_literals_parse_to_canonical_leaves():
    texts = ("1", "-1", "-2", "12", "1/2", "2/5", "Half", "Pi", "0.7", "0.70", "Integer(1)")
    funcs = "One NegativeOne Integer Integer Half Rational Half Pi Float Number Integer"
    assert [parse_expression(text).func for text in texts] == funcs.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x(x+1)(x-1)", "2*x*(x+1)*(x-1)"),
        ("x^2y", "x**2*y"),
        ("2 sin x cos x", "2*sin(x)*cos(x)"),
        ("sin 2πx", "sin(2*pi*x)"),
        ("sin x^2", "sin(x**2)"),
        ("sin x / cos x", "sin(x)/cos(x)"),
        ("cos x (1 + tan y)", "cos(x)*(1 + tan(y))"),
        ("ln sin x", "log(sin(x), E)"),
        ("sin^2(x)", "sin(x)**2"),
        ("sin²2θ", "sin(2*theta)**2"),
        ("sin^-1(x) + tanh⁻¹x", "asin(x) + atanh(x)"),
        ("x⁻¹ + x¹² + 2ⁿ", "x**-1 + x**12 + 2**n"),
        ("ArcSin(x) + arsinh(x) + arccosech(x) + COSEC(x)", "asin(x) + asinh(x) + acsch(x) + csc(x)"),
        ("log10(x) + log_2 8 + log₃(x) + log_b(x)", "log(x, 10) + log(8, 2) + log(x, 3) + log(x, b)"),
        ("√2/2 − ½·α ÷ x₁", "sqrt(2)/2 - (1/2)*alpha/x_1"),
        ("[x + {y}]×∞", "(x + y)*oo"),
        ("𝑐𝑜𝑠\u2061𝜃\xa0＋ ϕ", "cos(theta) + phi"),
        ("rate*t", "Symbol('rate')*t"),
        (r"\frac12 x", "(1/2)*x"),
        (r"\dfrac\pi2 + \frac ab", "pi/2 + a/b"),
        (r"2ab\cdot c", "2*a*b*c"),
        (r"\sqrt[3]{x} + \sqrt2", "cbrt(x) + 2**(1/2)"),
        (r"\sin^22x", "sin(2*x)**2"),
        (r"\sin^{-1}\left( x \right)", "asin(x)"),
        (r"\sin\frac{x}{2}\,\cos\omega t", "sin(x/2)*cos(omega*t)"),
        (r"\log_{2} 8 + \log_b x + \ln x + \log x", "log(8, 2) + log(x, b) + log(x) + log(x)"),
        (r"\operatorname{asech}{\left(x \right)}", "asech(x)"),
        (r"\mathrm{e}^{x_{12}} + \varphi_1", "E**x_12 + phi_1"),
        (r"\[ sin(X) - x^T + \gamma. \]", "sin(X) - x**T + gamma"),
        (r"\begin{equation} 2(3)\left\{ x \right\}, \end{equation}", "2*3*x"),
    ],
)
def test_equivalent_notations_parse_to_the_same_tree(text, expected):
    assert parse_expression(text) == parse_expression(expected)


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("1 = sine(x)", 5, "unknown function 'sine' (did you mean sin?)"),
        ("erf(x) = x", 1, "unknown function 'erf'"),
        ("f(x + 1) = 1", 1, "unknown function 'f'"),
        ("y(0) = 0", 1, "unknown function 'y'"),
        ("gamma(x + 1) = 1", 1, "unknown function"),
        ("sinx = x", 1, "'sinx' is ambiguous"),
        ("ab + cd = sine(x)", 11, "unknown function"),
        ("bad = dab", 1, "'bad' is ambiguous"),
        ("1 = 6rate", 6, "'rate' is ambiguous"),
        ("π2 = 1", 1, "ambiguous"),
        ("e^(I*pi) = -1", 4, "imaginary unit"),
        ("1/2x = x/2", 4, "unclear how 'x' joins"),
        ("2 3 = 6", 3, "unclear how '3' joins"),
        ("sin x/2 = 1", 1, "where the argument of 'sin' ends"),
        ("sin 2(x + 1) = 1", 1, "where the argument"),
        ("√2x = 1", 1, "where the argument"),
        ("e^2x = 1", 1, "where the exponent"),
        ("log^-1(x) = 1", 6, "inverse or a reciprocal"),
        ("1 = sin(x, y)", 5, "takes 1 argument, not 2"),
        ("ln(x, 2) = 1", 1, "takes 1 argument, not 2"),
        ("Pow(x) = 1", 1, "takes 2 arguments, not 1"),
        ("(2-7)(1-4 = 15", 6, "never closed"),
        ("(x] = x", 1, "never closed"),
        ("x + 1 ) y = x", 7, "closes no bracket"),
        ("x = = x", 5, "unexpected '='"),
        ("x = ", 3, "missing after '='"),
        ("x <= 1", 3, "an inequality"),
        ("0,5 = 1/2", 2, "comma"),
        ("2. x + x = 2x", 1, "list marker"),
        ("x = x for x", 7, "expected a condition"),
        ("x + _ = 1", 5, "blank"),
        ("__import__('os').system('ls') = 1", 1, "unknown function"),
        (r"\sin\thta = 1", 5, r"unknown LaTeX command '\thta'"),
        (r"sine(x) = \pi", 1, "unknown function 'sine'"),
        (r"sinx = \pi", 1, "ambiguous"),
        (r"x = 1 \text{cm}", 7, "cannot read"),
        (r"\frac{dy}{dx} = 1", 1, "derivative"),
        (r"2\frac{1}{2} = 1", 1, "sum or a product"),
        (r"\pi^23 = 1", 5, "unclear how '3' joins"),
        (r"\sin{x}^2 = 1", 1, "where the argument"),
        (r"\theta_{n+1} = 1", 7, "cannot read"),
        (r"$x = 1", 1, "cannot read '$'"),
    ],
)
def test_syntax_error_reports_its_column(text, column, message):
    with pytest.raises(InputError, match=f"^column {column}: .*{re.escape(message)}"):
        parse_equation(text)


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        ("sin(2.5) = 0.6", ["Number 2.50", "Number 0.6"]),
        ("-0.6 = sin(0.6)", ["Number 0.6", "Number 0.60"]),
        ("Eq(sin(1), Mul(0.8, -1))", ["Number 0.8"]),
        ("sin(1) = 0.841", ["Number 0.841"]),
        ("x = 0.6", ["Number 0.60"]),
        ("0.7*x = x*0.7", ["Float 0.7", "Float 0.7"]),
        ("0.5*0.25 = 0.13", ["Number 0.5", "Number 0.25", "Number 0.13"]),
        ("exp(5) = -1.5e2", ["Number 1.5"]),
        ("exp(5) = 1.5*10^2", ["Number 1.5"]),
        ("1/3 = 0.3 = 0.30", ["Number 0.3", "Number 0.30"]),
        ("cos(0.8) = 0.7", ["Number 0.80", "Number 0.7"]),
        ("sin(0.7) = 0.64", ["Number 0.70", "Number 0.64"]),
    ],
)
def test_decimals_are_padded_except_in_a_result(text, leaves):
    assert [f"{node.func} {node.varname}" for node in parse_equation(text).preOrder() if "." in node.varname] == leaves


def test_blanks_are_leaves_where_they_are_allowed():
    tree = parse_equation("4**tanh(0) = _**x", allow_blank=True)
    assert tree.args[1].args[0] == EquationTree("Blank")
    assert parse_equation(r"4^{\tanh 0} = \square^x", allow_blank=True) == tree
    with pytest.raises(InputError, match="blank"):
        parse_equation(tree)
    with pytest.raises(InputError, match="cannot read"):
        parse_equation("x_ = 1", allow_blank=True)


def test_equations_and_expressions_are_distinguished():
    with pytest.raises(InputError, match="no '='"):
        parse_equation("sin(x)")
    with pytest.raises(InputError, match="not an equation"):
        parse_expression("x = 1")
    with pytest.raises(InputError, match="source must be text, a SymPy object or an EquationTree, not None"):
        parse_equation(None)


@pytest.mark.parametrize(("opening", "closing"), [("sin(", ")"), (r"\sin{\left(", r"\right)}"), ("x^", ""), ("-", "")])
def test_max_depth_parses_and_greater_depth_is_rejected(opening, closing):
    tree = parse_equation(f"{opening * MAX_DEPTH}x{closing * MAX_DEPTH} = 1")
    assert tree.depth == MAX_DEPTH + 1
    assert parse_equation(str(tree)) == tree
    for depth in (MAX_DEPTH + 1, 100_000):
        with pytest.raises(InputError, match="200 levels deep"):
            parse_equation(f"{opening * depth}x{closing * depth} = 1")


@pytest.mark.parametrize("text", ["(" * 100_000 + "x" + ")" * 100_000, "9" * 5000, "1e99999", "x" * 2_000_000], ids=len)
def test_oversized_text_is_rejected(text):
    with pytest.raises(InputError):
        parse_expression(text)


def test_equal_subtrees_are_shared_but_roots_are_not():
    first, second = parse_equation("sin(x + 1) = 2"), parse_equation("sin(x + 1) = 2")
    assert first.args[0] is second.args[0]
    assert first is not second


def test_sympy_objects_keep_their_values():
    x, e = sympy.symbols("x e")
    assert repr(parse_equation(sympy.Eq(sympy.log(x) / 3, sympy.sqrt(e)))) == "Equality(Mul(1/3,log(x,E)),Pow(e,1/2))"
    assert parse_expression(e).func == "Symbol"
    assert parse_equation(sympy.Eq(sympy.sin(1), -0.8, evaluate=False)) == parse_equation("sin(1) = -0.8")
    assert parse_expression(sympy.I * sympy.pi) == parse_expression("pi*sqrt(-1)")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (sympy.Eq(1, 1), "evaluate=False"),
        (sympy.erf(sympy.Symbol("x")), "unknown function 'erf'"),
        (sympy.Function("sin")(1), "unknown function 'sin'"),
        (sympy.Symbol("x", positive=True), "assumptions"),
        (sympy.Symbol("x')+Symbol('y"), "not a valid Symbol"),
        (sympy.Dummy("x"), "Dummy"),
        (sympy.Integer(10) ** 5000, "digits"),
    ],
    ids=range(7),
)
def test_sympy_objects_outside_the_grammar_are_rejected(source, message):
    with pytest.raises(InputError, match=message):
        parse_expression(source)


def test_parsing_does_not_import_sympy(run_python):
    script = (
        "import sys; from neural_algonometry.formats.parsing import parse_equation;"
        r"print(parse_equation('2x = x'), parse_equation(r'\pi = 3'), {'sympy', 'numpy'} & set(sys.modules))"
    )
    assert run_python("-c", script).stdout == "2*x = x pi = 3 set()\n"


FRAGMENTS = [
    *"xye_12.^²⁻*/+-=(){}[], √θ$",
    "sin",
    "log_",
    "0.7",
    "rate",
    "Eq(",
    "Number(",
    r"\frac",
    r"\sqrt",
    r"\left",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_any_text_round_trips_or_raises_a_one_line_error(text):
    try:
        tree = parse_expression(text, allow_blank=True)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert parse_expression(str(tree), allow_blank=True) == tree


@pytest.mark.parametrize("text", ["sine(x) = x", "sin(x = 1", "x + 1", "x + _ = 1"])
def test_parse_error_keeps_the_equation_after_pickling(text):
    with pytest.raises(InputError) as raised:
        parse_equation(text)
    assert str(pickle.loads(pickle.dumps(raised.value))) == f"{raised.value.reason}, in '{text}'"
