import json

import pytest
import sympy

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.grammar import FUNCTIONS
from neural_algonometry.formats.authors_json import (
    catJsons,
    decode_tree,
    parseEquation,
    read_candidates,
    readJson,
    writeJson,
)
from neural_algonometry.formats.files import BadRow, read_examples, scan_examples
from neural_algonometry.formats.parsing import parse_equation, parse_expression

SHALLOW, DEEP = parse_equation("y = x"), parse_equation("sin(x + 1) = 2")


def test_decode_tree_builds_the_tree_from_preorder_lists():
    assert decode_tree("sin,Number,#,#,#", ",0.6,#,#,#") == parse_expression("sin(0.60)")
    assert decode_tree("Equality,Integer,#,#,Rational,#,#", ",1,#,#,0,#,#") == parse_equation(
        "Integer(1) = Rational(0)"
    )


@pytest.mark.parametrize(
    ("func", "names", "message"),
    [
        ("erf,One,#,#,#", ",1,#,#,#", "unknown function 'erf'"),
        ("Add,One,#,#,#", ",1,#,#,#", "Add takes 2 arguments, not 1"),
        ("sin,#,One,#,#", ",#,1,#,#", "no first"),
        ("sin,One,#,#", ",1,#,#", "ends before"),
        ("One,#,#,One,#,#", "1,#,#,1,#,#", "exactly one tree"),
        ("One,#,#", "1,#", "3 entries"),
        ("Integer,#,#", "two,#,#", "not a valid Integer"),
        pytest.param("sin," * 100_000 + "One", "", "nodes", id="deep"),
    ],
)
def test_decode_tree_rejects_malformed_lists(func, names, message):
    with pytest.raises(InputError, match=message):
        decode_tree(func, names)


def test_a_written_file_has_the_authors_layout(tmp_path):
    writeJson(tmp_path / "a.json", [DEEP, SHALLOW], [[-1, 1], []], [{"x": 2}, {}], [0.0, 1.0], 4)
    groups = json.loads((tmp_path / "a.json").read_text())
    assert [len(group) for group in groups] == [1, 1, 0, 1, 0]
    assert set(groups[0][0]["equation"]["func"].split(",")) > {*FUNCTIONS, "Number"}
    assert groups[3][0] == {
        "equation": {
            "func": "Equality,sin,Add,Symbol,#,#,One,#,#,#,Integer,#,#",
            "vars": ",,,var_2,#,#,1,#,#,#,2,#,#",
            "nodeNum": "0,1,3,4,#,#,5,#,#,#,2,#,#",
            "depth": "3,2,1,0,#,#,0,#,#,#,0,#,#",
            "numNodes": "6",
            "variables": {"x": 2},
        },
        "label": "0",
        "ranges": [-1, 1],
    }


def test_catJsons_concatenates_group_by_group(tmp_path):
    paths = [tmp_path / name for name in ("a.json", "b.json")]
    writeJson(paths[0], [DEEP], None, None, [0], 3)
    writeJson(paths[1], [DEEP, SHALLOW], None, None, [1, 1], 3)
    catJsons(paths, tmp_path / "both.json", 3)
    assert [(str(row.equation), row.label, row.place) for row in read_examples(tmp_path / "both.json")] == [
        ("var_0 = var_1", 1.0, "group 1, row 0"),
        ("sin(var_0 + 1) = 2", 0.0, "group 3, row 0"),
        ("sin(var_0 + 1) = 2", 1.0, "group 3, row 1"),
    ]
    with pytest.raises(InputError, match="depth 3, but maxDepth is 2"):
        catJsons(paths, tmp_path / "shallow.json", 2)


@pytest.mark.parametrize(
    ("variables", "labels", "depth", "message"),
    [(None, [1], 0, "maxDepth"), (None, [1, 0], 1, "2 labels"), ([{"x": 0}], [1], 1, "same index")],
)
def test_writeJson_rejects_input_that_would_lose_data(tmp_path, variables, labels, depth, message):
    with pytest.raises(InputError, match=message):
        writeJson(tmp_path / "a.json", [SHALLOW], None, variables, labels, depth)
    assert not list(tmp_path.iterdir())


def test_the_synthetic_equation_is_skipped_in_a_flat_list(tmp_path):
    writeJson(tmp_path / "a.json", [SHALLOW], None, None, [1], 1)
    (tmp_path / "flat.json").write_text(json.dumps([row for (row,) in json.loads((tmp_path / "a.json").read_text())]))
    assert [row.place for row in read_examples(tmp_path / "flat.json")] == ["entry 1"]


def test_blankNodeNum_is_looked_up_in_nodeNum(tmp_path):
    lists = {"func": "Equality,sin,One,#,#,#,Pi,#,#", "vars": ",,1,#,#,#,pi,#,#", "nodeNum": "0,1,3,#,#,#,2,#,#"}
    (tmp_path / "a.json").write_text(json.dumps([{"equation": lists, "blankNodeNum": n} for n in "239"]))
    right, inner, absent = scan_examples(tmp_path / "a.json")
    assert (right.blank, inner.blank) == ((1,), (0, 0))
    assert "blankNodeNum '9'" in absent.error


def test_the_authors_rows_have_the_expected_locations_and_round_trip(upstream):
    verdicts = [json.loads(line) for line in (upstream / "verdicts.jsonl").read_text().splitlines()]
    for path in (upstream / "data1000_depth4_inpuOut.json", upstream / "blanks/40k_test_blank_9.json"):
        examples = read_examples(path)
        locations = [f"group {row['group']}, row {row['index']}" for row in verdicts if row["file"] == path.name]
        assert [example.place for example in examples] == locations
        assert all(parse_equation(str(example.equation)) == example.equation for example in examples)
    assert all(dict(example.equation.iter_positions())[example.blank].depth <= 1 for example in examples)
    assert len(read_examples(upstream / "authors_predictions.json")) == 428


def test_the_authors_candidates_are_read(upstream):
    candidates = read_candidates(upstream / "blanks/candidate_classes.json")
    assert (len(candidates), str(candidates[0]), str(candidates[-1])) == (1470, "var_0", "0.7**0.7")


def test_the_authors_axioms_are_read_except_for_their_typo(upstream):
    algebra = read_examples(upstream / "algebraAxioms.txt", labelled=False)
    assert len(algebra) == 66
    assert {name for axiom in algebra for name in axiom.equation.extractVars()} == {"x", "y", "z"}
    rows = list(scan_examples(upstream / "trigonometryAxioms.json"))
    assert [row.place for row in rows] == [f"entry {number}" for number in range(1, 82)]
    assert [row.place for row in rows if isinstance(row, BadRow)] == ["entry 32"]


def test_the_latex_axioms_agree_with_an_independent_parser(upstream):
    from latex2sympy2_extended import latex2sympy

    def to_sympy(node, args):
        return getattr(sympy, node.func)(*args) if args else sympy.sympify(node.varname, point)

    point = {"theta": 0.37, "alpha": 0.81, "beta": 0.23}
    entries = json.loads((upstream / "trigonometryAxioms.json").read_text())
    for entry in entries[1:32] + entries[33:81]:
        for text, actual in zip(entry["equation"].split("="), parse_equation(entry["equation"]).args, strict=True):
            expected = latex2sympy(text)
            expected = expected.subs({symbol: point[symbol.name] for symbol in expected.free_symbols}).doit()
            assert float(actual.fold(to_sympy)) == pytest.approx(float(expected)), text


@pytest.mark.parametrize(
    ("func", "varname", "text"),
    [
        ("Half", "0", "1/2"),
        ("NaN", "NaN", "nan"),
        ("Exp1", "2.718", "E"),
        ("Pi", "Pi", "pi"),
        ("Infinity", "inf", "oo"),
    ],
)
def test_a_named_constant_is_decoded_from_func_alone(tmp_path, func, varname, text):
    lists = {"func": f"Equality,{func},#,#,Integer,#,#", "vars": f",{varname},#,#,0,#,#"}
    (tmp_path / "a.json").write_text(json.dumps([{"equation": lists, "label": "0"}]))
    assert read_examples(tmp_path / "a.json")[0].equation == parse_equation(f"{text} = 0")


def test_readJson_maps_each_location_to_its_unparsed_equation(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"Equation": r"\sin\oops = 1", "sentence": "A typo"}, "x = x", {}]))
    assert readJson(tmp_path / "a.json") == {"entry 0": r"\sin\oops = 1", "entry 1": "x = x", "entry 2": None}


def test_readJson_and_parseEquation_read_back_what_writeJson_wrote(tmp_path):
    writeJson(tmp_path / "a.json", ["var_0*1 = var_0"], None, None, [1], 2)
    assert list(map(parseEquation, readJson(tmp_path / "a.json").values())) == [parse_equation("var_0*1 = var_0")]


@pytest.mark.parametrize(("text", "message"), [("[]", "no equations"), ("x = x", "JSON is invalid")])
def test_readJson_rejects_a_file_that_is_not_a_list_of_equations(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=f"a.json.*{message}"):
        readJson(tmp_path / "a.json")
