import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import sympy

from neural_algonometry import (
    PAPER_FUNCTIONS,
    Example,
    Function,
    FunctionSet,
    InputError,
    OutsideGrammar,
    Verdict,
    audit,
    audit_examples,
    check,
    current_functions,
    encode_equations,
    explain,
    generate,
    generate_set,
    judge,
    load_functions,
    paper_vocabulary,
    parse_equation,
    parse_expression,
    read_examples,
    twin_key,
    use_functions,
    write_examples,
)
from neural_algonometry.algebra.blanks import list_equation_candidates
from neural_algonometry.common.process_pool import map_in_processes
from neural_algonometry.expressions.tree import EquationTree
from neural_algonometry.generation.axiom_filters import is_polynomial
from neural_algonometry.truth.completion_problem import CompletionProblem

ROWS = [(step / 100, round(math.erf(step / 100), 2)) for step in range(-300, 300)]
USER_FUNCTIONS = [
    Function("erf", 1, math.erf, axioms=["erf(-x) = -erf(x)"]),
    Function("erfc", 1, math.erfc),
    Function("soft_plus", 1, lambda x: math.log(1 + math.exp(x))),
    Function("hyp", 2, math.hypot),
    Function("lg", 1, math.log),
    Function("g", table=ROWS),
    Function("h", table=ROWS[300:], axioms=["h(-x) = -h(x)"]),
    Function("fact", axioms=["fact(x + 1) = (x + 1)*fact(x)"]),
]
IMPORTS = "import math\nfrom neural_algonometry import PAPER_FUNCTIONS, Function\n"


@pytest.fixture
def user_functions():
    with use_functions(USER_FUNCTIONS):
        yield


def collect_function_names(examples):
    return {node.func for example in examples for node in example.equation.preOrder() if node.args} - {"Equality"}


def test_default_set_applies_only_within_the_with_block():
    with use_functions(USER_FUNCTIONS):
        assert str(parse_equation("g(x) = Symbol('g')")) == "g(x) = Symbol('g')"
    assert current_functions() is PAPER_FUNCTIONS
    assert str(parse_equation("g = 1")) == "g = 1"
    with pytest.raises(InputError, match="unknown function 'erf'"):
        parse_equation("erf(x) = 1")


def test_redefined_function_does_not_reuse_cached_values():
    for compute, verdict in ((math.sin, Verdict.TRUE), (math.cos, Verdict.FALSE)):
        with use_functions(Function("f", 1, compute)):
            assert judge("f(x) = sin(x)") is verdict


@pytest.mark.parametrize("default", [None, Function("erf", 1, math.cos), Function("other", 1, math.cos)])
def test_evidence_does_not_depend_on_the_default_set(default):
    texts = "erf(-x) = -erf(x)", "erf(-x) = erf(x)", "g(7) = 1", "h(-x) = -h(x)", "abs(x) = -x for erf(x) > 0"
    with use_functions(USER_FUNCTIONS):
        trees = list(map(parse_equation, texts))
        expected = [explain(tree).to_dict() for tree in trees]
        lazy_evidence = list(map(explain, trees))
    assert [fields["verdict"] for fields in expected] == ["true", "false", "undefined", "true", "false"]
    with use_functions(default):
        assert [explain(tree).to_dict() for tree in trees] == expected
        assert [evidence.to_dict() for evidence in lazy_evidence] == expected


@pytest.mark.parametrize("declares_axiom", ["f", "peer"])
def test_axiom_uses_the_other_functions_of_its_set(declares_axiom):
    axioms = {"f": (), "peer": (), declares_axiom: "f(x) = 2*peer(x)"}
    f, trees = Function("f", axioms=axioms["f"]), []
    for compute in (lambda x: math.sin(x), math.cos):
        functions = FunctionSet([f, Function("peer", 1, compute, axioms=axioms["peer"])])
        trees.append(parse_equation("f(x) = 2*sin(x)", functions=functions))
    with use_functions(Function("peer", 1, math.tan)):
        assert list(map(judge, trees)) == [Verdict.TRUE, Verdict.FALSE]
        assert list(map(judge, pickle.loads(pickle.dumps(trees)))) == [Verdict.TRUE, Verdict.FALSE]


def test_axiom_between_inexact_callables_applies_after_pickling():
    f = Function("f", 1, lambda x: 2 * x, error=0.5, axioms="f(x) = 2*peer(x)")
    functions = FunctionSet([f, Function("peer", 1, lambda x: x, error=0.5)])
    tree = parse_equation("f(x) + y = 2*peer(x) + y", functions=functions)
    assert explain(pickle.loads(pickle.dumps(tree))).summary == explain(tree).summary
    assert explain(tree).summary.startswith("by the declared axioms, sampled at ")


def test_functions_with_the_same_name_are_distinct_in_one_tree():
    sides = [parse_expression("g(1)", functions=FunctionSet([Function("g", table=[(1, y)])])) for y in (2, 3)]
    assert judge(EquationTree("Equality", sides)) is Verdict.FALSE


def test_two_threads_judge_with_different_sets():
    barrier = Barrier(2, timeout=60)

    def judge_symmetries(compute, axiom):
        with use_functions([Function("erf", 1, compute), Function("f", axioms=axiom)]):
            barrier.wait()
            texts = "erf(-x) + {0} = {0} - erf(x)", "f(-x) + {0} = {0} - f(x)"
            return {tuple(str(explain(text.format(n)).verdict) for text in texts) for n in range(20)}

    with ThreadPoolExecutor(2) as executor:
        odd, even = executor.map(judge_symmetries, (math.erf, math.cos), ("f(-x) = -f(x)", "f(-x) = f(x)"))
    assert (odd, even) == ({("true", "true")}, {("false", "undefined")})


def test_the_order_of_declaration_does_not_matter():
    keys = set()
    for functions in (USER_FUNCTIONS, USER_FUNCTIONS[::-1], USER_FUNCTIONS[:1] + USER_FUNCTIONS[3:4]):
        with use_functions(functions):
            keys.add(twin_key("erf(a)*erf(b) + hyp(c, d) = erf(c)*erf(d) + hyp(b, a)"))
    assert len(keys) == 1
    assert PAPER_FUNCTIONS.plus(*USER_FUNCTIONS) == PAPER_FUNCTIONS.plus(*USER_FUNCTIONS[::-1])


def test_set_round_trips_through_json_by_name_and_through_pickle_in_full():
    functions = PAPER_FUNCTIONS.only("sin").plus(*USER_FUNCTIONS)
    named = FunctionSet.from_arities(json.loads(json.dumps(functions.to_arities())))
    assert (named.names, named["erf"].compute, named["sin"]) == (functions.names, None, PAPER_FUNCTIONS["sin"])
    assert pickle.loads(pickle.dumps(functions))["soft_plus"].evaluate([0.0]) == [math.log(2)]


def test_worker_processes_receive_the_functions_in_the_tree(user_functions):
    tree = parse_equation("soft_plus(x) - soft_plus(-x) = x")
    assert list(map_in_processes(judge, [tree], 2)) == [Verdict.TRUE]


def test_every_notation_round_trips(user_functions, tmp_path):
    tree = parse_equation("soft_plus(x)**2 + erf(-y) = hyp(g(x), 2)")
    assert parse_equation(str(tree)) == parse_equation(tree._repr_latex_()) == tree
    x = sympy.Symbol("x")
    assert parse_equation(sympy.Eq(sympy.erf(x), sympy.Function("g")(x))) == parse_equation("erf x = g(x)")
    for name in ("rows.json", "rows.csv"):
        write_examples(tmp_path / name, [Example(tree, 0.0)])
        assert twin_key(read_examples(tmp_path / name)[0].equation) == twin_key(tree)


@pytest.mark.parametrize(
    ("equation", "verdict", "evidence"),
    [
        ("erf(x) + erfc(x) = 1", "true", "in floating point"),
        ("erf(-x) = erf(x)", "false", "at x = 1: -0.8427007929 ≠ 0.8427007929"),
        ("erf(x) = erf(x) + 10**-7", "false", "at x = 1"),
        ("erf(0.5) = 0.52", "true", "to 2 decimals"),
        ("erf(0.5) = 0.53", "false", "0.5204998778 ≠ 0.53"),
        ("(erf(x) - 1)*exp(x**2) = -erfc(x)*exp(x**2)", "true", ""),
        ("(erf(x) + erf(-x))**2 = 0", "true", ""),
        ("erf(x)*abs(x - 500) = erf(x)*(500 - x)", "false", ""),
        ("hyp(x, y)**2 = x**2 + y**2", "true", ""),
        ("lg(x**2) = 2*lg(x)", "false", "the right is undefined"),
        ("lg(x*y) = lg(x) + lg(y) for x > 0, y > 0", "true", ""),
        ("erf(sqrt(x)) = erf(sqrt(abs(x)))", "undefined", "cannot judge: erf has no value off the real numbers"),
        ("erf(sqrt(x)) = erf(sqrt(abs(x))) for x > 0", "true", ""),
        ("abs(x) = x for erf(x) > 0", "true", ""),
        ("g(0.5) = 0.52", "true", "to the digits of the table of g"),
        ("g(0.5) = 0.53", "false", "0.52 ≠ 0.53, by the table of g"),
        ("g(2.9) = 0.90", "false", "1 ≠ 0.9"),
        ("g(7) = 1", "undefined", "cannot judge: the table of g does not cover g(7)"),
        ("g(0.505) = 0.52", "undefined", "does not cover g(0.505)"),
        ("1000*g(0.01) = 12", "undefined", "too few digits"),
        ("g(-x) = -g(x)", "undefined", "does not cover every input; the sides agree at the"),
        ("g(x) = erf(x) for 0 <= x <= pi", "undefined", "does not cover every input"),
        ("1/(g(0.5) - 521/1000) = 1000", "undefined", "too few digits"),
        ("g(-x) = g(x)", "false", "by the table of g"),
        ("g(x) + g(x) = 2*g(x)", "true", "whatever the values of g"),
        ("abs(g(x) - 1000) = 1000 - g(x)", "undefined", "cannot judge"),
        ("h(-2*x) + y = y - h(2*x)", "true", "by the declared axioms"),
        ("h(-0.5) = -0.52", "true", "to the digits"),
        ("fact(x + 1)/fact(x) = x + 1", "true", "by the declared axioms"),
        ("fact(x + 1) = x*fact(x)", "undefined", "cannot judge: fact has neither a callable nor a table"),
    ],
)
def test_verdict_and_evidence(user_functions, equation, verdict, evidence):
    result = explain(equation)
    assert str(result.verdict) == verdict
    assert evidence in result.summary


def test_an_audit_keeps_the_labels_that_it_cannot_judge(user_functions):
    rows = [Example(parse_equation(text), 1.0) for text in ("g(7) = 1", "g(0.5) = 0.9", "1/0 = 1")]
    result = audit_examples(rows, simplify_rows=0)
    assert (result.unjudged, result.wrong, result.undefined) == ([0], [1], [2])
    assert [row.label for row in result.corrected()] == [1.0, 0.0]


def test_blanks_are_filled_with_user_defined_functions(user_functions):
    equation = parse_equation("erf(x) + erfc(x) = 1 + hyp(x, 0) - hyp(_, 0)", allow_blank=True)
    assert {"erf", "g", "hyp"} <= {candidate.func for candidate in list_equation_candidates(equation)}
    for text, expected in (("erf(-x) + _ = 0", "erf(x)"), ("erf(_) = erf(2*x)", "2*x")):
        assert str(CompletionProblem(parse_equation(text, allow_blank=True)).solve_and_filter([], 12)[0][0]) == expected


def test_encoding_rejects_an_excluded_function():
    with use_functions(PAPER_FUNCTIONS.only("sin").plus(USER_FUNCTIONS[0])):
        assert encode_equations([parse_equation("erf(x) = sin(x)")], paper_vocabulary())
        assert judge("tan(-x) = -tan(x)")
        with pytest.raises(OutsideGrammar, match="no block for tan"):
            encode_equations([parse_equation("tan(x) = x")], paper_vocabulary())


@pytest.mark.parametrize("method", ["paper", "hard"])
def test_generated_dataset_uses_each_function_of_the_set_and_no_other(method):
    with use_functions(PAPER_FUNCTIONS.only("cos").plus(USER_FUNCTIONS[0], USER_FUNCTIONS[5])):
        examples = generate_set(200, method=method, evaluations=60).examples
    for label in (0.0, 1.0):
        for is_numeric in (False, True):
            rows = [row for row in examples if row.label == label and row.equation.isNumeric() == is_numeric]
            assert {"erf", "g"} <= collect_function_names(rows) <= {"erf", "g", "cos", "Add", "Mul", "Pow"}
    with use_functions([Function("erf", 1, math.erf), Function("g", 1, math.erf)]):
        symbolic = [row for row in examples if not row.equation.isNumeric()]
        assert not [row for row in symbolic if judge(row.equation) is (Verdict.FALSE if row.label else Verdict.TRUE)]


@pytest.mark.parametrize("method", ["paper", "hard"])
def test_with_arithmetic_alone_the_equations_are_polynomial(method):
    with use_functions(PAPER_FUNCTIONS.only()):
        examples = generate_set(200, method=method).examples
    assert collect_function_names(examples) == {"Add", "Mul", "Pow"}
    assert all(is_polynomial(row.equation) for row in examples)
    assert not any(is_polynomial(parse_equation(text)) for text in ("1/x = 1", "2**x = 1", "sqrt(x + 1) = 1"))


@pytest.mark.parametrize(
    "text",
    [
        "x,g\n-0.5,-0.52\n3,1.00\n",
        "\ufeffMeasured on Monday;;\r\n\r\nx;g(x);\r\n-0,5;-0,52;\r\n3;1,00;\r\n;;\r\n",
        "-0.5\t−0.52\n2\tNA\n3\t1.0\n3.0\t1.00",
        '# note\n"x","value"\n"-0.5","-0.52"\n"x","value"\n3, 1.00\n2,\n',
        ",x,,g\n0,-0.5,,-0.52\n1,3.0,,1.00\n",
        "| x | y |\n|---|---|\n| -0.5 | -0.52 |\n| 3 | 1.00 |\n",
        "-5.0e-01   -5.2e-01\n3.0e+00 1.00e+00\n",
    ],
)
def test_table_formats_are_parsed(tmp_path, text):
    (tmp_path / "g.csv").write_bytes(text.encode())
    assert load_functions(tmp_path / "g.csv")["g"].measurements.rows == (((-0.5,), -0.52, 0.005), ((3.0,), 1.0, 0.005))


def test_commands_resolve_tables_relative_to_the_functions_file(tmp_path, capsys):
    (tmp_path / "values.csv").write_text("x,g\n" + "".join(f"{x},{y}\n" for x, y in ROWS))
    file, out = str(tmp_path / "functions.py"), str(tmp_path / "set.csv")
    (tmp_path / "functions.py").write_text(
        IMPORTS + "functions = PAPER_FUNCTIONS.only().plus(Function('g', table='values.csv'))"
    )
    assert check.main(["g(1) = 0.84", "--functions", str(tmp_path / "values.csv")]) == 0
    assert capsys.readouterr().out.startswith("true")
    assert generate.main(["--size", "40", "--out", out, "--functions", file]) == 0
    capsys.readouterr()
    assert audit.main([out, "--functions", file, "--json", "--simplify-rows", "0"]) == 0
    rows = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert any("g(" in row["equation"] for row in rows)
    assert not any(row["wrong"] for row in rows)
    assert current_functions() is PAPER_FUNCTIONS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("none.py", None, "no such file"),
        ("f.py", "functions = [", "SyntaxError"),
        ("f.py", "functions = 1/0", "line 3: ZeroDivisionError"),
        ("f.py", "raise SystemExit", "line 3: SystemExit"),
        ("f.py", "", "does not set `functions`"),
        ("f.py", "functions = [math.erf]", "functions must be an instance of Function"),
        ("f.py", "functions = Function('f', math.erf)", "arity must be an integer"),
        ("f.py", "functions = Function('f', 3, max)", "must be 1 or 2, not 3"),
        ("f.py", "functions = Function('f', 2, math.erf)", "takes exactly one argument"),
        ("f.py", "functions = Function('f', 1, 'f.csv')", "needs a callable or table="),
        ("f.py", "functions = Function('a b')", "cannot name a function"),
        ("f.py", "functions = Function('sin', 1, math.sin)", "taken by a built-in"),
        ("f.py", "functions = Function('Ln')", "spells a built-in function"),
        ("f.py", "functions = Function('pi')", "spells a constant"),
        ("f.py", "functions = Function('x_1')", "spells a variable"),
        ("f.py", "functions = Function('for')", "reserved word"),
        ("f.py", "functions = Function('Number')", "reserved word"),
        ("f.py", "functions = [Function('f'), Function('f', 2)]", "two functions are named 'f'"),
        ("f.py", "functions = PAPER_FUNCTIONS.only('sine')", "no function is named 'sine'"),
        (
            "f.py",
            "functions = Function('f', 1, lambda x: math.nan)",
            "no value at any input tried: f(0.5) returned nan",
        ),
        ("f.py", "functions = Function('f', 1, lambda x: math.log(-1))", "raised ValueError"),
        ("f.py", "functions = Function('f', 1, str)", "'0.5', which is not a number"),
        ("f.py", "functions = Function('f', 1, lambda x: [x] if x == 7 else x)", "f(7) returned [7.0]"),
        ("f.py", "functions = Function('f', 1, lambda x: {}[x] if x == 7 else x)", "f(7) raised KeyError"),
        ("f.py", "functions = Function('f', 1, abs, axioms=['f(x) = x'])", "'f(x) = x' of f is false: at x = -1"),
        ("f.py", "functions = Function('f', table=[(1, 1), (-1, 2)], axioms='f(x) = f(-x)')", "of f is false"),
        ("f.py", "functions = Function('f', axioms=['f(x = 1'])", "an axiom of f: column"),
        ("f.py", "functions = Function('f', table='none.csv')", "none.csv: No such file"),
        ("f.py", "functions = Function('f', table=[])", "there are no values"),
        ("g.csv", "", "no row contains two numbers"),
        ("g.csv", "x,g\n1,2\n2,3,4\n", "line 3: g takes 1 input, so a row has 2 cells, but this one has 3"),
        ("g.csv", "x,g\n1\n2,3\n", "line 2: g takes 1 input"),
        ("g.csv", "x,g\n1,two\n2,3\n", "line 2: 'two' is not a finite number"),
        ("g.csv", "x,g\n1,0.52\n1.0,0.53\n", "line 3: g(1.0) is 0.53 here, but 0.52 in line 2"),
        ("g.csv", "x;g\n1.5;1,250\n", "has a comma"),
        ("g.csv", "x,g\n#DIV/0!,1\n2,3\n", "line 2: '#DIV/0!' is not a finite number"),
        ("g.csv", "x,g\n(1),(2)\n2,3\n", "line 2: '(1)' is not"),
        ("g.csv", "g,x\n1,2\n", "put the value in the last column"),
        ("g.csv", "1,2,3,4\n", "4 columns"),
    ],
)
def test_invalid_declaration_gives_a_one_line_error(tmp_path, capsys, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(IMPORTS * name.endswith(".py") + text)
    assert check.main(["f(7) = 7", "--functions", str(tmp_path / name)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert current_functions() is PAPER_FUNCTIONS


@pytest.mark.parametrize(
    ("outputs", "tolerances"),
    [
        ((0.52, 1.0, 0.1), (0.005, 0.05, 0.05)),
        (("0.0123", "45.6", "2"), (0.00005, 0.05, 0.5)),
        (("0.520", "0.5"), (0.0005, 0.05)),
        ((1, 120), (0, 0)),
    ],
)
def test_tolerances_are_inferred_from_the_digits(outputs, tolerances):
    assert Function("g", table=enumerate(outputs)).measurements.tolerances == pytest.approx(tolerances)


@pytest.mark.parametrize(
    ("equation", "verdict"),
    [
        ("erf(cos(pi/2)**cosh(x)) = 0**(x**2 - 7)*erf(1)", "false"),
        ("erf(x)*sqrt(sin(pi)) = 0**(x + 5)*erf(0)", "false"),
        ("erf(cos(pi/2)**(x**2 - 7)) = 0**(x**2 - 7)*erf(1)", "true"),
    ],
)
def test_an_imprecise_side_does_not_hide_that_the_other_is_undefined(equation, verdict):
    with use_functions(Function("erf", 1, math.erf)):
        assert str(judge(equation)) == verdict
