PYTHON ?= python3
BIN := .venv/bin
# Set this to PyTorch's CPU index to install its small build. See the README.
TORCH_INDEX ?=

.PHONY: run test lint install

run: install
	$(BIN)/oversight run

test: install
	$(BIN)/pytest -n 2 --dist loadgroup

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	scripts/stubs.sh --check

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/pip install torch --index-url $(TORCH_INDEX))
	$(BIN)/pip install --editable '.[dev]'
	touch $@
