"""Embedding of an expression as a real vector of its values, so that equal expressions have equal vectors.

The sample points have smaller magnitudes than those of `states`: the head can discount a value with a large error
bound, but a distance cannot.
"""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from neural_algonometry.datasets.lowering import lower_to_grammar
from neural_algonometry.expressions.tree import EquationTree

from ..interface import Vectors
from .error_bounds import BallArray, RealArray
from .states import Interpreter, split_into_batches

_POINT_COUNT = 16
_POINT_MAGNITUDES = np.geomspace(0.15, 2.8, _POINT_COUNT)


def compute_embeddings(interpreter: Interpreter, expressions: Sequence[EquationTree]) -> Vectors:
    """Return a (len(expressions), 48) array, scaled so that a distance is a root mean square over the sample points.

    Each point contributes asinh of the real part, asinh of the imaginary part, and 1 if the value is unknown.
    """
    vectors = np.empty((len(expressions), 3 * _POINT_COUNT), np.float32)
    for rows in split_into_batches(expressions):
        value, _, is_fallback = _evaluate_expressions(
            interpreter, [lower_to_grammar(expressions[row]) for row in rows.tolist()]
        )
        is_unknown = is_fallback | ~np.isfinite(value)
        value[is_unknown] = 0
        vectors[rows] = np.hstack([np.arcsinh(value.real), np.arcsinh(value.imag), is_unknown]) / _POINT_COUNT**0.5
    return vectors


def _get_sample_points(variable: str) -> RealArray:
    rng = np.random.default_rng(zlib.crc32(variable.encode()))
    points = rng.permutation(_POINT_MAGNITUDES * np.resize([1, -1], _POINT_COUNT))
    return points * rng.uniform(0.95, 1.05, _POINT_COUNT)


def _evaluate_expressions(interpreter: Interpreter, expressions: Sequence[EquationTree]) -> BallArray:
    """Return the (len(expressions), _POINT_COUNT) values of `expressions`. Equal subtrees are evaluated once."""
    row_by_key: dict[tuple[object, ...], int] = {}
    leaves: dict[int, EquationTree] = {}
    groups: defaultdict[tuple[int, str], list[list[int]]] = defaultdict(list)

    def assign_row(node: EquationTree) -> int:
        children = list(map(assign_row, node.args))
        row = row_by_key.get(key := (node.func, node.varname, *children))
        if row is None:
            row = row_by_key[key] = len(row_by_key)
            if children:
                groups[node.depth, node.func].append([row, *children])
            else:
                leaves[row] = node
        return row

    root_rows = list(map(assign_row, expressions))
    table = BallArray.from_exact(np.zeros((len(row_by_key), _POINT_COUNT)))
    leaf_states = interpreter.compute_states(list(leaves.values()))
    table.set_elements(list(leaves), leaf_states.get_values(np.arange(len(leaves)), all_points=False))
    for row, leaf in leaves.items():
        if leaf.func == "Symbol":
            table.set_elements(row, BallArray.from_exact(_get_sample_points(leaf.varname)))
    for (_, func), members in sorted(groups.items()):
        outputs, *inputs = np.array(members).T
        table.set_elements(outputs, interpreter.apply_function(func, *map(table.get_elements, inputs)))
    return table.get_elements(root_rows)
