"""The buckets of a run as forests, for the engines that train traced networks."""

from collections.abc import Sequence

import numpy as np

from neural_algonometry.datasets.encoding import encode_with_cache
from neural_algonometry.formats.examples import Example

from ..graph.buckets import assign_buckets
from ..graph.forest import Floats, Forest, build_forest
from ..models.interface import compute_probabilities
from ..models.network_definition import NetworkDefinition
from ..models.training_metrics import Column, LabelledOutputs
from .backend import DEV_BATCH_SIZE, TrainingSpec


def build_training_forests(spec: TrainingSpec) -> tuple[list[Forest], Floats]:
    """Return a forest for each bucket of `spec.train`, and the labels of all roots in order."""
    return _build_forests(spec, spec.train, spec.batch_size, spec.shuffle)


def build_dev_forests(spec: TrainingSpec) -> tuple[list[Forest], Floats]:
    """Return a forest for each bucket of `spec.dev`, and the labels of all roots in order."""
    return _build_forests(spec, spec.dev, DEV_BATCH_SIZE, False)


def collect_outputs(labels: Floats, scores: Floats, is_value: Column) -> LabelledOutputs:
    """Return `labels` with the outputs: each of `scores` where `is_value` is set, and otherwise its probability."""
    return LabelledOutputs(
        labels, np.where(is_value, scores, compute_probabilities(scores).astype(np.float32)), is_value
    )


def _build_forests(
    spec: TrainingSpec, examples: Sequence[Example], batch_size: int, shuffle: bool
) -> tuple[list[Forest], Floats]:
    network = spec.network
    assert isinstance(network, NetworkDefinition)
    tokens = encode_with_cache([example.equation for example in examples], spec.vocab, network.functions)
    bucket_rows = assign_buckets(tokens, batch_size, shuffle=shuffle, seed=spec.seed)
    labels = np.array([example.label or 0.0 for example in examples], np.float32)[np.concatenate(bucket_rows)]
    return [
        _cast_indices_to_int32(build_forest(network.linearize_equation(tokens[row]) for row in rows.tolist()))
        for rows in bucket_rows
    ], labels


def _cast_indices_to_int32(forest: Forest) -> Forest:
    """Return `forest` with 32-bit indices, to save memory. A large dataset has ten million nodes."""
    return forest._replace(**{name: getattr(forest, name).astype(np.int32) for name in ("token", "children", "height")})
