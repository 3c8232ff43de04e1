"""Prove that the two sides of an equality are defined at the same points, apart from a set with no interior.

A meromorphic function that is nonzero at one point is nonzero on a dense set. A piecewise one may vanish on a whole
interval, as abs(x) - x does, so its piecewise generators are eliminated first: a root with its relation, and a
logarithm or an exponential with the derivative, which vanishes wherever the function does on an open set.
"""

from __future__ import annotations

from flint import fmpq, fmpq_mpoly

from ...expressions.grammar import BINOMIAL
from ...numeric.terms import Term, list_subterms
from .enclosures import is_nonzero_somewhere
from .field import Field, Generator, Kind, LimitError, Locus, Quotient
from .normal_form import Normalizer, Requirement
from .patterns import has_isolated_poles

_MAX_RESULTANT_SIZE = 400  # the product of the term counts and the degrees of its arguments
_RESULTANT_COST = 50


def prove_requirements(
    normalizer: Normalizer, left: Term, right: Term, *, is_defined: bool, has_integers: bool, is_pattern: bool = False
) -> list[Term] | None:
    """Return the terms whose requirements were proved on a dense set, or None if one that is needed was not.

    `is_defined` is whether both sides are known to have a value at a generic point. A requirement that both sides have
    then needs no proof, and unless `is_pattern` neither does a meromorphic one. With `has_integers`, a dense set is one
    that omits only the zeros of a real function without periods.
    """
    skips_meromorphic = is_defined and not has_integers and not is_pattern
    terms = [term for term in normalizer.requirements if term.is_piecewise or not skips_meromorphic]
    if not terms:
        return []
    sides, proved_terms = [list_subterms(left), list_subterms(right)], []
    for side, other_side in (sides, sides[::-1]):
        shared: list[Requirement] = []
        if is_defined:
            shared = [entry for term in terms if term in other_side for entry in normalizer.requirements[term]]
        for term in terms:
            if term not in side or (is_defined and term in other_side):
                continue
            # The zeros of a binomial coefficient are poles of factorials, which its normal form does not show.
            if has_integers and term.has_gamma and any(inner.func == BINOMIAL for inner in list_subterms(term)):
                return None
            if not (has_integers or is_pattern) and has_isolated_poles(term):
                continue
            for requirement in normalizer.requirements[term]:
                if any(type(entry) is type(requirement) and entry == requirement for entry in shared):
                    continue
                if not isinstance(requirement, fmpq_mpoly):
                    return None
                if not _is_densely_nonzero(normalizer.field, requirement, has_integers):
                    return None
                proved_terms.append(term)
    return proved_terms


def _is_densely_nonzero(field: Field, polynomial: fmpq_mpoly, has_integers: bool) -> bool:
    if polynomial.is_zero():
        return False
    monomial = polynomial.term_content()
    if not all(_is_nonzero_generator(field, g, has_integers) for g in field.list_generators(monomial)):
        return False
    polynomial /= monomial
    generators = field.list_generators(polynomial)
    if all(
        generator.kind in (Kind.VARIABLE, Kind.PLACEHOLDER, Kind.PI) or generator.index == 0 for generator in generators
    ):
        return True
    if has_integers and not all(generator.is_constant or _is_aperiodic(field, generator) for generator in generators):
        return False
    piecewise = [generator for generator in generators if generator.is_piecewise]
    if not piecewise:
        return is_nonzero_somewhere(field, polynomial)
    last = piecewise[-1]
    if last.degree == 2:
        return _is_densely_nonzero(field, field.compute_norm(polynomial, last), has_integers)
    if last.degree:
        consequence = last.polynomial**last.degree - last.radicand
    else:
        consequence = _differentiate_polynomial(field, polynomial).numerator
    position = field.ring.get_position(last)
    degrees = polynomial.degrees()[position], consequence.degrees()[position]
    if degrees[1] > 0:
        size = int(len(polynomial) * len(consequence) * degrees[0] * degrees[1])
        if size > _MAX_RESULTANT_SIZE or polynomial.total_degree() > _MAX_RESULTANT_SIZE:
            raise LimitError
        field.budget.charge_work(_RESULTANT_COST * size)
        consequence = field.reduce_polynomial(polynomial.resultant(consequence, position))
    return _is_densely_nonzero(field, consequence, has_integers)


def _is_aperiodic(field: Field, generator: Generator) -> bool:
    """Return whether `generator` is a variable, or a real power, logarithm or factorial of such generators."""
    base = generator.base
    inner = generator.args if base is None else (base.value if base.is_principal else base.logarithm,)
    return generator.is_real and all(
        other.is_constant or _is_aperiodic(field, other)
        for value in inner
        if value is not None
        for other in field.list_value_generators(value)
    )


def _is_nonzero_generator(field: Field, generator: Generator, has_integers: bool) -> bool:
    base = generator.base
    if base is None:
        if generator.label == "Abs":
            return _is_densely_nonzero(field, generator.args[0].numerator, has_integers)
        return generator.kind is not Kind.OPAQUE or generator.label in ("factorial", "acot", "acoth")
    if generator.kind is Kind.LOGARITHM:
        return _is_densely_nonzero(field, field.cross_subtract(base.value, field.one), has_integers)
    if not base.is_principal:  # an exponential, which is 0 only as a power of a base that is 0
        assert base.logarithm is not None
        return all(
            _is_densely_nonzero(field, inner.base.value.numerator, has_integers)
            for inner in field.list_value_generators(base.logarithm)
            if inner.kind is Kind.LOGARITHM and inner.base
        )
    return _is_densely_nonzero(field, base.value.numerator, has_integers)


def _differentiate_polynomial(field: Field, polynomial: fmpq_mpoly) -> Quotient:
    """Return the derivative of `polynomial` in one fixed, generic direction."""
    total = field.zero
    for generator in field.list_generators(polynomial):
        if not generator.is_constant:
            partial = field.convert_polynomial(polynomial.derivative(field.ring.get_position(generator)))
            total = field.add_values(total, field.multiply_values(partial, _differentiate_generator(field, generator)))
    return total


def _differentiate_quotient(field: Field, value: Quotient) -> Quotient:
    numerator, denominator = (_differentiate_polynomial(field, polynomial) for polynomial in value)
    difference = field.subtract_values(numerator, field.multiply_values(value, denominator))
    return field.divide_values(difference, field.convert_polynomial(value.denominator))


def _differentiate_generator(field: Field, generator: Generator) -> Quotient:
    base = generator.base
    if generator.kind in (Kind.VARIABLE, Kind.PLACEHOLDER):
        return field.convert_rational(fmpq(7, 3 + 4 * generator.index))
    if base is None:
        raise LimitError
    if base.is_principal:
        if not _is_densely_nonzero(field, base.value.numerator, False):
            raise LimitError
        rate = field.divide_values(_differentiate_quotient(field, base.value), base.value)
    else:
        assert base.logarithm is not None
        rate = _differentiate_quotient(field, base.logarithm)
    if generator.kind is Kind.LOGARITHM:
        return field.divide_values(rate, field.i) if base.locus is Locus.UNIT_CIRCLE else rate
    scale = field.convert_polynomial(base.value.denominator)
    scale_rate = field.divide_values(_differentiate_polynomial(field, scale.numerator), scale)
    total_rate = field.add_values(field.scale_value(rate, generator.exponent), scale_rate)
    return field.multiply_values(field.convert_polynomial(generator.polynomial), total_rate)
