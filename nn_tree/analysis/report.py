"""The table of metrics that `train` and `evaluate` print."""

from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from neural_algonometry.common.cli import format_argument

from ..models.registry import get_model_entry
from ..runs.migrations import get_exclusion_counts
from ..runs.run_directory import Record, RunFolder
from .published import get_published_metrics

_SUBSETS = {
    "symbolic": "symbolic",
    "unseen": "  with no twin in training",
    "function_evaluation": "function evaluations",
    "decimal_expansion": "decimal trees (not below)",
}
_ABSTAINING_RULES = "undecided as false", "undecided as a miss"
_MAJORITY_RULES = "of the training labels", "of the test labels"


def print_test_metrics(run: RunFolder) -> None:
    """Print a finished run's test metrics, beside the published ones if the equations and the scoring are the same."""
    config, metrics = run.config(), run.results()["test"]
    name, published = config["settings"]["model"], get_published_metrics(config)
    entry = get_model_entry(name)
    if entry.abstains or (entry.is_majority and published):
        from .rescoring import score_by_paper_rules

        run_rule, paper_rule = _ABSTAINING_RULES if entry.abstains else _MAJORITY_RULES
        print_metrics(f"{name}, {run_rule}", metrics, {})
        print()
        name, metrics = f"{name}, {paper_rule}", score_by_paper_rules(run)
    print_metrics(name, metrics, published)
    if entry.published and not published:
        presets = " and ".join(format_argument("preset", preset) for preset in ("iclr2018", "treesmu"))
        print(f"No published figure is on these equations. {presets} use the authors' own.")


def print_metrics(
    title: str, metrics: Record, published: Mapping[str, float | None], *, by_class: bool = False
) -> None:
    """Print `metrics` under `title`, beside any `published` accuracies. `by_class` adds per-class rows, F1 and AUC."""
    counts = metrics["counts"]
    rows = [
        (label, {"count": counts[key], "accuracy": metrics[f"{key}_accuracy"]}, published.get(key))
        for key, label in _SUBSETS.items()
        if metrics[f"{key}_accuracy"] is not None
    ]
    rows += [(f"depth {depth}", row, published.get(f"depth_{depth}")) for depth, row in metrics["by_depth"].items()]
    rows.append(("all", metrics, None))
    metric_names = ["accuracy", "precision", "recall"]
    if by_class:
        rows += [(f"{name} equations", row, None) for name, row in metrics["by_class"].items()]
        metric_names.append("f1")
    has_published = any(published_value is not None for _, _, published_value in rows)

    table = Table(escape(title), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in ("count", *metric_names, *(["published"] if has_published else [])):
        table.add_column(header, justify="right")
    for label, row, published_value in rows:
        cells = ["" if row.get(name) is None else f"{100 * row[name]:.2f}" for name in metric_names]
        table.add_row(
            label, f"{row['count']:,}", *cells, *([] if published_value is None else [f"{published_value:.2f}"])
        )
    Console(highlight=False).print(table)
    if has_published:
        print("Percentages. The published accuracies are on the same test equations.")
    if by_class and metrics["auc"] is not None:
        print(f"Area under the ROC curve: {metrics['auc']:.4f}")
    if metrics["numeric_mse"] is not None:
        print(f"Mean squared error of the true function evaluations: {metrics['numeric_mse']:.4f}")
    if left_out := get_exclusion_counts(metrics):
        print(f"Left out of the accuracies: {sum(left_out.values()):,}")
        for reason, count in left_out.items():
            print(f"  {count:,}: {reason}")
