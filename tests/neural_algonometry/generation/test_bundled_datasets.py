"""The claims of the data sheet in docs/data.md. Slow checks take the first rows of a file, whose order is random."""

import json
from collections import Counter
from itertools import islice

import pytest

from neural_algonometry.common.bundled_data import (
    DATA_DIRECTORY,
    DEEP_SET,
    HARD_SET,
    PAPER_SCALE_SET,
    PUBLISHED_METRICS_FILE,
)
from neural_algonometry.datasets.audit_findings import (
    audit_examples,
    collect_function_names,
    compute_node_count_accuracy,
    count_labels_by_group,
    has_variable_under_unary_function,
)
from neural_algonometry.datasets.vocabulary import get_terminal_key, paper_vocabulary
from neural_algonometry.expressions.canonical_keys import twin_key
from neural_algonometry.expressions.function_evaluations import classify_equation
from neural_algonometry.expressions.grammar import FUNCTIONS, NUMBER, NUMBER_RANGE
from neural_algonometry.formats.files import read_examples, scan_examples
from neural_algonometry.generate import main
from neural_algonometry.generation.axioms import readAxioms
from neural_algonometry.generation.hard import has_identical_sides
from neural_algonometry.truth.oracle import Verdict, judge, judge_precisely
from neural_algonometry.truth.sympy_client import judge_by_sympy_eq


def group_by_kind(path):
    groups = {}
    for example in read_examples(path):
        groups.setdefault(classify_equation(example.equation), []).append(example)
    return groups


@pytest.fixture(scope="module")
def kinds():
    return group_by_kind(HARD_SET)


@pytest.fixture(scope="module")
def paper():
    return group_by_kind(PAPER_SCALE_SET)


@pytest.fixture(scope="module")
def deep_sample():
    return list(islice(scan_examples(DEEP_SET), 3000))


@pytest.fixture(scope="module")
def textbook():
    return [*read_examples(DATA_DIRECTORY / "textbook.jsonl"), *read_examples(DATA_DIRECTORY / "textbook_dev.jsonl")]


def count_by_depth(examples):
    return count_labels_by_group(lambda equation: [equation.depth], examples)


def collect_leaves(examples):
    return {node for example in examples for node in example.equation.preOrder() if not node.args}


@pytest.mark.parametrize(("flags", "path"), [([], PAPER_SCALE_SET), (["--method", "hard"], HARD_SET)])
def test_the_documented_command_rebuilds_the_set(tmp_path, flags, path):
    assert main([*flags, "--out", str(tmp_path / "set.jsonl")]) == 0
    assert (tmp_path / "set.jsonl").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(("path", "rows"), [(PAPER_SCALE_SET, 19_949), (HARD_SET, 19_950), (DEEP_SET, 39_991)])
def test_no_equation_is_repeated(path, rows):
    lines = path.read_text().splitlines()
    assert len({json.loads(line)["equation"] for line in lines}) == len(lines) == rows


@pytest.mark.parametrize(("path", "rows"), [(PAPER_SCALE_SET, 2000), (HARD_SET, 3000), (DEEP_SET, 400)])
def test_a_second_check_at_other_points_confirms_the_labels(path, rows):
    for example in islice(scan_examples(path), rows):
        assert judge_precisely(example.equation, seed=1) is (Verdict.TRUE if example.label else Verdict.FALSE)


@pytest.mark.parametrize("kind", ["symbolic", "function_evaluation"])
def test_each_depth_of_the_hard_set_has_five_times_the_papers_test_size_and_is_half_true(kinds, kind):
    published = json.loads(PUBLISHED_METRICS_FILE.read_text())["table_2"]["test_size"][f"by_depth_{kind}"]
    balances = count_by_depth(kinds[kind]).values()
    assert [true + false for true, false, _ in balances] == [5 * size for size in published]
    assert all(abs(true - false) <= 1 for true, false, _ in balances)


@pytest.mark.parametrize("kind", ["symbolic", "function_evaluation"])
def test_the_paper_scale_set_has_the_papers_counts_and_is_half_true(paper, kind):
    published = json.loads(PUBLISHED_METRICS_FILE.read_text())["table_2"]["test_size"][f"by_depth_{kind}"]
    assert [true + false for true, false, _ in count_by_depth(paper[kind]).values()] == [5 * size for size in published]
    assert sum(example.label for example in paper[kind]) == (len(paper[kind]) + 1) // 2


def test_the_paper_scale_set_looks_like_a_run_of_the_authors_generator(paper, upstream):
    def compute_statistics(examples):
        audit = audit_examples(examples[:2700], simplify_rows=0)
        return [audit.without_variables, audit.mean_nodes, audit.with_unary]

    authors_statistics = compute_statistics(read_examples(upstream / "generator_sample.jsonl")[::5])
    assert compute_statistics(paper["symbolic"]) == pytest.approx(authors_statistics, rel=0.25)


def test_sympy_leaves_much_of_the_hard_set_undecided(kinds):
    sample = kinds["symbolic"][:2000]
    sympy_results = judge_by_sympy_eq(example.equation for example in sample)
    correct_count = sum(bool(result) == example.label for result, example in zip(sympy_results, sample, strict=True))
    assert 0.79 <= correct_count / len(sample) <= 0.84


def test_node_counts_do_not_leak_the_label(kinds):
    assert compute_node_count_accuracy(kinds["symbolic"]) <= 0.65


def test_true_equations_often_apply_a_function_to_a_variable_and_seldom_have_identical_sides(kinds):
    true = [example.equation for example in kinds["symbolic"] if example.label]
    assert sum(map(has_variable_under_unary_function, true)) >= len(true) / 3
    assert sum(map(has_identical_sides, true)) <= len(true) / 20


@pytest.mark.parametrize(("kind", "min_count"), [("symbolic", 50), ("function_evaluation", 5)])
def test_every_function_appears_in_true_and_in_false_equations(kinds, kind, min_count):
    balances = count_labels_by_group(collect_function_names, kinds[kind])
    assert set(balances) == set(FUNCTIONS)
    assert min(min(true, false) for true, false, _ in balances.values()) >= min_count


def test_only_the_grammars_terminals_appear_and_none_under_two_names(kinds, deep_sample):
    unused = {"NaN", "Infinity", "Integer_1", "Rational_0"}
    for examples in (kinds["symbolic"], deep_sample):
        assert set(map(get_terminal_key, collect_leaves(examples))) == set(paper_vocabulary()) - unused


def test_every_number_is_in_range_and_has_one_true_decimal_tree(kinds):
    numbers = {leaf for leaf in collect_leaves(kinds["function_evaluation"]) if leaf.func == NUMBER}
    assert max(float(number.varname) for number in numbers) <= NUMBER_RANGE
    trees = Counter((example.equation.args[0], example.label) for example in kinds["decimal_expansion"])
    assert trees == {(number, 1.0): 1 for number in numbers}


def test_the_deep_set_is_even_from_depth_3_to_13_and_half_true(deep_sample):
    balances = count_by_depth(deep_sample)
    assert max(balances) == 13
    assert all(95 <= count <= 170 for depth in range(3, 14) for count in balances[depth][:2])  # 131 are expected


def test_the_textbook_lists_are_half_true_and_both_checks_confirm_them(textbook):
    assert Counter(example.label for example in textbook) == {1.0: 100, 0.0: 100}
    for equation, label, *_ in textbook:
        assert judge(equation) is judge_precisely(equation, seed=1) is (Verdict.TRUE if label else Verdict.FALSE)


def test_no_textbook_equation_is_the_twin_of_an_axiom_or_of_another(textbook):
    keys = {twin_key(example.equation) for example in textbook}
    assert len(keys) == len(textbook)
    assert keys.isdisjoint(map(twin_key, readAxioms()))
