"""The completion metric of the Tree-SMU paper, which compares candidate classes and does not call the oracle."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.algebra.blanks import make_blank
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example

from ..inference.ranking import Ranker, rank_indices
from ..models.interface import Model

MAX_RANK = 20


def score_class_completion(
    model: Model, blanks: Sequence[Example], candidate_classes: Mapping[EquationTree, str]
) -> dict[str, Any]:
    """Return the top-K accuracy for K from 1 to `MAX_RANK`, overall and by the depth of the original equation.

    A blank is solved at K if one of the K highest-scoring candidates is in the class of the removed subtree. Ties
    keep the order of `candidate_classes`. A blank whose removed subtree is in no class is unsolved at every K, and
    is counted in both `blanks` and `unclassified_blanks`.
    """
    if not blanks or not candidate_classes:
        raise InputError(f"expected blanks and candidates, but got {len(blanks)} and {len(candidate_classes)}")
    equations, removed_subtrees = zip(*map(_remove_subtree, blanks), strict=True)
    expected_classes = [candidate_classes.get(subtree) for subtree in removed_subtrees]
    ranker, classes = Ranker(model, list(candidate_classes)), list(candidate_classes.values())

    is_solved = np.zeros((len(blanks), MAX_RANK), dtype=bool)
    for row, expected_class, scores in zip(is_solved, expected_classes, ranker.score_blanks(equations), strict=True):
        top_classes = [classes[index] for index in rank_indices(scores, MAX_RANK)]
        if expected_class in top_classes:
            row[top_classes.index(expected_class) :] = True

    depths = np.array([example.equation.depth for example in blanks])
    return {
        **_summarize_blanks(is_solved),
        "unclassified_blanks": expected_classes.count(None),
        "by_depth": {str(depth): _summarize_blanks(is_solved[depths == depth]) for depth in np.unique(depths)},
    }


def _remove_subtree(example: Example) -> tuple[EquationTree, EquationTree]:
    """Return the equation with a blank at `example.blank`, and the subtree that the blank replaces."""
    if not example.blank:
        raise InputError(f"{example.place or example.equation}: the row has no blank: give it a 'blankNodeNum'")
    subtree = example.equation
    for child_index in example.blank:
        subtree = subtree.args[child_index]
    return make_blank(example.equation, example.blank), subtree


def _summarize_blanks(is_solved: NDArray[np.bool_]) -> dict[str, Any]:
    return {"blanks": len(is_solved), "top_k_accuracy": is_solved.mean(axis=0).tolist()}
