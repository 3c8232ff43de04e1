import copy
import pickle
from fractions import Fraction
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_algonometry import EquationTree, InputError, parse_equation, parse_expression, putNodeInTree
from neural_algonometry.expressions.literals import get_exact_value, match_bare_number
from neural_algonometry.expressions.tree import make_constant, make_decimal
from tests.strategies import any_leaves, equations, expressions

X = EquationTree("Symbol", varname="x")
PYTHAGORAS = "sin(x)**2 + cos(y)**2 = 1"


def build_nested_tree(depth):
    return reduce(lambda tree, _: EquationTree("sin", [tree]), range(depth), X)


def test_depth_size_and_traversal_orders():
    tree = parse_equation(PYTHAGORAS)
    assert (tree.depth, tree.size, repr(tree)) == (4, 11, "Equality(Add(Pow(sin(x),2),Pow(cos(y),2)),1)")
    assert " ".join(n.varname or n.func for n in tree.preOrder()) == "Equality Add Pow sin x 2 Pow cos y 2 1"
    by_number = map(tree.findNode, range(11))
    assert " ".join(n.varname or n.func for n in by_number) == "Equality Add 1 Pow Pow sin 2 cos 2 x y"


def test_shared_subtree_is_numbered_per_occurrence_and_not_mutated():
    shared = build_nested_tree(1)
    tree = EquationTree("Equality", [shared, shared]).enumerize_queue()
    assert [node.number for node in tree.preOrder()] == [0, 1, 3, 2, 4]
    assert [node.number for node in shared.preOrder()] == [None, None]


def test_numbering_does_not_mutate_interned_nodes():
    side = parse_equation("sin(x) = 1").args[0]
    assert [node.number for node in side.enumerize_queue().preOrder()] == [0, 1]
    assert {node.number for node in parse_equation("2*sin(x) = y").preOrder()} == {None}


@given(equations(any_leaves))
def test_a_numbered_tree_is_equal_and_counts_breadth_first(tree):
    numbered = tree.enumerize_queue()
    assert numbered == tree
    assert [node.number for _, node in numbered.iter_positions()] == list(range(tree.size))
    assert tree.number is None


@given(equations(any_leaves), expressions(), st.integers(0, 100))
def test_put_node_replaces_one_index_and_mutates_no_input(tree, node, index):
    index, before = 1 + index % (tree.size - 1), pickle.dumps((tree, node))
    changed = putNodeInTree(tree, node, index)
    assert (changed.findNode(index), changed.findNode(index).number) == (node, index)
    assert putNodeInTree(changed, tree.findNode(index), index) == tree
    assert pickle.dumps((tree, node)) == before


@given(equations(any_leaves, max_leaves=2), equations(any_leaves, max_leaves=2))
def test_trees_compare_and_hash_by_content(first, second):
    def list_nodes(tree):
        return [(node.func, node.varname) for node in tree.preOrder()]

    assert len({first, copy.deepcopy(first).enumerize_queue()}) == 1
    assert (first == second) == (list_nodes(first) == list_nodes(second))


def test_tree_unpickled_from_another_process_has_the_local_hash(run_python):
    script = f"import pickle, neural_algonometry as n; print(pickle.dumps(n.parse_equation({PYTHAGORAS!r})).hex())"
    pickled_hex = run_python("-c", script, env={"PYTHONHASHSEED": "random"}).stdout
    assert pickle.loads(bytes.fromhex(pickled_hex)) in {parse_equation(PYTHAGORAS)}


def test_a_tree_at_the_depth_limit_can_be_printed_copied_and_edited():
    tree = EquationTree("Equality", [build_nested_tree(200), X])
    assert parse_equation(str(tree)) == copy.deepcopy(tree) == pickle.loads(pickle.dumps(tree))
    assert (tree.isNumeric(), tree.extractVars(), repr(tree).count("sin")) == (False, {"x": 0}, 200)
    assert putNodeInTree(tree, make_decimal(1.5), tree.size - 1).isNumeric()


def test_indexed_variables_keep_their_index_and_others_take_the_free_ones():
    assert parse_equation("y + var_0 + var_7 = x + y").extractVars() == {"y": 1, "var_0": 0, "var_7": 7, "x": 2}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: EquationTree("erf", [X]), "unknown function 'erf'"),
        (lambda: EquationTree("sin", [X, X]), "takes 1 argument, not 2"),
        (lambda: EquationTree("Add", [X]), "takes 2 arguments, not 1"),
        (lambda: EquationTree("Add", [X, parse_equation("x = x")]), "only at the root"),
        (lambda: EquationTree("sin", [X], "x"), "only a leaf"),
        (lambda: EquationTree("sin", [X], depth=3), "depth 1, not 3"),
        (lambda: EquationTree("Integer", varname="1.5"), "not a valid Integer"),
        (lambda: EquationTree("Rational", varname="1/0"), "not a valid Rational"),
        (lambda: EquationTree("Number", varname="-1.00"), "not a valid Number"),
        (lambda: EquationTree("Pi", varname="3"), "not a valid Pi"),
        (lambda: make_decimal(float("nan")), "not a valid Number"),
        (lambda: build_nested_tree(201), "200 levels"),
        (lambda: reduce(lambda tree, _: EquationTree("Add", [tree, tree]), range(13), X), "10,000 nodes"),
        (lambda: X.findNode(1), "no node 1"),
        (lambda: putNodeInTree(X, X, -1), "no node -1"),
    ],
)
def test_invalid_tree_is_rejected(build, message):
    with pytest.raises(InputError, match=message):
        build()


@given(st.fractions(max_denominator=1000))
def test_a_constant_has_its_value(value):
    assert get_exact_value(make_constant(value)) == value


def test_canonical_leaves_use_named_constants():
    assert [make_constant(v).func for v in (1, -1, Fraction(1, 2), 2)] == ["One", "NegativeOne", "Half", "Integer"]
    assert get_exact_value(EquationTree("Pi")) is None


@pytest.mark.parametrize(("value", "sign", "digits"), [(1.236, 1, "1.24"), (-2.5, -1, "2.50"), (-0.001, 1, "0.00")])
def test_a_decimal_is_a_bare_number_with_its_sign_outside(value, sign, digits):
    assert match_bare_number(make_decimal(value)) == (sign, EquationTree("Number", varname=digits))


@pytest.mark.parametrize("text", ["2*1.25", "-x", "1.25 + -1", "3"])
def test_other_expressions_are_not_bare_numbers(text):
    assert match_bare_number(parse_expression(text)) is None
