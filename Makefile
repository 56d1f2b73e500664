PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-agents journeys lint schemas check-readme check-space

demo: $(VENV)/.installed
	@scripts/prepare-sandbox.sh $(BIN)/readiness-audit
	$(BIN)/readiness-audit demo

test: $(VENV)/.installed-dev
	scripts/prepare-tests.sh
	$(BIN)/pytest --numprocesses 3 $(PYTEST_ARGS)

test-agents: $(VENV)/.installed-dev
	scripts/prepare-tests.sh
	$(BIN)/pytest -m coding_agents $(PYTEST_ARGS)

journeys: $(VENV)/.installed-dev
	rm -rf tests/diagnosis/recordings
	$(BIN)/pytest tests/diagnosis --record $(PYTEST_ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-readme: $(VENV)/.installed
	$(BIN)/readiness-audit check 'README.md#quickstart' --template . --setup 'pip install pipx' \
		--network packages --sandbox bubblewrap

check-space: $(VENV)/.installed
	$(BIN)/python scripts/check_space.py

schemas: $(VENV)/.installed
	$(BIN)/python scripts/write_schemas.py

$(BIN)/pip:
	@scripts/prepare-venv.sh $(PYTHON) $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.installed
