import pytest

from nn_tree.engines.engine_registry import DEFAULT_INFERENCE_ENGINE, FAST_ENGINE, REFERENCE_ENGINE, TORCH_ENGINE


@pytest.fixture(
    params=[
        pytest.param(REFERENCE_ENGINE, marks=pytest.mark.needs_mxnet),
        FAST_ENGINE,
        DEFAULT_INFERENCE_ENGINE,
        pytest.param(TORCH_ENGINE, marks=pytest.mark.needs_torch),
    ]
)
def any_engine(request):
    """The name of each engine that supports inference."""
    return request.param
