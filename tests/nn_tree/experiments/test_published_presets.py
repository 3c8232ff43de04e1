"""The presets on the authors' own files."""

import json
import statistics
from collections import Counter
from dataclasses import replace

import pytest

from neural_algonometry import read_examples, readBlockJsonEquations
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS
from nn_tree import Settings, evaluate, train
from nn_tree.experiments.plan import Plan
from nn_tree.experiments.reproduction import reproduce
from nn_tree.runs.run_directory import RunFolder
from nn_tree.training.dataset_loading import load_dataset
from tests.nn_tree.experiments.test_reproduce import execute_tasks_in_process

PAPER_DEPTHS = [1, 2, 3, 4]
TINY = {"epochs": 1, "num_hidden": 4}
TINY_FLAGS = ["--epochs", 1, "--num-hidden", 4, "--engine", "compiled"]


def count_by_depth(equations):
    return [count for _, count in sorted(Counter(equation.depth for equation in equations).items())]


@pytest.mark.parametrize(("contains_numeric", "expected"), [(False, [5, 542, 2416, 563]), (True, [7, 700, 2644, 576])])
def test_the_authors_split_has_the_published_sizes_whatever_the_seed(contains_numeric, expected, upstream):
    first, second = (
        readBlockJsonEquations(
            "iclr2018", PAPER_DEPTHS, PAPER_DEPTHS, "", 0.8, 0.9, contains_numeric, split="authors", seed=seed
        )
        for seed in (0, 1)
    )
    assert count_by_depth(first.testEquations) == expected
    assert first.testEquations == second.testEquations
    assert first.devEquations != second.devEquations
    assert Counter(first.trainEquations + first.devEquations) == Counter(second.trainEquations + second.devEquations)


def test_the_authors_split_of_their_small_file_is_the_one_that_they_saved(upstream):
    splits = readBlockJsonEquations(
        upstream / "data1000_depth4_inpuOut.json", PAPER_DEPTHS, PAPER_DEPTHS, split="authors"
    )
    for equations, name in ((splits.trainEquations, "restrainData.json"), (splits.testEquations, "restestData.json")):
        assert Counter(equations) == Counter(row.equation for row in read_examples(upstream / name))


@pytest.mark.parametrize(
    ("model", "count", "published"), [("lstmTree", 3526, "95.18"), ("lstmTreeInpOut", 3927, "97.11")]
)
def test_train_tests_each_model_on_its_published_test_set(model, count, published, upstream, call, tmp_path):
    result = call(train.main, "--preset", "iclr2018", "--model", model, *TINY_FLAGS, "--out", tmp_path)
    run = RunFolder(tmp_path)
    assert (run.results()["test"]["count"], run.config()["settings"]["data"]) == (count, "iclr2018")
    assert published in result.out
    assert call(train.main, "--resume", "--out", tmp_path).out == result.out
    assert json.loads(call(evaluate.main, "--run", tmp_path, "--json", "--mistakes", 0).out)["count"] == count


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--data", "iclr2018"],
        ["--preset", "iclr2018", "--test-fraction", 0.3],
        ["--preset", "iclr2018", "--split", "authors"],
        ["--preset", "iclr2018", "--train-fraction", 0.5],
        ["--preset", "iclr2018", "--data", "hard"],
    ],
)
def test_no_published_figure_is_printed_for_other_equations(flags, upstream, call, tmp_path):
    result = call(train.main, *flags, "--model", "majority", "--out", tmp_path)
    assert "No published figure is on these equations" in result.out
    assert "50.24" not in result.out


def test_the_majority_rows_are_the_published_ones(upstream, tmp_path, monkeypatch):
    execute_tasks_in_process(monkeypatch)
    overall, by_depth, *table_3 = reproduce(
        Plan(["table2", "table3"], ["majority"], preset="iclr2018"), tmp_path
    ).tables
    cells = [overall.rows["Majority class"][0], *by_depth.rows["Majority class"][1:]]
    cells += [table.rows["Majority class"][0] for table in table_3]
    assert [cell.published for cell in cells] == [50.24, 20.0, 45.75, 52.85, 43.69, 55.22, 56.21]
    # The published figures also count the synthetic equation.
    assert [cell.mean for cell in cells] == pytest.approx([cell.published for cell in cells], abs=0.03)


def test_only_the_papers_scoring_of_sympy_has_the_published_figure(upstream, tmp_path, monkeypatch):
    execute_tasks_in_process(monkeypatch)
    monkeypatch.setattr(
        "nn_tree.models.baselines.sympy_verdicts.judge_by_sympy_eq", lambda equations: [None] * len(equations)
    )
    overall, by_depth = reproduce(Plan(["table2"], ["sympyEq"], preset="iclr2018"), tmp_path).tables
    assert [(row[0].mean > 0, row[0].published) for row in overall.rows.values()] == [(False, 81.74), (True, None)]
    assert [cell.published for cell in by_depth.rows["SymPy Eq"][1:]] == [80.0, 89.11, 82.98, 69.44]


def test_each_preset_plans_its_papers_rows():
    rows = Plan(preset="iclr2018").list_rows()
    assert len({replace(row.settings, seed=seed) for row in rows for seed in range(row.seeds)}) == 64
    assert {(row.settings.model.count("InpOut"), row.settings.split) for row in rows} == {
        (0, "authors-symbolic"),
        (1, "authors"),
    }
    assert not any(row.settings.derived or row.settings.refilled for row in Plan(preset="treesmu").list_rows())
    with pytest.raises(InputError, match="excludes data"):
        Plan(preset="iclr2018", data="hard")
    with pytest.raises(InputError, match="unknown part 'table2' for preset='treesmu'"):
        Plan(["table2"], preset="treesmu")


def test_runs_on_derived_equations_are_opt_in():
    def get_deriving_parts(**options):
        return {row.part for row in Plan(**options).list_rows() if row.settings.derived}

    assert get_deriving_parts() == set()
    assert get_deriving_parts(parts=["ablation"]) == {"ablation"}
    expected = {"table2", "completion", "transfer", "depth", "ablation"}
    assert get_deriving_parts(derived=True) == get_deriving_parts(models=["bestTree"]) == expected


def test_the_paired_runs_differ_only_in_their_function_evaluations(upstream, tmp_path, monkeypatch):
    tasks = execute_tasks_in_process(monkeypatch)
    plan = Plan.quick(parts=["plus_data"], models=["nnTree"], preset="iclr2018", sample=1500, ceilings=TINY)
    (table,), figures = reproduce(plan, tmp_path)
    assert (len(tasks), len({replace(task.settings, model="nnTree") for task in tasks}), len(figures)) == (12, 6, 1)
    runs = [RunFolder(path) for path in (tmp_path / "runs").iterdir()]
    assert len({run.results()["test"]["counts"]["symbolic"] for run in runs}) == 1
    sizes = sorted({run.results()["equations"]["train"] for run in runs if run.results()["model"] == "nnTreeInpOut"})
    assert [size / sizes[-1] for size in sizes] == pytest.approx([0.1, 0.3, 1], abs=0.002)
    for without_data, with_data, difference, lower, upper in table.rows.values():
        assert difference.values == tuple(b - a for a, b in zip(without_data.values, with_data.values, strict=True))
        radius = 12.7062 * statistics.stdev(difference.values) / 2**0.5  # Student's t with one degree of freedom
        assert (lower.mean, upper.mean) == pytest.approx((difference.mean - radius, difference.mean + radius), abs=1e-3)


def test_the_sequel_has_its_three_files(upstream):
    data = load_dataset(Settings.of("treesmu").data_config, PAPER_FUNCTIONS)
    assert (len(data.train), len(data.dev)) == (27_207, 6764)
    assert count_by_depth(row.equation for row in data.test) == [3634, 1999, 1124, 677, 300, 189]


def test_the_sequel_is_scored_against_both_labels_and_by_candidate_class(upstream, tmp_path, monkeypatch):
    execute_tasks_in_process(monkeypatch)
    plan = Plan.quick(preset="treesmu", models=["nnTreeSequel", "numericCheck"], sample=300, blanks=5, ceilings=TINY)
    published_labels, oracle_labels, completion = reproduce(plan, tmp_path).tables
    assert published_labels.rows["numericCheck"][0].mean + 5 < oracle_labels.rows["numericCheck"][0].mean
    assert published_labels.rows["Tree-NN (sequel)"][0].published is None  # a sample is not their test set
    assert "5 blanks" in completion.note


def test_a_run_that_starts_from_the_bundled_lstm_resumes(small_data, call, tmp_path):
    flags = ["--data", small_data, "--init", "pretrained-lstm", "--epochs", 1, "--engine", "compiled"]
    assert call(train.main, *flags, "--out", tmp_path).status == 0
    RunFolder(tmp_path).results_file.unlink()
    assert call(train.main, "--resume", "--out", tmp_path).status == 0


def test_dev_data_selects_the_epoch_and_leaves_the_training_file_whole(small_data, call, tmp_path):
    rows = small_data.read_text().splitlines(keepends=True)
    (tmp_path / "dev.jsonl").write_text("".join(rows[:30]))
    flags = ["--data", small_data, "--dev-data", tmp_path / "dev.jsonl", *TINY_FLAGS, "--out", tmp_path / "run"]
    call(train.main, *flags, "--dev-fraction", 0.1).assert_error("--dev-data and --dev-fraction")
    assert call(train.main, *flags).status == 0
    sizes = RunFolder(tmp_path / "run").results()["equations"]
    assert (sizes["dev"], sizes["train"] + sizes["test"]) == (30, len(rows))
    (tmp_path / "dev.jsonl").write_text("".join(rows[:31]))
    call(train.main, "--resume", "--out", tmp_path / "run").assert_error("--dev-data differs")
