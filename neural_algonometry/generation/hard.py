"""The hard method's symbolic equations: short derivations from an axiom, with many functions and variables."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container, Sequence
from random import Random

from ..common.errors import InputError
from ..expressions.functions import FunctionSet
from ..expressions.grammar import EQUALITY
from ..expressions.tree import EquationTree
from .mutation import find_mutant, wrap_sides
from .rewriting import Rules, genPosEquation, instantiate_template
from .sampling import LEAVES, SYMBOLS, FunctionSampler, WeightedSampler

_CONTINUE_PROBABILITY = 0.6  # that a derivation continues after reaching the target depth
_MAX_STEPS_PER_LEVEL = 20
_MAX_LEMMA_DEPTH = 3  # a deeper equation would seldom match as a rule
_MAX_MUTATION_ATTEMPTS = 10
_PARENT_BUFFER_SIZE = 50
_USER_FUNCTION_MULTIPLIER = 8  # offsets their small number among hundreds of axioms
# The probabilities of replacing a variable by an expression and by a variable. Otherwise it becomes any leaf.
_EXPRESSION_PROBABILITY = 0.5
_RENAMING_PROBABILITY = 0.3


class SymbolicSource:
    """Derives true equations from `axioms`, and mutates them into false ones, using `functions`."""

    def __init__(self, axioms: Sequence[EquationTree], functions: FunctionSet, rng: Random) -> None:
        self._rng = rng
        self._axioms = axioms
        self._sampler = FunctionSampler(functions)
        self._rules = Rules(axioms)
        self._lemmas = Rules()
        self._axiom_samplers: dict[int, WeightedSampler[EquationTree]] = {}
        self._verified: set[EquationTree] = set()
        self._last_derived: EquationTree | None = None
        self._parents: defaultdict[int, deque[EquationTree]] = defaultdict(lambda: deque(maxlen=_PARENT_BUFFER_SIZE))
        self._steps = WeightedSampler(
            {self._apply_axiom: 9, self._apply_lemma: 1, self._instantiate_variable: 7, self._apply_operation: 3}
        )

    def record_true_equation(self, equation: EquationTree) -> None:
        """Record `equation`, which the oracle verified, for use as a lemma and as a parent of mutants."""
        self._verified.add(equation)
        # Mutants that stay true are not parents: their descendants accumulate arbitrary subtrees under a factor of 0.
        if equation is self._last_derived:
            self._parents[equation.depth].append(equation)
        if equation.depth <= _MAX_LEMMA_DEPTH:
            self._lemmas.add(equation)

    def draw_likely_true(self, depth: int) -> EquationTree | None:
        self._last_derived = self._derive_equation(depth, self._verified)
        return self._last_derived

    def draw_likely_false(self, depth: int) -> EquationTree | None:
        """Return a mutant of `depth` of a true equation, so that the two classes have similar distributions."""
        parents = self._parents[depth]
        # While there are few parents, one such as 0*(...) = 0 could fill the depth with mutants that stay true.
        parent = self._rng.choice(parents) if len(parents) == _PARENT_BUFFER_SIZE else self._derive_equation(depth, ())
        if parent is None:
            return None
        for _ in range(_MAX_MUTATION_ATTEMPTS):
            mutant = find_mutant(parent, self._sampler, self._rng, checked=False)
            if mutant and mutant.depth == depth:
                return mutant
        return None

    def _derive_equation(self, depth: int, excluded: Container[EquationTree]) -> EquationTree | None:
        """Return an equation of `depth` that is not in `excluded`, derived from an axiom by random steps, or None."""
        rng = self._rng
        if depth not in self._axiom_samplers:
            self._axiom_samplers[depth] = WeightedSampler(
                {axiom: _compute_axiom_weight(axiom, depth) for axiom in self._axioms if axiom.depth <= depth}
            )
        if not self._axiom_samplers[depth].items:
            return None
        start = self._axiom_samplers[depth].draw_item(rng)
        equation = instantiate_template(start, _make_identity_bindings(start), rng)
        for _ in range(_MAX_STEPS_PER_LEVEL * depth):
            if equation.depth == depth and rng.random() > _CONTINUE_PROBABILITY:
                equation = EquationTree(EQUALITY, equation.args[:: rng.choice((1, -1))])
                if equation not in excluded:  # otherwise continue, which is faster than restarting
                    return equation
            try:
                successor = self._steps.draw_item(rng)(equation)
            except InputError:  # the tree exceeds the size limits
                return None
            if (
                successor
                and successor.depth <= depth
                and not (has_identical_sides(successor) and not has_identical_sides(equation))
            ):
                equation = successor
        return None

    def _apply_axiom(self, equation: EquationTree) -> EquationTree | None:
        return genPosEquation(equation, self._rules, rng=self._rng, checked=False)

    def _apply_lemma(self, equation: EquationTree) -> EquationTree | None:
        return genPosEquation(equation, self._lemmas, rng=self._rng, checked=False)

    def _apply_operation(self, equation: EquationTree) -> EquationTree:
        return wrap_sides(equation, self._sampler, self._rng)

    def _instantiate_variable(self, equation: EquationTree) -> EquationTree | None:
        """Substitute a leaf or a small expression for every occurrence of one variable in `equation`."""
        rng, bindings = self._rng, _make_identity_bindings(equation)
        if not bindings:
            return None
        name = rng.choice(list(bindings))
        draw = rng.random()
        if draw < _EXPRESSION_PROBABILITY:
            bindings[name] = self._sampler.wrap_expressions((bindings[name],), rng)[0]
        else:
            bindings[name] = (SYMBOLS if draw < _EXPRESSION_PROBABILITY + _RENAMING_PROBABILITY else LEAVES).draw_item(
                rng
            )
        return instantiate_template(equation, bindings, rng)


def _make_identity_bindings(equation: EquationTree) -> dict[str, EquationTree]:
    return {node.varname: node for node in equation.preOrder() if node.func == "Symbol"}


def has_identical_sides(equation: EquationTree) -> bool:
    return equation.args[0] == equation.args[1]


def _compute_axiom_weight(axiom: EquationTree, depth: int) -> int:
    """Return the sampling weight of `axiom` as the start of a derivation for `depth`.

    Axioms with variables have more weight than those about constants. An axiom that already has `depth` is
    preferred, since shallower ones also enter derivations as rewrite rules.
    """
    has_function = any(len(node.args) == 1 for node in axiom.preOrder())
    weight = 1 if not axiom.extractVars() else 10 if has_function else 5
    if any(node.function for node in axiom.preOrder()):
        weight *= _USER_FUNCTION_MULTIPLIER
    return weight * (2 if axiom.depth == depth else 1)
