"""Classify the names in an equation as built-in functions, constants, keywords, variables or products."""

from __future__ import annotations

import re
from collections.abc import Collection
from string import ascii_lowercase, ascii_uppercase

from .grammar import (
    ARITY,
    CHAIN,
    CONDITIONS,
    DECODER,
    EQUALITY,
    GIVEN,
    IS_INTEGER,
    NAMED_CONSTANTS,
)
from .operators import OPERATORS

# fmt: off
_LOWERCASE_GREEK = (
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu",
    "nu", "xi", "omicron", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega",
)
# fmt: on
# Capital sigma and pi are missing because they denote sums and products. The others resemble Latin letters.
_UPPERCASE_GREEK = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Phi", "Psi", "Omega")
GREEK = dict(zip("αβγδεζηθικλμνξοπρστυφχψωΓΔΘΛΞΦΨΩ", _LOWERCASE_GREEK + _UPPERCASE_GREEK, strict=True))
SHORT_GREEK = frozenset(("mu", "nu", "xi"))  # ambiguous with products


# Both tables map a lowercase spelling to a `func`.
FUNCTION_SPELLINGS = {
    **{spelling: name for name, operator in OPERATORS.items() for spelling in (name.lower(), *operator.aliases)},
    **dict.fromkeys((EQUALITY.lower(), "eq"), EQUALITY),
    DECODER.lower(): DECODER,
    **dict.fromkeys(("root", "sqrt", "cbrt", "nthroot"), "root"),  # notation for a power or a real root
}
# These name a function only in a call, and a user-defined function takes precedence.
SOFT_FUNCTION_SPELLINGS = {
    spelling: name for name, operator in OPERATORS.items() for spelling in operator.soft_spellings
}
CONSTANT_SPELLINGS = {func.lower(): func for func in NAMED_CONSTANTS} | {
    "oo": "Infinity",
    "inf": "Infinity",
    "e": "Exp1",
}

# As `repr` prints them. Here case matters, since `gt` is a product.
STATEMENT_SPELLINGS = (CHAIN, GIVEN, *CONDITIONS)

# The keywords of conditions.
QUANTIFIERS = frozenset(("all", "any", "each", "every", "∀"))
CONNECTIVES = QUANTIFIERS | {"and", "assuming", "for", "given", "if", "provided", "when", "whenever", "where", "with"}
NUMBER_CLASSES = {  # each with its predicate, or its relation to zero
    "integer": IS_INTEGER,
    "positive": "Gt",
    "negative": "Lt",
    "nonnegative": "Ge",
    "nonpositive": "Le",
    "nonzero": "Ne",
    "real": None,
}
NUMBER_SETS = {
    letter + sign: (number_class, *sign_classes)
    for letters, number_class in (("Zℤ", "integer"), ("Rℝ", "real"))
    for letter in letters
    for sign, sign_classes in (("", ()), ("+", ("positive",)), ("-", ("negative",)))
}

# Letters that commonly name a function, so that a bracket after them is ambiguous.
FUNCTION_LETTERS = frozenset(("f", "g", "h", "F", "G", "H", "beta", "gamma", "Gamma", "delta", "zeta", "psi"))
KEYWORDS = CONNECTIVES | {"in", "is", "mod", "of", "or", "true", "false", "undefined", "zoo"}
# Unsupported or regional function names. None is parsed as a product of its letters.
# fmt: off
_UNSUPPORTED_FUNCTIONS = frozenset((
    "lg", "lb", "ld", "sh", "ch", "th", "cth", "sen", "sn", "cn", "dn", "cis", "Re", "Im", "Si", "Ci", "Ei", "Li",
    "arg", "Arg", "sgn", "erf", "det", "gcd", "lcm", "lim", "max", "min", "rad", "li", "Ai",
))
# fmt: on

_INDEX = "(?:_?[0-9]+|_[A-Za-z]+)?"
_LETTER = re.compile(f"(?!pi)(?:[A-Za-z]|var|{'|'.join(GREEK.values())}){_INDEX}")
_LONG_NAME = re.compile("[A-Za-z]{3,}(?:_[A-Za-z]+)*(?:_?[0-9]+)?")
_EMBEDDED_NAME = re.compile("sin|cos|tan|cot|sec|csc|exp|log|sqrt|cbrt|ln|^pi|pi$", re.IGNORECASE)
_NODE_TYPES = frozenset(name.lower() for name in (*ARITY, "Const", "Variable"))


def describe_name_conflict(name: str) -> str | None:
    """Return why a user-defined function cannot have this `name`, or None if it can, as for f, g_1 and gamma."""
    lowercase = name.lower()
    if lowercase in FUNCTION_SPELLINGS or lowercase.startswith("log_"):
        return "spells a built-in function"
    if lowercase in CONSTANT_SPELLINGS:
        return "spells a constant"
    if lowercase in _NODE_TYPES or is_reserved(name):
        return "is a reserved word"
    if _LETTER.fullmatch(name) and not is_function_letter(name):
        return "spells a variable"
    return None


def is_reserved(name: str) -> bool:
    """Return whether `name` is a built-in function, a constant or a keyword."""
    lowercase = name.lower()
    tables = (FUNCTION_SPELLINGS, CONSTANT_SPELLINGS, KEYWORDS, ("i", "deg", "degree", "degrees"))
    return any(lowercase in table for table in tables) or name in STATEMENT_SPELLINGS or bool(parse_number_class(name))


def parse_number_class(phrase: str) -> str | None:
    """Return the key in NUMBER_CLASSES for a `phrase` such as `non-zero` or `is an integer`, or None."""
    number_class = re.sub(r"^((is|are)\s+)?(an?\s+)?|-|(\s+number)?s?$", "", phrase.lower())
    return number_class if number_class in NUMBER_CLASSES else None


def is_letter(name: str) -> bool:
    """Return whether `name` is one Latin or Greek letter with an optional index: `x`, `theta_1`, `var_0`."""
    return bool(_LETTER.fullmatch(name)) and not is_reserved(name)


def is_function_letter(name: str) -> bool:
    """Return whether `name` is a letter that may also name a user-defined function: `f`, `g_1`, `gamma`."""
    return bool(_LETTER.fullmatch(name)) and re.split("[_0-9]", name)[0] in FUNCTION_LETTERS


def is_differential(name: str) -> bool:
    """Return whether `name` is `d` joined to a variable or a function, as in `dtheta`, `dx_1`, `dxdy` and `dsin`."""
    operand = name[1:]
    is_operand = is_letter(operand) or operand in FUNCTION_SPELLINGS or re.fullmatch("[a-z](?:d[a-z])+", operand)
    return name.startswith("d") and bool(is_operand)


def contains_builtin_name(letters: str) -> bool:
    """Return whether `letters` may be a function name or pi joined to other letters, as in `sinx`."""
    return bool(_EMBEDDED_NAME.search(letters))


def can_be_product(letters: str) -> bool:
    """Return whether `letters` may be juxtaposed variables, as in `2ab`."""
    is_known_name = contains_builtin_name(letters) or is_reserved(letters) or letters in _UNSUPPORTED_FUNCTIONS
    return letters.isascii() and letters.isalpha() and not is_known_name


def is_certain_product(name: str, variables: Collection[str]) -> bool:
    """Return whether the letters of `name` are a product: they are alphabetically consecutive, or all `variables`."""
    is_consecutive = name in ascii_lowercase or name in ascii_uppercase
    return (is_consecutive or all(letter in variables for letter in name)) and can_be_product(name)


def is_long_name(name: str) -> bool:
    """Return whether `name` is a valid multi-letter variable, such as `rate`. Two letters are a product."""
    return bool(_LONG_NAME.fullmatch(name)) and not contains_builtin_name(name) and not is_reserved(name)


def find_likely_products(names: Collection[str]) -> set[str]:
    """Return those of `names` that resemble products: `xyz` beside `x`, `y` and `z`, or beside `zyx`."""
    by_letters: dict[str, list[str]] = {}
    for name in names:
        if len(name) > 1 and name.isalpha() and not is_letter(name):
            by_letters.setdefault("".join(sorted(name)), []).append(name)
    return {
        name
        for letters, anagrams in by_letters.items()
        for name in anagrams
        if len(anagrams) > 1 or all(letter in names for letter in letters) or is_certain_product(name, ())
    }
