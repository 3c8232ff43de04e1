"""`python -m nn_tree.train`: its run directory, its input errors, and every kind of interruption."""

import errno
import json
import logging
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry import InputError, read_examples, write_examples
from neural_algonometry.common.bundled_data import BUNDLED_DATASETS
from nn_tree import RunFolder, Settings, evaluate, load_weights, train, train_model
from nn_tree.engines.engine_registry import FAST_ENGINE, REFERENCE_ENGINE, TORCH_ENGINE, get_engine
from nn_tree.training import run_results
from nn_tree.training.settings import OPTIMIZERS
from nn_tree.training.trainer import Trainer
from tests.nn_tree.harness import NETWORK_CLASSES, assert_same_weights

# Trains, saving after every epoch, and dies with no clean-up at the nth rename of a file, or the nth report of steps.
KILL_SCRIPT = """
import itertools, os, pathlib, signal, sys, time
from nn_tree import train
from nn_tree.engines.progress import TrainingProgress

moment, count, *flags = sys.argv[1:]
time.monotonic = itertools.count(step=1000).__next__
owner, method = (TrainingProgress, "record_steps") if moment == "step" else (pathlib.Path, "replace")
original, calls = getattr(owner, method), itertools.count(1)

def call_or_terminate(self, argument):
    if (moment == "step" or argument.name == moment) and next(calls) == int(count):
        os.kill(os.getpid(), signal.SIGTERM)  # unlike SIGKILL it is on every system, and nothing here handles it
    return original(self, argument)

setattr(owner, method, call_or_terminate)
sys.exit(train.main(flags))
"""
STOCHASTIC_FLAGS = ("--dropout", "0.3", "--symmetries", "--shuffle", "--seed", "5")


def read_weights(run_directory):
    return load_weights(RunFolder(run_directory).weights_file)


def drop_timings(records):
    return [{name: value for name, value in record.items() if "second" not in name} for record in records]


def assert_same_run(run_directory, expected):
    actual_run, expected_run = RunFolder(run_directory), RunFolder(expected)
    assert_same_weights(read_weights(run_directory), read_weights(expected))
    assert drop_timings([actual_run.results(), *actual_run.metrics()]) == drop_timings(
        [expected_run.results(), *expected_run.metrics()]
    )
    assert read_files(run_directory).keys() == read_files(expected).keys()


def read_files(run_directory):
    return {path.name: path.read_bytes() for path in run_directory.iterdir()}


@pytest.fixture(autouse=True)
def skip_plots(monkeypatch):
    """Drawing is most of a tiny run's time. `finished_run` and the commands in other processes still draw."""
    monkeypatch.setattr(run_results, "plot_curves", lambda run_directory: run_directory.plot_file.touch())


@pytest.fixture
def hide_mxnet(monkeypatch):
    return lambda: monkeypatch.setitem(sys.modules, "nn_tree.engines.mxnet", None)


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my run"


@pytest.fixture
def run(call, tiny, out):
    return lambda *flags: call(train.main, *tiny, "--out", out, *flags)


@pytest.fixture
def results(run):
    def run_to_results(*flags):
        outcome = run("--json", *flags)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run_to_results


@pytest.fixture(scope="module")
def uninterrupted_run(tmp_path_factory, tiny):
    """Return a function from an engine and an optimizer to an uninterrupted run with dropout and symmetries."""
    root = tmp_path_factory.mktemp("unbroken")

    def get_run_directory(engine, optimizer):
        out = root / engine / optimizer
        flags = [*tiny, *STOCHASTIC_FLAGS, "--engine", engine, "--optimizer", optimizer, "--out", str(out)]
        assert out.exists() or train.main(flags) == 0
        return out

    return get_run_directory


@pytest.fixture
def in_second_epoch(monkeypatch):
    """Return a function that schedules one call of `action(backend)`, after a step of a run's second epoch."""

    def patch_run_epoch(action):
        run_epoch, pending = Trainer.run_epoch, [action]

        def run_patched_epoch(trainer, after_steps):
            def on_steps(count):
                if len(trainer.history) == 1 and pending:
                    pending.pop()(trainer.backend)
                after_steps(count)

            return run_epoch(trainer, on_steps)

        monkeypatch.setattr(Trainer, "run_epoch", run_patched_epoch)

    return patch_run_epoch


def raise_sigint(_):
    signal.raise_signal(signal.SIGINT)


def test_the_run_directory_holds_what_scripts_rely_on(finished_run):
    run_directory = RunFolder(finished_run)
    config, results, metrics = run_directory.config(), run_directory.results(), run_directory.metrics()
    assert (config["settings"]["num_hidden"], config["seed"], config["versions"]["numpy"]) == (6, 0, np.__version__)
    assert len(config["sha256"]["data"]) == 64
    assert results["equations"] == {"train": 63, "dev": 9, "test": 24, "test_also_in_train": 0}
    assert results["test"]["numeric_mse"] is None
    assert results["train_equations_per_second"] == pytest.approx(63 / np.median([r["seconds"] for r in metrics[1:]]))
    assert [record["epoch"] for record in metrics] == [1, 2, 3]
    assert results["dev"]["accuracy"] == max(record["dev"]["accuracy"] for record in metrics)
    rows = [json.loads(line) for line in run_directory.predictions_file.read_text().splitlines()]
    assert results["test"]["accuracy"] == np.mean([(row["probability"] > 0.5) == row["label"] for row in rows])
    assert run_directory.plot_file.read_bytes().startswith(b"\x89PNG")


def test_the_command_creates_a_directory_and_reproduces_the_run_of_another_process(
    run_python, tiny, finished_run, tmp_path
):
    result = run_python("-m", "nn_tree.train", *tiny, cwd=tmp_path)
    (run_directory,) = (tmp_path / "runs").iterdir()
    assert result.returncode == 0
    assert all(
        word in result.stdout
        for word in ("accuracy", "precision", "recall", "depth 3", "published", run_directory.name)
    )
    assert "63 to train on" in result.stderr
    assert all(line.startswith(("Equations:", "epoch ", "Compiling")) for line in result.stderr.splitlines()), (
        result.stderr
    )
    assert_same_run(run_directory, finished_run)


@pytest.mark.parametrize("network_class", NETWORK_CLASSES)
def test_every_network_lowers_its_loss_and_reports_the_metrics_that_it_supports(results, out, network_class):
    metrics = results("--model", network_class.__name__, "--batch-size", 100, "--epochs", 6, "--dev-fraction", 0)[
        "test"
    ]
    losses = RunFolder(out).curves("train")["loss"]
    assert losses[-1] < losses[0]
    assert metrics["symbolic_accuracy"] is not None
    assert (metrics["function_evaluation_accuracy"] is not None) == (
        network_class.reads_numbers and not network_class.decodes
    )
    assert (metrics["numeric_mse"] is not None) == network_class.decodes


def test_the_seed_changes_the_weights_and_not_the_split(results, out, finished_run):
    def read_test_equations(run_directory):
        return [example.equation for example in read_examples(RunFolder(run_directory).predictions_file)]

    results("--seed", 1)
    assert read_test_equations(out) == read_test_equations(finished_run)
    assert not np.array_equal(*(read_weights(f)["lstmTreeInpOut_sin_h2h_1_weight"] for f in (out, finished_run)))


def test_the_test_file_is_used_whole_chooses_nothing_and_has_its_overlap_reported(results, out, small_data, caplog):
    examples, learned = read_examples(small_data), []
    for name, rows in (("a", examples[:10]), ("b", [row._replace(label=1 - row.label) for row in examples[:30]])):
        write_examples(f"{name}.csv", rows)
        sizes = results("--test-data", f"{name}.csv", "--out", name)["equations"]
        assert sizes == {"train": 84, "dev": 12, "test": len(rows), "test_also_in_train": len(rows)}
        learned.append(read_weights(name))
    assert_same_weights(*learned)
    assert "30 of the 30 test equations" in caplog.text


def test_depths_and_an_excluded_function_choose_the_test_set(results, out):
    sizes = results("--model", "nnTree", "--train-depth", 2, "--test-depth", 3, "--dev-fraction", 0)["equations"]
    assert (sizes["train"], sizes["test"]) == (36, 36)
    results("--exclude-func", "tan", "--test-fraction", 0, "--out", "tan")
    assert ["tan" in str(row.equation) for row in read_examples(RunFolder("tan").predictions_file)] == [True] * 18


def test_init_starts_from_the_given_weights(results, out, finished_run):
    results("--init", finished_run, "--lr", 1e-9, "--epochs", 1, "--seed", 9)
    assert_same_weights(read_weights(out), read_weights(finished_run), atol=1e-6)


@pytest.mark.parametrize("model", ["lstmTreeInpOutMSE", "lstmChain"])
def test_an_equation_200_levels_deep_trains_and_is_evaluated(results, call, out, model):
    Path("deep.csv").write_text(f"equation,label\n{'sin(' * 200}x{')' * 200} = x,0\nx + 0 = x,1\n")
    trained = results("--model", model, "--data", "deep.csv", "--test-data", "deep.csv", "--dev-fraction", 0)["test"]
    assert trained["by_depth"]["201"]["count"] == 1
    scored = json.loads(call(evaluate.main, "--run", out, "--data", "deep.csv", "--json").out)
    assert scored.items() >= {"model": model, **trained}.items()


def test_more_variables_than_the_papers_five_widen_the_vocabulary(results, call, out):
    Path("wide.csv").write_text("equation,label\na+b+c+u+v+w+x = x+w+v+u+c+b+a,1\nx = y,0\n")
    results("--data", "wide.csv", "--test-fraction", 0, "--dev-fraction", 0)
    assert call(evaluate.main, "--run", out / "best.params", "--data", "wide.csv").status == 0


# Engines.


def test_the_run_and_the_closing_line_name_the_engine(run, out, engine):
    assert f"on the {engine} engine" in run("--engine", engine).out.splitlines()[-1]
    for record in (RunFolder(out).config(), RunFolder(out).results()):
        assert record["engine"] == engine
        assert ("mxnet" in record["versions"], "numba" in record["versions"]) == (
            engine == REFERENCE_ENGINE,
            engine == FAST_ENGINE,
        )


def test_the_default_engine_is_recorded_as_the_one_that_ran(small_data, out):
    run_directory = train_model(Settings.of(data=small_data, num_hidden=6, epochs=1), out)
    assert run_directory.config()["settings"]["engine"] is None
    assert (
        run_directory.config()["engine"]
        == run_directory.results()["engine"]
        == (REFERENCE_ENGINE if get_engine(REFERENCE_ENGINE).is_available() else FAST_ENGINE)
    )


def test_a_baseline_has_no_engine(call, small_data, out, hide_mxnet):
    hide_mxnet()
    outcome = call(train.main, "--data", small_data, "--out", out, "--model", "majority", "--engine", REFERENCE_ENGINE)
    assert (outcome.status, RunFolder(out).config()["engine"], RunFolder(out).results()["engine"]) == (0, None, None)
    assert "engine" not in outcome.out.splitlines()[-1].partition(", after")[2]


def test_asking_for_a_missing_mxnet_is_rejected_before_the_data_is_read(run_python, out):
    program = "import sys; sys.modules['mxnet'] = None; from nn_tree import train; sys.exit(train.main())"
    process = run_python("-c", program, "--engine", REFERENCE_ENGINE, "--data", "never read.jsonl", "--out", out)
    (line,) = process.stderr.splitlines()
    assert line.startswith("error: MXNet cannot be loaded")
    assert "--engine compiled" in line
    assert (process.returncode, out.exists()) == (1, False)


@pytest.mark.needs_mxnet
@pytest.mark.parametrize(
    ("first", "flags", "second"),
    [
        (REFERENCE_ENGINE, ["--engine", FAST_ENGINE], FAST_ENGINE),
        (FAST_ENGINE, ["--engine", REFERENCE_ENGINE], REFERENCE_ENGINE),
        (REFERENCE_ENGINE, [], FAST_ENGINE),
        pytest.param(TORCH_ENGINE, ["--engine", FAST_ENGINE], FAST_ENGINE, marks=pytest.mark.needs_torch),
    ],
    ids=["to compiled", "to mxnet", "mxnet is gone", "from torch"],
)
def test_another_engine_resumes_a_run_with_a_warning(
    run, call, out, finished_run, in_second_epoch, hide_mxnet, caplog, first, flags, second
):
    in_second_epoch(raise_sigint)
    assert run("--engine", first).status == 130
    if not flags:
        hide_mxnet()
    assert call(train.main, "--resume", "--out", out, *flags).status == 0
    assert f"It continues on the {second} one" in caplog.text
    assert ("does not load here" in caplog.text) == (not flags)
    config = RunFolder(out).config()
    assert config["engine"] == RunFolder(out).results()["engine"] == second
    assert [(each["engine"], each["last_epoch"]) for each in config["earlier_engines"]] == [(first, 1)]
    losses = RunFolder(out).curves("train")["loss"]
    assert len(losses) == 3
    assert losses[2] < losses[0]


@pytest.mark.needs_mxnet
def test_an_engine_that_trains_no_epoch_is_not_recorded(call, out, finished_run):
    RunFolder(shutil.copytree(finished_run, out)).results_file.unlink()
    assert call(train.main, "--resume", "--out", out, "--engine", REFERENCE_ENGINE).status == 0
    assert_same_run(out, finished_run)


# Interruptions.


@pytest.fixture
def assert_resumes_after_kill(run_python, tiny, run, out, uninterrupted_run):
    def check_resume(engine, optimizer, moment, count):
        flags = [*STOCHASTIC_FLAGS, "--engine", engine, "--optimizer", optimizer]
        killed = run_python("-c", KILL_SCRIPT, moment, count, *tiny, *flags, "--out", out)
        assert abs(killed.returncode) == signal.SIGTERM, killed.stderr
        assert not RunFolder(out).is_finished
        assert run(*flags, "--resume").status == 0
        assert_same_run(out, uninterrupted_run(engine, optimizer))

    return check_resume


def test_a_killed_run_resumes_to_the_uninterrupted_one(assert_resumes_after_kill, engine):
    assert_resumes_after_kill(engine, "adam", "step", 3)


@pytest.mark.parametrize("engine", [pytest.param(REFERENCE_ENGINE, marks=pytest.mark.needs_mxnet), FAST_ENGINE])
def test_a_run_that_is_killed_while_it_saves_weights_resumes(assert_resumes_after_kill, engine):
    assert_resumes_after_kill(engine, "rmsprop", "best.params", 2)


@pytest.mark.parametrize(("file", "count"), [("config.json", 1), ("resume.npz", 2), ("results.json", 1)])
def test_a_kill_while_a_file_is_written_loses_nothing(assert_resumes_after_kill, file, count):
    assert_resumes_after_kill(FAST_ENGINE, "adam", file, count)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_ctrl_c_says_how_to_resume_and_that_works(
    run, call, out, uninterrupted_run, in_second_epoch, engine, optimizer, caplog
):
    expected, handler = uninterrupted_run(engine, optimizer), signal.getsignal(signal.SIGINT)
    in_second_epoch(raise_sigint)
    stopped = run(*STOCHASTIC_FLAGS, "--engine", engine, "--optimizer", optimizer)
    assert (stopped.status, stopped.out, len(RunFolder(out).metrics())) == (130, "", 1)
    assert signal.getsignal(signal.SIGINT) is handler
    assert call(train.main, *shlex.split(stopped.err.partition("python -m nn_tree.train")[2])).status == 0
    assert "Resuming after epoch 1" in caplog.text
    assert_same_run(out, expected)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_keeps_the_last_checkpoint(run, out, finished_run, in_second_epoch):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    in_second_epoch(lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1])))
    try:
        outcome = run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    outcome.assert_error(os.strerror(errno.EFBIG), "last good checkpoint", "--resume", status=1)
    assert len(RunFolder(out).metrics()) == 1
    assert read_weights(out)
    assert not list(out.glob(".*"))
    assert run("--resume").status == 0
    assert_same_run(out, finished_run)


def test_a_loss_that_turns_nan_keeps_the_last_checkpoint(run, out, in_second_epoch, engine):
    def set_weights_to_nan(backend):
        backend.restore_state(
            {name: array * np.nan for name, array in backend.get_weights().items()}, backend.get_optimizer_state()
        )

    in_second_epoch(set_weights_to_nan)
    run("--engine", engine).assert_error("NaN", "epoch 2", "last good checkpoint", status=1)
    assert [record["epoch"] for record in RunFolder(out).metrics()] == [1]
    assert all(np.isfinite(value).all() for value in read_weights(out).values())
    assert not RunFolder(out).is_finished


def test_a_rate_that_diverges_is_reported(run):
    run("--optimizer", "sgd", "--lr", 1e30, "--wd", 1e30).assert_error("lower --lr", status=1)


def test_a_damaged_checkpoint_is_reported(run, out, in_second_epoch):
    in_second_epoch(raise_sigint)
    run()
    saved = RunFolder(out).resume_file
    content = saved.read_bytes()
    middle, directory = len(content) // 2, content.rindex(b"PK\x01\x02")
    for damaged in (
        b"",
        content[:middle],
        content[:middle] + bytes(500) + content[middle + 500 :],
        content[: directory + 10] + b"\x63" + content[directory + 11 :],  # an unknown compression
    ):
        saved.write_bytes(damaged)
        run("--resume").assert_error(saved, "damaged")


# Invalid input.


@pytest.fixture
def assert_flags_rejected(run, out, caplog):
    def check_flags(flags, *fragments):
        with caplog.at_level(logging.INFO):
            run(*flags).assert_error(*fragments)
        assert not caplog.messages  # they would be further lines
        assert not out.exists()

    return check_flags


@pytest.mark.parametrize(
    "flags",
    [
        *[("--lr", value) for value in ("0", "-1", "nan", "inf", "fast", "1e300")],
        *[("--train-depth", value) for value in ("0", "3-1", "two", "1-99999999999", "")],
        *[(name, "") for name in ("--data", "--test-data", "--init", "--out")],
        ("--wd", "-1"),
        ("--wd", "1e300"),
        ("--epochs", "0"),
        ("--epochs", "1.5"),
        ("--batch-size", "0"),
        ("--num-hidden", "100000"),
        ("--dropout", "1"),
        ("--seed", "-1"),
        ("--test-fraction", "1"),
        ("--model", "lstm"),
        ("--preset", "fast"),
        ("--optimizer", "lion"),
        ("--engine", "jax"),
        ("--exclude-func", "gamma"),
        ("--learning-rate", "1"),
    ],
    ids=" ".join,
)
def test_a_bad_flag_is_reported(assert_flags_rejected, flags):
    assert_flags_rejected(flags, flags[0])


ROW = '{"equation": "x = x", "label": 1}\n'


@pytest.mark.parametrize("flag", ["--data", "--test-data"])
@pytest.mark.parametrize(
    ("content", "fragments"),
    [
        (None, ["No such file"]),
        ("", ["no equations"]),
        (ROW + ROW[:20], ["line 2"]),
        ('[[{"equation": {"func": "Equality,One,#,#,On', []),
        ("\x89PNG\r\n\x1a\n\0\0", ["not UTF-8 text"]),
        ('{"name": "a package"}', ["line 1"]),
        (ROW + ROW.replace("x =", "erf(x) ="), ["line 2", "erf"]),
        (ROW + ROW.replace("x =", "sin(x, y) ="), ["line 2", "1 argument, not 2"]),
        (ROW + ROW.replace("1", '"maybe"'), ["line 2", "label"]),
        (ROW + '{"equation": "y = y"}', ["line 2", "label"]),
        (ROW * 9 + ROW.replace("x =", f"{'9' * 50} ="), ["line 10", "digits"]),
        (ROW + ROW.replace("x =", f"{'sin(' * 201}x{')' * 201} ="), ["line 2", "200"]),
    ],
    ids=range(12),
)
def test_a_bad_data_file_is_reported_with_its_line_and_cause(assert_flags_rejected, flag, content, fragments):
    if content is not None:
        Path("bad.jsonl").write_text(content)
    assert_flags_rejected([flag, "bad.jsonl"], "bad.jsonl", *fragments)


@pytest.mark.parametrize(("flag", "split"), [("--train-depth", "training"), ("--test-depth", "test")])
def test_an_empty_split_is_reported(assert_flags_rejected, flag, split):
    assert_flags_rejected(["--model", "lstmTree", flag, 9], "small.jsonl", f"the {split} split is empty")


def test_a_decoder_with_only_false_evaluations_has_an_empty_split(assert_flags_rejected):
    Path("false.csv").write_text("equation,label\n" + "sin(0.52) = 0.90,0\n" * 8)
    assert_flags_rejected(["--model", "nnTreeInpOutMSE", "--data", "false.csv"], "false.csv", "training split is empty")


@pytest.mark.parametrize(
    ("flags", "fragments"),
    [
        (["--model", "nnTree"], "--model lstmTreeInpOut"),
        (["--num-hidden", 7], "--num-hidden 6"),
        (["--model", "majority"], "needs a network"),
        (["--init", "nowhere"], "nowhere: No such file"),
    ],
)
def test_initial_weights_that_do_not_fit_are_reported(assert_flags_rejected, finished_run, flags, fragments):
    assert_flags_rejected(["--init", finished_run, *flags], fragments)


def test_out_must_be_a_directory(assert_flags_rejected, small_data):
    assert_flags_rejected(["--out", small_data], small_data, "directory")


def test_a_run_is_never_overwritten_and_resumes_only_as_it_was(run, call, out, finished_run, small_data):
    shutil.copytree(finished_run, out)
    run().assert_error(out, "already holds a run")
    run("--resume", "--lr", 0.5).assert_error("--lr was 0.01, and is now 0.5")
    run("--resume", "--test-data", small_data).assert_error("--test-data differs")
    shutil.copy(small_data, "moved.jsonl")
    assert run("--resume", "--data", "moved.jsonl").status == 0
    Path("moved.jsonl").write_text(small_data.read_text().replace('"label": 1', '"label": 0', 1))
    run("--resume", "--data", "moved.jsonl").assert_error("--data differs")
    call(train.main, "--resume").assert_error("--out")
    assert read_files(out) == read_files(finished_run)


def test_resuming_a_directory_with_no_run_does_not_train_the_default_model(call, out):
    call(train.main, "--resume", "--out", out).assert_error(out, "no run to resume")
    assert not out.exists()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("config.json", '"format_version": 1', '"format_version": 2'),
        ("config.json", '"lr": 0.01', '"lr": "fast"'),
        ("config.json", "{", ""),
        ("config.json", '\n  "engine": "compiled"', '\n  "engine": "jax"'),
        ("results.json", '"test"', '"tset"'),
    ],
)
def test_a_damaged_run_directory_is_reported(call, out, finished_run, name, old, new):
    shutil.copytree(finished_run, out)
    (out / name).write_text((out / name).read_text().replace(old, new, 1))
    call(train.main, "--resume", "--out", out).assert_error("lr must be a number, not 'fast'" if "lr" in old else name)


def test_lstm_tree_learns_the_authors_split(call, out, upstream):
    files = "--data", upstream / "restrainData.json", "--test-data", upstream / "restestData.json"
    outcome = call(train.main, *files, "--model", "lstmTree", "--engine", FAST_ENGINE, "--out", out, "--json")
    assert json.loads(outcome.out)["test"]["symbolic_accuracy"] > 0.9


def test_rows_of_other_depths_are_counted(results, caplog):
    results("--train-depth", 2, "--test-depth", 2)
    assert "36 of the 96 rows of small.jsonl (37.5%) are left out: their depth (3)" in caplog.text


@pytest.mark.parametrize("data", [None, "/an/old/install/paper_scale.jsonl"])
@pytest.mark.parametrize("by_command", [True, False])
def test_a_run_on_an_earlier_default_set_resumes_by_its_hash(
    run, call, out, finished_run, small_data, in_second_epoch, monkeypatch, data, by_command
):
    in_second_epoch(raise_sigint)
    assert run().status == 130
    config = RunFolder(out).config()
    del config["presets_version"]
    config["settings"] |= {"data": data, "train_depth": None, "test_depth": None}
    RunFolder(out).config_file.write_text(json.dumps(config))
    monkeypatch.setitem(BUNDLED_DATASETS, "hard", small_data)
    if by_command:
        assert call(train.main, "--resume", "--out", out).status == 0
    else:
        given = {name: value for name, value in config["settings"].items() if value is not None}
        train_model(Settings.of(**given), out, resume=True)
    assert_same_run(out, finished_run)


def test_errors_name_arguments_and_not_flags_for_python_callers(finished_run):
    settings = RunFolder(finished_run).config()["settings"]
    with pytest.raises(InputError, match=r"add resume=True to continue it, or choose another out$"):
        train_model(Settings.of(**settings), finished_run)
    with pytest.raises(InputError, match="resume: lr was"):
        train_model(Settings.of(**{**settings, "lr": 0.5}), finished_run, resume=True)
