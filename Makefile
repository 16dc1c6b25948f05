PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-windows check format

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

# The portable tests, on Python for Windows under Wine. This needs micromamba, and Debian's wine,
# wine64 and binutils-mingw-w64-x86-64.
test-windows: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/servers/test-on-windows
