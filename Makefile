PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

# The install compiles nothing, so each module must be allowed to keep its bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs

demo: $(VENV)/has-rnnzoo
	$(BIN)/rnnzoo demo

test: $(VENV)/has-dev
	$(PYTEST)
	KERAS_BACKEND=jax $(PYTEST) -m all_backends
	KERAS_BACKEND=torch $(PYTEST) -m all_backends

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/has-dev
	$(BIN)/python docs/write_tables.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-rnnzoo: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e .
	touch $@

$(VENV)/has-dev: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e ".[dev]"
	touch $@
