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

bench: install
	$(BIN)/python measurements/speed/bench.py

install: .venv/installed

# With CPU=1, uv fetches torch's small CPU build from PyTorch's own index.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(CPU),$(BIN)/pip install uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend=cpu torch)
	$(BIN)/pip install --editable .
	touch $@

.venv/tools: .venv/installed
	$(BIN)/pip install --editable '.[dev]'
	touch $@
