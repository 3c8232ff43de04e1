"""Fitting a valueTree: first its approximants, and then its head. Only training imports this module."""

import logging
import math
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from random import Random

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.functions import Function, FunctionSet, current_functions
from neural_algonometry.formats.examples import Example
from neural_algonometry.numeric.array_evaluator import evaluate_function

from .approximant import Approximant
from .approximant_fitting import NO_SAMPLES, Samples, fill_value_at_zero, fit_approximant, pool_noise
from .black_boxes import sample_black_box, sample_callable, sample_table
from .error_bounds import BallArray, chop_rounding_error, compute_fallback, compute_salt
from .features import compare_sides, compute_features
from .function_samples import extract_samples
from .head import Head, fit_head
from .states import EXP, LOG, Interpreter, UnaryFunctions, list_approximant_names

_MIN_OVERRIDING_SAMPLES = 20  # the training equations need this many samples to override a black box
_AUGMENTED_FRACTION = 0.25  # of the training equations, which are repeated with degraded approximants
_COARSE_DECIMALS, _COARSE_MAX_RADIUS = 2, 4.0
_UNDEFINED_FRACTION = 0.01  # synthetic examples with undefined sides, relative to the number of training equations

log = logging.getLogger("nn_tree")


def fit_approximants(
    train: Sequence[Example], sample_count: int, decimals: int | None, seed: int, functions: FunctionSet | None = None
) -> dict[str, Approximant]:
    """Fit an approximant for each unary function of `functions`, and return them by name.

    Each is fitted to its table, or to `sample_count` outputs of its black box rounded to `decimals`. It is fitted to
    the samples in `train` if it has neither, or if those contradict a built-in black box.
    """
    functions = functions or current_functions()
    approximants = {name: fit_approximant(NO_SAMPLES, compute_salt(name)) for name in list_approximant_names(functions)}
    samples_by_name = extract_samples(train, approximants)
    for name in approximants:
        train_samples = samples_by_name.get(name, NO_SAMPLES)
        if function := functions.user_defined.get(name):
            samples = _sample_user_function(function, sample_count, decimals, seed) or pool_noise(train_samples)
            approximants[name] = fill_value_at_zero(fit_approximant(samples, compute_salt(name)))
        elif sample_count and not _is_contradicted(name, train_samples):
            approximants[name] = _fit_black_box(name, sample_count, decimals, seed)
        else:
            approximants[name] = fit_approximant(pool_noise(train_samples), compute_salt(name))
    for name in _list_unfitted_functions(approximants, functions):
        reason = "has too few values to learn from" if name in approximants else "takes two inputs"
        log.warning("%s %s, so valueTree knows only that equal inputs give it equal values.", name, reason)
    return approximants


def _list_unfitted_functions(approximants: Mapping[str, Approximant], functions: FunctionSet) -> list[str]:
    """Return the names of the user-defined `functions` that have only fallback values."""
    return [name for name in functions.user_defined if name not in approximants or not len(approximants[name].center)]


def _sample_user_function(function: Function, count: int, decimals: int | None, seed: int) -> Samples | None:
    """Return samples of the table or else the callable of `function`, or None if neither is available."""
    if function.measurements:
        return sample_table(function.measurements, _create_rng(function.name, seed))
    if function.compute and count:
        return sample_callable(function, count, decimals, _create_rng(function.name, seed))
    return None


def _create_rng(function_name: str, seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(function_name.encode())])


@np.errstate(all="ignore")
def _is_contradicted(name: str, samples: Samples) -> bool:
    """Return whether at least half of `samples` disagree with the built-in function `name`, and warn if so."""
    disagrees = np.abs(evaluate_function(name, samples.inputs) - samples.outputs) > 2 * samples.noise + 1e-6
    if len(disagrees) < _MIN_OVERRIDING_SAMPLES or disagrees.mean() < 0.5:
        return False
    log.warning("The data's %s is not the usual one, so it is learned from the data alone.", name)
    return True


@lru_cache(maxsize=100)  # runs that differ only in their equations reuse the result
def _fit_black_box(name: str, count: int, decimals: int | None, seed: int) -> Approximant:
    """Fit an approximant to `count` samples of the built-in function `name`."""
    samples = sample_black_box(partial(evaluate_function, name), count, decimals, _create_rng(name, seed))
    return fit_approximant(samples, compute_salt(name))


def train_head(
    approximants: Mapping[str, Approximant], train: Sequence[Example], seed: int, functions: FunctionSet
) -> Head:
    """Train the head on the features of `train`, with three augmentations.

    A subset is repeated with coarsened `approximants`, which resemble those of measured functions. If a user-defined
    function of `functions` has only fallback values, that subset is also repeated with fallback values. Equations with
    undefined sides are added as false, since no generated dataset contains one.
    """
    if len({bool(example.label) for example in train}) < 2:
        raise InputError("valueTree needs both true and false equations to train on")
    degradable = [name for name in approximants if name not in (EXP, LOG)]
    subset = Random(seed).sample(train, round(_AUGMENTED_FRACTION * len(train)))
    coarse = {name: partial(_evaluate_coarsely, approximants[name]) for name in degradable}
    variants: list[tuple[UnaryFunctions, Sequence[Example]]] = [
        (approximants, train),
        ({**approximants, **coarse}, subset),
    ]
    if _list_unfitted_functions(approximants, functions):
        fallbacks = {name: partial(compute_fallback, salt=compute_salt(name)) for name in degradable}
        variants.append(({**approximants, **fallbacks}, subset))
    features = [compute_features(Interpreter(variant), [row.equation for row in rows]) for variant, rows in variants]
    undefined = BallArray.from_exact(np.full((math.ceil(_UNDEFINED_FRACTION * len(train)), 1), np.nan))
    labels = [bool(row.label) for _, rows in variants for row in rows] + [False] * len(undefined.value)
    return fit_head(np.vstack([*features, compare_sides(undefined, undefined)]), np.array(labels), seed)


def _evaluate_coarsely(approximant: Approximant, x: BallArray) -> BallArray:
    """Evaluate `approximant` at `x` as if it had been fitted to a table with few decimals and a small range."""
    value, error, is_fallback = approximant(x)
    result = chop_rounding_error(value.round(_COARSE_DECIMALS), error + 10.0**-_COARSE_DECIMALS, is_fallback)
    is_outside = np.abs(x.value) > _COARSE_MAX_RADIUS
    result.set_elements(is_outside, compute_fallback(x.get_elements(is_outside), approximant.salt[0]))
    return result
