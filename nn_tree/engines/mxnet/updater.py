"""The optimizer patch: state is stored by parameter name, and a step updates only the parameters of its bucket."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from .loader import NDArray, mx
from .shared_arrays import FlatArrays

_MAX_SEGMENT_SIZE = 32_768  # floats; the four vectors of one segment stay in the CPU cache


class NamedUpdater:
    """Applies any `mx.optimizer.Optimizer`, with the parameter's name as its index."""

    def __init__(self, optimizer: Any, weights: FlatArrays, gradients: FlatArrays) -> None:
        self.optimizer, self._weights, self._gradients = optimizer, weights, gradients
        self._steps: dict[str, int] = optimizer._index_update_count
        self._states = self._create_states()

    def _create_states(self) -> dict[str, Any]:
        return {name: self.optimizer.create_state(name, weight) for name, weight in self._weights.mxnet.items()}

    def update_parameters(self, names: Sequence[str]) -> None:
        """Take one optimizer step for the parameters in `names`."""
        for name in names:
            self.optimizer.update(name, self._weights.mxnet[name], self._gradients.mxnet[name], self._states[name])

    def _iterate_state_arrays(self) -> Iterator[tuple[str, NDArray]]:
        for name, state in self._states.items():
            for part, array in enumerate(state if isinstance(state, tuple) else (state,)):
                if array is not None:
                    yield f"{name}/{part}", array

    def get_state(self) -> dict[str, Any]:
        """Return the state as NumPy arrays by name. MXNet's format for it is a pickle."""
        steps = [self._steps.get(name, self.optimizer.begin_num_update) for name in self._weights.shapes]
        return {"steps": np.array(steps), **{key: array.asnumpy() for key, array in self._iterate_state_arrays()}}

    def set_state(self, state: Mapping[str, Any]) -> None:
        for key, array in self._iterate_state_arrays():
            array[:] = state[key]
        self._steps.update(zip(self._weights.shapes, state["steps"].tolist(), strict=True))
        self.optimizer.num_update = max(self._steps.values())


@dataclass(slots=True)
class _Segment:
    """Adjacent parameters that one vectorized operation updates."""

    start: int
    stop: int
    step_key: tuple[int, float]  # the step count and the learning rate multiplier
    decays: list[tuple[int, int, float]]  # start, stop and weight decay of the parameters that have a nonzero one


class AdamUpdater(NamedUpdater):
    """Adam, vectorized over segments of adjacent parameters. MXNet's kernel is scalar."""

    def _create_states(self) -> dict[str, Any]:
        from scipy.linalg import blas  # slow to import, and only training needs it

        shapes, self._blas = self._weights.shapes, blas
        self._mean, self._square = FlatArrays(shapes), FlatArrays(shapes)
        return {name: (self._mean.mxnet[name], self._square.mxnet[name]) for name in shapes}

    def update_parameters(self, names: Sequence[str]) -> None:
        adam, steps, extents = self.optimizer, self._steps, self._weights.extents
        segments: list[_Segment] = []
        for name in names:
            step_count = steps[name] = steps.get(name, adam.begin_num_update) + 1
            start, stop = extents[name]
            step_key = step_count, adam.lr_mult.get(name, 1.0)
            if not (
                segments
                and segments[-1].stop == start
                and segments[-1].step_key == step_key
                and stop - segments[-1].start <= _MAX_SEGMENT_SIZE
            ):
                segments.append(_Segment(start, stop, step_key, []))
                adam.num_update = max(adam.num_update, step_count)
            segments[-1].stop = stop
            if decay := adam.wd * adam.wd_mult.get(name, 1.0):
                segments[-1].decays.append((start, stop, decay))
        rate = adam.learning_rate
        for segment in segments:
            self._update_segment(segment, rate * segment.step_key[1])

    def _update_segment(self, segment: _Segment, rate: float) -> None:
        adam, weights, gradients = self.optimizer, self._weights.flat, self._gradients.flat
        add_scaled, scale = self._blas.saxpy, self._blas.sscal  # in place, and twice as fast as NumPy
        span, step_count = slice(segment.start, segment.stop), segment.step_key[0]
        gradient, mean, square = gradients[span], self._mean.flat[span], self._square.flat[span]
        scale(adam.rescale_grad, gradient)
        for start, stop, decay in segment.decays:
            add_scaled(weights[start:stop], gradients[start:stop], a=decay)
        add_scaled(gradient, scale(adam.beta1, mean), a=1 - adam.beta1)
        scratch = np.square(gradient, out=gradient)  # overwrites the gradient
        add_scaled(scratch, scale(adam.beta2, square), a=1 - adam.beta2)
        np.sqrt(square, out=scratch)
        scratch += adam.epsilon
        np.divide(mean, scratch, out=scratch)
        add_scaled(scratch, weights[span], a=-rate * sqrt(1 - adam.beta2**step_count) / (1 - adam.beta1**step_count))


def create_updater(optimizer: Any, weights: FlatArrays, gradients: FlatArrays) -> NamedUpdater:
    """Return the fastest updater that implements `optimizer` exactly."""
    is_standard_adam = type(optimizer) is mx.optimizer.Adam and optimizer.clip_gradient is None
    return (AdamUpdater if is_standard_adam else NamedUpdater)(optimizer, weights, gradients)
