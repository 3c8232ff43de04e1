"""The results of verification and completion, with their text and JSON forms."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.truth.evidence import Evidence, format_equation_with_evidence
from neural_algonometry.truth.oracle import Verdict


class _VerificationFields(NamedTuple):
    equation: EquationTree
    verdict: Verdict  # the oracle's
    probability: float | None  # the model's, that the equation is true
    reason: str | None = None  # why there is no probability


class Verification(_VerificationFields):
    """The oracle's verdict and evidence, and the model's prediction. It is truthy if the verdict is true."""

    model: str | None = None  # the model's name; not a tuple field, so that four-way unpacking keeps working

    @classmethod
    def from_evidence(
        cls, evidence: Evidence, probability: float | None, reason: str | None, model: str | None = None
    ) -> Verification:
        """Return the verification of `evidence.equation`, reusing `evidence` instead of computing it again."""
        verification = cls(evidence.equation, evidence.verdict, probability, reason)
        verification.evidence, verification.model = evidence, model
        return verification

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.equation)

    @property
    def is_proved(self) -> bool:
        return self.evidence.is_proved

    @property
    def sample_count(self) -> int | None:
        return self.evidence.sample_count

    @property
    def excludes(self) -> tuple[str, ...] | None:
        return self.evidence.excludes

    @property
    def point(self) -> dict[str, str] | None:
        return self.evidence.point

    @property
    def values(self) -> tuple[str, str] | None:
        return self.evidence.values

    @property
    def disagrees(self) -> bool:
        """Whether the model's prediction contradicts the verdict. False if either is unavailable."""
        if self.probability is None or (self.verdict is Verdict.UNDEFINED and self.evidence.is_unjudged):
            return False
        return (self.probability > 0.5) != (self.verdict is Verdict.TRUE)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that `--json` prints after the equation."""
        fields: dict[str, Any] = {
            "verdict": str(self.verdict),
            "model": self.model,
            "probability": self.probability,
            "disagrees": self.disagrees,
        }
        fields = fields | self.evidence.to_dict() | fields  # these come first, and take precedence
        return {**fields, "reason": self.reason} if self.reason else fields

    def __bool__(self) -> bool:
        return self.verdict is Verdict.TRUE

    def __repr__(self) -> str:
        return format_verification({"equation": str(self.equation), **self.to_dict()})


class Completion(NamedTuple):
    """A ranked candidate for a blank, with the verification of the completed equation."""

    rank: int  # starts at 1
    candidate: EquationTree
    filled: Verification
    squared_error: float | None = None  # the ranking score of a model that decodes values

    @property
    def is_proved(self) -> bool:
        return self.filled.is_proved

    @property
    def model(self) -> str | None:
        return self.filled.model

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that `--json` prints."""
        fields = {"equation": str(self.filled.equation), "rank": self.rank, "candidate": str(self.candidate)}
        fields |= self.filled.to_dict()
        return fields if self.squared_error is None else {**fields, "squared_error": self.squared_error}

    def __repr__(self) -> str:
        fields = self.to_dict()
        if self.squared_error is not None:
            fields["reason"] = f"by the model's values, its squared error is {self.squared_error:.2g}"
        return f"{self.rank:>3}. {format_verification(fields, prefix=f'_ = {self.candidate}'.ljust(20) + ' ')}"


def format_verification(fields: Mapping[str, Any], prefix: str = "") -> str:
    """Format `fields` as one line after `prefix`: verdict, model name, probability, equation, evidence and note."""
    model_name, probability = fields["model"] or "model", fields["probability"]
    formatted_probability = "none" if probability is None else f"{probability:.4f}"
    note = f"{model_name} disagrees" if fields["disagrees"] else fields.get("reason")
    line = f"{prefix}oracle: {fields['verdict']:<9}  {model_name}: {formatted_probability:<6}"
    line += f"  {format_equation_with_evidence(fields)}"
    return f"{line}  <- {note}" if note else line
