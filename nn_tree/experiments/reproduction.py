"""A full reproduction: the grid search, the runs, and the tables and plots."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import InputError, UserFacingError
from neural_algonometry.common.output_paths import check_outputs
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.dataset_names import resolve_dataset_path
from neural_algonometry.datasets.downloads import TREE_SMU_BLANKS, TREE_SMU_CANDIDATES, fetch_file
from neural_algonometry.datasets.learning_curves import to_json_value

from ..engines.backend import DEFAULT_DEVICE
from ..engines.engine_registry import TORCH_ENGINE, get_engine
from ..engines.pytorch.availability import require_device
from ..runs.function_digest import compute_custom_functions_digest
from ..runs.run_directory import RunFolder
from ..training.presets import TREE_SMU
from ..training.settings import Settings
from .grid import expand_grid, format_assignments, select_best_point
from .manifest import ExperimentSpec, Manifest
from .plan import PARTS, Plan, Row
from .plots import PLOTS, save_plot
from .rendering import Table, write_tables
from .row_results import RowResult
from .run_measurements import ClassCompletion, CompletionCurves, LearnedFunctions, Measurement, OracleLabels
from .store import RunStore
from .tables import TABLES, build_grid_tables
from .workers import start_workers


class Reproduction(NamedTuple):
    """The tables and the plot files that `reproduce` wrote."""

    tables: list[Table]
    figures: list[Path]  # PNG files; each has a PDF with the same stem

    def __repr__(self) -> str:
        return f"<Reproduction: {len(self.tables)} in .tables, {len(self.figures)} in .figures>"


@validate_arguments
def reproduce(
    plan: Plan,
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    on_finished: Callable[[RunFolder], object] | None = None,
    force: bool = False,
) -> Reproduction:
    """Execute the runs of `plan` that are missing from `out`, and write `tables/` and `figs/` there.

    The runs execute in `workers` local processes, or on the Dask `scheduler`. `on_finished` is called once for each
    run. Without `force`, raise InputError if the tables in `out` were edited, or come from other data or settings.
    Workers are spawned, so a script must call this under `if __name__ == "__main__":`.
    """
    out, rows = Path(out), plan.list_rows()
    if plan.engine and not scheduler and not (engine := get_engine(plan.engine)).is_available():
        raise InputError(
            f"{format_argument('engine', plan.engine)} needs {' and '.join(engine.libraries)}, which does not load here"
        )
    if not scheduler and any(row.settings.engine == TORCH_ENGINE for row in rows):
        require_device(plan.device or DEFAULT_DEVICE)
    store = RunStore(out, plan.sample, on_finished)
    sweeps = {row: expand_grid(row, plan.grid) for row in rows}
    with start_workers(workers, scheduler) as executor, RunFolder(out).acquire_lock():
        specs = {part: _build_spec(part, plan, store) for part in dict.fromkeys(row.part for row in rows)}
        _load_and_check_manifest(out, plan, specs, force)
        if plan.grid:
            store.execute_missing(((point, ()) for points in sweeps.values() for point in points.values()), executor)
        results = [_build_row_result(row, sweeps[row], plan, store) for row in rows]
        store.execute_missing(
            ((settings, result.measurements) for result in results for settings in _list_seed_settings(result.row)),
            executor,
        )

        failed = [
            (result.row, run_directory)
            for result in results
            for settings, run_directory in zip(_list_seed_settings(result.row), result.runs, strict=True)
            if not store.is_complete(settings, result.measurements)
        ]
        unfinished = list(dict.fromkeys(row.part for row, _ in failed))
        # The check is repeated, since a table may have been edited during training.
        manifest = _load_and_check_manifest(out, plan, specs, force)
        reproduction = Reproduction([], [])
        for part, spec in specs.items():
            if part not in unfinished:
                tables, contents = _render_part(part, [result for result in results if result.row.part == part])
                manifest.write_part(part, spec, {out / name: content for name, content in contents.items()})
                reproduction.tables.extend(tables)
                reproduction.figures.extend(out / name for name in contents if name.suffix == ".png")
    if failed:
        row, run_directory = failed[0]
        error = store.failures[run_directory.path]
        if not isinstance(error, UserFacingError):
            raise error
        error.args = (f"{row.label}: {error}. Not written: {', '.join(unfinished)}. Finished runs are kept in {out}",)
        raise error
    return reproduction


def _list_seed_settings(row: Row) -> list[Settings]:
    """Return the settings of `row` for each of its seeds."""
    return [replace(row.settings, seed=row.settings.seed + repeat) for repeat in range(row.seeds)]


def _list_transfer_settings(plan: Plan) -> list[Settings]:
    """Return the settings of each transfer dataset. The preset's depths reproduce the split that the runs used."""
    return [Settings.of("paper", data=path) for path in plan.get_transfer_datasets().values()]


def _list_measurements(row: Row, plan: Plan, store: RunStore) -> list[Measurement]:
    """Return what the part of `row` measures on each run, in addition to the test metrics."""
    if row.part == "transfer":
        return [store.build_transfer(_list_transfer_settings(plan))]
    if row.part == "class_completion":
        return [_load_class_completion(plan.blanks if plan.sample else None)]
    if plan.preset == TREE_SMU and row.part == "depth":
        return [OracleLabels()]
    by_part: dict[str, list[Measurement]] = {
        "completion": [CompletionCurves(plan.blanks)],
        "function": [LearnedFunctions()],
        "ablation": [CompletionCurves(plan.blanks, on_dev=True)],
    }
    return by_part.get(row.part, [])


@lru_cache(maxsize=1)
def _load_class_completion(blank_limit: int | None) -> ClassCompletion:
    candidates_file, *blanks = (fetch_file(file).read_bytes() for file in (TREE_SMU_CANDIDATES, *TREE_SMU_BLANKS))
    return ClassCompletion(f"class_completion_{blank_limit or 'all'}.json", tuple(blanks), candidates_file, blank_limit)


def _build_row_result(row: Row, points: Mapping[str, Settings], plan: Plan, store: RunStore) -> RowResult:
    """Return the runs of `row` at the best of the grid `points`, skipping any point whose run failed."""
    sweep = {name: store.get_run_directory(settings) for name, settings in points.items()}
    finished = {name: run_directory for name, run_directory in sweep.items() if run_directory.is_finished}
    best_point = select_best_point(finished) if finished else next(iter(points), None)
    if best_point:
        row = row._replace(settings=points[best_point])
    datasets = _list_transfer_settings(plan) if row.part == "transfer" else [row.settings]
    files = [file for settings in datasets for file in store.read_inputs(settings).values()]
    conditions = f"Data: {' and '.join(file.description for file in files)}."
    if (depths := row.settings.train_depth) and depths == row.settings.test_depth:
        conditions += f" Only depths {depths[0]} to {depths[-1]} are used."
    if plan.ceilings:
        conditions += f" The networks are cut down to at most {format_assignments(plan.ceilings)}."
    runs, measurements = (
        list(map(store.get_run_directory, _list_seed_settings(row))),
        _list_measurements(row, plan, store),
    )
    tested_on = list(plan.get_transfer_datasets()) if row.part == "transfer" else []
    return RowResult(row, runs, measurements, conditions, sweep, best_point, tested_on)


def _build_spec(part: str, plan: Plan, store: RunStore) -> ExperimentSpec:
    """Return the inputs of `part`, for the manifest."""
    rows = [row for row in plan.list_rows() if row.part == part]
    is_swept = any(expand_grid(row, plan.grid) for row in rows)
    spec = ExperimentSpec(
        {argument: store.read_data(path).source for argument, path in plan.get_data_files(part).items()},
        {"sample": plan.sample, "blanks": plan.blanks, **plan.ceilings},
        {name: list(values) for name, values in plan.grid.items() if is_swept},
        list(dict.fromkeys(row.settings.model for row in rows)),
        max(row.seeds for row in rows),
        [store.get_run_directory(settings).path.name for row in rows for settings in _list_seed_settings(row)],
        plan.engine,
        compute_custom_functions_digest(store.functions),
        plan.preset,
    )
    return ExperimentSpec(*json.loads(json.dumps(spec, default=to_json_value)))  # a grid may hold NumPy's numbers


def _load_and_check_manifest(
    output_directory: Path, plan: Plan, specs: Mapping[str, ExperimentSpec], force: bool
) -> Manifest:
    """Return the manifest of `output_directory`. Raise InputError if the outputs of `specs` cannot be written."""
    manifest = Manifest(output_directory, force=force)
    files = {part: [output_directory / name for name in _list_output_names(part)] for part in PARTS}
    outputs = [manifest.file, *(file for part in specs for file in files[part])]
    inputs = [resolve_dataset_path(path) for part in specs for path in plan.get_data_files(part).values()]
    check_outputs(outputs, inputs=inputs, force=True)  # the manifest decides which may be overwritten
    manifest.check_conflicts(specs, {part: list(filter(Path.exists, paths)) for part, paths in files.items()})
    return manifest


def _list_output_names(part: str) -> list[str]:
    tables = [f"tables/{part}.{suffix}" for suffix in ("md", "tex", "csv") if part in TABLES]
    return tables + [f"figs/{part}.{suffix}" for suffix in ("png", "pdf") if part in PLOTS]


def _render_part(part: str, results: Sequence[RowResult]) -> tuple[list[Table], dict[Path, bytes]]:
    """Return the tables of `part`, and the content of its files by path relative to the output directory."""
    tables = TABLES[part](results) + build_grid_tables(results) if part in TABLES else []
    with TemporaryDirectory() as temporary_directory:
        if part in TABLES:
            write_tables(tables, Path(temporary_directory, "tables", part))
        if part in PLOTS:
            save_plot(PLOTS[part](results), Path(temporary_directory, "figs", f"{part}.png"))
        return tables, {
            file.relative_to(temporary_directory): file.read_bytes()
            for file in sorted(Path(temporary_directory).glob("*/*"))
        }
