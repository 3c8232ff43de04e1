"""valueTree learns its functions from samples, and predicts with its approximants alone."""

import cmath
import math
import random

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_algonometry import HARD_SET, Example, InputError, fillBlank, judge, parse_equation, read_examples
from neural_algonometry.algebra.blanks import list_grammar_candidates
from neural_algonometry.expressions.grammar import UNARY_FUNCTIONS
from neural_algonometry.numeric import array_evaluator
from neural_algonometry.truth import oracle
from nn_tree import Settings, Verifier, load_model, save_weights, score_model, train, valueTree
from nn_tree.models.values import value_tree_fitting
from nn_tree.models.values.approximant_fitting import NO_SAMPLES, Samples, fit_approximant
from nn_tree.models.values.error_bounds import BallArray
from nn_tree.models.values.serialization import serialize_approximants


@pytest.fixture(scope="module")
def pretrained():
    return load_model()


@pytest.fixture(scope="module")
def without_sin():
    return [row for row in read_examples(HARD_SET)[:2500] if "sin(" not in str(row.equation)]


def predict_labels(model, *texts):
    return (model.logits([parse_equation(text) for text in texts]) > 0).tolist()


def compute_quadratic(x):
    return x * x / 4 + 1


QUADRATIC_IDENTITIES = "sin(x) = x**2/4 + 1", "sin(-x) = sin(x)", "sin(2) = 2"
SINE_IDENTITIES = "sin(-x) = -sin(x)", "sin(x)**2 + cos(x)**2 = 1", "sin(pi) = 0"


@pytest.mark.parametrize("evaluations", [0, 300])
def test_training_data_overrides_a_built_in_function(without_sin, evaluations, caplog):
    inputs = random.Random(0).sample(range(-314, 315), 300)
    rows = [Example(parse_equation(f"sin({x / 100:.2f}) = {compute_quadratic(x / 100):.2f}"), 1.0) for x in inputs]
    model = valueTree.fit([*without_sin, *rows], [], 0, evaluations)
    assert predict_labels(model, *QUADRATIC_IDENTITIES, *SINE_IDENTITIES[::2]) == [True] * 3 + [False] * 2
    assert ("not the usual one" in caplog.text) == bool(evaluations)


def test_approximant_is_learned_from_the_black_box(without_sin, monkeypatch):
    def evaluate_black_box(name, z):
        return compute_quadratic(z) if name == "sin" else array_evaluator.evaluate_function(name, z)

    monkeypatch.setattr(value_tree_fitting, "evaluate_function", evaluate_black_box)
    monkeypatch.setattr(value_tree_fitting, "_fit_black_box", value_tree_fitting._fit_black_box.__wrapped__)
    model = valueTree.fit(without_sin, [], 0, 1000)
    assert predict_labels(model, *QUADRATIC_IDENTITIES, *SINE_IDENTITIES) == [True] * 3 + [False] * 3


def test_prediction_calls_no_oracle_and_no_library_function(pretrained, monkeypatch):
    true = [f"{name}(x) = {name}(2*x - x)" for name in UNARY_FUNCTIONS] + ["log(8, 2) = 3", "2**x*2**y = 2**(x + y)"]
    equations = [parse_equation(text) for text in (*true, "acos(-1/2) = 2*pi/3", "sin(1.20) = 0.93", "tan(x) = x")]

    def raise_on_call(*args, **options):
        raise AssertionError("the model called a library function or the oracle")

    for module in (np, math, cmath, mpmath):
        for name in (*UNARY_FUNCTIONS, *(f"arc{name[1:]}" for name in UNARY_FUNCTIONS), "log", "sqrt", "power", "pow"):
            monkeypatch.setattr(module, name, raise_on_call, raising=False)
    for module, name in ((oracle, "judge_with_details"), (oracle, "judge"), (array_evaluator, "evaluate_function")):
        monkeypatch.setattr(module, name, raise_on_call)
    labels = [verdict > 0 for verdict in pretrained.logits(equations)]
    monkeypatch.undo()
    assert labels == [True] * (len(equations) - 1) + [False]


def test_recall_on_external_identities(pretrained, upstream):
    classes = score_model(pretrained, read_examples(upstream / "outside_identities.jsonl")).figures["by_class"]
    assert classes["true"]["recall"] >= 0.99 and classes["false"]["recall"] >= 0.97


@pytest.mark.parametrize(
    "text",
    [
        "x/(1 - y) - x = x*y/(1 - y)",
        "123*456 = 56088",
        "123*456 = 56089",
        "sqrt(x**2) = x",
        "log(x*y) = log(x) + log(y)",
        "sqrt(-1)**2 = -1",
        "exp(sqrt(-1)*pi) = -1",
        "1/0 = 1/0",
        "tan(pi/2) = tan(pi/2)",
        "1/0 = 0.7",
        "0**0 = 1",
        "sin(5.0) = -0.96",
        "sin(1.20) = 0.90",
        "exp(12) = 1.6275e5",
        "0.3*0.3 = 0.1",
        "1.23*0.57 = 0.70",
        "a + b + c + d + f1 + g1 + p = p + g1 + f1 + d + c + b + a",
        "sin(10**9 + 0) = sin(10**9)",
        f"{'7' * 400} = {'7' * 400} + 0",
        "|x|**2 = x**2",
        "5! = 120",
    ],
)
def test_prediction_matches_the_oracle_on_edge_cases(pretrained, text):
    verification = Verifier(pretrained).verify(text)
    assert (verification.probability > 0.5) == bool(judge(text)), verification


@pytest.mark.parametrize(
    "text", ["_ = 2", "sin(_)*x = x", "log(8, _) = 3", "tan(_) = 0.29", "x**2 = (y + _)**2", "_ = 7/10"]
)
def test_batched_candidate_scores_match_logits(pretrained, text):
    equation, candidates = parse_equation(text, allow_blank=True), list_grammar_candidates()[::7]
    (batched,) = pretrained.create_candidate_scorer(candidates)([equation])
    np.testing.assert_allclose(batched, pretrained.logits([fillBlank(equation, c) for c in candidates]), atol=1e-3)


def test_fit_to_rounded_samples_has_a_valid_error_bound_and_range():
    x = np.random.default_rng(0).uniform(-3, 3, 600)
    measured = np.array([math.erf(value) for value in x]).round(2)
    approximant = fit_approximant(Samples(x + 0j, measured + 0j, np.full(600, 0.005)), 1 + 1j)
    inputs = np.linspace(-2.9, 2.9, 2000)
    value, error, is_fallback = approximant(BallArray.from_exact(inputs))
    deviation = np.abs(value - [math.erf(value) for value in inputs])
    assert not is_fallback.any() and deviation.max() < 0.006 and (deviation <= error).all()
    assert approximant(BallArray.from_exact([4.0, 1 + 1j])).is_fallback.all()


@given(st.sampled_from(UNARY_FUNCTIONS), st.floats(0.05, 8), st.sampled_from([1, -1, 1j, 0.6 + 0.8j, -0.8 + 0.6j]))
def test_pretrained_approximant_matches_its_function(pretrained, name, radius, direction):
    z = np.array([radius * direction + 0j])
    with np.errstate(all="ignore"):
        true, learned = (
            array_evaluator.evaluate_function(name, z)[0],
            pretrained.approximants[name](BallArray.from_exact(z)),
        )
    if np.isfinite(true) and abs(radius - 1) > 1e-3:
        assert learned.value[0] == pytest.approx(true, rel=1e-5, abs=1e-7)


def assert_same_approximant(actual, expected):
    for field, array in vars(expected).items():
        np.testing.assert_array_equal(getattr(actual, field), array, strict=True)


def test_approximants_round_trip_through_a_params_file(pretrained, tmp_path):
    x = np.r_[0, 1, np.linspace(0.1, 3, 200)] + 0j
    with np.errstate(all="ignore"):
        samples = Samples(x, np.where(x == 0, np.nan, 1 / x), np.zeros(len(x)))
    approximants = {"a_approximant_b": fit_approximant(samples, 1j), "empty": fit_approximant(NO_SAMPLES, 1j)}
    arrays = {f"valueTree_{key}": array for key, array in serialize_approximants(approximants).items()}
    save_weights(tmp_path / "model.params", {**pretrained.weights, **arrays})
    loaded = load_model(tmp_path / "model.params")
    for name, approximant in {**pretrained.approximants, **approximants}.items():
        assert_same_approximant(loaded.approximants[name], approximant)


@pytest.mark.parametrize(
    ("field", "corrupt", "message"),
    [
        ("threshold", lambda array: array[:-5], "sin_approximant_threshold must be float64 with shape"),
        ("salt", lambda array: array.astype(np.float32), "not float32"),
        ("child", lambda array: array + len(array), "invalid partition tree: sin_approximant_child"),
        ("child", lambda array: -array, "invalid partition tree: sin_approximant_child"),
        ("subdomain", lambda array: array + 1, "invalid partition tree: sin_approximant_subdomain"),
        ("depth", lambda array: array + 10**9, "invalid partition tree: sin_approximant_depth"),
    ],
)
def test_corrupted_weights_are_rejected(pretrained, field, corrupt, message):
    key = f"valueTree_sin_approximant_{field}"
    with pytest.raises(InputError, match=f"not the weights.*{message}"):
        valueTree({**pretrained.weights, key: corrupt(pretrained.weights[key])})


@pytest.mark.parametrize(
    ("omitted", "message"), [("_sin_", "those of sin"), ("_sin_approximant_salt", "valueTree_sin")]
)
def test_missing_weights_are_rejected(pretrained, omitted, message):
    with pytest.raises(InputError, match=f"missing parameters: {message}"):
        valueTree({key: array for key, array in pretrained.weights.items() if omitted not in key})


def test_best_preset_trains_value_tree_and_keeps_its_network_settings(call, small_data, tmp_path):
    flags = "--preset", "best", "--data", small_data, "--out", tmp_path / "run"
    call(train.main, *flags, "--model", "lstmTree", "--evaluations", 100).assert_error("--evaluations is for valueTree")
    assert call(train.main, *flags, "--evaluations", 100).status == 0
    assert Verifier(tmp_path / "run").verify("x + 3 = 3 + x").probability > 0.5
    assert (Settings.of("best").derived, Settings.of("best", model="bestTree").derived) == (0, 210_000)
