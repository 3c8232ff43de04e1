import pickle
from itertools import islice

import numpy as np
import pytest

from neural_algonometry import parse_equation
from neural_algonometry.common.bundled_data import PAPER_SCALE_SET
from neural_algonometry.datasets.vocabulary import paper_vocabulary
from neural_algonometry.frontend import batch_processing as answering
from nn_tree import Verifier
from nn_tree.inference.trained_network import TrainedNetwork
from nn_tree.models.registry import get_model_class
from nn_tree.models.traced_network import TracedNetwork
from nn_tree.verify import main
from tests.nn_tree.harness import NETWORK_CLASSES


def test_worker_output_is_identical_to_single_process_output(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(answering, "_BATCH_CHARACTERS", 1000)
    path = tmp_path / "rows.jsonl"
    with PAPER_SCALE_SET.open() as rows:
        path.write_text("".join(islice(rows, 300)))
    outputs = []
    for workers in ("1", "2"):
        assert main(["--file", str(path), "--json", "--workers", workers]) == 0
        outputs.append(capsys.readouterr().out.splitlines())
    assert len(outputs[0]) == 300
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("name", [network_class.registered_name for network_class in NETWORK_CLASSES])
def test_every_network_can_be_sent_to_a_worker(name):
    vocab = paper_vocabulary()
    network = get_model_class(name)(num_hidden=4)
    rng = np.random.default_rng(0)
    parameters = TracedNetwork(network, len(vocab)).parameters.items()
    weights = {network.prefix + key: rng.random(value.shape, np.float32) for key, value in parameters}
    answers = Verifier(TrainedNetwork(network, vocab, weights)).compute_records
    equations = [parse_equation("sin(x) + 1 = 2*x")]
    (answer,) = pickle.loads(pickle.dumps(answers))(equations)
    assert answer["probability"] is not None
    assert [answer] == answers(equations)
