"""The digest of user-defined functions that a run records."""

import hashlib

import numpy as np

from neural_algonometry.expressions.functions import PAPER_FUNCTIONS, Function, FunctionSet, current_functions

from .run_directory import Record

_SAMPLE_POINTS = np.concatenate([np.linspace(-2.5, 3.0, 45), np.geomspace(0.011, 97.0, 19)])


def compute_functions_digest(functions: FunctionSet) -> str:
    """Return the SHA-256 of `functions`, in which a callable is represented by its values at fixed points.

    The digest is not cached, since those values change with the globals that the callable reads.
    """
    description = functions.to_arities(), list(map(_describe_function, functions.user_defined.values()))
    return hashlib.sha256(repr(description).encode()).hexdigest()


def compute_custom_functions_digest(functions: FunctionSet) -> str | None:
    """Return the digest of `functions`, or None if they are the paper's."""
    return None if functions == PAPER_FUNCTIONS else compute_functions_digest(functions)


def find_changed_functions(config: Record, functions: FunctionSet | None = None) -> list[str]:
    """Return the run's user-defined function names if their definitions in `functions` differ from those in `config`.

    The list is empty if a function is missing or declared by name only, since its digest is then unknown.
    """
    record = config.get("functions")
    if not record:
        return []
    recorded = FunctionSet.from_arities(record["arities"])
    current = current_functions() if functions is None else functions
    names = list(recorded.user_defined)
    if not all(name in current and (current[name].compute or current[name].measurements) for name in names):
        return []
    digest = compute_functions_digest(FunctionSet(current[f.name] if f.name in names else f for f in recorded))
    return [] if digest == record["sha256"] else names


def _describe_function(function: Function) -> tuple[object, ...]:
    """Return the values, measurements, axioms and error bound of `function`, as input to the digest."""
    inputs = (_SAMPLE_POINTS, np.roll(_SAMPLE_POINTS, 17))[: function.arity]
    values = [f"{value:.9g}" for value in function.evaluate(*inputs).tolist()] if function.compute else None
    description = values, function.measurements and list(map(tuple, function.measurements.rows)), function.axioms
    return (*description, function.error) if function.has_inexact_callable else description
