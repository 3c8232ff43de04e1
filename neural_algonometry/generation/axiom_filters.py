"""The axioms that a generator may use with a function set, and the restriction to polynomials."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ..common.errors import InputError
from ..datasets.lowering import OutsideGrammar
from ..expressions.decimal_padding import has_variables
from ..expressions.functions import FunctionSet
from ..expressions.grammar import ARITHMETIC, EQUALITY, GIVEN, VARIABLES
from ..expressions.literals import get_exact_value
from ..expressions.statements import Statement
from ..expressions.tree import EquationTree
from ..truth.user_function_values import parse_function_axioms
from .axioms import buildEq

_USER_AXIOM_RATIO = 0.2  # the axioms of user-defined functions are repeated to reach this ratio to the others


def is_arithmetic_only(functions: FunctionSet) -> bool:
    return functions.names == ARITHMETIC


def is_polynomial(equation: EquationTree) -> bool:
    """Return whether every power in `equation` that contains a variable has a non-negative integer exponent."""
    powers = (node for node in equation.preOrder() if node.func == "Pow" and has_variables(node))
    exponents = (get_exact_value(power.args[1]) for power in powers)
    return all(exponent is not None and exponent >= 0 and exponent.denominator == 1 for exponent in exponents)


def select_axioms(axioms: Sequence[EquationTree], functions: FunctionSet) -> list[EquationTree]:
    """Return the `axioms` that use only `functions`, followed by the axioms of its user-defined functions."""
    selected, user_axioms = (
        [axiom for axiom in group if _is_supported(axiom, functions)]
        for group in (axioms, _build_user_function_axioms(functions))
    )
    if axioms and not selected and not user_axioms:
        raise InputError(f"every axiom has a function that is not in functions ({', '.join(functions.names)})")
    return selected + user_axioms * max(1, round(_USER_AXIOM_RATIO * len(selected) / max(len(user_axioms), 1)))


def _is_supported(axiom: EquationTree, functions: FunctionSet) -> bool:
    names = {node.func for node in axiom.preOrder() if node.args} - {EQUALITY}
    return names.issubset(functions.names) and (not is_arithmetic_only(functions) or is_polynomial(axiom))


def _build_user_function_axioms(functions: FunctionSet) -> list[EquationTree]:
    """Return the unconditional axioms of the user-defined `functions`, and f(x) = f(x) for each f that has none.

    Without that identity, f would occur only in mutants, and its presence would leak the label.
    """
    axioms = []
    unconditional = (axiom for axiom in parse_function_axioms(functions) if axiom.func != GIVEN)
    for link in (link for axiom in unconditional for link in Statement.from_tree(axiom).links):
        with suppress(OutsideGrammar):  # only the oracle can use such an axiom
            axioms.append(buildEq(link))
    used_names = {node.func for axiom in axioms for node in axiom.preOrder()}
    variables = [EquationTree("Symbol", varname=name) for name in VARIABLES]
    unused = (function for name, function in functions.user_defined.items() if name not in used_names)
    calls = [EquationTree(function, variables[: function.arity]) for function in unused]
    return axioms + [EquationTree(EQUALITY, (call, call)) for call in calls]
