"""The recursive-descent parser for expressions, infix and LaTeX alike. It dispatches on token types.

    sum      term (("+" | "-") term)*
    term     product ("*" product | "/" signed)*
    product  signed factor*                           a number may begin a product, but not continue one
    signed   ("-" | "+")* factor
    factor   atom ("!" | "!!" | "°" | "%")? ("^" signed | superscript)?
    atom     leaf | group | function argument | root | fraction | binomial

Brackets are parsed from the innermost outwards, so deep nesting needs no deep recursion.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from ..common.errors import InputError, quote_text
from ..expressions.grammar import ABS, BINOMIAL, DOUBLE_FACTORIAL, FACTORIAL, MAX_DEPTH, UNARY_FUNCTIONS
from ..expressions.tree import EquationTree
from .lexer import (
    BRACKETS,
    CLOSING_BRACKETS,
    HEADS,
    LEAVES,
    LETTERS,
    MODULO_ERROR,
    NUMBERS,
    OPERAND_ENDS,
    PERCENT,
    TokenError,
    TokenStream,
    format_alternatives,
)
from .tree_builders import (
    SQUARE_ROOT,
    E,
    Head,
    apply_exponent,
    convert_percentage,
    convert_to_radians,
    make_call,
    make_difference,
    make_logarithm_head,
    make_negation,
    make_node,
    make_power,
    make_product,
    make_quotient,
    make_root,
)
from .unsupported import INEQUALITY, describe_category

UNEXPECTED_COMMA = "a comma may only separate a function's arguments, or conditions; a decimal has a point"
_END = "$"
_LAYOUT_OPERATORS = "qBRr"
_FACTOR_STARTS = LETTERS + HEADS + _LAYOUT_OPERATORS + "".join(BRACKETS)
_TERM_CONTINUATIONS = _FACTOR_STARTS + "*/"
_ANY_BRACKET = "".join(BRACKETS) + CLOSING_BRACKETS
_UNBRACKETED_FUNCTIONS = (*UNARY_FUNCTIONS, "log")  # commonly written without brackets around the argument
_MAX_BRACKETS = 3 * MAX_DEPTH  # LaTeX opens two per level, as in \sin{\left(
_DEPTH_ERROR = f"the equation is more than {MAX_DEPTH} levels deep"
_BinaryBuilder = Callable[[EquationTree, EquationTree], EquationTree]


def parse_sides(tokens: TokenStream, start: int, stop: int) -> list[EquationTree]:
    """Return the expressions that '=' separates in `tokens[start:stop]`, or raise TokenError."""
    parser = _Parser(tokens, start, stop)
    try:
        parser.parse_groups(start, stop)
        return parser.parse_items(start, "=", stop)
    except RecursionError:
        raise InputError(_DEPTH_ERROR) from None
    except InputError as error:
        raise TokenError(parser.cursor - 1, error) from None


class _Parser:
    """The parser state. `cursor` is the index of the next token."""

    __slots__ = ("cursor", "groups", "lexemes", "types", "values")

    def __init__(self, tokens: TokenStream, start: int, stop: int) -> None:
        self.lexemes = tokens.lexemes
        self.types = tokens.types[:stop] + 2 * _END
        self.values: Any = tokens.values  # a token's type determines the class of its value
        self.cursor = start
        # By the index of the opening bracket: the items, and the index after the closing bracket.
        self.groups: dict[int, tuple[list[EquationTree], int]] = {}

    def parse_groups(self, start: int, stop: int) -> None:
        """Parse every bracket group between `start` and `stop` into `groups`, innermost first."""
        types = self.types
        open_indices: list[int] = []
        for index, token_type in enumerate(types[start:stop], start):
            if token_type not in _ANY_BRACKET:
                continue
            if token_type in BRACKETS:
                open_indices.append(index)
                if len(open_indices) > _MAX_BRACKETS:
                    raise TokenError(index, _DEPTH_ERROR)
            else:
                if not open_indices:
                    raise TokenError(index, f"this {self.quote_token(index)} closes no bracket")
                if token_type != BRACKETS[types[open_indices[-1]]]:
                    break
                if token_type == "J" and self.values[index] != self.values[open_indices[-1]]:  # ⌊x⌉
                    break
                opening = open_indices.pop()
                if token_type != ")" and self.is_argument_list_wrapper(opening, index):
                    self.groups[opening] = self.groups[opening + 1][0], index + 1
                else:
                    self.groups[opening] = self.parse_items(opening + 1, ",", index), index + 1
        if open_indices:
            raise TokenError(open_indices[-1], f"this {self.quote_token(open_indices[-1])} is never closed")

    def is_argument_list_wrapper(self, opening: int, closing: int) -> bool:
        """Return whether the braces at `opening` and `closing` only enclose a call's arguments: `\\max{(a, b)}`."""
        return self.types.startswith("f{(", max(opening - 1, 0)) and self.groups[opening + 1][1] == closing

    def parse_items(self, start: int, separator: str, stop: int) -> list[EquationTree]:
        """Parse the sums between `start` and `stop` that `separator` separates."""
        self.cursor = start
        items = [self.parse_sum()]
        while self.cursor != stop:
            token_type = self.types[self.cursor]
            if token_type not in (separator, "C"):
                self.raise_unexpected_token()
            is_quotient = self.values[self.cursor] == "/"  # \over
            self.cursor += 1
            item = self.parse_sum()
            if token_type == "C":
                item = make_quotient(items.pop(), item) if is_quotient else make_node(BINOMIAL, items.pop(), item)
            items.append(item)
        return items

    def parse_sum(self) -> EquationTree:
        types = self.types
        total = self.parse_factor()
        if types[self.cursor] in _TERM_CONTINUATIONS:
            total = self.parse_term(total)
        while (sign := types[self.cursor]) in "+-":
            self.cursor += 1
            term = self.parse_factor()
            if types[self.cursor] in _TERM_CONTINUATIONS:
                term = self.parse_term(term)
            total = make_node("Add", total, term) if sign == "+" else make_difference(total, term)
        return total

    def parse_term(self, value: EquationTree) -> EquationTree:
        """Parse the rest of the term whose first factor is `value`."""
        types = self.types
        if types[self.cursor] in _FACTOR_STARTS:
            value = self.parse_product(value)
        while (sign := types[self.cursor]) in "*/":
            self.cursor += 1
            operand = self.parse_factor()
            if sign == "*":
                value = make_node(
                    "Mul", value, self.parse_product(operand) if types[self.cursor] in _FACTOR_STARTS else operand
                )
            else:
                value = self.build_quotient(value, operand)
        return value

    def build_quotient(self, numerator: EquationTree, denominator: EquationTree) -> EquationTree:
        """Return `numerator/denominator`, unless the extent of the denominator is ambiguous, as in `1/2x`."""
        index = self.cursor
        if self.types[index] in _FACTOR_STARTS:
            rest = self.parse_factor()
            hint = format_alternatives(
                make_product(make_quotient(numerator, denominator), rest),
                make_quotient(numerator, make_product(denominator, rest)),
            )
            raise TokenError(index, f"it is unclear how {self.quote_token(index)} joins what precedes it: {hint}")
        if self.types[index - 1] == "o" and not numerator.args and self.is_unit_ambiguous(index):
            number = self.lexemes[index - 2]
            sign, unit = ("%", "percent") if self.values[index - 1] == PERCENT else ("°", "degrees")
            hint = format_alternatives(f"({numerator}/{number}){sign}", f"{numerator}/({number}{sign})")
            raise TokenError(index - 1, f"it is unclear what is in {unit}: {hint}")
        return make_quotient(numerator, denominator)

    def is_unit_ambiguous(self, index: int) -> bool:
        """Return whether the tokens before `index` end as `1/2°` does, and unlike `20%/5%`."""
        return self.types.endswith(("/no", "/do"), 0, index) and self.types[index - 4] != "o"

    def parse_product(self, value: EquationTree) -> EquationTree:
        while self.types[self.cursor] in _FACTOR_STARTS:
            value = make_product(value, self.parse_factor())
        return value

    def parse_factor(self) -> EquationTree:
        """Parse a factor with its leading signs."""
        types, start = self.types, self.cursor
        token_type = types[start]
        value: EquationTree
        if token_type in LEAVES:
            value = self.values[start]
            self.cursor = start + 1
        elif token_type in "+-":
            self.cursor += 1
            return make_negation(self.parse_factor()) if token_type == "-" else self.parse_factor()
        elif token_type == "(" and len((group := self.groups[start])[0]) == 1:  # a fast path of `parse_atom`
            (value,), self.cursor = group
        else:
            value = self.parse_call() if token_type in HEADS else self.parse_atom()
        if types[self.cursor] not in "^s!o":
            return value
        if types[self.cursor] in "!o":
            value = self.parse_suffix(value)
        if types[self.cursor] == "s":
            self.cursor += 1
            return make_power(value, self.values[self.cursor - 1])
        if types[self.cursor] != "^":
            return value
        self.cursor += 1
        exponent = self.parse_factor()
        if token_type in "en" and types[self.cursor] in "vuc" and types[self.cursor - 1] in LEAVES:
            self.raise_ambiguity("exponent", start, lambda inner: make_power(value, inner), exponent)
        return make_power(value, exponent)

    def parse_suffix(self, value: EquationTree) -> EquationTree:
        self.cursor += 1
        if self.values[self.cursor - 1] == PERCENT:
            if self.lexemes[self.cursor - 1] == "%" and self.types[self.cursor] in _FACTOR_STARTS + NUMBERS:
                raise TokenError(self.cursor - 1, MODULO_ERROR)
            return convert_percentage(value)
        if self.types[self.cursor - 1] == "o":
            return convert_to_radians(value)
        if self.types[self.cursor] != "!":
            return make_node(FACTORIAL, value)
        self.cursor += 1
        if self.types[self.cursor] == "!":
            raise TokenError(self.cursor, "cannot read a multifactorial: only n! and n!! are supported")
        return make_node(DOUBLE_FACTORIAL, value)

    def parse_atom(self) -> EquationTree:
        """Parse a leaf, a group, a root, a fraction or a binomial coefficient."""
        start = self.cursor
        token_type = self.types[start]
        if token_type in BRACKETS:
            items, self.cursor = self.groups[start]
            if len(items) > 1:
                self.parse_items(start + 1, "=", self.cursor - 1)  # raises at the comma
            return make_node(self.values[start] or ABS, items[0]) if token_type == "L" else items[0]
        if token_type not in LEAVES + _LAYOUT_OPERATORS:
            self.raise_unexpected_token()
        self.cursor += 1
        if token_type == "q":
            return make_quotient(self.parse_latex_argument(), self.parse_latex_argument())
        if token_type == "B":
            return make_node(BINOMIAL, self.parse_latex_argument(), self.parse_latex_argument())
        if token_type == "R":
            degree = self.parse_atom() if self.types[self.cursor] == "[" else self.values[start]
            return make_root(degree, self.parse_latex_argument())
        if token_type == "r":
            return self.parse_radical(start)
        value: EquationTree = self.values[start]
        return value

    def parse_latex_argument(self) -> EquationTree:
        """Parse an argument of a LaTeX command: a group in braces, or one character."""
        token_type = self.types[self.cursor]
        if token_type not in LEAVES + "{":
            self.raise_unexpected_token()
        if token_type in NUMBERS and len(digits := self.lexemes[self.cursor]) > 1:
            hint = format_alternatives(f"{{{digits}}}", rf"{{{digits[0]}}} \cdot {digits[1:]}")
            raise TokenError(self.cursor, f"TeX takes only the first digit of {quote_text(digits)} here: {hint}")
        return self.parse_atom()

    def parse_radical(self, start: int) -> EquationTree:
        """Parse the radicand of the sign √ at index `start`, which has no overline to delimit it."""
        head, token_type = Head("root", (self.values[start],)), self.types[self.cursor]
        if token_type == "[":
            return self.parse_bracketed_call(head, start)
        radicand = self.parse_call() if token_type in HEADS else self.parse_atom()
        if token_type in LEAVES and self.types[self.cursor] in LEAVES + "^s!o":
            self.raise_ambiguity("argument", start, lambda inner: make_call(head, inner), radicand)
        return make_call(head, radicand)

    def parse_call(self) -> EquationTree:
        types, start = self.types, self.cursor
        self.cursor += 1
        head = self.values[start] or make_logarithm_head(self.parse_script())
        if types[self.cursor] in "^s":
            self.cursor += 1
            head = apply_exponent(head, self.values[self.cursor - 1] or self.parse_script())
        return (
            self.parse_bracketed_call(head, start)
            if types[self.cursor] in "([{"
            else self.parse_unbracketed_call(head, start)
        )

    def parse_script(self) -> EquationTree:
        """Parse the base or the exponent between a function and its argument."""
        if self.types[self.cursor] != "-":
            return self.parse_atom()
        self.cursor += 1
        return make_negation(self.parse_script())

    def parse_bracketed_call(self, head: Head, start: int) -> EquationTree:
        opening = self.cursor
        args, self.cursor = self.groups[opening]
        if self.types[self.cursor] not in "+-*/=,)$" and len(args) == 1:
            bracket, next_type = self.types[opening], self.types[self.cursor]
            if bracket + next_type == "[{" and head == SQUARE_ROOT:
                return make_root(args[0], self.parse_atom())
            if self.is_argument_ambiguous(head, opening, args[0]):
                self.raise_ambiguity("argument", start, lambda inner: make_call(head, inner), args[0])
            if bracket != "(" and next_type in "([{vuc" and self.cursor - opening == 3:
                self.reject_bracketed_index(head, start, bracket, args[0])
        try:
            return make_call(head, *args)
        except InputError as error:
            raise TokenError(start, error) from None

    def is_argument_ambiguous(self, head: Head, opening: int, argument: EquationTree) -> bool:
        """Return whether the group at `opening` may be only the first factor of the argument, as in `cos(a + b)t`."""
        next_type = self.types[self.cursor]
        if head.name not in _UNBRACKETED_FUNCTIONS:
            return False
        if self.types[opening] == "{":  # TeX shows no braces in \sin{x}^2 or \sin{2}x
            is_number = self.types[opening + 1] in NUMBERS
            return self.cursor - opening == 3 and (next_type in "^s!o" or (is_number and next_type in LEAVES))
        return next_type in "!o" or (
            next_type in "vuc([q" and _needs_brackets(argument) and not self.is_function_next()
        )

    def reject_bracketed_index(self, head: Head, start: int, bracket: str, index: EquationTree) -> None:
        """Raise TokenError for `log[3](81)` and `sqrt[3](8)`, where `index` may be a base or a degree."""
        if head == Head("log") or (head == SQUARE_ROOT and bracket == "["):
            operand = self.parse_atom()
            hint = format_alternatives(
                make_call(Head(head.name), operand, index), make_product(make_call(head, index), operand)
            )
            raise TokenError(start, f"it is unclear which is the argument of {self.quote_token(start)}: {hint}")

    def parse_unbracketed_call(self, head: Head, start: int) -> EquationTree:
        """Parse an argument without brackets: one factor and the letters after it. Only a function may follow."""
        types, first = self.types, self.types[self.cursor]
        if first in "+-":
            self.raise_unexpected_token()
        argument, is_bracket_optional = (
            self.parse_factor(),
            head.name in _UNBRACKETED_FUNCTIONS or head.function is not None,
        )
        while types[self.cursor] in "vuc_" and first not in HEADS + "L" and is_bracket_optional:
            argument = make_product(argument, self.parse_factor())
        next_type = types[self.cursor]
        if next_type in _TERM_CONTINUATIONS and not (first == "L" and next_type in "*/"):
            is_constant = not argument.extractVars()
            if next_type in HEADS:  # cos 2 arcsin x
                other = self.values[self.cursor]
                is_unambiguous = not (
                    is_constant and other and other.name == f"a{other.name[1:]}" and head.name != "log"
                )
            else:
                is_unambiguous = self.is_function_next() and not (is_constant and next_type not in "*/")
            if not is_unambiguous:
                self.raise_ambiguity("argument", start, lambda inner: make_call(head, inner), argument)
        return make_call(head, argument)

    def is_function_next(self) -> bool:
        """Return whether the next factor is a function call, or consists of them as `(1 + tan x)` does."""
        saved_cursor = self.cursor
        has_operator = self.types[saved_cursor] in "*/"
        start = saved_cursor + has_operator
        if self.types[start] in HEADS or (has_operator and self.types.startswith("e^", start)):
            return True
        if self.types[start] in LEAVES + "+-r":
            return False
        self.cursor = start
        factor = self.parse_atom()
        self.cursor = saved_cursor
        return _collect_outer_categories(factor) == {"function"}

    def raise_ambiguity(
        self, part: str, start: int, apply: Callable[..., EquationTree], inner: EquationTree
    ) -> NoReturn:
        """Raise TokenError at `start`, showing the next operation both inside and outside `apply(inner)`."""
        token_type = self.types[self.cursor]
        if token_type in "!o":
            suffix = "!!" if self.types.startswith("!!", self.cursor) else "!"
            if token_type == "o":
                suffix = self.values[self.cursor] or "°"
            name = self.lexemes[start]
            hint = format_alternatives(f"{name}(({inner}){suffix})", f"({name}({inner})){suffix}")
        else:
            self.cursor += token_type in "*/^s"
            operand = self.values[self.cursor - 1] if token_type == "s" else self.parse_factor()
            combine: _BinaryBuilder = (
                make_quotient if token_type == "/" else make_power if token_type in "^s" else make_product
            )
            hint = format_alternatives(apply(combine(inner, operand)), combine(apply(inner), operand))
        raise TokenError(start, f"it is unclear where the {part} of {self.quote_token(start)} ends: {hint}")

    def raise_unexpected_token(self) -> NoReturn:
        index, token_type = self.cursor, self.types[self.cursor]
        if token_type == _END:
            raise TokenError(index - 1, f"something is missing after {self.quote_token(index - 1)}")
        if token_type == ",":
            raise TokenError(index, UNEXPECTED_COMMA)
        if token_type == ";":
            raise TokenError(index, f"unexpected {self.quote_token(index)}: conditions come after the equation")
        if token_type == "<":
            raise TokenError(
                index, f"{describe_category(INEQUALITY)} (a comparison belongs in a condition, after 'for')"
            )
        if token_type in "@k":
            raise TokenError(
                index, f"cannot read {self.quote_token(index)} here: it belongs in a condition, after 'for'"
            )
        if index and self.types[index - 1] in OPERAND_ENDS and token_type in NUMBERS:
            raise TokenError(
                index, f"it is unclear how {self.quote_token(index)} joins what precedes it: add an operator"
            )
        raise TokenError(index, f"unexpected {self.quote_token(index)}")

    def quote_token(self, index: int) -> str:
        return quote_text(self.lexemes[index])


def _needs_brackets(factor: EquationTree) -> bool:
    """Return whether `factor` is a sum or a quotient."""
    last = factor.args[1] if factor.func == "Mul" else factor
    return factor.func == "Add" or "/" in last.varname or (last.func == "Pow" and last.args[1].func == "NegativeOne")


def _collect_outer_categories(tree: EquationTree) -> set[str]:
    """Return which of "function" and "variable" occur in `tree` outside function arguments."""
    if tree.func in _UNBRACKETED_FUNCTIONS or tree.function or (tree.func == "Pow" and tree.args[0] == E):
        return {"function"}
    return {"variable"} if tree.func == "Symbol" else set().union(*map(_collect_outer_categories, tree.args))
