"""List exact points, between which a term in one variable is continuous and keeps its sign.

Each list may have extra points. It is complete wherever all subterms are real.
"""

from __future__ import annotations

import math
from fractions import Fraction

from ...expressions.operators import OPERATORS, Entire, Inverse, OfReciprocal, Quotient
from ...numeric.terms import VARIABLE, Term
from .enclosures import Box, enclose_term, fold_rational
from .expansions import ONE, PI, ZERO, Atom, E, Expansion, UnsupportedError, expand_atom, sort_atoms
from .intervals import Status, convert_to_fraction
from .normalization import HALF, apply_function, divide_expansions, expand_term, raise_expansion
from .polynomial_roots import find_polynomial_roots, find_trigonometric_roots

_MAX_PERIOD_COUNT = 8
_MAX_CLEARED_DEGREE = 8
_MAX_SQUARED_MONOMIALS = 8


def find_critical_points(term: Term, window: Box) -> list[Expansion]:
    """Return the zeros, poles and branch points of `term` in `window`, or raise UnsupportedError."""
    points = _find_zeros(term, window)
    pending, visited = [term], {term}
    while pending:
        subterm = pending.pop()
        if subterm.has_variables and subterm.args:
            points += _find_singularities(subterm, window)
            pending += [arg for arg in dict.fromkeys(subterm.args) if arg not in visited]
            visited.update(subterm.args)
    return points


def _find_zeros(term: Term, window: Box) -> list[Expansion]:
    if term.func == "Mul":
        return [point for arg in term.args for point in _find_zeros(arg, window)]
    if term.func == "Pow":
        return _find_zeros(term.args[0], window)
    return _solve_equation(value, window) if (value := expand_term(term)) else []


def _find_singularities(term: Term, window: Box) -> list[Expansion]:
    if term.function is not None:
        raise UnsupportedError
    operator, first, last = OPERATORS[term.func], term.args[0], term.args[-1]
    if term.func == "Mul":  # a product with a factor that is not real is real where the other factor is 0
        return [
            point
            for factor, other in ((first, last), (last, first))
            if (factor.is_piecewise if factor.has_variables else expand_term(factor).sign is None)
            for point in _find_zeros(other, window)
        ]
    if term.func in ("Add", "Abs") or isinstance(operator.semantics, Entire):
        return []
    if isinstance(operator.semantics, Quotient):
        return _solve_equation(apply_function(operator.semantics.denominator, expand_term(first)), window)
    if isinstance(operator.semantics, Inverse | OfReciprocal):
        if isinstance(operator.semantics, Inverse) and operator.semantics.rotation_of:
            return []
        levels = operator.breakpoints
        return [point for level in levels for point in _solve_equation(expand_term(first) - ONE * level, window)]
    if term.func == "Pow" and expand_term(first).sign == 1:
        return []
    if term.func not in ("Pow", "log", "real_root") or last.has_variables:
        raise UnsupportedError
    exponent = fold_rational(last)
    is_polynomial = term.func == "Pow" and exponent is not None and exponent >= 0 and exponent.denominator == 1
    return [] if is_polynomial else _find_zeros(first, window)


def _solve_equation(value: Expansion, window: Box) -> list[Expansion]:
    """Return the zeros of `value`. Raise UnsupportedError unless they are known to be isolated."""
    parts = value.parts
    atoms = sort_atoms(parts)
    points: list[Expansion] = []
    for atom in atoms:  # divide by the common monomial
        if lowest := min(dict(monomial).get(atom, 0) for monomial in parts):
            points += _invert_atom(atom, ZERO, window) if lowest > 0 else []
            value *= expand_atom(atom, -lowest)
    parts = value.parts
    if not (atoms := sort_atoms(parts)):
        if not value.sign:
            raise UnsupportedError
        return points
    if len(atoms) == 1:
        exponents = {dict(monomial).get(atoms[0], 0): part for monomial, part in parts.items()}
        scale = Fraction(
            math.lcm(*(power.denominator for power in exponents)), math.gcd(*(power.numerator for power in exponents))
        )
        for root in find_polynomial_roots({int(power * scale): part for power, part in exponents.items()}):
            if root.sign is None:
                raise UnsupportedError
            if atoms[0].func == "exp" and isinstance(atoms[0], Atom):
                if root.sign == 1:
                    points += _solve_equation(atoms[0].operands[0] - apply_function("log", root, E) * scale, window)
                continue
            magnitude = raise_expansion(root * root.sign, scale)
            for sign in (1, -1) if scale.denominator % 2 == 0 else (root.sign,):
                points += _invert_atom(atoms[0], magnitude * sign, window)
        return points
    for atom in atoms:
        if isinstance(atom, Atom) and atom.func == "Pow" and atom.operands[1].rational == -1:
            return points + _solve_equation(_clear_denominator(value, atom), window)
    for atom in atoms:
        if isinstance(atom, Atom) and (
            atom.func == "Abs" or (atom.func == "Pow" and atom.operands[1].rational == HALF)
        ):
            return points + _solve_equation(_eliminate_square_root(value, atom), window)
    frequency, angles = find_trigonometric_roots(value)
    return points + _solve_periodic(frequency, angles, PI * 2, window)


def _clear_denominator(value: Expansion, reciprocal: Atom) -> Expansion:
    """Return `value` times the power of the denominator of `reciprocal` that removes that atom."""
    degree = max(dict(monomial).get(reciprocal, 0) for monomial in value.coefficients)
    if degree > _MAX_CLEARED_DEGREE:
        raise UnsupportedError
    total = ZERO
    for monomial, coefficient in value.coefficients.items():
        exponent = dict(monomial).get(reciprocal, 0)
        cofactor = Expansion({monomial - {(reciprocal, exponent)}: coefficient})
        total += cofactor * raise_expansion(reciprocal.operands[0], degree - exponent)
    return total


def _eliminate_square_root(value: Expansion, root: Atom) -> Expansion:
    """Return a^2 - (b*root)^2 for `value` = a + b*root, where `root` is a square root or an absolute value."""
    square = raise_expansion(root.operands[0], 2 if root.func == "Abs" else 1)
    sums = [ZERO, ZERO]
    for monomial, coefficient in value.coefficients.items():
        exponent = int(dict(monomial).get(root, 0))
        cofactor = Expansion({monomial - {(root, exponent)}: coefficient})
        sums[exponent % 2] += cofactor * raise_expansion(square, exponent // 2)
    if sum(len(total.coefficients) for total in sums) > _MAX_SQUARED_MONOMIALS:
        raise UnsupportedError
    return sums[0] * sums[0] - sums[1] * sums[1] * square if sums[1] else sums[0]


def _invert_atom(atom: Term, level: Expansion, window: Box) -> list[Expansion]:
    """Return the points at which `atom` equals the real constant `level`."""
    if atom.func == VARIABLE:
        return [level]
    if atom.func == "exp" and not level:
        return []
    if not isinstance(atom, Atom) or atom.function is not None:
        raise UnsupportedError
    name, argument, parameter = atom.func, atom.operands[0], atom.operands[-1]
    semantics = OPERATORS[name].semantics
    if name in ("sin", "cos"):
        margin = (ONE - level * level).sign
        if margin is None:
            raise UnsupportedError
        angle = apply_function(f"a{name}", level)
        angles = [angle, PI - angle if name == "sin" else -angle]
        return _solve_periodic(argument, angles, PI * 2, window) if margin >= 0 else []
    if name == "Abs":
        preimages = [level, -level]
    elif name == "log" and parameter == E:
        preimages = [apply_function("exp", level)]
    elif name in ("Pow", "real_root") and parameter.rational and level.sign is not None:
        exponent = Fraction(1, parameter.rational) if name == "Pow" else parameter.rational
        magnitude = raise_expansion(level * level.sign, exponent) if level else ZERO
        preimages = [magnitude] if name == "Pow" and parameter.rational % 1 else [magnitude, -magnitude]
    elif isinstance(semantics, Inverse | OfReciprocal):
        if name == "atan" and level in (PI * Fraction(1, 2), PI * Fraction(-1, 2)):
            return []
        preimages = [apply_function(name[1:], level)]
    else:
        raise UnsupportedError
    return [point for preimage in preimages for point in _solve_equation(argument - preimage, window)]


def _solve_periodic(argument: Expansion, angles: list[Expansion], period: Expansion, window: Box) -> list[Expansion]:
    """Return the points at which `argument` is one of `angles` plus a multiple of `period`."""
    points = []
    for angle in dict.fromkeys(angles):
        turns = enclose_term(divide_expansions(argument - angle, period).term, window)
        if turns.status is Status.COMPLEX or not (0 <= turns.high - turns.low <= _MAX_PERIOD_COUNT):
            raise UnsupportedError
        if not abs(turns.low) < 1e100:
            raise UnsupportedError
        first, last = (int(convert_to_fraction(end)) for end in (turns.low.floor().lower(), turns.high.ceil().upper()))
        if last - first > 2 * _MAX_PERIOD_COUNT:
            raise UnsupportedError
        for count in range(first, last + 1):
            if turns.low <= count <= turns.high:
                points += _solve_equation(argument - angle - period * count, window)
    return points
