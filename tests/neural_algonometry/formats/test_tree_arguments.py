from random import Random

import pytest

import neural_algonometry as na
from neural_algonometry.formats.parsing import parse_tree

AXIOM = "x + 0 = x"


def get_labels(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def apply_rules(rules):
    return na.genPosEquation("y + 0 = y", rules, rng=Random(0))


CALLS = [
    ("equation", AXIOM, lambda value: get_labels(na.draw_tree(value))),
    ("equation", AXIOM, lambda value: get_labels(na.draw_network(value))),
    ("equation", AXIOM, na.twin_key),
    ("equation", AXIOM, na.buildEq),
    ("equation", AXIOM, lambda value: na.genNegEquation(value, rng=Random(0))),
    ("equation", AXIOM, lambda value: na.genPosEquation(value, [AXIOM], rng=Random(0))),
    ("equation", "x + _ = x", lambda value: na.fillBlank(value, "0")),
    ("equation", "sin(_) = 0.84", lambda value: na.fillNumericBlank(value, 1)),
    ("candidate", "0", lambda value: na.fillBlank("x + _ = x", value)),
    ("rules", AXIOM, apply_rules),
    ("equations", AXIOM, lambda value: apply_rules(na.Rules(value))),
    (r"equations\[1\]", AXIOM, lambda value: apply_rules(na.Rules([AXIOM, value]))),
    (r"examples\[0\]", AXIOM, lambda value: na.audit_examples([value], simplify_rows=0).verdicts),
]


@pytest.mark.parametrize(("name", "text", "call"), CALLS)
def test_text_is_accepted_as_a_tree_and_errors_name_the_argument(name, text, call):
    assert call(text) == call(parse_tree(text)) is not None
    with pytest.raises(na.InputError, match=rf"^{name}: column 1: .*, in 'sine\(x\) = x'$"):
        call("sine(x) = x")
    with pytest.raises(na.InputError, match=f"^{name} must be text, .* not 3$"):
        call(3)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.csv"])
def test_examples_may_be_written_from_text(tmp_path, name):
    na.write_examples(tmp_path / name, [na.Example("1 = 1", 1.0), "1 = 2"])
    rows = na.read_examples(tmp_path / name, labelled=False)
    assert [(str(row.equation), row.label) for row in rows] == [("1 = 1", 1.0), ("1 = 2", None)]


def test_file_name_is_rejected_as_examples():
    with pytest.raises(na.InputError, match=r"^examples: .*read_examples.* not str$"):
        na.audit_examples("equations.jsonl")


def test_text_is_parsed_in_a_process_that_has_not_imported_the_parser(run_python):
    script = "import neural_algonometry as na; print(na.EquationTree('sin', ['2x']), na.twin_key('x = 1'))"
    assert run_python("-c", script).stdout == f"sin(2*x) {na.twin_key('x = 1')}\n"
