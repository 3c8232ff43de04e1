"""The verdict on an equality with user-defined functions, whose values have at most float precision and may be unknown.

A table covers finitely many points. So it can refute an identity with variables, but only axioms can establish one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from ..common.errors import InputError
from ..expressions.canonical_keys import twin_key
from ..expressions.functions import Function
from ..expressions.tree import EquationTree
from ..numeric.balls import Ball, EvaluationError, Failure, get_arithmetic
from ..numeric.callable_inputs import MAX_FLOAT_INTEGER
from ..numeric.conditions import Condition
from ..numeric.precision import Float64Backend
from ..numeric.sample_points import (
    GENERIC_POINTS,
    MODERATE_POINTS,
    SPECIAL_POINTS,
    Sample,
    SamplePoints,
    get_coordinates,
    is_special_point,
)
from .domain import Domain
from .search import Verdict, sample_breakpoint_intervals, subsample_evenly
from .side_comparison import Comparison, Outcome, classify_failure
from .user_function_points import Candidate, CandidateSearch
from .user_function_values import (
    ERROR_MARGIN_BITS,
    Call,
    Coordinates,
    UnknownValueError,
    Valuation,
    get_related_axioms,
    is_negligible,
)
from .value_formatting import UNDEFINED, FormattedValues

FloatPoint = tuple[float, ...]  # the value of each variable
_LabelledPoints = Iterator[tuple[FloatPoint, bool]]  # each point, and whether it is generic

CANNOT_JUDGE = "cannot judge: "
IN_FLOATING_POINT = "in floating point"
NO_COMPARABLE_POINT = "no point was found at which the sides can be compared"

_MAX_MODERATE_MAGNITUDE = 64  # far beyond this, few callables are accurate
_MODERATE_INDICES = GENERIC_POINTS[:152]  # the generic sample points up to that magnitude
_POINT_INDICES = (
    *SPECIAL_POINTS[1:4],
    SPECIAL_POINTS[0],
    *MODERATE_POINTS,
    *subsample_evenly(_MODERATE_INDICES[len(MODERATE_POINTS) :], 32),
)
# The indices into `_POINT_INDICES` of the points that a `CandidateSearch` can cover, with a much faster scan.
_SCANNED_POSITIONS = range(4 + len(MODERATE_POINTS), len(_POINT_INDICES))
# The coordinates of these sample points are the arbitrary values, starting from a variable that equations rarely reach.
_ARBITRARY_POINT_INDICES = (
    *MODERATE_POINTS,
    *subsample_evenly(GENERIC_POINTS[len(MODERATE_POINTS) : -4], 28),
    *GENERIC_POINTS[-4:],
)
_FIRST_ARBITRARY_VARIABLE = 100
_MIN_ACCURATE_BITS = 20  # of a value, for an agreement to count
_INITIAL_ROW_COUNT = 24  # if the tables cover none of this many points, no others are tried
_MAX_ROW_COUNT, _MAX_AXIOM_ROW_COUNT = 100, 2000  # to judge an equation, and to validate an axiom
_MAX_UNCERTAINTY = 0.05  # relative to max(1, |value|): measurements with a larger uncertainty confirm nothing


class UserFunctionVerdict(NamedTuple):
    """The verdict on an equality with user-defined functions, and its basis in words."""

    verdict: Verdict
    reason: str = ""
    point: Coordinates | None = None  # the counterexample, if the verdict is false and it is rational
    values: FormattedValues | None = None  # of the sides at `point`
    sample_count: int = 0  # unless false: the number of points or table rows at which the sides were compared


def judge_with_user_functions(
    equality: EquationTree, sides: Comparison, variable_count: int, domain: Domain | None, *, trusts_axioms: bool
) -> UserFunctionVerdict:
    """Return the verdict on `equality`, whose terms are `sides`, over `domain`.

    Unless `trusts_axioms`, tables and inexact callables are checked even where the axioms imply `equality`.
    """
    unique_functions = dict.fromkeys(node.function for node in equality.preOrder() if node.function)
    functions = sorted(unique_functions, key=lambda function: function.name)
    tabulated = [function for function in functions if function.measurements and not function.compute]
    with np.errstate(all="ignore"):
        result = _judge_by_callables_and_axioms(sides, _iterate_points(sides, variable_count, domain), functions)
        is_undecided = result.reason.startswith(CANNOT_JUDGE)
        conditions = domain.conditions if domain else ()
        if tabulated and (is_undecided or not trusts_axioms):
            row_count = _MAX_ROW_COUNT if trusts_axioms else _MAX_AXIOM_ROW_COUNT
            points = _iterate_table_points(tabulated, variable_count, row_count)
            result = _judge_by_tables(sides, points, conditions, tabulated)
        elif is_undecided or not trusts_axioms:
            inexact = [function for function in functions if function.has_inexact_callable]
            if inexact and all(function.compute for function in functions):
                result = _judge_within_error(sides, _iterate_points(sides, variable_count, domain), inexact)
        if result.verdict is Verdict.TRUE and sides.has_variables and any(function.compute for function in functions):
            result = _search_all_magnitudes(sides, variable_count, conditions, functions, result)
    if is_undecided and trusts_axioms and result.verdict is Verdict.UNDEFINED:
        key = twin_key(equality)
        if any(key in _get_axiom_keys(function) for function in functions):
            return UserFunctionVerdict(Verdict.TRUE, "a declared axiom")
    return result


def _search_all_magnitudes(
    sides: Comparison,
    variable_count: int,
    conditions: Sequence[Condition],
    functions: Sequence[Function],
    agreement: UserFunctionVerdict,
) -> UserFunctionVerdict:
    """Return a refutation of `sides` from a `CandidateSearch`, or else `agreement`, the verdict at moderate points."""
    if sides.left is sides.right:
        return agreement
    search = CandidateSearch(sides, variable_count, conditions)
    has_only_large_points = isinstance(sides.sample, SamplePoints) and bool(
        np.abs(sides.sample.values).max(axis=0).min() >= MAX_FLOAT_INTEGER
    )
    for candidate in search:
        # A coordinate may be out of range, and a callable may reject an input that the equation does not name.
        with suppress(EvaluationError, InputError, UnknownValueError):
            result = _judge_candidate(sides, candidate, conditions, functions)
            if result and (result.verdict is Verdict.FALSE or has_only_large_points):
                return result
    return agreement._replace(sample_count=agreement.sample_count + search.scanned_count)


def _judge_candidate(
    sides: Comparison, candidate: Candidate, conditions: Sequence[Condition], functions: Sequence[Function]
) -> UserFunctionVerdict | None:
    """Return a refutation at `candidate`, an undefined verdict if a callable cannot take its input, or None."""
    point = tuple(Fraction(str(value)) for value in candidate.point)
    valuation = Valuation(get_arithmetic(Float64Backend.bits, False), point, checks_ranges=True)
    if (candidate.root and not valuation.move_to_root(candidate.root)) or not valuation.check_conditions(conditions):
        return None
    values = valuation.evaluate_term(sides.left), valuation.evaluate_term(sides.right)
    outcome = _compare_values(*values, sides.tolerance)
    if outcome is Outcome.UNKNOWN and valuation.inexact_function:
        return _describe_inexact_input(valuation.inexact_function)
    if valuation.uses_axioms or not (
        outcome is Outcome.DIFFER or (outcome is Outcome.ONE_UNDEFINED and candidate.is_generic)
    ):
        return None
    if valuation.tolerances:  # the difference may be within the stated error
        result = _judge_measured_point(sides, point, _describe_callables(functions))
        return result if result.verdict is Verdict.FALSE else None
    if candidate.root:
        location = f"at an irrational point near {', '.join(_format_number(float(value)) for value in point)}"
        return UserFunctionVerdict(Verdict.FALSE, location, None, _format_sides(*values))
    return UserFunctionVerdict(Verdict.FALSE, "", point, _format_sides(*values))


def _describe_inexact_input(function: Function) -> UserFunctionVerdict:
    return UserFunctionVerdict(Verdict.UNDEFINED, f"{CANNOT_JUDGE}{function.name} cannot be given its input exactly")


def _describe_callables(functions: Sequence[Function]) -> str:
    names = (function.name for function in functions if function.has_inexact_callable)
    return f"the callable of {' and of '.join(names)}"


@lru_cache(maxsize=256)
def _get_axiom_keys(function: Function) -> frozenset[str]:
    return frozenset(map(twin_key, get_related_axioms(function)))


def _judge_by_callables_and_axioms(
    sides: Comparison, points: _LabelledPoints, functions: Sequence[Function]
) -> UserFunctionVerdict:
    """Compare `sides` at `points`, with an arbitrary value for each call that no exact callable or axiom determines."""
    are_callables_exact = all(function.compute and not function.error for function in functions)
    agrees, uses_axioms, unknown_call = False, False, None
    sample_count, inexact_function = 0, None
    is_scanned_later = are_callables_exact and not isinstance(sides.sample, SamplePoints)
    domain_mismatch: UserFunctionVerdict | None = None  # at a point where only one side is defined
    for index, (point, is_generic) in enumerate(points):
        if is_scanned_later and index in _SCANNED_POSITIONS and agrees and not unknown_call:
            continue
        arbitrary_index = _ARBITRARY_POINT_INDICES[index % len(_ARBITRARY_POINT_INDICES)]
        outcome, valuation, values = _compare_at_point(sides, point, arbitrary_index)
        differs = outcome is Outcome.DIFFER or (outcome is Outcome.ONE_UNDEFINED and is_generic)
        if differs and valuation.arbitrary_calls:
            unknown_call = unknown_call or valuation.arbitrary_calls[0]
            if not are_callables_exact:
                break
        elif differs:
            refutation = UserFunctionVerdict(Verdict.FALSE, "", point, _format_sides(*values))
            if outcome is Outcome.DIFFER:
                return refutation
            domain_mismatch = refutation
        sample_count += outcome is Outcome.AGREE
        inexact_function = inexact_function or valuation.inexact_function
        uses_axioms |= valuation.uses_axioms and is_generic
        agrees |= outcome is Outcome.AGREE and (is_generic or isinstance(sides.sample, SamplePoints))
        if not (point or valuation.arbitrary_calls):
            break
    if domain_mismatch and agrees:
        return domain_mismatch
    if unknown_call:
        return UserFunctionVerdict(Verdict.UNDEFINED, _describe_unknown_call(unknown_call))
    if inexact_function and not agrees:
        return _describe_inexact_input(inexact_function)
    if not agrees:
        return UserFunctionVerdict(Verdict.UNDEFINED, NO_COMPARABLE_POINT)
    if are_callables_exact:
        return UserFunctionVerdict(Verdict.TRUE, IN_FLOATING_POINT, sample_count=sample_count)
    names = ", ".join(function.name for function in functions)
    reason = "by the declared axioms" if uses_axioms else f"whatever the values of {names}"
    return UserFunctionVerdict(Verdict.TRUE, reason, sample_count=sample_count)


def _iterate_points(sides: Comparison, variable_count: int, domain: Domain | None) -> _LabelledPoints:
    """Yield the sample points of `sides`, and then the points around its breakpoints."""
    yield from _iterate_sample_points(sides.sample, variable_count)
    if near_breakpoints := sample_breakpoint_intervals((sides.left, sides.right), sides.sample, variable_count, domain):
        yield from _subsample_points(near_breakpoints, range(len(near_breakpoints)))


def _subsample_points(sample: SamplePoints, indices: Sequence[int]) -> _LabelledPoints:
    for index in subsample_evenly(indices, len(_POINT_INDICES)):
        yield tuple(sample.values[:, index].tolist()), not is_special_point(sample, index)


def _iterate_sample_points(sample: Sample, variable_count: int) -> _LabelledPoints:
    """Yield points of `sample` with moderate magnitudes. With no variables, yield one for each arbitrary point."""
    if not variable_count:
        yield from [((), True)] * len(_ARBITRARY_POINT_INDICES)
    elif isinstance(sample, SamplePoints):
        moderate = np.flatnonzero(np.abs(sample.values).max(axis=0) <= _MAX_MODERATE_MAGNITUDE).tolist()
        yield from _subsample_points(sample, moderate or range(len(sample)))
    else:
        columns = [get_coordinates(sample, variable) for variable in range(variable_count)]
        for index in _POINT_INDICES:  # rounded to 7 digits, since a counterexample is printed in full
            yield tuple(float(f"{column[index]:.7g}") for column in columns), index in GENERIC_POINTS


def _compare_at_point(
    sides: Comparison, point: FloatPoint, arbitrary_index: int
) -> tuple[Outcome, Valuation, tuple[Ball | Failure, Ball | Failure]]:
    """Compare `sides` at `point`, with the coordinates of the sample point `arbitrary_index` as arbitrary values.

    If the strict zero test is inconclusive, the relaxed one is tried. That may only show agreement, or, where the
    strict test found one side undefined, that the other side is defined.
    """
    has_undefined_side = False
    for is_relaxed in (False, True):
        variables = count(_FIRST_ARBITRARY_VARIABLE)
        arbitrary_values = (float(get_coordinates(None, variable)[arbitrary_index]) for variable in variables)
        valuation = Valuation(get_arithmetic(Float64Backend.bits, is_relaxed), point, arbitrary_values)
        values = valuation.evaluate_term(sides.left), valuation.evaluate_term(sides.right)
        if (outcome := _compare_values(*values, sides.tolerance)) is not Outcome.UNKNOWN:
            break
        has_undefined_side = not is_relaxed and Failure.UNDEFINED in values
    is_reliable = not is_relaxed or has_undefined_side or outcome is Outcome.AGREE or valuation.arbitrary_calls
    return outcome if is_reliable else Outcome.UNKNOWN, valuation, values


def _compare_values(left: Ball | Failure, right: Ball | Failure, tolerance: Fraction | None) -> Outcome:
    if isinstance(left, Ball) and isinstance(right, Ball):
        if left.exact is not None and right.exact is not None:
            return Outcome.DIFFER if abs(Fraction(left.exact - right.exact)) > (tolerance or 0) else Outcome.AGREE
        distance, rounding_error = _measure_distance(left, right)
        if distance > (tolerance or 0) + rounding_error:
            return Outcome.DIFFER
        is_accurate = max(left.log2_error, right.log2_error) < max(left.log2_magnitude, 0) - _MIN_ACCURATE_BITS
        return Outcome.AGREE if is_accurate else Outcome.UNKNOWN
    return classify_failure(left, right)


def _measure_distance(left: Ball, right: Ball) -> tuple[float, float]:
    """Return `|left - right|`, and a bound on its rounding error."""
    return abs(left.value - right.value), 2.0 ** (max(left.log2_error, right.log2_error) + ERROR_MARGIN_BITS)


def _judge_within_error(
    sides: Comparison, points: _LabelledPoints, functions: Sequence[Function]
) -> UserFunctionVerdict:
    """Compare `sides` at `points`, allowing for the stated error of the callables of `functions`."""
    source, sample_count = _describe_callables(functions), 0
    agreement = domain_mismatch = unknown_value = None
    inconclusive = UserFunctionVerdict(Verdict.UNDEFINED, NO_COMPARABLE_POINT)
    for point, is_generic in points:
        valuation = Valuation(get_arithmetic(Float64Backend.bits, False), point)
        try:
            left, right = valuation.evaluate_term(sides.left), valuation.evaluate_term(sides.right)
        except UnknownValueError as error:
            unknown_value = UserFunctionVerdict(Verdict.UNDEFINED, _describe_unknown_call(error.call))
            continue
        if isinstance(left, Ball) and isinstance(right, Ball):
            result = _judge_measured_point(sides, point, source)
            if result.verdict is Verdict.FALSE:
                return result
            if result.verdict is Verdict.UNDEFINED:
                inconclusive = result
            elif is_generic or isinstance(sides.sample, SamplePoints):
                sample_count += 1
                agreement = result._replace(sample_count=sample_count)
        elif is_generic and classify_failure(left, right) is Outcome.ONE_UNDEFINED:
            domain_mismatch = UserFunctionVerdict(Verdict.FALSE, "", point, _format_sides(left, right))
        if not point:
            break
    return (agreement and domain_mismatch) or unknown_value or agreement or inconclusive


def _has_stated_error(function: Function) -> bool:
    return function.error is not None or bool(function.measurements and function.measurements.has_stated_error)


def _judge_by_tables(
    sides: Comparison, points: Iterator[FloatPoint], conditions: Sequence[Condition], functions: Sequence[Function]
) -> UserFunctionVerdict:
    """Search the `points` that meet `conditions` for a counterexample, using the tables of `functions`."""
    source = f"the table of {' and of '.join(function.name for function in functions)}"
    if not sides.has_variables:
        return _judge_measured_point(sides, (), source)
    covered_count = 0
    for index, point in enumerate(points):
        if index == _INITIAL_ROW_COUNT and not covered_count:
            break
        if not conditions or Valuation(get_arithmetic(Float64Backend.bits, False), point).check_conditions(conditions):
            result = _judge_measured_point(sides, point, source)
            if result.verdict is Verdict.FALSE:
                return result
            covered_count += result.verdict is Verdict.TRUE
    reason = f"{CANNOT_JUDGE}{source} does not cover every input"
    if covered_count:
        reason += f"; the sides agree at the {covered_count:,} covered point{'s' * (covered_count > 1)} tried"
    return UserFunctionVerdict(Verdict.UNDEFINED, reason, sample_count=covered_count)


def _iterate_table_points(functions: Sequence[Function], variable_count: int, row_count: int) -> Iterator[FloatPoint]:
    """Yield distinct points from the tables' inputs: `_INITIAL_ROW_COUNT` evenly spaced rows, then `row_count`."""
    rows = [row.inputs for function in functions if function.measurements for row in function.measurements.rows]
    indices = dict.fromkeys(
        chain(*(subsample_evenly(range(len(rows)), size) for size in (_INITIAL_ROW_COUNT, row_count)))
    )
    seen = set()
    for index in indices:
        # Further variables take the inputs of other rows, since equal values would hide a swap of variables.
        inputs = chain.from_iterable(rows[(index + step * (len(rows) // 3 + 1)) % len(rows)] for step in count())
        if (point := tuple(islice(inputs, variable_count))) not in seen:
            seen.add(point)
            yield point


def _judge_measured_point(sides: Comparison, point: Coordinates, source: str) -> UserFunctionVerdict:
    """Judge `sides` at `point`: they agree if shifting each measured value within its tolerance can make them equal.

    `source` names the tables or callables in the result.
    """
    samples: dict[Call, complex | None] = {}

    def evaluate_sides(shifts: dict[Call, float]) -> tuple[Ball, Ball, Valuation]:
        valuation = Valuation(get_arithmetic(Float64Backend.bits, False), point, shifts=shifts, samples=samples)
        left, right = valuation.evaluate_term(sides.left), valuation.evaluate_term(sides.right)
        if isinstance(left, Failure) or isinstance(right, Failure):
            raise ArithmeticError
        return left, right, valuation

    try:
        left, right, valuation = evaluate_sides({})
    except UnknownValueError as error:
        return UserFunctionVerdict(Verdict.UNDEFINED, _describe_unknown_call(error.call))
    except ArithmeticError:
        return UserFunctionVerdict(Verdict.UNDEFINED, f"{CANNOT_JUDGE}by {source}, a side has no value")
    distance, rounding_error = _measure_distance(left, right)
    has_stated_error = any(_has_stated_error(call.function) for call in valuation.tolerances)
    limitation = "too large an error to tell" if has_stated_error else "too few digits to tell, and no stated error"
    inconclusive = UserFunctionVerdict(Verdict.UNDEFINED, f"{CANNOT_JUDGE}{source} has {limitation}")
    is_nonlinear = False
    effects: dict[Call, float] = {}  # maximum change in the difference of the sides, for each shifted call
    resampled_calls: set[Call] = set()  # outer calls whose arguments depend on a shifted call
    try:
        for call, tolerance in valuation.tolerances.items():
            shifted = [evaluate_sides({call: shift}) for shift in (tolerance, -tolerance)]
            resampled_calls |= valuation.tolerances.keys() - shifted[0][2].tolerances.keys()
            up, down = (first.value - second.value - left.value + right.value for first, second, _ in shifted)
            effects[call] = max(abs(up), abs(down))
            is_nonlinear |= abs(up + down) > effects[call] / 2 + rounding_error
    except (UnknownValueError, ArithmeticError):
        return inconclusive
    # The errors of an outer call's two samples can hide up to twice its effect in the finite difference.
    uncertainty = sum(effects.values()) + 2 * sum(effects[call] for call in resampled_calls)
    # Two rounded values whose intervals share only an endpoint, such as 0.52 and 0.53, are different.
    margin = -rounding_error if uncertainty and sides.tolerance else rounding_error
    max_distance = uncertainty + float(sides.tolerance or 0) + margin
    if distance <= max_distance:
        is_significant = uncertainty <= _MAX_UNCERTAINTY * max(1, abs(left.value)) + rounding_error
        precision = "within the stated error" if has_stated_error else "to the digits"
        agreement = UserFunctionVerdict(Verdict.TRUE, f"{precision} of {source}", sample_count=1)
        return agreement if is_significant else inconclusive
    # Simultaneous shifts can exceed the sum of the separate effects: slightly in general, and by far near a pole.
    if distance <= max_distance + uncertainty * (1000 if is_nonlinear else 0.25 * (len(valuation.tolerances) > 1)):
        return inconclusive
    return UserFunctionVerdict(Verdict.FALSE, f"by {source}", point, _format_sides(left, right))


def _describe_unknown_call(call: Call) -> str:
    """Return the reason that `call` has no known value."""
    name = call.function.name
    if call.function.compute:
        return f"{CANNOT_JUDGE}{name} has no value off the real numbers"
    if not call.function.measurements:
        return f"{CANNOT_JUDGE}{name} has neither a callable nor a table"
    numbers = map(complex, call.inputs[::2], call.inputs[1::2])
    inputs = ", ".join(_format_number(number, 16 if number.real.is_integer() else 14) for number in numbers)
    return f"{CANNOT_JUDGE}the table of {name} does not cover {name}({inputs.replace('j', 'i')})"


def _format_sides(left: Ball | Failure, right: Ball | Failure) -> FormattedValues:
    left_text, right_text = (
        UNDEFINED if isinstance(side, Failure) else _format_number(0 if is_negligible(side) else side.value)
        for side in (left, right)
    )
    if left_text == right_text and isinstance(left, Ball) and isinstance(right, Ball):  # exact values, or large ones
        first, second = (side.value if side.exact is None else side.exact for side in (left, right))
        distance = abs(first - second)
        return FormattedValues(left_text, right_text, _format_number(float(distance)))
    return FormattedValues(left_text, right_text)


def _format_number(value: complex, digit_count: int = 10) -> str:
    return f"{value if value.imag else value.real:.{digit_count}g}"
