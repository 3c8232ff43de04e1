"""The plot of a model's ROC curve."""

from matplotlib.figure import Figure

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike

from ..runs.curve_plots import save_figure
from .scoring import ScoredExamples


def plot_roc(evaluation: ScoredExamples, label: str, path: PathLike) -> None:
    """Save the ROC curve of `evaluation` to `path`, with `label` and the AUC in its legend."""
    curve = evaluation.roc_curve()
    if curve is None:
        raise InputError("a ROC curve needs both true and false equations")
    figure = Figure(figsize=(4.4, 4.2), layout="tight")
    axes = figure.add_subplot(xlabel="False positive rate", ylabel="True positive rate", title="ROC curve")
    axes.plot(*curve, label=f"{label}, AUC {evaluation.figures['auc']:.3f}")
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.legend(loc="lower right")
    save_figure(figure, path)
