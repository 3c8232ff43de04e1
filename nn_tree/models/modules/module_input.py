"""The length limit of a module's input, and its division into batches of bounded memory."""

from collections.abc import Iterator, Sequence

from neural_algonometry.datasets.encoding import EncodedEquation, Encoder, OutsideGrammar
from neural_algonometry.expressions.tree import EquationTree

MAX_TOKEN_COUNT = 2048  # of one equation
_MAX_CHUNK_TOKENS = 8192  # with padding


class LengthLimitedEncoder(Encoder):
    """An `Encoder` that raises OutsideGrammar for an equation of more than `MAX_TOKEN_COUNT` tokens."""

    def __call__(self, equation: EquationTree) -> EncodedEquation:
        tokens = super().__call__(equation)
        if len(tokens) > MAX_TOKEN_COUNT:
            raise OutsideGrammar(f"it has {len(tokens):,} tokens, and a module reads at most {MAX_TOKEN_COUNT:,}")
        return tokens


def split_by_length(equations: Sequence[EncodedEquation]) -> Iterator[list[int]]:
    """Yield chunks of indices into `equations`, by ascending length.

    No chunk has more pairs of tokens than one equation of `MAX_TOKEN_COUNT`, since attention stores a value for each.
    """
    chunk: list[int] = []
    for index in sorted(range(len(equations)), key=lambda index: len(equations[index])):
        length = len(equations[index])
        token_count = (len(chunk) + 1) * length
        if chunk and (token_count > _MAX_CHUNK_TOKENS or token_count * length > MAX_TOKEN_COUNT**2):
            yield chunk
            chunk = []
        chunk.append(index)
    if chunk:
        yield chunk
