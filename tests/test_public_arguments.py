"""Invalid arguments over the whole public API. The cases are generated from the export lists and the signatures."""

import ast
import inspect
import pickle
import re
from importlib import import_module
from pathlib import Path
from random import Random

import numpy as np
import pytest
import sympy

import neural_algonometry as na
import nn_tree
from neural_algonometry import InputError
from nn_tree.experiments.reproduction import Reproduction, reproduce

ROOT = Path(__file__).parent.parent
PAGES = "".join(
    (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("api.md", "own-functions.md", "inspect.md")
)
RESULT_CLASSES = {"Audit", "Completion", "GeneratedSet", "Verdict", "Verification", "InputError", "OutsideGrammar"}
# Extension points that share a name with a documented method, and that only the library calls.
CALLBACKS = {"FittedModel.fit", "valueTree.fit", "Model.score", "valueTree.score"}
EQUATION = na.parse_equation("sin(x) = x")


class InvalidValue:
    """An instance is valid for no parameter."""


def list_parameters(function):
    return [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]


def collect_public_calls():
    """Map each name to its callable and to the owner class, if it is an instance method."""
    calls = {"reproduce": (reproduce, None)}
    for package in (na, nn_tree):
        for name in sorted(set(package.__all__) - RESULT_CLASSES):
            export = getattr(package, name)
            if callable(export) and not inspect.isabstract(export):
                calls[name] = export, None
            for method_name, method in inspect.getmembers(export, inspect.isroutine) if inspect.isclass(export) else ():
                is_ours = (getattr(method, "__module__", None) or "").startswith(("nn_tree", "neural_algonometry"))
                is_concrete = not getattr(method, "__isabstractmethod__", False)
                if is_ours and is_concrete and re.search(rf"[`.]{method_name}\(", PAGES):
                    calls[method.__qualname__] = method, None if inspect.ismethod(method) else export
    if "mx" not in nn_tree.__all__:
        del calls["save_run"]
    return {name: call for name, call in calls.items() if name not in CALLBACKS and list_parameters(call[0])}


CALLS = collect_public_calls()
PARAMETERS = [
    (name, parameter)
    for name, (function, _) in CALLS.items()
    for parameter in list_parameters(function)
    if parameter.kind is not parameter.VAR_KEYWORD
    and not re.fullmatch(r"(typing\.)?Any|Hashable|ArrayLike", str(parameter.annotation))
]


def create_bucket_key():
    encoded, vocab = na.encode_equations([EQUATION], na.paper_vocabulary())
    return nn_tree.BucketEqIteratorInpOut(encoded, [nn_tree.lstmTree(EQUATION)], 1, [0], len(vocab)).default_bucket_key


def create_instance(owner):
    factories = {
        "EquationTree": lambda: EQUATION,
        "Function": lambda: na.Function("erf", 1, abs),
        "RunFolder": lambda: owner("run"),
        "TreeBucketingModule": lambda: owner(nn_tree.sym_gen, create_bucket_key()),
        "Comparison": lambda: object.__new__(owner),
    }
    return nn_tree.load_model() if issubclass(owner, nn_tree.Model) else factories.get(owner.__name__, owner)()


def create_valid_value(parameter):
    """Return a value of the type of `parameter`, so that another argument is the only invalid one."""
    annotation = re.sub(r"<class '|'>|ForwardRef\('|\b(?:[a-z_]\w*\.)+", "", str(parameter.annotation))
    factories = {
        "EquationTree|object": lambda: EQUATION,
        "Iterable|Sequence|list": list,
        "Mapping|dict|Weights": dict,
        "Callable|Kind": lambda: nn_tree.lstmTree,
        "int|float|Hashable": lambda: 1,
        "str|PathLike": lambda: "data.jsonl" if "PathLike" in annotation else "erf",
        "Any": lambda: np.ones((1, 1)),
        "Random": Random,
        "Audit": lambda: object.__new__(na.Audit),
        "Declaration": na.FunctionSet,
        "bucketIndex": lambda: nn_tree.bucketIndex(0),
        "mathDictionary": na.mathDictionary,
        "Rules": na.Rules,
        "Model": nn_tree.load_model,
        "Plan": nn_tree.Plan,
        "Settings": nn_tree.Settings,
        "TreeBucketingModule": lambda: create_instance(nn_tree.TreeBucketingModule),
        "Splits": lambda: import_module("neural_algonometry.datasets.splits").Splits(*[[]] * 12),
        "ScoredExamples": lambda: object.__new__(import_module("nn_tree.analysis.scoring").ScoredExamples),
    }
    return next(factory for pattern, factory in factories.items() if re.match(pattern, annotation))()


def call_with(name, /, *args, **kwargs):
    function, owner = CALLS[name]
    result = function(create_instance(owner), *args, **kwargs) if owner else function(*args, **kwargs)
    return list(result) if inspect.isgenerator(result) else result


def list_required(name):
    return [p for p in list_parameters(CALLS[name][0]) if p.default is p.empty and not p.kind.name.startswith("VAR")]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "parameter"), PARAMETERS, ids=[f"{name}-{p.name}" for name, p in PARAMETERS])
def test_invalid_value_names_its_parameter(name, parameter):
    annotation = re.sub(r"\b(?:[a-z_]\w*\.)+", "", str(parameter.annotation))
    values = [InvalidValue()]
    if parameter.default is not None and not re.search("None|Optional|Declaration", annotation):
        values.append(None)
    if re.fullmatch(r"(Iterable|Sequence|Collection)\[[^|]*\]( \| None)?", annotation):
        values += [4] if (name, parameter.name) == ("Plan", "models") else [4, "ab"]  # one model needs no list
    arguments = {p.name: create_valid_value(p) for p in list_required(name) if p.name != parameter.name}
    for value in values:
        with pytest.raises(InputError, match=rf"\b{parameter.name}\b") as caught:
            if parameter.kind is parameter.VAR_POSITIONAL:
                call_with(name, value)
            else:
                call_with(name, **arguments, **{parameter.name: value})
        assert len(str(caught.value)) < 400 and "--" not in str(caught.value)


@pytest.mark.parametrize("name", CALLS)
def test_misspelt_keyword_gets_a_suggestion(name):
    keywords = [p.name for p in list_parameters(CALLS[name][0]) if not p.kind.name.startswith("VAR")]
    keyword = {
        "TreeBucketingModule.fit": "num_epoch",
        "TreeBucketingModule.load": "context",
        "Plan.quick": "seeds",
    }.get(name) or "".join(keywords[:1])
    arguments = {p.name: create_valid_value(p) for p in list_required(name)}
    with pytest.raises(
        InputError, match=f"(argument|setting) '?{keyword}z" + (f".*did you mean '?{keyword}['?]" if keyword else "")
    ):
        call_with(name, **arguments, **{f"{keyword}z": 1})


@pytest.mark.parametrize("name", [name for name in CALLS if list_required(name)])
def test_missing_argument_is_named(name):
    with pytest.raises(InputError, match=f"missing a required .*'{list_required(name)[0].name}'"):
        call_with(name)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn_tree.Settings.of(optimizer="adma"), "optimizer must be .* did you mean 'adam'"),
        (lambda: nn_tree.Settings.of(num_epochs=3), "'num_epochs': did you mean 'epochs'"),
        (lambda: nn_tree.RunFolder("run").curves("trian"), "split must be .* did you mean 'train'"),
        (lambda: nn_tree.Plan(parts="table2"), "parts must be a list or None, not 'table2'"),
        (lambda: nn_tree.Plan(grid={"lr": 0.1}), r"grid\['lr'\] must be a list"),
        (lambda: nn_tree.load_model().probabilities(["x = x", "sin(x)"]), r"equations\[1\]: .* no '='"),
        (lambda: na.EquationTree(), "missing a required argument: 'func'"),
        (lambda: na.encode_equations(iter([EQUATION, 3]), na.paper_vocabulary()), r"equations\[1\] must be text"),
        (lambda: reproduce(nn_tree.Plan(), "out", workers=0), "^workers must be at least 1"),
    ],
)
def test_invalid_value_reports_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_depths_absent_from_the_file_are_rejected():
    na.write_examples("data.jsonl", [na.Example(EQUATION, 0.0)])
    with pytest.raises(InputError, match=r"trainDepth=\[9\] selects no equation: data.jsonl has the depths 2"):
        na.readBlockJsonEquations("data.jsonl", [9])
    for depths in (range(3), np.array([2]), {2}, iter([2])):
        splits = na.readBlockJsonEquations(Path("data.jsonl"), depths, splitRatio=np.float32(1), seed=np.int64(1))
        assert splits.trainEquations == [EQUATION]


def test_text_and_sympy_objects_are_parsed_for_trees():
    assert na.putNodeInTree("sin(x) = y", sympy.Symbol("x"), np.int64(2)) == EQUATION
    assert na.EquationTree("Equality", ["sin(x)", "x"]) == EQUATION
    model = nn_tree.load_model("pretrained-lstm")
    assert (
        model.probabilities(["sin(x) = x"]) == model.probabilities([EQUATION]) == model.probabilities(iter([EQUATION]))
    )


def test_validation_keeps_metadata_and_pickling():
    assert list(inspect.signature(na.putNodeInTree).parameters) == ["eqTree", "newNode", "nodeNum"]
    assert na.putNodeInTree.__doc__.startswith("Return a numbered copy")
    for value in (na.judge, nn_tree.tanh, nn_tree.Plan(), nn_tree.Settings(), na.Example(EQUATION, 1.0)):
        assert pickle.loads(pickle.dumps(value)) == value


def test_large_results_have_a_short_repr():
    encoding = na.encode_equations([EQUATION] * 1000, na.paper_vocabulary())
    assert repr(encoding) == f"<Encoding: 1,000 equations, 4,000 tokens, {len(encoding.vocab)} terminals>"
    assert repr(Reproduction([None] * 2, [Path("a.png")])) == "<Reproduction: 2 in .tables, 1 in .figures>"


def test_library_messages_name_no_flag():
    """Library code names an argument with `format_argument`, which gives the flag only inside a command."""
    command_helpers = {"batch_processing.py", "cli.py", "sheet_flags.py"}
    message_calls = r"\w*Error|\w*Interrupt|warn|warning|info|append"
    violations = []
    for path in (*ROOT.glob("neural_algonometry/**/*.py"), *ROOT.glob("nn_tree/**/*.py")):
        source = path.read_text(encoding="utf-8")
        if path.name in command_helpers or "@make_command" in source or not re.search(r"--[a-z]", source):
            continue
        for node in ast.walk(ast.parse(source)):
            is_message = isinstance(node, ast.Raise | ast.Yield) or (
                isinstance(node, ast.Call) and re.fullmatch(message_calls, ast.unparse(node.func).rpartition(".")[2])
            )
            if is_message and re.search(r"--[a-z]", text := ast.unparse(node)) and "command_line(" not in text:
                violations.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert not violations
