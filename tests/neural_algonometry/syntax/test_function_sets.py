"""Parsing depends only on its `functions` argument, and a tree keeps the functions that it was parsed with."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import sympy

from neural_algonometry import PAPER_FUNCTIONS, Function, InputError, parse_equation, parse_expression, use_functions
from neural_algonometry.expressions.printer import to_latex, to_stored_text

ERF_AS_COS, ERF = Function("erf", 1, math.cos), Function("erf", 1, math.erf)


def test_tree_keeps_its_function_after_the_block():
    text = "erf(x) = cos(x) + Symbol('erf')"
    with use_functions(ERF_AS_COS):
        tree = parse_equation(text)
        expected_output = str(tree), repr(tree), to_latex(tree), hash(tree)
    assert tree.args[0].function == ERF_AS_COS
    assert (str(tree), repr(tree), to_latex(tree), hash(tree)) == expected_output
    assert str(tree) == text
    unpickled = pickle.loads(pickle.dumps(tree))
    assert (unpickled, unpickled.args[0].function.at(0.0)) == (tree, 1.0)
    assert parse_equation(text, functions=PAPER_FUNCTIONS.plus(ERF_AS_COS)) == tree
    with use_functions(ERF):
        assert parse_equation(text) != tree == pickle.loads(pickle.dumps(tree))
    with pytest.raises(InputError, match="unknown function 'erf'"):
        parse_equation(text)


@pytest.mark.parametrize("source", ["erf(x)", "erf x", r"\operatorname{erf}(x)", r"\erf x", sympy.erf("x")], ids=str)
def test_functions_argument_overrides_the_current_set(source):
    with use_functions(ERF_AS_COS):
        assert parse_expression(source, functions=PAPER_FUNCTIONS.plus(ERF)).function == ERF
        with pytest.raises(InputError):
            parse_expression(source, functions=PAPER_FUNCTIONS)


def test_two_threads_parse_with_different_sets():
    barrier = Barrier(2, timeout=60)

    def collect_functions(function):
        parsed_functions = set()
        with use_functions(function):
            for index in range(100):
                barrier.wait()
                parsed_functions.add(parse_equation(f"erf(x + {index}) = 1").args[0].function)
        return parsed_functions

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(collect_functions, (ERF, ERF_AS_COS))) == [{ERF}, {ERF_AS_COS}]


@pytest.mark.parametrize("name", ["f", "g_1", "gamma", "rate"])
def test_only_stored_text_escapes_a_variable_named_like_an_unused_function(name):
    tree, functions = parse_equation(f"{name} = 1"), PAPER_FUNCTIONS.plus(Function(name))
    with use_functions(functions):
        assert str(tree) == f"{name} = 1"
        assert parse_equation(to_stored_text(tree)) == tree
    assert to_stored_text(tree, functions) == f"Symbol('{name}') = 1"


@pytest.mark.parametrize(
    ("functions", "message"),
    [([ERF], "functions must be"), (PAPER_FUNCTIONS.plus(Function("ln")), "'ln' cannot name a function")],
)
def test_invalid_functions_are_rejected(functions, message):
    with pytest.raises(InputError, match=message):
        parse_equation("x = x", functions=functions)


def test_function_set_unpickled_from_another_process_has_the_local_hash(run_python):
    script = "import pickle; from neural_algonometry import PAPER_FUNCTIONS as s; hash(s); print(pickle.dumps(s).hex())"
    pickled_hex = run_python("-c", script, env={"PYTHONHASHSEED": "random"}).stdout
    assert pickle.loads(bytes.fromhex(pickled_hex)) in {PAPER_FUNCTIONS}
