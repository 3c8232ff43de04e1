"""A model's user-defined functions are available to its callers, and never change the default function set."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import nn_tree
from neural_algonometry import (
    PAPER_FUNCTIONS,
    Function,
    InputError,
    current_functions,
    isCorrect,
    paper_vocabulary,
    parse_equation,
    use_functions,
)
from nn_tree import Verifier, load_model, lstmTreeInpOutMSE, save_weights
from tests.nn_tree.harness import HIDDEN_SIZE, create_fixed_weights

ODD_FUNCTIONS = PAPER_FUNCTIONS.plus(Function("wave", 1, math.erf))
EVEN_FUNCTIONS = PAPER_FUNCTIONS.plus(Function("wave", 1, math.cos))
IS_ODD, IS_EVEN = "wave(-x) = -wave(x)", "wave(-x) = wave(x)"


@pytest.fixture(scope="module")
def params_path(tmp_path_factory):
    """The weights of an untrained network that has a layer for `wave`."""
    path = tmp_path_factory.mktemp("wave") / "model.params"
    with use_functions(ODD_FUNCTIONS):
        save_weights(path, create_fixed_weights(lstmTreeInpOutMSE(num_hidden=HIDDEN_SIZE)), paper_vocabulary())
    return path


def test_loading_does_not_change_the_default_functions(params_path):
    assert "wave" in load_model(params_path).functions
    assert current_functions() == PAPER_FUNCTIONS
    assert "wave" not in lstmTreeInpOutMSE(num_hidden=HIDDEN_SIZE).functions
    with pytest.raises(InputError, match="wave"):
        parse_equation(IS_ODD)


def test_every_entry_point_parses_the_function_names_of_the_model(params_path, tmp_path):
    model, verifier = load_model(params_path), Verifier(params_path)
    probability = verifier.verify(IS_ODD).probability
    assert model.probabilities([IS_ODD]).tolist() == [probability]
    assert (model.logits([IS_ODD])[0] > 0) == (probability > 0.5)
    assert np.isfinite(model.values(["wave(0.50)"])).all()
    assert nn_tree.embed(["wave(x)"], params_path).tolist() == verifier.embed(["wave(x)"]).tolist()
    (completion,) = verifier.complete("wave(x) = _", candidates=["wave(y)"])
    assert str(completion.candidate) == "wave(y)"
    (neighbour,) = nn_tree.nearest_neighbours("wave(x)", model, pool=["wave(2*x)"])
    assert str(neighbour.expression) == "wave(2*x)"
    assert nn_tree.turning_point(IS_ODD, model).original.probability == pytest.approx(probability)
    (curve,) = nn_tree.learned_functions(model, "wave")
    assert np.isfinite(curve.learned).all() and np.isnan(curve.true).all()
    (tmp_path / "data.jsonl").write_text(json.dumps({"equation": IS_ODD, "label": 1}))
    assert nn_tree.evaluate_file(tmp_path / "data.jsonl", params_path)[1].figures["count"] == 1
    assert current_functions() == PAPER_FUNCTIONS


def test_a_verifier_uses_the_default_functions_of_its_creation_or_call(params_path):
    with use_functions(ODD_FUNCTIONS):
        verifier, fixed_verifier = Verifier(params_path), Verifier(params_path, functions=ODD_FUNCTIONS)
    assert verifier.verify(IS_ODD)
    with use_functions(EVEN_FUNCTIONS):
        assert verifier.verify(IS_EVEN)
        assert fixed_verifier.verify(IS_EVEN).verdict == "false"


def test_a_conflicting_arity_is_rejected(params_path):
    with pytest.raises(InputError, match="arity 1 for wave, which now has arity 2"):
        load_model(params_path, functions=PAPER_FUNCTIONS.plus(Function("wave", 2)))


@pytest.mark.parametrize("uses_default", [True, False], ids=["use_functions", "keyword"])
def test_two_threads_parse_judge_and_verify_with_different_functions(params_path, uses_default):
    barrier, round_count = Barrier(2, timeout=60), 10

    def collect_verdicts(functions):
        keywords, verdicts = {} if uses_default else {"functions": functions}, []
        with use_functions(functions if uses_default else None):
            verifier = Verifier(params_path, **keywords)
            for _ in range(round_count):
                barrier.wait()
                trees = [parse_equation(text, **keywords) for text in (IS_ODD, IS_EVEN)]
                verifications = verifier.verify_all([IS_ODD, IS_EVEN])
                assert all(verification.probability is not None for verification in verifications)
                verdicts += [list(map(isCorrect, trees)), list(map(bool, verifications))]
        return verdicts

    with ThreadPoolExecutor(2) as executor:
        odd_verdicts, even_verdicts = executor.map(collect_verdicts, [ODD_FUNCTIONS, EVEN_FUNCTIONS])
    assert odd_verdicts == [[True, False]] * 2 * round_count
    assert even_verdicts == [[False, True]] * 2 * round_count
