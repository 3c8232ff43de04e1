from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry.expressions.grammar import MAX_DEPTH
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.generation.axioms import readAxioms
from neural_algonometry.generation.mutation import genNegEquation
from neural_algonometry.generation.rewriting import Rules, genPosEquation
from neural_algonometry.generation.rule_index import match_pattern
from neural_algonometry.generation.sampling import choose_node
from neural_algonometry.truth.oracle import Verdict, judge, judge_precisely
from tests.strategies import equations

AXIOMS = readAxioms()
RULES = Rules(AXIOMS)
seeds = st.integers(0, 2**32)


def take_snapshot(tree):
    return [(id(node), node.func, node.varname, node.number, node.depth) for node in tree.preOrder()]


def collect_outcomes(step, draw_count=300):
    return {str(step(Random(seed))) for seed in range(draw_count)}


def test_a_repeated_pattern_variable_binds_one_subtree():
    pattern = parse_expression("x + x")
    assert match_pattern(pattern, parse_expression("sin(y) + sin(y)")) == {"x": parse_expression("sin(y)")}
    assert match_pattern(pattern, parse_expression("sin(y) + sin(z)")) is None


def test_a_constant_in_a_pattern_matches_only_itself():
    assert match_pattern(parse_expression("x**2"), parse_expression("y**3")) is None


def test_a_rule_applies_in_both_directions_and_does_not_capture_variables():
    rules = [parse_equation("sin(x)*csc(y) = csc(y)/csc(x)")]
    equation = parse_equation("sin(y)*csc(x) = csc(x)/csc(y)")
    assert collect_outcomes(lambda rng: genPosEquation(equation, rules, rng=rng, checked=False)) == {
        "csc(x)/csc(y) = csc(x)/csc(y)",
        "1/csc(y)*csc(x) = csc(x)/csc(y)",
        "sin(y)*csc(x) = sin(y)*csc(x)",
        "sin(y)*csc(x) = csc(x)*sin(y)",
    }


@settings(max_examples=150)
@given(st.sampled_from(AXIOMS), seeds)
def test_rewriting_preserves_truth(equation, seed):
    rng = Random(seed)
    for _ in range(3):
        before, equation = equation, genPosEquation(equation, RULES, rng=rng)
        assert equation != before
    assert judge_precisely(equation, seed=1) is Verdict.TRUE


@settings(max_examples=150)
@given(st.sampled_from([axiom for axiom in AXIOMS if "log" not in str(axiom) and "**" not in str(axiom)]), seeds)
def test_ring_axioms_preserve_truth_without_the_oracle(equation, seed):
    ring_axioms = [
        "x*(y + z) = x*y + x*z",
        "(x + y) + z = x + (y + z)",
        "x + x = 2*x",
        "x - x = 0",
        "1*x = x",
        "x*x = x**2",
    ]
    rules, rng = Rules(map(parse_equation, ring_axioms)), Random(seed)
    for _ in range(4):
        equation = genPosEquation(equation, rules, rng=rng, checked=False)
    assert judge(equation) is Verdict.TRUE


def test_a_rule_that_fails_at_a_pole_is_not_used_there():
    rules, equation = [parse_equation("1/(1/x) = x")], parse_equation("0 = 0")
    assert genPosEquation(equation, rules, rng=Random(0)) is None
    assert judge(genPosEquation(equation, rules, rng=Random(0), checked=False)) is Verdict.UNDEFINED


@settings(max_examples=150)
@given(st.sampled_from(AXIOMS), seeds)
def test_a_checked_mutant_is_false(equation, seed):
    assert judge_precisely(genNegEquation(equation, rng=Random(seed)), seed=1) is Verdict.FALSE


def test_mutation_shrinks_replaces_grows_and_operates_on_both_sides():
    equation = parse_equation("sin(x) = 2")
    mutants = collect_outcomes(lambda rng: genNegEquation(equation, rng=rng, checked=False), draw_count=5000)
    assert {"x = 2", "cos(x) = 2", "sin(x) = 3", "sin(x) = cos(2)", "cos(sin(x)) = cos(2)"} <= mutants
    assert str(equation) not in mutants


@given(equations(), seeds)
def test_no_step_changes_its_input_and_one_seed_gives_one_result(equation, seed):
    equation = equation.enumerize_queue()
    before = take_snapshot(equation)
    for step in (
        lambda: genPosEquation(equation, RULES, rng=Random(seed), checked=False),
        lambda: genNegEquation(equation, rng=Random(seed), checked=False),
    ):
        assert step() == step()
    assert take_snapshot(equation) == before


@pytest.mark.parametrize("seed", range(5))
def test_steps_stay_within_the_depth_limit(seed):
    side = "sin(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH
    equation = parse_equation(f"{side} = {side}")
    assert genPosEquation(equation, RULES, rng=Random(seed)) is None  # every matching rule would deepen it
    assert genNegEquation(equation, rng=Random(seed), checked=False).depth <= equation.depth


@given(equations(max_leaves=3))
def test_every_node_but_the_root_can_be_drawn(equation):
    rng = Random(0)
    drawn = dict(choose_node(equation, rng) for _ in range(30 * equation.size))
    assert drawn == dict(list(equation.iter_positions())[1:])
