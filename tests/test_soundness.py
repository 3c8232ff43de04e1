"""The search for false proofs, and the mpmath check on which it rests."""

import pytest

from benchmarks import soundness
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.formats.parsing import parse_equation


@pytest.mark.parametrize(
    "text",
    [
        "acot(-x) = -acot(x)",
        "(abs(x) - x)/(abs(x) - x) = 1",
        "atan(tan(x)) = x for -1.571 < x < 1.571",
        "log(exp(sqrt(-1)*x)) = sqrt(-1)*x for -pi <= x <= pi",
        "log(a*b) = log(a) + log(b)",
        "tan(pi/2) = tan(pi/2)",
        "x + 10^-30 = x",
    ],
)
def test_mpmath_refutes_a_false_statement(text):
    assert soundness.refute_with_mpmath(Statement.from_tree(parse_equation(text)))[0] is not None


def test_mpmath_confirms_the_conditional_identities():
    for line in soundness.CONDITIONAL_IDENTITIES.read_text().splitlines()[::4]:
        point, equal_count = soundness.refute_with_mpmath(Statement.from_tree(parse_equation(line)))
        assert point is None and equal_count, line


def test_a_false_proof_is_reported(monkeypatch, capsys):
    monkeypatch.setattr(soundness, "is_proved", lambda equation: True)
    assert soundness.main(["--only", "mutants", "--mutants", "10", "--rows", "5"]) == 1
    assert "False proof: " in capsys.readouterr().out


def test_no_false_row_is_proved_and_the_coverage_is_reported(upstream, capsys):
    assert soundness.main(["--only", "coverage", "rows", "--rows", "10", "--upstream", str(upstream)]) == 0
    output = capsys.readouterr().out
    assert "| trigo_real.jsonl | 10 | 10 | 0 | 0 |" in output and output.count("labelled false") == 10


def test_no_false_mutant_is_proved(capsys):
    status = soundness.main(["--only", "mutants", "--mutants", "200", "--rows", "40"])
    output = capsys.readouterr().out
    assert status == 0, output
    _, mutant_count, proved_count, *_ = output.splitlines()[-1].strip("| ").split(" | ")
    assert mutant_count == "200" and int(proved_count) > 10
