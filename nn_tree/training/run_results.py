"""The results of a run: its learning curves, a summary of its epochs, and the test metrics of its saved weights."""

import logging
import statistics
from collections.abc import Sequence

from neural_algonometry.datasets.learning_curves import saveResults
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example

from ..analysis.published import should_count_decimal_trees
from ..analysis.scoring import score_model
from ..analysis.stored_predictions import save_predictions
from ..analysis.training_twins import compute_twin_fingerprints, save_twins
from ..inference.loading import read_model
from ..runs.curve_plots import plot_curves
from ..runs.run_directory import Record, RunFolder

log = logging.getLogger("nn_tree")


def save_curves(run: RunFolder, settings: object) -> None:
    """Write the learning curves of `run` as JSON, with `settings`, and as a plot."""
    saveResults(run.curves_file, settings, run.curves("train"), run.curves("dev"))
    plot_curves(run)


def summarize_epochs(history: Sequence[Record], best_epoch: int, equation_count: int) -> Record:
    """Return the development metrics of `best_epoch` (0 for none), and the throughput after the first epoch."""
    epoch_seconds = [record["seconds"] for record in history[1:]]
    return {
        "best_epoch": best_epoch or None,
        "dev": history[best_epoch - 1]["dev"] if best_epoch else {},
        "train_equations_per_second": equation_count / statistics.median(epoch_seconds) if epoch_seconds else None,
    }


def evaluate_saved_weights(
    run: RunFolder, train: Sequence[EquationTree], dev: Sequence[EquationTree], test: Sequence[Example]
) -> Record:
    """Score the weights of `run` on `test`, save the predictions, and return the metrics and the split sizes."""
    training_equations = [*train, *dev]
    twins = compute_twin_fingerprints(training_equations)
    save_twins(run, twins)
    overlap_count = sum(map(set(training_equations).__contains__, (example.equation for example in test)))
    if overlap_count:
        log.warning("%s of the %s test equations are also among the training ones.", overlap_count, len(test))
    model = read_model(run.path)  # loaded from disk, so that the test covers the saved file
    evaluation = score_model(model, test, twins, counts_decimal_trees=should_count_decimal_trees(run.config()))
    evaluation.warn_about_nan(model.name)
    save_predictions(run, evaluation)
    sizes = {"train": len(train), "dev": len(dev), "test": len(test), "test_also_in_train": overlap_count}
    engine_record = {"engine": run.engine(), "versions": run.config().get("versions")}
    return {"model": model.name, **engine_record, "test": evaluation.figures, "equations": sizes}
