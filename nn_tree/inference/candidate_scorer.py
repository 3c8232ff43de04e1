"""Scoring of all candidates for a blank by a network, which encodes the rest of the equation only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from neural_algonometry.algebra.blanks import find_blank_path
from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.encoding import EncodedEquation, Encoder, Token, list_variable_names
from neural_algonometry.datasets.lowering import OutsideGrammar
from neural_algonometry.expressions.function_evaluations import keeps_decimals
from neural_algonometry.expressions.grammar import BLANK
from neural_algonometry.expressions.literals import match_bare_number
from neural_algonometry.expressions.tree import EquationTree, NodePath

from ..engines.backend import Scorer
from ..graph.filling_forest import (
    PLACEHOLDER,
    SubstitutionForestBuilder,
    can_splice_candidates,
    compute_sort_key,
    merge_candidates,
)
from ..graph.forest import Forest, Indices
from ..models.interface import Scores
from ..models.network import TreeNetwork

_NODES_PER_FOREST = 30_000  # large enough to amortize the cost of binding a forest
_MAX_CACHED_CANDIDATE_SETS = 16
_MAX_WINDOW_SCORES = 4_000_000  # 32 MB
_MAX_WINDOW_BLANKS = 1024


class _EncodingContext(NamedTuple):
    """The encoder state for the candidates at the indices `members`. It depends on the completed equation."""

    members: tuple[int, ...]
    variables: tuple[tuple[str, Token], ...]
    decimals: bool


class _EncodedCandidates(NamedTuple):
    """The supported candidates' indices and tokens, and their merged forest if the network allows splicing."""

    members: Indices
    tokens: list[EncodedEquation]
    forest: Forest | None


class NetworkCandidateScorer:
    """Scores `candidates` in blanks with `network`, sharing the nodes that the completed equations have in common."""

    def __init__(
        self,
        candidates: Sequence[EquationTree],
        network: TreeNetwork,
        encoder: Encoder,
        score_forest: Scorer,
        score_encoded: Callable[[Iterable[EncodedEquation]], Scores],
    ) -> None:
        self.candidates, self._network, self._encoder = candidates, network, encoder
        self._score_forest, self._score_encoded = score_forest, score_encoded
        # Candidates in one group have the same effect on the encoding of the rest of an equation.
        groups = defaultdict(list)
        for index in sorted(range(len(candidates)), key=lambda i: (candidates[i].depth, candidates[i].size)):
            groups[tuple(candidates[index].extractVars()), _classify_bare_number(candidates[index])].append(index)
        self._groups = [(names, tuple(members)) for (names, _), members in groups.items()]
        self._encoded: dict[tuple[_EncodingContext, ...], _EncodedCandidates] = {}

    def score_blanks(self, equations: Sequence[EquationTree]) -> Iterator[Scores]:
        """Yield for each of `equations` the logit of each candidate, or NaN if the substitution is unsupported."""
        window_size = min(_MAX_WINDOW_BLANKS, 1 + _MAX_WINDOW_SCORES // max(1, len(self.candidates)))
        for offset in range(0, len(equations), window_size):
            yield from self._score_window(equations[offset : offset + window_size])

    def _score_window(self, equations: Sequence[EquationTree]) -> list[Scores]:
        """Score the blanks in the order that lets one forest share the most nodes, and return them in input order."""
        rows: list[Scores] = [np.full(len(self.candidates), np.nan) for _ in equations]
        jobs = [
            (template, tuple(contexts), scores)
            for equation, scores in zip(equations, rows, strict=True)
            for template, contexts in self._build_templates(equation, find_blank_path(equation)).items()
        ]
        jobs.sort(key=lambda job: compute_sort_key(self._network, job[0]))
        builder = SubstitutionForestBuilder(self._network)
        pending: list[tuple[Scores, Indices]] = []  # the destinations of the scores of the forest's roots, in order
        for count, (template, contexts, scores) in enumerate(jobs, 1):
            encoded = self._encode_candidates(contexts)
            if encoded.forest:
                builder.add_equation(template, encoded.forest)
                pending.append((scores, encoded.members))
            else:
                scores[encoded.members] = self._score_encoded(_splice_candidates(template, encoded.tokens))
            is_full = max(builder.node_count, builder.root_count) >= _NODES_PER_FOREST
            if pending and (is_full or count == len(jobs)):
                outputs: Scores = self._score_forest(builder.finish_forest())
                for destination, members in pending:
                    destination[members], outputs = outputs[: len(members)], outputs[len(members) :]
                builder, pending = SubstitutionForestBuilder(self._network), []
        return rows

    def _build_templates(self, equation: EquationTree, path: NodePath) -> dict[EncodedEquation, list[_EncodingContext]]:
        """Return the encodings of `equation` with a hole at `path`: several if a candidate renumbers the variables."""
        nodes = equation.preOrder()
        blank_index = [node.func for node in nodes].index(BLANK)
        names_before, names_after = list_variable_names(nodes[:blank_index]), list_variable_names(nodes[blank_index:])
        outer_names = dict.fromkeys(names_before + names_after)
        encodings: dict[tuple[object, ...], EncodedEquation] = {}
        templates = defaultdict(list)
        for names, members in self._groups:
            with suppress(InputError):  # the equation would be too large, or outside the grammar
                decimals = keeps_decimals(equation.replace(path, self.candidates[members[0]]))
                variables = self._encoder.assign_variable_tokens((*names_before, *names, *names_after))
                key = (decimals, *(variables[name] for name in outer_names))
                if key not in encodings:
                    encodings[key] = _encode_template(self._encoder, equation, path, variables, decimals)
                context = _EncodingContext(members, tuple((name, variables[name]) for name in names), decimals)
                templates[encodings[key]].append(context)
        return templates

    def _encode_candidates(self, contexts: tuple[_EncodingContext, ...]) -> _EncodedCandidates:
        if contexts not in self._encoded:
            if len(self._encoded) >= _MAX_CACHED_CANDIDATE_SETS:
                self._encoded.popitem()
            tokens = {}
            for context in contexts:
                variables = dict(context.variables)
                for index in context.members:
                    with suppress(OutsideGrammar):
                        tokens[index] = self._encoder.encode_subtree(
                            self.candidates[index], variables, context.decimals
                        )
            supported = list(tokens.values())
            forest = (
                merge_candidates(self._network, supported)
                if supported and can_splice_candidates(self._network)
                else None
            )
            self._encoded[contexts] = _EncodedCandidates(np.array(list(tokens), dtype=np.int64), supported, forest)
        return self._encoded[contexts]


def _classify_bare_number(candidate: EquationTree) -> tuple[int, bool]:
    """Return the sign of `candidate` if it is a bare number (else 0), and whether it is a -1 that can negate one."""
    number = match_bare_number(candidate)
    return number[0] if number else 0, candidate.varname == "-1"


def _encode_template(
    encoder: Encoder, tree: EquationTree, path: NodePath, variables: dict[str, Token], decimals: bool
) -> EncodedEquation:
    """Return the post-order tokens of `tree`, with `PLACEHOLDER` in place of the subtree at `path`."""
    before: list[Token] = []
    after: list[Token] = []
    for child_index in path:
        suffix = [Token(tree.func, len(tree.args))]
        if len(tree.args) == 2:
            sibling = encoder.encode_subtree(tree.args[1 - child_index], variables, decimals)
            if child_index:
                before += sibling
            else:
                suffix[:0] = sibling
        after[:0] = suffix
        tree = tree.args[child_index]
    return (*before, PLACEHOLDER, *after)


def _splice_candidates(template: EncodedEquation, candidates: Iterable[EncodedEquation]) -> Iterator[EncodedEquation]:
    """Yield `template` with its `PLACEHOLDER` replaced by each of `candidates`."""
    hole = template.index(PLACEHOLDER)
    return (template[:hole] + candidate + template[hole + 1 :] for candidate in candidates)
