PYTHON ?= python3
BIN := .venv/bin
BIOME := npx --yes @biomejs/biome@2.6.11

.PHONY: run test lint format bench fuzz sweep animation

run: .venv/.app
	$(BIN)/ir-explorer $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

fuzz: .venv/.dev
	$(BIN)/python -m tests.fuzz $(ARGS)

sweep: .venv/.dev
	IR_EXPLORER_SWEEP=1 $(BIN)/pytest -n 2 --ignore tests/ui $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/pyright
	$(BIOME) ci explorer/web/static tests/web

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIOME) check --write explorer/web/static tests/web

bench: .venv/.dev
	$(BIN)/python -m benchmarks.steps
	$(BIN)/python -m benchmarks.why
	$(BIN)/python -m benchmarks.check
	$(BIN)/python -m benchmarks.logs
	$(BIN)/python -m benchmarks.reference
	$(BIN)/python -m benchmarks.cpu
	$(BIN)/python -m benchmarks.page
	$(BIN)/python -m benchmarks.classroom

animation: .venv/.dev
	$(BIN)/python -m docs.animation

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_FLAGS) -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_FLAGS) -e '.[dev,sass]'
	touch $@ .venv/.app
