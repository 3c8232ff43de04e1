"""Encode equations as the postorder token sequences that are the input of a network."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

from ..common.validation import validate_arguments
from ..expressions.function_evaluations import keeps_decimals
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.grammar import BLANK, DECODER, EQUALITY, NUMBER
from ..expressions.literals import get_exact_value
from ..expressions.tree import EquationTree, make_constant
from ..formats.parsing import parse_equation
from ..formats.tree_arguments import convert_tree_argument
from .lowering import BEYOND_THE_GRAMMAR, lower_to_grammar
from .lowering import OutsideGrammar as OutsideGrammar
from .vocabulary import Vocabulary, count_variables, get_terminal_key

VARIABLE_BLOCK = "Variable"
CONSTANT_BLOCK = "Const"
_MAX_NUMBER = 1e6  # float32 cannot represent two decimal places above this
_MAX_DIGITS = 40  # of a constant that is expanded into terminals; each digit adds two levels
_MAX_CACHED_EQUATIONS = 2**15


class Token(NamedTuple):
    """One node of an encoded equation."""

    block: str  # the network block for this node: a function's name, Variable, Const or Number
    arity: int
    value: float = 0.0  # a terminal's one-hot index, or a Number's value


EncodedEquation = tuple[Token, ...]  # children before parents; the root comes last


class TracedEquation(tuple[Token, ...]):
    """An encoded equation that also stores its `source` tree and the `vocab` that it was encoded with."""

    source: EquationTree
    vocab: Vocabulary


class Encoding(NamedTuple):
    """The result of `encode_equations`."""

    equations: list[EncodedEquation]
    vocab: Vocabulary

    def __repr__(self) -> str:
        token_count = sum(map(len, self.equations))
        return f"<Encoding: {len(self.equations):,} equations, {token_count:,} tokens, {len(self.vocab)} terminals>"


class Encoder:
    """Encodes equations with `vocab`. A constant that is not in `vocab` is expanded into terminals that are.

    `functions` is the set that the network has blocks for, by default `current_functions()` at construction.
    """

    def __init__(self, vocab: Vocabulary, functions: FunctionSet | None = None) -> None:
        self.vocab = vocab
        arities = (functions or current_functions()).to_arities() | {EQUALITY: 2, DECODER: 1}
        self._function_tokens = {func: Token(func, arity) for func, arity in arities.items()}
        self._max_variable_count = count_variables(vocab)
        self._constant_tokens: dict[EquationTree, EncodedEquation] = {}  # in reverse order
        self._variable_tokens = {
            key.removeprefix("Symbol_"): Token(VARIABLE_BLOCK, 0, index)
            for key, index in vocab.items()
            if key.startswith("Symbol_")
        }

    def __call__(self, equation: EquationTree) -> EncodedEquation:
        return self.encode_subtree(equation, self.get_variable_tokens(equation), keeps_decimals(equation))

    def get_variable_tokens(self, equation: EquationTree) -> dict[str, Token]:
        """Map each variable of `equation` to its token in `vocab`, or to the next unused one if it has none."""
        return self.assign_variable_tokens(list_variable_names(equation.preOrder()))

    def assign_variable_tokens(self, occurrences: Iterable[str]) -> dict[str, Token]:
        """Return `get_variable_tokens` of an equation whose variable names, in preorder, are `occurrences`."""
        names = dict.fromkeys(occurrences)
        if len(names) > self._max_variable_count:
            raise OutsideGrammar(f"it has {len(names)} variables, and the network knows {self._max_variable_count}")
        unused = (token for name, token in self._variable_tokens.items() if name not in names)
        return {name: self._variable_tokens.get(name) or next(unused) for name in names}

    def encode_subtree(self, tree: EquationTree, variables: dict[str, Token], decimals: bool) -> EncodedEquation:
        """Encode the subtree `tree` of an equation whose variable tokens are `variables`.

        With `decimals` a Number is encoded by value, and otherwise as an exact constant.
        """
        tokens: list[Token] = []  # in reverse order
        pending, function_tokens = [tree], self._function_tokens
        while pending:
            node = pending.pop()
            if node.func in function_tokens:
                tokens.append(function_tokens[node.func])
                pending += node.args
            elif node.args:
                if node.func not in BEYOND_THE_GRAMMAR:
                    raise OutsideGrammar(f"the network has no block for {node.func}")
                pending.append(lower_to_grammar(node))
            elif node.func == "Symbol":
                tokens.append(variables[node.varname])
            elif node.func == NUMBER and decimals:
                tokens.append(_encode_number(node))
            else:
                tokens += self._constant_tokens.get(node) or self._encode_constant(node)
        return tuple(reversed(tokens))

    def _encode_constant(self, leaf: EquationTree) -> EncodedEquation:
        """Return the tokens of the constant `leaf` in reverse order, and cache them."""
        value = get_exact_value(leaf)
        index = self.vocab.get(get_terminal_key(leaf))
        if index is None and value is not None:
            index = self.vocab.get(get_terminal_key(make_constant(value)))
        if index is not None:
            reversed_tokens: EncodedEquation = (Token(CONSTANT_BLOCK, 0, index),)
        elif leaf.func == BLANK:
            raise OutsideGrammar("it has a blank")
        elif value is None or (value.denominator == 1 and -1 <= value <= 10):
            raise OutsideGrammar(f"the network has no terminal for {leaf.varname}")
        else:
            reversed_tokens = self.encode_subtree(expand_constant(value), {}, decimals=False)[::-1]
        self._constant_tokens[leaf] = reversed_tokens
        return reversed_tokens


def list_variable_names(nodes: Iterable[EquationTree]) -> list[str]:
    """Return the name of each variable among `nodes`, in order and with repeats."""
    return [node.varname for node in nodes if node.func == "Symbol"]


def encode_with_cache(
    equations: Sequence[EquationTree], vocab: Vocabulary, functions: FunctionSet | None = None
) -> list[EncodedEquation]:
    """Encode `equations`, reusing the results of earlier calls. A dataset larger than the cache bypasses it."""
    functions = functions or current_functions()
    if len(equations) > _MAX_CACHED_EQUATIONS:
        return list(map(Encoder(vocab, functions), equations))
    return list(map(_get_caching_encoder(tuple(vocab.items()), functions), equations))


@lru_cache(maxsize=2)
def _get_caching_encoder(
    vocab_items: tuple[tuple[str, int], ...], functions: FunctionSet
) -> Callable[[EquationTree], EncodedEquation]:
    return lru_cache(_MAX_CACHED_EQUATIONS)(Encoder(dict(vocab_items), functions))


def _encode_number(leaf: EquationTree) -> Token:
    value = float(leaf.varname)
    if value > _MAX_NUMBER:
        raise OutsideGrammar(f"the network reads no decimal above {_MAX_NUMBER:,.0f}")
    return Token(NUMBER, 0, value)


def expand_constant(value: Fraction) -> EquationTree:
    """Expand `value` one step towards the integers -1 to 10: -7 is -1*7, 2/3 is 2*3**-1, and 123 is 12*10 + 3."""
    if max(abs(value.numerator), value.denominator) >= 10**_MAX_DIGITS:
        raise OutsideGrammar(f"it has a constant of more than {_MAX_DIGITS} digits")
    if value < 0:
        return EquationTree("Mul", (make_constant(-1), make_constant(-value)))
    if value.denominator > 1:
        reciprocal = EquationTree("Pow", (make_constant(value.denominator), make_constant(-1)))
        return reciprocal if value.numerator == 1 else EquationTree("Mul", (make_constant(value.numerator), reciprocal))
    tens, units = divmod(value.numerator, 10)
    tens_term = make_constant(10) if tens == 1 else EquationTree("Mul", (make_constant(tens), make_constant(10)))
    return EquationTree("Add", (tens_term, make_constant(units))) if units else tens_term


@validate_arguments(equations=Iterable[object])
def encode_equations(
    equations: Iterable[EquationTree], vocab: Vocabulary, *, functions: FunctionSet | None = None
) -> Encoding:
    """Encode each of `equations` with the one-hot indices in `vocab`, a result of `encodeTerminals`.

    `functions`, by default `current_functions()`, is the set that the network has blocks for.
    """
    functions = functions or current_functions()
    encoder = Encoder(dict(vocab), functions)  # a copy, so that the caller may mutate `vocab` later
    parse = partial(parse_equation, functions=functions)
    encoded: list[EncodedEquation] = []
    for index, source in enumerate(equations):
        equation = convert_tree_argument(f"equations[{index}]", source, parse)
        tokens = TracedEquation(encoder(equation))
        tokens.source, tokens.vocab = equation, encoder.vocab
        encoded.append(tokens)
    return Encoding(encoded, vocab)
