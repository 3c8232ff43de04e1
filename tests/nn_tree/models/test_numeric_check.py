import json
import math
from random import Random

import mpmath
import numpy as np
import pytest

from neural_algonometry import PAPER_FUNCTIONS, Function, InputError, parse_equation, parse_expression, use_functions
from neural_algonometry.algebra.blanks import fillBlank
from neural_algonometry.expressions.grammar import UNARY_FUNCTIONS
from neural_algonometry.truth.side_comparison import Comparison
from nn_tree import Verifier, complete, evaluate, train, verify
from nn_tree.inference.ranking import Ranker
from nn_tree.models.baselines.float_evaluation import evaluate_expression
from nn_tree.models.baselines.numeric_check import numericCheck

MODEL = numericCheck.fit([], [], 0)


def compute_logits(*texts):
    return MODEL.logits(list(map(parse_equation, texts)))


@pytest.mark.parametrize("name", UNARY_FUNCTIONS)
@pytest.mark.parametrize("argument", ["x", "-x", "x*sqrt(-1)", "x + sqrt(-2)"])
def test_functions_use_the_principal_branch(name, argument):
    inputs, _ = evaluate_expression(parse_expression(argument))
    expected = [complex(getattr(mpmath, name)(value if value.imag else value.real)) for value in inputs.tolist()]
    assert evaluate_expression(parse_expression(f"{name}({argument})"))[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sin(x)**2 + cos(x)**2 = 1", True),
        ("a + b + c + u + v + w = w + v + u + c + b + a", True),
        ("log(8, 2) = 3", True),
        ("acot(0) = pi/2", True),
        ("|x| = sqrt(x**2)", True),
        ("sin(2.50) = 0.60", True),
        ("-0.841 = sin(-1)", True),
        ("sin(2.50) = 0.61", False),
        ("sin(1) = 0.842", False),
        ("x/10000 + 0.25 = 0.25", False),
        ("sqrt(x**2) = x", False),
        ("x = y", False),
        ("1/0 = 1/0", False),
        ("(1/0)**0 = 1", False),
        ("0**x = 0", False),
        (f"{'9' * 400} = 1", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_equations_are_classified_without_the_oracle(text, expected, monkeypatch):
    monkeypatch.setattr(Comparison, "__init__", lambda *_, **__: pytest.fail("the oracle was called"))
    (logit,) = compute_logits(text)
    assert np.isfinite(logit)
    assert (logit > 0) == expected


def test_logits_decrease_as_the_error_grows():
    assert (np.diff(compute_logits(*(f"sin(2.50) = {value}" for value in ("0.60", "0.61", "0.70", "2.00")))) < 0).all()
    assert (np.diff(compute_logits("x = x", "x = x + 1/1000", "x = x + 1")) < 0).all()
    assert compute_logits().shape == (0,)


@pytest.mark.parametrize(
    "text", ["sin(x)**2 + _ = 1", "_ = sin(2.50)", "cos(2.50) = -_", "tan(_) = 0.29", "_*0.60 = -0.601", "|x| = 2**_"]
)
def test_filling_scorer_matches_logits(text):
    equation = parse_equation(text, allow_blank=True)
    texts = "x", "cos(x)**2", "-1", "0.60", "-0.80", "0.80", "0.28", "0.598", "1/0", "3!"
    candidates = list(map(parse_expression, texts))
    (scores,) = MODEL.create_candidate_scorer(candidates)([equation])
    assert scores == pytest.approx(MODEL.logits([fillBlank(equation, candidate) for candidate in candidates]))


def test_user_defined_function_requires_a_callable():
    with use_functions(PAPER_FUNCTIONS.plus(Function("erf", 1, math.erf), Function("opaque", 1))):
        model = numericCheck.fit([], [], 0)
        true, false, unsupported = Verifier(model).verify_all(["erf(-x) = -erf(x)", "erf(x) = x", "opaque(x) = x"])
        assert false.probability < 0.5 < true.probability
        assert unsupported.probability is None
        assert "cannot evaluate opaque" in unsupported.reason
        ranker = Ranker(model, list(map(parse_expression, ["erf(x)", "opaque(x)"])))
        scores = ranker.score_blanks([parse_equation(f"{name}(x) = _", allow_blank=True) for name in ("erf", "opaque")])
        assert np.isnan(list(scores)).tolist() == [[False, True], [True, True]]


def test_functions_come_from_the_tree_and_not_from_the_default_set():
    with use_functions(Function("erf", 1, math.erf)):
        equation = parse_equation("erf(-x) = -erf(x)")
    assert MODEL.logits([equation]) > 0
    with use_functions(Function("erf", 1, math.cos)):
        assert MODEL.logits([equation]) > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("g(x) = tanh(x)", True),
        ("g(-x) = -g(x)", True),
        ("100*g(x) = 100*tanh(x)", True),
        ("g(x)*g(y) = tanh(x)*tanh(y)", True),
        ("exp(3*g(g(x))) = exp(3*tanh(tanh(x)))", True),
        ("g(1) = 0.76", True),
        ("g(1) = 0.79", False),
        ("g(-x) = g(x)", False),
        ("g(x) = tanh(x) + 1/30", False),
        ("g(x)/1000 = tanh(x)/1000 + 1/1000", False),
    ],
)
def test_stated_error_of_a_callable_is_propagated(text, expected):
    rng = Random(0)
    with use_functions(Function("g", 1, lambda x: math.tanh(x) + rng.choice((-0.01, 0.01)), error=0.01)):
        assert (compute_logits(*[text] * 20) > 0).tolist() == [expected] * 20


def test_filling_scorer_propagates_the_stated_error_of_candidates():
    with use_functions(Function("g", 1, lambda x: math.tanh(x) + 0.009, error=0.01)):
        equation = parse_equation("50*_ = 50*tanh(x)", allow_blank=True)
        candidates = list(map(parse_expression, ["g(x)", "tanh(x)", "tanh(x) + 9/1000", "g(-x)"]))
    (scores,) = MODEL.create_candidate_scorer(candidates)([equation])
    assert (scores > 0).tolist() == [True, True, False, False]
    assert scores == pytest.approx(MODEL.logits([fillBlank(equation, candidate) for candidate in candidates]))


def test_nonpositive_tolerance_is_rejected():
    with pytest.raises(InputError, match="must be positive"):
        numericCheck({"numericCheck_tolerance": np.zeros(1, np.float32)})


def test_commands_accept_a_saved_run(call, small_data, tmp_path):
    run_flags = "--run", tmp_path / "run", "--json"
    assert call(train.main, "--model", "numericCheck", "--data", small_data, "--out", tmp_path / "run").status == 0
    assert json.loads(call(evaluate.main, *run_flags, "--data", small_data).out)["symbolic_accuracy"] == 1
    assert json.loads(call(verify.main, *run_flags, "x = x").out)["model"] == "numericCheck"
    assert json.loads(call(complete.main, *run_flags, "--top", 1, "tan(_) = 0.29").out)["probability"] > 0.5
    (tmp_path / "true.csv").write_text("equation,label\nvar_0 + 2 = 2 + var_0,1\nsin(2.50) = 0.60,1\n")
    metrics = json.loads(call(complete.main, *run_flags, "--score", "--file", tmp_path / "true.csv").out)
    assert metrics["symbolic"]["top_k_accuracy"][0] == metrics["numeric"]["top_k_accuracy"][0] == 1
