"""A model's metrics on labelled equations. A metric with no examples to measure it on is None."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.expressions.function_evaluations import classify_equation, keeps_decimals, split_evaluation
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example

from ..models.interface import NAN_REASON, Model, Scores, compute_probabilities, predict_logits
from ..models.scope import require_supported_decimals
from ..runs.run_directory import Record, format_main_metrics
from .error_breakdown import ErrorBreakdown
from .misclassifications import Mask
from .score_coverage import ScoreCoverage
from .training_twins import Twins, compute_twin_fingerprints

log = logging.getLogger("nn_tree")


@dataclass(frozen=True)
class ScoredExamples:
    """A model's outputs on `examples`. Each array has one entry per example, NaN where there is no such output."""

    examples: Sequence[Example]
    kinds: NDArray[np.str_]
    labels: Mask
    logits: Scores
    values: Scores  # decoded, for true numeric equations
    squared_errors: Scores
    unseen: Mask | None
    reasons: Sequence[str | None]  # why there is no logit, as `verify` reports it
    missing: Mask | None = None  # for a scores file: the examples with no probability, whose logit may be a penalty
    coverage: ScoreCoverage | None = None  # for a scores file

    def __repr__(self) -> str:
        return (
            f"<ScoredExamples: {', '.join([f'{len(self.examples):,} equations', *format_main_metrics(self.figures)])}>"
        )

    @property
    def verification_mask(self) -> Mask:
        """The scored symbolic equations and function evaluations, as in the paper. Decimal trees are excluded."""
        return ~np.isnan(self.logits) & (self.kinds != "decimal_expansion")

    @property
    def wrong(self) -> Mask:
        """The examples in `verification_mask` whose prediction differs from their label."""
        return self.verification_mask & ((self.logits > 0) != self.labels)

    @property
    def output_logits(self) -> Scores:
        """`logits`, with NaN instead of the penalty for a missing score."""
        return self.logits if self.missing is None else np.where(self.missing, np.nan, self.logits)

    @cached_property
    def errors(self) -> ErrorBreakdown:
        """The error rates by group, and the most confident misclassifications."""
        return ErrorBreakdown(self.examples, self.output_logits, self.verification_mask, self.wrong)

    @property
    def left_out(self) -> dict[str, int]:
        """The number of equations excluded from the accuracies for each reason, most frequent first."""
        return dict(Counter(filter(None, self.reasons)).most_common())

    @property
    def figures(self) -> Record:
        """All metrics, as stored in a run's results.json."""
        scored = ~(np.isnan(self.logits) & np.isnan(self.values))
        symbolic, evaluations, expansions = (
            scored & (self.kinds == kind) for kind in ("symbolic", "function_evaluation", "decimal_expansion")
        )
        unseen = symbolic & (False if self.unseen is None else self.unseen)
        depths = np.array([example.equation.depth for example in self.examples], dtype=int)
        verification_mask = self.verification_mask
        true_symbolic = self._compute_class_metrics(symbolic & verification_mask, True)
        return {
            "symbolic_accuracy": self._compute_accuracy(symbolic),
            "symbolic_precision": true_symbolic["precision"],
            "symbolic_recall": true_symbolic["recall"],
            "unseen_accuracy": self._compute_accuracy(unseen),
            "function_evaluation_accuracy": self._compute_accuracy(evaluations),
            "decimal_expansion_accuracy": self._compute_accuracy(expansions),
            "numeric_mse": _compute_mean(self.squared_errors[evaluations & ~np.isnan(self.squared_errors)]),
            **self._compute_summary(verification_mask),
            "counts": {
                "symbolic": int(symbolic.sum()),
                "unseen": int(unseen.sum()),
                "function_evaluation": int(evaluations.sum()),
                "decimal_expansion": int(expansions.sum()),
                "not_scored": int((~scored).sum()),
            },
            "left_out": self.left_out,
            "auc": self._compute_auc(),
            "by_class": {
                "true": self._compute_class_metrics(verification_mask, True),
                "false": self._compute_class_metrics(verification_mask, False),
            },
            "by_depth": {
                str(d): self._compute_summary(verification_mask & (depths == d))
                for d in np.unique(depths[verification_mask])
            },
        }

    def serialize_coverage(self) -> Record:
        """Return the field that `--json` adds for a scores file, or an empty record for a model."""
        return {"coverage": self.coverage.to_dict()} if self.coverage else {}

    def warn_about_nan(self, model_name: str) -> None:
        if nan_count := self.left_out.get(NAN_REASON):
            counts = f"{nan_count:,} of {len(self.examples):,}"
            log.warning("%s outputs NaN for %s equations, which its metrics exclude.", model_name, counts)

    def roc_curve(self) -> tuple[Scores, Scores] | None:
        """Return the false and true positive rates, or None unless both classes are present."""
        labels, logits = self.labels[self.verification_mask], self.logits[self.verification_mask]
        if labels.all() or not labels.any():
            return None
        _, rank = np.unique(-logits, return_inverse=True)  # tied logits give a single point
        false_counts, true_counts = (np.cumsum([0, *np.bincount(rank, weights=mask)]) for mask in (~labels, labels))
        return false_counts / false_counts[-1], true_counts / true_counts[-1]

    def predictions(self) -> Iterator[Record]:
        """Yield a JSON record for each example: equation, label, probability, decoded value and any reason."""
        logits = self.output_logits
        outputs = {"probability": compute_probabilities(np.nan_to_num(logits)), "value": self.values}
        for row, example in enumerate(self.examples):
            record: dict[str, Any] = {"equation": str(example.equation), "label": int(self.labels[row])}
            for name, raw_outputs in (("probability", logits), ("value", self.values)):
                record[name] = None if np.isnan(raw_outputs[row]) else float(outputs[name][row])
            yield {**record, "reason": self.reasons[row]} if self.reasons[row] else record

    def _compute_auc(self) -> float | None:
        curve = self.roc_curve()
        if curve is None:
            return None
        false_rates, true_rates = curve
        return float(np.sum(np.diff(false_rates) * (true_rates[1:] + true_rates[:-1]) / 2))

    def _compute_accuracy(self, mask: Mask) -> float | None:
        mask = mask & ~np.isnan(self.logits)
        return _compute_mean((self.logits[mask] > 0) == self.labels[mask])

    def _compute_class_metrics(self, mask: Mask, label: bool) -> Record:
        """Return the precision, recall, F1 and count of the class `label` among the examples in `mask`."""
        is_predicted, is_labelled = (self.logits[mask] > 0) == label, self.labels[mask] == label
        f1 = _compute_mean(np.concatenate([is_labelled[is_predicted], is_predicted[is_labelled]]))
        return {
            "precision": _compute_mean(is_labelled[is_predicted]),
            "recall": _compute_mean(is_predicted[is_labelled]),
            "f1": f1,
            "count": int(is_labelled.sum()),
        }

    def _compute_summary(self, mask: Mask) -> Record:
        return {
            "accuracy": self._compute_accuracy(mask),
            **self._compute_class_metrics(mask, True),
            "count": int(mask.sum()),
        }


def _compute_mean(values: NDArray[Any]) -> float | None:
    return float(values.mean()) if len(values) else None


@validate_arguments
def score_model(
    model: Model,
    examples: Sequence[Example],
    training_twins: Twins | None = None,
    *,
    counts_decimal_trees: bool = False,
) -> ScoredExamples:
    """Score `examples`. Decimal trees are reported apart, or as function evaluations if `counts_decimal_trees`."""
    logits, reasons = predict_logits(model, [example.equation for example in examples])
    values = np.full(len(examples), np.nan)
    if model.decodes:
        expressions = {
            row: parts[0]
            for row, example in enumerate(examples)
            if example.label
            and keeps_decimals(example.equation)
            and (parts := _split_supported_evaluation(model, example.equation))
        }
        values[list(expressions)] = model.values(list(expressions.values()))
        for row in expressions:
            if np.isnan(values[row]):
                reasons[row] = NAN_REASON
    return score_outputs(examples, logits, values, reasons, training_twins, counts_decimal_trees=counts_decimal_trees)


def score_outputs(
    examples: Sequence[Example],
    logits: Scores,
    values: Scores,
    reasons: Sequence[str | None],
    training_twins: Twins | None,
    *,
    counts_decimal_trees: bool,
) -> ScoredExamples:
    """Score a model's computed or stored outputs. `logits`, `values` and `reasons` have one entry per example."""
    equations = [example.equation for example in examples]
    labels = np.array([bool(example.label) for example in examples], dtype=bool)
    kinds = classify_equations(equations, counts_decimal_trees)
    errors = np.full(len(examples), np.nan)
    for row in np.flatnonzero(~np.isnan(values)):
        if evaluation := split_evaluation(lower_to_grammar(equations[row])):
            errors[row] = (values[row] - float(evaluation.value)) ** 2
    unseen = None if training_twins is None else ~np.isin(compute_twin_fingerprints(equations), training_twins)
    return ScoredExamples(examples, kinds, labels, logits, values, errors, unseen, reasons)


def get_equation_kind(equation: EquationTree) -> str:
    """Return "symbolic", "function_evaluation" or "decimal_expansion"."""
    return classify_equation(equation) if keeps_decimals(equation) else "symbolic"


def classify_equations(equations: Sequence[EquationTree], counts_decimal_trees: bool) -> NDArray[np.str_]:
    """Return the kind of each of `equations`. With `counts_decimal_trees`, a decimal tree is a function evaluation."""
    kinds = np.array(list(map(get_equation_kind, equations)), dtype=str)
    return np.where(kinds == "decimal_expansion", "function_evaluation", kinds) if counts_decimal_trees else kinds


def _split_supported_evaluation(model: Model, equation: EquationTree) -> tuple[EquationTree, float] | None:
    """Return the expression and value of the function evaluation `equation`, or None if `model` cannot decode it."""
    with suppress(OutsideGrammar):
        require_supported_decimals(model, lowered := lower_to_grammar(equation))
        model.encode_input(lowered)
        return split_evaluation(lowered)
    return None
