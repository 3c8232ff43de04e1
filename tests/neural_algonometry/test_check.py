import json
from pathlib import Path

import pytest

from neural_algonometry.check import main

INPUTS = Path(__file__).parents[1] / "cases" / "inputs.jsonl"
CASES = [json.loads(line) for line in INPUTS.read_text(encoding="utf-8").splitlines()]


def parse_json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["input"])
def test_each_input_case_gets_its_expected_verdict(case, capsys):
    status = main(["--json", case["input"]])
    (record,) = parse_json_lines(capsys.readouterr().out)
    assert ("error" if "error" in record else record["verdict"]) in case["answer"]
    assert status == (2 if "error" in record else 0)


def test_text_output_shows_each_parsed_equation(capsys):
    assert main(["2x = x+x", "-x=x", "1/0 = 1"]) == 0
    assert capsys.readouterr().out == (
        "true       2*x = x + x  proved\nfalse      -x = x  at x = 1: -1 ≠ 1\nundefined  1/0 = 1  1/0 is undefined\n"
    )


def test_steps_are_printed_below_each_verdict(capsys):
    assert main(["--steps", "cos(2x) = 1 - 2 sin(x)^2", "x = 1"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "true       cos(2*x) = 1 - 2*sin(x)**2  proved",
        "           cos(x)**2 - sin(x)**2 = 1 - 2*sin(x)**2  [double angle]",
        "           1 - 2*sin(x)**2 = 1 - 2*sin(x)**2        [Pythagoras]",
        "false      x = 1  at x = -1: -1 ≠ 1",
        "           no steps: the equation is false",
    ]


def test_json_has_the_proof_status_and_the_steps(capsys):
    assert main(["--steps", "--json", "x^2/x = x", "x = 1"]) == 0
    proved, false = parse_json_lines(capsys.readouterr().out)
    assert (proved["is_proved"], proved["excludes"]) == (True, ["x = 0"])
    assert proved["steps"] == [{"equation": "x = x", "rule": "common denominator"}]
    assert (false["is_proved"], false["steps"], false["no_steps_reason"]) == (False, [], "the equation is false")


def test_options_may_appear_between_equations(capsys):
    assert main(["-h=-h", "--json", "1 = 2"]) == 0
    assert [record["verdict"] for record in parse_json_lines(capsys.readouterr().out)] == ["true", "false"]


def test_a_bad_line_is_reported_and_the_others_are_judged(run_python, tmp_path):
    path = tmp_path / "equations.txt"
    path.write_text("x = x\n\nsine(x) = 1\n1 = 2\n")
    result = run_python("-m", "neural_algonometry.check", "--file", path, "--json")
    first, bad, last = parse_json_lines(result.stdout)
    assert first == {"equation": "x = x", "verdict": "true", "is_proved": True, "excludes": [], "evidence": "proved"}
    counterexample = {"point": {}, "values": ["1", "2"], "evidence": "1 ≠ 2"}
    assert last == {"equation": "1 = 2", "verdict": "false", "is_proved": False, **counterexample}
    assert bad["equation"] == "sine(x) = 1" and bad["error"].startswith(f"{path}, line 3: ")
    assert (result.returncode, result.stderr) == (2, f"error: {bad['error']}\n")


def test_a_bad_argument_keeps_its_line_of_text_output(capsys):
    assert main(["x = x", "x =\x1b", "x = 1"]) == 2
    output = capsys.readouterr()
    assert [line.split()[0] for line in output.out.splitlines()] == ["true", "error", "false"]
    assert "\x1b" not in output.out and output.err.startswith("error: equation 2: ")


def test_rows_before_a_fatal_file_error_are_judged(tmp_path, capsys):
    path = tmp_path / "equations.jsonl"
    path.write_text('{"equation": "x = x"}\n{\n')
    assert main(["--file", str(path)]) == 2
    output = capsys.readouterr()
    assert output.out == "true       x = x  proved\n" and "line 2" in output.err


def test_the_output_of_several_batches_is_in_input_order(tmp_path, capsys):
    numbers = range(9000)
    path = tmp_path / "equations.txt"
    path.write_text("".join(f"{number} + 1 + 1 = {number + 1 + number % 2}\n" for number in numbers))
    assert main(["--file", str(path), "--json"]) == 0
    assert [record["verdict"] == "true" for record in parse_json_lines(capsys.readouterr().out)] == [
        n % 2 for n in numbers
    ]


def test_workers_judge_a_user_defined_function(run_python, tmp_path):
    functions_path, path = tmp_path / "functions.py", tmp_path / "equations.txt"
    functions_path.write_text(
        "from neural_algonometry import Function\nfunctions = [Function('dbl', 1, lambda x: 2 * x)]"
    )
    comment = "c" * 100_000  # one batch per row
    path.write_text("".join(f"dbl({n}) = {2 * n + n % 2} # {comment}\n" for n in range(8)))
    result = run_python("-m", "neural_algonometry.check", "--file", path, "--functions", functions_path, "--workers", 2)
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["true", "false"] * 4, result.stderr


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "give an equation"),
        (["x = x", "--file", "f"], "not both"),
        (["--file", "absent.txt"], "absent.txt"),
        (["sin(" * 100_000 + "x" + ")" * 100_000 + " = 1"], "200 levels"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(argv, message, capsys):
    assert main(argv) == 2
    output = capsys.readouterr()
    assert not output.out and message in output.err and output.err.count("\n") == 1


def test_an_equation_200_levels_deep_is_judged(capsys):
    assert main(["sin(" * 199 + "x + x" + ")" * 199 + " = " + "sin(" * 199 + "2*x" + ")" * 199]) == 0
    assert capsys.readouterr().out.startswith("true ")


def test_a_false_equation_imports_no_slow_library(run_python):
    code = "import sys; from neural_algonometry.check import main; main(['sin(x) = x']); print(*sys.modules)"
    verdict, modules = run_python("-c", code).stdout.splitlines()
    assert verdict.startswith("false") and not {"sympy", "mpmath", "mxnet", "sklearn", "rich"} & set(modules.split())


def test_a_character_that_the_output_cannot_encode_is_escaped(run_python):
    result = run_python("-m", "neural_algonometry.check", "x = x", "☃ = 1", env={"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "\\u2603 = 1" in result.stdout
