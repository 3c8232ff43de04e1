"""The nearest neighbours of an expression in embedding space, with the oracle's verdict on their equality."""

from typing import Any, NamedTuple

import numpy as np

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.grammar import EQUALITY
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.parsing import parse_expression
from neural_algonometry.truth.oracle import Verdict, judge

from .embedding import Pool, Run, load_pool, resolve_model

_DISTANCE_DECIMALS = 5  # distances equal to this precision are ties, ordered by node count


class Neighbour(NamedTuple):
    """An expression of the pool, with its distance from the query."""

    rank: int  # starts at 1
    expression: EquationTree
    distance: float
    verdict: Verdict  # the oracle's verdict on `expression` = query

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that `--json` prints."""
        return {**self._asdict(), "expression": str(self.expression), "verdict": str(self.verdict)}

    def __repr__(self) -> str:
        verdict_text = {Verdict.TRUE: "equal", Verdict.FALSE: "not equal"}.get(self.verdict, str(self.verdict))
        return f"{self.rank:>3}. distance: {self.distance:.4f}  oracle: {verdict_text:<9}  {self.expression}"


@validate_arguments
def nearest_neighbours(
    expression: object, run: Run = None, *, pool: Pool = None, top: int = 10, functions: FunctionSet | None = None
) -> list[Neighbour]:
    """Return the `top` expressions of `pool` nearest to `expression`, by Euclidean distance between embeddings.

    `pool` is a list or a file, by default the hard dataset.
    """
    if top < 1:
        raise InputError(f"{format_argument('top')} must be at least 1, not {top}")
    model = resolve_model(run, functions)
    functions = model.resolve_functions(functions)
    query = parse_expression(expression, functions=functions)
    model.compute_embeddings([query])  # raises for an unsupported query, before the pool is read
    others = [other for other in load_pool(model, pool, functions, query.extractVars()) if other != query]
    vectors = model.embed([query, *others], functions=functions)
    distances = np.linalg.norm(vectors[1:] - vectors[0], axis=1).astype(float).round(_DISTANCE_DECIMALS)
    nearest = np.lexsort(([other.size for other in others], distances))[:top]
    return [
        Neighbour(rank, others[row], float(distances[row]), judge(EquationTree(EQUALITY, (query, others[row]))))
        for rank, row in enumerate(nearest.tolist(), 1)
    ]
