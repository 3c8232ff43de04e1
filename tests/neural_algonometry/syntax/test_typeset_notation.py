"""Notation from typeset documents parses to its intended tree, or raises an error that names its category."""

import json
import math
import re
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.functions import Function, FunctionSet
from neural_algonometry.expressions.literals import get_literal_value
from neural_algonometry.expressions.printer import to_latex, to_text
from neural_algonometry.formats.files import read_examples
from neural_algonometry.formats.parsing import parse_equation, parse_expression, parse_tree

EQUIVALENT_TEXTS = [
    (r"\left\lfloor \frac{x}{2} \right\rfloor + \bigl\lceil y \bigr\rceil", "floor_(x/2) + ceil_(y)"),
    ("2⌊|x|⌋⌈⌊y⌋⌉^2", "2*floor_(abs(x))*ceil_(floor_(y))**2"),
    ("Floor(x) + ceiling(y) + sgn x + sign^2(y)", "floor_(x) + ceil_(y) + sign_(x) + sign_(y)**2"),
    (r"\operatorname{sgn}(x) + \text{sign}(y) + \mathrm{sgn}(z)", "sign_(x) + sign_(y) + sign_(z)"),
    (r"\max\{a, b, c\} + min(a, b)", "max_(max_(a, b), c) + min_(a, b)"),
    ("sign*max^2 + floor", "Symbol('sign')*Symbol('max')**2 + Symbol('floor')"),
    ("(2n)!!^2 + (n!)!", "factorial2_(2*n)**2 + factorial(factorial(n))"),
    (r"e^{in\theta} + \mathrm{i} + \imath", "E**(sqrt(-1)*n*theta) + sqrt(-1) + sqrt(-1)"),
    ("a + bi + x_i + i_1", "a + b*sqrt(-1) + Symbol('x_i') + Symbol('i_1')"),
    ("i = 1 for integers i, j", "Symbol('i') = 1 for integers Symbol('i'), j"),
    ("2i = 1 for 0 < i", "2*Symbol('i') = 1 for 0 < Symbol('i')"),
    (r"i = 1, i \in \mathbb{Z}", "Symbol('i') = 1 for integer Symbol('i')"),
    ("z = i for z != i", "z = sqrt(-1) for z != sqrt(-1)"),
    (r"n!\,2^n/(5!2!1!)", "factorial(n)*2**n/(factorial(5)*factorial(2)*factorial(1))"),
    (r"\alpha_{\mbox{\tiny $0$}} + v_{\text{max}} + v_\mathrm{a} + v_{\rm b}", "alpha_0 + v_max + v_a + v_b"),
    (r"\max{\left(a, b\right)} + \sin{(a)}", "max(a, b) + sin(a)"),
    ("xyz = zxy", "x*y*z = z*x*y"),
    ("20% of 80 - 5%", "20/100*80 - 5/100"),
    (r"p\% x + 20\,\% \text{ of } y", "p/100*x + 20/100*y"),
    (r"0.8\bar3 + 0.\dot{1}4285\dot{7} + .\overline{09} + 0.(3) + 0.16̅", "5/6 + 1/7 + 1/11 + 1/3 + 1/6"),
    (r"2^\text{10} + \mathbf{3} + \boxed{\textbf{ -4 }} + {\bf 5} + \mbox{35\%}", "2**10 + 3 + (-4) + 5 + 35/100"),
    (r"\Big{[}a\bigr{]}\big{\{}b\big{\}}\bigl{|}c\bigr{|}", "a*b*abs(c)"),
    (r"a {\color{red} + b} \textcolor{blue}{- c} \color[rgb]{1,0,0}{+ x}", "a + b - c + x"),
    (r"\frac{\color{red}a+b}{\color{red}c+1} x^{\color{red}a+b}", "(a + b)/(c + 1)*x**(a + b)"),
    (r"\frac1\mathrm{a+b} + \frac{1}{2}\cancel{+a}", "1/(a + b) + 1/2 + a"),
    (r"\underbrace{a+b}_{\text{sum}} \quad = \quad \phantom{-}b \hspace{1em} \kern3pt + a", "a + b = b + a"),
    (r"\[\displaystyle x = \mathrm e^y \,. \tag*{$\ast$} \label{eq:{a}} \nonumber \]", "x = E**y"),
    ("$x = y % a comment\n + 1 \\quad\\text{.}$", "x = y + 1"),
    (r"{a + 1 \over b} + \frac12\frac13 + 2{4 \choose 2}", "(a + 1)/b + 1/2*(1/3) + 2*binomial(4, 2)"),
    ("d(a + b) = da + bd", "d*(a + b) = d*a + b*d"),
    (r"\frac{ad}{dc} + \frac{d + 1}{dx} + \frac{d \cdot a}{d \cdot b}", "a*d/(d*c) + (d + 1)/(d*x) + d*a/(d*b)"),
    ("D(a + b) = Da + Db + D_x + diff", "D*(a + b) = D*a + D*b + D_x + Symbol('diff')"),
]

REJECTED_TEXTS = {
    "a derivative": [
        *("d(x^2)/(dx)", "d/dx x^2", "(d/dx)(x^2)", "x dy/dx", "d²y/dx²", "d(x^2)/d(x)", "d sin(x)/dx", "dr/dtheta"),
        *("dsin(x)/dx", "dy/dx_1", "d2y/dx2", "f'(x)", "(x^2)′", "∂u/∂t", "D_x(x^2)", "D[x^2, x]", "diff(x^2, x)"),
        *(r"\frac{d}{dx} x", r"\frac d{dx} x", r"\dfrac{d^{2} y}{d\theta^{2}}", r"\frac{d(x^4)}{d(x^2)}", r"\dot x"),
        *(r"\frac{{\rm d}y}{{\rm d}x}", r"\frac{\mathrm dy}{\mathrm dx}", r"{d \over dx} x", r"y^\prime"),
        *(r"\frac{\partial u}{\partial x}", r"D_x \sin x", r"\sin^{(2)}(x)", "d(uv) = u dv + v du"),
        *(r"\frac{d^2}{(dx)^2}", r"\frac{{dy}}{{dx}}", r"\frac{-2dy}{dx}", r"\frac{d^{n+1}}{dx^{n+1}}", "𝑑(𝑥^2)/(𝑑𝑥)"),
    ],
    "an integral": [r"\frac{\mathrm{d}}{\mathrm{d}x}\int_0^x t\,dt", "∫x dx", "integrate(x, x)"],
    "a limit": [r"\lim_{x \to 0} x", "lim_{x->0} x", "lim x->0 x", "limit(x, x, 0)"],
    "a matrix": [r"\begin{pmatrix} 1 & \cdots \\ 3 & 4 \end{pmatrix}", r"\det A", r"\mathbf{v_1} \times \mathbf{a}"],
    "by cases": [r"\begin{cases} x & x > 0 \\ 0 \end{cases}", "Piecewise((x, x > 0))"],
    "an approximation": ["pi ≈ 3.14", r"\pi \approx 3.14", "x ~ y"],
    "a definition": ["y := x^2", r"y \coloneqq x^2"],
    "an ellipsis": ["1/3 = 0.333...", r"\frac13 = 0.333...", "1 + … + n", r"1 + \cdots + n"],
    "an inequality": ["x^2 >= 0", r"x \ne 0"],
    "a congruence": [r"7 \equiv 1 \pmod{3}", "7 mod 3"],
    "a remainder": ["7 % 3", "7 % -3", "x % y", "x%(y)"],
    "a multifactorial": ["7!!!"],
    "joins what precedes it": ["7!/5!2!"],
    "fractional part": [r"\lfloor x \rfloor + \{x\}"],
    "never closed": ["⌊x⌉", "|x⌋"],
    "except after a percentage": ["f of x"],
    "which digits": [r"0.\overline{3}4", r"x^0.\bar3"],
    "'(1/2)%' or '1/(2%)'": ["1/2%"],
    r"'0.1\overline{6}' or '0.1*6'": ["0.1(6)", r"0.1\left(6\right)"],
    "'(2 + 1/4)' or '2*(1/4)'": [
        *(r"2\frac{1}4", r"2\frac1{4}", r"2\,\tfrac14", r"2{\frac{1}{4}}", r"2{1 \over 4}", r"\boxed{2}\frac14"),
        r"\text{2}\frac{\mathbf{1}}{4}",
    ],
}


@pytest.mark.parametrize(("text", "expected"), EQUIVALENT_TEXTS)
def test_notation_parses_to_the_expected_tree_and_round_trips(text, expected):
    tree = parse_tree(text)
    assert tree == parse_tree(expected) == parse_tree(to_text(tree))


@pytest.mark.parametrize(
    ("text", "message"), [(text, message) for message, texts in REJECTED_TEXTS.items() for text in texts]
)
def test_the_error_names_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_tree(text)


def test_an_error_column_counts_presentational_commands():
    with pytest.raises(InputError, match="column 20: unknown LaTeX command"):
        parse_tree(r"\textcolor{red}{x} \foo")


@pytest.mark.parametrize("text", ["floor(x)", r"\operatorname{floor}(x)", r"\,floor(x)"])
def test_a_user_defined_function_takes_precedence(text):
    functions = FunctionSet([Function("floor", 1, math.sin)])
    tree = parse_expression(f"{text} + ⌊x⌋", functions=functions)
    assert [arg.func for arg in tree.args] == ["floor", "floor_"]
    assert parse_expression(to_text(tree), functions=functions) == tree


def test_sympy_objects_convert():
    x, y, z = sympy.symbols("x y z")
    for source, expected in [
        (sympy.floor(sympy.ceiling(x) / 2), "floor(Mul(1/2, ceil(x)))"),
        (sympy.Max(x, y, sympy.sign(z)), "max(x, y, sign(z))"),
        (sympy.Min(x, sympy.factorial2(y)), "min(x, y!!)"),
        (sympy.I, "i"),
    ]:
        assert parse_expression(source) == parse_expression(expected)
    with pytest.raises(InputError, match="a derivative"):
        parse_expression(sympy.Derivative(x**2, x))


@given(st.integers(0, 99), st.text("0123456789", max_size=3), st.text("0123456789", min_size=1, max_size=4))
def test_a_repeating_decimal_is_the_limit_of_its_expansion(integer_part, prefix, period):
    value = get_literal_value(parse_expression(rf"{integer_part}.{prefix}\overline{{{period}}}"))
    assert 0 <= value - Fraction(f"{integer_part}.{prefix}{period * 30}") <= Fraction(1, 10**30)


TEMPLATES = ("⌊{}⌋", "⌈{}⌉", "sgn({})", "({})!!", "({})%", "max({}, {})", "min({}, {})", "({})/({})", "({})*({})")
TEXTS = st.recursive(
    st.sampled_from(["x", "d", "D", "i", "2", "sign", "max", "0.25", "0.(3)"]),
    lambda children: st.builds(str.format, st.sampled_from(TEMPLATES), children, children),
    max_leaves=6,
)


@given(TEXTS)
def test_notation_round_trips_through_text_and_latex(text):
    tree = parse_expression(f"0 + {text}")
    assert parse_expression(to_text(tree)) == tree
    assert to_latex(parse_expression(f"${to_latex(tree)}$")) == to_latex(tree)


@pytest.mark.parametrize(
    "text",
    [
        *("\\begin{equation}\ne^{x} = 1\n\\end{equation}", "$$\nu^2 = 1\n$$", "1 =\ne^x", "x = 1 +\ni x", "u =\nu"),
        *("\\begin{equation}\ni \\sin x = 1\\end{equation}", "x =\tsin(x)", "x =\n\tan", "x = 2\r\ne^x", "x =\rcos(x)"),
    ],
)
def test_whitespace_in_valid_json_is_not_a_latex_command(tmp_path, text):
    path = tmp_path / "equations.jsonl"
    path.write_text(json.dumps({"equation": text, "label": 1}))
    assert [example.equation for example in read_examples(path)] == [parse_equation(" ".join(text.split()))]


@pytest.mark.parametrize("latex", [r"1 for x \ne 0", r"1 for x\ne y", r"2 \nu", r"\\sin x \times 2", r"1, x \neq 0"])
def test_an_unescaped_command_in_json_is_reported(tmp_path, latex):
    path = tmp_path / "equations.jsonl"
    path.write_text(f'{{"equation": "x = {latex}", "label": 1}}')
    with pytest.raises(InputError, match="double the backslash"):
        read_examples(path)
