import numpy as np
import pytest

import nn_tree
from neural_algonometry import InputError, paper_vocabulary, parse_equation
from nn_tree import load_model, load_weights, lstmTreeInpOutMSE, nnTree, save_weights
from tests.nn_tree.harness import (
    HIDDEN_SIZE,
    NETWORK_CLASSES,
    assert_same_weights,
    create_bound_module,
    create_fixed_weights,
    create_iterator,
    generate_rows,
    get_module_weights,
    predict_outputs,
)

ONE = [parse_equation("x = x")]
IN_A_NEW_PROCESS = """
import sys
import numpy as np
from nn_tree import load_model, lstmTreeInpOutMSE as kind
from tests.nn_tree.harness import create_bound_module, create_iterator, generate_rows
from tests.nn_tree.harness import get_module_weights, predict_outputs

batches = create_iterator(kind, *generate_rows(kind, 20), 4)
module = create_bound_module(batches)
module.set_params(load_model(sys.argv[1]).weights)
np.savez(sys.argv[2], predictions=predict_outputs(module, batches), **get_module_weights(module))
"""


@pytest.fixture(scope="module")
def weights():
    return create_fixed_weights(nnTree(num_hidden=HIDDEN_SIZE))


@pytest.mark.needs_mxnet
def test_a_new_process_has_every_parameter_and_prediction_though_a_tiny_bucket_ran_last(tmp_path, run_python):
    batches = create_iterator(lstmTreeInpOutMSE, *generate_rows(lstmTreeInpOutMSE, 20), 4)
    module = create_bound_module(batches)
    untrained = predict_outputs(module, batches)
    module.fit(batches, optimizer="adam", num_epoch=1)
    module.fit(create_iterator(lstmTreeInpOutMSE, ONE), num_epoch=1)
    save_weights(tmp_path / "model.params", get_module_weights(module))

    result = run_python("-c", IN_A_NEW_PROCESS, tmp_path / "model.params", tmp_path / "loaded.npz")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    with np.load(tmp_path / "loaded.npz") as loaded:
        assert_same_weights(loaded, {"predictions": predict_outputs(module, batches), **get_module_weights(module)})
        assert (loaded["predictions"] != untrained).all()


@pytest.mark.parametrize("kind", NETWORK_CLASSES)
def test_the_model_is_inferred_from_names_and_shapes(kind, tmp_path):
    save_weights(tmp_path / "any name", create_fixed_weights(kind(num_hidden=HIDDEN_SIZE)))
    model = load_model(tmp_path / "any name")
    assert (type(model.network), model.network.num_hidden) == (kind, HIDDEN_SIZE)


@pytest.mark.needs_mxnet
def test_files_are_compatible_with_mxnet_in_both_directions(weights, tmp_path):
    mx = nn_tree.mx
    save_weights(tmp_path / "ours.params", weights, paper_vocabulary())
    mx.nd.save(str(tmp_path / "plain.params"), mx.nd.load(str(tmp_path / "ours.params")))
    assert_same_weights(load_weights(tmp_path / "plain.params"), weights)
    with pytest.raises(InputError, match="checksum"):
        load_weights(tmp_path / "plain.params", needs_checksum=True)


def test_every_changed_byte_and_truncation_is_detected(tmp_path):
    path = tmp_path / "small.params"
    save_weights(path, {"a": np.float32([1, 2]), "b": np.float32([[3]])})
    content = path.read_bytes()
    for offset in range(len(content)):
        for damaged in (content[:offset], content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"small\.params"):
                load_weights(path, needs_checksum=True)


def test_the_checksum_is_validated_without_a_vocabulary(weights, tmp_path):
    path = tmp_path / "model.params"
    save_weights(path, weights)
    content = bytearray(path.read_bytes())
    content[content.index(weights["nnTree_sin_i2h_weight"].tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="checksum"):
        load_model(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nnTree_sin_i2h_bias": None}, "missing parameters: nnTree_sin_i2h_bias"),
        ({"nnTree_Const_i2h_weight": None}, "missing parameters: .*nnTree_Const_i2h_weight"),
        ({"nnTree_gamma_i2h_bias": np.ones(8)}, "unknown parameters: nnTree_gamma_i2h_bias"),
        ({"nnTree_sin_i2h_bias": np.ones(9)}, "wrongly shaped parameters: nnTree_sin_i2h_bias"),
        ({"nnTree_Const_i2h_weight": np.ones((8, 3))}, "3 terminals are not the authors' 29"),
        ({"nnTree_sin_i2h_bias": np.full(8, np.nan)}, "NaN"),
        ({"conv0_weight": np.ones(2)}, "not the weights of any model"),
    ],
)
def test_weights_that_match_no_model_are_rejected(weights, tmp_path, change, message):
    save_weights(tmp_path / "odd.params", {name: v for name, v in {**weights, **change}.items() if v is not None})
    with pytest.raises(InputError, match=rf"odd\.params: .*{message}"):
        load_model(tmp_path / "odd.params")


@pytest.mark.needs_mxnet
def test_unnamed_arrays_are_rejected(tmp_path):
    mx = nn_tree.mx
    mx.nd.save(str(tmp_path / "list.params"), [mx.nd.ones(2)])
    with pytest.raises(InputError, match="no named parameters"):
        load_weights(tmp_path / "list.params")


REVERSED = {name: code for code, name in enumerate(reversed(paper_vocabulary()))}


def test_the_vocabulary_is_saved_with_the_weights(weights, tmp_path):
    path = tmp_path / "model.params"
    save_weights(path, weights, REVERSED)
    save_weights(path, load_weights(path))
    assert load_model(path).vocab == REVERSED
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="truncated"):
        load_model(path)


@pytest.mark.needs_mxnet
def test_a_module_rejects_the_weights_of_another_vocabulary(weights, tmp_path):
    save_weights(tmp_path / "model.params", weights, REVERSED)
    with pytest.raises(InputError, match="another vocabulary"):
        create_bound_module(create_iterator(nnTree, ONE)).load_params(tmp_path / "model.params")


def test_a_network_is_built_from_its_stored_config(weights, tmp_path, monkeypatch):
    path = tmp_path / "model.params"
    save_weights(path, weights, config={"num_hidden": HIDDEN_SIZE})
    save_weights(path, load_weights(path))
    monkeypatch.setattr(nnTree, "infer_config", lambda weights: pytest.fail("the stored config was ignored"))
    assert load_model(path).num_hidden == HIDDEN_SIZE


@pytest.mark.parametrize(
    ("config", "message"),
    [({}, "has no key 'num_hidden'"), ({"num_hidden": HIDDEN_SIZE + 1}, "shape")],
    ids=["empty", "size"],
)
def test_a_config_that_does_not_match_the_weights_is_rejected(weights, tmp_path, config, message):
    save_weights(tmp_path / "model.params", weights, config=config)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.params")


@pytest.mark.parametrize(("prefix", "keeps_dtypes"), [("valueTree", True), ("nnTree", False), ("unknown", False)])
def test_only_the_arrays_of_a_fitted_model_keep_their_dtypes(tmp_path, prefix, keeps_dtypes):
    arrays = {f"{prefix}_real": np.float64([np.pi]), f"{prefix}_index": np.int64([2**53 + 1])}
    save_weights(tmp_path / "model.params", arrays)
    loaded = load_weights(tmp_path / "model.params")
    for name, array in arrays.items():
        expected = array if keeps_dtypes else array.astype(np.float32)
        assert (loaded[name].dtype, loaded[name].tolist()) == (expected.dtype, expected.tolist())
