"""The `Model` implementation for a trained PyTorch module."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.encoding import EncodedEquation
from neural_algonometry.datasets.vocabulary import Vocabulary
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.parsing import parse_equation

from ..engines.backend import check_weights
from ..graph.forest import Floats
from ..models.interface import Model, Weights, use_model_functions
from ..models.modules.module_input import LengthLimitedEncoder
from ..models.modules.module_model import ModuleModel
from ..models.modules.module_runner import ModuleRunner

_SORT_WINDOW = 20_000  # equations that are held in memory and sorted by length together


class TrainedModule(Model):
    """The module of `model` with its `vocab` and `weights`, on the CPU. `module` is the `torch.nn.Module`."""

    vocab: Vocabulary

    def __init__(self, model: ModuleModel, vocab: Vocabulary, weights: Weights) -> None:
        self.vocab, self.weights, self.functions = vocab, weights, model.functions
        self.reads_numbers, self.num_hidden = model.reads_numbers, model.num_hidden
        self._encode, self._runner = LengthLimitedEncoder(vocab, model.functions), ModuleRunner(model, vocab)
        check_weights(weights, self._runner.get_weight_shapes())
        self._runner.set_weights(weights)
        self.module = self._runner.module.eval()

    @property
    def name(self) -> str:
        return self._runner.model.name

    def __reduce__(self) -> tuple[type, tuple[ModuleModel, Vocabulary, Weights]]:
        """A worker rebuilds the module from its weights, since not every module can be pickled."""
        return TrainedModule, (self._runner.model, self.vocab, self.weights)

    @use_model_functions
    @validate_arguments(parser=parse_equation)
    def logits(self, equations: Sequence[EquationTree]) -> Floats:
        return self.score(map(self._encode, equations))

    def encode_input(self, equation: EquationTree) -> EncodedEquation:
        return self._encode(equation)

    def score(self, encoded_inputs: Iterable[EncodedEquation]) -> Floats:
        remaining, scores = iter(encoded_inputs), [np.empty(0, np.float32)]
        while window := list(islice(remaining, _SORT_WINDOW)):
            scores.append(np.empty(len(window), np.float32))
            for rows, batch in self._runner.collate_chunks(window):
                scores[-1][rows] = self._runner.predict_logits(batch)
        return np.concatenate(scores)
