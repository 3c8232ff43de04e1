"""A damaged file gives the clean file's rows, or an error that names the message."""

import gzip
import io
import json
import re
import zipfile

import pytest

from neural_algonometry.common.errors import InputError
from neural_algonometry.formats.authors_json import readJson
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples, write_examples
from neural_algonometry.formats.parsing import parse_equation

TABLE = "equation,label\nx = x,1\n"
STATEMENTS = ["sqrt(var_0^2) = var_0, var_0 >= 2", "|var_0| = 2|var_0|", "1 = 2 = 3", "binomial(5, 2) = 5!"]


@pytest.fixture
def read_equations(tmp_path):
    def read_equations(content, name="data"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [example.equation for example in read_examples(tmp_path / name, labelled=False)]

    return read_equations


def parse_all(*texts):
    return list(map(parse_equation, texts))


def create_zip(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "table",
    [
        'equation,label,note\nx = x,1,"oops\n"log(8, 2) = 3",1,\ny = y,1,\n',
        'equation,label,note\nx = x,1,"oops\nrate = rate,1,\n',
        'equation,label,note\nx = x,1,"oops\nsine(x) = 1,0,"fine"\n',
        'equation,label,note\nx = x,1,"oops\nrate = rate,1,5 inch"\n',
        'equation,note\nx = x,"oops\ny = y\n',
        'note,equation\n"oops,x = x\nfine",y = y\n',
        'equation\tnote\nx = x\t"oops\ny = y\n',
    ],
)
def test_an_unclosed_quote_is_rejected(read_equations, table):
    with pytest.raises(InputError, match="line 2: a quotation mark is never closed"):
        read_equations(table)


def test_a_note_may_have_several_lines_and_quotes(read_equations):
    table = 'equation,label,note\nx = x,1,"a = b, as\n""shown"", so\nc = d" \ny = y,1,a 5" disc\n'
    assert read_equations(table) == parse_all("x = x", "y = y")


@pytest.mark.parametrize("equation", ["log(1,5) = 0", '"log(1,5) = 0"', "root(8,3) = log(2*10,25)", "Add(1,5,2) = 8"])
def test_a_decimal_comma_is_not_read_as_two_arguments(read_equations, equation):
    with pytest.raises(InputError, match=r"line 2: .*decimal comma"):
        read_equations(f"equation;label\n{equation};1\n")


@pytest.mark.parametrize("equation", ["log(8, 2) = 3", "log(x1,2) = log(1.5,2)", "Equality(Add(1,1),2)"])
def test_an_unambiguous_comma_is_accepted_in_a_semicolon_table(read_equations, equation):
    assert read_equations(f"equation;label\n{equation};1\n") == parse_all(equation)


@pytest.mark.parametrize("template", ['{"equation": "%s"}', '[{"equation": "%s"}]', '["%s"]'])
@pytest.mark.parametrize(
    "latex", [r"\frac{1}{2}", r"$\tan x$", r"$2\theta$", r"$\beta$", r"$2\nu$", r"$\rho$", r"(x\right)", r"\sin x"]
)
def test_an_unescaped_latex_backslash_is_reported(read_equations, template, latex):
    with pytest.raises(InputError, match=r"double (the|each) backslash"):
        read_equations(template % f"x = {latex}")


def test_json_may_contain_intended_line_breaks_and_tabs(read_equations):
    assert read_equations(json.dumps(["\\begin{equation}\nx =\tx\r\n\\end{equation}", "x =\nsin(x)"])) == parse_all(
        "x = x", "x = sin(x)"
    )


@pytest.mark.parametrize("label", [0, 1])
def test_a_real_equation_alone_in_group_0_is_data(read_equations, tmp_path, label):
    groups = [[{"equation": "sin(x) = x", "label": label}], [{"equation": "y = y", "label": 1}]]
    assert read_equations(json.dumps(groups)) == parse_all("sin(x) = x", "y = y")
    assert len(readJson(tmp_path / "data")) == 2


@pytest.mark.parametrize(
    "part",
    [TABLE, "label;equation\r\n1;x = x\r\n", '{"equation": "x = x"}\n', "# mine\nx = x\n", '"equation"\nx = x\n'],
)
def test_joined_files_may_each_have_a_byte_order_mark(read_equations, part):
    assert read_equations(f"\ufeff{part}" * 3) == parse_all("x = x") * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x = x\ufeffy = y\n", "line 1: a byte-order mark is at column 6"),
        ("x = x\n# end\ufeffy = y\n", "line 2: a byte-order mark"),
        (f"{TABLE.strip()}\ufeff{TABLE}", "line 2: a byte-order mark"),
        ("equation,label,id\nx = x,1,0\n\ufeffequation,id,label\nx = x,0,1\n", "line 3: this header differs"),
        ('["x = x"]\n\ufeff["y = y"]', "two files were joined"),
    ],
)
def test_invalid_concatenations_are_rejected(read_equations, content, message):
    with pytest.raises(InputError, match=message):
        read_equations(content)


@pytest.mark.parametrize(
    ("content", "file_type"),
    [
        *((TABLE.encode(f"utf-{n}{order}"), f"UTF-{n}") for n in (16, 32) for order in ("", "-le", "-be")),
        (create_zip("[Content_Types].xml", "<Types/>"), r"Excel workbook \(\.xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", r"Excel workbook \(\.xls\)"),
        (create_zip("mimetype", "application/vnd.oasis.opendocument.spreadsheet"), "OpenDocument"),
        (gzip.compress(TABLE.encode()), "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsupported_file_type_is_reported_with_a_conversion_hint(read_equations, content, file_type):
    with pytest.raises(InputError, match=rf"this is .*{file_type}.*: (save|unpack)"):
        read_equations(content, "a.csv")


@pytest.mark.parametrize(
    "table",
    [
        "label,equation,note\n1,sqrt(x^2) = x, x >= 0\n",
        "equation,label\nsqrt(x^2) = x, x >= 0\n",
        "equation,a,b\nlog(x*y) = log(x) + log(y) for x > 0,y > 0\n",
        "equation,\nsqrt(x^2) = x, x ≥ 0\n",
        "equation,note\n(-1)^n = 1, n is even\n",
        "equation;note\nsqrt(x^2) = x; for x > 1 or so\n",
        "label|equation|note\n1|x = 2|x|\n",
    ],
)
def test_a_separator_that_may_belong_to_the_equation_is_rejected(read_equations, table):
    with pytest.raises(InputError, match=r"line 2: .*in double quotes"):
        read_equations(table)


@pytest.mark.parametrize("row", ['"x = x",x > 0', 'x = x,"x > 0"', "x = x,a real classic", "x = x,equation"])
def test_a_column_that_cannot_be_a_condition_is_accepted(read_equations, row):
    assert read_equations(f'equation,note\n{row}\n"Eq(y, y)",equation\n') == parse_all("x = x", "y = y")


@pytest.mark.parametrize(("header", "row"), [("", "{}"), ("equation", "{}"), ("equation|label", '"{}"|1')])
def test_conditions_bars_and_chains_are_not_split(read_equations, header, row):
    assert read_equations("\n".join([header, *map(row.format, STATEMENTS)])) == parse_all(*STATEMENTS)


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv"])
def test_conditions_bars_and_chains_are_written_and_read_back(tmp_path, suffix):
    expected = parse_all(*STATEMENTS, "cbrt(var_0) = 1 = var_0 for integer var_0")
    write_examples(tmp_path / f"a{suffix}", [Example(tree, 1.0) for tree in expected])
    assert {example.equation for example in read_examples(tmp_path / f"a{suffix}")} == set(expected)


@pytest.mark.parametrize("template", ["{}\n", "equation,label\n{},1\n", '{{"equation": "{}"}}\n'])
@pytest.mark.parametrize("marker", ["(2)", "2.", "2)", "(a)", "[2]"])
def test_a_list_marker_is_rejected_and_not_parsed_as_a_factor(read_equations, template, marker):
    assert read_equations(template.format("x + x = 2x")) == parse_all("x + x = 2x")
    with pytest.raises(InputError, match=rf"line \d: column 1: '{re.escape(marker)}' may be a list marker"):
        read_equations(template.format(f"{marker} x + x = 2x"))


def test_a_markdown_table_is_read(read_equations):
    assert read_equations("| equation | label |\n|---|:-:|\n| x = x | 1 |\n") == parse_all("x = x")


@pytest.mark.parametrize("content", [TABLE, "x = x\n", '{"equation": "x = x"}\n'])
def test_a_markdown_fence_is_skipped(read_equations, content):
    assert read_equations(f"```text\n{content}```\n") == parse_all("x = x")


@pytest.mark.parametrize("header", ['"pupil\nnumber",equation,"a\n\nnote"', 'A 5" disc\nid,equation,"note'])
def test_a_title_may_have_line_breaks(read_equations, header):
    assert read_equations(f"{header}\n1,x = x,\n") == parse_all("x = x")
