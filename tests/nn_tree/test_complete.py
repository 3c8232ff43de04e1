import json

import pytest

from neural_algonometry import InputError, fillBlank, isCorrect, judge, parse_equation, read_examples
from neural_algonometry.algebra.blanks import make_blank
from neural_algonometry.formats.authors_json import read_candidates
from nn_tree import Verifier, complete


def records(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def ask(call, finished_run):
    return lambda *args: call(complete.main, "--run", finished_run, *args)


@pytest.fixture(scope="module")
def verifier(finished_run):
    return Verifier(finished_run)


def test_the_pretrained_model_ranks_symbolic_and_numeric_blanks(run_python, tmp_path):
    questions = ["4**tanh(0) = _**x", "tan(_) = 0.29"]
    done = run_python("-m", "nn_tree.complete", "--json", *questions, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    answers = records(done.stdout)
    assert [record["rank"] for record in answers] == [*range(1, 11)] * 2
    assert [(record["candidate"], record["verdict"]) for record in answers[::10]] == [("1", "true"), ("0.28", "true")]
    assert all(record["equation"] == f"tan({record['candidate']}) = 0.29" for record in answers[10:])


@pytest.mark.parametrize("question", ["sin(theta)**2 + _ = 1", "tan(_) = 0.29", r"\square \cdot x = 12x", "-_=-x"])
def test_true_completions_precede_the_model_ranking_and_each_has_a_verdict_and_probability(question, ask, verifier):
    outcome = ask("--json", "--top", 6, question)
    answers = records(outcome.out)
    assert (outcome.status, len({record["candidate"] for record in answers})) == (0, 6)
    true = [record for record in answers if record["verdict"] == "true"]
    assert true == answers[: len(true)] != []
    probabilities = [record["probability"] for record in answers[len(true) :]]
    assert probabilities == pytest.approx(sorted(probabilities, reverse=True), abs=1e-6)
    for record, alone in zip(answers, verifier.verify_all(record["equation"] for record in answers), strict=True):
        assert record["verdict"] == judge(alone.equation)
        assert record["probability"] == pytest.approx(alone.probability, abs=1e-6)


def test_the_first_true_completion_is_printed_if_it_is_below_the_top(ask, verifier, tmp_path):
    numbers = [str(number) for number in range(2, 8)]
    questions = {number: f"x + _ = {number} + x" for number in numbers}
    last = next(n for n, text in questions.items() if not verifier.complete(text, candidates=numbers)[0].filled)
    rows = [{"equation": {"func": "Integer,#,#", "vars": f"{number},#,#"}} for number in numbers]
    (tmp_path / "mine.json").write_text(json.dumps(rows))
    lines = ask("--top", 1, "--candidates", tmp_path / "mine.json", questions[last]).out.splitlines()
    assert "oracle: false" in lines[0]
    assert lines[1] == "The first true filling is further down:"
    assert "oracle: true" in lines[2]
    assert lines[2].split()[3] == last


def test_the_absence_of_a_true_completion_is_reported(ask):
    assert ask("--top", 1, "0*_ = 0.29").out.splitlines()[1:] == ["No true filling was found."]


def test_complete_accepts_explicit_candidates(verifier):
    ranked = verifier.complete("x + _ = 2x", candidates=["1", "x", r"\sin x"])
    assert {str(entry.candidate): entry.filled.verdict for entry in ranked} == {
        "1": "false",
        "x": "true",
        "sin(x)": "false",
    }
    first = verifier.first_true("x + _ = 2x", candidates=["1", "x", r"\sin x"])
    assert ranked[first.rank - 1].candidate == first.candidate
    assert str(first.candidate) == "x"


@pytest.mark.parametrize(
    ("options", "cause"), [({"top": 0}, "at least 1"), ({"candidates": "x"}, "a list"), ({"candidates": []}, "no cand")]
)
def test_invalid_python_arguments_are_rejected(options, cause, verifier):
    with pytest.raises(InputError, match=cause):
        verifier.complete("x + _ = x", **options)


@pytest.mark.parametrize(
    ("question", "answer", "cause"),
    [
        ("a + b + c + u + v + _ = a + b + c + u + v + w", "w", "6 variables"),
        ("tan(_) = 7.5", "1.438", "the network knows"),
    ],
)
def test_an_unsupported_equation_is_solved_but_not_ranked(question, answer, cause, verifier):
    best = verifier.complete(question)[0]
    assert (str(best.candidate), best.filled.verdict, best.filled.probability) == (answer, "true", None)
    assert cause in best.filled.reason
    with pytest.raises(InputError, match=cause):
        verifier.complete(question, candidates=["1"])


def test_a_file_gives_its_blanks_as_underscores_or_paths_and_a_bad_row_stops_no_other(ask, tmp_path):
    (tmp_path / "mine.csv").write_text("equation,blank\nx + _ = x,\nx = x,\nsine(_) = 1,\ny*1 = y,left right\n")
    outcome = ask("--file", tmp_path / "mine.csv", "--json", "--top", 1)
    typed, no_blank, unreadable, by_path = records(outcome.out)
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 2)
    assert typed == records(ask("--json", "--top", 1, "x + _ = x").out)[0]
    assert by_path == records(ask("--json", "--top", 1, "y*_ = y").out)[0]
    assert "line 3: the equation has no blank" in no_blank["error"]
    assert "line 4" in unreadable["error"]


def test_score_measures_both_kinds_of_blank(ask, small_data):
    options = ["--score", "--file", small_data, "--blanks", 3]
    (figures,) = records(ask(*options, "--json").out)
    for kind in ("symbolic", "numeric"):
        assert figures[kind]["blanks"] == 3
        assert figures[kind]["top_k_accuracy"] == sorted(figures[kind]["top_k_accuracy"])
    lines = ask(*options).out.splitlines()
    assert lines[0] == "lstmTreeInpOut on 3 symbolic blanks"
    assert lines[1].split() == ["top", "1", f"{figures['symbolic']['top_k_accuracy'][0]:.2%}"]
    assert "least squared error" in lines[-1]


def test_score_needs_a_true_equation(ask, tmp_path):
    (tmp_path / "false.csv").write_text("equation,label\nx = 1,0\n")
    ask("--score", "--file", tmp_path / "false.csv").assert_error("false.csv", "labelled true")


def test_every_blank_of_the_sequels_files_is_a_shallow_subtree(upstream):
    files = sorted((upstream / "blanks").glob("40k_test_blank_*.json"))
    assert len(files) == 10
    for example in (example for path in files for example in read_examples(path)):
        subtree = example.equation
        for step in example.blank:
            subtree = subtree.args[step]
        assert subtree.depth <= 1
        assert fillBlank(make_blank(example.equation, example.blank), subtree) == example.equation


def test_the_sequels_blanks_are_completed_from_its_candidates(upstream, ask, tmp_path):
    candidates = upstream / "blanks/candidate_classes.json"
    groups = json.loads((upstream / "blanks/40k_test_blank_0.json").read_text())
    rows = [row for group in groups for row in (group if isinstance(group, list) else [group])]
    (tmp_path / "few.json").write_text(json.dumps(rows[:3]))
    options = ["--file", tmp_path / "few.json", "--candidates", candidates, "--json"]
    best = records(ask(*options, "--top", 1).out)
    assert {record["candidate"] for record in best} <= set(map(str, read_candidates(candidates)))
    solved = [isCorrect(parse_equation(record["equation"])) for record in best]
    (figures,) = records(ask(*options, "--score").out)
    assert figures["symbolic"]["blanks"] == len(best) == 3
    assert figures["symbolic"]["top_k_accuracy"][0] == pytest.approx(sum(solved) / 3)


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["x = x"], "no blank"),
        (["_ = _"], "2 blanks"),
        (["x = x for _ > 0"], "not in a condition"),
        (["x = _", "--top", 0], "at least 1"),
        (["x = _", "--score"], "needs --file"),
        (["x = _", "--seed", 1], "go with --score"),
        (["x = _", "--candidates", "missing.json"], "missing.json"),
    ],
)
def test_invalid_input_gives_a_one_line_error(argv, cause, ask):
    ask(*argv).assert_error(cause)
