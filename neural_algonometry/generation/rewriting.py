"""The hard method's rewriting step: applying a true equation, as a rule, to another one gives a third."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random

from ..common.errors import InputError
from ..common.validation import validate_arguments
from ..expressions.grammar import COMMUTATIVE_FUNCTIONS
from ..expressions.tree import EquationTree
from ..formats.parsing import parse_equation
from ..formats.tree_arguments import convert_equation_argument, convert_equations_argument, convert_tree_argument
from ..truth.oracle import isCorrect
from .rule_index import Bindings, Conditions, RuleIndex, get_conditions, iter_rules, match_pattern
from .sampling import LEAVES, choose_node

MAX_ATTEMPTS = 200
_MAX_RULES_PER_NODE = 3
# Rules such as x -> x + 0 and 2 -> 1 + 1 match nearly everywhere, and would dominate unless their rates were limited.
_PADDING_PROBABILITY = 0.12
_CONSTANT_PROBABILITY = 0.25
_SWAP_PROBABILITY = 0.3
_VARIABLE = EquationTree("Symbol", varname="x")


class Rules:
    """True `equations` as rewrite rules in both directions, indexed by the top two levels of their patterns.

    A chain gives rules for each link. A rule with conditions applies only where they are known to hold.
    """

    @validate_arguments(equations=object)
    def __init__(self, equations: Iterable[EquationTree | str] = ()) -> None:
        self._index = RuleIndex()
        for equation in convert_equations_argument("equations", equations):
            self.add(equation)

    def __repr__(self) -> str:
        return f"<Rules: {len(set(self._index.iter_all_rules())):,} rewrites>"

    @validate_arguments
    def add(self, equation: EquationTree | str) -> None:
        """Add the rules of `equation`, which is assumed to be true."""
        for rule in iter_rules(convert_equation_argument("equation", equation)):
            pattern, result, _ = rule
            if pattern == result:
                continue
            # Copies make a short algebraic result more likely to be drawn than a long one or a unary function.
            copy_count = 4 if result.size - pattern.size <= 2 and len(result.args) != 1 else 1
            self._index.insert_rule(rule, (pattern, *pattern.args), copy_count)
            if pattern.func in COMMUTATIVE_FUNCTIONS:
                commuted = pattern.replace_args(pattern.args[::-1])
                self._index.insert_rule(rule._replace(pattern=commuted), (commuted, *commuted.args), copy_count)

    @validate_arguments
    def apply(self, expression: EquationTree | str, rng: Random) -> EquationTree | None:
        """Return `expression` rewritten at its root by a random rule, or None if none of the sampled rules matches."""
        return self._rewrite_root(convert_tree_argument("expression", expression), (), rng)

    def _rewrite_root(self, expression: EquationTree, assumptions: Conditions, rng: Random) -> EquationTree | None:
        draw = rng.random()
        if draw < _PADDING_PROBABILITY:
            buckets = self._index.find_shallow_candidates(_VARIABLE)
        elif expression.args or (expression.func != "Symbol" and draw < _PADDING_PROBABILITY + _CONSTANT_PROBABILITY):
            buckets = self._index.find_shallow_candidates(expression)
        else:
            return None
        for _ in range(_MAX_RULES_PER_NODE if buckets else 0):
            rule = rng.choice(rng.choice(buckets).rules)
            bindings = match_pattern(rule.pattern, expression)
            if bindings is not None and rule.is_applicable(bindings, assumptions):
                return instantiate_template(rule.result, bindings, rng)
        return None


def instantiate_template(template: EquationTree, bindings: Bindings, rng: Random) -> EquationTree:
    """Return `template` with `bindings` substituted, and the arguments of its sums and products randomly swapped.

    An unbound variable, such as the x of `0 -> 0*x`, is bound to a random leaf, which is added to `bindings`.
    """
    if template.func == "Symbol":
        if template.varname not in bindings:
            bindings[template.varname] = LEAVES.draw_item(rng)
        return bindings[template.varname]
    args = [instantiate_template(child, bindings, rng) for child in template.args]
    if template.func in COMMUTATIVE_FUNCTIONS and rng.random() < _SWAP_PROBABILITY:
        args.reverse()
    return template.replace_args(args)


@validate_arguments(rules=object)
def genPosEquation(
    equation: EquationTree | str, rules: Rules | Iterable[EquationTree | str], *, rng: Random, checked: bool = True
) -> EquationTree | None:
    """Return the true `equation` with a random subtree rewritten by one of `rules`, or None if no match is found.

    A rule can fail at a pole or a complex argument, so the oracle verifies the result, unless `checked` is False.
    """
    equation = convert_tree_argument("equation", equation, parse_equation)
    if not isinstance(rules, Rules):
        rules = Rules(convert_equations_argument("rules", rules))
    assumptions = get_conditions(equation)
    for _ in range(MAX_ATTEMPTS):
        path, node = choose_node(equation, rng)
        try:
            replacement = rules._rewrite_root(node, assumptions, rng)
            if replacement is None or replacement == node:
                continue
            rewritten = equation.replace(path, replacement)
        except InputError:  # the tree exceeds the size limits
            continue
        if not checked or isCorrect(rewritten):
            return rewritten
    return None
