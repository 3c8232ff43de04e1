"""A model from outside the package, through the commands."""

import json
import pickle
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

import nn_tree
from neural_algonometry import Function, use_functions
from neural_algonometry.common.errors import InputError
from nn_tree import Settings, Verifier, complete, evaluate, load_model, reproduce, train, train_model, verify
from nn_tree.experiments.plan import Plan
from nn_tree.experiments.store import RunStore
from nn_tree.models.plugins import SerializedModel, compute_model_digest, resolve_model_name
from nn_tree.models.registry import MODELS
from nn_tree.models.source_code import compute_source_digest
from nn_tree.runs.integrity import read_predictions
from nn_tree.runs.run_directory import RunFolder, write_json, write_json_lines

HIGHWAY = (Path(__file__).parents[1] / "cases" / "highway.py").read_text()
CELL = "cell.py:Highway"
FITTED = """
import numpy as np
from nn_tree import FittedModel

class Short(FittedModel):
    @classmethod
    def fit(cls, train, dev, seed):
        return cls({"Short_size": np.float32([7])})

    def logits(self, equations):
        return self.weights["Short_size"] - np.array([equation.size for equation in equations])
"""
BUILT_IN = set(MODELS)


def unregister_custom_models():
    """Restore the registry to its state in a new process."""
    for name in set(MODELS) - BUILT_IN:
        del MODELS[name]


@pytest.fixture(autouse=True)
def isolated_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cell.py").write_text(HIGHWAY)
    yield
    unregister_custom_models()


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("own")
    (folder / "cell.py").write_text(HIGHWAY)
    assert train.main([*tiny, "--model", str(folder / CELL), "--out", str(folder / "run")]) == 0
    unregister_custom_models()
    assert "cell.py" not in (folder / "run" / "config.json").read_text()
    return folder / "run"


def test_a_cell_in_a_file_gets_its_row_from_a_worker(call, small_data):
    flags = ["--quick", "--data", small_data, "--only", "table2", "--workers", 1, "--out", "out"]
    outcome = call(reproduce.main, *flags, "--models", "majority", CELL)
    assert outcome.status == 0, outcome.err
    table = Path("out/tables/table2.md").read_text()
    assert "| Highway" in table and "Majority class" in table
    (file,) = Path("out/runs").glob("Highway-*/config.json")
    config = json.loads(file.read_text())
    assert (config["engine"], config["sha256"]["model"]) == ("compiled", compute_model_digest("Highway"))


def test_each_command_requires_the_custom_class(call, trained, small_data):
    commands = [
        (verify, "--run", trained, "x + z = z + x"),
        (complete, "--run", trained, "--top", 1, "x + z = z + _"),
        (evaluate, "--run", trained, "--data", small_data),
        (train, "--out", trained, "--resume"),
    ]
    for command, *flags in commands:
        unregister_custom_models()
        call(command.main, *flags).assert_error("--model path/to/file.py:Highway")
        outcome = call(command.main, *flags, "--model", CELL)
        assert outcome.status == 0, outcome.err


def test_a_run_directory_cannot_name_code_to_run(call, trained, tiny):
    Path("trap.py").write_text("open('sprung', 'w').close()")
    file = Path(shutil.copytree(trained, "run"), "config.json")
    file.write_text(file.read_text().replace('"Highway"', '"trap.py:Highway"'))
    call(verify.main, "--run", "run", "x = x").assert_error("not built in")
    for flags in ([], ["--model", CELL]):
        call(train.main, "--out", "run", "--resume", *flags).assert_error("not built in")
    call(train.main, *tiny, "--init", "run", "--out", "next").assert_error("not built in")
    assert not Path("sprung").exists()


def test_an_installed_model_is_imported_only_when_the_user_names_it(call, trained, tmp_path, monkeypatch):
    Path("their_cells.py").write_text(HIGHWAY)
    Path("theirs-1.dist-info").mkdir()
    Path("theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    Path("theirs-1.dist-info/entry_points.txt").write_text("[nn_tree.models]\nHighway = their_cells:Highway\n")
    monkeypatch.syspath_prepend(tmp_path)
    call(verify.main, "--run", trained, "x = x").assert_error("add --model Highway")
    assert "their_cells" not in sys.modules
    assert load_model(trained, model=["Highway", "their_cells:Highway"]).name == "Highway"


def test_a_source_change_is_detected(call, trained, small_data, caplog):
    def get_run_directory():
        return RunStore(Path("out"), None, None).get_run_directory(Settings.of(model=CELL, data=small_data)).path

    before = get_run_directory()
    load_model(trained, model=CELL)
    assert get_run_directory() == before and not caplog.text
    Path("cell.py").write_text(HIGHWAY.replace("1 - z", "2 - z"))
    assert get_run_directory() != before
    for open_run in (load_model, Verifier, lambda run, **options: nn_tree.evaluate_file(small_data, run, **options)):
        with pytest.raises(InputError, match=r"has changed.*allow_changed_code=True"):
            open_run(trained, model=CELL)
        open_run(trained, model=CELL, allow_changed_code=True)
    assert "has changed" in caplog.text
    for command, *flags in ((verify, "x = x"), (evaluate, "--data", small_data)):
        call(command.main, "--run", trained, "--model", CELL, *flags).assert_error("--allow-changed-code")
        assert call(command.main, "--run", trained, "--model", CELL, *flags, "--allow-changed-code").status == 0
    call(train.main, "--out", trained, "--resume", "--model", CELL).assert_error("code of Highway has changed")


def test_a_notebooks_class_has_a_digest_that_follows_its_code_and_constants(monkeypatch):
    def compute_digest(source):
        monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
        exec(source, vars(notebook))
        return compute_model_digest(resolve_model_name(notebook.Highway))

    source = HIGHWAY.replace("1 - z", "rest(z)") + "ONE = 1\ndef rest(z): return ONE - z\n"
    versions = [source, source.replace("ONE = 1", "ONE = 2"), source.replace("ONE - z", "ONE + z")]
    assert len(set(map(compute_digest, versions))) == 3
    assert compute_digest(source) == compute_digest(f"other = 5\n{source}")


def test_a_process_without_the_files_gets_the_code(trained, run_python, tmp_path, monkeypatch):
    verifier = Verifier(trained, model=CELL)
    Path("sizes.py").write_text("def limit(): return 9")
    Path("short.py").write_text("from sizes import limit" + FITTED.replace("[7]", "[limit()]"))
    monkeypatch.syspath_prepend(tmp_path)
    Path("sent").write_bytes(pickle.dumps((verifier, SerializedModel.from_name(resolve_model_name("short:Short")))))
    for file in Path().glob("*.py"):
        file.unlink()
    received = run_python(
        "-c",
        "import pickle; verifier, parcel = pickle.load(open('sent', 'rb'));"
        "print(verifier.verify('x = z').probability, pickle.loads(parcel.code).fit([], [], 0).weights['Short_size'])",
    )
    assert received.stdout == f"{verifier.verify('x = z').probability} [9.]\n", received.stderr


def test_a_fitted_model_trains_and_its_exception_is_one_line(small_data):
    Path("short.py").write_text(FITTED)
    assert train_model(Settings.of(model="short.py:Short", data=small_data), "run").results()["model"] == "Short"
    for wrong, cause in (
        ("[7 / 0]", r"ZeroDivisionError.*short.py, line 8"),
        ('[7]), "b": np.float32([1]', "begins Short_"),
    ):
        Path("short.py").write_text(FITTED.replace("[7]", wrong))
        with pytest.raises(InputError, match=cause):
            train_model(Settings.of(model="short.py:Short", data=small_data))


def test_two_models_cannot_share_a_name():
    shutil.copy("cell.py", "other.py")
    with pytest.raises(InputError, match=r"two models are named Highway, in .*cell.py and .*other.py"):
        Plan(models=[CELL, "other.py:Highway"])


@pytest.mark.parametrize(
    ("model", "old", "new", "cause"),
    [
        ("absent.py:Highway", "", "", "absent.py: no such file"),
        ("absent:Highway", "", "", "No module named 'absent'"),
        ("cell.py", "", "", "--model takes path/to/file.py:Class"),
        ("cell.py:Low", "", "", "no class 'Low': it defines Highway"),
        ("cell.py:tanh", "", "", "is not a model"),
        ("cell.py:lstmTree", "Highway", "lstmTree", "name of a built-in model"),
        (CELL, "return 2", "return 2 +", "(cell.py, line 10)"),
        (CELL, "= True", "= 1 / 0", "ZeroDivisionError: division by zero (cell.py, line 7)"),
        (CELL, "gate_count", "gates", "must define gate_count"),
        (CELL, "return 2", "return 0", "gate_count(1) must be a positive integer"),
        (CELL, "return 2", "return 1", "(cell.py, line 13); its gate_count is 1"),
        (CELL, "mean,)", "mean)", "must return a tuple"),
        (CELL, "mean,)", "mean, u)", "so 1 in all, and not 2"),
        (CELL, "z * u", "z * v", "NameError: name 'v' is not defined (cell.py, line 15)"),
    ],
)
def test_a_wrong_model_gets_one_line_before_the_data_is_read(call, model, old, new, cause):
    Path("cell.py").write_text(HIGHWAY.replace(old, new))
    for command, flag in ((train, "--model"), (reproduce, "--models")):
        call(command.main, flag, model, "--data", "absent.jsonl", "--out", "out").assert_error(cause)
    assert not Path("out").exists()


@pytest.mark.parametrize("has_logits", [True, False])
def test_stored_predictions_are_scored_after_the_class_changes(trained, finished_run, has_logits):
    run = RunFolder(shutil.copytree(trained, "run"))
    if not has_logits:  # as release 2.0.0 stored it
        rows = [{key: value for key, value in row.items() if key != "logit"} for row in read_predictions(run)]
        write_json_lines(run.predictions_file, rows)
        write_json(run.results_file, run.results())
    expected_test = nn_tree.compare_runs(run, finished_run, model=CELL).test
    Path("cell.py").write_text(HIGHWAY.replace("1 - z", "z - 9"))
    model, scored = nn_tree.evaluate_file(None, run, model=CELL)
    assert scored.figures == run.results()["test"]
    assert nn_tree.compare_runs(run, finished_run).test == expected_test
    with pytest.raises(InputError, match="has changed"):
        model.logits([])


def define_notebook(monkeypatch, source):
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    exec("import functools, math, types\n" + FITTED.replace("[7]", "[SIZE]") + source, vars(notebook))
    return notebook


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SIZE = 1", "SIZE = 2"),
        ("SIZE = functools.partial(max, 1)", "SIZE = functools.partial(max, 2)"),
        ("SIZE = math.sin", "SIZE = math.cos"),
        ("SIZE = types.SimpleNamespace(a=1)", "SIZE.a = 2"),
        ("def SIZE(): return 1", "def SIZE(): return 2"),
        ("def make():\n def get(): return unbound\n return get\n unbound = 1\nSIZE = make()", "SIZE = 1"),
    ],
)
def test_the_digest_follows_globals_that_change_after_the_class_is_defined(monkeypatch, before, after):
    notebook = define_notebook(monkeypatch, before)
    digest = compute_model_digest(resolve_model_name(notebook.Short))
    assert compute_model_digest("Short") == digest
    exec(after, vars(notebook))
    assert compute_model_digest("Short") != digest


def test_state_that_the_model_writes_is_not_a_code_change(monkeypatch):
    notebook = define_notebook(monkeypatch, "CACHE = {}\ndef SIZE(key): CACHE[key] = 1")
    digest = compute_model_digest(resolve_model_name(notebook.Short))
    notebook.SIZE("key")
    assert compute_model_digest("Short") == digest


def test_the_digest_of_an_annotated_class_does_not_depend_on_its_path():
    digests = set()
    for name in ("first.py", "second.py"):
        unregister_custom_models()
        Path(name).write_text(HIGHWAY.replace("sees_children =", "sees_children: bool ="))
        digests.add(compute_model_digest(resolve_model_name(f"{name}:Highway")))
    assert len(digests) == 1


def test_a_run_with_a_legacy_digest_opens_and_resumes(monkeypatch, small_data):
    notebook = define_notebook(monkeypatch, "SIZE = 7\nShort.limit = functools.partial(max, 1)")
    settings = Settings.of(model=notebook.Short, data=small_data)
    run = train_model(settings, "run")
    config, legacy_digest = run.config(), compute_source_digest(notebook.Short, legacy=True)
    assert config["sha256"]["model"] != legacy_digest
    config["sha256"]["model"], config["settings"]["epochs"] = legacy_digest, 5
    write_json(run.config_file, config)
    run.results_file.unlink()
    assert train.main(["--resume", "--out", "run"]) == 0
    assert load_model(run).name == "Short"


def test_a_function_that_changes_under_its_name_is_detected(small_data, caplog):
    scale = [1.0]
    with use_functions([Function("scaled", 1, lambda x: scale[0] * x)]):
        settings, store = Settings.of(model="majority", data=small_data), RunStore(Path("out"), None, None)
        run, path = train_model(settings, "run"), store.get_run_directory(settings).path
        load_model(run)
        assert "have changed" not in caplog.text
        scale[0] = 2.0
        assert store.get_run_directory(settings).path != path
        load_model(run)
        assert "scaled have changed" in caplog.text


def test_settings_are_passed_to_a_fitted_model_or_rejected(call, small_data):
    Path("short.py").write_text(FITTED)
    flags = "--model", "short.py:Short", "--data", small_data, "--out", "run"
    call(train.main, *flags, "--epochs", 5, "--lr", 0.06).assert_error("--epochs, --lr", "fit_settings")
    with pytest.raises(InputError, match=r"majority .* does not use lr$"):
        train_model(Settings.of(model="majority", data=small_data, lr=0.001))
    Path("short.py").write_text(
        FITTED.replace("seed", "seed, epochs").replace("[7]", "[epochs]") + "    fit_settings = ('epochs',)"
    )
    assert call(train.main, *flags, "--epochs", 5).status == 0
    assert load_model("run").weights["Short_size"] == 5
    assert RunFolder("run").config()["settings"].keys() & {"epochs", "lr"} == {"epochs"}


def test_a_nested_class_can_be_referenced():
    Path("nested.py").write_text(f"{HIGHWAY}\nclass Outer:\n    class Inner(Highway): pass\n")
    assert resolve_model_name("nested.py:Outer.Inner") == "Inner"


def test_a_nan_gradient_is_not_attributed_to_the_learning_rate(call, tiny):
    Path("cell.py").write_text("from nn_tree import relu, sqrt\n" + HIGHWAY.replace("z * u", "z * sqrt(relu(u))"))
    outcome = call(train.main, *tiny, "--model", CELL, "--out", "run")
    outcome.assert_error("non-finite output or gradient", status=1)
    assert "--lr" not in outcome.err
