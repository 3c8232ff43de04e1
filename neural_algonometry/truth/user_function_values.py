"""Evaluation, at one point, of terms with user-defined functions.

The value of a call comes from the function's callable or table. Otherwise an axiom may determine it from earlier calls.
Otherwise it gets an arbitrary value, so that sides which still agree do so for any definition of the function.
"""

from __future__ import annotations

import cmath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product
from math import inf
from typing import NamedTuple

from ..expressions.functions import PAPER_FUNCTIONS, Function, FunctionSet
from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree
from ..formats.parsing import parse_equation
from ..numeric.balls import Arithmetic, Ball, EvaluationError, Failure, InexactInputError, evaluate_ball
from ..numeric.callable_inputs import find_reliable_ranges
from ..numeric.conditions import Condition
from ..numeric.terms import RATIONAL, VARIABLE, Exact, Term, build_term, intern_leaf, to_term

_MAX_BINDINGS = 64  # of the variables of one axiom, for one call
_MATCH_BITS = 4  # arguments are equal if they differ by at most 2**_MATCH_BITS times their error bound
# A value below 2**ERROR_MARGIN_BITS times its error bound is treated as 0. So a callable needs nine correct digits.
ERROR_MARGIN_BITS = 12
_ROOT_BITS = 38  # to which the coordinate of a `Root` is verified
_MAX_EXACT_SAMPLED_INPUT = 2**10  # beyond this, a callable's own rounding, as in sin(pi*x), exceeds its assumed error

Coordinates = Sequence[Exact | float]  # the value of each variable. A fractional float has a rounding error.


class Root(NamedTuple):
    """The claim that `term` is 0 at an irrational value of `variable`, which a point approximates."""

    term: Term
    variable: int


class Call(NamedTuple):
    """A user-defined function with numeric arguments."""

    function: Function
    inputs: tuple[float, ...]  # the real and the imaginary part of each argument


class UnknownValueError(Exception):
    """No callable, table or axiom gives the value of `call`."""

    def __init__(self, call: Call) -> None:
        self.call = call


class _Constraint(NamedTuple):
    """One equality of an axiom: `residual` is 0 wherever `conditions` hold."""

    residual: Term
    conditions: tuple[Condition, ...]
    variable_count: int


@lru_cache(maxsize=64)
def parse_function_axioms(functions: FunctionSet) -> tuple[EquationTree, ...]:
    """Return the axioms that the user-defined functions of `functions` declare, parsed with that set."""
    texts = (text for function in functions.user_defined.values() for text in function.axioms)
    return tuple(axiom for text in texts for axiom in list_statements(parse_equation(text, functions=functions)))


def get_related_axioms(function: Function) -> tuple[EquationTree, ...]:
    """Return the axioms of `function` and of its `peers`, which include all axioms of its set that mention it."""
    return parse_function_axioms(PAPER_FUNCTIONS.plus(function, *function.peers))


@lru_cache(maxsize=256)
def _get_constraints(function: Function) -> list[_Constraint]:
    """Return a constraint for each equality of an axiom that mentions `function`."""
    constraints = []
    for statement in map(Statement.from_tree, get_related_axioms(function)):
        for link in statement.links:
            if any(node.func == function.name for node in link.preOrder()):
                variables: dict[str, Term] = {}
                left, right = (to_term(side, variables) for side in link.args)
                residual = build_term("Add", left, build_term("Mul", intern_leaf(RATIONAL, -1), right))
                conditions = tuple(Condition.from_tree(tree, variables) for tree in statement.conditions)
                constraints.append(_Constraint(residual, conditions, len(variables)))
    return constraints


def is_negligible(ball: Ball) -> bool:
    """Return whether `ball` is indistinguishable from 0, with a margin of `ERROR_MARGIN_BITS`."""
    return ball.log2_magnitude <= ball.log2_error + ERROR_MARGIN_BITS


def _is_same_value(first: Ball, second: Ball) -> bool:
    if first.exact is not None and second.exact is not None:
        return first.exact == second.exact
    return bool(abs(first.value - second.value) <= 2.0 ** (max(first.log2_error, second.log2_error) + _MATCH_BITS))


def _make_call(function: Function, inputs: Sequence[complex]) -> Call:
    return Call(function, tuple(part for number in inputs for part in (number.real, number.imag)))


class Valuation:
    """Evaluates terms at `point`, with one value for each distinct call.

    If `arbitrary_values` is given, it replaces every table and inexact callable. Otherwise those are evaluated, and
    `shifts` is added to their results. `samples` caches the results of inexact callables, which may be random, across
    valuations. If `checks_ranges`, a callable has no value outside the range in which it is reliable.
    """

    def __init__(
        self,
        arithmetic: Arithmetic,
        point: Coordinates,
        arbitrary_values: Iterator[float] | None = None,
        shifts: Mapping[Call, float] | None = None,
        samples: dict[Call, complex | None] | None = None,
        *,
        checks_ranges: bool = False,
    ) -> None:
        self._checks_ranges = checks_ranges
        self._zero_term: Term | None = None
        self.inexact_function: Function | None = None  # one that could not be given an input accurately enough
        self._arithmetic, self._arbitrary_values, self._shifts = arithmetic, arbitrary_values, shifts or {}
        self._samples = {} if samples is None else samples
        self._point = [self._make_ball(value) for value in point]
        self._functions: dict[str, Function] = {}  # those of the evaluated terms, by name
        self._calls: list[tuple[Call, list[Ball]]] = []  # each distinct call, with its arguments
        self._assigned_values: dict[Call, Ball] = {}  # derived from an axiom, or arbitrary
        self._assigned_args: list[Ball] = []  # the arguments of the calls in `_assigned_values`
        self.arbitrary_calls: list[Call] = []  # the calls that got an arbitrary value
        self.uses_axioms = False
        self.tolerances: dict[Call, float] = {}  # of the calls to tables and inexact callables

    def evaluate_term(self, term: Term) -> Ball | Failure:
        """Return the value of `term`. Raise UnknownValueError for a call that needs an arbitrary value but has none."""
        try:
            return self._evaluate_at(term, self._point, may_assign=True)
        except EvaluationError as error:
            return error.failure

    def check_conditions(self, conditions: Sequence[Condition], point: Sequence[Ball] | None = None) -> bool:
        """Return whether all `conditions` are known to hold at `point`, which defaults to this valuation's."""
        point = point or self._point
        with suppress(EvaluationError, UnknownValueError):
            return all(
                condition.is_satisfied(self._arithmetic, self._evaluate_at(condition.term, point, may_assign=False))
                for condition in conditions
            )
        return False

    def move_to_root(self, root: Root) -> bool:
        """Move the point to the adjacent zero of `root.term`. Return False if no sign change shows that one exists."""
        center = self._point[root.variable]
        signs = set()
        for direction in (-1, 1):
            self._point[root.variable] = self._make_ball(center.value * (1 + direction * 2.0**-_ROOT_BITS))
            value = self.evaluate_term(root.term)
            if isinstance(value, Ball) and not value.value.imag and value.log2_magnitude > value.log2_error + 2:
                signs.add(value.value.real > 0)
        error = center.log2_magnitude - _ROOT_BITS + 1
        self._point[root.variable] = Ball(center.number, center.log2_magnitude, error, 0, center.path_bits)
        value = self.evaluate_term(root.term)  # a pole or a jump also changes the sign, but has no value here
        self._zero_term = root.term
        return len(signs) == 2 and isinstance(value, Ball) and is_negligible(value)

    def _make_ball(self, value: Exact | float) -> Ball:
        if not isinstance(value, float):
            return self._arithmetic.from_rational(value)
        return (
            self._arithmetic.from_rational(int(value)) if value.is_integer() else self._arithmetic.from_rounded(value)
        )

    def _evaluate_at(self, term: Term, point: Sequence[Ball], *, may_assign: bool) -> Ball:
        """Evaluate `term` at `point`. Unless `may_assign`, a call with no known value raises UnknownValueError."""
        if term.func == VARIABLE:
            return point[int(term.value)]
        if not (term.has_variables or term.has_user_function):
            if isinstance(constant := evaluate_ball(term, self._arithmetic, None, 0), Failure):
                raise EvaluationError(constant)
            return constant
        if term is self._zero_term and point is self._point:
            return self._arithmetic.zero
        try:
            args = [self._evaluate_at(arg, point, may_assign=may_assign) for arg in term.args]
        except EvaluationError as error:
            if term.function and term.function.compute and error.failure is not Failure.UNDEFINED:
                self.inexact_function = self.inexact_function or term.function
            raise
        if not term.function:
            return self._arithmetic.operations[term.func](*args)
        if may_assign:
            self._functions[term.func] = term.function
        # An axiom refers to the equation's functions by name: after pickling, its own are unequal copies of them.
        try:
            return self._evaluate_call(self._functions.get(term.func, term.function), args, may_assign)
        except InexactInputError:
            self.inexact_function = term.function if term.function.compute else None
            raise

    def _evaluate_call(self, function: Function, args: list[Ball], may_assign: bool) -> Ball:
        max_exact_input = inf
        if self._checks_ranges and function.compute:
            max_exact_input = _MAX_EXACT_SAMPLED_INPUT
            for limits, arg in zip(find_reliable_ranges(function), args, strict=True):
                if not limits.contains(arg.value):
                    raise EvaluationError(Failure.OUT_OF_RANGE)
        if (
            function.compute
            and not function.error
            and (computed := self._arithmetic.apply_user_function(function, args, max_exact_input))
        ):
            return computed
        inputs = [self._arithmetic.to_function_input(arg) for arg in args]
        call = self._intern_call(_make_call(function, inputs), args)
        if call in self._assigned_values:
            return self._assigned_values[call]
        is_real = not any(number.imag for number in inputs)
        if not self._arbitrary_values:
            if function.has_inexact_callable and (sample := self._sample_callable(call, inputs)):
                return sample
            if is_real and function.measurements and (row := function.measurements.find_row(*inputs)):
                call = _make_call(function, row.inputs)
                self.tolerances[call] = row.tolerance
                return self._make_ball(row.output + self._shifts.get(call, 0))
        if not may_assign:
            raise UnknownValueError(call)
        value = self._derive_from_axioms(call, args) or self._draw_arbitrary_value(call, is_real)
        self._assigned_values[call] = value
        self._assigned_args += args
        return value

    def _intern_call(self, call: Call, args: list[Ball]) -> Call:
        """Return the earlier call whose arguments equal `args` within rounding error, or register `call`."""
        for earlier_call, earlier_args in self._calls:
            is_same_function = earlier_call.function is call.function or earlier_call.function == call.function
            if is_same_function and all(map(_is_same_value, args, earlier_args)):
                return earlier_call
        self._calls.append((call, args))
        return call

    def _sample_callable(self, call: Call, inputs: Sequence[complex]) -> Ball | None:
        """Return the shifted value of an inexact callable, or None if it rejects complex `inputs`."""
        if call not in self._samples:
            self._samples[call] = call.function.at(*inputs)
        if (value := self._samples[call]) is None:
            return None
        if not cmath.isfinite(value):
            raise EvaluationError(Failure.UNDEFINED if cmath.isnan(value) else Failure.OUT_OF_RANGE)
        self.tolerances[call] = call.function.error or 0.0
        value += self._shifts.get(call, 0)
        return self._arithmetic.from_rounded(value) if value.imag else self._make_ball(value.real)

    def _draw_arbitrary_value(self, call: Call, is_real: bool) -> Ball:
        if not self._arbitrary_values:
            raise UnknownValueError(call)
        self.arbitrary_calls.append(call)
        value = next(self._arbitrary_values)
        return self._arithmetic.from_rounded(value if is_real else complex(value, next(self._arbitrary_values)))

    def _derive_from_axioms(self, call: Call, args: list[Ball]) -> Ball | None:
        """Return the value that an axiom implies for `call`, with its variables bound to values seen so far."""
        if not (constraints := _get_constraints(call.function)):
            return None
        seen = (*args, *self._assigned_args, *self._point, *map(self._arithmetic.negate_ball, args))
        candidates = {ball.value: ball for ball in seen if not ball.value.imag}.values()  # axioms have real variables
        for residual, conditions, variable_count in constraints:
            for binding in islice(product(candidates, repeat=variable_count), _MAX_BINDINGS):
                with suppress(EvaluationError, UnknownValueError):
                    if self.check_conditions(conditions, binding) and (
                        root := self._solve_linear(residual, binding, call)
                    ):
                        self.uses_axioms = True
                        return root
        return None

    def _solve_linear(self, residual: Term, binding: Sequence[Ball], call: Call) -> Ball | None:
        """Return the value of `call` that makes `residual` 0 at `binding`, or None if it is not linear in `call`."""
        arithmetic = self._arithmetic

        def evaluate_residual(call_value: Ball) -> Ball:
            self._assigned_values[call] = call_value
            try:
                return self._evaluate_at(residual, binding, may_assign=False)
            finally:
                del self._assigned_values[call]

        with suppress(UnknownValueError):  # most bindings do not involve `call`, and so cannot determine it
            self._evaluate_at(residual, binding, may_assign=False)
            return None
        intercept = evaluate_residual(arithmetic.zero)
        step = arithmetic.one if is_negligible(intercept) else arithmetic.from_rounded(1.7 * abs(intercept.value))
        at_step = evaluate_residual(step)
        if is_negligible(increment := arithmetic.subtract_balls(at_step, intercept)):
            return None
        other_increments = (
            arithmetic.subtract_balls(intercept, evaluate_residual(arithmetic.negate_ball(step))),
            arithmetic.subtract_balls(evaluate_residual(arithmetic.add_balls(step, step)), at_step),
        )
        if not all(is_negligible(arithmetic.subtract_balls(increment, other)) for other in other_increments):
            return None
        inverse_slope = arithmetic.multiply_balls(step, arithmetic.invert_ball(increment))
        return arithmetic.negate_ball(arithmetic.multiply_balls(intercept, inverse_slope))
