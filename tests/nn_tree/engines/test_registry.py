"""The engine registry, the selection of an engine, and installations without MXNet."""

import json

import numpy as np
import pytest

from neural_algonometry import PAPER_FUNCTIONS, Example, Function, InputError, parse_equation
from nn_tree import bestTree, lstmTree
from nn_tree.engines.backend import TrainingSpec
from nn_tree.engines.engine import Engine, UnsupportedModelError
from nn_tree.engines.engine_registry import (
    DEFAULT_INFERENCE_ENGINE,
    ENGINES,
    FAST_ENGINE,
    REFERENCE_ENGINE,
    EngineEntry,
    create_scorer,
    get_engine,
    select_training_engine,
)
from nn_tree.engines.mxnet_engine import MXNetEngine
from nn_tree.models.trainable import TrainableModel
from tests.nn_tree.harness import NETWORK_CLASSES, VOCAB, create_fixed_weights

WITHOUT_HEAVY_IMPORTS = """
import sys
from nn_tree import evaluate, train, upload

for command in (evaluate, train, upload):
    assert command.main(["--no-such-flag"]) == 2
    try:
        command.main(["--help"])
    except SystemExit as error:
        assert error.code == 0
assert train.main(["--epochs", "0"]) == 2
assert not {"mxnet", "numba", "torch", "gspread", "matplotlib", "sympy"} & set(sys.modules)
"""
CHECK_AND_THEN_TRAIN = """
import sys
from neural_algonometry import check
from nn_tree import train

{setup}
assert check.main(["x + x = 2*x"]) == 0
sys.exit(train.main(sys.argv[1:]))
"""


def test_help_and_usage_errors_load_no_heavy_library(run_python):
    result = run_python("-c", WITHOUT_HEAVY_IMPORTS)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("usage: python -m nn_tree.") == 3
    assert [line[:6] for line in result.stderr.splitlines()] == ["error:"] * 4


@pytest.mark.parametrize(
    ("setup", "cause"), [("sys.modules['mxnet'] = None", "not installed"), ("sys.path.insert(0, 'broken')", "libgomp")]
)
def test_requesting_an_unavailable_mxnet_gives_a_hint_and_check_still_works(run_python, tmp_path, setup, cause):
    (tmp_path / "broken" / "mxnet").mkdir(parents=True)
    (tmp_path / "broken" / "mxnet" / "__init__.py").write_text("raise OSError('libgomp.so.1: cannot open it')")
    result = run_python("-c", CHECK_AND_THEN_TRAIN.format(setup=setup), "--engine", REFERENCE_ENGINE, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "true" in result.stdout
    assert all(fragment in line for fragment in ("MXNet cannot be loaded", cause, "pip install mxnet==1.9.1"))
    assert not (tmp_path / "runs").exists()


@pytest.mark.needs_mxnet
def test_mxnet_is_the_default_for_the_papers_six_classes_alone():
    on_mxnet = {
        network_class.__name__
        for network_class in NETWORK_CLASSES
        if select_training_engine(network_class()).name == REFERENCE_ENGINE
    }
    assert on_mxnet == {f"{cell}Tree{data}" for cell in ("nn", "lstm") for data in ("", "InpOut", "InpOutMSE")}
    assert select_training_engine(type("Custom", (lstmTree,), {})()).name == FAST_ENGINE


def test_without_mxnet_the_default_is_the_compiled_engine(monkeypatch):
    monkeypatch.setattr(MXNetEngine, "is_available", lambda self: False)
    assert select_training_engine(lstmTree()).name == FAST_ENGINE


@pytest.mark.parametrize("network_class", [lstmTree, bestTree])
def test_the_requested_engine_is_selected(engine, network_class):
    assert select_training_engine(network_class(), engine).name == engine


class ConstantModel(TrainableModel):
    """A trainable model that is not a tree network."""

    def __init__(self, width=2):
        self.width = width

    @property
    def config(self):
        return {"width": self.width}

    @classmethod
    def from_config(cls, config, **_):
        return cls(config["width"])

    @classmethod
    def infer_config(cls, weights):
        return {"width": len(weights["ConstantModel_bias"])}

    @classmethod
    def infer_vocab_size(cls, weights):
        return 0


class ToyEngine(Engine):
    """Supports only ConstantModel."""

    def validate_model(self, model):
        if not isinstance(model, ConstantModel):
            super().validate_model(model)

    def create_backend(self, spec):
        return self.name, spec

    def create_scorer(self, model, vocab_size, weights):
        return lambda forest: weights[f"{model.prefix}bias"]


@pytest.fixture
def toy_engine(monkeypatch):
    monkeypatch.setitem(ENGINES, "toy", EngineEntry(f"{__name__}:ToyEngine"))


def test_one_registry_entry_adds_an_engine_for_training_and_scoring(toy_engine):
    model = ConstantModel()
    spec = TrainingSpec(model, VOCAB, [Example(parse_equation("x = x"), 1.0)])
    assert model.create_backend(select_training_engine(model), spec) == ("toy", spec)
    assert create_scorer(model, len(VOCAB), {"ConstantModel_bias": [3.0]})(None) == [3.0]
    assert select_training_engine(bestTree()).name == FAST_ENGINE
    with pytest.raises(UnsupportedModelError, match="toy engine does not support bestTree"):
        select_training_engine(bestTree(), "toy")


def test_an_unavailable_engine_is_not_a_fallback(toy_engine, monkeypatch):
    def raise_import_error(self):
        raise ImportError

    monkeypatch.setattr(ToyEngine, "require_available", raise_import_error)
    with pytest.raises(UnsupportedModelError, match="ConstantModel"):
        select_training_engine(ConstantModel())


@pytest.mark.parametrize(
    ("name", "message"), [("tpu", "unknown engine 'tpu'"), (DEFAULT_INFERENCE_ENGINE, "not train")]
)
def test_an_engine_that_cannot_train_is_rejected(name, message):
    with pytest.raises(InputError, match=message):
        select_training_engine(lstmTree(), name)


@pytest.mark.parametrize("network_class", NETWORK_CLASSES)
def test_a_network_is_rebuilt_from_its_config_or_its_weights(network_class):
    network = network_class(num_hidden=3)
    weights = create_fixed_weights(network)
    assert network_class.from_config(json.loads(json.dumps(network.config))).num_hidden == 3
    assert network_class.infer_config(weights) == network.config
    assert network_class.infer_vocab_size(weights) == len(VOCAB)


def test_the_registered_name_is_the_weight_prefix_and_is_not_inherited():
    class Renamed(lstmTree):
        registered_name = "custom"

    class Derived(Renamed):
        pass

    assert all(name.startswith("custom_") for name in create_fixed_weights(Renamed(num_hidden=2)))
    assert (Renamed().name, Derived().name) == ("custom", "Derived")


def test_a_network_trains_with_its_functions_argument_and_not_the_current_set(engine):
    functions = PAPER_FUNCTIONS.plus(Function("softsign", 1))
    network = lstmTree(num_hidden=2, functions=functions)
    examples = [Example(parse_equation("softsign(x) = x", functions=functions), 0.0)]
    backend = network.create_backend(get_engine(engine), TrainingSpec(network, VOCAB, examples))
    initial = backend.get_weights()["lstmTree_softsign_h2h_1_weight"]
    backend.train_epoch(0, [0.1], lambda step_count: None)
    assert not np.array_equal(backend.get_weights()["lstmTree_softsign_h2h_1_weight"], initial)
