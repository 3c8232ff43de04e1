"""Loads MXNet 1.9.1 without warnings, and on NumPy 1.26. No other module imports MXNet directly."""

import importlib.util
import os
import platform
import sys
import threading
import warnings
from collections.abc import Iterator, MutableMapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import UserFacingError

# The gradient tests pass with these settings. MXNET_EXEC_INPLACE_GRAD_SUM_CAP=2 is faster, but fails them.
_ENVIRONMENT_DEFAULTS = {
    # The matrices are small, so a second thread is a net loss. Use more cores for parallel runs.
    "OMP_NUM_THREADS": "1",
    "MXNET_ENGINE_TYPE": "NaiveEngine",
    "MXNET_USE_OPERATOR_TUNING": "0",
    "MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN": "100000",
    "MXNET_SUBGRAPH_VERBOSE": "0",
}

# Dependencies of libmxnet.so that its wheel lacks, with their paths in other installed wheels.
# On x86-64 the wheel has an OpenBLAS, which is two to three times slower on small matrices.
_OPENBLAS = "scipy_openblas32/lib/libopenblas_python.so"
_EXTERNAL_LIBRARIES = {
    "x86_64": {
        "libgomp.so.1": "scikit_learn.libs/libgomp*",
        "libquadmath.so.0": "numpy.libs/libquadmath*",
        "libopenblas.so.0": _OPENBLAS,
    },
    "aarch64": {
        "libgomp.so.1": "scikit_learn.libs/libgomp*",
        **dict.fromkeys(("libarmpl_lp64_mp.so", "libamath.so", "libastring.so"), _OPENBLAS),
    },
}
_STDERR_LOCK = threading.Lock()


class MXNetUnavailableError(UserFacingError, ImportError):
    """MXNet is not installed, or its shared library does not load."""

    def __init__(self, cause: object) -> None:
        super().__init__(
            f"MXNet cannot be loaded ({cause}). The compiled engine trains every model without it: use "
            f"{format_argument('engine', 'compiled')}. MXNet needs Python 3.10 to 3.12 on Linux or an Intel Mac, "
            "with `pip install mxnet==1.9.1 'numpy<2'`."
        )


def _find_library_files(pattern: str) -> list[Path]:
    return [path for directory in sys.path for path in sorted(Path(directory).glob(pattern))]


def _link_libraries(package: Path, directory: Path) -> Path:
    """Fill `directory` with symlinks to libmxnet.so and its dependencies, which it searches for in its directory."""
    links = {
        path.name: path for path in (*_find_library_files("scipy_openblas32/lib/lib*.so.*"), *package.glob("*.so*"))
    }
    for name, pattern in _EXTERNAL_LIBRARIES.get(platform.machine(), {}).items():
        if found := _find_library_files(pattern):
            links[name] = found[0]
    for name, path in links.items():
        (directory / name).symlink_to(path.resolve())
    return directory / "libmxnet.so"


@contextmanager
def _suppress_output() -> Iterator[None]:
    """Suppress Python warnings, and the output of MXNet's C++ code on standard error."""
    with _STDERR_LOCK, Path(os.devnull).open("w") as null_device, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        saved_descriptor = os.dup(2)
        try:
            os.dup2(null_device.fileno(), 2)
            yield
        finally:
            os.dup2(saved_descriptor, 2)
            os.close(saved_descriptor)


@contextmanager
def disable_fusion() -> Iterator[None]:
    """Disable operator fusion and common subexpression elimination while a graph is bound.

    The fused FullyConnected caches its weights, and therefore predicts with stale ones. Subexpression elimination makes
    gathers share their indices, on which the backward pass fails.
    """
    with (
        _suppress_output(),
        _override_item(os.environ, "MXNET_SUBGRAPH_BACKEND", "NONE"),
        _override_item(os.environ, "MXNET_ELIMINATE_COMMON_EXPR", "0"),
    ):
        yield


@contextmanager
def _override_item(mapping: MutableMapping[str, Any], key: str, value: Any) -> Iterator[None]:
    """Set `mapping[key]` to `value` within this context."""
    previous_item = {key: mapping[key]} if key in mapping else {}
    mapping[key] = value
    try:
        yield
    finally:
        del mapping[key]
        mapping.update(previous_item)


def _load_mxnet() -> Any:
    """Import and return MXNet, or raise MXNetUnavailableError."""
    spec = importlib.util.find_spec("mxnet")
    if spec is None or spec.origin is None:
        raise MXNetUnavailableError("it is not installed")
    if "OMP_NUM_THREADS" not in os.environ:
        threadpool_limits(1, "openmp")  # MXNet shares scikit-learn's OpenMP, which may have read the variable already
    os.environ.update({**_ENVIRONMENT_DEFAULTS, **os.environ})
    setattr(np, "bool", bool)  # noqa: B010  MXNet still uses this alias, which NumPy 1.24 removed
    try:
        from numpy.core._multiarray_umath import __cpu_features__

        with ExitStack() as stack:
            if sys.platform == "linux" and "MXNET_LIBRARY_PATH" not in os.environ:
                library = _link_libraries(Path(spec.origin).parent, Path(stack.enter_context(TemporaryDirectory())))
                stack.enter_context(_override_item(os.environ, "MXNET_LIBRARY_PATH", str(library)))
            if __cpu_features__.get("AVX512_SKX") and "OPENBLAS_CORETYPE" not in os.environ:
                # OpenBLAS dispatches on the CPU model, and selects slower kernels on a model that it predates.
                stack.enter_context(_override_item(os.environ, "OPENBLAS_CORETYPE", "SkylakeX"))
            # MXNet would spend over a second importing scikit-learn for one deprecated class.
            stack.enter_context(_override_item(sys.modules, "sklearn", sys.modules.get("sklearn")))
            stack.enter_context(_suppress_output())
            import mxnet

            mxnet.nd.waitall()  # starts the engine, which writes a log line
    except (ImportError, OSError, AttributeError, RuntimeError) as error:
        raise MXNetUnavailableError(error) from error
    return mxnet


mx = _load_mxnet()
Symbol = Any  # an mx.sym.Symbol; MXNet has no type information
NDArray = Any
