"""Formulas of several lines or columns: their rows, conditions, comments and errors."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.printer import to_latex
from neural_algonometry.expressions.statements import Statement, make_conjunction
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.syntax.derivations import split_statements
from tests.strategies import any_leaves, statements


def wrap_in_align(body):
    return rf"\begin{{align}} {body} \end{{align}}"


def parse_members(text):
    """Parse each member of the one-line `text` separately, so that the expected tree does not depend on layout."""
    return make_conjunction(map(parse_equation, text.split(";")))


@pytest.mark.parametrize("name", ["align", "aligned", "eqnarray", "split", "gather", "gathered", "multline", "flalign"])
@pytest.mark.parametrize("star", ["", "*"])
@pytest.mark.parametrize("wrapper", ["%s", "$$%s$$", r"\[ %s \]", "\\begin{equation}\n%s\n\\end{equation}"])
def test_each_environment_is_a_chain(name, star, wrapper):
    text = wrapper % f"\\begin{{{name}{star}}}\na &= b \\\\[10mu]\n&= c \\\\\n\\end{{{name}{star}}}"
    assert parse_equation(text) == parse_equation("a = b = c")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"a &= b \\ c &= d", "a = b; c = d"),
        (r"a &= b & c &= d \\ &= p & &= q", "a = b = p; c = d = q"),
        (r"a &= b &\quad -c &= d", "a = b; -c = d"),
        (r"a &= b &&= c \\ [6pt] &= d", "a = b = c = d"),
        (r"a &= b \\ &\quad - c = d \\ -x &= y", "a = b - c = d; -x = y"),
        (r"&a = b \\ \\ &-c = d", "a = b; -c = d"),
        (r"a & = & b \nonumber \\* & & {} - c \\ & = & d \label{eq:a_1}.", "a = b - c = d"),
        (r"a &= b \\ &\phantom{{}={}} + c \\ &\times d", "a = b + c*d"),
        (r"a &= b \cdot \\ & c", "a = b*c"),
        (r"a &+ b \\ &= c", "a + b = c"),
        (r"& a + b \\ ={}& c \\ ={}& d", "a + b = c = d"),
        (r"\lefteqn{a + b} \\ & = & c", "a + b = c"),
        (r"2 &x = y", "2*x = y"),
        (r"a &= 2\left( b + \right. \\ &\quad \left. c \right) \\ &= d \tag{3}", "a = 2*(b + c) = d"),
        (r"a &\overset{(1)}{=} b", "a = b"),
        ("a &= b \\\\ % &= c \\\\\n &= d", "a = b = d"),
        (r"a &= b \\ \text{so } c &= d", "a = b; c = d"),
        (r"a &= b & x &> 0 \\ c &= d & -1 &< y \le 1", "a = b for x > 0; c = d for -1 < y <= 1"),
        (r"a &= b && \text{for } x>0 \\ &= c && \text{if $n$ is an integer}", "a = b = c for x > 0, integer n"),
        (r"a &= b \text{ for } x > 0 \\ &= c, y>0 \\ &= d \quad (z > 0)", "a = b = c = d for x > 0, y > 0, z > 0"),
        (r"a &= b && \text{(since $y > 0$)}", "a = b for y > 0"),
        (r"a &= b && \text{Divide by } x \ne 0", "a = b for x != 0"),
        (r"a &= b && \text{Power rule} && x > 0", "a = b for x > 0"),
        (r"a &= b \\ & \text{where } x > 0 \\ c &= d", "a = b for x > 0; c = d"),
        (r"&a = b & \text{because } & c = d \\ &&& = p \\ &x = y", "a = b; x = y"),
    ],
)
def test_rows_of_an_alignment(body, expected):
    assert parse_equation(wrap_in_align(body)) == parse_members(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\begin{alignat*}{2} a &= b &\qquad c &= d \end{alignat*}", "a = b; c = d"),
        (r"\begin{array}[t]{r@{\,}c|l} a & = & b \\ \hline & = & c \end{array}", "a = b = c"),
        (r"\begin{multline} a + b \\ - c = d \\ x \end{multline}", "a + b - c = d*x"),
        (r"\begin{gather} a = b, \\ -c = d. \end{gather}", "a = b; -c = d"),
        (r"{\displaystyle {\begin{aligned}a&=b\\&=c\end{aligned}}}", "a = b = c"),
        (r"\left\{\begin{aligned} a &= b \\ c &= d \end{aligned}\right.", "a = b; c = d"),
        (r"\left.\begin{aligned} a &= b \\ c &= d \end{aligned}\right\} \quad x>0", "a = b for x>0; c = d for x>0"),
        (r"a = \left\{ \begin{array}{l} b \\ [5pt] -c \\ \end{array} \right.", "a = b = -c"),
        (r"a = b, \qquad c = d", "a = b; c = d"),
        (r"a = b \quad\text{and}\quad c = d", "a = b; c = d"),
        ("$a = b$ and $c = d$", "a = b; c = d"),
        ("$$a = b$$\n$$-c = d$$", "a = b; -c = d"),
        ("$$a = b\n- c = d$$", "a = b - c = d"),
        ("a = b; c = d for x > 0; y > 0;", "a = b; c = d for x > 0, y > 0"),
        (r"\forall x > 0: \quad a = b", "a = b for x > 0"),
        (r"x^2 = 4 \quad \text{for} \quad x = 2", "x^2 = 4 for x = 2"),
        (r"x^2 &= x x && (x = 2) \\ &= 4", "x^2 = x x = 4 for x = 2"),
        (r"\text{If } x > 0 \quad \text{then} \quad a = b", "a = b for x > 0"),
        (r"a \pm b &= c \\ &= d \\ p &= q", "a ± b = c = d; p = q"),
        (r"\sum_{k=1}^{2} k &= 1 + 2 \\ &= 3", "1 + 2 = 1 + 2 = 3"),
        ("a b = 6 for a = 2; b = 3", "a b = 6 for a = 2, b = 3"),
        (r"a + \quad b = c \\", "a + b = c"),
        ("a\n= b\n  + c\n= d", "a = b + c = d"),
        ("a = b\r\n  = c\r\n", "a = b = c"),
        ("a =\nb\nfor x > 0", "a = b for x > 0"),
        ("a = b\nc = d\n  = p", "a = b; c = d = p"),
        ("a = b   (by definition)\n  = c   # expand", "a = b = c"),
    ],
)
def test_other_layouts(text, expected):
    assert parse_equation(text) == parse_members(expected)


@pytest.mark.parametrize(
    ("annotation", "comment"),
    [
        (r"& \mbox{Product Rule}", "Product Rule"),
        (r"&& \text{Since $2^{3} = 8$}", "Since $2^{3} = 8$"),
        (r"&& \text{let } u = x", "let u = x"),
        (r"\text{ because } p = q", "because p = q"),
        (r"\quad \text{for the same reason}", "for the same reason"),
        (r"\tag{sine is odd}", "sine is odd"),
        (r"\\ \intertext{and then}", "and then"),
        ("& (2)", "(2)"),
        (r"\quad (1)", "(1)"),
    ],
)
def test_comment_is_passed_through(annotation, comment):
    text = wrap_in_align(rf"a &= b {annotation} \\ &= c")
    assert [row.comment for row in split_statements(text)] == [comment]
    assert parse_equation(text) == parse_equation("a = b = c")


def test_offsets_refer_to_the_formula():
    text = "\\begin{align}\na &= b & x &\\ge 0 \\\\\n&= c \\\\\np &= q\n\\end{align}"
    first, second = split_statements(text)
    assert (text[first.offset], text[second.offset]) == ("a", "p")
    assert [text[offset : offset + 3] for offset in first.link_offsets + second.link_offsets] == ["= b", "= c", "= q"]
    assert text[first.get_source_offset(first.text.index("0"))] == "0"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r"\begin{align} a &= b \\ &= c", r"column 1: '\begin{align}' has no '\end{align}'"),
        (r"\begin{align} a &= b \end{aligned}", r"column 22: '\end{aligned}' does not close '\begin{align}'"),
        (r"a = b \end{align}", r"column 7: '\end{align}' has no '\begin{align}'"),
        ("\\begin{align}\na &= b \\\\\n &= c + \\foo\n\\end{align}", "line 3, column 9: unknown LaTeX command"),
        (r"a &= b & x > \foo \\ &= c", "column 14: unknown LaTeX command"),
        ("a = b\n  = c +", "line 2, column 7: something is missing after '+'"),
        (r"a = b \\[10mu] c", "column 16: this row has no '='"),
        (r"\\sin x = \\frac{1}{2}", "doubled backslash"),
        (wrap_in_align(""), "the equation is empty"),
        (wrap_in_align(r"a &= b \\ &\le c"), "an inequality"),
        (wrap_in_align(r"a &= b \\ &\approx c"), "an approximation"),
        (wrap_in_align(r"a &= b && \text{(mod 5)}"), "a congruence"),
        (wrap_in_align(r"a &= b && \text{unless $x > 0$}"), "unless"),
        (r"a = \left(\begin{array}{c} 1 \\ -3 \end{array}\right)", "a matrix"),
        (r"a = \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}", "a matrix"),
        (r"a = \left\{\begin{array}{ll} 1 & x>0 \\ 0 & x<0 \end{array}\right.", "a definition by cases"),
        pytest.param("a = a;" * 3000, "at most 2,500 equations", id="too many rows"),
    ],
)
def test_error_names_its_cause_and_position(text, message):
    with pytest.raises(InputError) as error:
        parse_equation(text)
    assert message in error.value.reason


def test_expression_may_span_lines():
    assert parse_expression("a\n+ b") == parse_expression("a + b")


@settings(max_examples=25)
@given(st.lists(statements(any_leaves, 3), min_size=2, max_size=3))
def test_conjunction_text_round_trips(members):
    conjunction = make_conjunction(members)
    assert parse_equation(str(conjunction)) == conjunction


_SIDES = st.sampled_from(["x", "-y", "2*x + 1", "-sin(x)/2", "(x - y)**2", "abs(x)", "3"]).map(parse_expression)
_CHAINS = st.lists(st.lists(_SIDES, min_size=2, max_size=4), min_size=1, max_size=3)


@settings(max_examples=60)
@given(_CHAINS, st.sampled_from(["&=", "& = &", "={}&", "="]), st.sampled_from([r"\\", "\\\\[2pt]\n", r"\\ \\"]))
def test_layout_does_not_change_the_tree(chains, equals, row_break):
    expected = make_conjunction(Statement(tuple(sides)).tree for sides in chains)
    rows = [
        f"{to_latex(first)} {equals} " + f" {row_break} {equals} ".join(map(to_latex, rest)) for first, *rest in chains
    ]
    assert parse_equation(wrap_in_align(f" {row_break} ".join(rows))) == expected
    assert parse_equation(f"${to_latex(expected)}$") == parse_equation(repr(expected)) == expected


_LAYOUT_TEXT = (
    r"x 1 = = & \\ ; , + - > ( ) { } $ \quad \text{for} \text{note} \tag{rule} and then And( \left\{ % # "
    r"\begin{align} \end{align} \begin{array}{l} \end{array} \intertext{if} \forall since"
)
_LAYOUT_TOKENS = [*_LAYOUT_TEXT.split(), "\n"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(_LAYOUT_TOKENS), max_size=12).map(" ".join))
def test_any_layout_parses_or_raises_input_error(text):
    try:
        tree = parse_equation(text)
    except InputError as error:
        assert error.reason
    else:
        assert parse_equation(str(tree)) == tree


@pytest.mark.parametrize("first_row", ["", r"2x &= x + x \\"])
def test_a_chain_that_starts_with_an_inequality_is_refused_by_name(first_row):
    with pytest.raises(InputError, match="an inequality"):
        parse_equation(rf"\begin{{align}} {first_row} (x+1)^2 &\ge x^2 + 2x \\ &= x(x+2) \end{{align}}")
