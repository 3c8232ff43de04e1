import json
import math

import numpy as np
import pytest
from matplotlib.colors import to_hex

import nn_tree
from neural_algonometry import InputError, parse_equation, parse_expression
from neural_algonometry.datasets.vocabulary import paper_vocabulary
from neural_algonometry.expressions.grammar import NUMBER_GRID
from neural_algonometry.expressions.tree import EquationTree, make_decimal
from nn_tree import inspect, train
from nn_tree.analysis.embedding_map import group_by_value
from nn_tree.inference import trained_network as trained
from nn_tree.models.traced_network import TracedNetwork

POOL = ["sin(x)**2", "cos(x)**2", "sin(x)*sin(x)", "sin(y)**2", "x + x", "2*x", "x*2", "1.01*sin(x)**2"]


@pytest.fixture(scope="module")
def pretrained():
    return nn_tree.load_model()


@pytest.fixture
def pool(tmp_path):
    (path := tmp_path / "pool.txt").write_text("\n".join(["# squares", *POOL[:-2], " = ".join(POOL[-2:])]))
    return path


def create_untrained_model(kind):
    network, vocab, rng = kind(num_hidden=6), paper_vocabulary(), np.random.default_rng(0)
    shapes = TracedNetwork(network, len(vocab)).parameters
    weights = {network.prefix + name: rng.normal(size=p.shape).astype(np.float32) for name, p in shapes.items()}
    return trained.TrainedNetwork(network, vocab, weights)


@pytest.mark.parametrize("kind", [nn_tree.lstmTree, nn_tree.nnTreeInpOut, nn_tree.lstmChain])
def test_a_networks_vectors_are_those_that_its_verdict_compares(kind):
    model = create_untrained_model(kind)
    left, right = model.embed(["sin(a) + b", "b*2"])  # alone, b would be the first variable
    scale, shift = (model.weights[f"{model.name}_Equality_i2h_{part}"].item() for part in ("weight", "bias"))
    assert left @ right * scale + shift == pytest.approx(model.logits([parse_equation("sin(a) + b = b*2")])[0], 1e-4)


def test_rows_keep_their_order_through_repeats_and_chunks(pretrained, monkeypatch):
    monkeypatch.setattr(trained, "_TOKENS_PER_FOREST", 4)
    monkeypatch.setattr("nn_tree.models.values.states._NODES_PER_BATCH", 4)
    texts = ["x + 1", "2", "x + 1", "cos(x)**2", "2", "|x|"]
    for model in (pretrained, create_untrained_model(nn_tree.lstmTree), create_untrained_model(nn_tree.rnnSequence)):
        singly = np.vstack([model.embed([parse_expression(text)]) for text in texts])
        assert nn_tree.Verifier(model).embed(iter(texts)) == pytest.approx(singly, abs=1e-5)
        assert model.embed([]).shape == (0, singly.shape[1])


@pytest.mark.needs_mxnet
@pytest.mark.parametrize("kind", [nn_tree.lstmTreeInpOutMSE, nn_tree.lstmSequence])
def test_mxnets_graph_gives_the_same_vectors(kind, monkeypatch):
    expected, model = create_untrained_model(kind).embed(POOL), create_untrained_model(kind)
    create_reader = trained.create_state_reader
    monkeypatch.setattr(trained, "create_state_reader", lambda *arguments: create_reader(*arguments[:3], "mxnet"))
    assert model.embed(POOL) == pytest.approx(expected, abs=1e-4)


def test_equal_values_coincide_close_ones_are_close_and_all_are_finite(pretrained):
    vectors = nn_tree.embed(["1", "cosh(x)**2 - sinh(x)**2", "1.01", "2", "x", "1/0", "10**400", "log(-x)"], pretrained)
    equal, close, far = np.linalg.norm(vectors[1:4] - vectors[0], axis=1)
    assert equal < 1e-6 < close < far / 10
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize(
    ("expressions", "words"),
    [
        ("x", "must be a list"),
        (["x", "x +"], r"expressions\[1\]"),
        ([parse_equation("x = x")], "not an equation"),
        (list("abcxyz"), "6 variables in all"),
    ],
)
def test_unsupported_expressions_are_rejected_by_embed(expressions, words):
    with pytest.raises(InputError, match=words):
        create_untrained_model(nn_tree.lstmTree).embed(expressions)


def test_a_model_without_embeddings_or_learned_functions_raises():
    class constant(nn_tree.Model):
        def logits(self, equations):
            return np.ones(len(equations))

    with pytest.raises(InputError, match="constant has no vectors"):
        nn_tree.nearest_neighbours("x", constant())
    with pytest.raises(InputError, match="constant learns no values"):
        nn_tree.learned_functions(constant())
    assert not nn_tree.turning_point("x = 1", constant()).flips


def test_the_command_lists_the_equal_neighbours_first(run_python, pool):
    done = run_python("-m", "nn_tree.inspect", "neighbours", "-cos(x)**2+1", "--file", pool, "--top", 3, "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["expression"], row["verdict"]) for row in rows] == [
        ("sin(x)**2", "true"),
        ("sin(x)*sin(x)", "true"),
        ("1.01*sin(x)**2", "false"),
    ], done.stderr


def test_a_map_colours_the_group_by_value(pretrained):
    classes = group_by_value(list(map(parse_expression, POOL)))
    assert [list(map(str, members)) for members in classes] == [POOL[4:7], [POOL[0], POOL[2]]]
    (axes,) = nn_tree.draw_map(pretrained, pool=POOL).axes
    assert [len(dots.get_offsets()) for dots in axes.collections] == [3, 2, 2]  # sin(y)**2 is renamed to sin(x)**2


def test_an_approximant_matches_its_function_and_real_domain(pretrained):
    (curve,) = nn_tree.learned_functions(pretrained, ["asin"])
    expected = [math.asin(x) if abs(x) <= 1 else math.nan for x in curve.inputs]
    assert curve.learned == pytest.approx(expected, abs=1e-9, nan_ok=True)
    assert json.loads(json.dumps(curve.to_dict(), allow_nan=False))["true"][0] is None


def test_a_verifying_networks_function_is_the_result_that_it_scores_highest():
    model = create_untrained_model(nn_tree.lstmTreeInpOut)
    (curve,) = nn_tree.learned_functions(model, ["cos"])
    call = EquationTree("cos", [make_decimal(curve.inputs[7])])
    logits = model.logits([EquationTree("Equality", (call, make_decimal(y))) for y in NUMBER_GRID])
    assert logits[NUMBER_GRID.index(curve.learned[7])] == pytest.approx(logits.max(), abs=1e-5)


@pytest.mark.parametrize(
    ("near_miss", "wrong", "right"),
    [
        ("sin(x + y) = sin(x)*cos(y) + cos(x)*cos(y)", "cos(y)", "sin(y)"),
        ("sin(2*x) = 3*sin(x)*cos(x)", "3", "2"),
        ("cosh(2*x) = cosh(x)**2 + sin(x)**2", "sin(x)", "sinh(x)"),
    ],
)
def test_the_counterfactual_edit_of_a_hard_negative_is_at_its_wrong_subtree(pretrained, near_miss, wrong, right):
    point = nn_tree.turning_point(near_miss, pretrained)
    assert (str(point.subtree), str(point.replacement), point.flips) == (wrong, right, True)
    assert point.changed
    assert not point.original


def test_the_plot_highlights_only_the_edited_subtree(pretrained):
    (axes,) = nn_tree.turning_point("sin(2*x) = 3*sin(x)*cos(x)", pretrained).draw().axes
    colours = map(to_hex, axes.collections[-1].get_facecolor())
    assert [text.get_text() for text, colour in zip(axes.texts, colours, strict=True) if colour == "#f08a6c"] == ["3"]


def test_a_plot_is_overwritten_only_with_force(call, tmp_path):
    (plot_path := tmp_path / "sin.svg").write_text("mine")
    call(inspect.main, "functions", "sin", "--plot", plot_path).assert_error("--force")
    assert call(inspect.main, "functions", "sin", "--plot", plot_path, "--force").status == 0
    assert "<svg" in plot_path.read_text()


def test_invalid_input_gives_a_one_line_error(call, pool):
    pool.write_text("x\ny +\n")
    call(inspect.main, "neighbours", "x", "--file", pool).assert_error("pool.txt, line 2")
    call(inspect.main, "neighbours", "x", "--top", -1).assert_error("--top")
    call(inspect.main, "functions", "sine").assert_error("'sine'")
    call(inspect.main, "verdict", "x = x for x > 0").assert_error("conditions")
    call(inspect.main, "verdict", "x" + " + x" * 80 + " = x").assert_error("150")
    call(inspect.main, "map").assert_error("--plot")
    call(inspect.main).assert_error("VIEW")


def test_a_users_function_is_drawn_over_its_measured_values(call, small_data, tmp_path):
    table, run, plot_path = tmp_path / "bump.csv", tmp_path / "run", tmp_path / "bump.png"
    table.write_text("x,bump\n" + "".join(f"{x / 50:.2f},{math.exp(-((x / 50) ** 2)):.2f}\n" for x in range(-99, 100)))
    settings = "--preset", "best", "--evaluations", 0, "--data", small_data
    assert call(train.main, *settings, "--functions", table, "--out", run).status == 0
    done = call(inspect.main, "functions", "bump", "--run", run, "--functions", table, "--plot", plot_path, "--json")
    curve = json.loads(done.out)
    assert curve["median_error"] < 0.01
    assert curve["learned"][0] is curve["learned"][-1] is None  # beyond the table


def test_pool_file_variables_are_renamed_to_match_the_query(pretrained, pool):
    pool.write_text("-sin(-var_3) = cos(a)\nb + c\nd*t\n-y + x\n")
    for query, expected in (("sin(x)", "-sin(-x)"), ("x - y", "-y + x")):
        (nearest,) = nn_tree.nearest_neighbours(query, pretrained, pool=pool, top=1)
        assert (nearest.expression, str(nearest.verdict)) == (parse_expression(expected), "true")
    network = create_untrained_model(nn_tree.lstmTree)
    assert len(nn_tree.nearest_neighbours("sin(x)", network, pool=pool)) == 5
    assert nn_tree.draw_map(network, pool=pool).axes


@pytest.mark.parametrize("term_count", [2, 12])
def test_verdict_legend_contains_both_expressions_in_full(pretrained, term_count):
    subtree = parse_expression(" + ".join(["sinh(x)*cosh(y)"] * term_count))
    point = nn_tree.turning_point("x = 2*x", pretrained)._replace(subtree=subtree, replacement=subtree.args[0])
    figure = point.draw()
    figure.draw_without_rendering()
    (legend,) = figure.legends
    assert "".join(f"{subtree}→{point.replacement}".split()) in "".join(legend.texts[0].get_text().split())
    bounds = legend.get_window_extent()
    assert 0 <= bounds.x0 < bounds.x1 <= figure.bbox.x1
    assert 0 <= bounds.y0 < bounds.y1 <= figure.axes[0].bbox.y0
