# Every target does its own set-up, so each works on a fresh clone.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench chaos servers compiled apps

demo: .venv/installed-all
	$(BIN)/silkline demo

# Many tests wait on timers, so more workers than cores still pays.
test: .venv/installed-dev servers compiled apps
	$(BIN)/pytest -n 6 $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# SETS names the labelled pages for the main text, which are not in the repository.
bench: .venv/installed-bench .venv/installed-dev servers compiled
	$(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.redis_memory
	PYTHONPATH=tests $(BIN)/python -m benchmarks.shards
	$(BIN)/python -m benchmarks.later_runs
	$(BIN)/python -m benchmarks.search
	PYTHONPATH=tests $(BIN)/python -m benchmarks.postgres
	$(BIN)/python -m benchmarks.render race memory manuals
	$(if $(SETS),$(BIN)/python -m benchmarks.main_text $(SETS))

# Crawls on each kind of store through FAULTS seeded faults; 200 take about 20 minutes in all.
SEED ?= 1
FAULTS ?= 200
chaos: .venv/installed-dev servers
	PYTHONPATH=tests $(BIN)/python -m chaos --seed $(SEED) --faults $(FAULTS) $(ARGS)

# As an installed package would be, even where PYTHONDONTWRITEBYTECODE is set.
compiled: | $(BIN)/python
	@$(BIN)/python -m compileall -q src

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
