PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: reproduce test pytest lint

# The linters use one core, so they run beside the tests.
MAKEFLAGS += --jobs=2

reproduce: $(VENV)/.core
	$(BIN)/sorites reproduce

test: pytest lint

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile the source.
# Reordering would leave the files with a few slow tests to the end, where one core would idle.
pytest: $(VENV)/.dev $(VENV)/.verifiers
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

lint: $(VENV)/.dev
	$(BIN)/ruff check src tests benchmarks examples
	$(BIN)/ruff format --check src tests benchmarks examples
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@ $(VENV)/.core

# verifiers and Inspect need different versions of `openai`.
$(VENV)/.verifiers: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv $(VENV)/verifiers
	$(VENV)/verifiers/bin/python -m pip install --editable '.[verifiers]'
	touch $@
