from random import Random

import pytest

from neural_algonometry import OutsideGrammar, buildEq, draw_network, draw_tree, judge, parse_equation, twin_key
from neural_algonometry import parse_expression as parse
from neural_algonometry.algebra.blanks import choose_blank, fillBlank, list_equation_candidates, make_blank
from neural_algonometry.datasets.encoding import Encoder
from neural_algonometry.datasets.lowering import is_in_grammar, lower_links, lower_to_grammar
from neural_algonometry.datasets.vocabulary import paper_vocabulary
from neural_algonometry.expressions.grammar import EQUALITY
from neural_algonometry.expressions.tree import EquationTree

STATEMENTS = ["x + x = 2*x = x*2", "abs(x) = x for x > 0", "cos(2*n*pi) = 1 for integer n", "cbrt(x)**3 = x"]


@pytest.mark.parametrize(
    ("text", "lowered"),
    [
        ("5!", "120"),
        ("(5 - 2)! + binomial(6, 2)", "6 + 15"),
        ("abs(x - 3)", "sqrt((x - 3)**2)"),
        ("abs(log(abs(x)))", "sqrt(log(sqrt(x**2))**2)"),
        ("abs(asin(1/2))", "sqrt(asin(1/2)**2)"),
        ("cbrt(-64)", "-(64**(1/3))"),
        ("cbrt(1 - pi)", "-((-(1 - pi))**(1/3))"),
        ("cbrt(x**2 + 1)", "(x**2 + 1)**(1/3)"),
        ("root(x, 4)", "x**(1/4)"),
    ],
)
def test_notation_is_rewritten_into_the_grammar_exactly(text, lowered):
    assert lower_to_grammar(parse(text)) == parse(lowered)
    assert judge(EquationTree(EQUALITY, (parse(text), parse(lowered)))) == "true"
    encode = Encoder(paper_vocabulary())
    assert encode(parse_equation(f"{text} = y")) == encode(parse_equation(f"{lowered} = y"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("abs(sqrt(x)) = 1", "certainly real"),
        ("abs(sqrt(-1)) = 1", "certainly real"),
        ("abs(log(x)) = 1", "certainly real"),
        ("cbrt(x) = 1", "known sign"),
        ("x! = 1", "whole numbers"),
        ("(10**9)! = 1", "whole numbers"),
        ("factorial(-1) = 1", "whole numbers"),
        ("x = x for x > 0", "conditions"),
        ("x = x = x", "chain"),
        (f"{'abs(' * 150}x{')' * 150} = x", "levels deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_tree_without_an_exact_rewrite_raises_with_its_reason(text, reason):
    for convert in (lower_to_grammar, buildEq, Encoder(paper_vocabulary())):
        with pytest.raises(OutsideGrammar, match=reason):
            convert(parse_equation(text))


def test_a_chain_is_lowered_link_by_link():
    assert lower_links(parse_equation("3! = 6 = 2*3")) == [parse_equation("6 = 6"), parse_equation("6 = 2*3")]
    assert is_in_grammar(buildEq("abs(-x) = abs(x)"))


@pytest.mark.parametrize("text", STATEMENTS)
def test_tree_functions_accept_extended_notation(text):
    tree = parse_equation(text)
    assert twin_key(tree) == twin_key(text.replace("x", "y")) != twin_key(text.replace("x", "2").replace("n*", "2*"))
    blanked = make_blank(tree, choose_blank(tree, Random(0)))
    assert all(
        fillBlank(blanked, candidate).func == tree.func for candidate in list_equation_candidates(blanked)[-300:]
    )
    assert draw_tree(tree).axes[0].texts
    with pytest.raises(OutsideGrammar):
        draw_network(tree)


def test_conditions_change_the_twin_key():
    assert len({twin_key(f"abs(x) = x{tail}") for tail in ("", " for x > 0", " for x < 0", " for 0 > x + 1")}) == 4
