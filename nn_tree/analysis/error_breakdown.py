"""A model's error rates by function, depth and node count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple, TypeVar

import numpy as np

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.grammar import CONDITIONS, STATEMENTS
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example

from ..models.interface import Scores
from ..runs.run_directory import Record
from .misclassifications import (
    DEFAULT_MISTAKE_LIMIT,
    Mask,
    Misclassification,
    format_misclassifications,
    select_by_confidence,
)

Group = TypeVar("Group", bound=Hashable)
_MAX_REPORTED_FUNCTIONS = 8
_NOT_FUNCTIONS = frozenset((*STATEMENTS, *CONDITIONS))


class ErrorCount(NamedTuple):
    """The number of misclassified equations in a group, and the size of the group."""

    errors: int
    equations: int

    @property
    def rate(self) -> float:
        return self.errors / self.equations


class ErrorBreakdown:
    """The errors, `error_mask`, among the `examples` in `scored_mask`. Each grouping is computed on first access."""

    def __init__(self, examples: Sequence[Example], logits: Scores, scored_mask: Mask, error_mask: Mask) -> None:
        self._examples, self._logits, self._scored_mask, self._error_mask = examples, logits, scored_mask, error_mask
        self.total = ErrorCount(int(error_mask.sum()), int(scored_mask.sum()))

    @cached_property
    def by_function(self) -> dict[str, ErrorCount]:
        """The counts by function, highest rate first. An equation counts once for each function that it contains."""
        return dict(sorted(self._count_errors(_get_function_names).items(), key=lambda item: (-item[1].rate, item[0])))

    @cached_property
    def by_depth(self) -> dict[int, ErrorCount]:
        return dict(sorted(self._count_errors(lambda equation: [equation.depth]).items()))

    @cached_property
    def by_size(self) -> dict[str, ErrorCount]:
        """The counts by number of nodes, in bins such as "8-11"."""
        bins = self._count_errors(lambda equation: [_get_size_bin(equation.size)])
        return {f"{min_size}-{max_size}": error_count for (min_size, max_size), error_count in sorted(bins.items())}

    @validate_arguments
    def mistakes(self, limit: int | None = DEFAULT_MISTAKE_LIMIT) -> list[Misclassification]:
        """Return the `limit` most confident misclassifications, or all if `limit` is None."""
        return select_by_confidence(self._examples, self._logits, self._error_mask, limit)

    def to_dict(self, limit: int | None = DEFAULT_MISTAKE_LIMIT) -> Record:
        """Return the fields that `--json` adds to the metrics, with at most `limit` misclassifications."""
        groups = {
            name: {
                str(group): {**error_count._asdict(), "rate": error_count.rate}
                for group, error_count in getattr(self, name).items()
            }
            for name in ("by_function", "by_depth", "by_size")
        }
        mistakes = [mistake.to_dict() for mistake in self.mistakes(limit)]
        return {"errors": {"count": self.total.errors, **groups}, "mistakes": mistakes}

    def format_report(self, limit: int | None = DEFAULT_MISTAKE_LIMIT) -> str:
        """Return the text that `evaluate` prints after its table, with at most `limit` misclassifications."""
        errors, equations = self.total
        if not errors:
            return f"No errors in {equations:,} equations."
        worst = [item for item in self.by_function.items() if item[1].errors][:_MAX_REPORTED_FUNCTIONS]
        columns = (
            _format_column("function", dict(worst)),
            _format_column("depth", self.by_depth),
            _format_column("nodes", self.by_size),
        )
        lines = [f"Errors: {errors:,} of {equations:,}. Of the functions, those with the highest rates are shown."]
        for cells in zip_longest(*columns, fillvalue=""):
            padded = (cell.ljust(len(column[0])) for cell, column in zip(cells, columns, strict=True))
            lines.append("    ".join(padded).rstrip())
        return "\n\n".join(
            ["\n".join(lines), *format_misclassifications("The most confident mistakes", self.mistakes(limit), errors)]
        )

    def __repr__(self) -> str:
        return self.format_report()

    def _count_errors(self, get_groups: Callable[[EquationTree], Iterable[Group]]) -> dict[Group, ErrorCount]:
        errors, equations = (
            Counter(group for row in np.flatnonzero(rows) for group in get_groups(self._examples[row].equation))
            for rows in (self._error_mask, self._scored_mask)
        )
        return {group: ErrorCount(errors[group], count) for group, count in equations.items()}


def _get_function_names(equation: EquationTree) -> set[str]:
    return {node.func for node in equation.preOrder() if node.args} - _NOT_FUNCTIONS


def _get_size_bin(size: int) -> tuple[int, int]:
    """Return the inclusive bounds of the bin of `size`.

    There are two bins per doubling, at least 4 wide: 4-7, 8-11, 12-15, 16-23.
    """
    width = 2 ** max(size.bit_length() - 2, 2)
    min_size = size - size % width
    return max(min_size, 1), min_size + width - 1


def _format_column(title: str, error_counts: Mapping[Group, ErrorCount]) -> list[str]:
    """Format `error_counts` under `title` as lines of equal width."""
    rows = [(title, "wrong", "%")]
    rows += [
        (str(group), f"{error_count.errors}/{error_count.equations}", f"{100 * error_count.rate:.2f}")
        for group, error_count in error_counts.items()
    ]
    group_width, ratio_width, rate_width = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    return [f"{group:<{group_width}} {ratio:>{ratio_width}} {rate:>{rate_width}}" for group, ratio, rate in rows]
