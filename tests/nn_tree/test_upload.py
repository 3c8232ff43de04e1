"""`--sheet` on `train`, and `python -m nn_tree.upload`."""

import itertools
import json
import shlex
import shutil

import pytest

from nn_tree import RunFolder, train, upload
from nn_tree.experiments.sheet_log import RunLog
from tests.fake_google import ACCOUNT, URL, patch_google


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch_google(tmp_path, monkeypatch) as google:
        yield google


@pytest.fixture
def flags(fake):
    return "--sheet", URL, "--credentials", fake.credentials


def test_train_logs_one_row_and_a_run_named_as_a_formula_stays_text(fake, call, tiny, flags):
    assert call(train.main, *tiny, *flags, "--out", "=1+1").status == 0
    (record,), run = fake.records(), RunFolder("=1+1")
    assert {"stringValue": "=1+1"} in fake.tab.cells.values()
    assert (record["run"], record["model"], record["num_hidden"]) == ("=1+1", "lstmTreeInpOut", 6)
    assert record["test_symbolic_accuracy"] == run.results()["test"]["symbolic_accuracy"]
    assert record["validation_loss"] == run.metrics()[-1]["dev"]["loss"]
    assert "test_numeric_mse" not in record
    assert fake.credentials.name not in str(record) + run.config_file.read_text()


def test_no_absolute_path_is_uploaded_even_from_an_older_run(fake, call, flags, finished_run, tmp_path):
    old = RunFolder(shutil.copytree(finished_run, tmp_path / "runs" / "old"))
    config = old.config()
    config["settings"]["data"] = "/home/ada/set.jsonl"
    old.config_file.write_text(json.dumps(config))
    assert call(upload.main, old.path, finished_run, *flags).status == 0
    assert [record["run"] for record in fake.records()] == ["runs/old", "run"]
    assert fake.records()[0]["data"] == "set.jsonl"


def test_bad_access_is_reported_before_training(fake, call, tiny, flags, tmp_path):
    fake.role = "viewer"
    call(train.main, *tiny, *flags).assert_error(ACCOUNT)
    call(train.main, *tiny, *flags[:2], "--credentials", "absent.json").assert_error("absent.json: No such file")
    call(train.main, *tiny, *flags[:2]).assert_error("--credentials")
    call(train.main, *tiny, *flags[2:]).assert_error("--sheet")
    assert list(tmp_path.iterdir()) == [fake.credentials]


@pytest.mark.parametrize("failure", [429, 403, RuntimeError("a surprise")])
def test_a_later_failure_keeps_the_run_and_gives_the_command_that_logs_it(fake, call, tiny, flags, caplog, failure):
    fake.failures = itertools.chain([None, None], itertools.repeat(failure))
    outcome = call(train.main, *tiny[:2], *flags, "--model", "majority", "--out", "my run")
    assert (outcome.status, fake.records()) == (0, [])
    assert "Saved in my run" in outcome.out
    fake.failures = iter(())
    assert call(upload.main, *shlex.split(caplog.messages[-1].partition("python -m nn_tree.upload")[2])).status == 0
    assert [record["model"] for record in fake.records()] == ["majority"]


def test_upload_finds_finished_runs_below_a_directory_and_a_moved_run_keeps_its_row(fake, call, flags, finished_run):
    for name in ("all/a", "all/deeper/b", "all/unfinished"):
        shutil.copytree(finished_run, name)
    RunFolder("all/unfinished").results_file.unlink()
    other = RunFolder("all/deeper/b").config_file
    other.write_text(other.read_text().replace('"seed": 0', '"seed": 1'))
    assert call(upload.main, "all", *flags).out == "Logged all/a\nLogged all/deeper/b\n"
    shutil.move("all/a", "moved")
    RunLog(URL, fake.credentials).try_upload(RunFolder("moved"))
    assert [(record["run"], record["seed"]) for record in fake.records()] == [("moved", 0), ("all/deeper/b", 1)]


@pytest.mark.parametrize("name", ["config.json", "results.json", "metrics.jsonl"])
def test_upload_names_a_damaged_or_missing_run_before_it_writes(fake, call, flags, finished_run, name):
    (shutil.copytree(finished_run, RunFolder("damaged").path) / name).write_text("{")
    call(upload.main, finished_run, "damaged", *flags).assert_error(name)
    call(upload.main, finished_run, "absent", *flags).assert_error("absent: no such directory")
    assert fake.tab is None


def test_upload_fails_when_google_does(fake, call, flags, finished_run):
    fake.failures = itertools.repeat(503)
    call(upload.main, finished_run, *flags).assert_error("503", status=1)
