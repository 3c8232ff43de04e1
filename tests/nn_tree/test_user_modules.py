"""A user-defined PyTorch module, through the commands."""

import json
import pickle
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from neural_algonometry import parse_equation
from neural_algonometry.common.errors import InputError
from nn_tree import (
    Settings,
    Verifier,
    complete,
    evaluate,
    inspect,
    load_model,
    register_model,
    reproduce,
    train,
    train_model,
    verify,
)
from nn_tree.models.params_file import load_weights, save_weights
from nn_tree.models.plugins import SerializedModel
from nn_tree.models.registry import MODELS
from nn_tree.models.source_code import compute_source_digest
from nn_tree.runs.checkpoint import load_checkpoint
from nn_tree.runs.run_directory import RunFolder
from nn_tree.training.trainer import Trainer

needs_torch = pytest.mark.needs_torch
PAGE = (Path(__file__).parents[2] / "docs" / "own-module.md").read_text(encoding="utf-8")
(EXAMPLE,) = re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S)
GRU, BAG = "tree_gru.py:treeGRU", "bag.py:Bag"
BAG_SOURCE = """
import torch
from torch import nn

class Bag(nn.Module):
    def __init__(self, vocab_size, num_hidden):
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, num_hidden, padding_idx=0)
        self.head = nn.Linear(num_hidden, 1)

    def forward(self, batch):
        logits = self.head(self.tokens(batch.tokens).sum(1))
        return logits.squeeze(1)
"""
STATEFUL_SOURCE = """
import torch
from torch import nn

class Stateful(nn.Module):
    reads_numbers = True

    def __init__(self, vocab_size, dropout):
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, 4, padding_idx=0)
        self.first, self.tied, self.unused = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 4)
        self.tied.weight = self.first.weight
        self.norm, self.dropout = nn.BatchNorm1d(4), nn.Dropout(dropout)
        self.scale = nn.Parameter(torch.tensor(0.5))
        self.transposed = nn.Parameter(torch.randn(4, 3).T)
        self.frozen_weight = nn.Parameter(torch.randn(4), requires_grad=False)
        self.register_buffer("is_kept", torch.tensor([True, False, True, True]))
        self.register_buffer("attention_mask", torch.tensor([0.1, -torch.inf, 0, 0]))
        self.register_buffer("counter", torch.tensor(2**60 + 1))
        self.register_buffer("rotation", torch.randn(2, dtype=torch.complex64))
        self.register_buffer("low_precision", torch.randn(2).bfloat16())
        self.register_buffer("positions", torch.arange(3).expand(2, 3))
        self.register_buffer("empty", torch.zeros(0))

    def forward(self, batch):
        if self.training:
            self.counter = self.counter + 2
        states = self.tokens(batch.tokens).sum(1) + batch.values.mul_(0.5).sum(1, keepdim=True)
        states = self.tied(self.dropout(self.norm(self.first(states)))) * self.is_kept * self.frozen_weight
        return self.scale * ((states + self.attention_mask).softmax(1) @ self.transposed.T).sum(1)
"""


@pytest.fixture(autouse=True)
def isolated_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in (("tree_gru.py", EXAMPLE), ("bag.py", BAG_SOURCE), ("stateful.py", STATEFUL_SOURCE)):
        Path(name).write_text(source)
    built_in_names = set(MODELS)
    yield
    for name in set(MODELS) - built_in_names:
        del MODELS[name]


@pytest.fixture
def run_training(call, small_data, monkeypatch):
    monkeypatch.setattr("nn_tree.training.run.save_curves", lambda run, settings: None)  # a plot takes most of the time
    flags = ["--data", small_data, "--epochs", 3, "--batch-size", 16, "--dev-fraction", 0.125, "--out", "run"]
    return lambda model, *overrides: call(train.main, *flags, "--model", model, *overrides)


def assert_same_arrays(actual, expected):
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], err_msg=name, strict=True)


@needs_torch
def test_the_documented_example_runs_in_the_documented_commands(call, small_data, caplog):
    assert len(EXAMPLE.splitlines()) <= 30
    commands = {name: shlex.split(flags) for name, flags in re.findall(r"^python -m nn_tree\.(\w+) (.*)", PAGE, re.M)}
    outcome = call(train.main, *commands["train"], "--data", small_data, "--dev-fraction", 0.125)
    assert outcome.status == 0, outcome.err
    assert "depends on its batch" not in caplog.text
    run = RunFolder("runs/gru")
    losses = run.curves("train")["loss"]
    assert len(losses) == 30 and losses[-1] < 0.9 * losses[0]
    assert run.engine() == "torch" and run.curves_file.exists()
    for name, value in re.findall(r"--([a-z-]+) ([\d.]+)[ `]", PAGE.partition("## Training")[2]):
        assert run.config()["settings"][name.replace("-", "_")] == float(value)

    flags = ["--run", run.path, "--model", GRU]
    assert re.search(r"treeGRU: [01]\.\d+", call(verify.main, *commands["verify"]).out)
    assert re.search(r"_ = 0 .*treeGRU: [01]\.\d+", call(complete.main, *commands["complete"], "--top", 1).out)
    assert call(evaluate.main, *flags, "--data", small_data).status == 0
    call(inspect.main, "neighbours", *flags, "x").assert_error("treeGRU has no vectors")
    call(inspect.main, "functions", *flags).assert_error("treeGRU learns no values")

    outcome = call(reproduce.main, *commands["reproduce"], "--data", small_data, "--workers", 1, "--models", GRU)
    assert outcome.status == 0, outcome.err
    assert "| treeGRU" in Path("compared/tables/table2.md").read_text()
    configs = [json.loads(file.read_text()) for file in Path("compared/runs").glob("treeGRU-*/config.json")]
    assert sorted(config["settings"]["lr"] for config in configs) == [0.001, 0.003]


@needs_torch
@pytest.mark.parametrize("flags", [["--symmetries"], ["--optimizer", "nag", "--wd", 0.01]])
def test_resume_is_exact_and_leaves_the_global_generator_unchanged(run_training, call, monkeypatch, flags):
    import torch

    model, generator_state = "stateful.py:Stateful", torch.get_rng_state()
    assert run_training(model, "--dropout", 0.3, *flags, "--out", "expected").status == 0
    assert torch.equal(torch.get_rng_state(), generator_state)
    run_epoch = Trainer.run_epoch

    def interrupt_second_epoch(trainer, on_steps):
        if trainer.history:
            raise KeyboardInterrupt
        return run_epoch(trainer, on_steps)

    with monkeypatch.context() as patch, torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(123)
        patch.setattr(Trainer, "run_epoch", interrupt_second_epoch)
        assert run_training(model, "--dropout", 0.3, *flags).status == 130
    assert call(train.main, "--resume", "--out", "run", "--model", model).status == 0
    actual, expected = (load_checkpoint(RunFolder(path)) for path in ("run", "expected"))
    assert_same_arrays(actual.weights, expected.weights)
    assert_same_arrays(actual.optimizer, expected.optimizer)
    assert Path("run/best.params").read_bytes() == Path("expected/best.params").read_bytes()


@needs_torch
def test_parameters_and_buffers_are_restored_exactly(run_training, monkeypatch):
    import torch

    trainers, fit = [], Trainer.fit
    monkeypatch.setattr(
        Trainer, "fit", lambda self, *args, **options: trainers.append(self) or fit(self, *args, **options)
    )
    assert run_training("stateful.py:Stateful", "--dev-fraction", 0, "--wd", 0.1, "--seed", 5).status == 0
    backend, loaded = trainers[0].backend, load_model("run").module
    torch.testing.assert_close(loaded.state_dict(), backend.runner.module.state_dict(), rtol=0, atol=0)
    assert loaded.norm.num_batches_tracked == 3 * backend.step_count
    assert loaded.counter.item() == 2**60 + 1 + 6 * backend.step_count
    assert loaded.tied.weight is loaded.first.weight
    initial = type(backend.runner)(trainers[0].network, trainers[0].vocab, seed=5).module
    assert torch.equal(loaded.frozen_weight, initial.frozen_weight) and loaded.scale != initial.scale

    del MODELS["Stateful"]
    save_weights("copy.params", load_weights("run/best.params"))
    assert Path("copy.params").read_bytes() == Path("run/best.params").read_bytes()


@needs_torch
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_step_follows_the_gradient_of_the_mean_loss_from_the_initial_weights(run_training, small_data, optimizer):
    import torch

    from nn_tree.models.modules.batch import BatchEncoder

    rows = [json.loads(line) for line in small_data.read_text().splitlines()[:9]]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--data", "rows.jsonl", "--dev-fraction", 0, "--test-fraction", 0, "--epochs", 1, "--schedule", "constant"]
    assert run_training(BAG, *flags, "--seed", 3, "--out", "initial").status == 0
    assert run_training(BAG, *flags, "--init", "initial", "--optimizer", optimizer, "--lr", 0.1).status == 0
    model = load_model("initial")
    equations = [model.encode_input(parse_equation(row["equation"])) for row in rows]
    logits = model.module(BatchEncoder(model.vocab, model.functions).collate(equations))
    labels = torch.tensor([float(row["label"]) for row in rows])
    torch.nn.functional.binary_cross_entropy_with_logits(logits, labels).backward()
    weight = model.module.head.weight
    expected = weight - 0.1 * (weight.grad if optimizer == "sgd" else weight.grad.sign())
    torch.testing.assert_close(load_model("run").module.head.weight, expected, atol=1e-3, rtol=0)


@needs_torch
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("num_hidden):", "num_hidden, layer_count):", "requires layer_count"),
        ("super().__init__()", "pass", "(bag.py, line 8)"),
        ("logits.squeeze(1)", "logits", "torch.float32 of shape (13, 1)"),
        ("logits.squeeze(1)", "logits.squeeze()", "shape (1,), and returned torch.float32 of shape ()"),
        ("logits.squeeze(1)", "logits.squeeze(1).long()", "returned torch.int64"),
        ("logits.squeeze(1)", "(logits,)", "returned tuple"),
        ("logits.squeeze(1)", "logits.squeeze(1).detach()", "no gradient"),
        ("logits.squeeze(1)", "logits.squeeze(1).sigmoid().mul_(2)", "modified by an inplace operation"),
        ("batch.tokens", "batch.token_ids", "no attribute 'token_ids' (bag.py, line 12)"),
        ("def forward", "def predict", '"forward" function'),
        ("nn.Linear(num_hidden, 1)", "nn.LazyLinear(1)", "lazy parameter head.weight"),
        ("nn.Linear(num_hidden, 1)", "nn.Linear(num_hidden, 1).half()", "head.weight is torch.float16"),
        ("nn.Linear(num_hidden, 1)", "nn.Linear(num_hidden, 1).forward", "other logits after its state_dict"),
        ("self.head =", "self.reads_numbers = True; self.head =", "reads_numbers in its class body"),
        ("logits =", "self.register_buffer('cache', batch.tokens); logits =", "forward changes its state_dict"),
    ],
)
def test_an_invalid_module_is_rejected_before_a_run_directory_exists(run_training, old, new, message):
    Path("bag.py").write_text(BAG_SOURCE.replace(old, new))
    run_training(BAG).assert_error("Bag", message)
    assert not Path("run").exists()


@needs_torch
def test_unsupported_settings_are_rejected(run_training, call):
    for engine_name in ("mxnet", "compiled"):
        run_training(BAG, "--engine", engine_name).assert_error("Bag is a PyTorch module", "--engine torch")
    call(reproduce.main, "--out", "run", "--quick", "--models", BAG, "--engine", "compiled").assert_error(
        "Bag is a PyTorch module"
    )
    run_training(BAG, "--dropout", 0.1).assert_error("Bag does not use --dropout")
    assert not Path("run").exists()


@needs_torch
def test_a_module_that_reads_the_padding_gets_a_warning(run_training, caplog):
    Path("bag.py").write_text(BAG_SOURCE.replace(", padding_idx=0", ""))
    assert run_training(BAG).status == 0
    assert "Does it apply batch.mask?" in caplog.text


@needs_torch
def test_derived_equations_are_added_to_the_training_split(run_training):
    assert run_training(BAG, "--out", "plain").status == run_training(BAG, "--derived", 40).status == 0
    plain, derived = (load_checkpoint(RunFolder(path)).optimizer["steps"] for path in ("plain", "run"))
    assert (derived > plain).all()


@needs_torch
def test_inference_keeps_the_input_order_and_limits_the_length(run_training, small_data, monkeypatch):
    assert run_training(GRU, "--dropout", 0.5).status == 0
    model = load_model("run")
    equations = ["sin(x + 2) = sin(2 + x)", "x = x", "x*y = 7*x", "x + 2 = 2"] * 3
    expected = [model.logits([equation])[0] for equation in equations]
    monkeypatch.setattr("nn_tree.models.modules.module_input._MAX_CHUNK_TOKENS", 20)
    monkeypatch.setattr("nn_tree.inference.trained_module._SORT_WINDOW", 7)
    np.testing.assert_allclose(model.logits(equations), expected, atol=1e-5)
    assert model.logits([]).shape == (0,)

    long_side = "x"
    for _ in range(10):
        long_side = f"({long_side})*({long_side})"
    with pytest.raises(InputError, match="2,049 tokens, and a module reads at most 2,048"):
        model.logits([f"{long_side} = 2"])
    Path("long.jsonl").write_text(small_data.read_text() + json.dumps({"equation": f"{long_side} = 2", "label": 0}))
    run_training(GRU, "--data", "long.jsonl", "--out", "long").assert_error("long.jsonl, line 97", "2,049 tokens")

    compute_records, parsed = Verifier(model).compute_records, list(map(parse_equation, equations[:2]))
    assert pickle.loads(pickle.dumps(compute_records))(parsed) == compute_records(parsed)


@needs_torch
def test_a_class_without_a_file_trains_and_has_a_digest_of_its_constants(small_data):
    import torch

    namespace = {"__name__": "__main__", "SCALE": torch.tensor([1.0])}
    exec(BAG_SOURCE.replace("logits.squeeze(1)", "logits.squeeze(1) * SCALE"), namespace)
    module_class = register_model(namespace["Bag"])
    digest = compute_source_digest(module_class)
    run = train_model(Settings.of(model="Bag", data=small_data, epochs=1), "run")
    assert run.config()["sha256"]["model"] == digest
    assert isinstance(load_model(run.path).module, module_class)
    namespace["SCALE"] = torch.tensor([2.0])
    with pytest.raises(InputError, match="the code of Bag has changed"):
        load_model(run.path, model=module_class)


@needs_torch
def test_a_worker_task_uses_one_thread_and_restores_the_count(small_data):
    import torch

    from nn_tree.experiments.tasks import Task, execute_task

    Path("bag.py").write_text(BAG_SOURCE.replace("logits =", "assert torch.get_num_threads() == 1; logits ="))
    settings = Settings.of(model=BAG, data=small_data, epochs=1, engine="torch")
    task = Task(settings, {"data": small_data.read_bytes()}, (), {}, {}, SerializedModel.from_name("Bag"))
    thread_count = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert "best.params" in execute_task(task)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(thread_count)


def test_without_pytorch_a_module_names_the_extra(run_training, call, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "nn_tree.models.modules.transformer", raising=False)
    save_weights("saved.params", {"transformer_head.weight": np.ones(1, np.float32)}, {"Symbol_x": 0})
    for outcome in (
        run_training(BAG),
        run_training("transformer"),
        call(verify.main, "--run", "saved.params", "x = x"),
    ):
        outcome.assert_error('pip install ".[torch]"', status=1)
    assert not Path("run").exists()


def test_help_and_default_plans_do_not_import_pytorch(run_python):
    program = """
import contextlib, sys
from nn_tree import reproduce, train
from nn_tree.experiments.plan import Plan
import nn_tree.experiments.reproduction
for command in (train, reproduce):
    with contextlib.suppress(SystemExit):
        command.main(["--help"])
assert train.main(["--model", "unknown"]) == 2
assert Plan().list_rows()
assert "torch" not in sys.modules
"""
    result = run_python("-c", program)
    assert result.returncode == 0, result.stderr
    assert "treeTransformer" in result.stdout
