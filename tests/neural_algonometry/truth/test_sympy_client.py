import pytest
import sympy

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.grammar import UNARY_FUNCTIONS
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.truth.sympy_client import judge_by_sympy_eq, judge_by_sympy_simplify, to_sympy

UNGUARDED_SCRIPT = """
import multiprocessing, threading
from neural_algonometry import parse_equation
from neural_algonometry.truth.sympy_client import judge_by_sympy_eq

def query_sympy():
    thread = threading.Thread(target=lambda: print(judge_by_sympy_eq([parse_equation("x + x = 2*x")]), flush=True))
    thread.start()
    thread.join()

process = multiprocessing.get_context("fork").Process(target=query_sympy, daemon=True)
process.start()
process.join()
"""


def parse_equations(*texts):
    return [parse_equation(text) for text in texts]


def test_conversion_keeps_values_exact_and_names_as_symbols():
    x = sympy.Symbol("x")
    assert to_sympy(parse_expression("log(x, 2) + 0.25*pi")).doit() == sympy.log(x, 2) + sympy.pi / 4
    assert to_sympy(EquationTree("Symbol", varname="exit")) == sympy.Symbol("exit")
    for function in UNARY_FUNCTIONS:
        assert to_sympy(parse_expression(f"{function}(x)")) == getattr(sympy, function)(x)


def test_conversion_does_not_evaluate():
    assert isinstance(to_sympy(parse_equation("9**9**9**9 = 1")).lhs, sympy.Pow)


def test_eq_decides_only_by_automatic_evaluation():
    equations = parse_equations(
        "1 + 1 = 2", "x + 1 = x", "sin(x)**2 + cos(x)**2 = 1", "9**9**9**9 = 1", "log(8, 2) = 3"
    )
    assert judge_by_sympy_eq(equations) == [True, False, None, None, True]


def test_simplify_continues_after_a_timeout():
    equations = parse_equations("9**9**9**9 = 1", "sin(x)**2 + cos(x)**2 = 1", "x + 1 = x", "x = y", "1/0 = 1")
    assert judge_by_sympy_simplify(equations, seconds=2) == [None, True, False, None, None]


def test_sympy_runs_in_a_thread_of_a_daemon_of_an_unguarded_script(run_python, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED_SCRIPT)
    assert run_python(script, cwd=tmp_path).stdout == "[True]\n"


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf")])
def test_invalid_timeout_is_rejected(seconds):
    with pytest.raises(InputError, match="time limit"):
        judge_by_sympy_simplify([], seconds=seconds)


def test_sympy_supports_extended_notation_and_refutes_nothing_under_conditions():
    texts = ["|-3| = 3!/2", "cbrt(-8) = -2", "binomial(6, 2) = 12", "1 = 1 = 2", "2 = 1 + 1 = 2", "x + 1 = x for x > 0"]
    assert judge_by_sympy_eq(map(parse_equation, texts)) == [True, True, False, False, True, None]
    statement = to_sympy(parse_equation("x = |x| = y for x > 0, integer y"))
    assert [bool(statement.subs({"x": x, "y": y})) for x, y in ((2, 2), (2, 3), (-1, 3))] == [True, False, True]
