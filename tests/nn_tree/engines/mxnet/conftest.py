import pytest

from nn_tree.engines.engine_registry import REFERENCE_ENGINE, get_engine

if not get_engine(REFERENCE_ENGINE).is_available():
    pytest.skip("MXNet does not load on this Python or platform", allow_module_level=True)
