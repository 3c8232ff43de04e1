"""The engines by name, and the selection of one for a model. An engine is imported when it is first requested."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple, TypeVar

from neural_algonometry.common.errors import InputError

from ..models.interface import Weights
from ..models.trainable import TrainableModel
from .backend import Scorer
from .engine import Engine, UnsupportedModelError

ResultT = TypeVar("ResultT")


class EngineEntry(NamedTuple):
    """A registry entry: what must be known about an engine without importing it."""

    source: str  # "module:Class" of an Engine subclass
    trains: bool = True


ENGINES = {
    "mxnet": EngineEntry("nn_tree.engines.mxnet_engine:MXNetEngine"),
    "compiled": EngineEntry("nn_tree.engines.compiled.compiled_engine:CompiledEngine"),
    "numpy": EngineEntry("nn_tree.engines.numpy.numpy_engine:NumPyEngine", trains=False),
    # Last, so that it is the fallback only for the models that no other engine supports.
    "torch": EngineEntry("nn_tree.engines.pytorch.torch_engine:TorchEngine"),
}
TRAINING_ENGINE_NAMES = tuple(name for name, entry in ENGINES.items() if entry.trains)
REFERENCE_ENGINE = "mxnet"  # trains the paper's models by default, and trained every run that records no engine
FAST_ENGINE = "compiled"  # has the highest throughput, after a compilation delay
TORCH_ENGINE = "torch"  # the only one for PyTorch modules, and for devices other than the CPU
DEFAULT_INFERENCE_ENGINE = "numpy"  # has the lowest latency


def get_engine(name: str) -> Engine:
    """Return the engine registered as `name`, whether or not it is available."""
    if name not in ENGINES:
        raise InputError(f"unknown engine {name!r}: choose from {', '.join(ENGINES)}")
    engine_class: type[Engine] = resolve_name(ENGINES[name].source)
    return engine_class(name)


def select_training_engine(model: TrainableModel, requested: str | None = None) -> Engine:
    """Return the engine named `requested`, or by default the first available engine that supports `model`.

    The paper's six models prefer REFERENCE_ENGINE, and all others FAST_ENGINE. Raise InputError if none is suitable.
    """

    def validate_engine(engine: Engine) -> Engine:
        if not ENGINES[engine.name].trains:
            raise UnsupportedModelError(f"the {engine.name} engine does not train models")
        engine.validate_model(model)
        return engine

    if requested is not None:
        return validate_engine(get_engine(requested))
    prefers_reference = model.in_the_paper and get_engine(REFERENCE_ENGINE).is_available()
    return _call_with_fallback(validate_engine, model, REFERENCE_ENGINE if prefers_reference else FAST_ENGINE)


def create_scorer(
    model: TrainableModel, vocab_size: int, weights: Weights, engine_name: str = DEFAULT_INFERENCE_ENGINE
) -> Scorer:
    """Return a scorer on the engine `engine_name`, or on another one if that does not support `model`."""
    return _call_with_fallback(lambda engine: engine.create_scorer(model, vocab_size, weights), model, engine_name)


def create_state_reader(
    model: TrainableModel, vocab_size: int, weights: Weights, engine_name: str = DEFAULT_INFERENCE_ENGINE
) -> Scorer:
    """Return a function from a forest of expressions to the `h` of each root, (roots, H), on a supporting engine."""
    return _call_with_fallback(
        lambda engine: engine.create_state_reader(model, vocab_size, weights), model, engine_name
    )


def _call_with_fallback(action: Callable[[Engine], ResultT], model: TrainableModel, preferred_name: str) -> ResultT:
    """Return `action(engine)` for the engine `preferred_name`, or else the first available one that supports `model`.

    If there is none, raise the UnsupportedModelError of the preferred engine.
    """
    try:
        return action(get_engine(preferred_name))
    except UnsupportedModelError:
        for engine in (get_engine(name) for name in ENGINES if name != preferred_name):
            try:
                engine.validate_model(model)
                if engine.is_available():
                    return action(engine)
            except UnsupportedModelError:
                continue
        raise
