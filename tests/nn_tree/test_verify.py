import json
from pathlib import Path

import pytest
import sympy

from neural_algonometry import InputError, Verdict, parse_equation
from nn_tree import Verification, Verifier, draw, load_model, train, verify

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "cases/inputs.jsonl").read_text("utf-8").splitlines()
]
IDENTITY = "sin(x)**2 + cos(x)**2 = 1"


def build_nested_equation(levels):
    return f"{'sin(' * levels}x{')' * levels} = x"


def records(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.fixture(scope="module")
def verifier(finished_run):
    return Verifier(finished_run)


def test_the_pretrained_model_is_the_default(run_python, tmp_path):
    done = run_python("-m", "nn_tree.verify", "--json", "x + y = y + x", "x + 1 = x", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    true, false = map(json.loads, done.stdout.splitlines())
    assert (true["equation"], true["verdict"], false["verdict"]) == ("x + y = y + x", "true", "false")
    assert 0 <= false["probability"] < 0.5 < true["probability"] <= 1


def test_informal_notation_gets_the_expected_verdict(call, finished_run):
    outcome = call(verify.main, "--run", finished_run, "--json", *(case["input"] for case in CASES))
    assert outcome.status == 2
    for case, record in zip(CASES, records(outcome), strict=True):
        assert ("error" if "error" in record else record["verdict"]) in case["answer"], case
        assert "error" in record or 0 <= record["probability"] <= 1, case


def test_the_probability_equals_the_model_output(verifier, finished_run):
    texts = [IDENTITY, "sin(-2.5) = -0.60", "x = y"]
    expected = load_model(finished_run).probabilities(list(map(parse_equation, texts)))
    assert [answer.probability for answer in verifier.verify_all(texts)] == pytest.approx(expected)
    assert Verifier(finished_run / "best.params").verify(IDENTITY).probability == pytest.approx(expected[0])


def test_every_input_format_gives_the_same_result(verifier):
    t = sympy.Symbol("t")
    forms = ["sin(x) = x", r"$\sin\theta = \theta$", parse_equation("sin y = y"), sympy.Eq(sympy.sin(t), t)]
    assert len({(answer.verdict, answer.probability) for answer in map(verifier.verify, forms)}) == 1


def test_verify_all_rejects_a_single_string(verifier):
    with pytest.raises(InputError, match="a list"):
        verifier.verify_all(IDENTITY)


@pytest.mark.parametrize(
    ("verdict", "probability", "disagrees"),
    [("true", 0.9, False), ("true", 0.1, True), ("false", 0.9, True), ("false", 0.1, False), ("undefined", 0.9, True)],
)
def test_output_has_verdict_and_probability_and_marks_disagreement(verdict, probability, disagrees):
    answer = Verification(parse_equation("x = y"), Verdict(verdict), probability)
    assert answer.to_dict().items() >= {"verdict": verdict, "probability": probability, "disagrees": disagrees}.items()
    assert bool(answer) == (verdict == "true")
    assert str(answer).split()[:4] == ["oracle:", verdict, "model:", f"{probability:.4f}"]
    assert ("disagrees" in str(answer)) == disagrees


@pytest.mark.parametrize(
    ("typed", "in_grammar"),
    [
        ("12*x = x", "(10 + 2)*x = x"),
        ("x = 1/3", "x = 3**-1"),
        ("0.25*x = x", "4**-1*x = x"),
        ("var_7 + rate = 1", "var_0 + var_1 = 1"),
        ("sqrt(x) - y = 0", "x**(1/2) + (-1)*y = 0"),
        ("|x| = 3!", "sqrt(x**2) = 6"),
        ("cbrt(-8) = x", "-(8**(1/3)) = x"),
    ],
)
def test_terminals_outside_the_vocabulary_are_lowered(typed, in_grammar, verifier):
    assert verifier.verify(typed).probability == verifier.verify(in_grammar).probability
    assert verifier.verify(typed).probability != verifier.verify("x = x").probability


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a + b + c + u + v + w = w + v + u + c + b + a", "6 variables"),
        (f"{'1' * 50}*x = x*{'1' * 50}", "digits"),
        ("sin(5.0) = -0.96", "-3.14 to 3.14"),
        ("sin(1) = 0.841", "2 decimals"),
        ("sin(1) = 0.8", "different claim"),
        ("exp(12) = 1.6275e5", "different claim"),
        ("sin(pi/4) = 0.7", "different claim"),
        ("sqrt(x**2) = x for x > 0", "conditions"),
        ("cbrt(x)**3 = x", "known sign"),
    ],
)
def test_an_unsupported_equation_gets_a_verdict_and_a_reason(text, reason, verifier):
    before, answer, after = verifier.verify_all([IDENTITY, text, "x = y"])
    assert (answer.verdict, answer.probability, answer.disagrees) == ("true", None, False)
    assert reason in answer.to_dict()["reason"]
    assert reason in str(answer)
    neighbours = [verifier.verify(text).probability for text in (IDENTITY, "x = y")]
    assert [before.probability, after.probability] == pytest.approx(neighbours, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "reason"), [("lstmTree", "not trained on"), ("lstmTreeInpOutMSE", "values"), ("majority", None)]
)
def test_only_a_model_that_verifies_function_evaluations_scores_them(model, reason, call, tiny, small_data, tmp_path):
    flags = ["--data", small_data] if model == "majority" else [*tiny, "--epochs", 1]
    assert call(train.main, *flags, "--model", model, "--out", tmp_path / "run").status == 0
    symbolic, numeric = Verifier(tmp_path / "run").verify_all([IDENTITY, "sin(0.5) = 0.48"])
    assert 0 <= symbolic.probability <= 1
    assert (numeric.probability is None) == bool(reason)
    assert (reason or "") in (numeric.reason or "")


def test_a_chain_gets_the_minimum_probability_of_its_links(verifier):
    *links, chain = verifier.verify_all(["x + x = 2*x", "2*x = sin(x)", "x + x = 2*x = sin(x)"])
    assert links[0].probability != links[1].probability
    assert chain.probability == pytest.approx(min(link.probability for link in links))
    assert (chain.verdict, chain.evidence.link) == ("false", links[1].equation)


def test_the_evidence_is_in_python_in_text_and_in_json(call, verifier, finished_run):
    answer = verifier.verify("sqrt(x**2) = x")
    assert (answer.point, answer.values, answer.evidence.holds_for) == ({"x": "-1"}, ("1", "-1"), "x >= 0")
    assert tuple(answer) == (answer.equation, "false", answer.probability, None)
    assert "= x  at x = -1: 1 ≠ -1" in call(verify.main, "--run", finished_run, "sqrt(x**2) = x").out
    (record,) = records(call(verify.main, "--run", finished_run, "--json", "sqrt(x**2) = x"))
    assert (record["point"], record["values"]) == ({"x": "-1"}, ["1", "-1"])


def test_a_proof_is_reported_in_python_in_text_and_in_json(call, verifier, finished_run):
    text = "(x**2 - 1)/(x - 1) = x + 1"
    result = verifier.verify(text)
    assert (result.is_proved, result.excludes, result.sample_count) == (True, ("x = 1",), None)
    assert f"{text}  proved, except at x = 1" in call(verify.main, "--run", finished_run, text).out
    (record,) = records(call(verify.main, "--run", finished_run, "--json", text))
    assert (record["is_proved"], record["excludes"]) == (True, ["x = 1"])


@pytest.mark.parametrize(
    ("question", "candidates", "filled"),
    [
        ("|x| = sqrt(_)", ["x**2", "abs(x)**2", "cbrt(x)"], ["|x| = sqrt(x**2)", "|x| = sqrt(|x|**2)"]),
        ("_! = 24", ["4", "3", "x"], ["4! = 24", "3! = 24"]),
        ("x + x = _ = x*2", ["2*x", "x"], ["x + x = 2*x = x*2", "x + x = x = x*2"]),
    ],
)
def test_completion_ranks_the_new_notation_as_verify_scores_it(question, candidates, filled, verifier):
    expected = sorted(verifier.verify_all(filled), key=lambda answer: -answer.probability)
    ranked = verifier.complete(question, candidates=candidates)
    assert [completion.filled.equation for completion in ranked] == [answer.equation for answer in expected]


def test_training_lowers_equations_and_names_an_unsupported_row(call, tmp_path):
    rows = "equation,label\n" + "".join(f"|x| + {n} = {n % 3}!,{n % 2}\n" for n in range(20))
    (data := tmp_path / "mine.csv").write_text(rows)
    flags = "--model", "majority", "--data", data, "--train-depth", "1-4", "--test-depth", "1-4"
    assert call(train.main, *flags, "--out", tmp_path / "first").status == 0
    data.write_text(f"{rows}x = x for x > 0,1\n")
    call(train.main, *flags, "--out", tmp_path / "second").assert_error("mine.csv, line 22", "conditions")


def test_an_invalid_line_is_reported_and_the_others_are_verified(call, finished_run, tmp_path):
    (tmp_path / "mine.csv").write_text("Equation,Note\n2x = x + x,\nsine(x) = x,oops\nx = y,\n")
    outcome = call(verify.main, "--run", finished_run, "--file", tmp_path / "mine.csv", "--json")
    assert outcome.status == 2
    assert [record.get("verdict") for record in records(outcome)] == ["true", None, "false"]
    assert "mine.csv, line 3" in records(outcome)[1]["error"]


def test_plot_draws_the_tree_and_prints_the_result(call, finished_run, tmp_path):
    outcome = call(verify.main, "--run", finished_run, "--plot", tmp_path / "tree.png", IDENTITY)
    assert (outcome.status, outcome.out.split()[:2]) == (0, ["oracle:", "true"])
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


def test_draw_writes_the_tree_and_the_network(run_python, tmp_path):
    done = run_python("-m", "nn_tree.draw", IDENTITY, "--tree", "tree.pdf", "--network", "network.svg", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")
    assert "Equality" in (tmp_path / "network.svg").read_text()


@pytest.mark.parametrize(
    ("command", "argv", "cause"),
    [
        (verify, [], "give an equation"),
        (verify, ["--run", "missing", "x = x"], "missing"),
        (verify, ["--plot", "tree.png", "x = x", "y = y"], "one equation"),
        (verify, ["--plot", "tree.doc", "x = x"], ".png"),
        (verify, ["x + _ = x"], "blank"),
        (verify, [build_nested_equation(201)], "200 levels"),
        (verify, [build_nested_equation(100_000)], "200 levels"),
        (draw, ["x = x"], "--tree"),
        (draw, ["x = x", "--tree", "one.png", "--network", "one.png"], "a different path"),
        (draw, [build_nested_equation(100_000), "--tree", "tree.png"], "200 levels"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, list | str) else value.__name__,
)
def test_bad_input_gets_one_line_and_leaves_no_file(command, argv, cause, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call(command.main, *argv).assert_error(cause)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["verify", "complete", "draw"])
def test_help_needs_no_mxnet(command, run_python):
    done = run_python("-X", "importtime", "-m", f"nn_tree.{command}", "--help")
    assert (done.returncode, done.stdout.split()[0]) == (0, "usage:")
    assert "mxnet" not in done.stderr
