"""Write erf.csv, 600 values to two decimals, and erf_identities.jsonl, as the oracle labels erf_identities.txt."""

import math
from pathlib import Path
from random import Random

from neural_algonometry import Function, Verdict, judge, parse_equation, use_functions, write_examples
from neural_algonometry.formats.examples import Example

HERE = Path(__file__).parent

if __name__ == "__main__":
    # The inputs are random, so that the table holds no symmetry for a model to copy.
    inputs = sorted(step / 1000 for step in Random(0).sample(range(-3000, 3001), 600))
    (HERE / "erf.csv").write_text("x,erf\n" + "".join(f"{x:.3f},{math.erf(x):.2f}\n" for x in inputs))

    use_functions(Function("erf", 1, math.erf))
    lines = (HERE / "erf_identities.txt").read_text().splitlines()
    equations = [parse_equation(line) for line in lines if not line.startswith("#")]
    labelled = [Example(equation, float(judge(equation) is Verdict.TRUE)) for equation in equations]
    write_examples(HERE / "erf_identities.jsonl", labelled)
