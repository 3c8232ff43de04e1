"""An instance of a module on a device, with seeded randomness and validated output."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neural_algonometry.common.errors import InputError, UserFacingError
from neural_algonometry.datasets.encoding import EncodedEquation
from neural_algonometry.datasets.vocabulary import Vocabulary

from ...graph.forest import Floats
from ..interface import Weights
from ..source_code import format_user_exception
from .batch import BatchEncoder, EquationBatch
from .module_input import split_by_length
from .module_model import ModuleModel
from .module_state import convert_to_array, copy_into_tensor, get_array_shape, get_state_tensors


class ModuleRunner:
    """The module of `model` for `vocab`, initialized from `seed` on the CPU, and then moved to `device`."""

    def __init__(self, model: ModuleModel, vocab: Vocabulary, seed: int = 0, device: str = "cpu") -> None:
        self.model, self.device = model, torch.device(device)
        self.batch_encoder = BatchEncoder(vocab, model.functions)
        with self.run_seeded(seed):
            self.module: nn.Module = model.create_module(self.batch_encoder.vocab_size)
            if lazy_names := [name for name, tensor in self.module.named_parameters() if nn.parameter.is_lazy(tensor)]:
                raise InputError(f"{model.name} has the lazy parameter {lazy_names[0]}: give its layer an input size")
            self.module.to(self.device)

    @contextmanager
    def run_seeded(self, seed: int) -> Iterator[None]:
        """Seed PyTorch's generators with `seed` until exit, and convert an exception to a one-line InputError."""
        generators: list[tuple[Any, Any]] = [(torch, torch.default_generator)]
        if self.device.type != "cpu":
            generators.append((getattr(torch, self.device.type),) * 2)
        states = [namespace.get_rng_state() for namespace, _ in generators]
        try:
            for _, generator in generators:
                generator.manual_seed(seed)
            yield
        except (UserFacingError, OSError):
            raise
        except Exception as error:
            raise InputError(f"{self.model.name} fails: {format_user_exception(error)}") from error
        finally:
            for (namespace, _), state in zip(generators, states, strict=True):
                namespace.set_rng_state(state)

    @contextmanager
    def run_training(self, seed: int) -> Iterator[None]:
        """Apply `run_seeded`, with the module in training mode and gradients enabled."""
        with self.run_seeded(seed), torch.enable_grad():
            self.module.train()
            yield

    def compute_logits(self, batch: EquationBatch) -> Tensor:
        """Return the module's output for `batch`. Raise InputError unless it is one float for each equation."""
        logits, expected_shape = self.module(batch), (len(batch.tokens),)
        if isinstance(logits, Tensor) and logits.shape == expected_shape and logits.is_floating_point():
            return logits
        actual = (
            f"{logits.dtype} of shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else type(logits).__name__
        )
        raise InputError(
            f"{self.model.name}.forward must return one logit for each equation, as a float tensor of shape "
            f"{expected_shape}, and returned {actual}"
        )

    def collate_chunks(self, equations: Sequence[EncodedEquation]) -> Iterator[tuple[list[int], EquationBatch]]:
        """Yield batches of bounded memory that cover `equations`, each with its indices into them."""
        for rows in split_by_length(equations):
            yield rows, self.batch_encoder.collate([equations[row] for row in rows])

    def predict_logits(self, batch: EquationBatch) -> Floats:
        """Return the logits of `batch` in evaluation mode."""
        with self.run_seeded(0), torch.no_grad():
            self.module.eval()
            return self.compute_logits(batch.to(self.device)).float().cpu().numpy()

    def get_tensors(self) -> dict[str, Tensor]:
        """Return the parameters and buffers by weight name. A module may replace a buffer, so they are not cached."""
        return get_state_tensors(self.module, self.model.prefix)

    def get_weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of each array of `get_weights`."""
        return {name: get_array_shape(tensor) for name, tensor in self.get_tensors().items()}

    def get_weights(self) -> Weights:
        """Return copies of the parameters and buffers."""
        return {name: convert_to_array(tensor) for name, tensor in self.get_tensors().items()}

    def set_weights(self, weights: Weights) -> None:
        """Load `weights`, which must have the names and shapes of `get_weight_shapes`."""
        for name, tensor in self.get_tensors().items():
            copy_into_tensor(tensor, np.asarray(weights[name]))
