"""Pair the rows of a scores file with the equations of a test set."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from neural_algonometry.common.cli import format_argument
from neural_algonometry.common.errors import quote_text
from neural_algonometry.common.input_files import format_file_name, make_file_error
from neural_algonometry.common.paths import PathLike
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example

from ..analysis.labelled_sets import TEST_SPLIT, LabelledSet, LabelledSetBuilder, generate_ids
from .score_rows import ScoreRow

log = logging.getLogger("nn_tree")


class Matching(NamedTuple):
    """The row for each example of a test set, and the remaining rows."""

    rows: list[ScoreRow | None]
    repeats: list[tuple[ScoreRow, ScoreRow]]  # each repeated row, after the earlier row for its equation
    unknown: list[ScoreRow]


def match_rows(path: PathLike, rows: Sequence[ScoreRow], test_set: LabelledSet) -> Matching:
    """Pair `rows` of the file `path` with `test_set`: by id if the set has that id, and otherwise by equation.

    The copies of an equation take its rows in order, and a copy that is left over takes the first of them.
    Raise InputError if a row's label or equation contradicts the set.
    """
    examples = test_set.examples
    index_by_id = _index_ids(test_set) if any(row.id for row in rows) else {}
    copies: defaultdict[tuple[EquationTree | None, float | None], list[int]] = defaultdict(list)  # None: any label
    if any(row.id not in index_by_id for row in rows):
        for index in reversed(range(len(examples))):
            for label in (examples[index].label, None):
                copies[examples[index].equation, label].append(index)
    matching = Matching([None] * len(examples), [], [])
    first_rows: dict[EquationTree | None, ScoreRow] = {}  # of the rows that are paired by equation
    # Rows with a known id go first, so that a row without one cannot take their example.
    for row in sorted(rows, key=lambda row: row.id not in index_by_id):
        if row.id in index_by_id:
            index = index_by_id[row.id]
            _require_consistent_row(path, row, examples[index], test_set)
        elif indices := copies.get((row.equation, row.label)) or copies.get((row.equation, None)):
            index = _select_copy(indices, matching.rows)
            _require_consistent_row(path, row, examples[index], test_set)
            first_rows.setdefault(row.equation, row)
        else:
            matching.unknown.append(row)
            continue
        if earlier_row := matching.rows[index]:
            matching.repeats.append((earlier_row, row))
        else:
            matching.rows[index] = row
    for index, example in enumerate(examples) if first_rows else ():
        matching.rows[index] = matching.rows[index] or first_rows.get(example.equation)
    return matching


def _select_copy(indices: list[int], assigned_rows: Sequence[ScoreRow | None]) -> int:
    """Return the lowest of the descending `indices` that has no row, or else the highest. Pop those before it."""
    while len(indices) > 1 and assigned_rows[indices[-1]]:
        indices.pop()
    return indices[-1]


def _index_ids(test_set: LabelledSet) -> dict[str, int]:
    """Map each id of `test_set` to its index. A set without ids has those that exporting it as a test split gives."""
    examples = test_set.examples
    index_by_id: dict[str, int] = {}
    for index, row_id in enumerate(test_set.ids or generate_ids(TEST_SPLIT, (str(row.equation) for row in examples))):
        if row_id in index_by_id:
            message = f"the id {quote_text(row_id)} is also that of {examples[index_by_id[row_id]].place}"
            raise make_file_error(test_set.source, examples[index].place, message)
        if row_id:
            index_by_id[row_id] = index
    return index_by_id


def _require_consistent_row(path: PathLike, row: ScoreRow, example: Example, test_set: LabelledSet) -> None:
    if row.equation is not None and row.equation is not example.equation and row.equation != example.equation:
        problem = f"the id {quote_text(row.id)} belongs to another equation, {quote_text(str(example.equation))}"
        hint = "remove the ids to match by equation"
    elif row.label is not None and row.label != example.label:
        problem = f"the label {row.label:.0f} conflicts with the label {example.label:.0f}"
        hint = "'label' is the true label, so rename a column of predicted labels"
    else:
        return
    raise make_file_error(path, row.location, f"{problem} ({test_set.source}, {example.place}): {hint}")


def build_test_set(path: PathLike, rows: Sequence[ScoreRow], functions: FunctionSet) -> tuple[LabelledSet, Matching]:
    """Return the test set that the labelled `rows` of the file `path` define, and their matching with it.

    A test set may hold an equation twice, so a repeated equation is scored again unless its id repeats too.
    """
    builder, examples, matching = LabelledSetBuilder(), [], Matching([], [], [])
    rows_by_id: dict[str, ScoreRow] = {}
    rows_by_equation: dict[EquationTree, ScoreRow] = {}
    contradictions = []
    for row in rows:
        if row.equation is None or row.label is None:
            problem = f"the row has no {'equation' if row.equation is None else 'label'}"
            raise make_file_error(path, row.location, f"{problem}: give the test set as {format_argument('data')}")
        first_row = rows_by_id.setdefault(row.id, row) if row.id else row
        if first_row is not row:
            if (first_row.equation, first_row.label) != (row.equation, row.label):
                message = f"the id {quote_text(row.id)} has another equation or label on {first_row.location}"
                raise make_file_error(path, row.location, message)
            matching.repeats.append((first_row, row))
            continue
        if (first_row := rows_by_equation.setdefault(row.equation, row)) is not row:
            if not row.id:
                matching.repeats.append((first_row, row))
            if first_row.label != row.label:
                contradictions.append(f"{first_row.location} and {row.location}")
        examples.append(Example(row.equation, row.label, row.location))
        builder.add_row(examples[-1], row.fields)
        matching.rows.append(row)
    if contradictions:
        message = "%s, %s: one equation has conflicting labels, and both are scored (%s such pairs)."
        log.warning(message, format_file_name(path), contradictions[0], f"{len(contradictions):,}")
    return builder.build(format_file_name(path), examples, functions), matching


def has_same_probability(first: ScoreRow, second: ScoreRow) -> bool:
    """Return whether the rows `first` and `second` have equal probabilities, or both have none."""
    return first.probability == second.probability or (math.isnan(first.probability) and math.isnan(second.probability))
