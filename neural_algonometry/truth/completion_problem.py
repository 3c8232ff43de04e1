"""A completion problem: solving an equation for its blank, and filtering the other candidates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np

from ..algebra.blanks import fillBlank, find_blank_path, has_blank
from ..algebra.complexity import compute_complexity, compute_structure_key
from ..algebra.expansion import expand_expression
from ..algebra.fingerprints import Fingerprint, Fingerprinter, create_variable_terms
from ..algebra.isolation import isolate_blank
from ..algebra.linear_fit import LinearFitter, list_basis_terms
from ..algebra.number_recognition import format_roundings, iter_closed_forms
from ..algebra.polynomials import ONE, Polynomial, factor_ratio, format_polynomial
from ..common.errors import InputError
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.grammar import EQUALITY, NUMBER
from ..expressions.literals import match_bare_number
from ..expressions.statements import Statement
from ..expressions.tree import EquationTree
from ..formats.parsing import parse_expression
from .domain import Domain
from .oracle import isCorrect

_MAX_ORACLE_CALLS_PER_BRANCH = 12
_MAX_UNSIMPLIFIED_NODES = 25
_REPEATED_SIDE_COST = 1.5  # more than a change of notation for a number, less than any operation
_UNEXPANDED_ARGUMENT_COST = 10  # sin(x + y) = _ does not ask for cos(x + y)*tan(x + y)
_COST_MARGIN = 0.5  # by which a candidate must be simpler than a derived solution to replace it
_ROUNDING_TOLERANCE = 0.25  # sin(_) = 0.5 holds, to one decimal, from 0.47 to 0.58


def find_links_with_blank(equation: EquationTree) -> list[EquationTree]:
    """Return the equalities of `equation` that contain the blank: two if it is in the middle of a chain, else one."""
    find_blank_path(equation)  # raises unless there is exactly one blank
    links = [link for link in Statement.from_tree(equation).links if has_blank(link)]
    if not links:
        raise InputError("the blank must be in a side of the equation, not in a condition")
    return links


def is_defined(candidate: EquationTree) -> bool:
    """Return whether `candidate` has a value. This needs the oracle, since csc(pi) is finite in floating point."""
    return isCorrect(EquationTree(EQUALITY, (candidate, candidate)))


def _include_tree_functions(functions: FunctionSet, tree: EquationTree) -> FunctionSet:
    """Return `functions` with the user-defined functions of `tree`, which replace any of the same name."""
    tree_functions = {node.func: node.function for node in tree.preOrder() if node.function}
    if not tree_functions:
        return functions
    return FunctionSet(({function.name: function for function in functions} | tree_functions).values())


class CompletionProblem:
    """An `equation` with one blank. `has_unique_value` is True if all true candidates have the same value."""

    def __init__(self, equation: EquationTree, *, functions: FunctionSet | None = None) -> None:
        self.equation, self._link = equation, find_links_with_blank(equation)[0]
        self._functions = _include_tree_functions(functions or current_functions(), equation)
        statement, self._variable_names = Statement.from_tree(equation), sorted(equation.extractVars())
        variables = create_variable_terms(self._variable_names)
        domain_points = (
            Domain.from_trees(statement.conditions, variables).get_sample(None) if statement.conditions else None
        )
        self._fingerprinter = Fingerprinter.from_domain(variables, domain_points)
        self._has_decimals = any(node.func in (NUMBER, "Float") for node in equation.preOrder())
        # If the blank is an entire side, every true candidate has the value of the other sides.
        self.has_unique_value = any(compute_structure_key(side) == "_" for side in statement.sides)
        other_sides = [side for side in statement.sides if self.has_unique_value and not has_blank(side)]
        self._side_fingerprints = set(self._fingerprinter.compute_fingerprints(other_sides))
        self._atomic_sides = [side for side in other_sides if not side.args or match_bare_number(side)]
        self._side_keys = set(map(compute_structure_key, other_sides))
        arguments = (side.args[0] for side in other_sides if side.func in self._functions.unary)
        self._compound_arguments = {argument for argument in arguments if argument.args and argument.extractVars()}

    def is_true(self, candidate: EquationTree) -> bool:
        """Return whether the oracle accepts the equation with `candidate` in its blank."""
        with suppress(InputError):  # the completed equation exceeds the size limits
            return isCorrect(fillBlank(self.equation, candidate))
        return False

    def is_redundant(self, candidate: EquationTree, accepted: Sequence[EquationTree]) -> bool:
        """Return whether the true `candidate` duplicates one of `accepted`, exactly or up to rounding."""
        if self.has_unique_value or self._variable_names or not candidate.isNumeric():
            return self.has_unique_value and bool(accepted)
        evaluate = self._fingerprinter.evaluate_expression
        value = evaluate(candidate)[0]
        return any(abs(value - evaluate(other)[0]) < _ROUNDING_TOLERANCE for other in accepted)

    def compute_cost(self, candidate: EquationTree) -> float:
        """Return the complexity of `candidate`, plus penalties for repeating a side or its argument."""
        repeats_side = candidate in self._atomic_sides
        repeats_argument = not self._compound_arguments.isdisjoint(candidate.preOrder())
        penalty = _REPEATED_SIDE_COST * repeats_side + _UNEXPANDED_ARGUMENT_COST * repeats_argument
        return compute_complexity(candidate, prefer_decimals=self._has_decimals) + penalty

    def solve_and_filter(
        self, pool: Sequence[EquationTree], max_oracle_calls: int
    ) -> tuple[list[EquationTree], list[EquationTree]]:
        """Return the verified solutions, simplest first, and the simplest candidate in `pool` for each other value.

        The oracle checks at most `max_oracle_calls` forms of the solution on each branch.
        """
        simplest: dict[Fingerprint, EquationTree] = {}
        for candidate, fingerprint in self._filter_restatements(sorted(pool, key=self.compute_cost)):
            simplest.setdefault(fingerprint, candidate)
        verified: dict[Fingerprint, EquationTree] = {}
        for solution in self._solutions:
            new_forms = (entry for entry in self._iter_forms(solution) if entry[1] not in verified)
            for form, fingerprint in islice(new_forms, min(max_oracle_calls, _MAX_ORACLE_CALLS_PER_BRANCH)):
                if self.is_true(form):
                    alternative = simplest.pop(fingerprint, form)
                    is_replaceable = form == solution or any(map(self._is_transcendental, form.preOrder()))
                    is_simpler = is_replaceable and self.compute_cost(alternative) + _COST_MARGIN < self.compute_cost(
                        form
                    )
                    verified[fingerprint] = alternative if is_simpler and self.is_true(alternative) else form
                    break
        simplest.pop(None, None)
        return sorted(verified.values(), key=self.compute_cost), list(simplest.values())

    def _is_transcendental(self, node: EquationTree) -> bool:
        """Return whether `node` is a call or has a variable exponent. A form without those is kept as derived."""
        is_exponential = node.func == "Pow" and bool(node.args[1].extractVars())
        return is_exponential or node.func in self._functions.unary

    def _filter_restatements(self, candidates: Sequence[EquationTree]) -> Iterator[tuple[EquationTree, Fingerprint]]:
        """Yield each of `candidates` with its fingerprint, unless it only rearranges or pads another side."""
        fingerprints = self._fingerprinter.compute_fingerprints(candidates)
        for candidate, fingerprint in zip(candidates, fingerprints, strict=True):
            equals_side = fingerprint in self._side_fingerprints
            is_restatement = equals_side and not self._side_keys.isdisjoint(
                map(compute_structure_key, candidate.preOrder())
            )
            if not is_restatement or candidate in self._atomic_sides:  # `_ = x` has no better solution than x
                yield candidate, fingerprint

    @cached_property
    def _expansion(self) -> EquationTree | None:
        """The other side as an expanded polynomial, which `(x - 5)**2 = _` asks for although (5 - x)**2 is shorter."""
        if not (self.has_unique_value and self._variable_names and self._solutions):
            return None
        with suppress(ArithmeticError, InputError):
            numerator, denominator = expand_expression(self._solutions[0])
            powers = [power for monomial in numerator for power in monomial]
            if denominator == ONE and all(atom in self._variable_names and exponent > 0 for atom, exponent in powers):
                return self._parse_text(format_polynomial(numerator, use_decimals=self._has_decimals))
        return None

    @cached_property
    def _solutions(self) -> list[EquationTree]:
        """The unsimplified, unverified solution on each branch."""
        with suppress(InputError):  # a solution exceeds the size limits
            return isolate_blank(self._link)
        return []

    def _iter_forms(self, solution: EquationTree) -> Iterator[tuple[EquationTree, Fingerprint]]:
        """Yield alternative forms of `solution` with their fingerprints, in order of preference."""
        rational, algebraic = self._simplify_algebraically(solution)
        closed_forms, roundings = self._recognize_constant(solution)
        if self._expansion:
            yield from self._filter_restatements([self._expansion])
        exact = self._build_trees(rational) or self._build_trees(closed_forms)
        if self._has_decimals and not self._atomic_sides:  # prefer 0.17 to 1/6, but keep pi/6
            yield from self._filter_restatements([*filter(_is_decimal_or_pi_multiple, exact), *roundings])
        is_numeric = roundings and not self._variable_names
        symbolic = [] if is_numeric else self._build_trees([*algebraic, *self._iter_fits(solution)])
        forms = {*exact, *symbolic, *self._atomic_sides}
        yield from self._filter_restatements(sorted(forms, key=lambda form: (self.compute_cost(form), str(form))))
        yield from self._filter_restatements([*roundings, *self._build_trees(algebraic)])
        yield from self._filter_restatements([solution] if solution.size <= _MAX_UNSIMPLIFIED_NODES else [])

    def _simplify_algebraically(self, solution: EquationTree) -> tuple[list[Polynomial], list[Polynomial]]:
        """Return ([value], []) if `solution` is rational, and otherwise ([], its expanded and factored forms)."""
        forms = []
        with suppress(ArithmeticError, InputError):
            ratio = expand_expression(solution)
            if ratio.rational_value is not None:
                return [ratio.numerator], []
            forms += [ratio.numerator] if ratio.denominator == ONE else []
            forms.append(factor_ratio(*ratio))
        return [], forms

    def _recognize_constant(self, solution: EquationTree) -> tuple[list[Polynomial], list[EquationTree]]:
        """Return the closed forms and the decimal roundings of `solution`. Both are empty unless it is constant."""
        for fingerprinter in (self._fingerprinter, self._near_zero_fingerprinter):
            values = fingerprinter.evaluate_expression(solution)
            value = complex(np.median(values.real), np.median(values.imag))
            if np.isfinite(values).all() and np.allclose(values, value, rtol=1e-9, atol=1e-12):
                roundings = [] if self._variable_names else list(map(self._parse_text, format_roundings(value)))
                return list(iter_closed_forms(value)), roundings
        return [], []

    def _iter_fits(self, solution: EquationTree) -> Iterator[Polynomial]:
        for fitter in self._fitters:
            yield from fitter.iter_fits(solution)

    @cached_property
    def _near_zero_fingerprinter(self) -> Fingerprinter:
        return Fingerprinter.create_near_zero(self._variable_names)

    @cached_property
    def _fitters(self) -> list[LinearFitter]:
        if not self._variable_names:
            return []
        terms = list_basis_terms(self._link, self._functions)
        fingerprinters = self._fingerprinter, self._near_zero_fingerprinter
        return [LinearFitter(terms, fingerprinter, self._functions) for fingerprinter in fingerprinters]

    def _build_trees(self, polynomials: Iterable[Polynomial]) -> list[EquationTree]:
        """Return each of `polynomials` as a tree with fractional coefficients.

        A constant also gets a tree with decimals, as does every polynomial if the equation has decimals and variables.
        """
        prefers_decimals = self._has_decimals and bool(self._variable_names)
        texts = (
            format_polynomial(polynomial, use_decimals=use_decimals)
            for polynomial in polynomials
            for use_decimals in (False, prefers_decimals or set(polynomial) == {()})
        )
        trees = []
        for text in dict.fromkeys(texts):
            with suppress(InputError):  # the tree exceeds the size limits
                trees.append(self._parse_text(text))
        return trees

    def _parse_text(self, text: str) -> EquationTree:
        return parse_expression(text, functions=self._functions)


def _is_decimal_or_pi_multiple(number: EquationTree) -> bool:
    return bool(re.fullmatch(r"[-0-9.]+|[-0-9*]*pi[/0-9]*", str(number)))
