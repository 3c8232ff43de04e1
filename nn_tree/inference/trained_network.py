"""The `Model` implementation for a trained network."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.encoding import EncodedEquation, Encoder, OutsideGrammar, Token, list_variable_names
from neural_algonometry.datasets.vocabulary import Vocabulary, count_variables
from neural_algonometry.expressions.grammar import DECODER
from neural_algonometry.expressions.tree import EquationTree, make_constant
from neural_algonometry.formats.parsing import parse_equation, parse_expression

from ..engines.backend import Scorer
from ..engines.engine_registry import DEFAULT_INFERENCE_ENGINE, TORCH_ENGINE, create_scorer, create_state_reader
from ..graph.forest import Floats, build_forest
from ..models.interface import CandidateScoreFunction, Model, Vectors, Weights, use_model_functions
from ..models.network import TreeNetwork
from .candidate_scorer import NetworkCandidateScorer

_TOKENS_PER_FOREST = 60_000  # at most about 100 MB


class TrainedNetwork(Model):
    """`network` with its `vocab` and `weights`, running on the engine named `engine`."""

    vocab: Vocabulary

    def __init__(
        self, network: TreeNetwork, vocab: Vocabulary, weights: Weights, engine: str = DEFAULT_INFERENCE_ENGINE
    ) -> None:
        self.network, self.vocab, self.weights = network.copy_with_vocab_size(len(vocab)), vocab, weights
        self.network.vocab = vocab
        self.reads_numbers, self.decodes, self.num_hidden = network.reads_numbers, network.decodes, network.num_hidden
        self.functions, self.encode = network.functions, Encoder(vocab, network.functions)
        self._state_engine = engine if engine == TORCH_ENGINE else DEFAULT_INFERENCE_ENGINE
        self.score_forest = create_scorer(self.network, len(vocab), weights, engine)

    @property
    def name(self) -> str:
        return self.network.name

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        return f"<Model {self.name}: num_hidden={self.num_hidden}, {len(self.vocab)} terminals, {size:,} weights>"

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Floats:
        return self.score(map(self.encode, equations))

    @use_model_functions
    @validate_arguments(parser=parse_expression)
    def values(self, expressions: Sequence[EquationTree]) -> Floats:
        return self.logits([EquationTree(DECODER, [expression]) for expression in expressions])

    def compute_embeddings(self, expressions: Sequence[EquationTree]) -> Vectors:
        """Return the root `h` of each of `expressions`. As in training, decimals are values only without variables."""
        names = [list_variable_names(expression.preOrder()) for expression in expressions]
        variables, root = (
            self._assign_shared_tokens(name for local_names in names for name in local_names),
            Token(DECODER, 1),
        )
        encoded = (
            (*self.encode.encode_subtree(expression, variables, self.reads_numbers and not local_names), root)
            for expression, local_names in zip(expressions, names, strict=True)
        )
        vectors, offset = np.empty((len(expressions), self.network.num_hidden), np.float32), 0
        for chunk in _split_into_chunks(map(self.network.linearize_equation, encoded)):
            vectors[offset : offset + len(chunk)] = self._state_reader(build_forest(chunk))
            offset += len(chunk)
        return vectors

    @cached_property
    def _state_reader(self) -> Scorer:
        return create_state_reader(self.network, len(self.vocab), self.weights, self._state_engine)

    def _assign_shared_tokens(self, names: Iterable[str]) -> dict[str, Token]:
        """Return the token that each of the variables `names` would get if all were in one equation."""
        symbols = [EquationTree("Symbol", varname=name) for name in dict.fromkeys(names)]
        if len(symbols) > (variable_count := count_variables(self.vocab)):
            raise OutsideGrammar(
                f"the expressions have {len(symbols)} variables in all, and the network knows {variable_count}"
            )
        return self.encode.get_variable_tokens(
            reduce(lambda a, b: EquationTree("Add", (a, b)), symbols, make_constant(0))
        )

    def to_engine(self, engine: str) -> Model:
        return TrainedNetwork(self.network, self.vocab, self.weights, engine)

    def create_candidate_scorer(self, candidates: Sequence[EquationTree]) -> CandidateScoreFunction:
        return NetworkCandidateScorer(candidates, self.network, self.encode, self.score_forest, self.score).score_blanks

    def encode_input(self, equation: EquationTree) -> EncodedEquation:
        return self.encode(equation)

    def score(self, encoded_inputs: Iterable[EncodedEquation]) -> Floats:
        scores = [
            self.score_forest(build_forest(chunk))
            for chunk in _split_into_chunks(map(self.network.linearize_equation, encoded_inputs))
        ]
        return np.concatenate(scores) if scores else np.empty(0, dtype=np.float32)


def _split_into_chunks(equations: Iterable[EncodedEquation]) -> Iterator[list[EncodedEquation]]:
    """Yield consecutive lists of `equations`, each ending once it has `_TOKENS_PER_FOREST` tokens."""
    chunk, token_count = [], 0
    for equation in equations:
        chunk.append(equation)
        token_count += len(equation)
        if token_count >= _TOKENS_PER_FOREST:
            yield chunk
            chunk, token_count = [], 0
    if chunk:
        yield chunk
