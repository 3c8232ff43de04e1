"""The plot of each part. A line is the mean over seeds, and its band is their standard deviation."""

from collections.abc import Callable, Sequence
from itertools import cycle, groupby
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from neural_algonometry.common.atomic_writes import replace_atomically

from ..analysis.function_plots import create_function_panels, draw_true_function
from ..analysis.published import get_published_completion
from ..models.registry import MODELS, get_model_entry
from ..runs.curve_plots import save_figure
from .row_results import RowResult, list_depth_accuracies, list_test_depths

_FALLBACK_COLOURS = ("black", "magenta", "teal", "maroon", "slateblue")
_LEGEND_WIDTH = 30


def _get_line_style(result: RowResult) -> dict[str, Any]:
    """Return the label, colour and line style of `result`. A model has the same colour in every plot."""
    uncoloured = [model for model in reversed(MODELS) if not get_model_entry(model).colour]
    colours = dict(zip(uncoloured, cycle(_FALLBACK_COLOURS)))
    settings, colour = result.row.settings, result.row.entry.colour
    is_dashed = "evaluations" in (result.row.entry.parts or ()) and not settings.evaluations
    label = fill(result.row.label, _LEGEND_WIDTH)
    return {"label": label, "color": colour or colours[settings.model], "linestyle": "--" if is_dashed else "-"}


def _draw_mean_curve(axes: Axes, x: Sequence[int], values_by_seed: Any, result: RowResult, **style: Any) -> None:
    """Draw the mean and standard deviation of `values_by_seed`, of shape (seeds, len(x)), on `axes`."""
    mean = np.mean(values_by_seed, axis=0)
    axes.plot(x, mean, **_get_line_style(result), **style)
    if len(values_by_seed) > 1:
        deviation = np.std(values_by_seed, axis=0, ddof=1)
        axes.fill_between(
            x, mean - deviation, mean + deviation, color=_get_line_style(result)["color"], alpha=0.15, linewidth=0
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)


def _add_legend(figure: Figure, results: Sequence[RowResult], *others: Artist) -> None:
    handles = [*(Line2D([], [], **_get_line_style(result)) for result in results), *others]
    seed_count = max(len(result.runs) for result in results)
    if seed_count > 1:
        handles.append(Patch(color="black", alpha=0.15, linewidth=0, label="± 1 standard deviation"))
    title = f"Mean of {seed_count} seeds" if seed_count > 1 else "One seed"
    figure.legend(handles=handles, title=title, loc="outside right center", frameon=False)


def _plot_completion(results: Sequence[RowResult]) -> Figure:
    panels = [("symbolic", "top_k_accuracy")]
    if any(result.read_completions("numeric") for result in results):
        panels += [("numeric", "top_k_accuracy"), ("numeric", "least_squared_error")]
    figure = Figure(figsize=(2.4 + 3.6 * len(panels), max(3.8, 0.36 * len(results))), layout="constrained")
    for column, (kind, metric) in enumerate(panels, start=1):
        is_accuracy = metric == "top_k_accuracy"
        axes = figure.add_subplot(1, len(panels), column, title=f"{kind.capitalize()} completion", xlabel="K")
        axes.set_ylabel("Top-K accuracy (%)" if is_accuracy else "Least squared error in the top K")
        for result in results:
            if records := result.read_completions(kind):
                curves = np.array([record[metric] for record in records]) * (100 if is_accuracy else 1)
                _draw_mean_curve(axes, range(1, curves.shape[1] + 1), curves, result)
                if is_accuracy and (published := get_published_completion(kind, result.runs[0].config())):
                    axes.plot(list(published), list(published.values()), "x", color=_get_line_style(result)["color"])
        axes.set_ylim(0, 102 if is_accuracy else None)
    marker = Line2D([], [], color="black", marker="x", linestyle="", label="published")
    has_published = any(get_published_completion("symbolic", result.runs[0].config()) for result in results)
    _add_legend(figure, results, *([marker] if has_published else []))
    return figure


def _plot_functions(results: Sequence[RowResult]) -> Figure:
    records = [result.read_measurements()[0] for result in results]
    inputs, functions = records[0]["inputs"], records[0]["functions"]
    title = "Decoded and true values" if functions else "The data has no function evaluations to learn from"
    figure, panels = create_function_panels(list(functions), title)
    for axes, (function, curves) in zip(panels, functions.items(), strict=True):
        true = draw_true_function(axes, inputs, curves["true"])
        for result, record in zip(results, records, strict=True):
            learned = np.where(np.isnan(true), np.nan, record["functions"][function]["learned"])
            axes.plot(inputs, learned, linewidth=1.2, **_get_line_style(result))
        if axes is panels[0]:
            figure.legend(loc="outside lower center", ncols=len(results) + 1, frameon=False)
    return figure


def _plot_depth(results: Sequence[RowResult]) -> Figure:
    depths, title = (
        list_test_depths(results),
        f"Trained on depths up to {max(results[0].row.settings.train_depth or ())}",
    )
    panels = {title: RowResult.read_test_metrics}
    if results[0].measurements:
        panels = {"Published labels": RowResult.read_test_metrics, "The oracle's labels": RowResult.read_measurements}
    figure = Figure(figsize=(3.2 + 3.8 * len(panels), 3.8), layout="constrained")
    if len(panels) > 1:
        figure.suptitle(title)
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (panel_title, get_metrics) in zip(all_axes, panels.items(), strict=True):
        axes.set(title=panel_title, xlabel="Depth of the test equation", ylabel="Accuracy (%)")
        for result in results:
            values_by_seed = (
                100 * np.array([list_depth_accuracies(depth, get_metrics(result)) for depth in depths], dtype=float).T
            )
            _draw_mean_curve(axes, list(map(int, depths)), values_by_seed, result, marker="o", markersize=4)
    _add_legend(figure, results)
    return figure


def _plot_plus_data(results: Sequence[RowResult]) -> Figure:
    from .paired_effect import compute_paired_effects  # SciPy's statistics are slow to import

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.add_subplot(title='Effect of "+ data" on symbolic accuracy', ylabel="Paired difference (points)")
    axes.axhline(0, color="gray", linewidth=1)
    for index, (label, group) in enumerate(groupby(compute_paired_effects(results), lambda effect: effect.label)):
        effects = list(group)
        x, differences = np.arange(len(effects)) + 0.12 * index - 0.06, np.array([e.differences for e in effects])
        radii = [np.ptp(effect.interval or 0) / 2 for effect in effects]
        axes.plot(x, differences, ".", color=effects[0].color, alpha=0.3)
        axes.errorbar(x, differences.mean(axis=1), radii, fmt="o", capsize=4, color=effects[0].color, label=label)
        axes.set_xticks(range(len(effects)), [f"{effect.train_fraction:.0%}" for effect in effects])
    axes.set_xlabel("Fraction of the training equations")
    axes.grid(alpha=0.3)
    axes.legend(title="Mean and 95% interval; a dot for each seed", frameon=False)
    return figure


def _plot_evaluations(results: Sequence[RowResult]) -> Figure:
    baseline, *others = results
    figure = Figure(figsize=(9.4, 3.6), layout="constrained")
    figure.suptitle(f"{baseline.row.settings.model} on the test split, by what it was told of each function")
    for column, (title, key) in enumerate((("Symbolic", "symbolic"), ("F Eval", "function_evaluation")), start=1):
        axes = figure.add_subplot(1, 2, column, title=title, xscale="log", ylabel="Accuracy (%)")
        axes.set_xlabel("Black-box evaluations of each function")
        for decimals, group in groupby(others, key=lambda result: result.row.settings.evaluation_decimals):
            points = np.array(
                [(r.row.settings.evaluations, r.read_test_metrics()[0][f"{key}_accuracy"]) for r in group], float
            )
            label = "In full" if decimals is None else f"To {decimals} decimals"
            axes.plot(points[:, 0], 100 * points[:, 1], marker="o", markersize=4, label=label)
        axes.axhline(
            100 * (baseline.read_test_metrics()[0][f"{key}_accuracy"] or np.nan),
            color="grey",
            linestyle=":",
            label="None",
        )
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), title="One seed", loc="outside right center", frameon=False)
    return figure


def save_plot(figure: Figure, path: Path) -> None:
    """Save `figure` to `path`, and as a PDF with TrueType fonts and no date, so that its bytes are reproducible."""
    save_figure(figure, path)
    with rc_context({"pdf.fonttype": 42}), replace_atomically(path.with_suffix(".pdf")) as temporary_path:
        figure.savefig(temporary_path, metadata={"CreationDate": None})


PLOTS: dict[str, Callable[[Sequence[RowResult]], Figure]] = {
    "completion": _plot_completion,
    "function": _plot_functions,
    "depth": _plot_depth,
    "evaluations": _plot_evaluations,
    "plus_data": _plot_plus_data,
}
