PYTHON ?= python3
BIN := .venv/bin
PIP ?= $(BIN)/pip

.PHONY: run run-lm test lint bench install

run: install
	$(BIN)/oversight run

run-lm: .venv/lm
	$(BIN)/oversight run --suite text --seeds 1

test: .venv/tools
	$(BIN)/pytest -n 2 --dist loadgroup

lint: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	scripts/stubs.sh --check

bench: .venv/tools
	PYTHONPATH=tests $(BIN)/python -m measurements.speed $(PARTS)

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install --editable .
	touch $@

# Language models and the tests need torch. With CPU=1, uv fetches its small CPU build from PyTorch's own index.
CPU_TORCH = $(if $(CPU),$(BIN)/pip install uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend=cpu torch)

.venv/lm: .venv/installed
	$(CPU_TORCH)
	$(PIP) install --editable '.[lm]'
	touch $@

.venv/tools: .venv/installed
	$(CPU_TORCH)
	$(PIP) install --editable '.[dev]'
	touch $@
