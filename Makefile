PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup
TEXT_TESTS := tests/data tests/scoring tests/serving tests/tasks tests/text \
	tests/pipeline/test_onnx_files.py tests/pipeline/test_review.py tests/pretrained/test_files.py

# The install compiles nothing, so each module must be allowed to keep its bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint docs notebooks

demo: $(VENV)/has-rnnzoo
	$(BIN)/rnnzoo demo

test: $(VENV)/has-test
	$(PYTEST) --without-dev --without-keras $(TEXT_TESTS)
	$(PYTEST) --without-dev $(addprefix --ignore=,$(TEXT_TESTS))

# All that `make test` leaves out.
test-all: $(VENV)/has-dev
	$(PYTEST) -m slow
	KERAS_BACKEND=jax $(PYTEST) -m all_backends
	KERAS_BACKEND=torch $(PYTEST) -m all_backends

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/has-dev
	$(BIN)/python docs/write_tables.py

notebooks: $(VENV)/has-dev
	PATH=$(abspath $(BIN)):$$PATH $(BIN)/python docs/run_notebooks.py notebooks/*.ipynb

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-rnnzoo: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e .
	touch $@

$(VENV)/has-test: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e ".[test]"
	touch $@

$(VENV)/has-dev: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e ".[dev]"
	touch $@ $(VENV)/has-test
