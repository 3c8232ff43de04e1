"""Plots of learned against true functions, with one panel for each function."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.frontend.drawing import NotebookFigure

from ..models.values.error_bounds import RealArray
from .function_curves import Curve

_MAX_COLUMNS = 5
_MAX_RELATIVE_MAGNITUDE = 8.0  # relative to the median magnitude, so that a pole does not dominate the y axis


def create_function_panels(names: Sequence[str], title: str) -> tuple[Figure, list[Axes]]:
    """Return a figure titled `title`, and its panel for each of the function `names`."""
    columns, rows = min(len(names), _MAX_COLUMNS), math.ceil(len(names) / _MAX_COLUMNS)
    figure = NotebookFigure(figsize=(max(2.1 * columns, 6.4), max(1.7 * rows + 0.8, 2.8)), layout="constrained")
    figure.suptitle(title)
    panels = [figure.add_subplot(rows, columns, index, title=f"{name}(x)") for index, name in enumerate(names, 1)]
    for axes in panels:
        axes.tick_params(labelsize=8)
    return figure, panels


def draw_true_function(axes: Axes, inputs: Any, values: Any, jump: float = 1.0) -> RealArray:
    """Plot the true `values` at `inputs` on `axes`, and return them as plotted.

    A value that is None, or that follows a step larger than `jump` (such as acot's at 0), becomes NaN and breaks the
    line.
    """
    true = np.array(values, dtype=float)
    true[1:][np.abs(np.diff(true)) > jump] = np.nan
    axes.plot(inputs, true, color="black", linewidth=4, alpha=0.25, label="true")
    axes.set_xlim(inputs[0], inputs[-1])
    return true


@validate_arguments
def draw_functions(curves: Sequence[Curve]) -> Figure:
    """Draw `curves`, the result of `learned_functions`, each with its median error."""
    figure, panels = create_function_panels([curve.function for curve in curves], "Learned and true functions")
    for axes, curve in zip(panels, curves, strict=True):
        _draw_curve(axes, curve)
    handles_by_label = {
        label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        handles_by_label.values(), handles_by_label, loc="outside lower center", ncols=5, frameon=False, fontsize=9
    )
    return figure


def _draw_curve(axes: Axes, curve: Curve) -> None:
    x, learned = curve.inputs, curve.learned
    if np.isfinite(curve.true).any() and not curve.measured:
        scale = max(1.0, float(np.nanmedian(np.abs(curve.true))))
        true = draw_true_function(
            axes, x, np.where(np.abs(curve.true) > _MAX_RELATIVE_MAGNITUDE * scale, np.nan, curve.true), jump=scale
        )
        learned = np.where(np.isnan(true) & (np.isfinite(curve.true) | (curve.claimed_error is None)), np.nan, learned)
    if curve.measured:
        axes.plot(*curve.measured, ".", color="C1", markersize=3, label="measured")
    if curve.claimed_error is None:
        axes.plot(x, learned, ".", color="C0", markersize=3, label="learned")
    else:
        axes.plot(x, learned, color="C0", linewidth=1.2, label="learned")
        error = curve.claimed_error
        axes.fill_between(x, learned - error, learned + error, color="C0", alpha=0.25, lw=0, label="claimed error")
        if (unknown := np.isnan(error)).any():
            transform = axes.get_xaxis_transform()
            axes.fill_between(x, 0, 1, where=unknown, transform=transform, color="#f6e3dc", zorder=0, label="not known")
    axes.set_xlim(x[0], x[-1])
    if curve.median_error is not None:
        axes.set_title(f"{axes.get_title()}, error {curve.median_error:.2g}", fontsize=10)
