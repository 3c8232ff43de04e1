"""A paired comparison of two models on the same equations."""

from collections.abc import Iterator

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments

from ..models.interface import NAN_REASON
from ..runs.run_directory import Record
from .mcnemar import SIGNIFICANCE_LEVEL, PairedTest
from .misclassifications import (
    DEFAULT_MISTAKE_LIMIT,
    Mask,
    Misclassification,
    format_misclassifications,
    select_by_confidence,
)
from .scoring import ScoredExamples

_LETTERS = "AB"
_MIN_REPORTED_P_VALUE = 1e-4


class Comparison:
    """A comparison of the evaluations `first` and `second`, on the examples that both score."""

    @validate_arguments
    def __init__(self, first: ScoredExamples, second: ScoredExamples, names: tuple[str, str] = ("A", "B")) -> None:
        if [row[:2] for row in first.examples] != [row[:2] for row in second.examples]:
            raise InputError("a paired test needs the same equations and labels, in the same order, for both models")
        self.first, self.second, self.names = first, second, names
        self._paired_mask = first.verification_mask & second.verification_mask
        if not self._paired_mask.any():
            raise InputError(f"no equation is scored by both {names[0]} and {names[1]}")
        self.test = self._compute_paired_test(self._paired_mask)

    @property
    def seen_in_training(self) -> list[int | None]:
        """For each model, the number of compared equations with a twin in its training set; None if unknown."""
        evaluations = self.first, self.second
        return [
            None if evaluation.unseen is None else int((self._paired_mask & ~evaluation.unseen).sum())
            for evaluation in evaluations
        ]

    @property
    def unseen_test(self) -> PairedTest | None:
        """The test on the equations with no twin in either training set; None if that is all of them, or none."""
        rows = self._paired_mask.copy()
        for evaluation in (self.first, self.second):
            rows &= True if evaluation.unseen is None else evaluation.unseen
        return self._compute_paired_test(rows) if 0 < rows.sum() < self.test.equations else None

    @property
    def conclusion(self) -> str:
        nan_notes = [
            f"{name} outputs NaN for {count:,} of {len(self._paired_mask):,} equations, which are not compared."
            for name, evaluation in zip(self.names, (self.first, self.second), strict=True)
            if (count := evaluation.left_out.get(NAN_REASON))
        ]
        return " ".join([_format_conclusion(self.test, self.names), *nan_notes])

    @validate_arguments
    def mistakes(
        self, limit: int | None = DEFAULT_MISTAKE_LIMIT
    ) -> tuple[list[Misclassification], list[Misclassification]]:
        """Return for each model the `limit` most confident misclassifications that only it makes; all for None."""
        differing = self._paired_mask & (self.first.wrong != self.second.wrong)
        first, second = (
            select_by_confidence(evaluation.examples, evaluation.output_logits, differing & evaluation.wrong, limit)
            for evaluation in (self.first, self.second)
        )
        return first, second

    def predictions(self) -> Iterator[Record]:
        """Yield a record for each example, with the outputs of both models under `runs`."""
        for first, second in zip(self.first.predictions(), self.second.predictions(), strict=True):
            row = {name: first[name] for name in ("equation", "label")}
            outputs = [
                {name: value for name, value in evaluation.items() if name not in row} for evaluation in (first, second)
            ]
            yield {**row, "runs": outputs}

    def to_dict(self, limit: int | None = DEFAULT_MISTAKE_LIMIT) -> Record:
        """Return the fields that `--json` prints, with at most `limit` misclassifications for each model."""
        evaluations = zip(
            self.names, (self.first, self.second), self.seen_in_training, self.mistakes(limit), strict=True
        )
        runs = [
            {"run": name, **evaluation.figures, "seen_in_training": twin_count, **evaluation.errors.to_dict(0)}
            | evaluation.serialize_coverage()
            | {"mistakes": [mistake.to_dict() for mistake in mistakes]}
            for name, evaluation, twin_count, mistakes in evaluations
        ]
        unseen = self.unseen_test
        tests = {"test": self.test.to_dict(), "unseen_test": unseen and unseen.to_dict()}
        return {"conclusion": self.conclusion, **tests, "runs": runs}

    @validate_arguments
    def format_report(self, limit: int | None = DEFAULT_MISTAKE_LIMIT) -> str:
        """Return the text that `evaluate` prints, with at most `limit` misclassifications for each model."""
        test, rows = self.test, len(self._paired_mask)
        lines = [
            f"{letter}: {accuracy:7.2%}  {name}{'  (its training equations are not known)' if count is None else ''}"
            for letter, accuracy, name, count in zip(
                _LETTERS, test.accuracies, self.names, self.seen_in_training, strict=True
            )
        ]
        lines += [
            f"Compared on {test.equations:,} of {rows:,} equations. Both are right on {test.both_right:,}, "
            f"only A on {test.only_first:,}, only B on {test.only_second:,}, and neither on {test.both_wrong:,}.",
            *(
                f"Left out by {letter}: {count:,}: {reason}."
                for letter, evaluation in zip(_LETTERS, (self.first, self.second), strict=True)
                for reason, count in evaluation.left_out.items()
            ),
            *(
                f"{letter}: {evaluation.coverage.format_report()}"
                for letter, evaluation in zip(_LETTERS, (self.first, self.second), strict=True)
                if evaluation.coverage
            ),
            _format_statistics(test),
            _format_conclusion(test, ("A", "B")),
        ]
        paragraphs = ["\n".join(lines)]
        if unseen := self.unseen_test:
            title = f"On the {unseen.equations:,} with no known twin in training:"
            paragraphs.append("\n".join([title, _format_statistics(unseen), _format_conclusion(unseen, ("A", "B"))]))
        totals = test.only_second, test.only_first
        for letter, mistakes, total in zip(_LETTERS, self.mistakes(limit), totals, strict=True):
            paragraphs += format_misclassifications(
                f"The most confident mistakes that only {letter} makes", mistakes, total
            )
        return "\n\n".join(paragraphs)

    def __repr__(self) -> str:
        return self.format_report()

    def _compute_paired_test(self, rows: Mask) -> PairedTest:
        first, second = self.first.wrong[rows], self.second.wrong[rows]
        contingency_masks = ~first & ~second, ~first & second, first & ~second, first & second
        return PairedTest(*(int(mask.sum()) for mask in contingency_masks))


def _format_statistics(test: PairedTest) -> str:
    low, high = (f"{100 * limit:+.2f}" for limit in test.interval)
    p = f"p < {_MIN_REPORTED_P_VALUE}" if test.p_value < _MIN_REPORTED_P_VALUE else f"p = {test.p_value:.3g}"
    interval = f"{1 - SIGNIFICANCE_LEVEL:.0%} interval {low} to {high}"
    return f"A - B: {100 * test.difference:+.2f} points ({interval}). McNemar's exact test: {p}."


def _format_conclusion(test: PairedTest, names: tuple[str, str]) -> str:
    if not test.only_first + test.only_second:
        return "The two give the same verdict on each of these equations."
    if not test.significant:
        return "Chance could explain the difference: these equations do not show that either is more accurate."
    better, worse = names if test.difference > 0 else names[::-1]
    return f"{better} is more accurate than {worse} on these equations, by more than chance explains."
