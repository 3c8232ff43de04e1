import ast
import pkgutil
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ("neural_algonometry", "nn_tree")
WITHOUT_MXNET = "import sys; sys.modules['mxnet'] = None\n"

# People script against these: they are the names in the authors' code, and the paths in release 1.0.0's pages.
PROMISED = {
    "neural_algonometry": """
        EquationTree putNodeInTree buildNNTree encodeTerminals encode_equations readBlockJsonEquations genMSEeq
        writeJson catJsons saveResults dumpParams updateWorksheet readAxioms genPosEquation genNegEquation isCorrect
        fillBlank fillNumericBlank readJson parseEquation buildEq buildAxiom mathDictionary
    """,
    "neural_algonometry.formats.files": "read_examples write_examples",
    "neural_algonometry.formats.parsing": "parse_equation",
    "neural_algonometry.truth.oracle": "judge judge_precisely",
    "nn_tree": """
        nnTree lstmTree nnTreeInpOut lstmTreeInpOut nnTreeInpOutMSE lstmTreeInpOutMSE BucketEqIteratorInpOut
        bucketIndex Accuracy precision recall TreeBucketingModule
    """,
    "nn_tree.experiments.reproduction": "reproduce",
}


def get_export_modules(package):
    """Map each public name of `package` to its module, according to the stub."""
    imports = ast.parse((ROOT / package / "__init__.pyi").read_text()).body
    return {name.name: f"{package}.{line.module}" for line in imports for name in line.names}


MXNET_NAMES = {
    name for name, module in get_export_modules("nn_tree").items() if module.startswith("nn_tree.engines.mxnet")
}
UNAVAILABLE = set() if find_spec("mxnet") else MXNET_NAMES


@pytest.mark.parametrize("path", PROMISED)
def test_each_promised_name_is_the_implementation(path):
    for name in set(PROMISED[path].split()) - UNAVAILABLE:
        found = getattr(import_module(path), name)
        assert (found.__name__, found.__module__) == (
            name,
            get_export_modules(path)[name] if path in PACKAGES else path,
        )


def test_every_import_in_the_docs_resolves():
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    imports = re.findall(rf"^from ((?:{'|'.join(PACKAGES)})[\w.]*) import (\([^)]*\)|[\w, ]+)", pages, re.MULTILINE)
    expected = {(path, name) for path, names in imports for name in re.findall(r"\w+", names)}
    assert len(expected) > 30
    assert not {
        pair for pair in expected if pair[1] not in UNAVAILABLE and not hasattr(import_module(pair[0]), pair[1])
    }


@pytest.mark.parametrize("path", PACKAGES)
def test_every_export_is_the_object_in_its_module_and_none_hides_a_module(path):
    package = import_module(path)
    assert set(package.__all__) == set(dir(package)) == set(get_export_modules(path)) - UNAVAILABLE
    for name in package.__all__:
        assert getattr(package, name) is getattr(import_module(get_export_modules(path)[name]), name)
    assert not set(package.__all__) & {module.name for module in pkgutil.iter_modules(package.__path__)}
    with pytest.raises(AttributeError, match="nnTreeMain"):
        package.nnTreeMain  # noqa: B018


def test_without_mxnet_only_the_mxnet_names_are_missing_and_they_say_why(run_python):
    program = "from nn_tree import *; import nn_tree; print(*set(dir()) & set(dir(nn_tree))); from nn_tree import mx"
    done = run_python("-c", WITHOUT_MXNET + program)
    assert set(done.stdout.split()) == set(get_export_modules("nn_tree")) - MXNET_NAMES, done.stderr
    assert "MXNet cannot be loaded" in done.stderr


def test_importing_a_package_loads_only_argument_validation(run_python):
    program = f"import sys, neural_algonometry, nn_tree; print(*(m for m in sys.modules if m.startswith({PACKAGES})))"
    validation_modules = {f"neural_algonometry.common{suffix}" for suffix in ("", ".errors", ".validation")}
    assert set(run_python("-c", program).stdout.split()) == {*PACKAGES, *validation_modules}


def test_a_tree_prints_when_no_format_is_loaded(run_python):
    program = """
import sys
from neural_algonometry.expressions.tree import make_constant
print(make_constant(2), make_constant(2)._repr_latex_(), "neural_algonometry.formats" in sys.modules)
"""
    assert run_python("-c", program).stdout == "2 $2$ False\n"


def test_a_type_checker_sees_the_real_types(run_python, tmp_path):
    program = """
from neural_algonometry import judge, parse_equation
from nn_tree import Verifier
reveal_type(judge(parse_equation("x = x")))
reveal_type(Verifier())
from nn_tree import nnTreeMain
"""
    flags = "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent", "--config-file="
    done = run_python("-m", "mypy", *flags, "--cache-dir", tmp_path, "-c", program, cwd=ROOT)
    assert re.findall(r'Revealed type is "[\w.]+\.(\w+)"', done.stdout) == ["Verdict", "Verifier"], done.stdout
    assert 'has no attribute "nnTreeMain"' in done.stdout
