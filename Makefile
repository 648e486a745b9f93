PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint release bench clean

demo: $(VENV)/.installed
	$(BIN)/betahat demo demo

test: lint $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile -m "not hub"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerates release/ from source/ and solutions/. A test fails when it is stale.
release: $(VENV)/.installed
	$(BIN)/python -m tests.shipped_release

bench: $(VENV)/.installed-dev
	$(BIN)/python -m tests.benchmarks.against_nbgrader

clean:
	rm -rf $(VENV) demo hub-demo dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed
