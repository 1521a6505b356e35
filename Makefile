PYTHON ?= python3
BIN := .venv/bin
CLIENTS ?= claude codex gemini
PACKAGE_claude := @anthropic-ai/claude-code@2.1.358
PACKAGE_codex := @openai/codex@0.177.3
PACKAGE_gemini := @google/gemini-cli@0.72.0

.PHONY: demo test test-clients lint

demo: .venv/installed
	$(BIN)/skillforge demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

# Linux only: the real clients run in a network namespace that has nothing but loopback.
test-clients: .venv/installed-dev $(CLIENTS:%=.clients/%/installed)
	SKILLFORGE_TEST_CLIENTS="$(CLIENTS)" \
	unshare --net $(if $(filter 0,$(shell id -u)),,--map-root-user) $(BIN)/pytest -q tests/clients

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

.clients/%/installed: Makefile
	mkdir -p $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund $(PACKAGE_$*)
	touch $@
