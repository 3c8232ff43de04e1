"""A two-dimensional plot of expression embeddings, coloured by equivalence class."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from random import Random
from textwrap import shorten

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from neural_algonometry.algebra.fingerprints import Fingerprinter
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.frontend.drawing import NotebookFigure

from ..models.interface import Vectors
from .embedding import Pool, Run, load_pool, resolve_model

_COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "black", "C8", "C9")  # C7 is omitted: grey marks the rest
_MAX_CLASSES, _MAX_CLASS_MEMBERS, _MAX_UNCLASSIFIED = len(_COLOURS), 25, 200
_MIN_EXPRESSIONS = 4
_PERPLEXITY = 30


@validate_arguments
def draw_map(run: Run = None, *, pool: Pool = None, seed: int = 0, functions: FunctionSet | None = None) -> Figure:
    """Draw a t-SNE map of the embeddings of a sample of `pool`, chosen with `seed`, from the model in `run`.

    Each of the largest classes of equal expressions has a colour, and the other expressions are grey.
    """
    model, rng = resolve_model(run, functions), Random(seed)
    functions = model.resolve_functions(functions)
    expressions = load_pool(model, pool, functions)
    if len(expressions) < _MIN_EXPRESSIONS:
        raise InputError(f"a map needs at least {_MIN_EXPRESSIONS} expressions, not {len(expressions)}")
    classes = _select_largest_classes(group_by_value(expressions))
    coloured = {member for members in classes for member in members}
    unclassified = [expression for expression in expressions if expression not in coloured]
    groups = [rng.sample(members, min(len(members), _MAX_CLASS_MEMBERS)) for members in classes]
    groups.append(rng.sample(unclassified, min(len(unclassified), _MAX_UNCLASSIFIED)))
    vectors = model.embed([expression for group in groups for expression in group], functions=functions)
    labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    x, y = _compute_layout(vectors, rng).T

    figure = NotebookFigure(figsize=(7.2, 4.6), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[], title=f"{len(vectors)} expressions as {model.name} sees them")
    for index, members in enumerate(classes):
        name = shorten(str(min(members, key=lambda member: member.size)), 28, placeholder=" …")
        axes.scatter(
            x[labels == index], y[labels == index], s=26, color=_COLOURS[index], edgecolors="white", lw=0.4, label=name
        )
    if unclassified:
        grey = labels == len(classes)
        axes.scatter(x[grey], y[grey], s=9, color="0.8", lw=0, zorder=0, label="something else")
    if classes:
        accuracy = _compute_neighbour_accuracy(vectors, labels, labels < len(classes))
        axes.set_xlabel(f"t-SNE. The nearest vector is an equal one for {accuracy:.0%} of the coloured.")
    figure.legend(title="Equal to", loc="outside right center", frameon=False, alignment="left")
    return figure


def group_by_value(expressions: Sequence[EquationTree]) -> list[list[EquationTree]]:
    """Return the classes of two or more `expressions` with the same numeric fingerprint, largest first."""
    fingerprints = Fingerprinter.create_coarse().compute_fingerprints(expressions)
    classes = defaultdict(list)
    for expression, fingerprint in zip(expressions, fingerprints, strict=True):
        classes[fingerprint].append(expression)
    return sorted((members for key, members in classes.items() if key and len(members) > 1), key=len, reverse=True)


def _select_largest_classes(classes: Sequence[list[EquationTree]]) -> list[list[EquationTree]]:
    """Return `_MAX_CLASSES` of `classes`, alternating non-constant and constant ones, since the latter are larger."""
    partitions: tuple[list[list[EquationTree]], ...] = [], []
    for members in classes:
        partitions[not all(member.extractVars() for member in members)].append(members)
    return [members for pair in zip_longest(*partitions) for members in pair if members][:_MAX_CLASSES]


def _compute_layout(vectors: Vectors, rng: Random) -> Vectors:
    perplexity = min(_PERPLEXITY, (len(vectors) - 1) / 3)
    layout = TSNE(perplexity=perplexity, init="random", random_state=rng.getrandbits(32))
    with threadpool_limits(1):  # makes the layout reproducible for a seed
        return layout.fit_transform(vectors)


def _compute_neighbour_accuracy(vectors: Vectors, labels: NDArray[np.int_], mask: NDArray[np.bool_]) -> float:
    """Return the fraction of the `vectors` in `mask` whose nearest neighbour has the same entry in `labels`."""
    distances = cdist(vectors, vectors)
    np.fill_diagonal(distances, np.inf)
    return float((labels[distances.argmin(axis=1)] == labels)[mask].mean())
