"""The extra columns of an input file appear in the output of `check`, and in the copy that `audit --fix` writes."""

import csv
import json

import pytest

from neural_algonometry import audit, check
from neural_algonometry.datasets import audit_findings
from neural_algonometry.formats.files import read_examples, write_examples

TABLE = 'id,Equation,Label,verdict,,verdict\n7,2x=x+x,No,"a, b",,=A1\n8,1/0 = 1,No\n9,sin²θ = 2,No,π,-3,\n'


@pytest.fixture
def fix_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(
        audit_findings, "judge_by_sympy_eq", lambda equations: [None for _ in equations]
    )  # slow, and irrelevant here

    def fix_labels(content, name):
        (tmp_path / "in").write_bytes(content if isinstance(content, bytes) else content.encode())
        assert audit.main([str(tmp_path / "in"), "--fix", str(tmp_path / name), "--simplify-rows", "0"]) == 0
        return (tmp_path / name).read_text(encoding="utf-8")

    return fix_labels


def test_input_columns_are_separate_from_the_result_fields(run_python):
    table = "id,equation,verdict,point,label\n7,x = x,false,2,0\n8,sine(x) = 1,,,\n"
    result = run_python("-m", "neural_algonometry.check", "--file", "-", "--json", input=table)
    good, bad = map(json.loads, result.stdout.splitlines())
    columns = {"id": "7", "verdict": "false", "point": "2", "label": "0"}
    proof = {"is_proved": True, "excludes": [], "evidence": "proved"}
    assert good == {"equation": "x = x", "verdict": "true", **proof, "columns": columns}
    assert bad["columns"]["id"] == "8" and bad["error"].startswith("standard input, line 3: ")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id,equation,,id,empty\n7,x = x,"a,\nb",\x1b[2J,\n', r'id: 7, "column 3": "a,\nb", "id (2)": "\u001b[2J"'),
        ('{"Equation": "x = x", "values": [1, "π"], "columns": null}', 'values: [1, "π"], columns: null'),
        ("x = x  # the first law\n", 'comment: "the first law"'),
    ],
)
def test_input_columns_are_appended_to_text_output(tmp_path, capsys, content, expected):
    (tmp_path / "in").write_text(content, encoding="utf-8")
    assert check.main(["--file", str(tmp_path / "in")]) == 0
    assert capsys.readouterr().out == f"true       x = x  proved  # {expected}\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (TABLE, 'id,Equation,Label,verdict,,verdict\n7,2x=x+x,Yes,"a, b",,=A1\n9,sin²θ = 2,No,π,-3,\n'),
        ("\ufeffequation;cost;label\n-x=x;1,5;TRUE\nx=x\n", "\ufeffequation;cost;label\n'-x=x;1,5;FALSE\nx=x;;TRUE\n"),
        ('equation,note\n"x=x",x > 0\n', 'equation,note,label\n"x=x","x > 0","1"\n'),
        ("2x=x+x  # mine\n1=1=2\n", "equation,comment,label\n2x=x+x,mine,1\n1=1=2,,0\n"),
        ('{"equation": "x=x", "a": "=A1", "b": -3, "c": [1]}', "equation,a,b,c,label\nx=x,'=A1,-3,[1],1\n"),
    ],
)
def test_a_fixed_table_differs_only_in_its_labels(fix_labels, tmp_path, content, expected):
    assert fix_labels(content, "out.csv") == expected
    assert read_examples(tmp_path / "out.csv")


def test_fixed_json_keeps_its_fields_and_its_shape(fix_labels):
    row = {"id": {"a": [1]}, "Equation": "$\\frac{2θ}{2}=θ$", "Label": False, "odd": "\ud800"}
    assert json.loads(fix_labels(json.dumps(row), "out.jsonl")) == row | {"Label": True}
    assert json.loads(fix_labels(json.dumps([row]), "out.json")) == [row | {"Label": True}]


def test_the_authors_format_keeps_its_rows(fix_labels, tmp_path):
    write_examples(tmp_path / "a.json", ["x = x", "sin(1) = 0.8"])
    groups = json.loads((tmp_path / "a.json").read_text())
    groups[1][0] |= {"label": "0", "ranges": [0, 1], "blankNodeNum": "2"}
    fixed = json.loads(fix_labels(json.dumps(groups), "out.json"))
    assert fixed[1:] == [[row | {"label": "1"} for row in group] for group in groups[1:]]
    first = next(csv.DictReader(fix_labels(json.dumps(groups), "out.csv").splitlines()))
    assert first == {"equation": "var_0 = var_0", "label": "1", "ranges": "[0, 1]", "blank": "right"}


def test_a_table_keeps_its_columns_in_json(fix_labels):
    extra_fields = {"id": "7", "verdict": "a, b", "column 5": "", "verdict (2)": "=A1"}
    assert json.loads(fix_labels(TABLE, "out.jsonl").splitlines()[0]) == extra_fields | {
        "equation": "2x=x+x",
        "label": 1,
    }
    assert (
        json.loads(fix_labels(TABLE, "out.json"))[2][0].items()
        >= (extra_fields | {"typed": "2x=x+x", "label": "1"}).items()
    )


def test_a_warning_reports_characters_lost_to_invalid_utf8(fix_labels, capsys):
    fix_labels(b"equation,note\nx = x,caf\xe9\n", "out.csv")
    assert "line 2 is not UTF-8" in capsys.readouterr().err


def test_fix_replaces_a_file_only_with_force(run_python, tmp_path):
    out = tmp_path / "out.tsv"
    out.write_text("mine")
    rows = "sqrt(x^2) = x, x >= 0\n|x| = x\nx = x = 2x\n"
    command = ("-m", "neural_algonometry.audit", "-", "--fix", out, "--simplify-rows", 0)
    assert "--force" in run_python(*command, input=rows).stderr and out.read_text() == "mine"
    assert run_python(*command, "--force", input=rows).returncode == 0
    assert out.read_text() == "equation\tlabel\nsqrt(x^2) = x, x >= 0\t1\n|x| = x\t0\nx = x = 2x\t0\n"
