"""The training notebook in a real kernel: edited, rerun, interrupted and restarted."""

import json
import os
import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

from neural_algonometry import InputError
from nn_tree import RunFolder, load_model, load_weights, save_weights

pytestmark = pytest.mark.needs_mxnet

ROOT = Path(__file__).parents[4]
NOTEBOOK = nbformat.read(ROOT / "notebooks" / "lstmTreeNotebook.ipynb", as_version=4)
CELLS = [cell.source for cell in NOTEBOOK.cells if cell.cell_type == "code"]


def find_cell(fragment):
    (source,) = (source for source in CELLS if fragment in source)
    return source


IMPORTS, TERMINALS, SETTINGS = CELLS[0], find_cell("= encodeTerminals("), find_cell("num_epochs = ")
READING, TRAINING, SAVING, LOADING = map(find_cell, ("= readBlockJson", "model.fit(", "save_run(", "Verifier("))


class Kernel:
    def __init__(self, directory, data):
        self.directory, self._data = directory, data
        self.manager, self.client = start_new_kernel(cwd=str(directory), env={**os.environ, "PYTHONPATH": str(ROOT)})

    def run(self, source, *, expected_error=None, interrupt_at=None):
        """Execute `source`, and return its text output. `figure_count` is set to the number of figures that it
        displayed.
        """
        texts, self.figure_count = [], 0

        def collect_output(message):
            nonlocal interrupt_at
            content = message["content"]
            data = content.get("data", {})
            texts.extend([content.get("text", ""), data.get("text/plain", ""), *content.get("traceback", ())])
            self.figure_count += "image/png" in data and message["msg_type"] != "update_display_data"
            if interrupt_at and re.search(interrupt_at, data.get("text/plain", "")):
                interrupt_at = None
                self.manager.interrupt_kernel()

        reply = self.client.execute_interactive(source, output_hook=collect_output, timeout=120, stop_on_error=False)
        output = "\n".join(filter(None, texts))
        assert reply["content"].get("ename") == expected_error, output
        return output

    def format_settings(self, edits):
        small = (
            f"path, out, num_epochs, batch_size = {str(self._data)!r}, 'saved', 2, 32\nnum_hidden = emb_dimension = 6"
        )
        return f"{SETTINGS}\n{small}\n{edits}"

    def run_all(self, edits="", terminals=TERMINALS, until=None):
        edited = {SETTINGS: self.format_settings(edits), TERMINALS: terminals}
        cells = CELLS[: CELLS.index(until)] if until else CELLS
        return {source: self.run(edited.get(source, source)) for source in cells}

    @property
    def saved_run(self):
        return RunFolder(self.directory / "saved")


@pytest.fixture(scope="module")
def kernel(tmp_path_factory, small_data):
    kernel = Kernel(tmp_path_factory.mktemp("notebook"), small_data)
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    ("network_class", "epochs", "edits"),
    [
        ("nnTree", 1, "batch_size = 256"),
        ("lstmTree", 3, "trainDepth, testDepth = [2], [3]"),
        ("nnTreeInpOut", 1, "splitRatio, optimizer = 1.0, 'sgd'"),
        ("lstmTreeInpOut", 3, "devSplit = 1.0"),
        ("nnTreeInpOutMSE", 1, "excludeFunc, dropout = 'tan', 0.2"),
        ("lstmTreeInpOutMSE", 1, "devSplit, batch_size = 1.0, 1"),
    ],
)
def test_every_offered_setting_trains_plots_and_saves(kernel, network_class, epochs, edits):
    output = kernel.run_all(f"tType, num_epochs = {network_class}, {epochs}\n{edits}")
    assert f"epoch {epochs}/{epochs}, train" in output[TRAINING]
    assert "Learning curves" in output[TRAINING]
    assert "nan" not in output[TRAINING]
    assert (load_model(kernel.saved_run).name, len(kernel.saved_run.metrics())) == (network_class, epochs)
    assert output[LOADING].count(f"{network_class}: 0.") + output[LOADING].count(f"{network_class}: 1.") == 4


def test_a_rerun_is_a_fresh_run_and_the_results_are_those_of_the_weights(kernel):
    kernel.run_all("lr = 0.05")
    first = kernel.saved_run.curves("train")["loss"]
    kernel.run(kernel.format_settings("lr = 0.001"))
    kernel.run(SAVING)
    assert kernel.saved_run.results()["settings"]["lr"] == 0.05
    kernel.run(TRAINING)
    assert kernel.figure_count == 1
    kernel.run(SAVING)
    assert kernel.saved_run.results()["settings"]["lr"] == kernel.saved_run.config()["settings"]["lr"] == 0.001
    second = kernel.saved_run.curves("train")["loss"]
    assert len(second) == 2 and second[0] != second[1] and second != first
    assert json.loads(kernel.saved_run.curves_file.read_text())["train"]["loss"]["by_epoch"] == second
    assert first in [RunFolder(path).curves("train")["loss"] for path in (kernel.saved_run.path / "earlier").iterdir()]

    kernel.run(kernel.format_settings("seed = 2"))
    kernel.run(READING)
    assert "not trained on data" in kernel.run(SAVING, expected_error="InputError")


def test_an_interrupted_run_is_saved_as_one_and_the_cell_runs_again(kernel):
    kernel.run_all("num_epochs = 100_000", until=TRAINING)
    output = kernel.run(TRAINING, interrupt_at=r"epoch \d+/", expected_error="TrainingInterrupt")
    assert re.search(r"Stopped after \d+ complete epochs.$", output) and "Traceback" not in output
    assert "interrupted after" in kernel.run(SAVING)
    assert 0 < kernel.saved_run.config()["settings"]["epochs"] == len(kernel.saved_run.metrics()) < 100_000
    for source in (kernel.format_settings(""), TRAINING, SAVING):
        kernel.run(source)
    (fit,) = kernel.saved_run.config()["fits"]
    assert (fit["interrupted"], fit["steps"]) == (False, 2 * int(kernel.run("len(data_train)")))


def test_the_training_cell_repeats_its_run_and_one_squared_error_is_shown(kernel):
    outputs = kernel.run_all("path, num_epochs, batch_size = 'paper', 1, 256")
    (squared_error,) = re.findall(r"squared error +(\S+)", outputs[find_cell("model.score(")])
    assert f"squared error {squared_error}>" in outputs[SAVING]
    expected = kernel.saved_run.results()["test"]
    kernel.run(TRAINING)
    kernel.run(SAVING)
    assert kernel.saved_run.results()["test"] == expected


def test_an_interrupt_of_train_model_shows_no_traceback(kernel):
    kernel.run_all(until=READING)
    kernel.run("from nn_tree import Settings, train_model")
    source = "train_model(Settings.of(data=path, epochs=100_000, num_hidden=6), 'stopped', show_progress=True)"
    output = kernel.run(source, interrupt_at=r"epoch \d+/", expected_error="TrainingInterrupt")
    assert output.endswith("resume=True)") and "Traceback" not in output


def test_rows_of_other_depths_are_reported(kernel):
    kernel.run_all("trainDepth = testDepth = [1, 2]", until=READING)
    assert re.search(r"36 of the 96 rows .* depth \(3\) is in neither trainDepth", kernel.run(READING))


def test_train_model_shows_curves_and_results_and_errors_are_short(kernel):
    kernel.run_all(until=READING)
    kernel.run("from nn_tree import Settings, evaluate_file, train_model")
    output = kernel.run("run = train_model(Settings.of(data=path, epochs=2, num_hidden=6), 'run', show_progress=True)")
    assert "epoch 2/2" in output and kernel.figure_count == 1
    for source, fragment in {
        "run": "lstmTreeInpOut, 2 epochs, symbolic accuracy",
        "evaluate_file(path, run)[0]": "lstmTreeInpOut: num_hidden=6",
        "evaluate_file(path, run)[1]": "96 equations, symbolic accuracy",
        "readBlockJsonEquations(path)": "77 to train on",
    }.items():
        output = kernel.run(source)
        assert fragment in output and len(output) < 200
    for source, fragment in {
        "Verifier(run).verify('sin(x = 1')": "equation 'sin(x = 1'",
        "Verifier(run).verify_all(['x = x', 'x +'])": "equations[1] 'x +'",
        "Settings.of(num_hidden=0)": "num_hidden must be",
    }.items():
        output = kernel.run(source, expected_error="InputError")
        assert fragment in output and "--" not in output and len(output.splitlines()) < 5


def test_a_custom_vocabulary_is_saved_and_loads_after_a_restart(kernel):
    before = kernel.run_all(terminals=TERMINALS.replace("range(11)", "range(13)"))[LOADING]
    kernel.run("model.save_params('alone.params')")
    kernel.manager.restart_kernel(now=True)
    kernel.client.wait_for_ready(timeout=60)
    kernel.run(IMPORTS)
    for out in ("saved", "alone.params"):
        kernel.run(kernel.format_settings(f"out = {out!r}"))
        assert kernel.run(LOADING).split() == before.split()
    assert "Integer_12" in load_model(kernel.directory / "alone.params").vocab
    save_weights(kernel.directory / "bare.params", dict(load_weights(kernel.directory / "alone.params")))
    with pytest.raises(InputError, match="no vocabulary, and its 31 terminals"):
        load_model(kernel.directory / "bare.params")


def test_make_lab_installs_jupyterlab_and_listens_on_loopback_only():
    makefile = (ROOT / "Makefile").read_text()
    assert re.search(r"^lab: \S+installed-lab\n\t.*jupyter lab .*\\\n\s+--ip=127\.0\.0\.1 ", makefile, re.M)
    assert '".[lab]"' in makefile and re.search(r'lab = \[\s*"jupyterlab', (ROOT / "pyproject.toml").read_text())
