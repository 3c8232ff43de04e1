"""Candidates for the function evaluations of a dataset, and the decimal trees of their numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from random import Random

from ..algebra.blanks import Head
from ..expressions.functions import Function, FunctionSet
from ..expressions.grammar import EQUALITY, MAGNITUDES, NUMBER, NUMBER_DECIMALS, NUMBER_GRID, NUMBER_RANGE
from ..expressions.tree import EquationTree, make_constant, make_decimal
from ..numeric.adaptive_evaluation import evaluate_constant
from .sampling import WeightedSampler

_MAX_INPUT_ATTEMPTS = 20
_USER_FUNCTION_WEIGHT = 4
_PAPER_FUNCTIONS = ("sin", "cos", "tan", "cot", "Add", "Mul")  # the functions that the authors' dataset evaluates


class _EvaluableFunction:
    """A member of `functions`, with the inputs at which it can be evaluated."""

    def __init__(self, function: Function, functions: FunctionSet) -> None:
        self.head: Head = functions.user_defined.get(function.name, function.name)
        self.arity = function.arity
        # A function that has only a table is evaluated at those of its rows whose inputs lie on the number grid.
        rows = function.measurements.rows if function.measurements and not function.compute else ()
        grid = set(NUMBER_GRID) if rows else set()
        self.table_inputs = [row.inputs for row in rows if grid.issuperset(row.inputs)]

    def draw_inputs(self, draw_number: Callable[[], float], rng: Random) -> Iterable[float]:
        """Return the inputs of a random table row, or else a lazy call of `draw_number` for each argument."""
        return rng.choice(self.table_inputs) if self.table_inputs else (draw_number() for _ in range(self.arity))


def _find_evaluable_functions(functions: FunctionSet) -> dict[str, _EvaluableFunction]:
    entries = ((function, _EvaluableFunction(function, functions)) for function in functions)
    return {function.name: entry for function, entry in entries if function.compute or entry.table_inputs}


def _compute_rounded_value(expression: EquationTree) -> float | None:
    """Return the value of `expression` to two decimals, or None unless it is real and within NUMBER_RANGE."""
    value = evaluate_constant(expression)
    if value is None or value.imag or abs(value.real) > NUMBER_RANGE:
        return None
    # Rounding twice prevents a platform's last bit from deciding a tie, such as 0.50*0.25.
    return round(round(value.real, 9), NUMBER_DECIMALS)


class PaperEvaluationSource:
    """The paper's function evaluations: the authors' six functions and the user-defined ones, at random inputs."""

    def __init__(self, functions: FunctionSet, rng: Random) -> None:
        evaluable = _find_evaluable_functions(functions)
        names = (*_PAPER_FUNCTIONS, *functions.user_defined)
        self._functions, self._rng = [evaluable[name] for name in names if name in evaluable], rng

    def draw_equation(self) -> EquationTree | None:
        """Return a true evaluation, or None if the drawn call has no value in range."""
        rng = self._rng
        function = rng.choice(self._functions)
        inputs = function.draw_inputs(lambda: rng.choice((1, -1)) * rng.choice(MAGNITUDES), rng)
        expression = EquationTree(function.head, map(self._build_number, inputs))
        if (result := _compute_rounded_value(expression)) is None:
            return None
        return EquationTree(EQUALITY, (expression, self._build_number(result))[:: rng.choice((1, -1))])

    def _build_number(self, value: float) -> EquationTree:
        number = make_decimal(value)
        return number.replace_args(number.args[:: self._rng.choice((1, -1))])  # the authors put the -1 on either side


class HardEvaluationSource:
    """The hard method's function evaluations: all `functions` at two-decimal inputs, with real results in range.

    Examples of depths 1 to 4 are `1.20 = 1.20`, `sin(1.20) = 0.93`, `sin(-1.20) = -0.93` and `exp(sin(-1.20)) = 0.39`.
    """

    def __init__(self, functions: FunctionSet, rng: Random) -> None:
        self._rng = rng
        self._functions = WeightedSampler(
            {
                function: _USER_FUNCTION_WEIGHT if name in functions.user_defined else function.arity
                for name, function in _find_evaluable_functions(functions).items()
            }
        )

    def record_true_equation(self, equation: EquationTree) -> None:
        """Do nothing: evaluations are drawn independently."""

    def draw_likely_true(self, depth: int) -> EquationTree | None:
        evaluation = self._draw_evaluation(depth - 1)
        return self._build_equation(*evaluation) if evaluation else None

    def draw_likely_false(self, depth: int) -> EquationTree | None:
        evaluation = self._draw_evaluation(depth - 1)
        return self._build_equation(evaluation[0], self._draw_number(signed=depth > 1)) if evaluation else None

    def _build_equation(self, expression: EquationTree, result: float) -> EquationTree:
        return EquationTree(EQUALITY, (expression, make_decimal(result))[:: self._rng.choice((1, -1))])

    def _draw_number(self, *, signed: bool) -> float:
        return self._rng.choice(NUMBER_GRID if signed else MAGNITUDES)

    def _draw_evaluation(self, depth: int) -> tuple[EquationTree, float] | None:
        """Return a random expression of `depth` and its value, or None if none is found."""
        if depth == 0:
            number = self._draw_number(signed=False)
            return make_decimal(number), number
        function = self._functions.draw_item(self._rng)
        for _ in range(_MAX_INPUT_ATTEMPTS):  # redrawing the function would make those with narrow domains rare
            args = list(map(make_decimal, function.draw_inputs(lambda: self._draw_number(signed=depth > 1), self._rng)))
            if depth > 2 and (inner := self._draw_evaluation(depth - 1)):
                args[self._rng.randrange(len(args))] = inner[0]
            expression = EquationTree(function.head, args)
            if expression.depth == depth and (result := _compute_rounded_value(expression)) is not None:
                return expression, result
        return None


def build_decimal_trees(equations: Iterable[EquationTree]) -> list[EquationTree]:
    """Return an equation such as `2.50 = 2*10**0 + 5*10**-1` for each distinct Number leaf in `equations`."""
    numbers = dict.fromkeys(node for equation in equations for node in equation.preOrder() if node.func == NUMBER)
    return [EquationTree(EQUALITY, (number, _expand_decimal(number.varname))) for number in numbers]


def _expand_decimal(literal: str) -> EquationTree:
    terms = [
        EquationTree(
            "Mul", (make_constant(int(digit)), EquationTree("Pow", (make_constant(10), make_constant(-index))))
        )
        for index, digit in enumerate(literal.replace(".", ""))
        if digit != "0"
    ]
    return reduce(lambda total, term: EquationTree("Add", (total, term)), terms) if terms else make_constant(0)
