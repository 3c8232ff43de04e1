"""The state of an expression: its values at fixed sample points, computed bottom-up. A constant has one value."""

from __future__ import annotations

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from neural_algonometry.datasets.lowering import OutsideGrammar
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.grammar import BLANK
from neural_algonometry.expressions.literals import get_exact_value
from neural_algonometry.expressions.tree import EquationTree

from .approximant import Indices
from .error_bounds import (
    MAX_MAGNITUDE,
    SNAP_TOLERANCE,
    BallArray,
    Mask,
    RealArray,
    add_balls,
    compute_binary_fallback,
    compute_fallback,
    compute_integer_power,
    compute_reciprocal,
    compute_salt,
    multiply_balls,
)

UnaryFunctions = Mapping[str, Callable[[BallArray], BallArray]]  # approximants, or substitutes for them, by name

POINT_COUNT = 32
EXP, LOG = "exp", "log"  # the approximant named `log` is the natural logarithm
_POINT_MAGNITUDES = np.concatenate([np.geomspace(0.06, 0.9, 13), np.geomspace(1.1, 7.0, 16), [9.3, 13.7, 23.1]])
_CONSTANTS = {"Pi": math.pi, "Exp1": math.e}  # the other named constants are rational or undefined
_MAX_INTEGER_EXPONENT = 1024
_NODES_PER_BATCH = 50_000


def list_approximant_names(functions: FunctionSet) -> list[str]:
    """Return the names of the unary functions of `functions`, plus `exp` and `log`, which powers need."""
    return list(dict.fromkeys((*functions.unary, EXP, LOG)))


def split_into_batches(trees: Sequence[EquationTree]) -> list[Indices]:
    """Split the indices of `trees` into consecutive batches of about `_NODES_PER_BATCH` nodes, to bound memory."""
    batch_numbers = np.cumsum([tree.size for tree in trees], dtype=np.int64) // _NODES_PER_BATCH
    return np.split(np.arange(len(trees)), np.flatnonzero(np.diff(batch_numbers)) + 1)


@lru_cache(maxsize=1024)
def _get_sample_points(variable: str) -> RealArray:
    """Return `POINT_COUNT` distinct real values of both signs for `variable`.

    At the first five points every variable is small, and at the first ten all variables have the same sign.
    """
    rng = np.random.default_rng(zlib.crc32(variable.encode()))
    small = slice(0, 13, 3)
    groups = _POINT_MAGNITUDES[small], np.delete(_POINT_MAGNITUDES, small)
    magnitudes = np.concatenate([rng.permutation(group) for group in groups])
    signs = np.concatenate([[1, -1, 1, 1, -1] * 2, rng.permutation([1, -1] * (POINT_COUNT // 2 - 5))])
    return signs * magnitudes * rng.uniform(0.95, 1.05, POINT_COUNT)


@lru_cache(maxsize=4096)
def _get_constant_value(leaf: EquationTree) -> float:
    """Return the value of `leaf`: NaN if it is undefined, and infinity if its magnitude is out of range."""
    if leaf.func == BLANK:
        raise OutsideGrammar("it has a blank")
    value = get_exact_value(leaf)
    if value is None:
        return _CONSTANTS.get(leaf.func, math.nan)
    if value and not 1 / MAX_MAGNITUDE < abs(value) < MAX_MAGNITUDE:
        return math.inf
    return float(value)


class Interpreter:
    """Evaluates lowered expressions with the built-in arithmetic and `approximants`."""

    def __init__(self, approximants: UnaryFunctions) -> None:
        self._approximants = approximants

    @np.errstate(all="ignore")
    def apply_function(self, func: str, *args: BallArray) -> BallArray:
        """Apply the function named `func` elementwise to `args`, which have the same shape."""
        shape = args[0].value.shape
        first, *others = (arg.reshape_arrays(-1) for arg in args)
        if func == LOG:
            logarithm = self._approximants[LOG]
            result = multiply_balls(logarithm(first), compute_reciprocal(logarithm(others[0])))
        elif not others:
            result = self._approximants[func](first)
        elif operation := {"Add": add_balls, "Mul": multiply_balls, "Pow": self._compute_power}.get(func):
            result = operation(first, others[0])
        else:
            result = compute_binary_fallback(first, others[0], compute_salt(func))
        return result.reshape_arrays(*shape)

    def _compute_power(self, base: BallArray, exponent: BallArray) -> BallArray:
        """Multiply if `exponent` is an integer; otherwise return exp(exponent * log(base)), unless `base` is 0 or 1."""
        nearest = np.rint(exponent.value.real)
        is_integer = (np.abs(exponent.value - nearest) <= exponent.error) & (exponent.error < SNAP_TOLERANCE)
        is_integer &= np.abs(nearest) <= _MAX_INTEGER_EXPONENT
        result = compute_integer_power(base, np.where(is_integer, nearest, 0).astype(np.int64))
        result.is_fallback[:] |= exponent.is_fallback
        has_precise_base = ~is_integer & (base.error < SNAP_TOLERANCE)
        base_is_zero, base_is_one = has_precise_base & (base.value == 0), has_precise_base & (base.value == 1)
        exponent_is_positive = (exponent.value.real > 0) & (exponent.value.imag == 0)
        result.value[base_is_zero] = np.where(exponent_is_positive, 0, np.nan)[base_is_zero]
        result.value[np.isnan(exponent.value)] = np.nan
        if (is_general := ~(is_integer | base_is_zero | base_is_one)).any():
            logarithm = self._approximants[LOG](base.get_elements(is_general))
            power = self._approximants[EXP](multiply_balls(exponent.get_elements(is_general), logarithm))
            result.set_elements(is_general, power)
        return result

    def compute_states(self, expressions: Sequence[EquationTree]) -> States:
        """Evaluate `expressions`, with one array operation for each combination of depth and function."""
        # A slot is a node's offset in the table, and whether the node has variables. The key is the node's id, since
        # the parser shares equal subtrees.
        slots: dict[int, tuple[int, bool]] = {}
        groups: defaultdict[tuple[int, str, int], list[int]] = defaultdict(list)
        leaves: dict[int, EquationTree] = {}
        table_size = 0

        def assign_slot(node: EquationTree) -> tuple[int, bool]:
            nonlocal table_size
            if args := node.args:
                first = slots.get(id(args[0])) or assign_slot(args[0])
                last = slots.get(id(args[-1])) or assign_slot(args[-1])
                slot = table_size, first[1] or last[1]
                groups[node.depth, node.func, len(args)] += slot + first + last
            else:
                slot = table_size, node.func == "Symbol"
                leaves[table_size] = node
            slots[id(node)] = slot
            table_size += POINT_COUNT if slot[1] else 1
            return slot

        roots = [slots.get(id(expression)) or assign_slot(expression) for expression in expressions]
        root_slots = np.fromiter(chain.from_iterable(roots), np.int64).reshape(-1, 2)
        values = np.zeros(table_size, np.complex128)
        for offset, leaf in leaves.items():
            if leaf.func == "Symbol":
                values[offset : offset + POINT_COUNT] = _get_sample_points(leaf.varname)
            else:
                values[offset] = _get_constant_value(leaf)
        table = BallArray.from_exact(values)
        for offset in np.flatnonzero(np.isinf(values)):  # a constant out of range is identified by a hash of its digits
            digest = BallArray.from_exact([zlib.crc32(leaves[offset].varname.encode())])
            table.set_elements([offset], compute_fallback(digest, 1 + 1j))
        for (_, func, arity), members in sorted(groups.items()):
            # (nodes, 6): the slots of the node, its first child and its last child
            rows = np.array(members, np.int64).reshape(-1, 6)
            is_stored = (np.arange(POINT_COUNT) == 0) | (rows[:, 1:2] > 0)
            columns = range(0, 2 + 2 * arity, 2)
            outputs, *inputs = (_get_table_indices(rows[:, column : column + 2])[is_stored] for column in columns)
            table.set_elements(outputs, self.apply_function(func, *map(table.get_elements, inputs)))
        return States(table, root_slots)


class States(NamedTuple):
    """The states of some expressions, and of all their subexpressions, in one flat table."""

    table: BallArray
    slots: Indices  # (expressions, 2): the offset in `table`, and 1 if the expression has variables

    @property
    def has_variables(self) -> Mask:
        return self.slots[:, 1] > 0

    def get_values(self, rows: Indices, *, all_points: bool = True) -> BallArray:
        """Return the states of the expressions `rows`, with shape (rows, POINT_COUNT), or (rows, 1) for constants."""
        return self.table.get_elements(_get_table_indices(self.slots[rows], all_points))


def _get_table_indices(slots: Indices, all_points: bool = True) -> Indices:
    """Return the table index of each slot at each sample point. A constant has the same index at all of them."""
    return slots[:, :1] + slots[:, 1:] * np.arange(POINT_COUNT if all_points else 1)
