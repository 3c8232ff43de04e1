import csv
import json
import math
import os
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import (
    PAPER_FUNCTIONS,
    Function,
    audit_examples,
    catJsons,
    draw_network,
    encode_equations,
    format_audit,
    paper_vocabulary,
    readBlockJsonEquations,
    use_functions,
)
from neural_algonometry.common.errors import InputError
from neural_algonometry.formats import json_lists
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import (
    BadRow,
    check_writable_format,
    read_examples,
    scan_examples,
    scan_raw_records,
    write_examples,
)
from neural_algonometry.formats.parsing import parse_equation
from tests.strategies import equations, numbers, terminals

ROWS = [(parse_equation("log(8, 2) = 3"), 1.0), (parse_equation("-x = x"), 0.0)]
SUFFIXES = [".jsonl", ".json", ".csv", ".tsv"]
ERF_FUNCTIONS = PAPER_FUNCTIONS.plus(Function("erf", 1, math.erf))
ERF_EXAMPLES = [Example(parse_equation(f"erf(var_0) = {n}", functions=ERF_FUNCTIONS), 0.0) for n in (2, 3)]
ERF_EQUATIONS = [example.equation for example in ERF_EXAMPLES]


@pytest.fixture
def write_file(tmp_path):
    def write_content(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_content


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'equation,label\n"log(8, 2) = 3",1\n-x = x,0'),
        ("a.csv", '\ufeffEquation , Label\r\n\r\n"log(8, 2) = 3", TRUE\r\n,\r\n-x = x, False\r\n'),
        ("a.csv", "sep=;\nEquations;;\nseed=3\n\nid;LABEL;equation\n1;yes;log(8, 2) = 3\n2;No;'-x = x;;\n"),
        ("a.csv", 'equation,label,note\r"log(8,\r2) = 3",1.0,"a,\rb"\requation,label,note\r-x = x,0.0\r'),
        ("a.csv", b'equation,label,note\n"log(8, 2) = 3",1,caf\xe9\n-x = x,0,\n'),
        ("a.txt", "equation\tlabel\nlog(8, 2) = 3\t1E+00\n-x = x\t0,0\n"),
        ("a.jsonl", '{"equation": "log(8, 2) = 3", "label": true, "more": 1}\n\n{"Equation": "-x = x", "Label": "0"}'),
        ("a.json", '{"equation": "log(8, 2) = 3", "label": 1}\n{"equation": "-x = x", "label": 0}\n'),
        ("data", '[{"equation": "log(8, 2) = 3", "label": 1},\n {"equation": "-x = x", "label": 0}]'),
        ("a.json", '[[{"equation": "log(8, 2) = 3", "label": 1}, {"equation": "-x = x", "label": 0}]]'),
    ],
)
def test_format_variants_give_the_same_rows(write_file, name, content):
    assert [example[:2] for example in read_examples(write_file(name, content))] == ROWS


@pytest.mark.parametrize("heading", ["", "# logarithms, equations\n\n", "Equations\n# a comment\n"])
def test_plain_text_has_one_equation_per_line(write_file, heading):
    examples = read_examples(write_file("a.txt", f"{heading}[log(8, 2)] == 3\n  -x = x\n"), labelled=False)
    assert [example[:2] for example in examples] == [(tree, None) for tree, _ in ROWS]
    assert examples[1].place == f"line {heading.count(chr(10)) + 2}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", ": the file holds no equations"),
        ("a.csv", "equation,label\n", ": the file holds no equations"),
        ("a.json", "[[], []]", ": the file holds no equations"),
        ("a.csv", b"\x89PNG\r\n\x1a\n\x00", ": this is not UTF-8 text"),
        ("a.txt", "x² = x*x".encode("cp1252"), ", line 1: column 2: the text is not UTF-8"),
        ("a.txt", "x = x  # a remark", ", line 1: the equation has no label"),
        ("a.txt", "0\tsin(x) = x", ", line 1: a tab divides this line"),
        ("a.csv", "x = x,1\n", ", line 1: no header row"),
        ("a.csv", "x = x,1\nequation,label\ny = y,1\n", ", line 1: no header row"),
        ("a.csv", "equation,label,label\nx = x,1,0\n", ", line 1: two columns are named 'label'"),
        ("a.csv", "equation,label\nx = x,1\n\nx = y,\n", ", line 4: the equation has no label"),
        ("a.csv", "equation,label\nx = x,2\n", ", line 2: the label '2' is not"),
        ("a.csv", "equation,label\n,1\n", ", line 2: the equation is empty"),
        ("a.csv", "equation,label\nlog(8, 2) = 3,1\n", ", line 2: the row has 3 cells"),
        ("a.csv", 'equation,label,note\nx = x,1,"oops\ny = y,1,\n', ", line 2: a quotation mark is never closed"),
        ("a.jsonl", '{"equation": "x = x", "label": 1}\n{"equation": "x', ", line 2: the JSON is invalid or truncated"),
        ("a.jsonl", '{"equation": "x = x", "label": 1, "blank": "left left"}', ", line 1: the blank"),
        ("a.jsonl", '{"text": "x = x"}', ", line 1: the row has no 'equation'"),
        ("a.json", '[[],\n[{"equation": "x = x", "label": 1},\n', ", line 3: the JSON is invalid or truncated"),
        ("a.json", '[{"equation": "x = x", "label": 1}]\n[]', ", line 2: text follows"),
        ("a.json", '{\n  "name": "package"\n}', ", line 1: expected a JSON list"),
        ("a.json", "<html>", ", line 1: this is not a JSON list"),
        pytest.param("a.json", "[" * 100_000, ", line 1: the JSON is nested too deeply", id="deep"),
        pytest.param("a.txt", "x" * 5_000_000, ", line 1: the line is longer", id="long"),
    ],
)
def test_an_invalid_file_is_rejected_with_its_path_line_and_cause(write_file, name, content, message):
    path = write_file(name, content)
    with pytest.raises(InputError) as raised:
        read_examples(path)
    assert str(raised.value).startswith(f"{path}{message}")


def test_missing_and_oversized_files_are_rejected(write_file, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_examples(tmp_path / "absent.csv")
    path = write_file("big.txt", "x = x\n")
    os.truncate(path, (1 << 30) + 1)
    with pytest.raises(InputError, match="larger than 1 GiB"):
        read_examples(path)


def test_scanning_continues_after_a_bad_row(write_file):
    first, bad, last = scan_examples(write_file("a.txt", "x = x\nsine(x) = x\ny = y\n"))
    assert (first.place, last.place) == ("line 1", "line 3")
    assert bad == BadRow("line 2", "sine(x) = x", "column 1: unknown function 'sine' (did you mean sin?)")


def test_a_pipe_is_read_like_a_file(run_python):
    script = "from neural_algonometry.formats.files import *; print(len(read_examples('/dev/stdin')))"
    assert run_python("-c", script, input="equation,label\n" + "x = x,1\n" * 5000).stdout == "5000\n"


def test_json_is_streamed_through_a_bounded_buffer(write_file, monkeypatch):
    monkeypatch.setattr(json_lists, "MAX_ROW_CHARACTERS", 100)
    text = json.dumps([{"equation": f"x = {n}"} for n in range(2000)], indent=2)
    examples = read_examples(write_file("a.json", text), labelled=False)
    assert [example.equation.args[1].varname for example in examples] == [str(n) for n in range(2000)]
    with pytest.raises(InputError, match="line 6002: "):
        read_examples(write_file("a.json", text[:-1]), labelled=False)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=15)
@given(st.lists(st.tuples(equations(terminals | numbers), st.sampled_from([0.0, 1.0, None])), min_size=1, max_size=4))
def test_written_examples_round_trip(tmp_path, suffix, rows):
    rows = [*rows, (parse_equation("sin(1) = 0.8"), 1.0)]
    expected = sorted((Example(tree, label, "", (0,)) for tree, label in rows), key=lambda row: row.equation.depth)
    write_examples(tmp_path / f"a{suffix}", iter(expected))
    assert [row._replace(place="") for row in read_examples(tmp_path / f"a{suffix}", labelled=False)] == expected


def test_a_written_table_escapes_formulas(tmp_path):
    write_examples(tmp_path / "a.csv", [Example(*row) for row in ROWS])
    cells = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert cells == [["equation", "label"], ["log(8, 2) = 3", "1"], ["'-x = x", "0"]]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failed_write_keeps_the_old_file(write_file, suffix):
    path = write_file(f"a{suffix}", "old")
    with pytest.raises(InputError, match="label"):
        write_examples(path, [Example(*ROWS[0]), Example(ROWS[1][0], 0.5)])
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_an_unknown_suffix_is_rejected_before_writing(tmp_path):
    check_writable_format(tmp_path / "a.JSONL")
    with pytest.raises(InputError, match=r"must end in one of \.jsonl"):
        write_examples(tmp_path / "a.xlsx", [])
    assert not list(tmp_path.iterdir())


@pytest.fixture(params=[*SUFFIXES, ".txt"])
def erf_path(request, tmp_path):
    path = tmp_path / f"erf{request.param}"
    if request.param == ".txt":
        path.write_text("".join(f"{equation}\n" for equation in ERF_EQUATIONS))
    else:
        write_examples(path, ERF_EXAMPLES)
    return path


def test_the_functions_argument_selects_the_user_defined_functions(erf_path):
    assert [row.equation for row in read_examples(erf_path, labelled=False, functions=ERF_FUNCTIONS)] == ERF_EQUATIONS
    with use_functions(ERF_FUNCTIONS), pytest.raises(InputError, match="unknown function 'erf'"):
        read_examples(erf_path, labelled=False, functions=PAPER_FUNCTIONS)


def test_a_lazy_scan_keeps_the_default_functions_of_its_call(erf_path):
    with use_functions(ERF_FUNCTIONS):
        rows = scan_examples(erf_path)
    first = next(rows)
    with use_functions(Function("erf", 1, math.cos)):
        assert [row.equation for row in (first, *rows)] == ERF_EQUATIONS


def test_pickled_raw_records_carry_their_functions(erf_path):
    raw_records = pickle.loads(pickle.dumps(list(scan_raw_records(erf_path, functions=ERF_FUNCTIONS))))
    assert [raw_record.parse().row.equation for raw_record in raw_records] == ERF_EQUATIONS


def test_the_ambiguity_checks_of_a_table_use_the_functions_argument(write_file):
    path = write_file("a.csv", "equation;label\nerf(log(1,5)) = 0;1\n")
    with pytest.raises(InputError, match="decimal comma"):
        read_examples(path, functions=ERF_FUNCTIONS)


def test_the_dataset_functions_accept_a_functions_argument(tmp_path):
    write_examples(tmp_path / "a.json", ERF_EXAMPLES)
    catJsons([tmp_path / "a.json"], tmp_path / "b.json", 2, functions=ERF_FUNCTIONS)
    splits = readBlockJsonEquations(tmp_path / "b.json", excludeFunc="erf", functions=ERF_FUNCTIONS)
    assert splits.testEquations == ERF_EQUATIONS
    encoding = encode_equations(["erf(x) = 2"], paper_vocabulary(), functions=ERF_FUNCTIONS)
    assert [token.block for token in encoding.equations[0]] == ["Variable", "erf", "Const", "Equality"]
    assert "erf" in [text.get_text() for text in draw_network(ERF_EQUATIONS[0]).axes[0].texts]
    audit = audit_examples(["erf(x) = 2"], simplify_rows=0, functions=ERF_FUNCTIONS.only("erf"))
    assert (audit.verdicts, list(audit.by_function)) == (["false"], ["erf"])
    assert "In no symbolic equation: Add, Mul, Pow\n" in format_audit(audit)
