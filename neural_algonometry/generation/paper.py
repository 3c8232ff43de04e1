"""The two steps of the authors' method: rewriting a true equation with earlier ones, and mutating an equation."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from random import Random
from typing import NamedTuple

from ..algebra.blanks import Head
from ..common.validation import validate_arguments
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.grammar import VARIABLES
from ..expressions.tree import EquationTree, make_constant
from ..formats.parsing import parse_equation
from ..formats.tree_arguments import convert_equations_argument, convert_tree_argument
from .mutation import transform_sides
from .rule_index import (
    Bindings,
    Conditions,
    Rule,
    RuleIndex,
    get_conditions,
    iter_rules,
    match_pattern,
    substitute_variables,
)
from .sampling import FunctionSampler, choose_node, get_function_sampler

# The leaf type is drawn first, so each of the five integers is a fifth as likely as 1.
_CONSTANTS = {
    **{func: [EquationTree(func)] for func in ("NegativeOne", "Pi", "One", "Half")},
    "Integer": [make_constant(value) for value in (0, 2, 3, 4, 10)],
    "Rational": [EquationTree("Rational", varname="2/5")],
    "Float": [EquationTree("Float", varname="0.7")],
}
_VARIABLES = [EquationTree("Symbol", varname=name) for name in VARIABLES]
_MAX_NODE_ATTEMPTS = 20


class Match(NamedTuple):
    """A `pattern` that matches a node under `bindings`, and the `rules` that have this pattern."""

    pattern: EquationTree
    rules: list[Rule]  # with repeats, so that a rule that more equations give is drawn more often
    bindings: Bindings

    @property
    def results(self) -> list[EquationTree]:
        return [rule.result for rule in self.rules]


class mathDictionary:
    """True `equations` as rewrite rules in both directions, indexed by their entire patterns.

    A chain gives rules for each link. A rule with conditions applies only where they are known to hold.
    """

    @validate_arguments(equations=object)
    def __init__(self, equations: Iterable[EquationTree | str] = ()) -> None:
        self._index, self._rule_count = RuleIndex(), 0
        for equation in convert_equations_argument("equations", equations):
            self.add(equation)

    def __len__(self) -> int:
        return self._rule_count

    def __repr__(self) -> str:
        return f"<mathDictionary of {len(self):,} rules>"

    @validate_arguments
    def add(self, equation: EquationTree | str) -> None:
        """Add the rules of `equation`, which is assumed to be true."""
        for rule in iter_rules(convert_tree_argument("equation", equation, parse_equation)):
            self._index.insert_rule(rule, rule.pattern.preOrder())
            self._rule_count += 1

    @validate_arguments
    def matches(self, node: EquationTree | str) -> list[Match]:
        """Return the patterns that match `node`. One that is a single variable matches only a variable."""
        return self._find_matches(convert_tree_argument("node", node), ())

    def _find_matches(self, node: EquationTree, assumptions: Conditions) -> list[Match]:
        matches = []
        for bucket in self._index.find_candidates(node):
            for (pattern, conditions), rules in bucket.rules_by_pattern.items():
                bindings = match_pattern(pattern, node, compare_siblings=True)
                if bindings is not None and (not conditions or rules[0].is_applicable(bindings, assumptions)):
                    matches.append(Match(pattern, rules, bindings))
        return matches


@validate_arguments
def rewrite(
    equation: EquationTree | str, rules: mathDictionary, rng: Random, *, functions: FunctionSet | None = None
) -> EquationTree | None:
    """Return `equation` with a random node rewritten by one of `rules`, or None if no match is found.

    If the root is drawn, a binary operation from `functions` is applied to both sides. The result is not verified.
    """
    functions = functions or current_functions()
    equation = convert_tree_argument("equation", equation, partial(parse_equation, functions=functions))
    return rewrite_random_node(equation, rules, get_function_sampler(functions), rng)


def rewrite_random_node(
    equation: EquationTree, rules: mathDictionary, sampler: FunctionSampler, rng: Random
) -> EquationTree | None:
    """Perform `rewrite` on validated arguments."""
    assumptions = get_conditions(equation)
    for _ in range(_MAX_NODE_ATTEMPTS):
        if rng.randrange(equation.size) == 0:
            return _apply_to_sides(equation, sampler, rng)
        path, node = choose_node(equation, rng)
        if matches := rules._find_matches(node, assumptions):
            (match,) = rng.choices(matches, [len(match.rules) for match in matches])
            return equation.replace(path, substitute_variables(rng.choice(match.rules).result, match.bindings))
    return None


def _apply_to_sides(equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    leaf = (rng.random() < 0.5 and _find_unused_variable(equation)) or _draw_constant(rng)
    head, order = rng.choice(_list_operations(sampler)), rng.choice((1, -1))
    return transform_sides(equation, lambda sides: [EquationTree(head, (side, leaf)[::order]) for side in sides])


@validate_arguments
def mutate(equation: EquationTree | str, rng: Random, *, functions: FunctionSet | None = None) -> EquationTree:
    """Return `equation` with one node below the root grown, shrunk or replaced, using `functions`.

    The result may still be true.
    """
    functions = functions or current_functions()
    equation = convert_tree_argument("equation", equation, partial(parse_equation, functions=functions))
    return mutate_random_node(equation, get_function_sampler(functions), rng)


def mutate_random_node(equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    """Perform `mutate` on validated arguments."""
    path, node = choose_node(equation, rng)
    operation = rng.choice(("grow", "shrink", "replace"))
    if operation == "grow":
        return equation.replace(path, _wrap_node(node, equation, sampler, rng))
    if operation == "shrink" and node.args:
        return equation.replace(path, rng.choice(node.args))
    return equation.replace(path, _replace_symbol(node, equation, sampler, rng))


def _wrap_node(node: EquationTree, equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    if rng.random() < 0.5 and sampler.unary.items:
        return EquationTree(rng.choice(sampler.unary.items), [node])
    variables = _list_variables(equation)
    leaf = rng.choice(variables) if variables and rng.random() < 0.5 else _draw_constant(rng)
    return EquationTree(rng.choice(_list_operations(sampler)), (node, leaf))


def _replace_symbol(node: EquationTree, equation: EquationTree, sampler: FunctionSampler, rng: Random) -> EquationTree:
    if node.args:
        heads, old_head = sampler.unary.items if len(node.args) == 1 else _list_operations(sampler), node.head
        return EquationTree(rng.choice([head for head in heads if head != old_head] or [old_head]), node.args)
    if node.func == "Symbol":
        other_variables = [variable for variable in _list_variables(equation) if variable != node]
        return rng.choice(other_variables) if other_variables else _find_unused_variable(equation) or node
    return _draw_constant(rng, excluded_type=node.func)


def _list_operations(sampler: FunctionSampler) -> list[Head]:
    return [head for head in sampler.binary.items if head != "log"]  # the authors' generator never draws log


def _draw_constant(rng: Random, excluded_type: str = "") -> EquationTree:
    return rng.choice(_CONSTANTS[rng.choice([leaf_type for leaf_type in _CONSTANTS if leaf_type != excluded_type])])


def _list_variables(equation: EquationTree) -> list[EquationTree]:
    return list(dict.fromkeys(node for node in equation.preOrder() if node.func == "Symbol"))


def _find_unused_variable(equation: EquationTree) -> EquationTree | None:
    used_variables = _list_variables(equation)
    return next((variable for variable in _VARIABLES if variable not in used_variables), None)
