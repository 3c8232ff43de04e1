"""Models as PyTorch modules and examples as PyTorch datasets, for a custom loop. PyTorch is imported on first use."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.encoding import Encoder
from neural_algonometry.datasets.vocabulary import Vocabulary, paper_vocabulary
from neural_algonometry.expressions.functions import current_functions
from neural_algonometry.formats.examples import Example

from ..inference.loading import load_model
from ..inference.trained_network import TrainedNetwork
from ..models.interface import Model
from ..models.modules.module_model import ModuleModel
from ..models.network import TreeNetwork
from ..models.registry import get_model_class, is_trainable
from ..models.torch_extra import require_torch
from ..models.trainable import TrainableModel
from .dataset_loading import convert_to_regression, load_dataset, require_encodable
from .run_inputs import build_network_examples, load_initial_weights, sample_training_split, select_supported_examples
from .settings import Settings

if TYPE_CHECKING:
    from ..engines.pytorch.equation_dataset import EquationDataset

_SPLIT_NAMES = ("train", "dev", "test")


@validate_arguments
def create_torch_module(model: Model | TreeNetwork | Settings | PathLike) -> Any:
    """Return `model` as a new `torch.nn.Module` on the CPU.

    A loaded model, or the path of a run, gives a module with its weights, in evaluation mode. `Settings` give the
    initial weights of their run, for the vocabulary of their data, and a network gives those of seed 0.
    """
    require_torch()
    from ..engines.pytorch.tree_module import TreeModule
    from ..models.modules.module_runner import ModuleRunner

    if isinstance(model, TreeNetwork):
        return TreeModule(model, len(_get_vocabulary(model)))
    if not isinstance(model, Settings):
        trained: Any = _load_network(model)
        if isinstance(trained, TrainedNetwork):
            return TreeModule(trained.network, len(trained.vocab), trained.weights).eval()
        return copy.deepcopy(trained.module)
    definition = _create_definition(model)
    data = load_dataset(model.data_config, definition.functions)
    weights = load_initial_weights(model.network_config, data, definition.functions) if model.init else None
    if isinstance(definition, TreeNetwork):
        return TreeModule(definition, len(data.vocab), weights or model.seed)
    assert isinstance(definition, ModuleModel)
    runner = ModuleRunner(definition, data.vocab, model.seed)
    if weights:
        runner.set_weights(weights)
    return runner.module


@validate_arguments
def load_torch_datasets(settings: Settings) -> dict[str, EquationDataset]:
    """Return the splits `train`, `dev` and `test` of `train_model(settings)`, with the batches that its model takes.

    For an MSE class, a function evaluation becomes a value to decode in every split.
    """
    require_torch()
    from ..engines.pytorch.equation_dataset import EquationDataset

    definition = _create_definition(settings)
    functions, network = definition.functions, definition if isinstance(definition, TreeNetwork) else None
    data = sample_training_split(load_dataset(settings.data_config, functions), settings.train_fraction, settings.seed)
    data = select_supported_examples(data, settings.model, settings.data_config)
    require_encodable([*data.train, *data.dev, *data.test], Encoder(data.vocab, functions), data.files, functions)
    train, dev = build_network_examples(settings.model, settings.synthesis_config, data, functions)
    test = convert_to_regression(data.test, with_numbers=False) if definition.decodes else data.test
    return {
        name: EquationDataset(examples, network, data.vocab, functions)
        for name, examples in zip(_SPLIT_NAMES, (train, dev, test), strict=True)
    }


@validate_arguments
def create_torch_dataset(
    examples: Iterable[Example], model: Model | TreeNetwork | PathLike | None = None
) -> EquationDataset:
    """Return `examples` as a dataset for `create_torch_module(model)`.

    Without `model`, its batches are of the type EquationBatch, in the paper's vocabulary.
    """
    require_torch()
    from ..engines.pytorch.equation_dataset import EquationDataset

    if model is None:
        return EquationDataset(list(examples), None, paper_vocabulary(), current_functions())
    source = model if isinstance(model, TreeNetwork) else _load_network(model)
    network = source.network if isinstance(source, TrainedNetwork) else source
    return EquationDataset(
        list(examples), network if isinstance(network, TreeNetwork) else None, _get_vocabulary(source), source.functions
    )


def _get_vocabulary(model: Model | TreeNetwork) -> Vocabulary:
    return model.vocab or paper_vocabulary()


def _load_network(model: Model | PathLike) -> Model:
    """Return `model`, loaded if it is a path. Raise InputError unless it is a tree network or a PyTorch module."""
    from ..inference.trained_module import TrainedModule

    loaded = model if isinstance(model, Model) else load_model(model)
    if not isinstance(loaded, TrainedNetwork | TrainedModule):
        raise _create_model_error(loaded.name)
    return loaded


def _create_definition(settings: Settings) -> TrainableModel:
    if not is_trainable(settings.model):
        raise _create_model_error(settings.model)
    definition: TrainableModel = get_model_class(settings.model).from_config(
        {"num_hidden": settings.num_hidden}, dropout=settings.dropout, functions=current_functions()
    )
    return definition


def _create_model_error(model_name: str) -> InputError:
    return InputError(f"model must be a tree network or a PyTorch module, and {model_name} is neither")
