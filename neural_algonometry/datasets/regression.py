"""Convert function evaluations to regression samples, each an expression to decode and its value."""

from typing import NamedTuple

from ..common.errors import InputError
from ..common.validation import validate_arguments
from ..expressions.function_evaluations import split_evaluation
from ..expressions.grammar import DECODER, NUMBER
from ..expressions.tree import EquationTree, make_constant
from ..formats.parsing import parse_equation
from .splits import Variables


class RegressionSamples(NamedTuple):
    """The result of `genMSEeq`: parallel lists with one item per sample."""

    equations: list[EquationTree]
    labels: list[float]
    variables: list[Variables]


@validate_arguments(parser=parse_equation)
def genMSEeq(
    equation: EquationTree, label: float, variable: Variables, domainNumbers: list[float] | set[float]
) -> RegressionSamples:
    """Convert `equation`, of the form `expression = number`, to `NumberDecoder(expression)` labelled with the number.

    That sample is the first. Each Number n that is not in `domainNumbers` is added to it, and gives the training-only
    autoencoder samples n, -1*n and -1*(-1*n). Each sample gets a copy of `variable`. If `label` is 0, the value of
    the expression is unknown and there are no samples.
    """
    evaluation = split_evaluation(equation)
    if evaluation is None:
        raise InputError(
            f"equation: {equation} is not a function evaluation: it needs a decimal as one side and no variables"
        )
    if not label:
        return RegressionSamples([], [], [])
    samples = [(evaluation[0], float(evaluation[1]))]
    for leaf in equation.preOrder():
        if leaf.func == NUMBER and (value := float(leaf.varname)) not in domainNumbers:
            domainNumbers.add(value) if isinstance(domainNumbers, set) else domainNumbers.append(value)
            negated = EquationTree("Mul", (make_constant(-1), leaf))
            samples += [(leaf, value), (negated, -value), (EquationTree("Mul", (make_constant(-1), negated)), value)]
    return RegressionSamples(
        [EquationTree(DECODER, [expression]) for expression, _ in samples],
        [value for _, value in samples],
        [dict(variable) for _ in samples],
    )
