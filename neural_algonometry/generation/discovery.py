"""Search for identities: short random expressions are paired by their numeric fingerprints.

Rewriting seldom turns `1 + tan(x)**2 = sec(x)**2` into `sec(x)**2 - tan(x)**2 = 1`, but a search finds both.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from random import Random

from ..algebra.fingerprints import Fingerprint, Fingerprinter
from ..common.errors import InputError
from ..common.garbage_collection import pause_garbage_collection
from ..common.validation import validate_arguments
from ..expressions.canonical_keys import twin_key
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.tree import EquationTree
from ..formats.examples import Example
from ..formats.parsing import parse_equation, parse_expression
from ..truth.oracle import judge
from .loop import DUPLICATE, Collector
from .topics import draw_expression, draw_hard_negative, draw_topic

MAX_EXPRESSIONS = 10_000_000
_EXPRESSIONS_PER_TOPIC = 100
_MAX_NEGATIVE_ATTEMPTS = 6


@pause_garbage_collection()
@validate_arguments
def discover_identities(
    expressions: int,
    *,
    seed: int = 0,
    exclude: Iterable[EquationTree] = (),
    on_progress: Callable[[int], object] | None = None,
    functions: FunctionSet | None = None,
) -> list[Example]:
    """Draw `expressions` random expressions, and return the identities among them, each with a hard negative.

    The oracle labels every equation. No two have the same `twin_key`, and none has that of an equation in `exclude`.
    `on_progress` is called with a count that rises to twice `expressions`. Only built-in functions are drawn, and only
    polynomials are kept if `functions` is limited to sums, products and powers.
    """
    if not 1 <= expressions <= MAX_EXPRESSIONS:
        raise InputError(f"expressions must be from 1 to {MAX_EXPRESSIONS:,}, not {expressions:,}")
    rng, report_progress = Random(seed), on_progress or (lambda count: None)
    collector, seen_keys = Collector(judge, functions or current_functions()), set(map(twin_key, exclude))

    def find_new_equation(texts: Iterable[str], *, is_true: bool) -> EquationTree | None:
        return next(collector.collect_equations(_parse_equations(texts), _DeduplicatingSink(seen_keys, is_true)), None)

    examples: list[Example] = []
    progress = expressions
    for group in _group_by_value(expressions, rng, report_progress):
        distinct = list(dict.fromkeys(group))
        # Very many expressions equal 0 or 1, so a larger class contributes a smaller fraction of its pairs.
        for _ in range(round(4 * (len(distinct) - 1) ** 0.7)):
            sides = [rng.choice(group), rng.choice(rng.choice((group, distinct)))]
            text = " = ".join(sides[:: rng.choice((1, -1))])
            true = find_new_equation([text], is_true=True) if sides[0] != sides[1] else None
            negatives = (draw_hard_negative(text, rng) for _ in range(_MAX_NEGATIVE_ATTEMPTS))
            if true and (false := find_new_equation(negatives, is_true=False)):
                examples += Example(true, 1.0), Example(false, 0.0)
        report_progress(progress := progress + len(group))
    rng.shuffle(examples)
    return examples


class _DeduplicatingSink:
    """Accepts equations with the label `is_true` whose `twin_key` is not in `seen_keys`, and adds that key."""

    def __init__(self, seen_keys: set[str], is_true: bool) -> None:
        self._seen_keys, self._is_true, self._key = seen_keys, is_true, ""

    def get_rejection_reason(self, equation: EquationTree) -> str | None:
        self._key = twin_key(equation)
        return DUPLICATE if self._key in self._seen_keys else None

    def accept_equation(self, equation: EquationTree, is_true: bool) -> bool:
        if is_true == self._is_true:
            self._seen_keys.add(self._key)
        return is_true == self._is_true


def _parse_equations(texts: Iterable[str]) -> Iterator[EquationTree]:
    for text in texts:
        with suppress(InputError):  # a hard negative may be malformed
            yield parse_equation(text)


def _group_by_value(count: int, rng: Random, report_progress: Callable[[int], object]) -> list[list[str]]:
    """Draw `count` expressions and group them by fingerprint. Repeats are kept, which favours the simplest."""
    fingerprinter = Fingerprinter.create_coarse("xyz")
    fingerprints: dict[str, Fingerprint] = {}
    groups: defaultdict[Fingerprint, list[str]] = defaultdict(list)
    for start in range(0, count, _EXPRESSIONS_PER_TOPIC):
        grammar = draw_topic(rng)
        report_progress(start)
        texts = [draw_expression(grammar, rng) for _ in range(min(_EXPRESSIONS_PER_TOPIC, count - start))]
        new_texts = [text for text in dict.fromkeys(texts) if text not in fingerprints]
        new_fingerprints = fingerprinter.compute_fingerprints(map(parse_expression, new_texts))
        fingerprints.update(zip(new_texts, new_fingerprints, strict=True))
        for text in texts:
            groups[fingerprints[text]].append(text)
    return [texts for fingerprint, texts in groups.items() if fingerprint]
