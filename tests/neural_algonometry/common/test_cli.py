"""Repeated flags, over every flag of every command, and closed pipes."""

import argparse
import errno
import importlib
from pathlib import Path

import pytest

from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.errors import InputError
from nn_tree import complete
from nn_tree.runs.input_paths import PATH_SETTINGS

ROOT = Path(__file__).parents[3]
COMMAND_MODULES = sorted(
    f"{path.parent.name}.{path.stem}"
    for package in ("neural_algonometry", "nn_tree", "benchmarks")
    for path in (ROOT / package).glob("*.py")
    if "\n@make_command\n" in path.read_text(encoding="utf-8")
)
# Of the single-valued flags that take free text, only these settings of `train` may be overridden.
TEXT_SETTINGS = {"model", "engine", "preset", "optimizer", "schedule", "split"}


def get_parsers(module_name, monkeypatch):
    """Return the command's parser and its subparsers, with no argument required."""
    parsers = []

    def capture_parser(parser, *_):
        parsers.append(parser)
        raise InputError("captured")

    with monkeypatch.context() as patch:
        patch.setattr(CommandParser, "parse_args", capture_parser)
        patch.setattr(CommandParser, "parse_intermixed_args", capture_parser)
        importlib.import_module(module_name).main([])
    for parser in parsers:
        for action in parser._actions:
            action.required = False
            if isinstance(action, argparse._SubParsersAction):
                parsers.extend(action.choices.values())
    return parsers


def test_commands_are_discovered_in_both_packages():
    assert {"neural_algonometry.check", "nn_tree.train"} <= set(COMMAND_MODULES)


@pytest.mark.parametrize("module_name", COMMAND_MODULES)
def test_every_repeated_flag_accumulates_overrides_a_setting_or_is_rejected(module_name, monkeypatch):
    parsers = get_parsers(module_name, monkeypatch)
    flags = [(parser, action) for parser in parsers for action in parser._actions if action.option_strings]
    flags = [(parser, action) for parser, action in flags if action.nargs != 0]
    assert flags
    for parser, action in flags:
        name = action.option_strings[0]
        first, second = list(action.choices or "12")[:2]

        def parse_values(*values, parser=parser, action=action, name=name):
            return getattr(parser.parse_args([f"{name}={value}" for value in values]), action.dest)

        if isinstance(parse_values(first), list):
            assert parse_values(first, second) == parse_values(first) + parse_values(second), name
            assert len(parse_values(first)) == 1, name  # the default is replaced, not extended
        elif action.choices or not isinstance(parse_values(first), str) or action.dest in TEXT_SETTINGS:
            assert action.dest not in PATH_SETTINGS
            assert parse_values(first, second) == parse_values(second), name
        else:
            assert parse_values(first, first) == first
            with pytest.raises(InputError, match=f"{name}.*'1'.*'2'"):
                parse_values(first, second)


def test_complete_rejects_a_second_file_also_under_an_abbreviated_flag(capsys):
    assert complete.main(["--score", "--file", "a.jsonl", "--fil=b.jsonl"]) == 2
    assert "'a.jsonl' and 'b.jsonl'" in capsys.readouterr().err


@pytest.mark.parametrize(("platform", "expected_status"), [("win32", 0), ("linux", 1)])
def test_einval_on_a_piped_stdout_is_a_closed_pipe_only_on_windows(run_python, platform, expected_status):
    program = f"""
import errno, sys
from neural_algonometry.common.cli import make_command

@make_command
def main(argv):
    sys.platform = {platform!r}
    raise OSError(errno.EINVAL, "Invalid argument")

sys.exit(main())
"""
    process = run_python("-c", program)
    assert (process.returncode, bool(process.stderr)) == (expected_status, bool(expected_status))


def test_einval_for_a_file_name_is_reported_on_windows(monkeypatch, capsys):
    @make_command
    def main(argv):
        raise OSError(errno.EINVAL, "Invalid argument", "a?.csv")

    monkeypatch.setattr("sys.platform", "win32")
    assert (main([]), capsys.readouterr().err) == (1, "error: a?.csv: Invalid argument\n")
