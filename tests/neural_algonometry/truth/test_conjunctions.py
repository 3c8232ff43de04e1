"""A list of equations in each consumer of statements."""

import json
from random import Random

import pytest
import sympy

from neural_algonometry import check
from neural_algonometry.algebra.blanks import choose_blank, make_blank
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.audit_confirmation import is_confirmed
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_links, lower_to_grammar
from neural_algonometry.expressions.canonical_keys import twin_key
from neural_algonometry.expressions.statements import list_statements, make_conjunction
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples, write_examples
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.generation.axioms import readAxioms
from neural_algonometry.generation.rewriting import genPosEquation
from neural_algonometry.generation.rule_index import iter_rules
from neural_algonometry.truth.completion_problem import CompletionProblem
from neural_algonometry.truth.evidence import explain
from neural_algonometry.truth.oracle import judge, judge_precisely, judge_with_details
from neural_algonometry.truth.sympy_client import to_sympy

TRUE_LIST = parse_equation("x + x = 2*x; y*y = y**2 = y*y")


@pytest.mark.parametrize(
    ("text", "verdict", "equation_number"),
    [
        ("x = x; sqrt(y**2) = y for y > 0", "true", None),
        ("sqrt(y**2) = y for y > 0; sqrt(y**2) = y", "false", 2),
        ("1/0 = 1; x = x; x = x + 1; 1 = 2", "false", 3),
        ("x = x; 1/0 = 1; 0/0 = 1", "undefined", 2),
        ("sin(1) = 0.8; 0.5 + 0.25 = 0.75", "true", None),
    ],
)
def test_false_member_takes_precedence_over_undefined(text, verdict, equation_number):
    evidence = explain(text)
    assert judge(text) == judge_precisely(text, seed=1) == evidence.verdict == verdict
    assert evidence.equation_number == equation_number


def test_check_reports_the_first_wrong_step(capsys):
    text = r"\begin{align} x &= x \\ (t+1)^2 &= (t+1)(t+1) \\ &= t^2+1 \\ &= t \end{align}"
    check.main([text, "--json"])
    fields = json.loads(capsys.readouterr().out)
    assert (fields["equation_number"], fields["link_number"], fields["link"]) == (2, 2, "(t + 1)*(t + 1) = t**2 + 1")
    assert fields["evidence"].startswith("equation 2, link 2, (t + 1)*(t + 1) = t**2 + 1: at t = ")


def test_proof_covers_every_member():
    evidence = explain("x/x = 1; (y - 1)/(y - 1) = 1 = 2 - 1")
    assert evidence.is_proved
    assert evidence.excludes == ("x = 0", "y = 1")
    labels = [step.rule for step in evidence.steps if step.rule.startswith("equation")]
    assert labels == ["equation 1", "equation 2, link 1", "equation 2, link 2"]


def test_long_conjunction_keeps_its_order():
    members = [parse_equation(f"{value} = {value}") for value in range(1000)]
    assert list_statements(make_conjunction([make_conjunction(members[:3]), *members[3:]])) == members


def test_conjunction_takes_only_statements():
    with pytest.raises(InputError, match="And takes two equations"):
        EquationTree("And", (TRUE_LIST, EquationTree("Pi")))


def test_lowering_gives_every_link():
    assert list(map(str, lower_links(TRUE_LIST))) == ["x + x = 2*x", "y*y = y**2", "y**2 = y*y"]
    with pytest.raises(OutsideGrammar, match="list of equations"):
        lower_to_grammar(TRUE_LIST)


def test_completion_rejects_a_list():
    with pytest.raises(InputError, match="not a list of 2"):
        CompletionProblem(make_blank(TRUE_LIST, choose_blank(TRUE_LIST, Random(0))))


def test_sympy_gets_every_member():
    assert to_sympy(parse_equation("x = 1; y = 2")).free_symbols == set(sympy.symbols("x y"))


def test_audit_confirms_the_false_member():
    equation = parse_equation("x = x; y = y = 2*y")
    assert is_confirmed(equation, judge_with_details(equation))


def test_twin_key_depends_on_every_member():
    assert twin_key("x = x; y = 1") == twin_key("a = a; 1 = b") != twin_key("x = x; y = 2")


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".tsv", ".json"])
def test_data_file_round_trips(tmp_path, suffix):
    write_examples(tmp_path / f"data{suffix}", [Example(TRUE_LIST, True)])
    [example] = read_examples(tmp_path / f"data{suffix}")
    assert twin_key(example.equation) == twin_key(TRUE_LIST)  # the authors' format renames the variables


def test_each_member_is_an_axiom(tmp_path):
    (tmp_path / "axioms.txt").write_text("x + 0 = x; x*1 = x\n")
    assert len(readAxioms(tmp_path / "axioms.txt")) == 2
    assert len(list(iter_rules(TRUE_LIST))) == 6


def test_rewriting_reaches_every_member():
    rewritten = filter(
        None, (genPosEquation(TRUE_LIST, ["a + a = 2*a", "a*a = a**2"], rng=Random(seed)) for seed in range(20))
    )
    assert {index for tree in rewritten for index in (0, 1) if tree.args[index] != TRUE_LIST.args[index]} == {0, 1}
