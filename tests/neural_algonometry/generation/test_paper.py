from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_algonometry import generate_set, parse_equation, parse_expression, readAxioms
from neural_algonometry.common.bundled_data import PAPER_AXIOMS
from neural_algonometry.generation.paper import mathDictionary, mutate, rewrite
from neural_algonometry.generation.rule_index import match_pattern
from neural_algonometry.truth.oracle import Verdict, judge
from tests.strategies import equations, expressions

AXIOMS = readAxioms(PAPER_AXIOMS)
RULES = mathDictionary(AXIOMS)


def list_results(rules, text):
    return [str(result) for match in mathDictionary(rules).matches(parse_expression(text)) for result in match.results]


def test_the_axioms_have_the_composition_of_the_authors():
    algebra = [axiom for axiom in AXIOMS if all(len(node.args) != 1 for node in axiom.preOrder())]
    assert (len(algebra), len(set(AXIOMS)) - len(algebra)) == (66, 81)
    assert sum(not axiom.extractVars() for axiom in algebra) == 39


def test_a_leaf_matches_only_the_same_constant_or_a_variable_for_a_variable():
    rules = ["1*x = x", "1 + 1 = 2"]
    assert [list_results(rules, text) for text in ("2", "3", "y", "sin(y)")] == [["1 + 1"], [], ["1*x"], []]


def test_identical_children_must_be_so_in_both():
    rules = ["x + y = y + x", "x + x = 2*x"]
    assert list_results(rules, "3 + 3") == ["2*x"]
    assert list_results(rules, "3 + 4") == ["y + x", "x + y"]


def test_a_rule_that_comes_twice_is_listed_twice():
    assert list_results(["2 = 2", "1 + 1 = 2"], "2") == ["2", "2", "1 + 1"]


@given(expressions(max_leaves=4).filter(lambda node: node.args))
def test_the_index_finds_exactly_the_matching_patterns(node):
    def has_same_sibling_equality(pattern, subtree):
        return not pattern.args or (
            (len(set(pattern.args)) == len(set(subtree.args)))
            and all(map(has_same_sibling_equality, pattern.args, subtree.args))
        )

    sides = {side for axiom in AXIOMS for side in axiom.args if side.args}
    expected_patterns = {
        side for side in sides if match_pattern(side, node) is not None and has_same_sibling_equality(side, node)
    }
    assert {match.pattern for match in RULES.matches(node)} == expected_patterns


def test_rewriting_an_axiom_usually_gives_a_new_true_equation_and_never_a_false_one():
    rng = Random(0)
    rewritten = [rewrite(axiom, RULES, rng) for axiom in AXIOMS * 2]
    assert None not in rewritten
    verdicts = Counter(judge(equation) for equation in rewritten if equation not in AXIOMS)
    assert verdicts[Verdict.FALSE] == 0
    assert verdicts[Verdict.TRUE] > 0.75 * len(rewritten)


def test_rewriting_substitutes_the_bindings_into_the_result():
    rules = mathDictionary("tan(x) = sin(x)/cos(x)")
    rewritten = {str(rewrite("tan(2*y) = 1", rules, Random(seed))) for seed in range(10)}
    assert "sin(2*y)/cos(2*y) = 1" in rewritten


@given(equations(max_leaves=4), st.integers(0, 1000))
def test_a_mutant_differs_in_one_side_and_grows_by_up_to_one_level(equation, seed):
    mutant = mutate(equation, Random(seed))
    assert sum(new != old for new, old in zip(mutant.args, equation.args, strict=True)) == 1
    assert mutant.depth <= equation.depth + 1


def test_growing_shrinking_and_replacing_are_equally_likely_where_all_can_happen():
    parent, rng = parse_equation("sin(x) = cos(x)"), Random(0)
    sizes = Counter(mutate(parent, rng).size - parent.size for _ in range(6000))
    fractions = [(sizes[1] + sizes[2]) / 6000, sizes[-1] / 6000, sizes[0] / 6000]
    assert fractions == pytest.approx([1 / 3, 1 / 6, 1 / 2], abs=0.02)  # a leaf cannot shrink, and is replaced


@pytest.mark.parametrize(("size", "max_depth"), [(10, 4), (301, 2), (600, 3), (500, 7)])
def test_a_set_of_any_size_and_depth_is_half_true(size, max_depth):
    examples = generate_set(size, max_depth, evaluations=0).examples
    assert len({example.equation for example in examples}) == size
    assert sum(example.label for example in examples) == (size + 1) // 2
    assert max(example.equation.depth for example in examples) == max_depth


def test_a_set_shows_as_its_counts():
    assert 5 < len(repr(generate_set(400)).splitlines()) < 16
