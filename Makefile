PYTHON ?= python3
BIN := .venv/bin
PACKAGES := tui engine store themes sample_projects
# A worker takes a whole file, so that its fixtures are built once, and in the order of tests/support/tiers.py.
PYTEST := $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

# The tests start many Python processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-gpu lint bench install

demo: .venv/installed
	$(BIN)/autosci-tui demo $(ARGS)

test: .venv/installed-dev
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: .venv/installed-dev
	$(PYTEST) -m slow $(ARGS)

test-gpu: .venv/installed-dev
	$(BIN)/pip install --quiet --editable '.[torch]'
	$(BIN)/python -c "import torch; torch.cuda.init()"  # without a card they would all skip
	$(BIN)/pytest -m gpu $(ARGS)

lint: .venv/installed-dev .venv/links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.venv/links $(BIN)/lint-imports --no-cache

bench: .venv/installed-dev
	$(BIN)/python benchmarks/run_all.py $(ARGS)

install: .venv/installed-dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv, once. That takes a minute or two."
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing the development tools into .venv, once. That takes a few minutes."
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch .venv/installed $@

# mypy and import-linter need the folders laid out as they are installed.
.venv/links: | $(BIN)/python
	mkdir -p $@/autosci
	for package in $(PACKAGES); do ln -s ../../../$$package $@/autosci/$$package; done
