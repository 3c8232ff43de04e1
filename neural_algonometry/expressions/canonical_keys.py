"""Canonical keys of equations, which identify twins.

Twins are equal up to swapping sides, renaming variables, reordering the arguments of Add and Mul, and replacing a leaf
by another of equal value. A key is the serialized equation with its unordered arguments sorted and its variables
numbered. The hard part is a numbering that does not depend on the names.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import permutations

from ..common.validation import parse_argument, validate_arguments
from .grammar import COMMUTATIVE_FUNCTIONS, EQUALITY, get_node_code
from .literals import get_exact_value
from .tree import EquationTree

_UNORDERED = (*COMMUTATIVE_FUNCTIONS, EQUALITY)
_MAX_BRUTE_FORCE_VARIABLES = 3  # up to this count, trying every numbering is fastest
_MAX_NODE_VISITS = 200_000


@validate_arguments(on_error=True)
def twin_key(equation: EquationTree | str) -> str:
    """Return a key that `equation` shares with exactly its twins. It is the same in every process.

    Identifying twins is as hard as graph isomorphism, so the search is bounded. Equations with hundreds of variables in
    near-symmetric positions may exhaust it, and then twins may get different keys. Non-twins never share a key.
    """
    tree: EquationTree = equation if isinstance(equation, EquationTree) else parse_argument("equation", equation)
    occurrences: list[str] = []
    ties: list[EquationTree] = []
    shape = _serialize_shape(tree, occurrences, ties)
    names = list(dict.fromkeys(occurrences))
    if not ties:  # the sorted shape fixes the order in which the variables appear
        numbers = _index_variables(names)
        return shape % tuple([numbers[name] for name in occurrences])
    if len(names) <= _MAX_BRUTE_FORCE_VARIABLES:
        return min(_serialize_tree(tree, _index_variables(order)) for order in permutations(names))
    return min(_CanonicalSearch(tree).iter_keys([], dict.fromkeys(names, 0)))


def _index_variables(names: Sequence[str]) -> dict[str, str]:
    return {name: f"${number}" for number, name in enumerate(names)}


@lru_cache(maxsize=4096)
def _serialize_constant(func: str, varname: str) -> str:
    value = get_exact_value(EquationTree(func, varname=varname))
    return varname if value is None else str(value)


def _serialize_shape(node: EquationTree, occurrences: list[str], ties: list[EquationTree]) -> str:
    """Return the sorted text of `node` with `%s` for each variable, and append their names to `occurrences`.

    A node is appended to `ties` if its arguments differ only in their variables, so that their order is undetermined.
    """
    args = node.args
    if not args:
        if node.func != "Symbol":
            return _serialize_constant(node.func, node.varname)
        occurrences.append(node.varname)
        return "%s"
    if len(args) == 1:
        return f"{node.func}({_serialize_shape(args[0], occurrences, ties)})"
    start = len(occurrences)
    first = _serialize_shape(args[0], occurrences, ties)
    middle = len(occurrences)
    second = _serialize_shape(args[1], occurrences, ties)
    if first >= second and node.func in _UNORDERED:
        if first != second:
            first, second = second, first
            occurrences[start:] = occurrences[middle:] + occurrences[start:middle]
        elif occurrences[start:middle] != occurrences[middle:]:
            ties.append(node)
    return f"{node.func}({first},{second})"


def _serialize_tree(node: EquationTree, numbers: Mapping[str, str]) -> str:
    args = node.args
    if not args:
        return numbers[node.varname] if node.func == "Symbol" else _serialize_constant(node.func, node.varname)
    if len(args) == 1:
        return f"{node.func}({_serialize_tree(args[0], numbers)})"
    first, second = _serialize_tree(args[0], numbers), _serialize_tree(args[1], numbers)
    if first > second and node.func in _UNORDERED:
        first, second = second, first
    return f"{node.func}({first},{second})"


class _CanonicalSearch:
    """Colour refinement with backtracking, as in graph canonisation: a variable's colour hashes its positions.

    Colours are hashes of integers, which, unlike those of strings, are the same in every process.
    """

    def __init__(self, equation: EquationTree) -> None:
        self._equation = equation
        self._nodes = equation.preOrder()
        self._remaining_visits = _MAX_NODE_VISITS

    def iter_keys(self, prefix: list[str], colours: dict[str, int]) -> Iterator[str]:
        """Yield the serialization under each numbering that starts with `prefix` and is consistent with `colours`."""
        colours = self._refine_colours(colours)
        classes = defaultdict(list)
        for name, colour in colours.items():
            classes[colour].append(name)
        shared_colours = [colour for colour, names in classes.items() if len(names) > 1]
        if not shared_colours or self._remaining_visits <= 0:
            order = dict.fromkeys([*prefix, *sorted(colours, key=colours.__getitem__)])
            yield _serialize_tree(self._equation, _index_variables(list(order)))
            return
        seen_keys: set[str] = set()
        for name in classes[min(shared_colours)]:
            branch_keys = set()
            for key in self.iter_keys([*prefix, name], {**colours, name: hash((colours[name], len(prefix)))}):
                if key in seen_keys:  # a symmetry maps this choice onto an earlier one, so it yields nothing new
                    break
                branch_keys.add(key)
                yield key
            seen_keys |= branch_keys
            if self._remaining_visits <= 0:
                return

    def _refine_colours(self, colours: dict[str, int]) -> dict[str, int]:
        while self._remaining_visits > 0:
            self._remaining_visits -= len(self._nodes)
            colour_count, colours = len(set(colours.values())), self._update_colours(colours)
            if len(set(colours.values())) in (colour_count, len(colours)):
                break
        return colours

    def _update_colours(self, colours: dict[str, int]) -> dict[str, int]:
        nodes = self._nodes
        subtree_hashes = [0] * len(nodes)  # of the subtree at each node
        for index in reversed(range(len(nodes))):
            node = nodes[index]
            if node.func == "Symbol":
                subtree_hashes[index] = colours[node.varname]
            elif node.args:
                parts = [subtree_hashes[child] for child in self._get_child_indices(index)]
                subtree_hashes[index] = hash(
                    (get_node_code(node.func), *(sorted(parts) if node.func in _UNORDERED else parts))
                )
            else:
                subtree_hashes[index] = hash(tuple(_serialize_constant(node.func, node.varname).encode()))
        path_hashes = [0] * len(nodes)  # of the path from the root to each node
        positions = defaultdict(list)
        for index, node in enumerate(nodes):
            if node.func == "Symbol":
                positions[node.varname].append(path_hashes[index])
            for slot, child in enumerate(self._get_child_indices(index)):
                path_hashes[child] = hash(
                    (
                        path_hashes[index],
                        subtree_hashes[index],
                        subtree_hashes[child],
                        0 if node.func in _UNORDERED else slot,
                    )
                )
        return {name: hash((colour, *sorted(positions[name]))) for name, colour in colours.items()}

    def _get_child_indices(self, index: int) -> tuple[int, ...]:
        args = self._nodes[index].args
        return (index + 1, index + 1 + args[0].size)[: len(args)] if args else ()
