import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from neural_algonometry import encode_equations, parse_equation
from nn_tree import lstmTree
from nn_tree.graph.buckets import assign_buckets
from nn_tree.graph.forest import build_forest
from nn_tree.graph.schedule import postpone_nodes, schedule_forest
from tests.nn_tree.harness import VOCAB, generate_rows


def list_matmuls(forest):
    return [
        group.block for level in schedule_forest(forest).layout.levels for step in level.steps for group in step.groups
    ]


def test_a_postponed_node_joins_a_later_matmul():
    forest = build_forest(encode_equations([parse_equation("sin(cos(tan(x))) = sin(y)")], VOCAB).equations)
    assert sorted(list_matmuls(forest)) == ["cos", "sin", "sin", "tan"]
    assert list_matmuls(postpone_nodes(forest)) == ["tan", "cos", "sin"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_postponed_nodes_stay_above_their_children_and_add_no_level(seed):
    equations, _ = generate_rows(lstmTree, 12, depths=(0, 2, 5), seed=seed)
    original = build_forest(encode_equations(equations, VOCAB).equations)
    postponed = postpone_nodes(original)
    is_inner = original.height > 0
    assert (postponed.height[is_inner] > postponed.height[postponed.children[is_inner]].max(axis=1)).all()
    assert not postponed.height[~is_inner].any()
    assert postponed.height.max() == original.height.max()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 150), st.integers(1, 70))
def test_each_equation_is_assigned_once_to_buckets_of_balanced_size(count, batch_size):
    equations = encode_equations(generate_rows(lstmTree, count)[0], VOCAB).equations
    buckets = assign_buckets(equations, batch_size, shuffle=True, seed=0)
    assert sorted(np.concatenate(buckets)) == list(range(count))
    sizes = list(map(len, buckets))
    assert max(sizes) <= min(batch_size, min(sizes) + 1)
