import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
UPSTREAM_DIRECTORY = Path(os.environ.get("NEURAL_ALGONOMETRY_UPSTREAM", ROOT.parent / "shared" / "upstream")).resolve()
os.environ["NEURAL_ALGONOMETRY_UPSTREAM"] = str(UPSTREAM_DIRECTORY)  # so that no test downloads a published dataset

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("needs_mxnet"):
        from nn_tree.engines.engine_registry import REFERENCE_ENGINE, get_engine

        if not get_engine(REFERENCE_ENGINE).is_available():
            pytest.skip("MXNet does not load on this Python or platform")
    if item.get_closest_marker("needs_torch") and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")


@pytest.fixture(scope="session")
def upstream():
    """The directory of the authors' files, which have no licence and so are not in this repository."""
    if not UPSTREAM_DIRECTORY.is_dir():
        pytest.skip("the authors' unlicensed files are absent: set NEURAL_ALGONOMETRY_UPSTREAM to their folder")
    return UPSTREAM_DIRECTORY


@pytest.fixture(scope="session")
def run_python():
    """Run `python ARGS...` in a new process, as a user would."""

    def run(*args, env=None, **options):
        environment = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
        command = [sys.executable, *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300, **options)

    return run
