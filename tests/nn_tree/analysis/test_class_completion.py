import gzip
import json
from collections import Counter

import numpy as np
import pytest

from neural_algonometry import parse_equation
from neural_algonometry.algebra.blanks import make_blank
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.lowering import OutsideGrammar
from neural_algonometry.expressions.tree import make_constant
from neural_algonometry.formats.authors_json import read_candidate_classes
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples
from nn_tree.analysis.class_completion import MAX_RANK, score_class_completion
from nn_tree.inference.trained_network import TrainedNetwork
from nn_tree.models.interface import Model
from nn_tree.models.sequel import nnTreeSequel
from tests.nn_tree.harness import HIDDEN_SIZE, VOCAB, create_fixed_weights

# Each integer is its own class, except that 2 and 7 share one.
CLASSES = {make_constant(value): str(2 if value == 7 else value) for value in range(25)}


class AscendingModel(Model):
    """Ranks the integer on the right side from 0 upwards."""

    def logits(self, equations):
        return np.array([-float(equation.args[1].varname) for equation in equations])


class ConstantModel(Model):
    """Gives every candidate the same score, without reading the equations."""

    def logits(self, equations):
        raise NotImplementedError

    def create_candidate_scorer(self, candidates):
        return lambda equations: (np.zeros(len(candidates)) for _ in equations)


def make_blanks(*texts):
    return [Example(parse_equation(text), 1.0, blank=(1,)) for text in texts]


def make_curve(*ranks):
    """The top-K accuracy of blanks that are first solved at `ranks`; None is never solved."""
    return [np.mean([rank is not None and rank <= k for rank in ranks]) for k in range(1, MAX_RANK + 1)]


@pytest.mark.parametrize(("value", "rank"), [(0, 1), (4, 5), (7, 3), (19, 20), (20, None)])
def test_a_blank_is_solved_at_the_first_candidate_of_its_class(value, rank):
    metrics = score_class_completion(AscendingModel(), make_blanks(f"x = {value}"), CLASSES)
    assert metrics["top_k_accuracy"] == make_curve(rank)


def test_metrics_are_grouped_by_depth_and_count_unclassified_blanks_as_unsolved():
    metrics = score_class_completion(AscendingModel(), make_blanks("x = 0", "x = sin(y)", "sin(x) = 4"), CLASSES)
    assert json.loads(json.dumps(metrics)) == {
        "blanks": 3,
        "unclassified_blanks": 1,
        "top_k_accuracy": make_curve(1, None, 5),
        "by_depth": {
            "1": {"blanks": 1, "top_k_accuracy": make_curve(1)},
            "2": {"blanks": 2, "top_k_accuracy": make_curve(None, 5)},
        },
    }


def test_ties_keep_the_candidate_order():
    classes = {make_constant(3): "a", make_constant(1): "b"}
    assert score_class_completion(ConstantModel(), make_blanks("x = 1"), classes)["top_k_accuracy"] == make_curve(2)


def test_unsupported_candidates_are_not_ranked():
    class NonzeroModel(AscendingModel):
        def encode_input(self, equation):
            if equation.args[1] == make_constant(0):
                raise OutsideGrammar("0 is unsupported")
            return equation

    metrics = score_class_completion(NonzeroModel(), make_blanks("x = 0", "x = 1"), CLASSES)
    assert metrics["top_k_accuracy"] == make_curve(None, 1)


@pytest.mark.parametrize(
    ("blanks", "classes", "message"),
    [
        ([], CLASSES, "got 0 and 25"),
        (make_blanks("x = 1"), {}, "got 1 and 0"),
        ([Example(parse_equation("x = 1"), 1.0, "line 3")], CLASSES, "line 3: the row has no blank"),
    ],
)
def test_invalid_arguments_are_rejected(blanks, classes, message):
    with pytest.raises(InputError, match=message):
        score_class_completion(AscendingModel(), blanks, classes)


def write_candidates(directory, *rows):
    """Each row is an integer candidate and its `class` field."""
    entries = [{"equation": {"func": "Integer,#,#", "vars": f"{value},#,#"}, "class": field} for value, field in rows]
    (directory / "classes.json").write_text(json.dumps([entries]))
    return directory / "classes.json"


def test_candidate_classes_are_read_in_file_order(tmp_path):
    classes = read_candidate_classes(write_candidates(tmp_path, (3, "0"), (2, 0), (3, 0), (4, "1")))
    assert list(classes.items()) == [(make_constant(3), "0"), (make_constant(2), "0"), (make_constant(4), "1")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no candidates"),
        ([(2, None)], "row 0.*no 'class'"),
        ([(2, ["0"])], "row 0.*no 'class'"),
        ([(2, "0"), (2, "1")], "row 1.*two classes"),
    ],
)
def test_invalid_candidate_files_are_rejected(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"classes.json.*{message}"):
        read_candidate_classes(write_candidates(tmp_path, *rows))


@pytest.fixture(scope="module")
def published_data(upstream, tmp_path_factory):
    """The sequel's blanks and candidate classes."""
    source, directory = upstream / "recursiveMemNet/data", tmp_path_factory.mktemp("sequel")
    for path in (source / "candidate_classes.json.gz", *source.glob("blanks/*.gz")):
        (directory / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    blanks = [example for path in sorted(directory.glob("*_blank_*")) for example in read_examples(path)]
    return blanks, read_candidate_classes(directory / "candidate_classes.json")


def test_every_published_blank_is_in_a_class(published_data):
    blanks, classes = published_data
    assert (len(classes), len(set(classes.values()))) == (1470, 602)
    metrics = score_class_completion(ConstantModel(), blanks, classes)
    assert (metrics["blanks"], metrics["unclassified_blanks"]) == (4159, 0)
    counts = {int(depth): group["blanks"] for depth, group in metrics["by_depth"].items()}
    assert counts == Counter(example.equation.depth for example in blanks)
    assert list(counts) == list(range(8, 16))


def test_published_candidates_score_as_they_do_in_filled_equations(published_data):
    blanks, classes = published_data
    network = nnTreeSequel(num_hidden=HIDDEN_SIZE)
    model, example = TrainedNetwork(network, VOCAB, create_fixed_weights(network)), blanks[0]
    (actual,) = model.create_candidate_scorer(list(classes))([make_blank(example.equation, example.blank)])
    expected = model.logits([example.equation.replace(example.blank, candidate) for candidate in classes])
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)
