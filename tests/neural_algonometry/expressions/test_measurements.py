import math
from random import Random

import pytest

from neural_algonometry import PAPER_FUNCTIONS, Function, InputError, explain, judge, load_functions, use_functions


@pytest.fixture
def load_table(tmp_path):
    def load_function(text):
        (path := tmp_path / "g.csv").write_text(text, encoding="utf-8")
        return load_functions(path)["g"]

    return load_function


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,g\n1,950\n2,"1,250"\n3,"1,250,000"\n', [(1, 950, 0), (2, 1250, 0), (3, 1250000, 0)]),
        ('x,g\n1,"1,250.5"\n', [(1, 1250.5, 0.05)]),
        ("x;g\n1;1.250,5\n", [(1, 1250.5, 0.05)]),
        ('x,g\n1,"0,5"\n2,"1,250"\n', [(1, 0.5, 0.05), (2, 1.25, 0.0005)]),
        ("x,g\n1,0.8\n4,-0.7568\n", [(1, 0.8, 0.05), (4, -0.7568, 0.00005)]),
        ("sample,x,g,unit\nA1,1,0.52,V\nB2,2,0.84,V\n", [(1, 0.52, 0.005), (2, 0.84, 0.005)]),
        ("date,x,g,note\n2024-01-02,1,0.52,\n2024-01-03,2,0.84,2nd run\n", [(1, 0.52, 0.005), (2, 0.84, 0.005)]),
        ("x,g,error\n1,0.52,0.02\n2,0.84,\n", [(1, 0.52, 0.02), (2, 0.84, 0.005)]),
        ("x,g,g_err\n1,0.52,±0.02\n1,0.55,±0.02\n", [(1, 0.52, 0.02)]),
    ],
)
def test_table_rows_are_parsed(load_table, text, expected):
    rows = [(*row.inputs, row.output, row.tolerance) for row in load_table(text).measurements.rows]
    assert rows == list(map(pytest.approx, expected))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,g\n1,950\n2,"1,250"\n', "line 3: '1,250' is ambiguous"),
        ("x\tg\n1,000\t3\n2,000\t4\n", "line 2: '1,000' is ambiguous"),
        ("x;g\n1;950\n2;1.250\n", "line 3: '1.250' is ambiguous"),
        ('x,g\n1,"1,250.5"\n2,"0,5"\n', "line 3: ',' separates thousands"),
        ("x,g,error\n1,2,-1\n", "line 2: the error must not be negative"),
        ("x,g,std\n1,2,1\n", "'std' is not an absolute error bound"),
        ("x,g,error %\n1,2,1\n", "not an absolute error bound"),
        ("g,y\n1,2\n", "an input column is titled 'g'"),
        ('x,g,note\n1,2,"two\nlines"\n', "line 2: a quoted cell is not closed"),
        ("x,x_err,g\n1,2,1\n", "error of an input"),
        ("x,t,g\n1,2,0.5 V\n", "line 2: '0.5 V' is not a finite number"),
        ("x,g\n1700000000000000001,1\n1700000000000000002,2\n", "line 3: .* beyond 15 significant digits"),
    ],
)
def test_invalid_table_reports_the_cause(load_table, text, message):
    with pytest.raises(InputError, match=message):
        load_table(text)


@pytest.mark.parametrize("prefix", ["170000000000", "170000000000000", "1700000000.00", "1.000000000000"])
def test_close_inputs_are_distinct(load_table, prefix):
    with use_functions(load_table(f"x,g\n{prefix}1,5\n{prefix}2,7\n")):
        assert str(judge(f"g({prefix}1) = 5")) == str(judge(f"g({prefix}2) = 7")) == "true"
        assert str(judge(f"g({prefix}1) = g({prefix}2)")) == "false"
        assert f"does not cover g({prefix}3)" in explain(f"g({prefix}3) = 5").summary


def test_input_lookup_ignores_rounding_error():
    assert Function("g", table=[(0.1 + 0.2, 5)]).at(0.3) == 5


@pytest.mark.parametrize(("error", "verdict"), [(None, "true"), (0.00005, "false")])
def test_short_value_has_its_written_precision_unless_error_is_stated(error, verdict):
    with use_functions(Function("g", table=[(1, 0.8), (4, -0.7568)], error=error)):
        assert str(judge("g(1) = sin(1)")) == verdict


@pytest.mark.parametrize(
    ("equation", "verdict"),
    [
        ("f(x) = tanh(x)", "true"),
        ("f(-x) = -f(x)", "true"),
        ("f(f(x)) = tanh(tanh(x))", "true"),
        ("f(0.5) = 0.4621", "true"),
        ("f(0.5) = 0.47", "false"),
        ("f(x) = tanh(x) + 1/100", "false"),
        ("f(2*x) = f(x)", "false"),
        ("1000*f(0) = 0", "undefined"),
    ],
)
def test_oracle_allows_for_the_error_of_a_callable(equation, verdict):
    rng = Random(0)
    with use_functions(Function("f", 1, lambda x: math.tanh(x) + rng.uniform(-0.001, 0.001), error=0.001)):
        assert str(judge(equation)) == verdict


@pytest.mark.parametrize("error", [-1, math.nan, math.inf])
def test_invalid_error_is_rejected(error):
    with pytest.raises(InputError, match="error of f must be"):
        Function("f", 1, math.erf, error=error)


def test_use_functions_repr_is_a_summary():
    functions = PAPER_FUNCTIONS.only("sin").plus(Function("f"), Function("g", table=[(1, 2)], error=0.1))
    with use_functions(functions) as scope:
        assert repr(scope).startswith("Using 4 of the paper's")
        assert repr(scope).endswith("plus f (name only), g (1-row table, error 0.1)")
