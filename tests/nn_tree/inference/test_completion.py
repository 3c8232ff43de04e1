import numpy as np
import pytest

from neural_algonometry import Example, InputError, OutsideGrammar, fillBlank, fillNumericBlank, parse_equation
from neural_algonometry.algebra.blanks import list_grammar_candidates
from neural_algonometry.expressions.grammar import NUMBER_GRID
from neural_algonometry.expressions.tree import make_decimal
from neural_algonometry.formats.parsing import parse_expression
from neural_algonometry.numeric.adaptive_evaluation import evaluate_constant
from neural_algonometry.truth.oracle import isCorrect
from nn_tree import Model, Verifier, completion_figures, lstmTreeInpOut, lstmTreeInpOutMSE
from nn_tree.analysis.completion_metrics import sample_blanks
from nn_tree.inference import candidate_scorer
from nn_tree.inference.ranking import NumberRanker, Ranker, rank_indices
from nn_tree.inference.trained_network import TrainedNetwork
from tests.nn_tree.harness import HIDDEN_SIZE, NETWORK_CLASSES, VOCAB, create_fixed_weights

# Together these renumber the variables, need lowering, and change the encoding of the rest of the equation.
CANDIDATES = ["x", "y", "var_3", "2", "-1", "12", "1/3", "sin(y)", "z*x", "log(x, 2)", "cos(x)**2 + y", "u + v + w"]
DECIMALS = ["0.25", "-0.25"]
SYMBOLIC = ["sin(x)**2 + _ = 1", "_ = x*y", "y + x = _", "log(_, x) = z**y", "tan(_) + tan(2) = 2", "var_0*_ = var_1"]
NUMERIC = ["tan(_) = 0.29", "-_ = sin(0.5)", "_*0.5 = 1", "sin(0.5) = _"]


def parse_with_blank(text):
    return parse_equation(text, allow_blank=True)


def create_untrained_model(kind):
    network = kind(num_hidden=HIDDEN_SIZE)
    return TrainedNetwork(network, VOCAB, create_fixed_weights(network, scale=0.5))


def score_individually(model, equation, candidates):
    scores, encoded = np.full(len(candidates), np.nan), {}
    for index, candidate in enumerate(candidates):
        try:
            encoded[index] = model.encode(fillBlank(equation, candidate))
        except OutsideGrammar:
            continue
    scores[list(encoded)] = model.score(encoded.values())
    return scores


def assert_ranks_as_it_scores(model, texts, candidates):
    equations, candidates = list(map(parse_with_blank, texts)), list(map(parse_expression, candidates))
    for equation, scores in zip(equations, Ranker(model, candidates).score_blanks(equations), strict=True):
        expected = score_individually(model, equation, candidates)
        assert np.nanstd(expected) > 0
        np.testing.assert_allclose(scores, expected, rtol=1e-5, atol=1e-5, err_msg=str(equation))


class CustomOrderNetwork(lstmTreeInpOut):
    """Overrides the token order, so candidates cannot be spliced into a template."""

    def linearize_equation(self, equation):
        return tuple(token._replace(block="Mul") if token.block == "Add" else token for token in equation)

    def list_covering_equations(self):
        return lstmTreeInpOut().list_covering_equations()


class OracleModel(Model):
    """Scores by the oracle's verdict, or by its negation."""

    reads_numbers = True

    def __init__(self, sign=1):
        self.sign = sign

    def logits(self, equations):
        return np.array([self.sign * (isCorrect(equation) - 0.5) for equation in equations])


class ExactDecoder(OracleModel):
    decodes = True

    def values(self, expressions):
        return np.array([evaluate_constant(expression).real for expression in expressions])


@pytest.mark.parametrize("kind", [*NETWORK_CLASSES, CustomOrderNetwork])
def test_ranking_gives_the_score_of_each_filled_equation(kind):
    texts, candidates = (SYMBOLIC + NUMERIC, CANDIDATES + DECIMALS) if kind.reads_numbers else (SYMBOLIC, CANDIDATES)
    assert_ranks_as_it_scores(create_untrained_model(kind), texts, candidates)


def test_ranking_is_the_same_across_forests_and_evicted_candidates(monkeypatch):
    monkeypatch.setattr(candidate_scorer, "_NODES_PER_FOREST", 60)
    monkeypatch.setattr(candidate_scorer, "_MAX_CACHED_CANDIDATE_SETS", 2)
    assert_ranks_as_it_scores(create_untrained_model(lstmTreeInpOut), SYMBOLIC * 2, CANDIDATES)


def test_the_whole_grammar_is_ranked_in_one_pass_of_the_network(monkeypatch):
    model, equation, candidates = (
        create_untrained_model(lstmTreeInpOut),
        parse_with_blank("sin(var_0)**2 + _ = 1"),
        list_grammar_candidates(),
    )
    expected, passes, score_forest = score_individually(model, equation, candidates), [], model.score_forest
    monkeypatch.setattr(model, "score_forest", lambda forest: passes.append(forest) or score_forest(forest))
    np.testing.assert_allclose(next(Ranker(model, candidates).score_blanks([equation])), expected, atol=1e-5)
    assert len(passes) == 1


@pytest.mark.parametrize("model", [lambda: create_untrained_model(lstmTreeInpOut), OracleModel])
def test_a_candidate_that_would_make_the_equation_too_deep_is_not_ranked(model):
    equation = parse_with_blank(f"{'sin(' * 200}_{')' * 200} = x")
    (scores,) = Ranker(model(), [parse_expression("sin(x)"), parse_expression("x")]).score_blanks([equation])
    assert rank_indices(scores) == [1]


def test_ranking_is_descending_and_stable():
    assert rank_indices(np.array([0.0, np.nan, 2.0, 0.0, -np.inf])) == [2, 0, 3, 4]


def test_a_verifier_ranks_numbers_by_logit():
    model, equation = create_untrained_model(lstmTreeInpOut), parse_with_blank("tan(_) = 0.29")
    expected = model.logits([fillNumericBlank(equation, value) for value in NUMBER_GRID])
    np.testing.assert_allclose(next(NumberRanker(model).score_blanks([equation])), expected, atol=1e-5)


def test_a_decoder_ranks_arguments_by_the_squared_error_of_their_values():
    model = create_untrained_model(lstmTreeInpOutMSE)
    values = model.values(
        [fillBlank(parse_with_blank("tan(_) = 1"), make_decimal(value)).args[0] for value in NUMBER_GRID]
    )
    for text in ("tan(_) = -0.29", "-0.29 = tan(_)"):
        np.testing.assert_allclose(
            next(NumberRanker(model).score_blanks([parse_with_blank(text)])), -((values + 0.29) ** 2), atol=1e-5
        )


@pytest.mark.parametrize(("text", "answer"), [("sin(0.5) = _", "0.48"), ("-_ = sin(-0.5)", "0.48")])
def test_a_decoder_ranks_results_by_their_distance_from_its_value(text, answer):
    (best,) = Verifier(ExactDecoder()).complete(text, top=1)
    assert (str(best.candidate), best.filled.probability) == (answer, None)
    assert best.squared_error == pytest.approx((np.sin(0.5) - 0.48) ** 2)


def test_a_decoder_rejects_expression_candidates_in_a_function_evaluation():
    with pytest.raises(OutsideGrammar, match="only decimals"):
        Verifier(ExactDecoder()).complete("sin(_) = 0.84", candidates=["1", "2"])


def test_top_k_counts_any_candidate_that_the_oracle_accepts():
    examples = [
        Example(parse_equation("x*0 = 0"), 1.0, blank=(0, 0)),
        Example(parse_equation("x*1 = x"), 1.0, blank=(0, 1)),
    ]
    candidates = list(map(parse_expression, ["1", "2", "3"]))

    def compute_curve(model):
        figures = completion_figures(model, examples, candidates=candidates)
        assert (figures["symbolic"]["blanks"], figures["numeric"]) == (2, None)
        return figures["symbolic"]["top_k_accuracy"]

    assert compute_curve(OracleModel()) == [1.0] * 20
    assert compute_curve(OracleModel(-1)) == [0.5, 0.5] + [1.0] * 18


def test_the_numeric_error_is_the_minimum_over_the_top_k():
    examples = [Example(parse_equation("sin(0.5) = 0.48"), 1.0, blank=(1,))]
    right = completion_figures(ExactDecoder(), examples)["numeric"]
    assert right["top_k_accuracy"] == [1.0] * 40
    assert right["least_squared_error"] == pytest.approx([(np.sin(0.5) - 0.48) ** 2] * 40)
    wrong = completion_figures(OracleModel(-1), examples)["numeric"]  # which tries the right number last
    assert wrong["top_k_accuracy"] == [0.0] * 17 + [1.0] * 23
    # The numbers in the data with either sign, and the 14 integer terminals, none of which is closer than 0.5.
    tried = np.array([-0.5, -0.48] + [0.5] * 15 + [0.48] * 23)
    assert wrong["least_squared_error"] == pytest.approx((np.sin(0.5) - tried) ** 2)


def test_a_numeric_blank_is_any_leaf_or_the_signed_result():
    examples = [Example(parse_equation("sin(-0.5) = -0.48"), 1.0)] * 50
    assert set(map(str, sample_blanks(examples, "numeric_result", 50, seed=0))) == {"sin(-0.50) = _"}
    assert len(set(sample_blanks(examples, "numeric", 50, seed=0))) == 4  # two signs and two magnitudes


def test_blanks_are_drawn_from_the_true_equations_by_the_seed():
    examples = [Example(parse_equation(f"x + {n} = {n} + {'yx'[n % 2]}"), n % 2) for n in range(40)]
    blanks = sample_blanks(examples, "symbolic", 100, seed=0)
    assert len(blanks) == 20
    assert not any("y" in equation.extractVars() for equation in blanks)
    assert (
        sample_blanks(examples, "symbolic", 5, seed=0) == blanks[:5] != sample_blanks(examples, "symbolic", 5, seed=1)
    )
    with pytest.raises(InputError, match="at least 1"):
        completion_figures(OracleModel(), examples, limit=0)


@pytest.mark.parametrize("kind", NETWORK_CLASSES)
@pytest.mark.parametrize("window_size", [2, 1024])
def test_blanks_that_share_subtrees_are_scored_in_input_order(kind, window_size, monkeypatch):
    monkeypatch.setattr(candidate_scorer, "_MAX_WINDOW_BLANKS", window_size)
    texts = ["sin(_) + x = 1", "x = cos(_)", "sin(_) + y = 1", "sin(_) + x = 1", "x + sin(_) = 1", "1 = sin(_) + x"]
    assert_ranks_as_it_scores(create_untrained_model(kind), texts, CANDIDATES)


@pytest.mark.parametrize("limit", range(1, 9))
def test_best_first_with_a_limit_returns_a_prefix_of_the_full_ranking(limit):
    scores = np.array([1, np.nan, 2, 1, -np.inf, 2, 1])
    assert rank_indices(scores, limit) == [2, 5, 0, 3, 6, 4][:limit]
