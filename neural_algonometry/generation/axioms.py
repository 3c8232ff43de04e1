"""Reading axioms from files of any format: parsing, verification by the oracle, and conversion to the grammar."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ..common.bundled_data import AXIOMS
from ..common.errors import InputError, quote_text
from ..common.paths import PathLike
from ..common.validation import validate_arguments
from ..datasets.encoding import expand_constant
from ..datasets.lowering import OutsideGrammar, lower_to_grammar
from ..expressions.functions import FunctionSet
from ..expressions.grammar import VARIABLES
from ..expressions.literals import get_exact_value
from ..expressions.statements import list_statements
from ..expressions.tree import EquationTree
from ..formats.authors_json import parseEquation, readJson
from ..formats.files import BadRow, is_json_list, scan_examples
from ..formats.tree_arguments import convert_equation_argument
from ..truth.function_loading import use_functions
from ..truth.oracle import Verdict, judge_with_details
from .sampling import LEAVES

_TERMINALS_BY_VALUE = {value: leaf for leaf in LEAVES.items if (value := get_exact_value(leaf)) is not None}
_MAX_ERRORS_LISTED = 20


@validate_arguments
def readAxioms(
    path: PathLike | Iterable[PathLike] = AXIOMS,
    *,
    on_skip: Callable[[str], object] | None = None,
    functions: FunctionSet | None = None,
) -> list[EquationTree]:
    """Return the axioms in `path`, a file or a list of files, converted by `buildEq`. The default is the hard method's.

    Each row is parsed with `functions` and verified by the oracle. Raise one InputError that lists the rows that are
    malformed, false or undefined. With `on_skip`, such as `print`, skip those rows instead, and call it with the file
    name, location and error message of each.
    """
    axioms: list[EquationTree] = []
    file_errors = []
    for file in [path] if isinstance(path, str | os.PathLike) else path:
        with use_functions(functions):
            valid_axioms, row_errors = _read_axiom_file(file)
        axioms += valid_axioms
        if on_skip and valid_axioms:  # a file without a valid axiom is probably the wrong file
            for row_error in row_errors:
                on_skip(f"Skipped {Path(file).name}, {row_error}")
        elif row_errors:
            overflow_note = (
                f"; and {len(row_errors) - _MAX_ERRORS_LISTED:,} more" if len(row_errors) > _MAX_ERRORS_LISTED else ""
            )
            file_errors.append(f"{file}, {'; '.join(row_errors[:_MAX_ERRORS_LISTED])}{overflow_note}")
    if file_errors or not axioms:
        raise InputError("\n".join(file_errors) or "path: the list names no file of axioms")
    return axioms


def _read_axiom_file(path: PathLike) -> tuple[list[EquationTree], list[str]]:
    """Return the valid axioms in `path`, and the location and error message of each invalid row."""
    rows: Iterable[tuple[str, object]]
    if is_json_list(path):
        rows = readJson(path).items()
    else:
        rows = ((row.place, row if isinstance(row, BadRow) else row.equation) for row in scan_examples(path))
    axioms, row_errors = [], []
    for location, source in rows:
        try:
            if isinstance(source, BadRow):
                raise InputError(source.error)
            axioms += [convert_to_axiom(member) for member in list_statements(parseEquation(source))]
        except InputError as error:
            row_errors.append(f"{location}: {error}")
    return axioms, row_errors


@validate_arguments
def buildAxiom(line: object) -> EquationTree:
    """Return the verified axiom in `line`, which is text such as `x * 1 == x`, or a value from `readJson`."""
    return convert_to_axiom(parseEquation(line))


def convert_to_axiom(equation: EquationTree | str) -> EquationTree:
    """Return `equation` converted by `buildEq`. Raise InputError unless it is exactly true."""
    equation = convert_equation_argument("axiom", equation)
    finding = judge_with_details(equation)
    if finding.verdict is not Verdict.TRUE:
        raise InputError(f"the axiom {_quote_equation(equation)} is {finding.verdict}")
    if finding.rounding:
        raise InputError(f"the axiom {_quote_equation(equation)} holds only to the decimals shown")
    return buildEq(equation)


@validate_arguments
def buildEq(equation: EquationTree | str) -> EquationTree:
    """Return `equation` in the generator's form. It need not be true.

    Variables become var_0, var_1... in order of appearance, and constants are built from the grammar's terminals.
    """
    equation = convert_equation_argument("equation", equation)
    try:
        equation = lower_to_grammar(equation)
    except OutsideGrammar as error:
        raise OutsideGrammar(
            f"the equation {_quote_equation(equation)} is outside the paper's grammar: {error}"
        ) from None
    names = equation.extractVars()
    if len(names) > len(VARIABLES):
        raise InputError(f"the equation {_quote_equation(equation)} has more than {len(VARIABLES)} variables")
    new_names = dict(zip(names, VARIABLES, strict=False))

    def convert_node(node: EquationTree, args: Sequence[EquationTree]) -> EquationTree:
        if node.func == "Symbol":
            return EquationTree("Symbol", varname=new_names[node.varname])
        if (value := get_exact_value(node)) is None:
            return node.replace_args(args)
        return _TERMINALS_BY_VALUE.get(value) or expand_constant(value).fold(convert_node)

    return equation.fold(convert_node)


def _quote_equation(equation: EquationTree) -> str:
    return quote_text(str(equation))
