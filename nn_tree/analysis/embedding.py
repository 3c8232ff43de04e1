"""Embeddings of expressions, and the pools of expressions among which they are compared."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from neural_algonometry.common.bundled_data import HARD_SET
from neural_algonometry.common.errors import InputError
from neural_algonometry.common.garbage_collection import pause_garbage_collection
from neural_algonometry.common.input_files import make_file_error, open_data_file
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.dataset_names import resolve_dataset_path
from neural_algonometry.datasets.lowering import OutsideGrammar, lower_to_grammar
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.grammar import EQUALITY, STATEMENTS
from neural_algonometry.expressions.statements import Statement, list_statements
from neural_algonometry.expressions.tree import EquationTree, make_constant
from neural_algonometry.formats.files import SEPARATORS, read_examples
from neural_algonometry.formats.parsing import parse_tree

from ..inference.loading import load_model
from ..models.interface import Model, Vectors, parse_expression_list

Run = PathLike | Model | None
Pool = PathLike | Iterable[object] | None

DEFAULT_POOL = HARD_SET
_ZERO = make_constant(0)
_DEFAULT_VARIABLE_NAMES = ("x", "y", "z", "u", "v")

log = logging.getLogger("nn_tree")


def resolve_model(run: Run, functions: FunctionSet | None) -> Model:
    """Return `run` if it is a model, or else `load_model(run, functions=functions)`."""
    return run if isinstance(run, Model) else load_model(run, functions=functions)


@validate_arguments
def embed(expressions: Iterable[object], run: Run = None, *, functions: FunctionSet | None = None) -> Vectors:
    """Return one row for each of `expressions`, from the model in `run`: by default the pretrained one."""
    return resolve_model(run, functions).embed(expressions, functions=functions)


@pause_garbage_collection()
def load_pool(model: Model, pool: Pool, functions: FunctionSet, variables: Iterable[str] = ()) -> list[EquationTree]:
    """Return the distinct expressions of `pool` that `model` supports, with variables renamed to `variables`.

    `pool` is a file, a list, or None for `DEFAULT_POOL`. Text is parsed with `functions`.
    """
    model.compute_embeddings([])  # raises for a model without embeddings, before a long file is read
    if pool is None:
        expressions = [
            side for side in _list_distinct_sides(_read_trees(DEFAULT_POOL, functions)) if not side.isNumeric()
        ]
    elif isinstance(pool, str | os.PathLike):
        expressions = _list_distinct_sides(_read_trees(resolve_dataset_path(pool), functions))
    else:
        expressions = list(parse_expression_list("pool", pool, functions))
    expressions = _rename_variables(expressions, list(variables), keeps_matching=pool is not None)
    supported = [expression for expression in expressions if is_supported(model, expression)]
    if not supported:
        raise OutsideGrammar(f"the pool has no expression that {model.name} can read")
    if pool is not None and len(supported) < len(expressions):
        log.warning(
            "Left out %d of the expressions, which %s cannot read.", len(expressions) - len(supported), model.name
        )
    return supported


def is_supported(model: Model, expression: EquationTree) -> bool:
    """Return whether `model` can encode `expression`."""
    try:
        model.encode_input(EquationTree(EQUALITY, (lower_to_grammar(expression), _ZERO)))
    except InputError:
        return False
    return True


def _read_trees(path: PathLike, functions: FunctionSet) -> Iterator[EquationTree]:
    """Yield the equations of the dataset at `path`, or the equation or expression on each line of a text file."""
    if Path(path).suffix.lower() in (".json", ".jsonl", *SEPARATORS):
        yield from (example.equation for example in read_examples(path, labelled=False, functions=functions))
        return
    with open_data_file(path) as lines:
        for line_number, line in enumerate(lines, 1):
            if text := line.partition("#")[0].strip():
                try:
                    yield parse_tree(text, allow_blank=False, functions=functions)
                except InputError as error:
                    raise make_file_error(path, f"line {line_number}", error) from None


def _list_distinct_sides(trees: Iterable[EquationTree]) -> list[EquationTree]:
    members = (member for tree in trees for member in list_statements(tree))
    sides = (Statement.from_tree(member).sides if member.func in STATEMENTS else [member] for member in members)
    return list(dict.fromkeys(side for tree_sides in sides for side in tree_sides))


def _rename_variables(
    expressions: Sequence[EquationTree], variables: Sequence[str], *, keeps_matching: bool
) -> list[EquationTree]:
    """Rename each expression's variables, in order of appearance, to `variables` and then to default names.

    With `keeps_matching`, an expression that already uses the target names is unchanged, so `-y + x` equals `x - y`.
    """

    def rename_expression(expression: EquationTree) -> EquationTree:
        old_names = list(expression.extractVars())
        extra_names = (f"x_{index}" for index in range(len(old_names)))
        new_names = list(dict.fromkeys((*variables, *_DEFAULT_VARIABLE_NAMES, *extra_names)))[: len(old_names)]
        if keeps_matching and set(old_names) == set(new_names):
            return expression
        symbols = {old: EquationTree("Symbol", varname=new) for old, new in zip(old_names, new_names, strict=True)}
        return expression.fold(
            lambda node, args: symbols[node.varname] if node.func == "Symbol" else node.replace_args(args)
        )

    return list(dict.fromkeys(map(rename_expression, expressions)))
