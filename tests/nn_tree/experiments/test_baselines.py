"""The part `baselines` of `reproduce`, and the built-in PyTorch modules."""

import pytest

from neural_algonometry import parse_equation
from neural_algonometry.datasets.encoding import Encoder
from neural_algonometry.datasets.vocabulary import paper_vocabulary
from neural_algonometry.expressions.functions import PAPER_FUNCTIONS
from nn_tree import Plan, Settings, load_weights
from nn_tree.experiments.reproduction import reproduce
from nn_tree.models.registry import get_model_class
from nn_tree.training.presets import MODULE_BASELINES

pytestmark = pytest.mark.needs_torch


def collate_texts(*texts):
    from nn_tree.models.modules.batch import BatchEncoder

    encode, encoder = Encoder(paper_vocabulary()), BatchEncoder(paper_vocabulary(), PAPER_FUNCTIONS)
    return encoder.collate([encode(parse_equation(text)) for text in texts]), encoder.vocab_size


def test_a_batch_has_the_paths_and_edges_of_its_trees():
    batch, _ = collate_texts("sin(x) + 1 = 2*x", "x = x")
    paths = ["".join(map(str, path)).rstrip("0") for path in batch.paths[batch.mask].tolist()]
    assert paths == ["", "1", "11", "111", "12", "2", "21", "22", "", "1", "2"]
    assert batch.edges.tolist() == [[1, 2, 3, 4, 5, 6, 7, 9, 10], [0, 1, 2, 1, 0, 5, 5, 8, 8]]
    assert batch.tokens[0, 3] == batch.tokens[0, 7] == batch.tokens[1, 1] != batch.tokens[0, 4]


@pytest.mark.parametrize("name", MODULE_BASELINES)
def test_a_logit_depends_on_the_structure_and_not_on_the_rest_of_the_batch(name):
    import torch

    texts = ["x**2 = 2**x", "2**x = x**2", "sin(" * 20 + "x" + ")" * 20 + " = 1"]
    batch, vocab_size = collate_texts(*texts)
    torch.manual_seed(0)
    module = get_model_class(name)(num_hidden=10).create_module(vocab_size).eval()
    logits = module(batch).tolist()
    assert logits == pytest.approx([module(collate_texts(text)[0]).item() for text in texts], abs=1e-5)
    assert abs(logits[0] - logits[1]) > 1e-4


@pytest.mark.parametrize("preset", ["paper", "best", "deep", "iclr2018", "treesmu"])
def test_no_preset_gives_a_module_the_learning_rate_of_a_tree(preset):
    assert all(Settings.of(preset, model=name).lr < Settings.lr / 4 for name in MODULE_BASELINES)


def test_the_baselines_run_only_on_request():
    for preset in (None, "iclr2018", "treesmu"):
        assert not {row.settings.model for row in Plan(preset=preset).list_rows()} & set(MODULE_BASELINES)
        rows = Plan(preset=preset, parts=["baselines"]).list_rows()
        assert {row.settings.model for row in rows} > set(MODULE_BASELINES)


def test_the_baselines_table_has_a_section_for_each_dataset(tmp_path):
    ceilings = {"epochs": 2, "num_hidden": 8}
    plan = Plan.quick(parts=["baselines"], models=["graphNetwork"], sample=300, ceilings=ceilings)
    (hard, deep), _ = reproduce(plan, tmp_path, workers=1)
    assert (hard.title, deep.title.partition(":")[0]) == ("Other architectures on hard", "Other architectures on deep")
    sizes = {sum(a.size for a in load_weights(path).values()) for path in tmp_path.glob("runs/*/best.params")}
    for table in (hard, deep):
        cells = dict(zip(table.columns, table.rows["Graph network"], strict=True))
        assert cells["Parameters"].mean in sizes and cells["Training, s"].mean > 0
