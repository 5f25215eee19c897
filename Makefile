# Every target does its own set-up, so each works on a fresh clone.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# Put before the editable install, so that a command runs what a user would have installed.
WHEEL := $(CURDIR)/build/wheel

.PHONY: demo test test-compiled lint bench chaos servers bytecode wheel apps

demo: .venv/installed-all
	$(BIN)/silkline demo

# Many tests wait on timers, so more workers than cores still pays.
test: .venv/installed-dev servers bytecode apps
	$(BIN)/pytest -n 6 $(ARGS)

# The tests of content again, on the compiled modules. ARGS='tests -n 6' runs them all.
test-compiled: wheel
	PYTHONPATH="$(WHEEL)" $(BIN)/pytest -n 2 $(or $(ARGS),tests/extract)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# SETS names the labelled pages for the main text, which are not in the repository.
bench: export PYTHONPATH := $(WHEEL):tests
bench: .venv/installed-bench wheel
	$(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.redis_memory
	$(BIN)/python -m benchmarks.shards
	$(BIN)/python -m benchmarks.later_runs
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.postgres
	$(BIN)/python -m benchmarks.render race memory manuals
	$(if $(SETS),$(BIN)/python -m benchmarks.main_text $(SETS))

# Crawls on each kind of store through FAULTS seeded faults; 200 take about 20 minutes in all.
SEED ?= 1
FAULTS ?= 200
chaos: .venv/installed-dev servers
	PYTHONPATH=tests $(BIN)/python -m chaos --seed $(SEED) --faults $(FAULTS) $(ARGS)

# As an installed package would be, even where PYTHONDONTWRITEBYTECODE is set.
bytecode: | $(BIN)/python
	@$(BIN)/python -m compileall -q src

# Fails if nothing was compiled; `pip install -v .` then shows why.
wheel: .venv/installed-dev servers
	@rm -rf "$(WHEEL)"
	$(INSTALL) --no-deps --target "$(WHEEL)" .
	PYTHONPATH="$(WHEEL)" $(BIN)/silkline --version | grep compiled

servers:
	@scripts/install-servers

# The React, Vue, docsify and Swagger UI sites, built once. Their tests are skipped without npm.
apps: .venv/installed-dev servers
	@if command -v npm >/dev/null; then $(BIN)/python -m benchmarks.apps >/dev/null; fi

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp an extra, so that the demo does not wait for the linters or for Scrapy.
.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[all,$*]'
	@touch $@
