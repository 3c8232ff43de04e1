"""The entry points that parse an equation: infix text, LaTeX, the authors' call form, or a SymPy object."""

from __future__ import annotations

from ..common.errors import InputError, ParseError, quote_text
from ..common.validation import validate_arguments
from ..expressions.functions import DEFAULT_FUNCTIONS, FunctionSet
from ..expressions.grammar import BLANK, MAX_DEPTH, MAX_NODES, STATEMENTS
from ..expressions.tree import EquationTree
from ..syntax.derivations import has_layout, parse_derivation
from ..syntax.statement_parser import BLANK_ERROR, parse_statement

MAX_CHARACTERS = 250_000
_MAX_QUOTED_CHARACTERS = 80


@validate_arguments(on_error=True)
def parse_equation(source: object, *, allow_blank: bool = False, functions: FunctionSet | None = None) -> EquationTree:
    """Return the tree of the equation `source`: text, a SymPy object or a tree. Nothing is reordered or simplified.

    `allow_blank` permits `_`. `functions` defines the user-defined names, and defaults to `current_functions()`.
    """
    tree = parse_tree(source, allow_blank=allow_blank, functions=functions)
    if tree.func not in STATEMENTS:
        raise _make_parse_error(source, "this is not an equation: it has no '='")
    return tree


@validate_arguments(on_error=True)
def parse_expression(
    source: object, *, allow_blank: bool = False, functions: FunctionSet | None = None
) -> EquationTree:
    """Return the tree of `source`, which is one side of an equation. The arguments are those of `parse_equation`."""
    tree = parse_tree(source, allow_blank=allow_blank, functions=functions)
    if tree.func in STATEMENTS:
        raise _make_parse_error(source, "expected an expression, not an equation")
    return tree


def _make_parse_error(source: object, reason: str) -> InputError:
    text = str(source)
    return ParseError(reason, quote_text(text, _MAX_QUOTED_CHARACTERS)) if text.strip() else InputError(reason)


def parse_tree(source: object, *, allow_blank: bool = True, functions: FunctionSet | None = None) -> EquationTree:
    """Return the tree of `source`, an equation or an expression. The arguments are those of `parse_equation`."""
    if allow_blank not in (False, True):
        raise InputError(f"allow_blank must be True or False, not {allow_blank!r}")
    if functions is None:
        functions = DEFAULT_FUNCTIONS.get()  # not `current_functions`, whose wrapper is measurable in a parse
    elif not isinstance(functions, FunctionSet):
        raise InputError(f"functions must be an instance of FunctionSet or None, not {functions!r:.60}")
    if isinstance(source, str):
        try:
            return _parse_text(source, allow_blank, functions)
        except InputError as error:
            raise _make_parse_error(source, str(error)) from None
    if isinstance(source, EquationTree):
        if not allow_blank and any(node.func == BLANK for node in source.preOrder()):
            raise _make_parse_error(source, BLANK_ERROR)
        return source
    from ..syntax.sympy_objects import serialize_sympy

    return _parse_text(serialize_sympy(source, functions), allow_blank, functions)


def _parse_text(text: str, allow_blank: bool, functions: FunctionSet) -> EquationTree:
    if len(text) > MAX_CHARACTERS:
        limits = f"{MAX_CHARACTERS:,} characters and {MAX_NODES:,} nodes, and be {MAX_DEPTH} levels deep"
        raise InputError(f"the equation is too large: it may have {limits}")
    return (parse_derivation if has_layout(text) else parse_statement)(text, allow_blank, functions)
