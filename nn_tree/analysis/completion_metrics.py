"""The paper's completion experiment: top-K accuracy on true equations in which a subtree is replaced by a blank."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from random import Random
from typing import Any, NamedTuple

import numpy as np

from neural_algonometry.algebra.blanks import (
    choose_blank,
    convert_to_decimal_problem,
    fillBlank,
    list_grammar_candidates,
    make_blank,
)
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.expressions.function_evaluations import classify_equation
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.grammar import INTEGERS, NUMBER, NUMBER_DECIMALS, NUMBER_RANGE
from neural_algonometry.expressions.literals import match_bare_number
from neural_algonometry.expressions.tree import EquationTree, NodePath
from neural_algonometry.formats.examples import Example
from neural_algonometry.numeric.adaptive_evaluation import evaluate_constant
from neural_algonometry.truth.oracle import isCorrect

from ..inference.ranking import NumberRanker, Ranker, rank_indices
from ..models.interface import Model

SYMBOLIC_RANKS = 20
NUMERIC_RANKS = 40
_MAX_SQUARED_ERROR = (2 * NUMBER_RANGE) ** 2  # between two numbers in range; also used for an undefined value


@validate_arguments
def completion_figures(
    model: Model,
    examples: Sequence[Example],
    *,
    limit: int = 1000,
    seed: int = 0,
    candidates: Sequence[EquationTree] | None = None,
    data: Sequence[Example] = (),
    functions: FunctionSet | None = None,
) -> dict[str, Any]:
    """Return top-K curves on at most `limit` blanks of each kind. A kind with no blanks maps to None.

    The blanks depend only on `examples` and `seed`, so every model gets the same ones. A blank is solved at K if the
    oracle finds the equation true with one of the first K candidates. The error of a numeric candidate is the squared
    difference between the true values of the two sides.
    Symbolic blanks use `candidates`, by default those of the grammar over `model.resolve_functions(functions)`. As in
    the paper, a blank in a function evaluation is a leaf ("numeric") or the result ("numeric_result"), and its
    candidates are each number in `examples` and `data`, its negative, and the integer terminals.
    """
    if limit < 1:
        raise InputError(f"limit, the number of blanks, must be at least 1, not {limit}")
    metrics: dict[str, Any] = dict.fromkeys(_BLANK_SELECTORS)
    if blanks := sample_blanks(examples, "symbolic", limit, seed):
        candidates = candidates or list_grammar_candidates(functions=model.resolve_functions(functions))
        metrics["symbolic"] = _score_symbolic_blanks(Ranker(model, candidates), blanks)
    if model.reads_numbers:
        ranker = NumberRanker(model, _collect_numbers([*examples, *data]), (-1, *INTEGERS))
        for mode in ("numeric", "numeric_result"):
            if blanks := sample_blanks(examples, mode, limit, seed):
                metrics[mode] = _score_numeric_blanks(ranker, blanks)
    return metrics


def sample_blanks(examples: Sequence[Example], mode: str, limit: int, seed: int) -> list[EquationTree]:
    """Return at most `limit` supported equations labelled true, each with its stored blank or one for `mode`."""
    rng, kind = Random(seed), "symbolic" if mode == "symbolic" else "function_evaluation"
    true_examples = [example for example in examples if example.label and _is_supported(example.equation, kind)]
    if mode == "numeric_result":
        true_examples = [
            row for row in true_examples if not row.blank and any(map(match_bare_number, row.equation.args))
        ]
    rng.shuffle(true_examples)
    return [
        make_blank(row.equation, row.blank or _BLANK_SELECTORS[mode](row.equation, rng))
        for row in true_examples[:limit]
    ]


def _is_supported(equation: EquationTree, kind: str) -> bool:
    try:
        return classify_equation(lower_to_grammar(equation)) == kind
    except OutsideGrammar:
        return False


def _choose_leaf(equation: EquationTree, rng: Random) -> NodePath:
    return rng.choice([path for path, node in equation.iter_positions() if not node.args])


def _choose_result(equation: EquationTree, rng: Random) -> NodePath:
    return (1,) if match_bare_number(equation.args[1]) else (0,)


_BLANK_SELECTORS = {"symbolic": choose_blank, "numeric": _choose_leaf, "numeric_result": _choose_result}


def _collect_numbers(examples: Sequence[Example]) -> list[float]:
    """Return the value of each Number leaf in `examples`, and its negative."""
    leaves = {node for example in examples for node in example.equation.preOrder() if node.func == NUMBER}
    return sorted({sign * round(float(leaf.varname), NUMBER_DECIMALS) for leaf in leaves for sign in (1, -1)})


def _score_symbolic_blanks(ranker: Ranker, blanks: Sequence[EquationTree]) -> dict[str, Any]:
    solved = []
    for equation, scores in zip(blanks, ranker.score_blanks(blanks), strict=True):
        top = (ranker.candidates[index] for index in rank_indices(scores, SYMBOLIC_RANKS))
        solved.append(_compute_solved_at_k(map(_get_candidate_oracle(equation).is_true, top), SYMBOLIC_RANKS))
    return {"blanks": len(blanks), "top_k_accuracy": np.mean(solved, axis=0).tolist()}


def _score_numeric_blanks(ranker: NumberRanker, blanks: Sequence[EquationTree]) -> dict[str, Any]:
    solved, errors = [], np.full((len(blanks), NUMERIC_RANKS), _MAX_SQUARED_ERROR)
    for equation, scores, row in zip(blanks, ranker.score_blanks(blanks), errors, strict=True):
        top, oracle = (
            [ranker.candidates[index] for index in rank_indices(scores, NUMERIC_RANKS)],
            _get_candidate_oracle(equation),
        )
        solved.append(_compute_solved_at_k(map(oracle.is_true_number, top), NUMERIC_RANKS))
        row[: len(top)] = list(map(oracle.squared_error, top))
    return {
        "blanks": len(blanks),
        "top_k_accuracy": np.mean(solved, axis=0).tolist(),
        "least_squared_error": np.minimum.accumulate(errors, axis=1).mean(axis=0).tolist(),
    }


class _CandidateOracle(NamedTuple):
    """Memoized oracle results for the candidates of one blank."""

    is_true: Callable[[EquationTree], bool]
    is_true_number: Callable[[EquationTree], bool]
    squared_error: Callable[[EquationTree], float]


@lru_cache(maxsize=4096)  # all models get the same blanks, and their top candidates mostly coincide
def _get_candidate_oracle(equation: EquationTree) -> _CandidateOracle:
    def fill_number(candidate: EquationTree) -> EquationTree:
        return fillBlank(convert_to_decimal_problem(equation) or equation, candidate)

    return _CandidateOracle(
        cache(lambda candidate: isCorrect(fillBlank(equation, candidate))),
        cache(lambda candidate: isCorrect(fill_number(candidate))),
        cache(lambda candidate: _compute_squared_error(fill_number(candidate))),
    )


def _compute_solved_at_k(verdicts: Iterable[bool], max_rank: int) -> list[bool]:
    """Return for each K up to `max_rank` whether one of the first K `verdicts` is true. Stop at the first true one."""
    first_true_index = next((rank for rank, is_true in enumerate(verdicts) if is_true), max_rank)
    return [rank >= first_true_index for rank in range(max_rank)]


def _compute_squared_error(equation: EquationTree) -> float:
    left, right = (None if side.extractVars() else evaluate_constant(side) for side in equation.args)
    return _MAX_SQUARED_ERROR if left is None or right is None else min(abs(left - right), 2 * NUMBER_RANGE) ** 2
