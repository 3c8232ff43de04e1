"""The plot of a run's learning curves."""

from matplotlib.figure import Figure

from neural_algonometry.common.atomic_writes import replace_atomically
from neural_algonometry.common.output_paths import check_image_format
from neural_algonometry.common.paths import PathLike

from ..engines.learning_curves import draw_learning_curves
from .run_directory import RunFolder


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write `figure` to `path` atomically, in the format that its suffix names."""
    check_image_format(path)
    with replace_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=120)


def plot_curves(run: RunFolder) -> None:
    """Save the learning curves of `run` in its directory."""
    save_figure(draw_learning_curves(run.metrics()), run.plot_file)
