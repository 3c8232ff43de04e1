"""Random expressions from a weighted grammar for each textbook topic, and hard negatives of them, all as text."""

from __future__ import annotations

import re
from random import Random

from .sampling import WeightedSampler

Grammar = dict[
    str, WeightedSampler[str]
]  # each capital letter but E is a nonterminal, with a sampler of its productions


def _parse_productions(productions: str) -> WeightedSampler[str]:
    """Return a sampler of `productions`, which are separated by `|`. The suffix `:3` gives one a weight of 3."""
    weighted = (choice.strip().partition(":") for choice in productions.split("|"))
    return WeightedSampler({text: int(weight or 1) for text, _, weight in weighted})


# Nonterminals: S is a side, U a sum, T a term, P a power, K a small constant, and A an atom of the topic.
_STRUCTURE_RULES = {
    "S": _parse_productions("T:12 | -T:2 | U:14 | T + T + K | T - T + T | T + T + T | T - T - K | (U)/K:2 | (U)/A:2"
              " | T/(U):2 | (U)/(U):2 | (U)**2:2 | (U)*(U):2 | A*(U):2"),
    "U": _parse_productions("T + T:3 | T - T:3 | K + T:2 | K - T:2 | T + K | T - K:2"),
    "T": _parse_productions("A:10 | P:5 | K*A:2 | K*P:2 | A*A:4 | K*A*A:2 | A/A:2 | K/A | A/K | P*A | P/A | P*P"),
    "P": _parse_productions("A**2:12 | A**3:2 | A**4"),
    "K": _parse_productions("1:9 | 2:9 | 3:2 | 4"),
}  # fmt: skip

# A topic has few atoms, so that two of its expressions are often equal.
_CIRCULAR = _parse_productions(
    "sin cos:6 | tan | cot | tan cot | tan sec | cot csc | sin cos tan:3 | sin cos tan cot sec csc:6"
)
_HYPERBOLIC = _parse_productions(
    "sinh cosh:4 | tanh | tanh sech | coth csch | exp:3 | sinh cosh exp:2 | sinh cosh tanh coth sech csch:3"
)
_MULTIPLES = "x:8 | x, x, 2*x:6 | x, x/2:2 | x, -x:2 | x, 2*x, 3*x, 4*x | 2*x, 4*x | x, y:3 | x + y, x - y:2"
_MULTIPLES += " | (x + y)/2, (x - y)/2 | x, y, 1, x + y, x - y, x + 1"
_SHIFTS = "x, x, -x, pi - x, x + pi, x - pi, pi/2 - x, x + pi/2, x - pi/2, 2*pi - x, x + 2*pi, x - 2*pi, x + pi/4"
_ANGLES = "0, pi, 2*pi, -pi, pi/2, pi/3, pi/4, pi/6, 3*pi/2, 2*pi/3"
_CIRCULAR_ARGUMENTS = _parse_productions(f"{_MULTIPLES} | {_SHIFTS}:4 | {_ANGLES}:2")
_HYPERBOLIC_ARGUMENTS = _parse_productions(f"{_MULTIPLES} | 0, 1")
# In these, N is an integer, F a function and I an inverse one.
_OTHER_TOPICS = WeightedSampler(
    {
        (
            ("A", _parse_productions(atoms)),
            ("N", _parse_productions("1:2 | 2:4 | 3:3 | 4:2 | 5 | 6 | 7 | 8 | 9 | 10")),
        ): weight
        for atoms, weight in {
            "x:3 | N": 6,
            "x | y": 6,
            "x:2 | y:2 | z:2 | N": 3,
            "x:3 | (x**N):2 | sqrt(x) | (x**(-N))": 2,
            "N:3 | sqrt(N) | (N**N) | pi": 2,
            "(N**x):6 | (N**y) | (N**(x + y)) | (N**(x - y)) | (N**(x + 1)) | (N**(2*x)) | (N**(-x)) | N:2": 3,
            "exp(x):2 | exp(y) | E | (E**x) | exp(x + 1) | exp(x - 1) | exp(N*x) | exp(-x)": 1,
            "log(N, N):6 | log(N**N, N) | log(E**N, E) | log(N**x, N) | log(x, N) | log(N*x, N) | log(x, y) | N": 2,
            "I(x):4 | I(-x):3 | I(1/x) | I(0) | I(1) | I(-1) | I(1/2) | pi:2 | (pi/2):2 | (pi/4)": 4,
            "F(I(x)):6 | x:2 | sqrt(1 - x**2) | sqrt(1 + x**2) | sqrt(x**2 + 1)": 2,
        }.items()
    }
)
_FAMILIES = [
    names.split()
    for names in (
        "sin cos tan cot sec csc",
        "sinh cosh tanh coth sech csch",
        "asin acos atan acot asec acsc",
        "asinh acosh atanh acoth asech acsch",
        "x y",
        "1 2 3 4",
        "+ -",
        "* / +",
    )
]
_FUNCTION_RULES = {
    "F": _parse_productions("sin:3 | cos:3 | tan:3 | cot | sec | csc | sinh | cosh | tanh"),
    "I": _parse_productions(
        "asin:5 | acos:5 | atan:4 | acot | asec | acsc | asinh:2 | acosh | atanh:2 | acoth | asech | acsch"
    ),
}
_NONTERMINAL = re.compile("[A-DF-Z]")
_TOKEN = re.compile(r"\*\*\d|\d+\*(?!\*)|[a-z]+|\d+|[-+*/]")


def draw_topic(rng: Random) -> Grammar:
    """Return the grammar of a random topic."""
    draw = rng.random()
    if draw < 0.3:
        return {**_STRUCTURE_RULES, **_FUNCTION_RULES, **dict(_OTHER_TOPICS.draw_item(rng))}
    functions, arguments = (_CIRCULAR, _CIRCULAR_ARGUMENTS) if draw < 0.78 else (_HYPERBOLIC, _HYPERBOLIC_ARGUMENTS)
    names, inputs = functions.draw_item(rng).split(), arguments.draw_item(rng).split(", ")
    atoms = [f"{name}({text})" for name in names for text in inputs]
    return {**_STRUCTURE_RULES, "A": WeightedSampler({atom: atoms.count(atom) for atom in atoms})}


def draw_expression(grammar: Grammar, rng: Random) -> str:
    """Return the text of a random side from `grammar`."""

    def expand_nonterminals(text: str) -> str:
        return _NONTERMINAL.sub(lambda letter: expand_nonterminals(grammar[letter[0]].draw_item(rng)), text)

    return re.sub(r"(?<![\d*])1\*(?!\*)|/1\b", "", expand_nonterminals("S"))  # simplifies 1*x and x/1


def draw_hard_negative(text: str, rng: Random) -> str:
    """Return `text` with a sign, function or number replaced by a similar one, or with a factor or power removed."""
    token = rng.choice(list(_TOKEN.finditer(text)))
    if len(token[0]) > 1 and "*" in token[0]:
        replacement = rng.choice(["", re.sub(r"\d+", rng.choice("234"), token[0])])
    else:
        replacement = rng.choice(next((family for family in _FAMILIES if token[0] in family), ["1", "2", "pi", "x"]))
    return text[: token.start()] + replacement + text[token.end() :]
