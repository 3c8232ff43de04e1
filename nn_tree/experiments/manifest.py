"""The record of the inputs of each table and plot, so that a reproduction overwrites only what it regenerates."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from neural_algonometry.common.atomic_writes import remove_temporary_files, write_bytes
from neural_algonometry.common.cli import IN_COMMAND, format_argument
from neural_algonometry.common.errors import InputError

from ..runs.run_directory import read_json, write_json
from .grid import format_assignments


class ExperimentSpec(NamedTuple):
    """The inputs of one part, in values that survive a JSON round trip."""

    data: dict[str, dict[str, str]]  # the `name` and `sha256` of each file, by the argument that gives it
    scale: dict[str, Any]  # the limits that `--quick` sets
    grid: dict[str, list[Any]]
    models: list[str]
    seeds: int
    runs: list[str]  # the run directory names, which are digests of every setting
    engine: str | None = None  # None for the default
    functions: str | None = None  # their digest, unless they are the paper's
    preset: str | None = None


class _Entry(NamedTuple):
    spec: ExperimentSpec
    digests: list[str]  # of the files as `reproduce` wrote them


class Manifest:
    """The file reproduction.json in `output_directory`. With `force`, no conflict raises an error."""

    def __init__(self, output_directory: Path, *, force: bool) -> None:
        self._output_directory, self._force = output_directory, force
        self.file = output_directory / "reproduction.json"
        self._parts: dict[str, _Entry] = {}
        remove_temporary_files(self.file)
        if not self.file.exists():
            return
        try:
            for part, entry in read_json(self.file)["parts"].items():
                self._parts[part] = _Entry(ExperimentSpec(**entry["made_from"]), entry["sha256"])
        except (InputError, KeyError, TypeError, AttributeError):
            self._reject_unless_forced(f"{self.file}: the file is damaged, or is not from reproduce")

    def check_conflicts(self, specs: Mapping[str, ExperimentSpec], files: Mapping[str, list[Path]]) -> None:
        """Raise InputError if writing `specs` would mix datasets, lose results or overwrite an edited file.

        `files` has the existing output files of every part.
        """
        written = {part: entry for part, entry in self._parts.items() if files.get(part)}
        for part, spec in specs.items():
            for other in [part] if part in written else written:
                previous = written[other].spec
                differences = [*_describe_changed_conditions(previous, spec)] or (
                    [*_describe_lost_results(previous, spec)] if other == part else []
                )
                if differences:
                    self._reject_unless_forced(
                        f"{self._output_directory}: its {other} was made with {'; '.join(differences)}"
                    )
            for file in files[part]:
                if part not in written:
                    self._reject_unless_forced(
                        f"{file}: the file exists, and {self.file.name} does not say what it was made from"
                    )
                elif _compute_digest(file.read_bytes()) not in written[part].digests:
                    self._reject_unless_forced(f"{file}: the file has been changed since reproduce wrote it")

    def write_part(self, part: str, spec: ExperimentSpec, contents: Mapping[Path, bytes]) -> None:
        """Record `spec` for `part`, and then write `contents`.

        The record has the digests of both the old and the new files, so an interrupted write can be repeated.
        """
        replaced = [file.read_bytes() for file in contents if file.exists()]
        self._parts[part] = _Entry(spec, sorted(set(map(_compute_digest, [*replaced, *contents.values()]))))
        parts = {name: {"made_from": e.spec._asdict(), "sha256": e.digests} for name, e in self._parts.items()}
        write_json(self.file, {"parts": parts})
        for file, content in contents.items():
            remove_temporary_files(file)
            write_bytes(file, content)

    def _reject_unless_forced(self, message: str) -> None:
        if not self._force:
            out, force = format_argument("out"), format_argument("force", True)
            raise InputError(f"{message}. Choose another {out}, or add {force} to overwrite it; runs are kept")


def _describe_changed_conditions(previous: ExperimentSpec, current: ExperimentSpec) -> Iterator[str]:
    """Yield each difference in preset, data, functions or scale between `previous` and `current`."""
    if previous.preset != current.preset:
        yield f"{format_argument('preset')} {previous.preset or 'unset'}, not {current.preset or 'unset'}"
        return
    for role, file in current.data.items():
        if (old := previous.data.get(role, file))["sha256"] != file["sha256"]:
            previous_text, current_text = (f"{item['name']} (SHA-256 {item['sha256']})" for item in (old, file))
            yield f"{format_argument(role)} {previous_text}, not {current_text}"
    if previous.functions != current.functions:
        yield f"{'other' if previous.functions else 'no'} {format_argument('functions')}"
    if changed := [
        name for name in previous.scale | current.scale if previous.scale.get(name) != current.scale.get(name)
    ]:
        previous_text, current_text = (
            format_assignments({name: item.scale.get(name) or "full" for name in changed})
            for item in (previous, current)
        )
        source = format_argument("quick") if IN_COMMAND.get() else "Plan.quick()"
        yield f"{previous_text}, not {current_text} ({source} sets these)"


def _describe_lost_results(previous: ExperimentSpec, current: ExperimentSpec) -> Iterator[str]:
    """Yield what `previous` has and `current` lacks. More models or seeds only extend a table."""
    if previous.grid != current.grid:
        previous_text, current_text = (format_assignments(spec.grid) or "unset" for spec in (previous, current))
        yield f"{format_argument('grid')} {previous_text}, not {current_text}"
    if previous.engine != current.engine and not set(previous.runs) <= set(current.runs):
        yield f"{format_argument('engine')} {previous.engine or 'unset'}, not {current.engine or 'unset'}"
    elif dropped := [model for model in previous.models if model not in current.models]:
        if dropped == ["bestTree"] and not current.preset:
            yield f"bestTree, which needs {format_argument('derived', True)} or its name in {format_argument('models')}"
        else:
            yield f"{', '.join(dropped)}, which {format_argument('models')} now leaves out"
    elif previous.seeds > current.seeds:
        yield f"{format_argument('seeds', previous.seeds)}, not {current.seeds}"
    elif not set(previous.runs) <= set(current.runs):
        yield "the presets of another release"


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
