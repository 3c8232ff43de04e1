"""The baseline with no learning: evaluate both sides in complex floats at fixed points, and compare them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from neural_algonometry.algebra.blanks import find_blank_path
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.expressions.decimal_padding import has_variables
from neural_algonometry.expressions.grammar import BLANK, EQUALITY
from neural_algonometry.expressions.literals import match_bare_number
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.parsing import parse_equation

from ..interface import CandidateScoreFunction, FittedModel, Scores, Weights, use_model_functions
from .float_evaluation import POINT_COUNT, Errors, Evaluation, evaluate_expression
from .stored_arrays import get_stored_array

TOLERANCE = 1e-8  # relative to 1 + |left| + |right|; chosen on training equations
_MIN_ERROR_RATIO, _MAX_ERROR_RATIO = 1e-4, 1e12  # keep logits finite, and equal for errors near machine epsilon


class numericCheck(FittedModel):
    """The logit is -log(error / tolerance) at the worst sample point. It ranks equations, and is not calibrated.

    The tolerance includes the rounding of a bare decimal, and the propagated `error` of user-defined callables.
    """

    reads_numbers = reads_any_decimal = True

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._tolerance = float(get_stored_array(self, "tolerance", 1)[0])
        if self._tolerance <= 0:
            raise InputError(f"{self.name}_tolerance must be positive, not {self._tolerance:g}")

    @classmethod
    def fit(cls, train: Sequence[Example], dev: Sequence[Example], seed: int) -> numericCheck:
        """Ignore the data and the seed: the only weight is `TOLERANCE`."""
        return cls({f"{cls.__name__}_tolerance": np.array([TOLERANCE], np.float32)})

    def encode_input(self, equation: EquationTree) -> EquationTree:
        if equation.func != EQUALITY:
            raise OutsideGrammar(f"{self.name} requires a single equality")
        if function := _find_missing_callable(equation):
            raise OutsideGrammar(f"{self.name} cannot evaluate {function}: declare that function with a callable")
        return equation

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Scores:
        lowered = [self.encode_input(lower_to_grammar(equation)) for equation in equations]
        left, right = (_evaluate_expressions([equation.args[side] for equation in lowered]) for side in range(2))
        rounding = [0 if has_variables(each) else max(map(_get_rounding_bound, each.args)) for each in lowered]
        return self._compare_sides(left, right, np.array(rounding))

    def create_candidate_scorer(self, candidates: Sequence[EquationTree]) -> CandidateScoreFunction | None:
        """Evaluate each candidate once, then each equation once with a (candidates, points) array in its blank."""
        try:
            lowered = list(map(lower_to_grammar, candidates))
        except OutsideGrammar:
            return None
        blank = _evaluate_expressions(lowered)
        is_constant = np.array([not has_variables(candidate) for candidate in lowered])
        is_supported = np.array([not _find_missing_callable(candidate) for candidate in lowered])

        def score_blanks(equations: Sequence[EquationTree]) -> Iterator[Scores]:
            for equation in map(lower_to_grammar, equations):
                left, right = (evaluate_expression(side, blank) for side in equation.args)
                logits = self._compare_sides(left, right, is_constant * _get_rounding_bounds(equation, lowered))
                yield np.where(is_supported & (not _find_missing_callable(equation)), logits, np.nan)

        return score_blanks

    @np.errstate(all="ignore")
    def _compare_sides(self, left_side: Evaluation, right_side: Evaluation, rounding: Errors) -> Scores:
        """Skip points where both sides are NaN. If all are skipped, or only one side is NaN, return the minimum."""
        (left, left_errors), (right, right_errors) = left_side, right_side
        bound = self._tolerance * (1 + np.abs(left) + np.abs(right)) + rounding[..., None]
        bound = sum((errors for errors in (left_errors, right_errors) if errors is not None), bound)
        ratio = np.nan_to_num(np.fmax.reduce(np.abs(left - right) / bound, axis=-1), nan=_MAX_ERROR_RATIO)
        ratio = np.where((np.isnan(left) != np.isnan(right)).any(axis=-1), _MAX_ERROR_RATIO, ratio)
        logits: Scores = -np.log(np.clip(ratio, _MIN_ERROR_RATIO, _MAX_ERROR_RATIO))
        return logits


def _evaluate_expressions(expressions: Sequence[EquationTree]) -> Evaluation:
    """Return the values and errors of `expressions`, with shape (len(expressions), POINT_COUNT)."""
    evaluations = list(map(evaluate_expression, expressions))
    values = np.array([values for values, _ in evaluations]).reshape(len(expressions), POINT_COUNT)
    if all(errors is None for _, errors in evaluations):
        return values, None
    return values, np.array([np.zeros(POINT_COUNT) if errors is None else errors for _, errors in evaluations])


def _find_missing_callable(tree: EquationTree) -> str | None:
    """Return the name of a user-defined function in `tree` that has only a table or a name."""
    nodes = [tree]
    for node in nodes:  # breadth-first, which is faster than `preOrder`
        if node.function and node.function.compute is None:
            return node.func
        nodes += node.args
    return None


def _get_rounding_bound(side: EquationTree) -> float:
    """Return half a unit in the last decimal place if `side` is a bare decimal, else 0."""
    number = match_bare_number(side)
    digit_count = len(number[1].varname.partition(".")[2]) if number else 0
    return 0.5 * 10.0**-digit_count if digit_count else 0.0


def _get_rounding_bounds(equation: EquationTree, candidates: Sequence[EquationTree]) -> Scores:
    """Return the rounding bound of `equation` with each constant candidate in its blank, or one bound for all."""
    if has_variables(equation):
        return np.zeros(1)
    side_index, *path = find_blank_path(equation)
    side, bounds = equation.args[side_index], [0.0]
    if side.func in (BLANK, "Mul") and side.depth <= 1:  # no other side can become a bare decimal
        bounds = [_get_rounding_bound(side.replace(tuple(path), candidate)) for candidate in candidates]
    return np.maximum(bounds, _get_rounding_bound(equation.args[1 - side_index]))
