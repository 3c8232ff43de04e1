"""A run's files are never replaced, an unfinished run says so, and a run names no absolute path."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from neural_algonometry.common.bundled_data import BUNDLED_DATASETS
from neural_algonometry.common.output_paths import check_outputs
from nn_tree import RunFolder, complete, draw, evaluate, load_model, train, verify


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, small_data):
    monkeypatch.chdir(tmp_path)
    Path("project/sets").mkdir(parents=True)
    shutil.copy(small_data, "project/sets/small.jsonl")


@pytest.fixture
def run(finished_run):
    return RunFolder(shutil.copytree(finished_run, "run"))


@pytest.fixture
def create_unfinished_run(call):
    """Return a function that trains a baseline, and then deletes results.json, which marks the run as finished."""

    def create_run(*flags, out="project/runs/a"):
        assert call(train.main, "--model", "majority", *flags, "--out", out).status == 0
        RunFolder(out).results_file.unlink()
        return RunFolder(out)

    return create_run


def test_every_file_of_a_run_is_guarded(run):
    for file in run.path.iterdir():
        with pytest.raises(ValueError, match="file of the run"):
            check_outputs([file], force=True)


def test_no_flag_destroys_weights_or_data(call, run, small_data, monkeypatch):
    weights = run.weights_file.read_bytes()
    Path("bare.params").write_bytes(weights)
    monkeypatch.setattr(evaluate, "PRETRAINED_MODEL", Path("bare.params"))
    monkeypatch.setitem(BUNDLED_DATASETS, "hard", Path("project/sets/small.jsonl"))
    for flags, message in [
        (["--predictions", run.weights_file], "file of the run"),
        (["--roc", run.plot_file, "--run", run.path], "file of the run"),
        (["--predictions", "bare.params"], "an input"),
        (["--predictions", "project/sets/small.jsonl"], "an input"),
        (["--predictions", "a.png", "--roc", "./a.png"], "two outputs"),
    ]:
        call(evaluate.main, "--data", "hard", "--force", *flags).assert_error(message)
    assert run.weights_file.read_bytes() == Path("bare.params").read_bytes() == weights


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (evaluate, ["--run", "run", "--data", "project/sets/small.jsonl", "--roc"]),
        (evaluate, ["--run", "run", "--data", "project/sets/small.jsonl", "--predictions"]),
        (verify, ["--run", "run", "x = x", "--plot"]),
        (draw, ["x = x", "--tree"]),
        (draw, ["x = x", "--network"]),
    ],
)
def test_a_file_is_replaced_only_by_force(call, run, command, flags):
    Path("mine.svg").write_text("mine")
    call(command.main, *flags, "mine.svg").assert_error("mine.svg", "--force")
    assert Path("mine.svg").read_text() == "mine"
    assert call(command.main, *flags, "mine.svg", "--force").status == 0
    assert Path("mine.svg").read_text() != "mine"


def test_only_the_runs_temporary_files_are_removed(run):
    user_files = {".partial-notes", ".partial-2024-notes", ".partial-old-best.params"}
    for name in (*user_files, ".partial-77-best.params"):
        (run.path / name).touch()
    with run.acquire_lock():
        pass
    assert {path.name for path in run.path.glob(".*")} == user_files


def test_only_one_process_can_lock_a_run_directory(call, create_unfinished_run, run_python):
    run = create_unfinished_run("--data", "project/sets/small.jsonl")
    with run.acquire_lock():
        call(train.main, "--resume", "--out", run.path).assert_error("another process")
        other = run_python(
            "-c", "import nn_tree, sys\nwith nn_tree.RunFolder(sys.argv[1]).acquire_lock(): pass", run.path
        )
        assert "another process" in other.stderr
    assert call(train.main, "--resume", "--out", run.path).status == 0


def test_every_command_warns_once_about_an_unfinished_run(call, run, tiny, small_data, caplog):
    def count_warnings(*command):
        caplog.clear()
        assert call(*command).status == 0
        return sum("the run is unfinished" in message for message in caplog.messages)

    assert count_warnings(verify.main, "--run", run.path, "x = x") == 0
    run.results_file.unlink()
    Path("link.params").symlink_to(run.weights_file)
    for name in (run.path, run.weights_file, "link.params"):
        assert count_warnings(verify.main, "--run", name, "x = x") == 1
    assert count_warnings(complete.main, "--run", run.path, "sin(_) = 0.52") == 1
    assert count_warnings(evaluate.main, "--run", run.path, "--data", small_data) == 1
    assert count_warnings(train.main, *tiny, "--epochs", 1, "--init", run.path, "--out", "next") == 1
    assert not any('"/' in path.read_text() for path in Path("next").glob("*.json"))
    run.weights_file.unlink()
    with pytest.raises(ValueError, match="unfinished, and has saved no weights"):
        load_model(run.path)


def test_python_callers_get_the_line_on_standard_error(run, run_python):
    run.results_file.unlink()
    process = run_python("-c", "import nn_tree; nn_tree.load_model('run')")
    assert (process.stdout, process.stderr.count("run: the run is unfinished")) == ("", 1)


@pytest.mark.parametrize("absolute", [False, True], ids=["today", "release 1.0.0"])
@pytest.mark.parametrize("moved", [None, "project", "project/runs/a"])
def test_a_run_resumes_from_any_directory_though_it_has_moved(
    call, create_unfinished_run, tmp_path, monkeypatch, moved, absolute
):
    data = tmp_path / "project/sets/small.jsonl"
    run = create_unfinished_run("--data", data, "--test-data", data)
    config = run.config()
    assert config["settings"]["data"] == config["settings"]["test_data"] == "../../sets/small.jsonl"
    if absolute:
        config["settings"] |= {"data": str(data), "test_data": str(data)}
        run.config_file.write_text(json.dumps(config))
    if moved:
        shutil.move(moved, "project/b" if moved != "project" else "renamed")
    out = tmp_path / {None: "project/runs/a", "project": "renamed/runs/a", "project/runs/a": "project/b"}[moved]
    monkeypatch.chdir("/")
    assert call(train.main, "--resume", "--out", out).status == 0
    assert RunFolder(out).is_finished


def test_a_bundled_dataset_and_a_file_at_home_are_stored_without_their_directories(
    call, create_unfinished_run, tmp_path, monkeypatch
):
    monkeypatch.setitem(
        BUNDLED_DATASETS, "hard", Path(shutil.copy("project/sets/small.jsonl", tmp_path / "hard.jsonl"))
    )
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "project"))
    settings = create_unfinished_run("--data", "hard", "--test-data", "project/sets/small.jsonl", out="a").config()[
        "settings"
    ]
    assert (settings["data"], settings["test_data"]) == ("hard", "~/sets/small.jsonl")
    monkeypatch.chdir("/")
    assert call(train.main, "--resume", "--out", tmp_path / "a").status == 0


def test_changed_or_missing_data_is_reported(call, create_unfinished_run):
    data = Path("project/sets/small.jsonl")
    out = create_unfinished_run("--data", data).path
    data.write_text(data.read_text().replace('"label": 1', '"label": 0', 1))
    call(train.main, "--resume", "--out", out).assert_error("--data differs")
    data.unlink()
    call(train.main, "--resume", "--out", out).assert_error("--data is no longer at ../../sets/small.jsonl")


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="this system gives a pipe no path")
def test_the_hash_of_a_pipe_is_of_the_bytes_that_were_read(call, create_unfinished_run, small_data):
    with subprocess.Popen(["cat", small_data], stdout=subprocess.PIPE) as cat:
        run = create_unfinished_run("--data", f"/dev/fd/{cat.stdout.fileno()}")
    assert run.config()["sha256"]["data"] == hashlib.sha256(small_data.read_bytes()).hexdigest()
    call(train.main, "--resume", "--out", run.path).assert_error("--data came through a pipe")
    assert call(train.main, "--resume", "--out", run.path, "--data", small_data).status == 0
