from random import Random

import pytest

from neural_algonometry import (
    Rules,
    genNegEquation,
    genPosEquation,
    isCorrect,
    mathDictionary,
    mutate,
    parse_equation,
    rewrite,
)
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.generation.rule_index import iter_rules

CONDITIONAL = "sqrt(x**2) = x for x > 0"


def rewrite_by_hard_method(axiom, equation):
    rules = Rules([axiom])
    return {genPosEquation(equation, rules, rng=Random(seed), checked=False) for seed in range(150)} - {None}


def rewrite_by_paper_method(axiom, equation):
    rules = mathDictionary([axiom])
    return {rewrite(equation, rules, Random(seed)) for seed in range(150)} - {None}


BOTH_METHODS = pytest.mark.parametrize("collect_rewrites", [rewrite_by_hard_method, rewrite_by_paper_method])


def test_each_link_gives_two_named_rules_with_the_conditions():
    assert [rule.name for rule in iter_rules(parse_equation("a = b = c for a > 0"))] == [
        f"{link} for a > 0" for link in ("a = b", "b = a", "b = c", "c = b")
    ]


@BOTH_METHODS
@pytest.mark.parametrize(
    ("equation", "result", "is_applicable"),
    [
        ("sqrt(3**2) = 3", "3 = 3", True),
        ("sqrt((-3)**2) = 3", "-3 = 3", False),
        ("sqrt(y**2) = abs(y)", "y = abs(y)", False),
        ("sqrt(y**2) = abs(y) for y > 0", "y = abs(y) for y > 0", True),
        ("sqrt(y**2) = abs(y) for y < 0", "y = abs(y) for y < 0", False),
    ],
)
def test_a_conditional_rule_applies_only_where_its_condition_holds(collect_rewrites, equation, result, is_applicable):
    assert (parse_equation(result) in collect_rewrites(CONDITIONAL, equation)) == is_applicable


def test_a_condition_on_a_variable_outside_the_pattern_is_never_met():
    assert rewrite_by_hard_method("x/x = 1 for x != 0", "1 = cos(0) for x != 0") == set()


@BOTH_METHODS
def test_a_chain_rewrites_one_side_to_its_neighbour(collect_rewrites):
    rewrites = collect_rewrites("x + x = 2*x = x*3 - x", "y + y = 2*y")
    assert {parse_equation("2*y = 2*y"), parse_equation("y + y = y*3 - y")} <= rewrites
    assert all(map(isCorrect, rewrites))


def test_rewriting_and_mutation_preserve_the_conditions_and_the_side_count():
    equation, rng = parse_equation("x + x = 2*x = x*3 - x = x*2 for x > 0"), Random(0)
    results = rewrite_by_hard_method("x + 0 = x", equation) | rewrite_by_paper_method("x + 0 = x", equation)
    results |= {mutate(equation, rng) for _ in range(100)}
    results |= {genNegEquation(equation, rng=rng, checked=False) for _ in range(100)}
    structures = {(len(sides), conditions) for sides, conditions in map(Statement.from_tree, results)}
    assert structures == {(4, Statement.from_tree(equation).conditions)}
