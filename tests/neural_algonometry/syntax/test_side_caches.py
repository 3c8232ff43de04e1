import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import InputError, parse_equation
from neural_algonometry.expressions.printer import to_stored_text

SIDES = st.sampled_from(
    [
        *("0.7*x", "0.7", "0.70", "10.7", "0.75", "1.5", "sin(0.7)", "Number(0.7)", "Float(0.7)", "1e3", "2e-1"),
        *("e", "E*x", "m*u", "mu", "ab", "abc", "a*b*c", "2^o", "o", "f(x)", "f*x", "x(2)", "2x", "1/2x", "(1", "2)"),
        *("Eq(x, 1)", "x, y", "x = 1", "x for x > 0", "_", "", "-1", "x.", "log(x, 2)", "{x}", "|x|", "sin x", "3"),
    ]
)


def try_parse(text):
    try:
        return parse_equation(text)
    except InputError as error:
        return error.reason.partition(": ")[2]  # without the column


@settings(max_examples=600, derandomize=True, deadline=None)
@given(SIDES, SIDES)
def test_cached_sides_parse_and_print_as_in_the_whole_equation(left, right):
    tree = try_parse(f"{left} = {right}")
    assert tree == try_parse(f"{left}\t=\t{right}")  # only a sign between spaces selects the cache
    if not isinstance(tree, str):
        assert str(tree) == to_stored_text(tree)


@pytest.mark.parametrize("text", ["(1) x = x", "x = 2 (1)"])
def test_numbering_is_rejected_after_its_sides_are_cached(text):
    parse_equation("x = x")
    with pytest.raises(InputError, match="remove it"):
        parse_equation(text)
