PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench install

run: install
	$(BIN)/oversight run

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
	$(BIN)/pip install --editable .
	touch $@

# The tests compare with torch. With CPU=1, uv fetches its small CPU build from PyTorch's own index.
.venv/tools: .venv/installed
	$(if $(CPU),$(BIN)/pip install uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend=cpu torch)
	$(BIN)/pip install --editable '.[dev]'
	touch $@
