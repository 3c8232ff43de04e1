"""The authors' JSON format: rows grouped by depth, each tree as preorder lists with two child slots per node."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import chain
from typing import Any, TextIO

from ..common.atomic_writes import replace_atomically
from ..common.errors import InputError, quote_text
from ..common.input_files import FileFormatError, open_data_file
from ..common.paths import PathLike
from ..common.validation import validate_arguments
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.grammar import (
    ARITY,
    BLANK,
    FUNCTIONS,
    MAX_NODES,
    NAMED_CONSTANTS,
    NUMBER,
    STATEMENTS,
    UNARY_FUNCTIONS,
)
from ..expressions.literals import pad_decimal
from ..expressions.tree import EquationTree, NodePath, make_decimal
from ..syntax.tree_builders import make_equality, make_leaf, make_node, make_sum
from .examples import Example
from .json_lists import Entry, describe_json_error, iter_json_entries, reject_unescaped_command
from .parsing import parse_equation
from .rows import BadRow, Layout, ParseOptions, RawRecord, Record, Row, attach_blank, collect_examples, parse_label
from .tree_arguments import convert_equations_argument

_EMPTY_SLOT = "#"
# The format pads 0.8 to 0.80. This field marks a row whose Numbers must not be padded.
_UNPADDED_FIELD = "decimalsAsShown"
LIST_FIELDS = (_UNPADDED_FIELD, "blankNodeNum")  # these apply to preorder lists only, and not to equation text


def decode_tree(func: str, vars: str, *, pad: bool = True, functions: FunctionSet | None = None) -> EquationTree:
    """Build the equation or expression in a row's comma-separated lists `func` and `vars`.

    With `pad`, Numbers are padded to two decimal places. `functions` defaults to `current_functions()`.
    """
    if func.count(",") > 2 * MAX_NODES:
        raise InputError(f"the equation has more than {MAX_NODES:,} nodes")
    node_types, varnames = func.split(","), vars.split(",")
    if len(node_types) != len(varnames):
        raise InputError(f"'func' has {len(node_types)} entries, but 'vars' has {len(varnames)}")
    user_defined = (functions or current_functions()).user_defined
    stack: list[EquationTree | None] = []
    for node_type, varname in zip(reversed(node_types), reversed(varnames), strict=True):
        if node_type == _EMPTY_SLOT:
            stack.append(None)
            continue
        head = node_type if node_type in ARITY else user_defined.get(node_type)
        if head is None or node_type == BLANK:
            raise InputError(f"unknown function {quote_text(node_type)}")
        if len(stack) < 2:
            raise InputError("'func' ends before its tree is complete")
        left, right = stack.pop(), stack.pop()
        if left is None:
            if right is not None:
                raise InputError(f"{node_type} has a second argument but no first")
            # A user-defined function is never a leaf, and the constructor raises the arity error.
            stack.append(_decode_leaf(node_type, varname, pad) if head is node_type else EquationTree(head))
        elif right is None:
            stack.append(make_node(head, left))
        else:
            stack.append(EquationTree(head, (left, right)) if node_type in STATEMENTS else make_node(head, left, right))
    if len(stack) != 1 or stack[0] is None:
        raise InputError("'func' does not contain exactly one tree")
    return stack[0]


def _decode_leaf(node_type: str, varname: str, pad: bool) -> EquationTree:
    if node_type in NAMED_CONSTANTS:  # their `varname` varies between files: Python 2 wrote that of Half as 0
        return make_leaf(node_type)
    return make_leaf(node_type, pad_decimal(varname) if pad and node_type == NUMBER and varname else varname)


def _decode_lists(lists: object, functions: FunctionSet, *, pad: bool = True) -> EquationTree:
    if not (isinstance(lists, dict) and isinstance(lists.get("func"), str) and isinstance(lists.get("vars"), str)):
        raise InputError("the row has no 'equation' that is text, or that contains the lists 'func' and 'vars'")
    return decode_tree(lists["func"], lists["vars"], pad=pad, functions=functions)


@validate_arguments
def parseEquation(
    source: object, *, allow_blank: bool = False, pad: bool = True, functions: FunctionSet | None = None
) -> EquationTree:
    """Parse `source`, the `equation` field of a row: LaTeX, infix text, or a dict of the lists `func` and `vars`.

    With `pad`, 0.8 in the lists means 0.80. `functions` defaults to `current_functions()`.
    """
    return _decode_equation(source, ParseOptions(functions or current_functions(), allow_blank), pad)


def _decode_equation(source: object, options: ParseOptions, pad: bool) -> EquationTree:
    """`parseEquation` without argument validation, for file readers, whose errors name the row."""
    if isinstance(source, str):
        reject_unescaped_command(source)
    if isinstance(source, str | EquationTree):
        return options.parse_equation(source)
    tree = _decode_lists(source, options.functions, pad=pad)
    if tree.func not in STATEMENTS:
        raise InputError(f"this is not an equation: its root is {tree.func}")
    return tree


@validate_arguments
def readJson(path: PathLike, *, functions: FunctionSet | None = None) -> dict[str, Any]:
    """Map the location of each row in the JSON list at `path` to its unparsed `equation` field.

    The authors' trigonometric axioms are such a list. `functions` is used only to detect a synthetic first row.
    """
    with open_data_file(path) as stream:
        entries = _iter_data_entries(stream, functions or current_functions())
        sources = {entry.location: _normalize_fields(entry.value).get("equation") for entry in entries}
        if not sources:
            raise FileFormatError("the file holds no equations")
    return sources


def _normalize_fields(value: object) -> dict[str, Any]:
    """Return the JSON `value` of a row as a dict in which the reserved fields have lower-case keys."""
    fields: dict[str, Any] = value if isinstance(value, dict) else {"equation": value}
    if "equation" not in fields or "label" not in fields:
        return {key.strip().lower(): field for key, field in fields.items()} | fields
    return fields


def parse_json_record(text: str, location: str, layout: Layout, options: ParseOptions) -> Record:
    """Parse `text`, the JSON source of one row. If it is invalid, the record holds a `BadRow`."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        return Record(BadRow(location, text, describe_json_error(error)), {}, layout)
    fields = value if isinstance(value, dict) else {"equation": value}
    return Record(_parse_json_row(fields, location, options), fields, layout)


def _parse_json_row(value: object, location: str, options: ParseOptions) -> Row:
    """Convert `value` to a row. It is equation text, or an object whose `equation` is text or preorder lists."""
    fields = _normalize_fields(value)
    source = fields.get("equation")
    try:
        tree = _decode_equation(source, options, pad=not fields.get(_UNPADDED_FIELD))
        if isinstance(source, str):
            return attach_blank(Example(tree, parse_label(fields.get("label")), location), fields.get("blank"))
        blank = _find_blank_path(tree, fields["equation"], fields["blankNodeNum"]) if "blankNodeNum" in fields else None
        return Example(tree, parse_label(fields.get("label")), location, blank)
    except (InputError, RecursionError) as error:
        text = source.get("func") if isinstance(source, dict) else source
        # JSON allows lone surrogates, which cannot be printed.
        printable_text = text.encode(errors="replace").decode() if isinstance(text, str) else ""
        message = error.reason if isinstance(error, InputError) else describe_json_error(error)
        return BadRow(location, printable_text, message)


def _find_blank_path(tree: EquationTree, lists: dict[str, Any], blank_node_number: object) -> NodePath:
    """Return the path to `blank_node_number`, looked up in `lists["nodeNum"]` since node order varies by file."""
    blank_number = str(blank_node_number)
    node_numbers = [number for number in str(lists.get("nodeNum")).split(",") if number != _EMPTY_SLOT]
    if len(node_numbers) != tree.size or node_numbers.count(blank_number) != 1 or node_numbers[0] == blank_number:
        raise InputError(f"blankNodeNum {quote_text(blank_number)} is not one node below the root in 'nodeNum'")
    path, preorder_offset = [], node_numbers.index(blank_number)
    while preorder_offset:
        child_index = int(preorder_offset > tree.args[0].size)
        preorder_offset -= 1 + child_index * tree.args[0].size
        path.append(child_index)
        tree = tree.args[child_index]
    return tuple(path)


def scan_json_list(stream: TextIO, options: ParseOptions, prefix: str = "") -> Iterator[RawRecord]:
    """Yield the rows of a grouped or flat JSON list, except the synthetic equation. `prefix` is already read."""
    for entry in _iter_data_entries(stream, options.functions, prefix):
        layout = Layout(is_json_list=True, group=entry.group)
        yield RawRecord(len(entry.text), partial(parse_json_record, entry.text, entry.location, layout, options))


def _iter_data_entries(stream: TextIO, functions: FunctionSet, prefix: str = "") -> Iterator[Entry]:
    entries = iter_json_entries(stream, prefix)
    first = next(entries, None)
    return entries if first is None or _is_synthetic(first, functions) else chain([first], entries)


def _is_synthetic(first_entry: Entry, functions: FunctionSet) -> bool:
    """Return whether `first_entry` is the synthetic equation.

    That is not labelled true, and contains every built-in unary function or, in group 0, at least half of them.
    """
    row = _parse_json_row(first_entry.value, first_entry.location, ParseOptions(functions))
    if first_entry.group or isinstance(row, BadRow) or row.label:
        return False
    missing_functions = set(UNARY_FUNCTIONS).difference(subtree.func for subtree in row.equation.preOrder())
    return len(missing_functions) <= (0 if first_entry.group is None else len(UNARY_FUNCTIONS) // 2)


def read_candidates(path: PathLike, *, functions: FunctionSet | None = None) -> list[EquationTree]:
    """Return the expressions in the file of completion candidates at `path`."""
    with open_data_file(path) as stream:
        return [candidate for candidate, _ in _scan_candidates(stream, functions or current_functions())]


def read_candidate_classes(path: PathLike, *, functions: FunctionSet | None = None) -> dict[EquationTree, str]:
    """Map each candidate in `path`, in file order, to its `class` field, which candidates of equal value share."""
    classes: dict[EquationTree, str] = {}
    with open_data_file(path) as stream:
        for candidate, entry in _scan_candidates(stream, functions or current_functions()):
            field = entry.value.get("class")
            if type(field) not in (str, int):
                raise FileFormatError("the candidate has no 'class' that is a string or an integer", entry.location)
            if classes.setdefault(candidate, str(field)) != str(field):
                conflict = f"{quote_text(classes[candidate])} and {quote_text(str(field))}"
                raise FileFormatError(
                    f"the candidate {quote_text(str(candidate))} is in two classes, {conflict}", entry.location
                )
    return classes


def _scan_candidates(stream: TextIO, functions: FunctionSet) -> Iterator[tuple[EquationTree, Entry]]:
    entry = None
    for entry in iter_json_entries(stream):
        try:
            candidate = _decode_lists(entry.value.get("equation") if isinstance(entry.value, dict) else None, functions)
        except InputError as error:
            raise FileFormatError(str(error), entry.location) from None
        yield candidate, entry
    if entry is None:
        raise FileFormatError("the file holds no candidates")


def _build_synthetic_equation() -> EquationTree:
    """Build a false equation that uses every block: the authors' code creates its parameters from the first row."""
    variable, two = make_leaf("Symbol", "var_0"), make_leaf("Integer", "2")
    terms = [make_node(func, *(variable, two)[: ARITY[func]]) for func in FUNCTIONS]
    return make_equality(reduce(make_sum, terms), make_decimal(1.25))


def _iter_slots(tree: EquationTree) -> Iterator[tuple[NodePath, EquationTree] | None]:
    """Yield the path and node of each slot of `tree` in preorder, and None for each empty slot."""
    pending: list[tuple[NodePath, EquationTree] | None] = [((), tree)]
    while pending:
        yield (slot := pending.pop())
        if slot:
            path, parent = slot
            pending += [((*path, index), parent.args[index]) if index < len(parent.args) else None for index in (1, 0)]


def encode_row(example: Example, variables: Mapping[str, int] | None = None) -> dict[str, Any]:
    """Return `example` as a row of the authors' format. `variables` overrides the k of each variable's `var_k`."""
    tree = parse_equation(example.equation)
    variable_indices = {name: (variables or {}).get(name, index) for name, index in tree.extractVars().items()}
    if len(set(variable_indices.values())) < len(variable_indices):
        raise InputError(f"two variables of {quote_text(str(tree))} have the same index: {variable_indices}")
    node_numbers = {path: number for number, (path, _) in enumerate(tree.iter_positions())}
    slots = []
    for slot in _iter_slots(tree):
        if slot is None:
            slots.append((_EMPTY_SLOT,) * 4)
        else:
            path, subtree = slot
            varname = f"var_{variable_indices[subtree.varname]}" if subtree.func == "Symbol" else subtree.varname
            slots.append((subtree.func, varname, str(node_numbers[path]), str(subtree.depth)))
    lists = dict(zip(("func", "vars", "nodeNum", "depth"), map(",".join, zip(*slots, strict=True)), strict=True))
    row: dict[str, Any] = {
        "equation": {**lists, "numNodes": str(tree.size), "variables": dict(variables or {}) | variable_indices}
    }
    if (label := parse_label(example.label)) is not None:
        row["label"] = str(int(label))
    if example.blank:
        row["blankNodeNum"] = str(node_numbers[example.blank])
    if any(func == NUMBER and varname != pad_decimal(varname) for func, varname, _, _ in slots):
        row[_UNPADDED_FIELD] = True
    return row


def write_groups(path: PathLike, rows: Iterable[tuple[int, dict[str, Any]]], max_depth: int | None) -> None:
    """Write the synthetic equation and the (depth, encoded row) pairs in `rows`, grouped by depth, atomically."""
    groups: list[list[str]] = [[json.dumps(encode_row(Example(_build_synthetic_equation(), 0.0)))]]
    groups += [[] for _ in range(max_depth or 0)]
    for depth, row in rows:
        if max_depth is not None and depth > max_depth:
            raise InputError(f"{path}: an equation has depth {depth}, but maxDepth is {max_depth}")
        groups += [[] for _ in range(len(groups), depth + 1)]
        groups[depth].append(json.dumps(row))
    with replace_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8", newline="") as stream:
        for depth, group in enumerate(groups):
            stream.writelines((",\n[" if depth else "[\n[", ",\n ".join(group), "]"))
        stream.write("\n]\n")


def write_authors_json(path: PathLike, examples: Iterable[Example], max_depth: int | None = None) -> None:
    write_groups(path, ((example.equation.depth, encode_row(example)) for example in examples), max_depth)


@validate_arguments(equations=object)
def writeJson(
    path: PathLike,
    equations: Sequence[EquationTree | str],
    ranges: Sequence[object] | None,
    variables: Sequence[Mapping[str, int]] | None,
    labels: Sequence[float],
    maxDepth: int,
) -> None:
    """Write `equations` to `path` in the depth groups 0 to `maxDepth`. A deeper equation raises an InputError.

    `ranges` and `variables` are None or have one item per equation. An item of `ranges` is stored in its row's
    `ranges` field, and an item of `variables` maps each variable to the k of its `var_k`.
    """
    equations = convert_equations_argument("equations", equations)
    for name, items in (("ranges", ranges), ("variables", variables), ("labels", labels)):
        if items is not None and len(items) != len(equations):
            raise InputError(f"there are {len(equations)} equations, but {len(items)} {name}")

    def encode_rows() -> Iterator[tuple[int, dict[str, Any]]]:
        for index, equation in enumerate(equations):
            row = encode_row(Example(equation, labels[index]), variables[index] if variables else None)
            yield equation.depth, row | ({"ranges": ranges[index]} if ranges and ranges[index] else {})

    write_groups(path, encode_rows(), maxDepth)


@validate_arguments
def catJsons(
    inpPaths: Iterable[PathLike], outPath: PathLike, maxDepth: int, *, functions: FunctionSet | None = None
) -> None:
    """Concatenate the files `inpPaths` of the authors' format, group by group, into `outPath`.

    An equation deeper than `maxDepth` raises an InputError. `functions` defaults to `current_functions()`.
    """
    options = ParseOptions(functions or current_functions())
    examples: list[Example] = []
    for path in inpPaths:
        with open_data_file(path) as stream:
            rows = (raw_record.parse().row for raw_record in scan_json_list(stream, options))
            examples += collect_examples(path, rows, labelled=False)
    write_authors_json(outPath, examples, maxDepth)
