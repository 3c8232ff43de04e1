"""Audit a dataset: the votes of labelling functions, duplicates, label balance and the accuracy of shortcuts."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from ..common.cli import create_progress_bar, format_argument
from ..common.errors import InputError
from ..common.garbage_collection import pause_garbage_collection
from ..common.validation import validate_arguments
from ..expressions.canonical_keys import twin_key
from ..expressions.function_evaluations import classify_equation, find_rounding_claim
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.grammar import EQUALITY, EXTRA_FUNCTIONS, FUNCTIONS
from ..expressions.node_counts import count_nodes
from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree
from ..formats.examples import Example
from ..formats.tree_arguments import convert_examples_argument
from ..truth.oracle import Verdict, judge_with_details
from ..truth.sympy_client import judge_by_sympy_eq, judge_by_sympy_simplify, validate_timeout
from .audit_confirmation import is_confirmed

Group = TypeVar("Group", int, str)
Vote = bool | None  # None is an abstention
LabellingFunction = Callable[[EquationTree], Vote]
Votes = dict[int, Vote]  # by row index, for the rows that a labelling function was applied to

SIMPLIFY_ROWS = 300
SIMPLIFY_SECONDS = 1.0

_BUILT_IN_NAMES = ("numeric check", "SymPy Eq", "SymPy simplify", "identical sides")
_NUMERIC_CHECK, _SYMPY_EQ, _SYMPY_SIMPLIFY, _IDENTICAL_SIDES = _BUILT_IN_NAMES
_VOTE_BY_VERDICT = {Verdict.TRUE: True, Verdict.FALSE: False, Verdict.UNDEFINED: None}
_BUILT_IN_FUNCTIONS = frozenset((*FUNCTIONS, *EXTRA_FUNCTIONS))
_FOLD_COUNT = 5


class VoteSummary(NamedTuple):
    """The statistics of one labelling function. A fraction of zero rows is None."""

    asked: int  # the number of rows that it was applied to, and the denominator of the next three fields
    coverage: float | None  # rows on which it votes
    overlap: float | None  # rows on which it and another function vote
    conflict: float | None  # rows on which it and another function cast opposite votes
    accuracy: float | None  # the fraction of its votes on labelled rows that equal the label


class Balance(NamedTuple):
    """The number of rows with each label."""

    true: int
    false: int
    unlabelled: int


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `audit_examples`. A row is an index into `examples`."""

    examples: Sequence[Example]
    functions: FunctionSet
    verdicts: list[Verdict]
    votes: dict[str, Votes]
    summaries: dict[str, VoteSummary]
    proved: list[int]  # rows whose equation has a proof, whatever their label
    wrong: list[int]  # rows whose label a proof or a confirmed counterexample contradicts
    unconfirmed: list[int]  # the other rows whose label the oracle contradicts
    undefined: list[int]
    unjudged: list[int]  # rows with an open question, such as an unknown value of a user-defined function
    duplicates: dict[int, int]  # maps each row that equals an earlier one to the first such row
    twins: dict[int, int]  # maps each other row that has an earlier twin to the first such row
    by_kind: dict[str, Balance]
    by_depth: dict[int, Balance]  # this and the fields below cover only the symbolic equations
    by_function: dict[str, Balance]
    shortcuts: dict[str, float | None]  # the accuracy of each baseline that does not evaluate the equation
    without_variables: float | None  # the fraction of equations with no variable
    mean_nodes: float | None
    with_unary: float | None  # the fraction of equations labelled true that contain a unary function
    unary_on_variable: float | None  # the fraction of equations labelled true that apply one to a variable

    def __repr__(self) -> str:
        return (
            f"<Audit of {len(self.examples):,} rows. Wrong labels: {len(self.wrong):,}, "
            f"undefined: {len(self.undefined):,}, duplicates: {len(self.duplicates):,}, "
            f"other twins: {len(self.twins):,}, proved labels: {len(self.proved_labels):,}. "
            "format_audit gives the report.>"
        )

    @property
    def proved_labels(self) -> list[int]:
        """The `proved` rows that are labelled true."""
        return [row for row in self.proved if self.examples[row].label]

    def corrected(self) -> list[Example]:
        """Return `examples` without the `undefined` rows, and with the verdict for each `wrong` or missing label.

        `unconfirmed` and `unjudged` rows are unchanged.
        """
        undefined_rows, unchanged_rows = set(self.undefined), {*self.unconfirmed, *self.unjudged}
        return [
            example if row in unchanged_rows else example._replace(label=float(verdict is Verdict.TRUE))
            for row, (example, verdict) in enumerate(zip(self.examples, self.verdicts, strict=True))
            if row not in undefined_rows
        ]


@validate_arguments(examples=object)
def audit_examples(
    examples: Iterable[Example],
    *,
    labelling_functions: Mapping[str, LabellingFunction] | None = None,
    simplify_rows: int = SIMPLIFY_ROWS,
    simplify_seconds: float = SIMPLIFY_SECONDS,
    show_progress: bool = False,
    functions: FunctionSet | None = None,
) -> Audit:
    """Audit `examples`. `labelling_functions` vote with the four built-in ones, but only the oracle sets `wrong`.

    SymPy's `simplify` is slow, so it runs on a seeded sample of `simplify_rows` rows, with a timeout of
    `simplify_seconds` each. `functions`, by default `current_functions()`, is the set that text is parsed with and
    that the report's function statistics cover.
    """
    custom_voters = labelling_functions or {}
    if reserved_names := set(custom_voters).intersection(_BUILT_IN_NAMES):
        raise InputError(f"labelling_functions: {min(reserved_names)!r} is the name of a built-in labelling function")
    if simplify_rows < 0:
        raise InputError(f"{format_argument('simplify_rows')} cannot be negative: {simplify_rows}")
    validate_timeout(simplify_seconds)
    functions = functions or current_functions()
    examples = list(convert_examples_argument("examples", examples, functions=functions))
    equations = [example.equation for example in examples]
    rows = range(len(examples))
    # These run first, so that an invalid labelling function fails before the slow ones start.
    fast_votes = {
        name: _collect_votes(name, voter, equations)
        for name, voter in {_IDENTICAL_SIDES: _check_identical_sides, **custom_voters}.items()
    }

    with create_progress_bar(visible=show_progress) as progress:

        def collect_sympy_votes(
            name: str, query: Callable[[Iterable[EquationTree]], list[Vote]], selected_rows: Sequence[int]
        ) -> Votes:
            # SymPy's Eq does not support chains, conditions or rounding, so it abstains on those.
            exact_rows = [
                row
                for row in selected_rows
                if equations[row].func == EQUALITY and not find_rounding_claim(equations[row])
            ]
            answers = query(equations[row] for row in progress.track(exact_rows, description=name))
            return {**dict.fromkeys(selected_rows), **dict(zip(exact_rows, answers, strict=True))}

        with pause_garbage_collection():
            results = list(map(judge_with_details, progress.track(equations, description=_NUMERIC_CHECK)))
        verdicts = [result.verdict for result in results]
        sampled_rows = sorted(random.Random(0).sample(rows, min(simplify_rows, len(rows))))
        simplify = partial(judge_by_sympy_simplify, seconds=simplify_seconds)
        votes = {
            _NUMERIC_CHECK: {row: _VOTE_BY_VERDICT[verdict] for row, verdict in enumerate(verdicts)},
            _SYMPY_EQ: collect_sympy_votes(_SYMPY_EQ, judge_by_sympy_eq, rows),
            _SYMPY_SIMPLIFY: collect_sympy_votes(_SYMPY_SIMPLIFY, simplify, sampled_rows),
            **fast_votes,
        }

    symbolic = {
        row: example for row, example in enumerate(examples) if classify_equation(example.equation) == "symbolic"
    }
    labelled_symbolic = {row: example for row, example in symbolic.items() if example.label is not None}
    true_symbolic = [example.equation for example in symbolic.values() if example.label]
    duplicates = _find_duplicates(equations)
    twins = _find_duplicates(map(twin_key, equations))
    undecided_rows = [row for row in rows if verdicts[row] is Verdict.UNDEFINED]
    unjudged_rows = {row for row in undecided_rows if results[row].is_unjudged or results[row].cause}
    disputed_rows = [
        row for row, vote in votes[_NUMERIC_CHECK].items() if vote is not None and examples[row].label == (not vote)
    ]
    wrong_rows = {row for row in disputed_rows if is_confirmed(equations[row], results[row])}
    return Audit(
        examples=examples,
        functions=functions,
        verdicts=verdicts,
        votes=votes,
        summaries={name: _summarize_votes(name, votes, examples) for name in votes},
        proved=[row for row in rows if results[row].is_proved],
        wrong=sorted(wrong_rows),
        unconfirmed=[row for row in disputed_rows if row not in wrong_rows],
        undefined=[row for row in undecided_rows if row not in unjudged_rows],
        unjudged=sorted(unjudged_rows),
        duplicates=duplicates,
        twins={row: first_row for row, first_row in twins.items() if row not in duplicates},
        by_kind=count_labels_by_group(lambda equation: [str(classify_equation(equation))], examples),
        by_depth=count_labels_by_group(lambda equation: [equation.depth], symbolic.values()),
        by_function=count_labels_by_group(collect_function_names, symbolic.values()),
        shortcuts=_score_shortcuts(labelled_symbolic, votes),
        without_variables=_compute_fraction([not example.equation.extractVars() for example in symbolic.values()]),
        mean_nodes=fmean(example.equation.size for example in symbolic.values()) if symbolic else None,
        with_unary=_compute_fraction(
            [any(_is_unary(node, functions) for node in equation.preOrder()) for equation in true_symbolic]
        ),
        unary_on_variable=_compute_fraction(
            [has_variable_under_unary_function(equation, functions) for equation in true_symbolic]
        ),
    )


def _compute_fraction(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def _find_duplicates(keys: Iterable[Hashable]) -> dict[int, int]:
    """Map the index of each repeated item of `keys` to the index of its first occurrence."""
    first_rows: dict[Hashable, int] = {}
    return {row: first_rows[key] for row, key in enumerate(keys) if first_rows.setdefault(key, row) != row}


def _check_identical_sides(equation: EquationTree) -> Vote:
    return all(len(set(Statement.from_tree(member).sides)) == 1 for member in list_statements(equation)) or None


def _collect_votes(name: str, voter: LabellingFunction, equations: Sequence[EquationTree]) -> Votes:
    """Apply `voter`, the labelling function called `name`, to each of `equations`."""
    votes = {}
    for row, equation in enumerate(equations):
        vote = voter(equation)
        # Truthiness would be wrong for other types: "false" is truthy, and an undefined verdict is falsy.
        if vote is not None and not isinstance(vote, bool | np.bool_):
            raise InputError(f"the labelling function {name!r} returned {vote!r}, not True, False or None")
        votes[row] = None if vote is None else bool(vote)
    return votes


def _summarize_votes(name: str, all_votes: Mapping[str, Votes], examples: Sequence[Example]) -> VoteSummary:
    """Compare `all_votes[name]` with the other votes and with the labels of `examples`."""
    votes = all_votes[name]
    others = [other for other_name, other in all_votes.items() if other_name != name]
    # For each row, the distinct votes of the other functions; empty where this one abstains.
    other_votes = {
        row: set() if vote is None else {other.get(row) for other in others} - {None} for row, vote in votes.items()
    }
    labelled = [(vote, examples[row].label) for row, vote in votes.items() if examples[row].label is not None]
    return VoteSummary(
        asked=len(votes),
        coverage=_compute_fraction([vote is not None for vote in votes.values()]),
        overlap=_compute_fraction([bool(other_votes[row]) for row in votes]),
        conflict=_compute_fraction([(not vote) in other_votes[row] for row, vote in votes.items()]),
        accuracy=_compute_fraction([vote == label for vote, label in labelled if vote is not None]),
    )


def count_labels_by_group(
    get_groups: Callable[[EquationTree], Iterable[Group]], examples: Iterable[Example]
) -> dict[Group, Balance]:
    """Count the labels of `examples` by group, in sorted order. `get_groups` returns all groups of an equation."""
    label_counts: defaultdict[Group, Counter[float | None]] = defaultdict(Counter)
    for example in examples:
        for group in get_groups(example.equation):
            label_counts[group][example.label] += 1
    return {group: Balance(counts[1.0], counts[0.0], counts[None]) for group, counts in sorted(label_counts.items())}


def collect_function_names(equation: EquationTree) -> set[str]:
    """Return the names of the built-in and user-defined functions in `equation`."""
    return {node.func for node in equation.preOrder() if node.func in _BUILT_IN_FUNCTIONS or node.function}


def _is_unary(node: EquationTree, functions: FunctionSet) -> bool:
    return node.function.arity == 1 if node.function else node.func in functions.unary


def has_variable_under_unary_function(tree: EquationTree, functions: FunctionSet | None = None) -> bool:
    """Return whether `tree` has a variable anywhere below a unary function that is user-defined or in `functions`."""
    functions = functions or current_functions()
    if _is_unary(tree, functions):
        return bool(tree.extractVars())
    return any(has_variable_under_unary_function(child, functions) for child in tree.args)


def _score_shortcuts(labelled: Mapping[int, Example], votes: Mapping[str, Votes]) -> dict[str, float | None]:
    """Return the accuracy of each shortcut baseline on `labelled`, which maps rows to examples."""

    def compute_accuracy(name: str) -> float | None:
        return _compute_fraction([bool(votes[name][row]) == example.label for row, example in labelled.items()])

    true_fraction = _compute_fraction([bool(example.label) for example in labelled.values()])
    return {
        "majority class": None if true_fraction is None else max(true_fraction, 1 - true_fraction),
        "identical sides, else false": compute_accuracy(_IDENTICAL_SIDES),
        "logistic regression on node counts": compute_node_count_accuracy(list(labelled.values())),
        "SymPy Eq, undecided as false": compute_accuracy(_SYMPY_EQ),
    }


def compute_node_count_accuracy(examples: Sequence[Example]) -> float | None:
    """Return the cross-validated accuracy of logistic regression on the count of each function and terminal.

    Return None if either label has fewer `examples` than there are folds.
    """
    labels = [example.label for example in examples]
    if min(labels.count(0.0), labels.count(1.0)) < _FOLD_COUNT:
        return None
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    # (rows, node types)
    features = DictVectorizer().fit_transform(count_nodes(example.equation) for example in examples)
    folds = StratifiedKFold(_FOLD_COUNT, shuffle=True, random_state=0)
    return float(cross_val_score(LogisticRegression(max_iter=2000), features, labels, cv=folds).mean())
