"""Checks that an equation is within the scope of a model."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Protocol

from neural_algonometry.datasets.lowering import OutsideGrammar
from neural_algonometry.expressions.function_evaluations import find_rounding_claim, keeps_decimals
from neural_algonometry.expressions.grammar import NUMBER, NUMBER_DECIMALS, NUMBER_RANGE
from neural_algonometry.expressions.tree import EquationTree, make_decimal
from neural_algonometry.truth.oracle import judge, judge_with_details


class ModelCapabilities(Protocol):
    """The attributes of a `Model` that determine which decimals it supports."""

    reads_numbers: bool
    reads_any_decimal: bool
    decodes: bool

    @property
    def name(self) -> str: ...


def require_supported_decimals(model: ModelCapabilities, equation: EquationTree) -> None:
    """Raise OutsideGrammar if the function evaluation `equation` has decimals that `model` was not trained on."""
    if not model.reads_numbers:
        raise OutsideGrammar(f"{model.name} was not trained on function evaluations")
    for leaf in () if model.reads_any_decimal else equation.preOrder():
        if leaf.func == NUMBER:
            _require_supported_decimal(leaf.varname)


@lru_cache(maxsize=1 << 12)
def _require_supported_decimal(literal: str) -> None:
    value = Fraction(literal)
    if value > NUMBER_RANGE:
        raise OutsideGrammar(f"the network knows only decimals from -{NUMBER_RANGE} to {NUMBER_RANGE}")
    if value != round(value, NUMBER_DECIMALS):
        raise OutsideGrammar(f"the network knows numbers only to {NUMBER_DECIMALS} decimals")


def require_verifiable(model: ModelCapabilities, equation: EquationTree) -> None:
    """Raise OutsideGrammar if `equation` is outside the training range of `model`, or encoding changes its verdict."""
    if model.reads_any_decimal:
        return
    if not keeps_decimals(equation):
        if find_rounding_claim(equation) and judge_with_details(equation).rounding:
            raise OutsideGrammar("the network reads this decimal as exact, which is a different claim")
        return
    require_supported_decimals(model, equation)
    if model.decodes:
        raise OutsideGrammar(f"{model.name} predicts the values of function evaluations, and does not verify them")
    # The encoding keeps values and not digits, so sin(1.00) = 0.8, which is true, is encoded as sin(1.00) = 0.80.
    as_encoded = equation.fold(_round_to_two_decimals)
    if as_encoded != equation and judge(as_encoded) is not judge(equation):
        raise OutsideGrammar(f"the network reads every decimal to {NUMBER_DECIMALS} places, which is a different claim")


def _round_to_two_decimals(node: EquationTree, args: Sequence[EquationTree]) -> EquationTree:
    if node.func != NUMBER or len(node.varname.partition(".")[2]) == NUMBER_DECIMALS:
        return node.replace_args(args)
    return make_decimal(float(node.varname))
