PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-clients lint

demo: .venv/installed
	$(BIN)/skillforge demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

# Linux only: the real clients run in a network namespace that has nothing but loopback.
# CLIENTS='claude or codex' picks some.
test-clients: .venv/installed-dev .clients/installed
	SKILLFORGE_TEST_CLIENTS="$(CURDIR)/.clients" \
	unshare --net $(if $(filter 0,$(shell id -u)),,--map-root-user) $(BIN)/pytest -q tests/clients -k '$(CLIENTS)'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/installed

.clients/installed: tests/clients/package.json
	mkdir -p .clients
	cp $< .clients/
	cd .clients && npm install --ignore-scripts --no-audit --no-fund
	touch $@
