PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.lock

.PHONY: demo test lint bench figures deb lock

demo: .venv/plain
	$(BIN)/airwarden demo

test: .venv/full
	$(BIN)/pytest -n 2

lint: .venv/full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/full
	$(BIN)/python -m benchmarks.speed

deb:
	deploy/build-deb

lock: .venv/full
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate --output-file requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/full: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --editable '.[train,cluster,dev]'
	touch $@ .venv/plain
