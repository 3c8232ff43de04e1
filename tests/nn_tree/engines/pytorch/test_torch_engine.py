"""What is specific to the PyTorch engine: devices, global state, and installations without PyTorch."""

import json
import shutil
import sys

import numpy as np
import pytest

from neural_algonometry import InputError
from nn_tree import RunFolder, Settings, Verifier, create_torch_module, load_model, lstmTree, train
from nn_tree.engines.engine_registry import FAST_ENGINE, TORCH_ENGINE
from nn_tree.runs.migrations import migrate_run_identity
from nn_tree.training.run_config import record_engine_change, resolve_engine_name, restore_device
from tests.nn_tree.engines import engine_driver
from tests.nn_tree.harness import assert_same_weights, generate_rows


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def gpu_run(finished_run, tmp_path):
    """An unfinished run whose config says that it started with `--device cuda`."""
    run = RunFolder(shutil.copytree(finished_run, tmp_path / "run"))
    run.results_file.unlink()
    config = run.config() | {"engine": TORCH_ENGINE}
    config["settings"] |= {"engine": None, "device": "cuda"}
    run.config_file.write_text(json.dumps(config))
    return run


def test_a_gpu_with_another_engine_is_rejected(call):
    call(train.main, "--device", "cuda", "--engine", FAST_ENGINE).assert_error("--device cuda needs --engine torch")


def test_only_a_gpu_selects_the_engine():
    assert [Settings.of(device=name).requested_engine for name in ("cpu", "cuda", "mps")] == [None, "torch", "torch"]


def test_the_device_is_not_part_of_the_digest_of_a_run():
    defaults = vars(Settings())
    assert "device" not in migrate_run_identity(defaults | {"device": "cuda"}, defaults)


@pytest.mark.parametrize("flags", [("--engine", TORCH_ENGINE), ("--device", "cuda")])
def test_without_pytorch_the_error_names_the_extra(call, monkeypatch, flags):
    monkeypatch.setitem(sys.modules, "torch", None)
    call(train.main, *flags, "--data", "never read.jsonl").assert_error('pip install ".[torch]"', status=1)
    for use_torch in (create_torch_module, lambda model: model.to_engine(TORCH_ENGINE)):
        with pytest.raises(ImportError, match=r"\.\[torch\]"):
            use_torch(load_model("pretrained-lstm"))


@pytest.mark.needs_torch
@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_an_unavailable_device_is_rejected_before_the_data_is_read(torch, call, monkeypatch, device):
    for module in (torch.cuda, torch.backends.mps):
        monkeypatch.setattr(module, "is_available", lambda: False)
    call(train.main, "--device", device, "--data", "never read.jsonl").assert_error(f"--device {device} is not")


@pytest.mark.needs_torch
def test_a_resumed_run_keeps_its_device_unless_another_is_requested(torch, monkeypatch, gpu_run):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    settings = restore_device(Settings.of(), gpu_run)
    assert (settings.device, resolve_engine_name(settings, gpu_run)) == ("cuda", TORCH_ENGINE)
    assert restore_device(Settings.of(engine=FAST_ENGINE), gpu_run).device is None
    record_engine_change(gpu_run, TORCH_ENGINE, 100, restore_device(Settings.of(device="cpu"), gpu_run))
    assert gpu_run.config()["settings"]["device"] == "cpu"
    assert [entry["device"] for entry in gpu_run.config()["earlier_engines"]] == ["cuda"]


@pytest.mark.needs_torch
def test_a_run_from_a_gpu_resumes_on_the_cpu_with_a_warning(torch, monkeypatch, call, gpu_run, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    outcome = call(train.main, "--resume", "--out", gpu_run.path)
    assert outcome.status == 0, outcome.err
    assert "cuda device, which is not available here" in caplog.text


@pytest.mark.needs_torch
def test_training_starts_from_the_compiled_weights_and_restores_global_state(torch):
    def read_global_state():
        return torch.get_rng_state().tolist(), torch.get_num_threads(), sys.float_info.min / 2

    def raise_interrupt(step_count):
        raise KeyboardInterrupt

    network, rows, thread_count = (
        lstmTree(num_hidden=4, dropout=0.5),
        generate_rows(lstmTree, 4),
        torch.get_num_threads(),
    )
    torch.set_num_threads(2)
    try:
        expected_state = read_global_state()
        backend, compiled = (
            engine_driver.create_backend(name, network, None, *rows, seed=3) for name in (TORCH_ENGINE, FAST_ENGINE)
        )
        assert_same_weights(backend.get_weights(), compiled.get_weights())
        backend.evaluate_dev_split()
        with pytest.raises(KeyboardInterrupt):
            backend.train_epoch(0, [0.01] * backend.step_count, raise_interrupt)
        assert read_global_state() == expected_state
    finally:
        torch.set_num_threads(thread_count)


@pytest.mark.needs_torch
def test_states_and_completions_match_the_default_engine():
    verifier, expressions = Verifier("pretrained-lstm"), ["x", "sin(x + y)*2", "0.5"]

    def compute_results():
        completions = verifier.complete("sin(x + _) = sin(x)", top=3)
        return verifier.embed(expressions), [completion.filled.probability for completion in completions]

    expected = compute_results()
    verifier.model = verifier.model.to_engine(TORCH_ENGINE)
    for actual_values, expected_values in zip(compute_results(), expected, strict=True):
        np.testing.assert_allclose(actual_values, expected_values, rtol=0, atol=1e-5)


def test_a_model_that_is_not_a_network_rejects_a_device(call):
    call(train.main, "--model", "majority", "--device", "cuda").assert_error("does not use --device")
    with pytest.raises(InputError, match="device must be one of cpu, cuda, mps"):
        Settings.of(device="gpu")
