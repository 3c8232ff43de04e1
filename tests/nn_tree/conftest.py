import itertools
import json
from typing import NamedTuple

import pytest

from nn_tree.engines.engine_registry import FAST_ENGINE, REFERENCE_ENGINE, TORCH_ENGINE


@pytest.fixture(
    params=[
        pytest.param(REFERENCE_ENGINE, marks=pytest.mark.needs_mxnet),
        FAST_ENGINE,
        pytest.param(TORCH_ENGINE, marks=pytest.mark.needs_torch),
    ]
)
def engine(request):
    """The name of each training engine."""
    return request.param


class Outcome(NamedTuple):
    """The exit status, standard output and standard error of a command."""

    status: int
    out: str
    err: str

    def assert_error(self, *fragments, status=2):
        """Assert exit `status`, no standard output, and one error line that contains each of `fragments`."""
        assert (self.status, self.out) == (status, ""), self.err
        (line,) = self.err.splitlines()
        assert line.startswith("error: ")
        for fragment in fragments:
            assert str(fragment) in line


def remove_overridden_paths(args):
    """Keep only the last `--data`, `--init` and `--out`: fixtures give defaults, and a command rejects two paths."""
    indices = {i for i, arg in enumerate(args) if arg in ("--data", "--init", "--out") and arg in args[i + 1 :]}
    return [arg for index, arg in enumerate(args) if not {index, index - 1} & indices]


@pytest.fixture
def call(capfd):
    """Run a command's `main` in this process."""

    def call_main(main, *args):
        capfd.readouterr()
        status = main(remove_overridden_paths([str(arg) for arg in args]))
        return Outcome(status, *capfd.readouterr())

    return call_main


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    """A labelled file of 72 symbolic equations, of depths 2 and 3, and 24 function evaluations."""
    rows = []
    for a, b in itertools.product("xy2", "z35"):
        for truth, other in ((1, b), (0, "7")):
            rows += [
                (f"{a} + {b} = {other} + {a}", truth),
                (f"{a} * {b} = {other} * {a}", truth),
                (f"sin({a} + {b}) = sin({other} + {a})", truth),
                (f"tan({a}) * {b} = {other} * tan({a})", truth),
            ]
    for cents in range(11, 131, 10):
        rows += [(f"{cents / 100:.2f} + 1.02 = {cents / 100 + 2.02 - truth:.2f}", truth) for truth in (0, 1)]
    path = tmp_path_factory.mktemp("data") / "small.jsonl"
    path.write_text("".join(json.dumps({"equation": text, "label": label}) + "\n" for text, label in rows))
    return path


@pytest.fixture(scope="session")
def tiny(small_data):
    """The flags of a very short run. Later flags override them; `--data` only through `call`."""
    sizes = ["--num-hidden", 6, "--epochs", 3, "--batch-size", 32, "--test-fraction", 0.25, "--dev-fraction", 0.125]
    model = ["--model", "lstmTreeInpOut", "--engine", FAST_ENGINE, "--lr", 0.01]
    return [str(flag) for flag in ("--data", small_data, *model, *sizes)]


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory, tiny):
    """A shared, finished run directory. Copy it before modifying it."""
    from nn_tree import train

    run_directory = tmp_path_factory.mktemp("finished") / "run"
    assert train.main([*tiny, "--out", str(run_directory)]) == 0
    return run_directory
