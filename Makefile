PYTHON ?= python3
VENV ?= .venv
PIP_FLAGS ?=
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS)

.PHONY: demo test lint docs bench figures clean

demo: $(VENV)/.has-core
	$(BIN)/capacitas bracket tree-committee --hidden 1,3,5

# Each core already has a process, and BLAS's own threads would only spin. tests/conftest.py sets the groups and
# their order. The tests start many processes, and where Python writes no bytecode each would compile the source.
test: $(VENV)/.has-test
	$(BIN)/python -m compileall -q src
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses logical --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Warnings are errors. Open site/index.html.
docs: $(VENV)/.has-docs
	$(BIN)/python -m sphinx --fail-on-warning --fresh-env --quiet --doctree-dir build/doctrees docs site

# ARGS names tables or groups of them, as in `make bench ARGS=timings`. ARGS=--help lists them.
bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

figures: $(VENV)/.has-core
	$(BIN)/python scripts/bracket_figure.py
	$(BIN)/capacitas sweep tree-committee --hidden 3 --inputs 120,240,480 --instances 40 --plot docs/transition.png >/dev/null
	$(BIN)/capacitas theory tree-committee --hidden 1:21:2 --method gardner,counting,rdt,lifted-rdt,1rsb --plot docs/tree-committee.png >/dev/null
	$(BIN)/capacitas curve full-committee --hidden 3 --load 0.2:8:0.2 --plot docs/full-committee.png >/dev/null
	$(BIN)/capacitas curve full-committee --hidden 3,5,7,9,13,21,51,101,301,1001 --plot docs/phase-diagram.png >/dev/null
	$(INSTALL) --editable ".[sklearn]" && $(BIN)/python scripts/own_network.py

clean:
	rm -rf $(VENV) build dist docs/api jupyter_execute site

$(VENV)/.has-core: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("capacitas needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.has-test $(VENV)/.has-lint $(VENV)/.has-docs $(VENV)/.has-bench: $(VENV)/.has-%: $(VENV)/.has-core
	$(INSTALL) --editable ".[$*]"
	@touch $@
