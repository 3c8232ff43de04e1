"""The vocabulary, which maps each terminal to its one-hot index."""

from collections.abc import Iterable, Mapping

from ..common.errors import InputError
from ..common.validation import validate_arguments
from ..expressions.grammar import FLOATS, INTEGERS, RATIONALS, TERMINALS, VARIABLES
from ..expressions.tree import EquationTree

Vocabulary = Mapping[str, int]


def get_terminal_key(leaf: EquationTree) -> str:
    """Return the vocabulary key of `leaf`, such as `Pi`, `Integer_2` or `Symbol_var_0`."""
    if leaf.func == "Float" and float(leaf.varname) == FLOATS[0]:
        return leaf.func  # the key of the only float in the authors' code
    return f"{leaf.func}_{leaf.varname}" if leaf.func in ("Symbol", "Integer", "Rational", "Float") else leaf.func


@validate_arguments
def encodeTerminals(
    terminals: Iterable[str],
    intsList: Iterable[int],
    ratsList: Iterable[str],
    floatsList: Iterable[float],
    varsList: Iterable[str],
) -> dict[str, int]:
    """Assign a one-hot index to each of `terminals`, in order.

    "Symbol", "Integer", "Rational" and "Float" expand to `varsList`, `intsList`, `ratsList` and `floatsList`.
    """
    members: dict[str, Iterable[object]] = {
        "Symbol": varsList,
        "Integer": intsList,
        "Rational": ratsList,
        "Float": floatsList,
    }
    keys = []
    for terminal in terminals:
        if terminal not in TERMINALS:
            raise InputError(f"terminals: unknown terminal {terminal!r}: choose from {', '.join(TERMINALS)}")
        keys += [
            get_terminal_key(EquationTree(terminal, varname=str(member))) for member in members.get(terminal, [""])
        ]
    return {key: index for index, key in enumerate(dict.fromkeys(keys))}


@validate_arguments
def paper_vocabulary(variables: int = len(VARIABLES)) -> dict[str, int]:
    """Return the paper's vocabulary of 29 terminals, extended if `variables` exceeds its five variables."""
    names = [f"var_{index}" for index in range(max(variables, len(VARIABLES)))]
    return encodeTerminals(TERMINALS, INTEGERS, RATIONALS, FLOATS, names)


def count_variables(vocabulary: Vocabulary) -> int:
    return sum(key.startswith("Symbol_") for key in vocabulary)
