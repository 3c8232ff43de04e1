import math
from random import Random

import numpy as np
import pytest

from neural_algonometry import PAPER_FUNCTIONS, Function
from nn_tree.models.values.error_bounds import BallArray
from nn_tree.models.values.value_tree_fitting import fit_approximants


@pytest.mark.parametrize("source", ["callable", "table", "column"])
def test_approximant_error_bound_follows_the_stated_error(source, tmp_path):
    rng = Random(0)

    def get_error(x):
        return 0.0001 if source == "column" and x < 1 else 0.02

    def measure_value(x):
        return math.tanh(x) + rng.uniform(-1, 1) * get_error(x)

    rows = [(x, measure_value(x)) for x in np.linspace(-3, 3, 400).tolist()]
    (path := tmp_path / "g.csv").write_text("x,g,error\n" + "".join(f"{x},{y},{get_error(x)}\n" for x, y in rows))
    options = {
        "callable": {"compute": measure_value, "error": 0.02},
        "table": {"table": rows, "error": 0.02},
        "column": {"table": path},
    }
    functions = PAPER_FUNCTIONS.only().plus(Function("g", **options[source]))
    approximant = fit_approximants([], 600, None, 0, functions)["g"]
    inputs = np.array([-2.5, -0.7, 1.3, 2.5])
    result, errors = approximant(BallArray.from_exact(inputs)), np.array(list(map(get_error, inputs)))
    assert not result.is_fallback.any()
    assert (np.abs(result.value - np.tanh(inputs)) <= result.error).all()
    assert (errors / 2 <= result.error).all()
    assert (result.error <= 5 * errors).all()
