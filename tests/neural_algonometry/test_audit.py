import json
from collections import Counter
from fractions import Fraction

import pytest

from neural_algonometry.audit import main
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets import audit_findings
from neural_algonometry.datasets.audit_confirmation import is_confirmed
from neural_algonometry.datasets.audit_findings import audit_examples, compute_node_count_accuracy
from neural_algonometry.datasets.audit_report import format_audit, iter_row_records
from neural_algonometry.expressions.function_evaluations import classify_equation
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.truth.oracle import OracleResult, Verdict, judge, judge_with_details

TABLE = """equation,label
x + 1 = 1 + x,1
sin(x)**2 + cos(x)**2 = 1,0
2 = 3,1
1/0 = 1,0
1 + y = 1 + y,1
2 = 3,0
sin(-2.5) = -0.6,1
x = 2*x,
"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("audit") / "table.csv"
    path.write_text(TABLE)
    return path


@pytest.fixture(scope="module")
def audit(table):
    voters = {"has a variable": lambda equation: True if equation.extractVars() else None}
    return audit_examples(read_examples(table, labelled=False), labelling_functions=voters, simplify_seconds=20)


def test_wrong_labels_duplicates_and_twins_are_found(audit):
    assert (audit.wrong, audit.undefined, audit.duplicates, audit.twins) == ([1, 2], [3], {5: 2}, {4: 0})


def test_proved_labels_are_counted_in_text_and_json(audit):
    assert audit.proved_labels == [row for row in audit.proved if row != 1]
    assert {0, 1, 4} <= set(audit.proved)
    assert ["Proved", "labels", str(len(audit.proved_labels))] in map(str.split, format_audit(audit).splitlines())
    assert [record["is_proved"] for record in iter_row_records(audit)][:6] == [True, True, False, False, True, False]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_fix_keeps_unconfirmed_and_open_rows(suffix, capsys, tmp_path, monkeypatch):
    source, output = tmp_path / "rows.csv", tmp_path / f"fixed{suffix}"
    source.write_text("equation,label\nx + x = 2*x,0\ny*y = y**2,1\nz = z + 0,1\nw = w*1,\nx = 2*x,1\n")
    results = iter(
        [
            OracleResult(Verdict.TRUE, sample_count=200),
            OracleResult(Verdict.FALSE, 0, {"y": Fraction(3)}),  # not a counterexample
            *[OracleResult(Verdict.UNDEFINED, 0, cause="a piece may be reached")] * 2,
            OracleResult(Verdict.FALSE, 0, {"x": Fraction(3)}),
        ]
    )
    monkeypatch.setattr(audit_findings, "judge_with_details", lambda equation: next(results))
    assert main([str(source), "--fix", str(output), "--simplify-rows", "0"]) == 0
    outcome = capsys.readouterr()
    assert [example.label for example in read_examples(output, labelled=False)] == [0, 1, 1, None, 0]
    assert "labels corrected: 1, undefined equations left out: 0, unconfirmed disagreements kept: 2" in outcome.err
    assert ["Unconfirmed", "disagreements", "2"] in map(str.split, outcome.out.splitlines())


@pytest.mark.parametrize(
    "equation",
    [
        "sin(0.5) = 0.49",
        "x = x + 0 = abs(x)",
        "x**2 = x for x > 1",
        "0**x = 0 for x < 0 + 1/2",
        "sin(x) = sin(x) + 1e-60",
        "atan(tan(x)) = x for -2 < x < 2",
    ],
)
def test_real_counterexamples_are_confirmed(equation):
    result = judge_with_details(tree := parse_equation(equation))
    assert result.verdict is Verdict.FALSE
    assert is_confirmed(tree, result)


def test_each_labelling_function_votes_or_abstains(audit):
    assert {name: list(votes.values()) for name, votes in audit.votes.items()} == {
        "numeric check": [True, True, False, None, True, False, True, False],
        "SymPy Eq": [True, None, False, False, True, False, None, None],
        "SymPy simplify": [True, True, False, None, True, False, None, None],
        "identical sides": [None, None, None, None, True, None, None, None],
        "has a variable": [True, True, None, None, True, None, None, True],
    }


def test_coverage_overlap_conflict_and_accuracy(audit):
    assert audit.summaries["numeric check"] == (8, 7 / 8, 6 / 8, 1 / 8, 4 / 6)
    assert audit.summaries["has a variable"] == (8, 4 / 8, 4 / 8, 1 / 8, 2 / 3)


def test_balance_and_shortcuts_cover_the_symbolic_equations(audit):
    assert audit.by_kind == {"function_evaluation": (1, 0, 0), "symbolic": (3, 3, 1)}
    assert audit.by_depth[1] == (1, 1, 0)
    assert (audit.by_function["sin"], audit.by_function["Add"]) == ((0, 1, 0), (2, 1, 0))
    assert list(audit.shortcuts.values()) == [3 / 6, 4 / 6, None, 5 / 6]


def test_reports_name_rows_by_their_file_location(audit):
    report = format_audit(audit)
    assert "line 4: label true, verdict false: 2 = 3" in report and "line 7 repeats line 4: 2 = 3" in report
    assert [record["twin_of"] for record in iter_row_records(audit)] == [None] * 4 + ["line 2"] + [None] * 3


def test_node_count_accuracy_detects_only_label_leakage():
    leaking = [Example(parse_equation(f"{'sin' if n % 2 else 'cos'}(x) = {n}"), n % 2) for n in range(40)]
    same_counts = [Example(parse_equation("x**2 = 3" if n % 2 else "x**3 = 2"), n % 2) for n in range(40)]
    assert (compute_node_count_accuracy(leaking), compute_node_count_accuracy(same_counts)) == (1, 0.5)


def test_an_invalid_vote_or_a_reserved_name_is_rejected(audit):
    with pytest.raises(InputError, match="not True, False or None"):
        audit_examples(audit.examples, labelling_functions={"mine": judge})
    with pytest.raises(InputError, match="built-in"):
        audit_examples(audit.examples, labelling_functions={"SymPy Eq": lambda equation: None})


def test_fix_writes_a_corrected_copy_and_leaves_the_input(table, tmp_path, run_python):
    fixed = tmp_path / "fixed.jsonl"
    result = run_python("-m", "neural_algonometry.audit", table, "--fix", fixed, "--json", "--simplify-rows", 0)
    assert result.returncode == 0 and "corrected: 2, undefined equations left out: 1" in result.stderr
    assert [json.loads(line)["wrong"] for line in result.stdout.splitlines()] == [False, True, True] + [False] * 5
    assert [example.label for example in read_examples(fixed)] == [1, 1, 0, 1, 0, 1, 0]
    assert table.read_text() == TABLE


def test_fix_rejects_the_input_path_and_links_to_it(table, tmp_path, capsys):
    link = tmp_path / "link.csv"
    link.symlink_to(table)
    for name in (table, link):
        assert main([str(table), "--fix", str(name), "--force"]) == 2
        assert "another name" in capsys.readouterr().err
    assert table.read_text() == TABLE


@pytest.mark.parametrize("options", [["--fix", "a.xlsx"], ["--simplify-rows", "-1"], ["--simplify-seconds", "0"]])
def test_bad_options_get_one_line(table, options, capsys):
    assert main([str(table), *options]) == 2
    output = capsys.readouterr()
    assert not output.out and output.err.count("\n") == 1


def test_the_false_decimal_expansions_in_the_authors_file_are_found(upstream, monkeypatch):
    monkeypatch.setattr(
        audit_findings, "judge_by_sympy_eq", lambda equations: [None for _ in equations]
    )  # slow, and irrelevant here
    examples = read_examples(upstream / "data1000_depth4_inpuOut.json")
    wrong = audit_examples(examples, simplify_rows=0).wrong
    assert Counter(classify_equation(examples[row].equation) for row in wrong) == {
        "decimal_expansion": 329,
        "symbolic": 5,
    }


def test_the_repr_of_an_audit_is_a_short_summary():
    audit = audit_examples([Example(parse_equation("2 = 3"), 1.0)] * 200 + ["1/0 = 1"], simplify_rows=0)
    assert repr(audit).startswith("<Audit of 201 rows. Wrong labels: 200, undefined: 1, duplicates: 199, ")
    assert len(repr(audit)) < 150
