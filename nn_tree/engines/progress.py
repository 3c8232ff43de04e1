"""Live training progress: a bar in a terminal, or a status line and learning curves in a notebook."""

import base64
import io
import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from neural_algonometry.common.cli import create_progress_bar

from ..models.training_metrics import Record

_LINE_INTERVAL_SECONDS = 0.25
_PLOT_INTERVAL_SECONDS = 4.0  # a plot costs as much as several epochs
log = logging.getLogger("nn_tree")


class TrainingInterrupt(KeyboardInterrupt):
    """An interrupt that training has handled, so IPython shows its message and no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self) or "Stopped."]


class TrainingProgress:
    """Counts the steps from `done` to `steps`. A deferred Ctrl-C is raised from `record_steps`."""

    def __init__(self, done: int, steps: int, *, visible: bool) -> None:
        self._finished_steps, self._total_steps, self._status = done, steps, "Training"
        self._history: Sequence[Record] = ()
        self._outputs = _NotebookOutputs() if visible and _is_notebook() else None
        self._bar = create_progress_bar(visible=visible and not self._outputs)
        self._task = self._bar.add_task(self._status, total=steps, completed=done)
        self._stop = threading.Event()
        self._next_line_time = self._next_plot_time = 0.0

    @contextmanager
    def track_training(self) -> Iterator[None]:
        """Display the progress and defer Ctrl-C within this context."""
        with self._bar, defer_interrupts(self._stop):
            self._refresh_notebook()
            try:
                yield
            finally:
                self._next_line_time = self._next_plot_time = 0.0
                self._refresh_notebook()

    def record_steps(self, count: int) -> None:
        """Add `count` finished steps. Raise TrainingInterrupt if Ctrl-C was pressed."""
        self._finished_steps += count
        if self._stop.is_set():
            raise TrainingInterrupt
        if not self._bar.disable:
            self._bar.advance(self._task, count)
        self._refresh_notebook()

    def record_epoch(self, history: Sequence[Record], epochs: int) -> None:
        """Display the last record of `history`, out of `epochs` epochs."""
        self._history, self._status = history, _format_summary(history[-1], epochs)
        self._bar.update(self._task, description=self._status)

    def log_summary_if_hidden(self) -> None:
        """Log the summary of the last epoch, unless a bar or a notebook displays it."""
        if self._bar.disable and not self._outputs:
            log.info(self._status)

    def _refresh_notebook(self) -> None:
        if not self._outputs or time.monotonic() < self._next_line_time:
            return
        self._outputs.update_output(
            "line", {"text/plain": f"{self._status}, step {self._finished_steps:,} of {self._total_steps:,}"}
        )
        if self._history and time.monotonic() >= self._next_plot_time:
            self._outputs.update_output(
                "curves", {"image/png": _render_png(self._history), "text/plain": "Learning curves"}
            )
            self._next_plot_time = time.monotonic() + _PLOT_INTERVAL_SECONDS
        self._next_line_time = time.monotonic() + _LINE_INTERVAL_SECONDS


class _NotebookOutputs:
    """The named outputs of a notebook cell, each updated in place. They need no widget extension."""

    def __init__(self) -> None:
        self._handles: dict[str, Any] = {}

    def update_output(self, name: str, content: dict[str, str]) -> None:
        from IPython.display import display

        if name in self._handles:
            self._handles[name].update(content, raw=True)
        else:
            self._handles[name] = display(content, raw=True, display_id=True)


def _is_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _render_png(history: Sequence[Record]) -> str:
    """Return the learning curves of `history` as a base64-encoded PNG."""
    from .learning_curves import draw_learning_curves

    buffer = io.BytesIO()
    draw_learning_curves(history).savefig(buffer, format="png", dpi=80)
    return base64.b64encode(buffer.getvalue()).decode()


def _format_summary(record: Record, epochs: int) -> str:
    parts = [f"epoch {record['epoch']}/{epochs}"]
    for split in ("train", "dev"):
        if record[split].get("accuracy") is not None:
            parts.append(f"{split} {record[split]['accuracy']:.1%}")
    return ", ".join(parts)


@contextmanager
def defer_interrupts(stop: threading.Event) -> Iterator[None]:
    """Make Ctrl-C set `stop` within this context, since MXNet's destructors can suppress KeyboardInterrupt."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
