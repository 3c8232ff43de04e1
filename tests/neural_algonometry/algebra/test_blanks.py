import math
from random import Random

import pytest

from neural_algonometry import (
    PAPER_FUNCTIONS,
    Function,
    InputError,
    fillBlank,
    fillNumericBlank,
    isCorrect,
    parse_equation,
    scan_examples,
)
from neural_algonometry.algebra.blanks import (
    choose_blank,
    convert_to_decimal_problem,
    find_blank_path,
    list_equation_candidates,
    list_grammar_candidates,
    make_blank,
)
from neural_algonometry.expressions.grammar import BLANK, FUNCTIONS, NUMBER_GRID, VARIABLES
from neural_algonometry.formats.parsing import parse_expression


def parse_with_blank(text):
    return parse_equation(text, allow_blank=True)


def test_filling_a_blank_gives_a_new_tree():
    equation = parse_with_blank("sin(x)**2 + _ = 1")
    assert fillBlank(equation, parse_expression("cos(x)**2")) == parse_equation("sin(x)**2 + cos(x)**2 = 1")
    assert equation == parse_with_blank("sin(x)**2 + _ = 1")


def test_any_subtree_can_be_blanked_and_restored():
    equation = parse_equation("log(x*y, 2) = -sin(x)")
    for path, subtree in list(equation.iter_positions())[1:]:
        assert find_blank_path(make_blank(equation, path)) == path
        assert fillBlank(make_blank(equation, path), subtree) == equation


@pytest.mark.parametrize(("text", "message"), [("x = x", "no blank"), ("_ + _ = 2", "2 blanks")])
def test_there_must_be_exactly_one_blank(text, message):
    with pytest.raises(InputError, match=message):
        fillBlank(parse_with_blank(text), parse_expression("1"))


@pytest.mark.parametrize(
    ("text", "value", "filled"),
    [
        ("tan(_) = 0.29", 0.2823, "tan(0.28) = 0.29"),
        ("sin(-2.5) = _", -0.6, "sin(-2.50) = -0.60"),
        ("sin(_) = 0.00", -0.001, "sin(0.00) = 0.00"),
        ("sin(_) = 0.7", 0.8, "sin(0.80) = 0.7"),
        ("sin(0.7) = _", 0.64, "sin(0.70) = 0.64"),
    ],
)
def test_a_numeric_blank_is_filled_as_if_the_number_had_been_typed(text, value, filled):
    assert fillNumericBlank(parse_with_blank(text), value) == parse_equation(filled)
    assert isCorrect(parse_equation(filled))


@pytest.mark.parametrize(
    ("text", "numeric"), [("tan(_) = 0.29", True), ("_ = 0.7", True), ("0.5*x = _", False), ("tan(_) = 1", False)]
)
def test_a_blank_is_numeric_beside_decimals_and_no_variable(text, numeric):
    assert (convert_to_decimal_problem(parse_with_blank(text)) is not None) == numeric


def test_the_numeric_candidates_are_the_two_decimal_numbers():
    values = NUMBER_GRID
    assert (len(set(values)), min(values), max(values)) == (629, -3.14, 3.14)
    assert all(round(value, 2) == value for value in values)


@pytest.mark.parametrize(
    ("text", "subtrees"),
    [("sin(x)**2 = 1 + y", {"sin(x)", "x", "2", "1 + y", "1", "y"}), ("sin(-2.5) = -0.60", {"-2.50", "-0.60"})],
)
def test_a_random_blank_is_a_shallow_subtree_or_a_number_with_its_sign(text, subtrees):
    equation, rng = parse_equation(text), Random(0)
    nodes = dict(equation.iter_positions())
    assert {str(nodes[choose_blank(equation, rng)]) for _ in range(100)} == subtrees


def test_the_papers_candidates_are_every_terminal_and_every_function_of_terminals():
    candidates = list_grammar_candidates()
    leaves = [candidate for candidate in candidates if not candidate.args]
    assert len(set(candidates)) == len(candidates) == (1 + 25) * len(leaves) + 4 * len(leaves) ** 2
    assert {candidate.func for candidate in candidates if candidate.depth == 1} == set(FUNCTIONS)
    assert {leaf.varname for leaf in leaves} >= {*VARIABLES, "0", "-1", "10", "1/2", "pi", "E"}


@pytest.mark.parametrize(
    ("text", "solution"),
    [
        ("sin(theta)**2 + _ = 1", "cos(theta)**2"),
        ("sin(2*x) = _", "2*sin(x)*cos(x)"),
        ("sin(a + b) = sin(a)*cos(b) + _", "cos(a)*sin(b)"),
        ("sin(_) = 1/2", "pi/6"),
        ("24*x = 2*x*_ + 12*x*0", "12"),
    ],
)
def test_the_candidates_of_an_equation_include_the_textbook_solution(text, solution):
    equation = parse_with_blank(text)
    candidates = list_equation_candidates(equation)
    assert parse_expression(solution) in candidates
    assert len(set(candidates)) == len(candidates)
    nodes = {node for candidate in candidates for node in candidate.preOrder()}
    assert {node.varname for node in nodes if node.func == "Symbol"} == set(equation.extractVars())
    assert all(node.func != BLANK for node in nodes)


def test_candidates_use_the_given_functions():
    erf = Function("erf", 1, math.erf)
    functions = PAPER_FUNCTIONS.only("sin").plus(erf)
    equation = parse_with_blank("sin(x) = _")
    for candidates in (
        list_grammar_candidates(functions=functions),
        list_equation_candidates(equation, functions=functions),
    ):
        assert {node.head for node in candidates if node.args} == {"sin", erf, "Add", "Mul", "Pow"}


def test_the_candidates_of_a_large_equation_are_bounded():
    terms = " + ".join(f"sin({number}*x{number})" for number in range(11, 150))
    assert len(list_equation_candidates(parse_with_blank(f"{terms} = _"))) < 10_000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("blanks.txt", "x + _ = x # zero\n"),
        ("blanks.csv", "equation,note\nx + _ = x,zero\n"),
        ("blanks.jsonl", '{"equation": "x + _ = x"}\n'),
        ("blanks.json", '[{"equation": "x + _ = x"}]'),
    ],
)
def test_a_file_may_hold_a_blank_only_if_the_reader_allows_it(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    assert [row.equation for row in scan_examples(tmp_path / name, allow_blank=True)] == [parse_with_blank("x + _ = x")]
    (bad_row,) = scan_examples(tmp_path / name)
    assert "blank" in bad_row.error
