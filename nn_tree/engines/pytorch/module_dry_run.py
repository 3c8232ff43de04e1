"""A dry run of a module on one batch, which reports an error in its code before a run directory is created."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.encoding import EncodedEquation
from neural_algonometry.datasets.vocabulary import Vocabulary

from ...graph.forest import Floats
from ...models.modules.module_model import DEFAULT_NUM_HIDDEN, ModuleModel
from ...models.modules.module_runner import ModuleRunner
from ..backend import check_weights

_TOLERANCE = 0.02  # of a logit, both absolute and relative; it allows for half precision
log = logging.getLogger("nn_tree")


def validate_module(model: ModuleModel, vocab: Vocabulary, equations: Sequence[EncodedEquation], device: str) -> None:
    """Raise InputError unless a new module of `model` trains on the batch `equations`, and reloads from its weights."""
    declared_names = model.list_declared_arguments()
    if model.dropout and "dropout" not in declared_names:
        raise InputError(f"{model.name} does not use {format_argument('dropout')}: its constructor has no dropout")
    if model.num_hidden != DEFAULT_NUM_HIDDEN and "num_hidden" not in declared_names:  # `reproduce --quick` sets it
        log.warning("%s ignores %s: its constructor has no num_hidden.", model.name, format_argument("num_hidden"))
    runner, reloaded = (ModuleRunner(model, vocab, seed, device) for seed in (0, 1))
    if bool(getattr(runner.module, "reads_numbers", False)) != model.reads_numbers:
        raise InputError(f"{model.name} must set reads_numbers in its class body, since that selects the data")
    for name, parameter in runner.module.named_parameters():
        if parameter.requires_grad and parameter.dtype not in (torch.float32, torch.float64):
            raise InputError(f"{model.name} cannot be trained: {name} is {parameter.dtype}, not float32 or float64")
    batch = runner.batch_encoder.collate(equations)
    with runner.run_training(0):
        logits = runner.compute_logits(batch.to(device))
        if not logits.requires_grad:
            raise InputError(f"{model.name} cannot be trained: its logits have no gradient for any parameter")
        logits.sum().backward()

    weights = runner.get_weights()
    try:
        check_weights(weights, reloaded.get_weight_shapes())
    except InputError as error:
        raise InputError(f"{model.name} cannot be reloaded, since forward changes its state_dict: {error}") from error
    reloaded.set_weights(weights)
    expected = runner.predict_logits(runner.batch_encoder.collate(equations))
    if not _are_close(reloaded.predict_logits(runner.batch_encoder.collate(equations)), expected):
        raise InputError(
            f"{model.name} gives other logits after its state_dict is reloaded: keep layers in an nn.ModuleList, "
            "and random tensors in an nn.Parameter or a buffer"
        )

    shortest = min(range(len(equations)), key=lambda index: len(equations[index]))
    if not _are_close(runner.predict_logits(runner.batch_encoder.collate([equations[shortest]])), expected[shortest]):
        log.warning("The logit of %s for an equation depends on its batch. Does it apply batch.mask?", model.name)


def _are_close(actual: Floats, expected: Floats) -> bool:
    return np.allclose(actual, expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
