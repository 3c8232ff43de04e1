import json
import math
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from neural_algonometry import PAPER_FUNCTIONS, Function, current_functions, explain, parse_equation, use_functions
from neural_algonometry.common.bundled_data import HARD_SET
from neural_algonometry.common.errors import InputError
from neural_algonometry.formats.files import read_examples
from neural_algonometry.formats.parsing import parse_expression
from nn_tree import Plan, Settings, Verifier, complete, draw, evaluate, load_model, train, train_model, verify
from nn_tree.engines.engine_registry import FAST_ENGINE
from nn_tree.experiments.manifest import Manifest
from nn_tree.experiments.reproduction import _build_spec
from nn_tree.experiments.store import RunStore
from nn_tree.inference.ranking import Ranker
from nn_tree.inference.records import Verification
from nn_tree.models.params_file import load_weights, save_weights
from nn_tree.models.values.error_bounds import BallArray
from nn_tree.models.values.serialization import serialize_approximants
from nn_tree.models.values.states import Interpreter
from nn_tree.models.values.value_tree import valueTree
from nn_tree.models.values.value_tree_fitting import fit_approximants

DATA = HARD_SET.parent
DECLARATION = """
import math
from neural_algonometry import PAPER_FUNCTIONS, Function
functions = PAPER_FUNCTIONS.only("sin", "tan").plus(Function("erf", 1, math.erf), Function("hyp", 2, math.hypot))
"""
ODD = "erf(-x) = -erf(x)"


@pytest.fixture(autouse=True)
def _restore_default_functions():
    with use_functions(PAPER_FUNCTIONS):
        yield


@pytest.fixture(scope="module")
def functions_directory(tmp_path_factory, small_data):
    """A directory with functions.py, and data.jsonl, which uses them."""
    directory = tmp_path_factory.mktemp("own")
    (directory / "functions.py").write_text(DECLARATION)
    text = small_data.read_text()
    (directory / "data.jsonl").write_text(text + text.replace("tan(", "erf(").replace("sin(", "hyp(y, "))
    return directory


@pytest.fixture(scope="module")
def custom_run(functions_directory, tiny):
    flags = [
        "--data",
        functions_directory / "data.jsonl",
        "--functions",
        functions_directory / "functions.py",
        "--out",
        functions_directory / "run",
    ]
    assert train.main([*tiny[2:], *map(str, flags)]) == 0
    return functions_directory / "run"


@pytest.mark.parametrize("model", ["lstmTreeInpOut", "lstmSequence"])
def test_every_engine_gives_a_network_the_blocks_of_its_set(model, engine, functions_directory, tmp_path):
    with use_functions(functions_directory / "functions.py"):
        settings = Settings.of(
            model=model, data=functions_directory / "data.jsonl", num_hidden=6, epochs=1, engine=engine
        )
        directory = train_model(settings, tmp_path)
    trained = load_model(directory)
    if model == "lstmSequence":  # the start, brackets, comma and `=`, and seven functions
        assert trained.weights[f"{model}_Syntax_i2h_weight"].shape == (6, 12)
    else:
        assert {name.split("_")[1] for name in trained.weights} & {"erf", "hyp", "sin", "cos"} == {"erf", "hyp", "sin"}
    functions = trained.resolve_functions()
    equations = [parse_equation(text, functions=functions) for text in ("erf(x) = hyp(x, y)", "sin(x) = hyp(x, y)")]
    logits = trained.logits(equations)
    assert logits[0] != logits[1]
    assert trained.to_engine(engine).logits(equations) == pytest.approx(logits, abs=1e-4)


def test_a_run_and_its_params_file_predict_without_the_functions_file(functions_directory, custom_run, call, tmp_path):
    save_weights(tmp_path / "bare.params", load_weights(custom_run / "best.params"))
    expected = json.loads(
        call(verify.main, "--run", custom_run, "--functions", functions_directory / "functions.py", "--json", ODD).out
    )
    assert expected["verdict"] == "true"
    for run in (custom_run, tmp_path / "bare.params"):
        record = json.loads(call(verify.main, "--run", run, "--json", ODD).out)
        assert record["probability"] == expected["probability"]
        assert record["evidence"].startswith("cannot judge")
    assert call(evaluate.main, "--run", custom_run, "--data", functions_directory / "data.jsonl").status == 0
    assert "_ = " in call(complete.main, "--run", custom_run, "erf(_) = erf(x)").out
    assert current_functions() == PAPER_FUNCTIONS


def test_no_model_disagrees_with_an_oracle_that_cannot_judge():
    use_functions(Function("erf"))
    assert not Verification.from_evidence(explain(ODD), 0.99, None).disagrees


def test_draw_takes_functions(functions_directory, call, tmp_path):
    plot_path = tmp_path / "network.svg"
    assert (
        call(
            draw.main, "hyp(x, y) = x", "--network", plot_path, "--functions", functions_directory / "functions.py"
        ).status
        == 0
    )
    assert "hyp" in plot_path.read_text()


def test_a_model_reports_an_unsupported_function(custom_run, finished_run):
    use_functions(Function("erf", 1, math.erf))
    candidates = [parse_expression("x"), parse_expression("erf(x)"), parse_expression("cos(x)")]
    for run, function in ((None, "erf"), (finished_run, "erf"), (custom_run, "cos")):
        verifier = Verifier(run)
        assert verifier.verify(f"{function}(x) = x").reason == f"the network has no block for {function}"
        blanks = [parse_equation(text, allow_blank=True) for text in ("sin(_) = x", f"{function}(_) = x")]
        readable, unreadable = Ranker(verifier.model, candidates).score_blanks(blanks)
        assert np.isnan(readable).tolist() == [each.func == function for each in candidates]
        assert np.isnan(unreadable).all()


def test_a_run_rejects_different_functions(functions_directory, custom_run, finished_run, tiny, call, tmp_path):
    run, other = shutil.copytree(custom_run, tmp_path / "run"), tmp_path / "other.py"
    resume = train.main, "--resume", "--out", run, "--data", functions_directory / "data.jsonl"
    assert call(*resume, "--functions", functions_directory / "functions.py").status == 0
    call(*resume).assert_error("a block for erf", "--functions")
    other.write_text(DECLARATION.replace("math.erf", "math.erfc"))
    call(*resume, "--functions", other).assert_error("other values")
    other.write_text(DECLARATION.replace("2, math.hypot", "1, math.hypot"))
    call(verify.main, "--run", run, "--functions", other, ODD).assert_error("arity 2 for hyp")
    call(train.main, *tiny, "--init", run, "--out", tmp_path / "new").assert_error("a block for erf")
    call(train.main, "--resume", "--out", finished_run, "--functions", other).assert_error("drop --functions")


def test_a_reproduction_carries_its_functions_to_a_worker_and_mixes_no_tables(functions_directory, tmp_path):
    plan = Plan(parts=["table2"], models=["majority"], data=functions_directory / "data.jsonl", engine=FAST_ENGINE)
    with use_functions(functions_directory / "functions.py"), ProcessPoolExecutor(1, get_context("spawn")) as worker:
        store, (row,) = RunStore(tmp_path, None, None), plan.list_rows()
        store.execute_missing([(row.settings, ())], worker)
        assert not store.failures
        directory, spec = store.get_run_directory(row.settings), _build_spec("table2", plan, store)
    assert directory.config()["functions"]["arities"]["hyp"] == 2
    manifest, table = Manifest(tmp_path, force=False), tmp_path / "table2.md"
    manifest.write_part("table2", spec, {table: b""})
    use_functions([Function("erf", 1, math.erfc), Function("hyp", 2)])
    store = RunStore(tmp_path, None, None)
    assert store.get_run_directory(row.settings).path != directory.path
    with pytest.raises(InputError, match="made with other functions"):
        manifest.check_conflicts({"table2": _build_spec("table2", plan, store)}, {"table2": [table]})


def _compute_bounded_root(x):
    assert x < 150
    return math.sqrt(x)


@pytest.mark.parametrize("compute", [math.erf, _compute_bounded_root, lambda x: max(x, 0.0), np.log1p])
def test_value_tree_learns_a_callable_as_a_black_box(compute):
    use_functions(PAPER_FUNCTIONS.only().plus(function := Function("own", 1, compute)))
    inputs = np.array([-0.4, 0, 0.3, 1.7, 20])
    learned = Interpreter(fit_approximants([], 3000, None, 0)).apply_function("own", BallArray.from_exact(inputs))
    known = np.isfinite(true := function.evaluate(inputs))
    assert not learned.is_fallback[known].any()
    assert learned.value[known] == pytest.approx(true[known], abs=1e-6)


def test_value_tree_learns_a_bare_name_from_the_training_equations(tmp_path, caplog):
    use_functions(PAPER_FUNCTIONS.only().plus(Function("erf"), Function("other")))
    rows = [{"equation": f"erf({x / 50:.2f}) = {math.erf(x / 50):.2f}", "label": 1} for x in range(1, 101)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    blocks = fit_approximants(read_examples(tmp_path / "rows.jsonl"), 0, None, 0)
    assert Interpreter(blocks).apply_function("erf", BallArray.from_exact([0.77])).value == pytest.approx(
        math.erf(0.77), abs=0.01
    )
    assert [record.args[0] for record in caplog.records] == ["other"]


def test_value_tree_keeps_equal_inputs_of_a_binary_function_equal_and_others_apart(small_data):
    use_functions(PAPER_FUNCTIONS.only("sin", "cos", "tan").plus(Function("f", 2)))
    model = valueTree.fit(read_examples(small_data), [], seed=0)
    others = [parse_equation(f"f(x + x, y) = f({inputs})") for inputs in ("2*x, y", "2*x, x", "y, 2*x")]
    assert (model.logits(others) > 0).tolist() == [True, False, False]


def test_600_measured_values_of_erf_decide_its_identities():
    """The pretrained model, whose equations held no erf, gives the head and the other blocks, which are slow to fit."""
    pretrained = load_model().weights

    def compute_accuracy(erf):
        use_functions(PAPER_FUNCTIONS.only().plus(erf))
        arrays = serialize_approximants({"erf": fit_approximants([], 0, None, seed=0)["erf"]})
        use_functions(erf)
        model = valueTree({**pretrained, **{f"valueTree_{name}": array for name, array in arrays.items()}})
        held_out = read_examples(DATA / "erf_identities.jsonl")
        assert sum(row.label for row in held_out) == len(held_out) / 2 == 60
        return np.mean((model.logits([row.equation for row in held_out]) > 0) == [row.label for row in held_out])

    assert compute_accuracy(Function("erf", table=DATA / "erf.csv")) >= 0.95
    assert compute_accuracy(Function("erf")) <= 0.6
