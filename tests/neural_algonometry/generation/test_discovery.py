from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import Verdict, parse_expression, read_examples, twin_key, write_examples
from neural_algonometry.discover import main
from neural_algonometry.generation.discovery import discover_identities
from neural_algonometry.generation.topics import draw_expression, draw_topic
from neural_algonometry.truth.oracle import judge_precisely


@pytest.fixture(scope="module")
def identities():
    return discover_identities(1500, seed=2)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_every_expression_parses_and_has_no_nonterminal(seed):
    rng = Random(seed)
    assert set(parse_expression(draw_expression(draw_topic(rng), rng)).extractVars()) <= set("xyz")


def test_half_are_true_none_is_a_twin_and_a_second_check_confirms_the_labels(identities):
    assert len(identities) > 200
    assert Counter(example.label for example in identities) == dict.fromkeys((0.0, 1.0), len(identities) // 2)
    assert len({twin_key(example.equation) for example in identities}) == len(identities)
    for equation, label, *_ in identities:
        assert judge_precisely(equation, seed=1) is (Verdict.TRUE if label else Verdict.FALSE)


def test_the_command_omits_the_twins_of_excluded_equations(identities, tmp_path):
    excluded_path, out = tmp_path / "excluded_path.jsonl", tmp_path / "out.csv"
    write_examples(
        excluded_path, [row._replace(equation=row.equation.replace_args(row.equation.args[::-1])) for row in identities]
    )
    assert main(["--expressions", "1500", "--seed", "2", "--exclude", str(excluded_path), "--out", str(out)]) == 0
    assert {twin_key(row.equation) for row in read_examples(out)}.isdisjoint(
        twin_key(row.equation) for row in identities
    )
    before = excluded_path.read_bytes()
    assert main(["--exclude", str(excluded_path), "--out", str(excluded_path)]) == 2
    assert excluded_path.read_bytes() == before


def test_one_seed_gives_one_file_whatever_the_hash_seed(run_python, tmp_path):
    for name in "12":
        flags = "--expressions", "500", "--out", str(tmp_path / f"{name}.jsonl")
        assert run_python("-m", "neural_algonometry.discover", *flags, env={"PYTHONHASHSEED": name}).returncode == 0
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()


@pytest.mark.parametrize(("count", "message"), [("0", "must be from 1"), ("1", "increase --expressions")])
def test_too_few_expressions_are_rejected(count, message, tmp_path, capsys):
    assert main(["--expressions", count, "--out", str(tmp_path / "out.jsonl")]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
