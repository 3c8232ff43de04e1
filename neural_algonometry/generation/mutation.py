"""The hard method's mutation step: one local edit, which usually makes a true equation false."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from ..common.errors import InputError
from ..common.validation import validate_arguments
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.grammar import AND, CHAIN, GIVEN
from ..expressions.statements import Statement
from ..expressions.tree import EquationTree
from ..formats.parsing import parse_equation
from ..formats.tree_arguments import convert_tree_argument
from ..truth.oracle import Verdict, judge
from .rewriting import MAX_ATTEMPTS
from .sampling import LEAVES, FunctionSampler, WeightedSampler, choose_node, get_function_sampler


def _replace_symbol(equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    path, node = choose_node(equation, rng)
    if not node.args:
        return equation.replace(path, LEAVES.draw_item(rng))
    heads = sampler.unary if len(node.args) == 1 else sampler.binary
    return equation.replace(path, EquationTree(heads.draw_item(rng), node.args)) if heads.items else equation


def _shrink_node(equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    path, node = choose_node(equation, rng)
    return equation.replace(path, rng.choice(node.args)) if node.args else equation


def _wrap_node(equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    path, node = choose_node(equation, rng)
    return equation.replace(path, sampler.wrap_expressions((node,), rng)[0])


def wrap_sides(equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    """Return `equation` with one random operation applied to every side."""
    return transform_sides(equation, lambda sides: sampler.wrap_expressions(sides, rng))


def transform_sides(
    equation: EquationTree, transform: Callable[[Sequence[EquationTree]], Sequence[EquationTree]]
) -> EquationTree:
    """Return `equation` with its sides replaced by `transform(sides)`, and its conditions unchanged."""
    if equation.func == AND:
        return equation.replace_args([transform_sides(member, transform) for member in equation.args])
    if equation.func not in (CHAIN, GIVEN):
        return equation.replace_args(transform(equation.args))
    sides, conditions = Statement.from_tree(equation)
    return Statement(tuple(transform(sides)), conditions).tree


_MUTATIONS = WeightedSampler({_replace_symbol: 10, _shrink_node: 5, _wrap_node: 4, wrap_sides: 1})


@validate_arguments
def genNegEquation(
    equation: EquationTree | str, *, rng: Random, checked: bool = True, functions: FunctionSet | None = None
) -> EquationTree | None:
    """Return a false equation that differs from `equation` by one edit, or None if none is found.

    The edit replaces a node's symbol, replaces a node by its child, wraps a node in one of `functions`, or applies
    one operation to both sides. If `checked` is False, the result is not verified and may be true or undefined.
    """
    functions = functions or current_functions()
    equation = convert_tree_argument("equation", equation, partial(parse_equation, functions=functions))
    return find_mutant(equation, get_function_sampler(functions), rng, checked=checked)


def find_mutant(equation: EquationTree, sampler: FunctionSampler, rng: Random, *, checked: bool) -> EquationTree | None:
    """Return a mutant that differs from `equation`, and is false if `checked`, or None if none is found."""
    for _ in range(MAX_ATTEMPTS):
        try:
            mutant = _MUTATIONS.draw_item(rng)(equation, sampler, rng)
        except InputError:  # the tree exceeds the size limits
            continue
        if mutant != equation and (not checked or judge(mutant) is Verdict.FALSE):
            return mutant
    return None
