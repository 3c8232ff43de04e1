"""Split a dataset into training, development and test equations."""

import hashlib
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..common.errors import InputError
from ..common.paths import PathLike
from ..common.validation import validate_arguments
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.tree import EquationTree
from ..formats.examples import Example
from ..formats.files import read_examples
from .dataset_names import is_published_name, resolve_dataset_path

Variables = dict[str, int]
Ranges = dict[str, tuple[float, float]]  # always empty: every variable ranges over all reals
STRATIFIED, AUTHORS, AUTHORS_SYMBOLIC = SPLIT_METHODS = ("stratified", "authors", "authors-symbolic")
_AUTHORS_SEED = 1
log = logging.getLogger("neural_algonometry")


class _SplitLists(NamedTuple):
    trainEquations: list[EquationTree]
    trainVars: list[Variables]
    trainRanges: list[Ranges]
    trainLabels: list[float]
    devEquations: list[EquationTree]
    devVars: list[Variables]
    devRanges: list[Ranges]
    devLabels: list[float]
    testEquations: list[EquationTree]
    testVars: list[Variables]
    testRanges: list[Ranges]
    testLabels: list[float]


class Splits(_SplitLists):
    """The twelve lists that the authors' function returns, with their provenance as attributes."""

    settings: dict[str, Any]  # the split parameters, under the names that `train` uses
    sha256: str  # of the bytes that were read, also if `path` is a pipe
    omitted_rows_message: str = ""  # describes the rows that the depth filters exclude, if there are any

    def __repr__(self) -> str:
        train, dev, test = map(len, (self.trainEquations, self.devEquations, self.testEquations))
        return f"<Splits: {train:,} to train on, {dev:,} for development, {test:,} to test on>"


def compute_file_hash(path: PathLike) -> str:
    """Return the hexadecimal SHA-256 of the file at `path`."""
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@validate_arguments
def readBlockJsonEquations(
    path: PathLike,
    trainDepth: Collection[int] | None = None,
    testDepth: Collection[int] | None = None,
    excludeFunc: str | None = "",
    splitRatio: float = 0.8,
    devSplit: float = 1.0,
    containsNumeric: bool = True,
    *,
    split: str = STRATIFIED,
    rng: random.Random | None = None,
    seed: int = 0,
    quiet: bool = False,
    functions: FunctionSet | None = None,
) -> Splits:
    """Read the labelled file `path`, of any format, and split it into training, development and test sets.

    A depth in both `trainDepth` and `testDepth` (None is every depth) is split, with the fraction `splitRatio` for
    training. A depth in only one of them goes entirely to that set. The fraction `devSplit` of the training equations
    stays in the training set, and the rest is the development set. All equations that use `excludeFunc` go to the
    test set. Without `containsNumeric`, numeric equations are omitted.

    `split` is the method that selects the test equations. "stratified" keeps the proportions of each depth, and selects
    the same symbolic equations for either value of `containsNumeric`. "authors" is the shuffle of the authors' code,
    which recovers the paper's test sets from `path="iclr2018"`: that of the "+ data" rows, or without
    `containsNumeric` that of the other rows. Its test equations do not depend on `seed` or `rng`. "authors-symbolic"
    is "authors" without `containsNumeric`.

    A randomly sampled set is shuffled, and any other keeps the file's order. The default `rng` is seeded with `seed`,
    so the default split is deterministic. Rows of any other depth are omitted, with a warning unless `quiet`.
    Equations are parsed with `functions`, which defaults to `current_functions()`.
    """
    functions = functions or current_functions()
    if excludeFunc and excludeFunc not in (names := functions.names):
        raise InputError(f"excludeFunc: unknown function {excludeFunc!r}: choose from {', '.join(names)}")
    if not (0 <= splitRatio <= 1 and 0 < devSplit <= 1):
        raise InputError(f"splitRatio must be in [0, 1] and devSplit in (0, 1], not {splitRatio} and {devSplit}")
    if split not in SPLIT_METHODS:
        raise InputError(f"split must be one of {', '.join(SPLIT_METHODS)}, not {split!r}")
    if split == AUTHORS and not containsNumeric:
        split = AUTHORS_SYMBOLIC
    source, path = path, resolve_dataset_path(path)
    settings = {
        "data": source if is_published_name(source) else str(Path(path).absolute()),
        "train_depth": None if trainDepth is None else sorted(map(int, trainDepth)),
        "test_depth": None if testDepth is None else sorted(map(int, testDepth)),
        "exclude_func": excludeFunc or None,
        "test_fraction": round(1 - float(splitRatio), 12),
        "dev_fraction": round(1 - float(devSplit), 12),
        "split_seed": None if rng else seed,
        "split": split,
    }
    rng = rng or random.Random(seed)
    digest = hashlib.sha256()
    examples = read_examples(path, on_bytes=digest.update, functions=functions)
    file_depths = {example.equation.depth for example in examples}
    for parameter, depths in (("trainDepth", trainDepth), ("testDepth", testDepth)):
        if not quiet and file_depths and depths is not None and len(depths) and file_depths.isdisjoint(depths):
            raise InputError(
                f"{parameter}={sorted(depths)} selects no equation: "
                f"{Path(path).name} has the depths {', '.join(map(str, sorted(file_depths)))}"
            )
    omitted_counts: Counter[int] = Counter()  # row counts by depth
    train: list[Example] = []
    test: list[Example] = []
    splittable: list[Example] = []  # rows whose depth is in both `trainDepth` and `testDepth`
    for example in examples:
        equation = example.equation
        if split == AUTHORS_SYMBOLIC and equation.isNumeric():
            continue
        is_train_depth = trainDepth is None or equation.depth in trainDepth
        is_test_depth = testDepth is None or equation.depth in testDepth
        if is_train_depth and excludeFunc and any(node.func == excludeFunc for node in equation.preOrder()):
            test.append(example)
        elif is_train_depth and is_test_depth:
            splittable.append(example)
        elif is_train_depth or is_test_depth:
            (train if is_train_depth else test).append(example)
        else:
            omitted_counts[equation.depth] += 1
    if split == STRATIFIED:
        kept, held_out = split_stratified(splittable, splitRatio, rng)
    else:
        kept, held_out = _split_like_authors(splittable, splitRatio)
    train, dev = split_stratified(train + kept, devSplit, rng)

    columns: list[Any] = []
    for subset in (train, dev, test + held_out):
        rows = subset if containsNumeric else [example for example in subset if not example.equation.isNumeric()]
        variables = [example.equation.extractVars() for example in rows]
        ranges: list[Ranges] = [{} for _ in rows]
        columns += [[example.equation for example in rows], variables, ranges, [example.label for example in rows]]
    splits = Splits(*columns)
    splits.settings, splits.sha256 = settings, digest.hexdigest()
    if omitted_counts:
        splits.omitted_rows_message = _describe_omitted_rows(omitted_counts, len(examples), Path(path).name)
        if not quiet:
            log.warning("%s is in neither trainDepth nor testDepth.", splits.omitted_rows_message)
    return splits


def _describe_omitted_rows(counts_by_depth: Counter[int], row_count: int, filename: str) -> str:
    """Return a message about the omitted rows. It ends in "their depth (...)", and the caller appends the reason."""
    omitted_count, depths = counts_by_depth.total(), sorted(counts_by_depth)
    depth_list = ", ".join(map(str, depths)) if len(depths) < 6 else f"from {depths[0]} to {depths[-1]}"
    return (
        f"{omitted_count:,} of the {row_count:,} rows of {filename} ({omitted_count / row_count:.1%}) are left out: "
        f"their depth ({depth_list})"
    )


def _split_like_authors(examples: Sequence[Example], fraction: float) -> tuple[list[Example], list[Example]]:
    """Return the training and the test examples that the authors' code selects, given in file order."""
    rng, shuffled = random.Random(_AUTHORS_SEED), list(examples)
    # Python 2's `shuffle`. Python 3 draws the same `random()` values, but its `shuffle` does not use them.
    for index in range(len(shuffled) - 1, 0, -1):
        other_index = int(rng.random() * (index + 1))
        shuffled[index], shuffled[other_index] = shuffled[other_index], shuffled[index]
    # Their list has the synthetic equation in front. It is not shuffled, but it counts as a training row.
    train_count = max(int(fraction * (len(shuffled) + 1)) - 1, 0)
    return shuffled[:train_count], shuffled[train_count:]


def split_stratified(
    examples: Sequence[Example], fraction: float, rng: random.Random
) -> tuple[list[Example], list[Example]]:
    """Return `fraction` of `examples` and the rest, with each depth, symbolic and numeric, in proportion."""
    if fraction in (0, 1):
        return (list(examples), []) if fraction else ([], list(examples))
    strata = defaultdict(list)
    for example in examples:
        strata[example.equation.isNumeric(), example.equation.depth].append(example)
    kept: list[Example] = []
    held_out: list[Example] = []
    for _, members in sorted(strata.items()):
        rng.shuffle(members)
        # Rounding carries over, so many small strata still add up to `fraction`.
        count = round(fraction * (len(kept) + len(held_out) + len(members))) - len(kept)
        kept += members[:count]
        held_out += members[count:]
    rng.shuffle(kept)
    rng.shuffle(held_out)
    return kept, held_out
