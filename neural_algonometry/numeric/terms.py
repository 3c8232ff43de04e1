"""Terms: hash-consed expressions, in which equal subexpressions are one object.

Terms hash by identity, so the evaluators' caches reuse a value across equations at the cost of one lookup.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import cache, lru_cache, partial

from ..common.errors import InputError
from ..expressions.functions import Function
from ..expressions.grammar import ABS, BINOMIAL, BLANK, MAX_NODES, get_node_code
from ..expressions.literals import get_exact_value
from ..expressions.operators import OPERATORS, Entire, Formula, Quotient
from ..expressions.tree import EquationTree

Exact = int | Fraction

VARIABLE = "Symbol"
RATIONAL = "Rational"

_USER_FUNCTION_COST = 10  # in the units of `Operator.cost`
_COMMUTATIVE_NAMES = frozenset(name for name, operator in OPERATORS.items() if operator.is_commutative)


class Term:
    """A function applied to terms, a rational `value`, a named constant, or the variable with index `value`.

    `function` is the user-defined Function that this term applies, or None; `has_user_function` is whether any
    subterm has one. `is_piecewise` is whether a variable occurs in an argument with a branch cut. Any other term is
    meromorphic, so an identity that holds near one point holds everywhere. `sort_key` orders the arguments of
    commutative operators.
    """

    __slots__ = (
        "args",
        "cost",
        "func",
        "function",
        "has_gamma",
        "has_user_function",
        "has_variables",
        "is_piecewise",
        "sort_key",
        "value",
    )

    def __init__(
        self, func: str, args: tuple[Term, ...] = (), value: Exact = 0, function: Function | None = None
    ) -> None:
        self.func, self.args, self.value, self.function = func, args, value, function
        # Hashes of numbers, unlike those of strings, are the same in every process.
        self.sort_key: int = hash((get_node_code(func), value))
        if not args:
            self.has_variables: bool = func == VARIABLE
            self.has_user_function: bool = False
            self.has_gamma: bool = False
            self.is_piecewise: bool = False
            self.cost: int = 3 if func == VARIABLE else 1 + value.numerator.bit_length() // 256
            return
        first, last = args[0], args[-1]
        operator = OPERATORS.get(func)
        self.has_variables = first.has_variables or last.has_variables
        self.has_user_function = first.has_user_function or last.has_user_function or function is not None
        self.has_gamma = first.has_gamma or last.has_gamma or (operator is not None and operator.uses_gamma)
        self.is_piecewise = first.is_piecewise or last.is_piecewise or (self.has_variables and has_cut(self))
        argument_cost = first.cost + (last.cost if last is not first else 0)
        self.cost = (_USER_FUNCTION_COST if operator is None else operator.cost) + argument_cost
        self.sort_key = hash((self.sort_key, first.sort_key, last.sort_key))

    @property
    def head(self) -> str | Function:
        """The first argument of `combine` that builds a term of the same function."""
        return self.function or self.func


def has_cut(term: Term) -> bool:
    """Return whether the operator at the root of `term` has a branch cut or a corner."""
    operator = OPERATORS.get(term.func)
    if operator is None or not operator.breakpoints:
        return False
    if term.func == BINOMIAL:  # a polynomial if its lower index is a constant
        return term.args[1].has_variables
    return not (term.func == "Pow" and _is_single_valued_power(*term.args))


def _is_single_valued_power(base: Term, exponent: Term) -> bool:
    has_integer_exponent = exponent.func == RATIONAL and isinstance(exponent.value, int)
    return has_integer_exponent or base.func in ("Pi", "Exp1") or (base.func == RATIONAL and base.value != 0)


def normalize_rational(value: Exact) -> Exact:
    """Return `value` as an int if its denominator is 1, since ints are much faster than Fractions."""
    return value.numerator if value.denominator == 1 else value


# Each cache is larger than the largest equation, so within an equation equal terms are always identical.
@lru_cache(maxsize=4 * MAX_NODES)
def intern_leaf(func: str, value: Exact) -> Term:
    """Return the unique term of a rational number, a variable index or a named constant."""
    return Term(func, value=value)


@lru_cache(maxsize=4 * MAX_NODES)
def _intern_call(head: str | Function, *args: Term) -> Term:
    """Return the unique term of `head(*args)`. A `Formula` is expanded, which exposes its cuts and poles."""
    if isinstance(head, Function):
        return Term(head.name, args, function=head)
    if head in OPERATORS and isinstance(semantics := OPERATORS[head].semantics, Formula):
        return semantics.expand_calls(args, build_term, partial(intern_leaf, RATIONAL))
    return Term(head, args)


@lru_cache(maxsize=MAX_NODES)
def _parse_constant(func: str, varname: str) -> tuple[str, Exact]:
    """Return the arguments of `leaf` for a constant leaf of a tree."""
    if func == BLANK:
        raise InputError("the equation has a blank: fill it in, or ask nn_tree.complete")
    value = get_exact_value(EquationTree(func, varname=varname))
    return (func, 0) if value is None else (RATIONAL, normalize_rational(value))


def build_term(head: str | Function, first: Term, last: Term | None = None) -> Term:
    """Return the unique term of `head` applied to the arguments, which are sorted if `head` is commutative."""
    if last is None:
        return _intern_call(head, first)
    if first.sort_key > last.sort_key and head in _COMMUTATIVE_NAMES:
        return _intern_call(head, last, first)
    return _intern_call(head, first, last)


def to_term(tree: EquationTree, variables: dict[str, Term]) -> Term:
    """Convert the expression `tree`. A name that is not in `variables` is added to it with the next index."""
    args = tree.args
    if len(args) == 2:
        return build_term(tree.function or tree.func, to_term(args[0], variables), to_term(args[1], variables))
    if args:
        return _intern_call(tree.function or tree.func, to_term(args[0], variables))
    if tree.func != VARIABLE:
        return intern_leaf(*_parse_constant(tree.func, tree.varname))
    if tree.varname not in variables:
        variables[tree.varname] = intern_leaf(VARIABLE, len(variables))
    return variables[tree.varname]


@lru_cache(maxsize=2**13)
def find_variables(term: Term) -> tuple[int, ...]:
    """Return the sorted indices of the variables in `term`."""
    if term.func == VARIABLE:
        return (int(term.value),)
    return tuple(sorted({variable for arg in term.args for variable in find_variables(arg)}))


def list_subterms(term: Term) -> dict[Term, None]:
    """Return the distinct subterms of `term`, as an ordered set."""
    subterms, pending = {term: None}, [term]
    while pending:
        for arg in pending.pop().args:
            if arg not in subterms:
                subterms[arg] = None
                pending.append(arg)
    return subterms


@lru_cache(maxsize=2**13)
def is_real_term(term: Term) -> bool:
    """Return whether the operators of `term` alone make it real wherever it is defined."""
    if term.func == "Pow":
        base, exponent = term.args
        is_integer_power = exponent.func == RATIONAL and isinstance(exponent.value, int)
        is_positive_base = base.func in ("Pi", "Exp1") or (base.func == RATIONAL and base.value > 0)
        return is_real_term(base) if is_integer_power else is_positive_base and is_real_term(exponent)
    preserves_reals = term.func in ("Add", "Mul") or (
        term.func in OPERATORS and isinstance(OPERATORS[term.func].semantics, Entire | Quotient)
    )
    return not term.args or term.func == ABS or (preserves_reals and all(map(is_real_term, term.args)))


def substitute_variables(term: Term, values: Mapping[int, Term]) -> Term:
    """Return `term` with each variable whose index is in `values` replaced by its term there."""
    leaves = (leaf for leaf in list_subterms(term) if leaf.func == VARIABLE and leaf.value in values)
    return replace_subterms(term, {leaf: values[int(leaf.value)] for leaf in leaves})


def replace_subterms(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """Return `term` with each key of `replacements`, which contains a variable, replaced by its value."""

    @cache
    def replace_subterm(subterm: Term) -> Term:
        if subterm in replacements:
            return replacements[subterm]
        if not (subterm.has_variables and subterm.args):
            return subterm
        return build_term(subterm.head, *map(replace_subterm, subterm.args))

    return replace_subterm(term)
