"""The parse tree of an equation, and edits that return a new tree."""

from __future__ import annotations

import operator
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, Final, NoReturn, TypeVar

from ..common.errors import InputError
from ..common.validation import Parsable, validate_arguments, validate_call
from .functions import Function, current_functions
from .grammar import (
    AND,
    ARITY,
    BLANK,
    CHAIN,
    CONDITIONS,
    DECODER,
    EQUALITY,
    GIVEN,
    MAX_DEPTH,
    MAX_NODES,
    NAMED_CONSTANTS,
    NUMBER,
    NUMBER_DECIMALS,
    STATEMENTS,
)
from .literals import get_canonical_leaf_fields
from .printer import to_latex, to_text

T = TypeVar("T")
NodePath = tuple[int, ...]  # the child index at each level, from the root down

_ROOT_TYPES = frozenset((*STATEMENTS, *CONDITIONS, DECODER))  # node types that cannot occur inside an expression
_FIXED_NAMES = {**NAMED_CONSTANTS, BLANK: "_"}
_DECIMAL = re.compile(r"[0-9]{1,1000}(\.[0-9]{1,1000})?")
_VARNAME_PATTERNS = {
    "Symbol": re.compile(r"[^\W\d_]\w*"),
    "Integer": re.compile(r"-?[0-9]{1,1000}"),
    "Rational": re.compile(r"-?[0-9]{1,1000}(/[1-9][0-9]{0,999})?"),
    "Float": _DECIMAL,
    NUMBER: _DECIMAL,
}
_INDEXED_VARIABLE = re.compile(r"var_(0|[1-9][0-9]{0,8})")


class EquationTree(Parsable):
    """A function with its arguments, or a leaf whose `varname` is a variable name or a literal.

    Trees are values: they compare and hash by content and share subtrees, so never assign to a node.
    `depth` is the height above the deepest leaf and `size` the count of nodes. `number` is a node's
    breadth-first position in the copy that `enumerize_queue` returns; it takes no part in comparisons.

    A node of a user-defined function holds it in `function`, which is None in every other node. `func` may be given
    as that Function; a name that is not built in is looked up in `current_functions()`, once.
    """

    __slots__ = ("_hash", "args", "depth", "func", "function", "number", "size", "varname")

    def __init__(
        self,
        func: str | Function = "",
        args: Iterable[EquationTree] | None = None,
        varname: str = "",
        number: int | None = None,
        depth: int | None = None,
        **unknown_keywords: NoReturn,
    ) -> None:
        # Validated inline, and only after an error: a decorator's extra call would slow every tree operation.
        try:
            children = () if args is None else tuple(args)
            function = None
            if unknown_keywords:
                raise TypeError
            if isinstance(func, Function) or ARITY.get(func) != len(children):
                func, function = _resolve_function(func, len(children))
            if children:
                first, last = children[0], children[-1]
                if first.func in _ROOT_TYPES or last.func in _ROOT_TYPES or func in (CHAIN, GIVEN, AND):
                    _check_statement(func, first.func, last.func)
                if varname:
                    raise InputError(f"only a leaf has a name, but {func} is named {varname!r}")
                height = 1 + (first.depth if first.depth > last.depth else last.depth)
                size = 1 + first.size + (last.size if len(children) == 2 else 0)
                if height > MAX_DEPTH and (height > MAX_DEPTH + 1 or func not in _ROOT_TYPES):
                    raise InputError(f"the equation is more than {MAX_DEPTH} levels deep")
                if size > MAX_NODES:
                    raise InputError(f"the equation has more than {MAX_NODES:,} nodes")
                content_hash = hash((func, first._hash, last._hash))
            else:
                varname = _validate_varname(func, varname)
                height, size, content_hash = 0, 1, hash((func, varname))
            if depth is not None and depth != height:
                raise InputError(f"this {func} node has depth {height}, not {depth}")
            if number is not None:
                number = operator.index(number)
        except (AttributeError, TypeError, InputError):
            is_consumed = isinstance(args, Iterator)
            arguments = self, func, children if is_consumed else args, varname, number, depth
            converted, _ = validate_call(EquationTree.__init__, arguments, unknown_keywords)
            if converted[2] is arguments[2]:
                raise
            EquationTree.__init__(*converted)  # with the children that were text parsed
            return
        self.func: Final[str] = func
        self.function: Final[Function | None] = function
        self.varname: Final[str] = varname
        self.depth: Final[int] = height
        self.size: Final[int] = size
        self._hash: Final[int] = content_hash
        self.args: Final[tuple[EquationTree, ...]] = children
        self.number: Final[int | None] = number

    @property
    def head(self) -> str | Function:
        """The `func` argument that builds a node of the same function, whichever functions are current."""
        return self.function or self.func

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EquationTree):
            return NotImplemented
        pairs = [(self, other)]
        for left, right in pairs:
            if left is not right:
                if left._hash != right._hash or left.func != right.func or left.varname != right.varname:
                    return False
                if left.function is not right.function and left.function != right.function:
                    return False
                pairs.extend(zip(left.args, right.args, strict=True))
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        # Flat, so that deep trees copy without recursion; rebuilt, since hashes differ between processes.
        return from_preorder, ([(node.head, node.varname, node.number) for node in self.preOrder()],)

    def __repr__(self) -> str:
        """Return the authors' call form, as in `Equality(Add(1,1),2)`."""
        return self.fold(lambda node, args: f"{node.func}({','.join(args)})" if args else node.varname)

    def __str__(self) -> str:
        return to_text(self)

    def _repr_latex_(self) -> str:
        return f"${to_latex(self)}$"

    def preOrder(self) -> list[EquationTree]:
        """Return every node, each before its children."""
        nodes, pending = [], [self]
        while pending:
            node = pending.pop()
            nodes.append(node)
            pending += node.args[::-1]
        return nodes

    @validate_arguments(on_error=True)
    def fold(self, combine: Callable[[EquationTree, Sequence[T]], T]) -> T:
        """Compute `combine(node, results of its children)` from the leaves up, left to right."""
        return self._fold(combine)

    def _fold(self, combine: Callable[[EquationTree, Sequence[T]], T]) -> T:
        args = self.args
        if len(args) == 2:
            return combine(self, (args[0]._fold(combine), args[1]._fold(combine)))
        return combine(self, (args[0]._fold(combine),) if args else ())

    def iter_positions(self) -> Iterator[tuple[NodePath, EquationTree]]:
        """Yield every node with its path, breadth first: the order in which nodes are numbered."""
        queue: list[tuple[NodePath, EquationTree]] = [((), self)]
        for path, node in queue:
            yield path, node
            queue += [((*path, index), child) for index, child in enumerate(node.args)]

    def replace_args(self, args: Sequence[EquationTree]) -> EquationTree:
        """Return a node of the same function with the children `args`, or this node if they are its children."""
        if not args or (args[0] is self.args[0] and args[-1] is self.args[-1]):
            return self
        return EquationTree(self.head, args)

    def replace(self, path: NodePath, subtree: EquationTree) -> EquationTree:
        """Return a tree in which `subtree` replaces the node at `path`."""
        if not path:
            return subtree
        args = list(self.args)
        args[path[0]] = args[path[0]].replace(path[1:], subtree)
        return EquationTree(self.head, args)

    def enumerize_queue(self) -> EquationTree:
        """Return an equal tree in which each node has its breadth-first index in `number`. This one is unchanged."""
        queue = [self]
        for node in queue:
            queue += node.args
        pending_copies: deque[EquationTree] = deque()  # copies whose parent is not yet built, last first
        for number, node in reversed(list(enumerate(queue))):
            args = [pending_copies.popleft() for _ in node.args][::-1]
            pending_copies.append(EquationTree(node.head, args, node.varname, number))
        return pending_copies[0]

    @validate_arguments
    def findNode(self, nodeNum: int) -> EquationTree:
        """Return the node at the breadth-first index `nodeNum`. The root is 0."""
        return _locate_node(self, nodeNum)[1]

    def isNumeric(self) -> bool:
        """Return whether the tree contains a Number leaf, as function evaluations and decimal trees do."""
        args = self.args
        if len(args) == 2:
            return args[0].isNumeric() or args[1].isNumeric()
        return args[0].isNumeric() if args else self.func == NUMBER

    def extractVars(self) -> dict[str, int]:
        """Return each variable's index: `var_k` keeps k, and the others take unused indices in order of appearance."""
        names = dict.fromkeys(node.varname for node in self.preOrder() if node.func == "Symbol")
        fixed_indices = {name: int(name[4:]) for name in names if _INDEXED_VARIABLE.fullmatch(name)}
        unused_indices = iter(sorted(set(range(len(names))) - set(fixed_indices.values())))
        return {name: fixed_indices[name] if name in fixed_indices else next(unused_indices) for name in names}


def _resolve_function(func: str | Function, argument_count: int) -> tuple[str, Function | None]:
    """Return the name of `func`, and its Function if it is user-defined. Its arity must be `argument_count`."""
    name = func.name if isinstance(func, Function) else func
    if name == "":
        raise InputError("EquationTree() is missing a required argument: 'func'")
    function = None
    if name not in ARITY:
        function = func if isinstance(func, Function) else current_functions().user_defined.get(name)
        if function is None:
            raise InputError(f"unknown function {name!r}")
    if (arity := function.arity if function else ARITY[name]) != argument_count:
        raise InputError(f"{name} takes {arity} argument{'' if arity == 1 else 's'}, not {argument_count}")
    return name, function


def _check_statement(func: str, first: str, last: str) -> None:
    """Raise InputError unless a `func` node may have children of the types `first` and `last`."""
    if func == CHAIN:
        if first not in (EQUALITY, CHAIN) or last in _ROOT_TYPES:
            raise InputError(f"{CHAIN} takes an equation, and one more side, not {first} and {last}")
    elif func == GIVEN:
        if first not in (EQUALITY, CHAIN, GIVEN) or last not in CONDITIONS:
            raise InputError(f"{GIVEN} takes an equation and a condition, not {first} and {last}")
    elif func == AND:
        if first not in STATEMENTS or last not in STATEMENTS:
            raise InputError(f"{AND} takes two equations, not {first} and {last}")
    else:
        raise InputError(f"{first if first in _ROOT_TYPES else last} may occur only at the root of a tree")


def _validate_varname(func: str, varname: str) -> str:
    """Return `varname`, or its default for a named constant. Raise InputError if it is invalid for `func`."""
    if func in _FIXED_NAMES:
        if varname in ("", _FIXED_NAMES[func]):
            return _FIXED_NAMES[func]
    elif _VARNAME_PATTERNS[func].fullmatch(varname):
        return varname
    raise InputError(f"{varname[:40]!r} is not a valid {func}")


def _locate_node(tree: EquationTree, number: int) -> tuple[NodePath, EquationTree]:
    if not 0 <= number < tree.size:
        raise InputError(f"nodeNum: no node {number} in a tree of {tree.size} nodes")
    return next(match for position, match in enumerate(tree.iter_positions()) if position == number)


def from_preorder(nodes: Sequence[tuple[str | Function, str, int | None]]) -> EquationTree:
    """Build the tree whose nodes, in preorder, have the (head, varname, number) triples `nodes`."""
    stack: list[EquationTree] = []
    for func, varname, number in reversed(nodes):
        arity = func.arity if isinstance(func, Function) else ARITY[func]
        stack.append(EquationTree(func, [stack.pop() for _ in range(arity)], varname, number))
    return stack[0]


@validate_arguments
def putNodeInTree(eqTree: EquationTree, newNode: EquationTree, nodeNum: int) -> EquationTree:
    """Return a numbered copy of `eqTree` with `newNode` at the breadth-first index `nodeNum`."""
    return eqTree.replace(_locate_node(eqTree, nodeNum)[0], newNode).enumerize_queue()


def make_constant(value: int | Fraction) -> EquationTree:
    """Return the canonical leaf of `value`."""
    func, varname = get_canonical_leaf_fields(value)
    return EquationTree(func, varname=varname)


def make_decimal(value: float) -> EquationTree:
    """Return `value` as a two-decimal Number, under `Mul(-1, ...)` if it is negative."""
    varname = f"{abs(value):.{NUMBER_DECIMALS}f}"
    leaf = EquationTree(NUMBER, varname=varname)
    return EquationTree("Mul", (make_constant(-1), leaf)) if value < 0 and float(varname) else leaf
