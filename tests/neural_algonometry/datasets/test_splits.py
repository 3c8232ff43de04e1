import hashlib
import os
import random
from collections import Counter

import pytest

from neural_algonometry import Example, InputError, parse_equation, readBlockJsonEquations, write_examples

SYMBOLIC = [f"{side} = {n}" for n in range(20) for side in ("x", "tan(y)", "sin(cos(x))")]  # count_depths 1, 2 and 3
NUMERIC = [f"sin(0.{n}1) = 0.55" for n in range(10)]
LABELS = {parse_equation(text): float(row % 2) for row, text in enumerate(SYMBOLIC + NUMERIC)}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    file = tmp_path_factory.mktemp("splits") / "set.jsonl"
    write_examples(file, [Example(*row) for row in LABELS.items()])
    return file


def count_depths(equations):
    return Counter(equation.depth for equation in equations)


def test_the_twelve_lists_partition_the_file_and_stay_aligned(path):
    items = readBlockJsonEquations(path, [1, 2, 3], [1, 2, 3], "", 0.8, 0.75, True)
    assert [len(item) for item in items] == [42] * 4 + [14] * 8
    assert Counter(items[0] + items[4] + items[8]) == Counter(LABELS.keys())
    for equations, variables, _, labels in (items[:4], items[4:8], items[8:]):
        assert labels == [LABELS[equation] for equation in equations]
        assert variables == [equation.extractVars() for equation in equations]


def test_each_depth_and_kind_is_divided_in_proportion(path):
    test = readBlockJsonEquations(path).testEquations
    assert count_depths(test) == {1: 4, 2: 6, 3: 4}
    assert sum(equation.isNumeric() for equation in test) == 2


def test_depth_filters_select_the_set_of_each_row(path):
    splits = readBlockJsonEquations(path, [1], [3])
    assert (count_depths(splits.trainEquations), count_depths(splits.testEquations)) == ({1: 20}, {3: 20})
    splits = readBlockJsonEquations(path, [1, 3], [3])
    assert (count_depths(splits.trainEquations), count_depths(splits.testEquations)) == ({1: 20, 3: 16}, {3: 4})


def test_an_excluded_function_occurs_only_in_the_test_set(path):
    splits = readBlockJsonEquations(path, excludeFunc="tan", devSplit=0.5)
    assert [sum("tan" in str(equation) for equation in subset) for subset in splits[::4]] == [0, 0, 20]


def test_omitting_numeric_equations_does_not_change_the_symbolic_split(path):
    mixed, symbolic = (readBlockJsonEquations(path, devSplit=0.8, containsNumeric=flag) for flag in (True, False))
    assert [[e for e in subset if not e.isNumeric()] for subset in mixed[::4]] == list(symbolic[::4])


def test_the_split_depends_on_rng_and_not_on_the_global_random_state(path):
    state = random.getstate()
    assert readBlockJsonEquations(path) == readBlockJsonEquations(path)
    assert set(readBlockJsonEquations(path, rng=random.Random(1))[8]) != set(readBlockJsonEquations(path)[8])
    assert random.getstate() == state


def test_a_file_that_is_not_divided_keeps_its_order(path):
    assert readBlockJsonEquations(path, splitRatio=1).trainEquations == list(LABELS)
    assert readBlockJsonEquations(path, splitRatio=0).testEquations == list(LABELS)


@pytest.mark.parametrize("option", [{"excludeFunc": "erf"}, {"splitRatio": 80}, {"devSplit": 0}])
def test_an_invalid_argument_is_reported_with_its_value(path, option):
    with pytest.raises(InputError, match=str(*option.values())):
        readBlockJsonEquations(path, **option)


@pytest.mark.parametrize(
    "content", [b"\xef\xbb\xbfequation,label\r\nx = x,1\r\n\r\n", b'[{"equation": "x = x", "label": 1}]\n\n']
)
def test_the_hash_is_of_the_bytes_that_came_through_a_pipe(content):
    source, sink = os.pipe()
    os.write(sink, content)
    os.close(sink)
    assert readBlockJsonEquations(f"/dev/fd/{source}").sha256 == hashlib.sha256(content).hexdigest()
    os.close(source)
