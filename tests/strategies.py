"""Hypothesis strategies for equation trees."""

from hypothesis import strategies as st

from neural_algonometry.expressions.grammar import (
    BINARY_FUNCTIONS,
    EQUALITY,
    EXTRA_FUNCTIONS,
    FLOATS,
    INTEGERS,
    IS_INTEGER,
    NAMED_CONSTANTS,
    NUMBER,
    RATIONALS,
    RELATIONS,
    UNARY_FUNCTIONS,
    VARIABLES,
)
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.expressions.tree import EquationTree, make_constant


def sample_leaves(func, names):
    return st.sampled_from([EquationTree(func, varname=str(name)) for name in names])


# The terminals that the network has a code for.
terminals = st.one_of(
    sample_leaves("Symbol", VARIABLES),
    st.sampled_from([EquationTree(func) for func in NAMED_CONSTANTS]),
    sample_leaves("Integer", INTEGERS),
    sample_leaves("Rational", RATIONALS),
    sample_leaves("Float", FLOATS),
)
numbers = st.integers(0, 314).map(lambda cents: EquationTree(NUMBER, varname=f"{cents / 100:.2f}"))
# Every sort of leaf that a tree can hold, with the spellings most likely to be misread.
any_leaves = st.one_of(
    terminals,
    numbers,
    st.sampled_from([-1, 1, 2, 10]).map(make_constant),
    st.fractions(-20, 20, max_denominator=12).map(make_constant),
    sample_leaves(
        "Symbol", ["x", "y", "f", "e", "E", "i", "pi", "sin", "theta", "θ", "xy", "xyx", "yxx", "rate", "a_b_c"]
    ),
    sample_leaves("Symbol", ["m", "u", "mu", "o", "deg", "for", "real", "Gt"]),
    sample_leaves("Integer", ["-1", "007", "-0"]),
    sample_leaves("Rational", ["1/2", "2/4", "3/1"]),
    sample_leaves("Float", ["0.70", "2.5"]),
    sample_leaves(NUMBER, ["0.7", "0.70", "0.6", "3", "0.123", "01.50"]),
)


def expressions(leaves=terminals, max_leaves=8, *, extras=False):
    """With `extras`, also the functions that no network has."""
    more = {arity: [name for name in EXTRA_FUNCTIONS if EXTRA_FUNCTIONS[name] == arity] for arity in (1, 2)}

    def extend_tree(children):
        unary = st.builds(EquationTree, st.sampled_from(UNARY_FUNCTIONS), st.tuples(children))
        binary = st.builds(EquationTree, st.sampled_from(BINARY_FUNCTIONS), st.tuples(children, children))
        negated = children.map(lambda child: EquationTree("Mul", (make_constant(-1), child)))
        inverted = children.map(lambda child: EquationTree("Pow", (child, make_constant(-1))))
        others = [st.builds(EquationTree, st.sampled_from(more[n]), st.tuples(*[children] * n)) for n in more if extras]
        return st.one_of(binary, unary, negated, inverted, *others)

    return st.recursive(leaves, extend_tree, max_leaves=max_leaves)


def equations(leaves=terminals, max_leaves=8):
    side = expressions(leaves, max_leaves)
    return st.builds(EquationTree, st.just(EQUALITY), st.tuples(side, side))


def statements(leaves=terminals, max_leaves=4):
    """Equations and chains over every function, with or without conditions."""
    side = expressions(leaves, max_leaves, extras=True)
    operand = sample_leaves("Symbol", "xy") | side
    comparison = st.builds(EquationTree, st.sampled_from(list(RELATIONS)), st.tuples(operand, operand))
    condition = comparison | st.builds(EquationTree, st.just(IS_INTEGER), st.tuples(operand))
    sides, conditions = st.lists(side, min_size=2, max_size=3).map(tuple), st.lists(condition, max_size=3).map(tuple)
    return st.builds(Statement, sides, conditions).map(lambda statement: statement.tree)
