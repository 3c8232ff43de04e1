"""The Makefile and the Git attributes, on platforms that are simulated."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
needs_make = pytest.mark.skipif(os.name == "nt" or not shutil.which("make"), reason="needs make and a POSIX shell")


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    directory = tmp_path / "my checkout"
    directory.mkdir()
    for name in ("Makefile", "pyproject.toml", "setup.py", "constraints.txt"):
        shutil.copy(ROOT / name, directory)
    return directory


def run_make(checkout, *arguments, path=os.defpath):
    command = [shutil.which("make"), "--silent", *arguments]
    process = subprocess.run(command, cwd=checkout, env={"PATH": path}, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@needs_make
@pytest.mark.parametrize(("system", "executable"), [("", "bin/python"), ("Windows_NT", "Scripts/python.exe")])
@pytest.mark.parametrize("venv", [".venv", "my venv"])
@pytest.mark.parametrize("is_explicit", [False, True])
def test_make_train_accepts_spaces_in_paths(checkout, tmp_path, system, executable, venv, is_explicit):
    python = tmp_path / "Program Files" / "python3.11"
    write_script(tmp_path / "venv-python", 'echo "$@"')
    create_venv = f'mkdir -p "$3/{Path(executable).parent}"; cp "{tmp_path}/venv-python" "$3/{executable}"'
    run_code = f'"{sys.executable}" -c "import sys; sys.executable = \'{python}\'; $2"'
    write_script(python, f'if [ "$1" = -c ]; then {run_code}; else {create_venv}; fi')
    arguments = [f"OS={system}", f"VENV={venv}", *([f"PYTHON={python}"] if is_explicit else [])]
    output = run_make(checkout, "train", *arguments, path=f"{python.parent}:{os.defpath}")
    assert output.splitlines()[-1] == "-m nn_tree.train"


@needs_make
def test_under_make_lab_python_is_that_of_the_environment(checkout):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    (checkout / ".venv" / ".installed-lab").touch()
    write_script(checkout / ".venv" / "bin" / "jupyter", "cd / && command -v python")
    assert run_make(checkout, "lab") == f"{checkout.resolve()}/.venv/bin/python\n"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_autocrlf_changes_no_bundled_file(tmp_path):
    def run_git(*arguments):
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=tmp_path, check=True, capture_output=True)

    shutil.copytree(ROOT / "data", tmp_path / "data", ignore=shutil.ignore_patterns("__pycache__"))
    for path in ROOT.glob(".gitattributes"):
        shutil.copy(path, tmp_path)
    run_git("init")
    run_git("add", ".")
    run_git("checkout-index", "--all", "--prefix=copy/")
    names = [path.name for path in (tmp_path / "data").iterdir()]
    assert [n for n in names if (tmp_path / "copy/data" / n).read_bytes() != (ROOT / "data" / n).read_bytes()] == []
