"""How the rows of a scores file cover a test set."""

from collections.abc import Sequence
from typing import NamedTuple

from ..runs.run_directory import Record

_MAX_LISTED_LOCATIONS = 3


class ScoreCoverage(NamedTuple):
    """The rows of a scores file that do not pair with exactly one equation. Each sequence holds source locations."""

    row_count: int
    equation_count: int
    labels_source: str | None  # None if the labels are those of the scores file
    missing: Sequence[str]  # in the test set: equations with no probability
    repeated: Sequence[str]  # in the scores file: rows for an equation that already has one
    conflicting: Sequence[str]  # the repeated rows whose probability differs from the earlier row's
    unknown: Sequence[str]  # in the scores file: rows for no equation of the test set
    excludes_missing: bool

    def to_dict(self) -> Record:
        """Return the counts that `--json` prints."""
        counts = {name: len(getattr(self, name)) for name in ("missing", "repeated", "conflicting", "unknown")}
        missing_rule = "exclude" if self.excludes_missing else "wrong"
        return {"rows": self.row_count, "equations": self.equation_count, **counts, "missing_rule": missing_rule}

    def format_report(self) -> str:
        """Return the counts as text, with the first locations of each kind."""
        source = self.labels_source or "the same file"
        lines = [
            f"{self.row_count:,} rows for the {self.equation_count:,} equations of {source}: "
            f"{len(self.missing):,} missing, {len(self.repeated):,} repeated, {len(self.unknown):,} unknown."
        ]
        missing_rule = "excluded from the metrics" if self.excludes_missing else "counted as errors"
        repeated_rule = "not scored again" if self.labels_source else "scored again unless the id repeats"
        for description, locations in (
            (f"Missing, and {missing_rule} (in {source})", self.missing),
            (f"Repeated, and {repeated_rule}", self.repeated),
            (f"Repeated with a different probability ({len(self.conflicting):,})", self.conflicting),
            ("Unknown, and not scored", self.unknown),
        ):
            if locations:
                ellipsis = "; ..." if len(locations) > _MAX_LISTED_LOCATIONS else ""
                lines.append(f"  {description}: {'; '.join(locations[:_MAX_LISTED_LOCATIONS])}{ellipsis}")
        return "\n".join(lines)
