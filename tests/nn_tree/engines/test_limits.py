"""The limit on depth, in every command that reads equations."""

import json

import pytest

from neural_algonometry import audit, check, generate
from nn_tree import complete, draw, evaluate, reproduce, train, verify


def format_nested_sines(depth, argument="x"):
    return f"{'sin(' * depth}{argument}{')' * depth}"


@pytest.fixture
def commands(finished_run, tiny, small_data, tmp_path, monkeypatch):
    """A function from a depth to each command with its arguments, on a true equation of that depth."""
    monkeypatch.chdir(tmp_path)

    def build_commands(depth):
        equation = f"{format_nested_sines(depth)} = {format_nested_sines(depth)}"
        row = json.dumps({"equation": equation, "label": 1}) + "\n"
        (tmp_path / "deep.jsonl").write_text(row)
        (tmp_path / "mixed.jsonl").write_text(small_data.read_text() + row)
        (tmp_path / "axioms.txt").write_text(f"x + y = y + x\nx*1 = x\nx + 0 = x\n{equation}\n")
        run, table = ["--run", finished_run], ["--only", "table2", "--models", "majority", "--workers", 1]
        return {
            "check": (check, equation),
            "audit": (audit, "deep.jsonl", "--simplify-rows", 0),
            "generate": (generate, "--axioms", "axioms.txt", "--size", 20, "--out", "new.jsonl"),
            "train": (train, *tiny, "--epochs", 1, "--data", "mixed.jsonl", "--test-data", "deep.jsonl"),
            "evaluate": (evaluate, *run, "--data", "deep.jsonl"),
            "verify": (verify, *run, equation),
            "complete": (
                complete,
                *run,
                "--top",
                1,
                f"{format_nested_sines(depth, '_')} = {format_nested_sines(depth)}",
            ),
            "draw": (draw, equation, "--network", "network.svg"),
            "reproduce": (reproduce, *table, "--data", "mixed.jsonl", "--out", "reproduction"),
        }

    return build_commands


COMMAND_NAMES = ["check", "audit", "generate", "train", "evaluate", "verify", "complete", "draw", "reproduce"]


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_an_equation_200_levels_deep_works(name, commands, call):
    command, *argv = commands(200)[name]
    outcome = call(command.main, *argv)
    assert outcome.status == 0, outcome.err
    assert outcome.out or name == "draw"


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_an_equation_100_000_levels_deep_is_rejected(name, commands, call):
    command, *argv = commands(100_000)[name]
    call(command.main, *argv).assert_error("200 levels")
