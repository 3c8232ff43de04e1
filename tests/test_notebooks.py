import json
import os
import re
from contextlib import contextmanager
from pathlib import Path
from random import Random

import nbformat
import pytest
from nbclient import NotebookClient

from neural_algonometry import generate_set, read_examples, readAxioms, write_examples
from neural_algonometry.common.bundled_data import METHOD_AXIOMS

ROOT = Path(__file__).parent.parent


@pytest.fixture
def directory(tmp_path):
    """A stand-in for the notebooks' directory, so that what a notebook keeps lands outside the repository."""
    for name in ("data", "docs"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "notebooks").mkdir()
    return tmp_path / "notebooks"


def read_notebook(name):
    return nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)


@contextmanager
def start_kernel(directory, **variables):
    """Yield a function that runs one cell in a real kernel, and returns its outputs."""
    notebook = nbformat.v4.new_notebook()
    client = NotebookClient(notebook, timeout=300, allow_errors=True)

    def run(source):
        notebook.cells.append(nbformat.v4.new_code_cell(source))
        return client.execute_cell(notebook.cells[-1], len(notebook.cells) - 1).outputs

    with client.setup_kernel(cwd=directory, env={**os.environ, "PYTHONPATH": str(ROOT), **variables}):
        yield run


def get_output_text(outputs):
    assert [output.evalue for output in outputs if output.output_type == "error"] == []
    return "".join(output.get("text") or output.data["text/plain"] for output in outputs)


def get_result_text(outputs):
    """Return the text of `outputs` without warnings, which go to stderr."""
    return get_output_text([output for output in outputs if output.get("name") != "stderr"])


def list_output_flags(notebook):
    return [bool(cell.outputs) for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize(
    "name",
    ["equationGenerator", pytest.param("lstmTreeNotebook", marks=pytest.mark.needs_mxnet), "paperTables", "workbench"],
)
def test_a_notebook_runs_to_its_end_and_is_saved_with_its_outputs(name, directory):
    saved, fresh = read_notebook(name), read_notebook(name)
    NotebookClient(fresh, timeout=300).execute(cwd=directory, env={**os.environ, "PYTHONPATH": str(ROOT)})
    assert list_output_flags(fresh)[-1], "the last cell found nothing to show"
    assert list_output_flags(saved) == list_output_flags(fresh), "run `make notebooks`"
    assert list(directory.iterdir()) == []


@pytest.mark.parametrize("authors_axioms", [False, True])
def test_the_generator_notebook_follows_edited_settings_and_its_cells_can_be_rerun(directory, authors_axioms, request):
    variables = {"NEURAL_ALGONOMETRY_UPSTREAM": str(request.getfixturevalue("upstream"))} if authors_axioms else {}
    method = "paper" if authors_axioms else "hard"
    edits = {"size": 200, "max_depth": 3, "seed": 7, "method": f"'{method}'", "authors_axioms": authors_axioms}
    cells = [cell.source for cell in read_notebook("equationGenerator").cells if cell.cell_type == "code"]
    for name, value in {**edits, "output_directory": "Path('kept')"}.items():
        cells[1], count = re.subn(f"(?m)^{name} = .*", f"{name} = {value}", cells[1])
        assert count == 1
    with start_kernel(directory, **variables) as run:
        texts = [get_output_text(run(cell)) for cell in cells]
        assert [get_output_text(run(cell)) for cell in cells[:1:-1]] == texts[:1:-1]
    assert max(map(len, texts)) < 3000
    skipped = re.findall(r"Skipped trigonometryAxioms.json, entry (\d+)", "".join(texts))
    assert skipped == (["32", "39", "40", "41", "42"] if authors_axioms else [])
    if not authors_axioms:
        assert f"{len(readAxioms(METHOD_AXIOMS['hard']))} axioms, such as" in "".join(texts)
    (data_file,) = directory.glob("kept/*/equations.jsonl")
    kept = [row.equation for row in read_examples(data_file)]
    assert 200 <= len(kept) < 300
    assert max(equation.depth for equation in kept if not equation.isNumeric()) == 3


def test_a_new_notebook_shows_a_figure_once_and_a_bad_input_briefly(directory):
    with start_kernel(directory) as run:
        run("from neural_algonometry import draw_network, draw_tree")
        for before in ("pass", "import matplotlib.pyplot as plt; plt.plot([1, 2]);"):
            get_output_text(run(before))
            for draw in ("draw_tree", "draw_network"):
                assert ["image/png" in output.data for output in run(f"{draw}('x*1 = x')")] == [True]
        (error,) = run("typo = 'sine(x) = x'\ndraw_tree(typo)")
    assert error.traceback == [
        "Line 2: draw_tree(typo)",
        "InputError: equation: column 1: unknown function 'sine' (did you mean sin?), in 'sine(x) = x'",
    ]


def read_cells(name, substitutions):
    """Return the code cells of a notebook, with each pattern of `substitutions` replaced exactly once."""
    cells = [cell.source for cell in read_notebook(name).cells if cell.cell_type == "code"]
    for pattern, replacement in substitutions.items():
        cells, counts = zip(*(re.subn(f"(?m){pattern}", replacement, cell) for cell in cells), strict=True)
        assert sum(counts) == 1, pattern
    return list(cells)


def get_small_settings(name, variant):
    """Return substitutions that make a notebook fast. Each `variant` gives other datasets or runs."""
    return {
        "equationGenerator": {"^size = .*": f"size = {100 + variant}"},
        "lstmTreeNotebook": {
            "^path = .*": "path = '../small.jsonl'",
            "^num_epochs = .*": f"num_epochs = {1 + variant}",
            "^num_hidden = .*": "num_hidden = emb_dimension = 6",
        },
        "paperTables": {'"epochs": 10}': f'"epochs": {1 + variant}}}, sample=200'},
        "workbench": {"^size, epochs, evaluations = .*": f"size, epochs, evaluations = {300 + variant}, 2, 100"},
    }[name]


def read_artifacts(runs_directory):
    """Return the content of every dataset, weights file and results file, without paths: `save_run` moves them."""
    patterns = ("equations*.json*", "best.params", "results.json", "test_predictions.jsonl")
    return {path.read_bytes() for pattern in patterns for path in runs_directory.rglob(pattern)}


# Run in the kernel, which knows the notebook's classes and functions. Passing the file makes it use the weights.
RESCORE_RUN = """
import json, nn_tree
print(json.dumps(nn_tree.evaluate_file({run!r} + "/test_predictions.jsonl", {run!r})[1].figures))
"""


@pytest.mark.parametrize(
    "name",
    ["equationGenerator", pytest.param("lstmTreeNotebook", marks=pytest.mark.needs_mxnet), "paperTables", "workbench"],
)
def test_cells_rerun_in_random_orders_keep_every_earlier_run(name, directory):
    runs_directory, artifacts = directory.parent / "runs", set()
    write_examples(directory.parent / "small.jsonl", generate_set(200).examples)
    with start_kernel(directory) as run:
        for seed in range(3):
            cells = read_cells(name, get_small_settings(name, seed))
            if seed:
                Random(seed).shuffle(cells)
            for cell in cells:
                get_output_text(run(cell))
                previous_artifacts, artifacts = artifacts, read_artifacts(runs_directory)
                assert not previous_artifacts - artifacts, f"this cell deleted or replaced a file:\n{cell}"
            assert artifacts
        results_files = sorted(runs_directory.rglob("results.json"))
        assert len(results_files) >= (0 if name == "equationGenerator" else 3)
        for results_file in results_files:
            actual = json.loads(get_result_text(run(RESCORE_RUN.format(run=str(results_file.parent)))))
            expected = json.loads(results_file.read_text())["test"]
            for metric in ("symbolic_accuracy", "function_evaluation_accuracy", "numeric_mse", "auc"):
                assert actual[metric] == pytest.approx(expected[metric]), (results_file, metric)


def test_the_workbench_compares_runs_after_its_class_is_broken_edited_or_renamed(directory):
    setup, functions, training, comparison, errors, *_ = read_cells("workbench", get_small_settings("workbench", 0))
    weights = "sum(float(abs(array).sum()) for array in nn_tree.load_model(ours).weights.values())"
    with start_kernel(directory) as run:
        for cell in (setup, functions, training, "first_run = ours"):
            get_output_text(run(cell))
        expected = [get_result_text(run(cell)) for cell in (comparison, errors)]
        first_weights = get_result_text(run(weights))

        assert run(training.replace("gates[1]", "gates[5]"))[-1].output_type == "error"
        assert [get_result_text(run(cell)) for cell in (comparison, errors)] == expected

        get_output_text(run(training.replace("(1 - z) * mean", "z * mean")))
        assert get_result_text(run(weights)) != first_weights
        assert get_result_text(run(comparison.replace("ours", "first_run"))) == expected[0]

        get_output_text(run(training.replace("HighwayCell", "RenamedCell")))
        names = get_result_text(run(comparison.replace(".conclusion", ".names")))
        assert "RenamedCell" in names and "HighwayCell" not in names
