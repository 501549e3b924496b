PYTHON ?= python3
VENV ?= .venv
ENGINE_TESTS ?= postgres or spark
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-slow test-engines lint

run: $(VENV)/installed
	$(BIN)/refvar reproduce $(ARGS)

test: $(VENV)/installed-test $(VENV)/duckdb-1.4/duckdb
	$(BIN)/python -m pytest -n 2 --dist loadfile -m 'not slow' $(ARGS)

test-slow: $(VENV)/installed-test $(VENV)/dbt/bin/dbt
	$(BIN)/python -m pytest -n 2 --dist loadfile -m slow $(ARGS)

# Needs PostgreSQL's server programs and Java 17.
test-engines: $(VENV)/installed-test $(VENV)/installed-postgres $(VENV)/installed-spark
	.ci/with-engines $(BIN)/python -m pytest -n 2 tests/sql/test_engines.py -k '$(ENGINE_TESTS)' $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy refvar
	$(BIN)/lint-imports --no-cache
	$(BIN)/sqlfluff lint --processes 2 schema sql

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e .
	touch $@

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[$*]'
	touch $@

# An old client, to test that the database file stands alone.
$(VENV)/duckdb-1.4/duckdb: | $(BIN)/python
	$(PIP) --no-warn-conflicts --target $(VENV)/duckdb-1.4 'duckdb==1.4.*'

# dbt bounds many libraries, so it gets an environment of its own. Later releases download a binary as they install.
$(VENV)/dbt/bin/dbt: | $(BIN)/python
	$(PYTHON) -m venv $(VENV)/dbt
	$(VENV)/dbt/bin/python -m pip install --quiet --disable-pip-version-check 'dbt-core==1.10.*' 'dbt-duckdb==1.12.*'
