import pytest

from neural_algonometry import parse_equation
from neural_algonometry.expressions.function_evaluations import classify_equation, keeps_decimals, split_evaluation


@pytest.mark.parametrize(
    ("text", "is_numeric", "by_value", "kind", "value"),
    [
        ("sin(x) = 1/2", False, False, "symbolic", None),
        ("0.25*x = x/4", True, False, "function_evaluation", None),
        ("x = 0.25", True, False, "function_evaluation", None),
        ("-0.60 = sin(-2.50)", True, True, "function_evaluation", -0.6),
        ("2.50 = 2 + 5*10**-1", True, True, "decimal_expansion", 2.5),
        ("1.50 + 1 = 2.50 = 5/2", True, True, "symbolic", None),
    ],
)
def test_decimal_classifications_match_the_module_docstring(text, is_numeric, by_value, kind, value):
    equation = parse_equation(text)
    stated = split_evaluation(equation)
    assert (equation.isNumeric(), keeps_decimals(equation), classify_equation(equation)) == (is_numeric, by_value, kind)
    assert (stated and stated.value) == value
