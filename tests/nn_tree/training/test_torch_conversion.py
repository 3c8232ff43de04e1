"""Networks as PyTorch modules, and splits as PyTorch datasets."""

import pickle
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry import InputError, read_examples
from nn_tree import (
    Settings,
    create_torch_dataset,
    create_torch_module,
    load_model,
    load_torch_datasets,
    lstmTreeInpOut,
    save_weights,
    train_model,
)
from tests.nn_tree.harness import assert_same_weights

pytestmark = pytest.mark.needs_torch


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def examples(small_data):
    return read_examples(small_data)[:20]


def collate_all(dataset):
    return dataset.collate(list(dataset))


def test_the_documented_training_loop_runs(small_data, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs" / "pytorch.md").read_text(encoding="utf-8")
    (program,) = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Settings, "of", partial(Settings.of, data=small_data))
    exec(program, {})
    assert capsys.readouterr().out == "lstmTree\n"


def test_a_loaded_module_gives_the_logits_of_its_run(finished_run, examples):
    batch, labels = collate_all(create_torch_dataset(examples, finished_run))
    module = create_torch_module(finished_run)
    expected = load_model(finished_run).logits([example.equation for example in examples])
    np.testing.assert_allclose(module(batch).detach(), expected, rtol=0, atol=1e-5)
    assert labels.tolist() == [example.label for example in examples]
    assert not module.training


def test_a_module_trains_in_a_custom_loop_and_converts_back(torch, examples, tmp_path):
    network = lstmTreeInpOut(num_hidden=6)
    module, dataset, losses = create_torch_module(network), create_torch_dataset(examples, network), []
    batch, labels = collate_all(dataset)
    for _ in range(10):
        module.zero_grad()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(module(batch), labels)
        loss.backward()
        losses.append(loss.item())
        for parameter in module.parameters():
            if parameter.grad is not None:
                parameter.data -= 0.3 * parameter.grad
    assert losses[-1] < losses[0]
    save_weights(tmp_path / "custom.params", module.get_weights(), dataset.vocab)
    logits = load_model(tmp_path / "custom.params").logits([example.equation for example in examples])
    np.testing.assert_allclose(logits, module(batch).detach(), rtol=0, atol=1e-5)


def test_a_module_follows_its_mode_and_its_dtype(torch, examples):
    network = lstmTreeInpOut(num_hidden=6, dropout=0.5)
    module, (batch, _) = create_torch_module(network), collate_all(create_torch_dataset(examples, network))
    assert not torch.equal(module(batch), module(batch))
    expected = module.eval()(batch)
    assert torch.equal(module(batch), expected)
    np.testing.assert_allclose(module.double()(batch).detach(), expected.detach(), rtol=0, atol=1e-5)


@pytest.mark.parametrize("model", ["lstmTreeInpOutMSE", "rnnChain", "treeTransformer"])
def test_settings_give_the_initial_weights_and_the_splits_of_their_run(torch, small_data, tmp_path, model):
    settings = Settings.of(model=model, data=small_data, num_hidden=8, seed=2, engine="torch", epochs=1, lr=1e-20)
    run = train_model(settings, tmp_path / "run")
    datasets, module = load_torch_datasets(settings), create_torch_module(settings).eval()
    batch, _ = collate_all(datasets["dev"])
    np.testing.assert_allclose(module(batch).detach(), create_torch_module(run)(batch).detach(), rtol=0, atol=1e-6)
    if model.endswith("MSE"):
        assert collate_all(datasets["train"])[0].is_value.any()
        assert_same_weights(module.get_weights(), load_model(run).weights, atol=1e-12)
    else:
        assert {name: len(dataset) for name, dataset in datasets.items()}.items() <= run.results()["equations"].items()


@pytest.mark.parametrize("network", [lstmTreeInpOut(num_hidden=4), None], ids=["TreeBatch", "EquationBatch"])
@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_a_data_loader_with_a_worker_gives_the_same_batches(torch, examples, network):
    dataset = pickle.loads(pickle.dumps(create_torch_dataset(examples, network)))  # as a spawned worker receives it
    read_batch = create_torch_module(network) if network else lambda batch: batch.tokens
    actual, expected = (
        [
            (read_batch(batch.to("cpu")).tolist(), labels.tolist())
            for batch, labels in torch.utils.data.DataLoader(dataset, 8, collate_fn=dataset.collate, num_workers=count)
        ]
        for count in (1, 0)
    )
    assert actual == expected
    assert len(actual) == 3


@pytest.mark.parametrize("model", ["pretrained", Settings.of(model="majority")])
def test_a_model_that_is_not_a_network_is_rejected(model):
    with pytest.raises(InputError, match="must be a tree network or a PyTorch module"):
        create_torch_module(model)


def test_a_module_creates_no_tensor_outside_its_device(examples):
    """The meta device has shapes and no data, and stands in for a GPU: mixing it with a CPU tensor raises."""
    network = lstmTreeInpOut(num_hidden=4, dropout=0.5)
    module, (batch, _) = create_torch_module(network).to("meta"), collate_all(create_torch_dataset(examples, network))
    logits = module(batch.to("meta"))
    assert (logits.device.type, logits.shape) == ("meta", (len(examples),))
