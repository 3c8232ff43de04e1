"""The tables of each part, from its run directories."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..analysis.published import TABLE_3_DEPTHS, get_published_completion
from ..runs.run_directory import Record, RunFolder
from .rendering import Statistic, Table
from .row_results import RowResult, list_depth_accuracies, list_test_depths

Results = Sequence[RowResult]
_SUBSETS = {"Symbolic": "symbolic", "Unseen": "unseen", "F Eval": "function_evaluation"}
_TABLE_3_COLUMNS = {  # the keys of the measured and of the published metric
    "Accuracy": ("symbolic_accuracy", "symbolic"),
    "Precision": ("symbolic_precision", "symbolic_precision"),
    "Recall": ("symbolic_recall", "symbolic_recall"),
    "F Eval": ("function_evaluation_accuracy", "function_evaluation"),
}
_RANKS = {"symbolic": (1, 5, 10), "numeric": (1, 10, 39), "numeric_result": (1, 10, 39)}
_COMPLETION_TITLES = {
    "symbolic": "Completing symbolic equations",
    "numeric": "Completing numeric equations",
    "numeric_result": "Completing the results of numeric equations",
}
_DEVELOPMENT_COLUMNS = ("Accuracy", "Logistic loss", "MSE")
_FUNCTION_EVALUATIONS_NOTE = "Models that verify function evaluations are scored on those too."


def _build_table(
    title: str, columns: Sequence[str], rows: dict[str, list[Statistic]], results: Results, note: str
) -> Table:
    """Return a table without its empty columns, with the seeds, data and engines of `results` appended to `note`."""
    column_indices = [i for i in range(len(columns)) if any(row[i].values for row in rows.values())]
    rows = {label: [row[i] for i in column_indices] for label, row in rows.items()}
    cells = [cell for row in rows.values() for cell in row]
    seed_count = max((len(cell.values) for cell in cells), default=1)
    sentences = [note]
    sentences += dict.fromkeys(result.row.entry.note for result in results if result.row.entry.note)
    if any(result.row.entry.is_majority and result.row.is_rescored for result in results):
        sentences.append("The majority class is the commoner label of the test equations, as in the paper.")
    sentences.append(f"Mean ± standard deviation over {seed_count} seeds." if seed_count > 1 else "One seed.")
    if any(cell.published is not None for cell in cells):
        sentences.append("In brackets: the published figure, on the same equations.")
    sentences.append(results[0].conditions)
    if engines := dict.fromkeys(filter(None, (result.row.settings.engine for result in results))):
        sentences.append(f"Engine: {' and '.join(engines)}.")
    return Table(title, [columns[i] for i in column_indices], rows, " ".join(sentences))


def _build_table_2(results: Results) -> list[Table]:
    depths = list_test_depths(results)
    overall, by_depth = {}, {}
    for result in results:
        test_metrics, published = result.read_test_metrics(), result.get_published()
        overall[result.row.label] = [
            *(
                Statistic.from_fractions((test[f"{key}_accuracy"] for test in test_metrics), published.get(key))
                for key in _SUBSETS.values()
            ),
            Statistic.from_errors(test["numeric_mse"] for test in test_metrics),
        ]
        by_depth[result.row.label] = [
            Statistic.from_fractions(test["accuracy"] for test in test_metrics),
            *(
                Statistic.from_fractions(list_depth_accuracies(depth, test_metrics), published.get(f"depth_{depth}"))
                for depth in depths
            ),
        ]
    groups: dict[str, list[str]] = {}  # the row labels, by the description of their test equations
    for result in results:
        counts = result.read_test_metrics()[0]["counts"]
        description = f"{counts['symbolic']:,} symbolic test equations, of which {counts['unseen']:,} are unseen"
        groups.setdefault(description, []).append(result.row.label)
    first, *others = groups
    note = f"Accuracy in percent on {first}: they have no twin in training."
    note += "".join(f" {', '.join(groups[description])}: on {description}." for description in others)
    if evaluations := max(result.read_test_metrics()[0]["counts"]["function_evaluation"] for result in results):
        note += f" F Eval: {evaluations:,} function evaluations."
    if any(cells[-1].values for cells in overall.values()):
        note += " MSE: the mean squared error of the values decoded for the true ones."
    columns = ["All", *(f"Depth {depth}" for depth in depths)]
    return [
        _build_table("Table 2: verifying equations", [*_SUBSETS, "F Eval MSE"], overall, results, note),
        _build_table(
            "Table 2, by depth", columns, by_depth, results, f"Accuracy in percent. {_FUNCTION_EVALUATIONS_NOTE}"
        ),
    ]


def _build_table_3(results: Results) -> list[Table]:
    tables = []
    for train, test in TABLE_3_DEPTHS:
        rows = {}
        for result in results:
            if result.row.settings.test_depth == test:
                test_metrics, published = result.read_test_metrics(), result.get_published()
                rows[result.row.label] = [
                    Statistic.from_fractions((metrics[key] for metrics in test_metrics), published.get(published_key))
                    for key, published_key in _TABLE_3_COLUMNS.values()
                ]
        title = f"Table 3: train on depths {_format_depths(train)}, test on depth {_format_depths(test)}"
        note = "Percentages on the symbolic equations of the test depth; precision and recall are of the true ones."
        note += " F Eval: the accuracy on its function evaluations, which the paper does not give."
        tables.append(_build_table(title, list(_TABLE_3_COLUMNS), rows, results, note))
    return tables


def _format_depths(depths: Sequence[int] | None) -> str:
    if depths and len(depths) > 3 and depths[-1] - depths[0] == len(depths) - 1:
        return f"{depths[0]} to {depths[-1]}"
    return ", ".join(map(str, depths or ()))


def _build_completion_tables(results: Results) -> list[Table]:
    tables = []
    for kind, ranks in _RANKS.items():
        rows, blank_count = {}, 0
        for result in results:
            if records := result.read_completions(kind):
                published, blank_count = get_published_completion(kind, result.runs[0].config()), records[0]["blanks"]
                errors = [record["least_squared_error"] for record in records if kind != "symbolic"]
                rows[result.row.label] = [
                    *(
                        Statistic.from_fractions((r["top_k_accuracy"][k - 1] for r in records), published.get(k))
                        for k in ranks
                    ),
                    *(Statistic.from_errors(curve[k - 1] for curve in errors) for k in ranks[:2]),
                ]
        columns = [*(f"Top {k}" for k in ranks), *(f"Error, top {k}" for k in ranks[:2])]
        note = f"The percentage of {blank_count:,} blanks where one of the first K candidates makes the equation true."
        note += " Error is the least squared error among them." if kind != "symbolic" else ""
        if any(cell.published is not None for row in rows.values() for cell in row):
            note += (
                " The published figures are read off a plot, to about a point, and their blanks are other random ones."
            )
        if rows:
            tables.append(_build_table(_COMPLETION_TITLES[kind], columns, rows, results, note))
    return tables


def _build_transfer_tables(results: Results) -> list[Table]:
    names, subsets = results[0].tested_on, {"": "symbolic", ", unseen": "unseen"}
    rows = {
        result.row.label: [
            Statistic.from_fractions(record["tests"][index][f"{key}_accuracy"] for record in result.read_measurements())
            for index in range(len(names))
            for key in subsets.values()
        ]
        for result in results
    }
    note = "Accuracy in percent on the symbolic equations of each set's test split."
    note += " Unseen: those with no twin in the training of either set, so the same ones in every row."
    for index, name in enumerate(names):
        test_metrics = [result.read_measurements()[0]["tests"][index] for result in results]
        counts, overlap_count = test_metrics[0]["counts"], max(test["also_in_train"] for test in test_metrics)
        note += f" Of the {counts['symbolic']:,} of {name}, {counts['unseen']:,} are unseen,"
        note += f" and up to {overlap_count:,} stand as they are in a row's training split."
    columns = [f"Tested on {name}{suffix}" for name in names for suffix in subsets]
    return [_build_table("Trained on one set, tested on both", columns, rows, results, note)]


def _build_depth_tables(results: Results) -> list[Table]:
    depths, settings = list_test_depths(results), results[0].row.settings
    columns = ["All", *(f"Depth {depth}" for depth in depths)]

    def build_row(test_metrics: Sequence[Record], published: float | None = None) -> list[Statistic]:
        by_depth = (Statistic.from_fractions(list_depth_accuracies(depth, test_metrics)) for depth in depths)
        return [Statistic.from_fractions((test["accuracy"] for test in test_metrics), published), *by_depth]

    rows = {
        result.row.label: build_row(result.read_test_metrics(), result.get_published().get("symbolic"))
        for result in results
    }
    title = f"Deeper than training: train on depths {_format_depths(settings.train_depth)}"
    note = f"Accuracy in percent on {results[0].read_test_metrics()[0]['count']:,} test equations."
    if not results[0].measurements:
        return [_build_table(title, columns, rows, results, note)]
    relabelled = {result.row.label: build_row(result.read_measurements()) for result in results}
    changed_count = results[0].read_measurements()[0]["changed_labels"]
    changed = f" The oracle's label differs from the published one on {changed_count:,}."
    return [
        _build_table(title, columns, rows, results, f"{note} The labels are as published."),
        _build_table("The same, against the oracle's labels", columns, relabelled, results, note + changed),
    ]


def _build_class_completion_tables(results: Results) -> list[Table]:
    ranks = _RANKS["symbolic"]
    rows = {
        result.row.label: [
            Statistic.from_fractions(r["top_k_accuracy"][k - 1] for r in result.read_measurements()) for k in ranks
        ]
        for result in results
    }
    blank_count = results[0].read_measurements()[0]["blanks"]
    note = f"The percentage of {blank_count:,} blanks where one of the first K candidates is in"
    note += " the class of the removed subtree. The blanks, the candidates and their classes are the authors'."
    return [_build_table("Completion by candidate class", [f"Top {k}" for k in ranks], rows, results, note)]


def _build_plus_data_tables(results: Results) -> list[Table]:
    from .paired_effect import compute_paired_effects  # SciPy's statistics are slow to import

    rows = {
        f"{effect.label}, {effect.train_fraction:.0%} of the training equations": [
            *(Statistic(tuple(values)) for values in (effect.without_data, effect.with_data, effect.differences)),
            *(Statistic(() if limit is None else (limit,)) for limit in effect.interval or (None, None)),
        ]
        for effect in compute_paired_effects(results)
    }
    columns = ["Symbolic only", "+ data", "Difference", "95% interval, from", "to"]
    test_count = results[0].read_test_metrics()[0]["counts"]["symbolic"]
    note = f"Accuracy in percent on the same {test_count:,} symbolic test equations."
    note += " The two runs of a seed have the same settings and symbolic training equations. The interval is Student's,"
    note += " of the mean paired difference: it covers the variation between seeds, on this one test set."
    return [_build_table('Does "+ data" help?', columns, rows, results, note)]


def _build_baseline_tables(results: Results) -> list[Table]:
    groups: dict[str, list[RowResult]] = {}
    for result in results:
        settings = result.row.settings
        title = f"Other architectures on {Path(str(settings.data)).stem.removesuffix('-train')}"
        if settings.train_depth != settings.test_depth:
            title += f": train on depths {_format_depths(settings.train_depth)}"
            title += f", test on {_format_depths(settings.test_depth)}"
        groups.setdefault(title, []).append(result)
    columns = ["Symbolic", "Unseen", "Parameters", "Training, s"]
    note = "Accuracy in percent; unseen equations have no twin in training."
    note += " Training time is the median epoch's times the number of epochs."
    return [
        _build_table(title, columns, {result.row.label: _build_baseline_cells(result) for result in group}, group, note)
        for title, group in groups.items()
    ]


def _build_baseline_cells(result: RowResult) -> list[Statistic]:
    test_metrics = result.read_test_metrics()
    return [
        *(Statistic.from_fractions(test[f"{key}_accuracy"] for test in test_metrics) for key in ("symbolic", "unseen")),
        Statistic((result.count_parameters(),), decimals=0),
        Statistic(tuple(result.list_training_seconds()), decimals=0),
    ]


def _build_development_cells(run: RunFolder) -> list[Statistic]:
    dev = run.results()["dev"] if run.is_finished else {}
    return [
        Statistic.from_fractions([dev.get("accuracy")]),
        Statistic.from_errors([dev.get("loss")]),
        Statistic.from_errors([dev.get("mse")]),
    ]


def _build_ablation_tables(results: Results) -> list[Table]:
    rows = {
        result.row.label: [
            *_build_development_cells(result.runs[0]),
            Statistic.from_fractions(record["top_k_accuracy"][0] for record in result.read_completions("symbolic")),
        ]
        for result in results
    }
    dev_count = results[0].runs[0].results()["equations"]["dev"]
    note = f"On the {dev_count:,} development equations, function evaluations included, at the epoch that they chose."
    note += " Each row adds to the one above. Accuracy and completion are in percent."
    return [
        _build_table(
            "What each part of bestTree adds", [*_DEVELOPMENT_COLUMNS, "Top-1 completion"], rows, results, note
        )
    ]


def _build_evaluations_tables(results: Results) -> list[Table]:
    rows = {
        result.row.label: [
            Statistic.from_fractions(test[f"{key}_accuracy"] for test in result.read_test_metrics())
            for key in _SUBSETS.values()
        ]
        for result in results
    }
    note = "Accuracy in percent on the test split. Every row trains on the same equations."
    return [_build_table("What black-box evaluations add", list(_SUBSETS), rows, results, note)]


def build_grid_tables(results: Results) -> list[Table]:
    """Return a table of the development metrics at each grid point, or no table if there was no grid search."""
    rows = {}
    for result in results:
        depths = result.row.settings.train_depth
        label = result.row.label + (
            f", depths {_format_depths(depths)}" if depths != result.row.settings.test_depth else ""
        )
        for point, run in result.sweep.items():
            suffix = " (chosen)" if point == result.best_point else "" if run.is_finished else " (failed)"
            rows[f"{label}: {point}{suffix}"] = _build_development_cells(run)
    note = "On the development split, which alone chooses the settings. Accuracy is in percent."
    return (
        [_build_table(f"The sweep for {results[0].row.part}", _DEVELOPMENT_COLUMNS, rows, results, note)]
        if rows
        else []
    )


TABLES: dict[str, Callable[[Results], list[Table]]] = {
    "table2": _build_table_2,
    "table3": _build_table_3,
    "completion": _build_completion_tables,
    "transfer": _build_transfer_tables,
    "depth": _build_depth_tables,
    "ablation": _build_ablation_tables,
    "evaluations": _build_evaluations_tables,
    "plus_data": _build_plus_data_tables,
    "baselines": _build_baseline_tables,
    "class_completion": _build_class_completion_tables,
}
