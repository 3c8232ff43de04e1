"""Evaluation of a scores file, with the metrics and the paired test of a run."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError, quote_text
from neural_algonometry.common.garbage_collection import pause_garbage_collection
from neural_algonometry.common.input_files import format_file_name, make_file_error
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.functions import FunctionSet, current_functions

from ..analysis.comparison import Comparison
from ..analysis.labelled_sets import LabelledSet, read_labelled_set
from ..analysis.run_evaluation import build_comparison, evaluate_runs, format_run_name
from ..analysis.score_coverage import ScoreCoverage
from ..analysis.scoring import ScoredExamples, score_outputs
from ..inference.loading import resolve_run_path
from ..models.interface import Scores, compute_probabilities
from ..models.plugins import ModelReferences
from .score_matching import Matching, build_test_set, has_same_probability, match_rows
from .score_rows import ScoreRow, read_score_rows
from .score_sources import MISSING_RULES, ScoresFile, is_preset

_MISSING_REASON = "the scores file has no probability for it"
_LOGIT_TOLERANCE = 1e-12  # between a row's probability and the sigmoid of its logit
_ABSENT_ROW = ScoreRow("", "", None, None, math.nan, math.nan, math.nan, {})


@validate_arguments
def evaluate_scores(
    scores: PathLike, data: PathLike | None = None, *, missing: str = "wrong", functions: FunctionSet | None = None
) -> ScoredExamples:
    """Return the evaluation of the file `scores`, whose rows have `equation` or `id`, and `probability`.

    `data` holds the labels: an exported directory, a labelled file, a dataset, or a preset, which means its test split.
    With None they are those in `scores`. An equation with no probability counts as an error, or with
    `missing="exclude"` is excluded, as a run excludes what it cannot read. The result's `coverage` has the missing,
    repeated and unknown rows.
    """
    _validate_missing_rule(missing)
    functions = functions or current_functions()
    with pause_garbage_collection():
        return _evaluate_file(scores, _load_test_set(data, functions), missing, functions)[1]


@validate_arguments
def compare_scores(
    scores: PathLike,
    other: PathLike,
    data: PathLike | None = None,
    *,
    missing: str = "wrong",
    model: ModelReferences = None,
    allow_changed_code: bool = False,
    functions: FunctionSet | None = None,
) -> Comparison:
    """Compare the file `scores` with `other`: a run directory, a `.params` file, a bundled model or a scores file.

    With `data=None` the test set is the run's, or else the labelled rows of `scores`. The other arguments are those of
    `evaluate_scores` and `compare_runs`.
    """
    other_path = Path(resolve_run_path(other))
    second = other if other_path.is_dir() or other_path.suffix == ".params" else ScoresFile(other)
    sources = ScoresFile(scores), second
    return compare_sources(sources, data, missing, model, allow_changed_code, functions or current_functions())


@pause_garbage_collection()
def compare_sources(
    sources: Sequence[ScoresFile | PathLike],
    data: PathLike | None,
    missing: str,
    model_references: ModelReferences,
    allow_changed_code: bool,
    functions: FunctionSet,
) -> Comparison:
    """Compare the two `sources`, in their order. At most one is a run."""
    _validate_missing_rule(missing)
    test_set = None
    results: dict[int, tuple[str, ScoredExamples]] = {}
    for index, source in enumerate(sources):
        if not isinstance(source, ScoresFile):  # a run goes first, since its model may add functions to the parser
            run_data = _load_test_set(data, functions) if is_preset(data) else data
            test_set, ((model, scored),) = evaluate_runs(
                run_data, [source], model_references, allow_changed_code, functions
            )
            results[index] = format_run_name(source, model), scored
    test_set = test_set or _load_test_set(data, functions)
    for index, source in enumerate(sources):
        if isinstance(source, ScoresFile):
            test_set, scored = _evaluate_file(source.path, test_set, missing, functions)
            results[index] = format_file_name(source.path), scored
    return build_comparison(results[0][1], results[1][1], (results[0][0], results[1][0]))


def _validate_missing_rule(missing: str) -> None:
    if missing not in MISSING_RULES:
        raise InputError(f"{format_argument('missing')} must be one of {', '.join(MISSING_RULES)}, not {missing!r}")


def _load_test_set(data: PathLike | None, functions: FunctionSet) -> LabelledSet | None:
    if data is None:
        return None
    if not is_preset(data):
        return read_labelled_set(data, functions)
    from .split_export import (
        load_preset_test_set,
    )  # the training code takes longer to import than a small file to score

    return load_preset_test_set(str(data), functions)


def _evaluate_file(
    path: PathLike, test_set: LabelledSet | None, missing_rule: str, functions: FunctionSet
) -> tuple[LabelledSet, ScoredExamples]:
    """Return `test_set`, or else the one in the scores file `path`, and the evaluation of that file on it."""
    if test_set is None:
        rows, labels_source = read_score_rows(path, functions, {}), None
        test_set, matching = build_test_set(path, rows, functions)
    else:
        rows, labels_source = read_score_rows(path, test_set.functions, test_set.trees_by_text), str(test_set.source)
        matching = match_rows(path, rows, test_set)
    if len(matching.unknown) == len(rows):
        key = quote_text(rows[0].id or str(rows[0].equation))
        message = f"{key} is not in {test_set.source}, and neither is any other of the {len(rows):,} rows"
        raise make_file_error(path, rows[0].location, f"{message}: give their test set as {format_argument('data')}")
    scored = _score_matching(test_set, matching, len(rows), labels_source, excludes_missing=missing_rule == "exclude")
    if all(math.isnan(row.probability) for row in matching.rows if row) and np.isnan(scored.values).all():
        raise make_file_error(path, "", f"no row has a probability for an equation of {test_set.source}")
    return test_set, scored


def _score_matching(
    test_set: LabelledSet, matching: Matching, row_count: int, labels_source: str | None, *, excludes_missing: bool
) -> ScoredExamples:
    examples, rows = test_set.examples, [row or _ABSENT_ROW for row in matching.rows]
    labels = np.array([bool(example.label) for example in examples])
    logits = _compute_logits(np.array([row.probability for row in rows]), np.array([row.logit for row in rows]))
    is_missing = np.isnan(logits)
    missing_indices = np.flatnonzero(is_missing).tolist()
    values = np.full(len(rows), np.nan)
    reasons: list[str | None] = [None] * len(rows)
    if excludes_missing:
        values = np.where(labels, [row.value for row in rows], np.nan)
        for index in missing_indices:
            reasons[index] = str(rows[index].fields.get("reason") or _MISSING_REASON)
    else:
        # The worst possible output for every metric, including the AUC, so that omitting a row raises none.
        logits = np.where(is_missing, np.where(labels, -np.inf, np.inf), logits)
    coverage = ScoreCoverage(
        row_count,
        len(examples),
        labels_source,
        missing=[examples[index].place for index in missing_indices],
        repeated=[row.location for _, row in matching.repeats],
        conflicting=[row.location for first, row in matching.repeats if not has_same_probability(first, row)],
        unknown=[row.location for row in matching.unknown],
        excludes_missing=excludes_missing,
    )
    scored = score_outputs(examples, logits, values, reasons, None, counts_decimal_trees=test_set.counts_decimal_trees)
    return replace(scored, unseen=test_set.unseen, missing=is_missing, coverage=coverage)


def _compute_logits(probabilities: Scores, given_logits: Scores) -> Scores:
    """Return finite logits of `probabilities`. A given logit that agrees is kept, since probabilities tie at 1."""
    limits = np.finfo(float)
    clipped = np.clip(probabilities, limits.tiny, 1 - limits.epsneg)
    agrees = np.abs(compute_probabilities(np.nan_to_num(given_logits)) - probabilities) <= _LOGIT_TOLERANCE
    return np.where(agrees & ~np.isnan(given_logits), given_logits, np.log(clipped / (1 - clipped)))
