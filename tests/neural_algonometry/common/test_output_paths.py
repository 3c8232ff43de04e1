"""No command replaces a file without `--force`, or an input or a run's file even with it."""

import os
from pathlib import Path

import pytest

from neural_algonometry import InputError, discover, generate, read_examples
from neural_algonometry.common.atomic_writes import write_text
from neural_algonometry.common.bundled_data import METHOD_AXIOMS
from neural_algonometry.common.output_paths import check_outputs


@pytest.fixture(autouse=True)
def existing_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").mkdir()
    Path("run/config.json").write_text('{"format_version": 1, "settings": {}}')
    Path("input.csv").write_text("original")
    Path("soft.csv").symlink_to("input.csv")
    Path("weights").symlink_to("run/best.params")
    Path("alias").symlink_to("run")
    os.link("input.csv", "hard.csv")


@pytest.mark.parametrize("name", ["input.csv", "run/../input.csv", "soft.csv", "hard.csv"])
def test_input_is_rejected_under_any_name(name):
    check_outputs([name], force=True)
    with pytest.raises(InputError, match="exists; add force=True"):
        check_outputs([name])
    with pytest.raises(InputError, match="an input"):
        check_outputs([name], inputs=[None, "input.csv"], force=True)


@pytest.mark.parametrize("name", ["run/config.json", "run/results.json", "alias/dev_completion_9.json", "weights"])
def test_run_file_is_rejected_even_before_it_exists(name):
    with pytest.raises(InputError, match="file of the run"):
        check_outputs([name], force=True)


def test_new_files_streams_and_other_programs_configs_pass():
    os.mkfifo("pipe")
    Path("config.json").write_text('{"theme": "dark"}')
    streams = [None, "-", "/dev/null", "/dev/stdout", "pipe"] * 2
    check_outputs([*streams, "run/roc.png", "results.json", "new/directory/a.csv"], inputs=streams)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["run/a.png", "alias/a.png"], "two outputs"),
        (["run"], "is a directory"),
        (["input.csv/a/b.png"], "not a directory"),
    ],
)
def test_unwritable_path_is_rejected(outputs, message):
    with pytest.raises(InputError, match=message):
        check_outputs(outputs, force=True)


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_redirected_stdout_is_appended_to(name, capfd):
    os.write(1, b"before\n")
    write_text(name, "rows\n")
    os.write(1, b"after\n")
    assert capfd.readouterr().out == "before\nrows\nafter\n"


@pytest.mark.parametrize(("command", "flags"), [(generate, ["--size", "10"]), (discover, ["--expressions", "600"])])
def test_dataset_replaces_a_file_only_with_force(command, flags, capsys):
    assert command.main([*flags, "--out", "input.csv"]) == 2
    assert (Path("input.csv").read_text(), "add --force" in capsys.readouterr().err) == ("original", True)
    assert command.main([*flags, "--out", "run/results.json", "--force"]) == 2
    assert command.main([*flags, "--out", "input.csv", "--force"]) == 0
    assert read_examples("input.csv")


def test_the_default_axioms_are_an_input(monkeypatch, capsys):
    monkeypatch.setitem(METHOD_AXIOMS, "paper", Path("input.csv"))
    assert generate.main(["--out", "soft.csv", "--force"]) == 2
    assert "an input" in capsys.readouterr().err
