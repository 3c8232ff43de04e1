"""The functions that a model has learned, sampled together with their true values."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.functions import Function, FunctionSet
from neural_algonometry.expressions.grammar import BLANK, EQUALITY, NUMBER_GRID, NUMBER_RANGE
from neural_algonometry.expressions.tree import EquationTree, make_decimal
from neural_algonometry.numeric.array_evaluator import evaluate_function

from ..models.interface import Model
from ..models.values.error_bounds import BallArray, RealArray
from ..models.values.states import LOG
from ..models.values.value_tree import valueTree
from .embedding import Run, is_supported, resolve_model

INPUTS = np.array(NUMBER_GRID[1::2])  # odd grid indices avoid the poles at 0 and 1
_RANKED_INPUTS = INPUTS[::6]  # subsampled, since each is scored with every candidate result
_APPROXIMANT_INPUTS = 2 * INPUTS  # an approximant covers more than the paper's range
_TABLE_MARGIN = 0.15  # as a fraction of the table's input range, on each side


class Curve(NamedTuple):
    """The true and learned values of `function` at `inputs`, with NaN where there is no real value."""

    function: str
    inputs: RealArray
    true: RealArray
    learned: RealArray
    claimed_error: RealArray | None = None  # an approximant's error bound; NaN outside its fitted domain
    measured: tuple[RealArray, RealArray] | None = None  # the inputs and outputs of a user's table

    @property
    def median_error(self) -> float | None:
        """The median absolute error of `learned`, against `measured` if there is a table, or else against `true`."""
        errors = np.abs(self.learned - self.true)
        if self.measured:
            errors = np.abs(np.interp(self.measured[0], self.inputs, self.learned) - self.measured[1])
        return float(np.nanmedian(errors)) if np.isfinite(errors).any() else None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that `--json` prints."""
        arrays = {name: array for name, array in self._asdict().items() if isinstance(array, np.ndarray)}
        lists = {name: [x if np.isfinite(x) else None for x in array.tolist()] for name, array in arrays.items()}
        return {"function": self.function, "median_error": self.median_error, **lists}

    def __repr__(self) -> str:
        error = "none" if self.median_error is None else f"{self.median_error:.2g}"
        defined = self.inputs[np.isfinite(self.learned)]
        span = f"real values from x = {defined.min():g} to {defined.max():g}" if len(defined) else "no real value"
        return f"{self.function:<9} median error: {error:<8} {span}"


@validate_arguments
def learned_functions(
    run: Run = None, names: str | Iterable[str] | None = None, *, functions: FunctionSet | None = None
) -> list[Curve]:
    """Return a curve for each unary function in `names` (by default all) of the model in `run`.

    The learned values come from the approximants of `valueTree`, from a decoder, or else from the highest-scoring
    candidate result. The true values come from `functions`, or the default set.
    """
    model = resolve_model(run, functions)
    functions = model.resolve_functions(functions)
    if not model.reads_numbers or not (isinstance(model, valueTree) or model.vocab):
        raise InputError(f"{model.name} learns no values of functions: use valueTree, or an InpOut or InpOutMSE model")
    supported_names = [name for name in functions.unary if is_supported(model, _build_call(name, 1, functions))]
    if isinstance(model, valueTree):
        supported_names = [name for name in (*supported_names, LOG) if name in model.approximants]
    if not supported_names:
        raise InputError(f"{model.name} has no function of one argument")
    names = supported_names if names is None else list(dict.fromkeys([names] if isinstance(names, str) else names))
    if unknown := [name for name in names if name not in supported_names]:
        raise InputError(
            f"{model.name} has no function {unknown[0]!r} of one argument: choose from {', '.join(supported_names)}"
        )
    if isinstance(model, valueTree):
        return [_compute_approximant_curve(model, name, functions) for name in names]
    if model.decodes:
        return [compute_decoded_curve(model, name, functions) for name in names]
    return _compute_ranked_curves(model, names, functions)


def compute_decoded_curve(model: Model, name: str, functions: FunctionSet | None = None) -> Curve:
    """Return the curve of the values that the decoder of `model` predicts for the function `name` of `functions`."""
    functions = model.resolve_functions(functions)
    function = functions.user_defined.get(name)
    learned = np.array(model.values([_build_call(name, x, functions) for x in INPUTS.tolist()]), np.float64)
    true = _compute_true_values(name, function, INPUTS, NUMBER_RANGE)
    return Curve(name, INPUTS, true, learned, measured=_get_measurements(function))


def _compute_ranked_curves(model: Model, names: Sequence[str], functions: FunctionSet) -> list[Curve]:
    """Return for each of `names` the curve of the highest-scoring candidate in `name(x) = _`."""
    score_blanks = model.create_candidate_scorer(list(map(make_decimal, NUMBER_GRID)))
    assert score_blanks  # every network has a candidate scorer
    curves = []
    for name in names:
        function = functions.user_defined.get(name)
        calls = [_build_call(name, x, functions) for x in _RANKED_INPUTS.tolist()]
        equations = [EquationTree(EQUALITY, (call, EquationTree(BLANK))) for call in calls]
        learned = np.array([NUMBER_GRID[np.nanargmax(scores)] for scores in score_blanks(equations)])
        true = _compute_true_values(name, function, _RANKED_INPUTS, NUMBER_RANGE)
        curves.append(Curve(name, _RANKED_INPUTS, true, learned, measured=_get_measurements(function)))
    return curves


@np.errstate(all="ignore")
def _compute_approximant_curve(model: valueTree, name: str, functions: FunctionSet) -> Curve:
    function, inputs = functions.user_defined.get(name), _APPROXIMANT_INPUTS
    if measured := _get_measurements(function):
        margin = _TABLE_MARGIN * np.ptp(measured[0])
        inputs = np.linspace(measured[0].min() - margin, measured[0].max() + margin, len(INPUTS))
    value, error, is_fallback = model.approximants[name](BallArray.from_exact(inputs))
    learned = np.where(is_fallback | (np.abs(value.imag) > error), np.nan, value.real)
    return Curve(
        name,
        inputs,
        _compute_true_values(name, function, inputs),
        learned,
        np.where(is_fallback, np.nan, error),
        measured,
    )


def _get_measurements(function: Function | None) -> tuple[RealArray, RealArray] | None:
    if function is None or not (table := function.measurements):
        return None
    return np.array([row.inputs[0] for row in table.rows], float), np.array([row.output for row in table.rows], float)


def _build_call(name: str, argument: float, functions: FunctionSet) -> EquationTree:
    return EquationTree(functions.user_defined.get(name, name), [make_decimal(argument)])


@np.errstate(all="ignore")
def _compute_true_values(
    name: str, function: Function | None, inputs: RealArray, max_magnitude: float = np.inf
) -> RealArray:
    """Evaluate the user-defined `function`, or else the built-in `name`, at `inputs`.

    The result is NaN where the value is unknown, complex, or above `max_magnitude`.
    """
    values = function.evaluate(inputs) if function else evaluate_function(name, inputs.astype(np.complex128))
    return np.where((np.abs(values.imag) < 1e-12) & (np.abs(values) <= max_magnitude), values.real, np.nan)
