from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from neural_algonometry import EquationTree, InputError, encode_equations, encodeTerminals, parse_equation
from neural_algonometry.datasets.encoding import Encoder, OutsideGrammar, Token, encode_with_cache
from neural_algonometry.datasets.vocabulary import get_terminal_key, paper_vocabulary
from neural_algonometry.expressions.literals import get_exact_value
from neural_algonometry.expressions.tree import make_constant
from tests.strategies import any_leaves, equations

VOCAB = paper_vocabulary()
KEYS = list(VOCAB)
X = EquationTree("Symbol", varname="x")


def encode_text(text, vocab=VOCAB):
    return encode_equations([parse_equation(text)], vocab).equations[0]


def evaluate_tokens(tokens):
    """Return the exact value of the left side of an encoded `constant = x`."""
    named = {"NegativeOne": "-1", "One": "1", "Half": "1/2", "Float": "0.7"}
    operations = {"Add": Fraction.__add__, "Mul": Fraction.__mul__, "Pow": Fraction.__pow__}
    stack = []
    for block, _, index in tokens[:-2]:
        if block == "Const":
            stack.append(Fraction(named.get(KEYS[index]) or KEYS[index].partition("_")[2]))
        else:
            stack[-2:] = [operations[block](*stack[-2:])]
    (value,) = stack
    return value


def test_the_vocabulary_has_the_authors_indices():
    expected = {"Symbol_var_0": 0, "NegativeOne": 5, "NaN": 6, "Pi": 9, "Half": 11, "Integer_0": 12, "Integer_10": 22}
    expected |= {"Integer_-3": 24, "Rational_2/5": 25, "Rational_0": 27, "Float": 28}
    assert {key: VOCAB[key] for key in expected} == expected
    assert list(VOCAB.values()) == list(range(29))


def test_custom_terminals_get_unique_indices_in_order():
    indices = encodeTerminals(["Pi", "Integer", "Float", "Symbol"], [2, 2, 11], [], [0.7, 1.5], ["t"])
    assert indices == {"Pi": 0, "Integer_2": 1, "Integer_11": 2, "Float": 3, "Float_1.5": 4, "Symbol_t": 5}
    assert encode_text("x = 11", indices) == (Token("Variable", 0, 5), Token("Const", 0, 2), Token("Equality", 2))
    with pytest.raises(OutsideGrammar, match="no terminal for 3"):
        encode_text("x = 3", indices)
    with pytest.raises(InputError, match="unknown terminal 'Tau'"):
        encodeTerminals(["Tau"], [], [], [], [])


@given(equations())
def test_tokens_are_the_nodes_in_postorder(equation):
    def combine_tokens(node, child_tokens):
        if child_tokens:
            return (*sum(child_tokens, ()), Token(node.func, len(child_tokens)))
        return (Token("Variable" if node.func == "Symbol" else "Const", 0, VOCAB[get_terminal_key(node)]),)

    assert Encoder(VOCAB)(equation) == equation.fold(combine_tokens)


@given(st.one_of(st.integers(-(10**39), 10**39), st.fractions(-1000, 1000, max_denominator=10**6)).map(make_constant))
@example(make_constant(10**40 - 1))
@example(make_constant(100))
@example(EquationTree("Float", varname="0.70"))
@example(EquationTree("Number", varname="12.305"))
@example(EquationTree("Rational", varname="-4/8"))
@example(EquationTree("Integer", varname="-01"))
def test_expanding_a_constant_preserves_its_value(leaf):
    assert evaluate_tokens(Encoder(VOCAB)(EquationTree("Equality", [leaf, X]))) == get_exact_value(leaf)


@given(st.lists(equations(any_leaves, max_leaves=2), max_size=4))
def test_an_encoding_does_not_depend_on_the_equations_before_it(rows):
    assert encode_equations(rows, VOCAB).equations == [Encoder(VOCAB)(equation) for equation in rows]


def test_decimals_are_encoded_by_value_only_in_function_evaluations():
    evaluation, identity = encode_equations(map(parse_equation, ["sin(0.25) = -0.25", "0.25*x = x"]), VOCAB)[0]
    assert [token.value for token in evaluation if token.block == "Number"] == [0.25, 0.25]
    assert identity == encode_text("4**-1*x = x")


def test_variables_keep_their_index_or_take_an_unused_one():
    indices = [token.value for token in encode_text("y + var_0 + var_9 = var_2 + y") if token.block == "Variable"]
    assert indices == [1, 0, 3, 2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a+b+c = u+v+w", "6 variables"), ("x = _", "blank"), (f"x = {10**40}", "40 digits"), ("2 = 2000000.50", "above")],
)
def test_an_unencodable_equation_raises_with_its_reason(text, message):
    with pytest.raises(OutsideGrammar, match=message):
        Encoder(VOCAB)(parse_equation(text, allow_blank=True))


def test_cached_encodings_are_reused_only_for_an_equal_vocabulary():
    trees = [parse_equation("sin(x) = 2")]
    reversed_vocab = dict(zip(VOCAB, reversed(VOCAB.values()), strict=True))
    for vocab in (VOCAB, reversed_vocab):
        assert encode_with_cache(trees, vocab) == [Encoder(vocab)(trees[0])]
        assert encode_with_cache(trees, dict(vocab))[0] is encode_with_cache(trees, vocab)[0]
