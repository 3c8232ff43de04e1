"""The parser's access to the oracle, with which it compares the readings of ambiguous text.

The oracle depends on the parser, so it is resolved by name on first use.
"""

from pkgutil import resolve_name


def is_true(statement: object) -> bool:
    """Return whether the oracle's verdict on the tree `statement` is true."""
    return bool(resolve_name("neural_algonometry.truth.oracle:isCorrect")(statement))
