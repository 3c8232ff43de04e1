import numpy as np
import pytest

from neural_algonometry import EquationTree, InputError, buildNNTree, encode_equations, judge, parse_equation
from neural_algonometry.datasets.vocabulary import get_terminal_key
from neural_algonometry.expressions.grammar import VARIABLES
from nn_tree import BucketEqIteratorInpOut, bucketIndex, lstmTree, lstmTreeInpOut, nnTree
from nn_tree.graph.augmentation import SymmetryAugmentation
from nn_tree.graph.forest import build_forest
from tests.nn_tree.harness import VOCAB, create_bound_module, create_iterator, generate_rows, predict_outputs

pytestmark = pytest.mark.needs_mxnet

ROWS = generate_rows(lstmTree, 50)


def list_batch_indices(batches):
    return [batch.index.tolist() for batch in batches]


@pytest.mark.parametrize("size", [1, 7, 50, 1000])
def test_without_shuffle_buckets_are_consecutive_and_have_the_requested_size(size):
    batches = create_iterator(lstmTree, *ROWS, size)
    expected = [list(range(first, min(first + size, 50))) for first in range(0, 50, size)]
    assert (list_batch_indices(batches), list_batch_indices(batches), len(batches)) == (
        expected,
        expected,
        len(expected),
    )
    batches.reset()
    next(batches)
    batches.reset()
    assert list_batch_indices(batches) == expected


@pytest.mark.parametrize("size", [1, 2, 7, 49, 50, 1000])
def test_with_shuffle_each_equation_comes_once_an_epoch_with_its_label(size):
    batches = list(create_iterator(lstmTree, *ROWS, size, shuffle=True))
    order = np.concatenate([batch.index for batch in batches])
    assert sorted(order) == list(range(50))
    assert all(0 < len(batch.index) <= size for batch in batches)
    assert np.concatenate([batch.label[0].asnumpy() for batch in batches]).tolist() == [ROWS[1][row] for row in order]


def test_the_order_follows_from_the_seed_and_the_epoch_alone():
    batches, resumed, other = (create_iterator(lstmTree, *ROWS, 5, shuffle=True, seed=seed) for seed in (1, 1, 2))
    first = list_batch_indices(batches)
    batches.reset()
    resumed.start_epoch(1)
    assert list_batch_indices(batches) == list_batch_indices(resumed) != first != list_batch_indices(other)


def test_a_batch_describes_its_arrays_as_mxnet_expects():
    batch = next(create_iterator(lstmTree, *ROWS, 5, devFlag=1))
    assert [entry.shape for entry in batch.provide_data] == [array.shape for array in batch.data]
    assert [tuple(entry) for entry in batch.provide_label] == [("softmax_label", (5,))]
    assert (batch.bucket_key.bucketIDX, batch.bucket_key.devFlag, batch.pad) == (0, 1, 0)


def test_bucket_keys_compare_by_value():
    assert len({bucketIndex(3), bucketIndex(3, 0), bucketIndex(3, 1), bucketIndex(4)}) == 3


def test_two_iterators_with_equal_keys_can_share_a_module():
    first, second = create_iterator(lstmTree, ROWS[0][:4]), create_iterator(lstmTree, ROWS[0][4:8])
    module = create_bound_module(first)
    predict_outputs(module, first)
    np.testing.assert_array_equal(predict_outputs(module, second), predict_outputs(create_bound_module(second), second))


def test_symmetries_change_the_equations_and_keep_their_truth():
    texts = ["x + y**2 = y*y + x", "x**y = y**x", "2*x + y = 2*y + x", "log(x*x*x, x) = 1 + 2", "sin(x)*y = y*sin(x)"]
    equations = [parse_equation(text.replace("x", "var_0").replace("y", "var_1")) for text in texts]
    forest, rng = build_forest(encode_equations(equations, VOCAB)[0]), np.random.default_rng(0)
    leaves = {VOCAB[get_terminal_key(node)]: node for tree in equations for node in tree.preOrder() if not node.args}
    leaves |= {VOCAB[f"Symbol_{name}"]: EquationTree("Symbol", varname=name) for name in VARIABLES}

    def decode_forest(modified):
        nodes = []
        for index, children in zip(modified.token, modified.children, strict=True):
            block, arity, terminal_index = modified.tokens[index]
            nodes.append(
                EquationTree(block, [nodes[child] for child in children[:arity]]) if arity else leaves[terminal_index]
            )
        return [EquationTree("Equality", [nodes[left], nodes[right]]) for left, right in modified.roots]

    draws = [decode_forest(SymmetryAugmentation(VOCAB)(forest, rng)) for _ in range(5)]
    assert len({draw[0] for draw in draws}) == 5
    assert all(list(map(judge, draw)) == list(map(judge, equations)) for draw in draws)


def test_augmentation_is_determined_by_the_epoch_number():
    batches = create_iterator(lstmTree, *ROWS, 50, augment=SymmetryAugmentation(VOCAB))
    module, outputs = create_bound_module(batches), []
    for epoch in (0, 1, 0):
        batches.start_epoch(epoch)
        outputs.append(module.predict(batches, reset=False).asnumpy())
    assert np.array_equal(outputs[0], outputs[2])
    assert not np.allclose(outputs[0], outputs[1])


SINGLE_EQUATION = [parse_equation("x = 9")]
ENCODED, TREE = encode_equations(SINGLE_EQUATION, VOCAB)[0], lstmTree(SINGLE_EQUATION[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [], 1, [], 29), "no equations"),
        ((ENCODED, [TREE], 0, [1], 29), "batch_size"),
        ((ENCODED, [TREE], 1, [1, 0], 29), "1 equations, 1 trees and 2 labels"),
        ((ENCODED, [TREE], 1, [np.nan], 29), "finite"),
        ((ENCODED, [TREE], 1, [-1], 29), "between 0 and 1"),
        ((ENCODED * 2, [TREE, nnTree(SINGLE_EQUATION[0])], 1, [1, 1], 29), "trees differ"),
        ((ENCODED, [TREE], 1, [1], 10), "vocabSize=10"),
        ((ENCODED, [TREE.args[0]], 1, [1], 29), "not an equation"),
        (([tuple(ENCODED[0])], [TREE], 1, [1], 29), "encode_equations"),
    ],
)
def test_invalid_arguments_raise_specific_errors(arguments, message):
    with pytest.raises(InputError, match=message):
        BucketEqIteratorInpOut(*arguments)


def test_a_network_rejects_an_equation_that_needs_a_missing_block():
    evaluation = parse_equation("sin(0.52) = 0.50")
    with pytest.raises(InputError, match="no Number block"):
        next(create_iterator(lstmTree, [evaluation]))
    with pytest.raises(InputError, match="no NumberDecoder"):
        next(create_iterator(lstmTreeInpOut, [EquationTree("NumberDecoder", evaluation.args[:1])]))


def test_the_embedding_must_be_as_wide_as_the_state():
    with pytest.raises(InputError, match="emb_dimension"):
        buildNNTree(lstmTree, SINGLE_EQUATION[0], 8, None, 9)


def build_network(text):
    return buildNNTree(lstmTree, parse_equation(text), 8, None, 8)


def predict_trees(trees, texts, size=1):
    encoded, _ = encode_equations(map(parse_equation, texts), VOCAB)
    batches = BucketEqIteratorInpOut(encoded, trees, size, [0.0] * len(trees), len(VOCAB))
    return predict_outputs(create_bound_module(batches), batches).tolist()


@pytest.mark.parametrize("size", [1, 2])
def test_the_trees_and_not_the_encodings_define_the_computation(size):
    texts, others = ["x = x", "x + 1 = y"], ["sin(x) = 2", "y*y = y**2"]
    unrelated = predict_trees(list(map(build_network, others)), texts, size)
    assert unrelated == predict_trees(list(map(build_network, others)), others, size)
    assert not set(unrelated) & set(predict_trees(list(map(build_network, texts)), texts, size))


def test_args_can_be_traversed_and_a_modified_tree_is_what_runs():
    def list_funcs(tree):
        return [tree.func, *(func for child in tree.args for func in list_funcs(child))]

    tree = build_network("sin(x) + 2 = y")
    assert list_funcs(tree) == [node.func for node in tree.equation.preOrder()]
    tree.args[0].args[1] = build_network("cos(y) = 0").args[0]
    modified = "sin(x) + cos(y) = y"
    assert predict_trees([tree], ["sin(x) + 2 = y"]) == predict_trees([build_network(modified)], [modified])
    tree.args[1] = TREE.args[0]  # has a different num_hidden
    with pytest.raises(InputError, match="args must be"):
        predict_trees([tree], [modified])


def test_an_interrupt_while_a_bucket_is_made_loses_no_bucket(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    batches = create_iterator(lstmTree, *ROWS, 10)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(lstmTree, lstmTree.linearize_equation.__name__, raise_interrupt)
        next(batches)
    assert list_batch_indices(batches) == list_batch_indices(create_iterator(lstmTree, *ROWS, 10))
