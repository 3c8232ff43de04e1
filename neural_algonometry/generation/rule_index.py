"""Rewrite rules, pattern matching and the rule index, which both generation methods use."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..expressions.grammar import AND, EQUALITY, GIVEN
from ..expressions.statements import Statement, attach_conditions
from ..expressions.tree import EquationTree, make_constant
from ..truth.oracle import isCorrect

Bindings = dict[str, EquationTree]  # the subtree for each pattern variable
Conditions = tuple[EquationTree, ...]
Symbol = str | None  # the text of a leaf or the name of a function; None is the wildcard, for any variable

_TAUTOLOGY = EquationTree(EQUALITY, (make_constant(0), make_constant(0)))


class Rule(NamedTuple):
    """Rewrites `pattern` to `result` wherever all the `conditions` on its variables hold."""

    pattern: EquationTree
    result: EquationTree
    conditions: Conditions = ()

    @property
    def name(self) -> str:
        """The rule as an equation, pattern first, as in `sqrt(x**2) = x for x > 0`."""
        return str(Statement((self.pattern, self.result), self.conditions).tree)

    def is_applicable(self, bindings: Bindings, assumptions: Collection[EquationTree] = ()) -> bool:
        """Return whether each condition, under `bindings`, is one of `assumptions` or is true of constants."""
        for condition in self.conditions:
            if not condition.extractVars().keys() <= bindings.keys():
                return False
            instance = substitute_variables(condition, bindings)
            if instance not in assumptions and (
                instance.extractVars() or not isCorrect(attach_conditions(_TAUTOLOGY, [instance]))
            ):
                return False
        return True


def iter_rules(equation: EquationTree) -> Iterator[Rule]:
    """Yield a rule in each direction for each link of `equation`, with the conditions of its statement."""
    if equation.func == AND:
        for member in equation.args:
            yield from iter_rules(member)
        return
    sides, conditions = (equation.args, ()) if equation.func == EQUALITY else Statement.from_tree(equation)
    for left, right in pairwise(sides):
        yield Rule(left, right, conditions)
        yield Rule(right, left, conditions)


def get_conditions(equation: EquationTree) -> Conditions:
    return Statement.from_tree(equation).conditions if equation.func == GIVEN else ()


def get_symbol(node: EquationTree) -> Symbol:
    return None if node.func == "Symbol" else node.varname or node.func


def match_pattern(
    pattern: EquationTree, expression: EquationTree, *, compare_siblings: bool = False
) -> Bindings | None:
    """Return the bindings under which `pattern` equals `expression`, or None if there are none.

    With `compare_siblings`, the two children of a node must be identical in both trees or in neither.
    """
    bindings: Bindings = {}
    pairs = [(pattern, expression)]
    for subpattern, node in pairs:
        if subpattern.func == "Symbol":
            bound = bindings.setdefault(subpattern.varname, node)
            if bound is not node and bound != node:
                return None
        elif subpattern.func != node.func or subpattern.varname != node.varname or subpattern.function != node.function:
            return None
        elif children := subpattern.args:
            if compare_siblings and len(children) == 2:  # noqa: SIM102
                if (children[0] == children[1]) != (node.args[0] == node.args[1]):
                    return None
            pairs += zip(children, node.args, strict=True)
    return bindings


def substitute_variables(template: EquationTree, bindings: Bindings) -> EquationTree:
    """Return `template` with each variable in `bindings` replaced by its subtree."""
    if template.func == "Symbol":
        return bindings.get(template.varname, template)
    return template.replace_args([substitute_variables(child, bindings) for child in template.args])


@dataclass(slots=True)
class RuleIndex:
    """A discrimination tree: a trie of rules, keyed by symbols of their patterns in preorder.

    Each node is the index of the rules whose keys share a prefix. It holds the rules whose key ends there.
    """

    children: dict[Symbol, RuleIndex] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)  # in insertion order, with repeats
    rules_by_pattern: dict[tuple[EquationTree, Conditions], list[Rule]] = field(default_factory=dict)

    def insert_rule(self, rule: Rule, key_nodes: Iterable[EquationTree], copy_count: int = 1) -> None:
        """Store `copy_count` copies of `rule` under the symbols of `key_nodes`, which are nodes of its pattern."""
        index = self
        for symbol in map(get_symbol, key_nodes):
            index = index.children.get(symbol) or index.children.setdefault(symbol, RuleIndex())
        copies = [rule] * copy_count
        index.rules += copies
        index.rules_by_pattern.setdefault((rule.pattern, rule.conditions), []).extend(copies)

    def iter_all_rules(self) -> Iterator[Rule]:
        pending = [self]
        for index in pending:
            yield from index.rules
            pending += index.children.values()

    def find_candidates(self, expression: EquationTree) -> Iterator[RuleIndex]:
        """Yield the trie nodes whose keys, which must be entire patterns, are compatible with `expression`.

        A wildcard matches any subtree, except at the root, where it matches only a variable.
        """
        root = self.children.get(get_symbol(expression))
        pending = [(root, expression.args)] if root else []
        for index, subtrees in pending:
            if not subtrees:
                yield index
                continue
            if None in index.children:
                pending.append((index.children[None], subtrees[1:]))
            if (symbol := get_symbol(subtrees[0])) and symbol in index.children:
                pending.append((index.children[symbol], subtrees[0].args + subtrees[1:]))

    def find_shallow_candidates(self, expression: EquationTree) -> list[RuleIndex]:
        """Return the trie nodes whose keys, which must be a root and its children, are compatible with `expression`.

        A child that is a variable reaches the wildcard twice, so the result can have repeats.
        """
        root = self.children.get(get_symbol(expression))
        found = [root] if root else []
        for child in expression.args:
            symbols = get_symbol(child), None
            found = [index.children[symbol] for index in found for symbol in symbols if symbol in index.children]
        return found
