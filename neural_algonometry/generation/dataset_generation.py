"""Generation of a complete dataset, by either method. The oracle labels every equation."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from ..common.bundled_data import METHOD_AXIOMS
from ..common.cli import format_argument
from ..common.errors import InputError
from ..common.garbage_collection import pause_garbage_collection
from ..common.validation import validate_arguments
from ..expressions.function_evaluations import classify_equation
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.tree import EquationTree
from ..formats.examples import Example
from ..formats.tree_arguments import convert_equations_argument
from ..truth.function_loading import use_functions
from ..truth.oracle import Verdict, judge, judge_precisely
from .axiom_filters import select_axioms
from .axioms import convert_to_axiom, readAxioms
from .hard import SymbolicSource
from .hard_stages import generate_by_depth
from .loop import Collector
from .numeric_equations import HardEvaluationSource, build_decimal_trees
from .paper_stages import PAPER_EVALUATIONS, PAPER_SYMBOLIC, generate_function_evaluations, generate_symbolic_equations

MAX_SIZE = 2_000_000
MAX_GENERATED_DEPTH = 30
_MAX_AXIOMS_LISTED = 3
log = logging.getLogger("neural_algonometry")

# For deeper datasets: few equations exist at depths 1 and 2, and every later depth has the last weight.
_DEEP_SYMBOLIC = (6, 369, 875)
_KIND_LABELS = {
    "symbolic": "symbolic",
    "function_evaluation": "function evaluation",
    "decimal_expansion": "decimal tree",
}


class GeneratedSet(NamedTuple):
    """The result of `generate_set`."""

    examples: list[Example]
    rejected: Counter[str]  # the number of rejected candidates, by reason

    def __repr__(self) -> str:
        """Return a table of the equations by kind and depth, and the counts of rejected candidates."""
        counts = Counter((str(classify_equation(row.equation)), row.equation.depth, row.label) for row in self.examples)
        lines = [f"{'kind':<20}{'depth':>6}{'true':>9}{'false':>9}"]
        for kind, name in _KIND_LABELS.items():
            for depth in sorted({depth for other, depth, _ in counts if other == kind}):
                lines.append(f"{name:<20}{depth:>6}{counts[kind, depth, 1.0]:>9,}{counts[kind, depth, 0.0]:>9,}")
        rejected = ", ".join(f"{count:,} {reason}" for reason, count in self.rejected.most_common())
        return "\n".join([*lines, f"Rejected: {rejected or 'none'}."])


@pause_garbage_collection()
@validate_arguments(axioms=object)
def generate_set(
    size: int,
    max_depth: int = len(PAPER_SYMBOLIC),
    *,
    method: str = "paper",
    seed: int = 0,
    evaluations: int | None = None,
    depth_weights: Sequence[float] | None = None,
    axioms: Sequence[EquationTree] | None = None,
    confirmations: int = 0,
    allow_fewer: bool = False,
    on_progress: Callable[[int], object] | None = None,
    functions: FunctionSet | None = None,
) -> GeneratedSet:
    """Return `size` distinct labelled equations, plus the decimal trees of their numbers, in random order.

    `method` is "paper" (the authors') or "hard", and selects the default `axioms`. `evaluations` of the equations are
    function evaluations, by default a tenth, as in the paper. The rest are symbolic, and are distributed over depths 1
    to `max_depth` by `depth_weights`: by default as in the paper, or evenly from depth 3 if `max_depth` is above 4. An
    exhausted depth passes its quota to the others. If all are exhausted, raise InputError, unless `allow_fewer`.
    Each of the `confirmations` rechecks every label in high precision at other points, which is slow, and drops the
    equations whose label differs. `on_progress` is called with the number of equations generated so far.

    The equations use only `functions`, and the axioms of its user-defined members are added to `axioms`. A warning
    lists the user's axioms that are deeper than `max_depth`.
    """
    if method not in METHOD_AXIOMS:
        raise InputError(f"method must be one of {', '.join(METHOD_AXIOMS)}, not {method!r}")
    if evaluations is None:
        evaluations = size * sum(PAPER_EVALUATIONS) // sum(PAPER_EVALUATIONS + PAPER_SYMBOLIC)
    _check_range(format_argument("size"), size, 1, MAX_SIZE)
    _check_range(format_argument("max_depth"), max_depth, 1, MAX_GENERATED_DEPTH)
    _check_range(format_argument("evaluations"), evaluations, 0, size)
    _check_range(format_argument("confirmations"), confirmations, 0, 100)
    _check_range(format_argument("seed"), seed, 0, 2**64 - 1)
    weights = _get_default_weights(max_depth) if depth_weights is None else depth_weights
    if len(weights) != max_depth or not all(0 <= weight < float("inf") for weight in weights) or not weights[-1]:
        raise InputError(
            f"depth_weights must be {max_depth} finite weights, none below 0 and the last above 0, not {weights!r:.80}"
        )

    with use_functions(functions):  # the default for parsing `axioms`, and for the oracle
        functions = functions or current_functions()
        rng, collector = Random(seed), Collector(judge, functions, on_progress)
        if axioms is None:
            given_axioms = readAxioms(METHOD_AXIOMS[method])
        else:
            given_axioms = list(map(convert_to_axiom, convert_equations_argument("axioms", axioms)))
        selected_axioms = select_axioms(given_axioms, functions)
        symbolic_count, numeric_weights = size - evaluations, PAPER_EVALUATIONS[:max_depth]
        if symbolic_count:
            bundled_axioms = set(given_axioms) if axioms is None else set()
            user_axioms = [axiom for axiom in dict.fromkeys(selected_axioms) if axiom not in bundled_axioms]
            _warn_about_deep_axioms(user_axioms, max_depth)
        if method == "paper":
            symbolic = generate_symbolic_equations(collector, symbolic_count, weights, selected_axioms, functions, rng)
            numeric = generate_function_evaluations(collector, evaluations, numeric_weights, functions, rng)
        else:
            source = SymbolicSource(selected_axioms, functions, rng)
            symbolic = generate_by_depth(collector, source, symbolic_count, weights)
            numeric = generate_by_depth(collector, HardEvaluationSource(functions, rng), evaluations, numeric_weights)
        if not allow_fewer:
            _check_count("symbolic equations", len(symbolic), symbolic_count, max_depth)
            _check_count("function evaluations", len(numeric), evaluations, len(numeric_weights))
        trees = build_decimal_trees(example.equation for example in numeric)
        examples = [*symbolic, *numeric, *(Example(tree, float(judge(tree) is Verdict.TRUE)) for tree in trees)]
        rng.shuffle(examples)
        for confirmation_seed in range(1, confirmations + 1):
            confirmed = [example for example in examples if _is_confirmed(example, confirmation_seed)]
            collector.rejected += Counter({"disputed by a second check": len(examples) - len(confirmed)})
            examples = confirmed
    return GeneratedSet(examples, collector.rejected)


def _warn_about_deep_axioms(axioms: Sequence[EquationTree], max_depth: int) -> None:
    deep_axioms = [axiom for axiom in axioms if axiom.depth > max_depth]
    if not deep_axioms:
        return
    listed = [f"{axiom} (depth {axiom.depth})" for axiom in deep_axioms[:_MAX_AXIOMS_LISTED]]
    if len(deep_axioms) > len(listed):
        listed.append(f"and {len(deep_axioms) - len(listed):,} more")
    log.warning(
        "Axioms deeper than %s cannot appear in the dataset: %s. %s admits them.",
        format_argument("max_depth", max_depth),
        "; ".join(listed),
        format_argument("max_depth", max(axiom.depth for axiom in deep_axioms)),
    )


def _is_confirmed(example: Example, seed: int) -> bool:
    return judge_precisely(example.equation, seed=seed) is (Verdict.TRUE if example.label else Verdict.FALSE)


def _check_count(kind: str, generated_count: int, requested_count: int, max_depth: int) -> None:
    if generated_count < requested_count:
        raise InputError(
            f"cannot reach {requested_count:,} {kind} of depth at most {max_depth}: "
            f"only {generated_count:,} distinct ones were found. "
            f"Reduce {format_argument('size')} or increase {format_argument('max_depth')}"
        )


def _check_range(name: str, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= value <= maximum:
        raise InputError(f"{name} must be from {minimum} to {maximum:,}, not {value:,}")


def _get_default_weights(max_depth: int) -> Sequence[float]:
    if max_depth <= len(PAPER_SYMBOLIC):
        return PAPER_SYMBOLIC[:max_depth]
    return _DEEP_SYMBOLIC + _DEEP_SYMBOLIC[-1:] * (max_depth - len(_DEEP_SYMBOLIC))
