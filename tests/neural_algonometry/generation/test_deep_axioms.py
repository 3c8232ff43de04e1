import pytest

from neural_algonometry import generate_set
from neural_algonometry.generate import main

AXIOMS = ["x + y = y + x", "x*1 = x", "sin(x)**2 + cos(x)**2 = 1"]


@pytest.mark.parametrize("method", ["paper", "hard"])
def test_an_axiom_deeper_than_max_depth_is_reported(method, caplog):
    generate_set(20, 4, method=method, axioms=AXIOMS)
    generate_set(20, 3, method=method)
    assert caplog.messages == []
    generate_set(20, 3, method=method, axioms=AXIOMS)
    assert caplog.messages == [
        "Axioms deeper than max_depth=3 cannot appear in the dataset: "
        "sin(var_0)**2 + cos(var_0)**2 = 1 (depth 4). max_depth=4 admits them."
    ]


def test_the_command_reports_deep_axioms_of_the_user_only(tmp_path, caplog):
    (tmp_path / "axioms.txt").write_text("\n".join(AXIOMS))
    arguments = ["--size", "20", "--max-depth", "3", "--force", "--out", str(tmp_path / "equations.jsonl")]
    assert (main(arguments), caplog.messages) == (0, [])
    assert main([*arguments, "--axioms", str(tmp_path / "axioms.txt")]) == 0
    assert "deeper than --max-depth 3" in caplog.text
