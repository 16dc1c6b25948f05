PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check format

# Index the sample mailbox, or MAIL=path, and search it through a real MCP client.
demo: .venv/installed
	$(BIN)/mailfathom demo $(if $(QUERY),--query "$$QUERY") $(if $(filter command line,$(origin MAIL)),"$$MAIL")

test: check
	tests/servers/install
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

check: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
