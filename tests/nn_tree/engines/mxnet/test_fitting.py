"""`fit` and `save_run`: reproducibility, divergence, staged saving and argument validation."""

import numpy as np
import pytest

from neural_algonometry import InputError, buildNNTree, encode_equations, readBlockJsonEquations
from neural_algonometry.common.errors import UserFacingError
from nn_tree import (
    Accuracy,
    BucketEqIteratorInpOut,
    RunFolder,
    TreeBucketingModule,
    load_model,
    lstmTree,
    mx,
    nnTreeInpOutMSE,
    save_run,
    sym_gen,
)
from tests.nn_tree.harness import VOCAB, assert_same_weights, create_iterator, generate_rows, get_module_weights

pytestmark = pytest.mark.needs_mxnet


def fit_module(batches, **options):
    module = TreeBucketingModule(sym_gen, batches.default_bucket_key)
    module.fit(batches, **{"optimizer": "adam", "num_epoch": 2, "seed": 1, **options})
    return module


def read_files(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture(scope="module")
def data(small_data):
    return readBlockJsonEquations(small_data, containsNumeric=False)


@pytest.fixture(scope="module")
def batches(data):
    return create_iterator(lstmTree, data.trainEquations, data.trainLabels, 16, shuffle=True)


@pytest.mark.parametrize("dropout", [0.0, 0.3])
def test_one_seed_gives_one_run_on_a_reused_iterator(dropout):
    batches = create_iterator(lstmTree, *generate_rows(lstmTree, 24), 4, shuffle=True, dropout=dropout)
    expected = get_module_weights(fit_module(batches))
    next(batches)
    assert_same_weights(get_module_weights(fit_module(batches)), expected)


def test_two_fits_use_the_bucket_order_of_one_longer_fit(batches):
    module = fit_module(batches, num_epoch=1)
    expected = get_module_weights(fit_module(batches))
    module.fit(batches, optimizer="adam", num_epoch=1)
    assert_same_weights(get_module_weights(module), expected)


def test_a_diverging_fit_stops_and_is_not_saved(data, tmp_path):
    batches = create_iterator(nnTreeInpOutMSE, *generate_rows(nnTreeInpOutMSE, 64), 8)
    module = TreeBucketingModule(sym_gen, batches.default_bucket_key)
    with pytest.raises(UserFacingError, match=r"diverged in epoch \d+.*lower learning_rate"):
        module.fit(batches, optimizer="sgd", optimizer_params={"learning_rate": 500}, num_epoch=50, seed=1)
    assert len(module.history) < 50
    with pytest.raises(InputError, match="module diverged"):
        save_run(tmp_path / "run", module, data)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("failure", [InputError, OSError, KeyboardInterrupt, "nan"])
def test_a_failed_save_leaves_the_previous_run_unchanged(batches, data, tmp_path, monkeypatch, failure):
    def raise_failure(*_args, **_options):
        raise failure

    module = fit_module(batches)
    save_run(tmp_path, module, data)
    expected = read_files(tmp_path)
    if failure == "nan":
        module.set_params({name: weight * np.nan for name, weight in get_module_weights(module).items()})
    else:
        monkeypatch.setattr("nn_tree.training.module_export.evaluate_saved_weights", raise_failure)
    with pytest.raises(InputError if failure == "nan" else failure):
        save_run(tmp_path, module, data)
    assert read_files(tmp_path) == expected
    assert load_model(RunFolder(tmp_path)).name == "lstmTree"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("optimizer", "adma"),
        ("optimizer", mx.optimizer.Adam),
        ("optimizer_params", 0.1),
        ("optimizer_params", {"lr": 0.1}),
        ("optimizer_params", {"learning_rate": "0.1"}),
        ("num_epochs", 2),
        ("num_epoch", "2"),
        ("num_epoch", 2.5),
        ("seed", "one"),
        ("eval_data", [1]),
        ("eval_metric", Accuracy),
        ("eval_metric", "acuracy"),
        ("initializer", "xavier"),
        ("epoch_end_callback", 3),
    ],
)
def test_fit_names_an_invalid_argument(batches, name, value):
    with pytest.raises(InputError, match=name):
        fit_module(batches, **{name: value})


@pytest.mark.parametrize("name", ["enEquations", "eqTreeList", "batch_size", "labels", "vocabSize", "seed"])
@pytest.mark.parametrize("value", [None, "text", ["text"], VOCAB])
def test_the_iterator_names_an_invalid_argument(data, name, value):
    equations = data.trainEquations[:1]
    arguments = {
        "enEquations": encode_equations(equations, VOCAB)[0],
        "eqTreeList": [buildNNTree(lstmTree, equations[0], 4, None, 4, 0.0)],
        "batch_size": 1,
        "labels": [1.0],
        "vocabSize": len(VOCAB),
    }
    with pytest.raises(InputError, match=name):
        BucketEqIteratorInpOut(**{**arguments, name: value})


def test_the_module_and_save_run_name_an_invalid_argument(batches, data, tmp_path):
    module = fit_module(batches)
    for name, function, args in [
        ("sym_gen", TreeBucketingModule, (lstmTree.__name__, batches.default_bucket_key)),
        ("default_bucket_key", TreeBucketingModule, (sym_gen, batches)),
        ("train_data", module.fit, (data,)),
        ("eval_data", module.predict, (data.testEquations,)),
        ("eval_metric", module.score, (batches, [Accuracy])),
        ("out", save_run, (module, tmp_path, data)),
        ("module", save_run, (tmp_path, data, module)),
        ("data", save_run, (tmp_path, module, batches)),
    ]:
        with pytest.raises(InputError, match=f"^{name} must"):
            function(*args)
