"""Measurements of a model other than its test metrics. Each is stored in the run directory, under its `file_name`."""

from dataclasses import replace
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from neural_algonometry.expressions.function_evaluations import classify_equation, split_evaluation
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.authors_json import read_candidate_classes
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples
from neural_algonometry.truth.oracle import Verdict, judge_all

from ..analysis.class_completion import score_class_completion
from ..analysis.completion_metrics import completion_figures
from ..analysis.function_curves import INPUTS, compute_decoded_curve
from ..analysis.scoring import score_model
from ..analysis.training_twins import compute_twin_fingerprints
from ..models.interface import Model
from ..runs.run_directory import Record
from ..training.configs import DataConfig
from ..training.dataset_loading import Dataset, filter_symbolic
from .input_cache import cache_file, load_cached_dataset


class CompletionCurves(NamedTuple):
    """The top-K completion metrics on at most `blanks` blanks of each kind."""

    blanks: int
    on_dev: bool = False  # use the development split instead of the test split

    @property
    def file_name(self) -> str:
        return f"{'dev_' if self.on_dev else ''}top_k_{self.blanks}.json"

    def compute_metrics(self, model: Model, data: Dataset, functions: FunctionSet) -> Record:
        return completion_figures(model, data.dev if self.on_dev else data.test, limit=self.blanks, data=data.train)


class LearnedFunctions(NamedTuple):
    """The decoded and the true values of each unary function that has evaluations in the training split."""

    file_name: str = "functions.json"

    def compute_metrics(self, model: Model, data: Dataset, functions: FunctionSet) -> Record:
        evaluations = (
            split_evaluation(example.equation)
            for example in data.train
            if example.label and classify_equation(example.equation) == "function_evaluation"
        )
        seen = {evaluation.expression.func for evaluation in evaluations if evaluation}
        fields = {
            name: compute_decoded_curve(model, name, functions).to_dict() for name in functions.unary if name in seen
        }
        curves = {name: {"true": curve["true"], "learned": curve["learned"]} for name, curve in fields.items()}
        return {"inputs": INPUTS.tolist(), "functions": curves}


class Transfer(NamedTuple):
    """The accuracy on the symbolic test equations of several datasets.

    It holds their content, since workers share no disk. Unseen equations have no twin in the training split of any of
    them, so they are the same for every model.
    """

    file_name: str
    datasets: tuple[tuple[str, bytes], ...]  # each file's suffix and content
    data_config: DataConfig  # splits each dataset

    def compute_metrics(self, model: Model, data: Dataset, functions: FunctionSet) -> Record:
        datasets = [
            load_cached_dataset(replace(self.data_config, data=str(cache_file(content, suffix))), functions)
            for suffix, content in self.datasets
        ]
        twins = compute_twin_fingerprints(
            example.equation for dataset in datasets for example in (*dataset.train, *dataset.dev)
        )
        trained_on = {example.equation for example in (*data.train, *data.dev)}
        return {
            "tests": [
                {
                    **score_model(model, test, twins).figures,
                    "also_in_train": sum(example.equation in trained_on for example in test),
                }
                for test in (filter_symbolic(dataset.test) for dataset in datasets)
            ]
        }


class OracleLabels(NamedTuple):
    """The test metrics against the oracle's labels, in place of those in the file."""

    file_name: str = "oracle_labels.json"

    def compute_metrics(self, model: Model, data: Dataset, functions: FunctionSet) -> Record:
        labels = _compute_oracle_labels(tuple(example.equation for example in data.test))
        relabelled = [example._replace(label=label) for example, label in zip(data.test, labels, strict=True)]
        changed_count = sum(example.label != label for example, label in zip(data.test, labels, strict=True))
        return {**score_model(model, relabelled).figures, "changed_labels": changed_count}


@lru_cache(maxsize=1)  # every run of a reproduction has the same test equations
def _compute_oracle_labels(equations: tuple[EquationTree, ...]) -> list[float]:
    return [float(verdict is Verdict.TRUE) for verdict in judge_all(equations)]


class ClassCompletion(NamedTuple):
    """The sequel's completion metric. It holds the content of its files, since workers share no disk."""

    file_name: str
    blank_files: tuple[bytes, ...]
    candidates_file: bytes
    blank_limit: int | None

    def compute_metrics(self, model: Model, data: Dataset, functions: FunctionSet) -> Record:
        blanks, candidate_classes = _read_class_completion_inputs(self)
        return score_class_completion(model, blanks, candidate_classes)


@lru_cache(maxsize=1)
def _read_class_completion_inputs(measurement: ClassCompletion) -> tuple[list[Example], Any]:
    blanks = [row for content in measurement.blank_files for row in read_examples(cache_file(content, ".json"))]
    if measurement.blank_limit is not None:
        blanks = Random(0).sample(blanks, min(measurement.blank_limit, len(blanks)))
    return blanks, read_candidate_classes(cache_file(measurement.candidates_file, ".json"))


Measurement = CompletionCurves | LearnedFunctions | Transfer | OracleLabels | ClassCompletion
