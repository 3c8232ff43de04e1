"""A BucketingModule that supports buckets with different parameters."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments, validate_call
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree

from ...graph.forest import Floats
from ...models.params_file import read_params, save_weights
from ...models.training_metrics import Record
from ..backend import XAVIER_MAGNITUDE, check_weights
from .bound_graph import BoundBucket
from .fit_arguments import (
    bind_arguments,
    list_callbacks,
    require_iterator,
    require_type,
    validate_fit_arguments,
    validate_metric,
    validate_optimizer,
)
from .fit_recorder import FitRecorder, create_divergence_error
from .iterator import BucketEqIteratorInpOut
from .loader import NDArray, mx
from .metrics import dispatch_metric_update
from .shared_arrays import FlatArrays, Shape
from .updater import NamedUpdater, create_updater

Params = Mapping[str, NDArray]
MAX_OPERATORS = 200_000  # some 7 KB each
_PAPER_INITIALIZER = mx.init.Xavier(factor_type="in", magnitude=XAVIER_MAGNITUDE)


class TreeBucketingModule(mx.mod.BucketingModule):
    """The authors' patch to MXNet, as a subclass. The loops of `fit`, `predict` and `score` are inherited.

    The module holds one set of weights, that of the default bucket. Every other bucket binds the weights that it uses,
    and `allow_extra_params` permits it to omit the rest. The optimizer state is stored by parameter name.

    Buckets whose keys have the same `graph_key` share a bound graph. Graphs are cached up to a total of `max_operators`
    operators; beyond that, the most recently bound graph is evicted.
    """

    last_batch: Any
    binded: bool
    for_training: bool
    params_initialized: bool
    optimizer_initialized: bool

    @validate_arguments
    def __init__(
        self,
        sym_gen: Callable[[Any], Any],
        default_bucket_key: Hashable,
        logger: Any = logging,
        context: Any = None,
        fixed_param_names: Iterable[str] | None = None,
        *,
        allow_extra_params: bool = True,
        max_operators: int = MAX_OPERATORS,
    ) -> None:
        require_type("sym_gen", sym_gen, Callable, "a function of a bucket key")
        if isinstance(default_bucket_key, mx.io.DataIter) or not isinstance(default_bucket_key, Hashable):
            actual = type(default_bucket_key).__name__
            raise InputError(f"default_bucket_key must be a key such as iterator.default_bucket_key, not {actual}")
        if context not in (None, mx.cpu(), [mx.cpu()]):
            raise InputError(f"TreeBucketingModule runs on mx.cpu() only, not on {context}")
        super().__init__(sym_gen, default_bucket_key, logger, mx.cpu(), fixed_param_names=fixed_param_names)
        self.allow_extra_params = allow_extra_params
        network = getattr(default_bucket_key, "network", None)
        self.vocab: Vocabulary | None = getattr(network, "vocab", None)
        self._functions: FunctionSet | None = getattr(network, "functions", None)
        self.fits: list[Record] = []  # the settings of each call of `fit`
        self.history: list[Record] = []  # the metrics of each finished epoch
        self.trained_on: set[EquationTree] = set()
        self._pending_params: Params | None = None  # from `load`, until `bind` allocates the weights
        self._optimizer_arguments: dict[str, Any] = {}
        self._max_operators = max_operators
        self._operator_count = 0
        self._pools: dict[bool, BoundBucket] = {}
        self._predictors_are_stale = True
        self._gradient_bucket: BoundBucket | None = None  # the bucket whose gradients await `update`

    def __repr__(self) -> str:
        fitted = f"{self.fits[-1]['model']}, fitted for {len(self.history)} epochs" if self.fits else "not fitted"
        return f"<{type(self).__name__}: {fitted}>"

    @validate_arguments
    def fit(self, *args: Any, seed: int | None = None, show_progress: bool = False, **options: Any) -> None:
        """Run MXNet's `fit`, and record it in `fits` and `history`. `seed` seeds the initial weights and dropout.

        A second call continues from the current weights. If its optimizer settings differ, it creates a new optimizer,
        whereas MXNet would keep the old one with its finished schedule.

        The order of the buckets depends on the iterator's seed and the module's epoch count, and not on earlier use of
        the iterator. Raise DivergenceError if the weights or outputs become NaN or infinite.
        """
        arguments = bind_arguments(super().fit, args, options)
        validate_fit_arguments(arguments, seed)
        seed = None if seed is None else int(seed)  # MXNet and JSON reject NumPy integers
        if "optimizer_params" in arguments:
            arguments["optimizer_params"] = dict(arguments["optimizer_params"])
        requested: dict[str, Any] = {
            name: arguments[name] for name in ("optimizer", "optimizer_params") if name in arguments
        }
        if arguments.get("force_init"):
            self.fits, self.history, self.trained_on, self.optimizer_initialized = [], [], set(), False
        if requested and self._optimizer_arguments and requested != self._optimizer_arguments:
            self.optimizer_initialized = False
        self._optimizer_arguments = requested or self._optimizer_arguments
        if seed is not None:
            mx.random.seed(seed)
        for iterator in (arguments["train_data"], arguments.get("eval_data")):
            if isinstance(iterator, BucketEqIteratorInpOut):
                iterator.start_epoch(max(len(self.history), arguments.get("begin_epoch", 0)))
        if isinstance(arguments["train_data"], BucketEqIteratorInpOut):
            FitRecorder(self, arguments, seed, show_progress).run(super().fit)
        else:
            callbacks = [self._check_divergence, *list_callbacks(arguments.get("epoch_end_callback"))]
            super().fit(**{**arguments, "epoch_end_callback": callbacks})

    def _check_divergence(self, epoch_index: int, *_: object) -> None:
        if not self.has_finite_weights():
            raise create_divergence_error(epoch_index + 1)

    def has_finite_weights(self) -> bool:
        mx.nd.waitall()
        return bool(np.isfinite(self.weights.flat).all())

    def score(self, *args: Any, **options: Any) -> Any:
        """Run MXNet's `score`, with validated arguments."""
        arguments = bind_arguments(super().score, args, options)
        require_iterator("eval_data", arguments["eval_data"])
        validate_metric("eval_metric", arguments["eval_metric"])
        self._require_params()
        return super().score(**arguments)

    def predict(self, *args: Any, **options: Any) -> Any:
        """Run MXNet's `predict`, with validated arguments."""
        arguments = bind_arguments(super().predict, args, options)
        require_iterator("eval_data", arguments["eval_data"])
        self._require_params()
        return super().predict(**arguments)

    # Binding.

    @validate_arguments
    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: str = "write",
    ) -> None:
        """Allocate the parameters of the default bucket, and bind its graph to `data_shapes` and `label_shapes`."""
        if inputs_need_grad or shared_module is not None or grad_req != "write":
            raise InputError("TreeBucketingModule supports neither inputs_need_grad, shared_module nor grad_req")
        if self.binded and not force_rebind:
            self.for_training |= for_training
            return
        symbol, data_names, label_names = self._call_sym_gen(self._default_bucket_key)
        if symbol.list_auxiliary_states():
            raise InputError("TreeBucketingModule does not support auxiliary states")
        if not self.binded:
            requested = _collect_shapes(data_shapes, label_shapes)
            shapes = dict(zip(symbol.list_arguments(), symbol.infer_shape(**requested)[0], strict=True))
            inputs = {*data_names, *(label_names or ())}
            parameters = {name: shape for name, shape in shapes.items() if name not in inputs}
            self.weights, self.gradients = FlatArrays(parameters), FlatArrays(parameters)
            # In inference, FullyConnected may reorder its weights in place, so it gets copies.
            self._predictor_weights = {name: mx.nd.zeros(shape) for name, shape in parameters.items()}
            self._attributes = symbol.attr_dict()
        self._buckets: dict[Hashable, BoundBucket] = {}
        self._operator_count = 0
        self.binded, self.for_training = True, for_training
        self.switch_bucket(self._default_bucket_key, data_shapes, label_shapes)
        if self._pending_params is not None:
            self.set_params(self._pending_params)
            self._pending_params = None

    def switch_bucket(
        self, bucket_key: Hashable, data_shapes: Any, label_shapes: Any = None, *, is_train: bool | None = None
    ) -> None:
        """Make `bucket_key` the current bucket, binding its graph unless it is cached."""
        needs_gradients = self.for_training if is_train is None else is_train
        key = getattr(bucket_key, "graph_key", bucket_key), needs_gradients
        bucket = self._buckets.get(key)
        if bucket is None:
            bucket = self._bind_bucket(bucket_key, _collect_shapes(data_shapes, label_shapes), needs_gradients)
            self._operator_count += bucket.operator_count
            while self._buckets and self._operator_count > self._max_operators:
                # Access is cyclic, so evicting the oldest graph would make every lookup a miss.
                self._operator_count -= self._buckets.popitem()[1].operator_count
            self._buckets[key] = bucket
        self._curr_module, self._curr_bucket_key, self._curr_needs_gradients = bucket, bucket_key, needs_gradients

    def _bind_bucket(self, bucket_key: Hashable, shapes: dict[str, Shape], needs_gradients: bool) -> BoundBucket:
        graph = symbol, _, label_names = self._call_sym_gen(bucket_key)
        if not set(label_names or ()) <= set(shapes):  # predicting without labels
            shapes = dict(zip(symbol.list_arguments(), symbol.infer_shape(**shapes)[0], strict=True))
        weights, gradients = (
            (self.weights.mxnet, self.gradients.mxnet) if needs_gradients else (self._predictor_weights, None)
        )
        bucket = BoundBucket(
            graph,
            shapes,
            weights,
            gradients,
            self._pools.get(needs_gradients),
            allow_extra_params=self.allow_extra_params,
        )
        self._pools.setdefault(needs_gradients, bucket)
        return bucket

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Do nothing. `forward` binds the graph, since only it knows whether gradients are needed."""

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require_params()
        needs_gradients = self.for_training if is_train is None else is_train
        if not needs_gradients and self._predictors_are_stale:
            for name, weight in self.weights.mxnet.items():
                weight.copyto(self._predictor_weights[name])
            self._predictors_are_stale = False
        self.switch_bucket(
            data_batch.bucket_key, data_batch.provide_data, data_batch.provide_label, is_train=needs_gradients
        )
        self._curr_module.forward(data_batch, needs_gradients)
        self.last_batch = data_batch

    def backward(self, out_grads: Any = None) -> None:
        self._require_params()
        if not self._curr_needs_gradients:
            raise InputError("call forward with is_train=True before backward")
        self._curr_module.backward(out_grads)
        self._gradient_bucket = self._curr_module

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        dispatch_metric_update(eval_metric, labels[0] if pre_sliced else labels, self._curr_module.executor.outputs)

    def read_output(self) -> Floats:
        """Return a NumPy copy of the first output of the last `forward`."""
        return self._curr_module.executor.outputs[0].asnumpy()

    def get_states(self, merge_multi_context: bool = True) -> list[NDArray]:
        """Return an empty list, since no state is carried from one batch to the next."""
        self._require_params()
        return []

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._require_params()
        if states:
            raise InputError("TreeBucketingModule keeps no states between batches")

    def get_input_grads(self, merge_multi_context: bool = True) -> None:
        raise InputError("TreeBucketingModule has no gradients of its inputs, which are indices")

    # Parameters.

    def _require_params(self) -> None:
        if not (self.binded and self.params_initialized):
            raise InputError("call bind, and init_params or set_params, first")

    def init_params(
        self,
        initializer: Any = _PAPER_INITIALIZER,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self.params_initialized and not force_init:
            return
        if not self.binded:
            raise InputError("call bind before setting parameters")
        if arg_params is not None:
            check_weights({**arg_params, **(aux_params or {})}, self.weights.shapes, allow_missing, allow_extra)
        mx.nd.waitall()
        for name, weight in self.weights.mxnet.items():
            if arg_params is not None and name in arg_params:
                value = arg_params[name]
                self.weights.numpy[name][...] = value.asnumpy() if isinstance(value, mx.nd.NDArray) else value
            elif initializer is not None:
                initializer(mx.init.InitDesc(name, self._attributes.get(name)), weight)
        self.params_initialized = self._predictors_are_stale = True

    def set_params(
        self,
        arg_params: Params,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        self.init_params(None, arg_params, aux_params, allow_missing, force_init, allow_extra)

    def get_params(self) -> tuple[dict[str, NDArray], dict[str, NDArray]]:
        """Return copies of all parameters, regardless of the current bucket, and an empty dict of auxiliary states."""
        if self._pending_params is not None:
            return {name: mx.nd.array(weight) for name, weight in self._pending_params.items()}, {}
        self._require_params()
        return {name: weight.copy() for name, weight in self.weights.mxnet.items()}, {}

    def get_gradients(self) -> dict[str, NDArray]:
        """Return copies of the gradients of the last `backward`, summed over its rows. `update` consumes them."""
        return {name: self.gradients.mxnet[name].copy() for name in self._get_gradient_bucket().parameter_names}

    def _get_gradient_bucket(self) -> BoundBucket:
        if self._gradient_bucket is None:
            raise InputError("there are no gradients: call backward first")
        return self._gradient_bucket

    @validate_arguments
    def save_params(self, fname: PathLike) -> None:
        """Save the parameters and the vocabulary to `fname`, in a format that MXNet can also read."""
        weights = {name: weight.asnumpy() for name, weight in self.get_params()[0].items()}
        save_weights(fname, weights, self.vocab, functions=self._functions)

    @validate_arguments
    def load_params(self, fname: PathLike) -> None:
        """Set the parameters from the file `fname`. If the module is not bound, `bind` applies them."""
        stored = read_params(fname)
        if self.vocab is not None and dict(self.vocab) != stored.resolve_vocabulary():
            raise InputError(f"{fname}: these weights have another vocabulary than the module's equations")
        if self.binded:
            self.set_params(stored.weights)
        else:
            self._pending_params = stored.weights

    @classmethod
    @validate_arguments(prefix=str | os.PathLike)
    def load(
        cls, prefix: str, epoch: int, sym_gen: Any = None, default_bucket_key: Hashable = None, **options: Any
    ) -> TreeBucketingModule:
        """Return a module with the parameters that `save_checkpoint` saved. As in MXNet, call `bind` or `fit` next."""
        validate_call(cls, (sym_gen, default_bucket_key), options, sym_gen=object)
        module = cls.load_dict(None, sym_gen, default_bucket_key, **options)
        module.load_params(f"{prefix}-{epoch:04d}.params")
        return module

    @classmethod
    def load_dict(
        cls,
        sym_dict: Any = None,
        sym_gen: Any = None,
        default_bucket_key: Hashable = None,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        **options: Any,
    ) -> TreeBucketingModule:
        """Return a module with `arg_params`. Its graphs come from `sym_dict`, or else from `sym_gen`."""
        if sym_gen is None or default_bucket_key is None:
            raise InputError("loading a module needs sym_gen and default_bucket_key")

        def generate_symbol(key: Hashable) -> tuple[Any, ...]:
            symbol, *names = sym_gen(key)
            return (sym_dict or {}).get(key, symbol), *names

        module = cls(generate_symbol, default_bucket_key, **options)
        module._pending_params = None if arg_params is None else {**arg_params, **(aux_params or {})}
        return module

    @validate_arguments(prefix=str | os.PathLike)
    def save_checkpoint(self, prefix: str, epoch: int, remove_amp_cast: bool = False) -> None:
        """Save only the parameters, since graphs are rebuilt from equations."""
        self.save_params(f"{prefix}-{epoch:04d}.params")

    def install_monitor(self, mon: Any) -> None:
        raise InputError("TreeBucketingModule does not support monitors")

    # Optimization.

    def init_optimizer(
        self,
        kvstore: str | None = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = (("learning_rate", 0.01),),
        force_init: bool = False,
    ) -> None:
        if self.optimizer_initialized and not force_init:
            return
        self._require_params()
        validate_optimizer(optimizer, optimizer_params)
        if kvstore not in (None, "local", "device"):  # on one device these all mean no store
            raise InputError(f"TreeBucketingModule trains on one device, so cannot use kvstore {kvstore!r}")
        # Gradients are averaged over the rows of each bucket, unless the caller has set `rescale_grad`.
        self._averages_gradients = isinstance(optimizer, str) and "rescale_grad" not in dict(optimizer_params)
        if isinstance(optimizer, str):
            optimizer = mx.optimizer.create(optimizer, **dict(optimizer_params))
        optimizer.idx2name = {name: name for name in self.weights.shapes}
        optimizer.sym_info = self._attributes, list(self.weights.shapes)
        optimizer.set_lr_mult(dict(optimizer.lr_mult))
        optimizer.set_wd_mult(dict(optimizer.wd_mult))  # no decay on biases
        self._frozen_names = {*self._fixed_param_names, *(name for name, rate in optimizer.lr_mult.items() if not rate)}
        self.updater: NamedUpdater = create_updater(optimizer, self.weights, self.gradients)
        self.optimizer_initialized = True

    def update(self) -> None:
        """Take an optimizer step for the parameters that the last `backward` used."""
        if not self.optimizer_initialized:
            raise InputError("call init_optimizer first")
        bucket, self._gradient_bucket = self._get_gradient_bucket(), None
        if self._averages_gradients:
            self.updater.optimizer.rescale_grad = 1 / bucket.row_count
        mx.nd.waitall()
        self.updater.update_parameters([name for name in bucket.parameter_names if name not in self._frozen_names])
        self._predictors_are_stale = True


def _collect_shapes(data_shapes: Any, label_shapes: Any) -> dict[str, Shape]:
    return {description[0]: tuple(description[1]) for description in (*data_shapes, *(label_shapes or ()))}
