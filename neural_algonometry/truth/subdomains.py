"""Restrict an equality to a part of its domain by substitution, and parametrize a domain that has no interior."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations, count
from typing import NamedTuple

from ..algebra.polynomials import Polynomial
from ..algebra.regions.feasibility import decide_feasibility
from ..algebra.tree_polynomials import TreeExpander, get_constant, make_variable, simplify_polynomial
from ..expressions.arithmetic import make_difference, make_power, make_product, make_sum
from ..expressions.grammar import IS_INTEGER, NUMBER
from ..expressions.literals import get_exact_value
from ..expressions.tree import EquationTree, make_constant
from ..numeric.adaptive_evaluation import evaluate_adaptively
from ..numeric.conditions import Condition
from ..numeric.terms import RATIONAL, Exact, Term, intern_leaf, normalize_rational

Substitution = Mapping[str, EquationTree]


class Claim(NamedTuple):
    """The claim that `equality` holds wherever all `conditions` do."""

    equality: EquationTree
    conditions: tuple[EquationTree, ...]

    @property
    def names(self) -> list[str]:
        """The names of all variables, in order of appearance."""
        return list({name: None for tree in (self.equality, *self.conditions) for name in tree.extractVars()})

    @property
    def integer_names(self) -> frozenset[str]:
        """The variables `n` that have the condition `integer n`."""
        return frozenset(tree.args[0].varname for tree in self.conditions if is_integer_declaration(tree))


class Case(NamedTuple):
    """A part of a claim's domain. `substitution` gives the replaced variables in terms of those of `claim`."""

    claim: Claim
    substitution: Substitution


def is_integer_declaration(condition: EquationTree) -> bool:
    return condition.func == IS_INTEGER and condition.args[0].func == "Symbol"


def make_relation(relation: str, left: EquationTree, bound: Exact = 0) -> EquationTree:
    return EquationTree(relation, (left, make_constant(bound)))


def get_excess(condition: EquationTree) -> EquationTree:
    """Return the difference of the sides of the relation `condition`, which is positive where an inequality holds."""
    return make_difference(*(condition.args[::-1] if condition.func in ("Lt", "Le") else condition.args))


def is_satisfied_at(conditions: Iterable[EquationTree], point: Mapping[str, Exact]) -> bool:
    """Return whether all `conditions` hold at `point`, which has a value for each of their variables."""
    values = {name: intern_leaf(RATIONAL, normalize_rational(value)) for name, value in point.items()}
    converted = (Condition.from_tree(tree, values) for tree in conditions)
    return all(evaluate_adaptively(condition.term, condition.is_satisfied) for condition in converted)


def is_proved_empty(conditions: Iterable[EquationTree]) -> bool:
    """Return whether it is proved that no point satisfies all `conditions`."""
    variables: dict[str, Term] = {}
    converted = tuple(Condition.from_tree(tree, variables) for tree in conditions)
    return decide_feasibility(converted, len(variables)).is_empty


def substitute_names(tree: EquationTree, substitution: Substitution) -> EquationTree:
    """Apply `substitution` to `tree`. Decimals become fractions, since a constant equality could round them."""

    def substitute_node(node: EquationTree, args: Iterable[EquationTree]) -> EquationTree:
        if node.func == "Symbol":
            return substitution.get(node.varname, node)
        if node.func in ("Float", NUMBER):
            return make_constant(get_exact_value(node) or 0)
        return node.replace_args(tuple(args))

    return tree.fold(substitute_node)


def restrict_claim(claim: Claim, substitution: Substitution, *added_conditions: EquationTree) -> list[Case]:
    """Return the case of `claim` under `substitution` and `added_conditions`, or none if a constant condition fails.

    `added_conditions` are in the new variables.
    """
    conditions = (*added_conditions, *(substitute_names(tree, substitution) for tree in claim.conditions))
    is_constant = not claim.equality.extractVars()  # so its decimals may be rounded values
    case = Claim(claim.equality if is_constant else substitute_names(claim.equality, substitution), conditions)
    integer_names = Claim(case.equality, (*added_conditions, *_keep_declarations(claim, substitution))).integer_names
    remaining = [EquationTree(IS_INTEGER, [make_variable(name)]) for name in sorted(integer_names)]
    for condition in conditions:
        if condition.func == IS_INTEGER and condition.extractVars():
            condition = _drop_integer_terms(condition, integer_names)
        if condition.extractVars():
            remaining.append(condition)
        elif not is_satisfied_at([condition], {}):
            return []
    return [Case(case._replace(conditions=tuple(dict.fromkeys(remaining))), substitution)]


def _keep_declarations(claim: Claim, substitution: Substitution) -> Iterator[EquationTree]:
    return (
        tree for tree in claim.conditions if is_integer_declaration(tree) and tree.args[0].varname not in substitution
    )


def _drop_integer_terms(condition: EquationTree, integer_names: frozenset[str]) -> EquationTree:
    """Return the integer `condition` without the terms that are integers at all values of `integer_names`."""
    expander = TreeExpander()
    terms = expander.expand_tree(condition.args[0])
    kept = {
        monomial: coefficient
        for monomial, coefficient in terms.items()
        if coefficient.denominator > 1 or not expander.is_product_of(monomial, integer_names)
    }
    return condition if kept == terms else EquationTree(IS_INTEGER, [expander.build_tree(kept)])


def parametrize_domain(claim: Claim) -> list[Case] | None:
    """Solve one condition that leaves the domain no interior, and return the cases that cover it. None if none can be.

    Such a condition is `integer u` with a real variable in `u`, a pair of inequalities `c <= u <= c`, or an
    inequality that never holds strictly, such as `x**2 <= 0`.
    """
    expander, names, integer_names = TreeExpander(), claim.names, claim.integer_names
    closed = [tree for tree in claim.conditions if tree.func in ("Le", "Ge")]
    excesses = {tree: expander.expand_tree(get_excess(tree)) for tree in closed}
    equations: list[tuple[Polynomial, tuple[EquationTree, ...], tuple[EquationTree, ...]]] = [
        (excesses[first], (first, second), ())  # (the polynomial that is 0, the replaced conditions, the added ones)
        for first, second in combinations(excesses, 2)
        if _are_opposite(excesses[first], excesses[second])
    ]
    for tree, excess in excesses.items():
        is_nonlinear = any(exponent > 1 for monomial in excess for _, exponent in monomial)
        if is_nonlinear and is_proved_empty([make_relation("Gt", get_excess(tree))]):
            equations.append((excess, (tree,), ()))
    for tree in claim.conditions:
        if tree.func == IS_INTEGER and not integer_names.issuperset(tree.extractVars()):
            parameter = make_variable(next(name for index in count() if (name := f"k_{index}") not in names))
            difference = expander.expand_tree(make_difference(tree.args[0], parameter))
            equations.append((difference, (tree,), (EquationTree(IS_INTEGER, [parameter]),)))
    for polynomial, replaced, added in equations:
        # An atom may be undefined, or not real, at points where the solved variable would be.
        if any(
            expander.atoms[key].args and expander.atoms[key].extractVars() for powers in polynomial for key, _ in powers
        ):
            continue
        remainder = claim._replace(conditions=tuple(tree for tree in claim.conditions if tree not in replaced))
        for max_degree, name in ((degree, name) for degree in (1, 2) for name in reversed(names)):
            coefficients = expander.collect_powers(polynomial, name)
            if not coefficients or max(coefficients) != max_degree:
                continue
            if name in integer_names and (added or max_degree > 1 or get_constant(coefficients[1]) not in (1, -1)):
                continue
            if roots := _solve_polynomial(
                [expander.build_tree(coefficients.get(degree, {})) for degree in range(3)], max_degree
            ):
                return [
                    case for root, guards in roots for case in restrict_claim(remainder, {name: root}, *added, *guards)
                ]
    return None


def _are_opposite(first: Polynomial, second: Polynomial) -> bool:
    """Return whether `first` is a negative multiple of `second`."""
    ratios = {first[monomial] / second[monomial] for monomial in first} if first.keys() == second.keys() else set()
    return len(ratios) == 1 and ratios.pop() < 0


def _solve_polynomial(coefficients: list[EquationTree], degree: int) -> list[tuple[EquationTree, list[EquationTree]]]:
    """Return each real root of a polynomial of `degree` 1 or 2, with the conditions under which it exists.

    `coefficients` are those of the powers 0, 1 and 2. The list is empty if they could all vanish or be complex.
    """
    constant, linear, quadratic = coefficients
    atoms = (node for tree in coefficients for node in tree.preOrder() if not node.extractVars())
    if not all(is_satisfied_at([make_relation("Ge", make_power(atom, 2))], {}) for atom in atoms):
        return []

    def is_nonzero_constant(tree: EquationTree) -> bool:
        return not tree.extractVars() and is_satisfied_at([make_relation("Ne", tree)], {})

    if degree == 1 and (is_nonzero_constant(linear) or is_nonzero_constant(constant)):
        root = make_product([make_constant(-1), constant, make_power(linear, -1)])
        return [(simplify_polynomial(root), [make_relation("Ne", linear)])]
    if degree == 2 and is_nonzero_constant(quadratic):
        vertex = make_product([make_constant(Fraction(-1, 2)), linear, make_power(quadratic, -1)])
        square = simplify_polynomial(
            make_difference(make_power(vertex, 2), make_product([constant, make_power(quadratic, -1)]))
        )
        offsets = (make_product([make_constant(sign), make_power(square, Fraction(1, 2))]) for sign in (1, -1))
        return [(simplify_polynomial(make_sum([vertex, offset])), [make_relation("Ge", square)]) for offset in offsets]
    return []
