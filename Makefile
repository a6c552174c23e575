PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
EXTENSIONS := $(VENV)/extensions

.PHONY: install demo test test-extensions

install: $(VENV)/installed

$(VENV)/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

# In a folder of their own, so that one venv tests both ways. pip keeps the wheels in its cache.
$(EXTENSIONS)/installed: constraints.txt | install
	FORCE_ONLY_CPU=1 $(BIN)/pip install --constraint constraints.txt --no-build-isolation --no-deps \
		--upgrade --target $(EXTENSIONS) torch-scatter torch-sparse
	touch $@

demo: install
	$(BIN)/sessiongraph train

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --numprocesses 2

test-extensions: $(EXTENSIONS)/installed
	EXPECT_EXTENSIONS=1 PYTHONPATH=$(abspath $(EXTENSIONS)) $(BIN)/pytest tests/nn tests/ops \
		--ignore tests/ops/test_triton.py
