"""User-defined functions: loading the file that declares them, validating them, and making them the default."""

from __future__ import annotations

import argparse
import os
import re
import runpy
import sys
import traceback
from collections.abc import Iterable
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

from ..common.errors import InputError, quote_text
from ..common.paths import PathLike
from ..common.validation import validate_arguments
from ..expressions.functions import PAPER_FUNCTIONS, Function, FunctionSet, current_functions, set_current_functions
from ..expressions.names import describe_name_conflict
from ..formats.parsing import parse_equation

Declaration = FunctionSet | Function | Iterable[Function] | PathLike

_HEADER_PATTERN = re.compile(r"([A-Za-z]\w*)\s*(?:\(.*\))?")  # erf, or erf(x)
_GENERIC_HEADERS = ("y", "z", "value", "values", "output", "result", "measured", "measurement")


def add_functions_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--functions` to `parser`. Its value is an argument for `use_functions`."""
    parser.add_argument(
        "--functions",
        metavar="FILE",
        help="your own functions, or fewer: a Python file that sets `functions` (it is run), or a table of values",
    )


class FunctionScope(ExitStack):
    """Context manager that restores the previous function set on exit. Its repr summarizes the selected set."""

    def __init__(self) -> None:
        super().__init__()
        self._functions = current_functions()

    def set_default(self, functions: FunctionSet) -> None:
        """Make `functions` the default of this thread until the scope exits."""
        self.callback(set_current_functions, current_functions())
        set_current_functions(functions)
        self._functions = functions

    def __repr__(self) -> str:
        user_defined = self._functions.user_defined.values()
        built_in_count = len(self._functions.names) - len(user_defined)
        summary = f"Using {built_in_count} of the paper's {len(PAPER_FUNCTIONS.names)} functions"
        return f"{summary}, plus {', '.join(map(_summarize_function, user_defined))}" if user_defined else summary


def _summarize_function(function: Function) -> str:
    details = ["callable"] if function.compute else []
    if function.measurements:
        details.append(f"{len(function.measurements.rows):,}-row table")
    if function.error is not None:
        details.append(f"error {function.error:g}")
    if function.axioms:
        details.append(f"{len(function.axioms)} axiom{'s' * (len(function.axioms) > 1)}")
    return f"{function.name} ({', '.join(details) or 'name only'})"


@validate_arguments
def use_functions(functions: Declaration | None) -> FunctionScope:
    """Validate `functions` and make it this thread's default, until the end of the `with` block if there is one.

    Functions outside a FunctionSet are added to the paper's, a path is passed to `load_functions`, and None changes
    nothing. A tree keeps the functions that it was parsed with.
    """
    scope = FunctionScope()
    if functions is not None:
        if isinstance(functions, str | os.PathLike):
            function_set = load_functions(functions)
        else:
            function_set = _convert_to_function_set(functions)
        _validate_functions(function_set)
        scope.set_default(function_set)
    return scope


@validate_arguments
def load_functions(path: PathLike) -> FunctionSet:
    """Return the validated function set that the file at `path` defines.

    A Python file is executed, and must set `functions`. Any other file is a table, whose function joins the paper's.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: {'this is a directory' if path.is_dir() else 'no such file'}")
    declared = _execute_declaration(path) if path.suffix.lower() == ".py" else _load_table_function(path)
    try:
        functions = _convert_to_function_set(declared)
        _validate_functions(functions)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return functions


def _execute_declaration(path: Path) -> object:
    """Execute the Python file at `path`, and return its global `functions`. Table paths are relative to the file."""
    from ..expressions.measurements import TABLE_DIRECTORY

    token = TABLE_DIRECTORY.set(path.parent)
    sys.path.insert(0, directory := str(path.parent.resolve()))  # as for any script
    try:
        namespace = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == str(path)]
        message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{path}{f', line {lines[-1]}' if lines else ''}: {message}") from None
    finally:
        sys.path.remove(directory)
        TABLE_DIRECTORY.reset(token)
    if "functions" not in namespace:
        raise InputError(f"{path}: it does not set `functions`, as in functions = [Function('erf', 1, math.erf)]")
    return namespace["functions"]


def _load_table_function(path: Path) -> Function:
    """Return the function of the table at `path`, named by its last header, or by the file if that is generic."""
    from ..expressions.measurements import read_table

    table = read_table(path)
    table = table.drop_columns(table.find_error_columns())
    if table.width > 3:
        raise InputError(
            f"{path}: a table has one or two inputs and then the value, but this has {table.width} columns"
            " of numbers: remove the others, or title the value's error column 'error'"
        )
    header = _HEADER_PATTERN.fullmatch(table.titles[-1]) if table.titles else None
    name = header[1] if header and header[0].lower() not in _GENERIC_HEADERS else path.stem
    if conflict := describe_name_conflict(name):
        hint = "put the value in the last column, titled with the function's name"
        raise InputError(f"{path}: {name!r} {conflict}: {hint}")
    return Function(name, table.width - 1, table=path)


def _convert_to_function_set(declared: object) -> FunctionSet:
    if isinstance(declared, FunctionSet):
        return declared
    if isinstance(declared, Iterable) and not isinstance(declared, str):
        return PAPER_FUNCTIONS.plus(*declared)
    return PAPER_FUNCTIONS.plus(declared)  # type: ignore[arg-type]  # raises InputError unless it is a Function


@lru_cache(maxsize=8)
def _validate_functions(functions: FunctionSet) -> None:
    """Raise InputError if a user-defined function of `functions` has a reserved name or an invalid axiom."""
    for name in functions.user_defined:
        if conflict := describe_name_conflict(name):
            raise InputError(f"{name!r} cannot name a function: it {conflict}")
    for name, function in functions.user_defined.items():
        for axiom in function.axioms:
            _validate_axiom(axiom, name, functions)


def _validate_axiom(axiom: str, function_name: str, functions: FunctionSet) -> None:
    """Raise InputError if `axiom` does not parse or is not true. One that the oracle cannot judge is accepted."""
    from .evidence import Evidence

    try:
        evidence = Evidence(parse_equation(axiom, functions=functions), trusts_axioms=False)
    except InputError as error:
        raise InputError(f"an axiom of {function_name}: {error}") from None
    if not evidence and not evidence.is_unjudged:
        raise InputError(
            f"the axiom {quote_text(axiom, 80)} of {function_name} is {evidence.verdict}: {evidence.summary}"
        )
