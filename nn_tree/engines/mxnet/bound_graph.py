"""One bucket's graph, bound to the module's shared weights and buffers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from neural_algonometry.common.errors import InputError

from ..backend import allocate_aligned_zeros
from .loader import NDArray, Symbol, disable_fusion, mx
from .shared_arrays import Shape, share_array


class BoundBucket:
    """Replaces the `mx.mod.Module` of a bucket in a BucketingModule, and is much cheaper to bind and to call.

    It allocates only its inputs. Weights and gradients belong to the module, and working memory to `pool`. As with an
    MXNet executor, a weight that the graph does not use is an error unless `allow_extra_params` is set.
    """

    def __init__(
        self,
        graph: tuple[Symbol, Sequence[str], Sequence[str] | None],
        input_shapes: Mapping[str, Shape],
        weights: Mapping[str, NDArray],
        gradients: Mapping[str, NDArray] | None,
        pool: BoundBucket | None,
        *,
        allow_extra_params: bool = False,
    ) -> None:
        self.symbol, self.data_names = graph[0], list(graph[1])
        self.label_names = list(graph[2] or ())
        self.data_shapes = [mx.io.DataDesc(name, input_shapes[name]) for name in self.data_names]
        self.label_shapes = [mx.io.DataDesc(name, input_shapes[name]) for name in self.label_names]
        self.row_count = (self.label_shapes or self.data_shapes)[0].shape[0]

        names = self.symbol.list_arguments()
        shapes = {name: input_shapes[name] for name in (*self.data_names, *self.label_names)}
        missing = [name for name in names if name not in shapes and name not in weights]
        if missing:
            raise InputError(f"the default bucket must hold every parameter, but lacks {', '.join(missing)}")
        used = set(names)
        if len(used) < len(names):
            duplicates = sorted({name for name in names if names.count(name) > 1})
            raise InputError(f"make one variable for each name: the graph has several named {', '.join(duplicates)}")
        self.parameter_names = [name for name in weights if name in used]
        if not allow_extra_params and len(self.parameter_names) < len(weights):
            extra = next(name for name in weights if name not in used)
            raise InputError(f"this bucket does not use {extra}: buckets that differ need allow_extra_params=True")

        self._inputs = [allocate_aligned_zeros(prod(shape)).reshape(shape) for shape in shapes.values()]
        arguments = {name: weights[name] for name in self.parameter_names}
        arguments |= zip(shapes, map(share_array, self._inputs), strict=True)
        with disable_fusion():
            self.executor: Any = self.symbol.bind(
                mx.cpu(),
                arguments,
                args_grad=gradients and dict(gradients),
                grad_req=dict.fromkeys(self.parameter_names, "write") if gradients else "null",
                shared_exec=pool and pool.executor,
            )
        self._outputs = self.executor.outputs
        self.operator_count = len(self.symbol.get_internals())

    @property
    def output_names(self) -> list[str]:
        return list(self.symbol.list_outputs())

    @property
    def output_shapes(self) -> list[tuple[str, Shape]]:
        return [(name, output.shape) for name, output in zip(self.output_names, self._outputs, strict=True)]

    def forward(self, batch: Any, is_train: bool) -> None:
        arrays = getattr(batch, "arrays", None) or [array.asnumpy() for array in (*batch.data, *(batch.label or ()))]
        mx.nd.waitall()  # a threaded engine may still be reading the last inputs
        for target, array in zip(self._inputs, arrays, strict=False):
            if target.shape != array.shape:
                raise InputError(f"bucket {batch.bucket_key} was bound for shape {target.shape}, not {array.shape}")
            np.copyto(target, array)
        self.executor.forward(is_train=is_train)

    def backward(self, out_grads: Any = None) -> None:
        self.executor.backward(out_grads)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """Return copies of the outputs, since the next bucket overwrites their memory."""
        return [output.copy() if merge_multi_context else [output.copy()] for output in self._outputs]
