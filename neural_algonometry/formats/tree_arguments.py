"""Convert the arguments of public functions to trees and examples. An InputError names the invalid argument."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ..common.errors import InputError
from ..common.validation import parse_argument
from ..expressions.functions import FunctionSet
from ..expressions.tree import EquationTree
from .examples import Example
from .parsing import parse_equation, parse_tree


def convert_tree_argument(
    name: str, value: object, parse: Callable[..., EquationTree] = parse_tree, *, functions: FunctionSet | None = None
) -> EquationTree:
    """Return `value`, the argument `name`, unchecked if it is a tree, and otherwise parsed under `functions`."""
    return value if isinstance(value, EquationTree) else _parse_value(name, value, parse, functions)


def convert_equation_argument(name: str, value: object, *, functions: FunctionSet | None = None) -> EquationTree:
    """Return `value`, the argument `name`, as an equation with an '=' and no blank."""
    return _parse_value(name, value, parse_equation, functions)


def convert_equations_argument(
    name: str, values: object, *, functions: FunctionSet | None = None
) -> list[EquationTree]:
    """Return `values`, the argument `name`, as a list of equations. `values` may also be a single equation."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [convert_equation_argument(name, values, functions=functions)]
    return [
        convert_equation_argument(f"{name}[{index}]", value, functions=functions) for index, value in enumerate(values)
    ]


def convert_examples_argument(name: str, values: object, *, functions: FunctionSet | None = None) -> Iterator[Example]:
    """Yield the examples in `values`, an iterable or a GeneratedSet. A bare equation is an unlabelled example."""
    rows = getattr(values, "examples", values)
    if isinstance(rows, str | Example) or not isinstance(rows, Iterable):
        raise InputError(f"{name}: expected a list of examples, as read_examples gives, not {type(rows).__name__}")
    for index, row in enumerate(rows):
        example = row if isinstance(row, Example) else Example._make((row, None, "", None))  # validated below
        if not isinstance(example.equation, EquationTree):
            equation = convert_equation_argument(f"{name}[{index}]", example.equation, functions=functions)
            example = example._replace(equation=equation)
        yield example


def _parse_value(
    name: str, value: object, parse: Callable[..., EquationTree], functions: FunctionSet | None
) -> EquationTree:
    tree: EquationTree = parse_argument(
        name, value, parse if functions is None else partial(parse, functions=functions)
    )
    return tree
