"""Function declarations, sets of functions, and the set that `functions` arguments default to.

`truth/function_loading.py` loads and validates a user's declarations.
"""

from __future__ import annotations

import cmath
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import product
from numbers import Complex, Real
from typing import TYPE_CHECKING, Any

from ..common.errors import InputError
from ..common.validation import validate_arguments
from .grammar import ARITHMETIC, FUNCTIONS
from .operators import OPERATORS

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from .measurements import Measurements, Table


_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*")
_MAX_NAME_LENGTH = 40
_PROBE_INPUTS = (0.5, 1.0, 2.0, -0.5, 0.0, -1.0, 0.1, 1.5, 3.0, -2.5, 10.0, 100.0)


class Function:
    """A function of one or two numbers, defined by a callable, by a table of measured values, or by name only.

    `table` is a CSV or TSV file, or rows of the inputs and then the output. `axioms` are identities, as text.
    `error` is the maximum absolute error of each value of the table or the callable.

    An axiom may mention other user-defined functions. A FunctionSet with such an axiom holds copies of its functions,
    each with the others as `peers`, so that the verdict on a tree needs only the functions in its nodes.
    """

    peers: tuple[Function, ...] = ()

    @validate_arguments(compute=Callable | str | None, axioms=str | Iterable[object])
    def __init__(
        self,
        name: str,
        arity: int = 1,
        compute: Callable[..., Any] | None = None,
        *,
        table: Table | None = None,
        axioms: str | Iterable[str] = (),
        error: float | None = None,
    ) -> None:
        if not (isinstance(name, str) and _NAME.fullmatch(name) and len(name) <= _MAX_NAME_LENGTH):
            raise InputError(
                f"{name!r:.60} cannot name a function: use up to {_MAX_NAME_LENGTH} Latin letters, digits and inner"
                " underscores, a letter first"
            )
        if type(arity) is not int or arity not in (1, 2):
            raise InputError(f"the arity of {name}, which follows its name, must be 1 or 2, not {arity!r:.60}")
        if error is not None:
            if isinstance(error, bool) or not isinstance(error, Real) or not 0 <= float(error) < math.inf:
                raise InputError(f"error of {name} must be a finite, non-negative number, not {error!r:.60}")
            if compute is None and table is None:
                raise InputError(f"error of {name} requires a callable or a table")
        self.name, self.arity, self.compute = name, arity, compute
        self.error = None if error is None else float(error)
        self.axioms = (axioms,) if isinstance(axioms, str) else tuple(map(str, axioms))
        self.measurements: Measurements | None = None
        if table is not None:
            from .measurements import load_measurements  # imports NumPy

            self.measurements = load_measurements(table, name, arity, self.error)
        if compute is not None and name not in FUNCTIONS:
            self._probe_callable()

    def __repr__(self) -> str:
        return f"Function({self.name!r}, {self.arity})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Function) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash((self.name, self.arity, self.axioms))

    @property
    def _identity(self) -> tuple[object, ...]:
        rows = self.measurements and self.measurements.rows
        return self.name, self.arity, self.compute, self.axioms, rows, self.error, self.peers

    @property
    def has_inexact_callable(self) -> bool:
        return bool(self.compute and self.error)

    def __reduce__(self) -> tuple[Any, ...]:
        if self is _BUILT_IN.get(self.name):
            return _get_builtin_function, (self.name,)
        import cloudpickle  # a worker cannot import a lambda, or a definition in a user's file or notebook

        return _unpickle_function, (cloudpickle.dumps(vars(self)),)

    @validate_arguments
    def at(self, *inputs: complex) -> complex | None:
        """Return the value at `inputs`: NaN if it is undefined, infinity on overflow, and None if it is unknown."""
        return self.compute_value(*inputs)

    def compute_value(self, *inputs: complex) -> complex | None:
        """Return `at(*inputs)` without argument validation, for inner loops."""
        for number in inputs:
            if not cmath.isfinite(number):
                return math.nan
        if self.compute is None:
            row = self.measurements.find_row(*inputs) if self.measurements and _are_real(inputs) else None
            return None if row is None else row.output
        try:
            value = self.compute(*inputs)
        except OverflowError:
            return math.inf
        except Exception as error:
            if not _are_real(inputs):
                return None
            if isinstance(error, ValueError | ZeroDivisionError):  # how `math` reports an undefined value
                return math.nan
            raise InputError(f"{self._format_call(inputs)} raised {type(error).__name__}: {error}") from None
        return value if type(value) is float else self._convert_result(value, inputs)

    def _convert_result(self, value: Any, inputs: tuple[complex, ...]) -> complex:
        number = value.item() if getattr(value, "shape", None) == () else value
        if not isinstance(number, Complex) and not (hasattr(number, "__float__") and not hasattr(number, "__len__")):
            raise InputError(f"{self._format_call(inputs)} returned {value!r:.60}, which is not a number")
        try:
            return complex(number) if complex(number).imag else complex(number).real
        except OverflowError:
            return math.inf
        except TypeError:
            raise InputError(f"{self._format_call(inputs)} returned {value!r:.60}, which is not a number") from None

    @validate_arguments
    def evaluate(self, *arrays: ArrayLike) -> NDArray[Any]:
        """Return the values at the broadcast `arrays`, NaN where unknown. The result is real if every value is."""
        import numpy as np

        columns = np.broadcast_arrays(*map(np.asarray, arrays))
        flat_columns = [column.astype(complex).ravel() for column in columns]
        inputs = (
            [number if number.imag else number.real for number in column.tolist()]
            if column.imag.any()
            else column.real.tolist()
            for column in flat_columns
        )
        with np.errstate(all="ignore"):
            values = list(map(self.compute_value, *inputs))
        return np.array([math.nan if value is None else value for value in values]).reshape(columns[0].shape)

    def _format_call(self, inputs: Iterable[complex]) -> str:
        return f"{self.name}({', '.join(f'{number:g}' for number in inputs)})"

    def _probe_callable(self) -> None:
        """Raise InputError unless `compute` returns a finite value for at least one probe input or table row."""
        import numpy as np

        if not callable(self.compute):
            raise InputError(f"{self.name} needs a callable or table=, not {self.compute!r:.60}")
        inputs = list(product(_PROBE_INPUTS, repeat=self.arity))
        rows = self.measurements.rows if self.measurements else ()
        values = self.evaluate(*zip(*inputs, *(row.inputs for row in rows), strict=True))
        if not np.isfinite(values).any():
            try:
                with np.errstate(all="ignore"):
                    outcome = f"returned {self.compute(*inputs[0])}"
            except Exception as error:
                outcome = f"raised {type(error).__name__}: {error}"
            raise InputError(f"{self.name} has no value at any input tried: {self._format_call(inputs[0])} {outcome}")


def _are_real(inputs: Iterable[complex]) -> bool:
    return not any(isinstance(number, complex) for number in inputs)


@lru_cache(maxsize=64)  # a worker receives the functions with every batch, and its caches are keyed by them
def _unpickle_function(state: bytes) -> Function:
    import pickle

    function = Function.__new__(Function)
    vars(function).update(pickle.loads(state))
    return function


def _get_builtin_function(name: str) -> Function:
    return _BUILT_IN[name]


def _evaluate_with_mpmath(name: str, *inputs: complex) -> complex:
    import mpmath

    value: complex = getattr(mpmath, name)(*inputs)
    return value


_PYTHON_OPERATORS: dict[str, Callable[..., Any]] = {"Add": operator.add, "Mul": operator.mul, "Pow": operator.pow}
# The oracle evaluates these through `OPERATORS`, at any precision, not through `compute`. Their axioms are in data/.
_BUILT_IN = {
    name: Function(name, OPERATORS[name].arity, _PYTHON_OPERATORS.get(name) or partial(_evaluate_with_mpmath, name))
    for name in FUNCTIONS
}


def _replace_peers(function: Function, peers: tuple[Function, ...]) -> Function:
    """Return `function` if it has `peers`, and otherwise a shallow copy that has them."""
    if function.peers == peers:
        return function
    bound = Function.__new__(Function)  # `copy.copy` would pickle the callable
    vars(bound).update(vars(function), peers=peers)
    return bound


def _bind_peers(functions: list[Function]) -> list[Function]:
    """Give each of `functions` the others as its peers, if an axiom of one contains the name of another."""
    texts = {function.name: " ".join(function.axioms).replace("\\", "") for function in functions}  # LaTeX has \_
    if not any(name in text for owner, text in texts.items() for name in texts if name != owner):
        return functions
    return [_replace_peers(each, tuple(other for other in functions if other is not each)) for each in functions]


@dataclass(frozen=True, init=False, repr=False)
class FunctionSet:
    """The functions that a network has layers for, and that a generator uses. Every set has Add, Mul and Pow.

    The paper's functions come first, in its order, and then the others by name, regardless of declaration order.
    """

    functions: tuple[Function, ...]

    @validate_arguments
    def __init__(self, functions: Iterable[Function] = ()) -> None:
        by_name = {name: _BUILT_IN[name] for name in ARITHMETIC}
        for function in functions:
            if not isinstance(function, Function):
                raise InputError(f"expected a Function, such as Function('erf', 1, math.erf), not {function!r:.60}")
            if function != _BUILT_IN.get(function.name, function):
                raise InputError(f"the name {function.name!r} is taken by a built-in function")
            function = _replace_peers(function, ())
            if by_name.setdefault(function.name, function) != function:
                raise InputError(f"two functions are named {function.name!r}")
        built_in = [by_name[name] for name in FUNCTIONS if name in by_name]
        user_defined = [by_name[name] for name in sorted(by_name.keys() - _BUILT_IN.keys())]
        object.__setattr__(self, "functions", (*built_in, *_bind_peers(user_defined)))

    def __repr__(self) -> str:
        return f"<FunctionSet: {', '.join(self.names)}>"

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:  # cached, since every parse looks up a cache by its FunctionSet
        return hash(self.functions)

    def __reduce__(self) -> tuple[Any, ...]:
        return FunctionSet, (self.functions,)  # without `_hash`, which differs between processes

    def __iter__(self) -> Iterator[Function]:
        return iter(self.functions)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Function:
        if name not in self:
            raise InputError(f"no function is named {name!r:.60}: choose from {', '.join(self.names)}")
        return self.functions[self.names.index(name)]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(function.name for function in self)

    @cached_property
    def unary(self) -> tuple[str, ...]:
        return tuple(function.name for function in self if function.arity == 1)

    @cached_property
    def binary(self) -> tuple[str, ...]:
        return tuple(function.name for function in self if function.arity == 2)

    @cached_property
    def user_defined(self) -> Mapping[str, Function]:
        """The user-defined functions, by name."""
        return {function.name: function for function in self if function.name not in _BUILT_IN}

    @validate_arguments
    def plus(self, *functions: Function) -> FunctionSet:
        """Return this set with `functions` added."""
        return FunctionSet((*self, *functions))

    @validate_arguments
    def only(self, *names: str) -> FunctionSet:
        """Return the subset with `names`, and Add, Mul and Pow. Without `names`, equations are polynomial."""
        return FunctionSet(self[name] for name in names)

    def to_arities(self) -> dict[str, int]:
        """Return each name with its arity, for JSON."""
        return {function.name: function.arity for function in self}

    @classmethod
    def from_arities(cls, record: Mapping[str, int]) -> FunctionSet:
        """Return the set for a `record` from `to_arities`. Its user-defined functions have only a name and an arity."""
        return cls(_BUILT_IN.get(name) or Function(name, arity) for name, arity in record.items())


PAPER_FUNCTIONS = FunctionSet(_BUILT_IN.values())
DEFAULT_FUNCTIONS = ContextVar("default_functions", default=PAPER_FUNCTIONS)


@validate_arguments(on_error=True)
def current_functions() -> FunctionSet:
    """Return the default for the `functions` arguments in this thread: see `use_functions`."""
    return DEFAULT_FUNCTIONS.get()


def set_current_functions(functions: FunctionSet) -> None:
    """Set this thread's default functions, without the validation of `use_functions`."""
    DEFAULT_FUNCTIONS.set(functions)
