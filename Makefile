PYTHON ?= python3
BIN := .venv/bin
CLIENTS ?= claude codex codex-oldest gemini copilot qwen opencode opencode-1 pi
PACKAGE_claude := @anthropic-ai/claude-code@2.1.358
PACKAGE_codex := @openai/codex@0.177.3
PACKAGE_codex-oldest := @openai/codex@0.150.0
PACKAGE_gemini := @google/gemini-cli@0.72.0
PACKAGE_copilot := @github/copilot@1.0.102
PACKAGE_qwen := @qwen-code/qwen-code@0.24.4
PACKAGE_opencode := @opencode/cli@2.2.5
PACKAGE_opencode-1 := opencode-ai@1.19.5 @vscode/ripgrep@1.18.0
PACKAGE_pi := @earendil-works/pi-coding-agent@1.11.0
PACKAGE_skills := skills@1.7.4

.PHONY: demo test test-sequences test-crashes test-browser test-clients test-install lint bench

demo: .venv/installed
	$(BIN)/skillforge demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

# Every seed of the random merges, then 1,000 random sequences of 40 steps, each checked against a model.
test-sequences: .venv/installed-dev
	SKILLFORGE_TEST_EXHAUSTIVE=1 $(BIN)/pytest -q -n auto tests/merge/test_properties.py
	$(BIN)/python -m tests.sequences.run

# Every write point in turn, a disk that really fills (as root), and 8 writers of 50 changes each.
test-crashes: .venv/installed-dev
	SKILLFORGE_TEST_EXHAUSTIVE=1 $(BIN)/pytest -q -n auto tests/reliability

# Needs `chromium` on PATH.
test-browser: .venv/installed-dev
	$(BIN)/pip install -q playwright
	$(BIN)/pytest -q -n auto --maxprocesses 4 tests/browser

# The README's five commands, with the program installed from a wheel and then from the last commit's git URL.
test-install: .venv/installed-dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build -q --wheel --outdir "$$scratch"; \
	for source in "$$scratch"/*.whl "git+file://$(CURDIR)"; do \
		$(PYTHON) -m venv --clear "$$scratch/venv"; \
		"$$scratch/venv/bin/pip" install -q "$$source" pytest hypothesis; \
		"$$scratch/venv/bin/pytest" -q tests/docs/test_five_commands.py; \
	done

# Needs Node 22.20 or later, for the tool that it is measured beside.
bench: .venv/installed .clients/skills/installed
	$(BIN)/python benchmarks/speed.py .clients/skills/node_modules/skills/bin/cli.mjs

# Needs Node 24 or later. Linux only: the real clients run in a network namespace that has nothing but loopback.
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
