"""The inputs of a run's model: the examples that it supports, and its initial weights."""

from random import Random

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.splits import split_stratified
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.formats.examples import Example

from ..inference.loading import load_model
from ..models.interface import Weights
from ..models.registry import get_model_class
from .configs import DataConfig, NetworkConfig, SynthesisConfig
from .dataset_loading import Dataset, convert_to_regression, filter_symbolic
from .run_config import (
    describe_difference,
)
from .synthetic_equations import synthesize_examples


def sample_training_split(data: Dataset, fraction: float, seed: int) -> Dataset:
    """Return `data` with `fraction` of its training equations. For one `seed`, every model gets the same sample."""
    return data._replace(train=split_stratified(data.train, fraction, Random(seed))[0])


def select_supported_examples(data: Dataset, model_name: str, config: DataConfig) -> Dataset:
    """Return the examples of `data` that `model_name` supports. Raise InputError if a requested split is empty."""
    if not get_model_class(model_name).reads_numbers:
        data = data._replace(
            train=filter_symbolic(data.train), dev=filter_symbolic(data.dev), test=filter_symbolic(data.test)
        )
    reason = "; ".join([f"no equation that {model_name} reads fits", *describe_excluded_rows(data)])
    if not data.train:
        raise InputError(f"{data.files[0]}: the training split is empty: {reason}")
    if not data.dev and config.dev_data:
        raise InputError(f"{config.dev_data}: the development split is empty: {reason}")
    expects_test = config.test_fraction or config.test_data or config.test_depth not in (None, config.train_depth)
    if not data.test and expects_test:
        raise InputError(f"{data.files[-1]}: the test split is empty: {reason}")
    return data


def describe_excluded_rows(data: Dataset) -> list[str]:
    reason = f"is not asked for by {format_argument('train_depth')} or {format_argument('test_depth')}"
    return [f"{note} {reason}" for note in data.exclusion_notes]


def build_network_examples(
    model_name: str, config: SynthesisConfig, data: Dataset, functions: FunctionSet
) -> tuple[list[Example], list[Example]]:
    """Return the training and development examples, with any synthetic equations and regression targets."""
    network_class, train, dev = get_model_class(model_name), data.train, data.dev
    if config.is_enabled:
        train = train + synthesize_examples(config, data, functions, numeric=network_class.reads_numbers)
    if network_class.decodes:
        train, dev = convert_to_regression(train, with_numbers=True), convert_to_regression(dev, with_numbers=False)
        if not train:
            reason = "a false evaluation gives no value to learn"
            raise InputError(f"{data.files[0]}: the training split is empty: {reason}")
    return train, dev


def load_initial_weights(config: NetworkConfig, data: Dataset, functions: FunctionSet) -> Weights:
    """Return the weights in `config.init`. Raise InputError if they do not match `config`, `data` or `functions`."""
    model = load_model(config.init, allow_changed_code=True, functions=functions)  # they are only initial values
    prefix = f"{config.init}: these weights"
    if difference := describe_difference(model.functions, functions):
        raise InputError(f"{prefix} have {difference}: give their {format_argument('functions')}")
    if model.name != config.model:
        raise InputError(f"{prefix} are for {format_argument('model', model.name)}, not {config.model}")
    if model.num_hidden != config.num_hidden:
        raise InputError(f"{prefix} need {format_argument('num_hidden', model.num_hidden)}")
    if dict(model.vocab or {}) != dict(data.vocab):
        raise InputError(f"{prefix} know other terminals or variables than {data.files[0]} has")
    return model.weights
