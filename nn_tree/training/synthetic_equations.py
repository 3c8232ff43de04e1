"""Synthetic training equations, generated from the training split alone and labelled by the oracle."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from random import Random

from neural_algonometry.algebra.blanks import choose_blank, list_grammar_candidates
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.canonical_keys import twin_key
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.generation.axioms import convert_to_axiom
from neural_algonometry.generation.dataset_generation import MAX_GENERATED_DEPTH, generate_set
from neural_algonometry.truth.oracle import Verdict, judge_all

from ..runs.function_digest import compute_custom_functions_digest
from .configs import SynthesisConfig
from .dataset_loading import Dataset, filter_symbolic
from .example_cache import load_or_generate

log = logging.getLogger("nn_tree")


def synthesize_examples(
    config: SynthesisConfig, data: Dataset, functions: FunctionSet, *, numeric: bool
) -> list[Example]:
    """Return the synthetic examples that `config` requests, including function evaluations if `numeric`.

    They have the training depths and functions, and none is a twin of a development or test equation of `data`.
    """
    log.info("Deriving more equations from the true training ones.")
    splits = [[(row.equation, row.label) for row in part] for part in (data.train, data.dev, data.test)]
    limits = config.train_depth, config.exclude_func, compute_custom_functions_digest(functions)
    cache_key = repr((splits, *limits, config.split_seed, config.derived, numeric))
    symbolic = filter_symbolic(data.train)

    @cache  # lazy, since a run that finds the equations cached does not need it
    def compute_held_out_keys() -> set[str]:
        return {twin_key(example.equation) for example in (*data.dev, *data.test)}

    def is_allowed(equation: EquationTree) -> bool:
        if config.train_depth and equation.depth not in config.train_depth:
            return False
        if config.exclude_func and any(node.func == config.exclude_func for node in equation.preOrder()):
            return False
        return twin_key(equation) not in compute_held_out_keys()

    def generate_substitutions() -> list[Example]:
        copies = _substitute_candidates(
            [*symbolic, *filter_symbolic(generated)], config.refilled, Random(config.split_seed), functions
        )
        return [example for example in copies if is_allowed(example.equation)]

    generate = partial(_generate_examples, symbolic, config.derived, numeric, config.split_seed, functions)
    generated = load_or_generate(generate, cache_key, functions) if config.derived else []
    # The few rejected equations are cached, since a second copy of the accepted ones would raise peak memory.
    rejected = load_or_generate(
        lambda: [example for example in generated if not is_allowed(example.equation)],
        f"rejected {cache_key}",
        functions,
    )
    rejected_equations = {example.equation for example in rejected}
    substitutions = (
        load_or_generate(generate_substitutions, f"{config.refilled} refilled {cache_key}", functions)
        if config.refilled
        else []
    )
    return [example for example in generated if example.equation not in rejected_equations] + substitutions


def _generate_examples(
    train: Sequence[Example], count: int, numeric: bool, seed: int, functions: FunctionSet
) -> list[Example]:
    """Generate up to `count` rewrites, instances and mutants, with the true equations of `train` as the axioms."""
    axioms = []
    for example in train:
        if example.label:
            with suppress(InputError):  # mislabelled, or outside the grammar
                axioms.append(convert_to_axiom(example.equation))
    depth_counts = Counter(example.equation.depth for example in train)
    max_depth = max((depth for depth in depth_counts if depth <= MAX_GENERATED_DEPTH), default=0)
    if not (axioms and max_depth):
        return []
    # A shallow depth has few equations in all, so the weights favour the greater depths.
    weights = [depth_counts[depth] * depth**2 for depth in range(1, max_depth + 1)]
    evaluations = count // 10 if numeric and max_depth > 2 else 0
    return generate_set(
        count,
        max_depth,
        method="hard",
        seed=seed,
        evaluations=evaluations,
        depth_weights=weights,
        axioms=axioms,
        allow_fewer=True,
        functions=functions,
    ).examples


def _substitute_candidates(
    examples: Sequence[Example], fraction: float, rng: Random, functions: FunctionSet
) -> list[Example]:
    """Return `fraction` of the true `examples`, each with a random completion candidate in a random blank.

    No generated dataset has an undefined equation, so only these teach a network to reject candidates such as `log(0,
    0)`.
    """
    true_equations, candidates = (
        [example.equation for example in examples if example.label],
        list_grammar_candidates(functions=functions),
    )
    equations = []
    for equation in rng.choices(true_equations, k=round(fraction * len(true_equations))):
        with suppress(InputError):  # past the size limits of a tree
            equations.append(equation.replace(choose_blank(equation, rng), rng.choice(candidates)))
    verdicts = judge_all(equations)
    return [
        Example(equation, float(verdict is Verdict.TRUE)) for equation, verdict in zip(equations, verdicts, strict=True)
    ]
