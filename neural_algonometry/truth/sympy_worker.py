"""The subprocess of `sympy_client`. It reads one equation per line of stdin, and writes one JSON result per line."""

from __future__ import annotations

import contextlib
import json
import signal
import sys
from collections.abc import Callable, Iterator

import sympy

from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree, from_preorder
from .sympy_client import to_sympy

_MAX_MEMORY_BYTES = 1 << 30


class _Timeout(BaseException):
    """Raised by the timer signal. It is not an Exception, which SymPy would catch."""


def _evaluate_eq(equation: EquationTree) -> bool | None:
    relation = to_sympy(equation, evaluate=True)
    return bool(relation) if relation in (sympy.true, sympy.false) else None


def _simplify_difference(equation: EquationTree) -> bool | None:
    left, right = (to_sympy(side, evaluate=True) for side in equation.args)
    difference = sympy.simplify(left - right)
    is_zero: bool | None = difference.is_zero if difference.is_finite else None
    return is_zero


def _decide_statement(decide: Callable[[EquationTree], bool | None], tree: EquationTree) -> bool | None:
    """Apply `decide` to each link of `tree`. It ignores conditions, so a link that has any never gives False."""
    results = set()
    for statement in map(Statement.from_tree, list_statements(tree)):
        link_results = set(map(decide, statement.links))
        if False in link_results and not statement.conditions:
            return False
        results |= link_results
    return results == {True} or None


def _raise_timeout(*_: object) -> None:
    raise _Timeout


@contextlib.contextmanager
def _limit_time(seconds: float) -> Iterator[None]:
    """Raise _Timeout after `seconds`, so that the parent need not restart the process. Windows has no such timer."""
    if sys.platform == "win32":
        yield
        return
    signal.signal(signal.SIGALRM, _raise_timeout)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def serve_requests(decide: Callable[[EquationTree], bool | None], seconds: float) -> None:
    """Print `null` when ready, and then the result of `decide` for each line of stdin, with a timeout of `seconds`."""
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # the existing limit is lower
            resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    sys.setrecursionlimit(5000)
    # Warm up: SymPy's lazy imports must not count towards the timeout of the first equation.
    variable = EquationTree("Symbol", varname="x")
    decide(EquationTree("Equality", (EquationTree("Add", (EquationTree("tan", [variable]), variable)), variable)))
    print("null", flush=True)
    for line in sys.stdin:
        try:
            with _limit_time(seconds):
                result = _decide_statement(decide, from_preorder(json.loads(line)))
        except (Exception, _Timeout):  # any error in SymPy leaves the equation undecided
            result = None
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    serve_requests({"eq": _evaluate_eq, "simplify": _simplify_difference}[sys.argv[1]], float(sys.argv[2]))
