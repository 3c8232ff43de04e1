"""Formulas taken verbatim from a textbook, Wikipedia and lecture notes. Their labels are model-labelled."""

import json

import pytest

from neural_algonometry.common.errors import InputError
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.truth.oracle import judge

# By one-based line number: rows labelled true or false whose notation is outside closed-form identities.
UNSUPPORTED_ROWS = {
    16: "a derivative",
    **dict.fromkeys((18, 19, 20, 21, 22, 23, 24), "an ellipsis|an infinite sum"),
    **dict.fromkeys((94, 95), "an ellipsis"),
}


@pytest.fixture(scope="module")
def labelled_rows(upstream):
    lines = (upstream / "real_latex.jsonl").read_text(encoding="utf-8").splitlines()
    rows = enumerate(map(json.loads, lines), 1)
    return {line_number: row for line_number, row in rows if row["expected"] in ("true", "false")}


def test_most_identities_are_parsed_and_none_is_misjudged(labelled_rows):
    verdicts = {}
    for line_number, row in labelled_rows.items():
        try:
            equation = parse_equation(row["input"])
        except InputError:
            continue
        verdicts[line_number] = judge(equation)
    assert verdicts == {line_number: labelled_rows[line_number]["expected"] for line_number in verdicts}
    assert len(verdicts) >= 0.9 * len(labelled_rows.keys() - UNSUPPORTED_ROWS.keys())


@pytest.mark.parametrize(("line_number", "category"), UNSUPPORTED_ROWS.items())
def test_unsupported_row_is_rejected_by_name(labelled_rows, line_number, category):
    with pytest.raises(InputError, match=category):
        parse_equation(labelled_rows[line_number]["input"])
