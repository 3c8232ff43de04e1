"""Seeded mutations of a statement, chosen to change its signs, branches, poles and conditions."""

from collections.abc import Callable
from functools import cache
from random import Random

from neural_algonometry.algebra.tree_polynomials import make_variable
from neural_algonometry.expressions.grammar import IS_INTEGER, RELATIONS
from neural_algonometry.expressions.operators import OPERATORS
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.parsing import parse_expression
from neural_algonometry.truth.subdomains import substitute_names

# Expressions in `u`. Most equal `u` on a part of the real line only, which is where a false proof is likely.
_WRAPPERS = (
    *("-u", "abs(u)", "-abs(u)", "sqrt(u^2)", "sqrt(u)^2", "(u^3)^(1/3)", "cbrt(u^3)", "1/(1/u)", "u^2/abs(u)"),
    *("log(exp(u))", "exp(log(u))", "asin(sin(u))", "acos(cos(u))", "atan(tan(u))", "acot(cot(u))", "acosh(cosh(u))"),
    *("tan(atan(u))", "cos(acos(u))", "asinh(sinh(u))", "atanh(tanh(u))", "u + 0^(u^2)", "u*u^0", "u + 0*log(u)"),
    *("u + 1", "u - 1", "2*u", "u/2", "u + pi", "u + 2*pi", "u + pi/2", "1/u", "u^2", "sqrt(u)", "sqrt(-1)*u"),
    *("abs(u + 100) - 100", "10^9 - abs(u - 10^9)", "u + 10^-30", "u + 0/(abs(u) + u)", "exp(log(u^2)/2)"),
    *("u + acot(u) + acot(-u)", "u*sqrt(u)*sqrt(1/u)", "u + log(u) + log(1/u)"),
)
_CONSTANTS = ("0", "1", "-1", "2", "-2", "3", "1/2", "-1/2", "pi", "-pi", "pi/2", "-pi/2", "2*pi", "1.571", "100")
_BOUND_SHIFTS = ("u + 1/1000", "u - 1/1000", "u + 10^-9", "u - 10^-9", "u + 1", "u - 1", "-u", "2*u")

_parse_cached = cache(parse_expression)


def _wrap_tree(tree: EquationTree, templates: tuple[str, ...], rng: Random) -> EquationTree:
    return substitute_names(_parse_cached(rng.choice(templates)), {"u": tree})


def _choose_operator(arity: int, rng: Random) -> str:
    return rng.choice([name for name, operator in OPERATORS.items() if operator.arity == arity])


def _mutate_node(statement: Statement, rng: Random) -> Statement:
    sides, index = list(statement.sides), rng.randrange(len(statement.sides))
    path, node = rng.choice(list(sides[index].iter_positions()))
    if rng.random() < 0.6:
        node = _wrap_tree(node, _WRAPPERS, rng)
    elif not node.args:
        node = _parse_cached(rng.choice(_CONSTANTS))
    else:
        renamed = EquationTree(_choose_operator(len(node.args), rng), node.args)
        node = rng.choice((renamed, renamed, rng.choice(node.args), node.replace_args(node.args[::-1])))
    sides[index] = sides[index].replace(path, node)
    return statement._replace(sides=tuple(sides))


def _choose_variable(statement: Statement, rng: Random) -> EquationTree:
    return make_variable(rng.choice(list(statement.tree.extractVars()) or ["x"]))


def _substitute_variable(statement: Statement, rng: Random) -> Statement:
    """Replace a variable in the sides, but not in the conditions."""
    variable = _choose_variable(statement, rng)
    value = _wrap_tree(variable, _WRAPPERS if rng.random() < 0.8 else _CONSTANTS, rng)
    return statement._replace(
        sides=tuple(substitute_names(side, {variable.varname: value}) for side in statement.sides)
    )


def _mutate_conditions(statement: Statement, rng: Random) -> Statement:
    conditions = list(statement.conditions)
    if conditions and rng.random() < 0.8:
        old = conditions.pop(rng.randrange(len(conditions)))
        shifted = old.replace_args((*old.args[:-1], _wrap_tree(old.args[-1], _BOUND_SHIFTS, rng)))
        renamed = shifted if old.func == IS_INTEGER else EquationTree(rng.choice(list(RELATIONS)), old.args)
        conditions += rng.choice(([], [shifted], [renamed]))
    elif rng.random() < 0.2:
        conditions.append(EquationTree(IS_INTEGER, [_choose_variable(statement, rng)]))
    else:
        operands = (_choose_variable(statement, rng), _parse_cached(rng.choice(_CONSTANTS)))
        conditions.append(EquationTree(rng.choice(list(RELATIONS)), operands))
    return statement._replace(conditions=tuple(conditions))


def mutate_statement(statement: Statement, rng: Random) -> Statement:
    """Return `statement` after one or two mutations. It may still be true."""
    mutations: list[Callable[[Statement, Random], Statement]] = [_mutate_node, _substitute_variable, _mutate_conditions]
    weights = (1, 0, 0) if not statement.tree.extractVars() else (4, 2, 4 if statement.conditions else 1)
    for mutate in rng.choices(mutations, weights, k=rng.choice((1, 1, 2))):
        statement = mutate(statement, rng)
    return statement
