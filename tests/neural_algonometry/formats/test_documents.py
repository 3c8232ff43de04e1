import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import InputError, check, current_functions, read_examples
from neural_algonometry.formats.documents.records import scan_document

LATEX = r"""\documentclass{article}
\newcommand\power[2][2]{\left(#2\right)^{#1}}
\begin{document}
Café costs 5\% or \$3, and $a$$b$. % $$ 1 = 2 $$
\begin{equation} \power{x+1} = x^2 + 2x + 1 \label{eq:a_b} \end{equation}
\begin{align}
  (x+1)^2 - 1 &= x^2 + 2x + 1 - 1 \nonumber \\ % = 7
  &= x^2 + 2x && \text{résumé} \\
  &= x(x+3) \\
  \frac{1}{0} &= 1
\end{align}
\[ y = 2x + 1 \]
\end{document}
\[ 1 = 2 \]
"""
MARKDOWN = r"""# Café $\newcommand{\half}{\frac{1}{2}}$
It costs $5, or 10% \[1\], and $$x + x = 2x$$
$$
(x-1)^2 = x^2
- 2x + 1
$$

> $$
> \begin{aligned}
> \half + \half &= 1 \\
> &= 2
> \end{aligned}
> $$

- An item
  ```math
  2 + 2 = 4
  ```
"""


def make_notebook(*cells):
    code_fields = {"outputs": [], "execution_count": None}
    cells = [
        {"cell_type": cell_type, "metadata": {}, "source": text.splitlines(keepends=True)}
        | (code_fields if cell_type == "code" else {})
        for cell_type, text in cells
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}, indent=1)


NOTEBOOK = make_notebook(
    ("markdown", r"$\def\two{2}$ Café"), ("code", "'$$1 = 2$$'"), ("markdown", "Text\r\n\r\n$$x + x = \\two x$$")
)


@pytest.fixture
def check_document(tmp_path, capsys):
    """Return the JSON records of `check` on a document, without the summary."""

    def run_check(text, suffix=".tex"):
        path = tmp_path / f"notes{suffix}"
        path.write_bytes(text.encode())
        assert check.main(["--file", str(path), "--json"]) == 0
        *records, summary = map(json.loads, capsys.readouterr().out.splitlines())
        assert sum(summary["summary"].values()) == len(records)
        assert all(record.pop("file") == str(path) for record in records)
        return records

    return run_check


def get_verdicts(records):
    return [(record["line"], record["verdict"]) for record in records]


def test_check_prints_locations_and_a_summary(run_python, tmp_path):
    (tmp_path / "notes.tex").write_text(LATEX, encoding="utf-8")
    result = run_python("-m", "neural_algonometry.check", "--file", "notes.tex", "--strict", cwd=tmp_path)
    *lines, summary = result.stdout.splitlines()
    assert (result.returncode, result.stderr) == (1, "")
    assert [" ".join(line.split()[:2]) for line in lines] == [
        "notes.tex:5: true",
        "notes.tex:9: false",
        "notes.tex:10: undefined",
        "notes.tex:12: skipped",
    ]
    assert lines[1].endswith("# comment: résumé")
    assert lines[3].endswith("y = 2*x + 1  <- a definition of y")
    assert summary == "1 true, 1 false, 1 undefined, 1 skipped"


def test_verify_reports_the_cell_and_line_of_a_notebook(run_python, tmp_path):
    (tmp_path / "notes.ipynb").write_text(NOTEBOOK)
    result = run_python("-m", "nn_tree.verify", "--file", "notes.ipynb", "--strict", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("notes.ipynb:cell 3:3: oracle: true")
    assert result.stdout.endswith("\n1 true, 0 false, 0 undefined, 0 skipped\n")


@pytest.mark.parametrize(
    ("equations", "expected_status"), [(["x = x"], 0), (["1/0 = 1"], 0), (["x = x", "y = 2x"], 1), (["1 = 2", "("], 2)]
)
def test_strict_sets_the_exit_status_for_arguments(equations, expected_status):
    assert check.main(["--strict", *equations]) == expected_status


def test_markdown_displays_are_found_in_every_container(check_document):
    assert get_verdicts(check_document(MARKDOWN, ".md")) == [(2, "true"), (4, "true"), (11, "false"), (17, "true")]


def test_text_after_a_closing_delimiter_does_not_expose_later_code(check_document):
    text = "$$\n1 = 1\n$$. Then\n\n~~~\n$$1=2$$\n~~~\n\n$$\n\n2 = 2\n\n$$"
    assert get_verdicts(check_document(text, ".md")) == [(2, "true"), (11, "true")]


@pytest.mark.parametrize(("text", "suffix"), [(LATEX, ".tex"), (MARKDOWN, ".md"), (NOTEBOOK, ".ipynb")], ids=range(3))
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_byte_order_mark_and_suffix_case_do_not_matter(check_document, text, suffix, line_end):
    assert check_document("\ufeff" + text.replace("\n", line_end), suffix.upper()) == check_document(text, suffix)


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (r"\begin{verbatim} $$1=2$$ \end{verbatim}", ".tex"),
        (r"\begin{lstlisting}[language=TeX] \[1=2\] % \end{lstlisting}", ".tex"),
        (r"\verb|$$1=2$$| \verb+$+ \url{a%20b$}", ".tex"),
        (r"\iffalse \ifx\a\b \fi \[1=2\] \fi", ".tex"),
        (r"$1=2$ \(1=2\) a \\[2pt] b", ".tex"),
        (r"\input{other} \newcommand{\unused}{\[1=2\]}", ".tex"),
        ("```\n$$1=2$$\n```", ".md"),
        ("    $$1=2$$", ".md"),
        ("`$$1=2$$` <code>$$1=2$$</code> $1=2$", ".md"),
        ("<!--\n\n$$1=2$$\n\n-->", ".md"),
        ("---\ntitle: $$1=2$$\n---", ".md"),
    ],
)
def test_comments_code_and_inline_math_are_ignored(check_document, tmp_path, text, suffix):
    (tmp_path / "other.tex").write_text(r"\[1=2\]")
    assert get_verdicts(check_document(f"{text}\n\n$$1=1$$", suffix)) == [(text.count("\n") + 3, "true")]


@pytest.mark.parametrize("suffix", [".tex", ".md"])
@pytest.mark.parametrize("text", ["A stray $$ sign", r"\[ x = 1", r"\begin{equation} x = 1"])
def test_an_unclosed_display_does_not_hide_the_next(check_document, text, suffix):
    records = check_document(f"{text}\n\n\\[1=2\\]\n\n$$1=1$$", suffix)
    assert get_verdicts(records) == [(1, "skipped"), (3, "false"), (5, "true")]
    assert "is missing" in records[0]["reason"]


@pytest.mark.parametrize("suffix", [".tex", ".md"])
@pytest.mark.parametrize(
    "text",
    [
        r"\newcommand{\f}{1} \renewcommand*{\f}[1]{2#1} \providecommand{\f}{3} \[ \f x = x + x \]",
        r"\def\f#1#2{\frac{#1}{#2}} \[ \f12 + \f{1}{2} = 1 \]",
        r"\newcommand{\f}[2][2]{#2^{#1}} \[ \f[3]{x} = x \f{x} \]",
        r"\newcommand{\f}[1]{\sin#1} \[ \f{x} = \sin(x) \]",
        r"\DeclareMathOperator{\sh}{sinh} \[ \sh(0) = 0 \]",
        r"\DeclarePairedDelimiter\abs{|}{|} \[ \abs*{-2} = \abs{2} \]",
        r"\let\old\sin \renewcommand{\sin}{\old} \[ \sin 0 = 0 \]",
        r"\def\be{\begin{equation}} \def\ee{\end{equation}} \be 1 = 1 \ee",
        r"\newenvironment{eq}{\[}{\]} \begin{eq} 1 = 1 \end{eq}",
    ],
)
def test_macros_are_expanded(check_document, text, suffix):
    assert get_verdicts(check_document(text, suffix)) == [(1, "true")]


def test_a_step_inside_a_macro_argument_keeps_its_line(check_document):
    text = "\\newcommand{\\eq}[1]{\n\\[#1\\]}\n\\eq{2 = 1 + 1\n= 3\n= 3}"
    assert get_verdicts(check_document(text)) == [(4, "false")]


@pytest.mark.parametrize(
    ("definitions", "expected_reason"),
    [
        (r"\def\a{\b} \def\b{\a}", "is recursive"),
        (r"\def\a{\a\a}", "is recursive"),
        (r"\def\b#1{\b{#1#1}} \def\a{\b x}", "longer than 50,000"),
        (r"\def\b#1{#1#1#1#1#1#1#1#1#1} \def\a{" + r"\b{" * 20 + "x" + "}" * 21, "longer than 50,000"),
        (r"\def\a(#1){#1}", "unsupported parameter"),
        (r"\def\a#1#2#3{#1}", "missing an argument"),
    ],
    ids=range(6),
)
def test_an_unexpandable_macro_skips_only_its_equation(check_document, definitions, expected_reason):
    records = check_document(f"{definitions}\n\\[ 1 = \\a \\]\n\\[ 1 = 1 \\]")
    assert get_verdicts(records) == [(2, "skipped"), (3, "true")]
    assert expected_reason in records[0]["reason"]


def test_the_total_expansion_of_a_document_is_limited(tmp_path, capsys):
    path = tmp_path / "notes.tex"
    path.write_text(r"\def\a#1{\a{#1#1}}" + "\\[ \\a{xxxxxxxxxxxxxxxxxxxx} \\]\n" * 100)
    assert check.main(["--file", str(path)]) == 2
    assert "macro expansion exceeds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("formula", "expected_reason"),
    [
        ("y = 2x + 1", "a definition of y"),
        (r"x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}", "a definition of x"),
        ("f(x) = x^2", "a definition of f"),
        (r"g(x, \theta) = x \sin\theta", "a definition of g"),
        ("2(x + 3) = 7", "to solve"),
        ("2x + 3 = x + 5", "to solve"),
        ("ax^2 + bx + c = 0", "to solve"),
        ("(x - 2)(x - 3) = 0", "to solve"),
        (r"\sin\theta = \frac{3}{5}", "to solve"),
        ("a^2 + b^2 = c^2", "to solve"),
        (r"x \le 3", "inequality"),
        (r"\frac{d}{dx} x^2 = 2x", "derivative"),
        ("x + 1", "no '='"),
        (r"\unknown = 1", r"\unknown"),
        ("2(x + 1) = x + 5 % no-check\n", "no-check"),
    ],
)
def test_a_non_identity_is_skipped_with_its_reason(check_document, formula, expected_reason):
    (record,) = check_document(rf"\[ {formula} \]")
    assert record["verdict"] == "skipped"
    assert expected_reason in record["reason"]


@pytest.mark.parametrize(
    "formula",
    [
        "(x + 1)^2 = x^2 + 1",
        "2(x + 1) = 2x + 1",
        "2x + 3x = 6x",
        r"\frac{6x}{3} = 3x",
        "x^2 x^3 = x^6",
        "a + b = b - a",
        "x^0 = 0",
        "2 + 2 = 5",
        r"\log_b 1 = 1",
        r"\sin^2 x - \cos^2 x = 1",
        r"\sin^2 x + \cos^2 y = 1",
        r"\sin 2x = 2 \sin y \cos y",
        r"\ln(xy) = \ln x",
        r"x = \sqrt{x^2}",
        "y = (x + 1)^2 = x^2 + 1",
        "f(x) = (x + 1)^2 = x^2 + 1",
    ],
)
def test_a_typo_in_an_identity_is_false(check_document, formula):
    assert get_verdicts(check_document(rf"\[ {formula} \]")) == [(1, "false")]


@pytest.mark.parametrize("head", ["y", "f(x)"])
@pytest.mark.parametrize("steps", [["x + x", "3x"], ["x + x", "2x", "x^2"]])
def test_a_wrong_step_after_a_definition_has_its_own_line(check_document, head, steps):
    text = rf"\begin{{align}} {head} &= " + " \\\\\n&= ".join(steps) + r"\end{align}"
    assert get_verdicts(check_document(text)) == [(len(steps), "false")]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"nbformat": 4}', '{"nbformat": 4, "cells": [1]}', '{"nbformat": 9}'])
def test_an_invalid_notebook_is_an_input_error(tmp_path, capsys, text):
    (tmp_path / "notes.ipynb").write_text(text)
    assert check.main(["--file", str(tmp_path / "notes.ipynb")]) == 2
    assert "Jupyter notebook" in capsys.readouterr().err


def test_a_document_is_not_a_dataset_but_a_markdown_table_is(tmp_path, capsys):
    path = tmp_path / "notes.md"
    path.write_text(MARKDOWN, encoding="utf-8")
    with pytest.raises(InputError, match=r"a \.md file is a document"):
        read_examples(path)
    path.write_text("| equation | label |\n|---|---|\n| x + x = 2x | 1 |\n")
    assert [example.label for example in read_examples(path)] == [1]
    assert check.main(["--file", str(path)]) == 0
    assert capsys.readouterr().out.startswith("true ")


FRAGMENTS = r"$$ $ \[ \] \begin{align} \end{align} \def \newcommand \let \a #1 { } [ ] % ` > \\ & = x 1 \verb \ "


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS.split(), " ", "\n"]), max_size=25), st.sampled_from([".tex", ".md"]))
def test_every_record_of_arbitrary_text_is_on_one_of_its_lines(tmp_path_factory, fragments, suffix):
    path = tmp_path_factory.getbasetemp() / f"arbitrary{suffix}"
    path.write_text("".join(fragments))
    lines = [raw_record.parse().location.line for raw_record in scan_document(path, current_functions())]
    assert all(1 <= line <= fragments.count("\n") + 1 for line in lines)
