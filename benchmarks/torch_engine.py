"""The PyTorch engine beside the PyTorch baseline and the compiled engine, by hidden size and batch size.

One case runs as `python -m benchmarks.torch_engine FILE NUM_HIDDEN BATCH_SIZE`, and prints its throughputs as JSON.
"""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from neural_algonometry.common.bundled_data import PAPER_SCALE_SET

from .processes import run_module
from .tables import Row
from .workspace import Workspace

_EQUATION_COUNTS = {  # by hidden size, then by batch size
    50: {1: 300, 128: 5_120, 512: 5_120},
    256: {1: 100, 128: 1_024, 512: 2_048},
    1_024: {128: 256},
}
_TARGET_SECONDS, _MAX_EPOCHS = 4.0, 9
_LEARNING_RATE = 0.01  # the baseline's


def benchmark_torch_engine(workspace: Workspace) -> Iterator[Row]:
    """Training `lstmTree` on the paper-scale set, in equations per CPU second of the median warm epoch."""
    if not find_spec("torch"):
        yield {"Skipped": 'This part needs PyTorch in the same environment: `pip install ".[torch]"`'}
        return
    for num_hidden in (50,) if workspace.quick else _EQUATION_COUNTS:
        for batch_size, count in _EQUATION_COUNTS[num_hidden].items():
            limit = workspace.scale_size(count)
            data = workspace.sample_file(PAPER_SCALE_SET, limit=limit, suffix=".json", symbolic=True)
            baseline, torch, compiled = run_module(__name__, data.path, num_hidden, batch_size).result
            yield {
                "Hidden size": num_hidden,
                "Batch": batch_size,
                "Baseline": baseline,
                "`torch`": torch,
                "`compiled`": compiled,
                "`torch` / baseline": torch / baseline,
                "`compiled` / `torch`": compiled / torch,
            }


def _measure_throughputs(path: Path, num_hidden: int, batch_size: int) -> list[float]:
    """Return the throughputs of the baseline, the PyTorch engine and the compiled engine. None includes set-up."""
    from neural_algonometry import paper_vocabulary, read_examples
    from nn_tree import lstmTree
    from nn_tree.engines.backend import TrainingSpec
    from nn_tree.engines.engine_registry import FAST_ENGINE, TORCH_ENGINE, get_engine

    from . import torch_lstm

    examples = read_examples(path)
    spec = TrainingSpec(lstmTree(num_hidden=num_hidden), paper_vocabulary(), examples, (), batch_size, shuffle=True)

    def prepare_engine(engine_name: str) -> Callable[[], object]:
        backend = get_engine(engine_name).create_backend(spec)
        return lambda: backend.train_epoch(0, [_LEARNING_RATE] * backend.step_count, lambda step_count: None)

    baseline = torch_lstm.prepare_training(torch_lstm.read_equations(path), batch_size, num_hidden)
    durations = _time_alternately([baseline, prepare_engine(TORCH_ENGINE)])
    del baseline
    gc.collect()  # each model takes 2 GB at hidden size 1,024
    durations += _time_alternately([prepare_engine(FAST_ENGINE)])
    return [len(examples) / seconds for seconds in durations]


def _time_alternately(trainers: Sequence[Callable[[], object]]) -> list[float]:
    """Return the median CPU seconds of an epoch of each of `trainers`. They alternate, so that drift affects all."""

    def time_epoch(train_epoch: Callable[[], object]) -> float:
        start_time = time.process_time()
        train_epoch()
        return time.process_time() - start_time

    warm_up_seconds = sum(map(time_epoch, trainers))
    epoch_count = min(max(round(_TARGET_SECONDS / warm_up_seconds), 1), _MAX_EPOCHS)
    rounds = [list(map(time_epoch, trainers)) for _ in range(epoch_count)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


if __name__ == "__main__":
    print(json.dumps(_measure_throughputs(Path(sys.argv[1]), *map(int, sys.argv[2:]))))
