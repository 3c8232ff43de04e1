"""Translate LaTeX into the lexemes of infix text, so that one parser handles both."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.errors import InputError, quote_text
from ..expressions import names
from ..expressions.functions import FunctionSet
from .latex_presentation import remove_presentation
from .lexer import (
    DIGITS,
    NUMBER_CLASS_PHRASE,
    REPEATING_DIGITS,
    SIGNED_SCIENTIFIC,
    TOKEN_PATTERN,
    describe_ambiguous_e,
    describe_invalid_lexeme,
    describe_unknown_function,
    make_column_error,
)
from .unsupported import DERIVATIVE, describe_category, find_unsupported_latex

_DELIMITERS = (
    ("$$", "$$"),
    ("$", "$"),
    (r"\[", r"\]"),
    (r"\(", r"\)"),
    *((rf"\begin{{{name}}}", rf"\end{{{name}}}") for name in ("equation", "equation*", "align", "align*")),
)
_LAYOUT_COMMANDS = (
    "left|right|middle|[bB]igg?[lrm]?|(?:display|text|script|scriptscript)style|boxed|nonumber|notag|(?:no)?limits"
    "|(?:neg)?(?:thin|med|thick)space|enspace|enskip|space|hfill|(?:math)?strut|allowbreak|nobreak|relax|qedhere"
)
_DOTTED_DIGIT = r"\\dot\s*(?:[0-9]|\{\s*[0-9]\s*\})"
_LATEX_TOKEN = re.compile(
    rf"""(?P<bar> \\(?:left|[bB]igg?l)\s*(?:\||\\l?vert) | (?P<closing>\\(?:right|[bB]igg?r)\s*(?:\||\\r?vert)) )
    | (?P<layout> \\(?:{_LAYOUT_COMMANDS})(?![A-Za-z]) | \\[,;:!>/\s] | ~ | &(?=\s*=) | \{{\}}(?!\s*[_^]) )
    | (?P<line_break> \\\\ )
    | (?P<derivative> (?:\\(?:mathrm|text|operatorname)\s*\{{\s*d\s*\}}|\\(?:math)?rm\s+d) )
    | (?P<repeating> [0-9]*\.[0-9]* ) \s* (?: \\(?:overline|bar)\s*(?P<period>[0-9]|\{{\s*[0-9]+\s*\}})
        | (?P<dotted> {_DOTTED_DIGIT} (?:[0-9\s]*{_DOTTED_DIGIT})* ) ) (?P<excess_digit>\s*[0-9])?
    | \\% | {REPEATING_DIGITS}
    | (?P<iterated> \\(?:sum|prod)(?![A-Za-z]) | [∑∏] ) (?:\s*\\(?:no)?limits)? (?P<lower_limit>\s*_)?
    | _(?=\s*\{{[^{{}}=]{{1,40}}=)  # a lower limit after the upper one
    | (?P<degrees> \^\s*(?:\\circ|\\degree|\{{\s*(?:\\circ|\\degree|°)\s*\}}) )
    | (?P<logarithm> \\?log\s*_ )
    | \\mathbb\s*(?:\{{\s*(?P<set>[ZRN])\s*\}}|(?P<short_set>[ZRN]))
    | \\(?:text|textrm|mbox)\s*\{{(?P<prose>[-,A-Za-z\s]*)\}}(?!\s*_)
    | (?P<phrase> {NUMBER_CLASS_PHRASE} )
    | (?: \\(?P<font>operatorname|mathrm|mathit|text)\s*\{{\s*(?P<name>[A-Za-z](?:[A-Za-z0-9]|\\_)*)\s*\}}
        | (?P<braced>\{{(?=\\?[A-Za-z]+\}}\s*_))?
          (?: \\(?P<command>[A-Za-z]+|[{{}}_]) | (?P<letters>[A-Za-z]+) )
          (?(braced)\}})
      ) (?: \s*_\s*(?: \{{\s*(?P<index>[A-Za-z0-9]+)\s*\}} | (?P<short_index>[0-9]+|[A-Za-z]) ) )?
    | (?P<thousands> [1-9][0-9]{{0,2}} (?:(?:\\,|\{{,\}})[0-9]{{3}})+ (?![0-9]) (?:\.[0-9]+)? )
    | (?P<digits> {DIGITS}(?:[eE][-+]?[0-9]+)? )
    | {TOKEN_PATTERN.pattern}""",
    re.VERBOSE,
)
_TWO_FORMULAS = re.compile(r"\s*\$[^$]+\$\s*[,(a-z][^$]*(?:\$[^$]+\$[^$]*)*")  # $a = b$ for $x > 0$
_FRACTIONAL_PART = re.compile(r"(?:^|[-+=$({0-9])\s*(?:\\left\s*)?(\\\{)")
_OPENING_PARENTHESIS = re.compile(r"\s*(?:\\left\s*)?\(")
_COMMANDS = {
    **{name: name for name in (*names.GREEK.values(), *names.FUNCTION_SPELLINGS, "{", "}", "_")},
    **{f"var{name}": name for name in ("epsilon", "theta", "phi", "rho")},
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac"), r"\frac"),
    **dict.fromkeys(("cdot", "times", "ast"), "*"),
    **dict.fromkeys(("square", "Box"), "_"),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), r"\binom"),
    **dict.fromkeys(("quad", "qquad"), r"\quad"),
    **{name: f"\\{name}" for name in ("sqrt", "choose", "over", "lvert", "rvert", "imaginaryI")},
    **dict.fromkeys(("le", "leq", "leqslant"), "<="),
    **dict.fromkeys(("ge", "geq", "geqslant"), ">="),
    **dict.fromkeys(("ne", "neq"), "≠"),
    **dict.fromkeys(("vert", "mid"), "|"),
    **dict.fromkeys(("land", "wedge"), "and"),
    **dict(zip(("lfloor", "rfloor", "lceil", "rceil", "pm", "mp", "sum", "prod"), "⌊⌋⌈⌉±∓∑∏", strict=True)),
    "imath": r"\imaginaryI",
    **dict(zip(("lparen", "rparen", "lbrack", "rbrack", "lbrace", "rbrace", "colon"), "()[]{}:", strict=True)),
    "lt": "<",
    "gt": ">",
    "in": "∈",
    "forall": "∀",
    "degree": "°",
    "exponentialE": "e",
    "div": "/",
    "equiv": "=",
    "infty": "oo",
}
_SINGLE_CHARACTER_OPERATORS = ("^", "log_", r"\sqrt", r"\frac", r"\binom")
_OPERAND_PREFIXES = ("", *"=+-*/({[±∓")
_COEFFICIENT_PREFIXES = (*"{(+-2", "pi")  # after these, `in` is a product and not a keyword
_SETS = dict(zip("ZRN", "ℤℝℕ", strict=True))


def is_latex(text: str) -> bool:
    """Return whether `text` contains syntax that only LaTeX has."""
    return "\\" in text or "$" in text or "}_" in text


def tokenize_latex(text: str, functions: FunctionSet) -> list[tuple[str, int]]:
    """Return each lexeme of `text` with its character offset. `functions` defines the user-defined names."""
    lexemes: list[tuple[str, int]] = []
    text = remove_presentation(text)
    if r"\lfloor" in text and (braces := _FRACTIONAL_PART.search(text)):
        raise make_column_error(braces.start(1), r"\{x\} may be a fractional part: write x - \lfloor x \rfloor or (x)")
    if _TWO_FORMULAS.fullmatch(text):
        text = text.replace("$", " ")
    for match in _LATEX_TOKEN.finditer(text, *_find_formula_span(text)):
        previous_lexeme = lexemes[-1][0] if lexemes else ""
        try:
            translation = list(_translate_match(match, previous_lexeme, functions))
        except InputError as error:
            # A decimal's \dot is no derivative.
            unsupported = find_unsupported_latex(re.sub(_DOTTED_DIGIT, lambda dot: " " * len(dot[0]), text))
            raise make_column_error(*(unsupported or (match.start(), error))) from None
        if translation == [r"\quad"] and previous_lexeme in _OPERAND_PREFIXES:
            continue
        while translation in (["="], ["+"], ["*"]) and lexemes and lexemes[-1][0] == r"\quad":
            lexemes.pop()
        lexemes += ((lexeme, match.start()) for lexeme in translation)
    while len(lexemes) > 1 and lexemes[-1][0] in (r"\quad", ".", ",", ";"):
        lexemes.pop()
    return lexemes


def _find_formula_span(text: str) -> tuple[int, int]:
    """Return the start and end offsets of `text` without its math delimiters and trailing punctuation."""
    start, end = len(text) - len(text.lstrip()), _find_trailing_punctuation(text)
    for opening, closing in _DELIMITERS:
        if text.startswith(opening, start) and text.endswith(closing, start + len(opening), end):
            return start + len(opening), _find_trailing_punctuation(text[: end - len(closing)])
    return start, end


def _find_trailing_punctuation(text: str) -> int:
    text = text.rstrip()
    return len(text) - (text.endswith((".", ",", ";")) and not text.endswith((r"\,", r"\;", "..")))


def _translate_match(match: re.Match[str], previous_lexeme: str, functions: FunctionSet) -> Iterator[str]:
    if match["layout"]:
        return
    if match["derivative"]:
        raise InputError(describe_category(DERIVATIVE))
    if match["line_break"]:
        raise InputError("cannot read a line break inside an expression")
    if match["repeating"]:
        yield _translate_repeating_decimal(match, previous_lexeme)
    elif match["letters"] in ("in", "is") and previous_lexeme in _COEFFICIENT_PREFIXES:  # e^{in\theta}
        subscript = match["index"] or match["short_index"]
        yield from ("i", match["letters"][1] + (f"_{subscript}" if subscript else ""))
    elif match["bar"]:
        yield r"\rvert" if match["closing"] else r"\lvert"
    elif operator := match["iterated"]:
        yield _COMMANDS.get(operator[1:], operator)
        if match["lower_limit"]:
            yield "_"
    elif match["degrees"]:
        yield "°"
    elif match["logarithm"]:
        yield "log_"
    elif letter := match["set"] or match["short_set"]:
        yield _SETS[letter]
    elif match["prose"] is not None:
        yield from _translate_text(match, functions)
    elif match["thousands"]:
        yield re.sub(r"[^0-9.]", "", match[0])
    elif SIGNED_SCIENTIFIC.fullmatch(match[0]):
        raise InputError(describe_ambiguous_e(match[0]))
    elif match["name"] or match["command"] or match["letters"]:
        *factors, last = _translate_names(match, functions)
        subscript = match["index"] or match["short_index"]
        yield from factors
        yield f"{last}_{subscript}" if subscript else last
    elif (digits := match["digits"]) and len(digits) > 1 and previous_lexeme in _SINGLE_CHARACTER_OPERATORS:
        # TeX takes one character as an argument: \frac12, \sin^22x.
        yield from digits if previous_lexeme in (r"\frac", r"\binom") else (digits[0], digits[1:])
    else:
        yield match[0]


def _translate_repeating_decimal(match: re.Match[str], previous_lexeme: str) -> str:
    """Return the infix lexeme of a repeating decimal, which has a combining overline on each digit of the period."""
    if match["excess_digit"] or previous_lexeme in _SINGLE_CHARACTER_OPERATORS:
        raise InputError(f"it is unclear which digits of {quote_text(match[0])} belong to the repeating decimal")
    return match["repeating"] + "".join(
        f"{digit}\u0305" for digit in re.findall("[0-9]", match["period"] or match["dotted"])
    )


def _translate_text(match: re.Match[str], functions: FunctionSet) -> list[str]:
    """Return the function names and keywords in a text command. Reject the rest: a unit would parse as variables."""
    lexemes = TOKEN_PATTERN.findall(match["prose"])
    if lexemes in (["e"], ["i"]):
        return lexemes
    if not all(lexeme == "," or (len(lexeme) > 1 and _is_reserved(lexeme, functions)) for lexeme in lexemes):
        raise InputError(f"cannot read {quote_text(match[0])}")
    return lexemes


def _is_reserved(name: str, functions: FunctionSet) -> bool:
    return names.is_reserved(name) or bool(_get_function_lexeme(name, functions))


def _get_function_lexeme(name: str, functions: FunctionSet) -> str | None:
    """Return the lexeme of the function `name`, or None if there is no such function."""
    if name in functions.user_defined or name.lower() in names.FUNCTION_SPELLINGS:
        return name
    return names.SOFT_FUNCTION_SPELLINGS.get(name.lower())


def _translate_names(match: re.Match[str], functions: FunctionSet) -> list[str]:
    """Return the lexemes of a command or of a run of letters, without its subscript."""
    if command := match["command"]:
        if command == "text":
            raise InputError("cannot read this text: it may only contain a number, a function name or keywords")
        lexeme = _COMMANDS.get(command) or _get_function_lexeme(command, functions)
        if not lexeme:
            raise InputError("unknown LaTeX command " + quote_text("\\" + command))
        if lexeme in ("max_", "min_") and match.string[match.end("command") :][:20].lstrip().startswith("_"):
            raise InputError(describe_category("an extremum over a set"))
        return [lexeme]
    if name := match["name"]:
        name = name.replace(r"\_", "_")
        if match["font"] == "mathit" and name == "i" and not (match["index"] or match["short_index"]):
            return ["Symbol('i')"]
        if match["font"] not in ("operatorname", "text"):
            return [name]
        if lexeme := _get_function_lexeme(name, functions):
            return [lexeme]
        if match["font"] == "text":
            raise InputError(f"cannot read {quote_text(match[0])}")
        raise InputError(describe_unknown_function(name, functions))
    letters = match["letters"]
    if letters in names.SHORT_GREEK:
        raise InputError(describe_invalid_lexeme(letters))
    if len(letters) == 1 or names.is_letter(letters) or _is_reserved(letters, functions):
        return [letters]
    is_product = len(letters) <= 3 and names.can_be_product(letters)
    if _OPENING_PARENTHESIS.match(match.string, match.end()) and not (is_product and len(letters) == 2):
        raise InputError(describe_unknown_function(letters, functions))
    if not is_product:
        raise InputError(describe_invalid_lexeme(letters))
    return list(letters)  # TeX typesets each letter as a variable
