"""Split the range of an integer variable into residue classes, on which its periodic subexpressions are constant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import lcm

from ..algebra.tree_polynomials import TreeExpander, get_constant, make_variable
from ..expressions.arithmetic import PI, make_power, make_product, make_sum
from ..expressions.grammar import IS_INTEGER
from ..expressions.tree import EquationTree, make_constant
from .integer_bounds import Bounds, extract_bounds
from .subdomains import Case, Claim, is_integer_declaration, restrict_claim, substitute_names

_TRIGONOMETRIC_FUNCTIONS = ("sin", "cos", "tan", "cot", "sec", "csc")


def _get_half_turns(expander: TreeExpander, node: EquationTree) -> Fraction | None:
    """Return `q` if `node` is -1 or `(-1)**q` with 0 < q <= 1, so that its argument is `q*pi`."""
    if node.extractVars():
        return None
    if get_constant(expander.expand_tree(node)) == -1:
        return Fraction(1)
    if node.func == "Pow" and get_constant(expander.expand_tree(node.args[0])) == -1:
        exponent = get_constant(expander.expand_tree(node.args[1]))
        return exponent if exponent and 0 < exponent <= 1 else None
    return None


def get_node_period(node: EquationTree, name: str, integer_names: frozenset[str]) -> int | None:
    """Return a period of `node` in the integer `name`, if it is a periodic function of a polynomial in it."""
    is_exponential = node.func == "exp" or (node.func == "Pow" and node.args[0].func == "Exp1")
    if not (is_exponential or node.func in (*_TRIGONOMETRIC_FUNCTIONS, "Pow", IS_INTEGER)):
        return None
    if name not in node.args[-1].extractVars() or is_integer_declaration(node):
        return None
    expander = TreeExpander()
    # The node has the period 1 in `scale * argument / product(units)`.
    scale, units = Fraction(1, 2), [PI]
    if node.func == IS_INTEGER:
        scale, units = Fraction(1), []
    elif is_exponential:
        units = [PI, make_power(make_constant(-1), Fraction(1, 2))]
    elif node.func == "Pow":
        if not (half_turns := _get_half_turns(expander, node.args[0])):
            return None
        scale, units = half_turns / 2, []
    unit_powers = {(expander.get_key(unit), Fraction(1)) for unit in units}
    period = 1
    for monomial, coefficient in expander.expand_tree(node.args[-1]).items():
        if name in expander.find_names(monomial):
            others = tuple(power for power in monomial if power not in unit_powers)
            if not (unit_powers.issubset(monomial) and expander.is_product_of(others, integer_names)):
                return None
            period = lcm(period, (scale * coefficient).denominator)
    return period


def find_period(trees: Sequence[EquationTree], name: str, integer_names: frozenset[str]) -> int | None:
    """Return a common period in `name` of the periodic subexpressions of `trees`, or None if they have none."""
    nodes = {node for tree in trees for node in tree.preOrder()}
    periods = [period for node in nodes if (period := get_node_period(node, name, integer_names))]
    return lcm(*periods) if periods else None


def split_residue_classes(claim: Claim, name: str, period: int, offset: int = 0) -> Iterator[Case]:
    """Yield the cases `name = period*k + offset + residue` of `claim`, with the integer `k` renamed `name`."""
    bounds, conditions = extract_bounds(claim, name)
    integer_names = claim.integer_names
    nodes = {node for tree in (claim.equality, *conditions) for node in tree.preOrder()}
    periodic_nodes = {
        node for node in nodes if period % (get_node_period(node, name, integer_names) or period + 1) == 0
    }

    def reduce_node(node: EquationTree, start: int) -> EquationTree:
        if node in periodic_nodes:
            return substitute_names(node, {name: make_constant(start)})
        return node.replace_args([reduce_node(arg, start) for arg in node.args])

    for start in range(offset, offset + period):
        low = None if bounds.low is None else -((start - bounds.low) // period)
        quotients = Bounds(low, None if bounds.high is None else (bounds.high - start) // period)
        if quotients.value_count == 0:
            continue
        reduced = Claim(reduce_node(claim.equality, start), tuple(reduce_node(tree, start) for tree in conditions))
        if name in reduced.names:
            value = make_sum([make_product([make_constant(period), make_variable(name)]), make_constant(start)])
            yield from restrict_claim(reduced, {name: value}, *quotients.build_conditions(name))
        else:  # one integer represents the class
            yield from restrict_claim(reduced, {name: make_constant(period * quotients.clip_value(0) + start)})
