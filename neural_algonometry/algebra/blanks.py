"""Equations with a blank: creating the blank, listing its candidates, and substituting one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import permutations, product
from random import Random

from ..common.errors import InputError
from ..common.validation import validate_arguments
from ..expressions.functions import Function, FunctionSet, current_functions
from ..expressions.grammar import AND, BLANK, CHAIN, FLOATS, GIVEN, INTEGERS, NUMBER, RATIONALS, VARIABLES
from ..expressions.literals import match_bare_number
from ..expressions.statements import Statement
from ..expressions.tree import EquationTree, NodePath, make_constant, make_decimal
from ..formats.parsing import parse_expression
from ..formats.tree_arguments import convert_tree_argument

Head = str | Function  # the first argument of EquationTree

# NaN and Infinity are excluded: they make no equation true.
_CONSTANTS = (
    *map(make_constant, dict.fromkeys(Fraction(str(value)) for value in (*INTEGERS, -1, "1/2", *RATIONALS))),
    EquationTree("Pi"),
    EquationTree("Exp1"),
    *(EquationTree("Float", varname=str(value)) for value in FLOATS),
)
# Limits on what candidates reuse from the equation. The candidate count is quadratic in the number of leaves.
_MAX_REUSED_LEAVES = 10
_MAX_REUSED_SUBTREES = 20
_MAX_REUSED_SUBTREE_SIZE = 15
_FACTOR_FAMILIES = (("sin", "cos"), ("sinh", "cosh"), ("tan",), ("exp",))


def has_blank(tree: EquationTree) -> bool:
    return any(node.func == BLANK for node in tree.preOrder())


def find_blank_path(equation: EquationTree) -> NodePath:
    """Return the path to the blank in `equation`. Raise InputError unless it has exactly one."""
    paths = [path for path, node in equation.iter_positions() if node.func == BLANK]
    if not paths:
        raise InputError("the equation has no blank: write _ for the part to fill in")
    if len(paths) > 1:
        raise InputError(f"the equation has {len(paths)} blanks, and only one can be filled in")
    return paths[0]


def make_blank(equation: EquationTree, path: NodePath) -> EquationTree:
    """Return `equation` with the subtree at `path` replaced by a blank."""
    return equation.replace(path, EquationTree(BLANK))


def choose_blank(equation: EquationTree, rng: Random) -> NodePath:
    """Return the path to a random subtree of depth 0 or 1, or to a random signed number if `equation` is numeric."""
    if equation.func == AND:
        index = rng.randrange(2)
        return (index, *choose_blank(equation.args[index], rng))
    if equation.func in (CHAIN, GIVEN):  # use the first link, which is the first argument of each of its ancestors
        return (0, *choose_blank(equation.args[0], rng))
    if not equation.isNumeric():
        return rng.choice([path for path, node in equation.iter_positions() if path and node.depth <= 1])
    number_paths = dict.fromkeys(path for path, node in equation.iter_positions() if match_bare_number(node))
    return rng.choice([path for path in number_paths if path[:-1] not in number_paths])


@validate_arguments(on_error=True)
def fillBlank(equation: EquationTree | str, candidate: EquationTree | str) -> EquationTree:
    """Return a new tree with `candidate` substituted for the blank in `equation`."""
    equation = convert_tree_argument("equation", equation)
    return equation.replace(find_blank_path(equation), convert_tree_argument("candidate", candidate, parse_expression))


@validate_arguments
def fillNumericBlank(equation: EquationTree | str, value: float) -> EquationTree:
    """Return a new tree with `value`, rounded to two decimals, substituted for the blank in `equation`."""
    return fillBlank(_convert_floats_to_numbers(convert_tree_argument("equation", equation)), make_decimal(value))


def convert_to_decimal_problem(equation: EquationTree) -> EquationTree | None:
    """Return `equation` with its Float leaves converted to Numbers, if it has decimals and no variables; else None."""
    numeric_equation = _convert_floats_to_numbers(equation)
    return numeric_equation if numeric_equation.isNumeric() and not numeric_equation.extractVars() else None


def _convert_floats_to_numbers(equation: EquationTree) -> EquationTree:
    """Convert the exact constant 0.7 to a Number leaf, as the parser does when `equation` has another decimal."""
    if equation.func == AND:
        return equation.replace_args([_convert_floats_to_numbers(member) for member in equation.args])
    statement = Statement.from_tree(equation)
    sides = []
    for side in statement.sides:
        unpadded = _replace_floats(side, lambda digits: EquationTree(NUMBER, varname=digits))
        padded = _replace_floats(side, lambda digits: make_decimal(float(digits)))
        sides.append(unpadded if match_bare_number(unpadded) else padded)
    return statement._replace(sides=tuple(sides)).tree


def _replace_floats(tree: EquationTree, build_leaf: Callable[[str], EquationTree]) -> EquationTree:
    return tree.fold(lambda node, args: build_leaf(node.varname) if node.func == "Float" else node.replace_args(args))


def list_heads(functions: FunctionSet, arity: int) -> list[Head]:
    """Return the `EquationTree.head` of each function in `functions` that takes `arity` arguments."""
    return [functions.user_defined.get(name, name) for name in (functions.unary if arity == 1 else functions.binary)]


def list_grammar_candidates(*, functions: FunctionSet | None = None) -> list[EquationTree]:
    """Return the paper's candidates: every terminal, and each of `functions` applied to terminals."""
    terminals = [*(EquationTree("Symbol", varname=name) for name in VARIABLES), *_CONSTANTS]
    return _list_shallow_trees(terminals, functions or current_functions())


def list_equation_candidates(equation: EquationTree, *, functions: FunctionSet | None = None) -> list[EquationTree]:
    """Return the paper's candidates over the leaves of `equation`, and deeper ones derived from its subtrees."""
    functions = functions or current_functions()
    unary_heads = list_heads(functions, 1)
    side_nodes = dict.fromkeys(node for side in Statement.from_tree(equation).sides for node in side.preOrder())
    reusable = [node for node in side_nodes if node.size <= _MAX_REUSED_SUBTREE_SIZE and not has_blank(node)]
    new_leaves = [node for node in reusable if not node.args and node not in _CONSTANTS]
    leaves = sorted(new_leaves, key=lambda leaf: leaf.func != "Symbol")[:_MAX_REUSED_LEAVES]
    variables = [leaf for leaf in leaves if leaf.func == "Symbol"]
    subtrees = sorted((node for node in reusable if node.args), key=lambda node: node.size)[:_MAX_REUSED_SUBTREES]
    calls = [EquationTree(head, [variable]) for variable in variables for head in unary_heads]
    candidates = (
        *_list_shallow_trees([*leaves, *_CONSTANTS], functions),
        *_list_common_constants(),
        *(
            _build_difference(left, right)
            for left, right in permutations([*variables, *map(make_constant, range(1, 4))], 2)
        ),
        *(variant for base in (*calls, *subtrees) for variant in _list_multiples_and_powers(base)),
        *_iter_function_products(variables, functions),
        *(edited for subtree in subtrees for edited in _iter_single_edits(subtree, variables, unary_heads)),
    )
    return list(dict.fromkeys(candidates))


@cache
def _list_common_constants() -> list[EquationTree]:
    """Return small integers, simple fractions, and the standard angles and values of the unit circle."""
    fractions = (Fraction(numerator, denominator) for denominator in (1, 2, 3, 4, 6) for numerator in range(-12, 13))
    texts = ("pi/6", "pi/4", "pi/3", "pi/2", "2*pi/3", "3*pi/4", "5*pi/6", "3*pi/2", "sqrt(2)/2", "sqrt(3)/2")
    return [*map(make_constant, fractions), *(parse_expression(sign + text) for sign in ("", "-") for text in texts)]


def _list_shallow_trees(terminals: Sequence[EquationTree], functions: FunctionSet) -> list[EquationTree]:
    """Return every tree of depth 0 or 1 over `terminals` and `functions`."""
    return [
        *terminals,
        *(EquationTree(head, [leaf]) for head in list_heads(functions, 1) for leaf in terminals),
        *(EquationTree(head, pair) for head in list_heads(functions, 2) for pair in product(terminals, repeat=2)),
    ]


def _build_product(left: EquationTree, right: EquationTree) -> EquationTree:
    return EquationTree("Mul", (left, right))


def _build_difference(left: EquationTree, right: EquationTree) -> EquationTree:
    return EquationTree("Add", (left, _build_product(make_constant(-1), right)))


def _list_multiples_and_powers(base: EquationTree) -> list[EquationTree]:
    """Return base, -base, 2*base, base**2 and 1/base."""
    multiples = (_build_product(make_constant(factor), base) for factor in (-1, 2))
    powers = (EquationTree("Pow", (base, make_constant(exponent))) for exponent in (2, -1))
    return [base, *multiples, *powers]


def _iter_function_products(variables: Sequence[EquationTree], functions: FunctionSet) -> Iterator[EquationTree]:
    """Yield the terms of the addition and double-angle formulas, such as cos(x)*sin(y) and 2*sin(x)*cos(x)."""
    for family in _FACTOR_FAMILIES:
        factors = [EquationTree(name, [variable]) for name in family if name in functions for variable in variables]
        for left, right in product(factors, repeat=2):
            yield _build_product(left, right)
            yield _build_product(_build_product(make_constant(2), left), right)


def _iter_single_edits(
    tree: EquationTree, variables: Sequence[EquationTree], unary_heads: Sequence[Head]
) -> Iterator[EquationTree]:
    """Yield `tree` with one unary function or variable replaced, or with one pair of arguments swapped."""
    for path, node in tree.iter_positions():
        if len(node.args) == 2:
            replacements: Iterable[EquationTree] = [node.replace_args(node.args[::-1])]
        elif node.args:
            replacements = (EquationTree(head, node.args) for head in unary_heads)
        else:
            replacements = variables if node.func == "Symbol" else ()
        yield from (tree.replace(path, replacement) for replacement in replacements)
