# Each target sets up .venv first if it has to. `make train DATA=FILE ARGS="--model lstmTree"` passes flags on.
# MXNet loads on the first three. On any later Python, the compiled engine trains.
PYTHONS := python3.11 python3.12 python3.10 python3.13 python3.14 python3 python
PYTHON ?= $(firstword $(foreach name,$(PYTHONS),$(shell $(name) -c "print('$(name)')" 2>/dev/null)))
VENV ?= .venv
# `make test EXTRAS=dev,torch` also runs the tests that need PyTorch.
EXTRAS ?= dev
# With its spaces escaped, the path is one word both to make and to the shell.
SPACE := $(subst ,, )
VENV_PATH := $(subst $(SPACE),\ ,$(VENV))
ifeq ($(OS),Windows_NT)
BIN := $(VENV_PATH)/Scripts
VENV_PYTHON := $(BIN)/python.exe
else
BIN := $(VENV_PATH)/bin
VENV_PYTHON := $(BIN)/python
# JupyterLab's default terminal reads the user's startup files, which can put another Python first on PATH.
LAB_TERMINAL := --ServerApp.terminado_settings "shell_command=bash --rcfile '$$bin/activate'"
endif

.PHONY: train lab test lint check-versions reproduce benchmark notebooks pretrained pretrained-lstm

train: $(VENV_PATH)/.installed
	@$(VENV_PYTHON) -m nn_tree.train $(if $(DATA),--data "$(DATA)") $(ARGS)

lab: $(VENV_PATH)/.installed-lab
	bin=$$(cd $(BIN) && pwd) && PATH="$$bin:$$PATH" $(BIN)/jupyter lab $(LAB_TERMINAL) \
	  --ip=127.0.0.1 --ServerApp.root_dir=. --LabApp.default_url=/lab/tree/notebooks $(ARGS)

test: $(VENV_PATH)/.installed-$(EXTRAS)
	$(VENV_PYTHON) -m pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV_PATH)/.installed-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-versions:
	.ci/check-versions $(ARGS)

reproduce: $(VENV_PATH)/.installed
	$(VENV_PYTHON) -m nn_tree.reproduce --out runs/reproduction $(ARGS)

benchmark: $(VENV_PATH)/.installed
	$(VENV_PYTHON) -m benchmarks $(ARGS)

notebooks: $(VENV_PATH)/.installed-$(EXTRAS)
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

WORK := runs/pretraining
pretrained: $(VENV_PATH)/.installed
	rm -rf $(WORK)/run
	$(VENV_PYTHON) -m neural_algonometry.generate --method hard --size 24000 --max-depth 13 --seed 1 --force --out $(WORK)/equations.jsonl
	$(VENV_PYTHON) -m nn_tree.train --preset best --data $(WORK)/equations.jsonl --dev-fraction 0 --out $(WORK)/run
	cp $(WORK)/run/best.params data/pretrained.params

pretrained-lstm: $(VENV_PATH)/.installed
	rm -rf $(WORK)/lstm
	$(VENV_PYTHON) -m nn_tree.train --engine compiled --out $(WORK)/lstm
	cp $(WORK)/lstm/best.params data/pretrained_lstm.params

$(VENV_PYTHON):
	"$(PYTHON)" -m venv $(VENV_PATH)

$(VENV_PATH)/.installed: pyproject.toml setup.py constraints.txt | $(VENV_PYTHON)
	$(VENV_PYTHON) -m pip install --quiet --constraint constraints.txt --editable .
	@touch "$@"

$(VENV_PATH)/.installed-$(EXTRAS): pyproject.toml setup.py constraints.txt | $(VENV_PYTHON)
	$(VENV_PYTHON) -m pip install --quiet --constraint constraints.txt --editable ".[$(EXTRAS)]"
	@touch "$@" $(VENV_PATH)/.installed

$(VENV_PATH)/.installed-lab: pyproject.toml setup.py constraints.txt | $(VENV_PYTHON)
	$(VENV_PYTHON) -m pip install --quiet --constraint constraints.txt --editable ".[lab]"
	@touch "$@" $(VENV_PATH)/.installed
