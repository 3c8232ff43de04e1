import random
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry.expressions.canonical_keys import twin_key
from neural_algonometry.expressions.tree import EquationTree, make_constant
from neural_algonometry.formats.parsing import parse_equation

UNORDERED = ("Add", "Mul", "Equality")


def make_symbol(name):
    return EquationTree("Symbol", varname=name)


def make_random_twin(equation, rng):
    names = list(equation.extractVars())
    renamed = dict(zip(names, rng.sample(names, len(names)), strict=True))

    def rebuild_node(node, args):
        if node.func == "Symbol":
            return make_symbol(renamed[node.varname])
        return node.replace_args(rng.sample(args, 2) if node.func in UNORDERED else args)

    return equation.fold(rebuild_node)


def compute_brute_force_key(equation):
    def serialize_tree(names):
        return equation.fold(
            lambda node, args: (
                f"{node.func if args else names.get(node.varname, node.varname)}"
                f"{sorted(args) if node.func in UNORDERED else list(args)}".replace("'", "")
            )
        )

    names = list(equation.extractVars())
    return min(serialize_tree(dict(zip(names, order, strict=True))) for order in permutations("ABCDE"[: len(names)]))


def build_balanced_tree(func, terms):
    half = len(terms) // 2
    return (
        EquationTree(func, (build_balanced_tree(func, terms[:half]), build_balanced_tree(func, terms[half:])))
        if half
        else terms[0]
    )


@pytest.mark.parametrize(
    ("first", "second", "are_twins"),
    [
        ("x + 1 = y", "a = 1 + b", True),
        ("x*y + z = x", "c = a + b*c", True),
        ("x**2 = 0.50", "Rational(1/2) = t**2.00", True),
        ("x + y = y + x", "a + b = a + b", True),
        ("x**y = 1", "y**x = 1", True),
        ("x**y = x", "y**x = x", False),
        ("log(x, 2) = 1", "log(2, x) = 1", False),
        ("x + x = y", "x + y = y", False),
        ("(x + y) + z = x", "x + (y + z) = x", False),
        ("x = pi", "x = E", False),
    ],
)
def test_keys_are_equal_exactly_for_twins(first, second, are_twins):
    assert (twin_key(parse_equation(first)) == twin_key(parse_equation(second))) is are_twins


sides = st.recursive(
    st.sampled_from([*map(make_symbol, "abcdefg"), make_constant(1)]),
    lambda inner: st.builds(EquationTree, st.sampled_from(["Add", "Mul", "Pow"]), st.tuples(inner, inner)),
    max_leaves=12,
)


@settings(max_examples=100)
@given(sides, sides, st.randoms(use_true_random=True))
def test_random_twins_share_the_key(left, right, rng):
    for equation in (
        EquationTree("Equality", (left, right)),
        EquationTree("Equality", (left, make_random_twin(left, rng))),
    ):
        assert twin_key(make_random_twin(equation, rng)) == twin_key(equation)


def test_symmetric_equations_fall_into_the_classes_that_brute_force_finds():
    rng = random.Random(0)
    keys = set()
    for _ in range(300):
        leaves = [make_symbol(name) for name in rng.choices("abcde", k=8)]
        equation = EquationTree(
            "Equality", (build_balanced_tree("Add", leaves[:4]), build_balanced_tree("Add", leaves[4:]))
        )
        keys.add((twin_key(equation), compute_brute_force_key(equation)))
    assert 20 < len(keys) == len({key for key, _ in keys}) == len({reference_key for _, reference_key in keys}) < 200


@pytest.mark.parametrize("count", [16, 32])
def test_many_interchangeable_variables_are_still_matched(count):
    variables = [make_symbol(f"v{index}") for index in range(count)]
    for shift in (0, 1):
        product = build_balanced_tree("Mul", variables[shift:] + variables[:shift])
        equation = EquationTree("Equality", (build_balanced_tree("Add", variables), product))
        assert twin_key(make_random_twin(equation, random.Random(0))) == twin_key(equation)


def test_search_terminates_on_a_maximal_symmetric_equation():
    variables = [make_symbol(f"v{index}") for index in range(2048)]
    key = twin_key(
        EquationTree("Equality", (build_balanced_tree("Add", variables), build_balanced_tree("Mul", variables)))
    )
    assert key.count("$2047") == 2


def test_keys_are_the_same_in_every_process(run_python):
    text = "(a + b)*(c + d) = (a*c + b*d) + (a*d + b*e)"
    code = f"import neural_algonometry as na; print(na.twin_key(na.parse_equation({text!r})))"
    for seed in "12":
        assert run_python("-c", code, env={"PYTHONHASHSEED": seed}).stdout.strip() == twin_key(parse_equation(text))
