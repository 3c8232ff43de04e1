"""The Python API of `verify` and `complete`."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from neural_algonometry.algebra.blanks import fillBlank
from neural_algonometry.common.cli import IN_COMMAND
from neural_algonometry.common.errors import InputError, quote_text
from neural_algonometry.common.paths import PathLike
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.expressions.functions import FunctionSet, current_functions
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.truth.evidence import explain_trees

from ..models.interface import Model, Vectors, compute_probabilities, merge_functions, predict_logits
from ..models.plugins import ModelReferences
from ..models.torch_extra import limit_torch_threads
from .loading import load_model
from .records import Completion, Verification

if TYPE_CHECKING:
    from .completion_ordering import Completer, Ranking


class Verifier:
    """A trained model together with the oracle. Equations may be text, LaTeX, SymPy objects or trees.

    >>> verifier = Verifier()  # the pretrained model; or "pretrained-lstm", a run directory, a .params file or a model
    >>> verifier.verify("sin(x)**2 + cos(x)**2 = 1").probability
    >>> verifier.complete("sin(x)**2 + _ = 1", top=5)
    """

    @validate_arguments
    def __init__(
        self,
        run: PathLike | Model | None = None,
        *,
        model: ModelReferences = None,
        allow_changed_code: bool = False,
        functions: FunctionSet | None = None,
    ) -> None:
        if not isinstance(run, Model):
            run = load_model(run, model=model, allow_changed_code=allow_changed_code, functions=functions)
        self.model = run
        self._initial_functions, self._has_fixed_functions = run.resolve_functions(functions), functions is not None

    @property
    def functions(self) -> FunctionSet:
        """The set with which text is parsed now. It always includes the names of the model's functions.

        It is the `functions` argument if that was given. Otherwise it is the default set of the calling thread, plus
        the user-defined functions that were the default when this verifier was created.
        """
        if self._has_fixed_functions:
            return self._initial_functions
        return self.model.resolve_functions(merge_functions(current_functions(), self._initial_functions))

    def __getstate__(self) -> bytes:
        import cloudpickle  # a worker cannot import a class from the user's file

        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def __repr__(self) -> str:
        return f"<Verifier with {self.model.name}>"

    @validate_arguments
    def verify(self, equation: object) -> Verification:
        """Return the oracle's verdict and evidence for `equation`, and the model's probability or a reason for none."""
        return self.verify_all(
            [_parse_argument(partial(parse_equation, functions=self.functions), equation, "equation")]
        )[0]

    @validate_arguments
    def verify_all(self, equations: Iterable[object]) -> list[Verification]:
        """Return `verify` of each of `equations`. This is much faster, since the model scores them as a batch."""
        if isinstance(equations, str | EquationTree) or not isinstance(equations, Iterable):
            raise InputError("verify_all takes a list of equations: give a single one to verify")
        parse = partial(parse_equation, functions=self.functions)
        trees = [_parse_argument(parse, equation, f"equations[{row}]") for row, equation in enumerate(equations)]
        return self._verify_trees(trees)

    @validate_arguments
    def embed(self, expressions: Iterable[object]) -> Vectors:
        """Return the model's embedding of each of `expressions`, as the rows of an array."""
        return self.model.embed(expressions, functions=self.functions)

    def compute_records(self, equations: Sequence[EquationTree]) -> list[dict[str, Any]]:
        """Return the output record of the `verify` command for each of the parsed `equations`."""
        # Workers use the other cores, and rounding depends on the thread count.
        with limit_torch_threads(), threadpool_limits(1):
            return [verification.to_dict() for verification in self._verify_trees(equations)]

    def _verify_trees(self, trees: Sequence[EquationTree]) -> list[Verification]:
        logits, reasons = predict_logits(self.model, trees)
        rows = zip(explain_trees(trees), compute_probabilities(np.nan_to_num(logits)).tolist(), reasons, strict=True)
        return [
            Verification.from_evidence(evidence, None if reason else prediction, reason, self.model.name)
            for evidence, prediction, reason in rows
        ]

    @validate_arguments
    def complete(
        self, equation: object, top: int = 10, *, candidates: Iterable[object] | None = None
    ) -> list[Completion]:
        """Return the `top` completions of the blank `_`: the true ones, simplest first, and then the model's best.

        No two have the same values, and none only repeats the other side. If `candidates` is given, only those are
        ranked, by the model alone, and OutsideGrammar is raised if the model does not support `equation`.
        """
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}")
        return self._build_completions(self._rank_candidates(equation, candidates, top), 0, top)

    @validate_arguments
    def first_true(self, equation: object, *, candidates: Iterable[object] | None = None) -> Completion | None:
        """Return the best-ranked true completion, or None. In a large `equation` only some candidates are judged."""
        ranking = self._rank_candidates(equation, candidates, top=1)
        index = ranking.find_first_true()
        return None if index is None else self._build_completions(ranking, index, index + 1)[0]

    def _rank_candidates(self, source: object, candidates: Iterable[object] | None, top: int) -> Ranking:
        functions = self.functions
        equation = _parse_argument(partial(parse_equation, allow_blank=True, functions=functions), source, "equation")
        if candidates is None:
            return self._completer.search_candidates(equation, top, functions)
        if isinstance(candidates, str):
            raise InputError(f"candidates must be a list of expressions, not the string {quote_text(candidates)}")
        parse = partial(parse_expression, functions=functions)
        trees = [_parse_argument(parse, text, f"candidates[{row}]") for row, text in enumerate(candidates)]
        return self._completer.rank_candidates(equation, trees)

    @cached_property
    def _completer(self) -> Completer:
        from .completion_ordering import Completer  # imported lazily, to keep `verify` start-up short

        return Completer(self.model)

    def _build_completions(self, ranking: Ranking, start: int, stop: int) -> list[Completion]:
        """Return the verified completions for the candidates of `ranking` from index `start` to `stop`."""
        candidates = ranking.candidates[start:stop]
        verifications = self.verify_all(fillBlank(ranking.problem.equation, candidate) for candidate in candidates)
        return [
            Completion(rank, candidate, verification, ranking.squared_errors.get(candidate))
            for rank, (candidate, verification) in enumerate(zip(candidates, verifications, strict=True), start + 1)
        ]


def _parse_argument(parse: Callable[[object], EquationTree], source: object, name: str) -> EquationTree:
    """Return `parse(source)`, adding the argument's `name` to an InputError outside commands."""
    try:
        return parse(source)
    except InputError as error:
        if IN_COMMAND.get():  # the command adds the source location itself
            raise
        quoted_source = f" {quote_text(source)}" if isinstance(source, str) else ""
        raise InputError(f"{name}{quoted_source}: {error.reason}") from None
