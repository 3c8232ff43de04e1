"""Format trees as text that parses to the same tree, and as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Collection
from fractions import Fraction
from functools import cached_property, lru_cache

from .decimal_padding import is_padding_unsafe
from .functions import FunctionSet, current_functions
from .grammar import (
    ABS,
    AND,
    BINOMIAL,
    BLANK,
    CEILING,
    CHAIN,
    CONDITIONS,
    DOUBLE_FACTORIAL,
    EQUALITY,
    FACTORIAL,
    FLOOR,
    GIVEN,
    IS_INTEGER,
    NUMBER,
    REAL_ROOT,
    RELATIONS,
)
from .literals import (
    FLOAT_SPELLINGS,
    can_be_odd,
    get_exact_value,
    get_fraction_value,
    get_literal_value,
    get_negated_value,
    match_bare_number,
    normalize_number,
    pad_decimal,
)
from .names import GREEK, SHORT_GREEK, find_likely_products, is_function_letter, is_letter, is_long_name
from .node_protocol import Node
from .operators import OPERATORS

# Precedence levels, lowest first.
SUM, PRODUCT, SIGNED, POWER, ATOM = range(5)
Fragment = tuple[str, int]  # text and its precedence

_MAX_CACHED_NODES = 60


def to_text(tree: Node) -> str:
    """Return `tree` in Python's expression syntax, with ` = ` between the sides.

    The text depends on `tree` alone, and parses to exactly `tree` under the user-defined functions that it holds.
    """
    if tree.func == EQUALITY and tree.size <= _MAX_CACHED_NODES:
        left, right = _format_independent_side(tree.args[0]), _format_independent_side(tree.args[1])
        if left and right:
            return f"{left} = {right}"
    return _TextPrinter(tree).format_node(tree)[0]


@lru_cache(maxsize=1 << 16)
def _format_independent_side(side: Node) -> str | None:
    """Return the text of `side`, or None if it could depend on the other side. The sides in a generated file recur."""
    printer = _TextPrinter(side)
    text = printer.format_node(side)[0]
    return None if printer.depends_on_context else text


def to_stored_text(tree: Node, functions: FunctionSet | None = None) -> str:
    """Return the text of `tree` for a data file that will be parsed under `functions` (default: the current ones).

    The format, with `x**(1/2)` for `sqrt(x)`, is fixed, because runs identify their data by its hash.
    """
    user_functions = (functions or current_functions()).user_defined
    return _TextPrinter(tree, user_functions, uses_sqrt=False).format_node(tree)[0]


def to_latex(tree: Node) -> str:
    """Return `tree` as LaTeX for math mode, without delimiters."""
    return _LatexPrinter().format_node(tree)[0]


def _get_negated_operand(node: Node) -> Node | None:
    return node.args[1] if node.func == "Mul" and node.args[0].func == "NegativeOne" else None


def _get_reciprocal_operand(node: Node) -> Node | None:
    return node.args[0] if node.func == "Pow" and node.args[1].func == "NegativeOne" else None


def _should_print_quotient(numerator: Node | None, denominator: Node) -> bool:
    """Return whether to print a quotient. A `numerator` of None is 1.

    It is false for `2/5`, which would parse as one leaf, and for the `5*10**-1` of a decimal expansion.
    """
    if denominator.args or (numerator and numerator.args):
        return True
    value, digits = (get_literal_value(numerator), numerator.varname) if numerator else (Fraction(1), "1")
    return not get_fraction_value(value, get_literal_value(denominator)) and not (
        digits.isdigit() and denominator.varname == "10"
    )


def _can_chain(first: Node, second: Node) -> bool:
    """Return whether the conditions `first` and `second` chain, as in `0 <= x < 1`."""
    funcs = {first.func, second.func}
    return (funcs <= {"Lt", "Le"} or funcs <= {"Gt", "Ge"}) and first.args[1] == second.args[0]


class _Printer:
    """Base printer: inserts brackets, and uses `-` and `/` only where they parse to the same tree."""

    brackets = "({})"
    relations = RELATIONS
    integer_template = "integer {}"
    connective = " {} "
    statement_separator = "; "

    def format_node(self, node: Node) -> Fragment:
        func, args = node.func, node.args
        if not args:
            return self.format_leaf(node)
        left, right = args[0], args[-1]
        if func in (EQUALITY, CHAIN):
            return f"{self.format_node(left)[0]} = {self.format_node(right)[0]}", SUM
        if func == "Add":
            subtrahend = _get_negated_operand(right)
            term = self.format_right_operand(self.format_node(subtrahend or right), PRODUCT)
            return f"{self.format_node(left)[0]} {'-' if subtrahend else '+'} {term}", SUM
        if func == "Mul":
            divisor = _get_reciprocal_operand(right)
            if divisor and left.func != "One" and _should_print_quotient(left, divisor):
                return self.format_quotient(self.format_node(left), self.format_node(divisor))
            if left.func == "NegativeOne" and (right.args or not get_negated_value(right)):
                return f"-{self.format_operand(self.format_node(right), POWER)}", SIGNED
            return self.format_product(
                self.format_operand(self.format_node(left), PRODUCT),
                self.format_right_operand(self.format_node(right), SIGNED),
            )
        if func == "Pow":
            if _get_reciprocal_operand(node) and _should_print_quotient(None, left):
                return self.format_quotient(("1", ATOM), self.format_node(left))
            return self.format_power(self.format_node(left), self.format_node(right))
        if func == AND:
            return self.statement_separator.join(map(self.format_member, args)), SUM
        if func == GIVEN:
            conditions: tuple[Node, ...] = ()
            while node.func == GIVEN:
                node, conditions = node.args[0], (node.args[1], *conditions)
            return self.format_node(node)[0] + self.connective.format("for") + self.format_conditions(conditions), SUM
        if func in CONDITIONS:
            return self.format_conditions((node,)), SUM
        return self.format_call(node, list(map(self.format_node, args)))

    def format_member(self, statement: Node) -> str:
        """Return the text of `statement`, which is an argument of And."""
        return self.format_node(statement)[0]

    def format_conditions(self, conditions: tuple[Node, ...]) -> str:
        text, last = "", None
        for condition in conditions:
            left, right = (self.format_node(condition.args[end])[0] for end in (0, -1))
            if last and _can_chain(last, condition):
                text += f" {self.relations[condition.func]} {right}"
            else:
                if last:  # after `0 < x`, a comma could begin a list of variables
                    text += (
                        self.connective.format("and") if last.args[0].func != "Symbol" == last.args[-1].func else ", "
                    )
                is_relation = condition.func != IS_INTEGER
                text += (
                    f"{left} {self.relations[condition.func]} {right}"
                    if is_relation
                    else self.integer_template.format(left)
                )
            last = condition
        return text

    def format_operand(self, fragment: Fragment, min_precedence: int) -> str:
        """Return the text of `fragment`, in brackets if its precedence is below `min_precedence`."""
        return fragment[0] if fragment[1] >= min_precedence else self.brackets.format(fragment[0])

    def format_right_operand(self, fragment: Fragment, min_precedence: int) -> str:
        """As `format_operand`, but also bracket a leading minus sign, which would follow an operator."""
        return (
            self.brackets.format(fragment[0])
            if fragment[0][0] == "-"
            else self.format_operand(fragment, min_precedence)
        )

    def format_leaf(self, node: Node) -> Fragment:
        raise NotImplementedError

    def format_product(self, left: str, right: str) -> Fragment:
        raise NotImplementedError

    def format_quotient(self, numerator: Fragment, denominator: Fragment) -> Fragment:
        raise NotImplementedError

    def format_power(self, base: Fragment, exponent: Fragment) -> Fragment:
        raise NotImplementedError

    def format_call(self, node: Node, args: list[Fragment]) -> Fragment:
        raise NotImplementedError


class _TextPrinter(_Printer):
    def __init__(self, tree: Node, reserved_names: Collection[str] = (), *, uses_sqrt: bool = True) -> None:
        self.tree, self.reserved_names, self.uses_sqrt = tree, reserved_names, uses_sqrt
        # Whether a leaf so far is ambiguous in some equation. The Float constant is so only beside a Number.
        self.depends_on_context = False

    def format_member(self, statement: Node) -> str:
        # Each member is parsed separately, so only the function names are shared context.
        return _TextPrinter(statement, self.function_names, uses_sqrt=self.uses_sqrt).format_node(statement)[0]

    def format_leaf(self, node: Node) -> Fragment:
        if fragment := _format_unambiguous_leaf(node):
            if node.func == NUMBER:
                self.depends_on_context = True
            return fragment
        self.depends_on_context |= node.func != "Float" or node.varname not in FLOAT_SPELLINGS
        if self.is_unambiguous(node):
            return node.varname, ATOM
        return (f"Symbol('{node.varname}')" if node.func == "Symbol" else f"{node.func}({node.varname})"), ATOM

    def is_unambiguous(self, node: Node) -> bool:
        """Return whether the bare `varname` of the leaf `node` parses back to it within this tree."""
        name = node.varname
        if node.func == "Symbol" and name == "o":  # in an exponent, it is ambiguous with a degree sign
            return not any(other.func == "Pow" and node in other.args[1].preOrder() for other in self.tree.preOrder())
        if node.func == "Symbol":
            if name in self.function_names:
                return False
            return is_function_letter(name) or (
                (is_long_name(name) or name in SHORT_GREEK) and name not in self.product_like_names
            )
        if node.func == "Float":
            return name in FLOAT_SPELLINGS and all(other == node for other in self.decimals)
        return node.func == NUMBER and node in self.unpadded_numbers

    @cached_property
    def function_names(self) -> set[str]:
        return {*self.reserved_names, *(node.func for node in self.tree.preOrder() if node.function)}

    @cached_property
    def product_like_names(self) -> set[str]:
        names = self.tree.extractVars().keys()
        return find_likely_products(names) | {name for name in SHORT_GREEK if names >= set(name)}

    @cached_property
    def decimals(self) -> list[Node]:
        return [node for node in self.tree.preOrder() if node.func in (NUMBER, "Float")]

    @cached_property
    def unpadded_numbers(self) -> list[Node]:
        """The one-decimal Numbers that the parser will not pad, such as the result of a function evaluation."""
        numbers = [node for node in self.decimals if node.func == NUMBER]
        if is_padding_unsafe(self.tree):
            results = numbers
        elif self.tree.func == EQUALITY and not self.tree.extractVars():
            results = [bare[1] for bare in map(match_bare_number, self.tree.args) if bare]
        else:
            return []
        return [
            result
            for result in results
            if re.fullmatch(r"(0|[1-9][0-9]{0,900})\.[0-9]", result.varname)
            and numbers.count(result) == results.count(result)
            and (result.varname not in FLOAT_SPELLINGS or len(set(numbers)) > 1)
        ]

    def format_product(self, left: str, right: str) -> Fragment:
        return f"{left}*{right}", PRODUCT

    def format_quotient(self, numerator: Fragment, denominator: Fragment) -> Fragment:
        return f"{self.format_operand(numerator, PRODUCT)}/{self.format_operand(denominator, POWER)}", PRODUCT

    def format_power(self, base: Fragment, exponent: Fragment) -> Fragment:
        if exponent[0] == "1/2" and self.uses_sqrt:
            return f"sqrt({base[0]})", ATOM
        return f"{self.format_operand(base, ATOM)}**{self.format_operand(exponent, SIGNED)}", POWER

    def format_call(self, node: Node, args: list[Fragment]) -> Fragment:
        name = "abs" if node.func == ABS else node.func
        if name.endswith("_") and name[:-1] not in self.function_names:
            self.depends_on_context = True  # a user-defined function on the other side may have the short name
            name = name[:-1]
        if name == REAL_ROOT and can_be_odd(node.args[1]):
            name, args = ("cbrt", args[:1]) if args[1][0] == "3" else ("root", args)
        return f"{name}({', '.join([text for text, _ in args])})", ATOM


@lru_cache(maxsize=1 << 12)
def _format_unambiguous_leaf(node: Node) -> Fragment | None:
    """Return the bare `varname` of the leaf `node` if it parses back to `node` in every equation, and else None."""
    name = node.varname
    if node.func == "Symbol":
        is_unambiguous = is_letter(name) and not is_function_letter(name) and name not in (*SHORT_GREEK, "o")
        return (name, ATOM) if is_unambiguous else None
    if node.func == NUMBER:
        return (name, ATOM) if len(name) <= 1000 and name == pad_decimal(normalize_number(name)) else None
    if get_exact_value(node) != get_literal_value(node):
        return None
    return name, PRODUCT if "/" in name else SIGNED if name[0] == "-" else ATOM


_LATEX_LEAVES = {"Pi": r"\pi", "Exp1": "e", "Infinity": r"\infty", "NaN": r"\mathrm{NaN}", BLANK: r"\square"}
_LATEX_FUNCTIONS = {name: operator.latex_name for name, operator in OPERATORS.items()}
_LATEX_HALF = r"\frac{1}{2}"


class _LatexPrinter(_Printer):
    brackets = r"\left({}\right)"
    relations = RELATIONS | {"Le": r"\le", "Ge": r"\ge", "Ne": r"\ne"}
    integer_template = r"{} \in \mathbb{{Z}}"
    connective = r" \text{{ {} }} "
    statement_separator = r"; \quad "

    def format_leaf(self, node: Node) -> Fragment:
        if node.func in _LATEX_LEAVES:
            return _LATEX_LEAVES[node.func], ATOM
        if node.func == "Symbol":
            return _format_latex_variable(node.varname), ATOM
        numerator, _, denominator = node.varname.removeprefix("-").partition("/")
        text, precedence = (
            self.format_quotient((numerator, ATOM), (denominator, ATOM)) if denominator else (numerator, ATOM)
        )
        return (f"-{text}", SIGNED) if node.varname[0] == "-" else (text, precedence)

    def format_product(self, left: str, right: str) -> Fragment:
        is_coefficient = re.fullmatch(r"-?[0-9.]+", left) and not re.match(r"[0-9]|\\(frac|square|math)", right)
        return (f"{left} {right}" if is_coefficient else rf"{left} \cdot {right}"), PRODUCT

    def format_quotient(self, numerator: Fragment, denominator: Fragment) -> Fragment:
        return rf"\frac{{{numerator[0]}}}{{{denominator[0]}}}", POWER

    def format_power(self, base: Fragment, exponent: Fragment) -> Fragment:
        if exponent[0] == _LATEX_HALF:
            return rf"\sqrt{{{base[0]}}}", POWER
        return f"{self.format_operand(base, ATOM)}^{{{exponent[0]}}}", POWER

    def format_call(self, node: Node, args: list[Fragment]) -> Fragment:
        func, first, last = node.func, args[0][0], args[-1][0]
        if func == ABS:
            return rf"\left|{first}\right|", ATOM
        if func in (FLOOR, CEILING):
            return rf"\left\l{func[:-1]} {first}\right\r{func[:-1]}", ATOM
        if func in (FACTORIAL, DOUBLE_FACTORIAL):
            operand = self.brackets.format(first) if node.args[0].args else self.format_operand(args[0], ATOM)
            return operand + ("!" if func == FACTORIAL else "!!"), POWER
        if func == BINOMIAL:
            return rf"\binom{{{first}}}{{{last}}}", ATOM
        if func == REAL_ROOT and can_be_odd(node.args[1]):
            return rf"\sqrt[{{{last}}}]{{{first}}}" if "]" in last else rf"\sqrt[{last}]{{{first}}}", POWER
        if func == REAL_ROOT:
            return r"\operatorname{real\_root}" + self.brackets.format(f"{first}, {last}"), ATOM
        # A power after the bracket of a compound argument is ambiguous, so such a call needs brackets as a base.
        precedence = ATOM if re.fullmatch(r"\\?\w+(_\{\w+\})?", first) else POWER
        if func == "log":
            return (r"\ln" if last == "e" else rf"\log_{{{last}}}") + self.brackets.format(first), precedence
        name = _LATEX_FUNCTIONS.get(func) or r"\operatorname{" + func.removesuffix("_").replace("_", r"\_") + "}"
        return name + self.brackets.format(", ".join([text for text, _ in args])), precedence


def _format_latex_variable(name: str) -> str:
    """Return the variable `name` as LaTeX. Of its letters, digits and underscores, only the last need escaping."""
    indexed = re.fullmatch(r"([^_]+)_([^_]+)", name)
    stem, index = indexed.groups() if indexed else (name, "")
    if stem in GREEK.values() and stem not in ("pi", "omicron"):
        stem = f"\\{stem}"
    elif len(stem) > 1 or stem in ("e", "i"):
        stem = r"\mathit{" + stem.replace("_", r"\_") + "}"
    return f"{stem}_{{{index}}}" if index else stem
