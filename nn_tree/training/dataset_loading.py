"""Loading the training, development and test splits of a run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from neural_algonometry.common.bundled_data import PAPER_SCALE_SET
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.paths import PathLike
from neural_algonometry.datasets.dataset_names import resolve_dataset_path
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.datasets.regression import genMSEeq
from neural_algonometry.datasets.splits import readBlockJsonEquations
from neural_algonometry.datasets.vocabulary import Vocabulary, paper_vocabulary
from neural_algonometry.expressions.function_evaluations import keeps_decimals
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import read_examples

from .configs import DataConfig

T = TypeVar("T")


class Dataset(NamedTuple):
    """The lowered examples of each split, with their vocabulary and source files."""

    train: list[Example]
    dev: list[Example]
    test: list[Example]
    vocab: Vocabulary  # the paper's, with more variables if an equation needs them
    files: list[PathLike]  # the training file first, and the test file last
    exclusion_notes: Sequence[str] = ()  # for each file, how many of its rows are excluded by their depth
    sha256: Mapping[str, str] = {}  # of the bytes that were read from each file, by the setting that names it

    @property
    def split_sizes(self) -> tuple[int, int, int]:
        """The number of training, development and test examples."""
        return len(self.train), len(self.dev), len(self.test)


def load_dataset(config: DataConfig, functions: FunctionSet) -> Dataset:
    """Read the files of `config` with `functions`, split them, and lower their equations to the network's grammar."""
    path = config.data or PAPER_SCALE_SET
    splits = readBlockJsonEquations(
        path,
        config.train_depth,
        () if config.test_data else config.test_depth,
        config.exclude_func,
        1 - config.test_fraction,
        1 if config.dev_data else 1 - config.dev_fraction,
        split=config.split,
        seed=config.split_seed,
        quiet=True,
        functions=functions,
    )
    dev = list(map(Example, splits.devEquations, splits.devLabels))
    test = list(map(Example, splits.testEquations, splits.testLabels))
    variables = [*splits.trainVars, *splits.devVars, *splits.testVars]
    files, parts = {"data": resolve_dataset_path(path)}, {"data": splits}
    if config.dev_data:
        # It replaces a part of the training split, so it has neither the test depths nor `exclude_func`.
        part = readBlockJsonEquations(
            config.dev_data, config.train_depth, (), config.exclude_func, quiet=True, functions=functions
        )
        files["dev_data"], parts["dev_data"] = resolve_dataset_path(config.dev_data), part
        dev += map(Example, part.trainEquations, part.trainLabels)
        variables += part.trainVars
    if config.test_data:
        part = readBlockJsonEquations(config.test_data, (), config.test_depth, quiet=True, functions=functions)
        files["test_data"], parts["test_data"] = resolve_dataset_path(config.test_data), part
        test += map(Example, part.testEquations, part.testLabels)
        variables += part.testVars
    paths = list(files.values())

    def lower_examples(examples: Iterable[Example]) -> list[Example]:
        rows = list(examples)
        return list(
            map(Example, require_encodable(rows, lower_to_grammar, paths, functions), (row.label for row in rows))
        )

    return Dataset(
        lower_examples(map(Example, splits.trainEquations, splits.trainLabels)),
        lower_examples(dev),
        lower_examples(test),
        paper_vocabulary(max(map(len, variables), default=0)),
        paths,
        [part.omitted_rows_message for part in parts.values() if part.omitted_rows_message],
        {name: part.sha256 for name, part in parts.items()},
    )


def filter_symbolic(examples: Iterable[Example]) -> list[Example]:
    """Return the `examples` that are not numeric equations."""
    return [example for example in examples if not keeps_decimals(example.equation)]


def convert_to_regression(examples: Iterable[Example], *, with_numbers: bool) -> list[Example]:
    """Replace each function evaluation in `examples` by a value to decode.

    `with_numbers` adds an autoencoder sample for each new number.
    """
    samples: list[Example] = []
    seen_numbers: set[float] = set()
    for example in examples:
        if keeps_decimals(example.equation):
            equations, values, _ = genMSEeq(example.equation, example.label or 0.0, {}, seen_numbers)
            samples += list(map(Example, equations, values))[: None if with_numbers else 1]
        else:
            samples.append(example)
    return samples


def require_encodable(
    examples: Sequence[Example], encode: Callable[[EquationTree], T], files: Sequence[PathLike], functions: FunctionSet
) -> list[T]:
    """Return `encode` of each of `examples`. Raise InputError with the location in `files` of the first that fails."""
    encoded: list[T] = []
    try:
        encoded.extend(encode(example.equation) for example in examples)
    except OutsideGrammar as error:
        equation = examples[len(encoded)].equation
        rows = ((path, row) for path in files for row in read_examples(path, functions=functions))
        locations = (f"{path}, {row.place}" for path, row in rows if _is_source(row.equation, equation))
        raise InputError(f"{next(locations, files[0])}: the network cannot read this equation: {error}") from error
    return encoded


def _is_source(source: EquationTree, equation: EquationTree) -> bool:
    """Return whether `equation` is `source` or its lowered form."""
    try:
        return source == equation or lower_to_grammar(source) == equation
    except OutsideGrammar:
        return False
