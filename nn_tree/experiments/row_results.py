"""The finished runs of a row, as input to tables and plots."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..analysis.published import get_published_metrics
from ..analysis.rescoring import score_by_paper_rules
from ..models.params_file import load_weights
from ..runs.migrations import has_symbolic_precision
from ..runs.run_directory import Record, RunFolder, read_json
from .plan import Row
from .run_measurements import Measurement


class RowResult(NamedTuple):
    """A row of a plan, with its run directories."""

    row: Row
    runs: Sequence[RunFolder]  # one for each seed
    measurements: Sequence[Measurement]
    conditions: str  # a description of the data, and of any difference from the presets
    sweep: Mapping[str, RunFolder]  # a run for each point of the grid
    best_point: str | None  # the point that `runs` repeat
    tested_on: Sequence[str] = ()  # the names of the sets that a Transfer measures

    def read_test_metrics(self) -> list[Record]:
        """Return the test metrics of each seed, rescored if the row needs the paper's scoring or a missing metric."""
        test_metrics = [run.results()["test"] for run in self.runs]
        is_incomplete = self.row.part == "table3" and not all(map(has_symbolic_precision, test_metrics))
        return (
            [_rescore_run(run.path, run.results_file.stat().st_mtime_ns) for run in self.runs]
            if self.row.is_rescored or is_incomplete
            else test_metrics
        )

    def get_published(self) -> dict[str, float | None]:
        """Return the published metrics, if the row has the paper's equations and scoring."""
        is_scored_differently = self.row.entry.abstains and not self.row.is_rescored
        return {} if is_scored_differently else get_published_metrics(self.runs[0].config())

    def count_parameters(self) -> int:
        """Return the number of stored values of the row's model, with any buffers, which is the same for each seed."""
        return sum(array.size for array in load_weights(self.runs[0].weights_file).values())

    def list_training_seconds(self) -> list[float]:
        """Return the epoch count times the median epoch's time, for each seed that has trained two or more epochs."""
        return [
            self.row.settings.optimizer_config.get_epoch_count(count) * count / throughput
            for results in (run.results() for run in self.runs)
            if (throughput := results["train_equations_per_second"]) and (count := results["equations"]["train"])
        ]

    def read_measurements(self) -> list[Record]:
        """Return the record of each measurement of each run."""
        return [read_json(run.path / measurement.file_name) for run in self.runs for measurement in self.measurements]

    def read_completions(self, kind: str) -> list[Record]:
        """Return the completion metrics of each seed for `kind`, "symbolic" or "numeric", if it has such blanks."""
        return [record[kind] for record in self.read_measurements() if record.get(kind) and record[kind]["blanks"]]


@lru_cache(maxsize=16)  # rescoring parses every test equation, and a table asks for a row many times
def _rescore_run(run_directory: Path, modified_ns: int) -> Record:
    return score_by_paper_rules(RunFolder(run_directory))


def list_test_depths(results: Sequence[RowResult]) -> list[str]:
    return sorted({depth for result in results for depth in result.read_test_metrics()[0]["by_depth"]}, key=int)


def list_depth_accuracies(depth: str, test_metrics: Sequence[Record]) -> list[float | None]:
    """Return the accuracy at `depth` in each of `test_metrics`, or None where it is absent."""
    return [test["by_depth"].get(depth, {}).get("accuracy") for test in test_metrics]
