import gc
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from neural_algonometry import PAPER_FUNCTIONS, Function
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.function_evaluations import classify_equation
from neural_algonometry.formats.files import read_examples, write_examples
from neural_algonometry.formats.parsing import parse_equation
from neural_algonometry.generate import main
from neural_algonometry.generation.dataset_generation import generate_set
from neural_algonometry.generation.numeric_equations import build_decimal_trees
from neural_algonometry.truth.oracle import Verdict, isCorrect, judge

COMMAND = ("-m", "neural_algonometry.generate")


@pytest.fixture(scope="module", params=["paper", "hard"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def small_dataset(method):
    return generate_set(400, method=method, seed=3)


def count_labels(examples):
    return Counter((example.equation, example.label) for example in examples)


def test_the_size_counts_symbolic_equations_and_evaluations(small_dataset):
    kinds = Counter(classify_equation(example.equation) for example in small_dataset.examples)
    assert (kinds["symbolic"], kinds["function_evaluation"]) == (360, 40)
    assert kinds["decimal_expansion"] > 0


def test_every_label_is_the_oracles(small_dataset):
    assert all(example.label == isCorrect(example.equation) for example in small_dataset.examples)


def test_rejected_candidates_are_counted_by_reason(small_dataset):
    assert small_dataset.rejected["duplicate"] > 0 and small_dataset.rejected["undefined"] > 0


@pytest.mark.parametrize("suffix", [".jsonl", ".json"])
def test_a_set_round_trips_through_both_formats(small_dataset, tmp_path, suffix):
    write_examples(tmp_path / f"set{suffix}", small_dataset.examples)
    assert count_labels(read_examples(tmp_path / f"set{suffix}")) == count_labels(small_dataset.examples)


def test_another_seed_gives_another_set(small_dataset, method):
    assert count_labels(generate_set(400, method=method, seed=4).examples) != count_labels(small_dataset.examples)


def test_depth_weights_distribute_the_equations_half_true_at_each_depth():
    examples = generate_set(80, 6, method="hard", evaluations=0, depth_weights=[0, 0, 1, 0, 0, 3]).examples
    counts = Counter((example.equation.depth, example.label) for example in examples)
    assert counts == {(3, 1.0): 10, (3, 0.0): 10, (6, 1.0): 30, (6, 0.0): 30}


def test_a_depth_that_is_exhausted_passes_its_quota_to_the_next(method):
    examples = generate_set(400, 2, method=method, evaluations=0, depth_weights=[1, 1]).examples
    assert len({example.equation for example in examples}) == 400
    assert sum(e.equation.depth == 1 for e in examples if e.label) <= 25  # each terminal equals itself alone
    assert method == "paper" or sum(e.equation.depth == 1 for e in examples) <= 50
    assert sum(example.label for example in examples) == 200


def test_equations_come_from_the_given_axioms(method):
    examples = generate_set(60, method=method, axioms=[parse_equation("asech(t) = acosh(1/t)")], evaluations=0).examples
    assert sum("asech" in str(example.equation) for example in examples) > 40


def test_threads_generate_with_different_function_sets(method):
    functions = [Function("erf", 1, math.erf, axioms="erf(-x) = -erf(x)"), Function("erf", 1, math.cos)]

    def generate_examples(function):
        return generate_set(100, method=method, functions=PAPER_FUNCTIONS.only("sin").plus(function)).examples

    with ThreadPoolExecutor(2) as executor:
        datasets = list(executor.map(generate_examples, functions))
    for function, examples in zip(functions, datasets, strict=True):
        heads = {node.head for example in examples for node in example.equation.preOrder() if len(node.args) == 1}
        assert heads == {"sin", function}
        assert examples == generate_examples(function)


def test_progress_rises_to_the_size(method):
    reports = []
    generate_set(400, method=method, on_progress=reports.append)
    assert reports == sorted(reports) and reports[-1] == 400


@pytest.mark.parametrize(
    ("number", "expansion"),
    [("2.50", "2*10**0 + 5*10**-1"), ("0.07", "7*10**-2"), ("3.14", "3*10**0 + 1*10**-1 + 4*10**-2"), ("0.00", "0")],
)
def test_a_decimal_tree_has_a_term_for_each_digit_but_zero(number, expansion):
    (tree,) = build_decimal_trees([parse_equation(f"{number} = -{number}")])
    assert str(tree) == f"{number} = {expansion}"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depth_weights": [1, 1]}, "depth_weights must be 4 finite weights"),
        ({"depth_weights": [1, -1, 1, 1]}, "none below 0"),
        ({"axioms": [parse_equation("1 = 2")]}, "is false"),
        ({"method": "easy"}, "one of paper, hard"),
        ({"axioms": []}, "cannot reach"),
    ],
)
def test_bad_settings_are_rejected(settings, message):
    with pytest.raises(InputError, match=message):
        generate_set(10, **settings)


def test_the_cycle_collector_is_on_again_even_after_an_error():
    with pytest.raises(InputError):
        generate_set(0)
    assert gc.isenabled()


def test_one_seed_gives_one_file_whatever_the_hash_seed(run_python, tmp_path, method):
    for name in "12":
        out = tmp_path / f"{name}.jsonl"
        process = run_python(
            *COMMAND, "--method", method, "--size", 300, "--max-depth", 6, "--out", out, env={"PYTHONHASHSEED": name}
        )
        assert process.returncode == 0, process.stderr
        assert "Rejected: " in process.stdout and f"Wrote {len(read_examples(out))} equations" in process.stdout
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--size", "1000", "--max-depth", "1"], "cannot reach 898 symbolic equations of depth at most 1"),
        (["--size", "0"], "--size must be from 1"),
        (["--size", "1000000000"], "--size must be from 1 to 2,000,000"),
        (["--max-depth", "0"], "--max-depth must be"),
        (["--size", "10", "--evaluations", "11"], "--evaluations must be from 0 to 10"),
        (["--seed", "-1"], "--seed must be"),
        (["--axioms", "absent.txt"], "absent.txt"),
        (["--out", "set.xlsx"], "the name must end in"),
    ],
)
def test_an_error_is_one_line_and_preserves_the_output_file(tmp_path, capsys, flags, message):
    out = tmp_path / "set.jsonl"
    out.write_text("kept")
    assert main(["--force", *([] if "--out" in flags else ["--out", str(out)]), *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert out.read_text() == "kept"


def test_the_axioms_are_never_overwritten(tmp_path):
    path = tmp_path / "axioms.csv"
    path.write_text("equation\nx + 0 = x\n")
    assert main(["--size", "10", "--axioms", str(path), "--out", str(path)]) == 2
    assert path.read_text() == "equation\nx + 0 = x\n"


def test_mutants_that_stay_true_do_not_dominate():
    """Nearly every mutant of the first axiom is true as well."""
    masked = parse_equation("0*(sin(x) + cos(y)*(z + 2)) = 0*(cos(x)*(y + 3) + sin(z))")
    axioms = [masked, parse_equation("sinh(x)*(y + 1) + 3*z = 3*z + (sinh(x)*y + sinh(x))")]
    counts = []
    for seed in range(4):
        examples = generate_set(
            200, 5, method="hard", seed=seed, evaluations=0, depth_weights=[0, 0, 0, 0, 1], axioms=axioms
        ).examples
        counts.append(sum("sinh" in str(example.equation) for example in examples if example.label))
    assert min(counts) >= 10
    assert sum(counts) > 62  # 52 if mutants that stay true become parents


def test_confirmations_drop_what_a_second_check_disputes(monkeypatch):
    unconfirmed = generate_set(60, 3, evaluations=0).examples
    assert generate_set(60, 3, evaluations=0, confirmations=1).examples == unconfirmed

    def judge_with_dispute(equation, seed):
        return Verdict.UNDEFINED if equation == unconfirmed[seed].equation else judge(equation)

    monkeypatch.setattr("neural_algonometry.generation.dataset_generation.judge_precisely", judge_with_dispute)
    confirmed = generate_set(60, 3, evaluations=0, confirmations=2)
    assert confirmed.examples == [unconfirmed[0], *unconfirmed[3:]]
    assert confirmed.rejected["disputed by a second check"] == 2
