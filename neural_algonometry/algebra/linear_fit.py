"""Recognition of a function from its values, as a short linear combination of basis terms derived from an equation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, islice, product

import numpy as np

from ..expressions.functions import FunctionSet
from ..expressions.grammar import BLANK, UNARY_FUNCTIONS
from ..expressions.tree import EquationTree, make_constant
from ..formats.parsing import parse_expression
from .blanks import has_blank
from .fingerprints import Fingerprinter, Values
from .number_recognition import iter_closed_forms
from .polynomials import Monomial, Polynomial, add_polynomials, make_monomial, multiply_polynomials

_MAX_VARIABLES, _MAX_CALLS, _MAX_SUBTREE_SIZE = 3, 6, 9
_MAX_FITS = 60
_FAMILIES = (("sin", "cos", "tan", "sec", "csc", "cot"), ("sinh", "cosh", "tanh", "sech", "csch", "coth"))


def list_basis_terms(equality: EquationTree, functions: FunctionSet) -> list[Monomial]:
    """Return powers of the variables of `equality`, and its function families applied to variants of its arguments.

    `functions` must include the user-defined functions in `equality`.
    """
    names = sorted(equality.extractVars())[:_MAX_VARIABLES]
    nodes = list(dict.fromkeys(equality.preOrder()))
    funcs = {node.func for node in nodes}
    small_nodes = (node for node in nodes if node.args and node.size <= _MAX_SUBTREE_SIZE and node.extractVars())
    subtrees = [node for node in small_nodes if not has_blank(node)]
    calls = [node for node in subtrees if node.function or node.func in (*UNARY_FUNCTIONS, "log")][:_MAX_CALLS]
    base_arguments = list(dict.fromkeys([*names, *(str(call.args[0]) for call in calls)]))
    combined = [f"{a} {operator} {b}" for a, b in combinations(names, 2) for operator in "+-*/"]
    scaled = [template.format(a) for a in base_arguments for template in ("2*({})", "3*({})", "({})/2")]
    arguments = [str(parse_expression(text, functions=functions)) for text in (*base_arguments, *combined, *scaled)]
    terms: list[Sequence[tuple[str, int]]] = [[], *([(name, n)] for name in names for n in (1, 2, 3, 4, -1, -2))]
    terms += [[(a, m), (b, n)] for a, b in combinations(names, 2) for m, n in product((1, 2, -1), repeat=2)]
    terms += [[(atom, 1)] for name in names for atom in (f"abs({name})", f"sqrt({name})")]
    user_defined_unary = sorted({node.func for node in nodes if node.function and len(node.args) == 1})
    terms += [[(f"{func}({a})", 1)] for func in user_defined_unary for a in arguments]
    terms += [[(str(call), 1), *factor] for call in calls for factor in ([], *([(name, 1)] for name in names))]
    for family in _FAMILIES:
        if funcs & {*family} or (family[0] == "sinh" and "exp" in funcs):
            terms += [[(f"{func}({a})", n)] for func in family for a in arguments for n in (1, 2)]
            sines_and_cosines = [f"{func}({a})" for func in family[:2] for a in base_arguments[:4]]
            terms += [[(a, 1), (b, n)] for a, b in product(sines_and_cosines, repeat=2) for n in (1, -1)]
            terms += [[(atom, n)] for atom in sines_and_cosines for n in (3, 4)]
            pairs = combinations(family, 2)
            terms += [[(f"{f}({a})", 1), (f"{g}({a})", 1)] for f, g in pairs for a in base_arguments[:4]]
    if funcs & {"exp", "Exp1", *_FAMILIES[1]}:
        terms += [[(f"exp({a})", 1)] for a in (*arguments, *(f"-({a})" for a in base_arguments))]
    for base in list(dict.fromkeys(node.args[1] for node in nodes if node.func == "log"))[:2]:
        if not base.args and base.func != BLANK:
            terms += [[(f"log({a}, {base})", 1)] for a in arguments]
    exponentials = (node for node in subtrees if node.func == "Pow" and node.args[1].extractVars())
    for base in list(dict.fromkeys(node.args[0] for node in exponentials))[:2]:
        sums = (f"{a} + {b}" for a, b in combinations_with_replacement([*names, "1"], 2))
        terms += [[(f"(({base})**({a}))", 1)] for a in (*arguments, *sums)]
    return list(dict.fromkeys(map(make_monomial, terms)))


class LinearFitter:
    """Fits expressions by sparse linear combinations of `terms`, at the sample points of `fingerprinter`."""

    def __init__(self, terms: Sequence[Monomial], fingerprinter: Fingerprinter, functions: FunctionSet) -> None:
        self._evaluate = fingerprinter.evaluate_expression
        atoms = {atom for monomial in terms for atom, _ in monomial}
        values = {atom: self._evaluate(parse_expression(atom, functions=functions)) for atom in atoms}
        ones = self._evaluate(make_constant(1))
        with np.errstate(all="ignore"):
            rows = np.array([np.prod([ones, *(values[atom] ** int(n) for atom, n in term)], axis=0) for term in terms])
        is_usable = (np.abs(rows) < 1e30).all(axis=1) & (np.abs(rows) > 1e-9).any(axis=1)
        self._terms = [term for term, usable in zip(terms, is_usable, strict=True) if usable]
        self._rows = rows[is_usable]  # (terms, points)

    def iter_fits(self, expression: EquationTree) -> Iterator[Polynomial]:
        """Yield sums with the values of `expression`: of one term, of two terms, or affine in the variables."""
        target = self._evaluate(expression)
        if not (np.abs(target) < 1e30).all() or not target.any():
            return
        weights = 1 / (np.abs(target) + np.median(np.abs(target)) + 1e-30)  # so that no point dominates the residual
        rows, target = self._rows * weights, target * weights
        for indices in islice(self._iter_supports(_normalize_rows(rows), _normalize_rows(target)), _MAX_FITS):
            coefficients = np.linalg.lstsq(rows[indices].T, target, rcond=None)[0]
            if np.abs(coefficients @ rows[indices] - target).max() > 1e-10:
                continue
            fit: Polynomial = {}
            for index, coefficient in zip(indices, coefficients.tolist(), strict=True):
                rounded = complex(round(coefficient.real, 9), round(coefficient.imag, 9))
                snapped = rounded if (rounded.real * 64).is_integer() else coefficient
                if (closed_form := next(iter_closed_forms(snapped), None)) is None:
                    break
                fit = add_polynomials(fit, multiply_polynomials(closed_form, {self._terms[index]: Fraction(1)}))
            else:
                yield fit

    def _iter_supports(self, rows: Values, target: Values) -> Iterator[list[int]]:
        """Yield the indices of each set of `rows` that may span `target`. All the vectors have unit norm.

        Two rows span `target` if their components orthogonal to it are parallel.
        """
        orthogonal = rows - np.outer(rows @ target.conj(), target)
        is_parallel = np.linalg.norm(orthogonal, axis=1) < 1e-9
        yield from ([index] for index in np.flatnonzero(is_parallel).tolist())
        yield [index for index, term in enumerate(self._terms) if _is_linear(term)]
        remaining = np.flatnonzero(~is_parallel)
        rows, orthogonal = rows[remaining], _normalize_rows(orthogonal[remaining])
        first, second = np.nonzero(np.triu(np.abs(orthogonal @ orthogonal.conj().T) > 1 - 1e-13, 1))
        is_independent = np.abs((rows[first] * rows[second].conj()).sum(axis=1)) < 1 - 1e-12
        yield from np.stack([remaining[first], remaining[second]], axis=1)[is_independent].tolist()


def _normalize_rows(rows: Values) -> Values:
    normalized: Values = rows / np.linalg.norm(rows, axis=-1, keepdims=True)
    return normalized


def _is_linear(monomial: Monomial) -> bool:
    return len(monomial) < 2 and all(atom.isidentifier() and exponent == 1 for atom, exponent in monomial)
