"""Judging equations with SymPy: by the automatic evaluation of `Eq`, which labelled the authors' data, or `simplify`.

An input as short as 9**9**9**9 can make SymPy hang or exhaust the memory, so it runs in a subprocess.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from typing import IO, Any

from ..common.errors import InputError, UserFacingError
from ..expressions.grammar import BLANK, CHAIN, DECODER, GIVEN, IS_INTEGER
from ..expressions.literals import get_exact_value
from ..expressions.operators import OPERATORS
from ..expressions.tree import EquationTree
from ..formats.tree_arguments import convert_equation_argument

_EQ_TIMEOUT_SECONDS = 2.0  # Eq takes about a millisecond, unless it evaluates a very large power
_START_TIMEOUT_SECONDS = 120.0
_GRACE_SECONDS = 0.5


def to_sympy(tree: EquationTree, *, evaluate: bool = False) -> Any:
    """Return `tree` as a SymPy object, built by constructors and not by parsing. Decimals become exact rationals.

    With `evaluate`, SymPy rewrites each node as it is built, which may take any amount of time and memory.
    """
    import sympy

    def convert_node(node: EquationTree, args: Sequence[Any]) -> Any:
        if node.func == DECODER:
            return args[0]
        if node.func == CHAIN:
            previous = node.args[0].args[1].fold(convert_node)
            return sympy.And(args[0], sympy.Eq(previous, args[1], evaluate=evaluate))
        if node.func == GIVEN:
            return sympy.Implies(args[1], args[0])
        if node.func == IS_INTEGER:
            return sympy.Contains(args[0], sympy.Integers)
        if node.function:  # SymPy's function of the same name may have a different definition
            return sympy.Function(node.func)(*args)
        if args:
            name = OPERATORS[node.func].sympy_name if node.func in OPERATORS else None
            return getattr(sympy, name or node.func)(*args, evaluate=evaluate)
        if node.func in ("Symbol", BLANK):
            return sympy.Symbol(node.varname)
        value = get_exact_value(node)
        return getattr(sympy.S, node.func) if value is None else sympy.Rational(value.numerator, value.denominator)

    return tree.fold(convert_node)


def judge_by_sympy_eq(equations: Iterable[EquationTree]) -> list[bool | None]:
    """Return the result of SymPy's `Eq` for each of `equations`, or None where it stays unevaluated."""
    return _query_worker("eq", equations, _EQ_TIMEOUT_SECONDS)


def judge_by_sympy_simplify(equations: Iterable[EquationTree], *, seconds: float) -> list[bool | None]:
    """Simplify the difference of the sides of each of `equations`, with a timeout of `seconds` for each.

    The result is True for zero, False for a finite nonzero value, and None otherwise.
    """
    validate_timeout(seconds)
    return _query_worker("simplify", equations, seconds)


def validate_timeout(seconds: float) -> None:
    """Raise InputError unless `seconds` is a positive timeout of at most one day."""
    if not 0 < seconds <= 86_400:
        raise InputError(f"the time limit must be above 0 and at most 86,400 seconds, not {seconds}")


def _query_worker(method: str, equations: Iterable[EquationTree], seconds: float) -> list[bool | None]:
    """Apply the worker's `method` to each of `equations`. The result is None for a user-defined function."""
    results: list[bool | None] = []
    worker = None
    try:
        for equation in equations:
            statement = convert_equation_argument("equations", equation)
            if any(node.function for node in statement.preOrder()):
                results.append(None)
                continue
            worker = worker or _Worker(method, seconds)
            try:
                results.append(worker.judge_equation(statement))
            except _WorkerError:
                results.append(None)
                worker.kill_process()
                worker = None
    finally:
        if worker:
            worker.kill_process()
    return results


class _WorkerError(Exception):
    """The worker has exited, or is blocked in code that its timer signal cannot interrupt."""


class _Worker:
    """A SymPy subprocess. `multiprocessing` would reject a daemonic parent, and import its `__main__` again."""

    def __init__(self, method: str, seconds: float) -> None:
        self._timeout = seconds + _GRACE_SECONDS
        self._process = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.sympy_worker", method, str(seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # SymPy's results can depend on the iteration order of a set.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONHASHSEED": "0"},
        )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read_lines, args=(self._process.stdout,), daemon=True).start()
        try:
            self._receive_result(_START_TIMEOUT_SECONDS)
        except _WorkerError:
            self.kill_process()
            raise UserFacingError(f"SymPy did not start: try `{sys.executable} -c 'import sympy'`") from None

    def _read_lines(self, output: IO[bytes]) -> None:
        with output:
            for line in output:
                self._lines.put(line)
        self._lines.put(b"")

    def _receive_result(self, seconds: float) -> bool | None:
        try:
            result: bool | None = json.loads(self._lines.get(timeout=seconds))
        except (queue.Empty, ValueError):
            raise _WorkerError from None
        return result

    def judge_equation(self, equation: EquationTree) -> bool | None:
        assert self._process.stdin
        nodes = [(node.func, node.varname, None) for node in equation.preOrder()]
        try:
            self._process.stdin.write(json.dumps(nodes).encode() + b"\n")
            self._process.stdin.flush()
        except OSError:
            raise _WorkerError from None
        return self._receive_result(self._timeout)

    def kill_process(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
