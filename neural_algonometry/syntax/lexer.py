"""Split infix text into tokens, and give each token a type and a value.

A type is one character, so the types of an equation form a string: `2*sin(x)` is `n*f(v)`. An operator or a bracket is
its own type.

    n  exact number       v  variable              f  function      q  frac             L J  bars, opening and closing
    d  decimal            u  variable such as f    b  log_          B  binom            <    comparison
    c  constant           w  multi-letter variable r  the sign √    C  choose           @    in
    e  Euler's number     p  juxtaposed letters    R  sqrt in TeX   o  degrees, percent k    number class: `integer`
    _  blank              s  superscript           S  set such as ℤ                     ;    connective such as `for`
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

from ..common.errors import InputError, quote_text
from ..expressions import names
from ..expressions.functions import Function, FunctionSet
from ..expressions.grammar import BLANK, CEILING, FLOOR, NUMBER
from ..expressions.literals import normalize_number, pad_decimal
from ..expressions.tree import EquationTree
from .tree_builders import (
    CONSTANT_LEAVES,
    FUNCTION_HEADS,
    IMAGINARY_UNIT,
    SOFT_FUNCTION_HEADS,
    STATEMENT_HEADS,
    Head,
    make_leaf,
    make_literal,
    make_logarithm_head,
    make_negation,
    make_power,
    make_product,
)
from .unsupported import describe_unsupported

TokenValue = EquationTree | Head | str | None
Classifier = Callable[[str], tuple[str, TokenValue]]

# Groups of token types.
NUMBERS, LETTERS, HEADS = "nd", "vuwce_", "fb"
LEAVES = NUMBERS + LETTERS
BRACKETS = {"(": ")", "[": "]", "{": "}", "L": "J"}
CLOSING_BRACKETS = "".join(BRACKETS.values())
OPERAND_ENDS = LEAVES + CLOSING_BRACKETS + "s!o"

MODULO_ERROR = "'%' may be a remainder, which is not supported: after a percentage, put * before a factor"
PERCENT = "%"  # the value of a token of type `o` that is not a degree sign

DIGITS = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"  # not "2.", which may be a list marker
REPEATING_DIGITS = r"[0-9]+\.\([0-9]+\)|[0-9]*\.[0-9]+[\u0304\u0305\u0307][0-9\u0304\u0305\u0307]*"
SIGNED_SCIENTIFIC = re.compile(rf"({DIGITS})[eE]([-+][0-9]+)")
_LATIN = "A-Za-z\U0001d400-\U0001d6a3ℎＡ-Ｚａ-ｚ"  # also the italic and full-width letters of word processors
_SUBSCRIPT = r"(?:[₀-₉]+|_\{[A-Za-z0-9]+\})"
_SUPERSCRIPT_DIGITS, _SUPERSCRIPT_LETTERS = "⁰¹²³⁴⁵⁶⁷⁸⁹", "ⁿˣʸ"
_INVISIBLE = "\u200b\u2061\u2062\ufeff"  # common in formulas copied from a web page
_ARTICLE = r"an?\s+(?=integer|positive|negative)"
NUMBER_CLASS_PHRASE = rf"(?:(?:is|are)\s+(?:an?\s+)?(?:non-)?|non-|{_ARTICLE}|(?=real\s+number))[a-z]+(?:\s+numbers?)?"
TOKEN_PATTERN = re.compile(
    rf"""(?=\S) (?: [-+/(),] | \*\*? | ==? | (?:var_[0-9]+|[a-z]+|[0-9]+)(?=[(),*/])  # the most frequent first
    | (?:var_)?[0-9]+(?=[ ]|\Z)
    | (?:Symbol|Integer|Rational|Float|Number)\([^()]*\)
    | [Ll][Oo][Gg]_
    | (?=[inra]) {NUMBER_CLASS_PHRASE}
    | [{_LATIN}][{_LATIN}0-9]*(?:_[A-Za-z0-9]+)*{_SUBSCRIPT}?_?
    | [1-9][0-9]{{0,2}}(?:[\u2009\u202f][0-9]{{3}})+(?![0-9.])
    | {REPEATING_DIGITS}
    | {DIGITS}(?:[eE][-+]?[0-9]+)?
    | \.\.\. | := | (?<=\s)%(?=\s+-\S)\s
    | [<>]=? | (?<=\s)!= | \^[°∘]
    | ⁻?(?:[{_SUPERSCRIPT_DIGITS}]+|[{_SUPERSCRIPT_LETTERS}])
    | [Α-ωϑϕϵµ\U0001d6a8-\U0001d71b](?:{_SUBSCRIPT}|_?[0-9]+|_[A-Za-z]+)?_?
    | (?<=[∑∏])_ | _[A-Za-z0-9_{{]*
    | [^\s{_INVISIBLE}] )""",
    re.VERBOSE,
)

_OPERATOR_TYPES = {
    **{lexeme: lexeme for lexeme in "+-*/^=,()[]{}!|;"},
    **dict.fromkeys("−–‐", "-"),
    **dict.fromkeys("×·⋅∗∙•", "*"),
    **dict.fromkeys("÷∕⁄", "/"),
    **dict.fromkeys(("==", "≡"), "="),
    "**": "^",
    "log_": "b",
    **dict.fromkeys(("°", "˚", "^°", "^∘", "deg", "degree", "degrees"), "o"),
    **dict.fromkeys((*names.CONNECTIVES, r"\quad"), ";"),
    **dict.fromkeys(("in", "∈"), "@"),
    "∣": "|",
    r"\lvert": "L",
    r"\rvert": "J",
    r"\frac": "q",
    r"\binom": "B",
    r"\choose": "C",
}
_COMPARISONS = {"Lt": "<", "Le": "<= ≤ ⩽", "Gt": ">", "Ge": ">= ≥ ⩾", "Ne": "!= ≠"}
_TOKENS_WITH_VALUES: dict[str, tuple[str, TokenValue]] = {
    **{lexeme: ("<", func) for func, lexemes in _COMPARISONS.items() for lexeme in lexemes.split()},
    **{lexeme: ("r", make_literal(degree)) for degree, lexeme in enumerate("√∛∜", 2)},
    **dict.fromkeys("ℤℝℕ", ("S", None)),
    r"\sqrt": ("R", make_literal(2)),
    **dict.fromkeys((r"\imaginaryI", "ⅈ", "i", "𝑖"), ("c", IMAGINARY_UNIT)),
    **dict.fromkeys(("%", "％", r"\%"), ("o", PERCENT)),
    r"\over": ("C", "/"),
    "of": ("*", None),
    "⌊": ("L", FLOOR),
    "⌋": ("J", FLOOR),
    "⌈": ("L", CEILING),
    "⌉": ("J", CEILING),
}
_SCIENTIFIC = re.compile(rf"({DIGITS})[eE]([-+]?[0-9]{{1,3}})")
_WORD_WITH_ARGUMENT = re.compile(rf"w(?=(?:s|\^n|\^\{{n\}})?[{LEAVES}{HEADS}pqBRrL({{\[])")
# A combining macron or overline marks each digit of the period, and a combining dot its first and last.
_REPEATING_DECIMAL = re.compile(
    r"([0-9]*)\.([0-9]*?)(\([0-9]+\)|(?:[0-9][\u0304\u0305])+|[0-9]\u0307(?:(?:[0-9]\u0307?)*[0-9]\u0307)?)"
)
# In token types where `i` marks that letter, `∀` a quantifier and `≠` that comparison: `i > 0`, `integers i, j`.
_DECLARED_I = re.compile(r"[k∀](?:v,)*i|<i(?![-+*/^a-z(])|(?:^|[;,(<∀])i(?:,v)*(?:[<≠@k]|;k|!=)")
_LEAF_CALL = re.compile(r"(\w+)\((.*)\)")
_RATIO = re.compile(r"(-?[0-9]{1,1000})\s*[,⁄]\s*([1-9][0-9]{0,999})")
_SUGGESTED_FUNCTIONS = [name.removesuffix("_") for name in FUNCTION_HEADS]
_TO_ASCII = str.maketrans({**names.GREEK, "∞": "oo", "{": None, "}": None})


class TokenStream(NamedTuple):
    """The tokens of one text, as three parallel sequences."""

    lexemes: list[str]
    types: str
    values: Sequence[TokenValue]


class TokenError(Exception):
    """A syntax error at the token with this `index`."""

    def __init__(self, index: int, message: object) -> None:
        self.index, self.message = index, message


def format_alternatives(first: object, second: object) -> str:
    """Return a hint that offers the two interpretations `first` and `second`."""
    return f"write {quote_text(str(first), 60)} or {quote_text(str(second), 60)}"


def make_column_error(offset: int, message: object) -> InputError:
    """Return an InputError for the character at the zero-based `offset`."""
    return InputError(f"column {offset + 1}: {message}")


@lru_cache(maxsize=16)
def get_classifier(functions: FunctionSet) -> Classifier:
    """Return a memoized function that maps a lexeme to its token type and value under `functions`.

    Raise InputError if a user-defined name in `functions` already has a meaning.
    """
    for name in functions.user_defined:
        if reason := names.describe_name_conflict(name):
            raise InputError(f"{name!r} cannot name a function: it {reason}")
    return lru_cache(maxsize=1 << 12)(partial(_classify_lexeme, functions.user_defined))


def classify_lexemes(lexemes: list[str], classify: Classifier, functions: FunctionSet) -> TokenStream:
    """Return the token stream of `lexemes`. `classify` is `get_classifier(functions)`."""
    try:
        type_characters, values = zip(*map(classify, lexemes), strict=True)
    except InputError:
        raise _find_invalid_lexeme(lexemes, classify, functions) from None
    types = "".join(type_characters)
    if "!n" in types:  # in `5! 2!` and `n! 2^n`, a number continues a product as a constant does
        types = re.sub("(?<=!)n(?=[!^s])", "c", types)
    tokens = TokenStream(lexemes, _match_absolute_value_bars(types) if "|" in types else types, values)
    if "c" in types and "i" in lexemes:
        tokens = _resolve_letter_i(tokens)
    return _resolve_soft_functions(tokens) if "w" in types else tokens


def _resolve_letter_i(tokens: TokenStream) -> TokenStream:
    """Retype `i` as a variable if a condition constrains it, which none can do to the imaginary unit."""
    lexemes, types, values = tokens
    marks = "".join(
        "i" if lexeme == "i" else "∀" if lexeme in names.QUANTIFIERS else "≠" if value == "Ne" else token_type
        for lexeme, token_type, value in zip(*tokens, strict=True)
    )
    if not _DECLARED_I.search(marks):
        return tokens
    return TokenStream(
        lexemes,
        "".join("v" if mark == "i" else token_type for mark, token_type in zip(marks, types, strict=True)),
        [make_leaf("Symbol", "i") if mark == "i" else value for mark, value in zip(marks, values, strict=True)],
    )


def _resolve_soft_functions(tokens: TokenStream) -> TokenStream:
    """Retype each multi-letter variable such as `max` as the built-in function if an argument follows it."""
    types, values = list(tokens.types), list(tokens.values)
    for call in _WORD_WITH_ARGUMENT.finditer(tokens.types):
        if head := SOFT_FUNCTION_HEADS.get(tokens.lexemes[call.start()].lower()):
            types[call.start()], values[call.start()] = "f", head
    return TokenStream(tokens.lexemes, "".join(types), values)


def _find_invalid_lexeme(lexemes: list[str], classify: Classifier, functions: FunctionSet) -> TokenError:
    """Return the error of the first invalid lexeme of an unsupported category, or else of the first invalid one."""
    errors: dict[int, InputError] = {}
    for index, lexeme in enumerate(lexemes):
        try:
            classify(lexeme)
        except InputError as error:
            is_quotation_mark = lexeme == "'" and errors
            if not is_quotation_mark and (message := describe_unsupported(lexeme)):
                return TokenError(index, message)
            errors = errors or {index: error}
    ((index, first_error),) = errors.items()
    is_call = lexemes[index].isidentifier() and lexemes[index + 1 : index + 2] == ["("]
    return TokenError(index, describe_unknown_function(lexemes[index], functions) if is_call else first_error)


def _classify_lexeme(user_functions: Mapping[str, Function], lexeme: str) -> tuple[str, TokenValue]:
    if lexeme in STATEMENT_HEADS:
        return "f", STATEMENT_HEADS[lexeme]
    if lexeme in _TOKENS_WITH_VALUES:
        return _TOKENS_WITH_VALUES[lexeme]
    if number_class := names.parse_number_class(lexeme):
        return "k", number_class
    if leaf_call := _LEAF_CALL.fullmatch(lexeme):
        func, varname = leaf_call[1], leaf_call[2].strip().strip("'\"")
        return "c", (_parse_ratio(varname) if func == "Rational" else None) or make_leaf(func, varname)
    if repeating := _REPEATING_DECIMAL.fullmatch(lexeme):
        return "n", _parse_repeating_decimal(repeating[1], repeating[2], re.sub("[^0-9]", "", repeating[3]))
    if lexeme[-1] in _SUPERSCRIPT_DIGITS + _SUPERSCRIPT_LETTERS:
        _, exponent = _classify_lexeme(user_functions, unicodedata.normalize("NFKC", lexeme.removeprefix("⁻")))
        assert isinstance(exponent, EquationTree)
        return "s", make_negation(exponent) if lexeme[0] == "⁻" else exponent
    if not lexeme.isascii() and _is_typographic_variant(lexeme[0]):
        lexeme = unicodedata.normalize("NFKC", re.sub("[₀-₉]+", r"_\g<0>", lexeme))
    if token_type := _OPERATOR_TYPES.get(lexeme.lower()):
        return token_type, None
    if not lexeme.strip("_"):
        return "_", make_leaf(BLANK)
    if fraction := _parse_ratio(lexeme):
        return "n", fraction
    digits = "".join(lexeme.split())  # thin spaces may separate thousands
    if re.fullmatch(DIGITS, digits) or _SCIENTIFIC.fullmatch(digits):
        value = parse_number(digits)
        return "d" if value.isNumeric() else "n", value
    return _classify_name(lexeme if lexeme[0] == "_" else lexeme.translate(_TO_ASCII), user_functions)


def _is_typographic_variant(character: str) -> bool:
    """Return whether NFKC normalization keeps the meaning of `character`: not for a superscript, a circle or ℝ."""
    tag = unicodedata.decomposition(character).partition(" ")[0]
    return character in "ϑϕϵµ" or (tag in ("", "<font>", "<wide>", "<fraction>") and character not in "ℂℕℚℝℤℑℜ")


def _parse_ratio(text: str) -> EquationTree | None:
    ratio = _RATIO.fullmatch(text)
    return make_literal(Fraction(int(ratio[1]), int(ratio[2]))) if ratio else None


def _parse_repeating_decimal(integer_part: str, prefix: str, period: str) -> EquationTree:
    """Return the exact value of the decimal whose fraction part is `prefix` and then `period` repeated."""
    if len(integer_part + prefix + period) > 1000:
        raise InputError("a number may have at most 1,000 digits")
    scaled = int(f"0{integer_part}{prefix}") + Fraction(int(period), 10 ** len(period) - 1)
    return make_literal(scaled / 10 ** len(prefix))


def parse_number(lexeme: str, *, pad: bool = True) -> EquationTree:
    """Return the tree of a numeric `lexeme`. With `pad`, a decimal gets at least two decimal places.

    `1.6275e5` becomes `1.6275*10**5`, since `162750` would lose its precision.
    """
    if (parts := _SCIENTIFIC.fullmatch(lexeme)) and "." in lexeme:
        return make_product(parse_number(parts[1], pad=pad), make_power(make_literal(10), make_literal(int(parts[2]))))
    digits = normalize_number(lexeme)
    if len(digits) > 1000:
        raise InputError("a number may have at most 1,000 digits")
    return make_leaf(NUMBER, pad_decimal(digits) if pad else digits) if "." in digits else make_literal(int(digits))


def _classify_name(name: str, user_functions: Mapping[str, Function]) -> tuple[str, TokenValue]:
    if name in user_functions:
        return "f", Head(name, function=user_functions[name])
    lowercase = name.lower()
    if lowercase in FUNCTION_HEADS:
        return "f", FUNCTION_HEADS[lowercase]
    if base := re.fullmatch("log_([0-9]{1,1000})", lowercase):
        return "f", make_logarithm_head(make_literal(int(base[1])))
    if lowercase in CONSTANT_LEAVES:
        return "e" if lowercase == "e" else "c", CONSTANT_LEAVES[lowercase]
    if names.is_letter(name):
        return "u" if name in names.FUNCTION_LETTERS else "v", make_leaf("Symbol", name)
    if names.is_long_name(name):
        return "w", make_leaf("Symbol", name)
    if len(name) == 2 and names.can_be_product(name):
        return "p", None
    raise InputError(describe_invalid_lexeme(name))


def split_implicit_products(tokens: TokenStream) -> list[list[str]]:
    """Return each token's factors: the letters of `ab`, those of `abc` beside `a`, `b` and `c`, or else its lexeme."""
    lexemes, types, _ = tokens
    certain_factors = "".join(
        lexeme
        for lexeme, token_type in zip(lexemes, types, strict=True)
        if token_type == "p" or (token_type == "w" and "i" not in lexeme and names.is_certain_product(lexeme, ()))
    )
    letters = {*lexemes, *certain_factors} - {"e"}
    factors = []
    for index, (lexeme, token_type) in enumerate(zip(lexemes, types, strict=True)):
        is_product = token_type == "p" or (token_type == "w" and names.is_certain_product(lexeme, letters))
        if is_product and token_type == "w" and "i" in lexeme and "i" not in letters:  # `ijk`
            raise TokenError(index, describe_invalid_lexeme(lexeme))
        if is_product and (script := re.search(r"(\^-?|b)$", types[max(index - 2, 0) : index])):
            prefix, product = "".join(lexemes[max(index - len(script[0]) - 1, 0) : index]), "*".join(lexeme)
            hint = format_alternatives(f"{prefix}({product})", prefix + product)
            raise TokenError(
                index, f"it is unclear how much of {quote_text(lexeme)} is in the exponent or base: {hint}"
            )
        factors.append(list(lexeme) if is_product else [lexeme])
    return factors


def _match_absolute_value_bars(types: str) -> str:
    """Replace each `|` in `types` by `J` if it ends the operand of an open absolute value, and otherwise by `L`."""
    paired_types: list[str] = []
    open_brackets: list[str] = []
    for token_type in types:
        is_closing = token_type in CLOSING_BRACKETS or (
            token_type == "|" and open_brackets[-1:] == ["|"] and paired_types[-1] in OPERAND_ENDS
        )
        if is_closing:
            del open_brackets[-1:]
        elif token_type in BRACKETS or token_type == "|":
            open_brackets.append(token_type)
        paired_types.append(token_type if token_type != "|" else "J" if is_closing else "L")
    return "".join(paired_types)


def describe_ambiguous_e(lexeme: str) -> str:
    """Return the error message for a `lexeme` such as `4e-1`, whose `e` may be Euler's number."""
    mantissa, _, exponent = lexeme[:40].lower().partition("e")
    hint = format_alternatives(f"{mantissa}*10^({exponent.lstrip('+')})", f"{mantissa}*e {exponent[:1]} {exponent[1:]}")
    return f"the e of {quote_text(lexeme)} may be a power of ten or Euler's number: {hint}"


def describe_invalid_lexeme(lexeme: str) -> str:
    """Return the error message for an unknown or ambiguous `lexeme`."""
    if message := describe_unsupported(lexeme):
        return message
    if lexeme == "I":
        return "'I' may be the imaginary unit: write i for that, or Symbol('I') for a variable"
    if lexeme[0] == "%":
        return MODULO_ERROR
    if lexeme.lower() in ("lg", "lb", "ld"):
        return f"the base of {quote_text(lexeme)} differs between fields: write log10 or log2"
    if lexeme in names.SHORT_GREEK:
        letter = next(letter for letter, name in names.GREEK.items() if name == lexeme)
        return f"'{lexeme}' may be a Greek letter or a product: {format_alternatives(letter, '*'.join(lexeme))}"
    if lexeme == "\ufffd":
        return "the text is not UTF-8: save the file in that encoding"
    if not (lexeme.isascii() and lexeme[:1].isalpha()) or lexeme[-1] == "_" or lexeme.lower() in names.KEYWORDS:
        return f"cannot read {quote_text(lexeme)}"
    hint = "a function's argument in brackets" if names.contains_builtin_name(lexeme) else "* between factors"
    return f"{quote_text(lexeme)} is ambiguous: put {hint}, or write Symbol({quote_text(lexeme)}) for one variable"


def describe_unknown_function(name: str, functions: FunctionSet) -> str:
    """Return the error message for a call of `name`, with the closest built-in name or name in `functions`."""
    from difflib import get_close_matches

    if message := describe_unsupported(name):
        return message
    matches = get_close_matches(name.lower()[:40], [*_SUGGESTED_FUNCTIONS, *functions.user_defined], n=1, cutoff=0.75)
    hint = f"did you mean {matches[0]}?" if matches else "a product needs a *"
    return f"unknown function {quote_text(name)} ({hint})"
