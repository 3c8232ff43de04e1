"""Evaluation of stored models on a labelled file."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.functions import FunctionSet, current_functions
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples

from ..inference.loading import has_code_changed, load_model, resolve_run_path
from ..models.interface import Model
from ..models.plugins import ModelReferences, resolve_model_names
from ..runs.run_directory import RunFolder
from .comparison import Comparison
from .labelled_sets import LabelledSet, read_labelled_set
from .published import should_count_decimal_trees
from .scoring import ScoredExamples, score_model
from .stored_predictions import ChangedModel, has_stored_logits, score_stored_predictions
from .training_twins import load_twins

PRETRAINED = "pretrained"
log = logging.getLogger("nn_tree")


@validate_arguments
def evaluate_file(
    data: PathLike | None,
    run: PathLike | None = None,
    *,
    model: ModelReferences = None,
    allow_changed_code: bool = False,
    functions: FunctionSet | None = None,
) -> tuple[Model, ScoredExamples]:
    """Return the model in `run` (by default the pretrained one) and its evaluation on `data`.

    `data` is a file, an exported directory, a dataset's name, or None for the run's test equations. It is parsed with
    `functions`, or the default set, plus the names of the model's functions.
    With `data=None` the run's stored predictions are scored, so its class may have changed since. `allow_changed_code`
    runs the weights through the changed class instead.
    """
    _, (result,) = evaluate_runs(data, [run], model, allow_changed_code, functions or current_functions())
    return result


@validate_arguments
def compare_runs(
    first: PathLike | None,
    second: PathLike | None,
    data: PathLike | None = None,
    *,
    model: ModelReferences = None,
    allow_changed_code: bool = False,
    functions: FunctionSet | None = None,
) -> Comparison:
    """Compare the models in `first` and `second` on `data`, or else on the test equations that the runs share.

    None or "pretrained" is the pretrained model. Log a warning if either was trained on some of the equations. Stored
    predictions, `allow_changed_code` and `functions` are used as in `evaluate_file`.
    """
    _, ((first_model, first_scores), (second_model, second_scores)) = evaluate_runs(
        data, [first, second], model, allow_changed_code, functions or current_functions()
    )
    names = format_run_name(first, first_model), format_run_name(second, second_model)
    return build_comparison(first_scores, second_scores, names)


def build_comparison(first: ScoredExamples, second: ScoredExamples, names: tuple[str, str]) -> Comparison:
    """Return the comparison of `first` and `second`. Log a warning if either was trained on some of its equations."""
    comparison = Comparison(first, second, names)
    for name, twin_count in zip(comparison.names, comparison.seen_in_training, strict=True):
        if twin_count:
            counts = f"{twin_count:,} of the {comparison.test.equations:,}"
            log.warning("%s was trained on %s compared equations, or on their twins, which may help it.", name, counts)
    return comparison


def format_run_name(run: PathLike | None, model: Model) -> str:
    """Return the name of `run`, with that of its `model`, for a comparison."""
    return f"{PRETRAINED if run is None else os.fspath(run)} ({model.name})"


def evaluate_runs(
    data: LabelledSet | PathLike | None,
    run_references: Sequence[PathLike | None],
    model_references: ModelReferences,
    allow_changed_code: bool,
    functions: FunctionSet,
) -> tuple[LabelledSet, list[tuple[Model, ScoredExamples]]]:
    """Return the test set that `data` names, and each run's model with its evaluation on that set."""
    runs = list(map(resolve_run_path, run_references))
    resolve_model_names(model_references)
    run_directories = list(map(RunFolder, runs))
    has_predictions = [data is None and run.is_finished and run.predictions_file.exists() for run in run_directories]
    has_changed = [
        is_stored and has_code_changed(run) for run, is_stored in zip(run_directories, has_predictions, strict=True)
    ]
    models = [
        ChangedModel(RunFolder(run))
        if is_changed and not allow_changed_code
        else load_model(run, allow_changed_code=allow_changed_code, functions=functions)
        for run, is_changed in zip(runs, has_changed, strict=True)
    ]
    for model in models:
        functions = model.resolve_functions(functions)
    if data is None:
        file, shared_examples = _read_shared_test_examples(runs, functions)
        data_config = RunFolder(file.parent).config()
        test_set = LabelledSet(file, shared_examples, functions, should_count_decimal_trees(data_config))
    else:
        test_set = data if isinstance(data, LabelledSet) else read_labelled_set(data, functions)
    source, examples, is_authors_test = test_set.source, test_set.examples, test_set.counts_decimal_trees
    evaluations = []
    for run, model, is_changed in zip(run_directories, models, has_changed, strict=True):
        if isinstance(model, ChangedModel) or (data is None and not is_changed and has_stored_logits(run)):
            scored = score_stored_predictions(run, examples, functions, counts_decimal_trees=is_authors_test)
        else:
            scored = score_model(model, examples, load_twins(run), counts_decimal_trees=is_authors_test)
        if scored.figures["counts"]["not_scored"] == len(examples):
            reasons = "; ".join(scored.left_out)
            raise InputError(f"{source}: {model.name} does not judge any of its equations: {reasons}")
        scored.warn_about_nan(model.name)
        evaluations.append((model, scored))
    return test_set, evaluations


def _read_shared_test_examples(runs: Sequence[PathLike], functions: FunctionSet) -> tuple[Path, list[Example]]:
    """Return the first predictions file of `runs`, and its examples that are in every other run's file too."""
    files = [file for run in runs if (file := RunFolder(run).predictions_file).exists()]
    if not files:
        raise InputError(f"give {format_argument('data')}: only a finished run's directory stores its test equations")
    examples = read_examples(files[0], functions=functions)
    for file in files[1:]:
        shared = {(row.equation, row.label) for row in read_examples(file, functions=functions)}
        examples = [row for row in examples if (row.equation, row.label) in shared]
        if not examples:
            raise InputError(f"give {format_argument('data')}: the two runs have no test equation in common")
    return files[0], examples
