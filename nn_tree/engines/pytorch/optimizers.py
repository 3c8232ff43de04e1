"""The update rules of all engines, applied to PyTorch tensors, with the state format of a checkpoint."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..update_rules import ADAM_EPSILON, OPTIMIZERS
from . import tensor_ops  # noqa: F401

_UNBIASED_STEP_COUNT = 1e6  # after this many steps, Adam's bias correction is exactly 1


@dataclass(slots=True)
class _Entry:
    """A weight with its optimizer state."""

    weight: Tensor
    decay: float
    state: list[Tensor]
    step_count: int = 0


class TensorOptimizer:
    """Applies the rule `name` to `weights`, in place. Each weight has its own step count.

    `weight_decay` applies to the weights whose names end in "weight". `weights` may include tensors that never have a
    gradient, such as buffers: they keep a step count of 0.
    """

    def __init__(self, name: str, weights: Mapping[str, Tensor], weight_decay: float = 0.0) -> None:
        self._is_adam, self._rule, self._entries = name == "adam", OPTIMIZERS[name], {}
        for key, weight in weights.items():
            dtype = weight.dtype if weight.requires_grad else torch.float32
            state = [torch.zeros_like(weight, dtype=dtype) for _ in range(self._rule.state_parts)]
            self._entries[key] = _Entry(weight, weight_decay * key.endswith("weight"), state)
        device = next((weight.device for weight in weights.values()), None)
        self._unbiased_step = torch.tensor(_UNBIASED_STEP_COUNT, dtype=torch.float32, device=device)

    def step(self, learning_rate: float) -> None:
        """Update each weight whose `grad` is not None, and set its `grad` to None."""
        gradients = {}
        for name, entry in self._entries.items():
            if (gradient := entry.weight.grad) is not None:
                gradients[name], entry.weight.grad = gradient.to_dense() if gradient.is_sparse else gradient, None
        self.apply_gradients(gradients, learning_rate)

    def apply_gradients(self, gradients: Mapping[str, Tensor], learning_rate: float) -> None:
        """Update the weights that `gradients` names. Each gradient must have the memory layout of its weight."""
        groups: dict[tuple[int, float], list[tuple[Tensor, ...]]] = defaultdict(list)
        for name, gradient in gradients.items():
            entry = self._entries[name]
            entry.step_count += 1
            groups[entry.step_count, entry.decay].append((entry.weight, gradient, *entry.state))
        beta1, beta2 = self._rule.betas
        update_weights = self._apply_fused_adam if self._is_adam else self._apply_rule
        with torch.no_grad():
            for (step_count, decay), operands in groups.items():
                update_weights(operands, learning_rate * sqrt(1 - beta2**step_count) / (1 - beta1**step_count), decay)

    def _apply_rule(self, operands: Sequence[tuple[Tensor, ...]], rate: float, decay: float) -> None:
        """Update each of `operands`: a weight, its gradient and its state."""
        for weight, gradient, *state in operands:
            results = self._rule.update_rule(weight, gradient, rate, decay, *state)
            for tensor, result in zip((weight, *state), results, strict=True):
                tensor.copy_(result)

    def _apply_fused_adam(self, operands: Sequence[tuple[Tensor, ...]], rate: float, decay: float) -> None:
        """Equivalent to `_apply_rule`, in one kernel. Its bias correction would scale epsilon, so it is bypassed."""
        weights, gradients, means, squares = zip(*operands, strict=True)
        torch._fused_adam_(
            weights,
            gradients,
            means,
            squares,
            (),
            (self._unbiased_step,) * len(operands),
            lr=rate,
            beta1=self._rule.betas[0],
            beta2=self._rule.betas[1],
            weight_decay=decay,
            eps=ADAM_EPSILON,
            amsgrad=False,
            maximize=False,
        )

    def _get_state_tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}/{part}": tensor for name, entry in self._entries.items() for part, tensor in enumerate(entry.state)
        }

    def get_state(self) -> dict[str, Any]:
        """Return copies of the state, in the format of `TrainingBackend.get_optimizer_state`."""
        arrays = {key: tensor.numpy(force=True).copy() for key, tensor in self._get_state_tensors().items()}
        return {"steps": np.array([entry.step_count for entry in self._entries.values()]), **arrays}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Load a result of `get_state`, whose step counts are in the order of this optimizer's weights."""
        for key, tensor in self._get_state_tensors().items():
            tensor.copy_(torch.from_numpy(np.array(state[key])).view(tensor.shape))
        for entry, step_count in zip(self._entries.values(), state["steps"], strict=True):
            entry.step_count = int(step_count)
