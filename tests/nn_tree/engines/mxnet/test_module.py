"""TreeBucketingModule against MXNet's BucketingModule, which is incorrect when buckets have different parameters."""

import gc

import numpy as np
import pytest

from neural_algonometry import InputError, buildNNTree, encode_equations, parse_equation
from nn_tree import (
    Accuracy,
    BucketEqIteratorInpOut,
    SquaredError,
    TreeBucketingModule,
    bucketIndex,
    lstmTree,
    lstmTreeInpOutMSE,
    mx,
    nnTree,
    precision,
    recall,
    sym_gen,
)
from tests.nn_tree.harness import (
    VOCAB,
    assert_same_weights,
    create_bound_module,
    create_iterator,
    generate_rows,
    get_module_weights,
    predict_outputs,
)

pytestmark = pytest.mark.needs_mxnet

MXNET_MODULE = mx.mod.BucketingModule
INITIAL_WEIGHTS = {
    f"{layer}_{part}": np.float32(np.sin(np.arange(size) + ord(layer)).reshape(shape))
    for layer in "ab"
    for part, size, shape in (("weight", 4, (2, 2)), ("bias", 2, (2,)))
}
EQUATIONS = [parse_equation(f"{f}(x) = {g}(x)") for f in ("sin", "cos", "exp") for g in ("sin", "cos", "exp")]
LABELS = [float(equation.args[0] == equation.args[1]) for equation in EQUATIONS]


def generate_symbol(key):
    """Return the graph of `key`: "ab" applies the layers a and b. Digits distinguish buckets with the same layers."""
    x = mx.sym.Variable("x")
    for layer in key.rstrip("0123456789"):
        weight, bias = mx.sym.Variable(f"{layer}_weight"), mx.sym.Variable(f"{layer}_bias")
        x = mx.sym.FullyConnected(x, weight, bias, num_hidden=2)
    return mx.sym.LinearRegressionOutput(x, mx.sym.Variable("y")), ["x"], ["y"]


def create_batch(key, rows=1):
    shapes = {"provide_data": [("x", (rows, 2))], "provide_label": [("y", (rows, 2))]}
    return mx.io.DataBatch([mx.nd.ones((rows, 2))], [mx.nd.zeros((rows, 2))], pad=0, bucket_key=key, **shapes)


def create_module(
    tested_class, optimizer="sgd", options=(("learning_rate", 0.1),), *, for_training=True, **module_options
):
    module = tested_class(generate_symbol, "ab", **module_options)
    module.bind(create_batch("ab").provide_data, create_batch("ab").provide_label, for_training=for_training)
    module.init_params(arg_params=convert_to_ndarrays(INITIAL_WEIGHTS))
    if for_training:
        module.init_optimizer(optimizer=optimizer, optimizer_params=options)
    return module


def convert_to_ndarrays(weights):
    return {name: mx.nd.array(value) for name, value in weights.items()}


def train_on_buckets(module, *keys, rows=1):
    for key in keys:
        module.forward_backward(create_batch(key, rows))
        module.update()
    return module


def compute_output(module, key):
    module.forward(create_batch(key), is_train=False)
    return module.get_outputs()[0].asnumpy()


def test_optimizer_state_belongs_to_a_name_and_not_to_a_position():
    def train_and_run_b(tested_class, *keys):
        return compute_output(train_on_buckets(create_module(tested_class, "adam"), *keys), "b")

    # Training a, which shares nothing with b, must not change what b learns.
    expected = train_and_run_b(MXNET_MODULE, "b")
    np.testing.assert_allclose(train_and_run_b(TreeBucketingModule, "a", "a", "b"), expected, atol=1e-5)
    assert not np.allclose(train_and_run_b(MXNET_MODULE, "a", "a", "b"), expected, atol=1e-3)


def test_get_params_holds_what_every_bucket_learned():
    mxnet_module, module = (
        train_on_buckets(create_module(tested_class), "a", "b") for tested_class in (MXNET_MODULE, TreeBucketingModule)
    )
    assert np.array_equal(get_module_weights(mxnet_module)["a_weight"], INITIAL_WEIGHTS["a_weight"])
    learned = get_module_weights(module)
    assert not np.array_equal(learned["a_weight"], INITIAL_WEIGHTS["a_weight"])
    np.testing.assert_allclose(
        learned["a_weight"].sum(axis=1) + learned["a_bias"], compute_output(mxnet_module, "a")[0], atol=1e-6
    )


def test_set_params_works_whichever_bucket_ran_last():
    with pytest.raises(ValueError, match="not in the arguments"):
        train_on_buckets(create_module(MXNET_MODULE), "a").set_params(
            convert_to_ndarrays(INITIAL_WEIGHTS), {}, allow_missing=True
        )
    module = train_on_buckets(create_module(TreeBucketingModule), "b", "a")
    module.set_params(convert_to_ndarrays(INITIAL_WEIGHTS), {})
    assert_same_weights(get_module_weights(module), INITIAL_WEIGHTS)


def test_set_params_rejects_an_unknown_name():
    misspelled = convert_to_ndarrays({**INITIAL_WEIGHTS, "a_wieght": INITIAL_WEIGHTS["a_weight"]})
    create_module(MXNET_MODULE).set_params(misspelled, {})
    with pytest.raises(InputError, match="unknown parameters: a_wieght"):
        create_module(TreeBucketingModule).set_params(misspelled, {})
    create_module(TreeBucketingModule).set_params(misspelled, {}, allow_extra=True)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"a_bias": np.ones(2)}, "missing"),
        ({**INITIAL_WEIGHTS, "a_bias": np.ones(2), "b_bias": np.ones(1)}, "wrongly shaped"),
    ],
)
def test_rejected_parameters_change_nothing(weights, message):
    module = create_module(TreeBucketingModule)
    with pytest.raises(InputError, match=message):
        module.set_params(convert_to_ndarrays(weights))
    assert_same_weights(get_module_weights(module), INITIAL_WEIGHTS)


def test_a_parameter_that_the_default_bucket_lacks_is_named():
    with pytest.raises((RuntimeError, AssertionError, KeyError)):
        train_on_buckets(create_module(MXNET_MODULE), "c")
    with pytest.raises(InputError, match="lacks c_weight, c_bias"):
        train_on_buckets(create_module(TreeBucketingModule), "c")


def test_the_default_bucket_serves_functions_that_the_training_data_lacks():
    module = create_bound_module(create_iterator(lstmTreeInpOutMSE, [parse_equation("x = x")]))
    assert np.isfinite(
        predict_outputs(module, create_iterator(lstmTreeInpOutMSE, *generate_rows(lstmTreeInpOutMSE, 80), 80))
    ).all()


def test_fixed_parameters_stay_fixed_in_buckets_with_and_without_them():
    with pytest.raises(ValueError, match="a_weight"):
        train_on_buckets(create_module(MXNET_MODULE, fixed_param_names=["a_weight"]), "b")
    learned = get_module_weights(
        train_on_buckets(create_module(TreeBucketingModule, fixed_param_names=["a_weight"]), "b", "a", "ab")
    )
    assert [name for name in INITIAL_WEIGHTS if np.array_equal(learned[name], INITIAL_WEIGHTS[name])] == ["a_weight"]


def test_gradients_are_averaged_over_the_rows_of_each_bucket():
    def train_and_run(tested_class, rows):
        return compute_output(train_on_buckets(create_module(tested_class), "ab1", rows=rows), "ab")

    np.testing.assert_allclose(train_and_run(TreeBucketingModule, 4), train_and_run(MXNET_MODULE, 1), atol=1e-6)
    assert not np.allclose(train_and_run(MXNET_MODULE, 4), train_and_run(MXNET_MODULE, 1), atol=1e-3)


def predict_after_set_params(tested_class):
    module = create_module(tested_class, for_training=False)
    compute_output(module, "ab")
    module.set_params(
        convert_to_ndarrays({name: 0 * value + ("bias" in name) for name, value in INITIAL_WEIGHTS.items()}), {}
    )
    return compute_output(module, "ab")


def test_a_predictor_uses_the_weights_set_last():
    np.testing.assert_array_equal(predict_after_set_params(TreeBucketingModule), [[1, 1]])


@pytest.mark.skipif(not mx.runtime.Features().is_enabled("MKLDNN"), reason="only oneDNN's fused operator caches")
def test_the_stock_predictor_uses_stale_weights():
    assert not np.allclose(predict_after_set_params(MXNET_MODULE), [[1, 1]])


def test_graphs_beyond_max_operators_are_freed():
    def count_executors():
        gc.collect()
        return sum(type(instance) is mx.executor.Executor for instance in gc.get_objects())

    def count_new_executors(module):
        before = count_executors()
        train_on_buckets(module, *(f"ab{number}" for number in range(30)))
        return count_executors() - before

    capped = create_module(TreeBucketingModule, max_operators=50)
    mxnet_module = create_module(MXNET_MODULE)
    assert count_new_executors(mxnet_module) == 30
    assert count_new_executors(capped) < 10
    assert_same_weights(get_module_weights(capped), get_module_weights(mxnet_module), atol=1e-6)


@pytest.mark.parametrize(("tested_class", "are_copies"), [(MXNET_MODULE, False), (TreeBucketingModule, True)])
def test_returned_outputs_and_parameters_are_copies(tested_class, are_copies):
    module = train_on_buckets(create_module(tested_class), "ab")
    arrays = [module.get_outputs()[0], module.get_params()[0]["a_weight"]]
    before = [array.asnumpy() for array in arrays]
    train_on_buckets(module, "ab").get_params()
    assert [np.array_equal(current.asnumpy(), previous) for current, previous in zip(arrays, before, strict=True)] == [
        are_copies
    ] * 2


def test_duplicate_variable_names_are_reported_and_trees_never_create_them():
    with pytest.raises((ValueError, RuntimeError, AssertionError)):
        train_on_buckets(create_module(MXNET_MODULE), "aa")
    with pytest.raises(InputError, match="several named a_bias, a_weight"):
        train_on_buckets(create_module(TreeBucketingModule), "aa")
    names = sym_gen(next(create_iterator(lstmTree, [parse_equation("sin(sin(x)) = sin(x)")])).bucket_key)[
        0
    ].list_arguments()
    assert names.count("lstmTree_sin_h2h_1_weight") == 1


class MXNetsAdam(mx.optimizer.Adam):
    """Uses MXNet's kernel, since the vectorized updater is selected only for the exact class Adam."""

    def update(self, *arguments):
        self.was_called = True
        super().update(*arguments)


@pytest.mark.parametrize(
    "options",
    [
        dict,
        lambda: {"wd": 0.1, "rescale_grad": 0.25, "beta1": 0.7, "beta2": 0.9, "epsilon": 1e-2},
        lambda: {"lr_scheduler": mx.lr_scheduler.FactorScheduler(2, 0.5)},
        lambda: {"clip_gradient": 0.01},
        lambda: {"begin_num_update": 50},
    ],
    ids=["defaults", "constants", "scheduler", "clipping", "begin_num_update"],
)
def test_adam_steps_as_mxnets_does(options):
    results = []
    for tested_class in (mx.optimizer.Adam, MXNetsAdam):
        adam = tested_class(learning_rate=0.05, **options())
        adam.set_lr_mult({"b_bias": 0.5})
        results.append(
            get_module_weights(
                train_on_buckets(create_module(TreeBucketingModule, adam, ()), "ab", "a", "ab", "a", "b", "ab", "ab")
            )
        )
    assert adam.was_called
    assert_same_weights(*results, atol=1e-5)


def test_adam_steps_as_mxnets_does_on_a_full_size_network():
    batches = create_iterator(lstmTree, *generate_rows(lstmTree, 48), 16, hidden=50)
    results = []
    for tested_class in (mx.optimizer.Adam, MXNetsAdam):
        module = create_bound_module(batches, scale=0.2)
        module.fit(batches, optimizer=tested_class(learning_rate=0.01, wd=1e-3, epsilon=1e-4), num_epoch=2)
        results.append(get_module_weights(module))
    assert_same_weights(*results, atol=1e-5)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_weight_decay_skips_biases_unused_parameters_and_the_equality_weight(optimizer):
    results = []
    for wd in (0.0, 0.5):
        batches = create_iterator(nnTree, [parse_equation("sin(x) = y")])
        module = create_bound_module(batches)
        module.fit(batches, optimizer=optimizer, optimizer_params={"wd": wd}, num_epoch=1)
        results.append(get_module_weights(module))
    changed_names = {name for name in results[0] if not np.array_equal(results[0][name], results[1][name])}
    assert changed_names == {"nnTree_sin_i2h_weight", "nnTree_Variable_i2h_weight"}
    assert results[1]["nnTree_Equality_i2h_weight"] == 1


def test_fit_learns_and_score_and_predict_agree():
    batches = create_iterator(lstmTree, EQUATIONS, LABELS, 5)
    module, dev_accuracy, epochs = create_bound_module(batches), Accuracy(), []
    module.fit(
        batches,
        eval_data=create_iterator(lstmTree, EQUATIONS, LABELS, 9, devFlag=1),
        validation_metric=dev_accuracy,
        optimizer="adam",
        optimizer_params={"learning_rate": 0.05},
        epoch_end_callback=lambda epoch, *_: epochs.append(epoch),
        num_epoch=60,
    )
    assert (predict_outputs(module, batches) > 0.5).tolist() == LABELS
    assert module.score(batches, [Accuracy(), precision(), recall()]) == [
        ("accuracy", 1),
        ("precision", 1),
        ("recall", 1),
    ]
    assert epochs == list(range(60))
    assert dev_accuracy.allVals[0] < dev_accuracy.allVals[-1] == 1


@pytest.mark.parametrize("accuracy", [Accuracy, lambda: "acc"], ids=["ours", "fit's default"])
def test_score_separates_classification_and_regression_rows(accuracy):
    equations, labels = generate_rows(lstmTreeInpOutMSE, 30)
    batches = create_iterator(lstmTreeInpOutMSE, equations, labels, 8)
    module = create_bound_module(batches)
    outputs, targets = predict_outputs(module, batches), np.array(labels)
    is_value = np.array([equation.func != "Equality" for equation in equations])
    assert dict(module.score(batches, [accuracy(), SquaredError()])) == pytest.approx(
        {"accuracy": ((outputs > 0.5) == targets)[~is_value].mean(), "mse": ((outputs - targets)[is_value] ** 2).mean()}
    )


@pytest.mark.parametrize("by_index", [True, False])
def test_a_sym_gen_in_the_notebook_style_matches_the_default_one(by_index):
    params = mx.rnn.RNNParams("lstmTree_")
    trees = [buildNNTree(lstmTree, equation, 8, params, 8) for equation in EQUATIONS]
    batches = BucketEqIteratorInpOut(encode_equations(EQUATIONS, VOCAB)[0], trees, 1, LABELS, len(VOCAB))

    def generate_notebook_symbol(key):
        tree = trees[key.bucketIDX] if by_index and key != batches.default_bucket_key else key.network
        names = tree.getDataNames()
        scores = tree.unroll({name: mx.sym.Variable(name) for name in names})
        label = mx.sym.Variable("softmax_label")
        return mx.sym.LogisticRegressionOutput(scores, label, name="softmax"), names, ("softmax_label",)

    results = []
    for symbol_generator in (generate_notebook_symbol, sym_gen):
        module = TreeBucketingModule(
            sym_gen=symbol_generator,
            default_bucket_key=batches.default_bucket_key,
            context=mx.cpu(0),
            fixed_param_names=["lstmTree_Equality_i2h_weight"],
        )
        mx.random.seed(0)
        module.fit(batches, eval_metric=Accuracy(), optimizer="adam", initializer=mx.init.Xavier(), num_epoch=2)
        results.append(predict_outputs(module, batches))
    np.testing.assert_array_equal(*results)
    assert len(set(results[0])) > 3


def test_a_checkpoint_of_fit_loads_into_another_module(tmp_path):
    module = train_on_buckets(create_module(TreeBucketingModule), "a", "b")
    mx.callback.module_checkpoint(module, str(tmp_path / "model"))(0)
    other = create_module(TreeBucketingModule)
    other.load_params(str(tmp_path / "model-0001.params"))
    assert_same_weights(get_module_weights(other), get_module_weights(module))


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: TreeBucketingModule(generate_symbol, "ab", context=mx.gpu()), "cpu"),
        (lambda: TreeBucketingModule(sym_gen, bucketIndex(0)), "take keys from"),
        (lambda: TreeBucketingModule(generate_symbol, "ab").forward(create_batch("a")), "call bind"),
        (lambda: TreeBucketingModule(generate_symbol, "ab").init_params(), "call bind"),
        (lambda: TreeBucketingModule(generate_symbol, "ab").get_params(), "call bind"),
        (lambda: TreeBucketingModule(generate_symbol, "ab").init_optimizer(), "call bind"),
        (
            lambda: TreeBucketingModule(generate_symbol, "ab").bind([("x", (1, 2))], inputs_need_grad=True),
            "inputs_need_grad",
        ),
        (lambda: train_on_buckets(create_module(TreeBucketingModule, for_training=False), "a"), "init_optimizer"),
        (
            lambda: train_on_buckets(train_on_buckets(create_module(TreeBucketingModule), "a"), "a", rows=2),
            "bound for shape",
        ),
        (lambda: create_module(TreeBucketingModule).init_optimizer("dist_sync", force_init=True), "kvstore"),
        (lambda: train_on_buckets(create_module(TreeBucketingModule), "a").update(), "call backward"),
    ],
)
def test_an_invalid_call_raises_a_specific_error(invalid_call, message):
    with pytest.raises(InputError, match=message):
        invalid_call()


def test_a_prediction_between_backward_and_update_changes_nothing():
    module = create_module(TreeBucketingModule)
    module.forward_backward(create_batch("b"))
    compute_output(module, "a")
    with pytest.raises(InputError, match="is_train=True"):
        module.backward()
    module.update()
    assert_same_weights(
        get_module_weights(module), get_module_weights(train_on_buckets(create_module(TreeBucketingModule), "b"))
    )


def test_buckets_that_differ_need_allow_extra_params():
    strict = train_on_buckets(create_module(TreeBucketingModule, allow_extra_params=False), "ab1")
    with pytest.raises(InputError, match=r"does not use b_weight.*allow_extra_params"):
        train_on_buckets(strict, "a")
    learned = get_module_weights(train_on_buckets(create_module(TreeBucketingModule, allow_extra_params=True), "a"))
    assert [name for name in INITIAL_WEIGHTS if np.array_equal(learned[name], INITIAL_WEIGHTS[name])] == [
        "b_weight",
        "b_bias",
    ]


def test_load_and_load_dict_give_a_module_that_predicts_as_the_saved_one(tmp_path):
    batches = create_iterator(lstmTree, EQUATIONS, LABELS, 9)
    saved, key = create_bound_module(batches), batches.default_bucket_key
    saved.save_checkpoint(str(tmp_path / "model"), 3)
    for module in (
        TreeBucketingModule.load(str(tmp_path / "model"), 3, sym_gen, key),
        TreeBucketingModule.load_dict({key: sym_gen(key)[0]}, sym_gen, key, *saved.get_params()),
    ):
        assert_same_weights(get_module_weights(module), get_module_weights(saved))
        module.bind(batches.provide_data, batches.provide_label, for_training=False)
        np.testing.assert_array_equal(predict_outputs(module, batches), predict_outputs(saved, batches))


def test_states_are_the_empty_list_that_mxnet_gives():
    module = create_module(TreeBucketingModule)
    assert module.get_states() == create_module(MXNET_MODULE).get_states(merge_multi_context=False) == []
    module.set_states(module.get_states())
    module.set_states(value=0)


def test_a_second_fit_continues_with_a_new_schedule_and_consecutive_epoch_numbers():
    batches = create_iterator(lstmTree, EQUATIONS, LABELS, 3)
    module, learned = create_bound_module(batches), []
    for lr in (0.01, 0.02):
        options = {"learning_rate": lr, "lr_scheduler": mx.lr_scheduler.CosineScheduler(6, lr)}
        next(batches)  # the state after an interrupt
        module.fit(batches, optimizer="adam", optimizer_params=options, num_epoch=2)
        learned.append(get_module_weights(module)["lstmTree_sin_h2h_1_weight"])
    assert not np.array_equal(*learned)
    assert [record["epoch"] for record in module.history] == [1, 2, 3, 4]
    assert [(fit["lr"], fit["steps"]) for fit in module.fits] == [(0.01, 6), (0.02, 6)]
