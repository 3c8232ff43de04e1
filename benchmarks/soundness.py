"""Look for false proofs: check with mpmath every proved row that is labelled false, and every proved mutant."""

import gzip
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from neural_algonometry.common.bundled_data import BUNDLED_DATASETS, DATA_DIRECTORY
from neural_algonometry.common.cli import CommandParser, make_command
from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.arithmetic import make_sum
from neural_algonometry.expressions.grammar import IS_INTEGER, STATEMENTS
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.expressions.tree import EquationTree, make_constant
from neural_algonometry.formats.examples import Example
from neural_algonometry.formats.files import scan_examples
from neural_algonometry.formats.parsing import parse_equation, parse_expression
from neural_algonometry.truth.oracle import judge_with_details

from .mpmath_reference import Agreement, Point, compare_with_mpmath, is_satisfied_by_mpmath
from .mutations import mutate_statement
from .tables import Row, format_markdown
from .workspace import IDENTITY_LISTS, add_upstream_flag, find_upstream

CONDITIONAL_IDENTITIES = Path(__file__).with_name("conditional_identities.txt")
_PAPER_FILE = "data4000_orig_inpuOut_with_neg.json"
_SEQUEL_FILES = tuple(f"recursiveMemNet/data/40k_{split}.json.gz" for split in ("train", "val_shallow", "test"))
_SPECIAL_VALUES = [
    parse_expression(text) for text in ("0", "1", "-1", "pi/2", "-pi/2", "pi", "-pi", "2", "-2", "1/2", "3*pi/2", "-3")
]
_BOUND_OFFSETS = [make_constant(Fraction(sign, 10**digits)) for digits in (4, 10) for sign in (1, -1)]
_GENERIC_SCALES = (1, -1, 3, -3, 8, -8, 300, -300, 10**10, -(10**10))
_MIXED_POINT_COUNT = 10
_MAX_SOURCE_NODES = 60
_PROGRESS_INTERVAL = 5_000  # in equations


def _iterate_points(statement: Statement, rng: Random) -> Iterator[tuple[Point, bool]]:
    """Yield generic points, special points and the ends of the conditions, each with whether it is generic."""
    names = list(statement.tree.extractVars())
    if not names:
        yield {}, True
        return
    integer_names = {name for tree in statement.conditions if tree.func == IS_INTEGER for name in tree.extractVars()}

    def draw_value(name: str, scale: int) -> Fraction | int:
        value = scale * Fraction(rng.randrange(10**5, 10**6), 1_000_003)
        return round(value) if name in integer_names else value

    for scale in _GENERIC_SCALES:
        yield {name: draw_value(name, scale) for name in names}, not integer_names
    ends = [arg for tree in statement.conditions for arg in tree.args if not arg.extractVars()]
    values = [*_SPECIAL_VALUES, *ends, *(make_sum([end, offset]) for end in ends for offset in _BOUND_OFFSETS)]
    for value in dict.fromkeys(values):
        yield dict.fromkeys(names, value), False
    for name in names[:3] if len(names) > 1 else ():
        yield {**dict.fromkeys(names, 1), name: 0}, False
    for _ in range(_MIXED_POINT_COUNT if len(names) > 1 else 0):
        yield {name: draw_value(name, rng.choice(_GENERIC_SCALES[:6])) for name in names}, not integer_names
        yield {name: rng.choice(values) if rng.random() < 0.7 else draw_value(name, 2) for name in names}, False


def refute_with_mpmath(statement: Statement) -> tuple[Point | None, int]:
    """Return a point that refutes `statement` or None, and the number of comparisons in which the sides were equal.

    A point refutes it if the sides differ, if only one is defined at a generic point, or if a constant is undefined.
    """
    equal_count = 0
    for point, is_generic in _iterate_points(statement, Random(0)):
        if not all(is_satisfied_by_mpmath(condition, point) for condition in statement.conditions):
            continue
        for sides in pairwise(statement.sides):
            agreement = compare_with_mpmath(sides, point)
            is_undefined = agreement is Agreement.ONE_UNDEFINED or (agreement is Agreement.BOTH_UNDEFINED and not point)
            if agreement is Agreement.DIFFERENT or (is_generic and is_undefined):
                return point, equal_count
            equal_count += agreement is Agreement.EQUAL
    return None, equal_count


def is_proved(equation: EquationTree) -> bool:
    """Return whether the oracle proves `equation` exactly, and not as a rounded value."""
    result = judge_with_details(equation)
    return result.is_proved and not result.rounding


def check_proofs(case: str, equations: Iterable[EquationTree]) -> Row:
    """Check with mpmath each of `equations` that is proved, print every false proof, and return the counts."""
    counts = Counter[str]()
    for equation in equations:
        if counts["Equations"] and counts["Equations"] % _PROGRESS_INTERVAL == 0:
            print(f"{case}: {dict(counts)}", file=sys.stderr)
        counts["Equations"] += 1
        try:
            has_proof = is_proved(equation)
        except Exception as error:  # one exception must not end a long search
            counts["Exceptions"] += 1
            print(f"Exception: {equation}  {error!r}", flush=True)
            continue
        if has_proof:
            point, equal_count = refute_with_mpmath(Statement.from_tree(equation))
            counts.update(
                {"Proved": 1, "False proofs": point is not None, "Unchecked": point is None and not equal_count}
            )
            if point is not None:
                location = ", ".join(f"{name} = {value}" for name, value in point.items())
                print(f"False proof: {equation}  at {location or 'its only point'}", flush=True)
    return {
        "Case": case,
        **{name: f"{counts[name]:,}" for name in ("Equations", "Proved", "Unchecked", "False proofs", "Exceptions")},
    }


def _read_equations(path: Path, label: int, limit: int | None) -> list[EquationTree]:
    """Return the distinct equations with `label` among the first `limit` rows of `path`."""
    if path.suffix == ".gz":
        with TemporaryDirectory() as directory:
            unpacked = Path(directory, path.stem)
            unpacked.write_bytes(gzip.decompress(path.read_bytes()))
            return _read_equations(unpacked, label, limit)
    rows = (row for row in islice(scan_examples(path), limit) if isinstance(row, Example) and row.label == label)
    return list(dict.fromkeys(row.equation for row in rows if row.equation.func in STATEMENTS))


def generate_mutants(sources: Sequence[Sequence[EquationTree]], mutant_count: int, seed: int) -> Iterator[EquationTree]:
    """Yield `mutant_count` distinct mutants of the proved equations of `sources`, which are sampled equally often."""
    rng = Random(seed)
    proofs: dict[EquationTree, bool] = {}
    seen: set[EquationTree] = set()
    for _ in range(100 * mutant_count):
        original = rng.choice(rng.choice(sources))
        if original not in proofs:
            proofs[original] = original.size <= _MAX_SOURCE_NODES and is_proved(original)
        if proofs[original] and (mutant := mutate_statement(Statement.from_tree(original), rng).tree) != original:
            if mutant not in seen:
                seen.add(mutant)
                yield mutant
            if len(seen) == mutant_count:
                return


def _measure_coverage(case: str, equations: Sequence[EquationTree]) -> Row:
    results = [judge_with_details(equation) for equation in equations]
    verdicts = Counter(str(result.verdict) for result in results)
    proved_count = sum(result.is_proved for result in results)
    counts: dict[str, Any] = {"Labelled true": len(results), **verdicts, "Proved": proved_count}
    return {
        "Case": case,
        **{name: f"{counts.get(name, 0):,}" for name in ("Labelled true", "true", "false", "undefined", "Proved")},
        "Proved, % of true": f"{100 * proved_count / max(verdicts['true'], 1):.1f}",
    }


@make_command
def main(argv: Sequence[str] | None) -> int:
    parser = CommandParser(prog="python -m benchmarks.soundness", description=__doc__)
    parts = ("coverage", "rows", "mutants")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, metavar="PART", help=", ".join(parts))
    parser.add_argument("--mutants", type=int, default=2_000, metavar="N", help="the number of mutants (default: 2000)")
    parser.add_argument("--rows", type=int, metavar="N", help="read only the first N rows of each file")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the mutants")
    add_upstream_flag(parser)
    arguments = parser.parse_args(argv)
    if arguments.mutants < 1 or (arguments.rows is not None and arguments.rows < 1):
        raise InputError("--mutants and --rows must be at least 1")
    upstream, limit = find_upstream(parser, arguments.upstream), arguments.rows
    bundled = [*BUNDLED_DATASETS.values(), DATA_DIRECTORY / "textbook.jsonl"]
    identity_lists = [upstream / name for name in IDENTITY_LISTS] if upstream else []

    if upstream and "coverage" in arguments.only:
        true_rows = {path.name: _read_equations(path, 1, limit) for path in (*identity_lists, upstream / _PAPER_FILE)}
        true_rows[_PAPER_FILE] = [equation for equation in true_rows[_PAPER_FILE] if not equation.isNumeric()]
        print(format_markdown([_measure_coverage(*item) for item in true_rows.items()]), end="\n\n", flush=True)
    rows = []
    if "rows" in arguments.only:
        published = [upstream / name for name in (_PAPER_FILE, *_SEQUEL_FILES)] if upstream else []
        for path in (*bundled, *identity_lists, *published):
            rows.append(check_proofs(f"{path.name}, labelled false", _read_equations(path, 0, limit)))
    if "mutants" in arguments.only:
        conditional = [parse_equation(line) for line in CONDITIONAL_IDENTITIES.read_text().splitlines()]
        pooled = [tree for path in bundled for tree in _read_equations(path, 1, limit) if not tree.isNumeric()]
        sources = [conditional, conditional, pooled, *(_read_equations(path, 1, limit) for path in identity_lists)]
        mutants = generate_mutants(list(filter(None, sources)), arguments.mutants, arguments.seed)
        rows.append(check_proofs("Mutants", mutants))
    if rows:
        print(format_markdown(rows))
    return int(any(row[name] != "0" for row in rows for name in ("False proofs", "Exceptions")))


if __name__ == "__main__":
    sys.exit(main())
