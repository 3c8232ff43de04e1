import re

import pytest

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.canonical_keys import twin_key
from neural_algonometry.expressions.grammar import FUNCTIONS
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import write_examples
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.generation.axioms import buildAxiom, buildEq, readAxioms
from neural_algonometry.generation.sampling import LEAVES
from neural_algonometry.truth.oracle import Verdict, judge_precisely


@pytest.fixture
def axiom_file(tmp_path):
    def write_axioms(*lines):
        path = tmp_path / "axioms.txt"
        path.write_text("\n".join(lines), encoding="utf-8")
        return path

    return write_axioms


def test_the_bundled_axioms_cover_every_function_and_pass_the_second_check():
    axioms = readAxioms()
    assert 140 <= len(axioms) <= 200
    assert {node.func for axiom in axioms for node in axiom.preOrder()} >= set(FUNCTIONS)
    assert [str(axiom) for axiom in axioms if judge_precisely(axiom, seed=1) is not Verdict.TRUE] == []


def test_the_bundled_axioms_have_distinct_twin_keys():
    axioms = readAxioms()
    assert len(set(map(twin_key, axioms))) == len(axioms)


def test_every_bad_axiom_is_named_with_its_line(axiom_file):
    path = axiom_file("# mine", "x + 0 = x", "sqrt(x**2) = x", "", "1/0 = 1/0", "sin(x = 1")
    with pytest.raises(InputError) as raised:
        readAxioms(path)
    message = str(raised.value)
    assert message.startswith(f"{path}, line 3: ")
    assert re.findall(r"line (\d+)", message) == ["3", "5", "6"]
    assert "is false" in message and "is undefined" in message


def test_a_long_list_of_errors_is_truncated(axiom_file):
    with pytest.raises(InputError, match=r"line 20: [^;]*; and 30 more$"):
        readAxioms(axiom_file(*["1 = 2"] * 50))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sin(2.50) = 0.60", "holds only to the decimals shown"),
        ("a + b + c + d + f + g = g + a + b + c + d + f", "more than 5 variables"),
        ("x + _ = x", "blank"),
    ],
)
def test_an_axiom_that_the_grammar_cannot_represent_is_rejected(axiom_file, text, message):
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        readAxioms(axiom_file(text))


@pytest.mark.parametrize(
    "text", ["12 = 3*4", "0.5*t + 0.25*t = 3/4*t", "-7 + 107 = 100", "Integer(1) = Rational(0) + 1"]
)
def test_other_constants_are_built_from_the_terminals(axiom_file, text):
    (axiom,) = readAxioms(axiom_file(text))
    assert {node for node in axiom.preOrder() if not node.args} <= set(LEAVES.items)
    assert judge_precisely(axiom, seed=1) is Verdict.TRUE


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv"])
def test_axioms_are_read_from_any_format(tmp_path, suffix):
    axiom = parse_equation("sin(var_0)**2 + cos(var_0)**2 = 1")
    write_examples(tmp_path / f"axioms{suffix}", [Example(axiom, 1.0)])
    assert readAxioms(tmp_path / f"axioms{suffix}") == [axiom]


def test_the_authors_algebra_axioms_are_all_accepted(upstream):
    assert len(readAxioms(upstream / "algebraAxioms.txt")) == 66


def test_the_authors_five_bad_trigonometric_axioms_are_named(upstream):
    with pytest.raises(InputError) as raised:
        readAxioms(upstream / "trigonometryAxioms.json")
    assert re.findall(r"entry (\d+)", str(raised.value)) == ["32", "39", "40", "41", "42"]


def test_bad_axioms_of_several_files_are_named_and_skipped_on_request(axiom_file, tmp_path):
    (tmp_path / "more.json").write_text(r'[{"equation": "\\sin\\oops = 0"}, {"equation": "\\cos 0 = 1"}]')
    files, skipped = [axiom_file("x + 0 == x", "1 == 2"), tmp_path / "more.json"], []
    assert list(map(str, readAxioms(files, on_skip=skipped.append))) == ["var_0 + 0 = var_0", "cos(0) = 1"]
    assert skipped[0] == "Skipped axioms.txt, line 2: the axiom '1 = 2' is false"
    assert re.fullmatch(r"Skipped more.json, entry 0: .*oops.*", skipped[1]) and len(skipped) == 2
    with pytest.raises(InputError, match=r"axioms.txt, line 2: .*\n.*more.json, entry 0: "):
        readAxioms(files)


def test_skipping_never_leaves_a_file_or_a_list_empty(axiom_file):
    with pytest.raises(InputError, match="line 1: the axiom '1 = 2' is false"):
        readAxioms(axiom_file("1 = 2"), on_skip=print)
    with pytest.raises(InputError, match="names no file"):
        readAxioms([])


def test_buildEq_numbers_the_variables_and_buildAxiom_also_checks():
    assert buildEq("var_3 + t = 0.5").args[0] == parse_equation("var_0 + var_1 = 1").args[0]
    assert str(buildAxiom("b * Half == Half * b")) == str(parse_equation("var_0*Half = Half*var_0"))
    with pytest.raises(InputError, match="is false"):
        buildAxiom("a + b == a")


def test_the_authors_two_files_are_taken_as_they_are(upstream):
    skipped = []
    axioms = readAxioms([upstream / "algebraAxioms.txt", upstream / "trigonometryAxioms.json"], on_skip=skipped.append)
    assert (len(axioms), len(skipped)) == (66 + 76, 5)
