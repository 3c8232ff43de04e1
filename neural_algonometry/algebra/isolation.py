"""Solving for a blank by inverting each function on the path from the root to it."""

from __future__ import annotations

from ..expressions.grammar import ABS, BINOMIAL, FACTORIAL, REAL_ROOT, UNARY_FUNCTIONS
from ..expressions.literals import get_exact_value
from ..expressions.tree import EquationTree, make_constant
from .blanks import find_blank_path

_MAX_BRANCHES = 4
_FACTORIAL_ARGUMENTS = range(41)  # a factorial has no inverse, so these arguments are enumerated
_PI, _E = EquationTree("Pi"), EquationTree("Exp1")
_EVEN_FUNCTIONS = ("cos", "sec", "cosh", "sech")


def isolate_blank(equality: EquationTree) -> list[EquationTree]:
    """Return an unsimplified expression for the blank in `equality` on each branch, the principal branch first.

    Some of the expressions may not be solutions.
    """
    side_index, *path = find_blank_path(equality)
    node, values = equality.args[side_index], [equality.args[1 - side_index]]
    for child_index in path:
        if node.func in (FACTORIAL, BINOMIAL):
            equalities = (
                EquationTree(equality.func, (node.args[child_index], make_constant(count)))
                for count in _FACTORIAL_ARGUMENTS
            )
            return [value for subproblem in equalities for value in isolate_blank(subproblem)[:1]]
        values = [preimage for value in values for preimage in _invert_node(node, child_index, value)][:_MAX_BRANCHES]
        node = node.args[child_index]
    return values


def _invert_node(node: EquationTree, child_index: int, value: EquationTree) -> list[EquationTree]:
    """Return the possible values of the argument at `child_index`, given that `node` equals `value`."""
    sibling = node.args[-1 - child_index]
    match node.func, child_index:
        case "Add", _:
            return [_build_call("Add", value, _build_negation(sibling))]
        case "Mul", _:
            return [_build_call("Mul", value, _build_reciprocal(sibling))]
        case "Pow", 0:
            root = _build_call("Pow", value, _build_reciprocal(sibling))
            return [
                root,
                _build_negation(root),
                _build_negation(_build_call("Pow", _build_negation(value), _build_reciprocal(sibling))),
            ]
        case "Pow", 1:  # also by magnitudes, for (-2)**_ = -8
            return [
                _build_call("log", value, sibling),
                _build_call("log", _build_call(ABS, value), _build_call(ABS, sibling)),
            ]
        case "log", 0:
            return [_build_call("exp", value) if sibling == _E else _build_call("Pow", sibling, value)]
        case "log", 1:
            return [_build_call("Pow", sibling, _build_reciprocal(value))]
        case "exp", _:
            return [_build_call("log", value, _E)]
    if node.function:  # no inverse is known, but equal arguments give equal values
        return [value.args[child_index]] if value.func == node.func else []
    if node.func == REAL_ROOT:
        return [
            _build_call("log", _build_call(ABS, sibling), _build_call(ABS, value))
            if child_index
            else _build_call("Pow", value, sibling)
        ]
    if node.func == ABS:
        return [value, _build_negation(value)]
    if f"a{node.func}" not in UNARY_FUNCTIONS:
        return [_build_call(node.func.removeprefix("a"), value)]
    angle = _build_call(f"a{node.func}", value)
    if node.func in ("sin", "csc"):
        return [angle, _build_call("Add", _PI, _build_negation(angle))]
    if node.func in ("tan", "cot"):
        return [angle, _build_call("Add", _PI, angle)]
    return [angle, _build_negation(angle)] if node.func in _EVEN_FUNCTIONS else [angle]


def _build_call(func: str, *args: EquationTree) -> EquationTree:
    return EquationTree(func, args)


def _build_negation(tree: EquationTree) -> EquationTree:
    return _build_call("Mul", make_constant(-1), tree)


def _build_reciprocal(tree: EquationTree) -> EquationTree:
    value = get_exact_value(tree)
    return make_constant(1 / value) if value else _build_call("Pow", tree, make_constant(-1))
