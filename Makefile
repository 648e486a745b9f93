PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CONDA := $(VENV)/conda
PROXY := $(abspath $(VENV))/proxy/node_modules/.bin

.PHONY: demo hub-demo test test-hub test-conda lint release bench bench-hub clean

demo: $(VENV)/.installed
	$(BIN)/betahat demo demo

test: lint $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile -m "not hub"

hub-demo: $(VENV)/.installed-dev $(PROXY)/configurable-http-proxy
	PATH="$(PROXY):$$PATH" $(BIN)/python -m tests.hub.demo hub-demo

# Runs as root, because it makes Unix accounts. It removes them afterwards.
test-hub: $(VENV)/.installed-dev $(PROXY)/configurable-http-proxy
	$$([ "$$(id -u)" = 0 ] || echo sudo -E) env PATH="$(PROXY):$$PATH:/usr/sbin" \
		$(BIN)/python -B -m pytest -p no:cacheprovider -m hub tests/hub

# A quick set on a second interpreter: conda-forge's newest that we support, made afresh so that
# every library is the newest too.
test-conda:
	@command -v micromamba >/dev/null || { \
		echo "make test-conda needs micromamba on PATH. Install it, then try again." >&2; exit 1; }
	rm -rf $(CONDA)
	micromamba create --yes --quiet --prefix $(abspath $(CONDA)) --override-channels \
		--channel conda-forge "python$$(sed -n 's/^requires-python = "\(.*\)"/\1/p' pyproject.toml)" pip
	$(CONDA)/bin/python -m pip install --quiet --editable ".[hub]" hypothesis nbclient pytest
	$(CONDA)/bin/betahat demo $(CONDA)/demo
	$(CONDA)/bin/pytest tests/stored $(addprefix tests/runner/test_,figures.py library_hooks.py sandbox.py)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerates release/ from source/ and solutions/. A test fails when it is stale.
release: $(VENV)/.installed
	$(BIN)/python -m tests.shipped_release

# More than an hour on two cores. Run it on an idle machine.
bench: $(VENV)/.installed-dev
	$(BIN)/python -m tests.benchmarks.against_nbgrader
	$(BIN)/python -m tests.benchmarks.commands
	$(BIN)/python -m tests.benchmarks.marking
	$(MAKE) bench-hub

bench-hub: $(VENV)/.installed-dev $(PROXY)/configurable-http-proxy
	PATH="$(PROXY):$$PATH" $(BIN)/python -m tests.benchmarks.hub
	PATH="$(PROXY):$$PATH" $(BIN)/python -m tests.benchmarks.hub_routes

clean:
	rm -rf $(VENV) demo hub-demo dist

$(PROXY)/configurable-http-proxy: | $(BIN)/python
	npm install --silent --prefix $(VENV)/proxy configurable-http-proxy@5

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed
