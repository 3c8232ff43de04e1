"""What `bestTree` adds: its head, its symmetries, and equations derived from the training split."""

import json
from itertools import islice

import numpy as np
import pytest

from neural_algonometry import (
    Verdict,
    encode_equations,
    isCorrect,
    judge,
    parse_equation,
    twin_key,
)
from neural_algonometry.common.bundled_data import DATA_DIRECTORY, HARD_SET, PRETRAINED_MODEL
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS
from nn_tree import Settings, bestTree, evaluate, train
from nn_tree.graph.augmentation import SymmetryAugmentation
from nn_tree.graph.forest import build_forest
from nn_tree.graph.schedule import postpone_nodes, schedule_forest
from nn_tree.training.dataset_loading import filter_symbolic, load_dataset
from nn_tree.training.synthetic_equations import synthesize_examples
from tests.nn_tree.harness import VOCAB, create_bound_module, create_iterator, predict_outputs


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "sample.jsonl"
    with HARD_SET.open() as rows:
        path.write_text("".join(islice(rows, 400)))
    return path


def load_and_synthesize(sample, **changes):
    settings = Settings.of("best", model="bestTree", data=sample, **{"derived": 800, **changes})
    data = load_dataset(settings.data_config, PAPER_FUNCTIONS)
    return data, synthesize_examples(settings.synthesis_config, data, PAPER_FUNCTIONS, numeric=True)


def test_best_uses_all_depths_and_the_papers_presets_stop_at_depth_4():
    best = Settings.of("best")
    assert (best.data, best.train_depth, best.test_depth) == (str(HARD_SET), None, None)
    for settings in (Settings.of("paper"), Settings.of("notebook"), Settings.of(model="bestTree")):
        assert settings.train_depth == settings.test_depth == (1, 2, 3, 4)


@pytest.mark.needs_mxnet
def test_the_head_is_symmetric_and_highest_for_identical_sides():
    texts = ["sin(3) = sin(3)", "2**y = 2**y", "sin(3) = 2**y", "2**y = sin(3)"]
    batches = create_iterator(bestTree, list(map(parse_equation, texts)), batch_size=4)
    same, also_same, different, swapped = predict_outputs(create_bound_module(batches), batches)
    assert same == also_same > different == pytest.approx(swapped)


def test_symmetries_give_twins_on_the_same_graph():
    equation = parse_equation("log(var_0 + 2, var_1)*sin(var_0) = var_1**3")
    forest = postpone_nodes(build_forest(encode_equations([equation], VOCAB).equations))
    terminals = {code: key.partition("_")[2] for key, code in VOCAB.items()}

    def format_node(forest, node):
        token = forest.tokens[forest.token[node]]
        args = [format_node(forest, child) for child in forest.children[node, : token.arity]]
        if sign := {"Add": "+", "Mul": "*", "Pow": "**"}.get(token.block):
            return f"({sign.join(args)})"
        return f"{token.block}({', '.join(args)})" if args else terminals[token.value]

    rng = np.random.default_rng(0)
    variants = [SymmetryAugmentation(VOCAB)(forest, rng) for _ in range(30)]
    parsed = {
        parse_equation(" = ".join(format_node(variant, side) for side in variant.roots[0])) for variant in variants
    }
    assert len(parsed) > 20
    assert set(map(twin_key, parsed)) == {twin_key(equation)}
    assert {schedule_forest(variant).layout for variant in variants} == {schedule_forest(forest).layout}


def test_derived_equations_have_true_labels_and_no_twin_among_the_held_out_ones(sample):
    data, synthetic = load_and_synthesize(sample)
    assert len(synthetic) > 800
    assert all(isCorrect(example.equation) == example.label for example in synthetic)
    assert any(judge(example.equation) is Verdict.UNDEFINED for example in load_and_synthesize(sample, refilled=0.9)[1])
    assert not {twin_key(e.equation) for e in synthetic} & {twin_key(e.equation) for e in (*data.dev, *data.test)}


def test_synthetic_equations_have_only_the_training_depths_and_functions(sample):
    _, synthetic = load_and_synthesize(sample, train_depth=(1, 2, 3), test_depth=(4,), exclude_func="sin")
    assert len(filter_symbolic(synthetic)) > 500
    assert max(example.equation.depth for example in synthetic) == 3
    assert all(node.func != "sin" for example in synthetic for node in example.equation.preOrder())


@pytest.mark.parametrize("label", [0, 1])
def test_best_trains_on_a_file_that_yields_few_or_no_synthetic_equations(call, tmp_path, label):
    data = tmp_path / "few.csv"
    data.write_text("equation,label\n" + "".join(f"{n} = {n + 1 - label},{label}\n" for n in range(10)))
    flags = "--preset", "best", "--data", data, "--json"
    assert "needs both true and false" in call(train.main, *flags, "--evaluations", 0, "--out", tmp_path / "values").err
    outcome = call(train.main, *flags, "--model", "bestTree", "--epochs", 1, "--out", tmp_path / "run")
    assert json.loads(outcome.out)["equations"]["train"] == 8


def test_the_pretrained_model_is_small_and_scores_as_its_card_says(call):
    assert PRETRAINED_MODEL.stat().st_size < 5_000_000
    outcome = call(evaluate.main, "--data", HARD_SET, "--json")
    accuracy = json.loads(outcome.out)["symbolic_accuracy"]
    card = (DATA_DIRECTORY.parent / "docs" / "model-card.md").read_text()
    assert f"| `hard` | {100 * accuracy:.2f} |" in card
