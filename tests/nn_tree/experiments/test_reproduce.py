import csv
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry.common.bundled_data import DEEP_SET, HARD_SET, PAPER_SCALE_SET
from neural_algonometry.common.errors import InputError, UserFacingError
from neural_algonometry.expressions.canonical_keys import twin_key
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS
from neural_algonometry.formats.files import read_examples, write_examples
from neural_algonometry.generation.dataset_generation import generate_set
from neural_algonometry.truth.sympy_client import judge_by_sympy_eq
from nn_tree import Settings, load_model, nnTree
from nn_tree import reproduce as command
from nn_tree.engines.engine_registry import REFERENCE_ENGINE, get_engine
from nn_tree.experiments import reproduction, store
from nn_tree.experiments.grid import parse_grid
from nn_tree.experiments.plan import PRESET_PARTS, Plan
from nn_tree.experiments.rendering import Statistic, Table, print_tables
from nn_tree.experiments.reproduction import reproduce
from nn_tree.experiments.tasks import execute_task
from nn_tree.experiments.workers import start_workers
from nn_tree.models.interface import FittedModel
from nn_tree.models.registry import MODELS
from nn_tree.runs.run_directory import RunFolder
from nn_tree.training import synthetic_equations as synthesis
from nn_tree.training.dataset_loading import filter_symbolic, load_dataset
from nn_tree.training.example_cache import CACHE_DIRECTORY
from nn_tree.training.presets import ABLATIONS
from tests.fake_google import URL, patch_google

ROOT = Path(__file__).parents[3]
PARTS = PRESET_PARTS[None][0]
TINY = {"epochs": 2, "num_hidden": 6, "batch_size": 64, "derived": 0, "evaluations": 100}


def write_nested(path, depths, extra=()):
    """24 equations of each depth, half of them true."""
    rows = list(extra)
    for depth in depths:
        for a in ("x", "y", "2", "3"):
            for f in ("sin", "cos", "tanh"):
                side = f"{f}(" * (depth - 1) + "{}" + ")" * (depth - 1)
                rows += [(f"{side.format(a)} = {side.format(b)}", int(a == b)) for b in (a, "7")]
    path.write_text("".join(json.dumps({"equation": text, "label": label}) + "\n" for text, label in rows))
    return path


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    values = [(x / 100, wrong) for x in range(11, 300, 13) for wrong in (0, 1)]
    evaluations = [(f"sin({x:.2f}) = {math.sin(x) + wrong:.2f}", 1 - wrong) for x, wrong in values]
    data = write_nested(directory / "my_set.jsonl", (2, 3, 4), evaluations)
    deep = write_nested(directory / "deep.jsonl", (2, 7, 8, 13))
    hard = write_nested(directory / "other.jsonl", (3, 4, 5), [(f"x + {n} = {n} + x", 1) for n in range(5)])
    return Plan(["table2"], ["lstmTree"], data, deep, seeds=2, blanks=2, ceilings=TINY, hard_data=hard)


@pytest.fixture
def executed_tasks(monkeypatch):
    return execute_tasks_in_process(monkeypatch)


def execute_tasks_in_process(monkeypatch):
    """Execute tasks in this process, to avoid starting workers, and return the list to which they are appended."""
    tasks = []
    monkeypatch.setattr(reproduction, "start_workers", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr(store, "execute_task", lambda task: tasks.append(task) or execute_task(task))
    monkeypatch.setattr("nn_tree.training.run_results.plot_curves", lambda _: None)  # most of the time of a tiny run
    return tasks


@pytest.fixture(scope="module")
def full_reproduction(plan, tmp_path_factory):
    """The plan and the output directory of a reproduction of every part."""
    out = tmp_path_factory.mktemp("whole")
    plan = replace(plan, parts=None, models=["majority", "lstmTree", "lstmTreeInpOutMSE", "bestTree", "valueTree"])
    with pytest.MonkeyPatch.context() as patch:
        execute_tasks_in_process(patch)
        reproduce(plan, out)
    return plan, out


def read_cells(out, part):
    with (out / "tables" / f"{part}.csv").open() as file:
        return {(row["table"], row["row"], row["column"]): row for row in csv.DictReader(file)}


def list_runs(out, pattern="*", **settings):
    all_runs = map(RunFolder, sorted((out / "runs").glob(pattern)))
    return [
        run for run in all_runs if settings.items() <= {**run.config()["settings"], "data": get_data_path(run)}.items()
    ]


def get_data_path(run):
    return str((run.path / run.config()["settings"]["data"]).resolve())


def read_outputs(out):
    return {path.name: path.read_bytes() for directory in ("tables", "figs") for path in (out / directory).glob("*")}


def test_a_cell_is_the_mean_and_standard_deviation_of_its_runs(full_reproduction):
    plan, out = full_reproduction
    for part, title, column, depths, key in [
        ("table2", "Table 2: verifying equations", "Symbolic", [1, 2, 3, 4], "symbolic_accuracy"),
        ("table3", "Table 3: train on depths 1, 2, 3, test on depth 4", "Accuracy", [4], "symbolic_accuracy"),
        ("table3", "Table 3: train on depths 1, 3, 4, test on depth 2", "Accuracy", [2], "symbolic_accuracy"),
        ("table3", "Table 3: train on depths 1, 3, 4, test on depth 2", "Recall", [2], "symbolic_recall"),
        ("depth", "Deeper than training: train on depths 1 to 7", "All", list(range(8, 14)), "accuracy"),
    ]:
        data = str(plan.deep_data if part == "depth" else plan.data)
        values = [
            100 * run.results()["test"][key] for run in list_runs(out, "lstmTree-*", test_depth=depths, data=data)
        ]
        cell = read_cells(out, part)[title, "TreeLSTM", column]
        mean, deviation = statistics.mean(values), statistics.stdev(values)
        assert (cell["seeds"], cell["published"]) == ("2", "")
        assert (float(cell["mean"]), float(cell["standard_deviation"])) == pytest.approx((mean, deviation), abs=1e-5)
        assert f"{mean:.2f} ± {deviation:.2f}" in (out / "tables" / f"{part}.md").read_text()
        assert rf"{mean:.2f} $\pm$ {deviation:.2f}" in (out / "tables" / f"{part}.tex").read_text()


def test_each_model_has_the_function_evaluation_metric_that_it_supports(full_reproduction):
    seeds = {key[1:]: cell["seeds"] for key, cell in read_cells(full_reproduction[1], "table2").items()}
    assert (seeds["Majority class", "F Eval"], seeds["TreeLSTM", "F Eval"], seeds["bestTree", "F Eval"]) == (
        "1",
        "0",
        "2",
    )
    assert (seeds["TreeLSTM + data, MSE", "F Eval"], seeds["TreeLSTM + data, MSE", "F Eval MSE"]) == ("0", "2")


def test_completion_and_ablation_tables_come_from_the_run_directories(full_reproduction):
    _, out = full_reproduction
    stored = [json.loads(path.read_text()) for path in out.glob("runs/lstmTree-*/top_k_2.json")]
    top_5 = read_cells(out, "completion")["Completing symbolic equations", "TreeLSTM", "Top 5"]
    assert float(top_5["mean"]) == pytest.approx(
        statistics.mean(100 * s["symbolic"]["top_k_accuracy"][4] for s in stored)
    )
    assert top_5["published"] == ""
    ablation = {
        row: float(cell["mean"]) for (_, row, column), cell in read_cells(out, "ablation").items() if "loss" in column
    }
    assert "+ gated-sum cell" in ablation
    assert ablation.keys() <= ABLATIONS.keys()
    steps = list_runs(out, "*Tree*-seed0-*", dev_fraction=0.15)
    assert set(ablation.values()) == {round(run.results()["dev"]["loss"], 6) for run in steps}


def test_the_learned_functions_are_those_of_the_training_data(full_reproduction):
    (path,) = full_reproduction[1].glob("runs/*/functions.json")
    stored = json.loads(path.read_text())
    assert list(stored["functions"]) == ["sin"]
    assert stored["functions"]["sin"]["true"] == pytest.approx([math.sin(x) for x in stored["inputs"]])


def test_transfer_tests_table_2s_runs_on_the_other_set_and_sets_apart_what_training_saw(full_reproduction):
    plan, out = full_reproduction
    table = {key[1:]: float(cell["mean"] or "nan") for key, cell in read_cells(out, "transfer").items()}
    in_table_2 = read_cells(out, "table2")["Table 2: verifying equations", "TreeLSTM", "Symbolic"]
    assert table["TreeLSTM, trained on my_set.jsonl", "Tested on my_set.jsonl"] == float(in_table_2["mean"])
    hard_tests = [run.results()["test"] for run in list_runs(out, "lstmTree-*", data=str(plan.hard_data))]
    hard_accuracy = statistics.mean(100 * test["symbolic_accuracy"] for test in hard_tests)
    assert table["TreeLSTM, trained on other.jsonl", "Tested on other.jsonl"] == pytest.approx(hard_accuracy)
    assert (
        f"Of the {hard_tests[0]['counts']['symbolic']} of other.jsonl" in (out / "tables" / "transfer.md").read_text()
    )

    first, other = (
        load_dataset(Settings.of("paper", data=path).data_config, PAPER_FUNCTIONS)
        for path in (plan.data, plan.hard_data)
    )
    seen = {twin_key(row.equation) for data in (first, other) for row in (*data.train, *data.dev)}
    test = filter_symbolic(other.test)
    unseen = [row for row in test if twin_key(row.equation) not in seen]
    assert 0 < len(unseen) < len(test)
    models = [
        load_model(run.path) for run in list_runs(out, "lstmTree-*", data=str(plan.data), test_depth=[1, 2, 3, 4])
    ]
    for column, rows in (("Tested on other.jsonl", test), ("Tested on other.jsonl, unseen", unseen)):
        is_correct = [(m.logits([row.equation])[0] > 0) == bool(row.label) for m in models for row in rows]
        assert table["TreeLSTM, trained on my_set.jsonl", column] == pytest.approx(
            100 * sum(is_correct) / len(is_correct)
        )
    leaked = len({row.equation for row in test} & {row.equation for row in (*first.train, *first.dev)})
    assert f"{len(unseen)} are unseen, and up to {leaked} stand" in (out / "tables" / "transfer.md").read_text()


def test_each_part_has_its_set_and_its_depths():
    def get_datasets_and_depths(plan, part):
        return {(Path(r.settings.data), r.settings.train_depth) for r in plan.list_rows() if r.part == part}

    paper = (1, 2, 3, 4)
    assert (
        get_datasets_and_depths(Plan(), "table2")
        == get_datasets_and_depths(Plan(), "completion")
        == {(PAPER_SCALE_SET, paper)}
    )
    assert get_datasets_and_depths(Plan(), "transfer") == {(PAPER_SCALE_SET, paper), (HARD_SET, paper)}
    assert (
        get_datasets_and_depths(Plan(derived=True), "ablation")
        == get_datasets_and_depths(Plan(["ablation"], data="mine.csv"), "ablation")
        == {(HARD_SET, None)}
    )
    assert (
        get_datasets_and_depths(Plan(data="hard"), "table2")
        == get_datasets_and_depths(Plan(data="hard"), "transfer")
        == {(HARD_SET, paper)}
    )
    assert get_datasets_and_depths(Plan(data="deep"), "transfer") == {(DEEP_SET, paper), (HARD_SET, paper)}
    assert len(Plan(data="a/set.csv", hard_data="b/set.csv").get_transfer_datasets()) == 2


def test_one_run_of_sympy_gives_both_scorings(plan, executed_tasks, tmp_path):
    overall, _ = reproduce(replace(plan, models=["sympyEq"]), tmp_path).tables
    missed, as_false = (overall.rows[label][0] for label in ("SymPy Eq", "SymPy Eq, undecided as false"))
    assert len(executed_tasks) == 1
    test = filter_symbolic(load_dataset(Settings.of(data=plan.data).data_config, PAPER_FUNCTIONS).test)
    verdicts = list(zip(judge_by_sympy_eq([row.equation for row in test]), test, strict=True))
    assert missed.mean == pytest.approx(100 * statistics.mean(verdict == bool(row.label) for verdict, row in verdicts))
    assert as_false.mean == pytest.approx(
        100 * statistics.mean(bool(verdict) == bool(row.label) for verdict, row in verdicts)
    )
    assert missed.mean < as_false.mean


def test_a_figure_says_what_its_bands_are(full_reproduction, executed_tasks, tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(reproduction, "save_plot", lambda figure, _: figures.append(figure))
    reproduce(
        replace(full_reproduction[0], parts=["completion", "depth"]),
        shutil.copytree(full_reproduction[1], tmp_path / "out"),
    )
    legends = [(f.legends[0].get_title().get_text(), f.legends[0].get_texts()[-1].get_text()) for f in figures]
    assert legends == [("Mean of 2 seeds", "± 1 standard deviation")] * 2


def test_outputs_are_complete_and_name_no_directory(full_reproduction):
    plan, out = full_reproduction
    written = read_outputs(out)
    tables = {f"{part}.{form}" for part in PARTS if part != "function" for form in ("md", "tex", "csv")}
    assert written.keys() == tables | {
        f"{part}.{form}" for part in ("completion", "function", "depth", "evaluations") for form in ("png", "pdf")
    }
    assert written["depth.pdf"].startswith(b"%PDF")
    latex = b"".join(content for name, content in written.items() if name.endswith(".tex"))
    assert len(set(re.findall(rb"\\label\{tab:[a-z0-9-]+\}", latex))) == latex.count(b"\\caption") > 5
    assert not any(str(out.parent).encode() in content for content in written.values())
    assert rb"my\_set.jsonl" in written["table2.tex"]
    assert {get_data_path(run) for run in list_runs(out, "majority-*")} == {str(plan.data), str(plan.hard_data)}
    assert not any('"/' in path.read_text() for path in out.rglob("*.json"))


def test_a_second_reproduction_executes_only_what_is_missing(full_reproduction, executed_tasks, tmp_path):
    plan, out = full_reproduction[0], shutil.copytree(full_reproduction[1], tmp_path / "out")
    list_runs(out, "lstmTree-seed1-*", test_depth=[4])[0].results_file.unlink()
    next(out.glob("runs/*/functions.json")).unlink()
    shutil.rmtree(out / "tables")
    reported = []
    reproduce(plan, out, on_finished=lambda run: reported.append(run.path))
    kinds = {task.settings.model: bool(task.existing_files) for task in executed_tasks}
    assert (len(executed_tasks), kinds) == (2, {"lstmTree": False, "lstmTreeInpOutMSE": True})
    assert read_outputs(out) == read_outputs(full_reproduction[1])
    assert sorted(reported) == [run.path for run in list_runs(out)]


def test_runs_are_reused_for_moved_data_but_not_for_other_data_or_settings(plan, executed_tasks, tmp_path):
    plan, moved = replace(plan, seeds=1), Path(shutil.copy(plan.data, tmp_path / "moved.jsonl"))
    for changes, total in [
        ({}, 1),
        ({"data": moved}, 1),
        ({"ceilings": {**TINY, "lr": 1e-5}}, 2),
        ({"sample": 90}, 3),
    ]:
        reproduce(replace(plan, **changes), tmp_path, force=True)
        assert len(executed_tasks) == total
    moved.write_text(moved.read_text().replace("x", "z"))
    reproduce(replace(plan, data=moved), tmp_path, force=True)
    assert len(executed_tasks) == 4


@pytest.fixture
def reproduce_table(plan, executed_tasks, call, tmp_path):
    """Run the command once for a small table in `tmp_path`, and return a function that runs it again."""
    flags = ["--data", plan.data, "--only", "table2", "--models", "majority", "logisticCounts", "--out", tmp_path]

    def run_command(*changes):
        """A flag in `changes` replaces the default one, since repeated list flags would accumulate."""
        starts = [index for index, flag in enumerate(flags) if str(flag).startswith("--")]
        groups = (flags[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True))
        return call(command.main, *(arg for group in groups if group[0] not in changes for arg in group), *changes)

    assert run_command().status == 0
    return run_command


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_tables_from_other_data_or_settings_are_replaced_only_by_force(reproduce_table, plan, tmp_path):
    before = read_all_files(tmp_path)
    reproduce_table("--data", plan.hard_data).assert_error(
        "table2", "--data my_set.jsonl", "not other.jsonl", "--force"
    )
    reproduce_table("--data", plan.hard_data, "--only", "table3").assert_error("table2", "my_set.jsonl")
    reproduce_table("--quick").assert_error("sample=full", "sample=3000", "--quick")
    reproduce_table("--models", "majority").assert_error("logisticCounts, which --models now leaves out")
    assert read_all_files(tmp_path) == before
    assert reproduce_table("--data", plan.hard_data, "--models", "majority", "--force").status == 0
    assert "other.jsonl" in (tmp_path / "tables" / "table2.md").read_text()
    assert before.keys() <= read_all_files(tmp_path).keys()


def test_the_same_command_more_parts_and_more_models_need_no_force(reproduce_table, plan, tmp_path):
    user_files = [tmp_path / name for name in (".partial-notes", "tables/mine.md", "tables/.partial-1-notes")]
    for path in (*user_files, tmp_path / "tables" / ".partial-1-table2.md"):
        path.write_text("mine")
    assert (
        reproduce_table().status
        == reproduce_table("--data", shutil.copy(plan.data, tmp_path / "moved.jsonl")).status
        == 0
    )
    assert (
        reproduce_table("--only", "table3").status
        == reproduce_table("--models", "majority", "logisticCounts", "sympyEq").status
        == 0
    )
    assert [path for path, content in sorted(read_all_files(tmp_path).items()) if content == b"mine"] == sorted(
        user_files
    )


def test_fewer_seeds_or_another_grid_do_not_replace_a_table(plan, executed_tasks, tmp_path):
    reproduce(plan, tmp_path)
    with pytest.raises(InputError, match=r"seeds=2, not 1.*force=True"):
        reproduce(replace(plan, seeds=1), tmp_path)
    with pytest.raises(InputError, match="grid unset, not lr="):
        reproduce(replace(plan, grid={"lr": [0.1]}), tmp_path)
    assert len(executed_tasks) == 2


def test_an_edited_table_and_one_of_unknown_origin_are_kept(reproduce_table, tmp_path):
    table = tmp_path / "tables" / "table2.tex"
    table.write_text("my caption")
    reproduce_table().assert_error(table, "has been changed")
    (tmp_path / "reproduction.json").write_text("[]")
    reproduce_table().assert_error("reproduction.json", "damaged")
    (tmp_path / "reproduction.json").unlink()  # as release 1.0.0 left a folder
    reproduce_table().assert_error("table2.md", "does not say what it was made from")
    assert table.read_text() == "my caption"
    assert reproduce_table("--force").status == reproduce_table().status == 0


def test_data_is_read_once_so_it_may_be_a_pipe(reproduce_table, plan, tmp_path):
    before = read_cells(tmp_path, "table2")
    with subprocess.Popen(["cat", plan.data], stdout=subprocess.PIPE) as cat:
        assert reproduce_table("--data", f"/dev/fd/{cat.stdout.fileno()}", "--out", tmp_path / "piped").status == 0
    assert read_cells(tmp_path / "piped", "table2") == before
    assert [run.path.name for run in list_runs(tmp_path / "piped")] == [run.path.name for run in list_runs(tmp_path)]


def test_networks_train_on_the_compiled_engine_unless_another_is_requested(plan, engine, executed_tasks, tmp_path):
    assert {(row.settings.model == "majority", row.settings.engine) for row in Plan(["table3"]).list_rows()} == {
        (True, None),
        (False, "compiled"),
    }
    table, _ = reproduce(replace(plan, seeds=1, engine=engine), tmp_path).tables
    assert [run.config()["engine"] for run in list_runs(tmp_path)] == [engine]
    assert f"Engine: {engine}." in table.note


def test_another_engine_replaces_no_table_and_a_missing_one_is_rejected(plan, executed_tasks, tmp_path, monkeypatch):
    reproduce(replace(plan, seeds=1), tmp_path)
    for loads, cause in ((True, "unset, not mxnet"), (False, "needs mxnet")):
        monkeypatch.setattr(type(get_engine(REFERENCE_ENGINE)), "is_available", lambda _, loads=loads: loads)
        with pytest.raises(InputError, match=cause):
            reproduce(replace(plan, seeds=1, engine="mxnet"), tmp_path)
    assert len(executed_tasks) == 1


class customTree(nnTree):
    pass


class shorterIsTrue(FittedModel):
    @classmethod
    def fit(cls, train, dev, seed):
        return cls({"shorterIsTrue_size": np.float32([np.mean([row.equation.size for row in train])])})

    def logits(self, equations):
        return self.weights["shorterIsTrue_size"] - np.array([equation.size for equation in equations])


def test_a_registered_model_gets_rows_and_curves_when_it_is_reported(plan, executed_tasks, tmp_path, monkeypatch):
    full = Plan().list_rows()
    for model_class in (customTree, shorterIsTrue):
        monkeypatch.setitem(MODELS, model_class.__name__, model_class)
    assert Plan().list_rows() == full
    plan = replace(plan, parts=["completion"], models=["customTree", "shorterIsTrue"], seeds=1, blanks=1)
    (table,), figures = reproduce(plan, tmp_path)
    assert (list(table.rows), len(figures)) == (plan.models, 1)


def test_equations_are_derived_once_for_all_runs_that_share_them(plan, tmp_path, monkeypatch):
    settings = Settings.of(data=plan.data, derived=40, refilled=0.3)
    data = load_dataset(settings.data_config, PAPER_FUNCTIONS)
    monkeypatch.setattr(synthesis, "generate_set", lambda size, *_, seed, **__: generate_set(size, seed=seed))

    def synthesize_rows(**changes):
        config = replace(settings, **changes).synthesis_config
        return [row[:2] for row in synthesis.synthesize_examples(config, data, PAPER_FUNCTIONS, numeric=True)]

    uncached, cached_context = synthesize_rows(), copy_context()
    cached_context.run(CACHE_DIRECTORY.set, tmp_path)
    assert cached_context.run(synthesize_rows) == uncached != cached_context.run(synthesize_rows, split_seed=1)
    monkeypatch.delattr(synthesis, "generate_set")
    assert cached_context.run(synthesize_rows, seed=1, num_hidden=7) == uncached
    assert 0 < len(cached_context.run(synthesize_rows, refilled=0.0)) < len(uncached)


def test_quick_lowers_settings_and_raises_none():
    assert max(row.settings.evaluations for row in Plan.quick().list_rows()) == 300
    parts = set(PARTS) - {"evaluations"}  # which has fewer rows
    for full, quick in zip(Plan(parts).list_rows(), Plan.quick(parts=parts).list_rows(), strict=True):
        lowered, usual = (
            replace(row.settings, epochs=row.settings.optimizer_config.get_epoch_count(3000)) for row in (quick, full)
        )
        for name in Plan.quick().ceilings:
            assert getattr(lowered, name) <= getattr(usual, name)
    assert max(row.settings.epochs for row in Plan.quick(parts=["table3"], models=["lstmTree"]).list_rows()) == 12


def test_the_grid_chooses_on_the_development_split_and_repeats_only_its_choice(plan, executed_tasks, tmp_path):
    plan = replace(plan, models=["majority", "lstmTree"], grid=parse_grid(["num-hidden=4,5"]))
    reproduce(replace(plan, seeds=1), tmp_path)
    for run in list_runs(tmp_path, "lstmTree-*"):
        results, is_wider = run.results(), run.config()["settings"]["num_hidden"] == 5
        results["dev"]["accuracy"], results["test"]["symbolic_accuracy"] = (0.9, 0.1) if is_wider else (0.8, 1.0)
        run.write_results(results)
    *_, sweep = reproduce(plan, tmp_path).tables
    assert [(task.settings.seed, task.settings.num_hidden) for task in executed_tasks[3:]] == [(1, 5)]
    assert list(sweep.rows) == ["TreeLSTM: num_hidden=4", "TreeLSTM: num_hidden=5 (chosen)"]


def test_a_grid_point_that_diverges_is_skipped(plan, executed_tasks, tmp_path):
    *_, sweep = reproduce(replace(plan, seeds=1, grid={"optimizer": ["sgd"], "wd": [1e30, 0.0]}), tmp_path).tables
    assert list(sweep.rows) == [f"TreeLSTM: optimizer=sgd wd={end}" for end in ("1e+30 (failed)", "0.0 (chosen)")]


def test_a_part_that_fails_does_not_prevent_the_others(plan, executed_tasks, call, tmp_path):
    data = write_nested(tmp_path / "shallow.jsonl", (2, 3))
    result = call(command.main, "--data", data, "--only", "table2", "table3", "--models", "majority", "--out", tmp_path)
    assert result.status == 2
    assert f"Majority class: {data}: the test split is empty" in result.err
    assert "Not written: table3" in result.err
    assert read_outputs(tmp_path).keys() == {"table2.md", "table2.tex", "table2.csv"}


def test_an_engine_exception_is_returned_as_a_runtime_error_with_its_traceback(
    plan, executed_tasks, monkeypatch, tmp_path
):
    monkeypatch.setattr("nn_tree.experiments.tasks.train_model", lambda *_, **__: np.zeros(2).reshape(5))
    with pytest.raises(RuntimeError, match=r"(?s)lstmTree failed.*Traceback.*reshape") as caught:
        reproduce(replace(plan, seeds=1), tmp_path)
    assert type(caught.value) is RuntimeError


def test_the_authors_format_gives_the_same_metrics(plan, executed_tasks, call, tmp_path):
    write_examples(tmp_path / "theirs.json", [row for row in read_examples(plan.data) if row.equation.depth == 3][:20])
    write_examples(tmp_path / "ours.jsonl", read_examples(tmp_path / "theirs.json"))
    for name in ("theirs.json", "ours.jsonl"):
        flags = ["--data", tmp_path / name, "--only", "table2", "--models", "majority"]
        result = call(command.main, "--quick", *flags, "--out", tmp_path / name[:4])
        assert (result.status, "Majority class" in result.out) == (0, True)
    assert read_cells(tmp_path / "thei", "table2") == read_cells(tmp_path / "ours", "table2")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--only", "table4"], "unknown part 'table4'"),
        (["--models", "gpt"], "unknown model 'gpt'"),
        (["--only", "depth", "--models", "majority"], "nothing to run"),
        (["--grid", "engine=mxnet"], "cannot sweep 'engine'"),
        (["--seeds", "0"], "--seeds"),
        (["--workers", "0"], "--workers"),
        (["--grid", "lr"], "expected lr=VALUE"),
        (["--grid", "shuffle=maybe"], "expected shuffle=VALUE"),
        (["--grid", "lr=0.1,-1"], "--lr must be"),
        (["--grid", "split_seed=1,2"], "cannot sweep 'split_seed'"),
        (["--data", "absent.jsonl"], "absent.jsonl"),
        (["--sheet", "key"], "--credentials"),
    ],
)
def test_bad_flags_are_rejected_before_any_run(flags, cause, call, tmp_path):
    call(command.main, *flags, "--out", tmp_path).assert_error(cause)
    assert not list(tmp_path.iterdir())


def test_each_run_gets_one_row_in_the_sheet_even_if_it_finished_before(
    plan, executed_tasks, call, tmp_path, monkeypatch
):
    flags = ["--data", plan.data, "--hard-data", plan.hard_data, "--models", "majority", "--out", tmp_path / "out"]
    assert call(command.main, *flags, "--only", "table2").status == 0
    with patch_google(tmp_path, monkeypatch) as google:
        for _ in range(2):
            assert call(command.main, *flags, "--sheet", URL, "--credentials", google.credentials).status == 0
        assert sorted(record["run"] for record in google.records()) == [
            run.path.name for run in list_runs(tmp_path / "out")
        ]
    assert len(executed_tasks) == 5  # four runs, and the transfer measurement that the first lacked


def test_a_reproduction_locks_its_output_directory(plan, tmp_path):
    with RunFolder(tmp_path).acquire_lock(), pytest.raises(InputError, match="another process"):
        reproduce(plan, tmp_path)


def test_a_narrow_terminal_truncates_no_value(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    print_tables([Table("Title", list("abcdef"), {"[bold]row": [Statistic((97.0, 99.0), 95.18)] * 6}, "")])
    output = capsys.readouterr().out
    assert (output.count("98.00 ± 1.41"), output.count("(95.18)"), output.count("[bold]row")) == (6, 6, 1)


def test_dask_agrees_with_local_work(full_reproduction, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        reproduce(replace(full_reproduction[0], parts=["function"]), tmp_path, scheduler=cluster.scheduler_address)
    assert len(read_outputs(tmp_path)) == 2
    assert read_outputs(tmp_path).items() <= read_outputs(full_reproduction[1]).items()


def test_only_the_task_of_a_dead_worker_is_retried(tmp_path):
    started, died, over = (str(tmp_path / name) for name in ("started", "died", "over"))
    waits = f"echo >> {started}; until [ -e {over} ]; do sleep 0.02; done"
    dies_once = f"until [ -e {started} ]; do sleep 0.02; done; mkdir {died} && kill -9 $PPID || touch {over}"
    with start_workers(2) as executor:
        futures = [executor.submit(subprocess.call, script, shell=True) for script in (waits, dies_once)]
        assert [future.result(120) for future in futures] == [0, 0]
        assert Path(started).read_text() == "\n"
        with pytest.raises(UserFacingError, match="died 3 times"):
            executor.submit(os._exit, 1).result(120)


def test_a_killed_reproduction_leaves_no_worker_and_resumes(plan, executed_tasks, call, tmp_path):
    flags = ["--quick", "--data", plan.data, "--only", "table3", "--models", "lstmTree", "majority", "--workers", 1]
    process = subprocess.Popen(
        [sys.executable, "-m", "nn_tree.reproduce", *map(str, flags), "--out", tmp_path / "killed"],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        stderr=subprocess.PIPE,
    )
    while not list(tmp_path.glob("killed/runs/*/results.json")):
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.communicate(timeout=60)  # the pipe ends only when every worker, which shares it, has ended too
    assert process.returncode
    for name in ("killed", "unbroken"):
        assert call(command.main, *flags, "--out", tmp_path / name).status == 0
    assert len(executed_tasks) < 8
    assert read_outputs(tmp_path / "killed") == read_outputs(tmp_path / "unbroken")
