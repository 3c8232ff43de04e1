"""The cases that use the Python API. Each runs as `python -m benchmarks.calls NAME JSON_ARGUMENTS`.

Both packages load their names on first use, so a case pays in memory only for what it needs.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Sized
from random import Random
from typing import Any, NamedTuple

import neural_algonometry as algonometry
import nn_tree
from neural_algonometry.algebra.blanks import choose_blank, list_grammar_candidates, make_blank
from neural_algonometry.common.bundled_data import SCHOOL_BLANKS
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.formats.examples import Example
from neural_algonometry.truth.sympy_client import judge_by_sympy_simplify


class Timing(NamedTuple):
    equations: int
    seconds: float


def _time_call(call: Callable[[], Sized]) -> Timing:
    start_time = time.perf_counter()
    return Timing(len(call()), time.perf_counter() - start_time)


def _sample_examples(paths: Iterable[str], limit: int | None, symbolic: bool) -> list[Example]:
    """Return at most `limit` rows of `paths`, sampled at random because the authors' files are sorted by depth."""
    rows = [row for path in paths for row in algonometry.read_examples(path)]
    rows = [row for row in rows if not (symbolic and row.equation.isNumeric())]
    return Random(0).sample(rows, limit) if limit and limit < len(rows) else rows


def _sample_equations(path: str, limit: int | None, symbolic: bool = False) -> list[EquationTree]:
    return [example.equation for example in _sample_examples([path], limit, symbolic)]


def write_sample(sources: list[str], out: str, limit: int | None, symbolic: bool) -> int:
    examples = _sample_examples(sources, limit, symbolic)
    algonometry.write_examples(out, examples)
    return len(examples)


def time_reading(path: str) -> Timing:
    read_examples = algonometry.read_examples
    return _time_call(lambda: read_examples(path))


def time_generation(size: int) -> Timing:
    generate_set = algonometry.generate_set
    return _time_call(lambda: generate_set(size).examples)


def time_user_function_generation(functions: str, size: int) -> Timing:
    generate_set = algonometry.generate_set
    with algonometry.use_functions(functions):
        return _time_call(lambda: generate_set(size, method="hard").examples)


def time_oracle(path: str, limit: int | None) -> Timing:
    equations, judge_all = _sample_equations(path, limit), algonometry.judge_all
    return _time_call(lambda: judge_all(equations))


def time_simplify(path: str, limit: int) -> Timing:
    equations = _sample_equations(path, limit, symbolic=True)
    start_up = _time_call(lambda: judge_by_sympy_simplify(equations[:1], seconds=1)).seconds  # of SymPy's own process
    return Timing(
        len(equations) - 1, _time_call(lambda: judge_by_sympy_simplify(equations, seconds=1)).seconds - start_up
    )


def time_proving(path: str, limit: int, uses_sympy: bool) -> tuple[int, int, float]:
    """Return the number of sampled true rows of `path`, how many are proved, and the seconds without start-up."""
    from neural_algonometry.truth.oracle import judge_with_details

    def prove_all(equations: list[EquationTree]) -> list[bool | None]:
        if uses_sympy:
            return judge_by_sympy_simplify(equations, seconds=2)
        return [judge_with_details(equation).is_proved for equation in equations]

    equations = [row.equation for row in algonometry.read_examples(path) if row.label]
    equations = Random(0).sample(equations, min(limit, len(equations)))
    start_up = _time_call(lambda: prove_all([algonometry.parse_equation("sin(2*t) = 2*sin(t)*cos(t)")])).seconds
    start_time = time.perf_counter()
    proved_count = sum(map(bool, prove_all(equations)))
    # SymPy's process starts again in the second call.
    return len(equations), proved_count, time.perf_counter() - start_time - (start_up if uses_sympy else 0)


def time_training(out: str, **settings: Any) -> float:
    run = nn_tree.train_model(nn_tree.Settings.of(**settings), out)
    return float(run.results()["train_equations_per_second"])


def time_user_function_training(functions: str, data: str) -> Timing:
    start_time, settings = time.perf_counter(), nn_tree.Settings.of("best", data=data, evaluations=1000)
    with algonometry.use_functions(functions):
        run = nn_tree.train_model(settings, f"{functions}.run")
    return Timing(run.results()["equations"]["train"], time.perf_counter() - start_time)


def measure_non_matmul_fraction(path: str, model: str, batch_size: int) -> float:
    """Return the time of an epoch whose matrix products have zero columns, as a fraction of a normal epoch's."""
    from nn_tree.engines.backend import TrainingSpec
    from nn_tree.engines.compiled.compiled_backend import CompiledBackend
    from nn_tree.engines.compiled.record_types import MATMUL_STEP
    from nn_tree.models.registry import get_model_class

    network, examples = get_model_class(model)(), algonometry.read_examples(path)
    backend = CompiledBackend(
        TrainingSpec(network, algonometry.paper_vocabulary(), examples, (), batch_size, shuffle=True)
    )

    def run_epoch() -> Sized:
        return backend.train_epoch(0, [1e-3] * backend.step_count, lambda steps: None)

    full_seconds = min(_time_call(run_epoch).seconds for _ in range(4))
    steps = backend.network.tables.steps
    steps["width"][steps["kind"] == MATMUL_STEP] = 0
    return min(_time_call(run_epoch).seconds for _ in range(4)) / full_seconds


def time_prediction(path: str, limit: int | None) -> Timing:
    model, equations = nn_tree.load_model(), _sample_equations(path, limit)
    return _time_call(lambda: model.logits(equations))


def time_verification(path: str, limit: int) -> Timing:
    verifier, equations = nn_tree.Verifier(), _sample_equations(path, limit)
    return _time_call(lambda: [verifier.verify(equation) for equation in equations])


def _sample_blanks(path: str, limit: int) -> list[EquationTree]:
    rng = Random(0)
    return [
        make_blank(equation, choose_blank(equation, rng)) for equation in _sample_equations(path, limit, symbolic=True)
    ]


def time_ranking(path: str, limit: int, candidates: int) -> Timing:
    from nn_tree.inference.ranking import Ranker, rank_indices

    ranker = Ranker(nn_tree.load_model(), Random(0).sample(list_grammar_candidates(), candidates))
    blanks = _sample_blanks(path, limit)
    return _time_call(lambda: [rank_indices(scores) for blank in blanks for scores in ranker.score_blanks([blank])])


def time_completion(path: str, limit: int) -> Timing:
    verifier, blanks = nn_tree.Verifier(), _sample_blanks(path, limit)
    return _time_call(lambda: [verifier.complete(blank) for blank in blanks])


def time_school_completion() -> Timing:
    verifier = nn_tree.Verifier()
    blanks = [json.loads(line)["equation"] for line in SCHOOL_BLANKS.read_text().splitlines()]
    return _time_call(lambda: [verifier.complete(blank) for blank in blanks])


def time_evaluation(path: str) -> Timing:
    evaluate_file, start_time = nn_tree.evaluate_file, time.perf_counter()
    _, evaluation = evaluate_file(path)
    evaluation.errors.format_report()
    return Timing(len(evaluation.examples), time.perf_counter() - start_time)


def time_comparison(path: str) -> Timing:
    compare_runs, start_time = nn_tree.compare_runs, time.perf_counter()
    comparison = compare_runs(None, None, path)
    comparison.format_report()
    return Timing(len(comparison.first.examples), time.perf_counter() - start_time)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
