"""Datasets by the authors' method: true equations under a rising depth limit, then mutants to balance the classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from random import Random

from ..common.errors import InputError
from ..expressions.function_evaluations import classify_equation, keeps_decimals
from ..expressions.functions import FunctionSet
from ..expressions.tree import EquationTree
from ..formats.examples import Example
from .loop import DUPLICATE, Collector
from .numeric_equations import PaperEvaluationSource
from .paper import mathDictionary, mutate_random_node, rewrite_random_node
from .sampling import FunctionSampler

# The paper's test set by depth, from 1 (its Table 2). The full dataset is five times as large.
PAPER_SYMBOLIC = (5, 542, 2416, 563)
PAPER_EVALUATIONS = (2, 158, 228, 13)
# The number of equations rewritten under each depth limit. These are unpublished, and reproduce the counts above.
_PAPER_STAGE_SIZES = (0, 1030, 4260, 390)
_REWRITTEN_FRACTION = sum(_PAPER_STAGE_SIZES) / (5 * sum(PAPER_SYMBOLIC))
_MAX_AXIOM_FRACTION = 0.05  # so that a small dataset is not dominated by the axioms themselves
_MAX_STALE = 1800
_MIN_MUTANT_YIELD = 200  # per round, while any equation may be the parent


class _Pool:
    """The accepted equations, with the remaining capacity of each depth and each class."""

    def __init__(self, size: int, weights: Sequence[float]) -> None:
        self.size, self.max_depth = size, len(weights)
        self.labels: dict[EquationTree, bool] = {}
        self.depth_capacity = Counter(dict(enumerate(_allocate_quotas(size, weights), 1)))
        self.class_capacity = {True: (size + 1) // 2, False: size // 2}

    def list_examples(self) -> list[Example]:
        return [Example(equation, float(label)) for equation, label in self.labels.items()]

    def remove_depth_quotas(self, weights: Sequence[float]) -> None:
        self.depth_capacity = Counter({depth: self.size for depth, weight in enumerate(weights, 1) if weight})


class _Stage:
    """Adds equations from `source` until `pool` holds `target_size`, and calls `on_true` with each true one."""

    def __init__(
        self,
        pool: _Pool,
        target_size: int,
        source: Callable[[], EquationTree | None],
        depth_limit: int,
        on_true: Callable[[EquationTree], object] | None = None,
    ) -> None:
        self._pool, self._target_size, self._source, self._depth_limit, self._on_true = (
            pool,
            target_size,
            source,
            depth_limit,
            on_true,
        )

    @property
    def remaining_count(self) -> int:
        return max(0, self._target_size - len(self._pool.labels))

    def draw_candidate(self) -> EquationTree | None:
        try:
            return self._source()
        except InputError:  # the tree exceeds the size limits
            return None

    def get_rejection_reason(self, equation: EquationTree) -> str | None:
        if equation.depth > self._depth_limit:
            return "too deep"
        if equation in self._pool.labels:
            return DUPLICATE
        return None if self._pool.depth_capacity[equation.depth] else "enough at its depth"

    def accept_equation(self, equation: EquationTree, is_true: bool) -> bool:
        pool = self._pool
        if not pool.class_capacity[is_true]:
            return False
        pool.labels[equation] = is_true
        pool.class_capacity[is_true] -= 1
        pool.depth_capacity[equation.depth] -= 1
        if is_true and self._on_true:
            self._on_true(equation)
        return True


def generate_symbolic_equations(
    collector: Collector,
    size: int,
    weights: Sequence[float],
    axioms: Sequence[EquationTree],
    functions: FunctionSet,
    rng: Random,
) -> list[Example]:
    """Return up to `size` examples derived from `axioms`, distributed over depths in proportion to `weights`."""
    if not (axioms and size):
        return []
    pool, rules = _Pool(size, weights), mathDictionary(axioms)
    parents, sampler = list(axioms), FunctionSampler(functions)

    def record_true_equation(equation: EquationTree) -> None:
        parents.append(equation)
        rules.add(equation)

    def draw_rewritten() -> EquationTree | None:
        return rewrite_random_node(rng.choice(parents), rules, sampler, rng)

    def draw_mutant(eligible_parents: Sequence[EquationTree]) -> EquationTree:
        return mutate_random_node(rng.choice(eligible_parents), sampler, rng)

    usable = [axiom for axiom in dict.fromkeys(axioms) if pool.depth_capacity[axiom.depth]]
    initial_axioms = rng.sample(usable, min(len(usable), round(_MAX_AXIOM_FRACTION * size)))
    collector.fill_stage(
        _Stage(pool, len(initial_axioms), lambda: initial_axioms.pop() if initial_axioms else None, pool.max_depth)
    )
    stage_weights = _PAPER_STAGE_SIZES if tuple(weights) == PAPER_SYMBOLIC else weights
    target_sizes = accumulate(
        _allocate_quotas(round(_REWRITTEN_FRACTION * size), stage_weights), initial=len(pool.labels)
    )
    for limit, target_size in enumerate(list(target_sizes)[1:], 1):  # an exhausted stage passes its quota to the next
        collector.fill_stage(
            _Stage(pool, target_size, draw_rewritten, limit, record_true_equation), max_stale=_MAX_STALE
        )
    return _fill_with_mutants(collector, pool, weights, parents, draw_mutant, draw_rewritten)


def generate_function_evaluations(
    collector: Collector, size: int, weights: Sequence[float], functions: FunctionSet, rng: Random
) -> list[Example]:
    """Return up to `size` evaluations of `functions`, distributed over depths in proportion to `weights`."""
    pool, sampler = _Pool(size, weights), FunctionSampler(functions)
    draw_evaluation = PaperEvaluationSource(functions, rng).draw_equation
    parents: list[EquationTree] = []

    def draw_mutant(eligible_parents: Sequence[EquationTree]) -> EquationTree | None:
        equation = mutate_random_node(rng.choice(eligible_parents), sampler, rng) if eligible_parents else None
        return equation if equation and _is_evaluation(equation) else None

    collector.fill_stage(_Stage(pool, pool.class_capacity[True], draw_evaluation, pool.max_depth, parents.append))
    return _fill_with_mutants(collector, pool, weights, parents, draw_mutant, draw_evaluation)


def _is_evaluation(equation: EquationTree) -> bool:
    return classify_equation(equation) == "function_evaluation" and keeps_decimals(equation)


def _fill_with_mutants(
    collector: Collector,
    pool: _Pool,
    weights: Sequence[float],
    parents: Sequence[EquationTree],
    draw_mutant: Callable[[Sequence[EquationTree]], EquationTree | None],
    draw_likely_true: Callable[[], EquationTree | None],
) -> list[Example]:
    """Fill `pool` with mutants of `parents`. A mutant that stays true joins the true class, but is not a parent."""

    def create_stage(eligible_parents: Sequence[EquationTree]) -> _Stage:
        return _Stage(
            pool,
            pool.size,
            lambda: draw_mutant(eligible_parents) if pool.class_capacity[False] else draw_likely_true(),
            pool.max_depth,
        )

    collector.fill_stage(create_stage(parents), min_yield=_MIN_MUTANT_YIELD)
    # In a large dataset the shallow depths fill last, and nearly every mutant of a deeper parent would be rejected.
    max_open_depth = max(+pool.depth_capacity, default=0)
    collector.fill_stage(create_stage([parent for parent in parents if parent.depth <= max_open_depth] or parents))
    pool.remove_depth_quotas(weights)  # an exhausted depth passes its quota to the others
    collector.fill_stage(create_stage(parents))
    return pool.list_examples()


def _allocate_quotas(total: int, weights: Sequence[float]) -> list[int]:
    """Return integers in proportion to `weights` that sum to `total`."""
    bounds = [round(total * cumulative_weight / sum(weights)) for cumulative_weight in accumulate(weights, initial=0)]
    return [high - low for low, high in pairwise(bounds)]
