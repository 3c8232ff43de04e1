"""The generation loop of every method: take a candidate from a source, filter it, label it, and pass it to a sink."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from ..expressions.functions import FunctionSet
from ..expressions.tree import EquationTree
from ..truth.oracle import Verdict
from .axiom_filters import is_arithmetic_only, is_polynomial

DUPLICATE, CLASS_FULL = "duplicate", "enough of its class"
_NO_CANDIDATE = "nothing new at the depth"

# A stage is abandoned after a round of candidates with a very low yield. If a later stage can take over, it is
# abandoned sooner, when most attempts are stale (a duplicate, or no candidate). This keeps the run time linear.
_ROUND_SIZE = 2000
_MIN_YIELD = 20


class Sink(Protocol):
    """A method's filters: one before the labeller, which is expensive, and one after it."""

    def get_rejection_reason(self, equation: EquationTree) -> str | None:
        """Return why `equation` is rejected regardless of its label, or None if it should be labelled."""

    def accept_equation(self, equation: EquationTree, is_true: bool) -> bool:
        """Store `equation` and return True, or return False if the class `is_true` is full."""


class Stage(Sink, Protocol):
    """A part of a dataset, with a target size and an unbounded source of candidates."""

    @property
    def remaining_count(self) -> int:
        """The number of equations still needed."""

    def draw_candidate(self) -> EquationTree | None:
        """Return a candidate, or None if this attempt fails."""


class Collector:
    """Runs the loop, and counts the rejected candidates by reason. Arithmetic-only `functions` require polynomials."""

    def __init__(
        self,
        labeller: Callable[[EquationTree], Verdict],
        functions: FunctionSet,
        on_progress: Callable[[int], object] | None = None,
    ) -> None:
        self.rejected: Counter[str] = Counter()
        self._labeller, self._on_progress, self._accepted_count = labeller, on_progress, 0
        self._requires_polynomials = is_arithmetic_only(functions)

    def collect_equations(self, source: Iterable[EquationTree | None], sink: Sink) -> Iterator[EquationTree]:
        """Yield each candidate from `source` that `sink` accepts. None in `source` is a failed attempt."""
        for equation in source:
            if equation is None:
                self.rejected[_NO_CANDIDATE] += 1
            elif self._requires_polynomials and not is_polynomial(equation):
                self.rejected["not polynomial"] += 1
            elif reason := sink.get_rejection_reason(equation):
                self.rejected[reason] += 1
            elif (verdict := self._labeller(equation)) is Verdict.UNDEFINED:
                self.rejected["undefined"] += 1
            elif not sink.accept_equation(equation, verdict is Verdict.TRUE):
                self.rejected[CLASS_FULL] += 1
            else:
                yield equation

    def fill_stage(self, stage: Stage, *, max_stale: int = _ROUND_SIZE, min_yield: int = _MIN_YIELD) -> None:
        """Fill `stage`. Stop after a round with fewer than `min_yield` accepted or more than `max_stale` stale."""
        while remaining_before := stage.remaining_count:
            stale_before = self._count_stale()
            candidates = (stage.draw_candidate() for _ in range(_ROUND_SIZE) if stage.remaining_count)
            for _ in self.collect_equations(candidates, stage):
                self._accepted_count += 1
                if self._accepted_count % 100 == 0:
                    self._report_progress()
            if remaining_before - stage.remaining_count < min_yield or self._count_stale() - stale_before > max_stale:
                break
        self._report_progress()

    def record_discarded(self, count: int) -> None:
        """Count as rejected `count` accepted equations that were discarded to balance the classes."""
        self._accepted_count -= count
        self.rejected += Counter({CLASS_FULL: count})

    def _count_stale(self) -> int:
        return self.rejected[DUPLICATE] + self.rejected[_NO_CANDIDATE]

    def _report_progress(self) -> None:
        if self._on_progress:
            self._on_progress(self._accepted_count)
