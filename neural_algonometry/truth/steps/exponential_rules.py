"""Rules for exponentials, logarithms, powers, roots, absolute values and factorials."""

from __future__ import annotations

from fractions import Fraction
from math import comb, factorial, prod

from flint import fmpz

from ...algebra.tree_rings import normalize_expression
from ...expressions.arithmetic import (
    HALF,
    ONE,
    ZERO,
    E,
    get_integer_exponent,
    list_operands,
    make_call,
    make_difference,
    make_multiple,
    make_negation,
    make_power,
    make_product,
    make_quotient,
    make_sum,
)
from ...expressions.grammar import ABS, BINOMIAL, FACTORIAL, REAL_ROOT
from ...expressions.literals import get_exact_value
from ...expressions.tree import EquationTree, make_constant
from .context import Context, find_common_unit, get_rational_value, scale_expression, split_monomials
from .polynomial_rules import factor_expression, list_pythagorean_variants

_MAX_FACTORED_BITS = 64
_MAX_FACTORIAL_ARGUMENT = 25
_MAX_FACTORIAL_OFFSET = 8


def _split_power(node: EquationTree) -> tuple[EquationTree, EquationTree] | None:
    """Return the base and the exponent of an exponential, or of a power whose exponent is not a rational leaf."""
    if node.func == "exp":
        return E, node.args[0]
    return (node.args[0], node.args[1]) if node.func == "Pow" and get_exact_value(node.args[1]) is None else None


def _split_factor(node: EquationTree) -> tuple[EquationTree, EquationTree]:
    """Return the base and the exponent of `node`, which is its own first power if it is no other."""
    return (node.args[0], node.args[1]) if node.func == "Pow" else _split_power(node) or (node, ONE)


def _make_exponential(base: EquationTree, exponent: EquationTree) -> EquationTree:
    if (value := get_exact_value(exponent)) is not None:
        return make_power(base, value)
    return make_call("exp", exponent) if base == E else make_call("Pow", base, exponent)


def _make_logarithm(argument: EquationTree) -> EquationTree:
    return make_call("log", argument, E)


def _factor_rational(value: Fraction | None) -> list[tuple[int, int]] | None:
    """Return the primes of `value` with their exponents, or None unless it is positive and small enough."""
    if value is None or value <= 0 or (value.numerator * value.denominator).bit_length() > _MAX_FACTORED_BITS:
        return None
    parts = ((value.numerator, 1), (value.denominator, -1))
    return [(int(prime), sign * int(count)) for part, sign in parts for prime, count in fmpz(part).factor()]


def apply_hyperbolic_definition(node: EquationTree, context: Context) -> EquationTree | None:
    """sinh(u) = (exp(u) - exp(-u))/2 and so on, if the equation has an exponential or a logarithm."""
    if node.func not in ("sinh", "cosh") or not any(other.func in ("exp", "Exp1") for other in context.nodes):
        return None
    growing, decaying = (make_call("exp", scale_expression(node.args[0], sign)) for sign in (1, -1))
    terms = make_sum([growing, decaying if node.func == "cosh" else make_negation(decaying)])
    return make_quotient(terms, make_constant(2))


def apply_inverse_hyperbolic_definition(node: EquationTree, context: Context) -> EquationTree | None:
    """asinh(u) = log(u + sqrt(u**2 + 1)) and so on, if the equation has a logarithm."""
    if node.func not in ("asinh", "acosh", "atanh") or not context.list_arguments("log"):
        return None
    (argument,) = node.args
    if node.func == "atanh":
        logarithms = map(_make_logarithm, (make_sum([ONE, argument]), make_difference(ONE, argument)))
        return context.assumptions.select_equal(node, make_quotient(make_difference(*logarithms), make_constant(2)))
    radicand = make_sum([make_power(argument, 2), make_constant(1 if node.func == "asinh" else -1)])
    return context.assumptions.select_equal(
        node, _make_logarithm(make_sum([argument, make_call("Pow", radicand, HALF)]))
    )


def apply_exponent_laws(node: EquationTree, context: Context) -> EquationTree | None:
    """b**(u + v) = b**u*b**v and b**(n*u) = (b**u)**n, where n is an integer."""
    if (power := _split_power(node)) is None:
        return None
    base, exponent = power
    monomials = split_monomials(exponent)
    if monomials.keys() <= {ONE}:
        return make_power(base, monomials.get(ONE, 0))
    exponents = [other[1] for other in map(_split_power, context.nodes) if other and other[0] == base]
    powers = []
    for monomial, coefficient in monomials.items():
        unit = find_common_unit(monomial, [exponent, *exponents])
        powers.append((_make_exponential(base, scale_expression(monomial, unit)), int(coefficient / unit)))
    if len(powers) == 1 and powers[0][1] == 1:
        return None
    numerator, denominator = (
        make_product(make_power(factor, sign * count) for factor, count in powers if sign * count > 0)
        for sign in (1, -1)
    )
    return make_quotient(numerator, denominator)


def apply_power_laws(node: EquationTree, context: Context) -> EquationTree | None:
    """(b**u)**v = b**(u*v) and (a*b)**u = a**u*b**u, where the signs allow it. Rational bases split into primes."""
    if node.func != "Pow" or ((value := get_exact_value(node.args[1])) is not None and value.denominator == 1):
        return None
    base, exponent = node.args
    if base == ONE:
        return ONE
    if value is not None and get_rational_value(base) is not None:
        return None  # `apply_root_simplification` has this case
    if (primes := _factor_rational(get_rational_value(base))) is not None:
        powers = [(make_constant(prime), make_constant(count)) for prime, count in primes]
    else:
        powers = list(map(_split_factor, list_operands(base, "Mul")))
    if len(powers) == 1 and powers[0][1] == ONE:
        return None
    product = make_product(
        _make_exponential(factor, normalize_expression(make_product([inner, exponent]))) for factor, inner in powers
    )
    return context.assumptions.select_equal(node, product)


def apply_power_definition(node: EquationTree, context: Context) -> EquationTree | None:
    """b**u = exp(u*log(b)), if the equation has a logarithm."""
    power = _split_power(node)
    if power is None or power[0] == E or not context.list_arguments("log"):
        return None
    return make_call("exp", make_product([power[1], _make_logarithm(power[0])]))


def apply_logarithm_inverse(node: EquationTree, context: Context) -> EquationTree | None:
    """b**log(u, b) = u, log(b**u, b) = u, log(b, b) = 1 and log(1, b) = 0."""
    if node.func == "log":
        argument, base = node.args
        if argument in (ONE, base):
            return ZERO if argument == ONE else ONE
        inner_base, exponent = _split_factor(argument)
        return context.assumptions.select_equal(node, exponent) if inner_base == base else None
    if (power := _split_power(node)) is None:
        return None
    base, exponent = power
    factors = list_operands(exponent, "Mul")
    for index, factor in enumerate(factors):
        if factor.func == "log" and factor.args[1] == base:
            return _make_exponential(factor.args[0], make_product(factors[:index] + factors[index + 1 :]))
    return None


def apply_base_change(node: EquationTree, _: Context) -> EquationTree | None:
    """log(u, b) = log(u)/log(b)."""
    return make_quotient(*map(_make_logarithm, node.args)) if node.func == "log" and node.args[1] != E else None


def apply_logarithm_laws(node: EquationTree, context: Context) -> EquationTree | None:
    """log(a*b) = log(a) + log(b) and log(a**u) = u*log(a), where the signs allow it."""
    if node.func != "log":
        return None
    argument, base = node.args
    primes = _factor_rational(get_rational_value(argument))
    product = make_product(make_power(make_constant(prime), count) for prime, count in primes or ())
    for factored in (product,) if primes else (argument, factor_expression(argument)):
        terms = []
        for factor in list_operands(factored, "Mul"):
            power = _split_factor(factor)
            logarithm, count = make_call("log", power[0], base), get_exact_value(power[1])
            terms.append(make_product([power[1], logarithm]) if count is None else make_multiple(count, [logarithm]))
        expansion = make_sum(terms)
        if expansion.func != "log" and context.assumptions.are_equal(node, expansion):
            return expansion
    return None


def apply_root_simplification(node: EquationTree, context: Context) -> EquationTree | None:
    """sqrt(12) = 2*sqrt(3), u**(3/2) = sqrt(u)**3, and an n-th root as a power where that is the same."""
    if node.func == REAL_ROOT:
        radicand, exponent_tree = node.args[0], normalize_expression(make_power(node.args[1], -1))
        negated = make_negation(make_call("Pow", make_negation(radicand), exponent_tree))
        return context.assumptions.select_equal(node, make_call("Pow", radicand, exponent_tree), negated)
    if node.func != "Pow" or (exponent := get_exact_value(node.args[1])) is None or exponent.denominator == 1:
        return None
    base = node.args[0]
    if base == ZERO:
        return ZERO
    if (primes := _factor_rational(get_rational_value(base))) is not None and abs(exponent) <= _MAX_FACTORED_BITS:
        coefficient = prod((Fraction(prime) ** (count * exponent // 1) for prime, count in primes), start=Fraction(1))
        roots = [make_power(make_constant(prime), count * exponent % 1) for prime, count in primes]
        if (simplified := make_multiple(coefficient, [root for root in roots if root != ONE])) != node:
            return simplified
    exponents = (other.args[1] for other in context.nodes if other.func == "Pow" and other.args[0] == base)
    unit = find_common_unit(ONE, [ONE, node.args[1], *exponents])
    return None if exponent == unit else make_power(make_power(base, unit), int(exponent / unit))


def apply_square_root_of_square(node: EquationTree, context: Context) -> EquationTree | None:
    """sqrt(u**2) = abs(u), where the radicand is a square after any use of Pythagoras' identity."""
    if node.func != "Pow" or node.args[1] != HALF or get_rational_value(node.args[0]) is not None:
        return None
    radicand = node.args[0]
    for variant in (radicand, *list_pythagorean_variants(radicand)):
        squares, others = [], []
        for factor in list_operands(factor_expression(variant), "Mul"):
            count = get_integer_exponent(factor)
            if count and count % 2 == 0:
                squares.append(make_power(make_call(ABS, factor.args[0]), count // 2))
            else:
                others.append(factor)
        root = make_product([make_call("Pow", make_product(others), HALF) if others else ONE, *squares])
        if squares and context.assumptions.are_equal(node, root):
            return root
    return None


def apply_sign(node: EquationTree, context: Context) -> EquationTree | None:
    """abs(u) = u or abs(u) = -u, where the sign of u is known."""
    if node.func != ABS:
        return None
    return context.assumptions.select_equal(node, node.args[0], make_negation(node.args[0]))


def apply_absolute_product(node: EquationTree, _: Context) -> EquationTree | None:
    """abs(u*v) = abs(u)*abs(v), which includes abs(-u) = abs(u)."""
    if node.func != ABS:
        return None
    factors = []
    for factor in list_operands(factor_expression(node.args[0]), "Mul"):
        exponent = get_exact_value(factor.args[1]) if factor.func == "Pow" else None
        if (value := get_exact_value(factor)) is not None:
            factors.append(make_constant(abs(value)))
        else:
            factors.append(make_power(make_call(ABS, factor.args[0] if exponent else factor), exponent or 1))
    product = make_product(factors)
    return None if normalize_expression(product) == normalize_expression(node) else product


def apply_factorial_value(node: EquationTree, _: Context) -> EquationTree | None:
    """The factorials and binomial coefficients of small integers."""
    if node.func not in (FACTORIAL, BINOMIAL):
        return None
    values = list(map(get_rational_value, node.args))
    counts = [int(value) for value in values if value is not None and value.denominator == 1 and value >= 0]
    if len(counts) < len(values) or max(counts) > _MAX_FACTORIAL_ARGUMENT:
        return None
    return make_constant(factorial(*counts) if node.func == FACTORIAL else comb(*counts))


def apply_binomial_definition(node: EquationTree, _: Context) -> EquationTree | None:
    """binomial(n, k) = n!/(k!*(n - k)!), or n*(n - 1)*.../k! for a small integer k."""
    if node.func != BINOMIAL:
        return None
    upper, lower = node.args
    count = get_rational_value(lower)
    if count is not None and count.denominator == 1 and 0 <= count <= _MAX_FACTORIAL_OFFSET:
        return make_multiple(Fraction(1, factorial(int(count))), _list_falling_factors(upper, int(count)))
    divisors = [make_call(FACTORIAL, part) for part in (lower, normalize_expression(make_difference(upper, lower)))]
    return make_multiple(1, [make_call(FACTORIAL, upper)], divisors)


def apply_factorial_recurrence(node: EquationTree, context: Context) -> EquationTree | None:
    """(n + 1)! = (n + 1)*n!, down to the smallest related factorial of the equation."""
    if node.func != FACTORIAL:
        return None
    (argument,) = node.args
    offsets = (get_rational_value(make_difference(argument, other)) for other in context.list_arguments(FACTORIAL))
    counts = [int(offset) for offset in offsets if offset and offset.denominator == 1]
    if not (count := max((count for count in counts if 0 < count <= _MAX_FACTORIAL_OFFSET), default=0)):
        return None
    *factors, smallest = _list_falling_factors(argument, count + 1)
    return make_product([*factors, make_call(FACTORIAL, smallest)])


def _list_falling_factors(first: EquationTree, count: int) -> list[EquationTree]:
    return [normalize_expression(make_sum([first, make_constant(-offset)])) for offset in range(count)]
